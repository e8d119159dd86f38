/* Markdown and CSV share one table of columns, and differ in how they join and escape cells. */
#include "store/report.h"

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/elf/demangle.h"
#include "store/scope.h"

static const struct {
  const char *key, *title;
  bool is_number;
} columns[] = {
    {"file", "File", false},
    {"name", "Function", false},
    {"stock_bytes", "Baseline bytes", true},
    {"bytes", "Bytes", true},
    {"stock_cycles", "Baseline cycles", true},
    {"cycles", "Cycles", true},
    {"stock_stack", "Baseline stack", true},
    {"stack", "Stack", true},
    {"executed", "Executed", false},
    {"tuned", "Tuned", false},
};

static json_t *subtract_column(json_int_t total, const json_t *rows, const char *key) {
  for (size_t i = 0; i < json_array_size(rows); i++)
    total -= json_integer_at(json_array_get(rows, i), key);
  return json_integer(total);
}

json_t *report_list_rows(const json_t *summary) {
  static const char *const keys[][2] = {{"bytes", "stock_bytes"}, {"cycles", "stock_cycles"}};
  json_t *rows = json_array();
  json_array_extend(rows, json_object_get(summary, "functions"));
  if (!json_array_size(rows)) return rows;
  json_array_extend(rows, json_object_get(summary, "removed_functions"));
  const json_t *best = json_object_get(summary, "best"),
               *baseline = json_object_get(summary, "stock");
  json_t *remainder = json_pack("{ss}", "name", "(remainder)");
  for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
    const char *key = keys[i][0], *baseline_key = keys[i][1];
    json_object_set_new(remainder, key, subtract_column(json_integer_at(best, key), rows, key));
    json_object_set_new(remainder, baseline_key,
                        subtract_column(json_integer_at(baseline, key), rows, baseline_key));
  }
  json_array_append_new(rows, remainder);
  return rows;
}

static char *cell_text(const json_t *row, guint column) {
  const json_t *value = json_object_get(row, columns[column].key);
  if (json_is_boolean(value)) return g_strdup(json_is_true(value) ? "yes" : "no");
  if (json_is_number(value)) return g_strdup_printf("%.0f", json_number_value(value));
  return text_one_line(json_text(value));
}

static void append_markdown_text(GString *out, const char *text) {
  g_autofree char *escaped = text_escape_markdown(text);
  g_string_append(out, escaped);
}

static void append_markdown_totals(GString *out, const json_t *summary) {
  const json_t *baseline = json_object_get(summary, "stock"),
               *best = json_object_get(summary, "best");
  g_autofree char *line = g_strdup_printf(
      "%s, %s: gain %.1f%% over %s. Bytes go from %s to %s", json_text_at(summary, "cpu"),
      json_text_at(summary, "objective"), 100 * json_number_at(summary, "gain"),
      baseline_get_name(baseline), text_grouped(json_integer_at(baseline, "bytes")),
      text_grouped(json_integer_at(best, "bytes")));
  g_autofree char *printable = text_printable(line);
  g_string_append_printf(out, "# Search %" G_GINT64_FORMAT "\n\n", json_integer_at(summary, "id"));
  append_markdown_text(out, printable);
  if (json_true_at(summary, "executed"))
    g_string_append_printf(out, ", and cycles from %s to %s.\n\n",
                           text_grouped(json_integer_at(baseline, "cycles")),
                           text_grouped(json_integer_at(best, "cycles")));
  else
    g_string_append(out, ". The code was not executed.\n\n");
}

static void write_markdown(GString *out, const json_t *summary) {
  append_markdown_totals(out, summary);
  for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
    g_string_append_printf(out, "| %s ", columns[i].title);
  g_string_append(out, "|\n");
  for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
    g_string_append(out, columns[i].is_number ? "|--:" : "|---");
  g_string_append(out, "|\n");
  g_autoptr(json_t) rows = report_list_rows(summary);
  for (size_t row = 0; row < json_array_size(rows); row++) {
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
      g_autofree char *text = cell_text(json_array_get(rows, row), i);
      append_markdown_text(g_string_append(out, "| "), demangle_symbol(text));
      g_string_append_c(out, ' ');
    }
    g_string_append(out, "|\n");
  }
}

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. */
static void append_csv_cell(GString *out, const char *text) {
  g_autoptr(GString) cell = g_string_new(text);
  bool is_negative_integer = g_ascii_string_to_signed(text, 10, G_MININT64, -1, nullptr, nullptr);
  if (*text && strchr("=+-@", *text) && !is_negative_integer) g_string_prepend_c(cell, '\'');
  g_string_replace(cell, "\"", "\"\"", 0);
  g_string_append_printf(out, strpbrk(text, "\",;") ? "\"%s\"" : "%s", cell->str);
}

static void write_csv(GString *out, const json_t *summary) {
  for (guint i = 0; i < G_N_ELEMENTS(columns); i++)
    g_string_append_printf(out, "%s%s", i ? "," : "", columns[i].key);
  g_autoptr(json_t) rows = report_list_rows(summary);
  for (size_t row = 0; row < json_array_size(rows); row++)
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
      g_autofree char *text = cell_text(json_array_get(rows, row), i);
      append_csv_cell(g_string_append_c(out, i ? ',' : '\n'), text);
    }
  g_string_append_c(out, '\n');
}

static void write_json(GString *out, const json_t *summary) {
  g_autofree char *text = json_dumps(summary, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
  g_string_append_printf(out, "%s\n", text);
}

GBytes *report_format(const json_t *summary, const char *path, GError **error) {
  static const struct {
    const char *suffix;
    void (*write)(GString *out, const json_t *summary);
  } formats[] = {{".md", write_markdown},
                 {".markdown", write_markdown},
                 {".csv", write_csv},
                 {".json", write_json}};
  const char *suffix = strrchr(path, '.');
  for (guint i = 0; suffix && i < G_N_ELEMENTS(formats); i++) {
    if (g_ascii_strcasecmp(suffix, formats[i].suffix) != 0) continue;
    GString *out = g_string_new(nullptr);
    formats[i].write(out, summary);
    return g_string_free_to_bytes(out);
  }
  error_set(error, ERROR_USAGE, "a report's name ends in .md, .csv or .json, and %s does not",
            path);
  return nullptr;
}
