/* `predict`: a search that builds the model's prediction and ends, or with --static only a recipe.
 */
#include "cli/commands.h"
#include "cli/learn/loops.h"
#include "cli/print.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/learn/model_file.h"
#include "engine/learn/predictor.h"
#include "engine/project/project.h"
#include "engine/recipe/catalog.h"
#include "engine/train/loops_static.h"
#include "engine/train/static/project_prediction.h"
#include "store/output_check.h"

static bool check_static_options(const Settings *settings, GError **error) {
  static const char *const others[] = {"objective-for", "max-bytes", "stack-slack", "pin",
                                       "forbid",        "link",      "lto"};
  for (guint i = 0; i < G_N_ELEMENTS(others); i++)
    if (settings_given(settings, others[i]))
      return error_set(error, ERROR_USAGE,
                       "--%s does not go with --static, which sees one file at a time", others[i]);
  if (settings_given(settings, "objective") && settings->weight > 0 &&
      (settings->weight < 1 || settings_uses_paper(settings)))
    return error_set(error, ERROR_USAGE, "with --static, --objective must be %s",
                     settings_uses_paper(settings) ? "speed for the paper's method"
                                                   : "size or speed");
  if (!settings->recipe && g_file_test(RECIPE_NAME, G_FILE_TEST_EXISTS))
    return error_set(error, ERROR_USAGE,
                     RECIPE_NAME " exists; name the file to write, or to replace, with --recipe");
  return command_needs_program(settings, error) &&
         output_check_project(settings, (const char *[]){settings->recipe, nullptr}, error);
}

static void print_static_report(const json_t *report, const char *path) {
  if (json_object_get(report, "loops")) {
    loops_print_summary(report);
  } else {
    print_line("%d functions get a sequence. The objects have %d bytes in place of %d.",
               (int)json_integer_at(report, "functions"), (int)json_integer_at(report, "bytes"),
               (int)json_integer_at(report, "baseline_bytes"));
    print_untuned_sources(report);
  }
  print_line("Wrote %s. Nothing was linked or run.\n"
             "Next: build with `phaseview cc --recipe %s` in front of your compiler.",
             path, path);
}

/* The paper's method has options for single loops only with LLVM. */
static Recipe *make_static_recipe(const Settings *settings, json_t **report, GError **error) {
  bool is_for_gcc = settings->compiler && !g_ascii_strcasecmp(settings->compiler, "gcc");
  if (!settings_uses_paper(settings) || is_for_gcc) return predict_project(settings, report, error);
  g_autoptr(LoopPrediction) prediction = loop_prediction_new(settings, false, error);
  if (!prediction) return nullptr;
  json_object_del(prediction->report, "rows");
  *report = g_steal_pointer(&prediction->report);
  return g_steal_pointer(&prediction->recipe);
}

static bool predict_statically(Settings *settings, GError **error) {
  if (!model_select_static_method(settings, error) || !check_static_options(settings, error))
    return false;
  g_autoptr(json_t) report = nullptr;
  g_autoptr(Recipe) recipe = make_static_recipe(settings, &report, error);
  if (!recipe) return false;
  const char *path = settings->recipe ?: RECIPE_NAME;
  char *text = recipe_text(recipe);
  g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
  if (!file_write(path, bytes, 0666, error)) return false;
  if (settings->json)
    print_json(report);
  else
    print_static_report(report, path);
  return true;
}

/* A model of Dubach et al. is for one compiler, which is then the default. */
static bool select_model_compiler(Settings *settings, GError **error) {
  if (settings->compiler || model_detect_kind(settings, MODEL_SHORTLIST) != MODEL_PORTABLE)
    return true;
  g_autofree char *path = settings_path(settings, settings->model);
  g_autoptr(Predictor) predictor = predictor_load(path, error);
  if (predictor) settings->compiler = g_strdup(catalog_get(predictor->space->compiler)->name);
  return predictor != nullptr;
}

bool command_predict(const Settings *settings, GError **error) {
  g_autoptr(Settings) predicting = settings_copy(settings);
  if (settings->is_static) return predict_statically(predicting, error);
  if (settings_given(settings, "recipe"))
    return error_set(error, ERROR_USAGE,
                     "--recipe goes with --static; else use `phaseview export`");
  predicting->predicts = predicting->fresh = true;
  predicting->predicts_by_paper = settings_uses_paper(settings) ||
                                  settings->granularity == GRANULARITY_FILE ||
                                  settings->granularity == GRANULARITY_PROGRAM ||
                                  model_detect_kind(settings, MODEL_SHORTLIST) == MODEL_PORTABLE;
  /* The search of that name is another paper's. */
  if (settings_uses_paper(settings)) g_clear_pointer(&predicting->algorithm, g_free);
  return select_model_compiler(predicting, error) && command_search(predicting, error);
}
