/* `search`, and phaseview with no command. */
#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/headless.h"
#include "cli/screen.h"
#include "engine/base/error.h"

static bool names_program(const Settings *settings) {
  return settings->sources->len || settings->compile_database;
}

bool command_needs_program(const Settings *settings, GError **error) {
  return names_program(settings) ||
         error_set(
             error, ERROR_USAGE,
             "nothing to search: name the C files, give -p compile_commands.json, or "
             "write a phaseview.ini with `phaseview init --build COMMAND`. See phaseview --help");
}

/* Takes over `failure`, the search's error. Shards have no plain options to merge. */
static bool recover_from_failure(const Settings *settings, GError *failure, GError **error) {
  if (!g_error_matches(failure, PV_ERROR, ERROR_NO_PLUGIN) || settings->shard ||
      !names_program(settings)) {
    g_propagate_error(error, failure);
    return false;
  }
  g_autoptr(GError) cause = failure;
  return flags_search_without_plugin(settings, cause, error);
}

bool command_search(const Settings *settings, GError **error) {
  if (!command_needs_program(settings, error)) return false;
  GError *failure = nullptr;
  return headless_follow(session_start(settings, false, &failure), settings, &failure) ||
         recover_from_failure(settings, failure, error);
}

bool command_explore(const Settings *settings, GError **error) {
  if (!screen_wanted(settings)) return command_search(settings, error);
  GError *failure = nullptr;
  return screen_run(settings, names_program(settings) ? EXPLORE_SEARCH : EXPLORE_BROWSE, 0,
                    &failure) ||
         recover_from_failure(settings, failure, error);
}
