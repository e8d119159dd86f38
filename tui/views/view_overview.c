/* The gain against time, the redundancy, and a table of the functions. The table is sorted again
 * only when the model or the order has changed, and the selection follows its function. */
#include "tui/steering.h"
#include "tui/views/panels.h"
#include "tui/widgets/dialog.h"

#include <string.h>

typedef enum {
  BY_NAME,
  BY_FILE,
  BY_TIME,
  BY_BYTES,
  BY_BYTES_CHANGE,
  BY_CYCLES,
  BY_CYCLES_CHANGE,
  BY_STACK,
  BY_GENERATION,
  BY_FITNESS,
  BY_PHASES,
  BY_COUNT,
} By;

enum { SPARKLINE_WIDTH = 8 };

static const Column columns[BY_COUNT] = {
    {"Function", 14, 48, 0},
    {"File", 8, 32, 76},
    {"Time", -7, 0, 48},
    {"Bytes", -6, 0, 0},
    {"Δ", -5, 0, 0},
    {"Cycles", -7, 0, 58},
    {"Δ", -5, 0, 38},
    {"Stack", -11, 0, 110},
    {"Gen", -4, 0, 76},
    {"Fitness", SPARKLINE_WIDTH, 0, 66},
    {"Sequence", 12, 200, 110},
};

typedef struct {
  const Function *function;
  double key;
} Item;

typedef struct {
  Model *model;
  List list;
  GArray *items;
  guint revision; /* of the model that the items are from; 0 has them sorted again */
  By by;
  bool inverted;
  char *filter;
  double cycles; /* of all functions */
  int longest[BY_FILE + 1];
} Overview;

/* The first in the order has the lowest key: the largest figure, or the greatest improvement. */
static double sort_key(const Function *function, By by) {
  const Row *row = function->row;
  const double keys[BY_COUNT] = {
      [BY_TIME] = -row->cycles,
      [BY_BYTES] = -row->bytes,
      [BY_BYTES_CHANGE] = row->bytes / row->baseline_bytes,
      [BY_CYCLES] = -row->cycles,
      [BY_CYCLES_CHANGE] = row->cycles / row->baseline_cycles,
      [BY_STACK] = -row->stack,
      [BY_GENERATION] = -(double)function->generation,
      [BY_FITNESS] = -row->fitness,
  };
  return isnan(keys[by]) ? INFINITY : keys[by];
}

static int compare_items(const void *a, const void *b, void *data) {
  const Overview *overview = data;
  const Item *first = a, *second = b;
  const Row *one = first->function->row, *other = second->function->row;
  int order = (first->key > second->key) - (first->key < second->key);
  if (overview->by == BY_FILE) order = strcmp(one->file, other->file);
  if (!order) order = g_ascii_strcasecmp(one->name, other->name);
  return overview->inverted ? -order : order;
}

static void sort_items(Overview *overview) {
  GPtrArray *functions = model_functions(overview->model);
  g_array_set_size(overview->items, 0);
  overview->cycles = 0;
  for (guint i = 0; i < functions->len; i++) {
    const Function *function = functions->pdata[i];
    const Row *row = function->row;
    overview->cycles += fmax(row->cycles, 0);
    overview->longest[BY_NAME] = MAX(overview->longest[BY_NAME], (int)strlen(row->name) + 2);
    overview->longest[BY_FILE] = MAX(overview->longest[BY_FILE], (int)strlen(row->file));
    Item item = {function, sort_key(function, overview->by)};
    if (strcasestr(row->name, overview->filter) || strcasestr(row->file, overview->filter))
      g_array_append_val(overview->items, item);
  }
  g_array_sort_with_data(overview->items, compare_items, overview);
  overview->revision = model_revision(overview->model);
}

static const Function *function_at(const Overview *overview, int row) {
  return row < (int)overview->items->len ? g_array_index(overview->items, Item, row).function
                                         : nullptr;
}

static void refresh(Explorer *explorer, Overview *overview) {
  if (!overview->items)
    *overview = (Overview){.model = explorer->model,
                           .items = g_array_new(false, false, sizeof(Item)),
                           .by = view_has_cycles(explorer) ? BY_TIME : BY_BYTES,
                           .filter = g_strdup("")};
  if (overview->revision != model_revision(overview->model)) sort_items(overview);
  int count = (int)overview->items->len, row = 0;
  while (row < count && function_at(overview, row)->id != explorer->function) row++;
  overview->list.cursor = row < count ? row : MIN(overview->list.cursor, MAX(count - 1, 0));
  if (count) explorer->function = function_at(overview, overview->list.cursor)->id;
}

