#include "cli/verify/render.h"

#include "cli/figures.h"
#include "cli/print.h"
#include "cli/table.h"
#include "cli/verify/checks.h"
#include "engine/base/text.h"

#define COLUMN_TITLES "Bytes|With recipe|Recorded|Change|Your build|Change"
enum { CELL_COUNT = 5 };

/* Text with names from the project, which must not become markup, a link or a mention. */
static void print_item(bool is_markdown, const char *label, const char *text) {
  g_autofree char *line = text_one_line(text);
  g_autofree char *escaped = is_markdown ? text_escape_markdown(line) : nullptr;
  if (is_markdown)
    print_line("- %s%s", label, escaped);
  else
    print_line("  %s%s", label, line);
}

static Digits format_difference(const json_t *current, const json_t *other, const char *key) {
  if (!json_object_get(current, key) || !json_object_get(other, key)) return (Digits){"-"};
  gint64 difference = json_integer_at(current, key) - json_integer_at(other, key);
  Digits digits;
  g_snprintf(digits.text, sizeof digits.text, "%s%s", difference > 0 ? "+" : "",
             text_grouped(difference));
  return digits;
}

static void format_cells(const json_t *report, const char *key, Digits cells[static CELL_COUNT]) {
  const json_t *current = json_object_get(report, "current"), *own = json_object_get(report, "own");
  const json_t *recorded =
      verify_has_comparable_record(report) ? json_object_get(report, "recorded") : nullptr;
  cells[0] = figure_number(current, key);
  cells[1] = figure_number(recorded, key);
  cells[2] = format_difference(current, recorded, key);
  cells[3] = figure_number(own, key);
  cells[4] = format_difference(current, own, key);
}

static void print_footprints(const json_t *report, bool is_markdown) {
  g_autoptr(Table) table = table_new("lrrrrr");
  table_add_titles(table, COLUMN_TITLES);
  if (is_markdown) print_line("|" COLUMN_TITLES "|\n|---|--:|--:|--:|--:|--:|");
  for (const Resource *resource = resources; resource < resources + RESOURCE_COUNT; resource++) {
    Digits cells[CELL_COUNT];
    format_cells(report, resource->key, cells);
    table_add(table, "%s", resource->title);
    for (guint i = 0; i < CELL_COUNT; i++) table_add(table, "%s", cells[i].text);
    if (is_markdown)
      print_line("|%s|%s|%s|%s|%s|%s|", resource->title, cells[0].text, cells[1].text,
                 cells[2].text, cells[3].text, cells[4].text);
  }
  if (!is_markdown) table_print(table, "  ");
}

static void print_measurement_notes(const json_t *report) {
  const char *kind = json_text_at(json_object_get(report, "own"), "measured");
  const char *recorded_kind = json_text_at(json_object_get(report, "recorded"), "measured");
  if (!g_str_equal(kind, "link"))
    print_line("\nThese are the sizes of %s; --link gives those of your image.",
               g_str_equal(kind, "objects") ? "unlinked objects" : "phaseview's own link");
  if (!*recorded_kind)
    print_line("\nThe recipe has no recorded figures; a new search records them.");
  else if (!verify_has_comparable_record(report))
    print_line("\nThe recipe's figures are of kind '%s' and these of kind '%s', so they are not "
               "compared; give the options of the search.",
               recorded_kind, kind);
}

static void print_check(const json_t *check, bool is_markdown) {
  static const char *const labels[2][2] = {{"FAILED  ", "ok      "}, {"**Failed:** ", "Passed: "}};
  print_item(is_markdown, labels[is_markdown][json_true_at(check, "passed")],
             json_text_at(check, "text"));
}

static void print_rejected_entry(const json_t *entry, bool is_markdown) {
  g_autofree char *text =
      g_strconcat(json_text_at(entry, "entry"), ": ", json_text_at(entry, "reason"), nullptr);
  print_item(is_markdown, "", text);
}

static void print_stale_entry(const json_t *entry, bool is_markdown) {
  const char *parent = json_text_at(entry, "entry");
  g_autofree char *text =
      g_strconcat(json_text_at(entry, "keyword"), " ", json_text_at(entry, "name"),
                  *parent ? ", of " : "", parent, nullptr);
  print_item(is_markdown, "", text);
}

static void print_warning(const json_t *warning, bool is_markdown) {
  print_item(is_markdown, "", json_text(warning));
}

void verify_print_report(const json_t *report, bool is_markdown) {
  static const struct {
    const char *key, *title;
    void (*print)(const json_t *item, bool is_markdown);
  } sections[] = {
      {"checks", "Checks", print_check},
      {"rejected", "Rejected entries, measured as in your build", print_rejected_entry},
      {"stale", "Stale entries, which match no file or function", print_stale_entry},
      {"warnings", "Warnings", print_warning},
  };
  g_autofree char *path =
      (is_markdown ? text_escape_markdown : text_one_line)(json_text_at(report, "recipe"));
  print_line("%s%s: %s\n", is_markdown ? "## " : "", path,
             json_true_at(report, "passed") ? "passed" : "failed");
  print_footprints(report, is_markdown);
  print_measurement_notes(report);
  for (guint i = 0; i < G_N_ELEMENTS(sections); i++) {
    const json_t *items = json_object_get(report, sections[i].key);
    if (json_array_size(items)) print_line(is_markdown ? "\n### %s\n" : "\n%s:", sections[i].title);
    for (size_t k = 0; k < json_array_size(items); k++)
      sections[i].print(json_array_get(items, k), is_markdown);
  }
}
