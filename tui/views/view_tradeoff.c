/* The program's or one function's front of bytes against cycles, among the baselines. The selection
 * is a number of bytes, so that it stays put while points come and go. */
#include "tui/live.h"
#include "tui/widgets/chart.h"

enum { BYTES, CYCLES, FLASH, WEIGHT }; /* the items of one of the program's points */
static const double margin = 0.06;

typedef struct {
  List points;
  double bytes; /* of the selected point; 0 follows the present best */
  bool zoomed;
  bool shows_function;
  int function; /* the id of the one that `bytes` refers to */
} Tradeoff;

/* The fields of the latest event with the front that is shown, or null. */
static const json_t *get_front(Explorer *explorer, const Tradeoff *tradeoff) {
  if (!tradeoff->shows_function) return model_latest(explorer->model, EVENT_FRONT);
  const Function *function = view_function(explorer);
  if (!function) return nullptr;
  g_autoptr(GPtrArray) records = model_records(explorer->model, EVENT_FUNCTION_FRONT, function->id);
  return records->len ? model_fields(explorer->model, records->pdata[records->len - 1]) : nullptr;
}

/* A function's point is an object, and has only BYTES and CYCLES of these items. */
static double item(const json_t *points, int index, int which) {
  const json_t *point = json_array_get(points, index);
  if (json_is_object(point)) return json_number_at(point, which == BYTES ? "bytes" : "cycles");
  return json_number_value(json_array_get(point, which));
}

static void request_function_front(Explorer *explorer, const Tradeoff *tradeoff) {
  if (!tradeoff->shows_function || view_mode(explorer) != PLACE_LIVE) return;
  const Function *function = view_function(explorer);
  if (function && function->row->executed)
    live_send(explorer, "front", json_pack("{si}", "id", function->id));
}

static void enter(Explorer *explorer, void *state) {
  Tradeoff *tradeoff = state;
  if (tradeoff->shows_function && tradeoff->function != explorer->function) tradeoff->bytes = 0;
  tradeoff->function = explorer->function;
  request_function_front(explorer, tradeoff);
}

static void notify(Explorer *explorer, void *state, const Event *event) {
  if (event->kind == EVENT_FRONT) request_function_front(explorer, state);
}

static int nearest_point(const json_t *points, double bytes) {
  int nearest = 0;
  for (int i = 0; i < (int)json_array_size(points); i++)
    if (fabs(item(points, i, BYTES) - bytes) < fabs(item(points, nearest, BYTES) - bytes))
      nearest = i;
  return nearest;
}

static void take_in(Axis *axis, double value) {
  axis->low = fmin(axis->low, value);
  axis->high = fmax(axis->high, value);
}

static void pad(Axis *axis) {
  double room = fmax((axis->high - axis->low) * margin, fmax(axis->high * 0.005, 2));
  axis->low = fmax(axis->low - room, 0);
  axis->high += room;
}

static Chart fit_chart(const json_t *points, const json_t *levels) {
  Chart chart = {{INFINITY, 0, figure_count}, {INFINITY, 0, figure_short}, {0}};
  for (int i = 0; i < (int)json_array_size(points); i++) {
    take_in(&chart.x, item(points, i, BYTES));
    take_in(&chart.y, item(points, i, CYCLES));
  }
  for (size_t i = 0; i < json_array_size(levels); i++) {
    take_in(&chart.x, json_number_at(json_array_get(levels, i), "bytes"));
    take_in(&chart.y, json_number_at(json_array_get(levels, i), "cycles"));
  }
  pad(&chart.x);
  pad(&chart.y);
  return chart;
}

static Rect point_cell(const Chart *chart, const json_t *points, int index) {
  return chart_cell(chart, item(points, index, BYTES), item(points, index, CYCLES));
}

static void draw_front(const Chart *chart, const json_t *points) {
  for (int i = 0; i < (int)json_array_size(points); i++) {
    Rect cell = point_cell(chart, points, i), next = point_cell(chart, points, i + 1);
    int across = next.x - cell.x, down = next.y - cell.y;
    int steps = cell.height && next.height ? MAX(abs(across), abs(down)) : 0;
    for (int step = 1; step < steps; step++) {
      Rect dot = {cell.x + (int)round((double)across * step / steps),
                  cell.y + (int)round((double)down * step / steps), 1, 1};
      draw_text(&dot, STYLE_BORDER, "·");
    }
    draw_text(&cell, STYLE_CURVE, "●");
  }
}

