/* `explain --loops`, and the summary that it shares with `predict --static`. */
#include "cli/commands.h"
#include "cli/learn/loops.h"
#include "cli/print.h"
#include "cli/table.h"
#include "engine/base/json.h"
#include "engine/train/loops_static.h"

void print_untuned_sources(const json_t *report) {
  const json_t *left = json_object_get(report, "left");
  for (size_t i = 0; i < json_array_size(left); i++)
    print_line("%s is left to its own compiler and flags.", json_text(json_array_get(left, i)));
}

void loops_print_summary(const json_t *report) {
  print_line("%d of %d loops get options (%s, by the %s, for each %s).",
             (int)json_integer_at(report, "changed"), (int)json_integer_at(report, "loops"),
             json_text_at(report, "cpu"), json_text_at(report, "method"),
             json_text_at(report, "granularity"));
  print_untuned_sources(report);
}

static void add_row(Table *table, const json_t *row) {
  table_add(table, "%s", json_text_at(row, "function"));
  table_add(table, "%s", json_text_at(row, "name"));
  table_add(table, "%s:%d", json_text_at(row, "file"), (int)json_integer_at(row, "line"));
  for (guint i = 0; i < LOOP_PUBLISHED_FEATURES; i++)
    table_add(table, "%d",
              (int)json_integer_at(json_object_get(row, "features"), loop_feature_names[i]));
  if (json_integer_at(row, "cluster"))
    table_add(table, "%d", (int)json_integer_at(row, "cluster"));
  else
    table_add(table, "%s", json_text_at(row, "cluster"));
  table_add(table, "%s", json_text_at(row, "options"));
}

bool loops_explain(const Settings *settings, GError **error) {
  g_autoptr(LoopPrediction) prediction =
      command_needs_program(settings, error) ? loop_prediction_new(settings, true, error) : nullptr;
  if (!prediction) return false;
  if (settings->json) {
    print_json(prediction->report);
    return true;
  }
  g_autoptr(Table) table = table_new("lllrrrrrrrrrrrrl");
  table_add_titles(table, "Function|Loop|Line|Global|Local|Load|Store|Bool|Arith|Logic|If|Switch|"
                          "Call|Param|Cluster|Options");
  const json_t *rows = json_object_get(prediction->report, "rows");
  for (size_t i = 0; i < json_array_size(rows); i++) add_row(table, json_array_get(rows, i));
  if (json_array_size(rows)) table_print(table, "");
  loops_print_summary(prediction->report);
  return true;
}
