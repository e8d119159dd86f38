/* `train`: adds to a model what it lacks of each program, or cross-validates it on them. */
#include "cli/commands.h"
#include "cli/learn/loops.h"
#include "cli/learn/training.h"
#include "cli/learn/validation.h"
#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/learn/model_file.h"
#include "engine/train/outcomes.h"
#include "engine/train/training.h"

enum { SAMPLES_DEFAULT = 300, SAMPLES_MAX = 10000, CONFIGURATIONS_DEFAULT = 50 };

static bool trains_by_paper(const Settings *settings) {
  return settings_uses_paper(settings) || settings->samples || settings->configurations ||
         settings->validate || model_detect_kind(settings, MODEL_SHORTLIST) == MODEL_PORTABLE;
}

static bool read_options(const Settings *settings, Training *training, GError **error) {
  if (!g_strcmp0(settings->model, MODEL_NONE) ||
      (model_is_shipped(settings->model) && !settings->validate))
    return error_set(error, ERROR_USAGE, "name the file to train with --model FILE");
  if (settings->samples > SAMPLES_MAX)
    return error_set(error, ERROR_USAGE, "--samples takes at most %d", SAMPLES_MAX);
  if (settings->configurations > MACHINE_CPUS_MAX)
    return error_set(error, ERROR_USAGE, "--configurations takes at most %d", MACHINE_CPUS_MAX);
  if (settings->no_run && trains_by_paper(settings))
    return error_set(error, ERROR_USAGE,
                     "the paper's model needs runs, so --no-run is not allowed");
  training->samples = settings->samples ?: SAMPLES_DEFAULT;
  training->configurations = settings->configurations ?: CONFIGURATIONS_DEFAULT;
  training->tested = MIN(settings->validate, MACHINE_CPUS_MAX);
  return shard_parse(settings->shard, &training->shard, error);
}

/* Shards write files of their own, as they may all be given the same command. */
static char *model_path(const Settings *settings, Shard shard) {
  if (model_is_shipped(settings->model))
    return model_get_shipped_path(
        MODEL_PORTABLE, g_strcmp0(settings->compiler, "gcc") ? COMPILER_LLVM : COMPILER_GCC);
  if (!settings->shard || settings->validate) return g_strdup(settings->model);
  return g_strdup_printf("%s.%u", settings->model, shard.index + 1);
}

static bool run_programs(const GPtrArray *programs, Training *training, json_t *reports,
                         GError **error) {
  for (guint i = 0; i < programs->len; i++) {
    Settings *program = programs->pdata[i];
    g_autofree char *name = training_begin(programs, i);
    training->name = name;
    bool done =
        training_run((EngineOptions){.settings = program,
                                     .task = training->tested ? validation_task : training_task,
                                     .task_data = training},
                     error);
    training->name = nullptr;
    json_array_append_new(reports, g_steal_pointer(&training->report));
    if (done) continue;
    g_prefix_error(error, "%s: ", name);
    return false;
  }
  return true;
}

static void print_contents(const Training *training, bool json) {
  guint pairs = 0, samples = 0, failed = 0;
  const GPtrArray *programs = training->predictor->programs;
  FOR_EACH (Trained, program, programs) {
    pairs += program->pairs->len;
    samples += program->samples->len;
    FOR_EACH (Sampled, sample, program->samples) {
      failed += sample->bytes <= 0;
    }
  }
  g_autoptr(json_t) contents =
      json_pack("{ss si si si si}", "model", training->path, "programs", programs->len, "pairs",
                pairs, "samples", samples, "failed", failed);
  if (json)
    print_json(contents);
  else
    print_line("%s holds programs: %u, pairs: %u, samples: %u (%u failed).", training->path,
               programs->len, pairs, samples, failed);
}

static void print_tables(const ShortlistModel *model, const char *path, bool json) {
  g_autoptr(json_t) rows = json_array();
  if (!json) print_line("%s holds:", path);
  for (guint i = 0; i < COMPILER_COUNT * GOAL_COUNT; i++) {
    const OutcomeTable *table = model->tables[i / GOAL_COUNT][i % GOAL_COUNT];
    if (!table) continue;
    const char *compiler = catalog_get(table->compiler)->name, *goal = goal_names[table->goal];
    json_array_append_new(rows, json_pack("{ss ss si si si}", "compiler", compiler, "goal", goal,
                                          "programs", table->programs->len, "functions",
                                          table->functions->len, "sequences", table->pool->len));
    if (!json)
      print_line("  %s, %s: programs: %u, functions: %u, sequences: %u", compiler, goal,
                 table->programs->len, table->functions->len, table->pool->len);
  }
  g_autoptr(json_t) contents = json_pack("{ss sO}", "model", path, "tables", rows);
  if (json) print_json(contents);
}

static bool train_shortlist(const Settings *settings, const GPtrArray *programs, const char *path,
                            Shard shard, GError **error) {
  g_autoptr(ShortlistModel) model = g_file_test(path, G_FILE_TEST_EXISTS)
                                        ? shortlist_model_load(path, ANY_TABLE, ANY_TABLE, error)
                                        : g_new0(ShortlistModel, 1);
  if (!model) return false;
  for (guint i = 0; i < programs->len; i++) {
    if (!shard_takes(shard, i)) continue;
    Settings *program = programs->pdata[i];
    double weight = program->weight;
    g_autofree char *name = training_begin(programs, i);
    if (program->no_run) program->weight = 1;
    program->trains_shortlist = true;
    OutcomeTraining training = {model, path, name, weight};
    if (training_run((EngineOptions){.settings = program,
                                     .task = outcome_training_task,
                                     .task_data = &training},
                     error))
      continue;
    g_prefix_error(error, "%s: ", name);
    return false;
  }
  print_tables(model, path, settings->json);
  return true;
}

bool command_train(const Settings *settings, GError **error) {
  if (settings->loops) return loops_train(settings, error);
  Training training = {0};
  if (!read_options(settings, &training, error)) return false;
  g_autoptr(GPtrArray) programs = training_programs(settings, error);
  if (!programs) return false;
  g_autofree char *path = model_path(settings, training.shard);
  if (!training.tested && !training_check_model_path(programs, path, error)) return false;
  if (!trains_by_paper(settings))
    return train_shortlist(settings, programs, path, training.shard, error);
  g_autoptr(Predictor) predictor = training.tested || g_file_test(path, G_FILE_TEST_EXISTS)
                                       ? predictor_load(path, error)
                                       : predictor_new(COMPILER_LLVM);
  training.predictor = predictor;
  training.path = path;
  g_autoptr(json_t) reports = json_array();
  if (!predictor || !run_programs(programs, &training, reports, error)) return false;
  if (training.tested)
    validation_print(reports, settings->json);
  else
    print_contents(&training, settings->json);
  return true;
}
