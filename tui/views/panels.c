#include "tui/views/panels.h"

#include "tui/widgets/chart.h"

static void draw_totals(Explorer *explorer, const json_t *baseline, Rect area) {
  Model *model = explorer->model;
  const Sample *sample = model_sample(model);
  Rect line = rect_cut_top(&area, 1);
  if (!(sample->bytes > 0)) return;
  view_draw_change(&line, "bytes", json_number_at(baseline, "bytes"), sample->bytes);
  if (view_has_cycles(explorer))
    view_draw_change(&line, "cycles", json_number_at(baseline, "cycles"), sample->cycles);
  const json_t *result = model_latest(model, EVENT_RESULT);
  if (json_object_get(result, "test"))
    draw_right(&area, STYLE_BETTER, "--test passed ✓");
  else if (!view_has_cycles(explorer))
    draw_right(&area, STYLE_WARNING, "never run");
  else if (json_is_false(
               json_object_get(json_object_get(result, "verification"), "output_checked")))
    draw_right(&area, STYLE_WARNING, "exit status only");
  else
    draw_right(&area, STYLE_BETTER, sample->checked ? "result checked ✓" : "output checked ✓");
  if (sample->checked && json_true_at(result, "is_stock"))
    draw_text(&area, STYLE_WARNING,
              json_text_is(model_ending(model), "state", "finished") ? "no gain" : "no gain yet");
  else if (sample->gain > 0 && sample->checked)
    draw_printf(&area, STYLE_DIM, "last gain at %s", figure_duration(sample->improved).text);
  else if (sample->gain > 0)
    draw_printf(&area, STYLE_DIM, "last gain %s ago",
                figure_duration(model_time(model) - sample->improved).text);
}

static void draw_gain(Explorer *explorer, Rect area) {
  Model *model = explorer->model;
  /* A checked result is compared with another baseline if the best one breaks the stack rule. */
  const json_t *baseline = model_sample(model)->checked
                               ? json_object_get(model_latest(model, EVENT_RESULT), "stock")
                               : model_baseline(model);
  Rect inside = draw_box(area, false, "Gain over %s: %s", baseline_get_name(baseline),
                         figure_percent(model_sample(model)->gain).text);
  draw_totals(explorer, baseline, rect_cut_bottom(&inside, 2));
  /* Marks stand under the axis, or on the curve's foot where rows are scarce. */
  g_autoptr(GPtrArray) marks = model_marks(model);
  bool tall = inside.height >= 10;
  Rect lane = rect_cut_bottom(&inside, tall ? MIN(marks->len, 3) : 0);
  Chart chart = {0};
  chart_fit_gain(&chart, model);
  chart_draw_axes(&chart, inside);
  chart_draw_gain(&chart, model, STYLE_CURVE, nullptr);
  Rect plot = chart.plot;
  chart_draw_marks(&chart, model, tall ? lane : rect_cut_bottom(&plot, MIN(marks->len, 2)));
}

static void draw_redundancy(const Sample *sample, Rect area) {
  static const char *const labels[] = {"same attempted", "same active", "same code", "equivalent",
                                       "measured"};
  const double *counts = sample->counts;
  double all = fmax(counts[COUNT_CANDIDATES], 1), skipped = 0;
  for (int kind = 0; kind < COUNT_MEASURED; kind++) skipped += counts[kind];
  Rect inside = draw_box(area, false, "Redundancy: %.0f%% skipped", 100 * skipped / all);
  for (int kind = 0; kind <= COUNT_MEASURED; kind++) {
    Rect line = rect_cut_top(&inside, 1), share = rect_cut_right(&line, 4);
    draw_field(&line, STYLE_TEXT, 15, labels[kind]);
    draw_printf(&share, STYLE_TEXT, "%3.0f%%", 100 * counts[kind] / all);
    draw_meter(line, kind == COUNT_MEASURED ? STYLE_CURVE : STYLE_METER, counts[kind] / all);
  }
  Rect line = rect_cut_top(&inside, 1);
  draw_printf(&line, STYLE_DIM, "%s candidates", figure_short(counts[COUNT_CANDIDATES]).text);
  draw_printf(&inside, STYLE_DIM, "%s runs, ", figure_short(counts[COUNT_SIMULATIONS]).text);
  draw_printf(&inside, counts[COUNT_FAILED] > 0 ? STYLE_WARNING : STYLE_DIM, "%s failed",
              figure_short(counts[COUNT_FAILED]).text);
}

static void draw_level(Rect line, Style style, const char *name, const char *bytes,
                       const char *cycles) {
  draw_field(&line, style, line.width - 22, name);
  draw_field(&line, style, -11, bytes);
  draw_field(&line, style, -11, cycles);
}

static int compare_sizes(const void *a, const void *b) {
  double order =
      json_number_at(*(json_t *const *)a, "bytes") - json_number_at(*(json_t *const *)b, "bytes");
  return (order > 0) - (order < 0);
}

static void draw_levels(Explorer *explorer, Rect area) {
  const json_t *levels = model_get_levels(explorer->model);
  const Sample *sample = model_sample(explorer->model);
  double known = view_has_cycles(explorer) ? 1 : NAN;
  Rect inside = draw_box(area, false, "Baselines");
  draw_level(rect_cut_top(&inside, 1), STYLE_DIM, "", "bytes", "cycles");
  draw_level(rect_cut_top(&inside, 1), STYLE_TITLE, "phaseview", figure_count(sample->bytes).text,
             figure_short(known * sample->cycles).text);
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  for (size_t i = 0; i < json_array_size(levels); i++)
    g_ptr_array_add(sorted, json_array_get(levels, i));
  g_ptr_array_sort(sorted, compare_sizes);
  for (guint i = 0; i < sorted->len; i++) {
    const json_t *level = sorted->pdata[i];
    draw_level(rect_cut_top(&inside, 1), STYLE_TEXT, baseline_get_name(level),
               figure_count(json_number_at(level, "bytes")).text,
               figure_short(known * json_number_at(level, "cycles")).text);
  }
}

void panels_draw(Explorer *explorer, Rect area) {
  enum { REDUNDANCY_ROWS = 9 };
  Rect side = rect_cut_right(&area, area.width < 76 ? 0 : CLAMP(area.width / 3, 30, 50));
  draw_gain(explorer, area);
  draw_redundancy(model_sample(explorer->model), rect_cut_top(&side, REDUNDANCY_ROWS));
  draw_levels(explorer, side);
}
