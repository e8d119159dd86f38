/* One search in full: its functions, how it was run, and last its outcome. */
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/outcome.h"
#include "cli/print.h"
#include "cli/stored/operand.h"
#include "cli/table.h"
#include "engine/elf/demangle.h"
#include "engine/recipe/catalog.h"
#include "store/report.h"
#include "store/scope.h"

static void add_figure(Table *table, const json_t *row, const char *key, const char *baseline_key) {
  table_add(table, "%s", figure_number(row, key).text);
  table_add(table, "%s",
            figure_change(json_object_get(row, baseline_key), json_object_get(row, key)).text);
}

static void add_function(Table *table, const json_t *row) {
  table_add(table, "%s", demangle_symbol(json_text_at(row, "name")));
  table_add(table, "%s", json_text_at(row, "file"));
  table_add(table, "%s", figure_number(row, "stock_bytes").text);
  add_figure(table, row, "bytes", "stock_bytes");
  if (!json_is_false(json_object_get(row, "executed")))
    add_figure(table, row, "cycles", "stock_cycles");
  else
    table_add_titles(table, "not run|-");
  table_add(table, "%s", figure_number(row, "stack").text);
  table_add(table, "%s", figure_number(row, "stock_stack").text);
}

static void print_functions(const json_t *summary) {
  g_autoptr(json_t) rows = report_list_rows(summary);
  if (!json_array_size(rows)) return;
  g_autoptr(Table) table = table_new("llrrrrrrr");
  table_add_titles(table, "Function|File|Baseline|Bytes|Change|Cycles|Change|Stack|Baseline");
  for (size_t i = 0; i < json_array_size(rows); i++) add_function(table, json_array_get(rows, i));
  table_print(table, "");
  print_line("%s", "");
}

static void print_details(const json_t *summary) {
  const json_t *counts = json_object_get(summary, "counts"),
               *pins = json_object_get(summary, "pins");
  const char *qemu = json_text_at(summary, "qemu");
  Scope scope = scope_from_json(summary);
  print_line("Program: %s", json_text_at(summary, "program"));
  print_line("Started %s with seed %" G_GUINT64_FORMAT ", algorithm %s, %s %s%s%s%s.",
             figure_date(json_text_at(summary, "created")).text,
             (guint64)json_integer_at(summary, "seed"), json_text_at(summary, "algorithm"),
             catalog_get(scope.compiler)->title, scope_get_version(summary),
             scope.lto ? " with LTO" : "", *qemu ? ", QEMU " : "", qemu);
  print_line("Of %s candidates, %s were measured, in %s simulations, and %s failed; the others "
             "were redundant.",
             figure_number(counts, "candidates").text, figure_number(counts, "measured").text,
             figure_number(counts, "simulations").text, figure_number(counts, "failed").text);
  for (size_t i = 0; i < json_array_size(pins); i++)
    print_line("Pin: %s", json_text(json_array_get(pins, i)));
  print_line("%s", "");
}

bool command_show(const Settings *settings, GError **error) {
  gint64 id = 0;
  g_autoptr(Store) store = operand_search(settings, STORE_READ, &id, error);
  g_autoptr(json_t) summary = store ? store_summary(store, id, error) : nullptr;
  if (!summary) return false;
  if (settings->json) {
    print_json(summary);
    return true;
  }
  print_functions(summary);
  print_details(summary);
  outcome_print(summary, settings);
  return true;
}
