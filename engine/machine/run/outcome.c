/* Output and files are compared as bytes, and line by line only if those differ. */
#include "engine/machine/run/outcome.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"

enum { SHOWN_BYTES_MAX = 160, USAGE_BYTES_MAX = 1024 };

static void free_run(gpointer data) {
  RunOutcome *run = data;
  g_bytes_unref(run->output);
  g_bytes_unref(run->standard_error);
  g_tree_unref(run->files);
  g_free(run);
}

Outcome *outcome_new(void) {
  Outcome *outcome = g_new(Outcome, 1);
  outcome->runs = g_ptr_array_new_with_free_func(free_run);
  return outcome;
}

void outcome_free(Outcome *outcome) {
  if (outcome) g_ptr_array_unref(outcome->runs);
  g_free(outcome);
}

static int by_name(gconstpointer a, gconstpointer b, gpointer data [[maybe_unused]]) {
  return strcmp(a, b);
}

static void add_file(RunOutcome *run, const Workloads *workloads, const char *place,
                     GBytes *contents) {
  bool below = g_str_has_prefix(place, workloads->start);
  g_tree_insert(run->files, g_strdup(place + (below ? strlen(workloads->start) + 1 : 0)), contents);
}

static void add_written(RunOutcome *run, const Workloads *workloads, const char *directory,
                        const char *folder) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) continue;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
      add_written(run, workloads, directory, path);
      continue;
    }
    const char *place = path + strlen(directory);
    GBytes *input = g_hash_table_lookup(workloads->files, place);
    g_autoptr(GBytes) contents = file_read(path, nullptr);
    if (contents && (!input || !g_bytes_equal(input, contents)))
      add_file(run, workloads, place, g_steal_pointer(&contents));
  }
}

static void add_removed(RunOutcome *run, const Workloads *workloads, const char *directory) {
  GHashTableIter inputs;
  g_hash_table_iter_init(&inputs, workloads->files);
  for (gpointer place, contents; g_hash_table_iter_next(&inputs, &place, &contents);) {
    g_autofree char *path = g_strconcat(directory, place, nullptr);
    if (contents && !g_file_test(path, G_FILE_TEST_EXISTS))
      add_file(run, workloads, place, nullptr);
  }
}

RunOutcome *outcome_add_empty(Outcome *outcome) {
  RunOutcome *run = g_new0(RunOutcome, 1);
  run->files = g_tree_new_full(by_name, nullptr, g_free, (GDestroyNotify)g_bytes_unref);
  g_ptr_array_add(outcome->runs, run);
  return run;
}

RunOutcome *outcome_add(Outcome *outcome, const Workloads *workloads, const char *directory) {
  RunOutcome *run = outcome_add_empty(outcome);
  add_written(run, workloads, directory, directory);
  add_removed(run, workloads, directory);
  return run;
}

static bool matches_any_line(const GRegex *pattern) {
  static const char *const unrelated_lines[] = {"q", "7", "Zx_9 = -0.5, (j)", "~"};
  for (guint i = 0; i < G_N_ELEMENTS(unrelated_lines); i++)
    if (!g_regex_match(pattern, unrelated_lines[i], 0, nullptr)) return false;
  return true;
}

GPtrArray *outcome_patterns(const GPtrArray *texts, GError **error) {
  g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
  for (guint i = 0; i < texts->len; i++) {
    const char *text = texts->pdata[i];
    if (!*text) continue;
    g_autoptr(GError) failure = nullptr;
    GRegex *pattern = g_regex_new(text, G_REGEX_RAW, 0, &failure);
    if (!pattern) {
      error_set(error, ERROR_USAGE, "--ignore: %s", failure->message);
      return nullptr;
    }
    g_ptr_array_add(patterns, pattern);
    if (!matches_any_line(pattern)) continue;
    error_set(error, ERROR_USAGE,
              "--ignore '%s' matches every line, so no output would be compared; narrow it to the "
              "lines that vary",
              text);
    return nullptr;
  }
  return g_steal_pointer(&patterns);
}

typedef struct {
  const char *text;
  gsize length; /* of the line at `text`, with its line feed; 0 at the end */
  gsize left;
  guint number;
} Lines;

static Lines lines_of(GBytes *bytes) {
  return (Lines){.text = g_bytes_get_data(bytes, nullptr) ?: "", .left = g_bytes_get_size(bytes)};
}

static bool is_ignored(const char *text, gsize length, const GPtrArray *ignored) {
  for (guint i = 0; i < ignored->len; i++)
    if (g_regex_match_full(ignored->pdata[i], text, (gssize)length, 0, 0, nullptr, nullptr))
      return true;
  return false;
}

static void next_line(Lines *lines, const GPtrArray *ignored) {
  const char *end = nullptr;
  do {
    lines->text += lines->length;
    lines->left -= lines->length;
    lines->number++;
    end = memchr(lines->text, '\n', lines->left);
    lines->length = end ? (gsize)(end + 1 - lines->text) : lines->left;
  } while (lines->length && is_ignored(lines->text, lines->length - (end != nullptr), ignored));
}

