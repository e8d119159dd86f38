/* One generation of the selected function: a row for each chromosome, a cell for each phase. */
#include "tui/live.h"
#include "tui/steering.h"

#include <string.h>

enum { PREFIX_WIDTH = 26, DETAIL_ROWS = 2, RULER_STEP = 5 };

static const int cell_widths[] = {4, 1, 13};

typedef struct {
  List list;
  int column, left; /* the phase under the cursor, and the first in sight */
  guint zoom;
  bool holding; /* an earlier generation, not the latest */
  guint held;   /* its event */
  bool watching;
  int watched;
  Compiler compiler;
} Population;

typedef struct {
  const char *name, *mark, *help;
} Label;

static const Label origins[] = {
    {"seed", "○", "a seed"},
    {"elite", "●", "kept from the last generation"},
    {"crossover", "×", "bred by crossover"},
    {"mutation", "~", "bred by mutation"},
    {"user", "◆", "sent in by the user"},
    {nullptr, " ", "of unknown origin"},
};

static const Label outcomes[] = {
    {"same_attempted", "=tried", "the same sequence was tried before"},
    {"same_active", "=active", "its active phases were tried before"},
    {"same_code", "=code", "it gave the same code as another"},
    {"equivalent_code", "~code", "its code is equivalent to another's"},
    {"measured", "new", "new code, which was measured"},
    {"failed", "failed", "it failed"},
    {nullptr, "", "not yet measured"},
};

static const Label *find_label(const Label *labels, const json_t *row, const char *field) {
  while (labels->name && !json_text_is(row, field, labels->name)) labels++;
  return labels;
}

/* The index of the generation to show, or -1. */
static int shown_index(const Population *population, const GPtrArray *records) {
  int index = (int)records->len - 1;
  while (population->holding && index > 0 &&
         record_stamp(records->pdata[index]).event > population->held)
    index--;
  return index;
}

static const json_t *shown_generation(Explorer *explorer, const Population *population, int *index,
                                      int *count) {
  g_autoptr(GPtrArray) records =
      model_records(explorer->model, EVENT_POPULATION, explorer->function);
  *count = (int)records->len;
  *index = shown_index(population, records);
  return *index < 0 ? nullptr : model_fields(explorer->model, records->pdata[*index]);
}

static bool flag_at(const json_t *row, const char *field, int position, char value) {
  const char *flags = json_text_at(row, field);
  return position < (int)strlen(flags) && flags[position] == value;
}

/* A name that does not fit keeps its first letter and what tells it from its kin: the start of
 * its last word, and its number. */
static char *abbreviate(const char *name, int width) {
  int length = (int)strlen(name);
  const char *dash = strrchr(name, '-');
  if (length <= width || width == 1) return g_strndup(name, width);
  if (g_str_has_prefix(name, "skip-")) {
    g_autofree char *pass = abbreviate(name + strlen("skip-"), width - 1);
    return g_strconcat("-", pass, nullptr);
  }
  const char *number = name + strcspn(name, "0123456789");
  if (*number && !number[strspn(number, "0123456789")])
    return g_strdup_printf("%.*s%s", MAX(width - (int)strlen(number), 0), name, number);
  if (dash && dash[1])
    return g_strdup_printf("%.*s%c%.*s", 1, name, g_ascii_toupper(dash[1]), width - 2, dash + 2);
  return g_strndup(name, width);
}