static Rect level_cell(const Chart *chart, const json_t *level) {
  return chart_cell(chart, json_number_at(level, "bytes"), json_number_at(level, "cycles"));
}

/* Levels so close that their labels would overlap share one. */
static char *level_label(const Chart *chart, const json_t *levels, size_t index) {
  enum { CLOSE = 6 };
  Rect cell = level_cell(chart, json_array_get(levels, index));
  g_autoptr(GString) label = g_string_new(nullptr);
  for (size_t i = 0; i < json_array_size(levels); i++) {
    Rect other = level_cell(chart, json_array_get(levels, i));
    if (other.y != cell.y || abs(other.x - cell.x) > CLOSE) continue;
    if (other.x > cell.x) return g_strdup("");
    g_string_append_printf(label, "%s %s", label->len ? "," : "",
                           baseline_get_name(json_array_get(levels, i)));
  }
  return g_strdup(label->str);
}

static void draw_levels(const Chart *chart, const json_t *levels) {
  for (size_t i = 0; i < json_array_size(levels); i++) {
    Rect cell = level_cell(chart, json_array_get(levels, i));
    g_autofree char *label = level_label(chart, levels, i);
    Rect left = {chart->plot.x, cell.y, cell.x - chart->plot.x - 1, cell.height};
    draw_text(&cell, STYLE_BASELINE, "■");
    if (cell.width >= draw_width(label))
      draw_text(&cell, STYLE_BASELINE, label);
    else
      draw_right(&left, STYLE_BASELINE, label);
  }
}

static void draw_marks(Rect cell, Rect selected) {
  draw_text(&cell, STYLE_PIN, "◆");
  if (selected.width < 1) return;
  bool same = selected.x + 1 == cell.x && selected.y == cell.y;
  Rect around = {selected.x - 1, selected.y, selected.width + 1, 1};
  draw_text(&around, STYLE_SELECTION, same ? "[◆]" : "[●]");
}

static void draw_program_point(Explorer *explorer, const json_t *points, int index, Rect area) {
  const json_t *baseline = model_baseline(explorer->model);
  Rect line = rect_cut_top(&area, 1);
  draw_printf(&line, STYLE_TITLE, "Point %d of %zu", index + 1, json_array_size(points));
  draw_printf(&line, STYLE_DIM, " against %s · image %s bytes · weight %.2f",
              baseline_get_name(baseline), figure_count(item(points, index, FLASH)).text,
              item(points, index, WEIGHT));
  view_draw_change(&area, "bytes", json_number_at(baseline, "bytes"), item(points, index, BYTES));
  view_draw_change(&area, "cycles", json_number_at(baseline, "cycles"),
                   item(points, index, CYCLES));
}

static void draw_function_point(const json_t *front, const Row *row, int index, Rect area) {
  const json_t *points = json_object_get(front, "points"), *point = json_array_get(points, index);
  Rect line = rect_cut_top(&area, 1);
  draw_printf(&line, STYLE_TITLE, "Point %d of %zu%s", index + 1, json_array_size(points),
              index == json_integer_at(front, "knee") ? ", the knee" : "");
  const char *phases = json_text_at(point, "phases");
  draw_printf(&line, STYLE_DIM, " · frame %s bytes · %s%s%s",
              figure_count(json_number_at(point, "stack")).text, phases, *phases ? " " : "",
              json_text_at(point, "switches"));
  view_draw_change(&area, "bytes", row->baseline_bytes, item(points, index, BYTES));
  view_draw_change(&area, "cycles", row->baseline_cycles, item(points, index, CYCLES));
}

/* Why there is no front to draw, or null. `row` is null for the program. */
static const char *find_obstacle(const Explorer *explorer, const Row *row, const json_t *points) {
  if (!view_has_cycles(explorer))
    return "This search runs nothing, so it has no cycles to trade for bytes.";
  if (row && !row->executed) return "No workload executes this function, so it has no cycles.";
  if (json_array_size(points)) return nullptr;
  if (!row) return "The front has no points yet.";
  if (points) return "This function is not tuned.";
  return explorer->replay.model ? "This function's front was not opened up to here, so the "
                                  "recording does not have it."
                                : "Measuring the function's front…";
}