static char *show_line(const Lines *lines) {
  if (lines->length == 0) return g_strdup("(nothing more)");
  g_autofree char *start = g_strndup(lines->text, MIN(lines->length, SHOWN_BYTES_MAX));
  return g_strchomp(text_printable(start));
}

static bool compare_text(const char *what, GBytes *expected, GBytes *actual,
                         const GPtrArray *ignored, GError **error) {
  if (g_bytes_equal(expected, actual)) return true;
  Lines a = lines_of(expected), b = lines_of(actual);
  do {
    next_line(&a, ignored);
    next_line(&b, ignored);
    if (a.length == 0 && b.length == 0) return true;
  } while (a.length == b.length && memcmp(a.text, b.text, a.length) == 0);
  g_autofree char *wanted = show_line(&a), *got = show_line(&b);
  return error_set(error, ERROR_MISMATCH, "%s differs at line %u:\n  expected: %s\n  got:      %s",
                   what, b.number, wanted, got);
}

static bool compare_files(GTree *expected, GTree *actual, const GPtrArray *ignored,
                          GError **error) {
  GTreeNode *a = g_tree_node_first(expected), *b = g_tree_node_first(actual);
  for (; a || b; a = g_tree_node_next(a), b = g_tree_node_next(b)) {
    int order = !a ? 1 : !b ? -1 : strcmp(g_tree_node_key(a), g_tree_node_key(b));
    g_autofree char *name = text_printable(g_tree_node_key(order > 0 ? b : a));
    if (order != 0 || !g_tree_node_value(a) != !g_tree_node_value(b))
      return error_set(error, ERROR_MISMATCH, "only one of two runs wrote or removed the file %s",
                       name);
    g_autofree char *what = g_strconcat("the file ", name, nullptr);
    if (g_tree_node_value(a) &&
        !compare_text(what, g_tree_node_value(a), g_tree_node_value(b), ignored, error))
      return false;
  }
  return true;
}

static bool compare_standard_error(RunOutcome *expected, const RunOutcome *actual,
                                   const GPtrArray *ignored, GError **error) {
  bool is_required = expected->standard_error_check == STDERR_COMPARED;
  if (compare_text("standard error", expected->standard_error, actual->standard_error, ignored,
                   is_required ? error : nullptr))
    return true;
  if (!is_required) expected->standard_error_check = STDERR_VARIES;
  return !is_required;
}

bool outcome_compare(RunOutcome *expected, const RunOutcome *actual, const GPtrArray *ignored,
                     GError **error) {
  if (!compare_text("the output", expected->output, actual->output, ignored, error)) return false;
  if (expected->status != actual->status)
    return error_set(error, ERROR_MISMATCH, "the exit status is %d, not %d", actual->status,
                     expected->status);
  return compare_files(expected->files, actual->files, ignored, error) &&
         compare_standard_error(expected, actual, ignored, error);
}

/* Whether any line is left that is neither ignored nor blank. */
static bool has_compared_line(GBytes *contents, const GPtrArray *ignored) {
  Lines lines = lines_of(contents);
  do next_line(&lines, ignored);
  while (lines.length == 1 && *lines.text == '\n');
  return lines.length > 0;
}

static bool has_compared_file(GTree *files, const GPtrArray *ignored) {
  for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node))
    if (g_tree_node_value(node) && has_compared_line(g_tree_node_value(node), ignored)) return true;
  return false;
}

/* A program that succeeds may print "usage: 40%" as a result, so only a failing one is searched
 * past its first line, and a number is no synopsis. */
static bool has_usage_message(GBytes *contents, int exit_status) {
  Lines lines = lines_of(contents);
  g_autofree char *prefix = g_strndup(lines.text, MIN(lines.left, USAGE_BYTES_MAX));
  GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_CASELESS | (exit_status ? G_REGEX_MULTILINE : 0);
  return g_regex_match_simple("^\\s*usage\\s*:\\s*[^\\s\\d]", prefix, flags, 0);
}

json_t *outcome_describe_check(const RunOutcome *expected, const GPtrArray *ignored) {
  bool has_output = has_compared_line(expected->output, ignored);
  bool has_files = has_compared_file(expected->files, ignored);
  bool has_standard_error = expected->standard_error_check == STDERR_COMPARED &&
                            has_compared_line(expected->standard_error, ignored);
  json_t *compared = json_pack("[s]", "exit_status");
  if (has_output) json_array_append_new(compared, json_string("stdout"));
  if (has_standard_error) json_array_append_new(compared, json_string("stderr"));
  if (has_files) json_array_append_new(compared, json_string("files"));
  bool is_usage_error = has_usage_message(expected->output, expected->status) ||
                        has_usage_message(expected->standard_error, expected->status);
  /* The standard error of a failing run is a diagnostic, not a result. */
  bool has_result = has_output || has_files || (has_standard_error && expected->status == 0);
  return json_pack("{si so sb sb sb}", "exit_status", expected->status, "compared", compared,
                   "checks_output", has_result && !is_usage_error, "usage_error", is_usage_error,
                   "stderr_varies", expected->standard_error_check == STDERR_VARIES);
}