static void draw_cells(const Population *population, const json_t *row, Rect line, int cursor) {
  g_auto(GStrv) phases = g_strsplit(json_text_at(row, "phases"), " ", -1);
  int width = cell_widths[population->zoom], letters = MAX(width - 1, 1);
  for (int i = population->left; i < (int)g_strv_length(phases) && line.width >= letters; i++) {
    bool dormant = flag_at(row, "active", i, '0');
    Style style =
        dormant ? STYLE_DIM : theme_phase_style(population->compiler, phases[i]) | LOOK_REVERSE;
    if (i == cursor) style = STYLE_TITLE;
    if (flag_at(row, "changed", i, '1')) style |= LOOK_UNDERLINE | LOOK_BOLD;
    g_autofree char *name = abbreviate(phases[i], letters);
    Rect cell = rect_cut_left(&line, letters), gap = rect_cut_left(&line, width - letters);
    draw_fill(cell, style, " ");
    draw_text(&cell, style, dormant && width == 1 && i != cursor ? "·" : name);
    if (i != cursor || width == 1) continue;
    draw_text(&(Rect){gap.x - width, gap.y, 1, 1}, STYLE_TITLE, "[");
    draw_text(&gap, STYLE_TITLE, "]");
  }
  /* Most of GCC's candidates differ only in their options. */
  if (population->compiler == COMPILER_GCC)
    draw_text(&line, STYLE_DIM, json_text_at(row, "switches"));
}

static void draw_row(const Population *population, const json_t *row, Rect line, bool selected) {
  Style plain = selected ? STYLE_SELECTION : STYLE_TEXT;
  const Label *outcome = find_label(outcomes, row, "outcome");
  Style verdict = json_text_is(row, "outcome", "measured") ? STYLE_BETTER
                  : json_text_is(row, "outcome", "failed") ? STYLE_ERROR
                                                           : STYLE_DIM;
  double cycles = json_number_at(row, "cycles");
  Rect prefix = rect_cut_left(&line, PREFIX_WIDTH - 1);
  draw_fill(prefix, plain, " ");
  draw_printf(&prefix, plain, "%s %s ", selected ? "▸" : " ",
              find_label(origins, row, "origin")->mark);
  draw_field(&prefix, selected ? plain : verdict, 7, outcome->mark);
  draw_field(&prefix, plain, -6, figure_short(json_number_or_nan(row, "bytes")).text);
  draw_field(&prefix, plain, -7, figure_short(cycles > 0 ? cycles : NAN).text);
  rect_cut_left(&line, 1);
  draw_cells(population, row, line, selected ? population->column : -1);
}

static void draw_ruler(const Population *population, Rect line) {
  int width = cell_widths[population->zoom], step = width == 1 ? 2 * RULER_STEP : 1;
  draw_field(&line, STYLE_DIM, PREFIX_WIDTH, "    Found   Bytes Cycles");
  for (int i = 0; (i + 1) * width <= line.width + 1; i++) {
    int position = population->left + i + 1;
    Rect cell = rect_cell(line, i * width, 0);
    if (position % step == 0 && cell.width >= 3)
      draw_printf(&cell, position == population->column + 1 ? STYLE_TITLE : STYLE_DIM, "%d",
                  position);
  }
  Rect caret = rect_cell(line, population->column - population->left, 0);
  if (width == 1) draw_text(&caret, STYLE_TITLE, "▼");
}

static void draw_legend(Rect line) {
  for (Style style = STYLE_SCALAR; style < STYLE_COUNT; style++) {
    draw_printf(&line, style | LOOK_REVERSE, " %s ", meaning_table[style].name);
    rect_cut_left(&line, 1);
  }
  draw_text(&line, STYLE_DIM, "dormant ");
  draw_text(&line, STYLE_TEXT | LOOK_UNDERLINE | LOOK_BOLD, "changed");
}

/* Words that flow from row to row of an area. */
typedef struct {
  Rect area, line;
} Flow;

static void flow_word(Flow *flow, Style style, const char *word) {
  if (draw_width(word) > flow->line.width && flow->area.height > 0)
    flow->line = rect_cut_top(&flow->area, 1);
  draw_text(&flow->line, style, word);
  rect_cut_left(&flow->line, 1);
}

static void flow_paragraph(Flow *flow, const char *heading) {
  flow->line = rect_cut_top(&flow->area, 1);
  flow_word(flow, STYLE_DIM, heading);
}

