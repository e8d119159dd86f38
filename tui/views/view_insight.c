/* The Hinton diagrams of the open search, or of the predictor's model. Their rows and columns are
 * sorted, so they stand still while a search runs, until they are asked for anew. */
#include "engine/base/each.h"
#include "engine/learn/insight.h"
#include "tui/view.h"

enum { CELL_WIDTH = 3, NAME_WIDTH_MAX = 30 };

typedef struct {
  Insight *insight; /* NULL if the model cannot be read */
  bool wants_model, of_model;
  guint revision; /* of the search that it was made from */
  DiagramKind kind;
  List list;
  int column, left;
  Rect cells; /* when last drawn */
} Shown;

static Insight *of_open_search(Model *model) {
  g_autoptr(json_t) functions = json_array();
  const GPtrArray *present = model_functions(model);
  FOR_EACH (Function, function, present) {
    const Row *row = function->row;
    json_array_append_new(functions,
                          json_pack("{si ss ss ss sb so? so? so?}", "id", function->id, "name",
                                    row->name, "phases", row->phases, "switches", row->options,
                                    "tuned", row->tuned, "bytes", json_real(row->bytes), "cycles",
                                    json_real(row->cycles), "stack", json_real(row->stack)));
  }
  g_autoptr(json_t) generations = json_array();
  g_autoptr(GPtrArray) records = model_records(model, EVENT_POPULATION, -1);
  for (guint i = records->len - MIN(records->len, INSIGHT_GENERATIONS); i < records->len; i++)
    json_array_append(generations, model_fields(model, records->pdata[i]));
  return insight_of_search(model_get_scope(model).compiler, functions, generations,
                           json_number_at(model_steering(model), "weight"));
}

static void clear(void *state) { g_clear_pointer(&((Shown *)state)->insight, insight_free); }

static bool shows_model(const Explorer *explorer, const Shown *shown) {
  return shown->wants_model || !view_search(explorer)->started;
}

static void enter(Explorer *explorer, void *state) {
  Shown *shown = state;
  GError *error = nullptr;
  clear(shown);
  shown->of_model = shows_model(explorer, shown);
  shown->revision = explorer->model ? model_revision(explorer->model) : 0;
  shown->insight = shown->of_model ? insight_of_model(explorer->settings->model, COMPILER_LLVM,
                                                      explorer->settings->weight, &error)
                                   : of_open_search(explorer->model);
  view_report(explorer, error);
}

/* NULL while there is nothing to draw. */
static const Diagram *diagram_of(const Shown *shown) {
  const Diagram *diagram = shown->insight ? &shown->insight->diagrams[shown->kind] : nullptr;
  return diagram && diagram->columns->len ? diagram : nullptr;
}

static bool is_stale(const Explorer *explorer, const Shown *shown) {
  if (shown->of_model != shows_model(explorer, shown)) return true;
  bool sought = view_mode(explorer) == PLACE_REPLAY && !explorer->player.playing;
  return !shown->of_model && shown->revision != model_revision(explorer->model) &&
         (sought || !diagram_of(shown));
}

static int columns_in_sight(const Shown *shown, const Diagram *diagram) {
  return MIN(shown->cells.width / CELL_WIDTH, (int)diagram->columns->len - shown->left);
}

/* The names of the columns in sight, in as many rows as they need. Returns those. */
static int draw_legend(const Shown *shown, const Diagram *diagram, Rect area) {
  int rows = 0, room = 0;
  Rect line = {0};
  for (int i = shown->left; i < shown->left + columns_in_sight(shown, diagram); i++) {
    const char *name = diagram->columns->pdata[i];
    g_autofree char *number = g_strdup_printf("%d ", i + 1);
    int width = draw_width(number) + draw_width(name);
    if (width > room) line = rect_cut_top(&area, 1), room = area.width, rows++;
    draw_text(&line, STYLE_KEY, number);
    draw_text(&line, i == shown->column ? STYLE_TITLE | LOOK_UNDERLINE : STYLE_DIM, name);
    rect_cut_left(&line, 2);
    room -= width + 2;
  }
  return rows;
}

/* Row -1 is the heading. */
static void draw_row(const Shown *shown, const Diagram *diagram, Rect line, int index) {
  const DiagramRow *row = index < 0 ? nullptr : &g_array_index(diagram->rows, DiagramRow, index);
  bool selected = index == shown->list.cursor;
  Style style = !row ? STYLE_HEADING : selected ? STYLE_TITLE : STYLE_TEXT;
  draw_fill(line, style, " ");
  draw_field(&line, style, 2, selected ? "▸" : "");
  draw_field(&line, style, MAX(shown->cells.x - line.x - 1, 0), row ? row->name : "");
  for (int i = shown->left; i < shown->left + columns_in_sight(shown, diagram); i++) {
    g_autofree char *number = g_strdup_printf("%2d", (i + 1) % 100);
    Style box = selected && i == shown->column ? STYLE_SELECTION : STYLE_METER;
    rect_cut_left(&line, 1);
    draw_text(&line, row ? box : style, row ? diagram_box(diagram, row->cells[i]) : number);
  }
}

