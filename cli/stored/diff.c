/* What changed between two recipes, function by function. */
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/print.h"
#include "cli/stored/operand.h"
#include "engine/elf/demangle.h"
#include "store/history.h"

/* As in git, one revision is compared with the newest: here, that of its branch. The newest itself
 * is compared with the one before it. */
static json_t *find_changes(History *history, const Settings *settings, GError **error) {
  const char *from = operand_at(settings, 0, "HEAD"), *to = operand_at(settings, 1, nullptr);
  if (to) return history_diff(history, from, to, error);
  g_autoptr(json_t) entry = history_entry(history, from, error);
  g_autoptr(json_t) tip =
      entry ? history_entry(history, json_text_at(entry, "branch"), error) : nullptr;
  if (!tip) return nullptr;
  return history_diff(history, json_equal(entry, tip) ? nullptr : from, json_text_at(tip, "commit"),
                      error);
}

static void append_figure(GString *line, const json_t *before, const json_t *after,
                          const char *key) {
  gint64 old = json_integer_at(before, key), new = json_integer_at(after, key);
  if (!old && !new) return;
  g_string_append_printf(line, "  %s %s -> %s (%s%s)", key, figure_number(before, key).text,
                         figure_number(after, key).text, new >= old ? "+" : "",
                         text_grouped(new - old));
}

static void print_figures(const char *title, const json_t *before, const json_t *after) {
  g_autoptr(GString) line = g_string_new(title);
  append_figure(line, before, after, "bytes");
  append_figure(line, before, after, "cycles");
  print_line("%s", line->str);
}

static void print_missing_lines(char sign, const json_t *side, const json_t *other) {
  const json_t *lines = json_object_get(side, "lines"), *others = json_object_get(other, "lines");
  g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
  for (size_t i = 0; i < json_array_size(others); i++)
    g_hash_table_add(shared, (char *)json_text(json_array_get(others, i)));
  for (size_t i = 0; i < json_array_size(lines); i++) {
    const char *line = json_text(json_array_get(lines, i));
    if (!g_hash_table_contains(shared, line)) print_line("  %c %s", sign, line);
  }
}

static void print_change(const json_t *change) {
  const json_t *before = json_object_get(change, "before"),
               *after = json_object_get(change, "after");
  const char *function = demangle_symbol(json_text_at(change, "function"));
  g_autofree char *title = g_strdup_printf("\n%s: %s", json_text_at(change, "file"),
                                           *function ? function : "the file's plan");
  print_figures(title, before, after);
  print_missing_lines('-', before, after);
  print_missing_lines('+', after, before);
}

static void print_diff(const json_t *diff) {
  const json_t *from = json_object_get(diff, "from"), *to = json_object_get(diff, "to");
  const json_t *changes = json_object_get(diff, "changes");
  g_autofree char *title =
      g_strdup_printf("%s -> %s", json_is_null(from) ? "nothing" : json_text_at(from, "commit"),
                      json_text_at(to, "commit"));
  print_figures(title, from, to);
  for (size_t i = 0; i < json_array_size(changes); i++) print_change(json_array_get(changes, i));
  if (!json_array_size(changes)) print_line("The recipes are the same.");
}

bool command_diff(const Settings *settings, GError **error) {
  g_autoptr(History) history = history_open(settings->store, error);
  g_autoptr(json_t) diff = history ? find_changes(history, settings, error) : nullptr;
  if (!diff) return false;
  (settings->json ? print_json : print_diff)(diff);
  return true;
}
