/* A new search starts from the best recipe that the store has for its program. A resumed one gets
 * back its settings, its last checkpoint and every point that it measured. */
#include "store/origin.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/machine/machine.h"
#include "engine/options/options.h"
#include "engine/recipe/catalog.h"
#include "store/database.h"
#include "store/history.h"
#include "store/identity.h"
#include "store/lock.h"

void origin_free(Origin *origin) {
  if (!origin) return;
  settings_free(origin->settings);
  g_free(origin->recipe);
  g_free(origin->notice);
  json_decref(origin->warm_starts);
  json_decref(origin->summary);
  g_bytes_unref(origin->state);
  json_decref(origin->points);
  g_clear_pointer(&origin->shard_results, g_ptr_array_unref);
  json_decref(origin->merged);
  g_free(origin);
}

static void load_recipe(Origin *origin, Store *store, gint64 id) {
  g_autoptr(GBytes) recipe = database_file(store, id, "recipe");
  if (recipe) origin->recipe = file_bytes_text(recipe);
}

/* `source` says where `recipe`, which may be null, is from. Returns whether there is a recipe. */
static bool add_warm_start(Origin *origin, Scope scope, GBytes *recipe, const char *source) {
  if (!recipe) return false;
  g_autofree char *text = file_bytes_text(recipe);
  json_array_append_new(origin->warm_starts,
                        json_pack("{ss sb ss so}", "compiler", catalog_get(scope.compiler)->name,
                                  "lto", scope.lto, "recipe", text, "notice",
                                  json_sprintf("Starting from %s; --fresh starts anew.", source)));
  return true;
}

/* Gains compare only under one objective and for one state of the sources: the latest. */
static void start_from_search(Origin *origin, Store *store, Scope scope, const char *program,
                              const char *cpu) {
  g_autofree char *objective = objective_name(origin->settings->weight);
  gint64 id = database_integer(
      store,
      "WITH kin AS (SELECT * FROM searches WHERE program = ?1 AND cpu = ?2 AND gain > 0 "
      "AND CASE WHEN json_valid(summary) THEN ifnull(summary ->> '$.compiler', 'llvm') = ?4 "
      "AND ifnull(summary ->> '$.lto', 0) = ?5 END) "
      "SELECT id FROM kin ORDER BY objective = ?3 DESC, fingerprint = (SELECT fingerprint FROM kin "
      "ORDER BY objective = ?3 DESC, id DESC) DESC, gain DESC, id DESC",
      "tttti", program, cpu, objective, catalog_get(scope.compiler)->name, (gint64)scope.lto);
  g_autoptr(GBytes) recipe = database_file(store, id, "recipe");
  g_autofree char *source = g_strdup_printf("the best recipe of search %" G_GINT64_FORMAT, id);
  add_warm_start(origin, scope, recipe, source);
}

/* A recipe that the user has restored comes before any other, until a search improves on it. */
static bool start_from_restored(Origin *origin, History *history, Scope scope, const char *program,
                                const char *cpu) {
  const Settings *settings = origin->settings;
  g_autofree char *branch = history_branch(cpu, scope, settings->weight, settings->max_bytes);
  g_autoptr(json_t) tip = history_entry(history, branch, nullptr);
  if (!json_object_get(tip, "restores") || !json_text_is(tip, "program", program)) return false;
  g_autoptr(GBytes) recipe = history_recipe(history, branch, nullptr);
  g_autofree char *source =
      g_strconcat("the restored recipe ", json_text_at(tip, "commit"), nullptr);
  return add_warm_start(origin, scope, recipe, source);
}

/* The scope is known only once the engine has loaded the project, so each gets a recipe. A CPU that
 * cannot be found is the engine's to report. */
static bool start_warm(Origin *origin, Store *store, GError **error) {
  const Settings *settings = origin->settings;
  g_autoptr(History) history = history_open(store->directory, error);
  if (!history) return false;
  if (settings->fresh || settings->seeded) return true;
  g_autoptr(Cpu) cpu = cpu_load_for_project(settings, nullptr);
  g_autofree char *program = identity_program(settings);
  origin->warm_starts = json_array();
  for (guint i = 0; cpu && i < 2 * COMPILER_COUNT; i++) {
    Scope scope = {i / 2, i % 2};
    if (!start_from_restored(origin, history, scope, program, cpu_target(cpu)->cpu))
      start_from_search(origin, store, scope, program, cpu_target(cpu)->cpu);
  }
  return database_check(store, error);
}

