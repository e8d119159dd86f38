/* Exports a search, or the recipe of a revision in the history. */
#include "store/export.h"
#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/print.h"
#include "cli/stored/operand.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "store/history.h"

enum { ID_DIGITS_MAX = 6 }; /* more digits are an abbreviated commit */

static bool is_revision(const char *word) {
  return word && (word[strspn(word, G_CSET_DIGITS)] || strlen(word) > ID_DIGITS_MAX);
}

static bool wants_more_than_recipe(const Settings *settings) {
  return settings->objects || settings->elf || settings->assembly || settings->report ||
         settings->flags->len;
}

static json_t *export_from_history(const Settings *settings, const char *revision, GError **error) {
  if (wants_more_than_recipe(settings)) {
    error_set(error, ERROR_USAGE, "'%s' is not a search's id, and the history holds only recipes",
              revision);
    return nullptr;
  }
  if (!export_revision(settings->store, revision, settings->recipe, error)) return nullptr;
  return json_pack("{ss s[s] s[]}", "revision", revision, "files", settings->recipe, "warnings");
}

/* After a restore, the newest search is probably not what the user means. */
static void warn_of_restore(const Settings *settings, json_t *done) {
  g_autoptr(History) history = history_open(settings->store, nullptr);
  g_autoptr(json_t) head = history ? history_entry(history, "HEAD", nullptr) : nullptr;
  gint64 id = json_integer_at(done, "id");
  if (json_object_get(head, "restores") && json_integer_at(head, "search") != id)
    json_array_append_new(json_object_get(done, "warnings"),
                          json_sprintf("this is search %" G_GINT64_FORMAT
                                       "; `phaseview export HEAD` gives the restored recipe",
                                       id));
}

static json_t *export_stored(const Settings *settings, GError **error) {
  gint64 id = 0;
  g_autoptr(Store) store = operand_search(settings, STORE_READ, &id, error);
  ExportPaths paths = {settings->recipe, settings->objects, settings->elf, settings->assembly,
                       settings->report};
  if (!store || !flags_check_paths(settings, error)) return nullptr;
  g_autoptr(json_t) flags = nullptr;
  if (settings->flags->len && !(flags = flags_measure(store, id, settings, error))) return nullptr;
  g_autoptr(json_t) done = export_search(store, id, &paths, error);
  if (!done || (flags && !flags_export(flags, settings, done, error))) return nullptr;
  if (!settings->operands->len) warn_of_restore(settings, done);
  return g_steal_pointer(&done);
}

/* On standard error, which leaves `--recipe -` the output to itself. */
static void print_each(const char *prefix, const json_t *texts) {
  for (size_t i = 0; i < json_array_size(texts); i++)
    if (!g_str_equal(json_text(json_array_get(texts, i)), "-"))
      print_progress("%s%s", prefix, json_text(json_array_get(texts, i)));
}

bool command_export(const Settings *settings, GError **error) {
  if (!settings->recipe && !wants_more_than_recipe(settings))
    return error_set(error, ERROR_USAGE,
                     "say what to export: --recipe FILE, --flags FILE, --objects DIR, --elf FILE, "
                     "--asm DIR or --report FILE");
  const char *word = operand_at(settings, 0, nullptr);
  g_autoptr(json_t) done = is_revision(word) ? export_from_history(settings, word, error)
                                             : export_stored(settings, error);
  if (!done) return false;
  if (settings->json)
    print_json(done);
  else
    print_each("Wrote ", json_object_get(done, "files"));
  print_each("warning: ", json_object_get(done, "warnings"));
  return true;
}