static void lay_out_columns(Shown *shown, const Diagram *diagram, Rect area) {
  int names = 0;
  FOR_ELEMENTS (DiagramRow, row, diagram->rows) {
    names = MAX(names, draw_width(row->name));
  }
  shown->cells = area;
  rect_cut_left(&shown->cells, MIN(MIN(names, NAME_WIDTH_MAX) + 3, area.width / 2));
  int fitting = MAX(shown->cells.width / CELL_WIDTH, 1);
  shown->column = CLAMP(shown->column, 0, (int)diagram->columns->len - 1);
  shown->left = MIN(shown->left, MAX((int)diagram->columns->len - fitting, 0));
  shown->left = CLAMP(shown->left, shown->column - fitting + 1, shown->column);
}

static void draw_diagram(Shown *shown, const Diagram *diagram, Rect area) {
  lay_out_columns(shown, diagram, area);
  int legend = draw_legend(shown, diagram, (Rect){.width = area.width});
  legend = MIN(legend, MAX(area.height / 3, area.height - 2 - (int)diagram->rows->len));
  draw_legend(shown, diagram, rect_cut_bottom(&area, legend));
  rect_cut_bottom(&area, legend > 0);
  draw_row(shown, diagram, rect_cut_top(&area, area.height > 1), -1);
  list_layout(&shown->list, area, (int)diagram->rows->len);
  for (int row = shown->list.top; row < shown->list.count && area.height > 0; row++)
    draw_row(shown, diagram, rect_cut_top(&area, 1), row);
  list_draw_scrollbar(&shown->list, 2);
}

static const DiagramRow *selected_row(const Shown *shown) {
  const Diagram *diagram = diagram_of(shown);
  return diagram ? &g_array_index(diagram->rows, DiagramRow, shown->list.cursor) : nullptr;
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  Shown *shown = state;
  if (is_stale(explorer, shown)) enter(explorer, shown);
  const Diagram *diagram = diagram_of(shown);
  area = draw_box(area, true, "%s: %s", shown->of_model ? "Model" : "Search",
                  shown->insight ? shown->insight->diagrams[shown->kind].title : "none");
  if (!diagram) {
    draw_placeholder(area, "Too little has been measured to tell. Tab shows the other diagram, and "
                           "v changes between the search and the predictor's model.");
    return;
  }
  draw_diagram(shown, diagram, area);
  const DiagramRow *row = selected_row(shown);
  draw_printf(&status, STYLE_TITLE, "%s × %s: %.2f", row->name,
              (char *)diagram->columns->pdata[shown->column], row->cells[shown->column]);
  draw_printf(&status, STYLE_DIM, " (largest %.2f)", diagram->most);
}

static void open_function(Explorer *explorer, const DiagramRow *row) {
  if (!row || row->function < 0) {
    view_say(explorer, STYLE_WARNING, "Only the row of a search's function opens.");
    return;
  }
  explorer->function = row->function;
  view_show(explorer, VIEW_CODE);
}

static bool act(Explorer *explorer, void *state, Action action) {
  Shown *shown = state;
  switch (action) {
  case ACTION_LEFT:
  case ACTION_RIGHT:
    shown->column += action == ACTION_RIGHT ? 1 : -1;
    return true;
  case ACTION_PANE:
    shown->kind = (shown->kind + 1) % DIAGRAMS;
    shown->list.cursor = shown->column = 0;
    return true;
  case ACTION_SOURCE:
  case ACTION_REFRESH:
    shown->wants_model ^= action == ACTION_SOURCE;
    enter(explorer, shown);
    return true;
  case ACTION_OPEN:
    open_function(explorer, selected_row(shown));
    return true;
  default:
    if (action == ACTION_CLICK && rect_contains(shown->cells, explorer->input.x, explorer->input.y))
      shown->column = shown->left + ((explorer->input.x - shown->cells.x) / CELL_WIDTH);
    return list_act(&shown->list, action, explorer->input);
  }
}

const View insight_view = {
    .title = "Insight",
    .about = "Mutual information, from the open search or the predictor's model. The larger a box, "
             "the more the column's optimization matters to the row's function or program, for "
             "better or worse. In the second diagram, the more the row's feature tells of whether "
             "that optimization is the best choice.",
    .of_store = true,
    .state_size = sizeof(Shown),
    .enter = enter,
    .draw = draw,
    .act = act,
    .clear = clear,
};
