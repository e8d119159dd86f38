/* `phaseview verify`: checks a recipe against today's sources. It uses no store. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/verify/checks.h"
#include "cli/verify/render.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/rebuild/verify.h"

static bool report_failed_checks(const json_t *report, GError **error) {
  const json_t *checks = json_object_get(report, "checks");
  g_autoptr(GString) names = g_string_new(nullptr);
  for (size_t i = 0; i < json_array_size(checks); i++) {
    const json_t *check = json_array_get(checks, i);
    if (!json_true_at(check, "passed"))
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", json_text_at(check, "name"));
  }
  return !names->len || error_set(error, ERROR_CHECK, "failed checks: %s", names->str);
}

bool command_verify(const Settings *settings, GError **error) {
  if (settings->json && settings->markdown)
    return error_set(error, ERROR_USAGE, "give --json or --markdown, not both");
  if (!command_needs_program(settings, nullptr))
    return error_set(error, ERROR_USAGE,
                     "no project to verify: run it beside phaseview.ini, or give the search's "
                     "sources, -p and --link");
  const char *path = settings->recipe ?: RECIPE_NAME;
  g_autoptr(Recipe) recipe = recipe_load(path, error);
  g_autoptr(json_t) report = recipe ? verify_recipe(settings, recipe, error) : nullptr;
  if (!report) return false;
  json_object_set_new(report, "recipe", json_string(path));
  verify_add_checks(report, settings);
  if (settings->json)
    print_json(report);
  else
    verify_print_report(report, settings->markdown);
  return report_failed_checks(report, error);
}
