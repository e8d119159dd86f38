#include "engine/train/pricing.h"
#include "engine/recipe/level.h"
#include "engine/search/baseline/run.h"
#include "engine/search/measure/compile.h"
#include "engine/search/plan/prediction.h"
#include "engine/search/program/assemble.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/function_state.h"

/* Compilation dominates a sample's cost, so the functions that together take at most this share of
 * the cycles get only the sample's inlining and size settings. */
static const double COLD_SHARE = 0.01;

typedef struct {
  const Pricing *pricing;
  const Program *program;
  double bytes; /* 0 if it failed */
  CpuCost *prices;
  GError *error;
} PriceTask;

static void price_task(void *data) {
  PriceTask *task = data;
  const SearchServices *services = task->pricing->services;
  const GPtrArray *cpus = task->pricing->cpus;
  g_autoptr(Image) image = program_link(services->baselines, task->program, &task->error);
  g_autoptr(Profile) profile = image ? machine_estimate_costs(services->context->machine, image,
                                                              services->baselines->expected_output,
                                                              (const Cpu *const *)cpus->pdata,
                                                              cpus->len, task->prices, &task->error)
                                     : nullptr;
  if (profile) task->bytes = fmax((double)image->bytes, 1);
}

static bool add_cpus(Pricing *pricing, guint count, GError **error) {
  const Settings *settings = pricing->services->context->settings;
  g_autofree char *name = project_cpu_name(settings, error);
  for (guint i = 0; name && i < count; i++) {
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    g_autoptr(GPtrArray) sampled = configuration_fields(i);
    g_ptr_array_extend(fields, settings->cpu_fields, nullptr, nullptr);
    g_ptr_array_extend(fields, sampled, nullptr, nullptr);
    Cpu *cpu = cpu_load(name, fields, error);
    if (!cpu) return false;
    g_ptr_array_add(pricing->cpus, cpu);
  }
  return name != nullptr;
}

Pricing *pricing_new(SearchServices *services, guint configurations, GError **error) {
  g_autoptr(Pricing) pricing = g_new(Pricing, 1);
  *pricing = (Pricing){services, OWNING_ARRAY(cpu_free), 0, g_new0(CpuCost, configurations)};
  if (!add_cpus(pricing, configurations, error)) return nullptr;
  PriceTask task = {pricing, baselines_find_build(services->baselines, LEVEL_FASTEST), 0,
                    pricing->prices, nullptr};
  pool_add(services->context->runtime->pool, (Task){price_task, &task, 1, 0});
  if (!pool_finish(services->context->runtime->pool, error)) return nullptr;
  pricing->bytes = task.bytes;
  if (task.error) g_propagate_error(error, task.error);
  return task.error ? nullptr : g_steal_pointer(&pricing);
}

void pricing_free(Pricing *pricing) {
  g_ptr_array_unref(pricing->cpus);
  g_free(pricing->prices);
  g_free(pricing);
}

PairFeatures pricing_features(const Pricing *pricing, guint configuration) {
  return pair_features(pricing->cpus->pdata[configuration], &pricing->prices[configuration]);
}

static double get_cycle_share(const SearchServices *services, const FunctionState *state) {
  return candidate_get_cycles(state->chosen) /
         (double)MAX(services->baselines->expected_output->pipeline_cycles, 1);
}

static int compare_cycles_descending(const void *a, const void *b) {
  return COMPARE(candidate_get_cycles((*(FunctionState *const *)b)->chosen),
                 candidate_get_cycles((*(FunctionState *const *)a)->chosen));
}

static GPtrArray *list_hottest(const SearchServices *services) {
  GPtrArray *states = g_ptr_array_copy(services->tuned->states, nullptr, nullptr);
  g_ptr_array_sort(states, compare_cycles_descending);
  return states;
}

/* The share of the cycles at which a function is hot. */
static double get_hot_share(const SearchServices *services) {
  g_autoptr(GPtrArray) states = list_hottest(services);
  double sum = 0;
  for (guint i = states->len; i-- > 0;) {
    double share = get_cycle_share(services, states->pdata[i]);
    sum += share;
    if (sum > COLD_SHARE) return share;
  }
  return 0;
}

bool pricing_adopt_inlining(SearchServices *services, guint inlining, GError **error) {
  Tuning tuning = tuning_sample(space_get(services->context->compiler), inlining);
  return prediction_adopt_tuning(services->planner, &tuning, error);
}

Sequence *pricing_sequences(const SearchServices *services, const Tuning *tuning) {
  Sequence *sequences = g_new(Sequence, services->tuned->states->len);
  const Space *space = space_get(services->context->compiler);
  Sequence hot = tuning_sequence(space, tuning), cold = tuning_get_cold_sequence(space, tuning);
  double limit = get_hot_share(services);
  for (guint i = 0; i < services->tuned->states->len; i++)
    sequences[i] =
        get_cycle_share(services, services->tuned->states->pdata[i]) >= limit ? hot : cold;
  return sequences;
}

Program *pricing_build(SearchServices *services, const Sequence *sequences, GError **error) {
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  for (guint i = 0; i < services->tuned->states->len; i++)
    if (state_is_tuned(services->tuned->states->pdata[i]))
      g_ptr_array_add(candidates, candidate_new(services->context,
                                                services->tuned->states->pdata[i], &sequences[i]));
  if (!compile_candidates(services->evaluator, candidates, error)) return nullptr;
  g_autoptr(GHashTable) overrides = g_hash_table_new(nullptr, nullptr);
  for (guint i = candidates->len; i-- > 0;) {
    Candidate *candidate = candidates->pdata[i];
    state_trim_tables(candidate->state);
    if (candidate_has_failed(candidate))
      g_ptr_array_remove_index_fast(candidates, i);
    else
      g_hash_table_insert(overrides, candidate->state, candidate);
  }
  return compile_missing_objects(services->evaluator, candidates, error)
             ? assemble_program(services->tuned, overrides, nullptr)
             : nullptr;
}

static void clear_task(void *data) {
  PriceTask *task = data;
  g_free(task->prices);
  g_clear_error(&task->error);
}

bool pricing_run(const Pricing *pricing, const GPtrArray *programs, const GPtrArray *samples,
                 GError **error) {
  g_autoptr(GArray) tasks = g_array_sized_new(false, false, sizeof(PriceTask), programs->len);
  g_array_set_clear_func(tasks, clear_task);
  FOR_EACH (Program, program, programs) {
    PriceTask task = {pricing, program, 0, g_new0(CpuCost, pricing->cpus->len), nullptr};
    g_array_append_val(tasks, task);
  }
  for (guint i = 0; i < tasks->len; i++)
    pool_add(pricing->services->context->runtime->pool,
             (Task){price_task, &g_array_index(tasks, PriceTask, i), 1, i});
  if (!pool_finish(pricing->services->context->runtime->pool, error)) return false;
  for (guint i = 0; i < tasks->len; i++) {
    const PriceTask *task = &g_array_index(tasks, PriceTask, i);
    /* An error such as a full disk is not attributed to the sample. */
    if (task->error && task->error->code != ERROR_MISMATCH)
      return error_set(error, task->error->code, "%s", task->error->message);
    Sampled *sample = samples->pdata[i];
    sample->bytes = task->bytes / pricing->bytes;
    for (guint c = 0; c < pricing->cpus->len; c++)
      sample->cycles[c] =
          (double)task->prices[c].cycles / (double)MAX(pricing->prices[c].cycles, 1);
  }
  return true;
}
