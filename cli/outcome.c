/* The figures are those of the last checked result. Where a plain compiler flag would have done as
 * well as the search, the outcome says so. */
#include "cli/outcome.h"

#include "cli/figures.h"
#include "cli/print.h"
#include "cli/table.h"
#include "cli/verification.h"
#include "engine/base/error.h"
#include "engine/options/options.h"
#include "store/scope.h"
#include "store/store.h"

static void print_heading(const json_t *summary) {
  const char *reason =
      json_text_is(summary, "state", "stopped") ? "" : json_text_at(summary, "reason");
  gint64 generations = json_integer_at(summary, "generations");
  print_line("Search %" G_GINT64_FORMAT " (%s, %s, %s): %s after %s and %s generation%s%s%s%s.",
             json_integer_at(summary, "id"), json_text_at(summary, "cpu"),
             json_text_at(summary, "objective"), json_text_at(summary, "granularity"),
             json_text_at(summary, "state"),
             figure_duration(json_number_at(summary, "seconds")).text, text_grouped(generations),
             generations == 1 ? "" : "s", *reason ? " (" : "", reason, *reason ? ")" : "");
}

/* A figure that was not measured, such as cycles under --no-run, is zero and has no row. */
static void print_figures(const json_t *summary) {
  static const char *const rows[][2] = {
      {"bytes", "bytes"}, {"cycles", "cycles"}, {"flash", "whole image"}};
  const json_t *baseline = json_object_get(summary, "stock"),
               *best = json_object_get(summary, "best");
  g_autoptr(Table) table = table_new("lrrr");
  table_add(table, " ");
  table_add(table, "baseline (%s)", baseline_get_name(baseline));
  table_add_titles(table, "best|change");
  for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
    const char *key = rows[i][0];
    if (!json_integer_at(baseline, key) ||
        (g_str_equal(key, "flash") && json_is_false(json_object_get(summary, "is_linked"))))
      continue;
    table_add(table, "%s", rows[i][1]);
    table_add(table, "%s", figure_number(baseline, key).text);
    table_add(table, "%s", figure_number(best, key).text);
    table_add(table, "%s",
              figure_change(json_object_get(baseline, key), json_object_get(best, key)).text);
  }
  table_print(table, "  ");
}

static void print_gain(const json_t *summary) {
  const char *level = baseline_get_name(json_object_get(summary, "stock"));
  const char *check = verification_get_verdict(summary);
  bool is_complete =
      json_text_is(summary, "state", "finished") && json_integer_at(summary, "generations") > 0;
  if (json_true_at(summary, "is_stock") && !is_complete)
    print_line("No tuned result yet: the last checked one is the baseline (%s). %s", level, check);
  else if (json_true_at(summary, "is_stock"))
    print_line("No gain over the baseline (%s). %s", level, check);
  else
    print_line("Gain: %.1f%% over %s. %s", 100 * json_number_at(summary, "gain"), level, check);
}

static char *fit_text(gint64 flash, gint64 capacity) {
  return flash > capacity
             ? g_strdup_printf("is %s bytes over", text_grouped(flash - capacity))
             : g_strdup_printf("fits with %s to spare", text_grouped(capacity - flash));
}

/* Summaries of earlier versions lack `is_linked`. */
static bool is_linked(const json_t *summary) {
  return json_object_get(summary, "link") || json_true_at(summary, "is_linked");
}

static gint64 get_result_flash(const json_t *summary) {
  return json_integer_at(json_object_get(summary, "best"), "flash");
}

static char *format_build(const json_t *summary, const json_t *build) {
  GString *text = g_string_new(figure_number(build, "flash").text);
  g_string_append(text, is_linked(summary) ? " bytes of flash" : " bytes in unlinked objects");
  if (json_integer_at(build, "cycles"))
    g_string_append_printf(text, " and %s cycles", figure_number(build, "cycles").text);
  return g_string_free(text, false);
}

static void print_alternatives(const json_t *summary) {
  const json_t *own = json_object_get(summary, "own"),
               *flags = json_object_get(summary, "best_flags");
  if (!own) return;
  g_autofree char *own_text = format_build(summary, own);
  print_line("Your build: %s.", own_text);
  if (!flags) return;
  g_autofree char *flags_text = format_build(summary, flags);
  print_line("Best flags: %s gives %s.", json_text_at(flags, "level"), flags_text);
}

static void print_flags_margin(const json_t *summary) {
  const json_t *flags = json_object_get(summary, "best_flags");
  if (!flags) return;
  const char *level = json_text_at(flags, "level");
  gint64 flash = json_integer_at(flags, "flash");
  gint64 margin = get_result_flash(summary) - flash;
  gint64 capacity = json_integer_at(json_object_get(summary, "link"), "capacity");
  bool also_fits =
      flash <= capacity && json_integer_at(json_object_get(summary, "own"), "flash") > capacity;
  if (margin > 0)
    print_line("For size, %s alone wins by %s bytes.", level, text_grouped(margin));
  else if (margin < 0)
    print_line("The result is %s bytes smaller than %s%s.", text_grouped(-margin), level,
               also_fits ? ", which would also fit" : "");
}