/* Every version is priced as the program now stands, so that they can be compared. */
static double fitness_of(Model *model, const Row *row) {
  double weight = json_number_at(model_steering(model), "weight");
  const Sample *whole = model_sample(model);
  return weight * row->bytes / fmax(whole->bytes, 1) +
         (1 - weight) * fmax(row->cycles, 0) / fmax(whole->cycles, 1);
}

/* It rises as the fitness improves, from the function's worst so far to its best. */
/* A sequence for GCC consists mostly of options, so they are listed after its phases. */
static const char *get_listed_options(Model *model, const Row *row) {
  return model_get_scope(model).compiler == COMPILER_GCC ? row->options : "";
}

static void append_sparkline(GString *text, Model *model, const Function *function) {
  double fitness[SPARKLINE_WIDTH], worst = -INFINITY, best = INFINITY;
  for (int i = 0; i < SPARKLINE_WIDTH; i++) {
    const Row *row = function_row_at(function, model_time(model) * i / (SPARKLINE_WIDTH - 1));
    fitness[i] = row->removed ? NAN : fitness_of(model, row);
    worst = fmax(worst, fitness[i]);
    best = fmin(best, fitness[i]);
  }
  for (int i = 0; i < SPARKLINE_WIDTH; i++) {
    double height = fmax((worst - fitness[i]) / (worst - best), 0);
    g_string_append(text, draw_block(1 + (int)ceil(5 * height)));
  }
}

static Style put_change(GString *text, double value, double before) {
  g_string_append(text, figure_delta(value, before).text);
  return draw_change_style(value, before);
}

static Style figure_cell(const Overview *overview, const Row *row, By by, GString *text) {
  if (by == BY_BYTES_CHANGE) return put_change(text, row->bytes, row->baseline_bytes);
  if (by == BY_BYTES) return table_put(text, STYLE_TEXT, "%s", figure_short(row->bytes).text);
  if (by == BY_STACK)
    return table_put(text, row->stack > row->baseline_stack ? STYLE_WORSE : STYLE_TEXT, "%s (%s)",
                     figure_short(row->stack).text, figure_short(row->baseline_stack).text);
  if (!row->executed) return table_put(text, STYLE_DIM, by == BY_TIME ? "not run" : "-");
  if (by == BY_CYCLES_CHANGE) return put_change(text, row->cycles, row->baseline_cycles);
  Digits figure =
      by == BY_TIME ? figure_percent(row->cycles / overview->cycles) : figure_short(row->cycles);
  return table_put(text, STYLE_TEXT, "%s", figure.text);
}

static Style cell(const void *data, int index, int column, int width, GString *text) {
  const Overview *overview = data;
  const Function *function = function_at(overview, index);
  const Row *row = function->row;
  const char *slash = strrchr(row->file, '/');
  switch (column) {
  case BY_NAME:
    if (row->pinned) return table_put(text, STYLE_PIN, "◆ %s", row->name);
    return table_put(text, STYLE_TEXT, "%s", row->name);
  case BY_FILE:
    return table_put(text, STYLE_DIM, "%s",
                     slash && draw_width(row->file) > width ? slash + 1 : row->file);
  case BY_GENERATION:
    return table_put(text, STYLE_DIM, "%u", function->generation);
  case BY_FITNESS:
    if (!row->tuned) return table_put(text, STYLE_DIM, "untuned");
    append_sparkline(text, overview->model, function);
    return STYLE_CURVE;
  case BY_PHASES:
    return table_put(text, STYLE_DIM, " %s%s%s", row->phases, *row->phases ? " " : "",
                     get_listed_options(overview->model, row));
  default:
    return figure_cell(overview, row, column, text);
  }
}

static bool shown(const Explorer *explorer, By by, int width) {
  bool of_cycles = by == BY_TIME || by == BY_CYCLES || by == BY_CYCLES_CHANGE;
  return width >= columns[by].from_width && (!of_cycles || view_has_cycles(explorer));
}

