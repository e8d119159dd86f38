/* Outlines the files in a pool, and then predicts for all of them at once, as a program's vote
 * needs.
 */
#include "engine/train/loops_static.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/pool.h"
#include "engine/learn/loop_predict.h"
#include "engine/machine/machine.h"

#include <time.h>

typedef struct {
  const Source *source;
  bool lines;
  Outline *outline; /* NULL: the file is left alone */
  GArray *places;
  GError *error;
} Reading;

static void reading_clear(void *data) {
  Reading *reading = data;
  outline_free(reading->outline);
  g_clear_pointer(&reading->places, g_array_unref);
  g_clear_error(&reading->error);
}

static void read_task(void *data) {
  Reading *reading = data;
  reading->outline = whole_outline(reading->source, &reading->error);
  if (g_error_matches(reading->error, PV_ERROR, ERROR_USAGE)) g_clear_error(&reading->error);
  g_autoptr(GBytes) with_lines = reading->outline && reading->lines
                                     ? source_front_end_with_lines(reading->source, nullptr)
                                     : nullptr;
  if (with_lines) reading->places = loop_locations_new(worker_get(), with_lines, nullptr);
}

static GArray *read_files(const Project *project, bool lines, GError **error) {
  const Settings *settings = project->settings;
  guint count = project->sources->len;
  g_autoptr(GArray) readings = g_array_sized_new(false, false, sizeof(Reading), count);
  g_array_set_clear_func(readings, reading_clear);
  Pool *pool = pool_new(CLAMP(settings_jobs(settings), 1, count), nullptr, nullptr);
  FOR_EACH (Source, source, project->sources) {
    g_array_append_vals(readings, &(Reading){source, lines}, 1);
    pool_add(pool, (Task){read_task, &g_array_index(readings, Reading, readings->len - 1), 0,
                          readings->len});
  }
  pool_run(pool);
  pool_free(pool);
  FOR_ELEMENTS (Reading, reading, readings) {
    if (!reading->error) continue;
    error_set(error, ERROR_FAILED, "%s does not compile:\n%s", reading->source->name,
              reading->error->message);
    return nullptr;
  }
  return g_steal_pointer(&readings);
}

static bool holds(const Reading *reading, const char *function) {
  return reading->outline &&
         g_strv_contains((const char *const *)reading->outline->functions, function);
}

/* A misspelt name would leave its function tuned. A file that is left alone may hold any name. */
static bool check_excluded(const Settings *settings, const GArray *readings, GError **error) {
  FOR_EACH (char, name, settings->excluded) {
    bool found = false;
    FOR_ELEMENTS (Reading, reading, readings) {
      found |= !reading->outline || holds(reading, name);
    }
    if (!found) return error_set(error, ERROR_USAGE, "--exclude: there is no function '%s'", name);
  }
  return true;
}