static void print_fit(const json_t *link) {
  gint64 capacity = json_integer_at(link, "capacity"), own = json_integer_at(link, "own");
  gint64 flash = json_integer_at(link, "flash");
  print_line("Your link: %s bytes of flash with the recipe, and %s in your build.",
             text_grouped(flash), text_grouped(own));
  if (!capacity) return;
  g_autofree char *before = fit_text(own, capacity), *after = fit_text(flash, capacity);
  const char *joint = flash <= capacity ? "now" : "with the recipe it";
  print_line("Of %s bytes, your build %s; %s %s.", text_grouped(capacity), before, joint, after);
}

static void print_flash(const json_t *summary) {
  const json_t *link = json_object_get(summary, "link");
  if (json_is_object(link)) print_fit(link);
  print_flags_margin(summary);
  gint64 limit = json_integer_at(summary, "max_bytes"), flash = get_result_flash(summary);
  if (!limit || !flash) return;
  g_autofree char *fit = fit_text(flash, limit);
  if (is_linked(summary))
    print_line("Against the limit of %s bytes, the image %s.", text_grouped(limit), fit);
  else
    print_line("The objects take %s bytes without libraries. Give --link to check the image "
               "against the limit of %s bytes.",
               text_grouped(flash), text_grouped(limit));
}

static void suggest(const char *label, const char *words, const char *path, bool needs_store) {
  g_autoptr(GString) store = g_string_new(nullptr);
  if (needs_store) text_append_shell_word(g_string_append(store, " --store "), path);
  print_line("%s phaseview %s%s", label, words, store->str);
}

void outcome_suggest(const Settings *settings, const char *label, const char *words) {
  suggest(label, words, settings->store, settings_given(settings, "store"));
}

static void print_sentences(const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++)
    print_line("%s", json_text(json_array_get(list, i)));
}

static void print_merged(const json_t *merged) {
  if (!merged) return;
  size_t count = json_array_size(json_object_get(merged, "shards"));
  const json_t *missing = json_object_get(merged, "missing");
  g_autoptr(GString) names = g_string_new(nullptr);
  for (size_t i = 0; i < json_array_size(missing); i++)
    g_string_append_printf(names, "%s %s",
                           i ? "," : "; missing:", json_text(json_array_get(missing, i)));
  print_line("Merged from %zu store%s%s.", count, count == 1 ? "" : "s", names->str);
  print_sentences(json_object_get(merged, "left_out"));
}

/* The build command comes from phaseview.ini, and never from a store. */
static bool has_recorded_build(const json_t *summary) {
  g_autoptr(Settings) project = options_parse("build", (const char *[]){nullptr}, nullptr);
  return project && project->build && json_object_get(summary, "link");
}

static void print_next(const json_t *summary, const Settings *settings, bool has_result) {
  const char *commit = json_text_at(summary, "commit"),
             *better = json_text_at(summary, "better_commit");
  const char *state = json_text_at(summary, "state");
  gint64 id = json_integer_at(summary, "id");
  if (*commit) print_line("The recipe is commit %s of the history.", commit);
  if (*better) print_line("The history keeps commit %s, whose recipe is at least as good.", better);
  g_autofree char *resume = g_strdup_printf("resume %" G_GINT64_FORMAT, id);
  g_autofree char *export =
      has_recorded_build(summary)
          ? g_strdup_printf("build %" G_GINT64_FORMAT, id)
          : g_strdup_printf("export %" G_GINT64_FORMAT " --recipe phaseview.recipe", id);
  if (patterns_match("stopped killed failed", state))
    outcome_suggest(settings, "To go on:", resume);
  g_autofree char *parent = g_path_get_dirname(settings->store);
  if (json_object_get(summary, "shard"))
    suggest("Once all shards have ended:", "merge", parent, !g_str_equal(parent, SETTINGS_STORE));
  else if (has_result)
    outcome_suggest(settings, "Next:", export);
}

void outcome_print(const json_t *summary, const Settings *settings) {
  bool has_result = json_object_get(summary, "is_stock") != nullptr;
  print_heading(summary);
  if (has_result) {
    print_alternatives(summary);
    print_figures(summary);
    print_gain(summary);
    verification_print(summary);
    print_flash(summary);
  } else {
    print_line("It has no checked result.");
  }
  print_sentences(json_object_get(summary, "notes"));
  print_merged(json_object_get(summary, "merged"));
  print_next(summary, settings, has_result);
}

bool outcome_report(const Settings *settings, gint64 id, GError **error) {
  g_autoptr(Store) store = store_open(settings->store, STORE_READ, error);
  g_autoptr(json_t) summary = store ? store_summary(store, id, error) : nullptr;
  if (summary && settings->json)
    print_json(summary);
  else if (summary)
    outcome_print(summary, settings);
  if (!summary) return false;
  gint64 limit = json_integer_at(summary, "max_bytes"), excess = get_result_flash(summary) - limit;
  /* A shard tunes only a part of the program. */
  return !limit || excess <= 0 || json_object_get(summary, "shard") ||
         error_set(error, ERROR_FAILED, "the result exceeds --max-bytes %s by %s bytes",
                   text_grouped(limit), text_grouped(excess));
}
