/* Each inlining setting is planned once. Under it, whole-program samples are measured on every
 * configuration. The model is saved incrementally, and samples that it already contains are
 * skipped. */
#include "engine/train/training.h"

#include "engine/train/pricing.h"

/* Saving takes at most this share of the time; a large model is slower to write than a sample is to
 * measure. */
static const double SAVING_SHARE = 0.02;

typedef struct {
  const Training *training;
  Pricing *pricing;
  Trained *program;
  guint steps, steps_done;
  double save_due;
} Trainer;

static void show_step(Trainer *trainer, const char *what) {
  g_autofree char *text = g_strdup_printf("%s: %s", trainer->program->name, what);
  runtime_report_stage(trainer->pricing->services->context->runtime, text, trainer->steps_done,
                       trainer->steps);
}

static bool save(Trainer *trainer, GError **error) {
  double start = runtime_get_time(trainer->pricing->services->context->runtime);
  bool saved = predictor_save(trainer->training->predictor, trainer->training->path, error);
  trainer->save_due =
      start +
      ((runtime_get_time(trainer->pricing->services->context->runtime) - start) / SAVING_SHARE);
  return saved;
}

static GArray *list_missing_samples(const Trainer *trainer, guint inlining) {
  GArray *numbers = g_array_new(false, false, sizeof(guint));
  for (guint number = 0; number < trainer->training->samples; number++)
    if (tuning_sample(trainer->training->predictor->space, number).values[DIMENSION_INLINING] ==
            inlining &&
        shard_takes(trainer->training->shard, number) && !trained_sample(trainer->program, number))
      g_array_append_val(numbers, number);
  return numbers;
}

static Program *build_sample(SearchServices *services, const Tuning *tuning, GError **error) {
  g_autofree Sequence *sequences = pricing_sequences(services, tuning);
  return pricing_build(services, sequences, error);
}

/* Nothing is saved after an error, so unmeasured samples never reach the file. */
static bool take_samples(Trainer *trainer, const GArray *numbers, GError **error) {
  SearchServices *services = trainer->pricing->services;
  for (guint first = 0; first < numbers->len; first += services->context->runtime->job_count) {
    show_step(trainer, "sampling");
    g_autoptr(GPtrArray) programs = OWNING_ARRAY(program_free);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    for (guint i = first; i < MIN(first + services->context->runtime->job_count, numbers->len);
         i++) {
      Sampled *sample = trained_add_sample(trainer->program, g_array_index(numbers, guint, i));
      sample->tuning = tuning_sample(trainer->training->predictor->space, sample->number);
      Program *program = build_sample(services, &sample->tuning, error);
      if (!program) return false;
      g_ptr_array_add(programs, program);
      g_ptr_array_add(samples, sample);
    }
    if (!pricing_run(trainer->pricing, programs, samples, error)) return false;
    if (runtime_get_time(services->context->runtime) >= trainer->save_due && !save(trainer, error))
      return false;
    trainer->steps_done += samples->len;
  }
  return save(trainer, error);
}

static bool train_under(Trainer *trainer, guint inlining, GError **error) {
  SearchServices *services = trainer->pricing->services;
  g_autoptr(GArray) numbers = list_missing_samples(trainer, inlining);
  if (!numbers->len) return true;
  show_step(trainer, "planning");
  if (!pricing_adopt_inlining(services, inlining, error)) return false;
  return take_samples(trainer, numbers, error);
}

bool training_task(SearchServices *services, void *data, GError **error) {
  const Training *training = data;
  if (!training->predictor->programs->len)
    training->predictor->space = space_get(services->context->compiler);
  if (!predictor_check_compiler(training->predictor, services->context->compiler, error))
    return false;
  g_autoptr(Pricing) pricing = pricing_new(services, training->configurations, error);
  if (!pricing) return false;
  g_autofree char *id =
      g_strdup_printf("%.16s-%u", services->fingerprint, training->configurations);
  Trainer trainer = {training, pricing, predictor_find(training->predictor, id)};
  if (!trainer.program) {
    trainer.program = predictor_add(training->predictor, id, training->name,
                                    services->context->project->target->cpu);
    for (guint i = 0; i < training->configurations; i++) {
      PairFeatures features = pricing_features(pricing, i);
      g_array_append_val(trainer.program->pairs, features);
    }
  }
  for (guint inlining = 0; inlining < INLININGS; inlining++) {
    g_autoptr(GArray) numbers = list_missing_samples(&trainer, inlining);
    trainer.steps += numbers->len;
  }
  for (guint inlining = 0; inlining < INLININGS; inlining++)
    if (!train_under(&trainer, inlining, error)) return false;
  return true;
}