static void draw_legend(Rect status, const Row *row) {
  draw_text(&status, STYLE_CURVE, "● the front  ");
  draw_text(&status, STYLE_PIN, row && row->pinned ? "◆ pinned  " : "◆ the objective's best  ");
  draw_text(&status, STYLE_BASELINE, "■ baselines");
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  Tradeoff *tradeoff = state;
  const Function *function = tradeoff->shows_function ? view_function(explorer) : nullptr;
  const Row *row = function ? function->row : nullptr;
  const json_t *front = get_front(explorer, tradeoff), *points = json_object_get(front, "points");
  const json_t *levels = row ? json_object_get(front, "levels") : model_get_levels(explorer->model);
  Rect inside =
      draw_box(area, false, "Cycles against bytes%s%s", row ? ": " : "", row ? row->name : "");
  const char *obstacle = find_obstacle(explorer, row, points);
  int count = tradeoff->points.count = obstacle ? 0 : (int)json_array_size(points);
  if (obstacle) {
    draw_placeholder(inside, obstacle);
    return;
  }
  const Sample *sample = model_sample(explorer->model);
  int best = nearest_point(points, row ? row->bytes : sample->bytes);
  int selected = tradeoff->bytes > 0 ? nearest_point(points, tradeoff->bytes) : best;
  list_layout(&tradeoff->points, (Rect){.height = (count / 10) + 1}, count);
  tradeoff->points.cursor = selected;
  if (row)
    draw_function_point(front, row, selected, rect_cut_bottom(&inside, 2));
  else
    draw_program_point(explorer, points, selected, rect_cut_bottom(&inside, 2));
  Chart chart = fit_chart(points, tradeoff->zoomed ? nullptr : levels);
  chart_draw_axes(&chart, inside);
  draw_front(&chart, points);
  draw_levels(&chart, levels);
  draw_marks(row ? point_cell(&chart, points, best)
                 : chart_cell(&chart, sample->bytes, sample->cycles),
             point_cell(&chart, points, selected));
  draw_legend(status, row);
}

static void pick_point(Explorer *explorer, Tradeoff *tradeoff, const json_t *points) {
  int index = tradeoff->points.cursor;
  const json_t *point = json_array_get(points, index);
  if (tradeoff->shows_function)
    live_send(explorer, "pick",
              json_pack("{si ss ss}", "id", explorer->function, "phases",
                        json_text_at(point, "phases"), "switches",
                        json_text_at(point, "switches")));
  else
    live_send(explorer, "objective",
              json_pack("{sf si}", "weight", item(points, index, WEIGHT), "max_bytes", 0));
  tradeoff->bytes = 0;
}

static void show_front(Explorer *explorer, Tradeoff *tradeoff, bool shows_function) {
  tradeoff->shows_function = shows_function;
  tradeoff->bytes = 0;
  request_function_front(explorer, tradeoff);
}

/* Choosing a function and exporting then go on as in any view. */
static bool act(Explorer *explorer, void *state, Action action) {
  Tradeoff *tradeoff = state;
  if (action == ACTION_PANE || (action == ACTION_FUNCTION && !tradeoff->shows_function))
    show_front(explorer, tradeoff, !tradeoff->shows_function);
  if (!tradeoff->points.count) return false;
  const json_t *points = json_object_get(get_front(explorer, tradeoff), "points");
  if (action == ACTION_LEFT || action == ACTION_RIGHT)
    action = action == ACTION_LEFT ? ACTION_UP : ACTION_DOWN;
  if (list_act(&tradeoff->points, action, explorer->input))
    tradeoff->bytes = item(points, tradeoff->points.cursor, BYTES);
  else if (action == ACTION_ZOOM)
    tradeoff->zoomed = !tradeoff->zoomed;
  else if ((action == ACTION_OPEN || (action == ACTION_EXPORT && tradeoff->bytes > 0)) &&
           live_required(explorer))
    pick_point(explorer, tradeoff, points);
  return false;
}

const View tradeoff_view = {
    .title = "Trade-off",
    .about = "The best programs that can be put together from what was measured, from the smallest "
             "to the fastest. Picking or exporting a point makes it the objective. Its figures "
             "are sums; an export is built, run and checked.\n"
             "Tab shows the selected function's own front. Picking a point there pins the function "
             "at that sequence; Pins removes the pin. The knee is the point beyond which twice the "
             "bytes save less than a tenth of the cycles.",
    .state_size = sizeof(Tradeoff),
    .enter = enter,
    .draw = draw,
    .act = act,
    .notify = notify,
};