/* Options that the best row lacks are marked, as they may be all that tells two rows apart. */
static void flow_options(Flow *flow, const json_t *row, const json_t *best) {
  g_auto(GStrv) own = g_strsplit(json_text_at(row, "switches"), " ", -1);
  g_auto(GStrv) others = g_strsplit(json_text_at(best, "switches"), " ", -1);
  flow_paragraph(flow, *own ? "options" : "no options");
  for (int shared = false; shared <= true; shared++)
    for (char **name = own; *name; name++)
      if (g_strv_contains((const char *const *)others, *name) == shared)
        flow_word(flow, shared ? STYLE_TEXT : STYLE_TITLE | LOOK_UNDERLINE, *name);
}

static void flow_phases(Flow *flow, Compiler compiler, const json_t *row, int cursor) {
  g_auto(GStrv) phases = g_strsplit(json_text_at(row, "phases"), " ", -1);
  flow_paragraph(flow, *phases ? "phases" : "no phases");
  for (int i = 0; phases[i]; i++) {
    Style style =
        flag_at(row, "active", i, '0') ? STYLE_DIM : theme_phase_style(compiler, phases[i]);
    if (flag_at(row, "changed", i, '1')) style |= LOOK_UNDERLINE | LOOK_BOLD;
    flow_word(flow, i == cursor ? STYLE_SELECTION : style, phases[i]);
  }
}

static void draw_details(const Population *population, const json_t *rows, Rect area) {
  const json_t *row = json_array_get(rows, population->list.cursor);
  int gap = area.height >= 12;
  rect_cut_top(&area, gap);
  if (area.height >= 4) draw_legend(rect_cut_top(&area, 1 + gap));
  Rect line = rect_cut_top(&area, 1 + gap);
  draw_printf(&line, STYLE_TEXT, "Row: %s; %s.", find_label(origins, row, "origin")->help,
              find_label(outcomes, row, "outcome")->help);
  Flow flow = {area, {0}};
  flow_options(&flow, row, json_array_get(rows, 0));
  rect_cut_top(&flow.area, gap);
  flow_phases(&flow, population->compiler, row, population->column);
}

static void draw_rows(Population *population, const json_t *rows, Rect area, Rect status) {
  int count = (int)json_array_size(rows);
  Rect ruler = rect_cut_top(&area, 1);
  Rect details =
      rect_cut_bottom(&area, MAX(area.height - count, area.height > 8 ? DETAIL_ROWS : 0));
  list_layout(&population->list, area, count);
  const json_t *selected = json_array_get(rows, population->list.cursor);
  g_auto(GStrv) phases = g_strsplit(json_text_at(selected, "phases"), " ", -1);
  List across = {.cursor = population->column, .top = population->left};
  list_layout(&across,
              (Rect){.height = MAX((area.width - PREFIX_WIDTH) / cell_widths[population->zoom], 1)},
              (int)g_strv_length(phases));
  population->column = across.cursor;
  population->left = across.top;
  draw_ruler(population, ruler);
  for (int row = population->list.top; row < count && area.height > 0; row++)
    draw_row(population, json_array_get(rows, row), rect_cut_top(&area, 1),
             row == population->list.cursor);
  list_draw_scrollbar(&population->list, 2);
  draw_details(population, rows, details);
  if (!phases[0]) return;
  if (flag_at(selected, "active", population->column, '0'))
    draw_text(&status, STYLE_DIM, "dormant: ");
  view_draw_phase(status, population->compiler, phases[population->column]);
}

static void enter(Explorer *explorer, void *state) {
  Population *population = state;
  const Function *function = view_function(explorer);
  if (!function) return;
  if (population->watched != function->id) population->holding = false;
  population->watching = true;
  population->watched = function->id;
  if (view_mode(explorer) == PLACE_LIVE)
    live_send(explorer, "watch", json_pack("{si}", "id", function->id));
}

