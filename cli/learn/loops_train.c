/* `train --loops`. The model is saved after each program, so a stopped training goes on. */
#include "cli/learn/loops.h"
#include "cli/learn/training.h"
#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/learn/model_file.h"
#include "engine/train/loops_training.h"

static bool check_options(const Settings *settings, GError **error) {
  static const char *const others[] = {"samples", "configurations", "shard", "validate"};
  for (guint i = 0; i < G_N_ELEMENTS(others); i++)
    if (settings_given(settings, others[i]))
      return error_set(error, ERROR_USAGE, "--%s does not go with --loops", others[i]);
  return (settings_given(settings, "model") && !model_is_shipped(settings->model) &&
          !g_str_equal(settings->model, MODEL_NONE)) ||
         error_set(error, ERROR_USAGE, "name the file to train with --model FILE");
}

static bool train_on(const GPtrArray *programs, guint index, LoopTraining *training,
                     GError **error) {
  g_autofree char *name = training_begin(programs, index);
  training->name = name;
  bool done = training_run((EngineOptions){.settings = programs->pdata[index],
                                           .task = loop_training_task,
                                           .task_data = training},
                           error);
  training->name = nullptr;
  if (done)
    loop_clusters_make(training->model);
  else
    g_prefix_error(error, "%s: ", name);
  return done;
}

static void print_contents(const LoopModel *model, const Settings *settings) {
  guint kept = 0;
  FOR_ELEMENTS (LoopSample, sample, model->samples) {
    kept += loop_sample_best(model, sample) >= 0;
  }
  g_autoptr(json_t) contents =
      json_pack("{ss ss si si si si}", "model", settings->model, "cpu", model->cpu, "programs",
                model->programs->len, "loops", model->samples->len, "kept", kept, "clusters",
                model->clusters->len);
  if (settings->json)
    print_json(contents);
  else
    print_line("%s holds, for %s, programs: %u, loops: %u (%u beat the baseline), clusters: %u.",
               settings->model, model->cpu, model->programs->len, model->samples->len, kept,
               model->clusters->len);
}

bool loops_train(const Settings *settings, GError **error) {
  g_autoptr(GPtrArray) programs =
      check_options(settings, error) ? training_programs(settings, error) : nullptr;
  if (!programs || !training_check_model_path(programs, settings->model, error)) return false;
  LoopTraining training = {0};
  if (g_file_test(settings->model, G_FILE_TEST_EXISTS) &&
      !(training.model = loop_model_load(settings->model, error)))
    return false;
  bool done = true;
  for (guint i = 0; done && i < programs->len; i++) {
    done = train_on(programs, i, &training, error) &&
           loop_model_save(training.model, settings->model, error);
  }
  if (done && training.model) print_contents(training.model, settings);
  loop_model_free(training.model);
  return done;
}