void origin_keep_compiler(Settings *settings, const json_t *summary) {
  if (!*scope_get_version(summary)) return; /* the search never started */
  g_free(settings->compiler);
  settings->compiler = g_strdup(catalog_get(scope_from_json(summary).compiler)->name);
}

Origin *origin_for_search(Store *store, const Settings *settings, GError **error) {
  g_autoptr(Origin) origin = g_new0(Origin, 1);
  origin->settings = settings_copy(settings);
  return start_warm(origin, store, error) ? g_steal_pointer(&origin) : nullptr;
}

json_t *origin_stored_settings(Store *store, gint64 id, const Settings *newer, bool *sealed) {
  g_autoptr(Query) query =
      database_query(store, "SELECT settings, seal FROM searches WHERE id = ?", "i", id);
  json_t *stored = database_next(store, query) ? database_object(store, query, 0) : nullptr;
  *sealed =
      stored && identity_unseal(store, stored, (const char *)sqlite3_column_text(query, 1), newer);
  return stored;
}

Settings *origin_load_settings(Store *store, const Settings *newer, gint64 id, GError **error) {
  bool sealed = false;
  g_autoptr(json_t) stored = origin_stored_settings(store, id, newer, &sealed);
  if (!database_check(store, error)) return nullptr;
  if (sealed) return settings_from_json(stored, error);
  error_set(error, ERROR_FAILED,
            "search %" G_GINT64_FORMAT " was not made by you in this directory, so the commands "
            "stored with it are not run. Resume it where you made it (%s), or give `phaseview "
            "search` the sources again: it starts from this store's best recipe",
            id, json_text_at(stored, "directory"));
  return nullptr;
}

static json_t *load_points(Store *store, gint64 id) {
  g_autoptr(Query) query = database_query(
      store,
      "SELECT unit, code, equivalent, bytes, cycles, stack, failed, function FROM points "
      "WHERE search = ? ORDER BY number",
      "i", id);
  json_t *points = json_array();
  while (database_next(store, query)) {
    json_t *point = json_array();
    for (int i = 0; i < sqlite3_column_count(query); i++)
      json_array_append_new(point, json_integer(sqlite3_column_int64(query, i)));
    json_array_append_new(points, point);
  }
  return points;
}

/* The explorer's command line may describe another search altogether. */
static void take_resume_options(Settings *settings, const Settings *newer) {
  Settings allowed = *newer;
  for (const Option *option = option_table; option->name; option++)
    if (!option_taken_by(option, "resume")) allowed.given &= ~option_bit(option);
  settings_override(settings, &allowed);
}

/* A new budget of either kind replaces the old one of both. */
static void set_budget(Origin *origin, const Settings *newer) {
  Settings *settings = origin->settings;
  origin->more_time = settings_given(newer, "time");
  if (origin->more_time || settings_given(newer, "generations"))
    settings->seconds = settings->generations = 0;
  take_resume_options(settings, newer);
  gint64 generations = json_integer_at(origin->summary, "generations");
  double seconds = origin->more_time ? 0 : json_number_at(origin->summary, "seconds");
  if ((settings->generations && (guint64)generations >= settings->generations) ||
      (settings->seconds > 0 && seconds >= settings->seconds))
    origin->notice = g_strdup_printf("The search has spent its budget. To go on, give --time, or "
                                     "--generations above %" G_GINT64_FORMAT ".",
                                     generations);
}

Origin *origin_for_resume(Store *store, const Settings *newer, gint64 id, GError **error) {
  g_autoptr(Origin) origin = g_new0(Origin, 1);
  if (!(origin->id = id = store_find(store, id, error))) return nullptr;
  if (!lock_try(store->locks, id)) {
    error_set(error, ERROR_FAILED, "search %" G_GINT64_FORMAT " is still running", id);
    return nullptr;
  }
  if (!(origin->settings = origin_load_settings(store, newer, id, error))) return nullptr;
  if (!(origin->summary = store_summary(store, id, error))) return nullptr;
  json_object_del(origin->summary, "functions");
  set_budget(origin, newer);
  origin_keep_compiler(origin->settings, origin->summary);

  /* A search that was killed before its first checkpoint begins again, as it did then. */
  if (!(origin->state = database_file(store, id, "state"))) {
    g_clear_pointer(&origin->notice, g_free);
    return start_warm(origin, store, error) && database_check(store, error)
               ? g_steal_pointer(&origin)
               : nullptr;
  }
  origin->points = load_points(store, id);
  load_recipe(origin, store, id);
  return database_check(store, error) ? g_steal_pointer(&origin) : nullptr;
}