static void notify(Explorer *explorer, void *state, const Event *event) {
  const Population *population = state;
  if (event->kind == EVENT_FUNCTIONS &&
      (!population->watching || !model_function(explorer->model, population->watched)))
    enter(explorer, state);
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  Population *population = state;
  population->compiler = view_get_compiler(explorer);
  const Function *function = view_function(explorer);
  int index = 0, count = 0;
  const json_t *generation =
      function ? shown_generation(explorer, population, &index, &count) : nullptr;
  if (!generation) {
    draw_placeholder(
        draw_box(area, false, "%s", function ? function->row->name : ""),
        explorer->replay.model
            ? "No generation of this function was recorded up to here. / chooses another."
        : model_ending(explorer->model)
            ? "No generation of this function was recorded. / chooses another."
            : "Waiting for this function's next generation. / chooses another.");
    return;
  }
  int others = (int)json_array_size(json_object_get(generation, "ids")) - 1;
  g_autofree char *shared = others > 0 ? g_strdup_printf(" and %d more", others) : g_strdup("");
  g_autofree char *place = population->holding
                               ? g_strdup_printf("held, %d of %d (Esc follows)", index + 1, count)
                               : g_strdup("the latest");
  Rect inside = draw_box(area, false, "%s%s · generation %.0f · %s", function->row->name, shared,
                         json_number_at(generation, "generation"), place);
  draw_rows(population, json_object_get(generation, "rows"), inside, status);
}

static void step_generation(Explorer *explorer, Population *population, int step) {
  g_autoptr(GPtrArray) records =
      model_records(explorer->model, EVENT_POPULATION, explorer->function);
  int index = MAX(shown_index(population, records) + step, 0);
  population->holding = index < (int)records->len - (step > 0);
  if (population->holding) population->held = record_stamp(records->pdata[index]).event;
}

static bool act_on_row(Explorer *explorer, Population *population, Action action) {
  int index = 0, count = 0;
  const json_t *rows =
      json_object_get(shown_generation(explorer, population, &index, &count), "rows");
  const json_t *row = json_array_get(rows, population->list.cursor);
  if (!row) return false;
  g_auto(GStrv) phases = g_strsplit(json_text_at(row, "phases"), " ", -1);
  PinTarget target = {json_text_at(row, "phases"), json_text_at(row, "switches"),
                      phases[population->column], population->column};
  if (action != ACTION_OPEN) return steering_pin(explorer, action, target);
  code_open(explorer, target.phases, target.options);
  return true;
}

/* Moving the cursor holds the generation, so that what is pinned is what the user was reading. */
static bool act(Explorer *explorer, void *state, Action action) {
  Population *population = state;
  if (action == ACTION_OLDER || action == ACTION_NEWER) {
    step_generation(explorer, population, action == ACTION_NEWER ? 1 : -1);
  } else if (action == ACTION_ZOOM) {
    population->zoom = (population->zoom + 1) % G_N_ELEMENTS(cell_widths);
  } else if (action == ACTION_BACK && population->holding) {
    population->holding = false;
  } else if (action == ACTION_LEFT || action == ACTION_RIGHT ||
             list_act(&population->list, action, explorer->input)) {
    population->column += (action == ACTION_RIGHT) - (action == ACTION_LEFT);
    if (live_running(explorer) && !explorer->replay.model) step_generation(explorer, population, 0);
  } else {
    return act_on_row(explorer, population, action);
  }
  return true;
}

const View population_view = {
    .title = "Population",
    .about = "One generation of the selected function, the best row first. A cell is a phase: "
             "coloured by family, dim if it changed nothing, underlined if breeding changed it. "
             "Moving the cursor holds the generation; Esc follows the latest again.\n"
             "  ○ ● ◆\tA seed; kept from the last generation; sent in by you\n"
             "  × ~\tBred by crossover; by mutation\n"
             "  new\tNew code, which was measured\n"
             "  =tried\tThe same sequence was tried before\n"
             "  =active\tThe same active phases were\n"
             "  =code\tIt gave the same code as another\n"
             "  ~code\tLikewise, but for registers and labels",
    .state_size = sizeof(Population),
    .enter = enter,
    .draw = draw,
    .act = act,
    .notify = notify,
};