static void draw_table(Explorer *explorer, Overview *overview, Rect area) {
  Column fitted[BY_COUNT];
  for (By by = 0; by < BY_COUNT; by++) {
    fitted[by] = columns[by];
    if (by <= BY_FILE) fitted[by].most = MIN(columns[by].most, overview->longest[by]);
    if (!shown(explorer, by, area.width)) fitted[by].from_width = G_MAXINT;
  }
  bool rising = overview->by <= BY_FILE || overview->by == BY_BYTES_CHANGE ||
                overview->by == BY_CYCLES_CHANGE;
  Table table = {fitted,   BY_COUNT,     cell,
                 overview, overview->by, rising != overview->inverted ? "▲" : "▼",
                 false,    false};
  table_draw(&table, &overview->list, area, (int)overview->items->len);
  if (!overview->items->len)
    draw_placeholder(area, *overview->filter ? "No function matches." : "No functions yet.");
}

static void draw_status(const Overview *overview, Rect line) {
  const Function *function = function_at(overview, overview->list.cursor);
  if (*overview->filter) {
    draw_printf(&line, STYLE_KEY, "/%s", overview->filter);
    draw_printf(&line, STYLE_DIM, " %u of %u  ", overview->items->len,
                model_functions(overview->model)->len);
  }
  if (!function) return;
  const Row *row = function->row;
  draw_text(&line, STYLE_TITLE, row->name);
  draw_printf(&line, STYLE_DIM, " in %s, stack %s (baseline %s): ", row->file,
              figure_count(row->stack).text, figure_count(row->baseline_stack).text);
  draw_text(&line, STYLE_DIM, row->tuned ? row->phases : "not tuned");
  if (row->tuned)
    draw_printf(&line, STYLE_DIM, "%s%s", *row->phases ? " " : "",
                get_listed_options(overview->model, row));
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  Overview *overview = state;
  refresh(explorer, overview);
  panels_draw(explorer, rect_cut_top(&area, area.height >= 36 ? 19 : area.height >= 14 ? 9 : 0));
  draw_table(explorer, overview, area);
  draw_status(overview, status);
}

static bool set_filter(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  Overview *overview = explorer->states[VIEW_OVERVIEW];
  g_free(overview->filter);
  overview->filter = g_strdup(answer.value);
  overview->revision = 0;
  return true;
}

static void sort_by_neighbour(const Explorer *explorer, Overview *overview, int step) {
  do overview->by = (overview->by + BY_PHASES + step) % BY_PHASES;
  while (!shown(explorer, overview->by, overview->list.area.width));
  overview->inverted = false;
}

static bool act(Explorer *explorer, void *state, Action action) {
  Overview *overview = state;
  bool moved = list_act(&overview->list, action, explorer->input);
  const Function *function = function_at(overview, overview->list.cursor);
  if (function) explorer->function = function->id;
  switch (action) {
  case ACTION_SORT_PREVIOUS:
  case ACTION_SORT_NEXT:
    sort_by_neighbour(explorer, overview, action == ACTION_SORT_NEXT ? 1 : -1);
    overview->revision = 0;
    return true;
  case ACTION_SORT_INVERT:
    overview->inverted = !overview->inverted;
    overview->revision = 0;
    return true;
  case ACTION_FILTER:
    dialog_ask_inline(dialog_open(explorer, set_filter, nullptr, "Filter"), overview->filter);
    return true;
  case ACTION_BACK:
    return *overview->filter && set_filter(explorer, (Answer){"", nullptr}, nullptr);
  case ACTION_OPEN:
    if (function) view_show(explorer, VIEW_CODE);
    return true;
  default:
    return moved || (function && steering_pin(explorer, action,
                                              (PinTarget){function->row->phases,
                                                          function->row->options, nullptr, 0}));
  }
}

static void clear(void *state) {
  Overview *overview = state;
  g_clear_pointer(&overview->items, g_array_unref);
  g_free(overview->filter);
}

const View overview_view = {
    .title = "Overview",
    .about = "The gain over the baseline (the best plain flags), the candidates that needed no "
             "measuring, and "
             "each function's best. Until the search ends, totals are sums of measured functions. "
             "The header gives candidates a second.\n"
             "  Δ\tThe change from the baseline\n"
             "  ▲ ◆\tA pin or a changed setting on the chart; a pinned function\n"
             "  Fitness\tRises as the function improves\n"
             "  Stack\tThe frame in bytes, and the baseline's in brackets",
    .state_size = sizeof(Overview),
    .draw = draw,
    .act = act,
    .clear = clear,
};
