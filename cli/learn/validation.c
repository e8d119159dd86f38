/* As in Dubach et al., speed-ups are averaged over the pairs, and a method's share is its mean gain
 * over that of the best samples. With the fallback, both get the baseline where it is better. */
#include "cli/learn/validation.h"

#include "cli/figures.h"
#include "cli/print.h"
#include "cli/table.h"

static const struct {
  const char *key, *title;
} methods[] = {
    {"best_sampled", "Best sample"}, {"per_program", "Per program"}, {"fixed", "Fixed"},
    {"default", "Default"},          {"stock", "Baseline"},
};

static json_t *summarize(const json_t *pairs, const char *key) {
  double alone = 0, kept = 0, best = 0, best_kept = 0, worst = INFINITY;
  double count = (double)json_array_size(pairs);
  for (gsize i = 0; i < json_array_size(pairs); i++) {
    const json_t *pair = json_array_get(pairs, i);
    alone += json_number_at(pair, key) - 1;
    kept += fmax(json_number_at(pair, key), json_number_at(pair, "stock")) - 1;
    best += json_number_at(pair, "best_sampled") - 1;
    best_kept += fmax(json_number_at(pair, "best_sampled"), json_number_at(pair, "stock")) - 1;
    worst = fmin(worst, json_number_at(pair, key));
  }
  return json_pack("{sf so? sf so? sf}", "speed_up", 1 + (alone / count), "share",
                   json_real(alone / best), "speed_up_with_fallback", 1 + (kept / count),
                   "share_with_fallback", json_real(kept / best_kept), "worst", worst);
}

static json_t *summarize_all(const json_t *pairs) {
  json_t *summary = json_object();
  for (guint i = 0; i < G_N_ELEMENTS(methods); i++)
    json_object_set_new(summary, methods[i].key, summarize(pairs, methods[i].key));
  return summary;
}

static void add_row(Table *table, const char *title, const json_t *summary, const char *figure) {
  table_add(table, "%s", title);
  for (guint i = 0; i < G_N_ELEMENTS(methods); i++) {
    double value = json_number_or_nan(json_object_get(summary, methods[i].key), figure);
    if (g_str_has_prefix(figure, "share"))
      table_add(table, "%s", figure_percent(value).text);
    else
      table_add(table, "%.3fx", value);
  }
}

static void print_table(const json_t *reports, const json_t *all) {
  g_autoptr(Table) table = table_new("lrrrrr");
  table_add(table, "Speed-up over -O3");
  for (guint i = 0; i < G_N_ELEMENTS(methods); i++) table_add(table, "%s", methods[i].title);
  for (gsize i = 0; i < json_array_size(reports); i++) {
    const json_t *report = json_array_get(reports, i);
    add_row(table, json_text_at(report, "program"), json_object_get(report, "methods"), "speed_up");
  }
  add_row(table, "Mean", all, "speed_up");
  add_row(table, "  share of the best sample's gain", all, "share");
  add_row(table, "  worst pair", all, "worst");
  add_row(table, "Mean with the fallback to the baseline", all, "speed_up_with_fallback");
  add_row(table, "  share of the best sample's gain", all, "share_with_fallback");
  table_print(table, "");
}

void validation_print(json_t *reports, bool json) {
  g_autoptr(json_t) pairs = json_array();
  for (gsize i = 0; i < json_array_size(reports); i++) {
    json_t *report = json_array_get(reports, i);
    json_array_extend(pairs, json_object_get(report, "pairs"));
    json_object_set_new(report, "methods", summarize_all(json_object_get(report, "pairs")));
  }
  g_autoptr(json_t) whole =
      json_pack("{so sO}", "methods", summarize_all(pairs), "programs", reports);
  if (json)
    print_json(whole);
  else
    print_table(reports, json_object_get(whole, "methods"));
}