/* The level and the switches reach every function of a file, so all of it is left alone. */
static void leave_excluded(const Settings *settings, GArray *readings) {
  FOR_ELEMENTS (Reading, reading, readings) {
    FOR_EACH (char, name, settings->excluded) {
      if (holds(reading, name)) g_clear_pointer(&reading->outline, outline_free);
    }
  }
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static void fill_recipe(Recipe *recipe, const LoopPredictor *predictor, GArray *readings) {
  g_autoptr(GArray) files = g_array_new(false, false, sizeof(LoopFile));
  FOR_ELEMENTS (Reading, reading, readings) {
    if (!reading->outline) continue;
    LoopFile file = {reading->outline, recipe_file(recipe, reading->source->name)};
    loop_predict_prepare_entry(file.recipe);
    g_array_append_val(files, file);
  }
  loop_predict(predictor, (LoopFile *)files->data, files->len);
}

static json_t *row_of(const LoopPredictor *predictor, const Reading *reading,
                      const FunctionModule *function_module, const LoopInfo *loop,
                      const Sequence *sequence) {
  LoopMatch match = loop_match(predictor, function_module, loop);
  json_t *features = json_object(),
         *row = loop_to_json(function_module, loop, reading->places, sequence);
  for (guint i = 0; i < LOOP_FEATURES; i++)
    json_object_set_new(features, loop_feature_names[i], json_integer(loop->features[i]));
  json_t *cluster = match.cluster >= 0
                        ? json_integer(match.cluster + 1)
                        : json_string(match.cluster == LOOP_NO_CLUSTER ? "none" : "several");
  json_object_update_new(row, json_pack("{ss ss so so sb}", "source", reading->source->name,
                                        "function", function_module->name, "features", features,
                                        "cluster", cluster, "matched", match.options != 0));
  return row;
}

static void add_rows(json_t *rows, const LoopPredictor *predictor, const Reading *reading,
                     const RecipeFile *file) {
  static const Sequence plain;
  FOR_EACH (FunctionModule, function_module, reading->outline->function_modules) {
    const Sequence *sequence = g_tree_lookup(file->functions, function_module->name) ?: &plain;
    FOR_ELEMENTS (LoopInfo, loop, function_module->loops) {
      json_array_append_new(rows, row_of(predictor, reading, function_module, loop, sequence));
    }
  }
}

static json_t *report_new(Recipe *recipe, const LoopPredictor *predictor, const GArray *readings) {
  json_t *rows = json_array(), *left = json_array();
  FOR_ELEMENTS (Reading, reading, readings) {
    if (reading->outline)
      add_rows(rows, predictor, reading, recipe_file(recipe, reading->source->name));
    else
      json_array_append_new(left, json_string(reading->source->name));
  }
  guint matched = 0, changed = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    matched += json_true_at(json_array_get(rows, i), "matched");
    changed += !json_text_is(json_array_get(rows, i), "options", LOOP_NO_OPTIONS);
  }
  return json_pack("{ss ss ss si si si so so}", "cpu", recipe->cpu, "method", "clusters",
                   "granularity", granularity_names[predictor->scope], "loops",
                   (int)json_array_size(rows), "matched", matched, "changed", changed, "left", left,
                   "rows", rows);
}

static LoopPrediction *predict_loops(const Project *project, bool lines, GError **error) {
  double start = cpu_seconds();
  g_autoptr(LoopPredictor) predictor =
      loop_predictor_new(project->settings, project->target->cpu, error);
  double load_seconds = cpu_seconds() - start;
  g_autoptr(Worker) worker = worker_new();
  g_autofree char *llvm = predictor ? worker_llvm_version(worker, error) : nullptr;
  g_autoptr(GArray) readings = llvm ? read_files(project, lines, error) : nullptr;
  if (!readings || !check_excluded(project->settings, readings, error)) return nullptr;
  leave_excluded(project->settings, readings);
  Recipe *recipe = recipe_new(project->target->cpu, llvm);
  start = cpu_seconds();
  fill_recipe(recipe, predictor, readings);
  json_t *times =
      json_pack("{sf sf}", "load_seconds", load_seconds, "match_seconds", cpu_seconds() - start);
  LoopPrediction prediction = {recipe, report_new(recipe, predictor, readings)};
  json_object_update_new(prediction.report, times);
  return g_memdup2(&prediction, sizeof prediction);
}

LoopPrediction *loop_prediction_new(const Settings *settings, bool lines, GError **error) {
  g_autoptr(Settings) unrun = settings_copy(settings);
  unrun->no_run = unrun->loops = true;
  g_ptr_array_set_size(unrun->harness, 0);
  g_autoptr(Cpu) cpu = cpu_load_for_project(unrun, error);
  g_autoptr(Project) project = cpu ? project_load(unrun, cpu_target(cpu), error) : nullptr;
  return project ? predict_loops(project, lines, error) : nullptr;
}

void loop_prediction_free(LoopPrediction *prediction) {
  if (!prediction) return;
  recipe_free(prediction->recipe);
  json_decref(prediction->report);
  g_free(prediction);
}
