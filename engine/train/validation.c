/* Leave-one-out cross-validation, as in section 5.1 of Dubach et al. Every prediction is built, run
 * and checked. Figures are speed-ups over -O3 on the configuration that was predicted for. */
#include "engine/learn/predict.h"
#include "engine/train/pricing.h"
#include "engine/train/training.h"

typedef struct {
  const Training *training;
  Pricing *pricing;
  const Trained *program;
  json_t *rows;      /* one for each configuration that is tested */
  GHashTable *built; /* the sequences under the current inlining (GBytes) -> their cycles */
} Validator;

static Knowledge get_knowledge(const Validator *validator, guint configuration) {
  return (Knowledge){validator->training->predictor, validator->program->name, (int)configuration};
}

/* A build that fails its check counts as half the speed. */
static json_t *speed_up_to_json(double cycles) { return json_real(cycles > 0 ? 1 / cycles : 0.5); }

/* The cycles on each configuration, which the caller frees. */
static double *price(const Validator *validator, const Program *program, GError **error) {
  g_autofree double *cycles = g_new0(double, validator->pricing->cpus->len);
  g_autoptr(GPtrArray) programs = g_ptr_array_new();
  g_autoptr(GPtrArray) samples = g_ptr_array_new();
  Sampled sample = {.cycles = cycles};
  g_ptr_array_add(programs, (Program *)program);
  g_ptr_array_add(samples, &sample);
  return pricing_run(validator->pricing, programs, samples, error) ? g_steal_pointer(&cycles)
                                                                   : nullptr;
}

static Tuning predict_tuning(const Validator *validator, guint configuration) {
  PairFeatures features = pricing_features(validator->pricing, configuration);
  return predict_program(get_knowledge(validator, configuration), &features, 0);
}

static bool test_one(Validator *validator, const Tuning *tuning, guint configuration,
                     GError **error) {
  const SearchServices *services = validator->pricing->services;
  g_autoptr(GBytes) sequences = g_bytes_new_take(pricing_sequences(services, tuning),
                                                 services->tuned->states->len * sizeof(Sequence));
  double *cycles = g_hash_table_lookup(validator->built, sequences);
  if (!cycles) {
    g_autoptr(Program) program =
        pricing_build(validator->pricing->services, g_bytes_get_data(sequences, nullptr), error);
    if (!program || !(cycles = price(validator, program, error))) return false;
    g_hash_table_insert(validator->built, g_bytes_ref(sequences), cycles);
  }
  json_object_set_new(json_array_get(validator->rows, configuration), "per_program",
                      speed_up_to_json(cycles[configuration]));
  return true;
}

static bool test_under(Validator *validator, guint inlining, GError **error) {
  SearchServices *services = validator->pricing->services;
  guint tests = json_array_size(validator->rows);
  g_autofree char *text = g_strdup_printf(
      "%s: testing the predictions that inline as %s", validator->program->name,
      plan_get_level(space_get_pipeline(validator->training->predictor->space, inlining)));
  g_hash_table_remove_all(validator->built);
  for (guint i = 0; i < tests; i++) {
    Tuning tuning = predict_tuning(validator, i);
    if (tuning.values[DIMENSION_INLINING] != inlining) continue;
    runtime_report_stage(services->context->runtime, text, i, tests);
    if (!g_hash_table_size(validator->built) && !pricing_adopt_inlining(services, inlining, error))
      return false;
    if (!test_one(validator, &tuning, i, error)) return false;
  }
  return true;
}

static bool add_baseline(Validator *validator, GError **error) {
  FOR_EACH (Program, build, validator->pricing->services->baselines->builds) {
    g_autofree double *cycles = price(validator, build, error);
    if (!cycles) return false;
    for (guint i = 0; i < json_array_size(validator->rows); i++) {
      json_t *row = json_array_get(validator->rows, i);
      if (cycles[i] > 0 && 1 / cycles[i] > json_number_at(row, "stock"))
        json_object_set_new(row, "stock", speed_up_to_json(cycles[i]));
    }
  }
  return true;
}

/* The mean over the other programs and configurations. */
static double score_elsewhere(const Validator *validator, guint number, guint configuration) {
  double sum = 0, count = 0;
  FOR_EACH (Trained, other, validator->training->predictor->programs) {
    const Sampled *sample = trained_sample(other, number);
    if (!sample || g_str_equal(other->name, validator->program->name)) continue;
    for (guint i = 0; i < other->pairs->len; i++)
      if (i != configuration) sum += sampled_score(sample, i, 0), count++;
  }
  return count ? sum / count : INFINITY;
}

/* The speed-ups of the best sample, the default one, and the one that is best on other programs. */
static json_t *create_row(const Validator *validator, guint configuration) {
  double best = INFINITY, fixed = 1, elsewhere = INFINITY;
  FOR_EACH (Sampled, sample, validator->program->samples) {
    if (sample->bytes > 0) best = fmin(best, sample->cycles[configuration]);
    double score = score_elsewhere(validator, sample->number, configuration);
    if (score < elsewhere) elsewhere = score, fixed = sample->cycles[configuration];
  }
  const Sampled *plain = trained_sample(validator->program, 0);
  return json_pack("{si so so so}", "configuration", configuration, "best_sampled",
                   speed_up_to_json(best), "fixed", speed_up_to_json(fixed), "default",
                   speed_up_to_json(plain ? plain->cycles[configuration] : 1));
}

/* The newest of that name. */
static const Trained *find_program(const Training *training) {
  const Trained *found = nullptr;
  FOR_EACH (Trained, program, training->predictor->programs) {
    if (g_str_equal(program->name, training->name) && program->samples->len) found = program;
  }
  return found;
}

bool validation_task(SearchServices *services, void *data, GError **error) {
  Training *training = data;
  if (!predictor_check_compiler(training->predictor, services->context->compiler, error))
    return false;
  const Trained *program = find_program(training);
  if (!program)
    return error_set(error, ERROR_FAILED, "the model has no samples of %s; train on it first",
                     training->name);
  guint tested = MIN(training->tested, program->pairs->len);
  g_autoptr(Pricing) pricing = pricing_new(services, tested, error);
  if (!pricing) return false;
  g_autoptr(json_t) rows = json_array();
  g_autoptr(GHashTable) built =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
  Validator validator = {training, pricing, program, rows, built};
  for (guint i = 0; i < tested; i++) json_array_append_new(rows, create_row(&validator, i));
  if (!add_baseline(&validator, error)) return false;
  for (guint inlining = 0; inlining < INLININGS; inlining++)
    if (!test_under(&validator, inlining, error)) return false;
  training->report = json_pack("{ss ss sO}", "program", validator.program->name, "cpu",
                               validator.program->cpu, "pairs", rows);
  return true;
}
