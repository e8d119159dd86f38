/* Each run measures one candidate of many functions.
 *
 * A caller's sequence can change how often it calls, so runs are normalized to the incumbent: a
 * function's cycles are scaled to its call count there, and a caller is charged or credited for the
 * calls that it adds or removes. */
#include "engine/search/measure/simulate.h"

#include "engine/base/bisect.h"
#include "engine/search/baseline/run.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/incumbent.h"
#include "engine/search/program/assemble.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/forecast.h"

typedef struct {
  bool failed;
  double cycles;
  GBytes *path_profile; /* or null */
} RunResult;

static void free_run_result(void *data) {
  g_bytes_unref(((RunResult *)data)->path_profile);
  g_free(data);
}

typedef struct {
  const Evaluator *evaluator;
  GHashTable *run;
  GHashTable *results; /* Candidate -> RunResult */
  guint simulations;
  GError *error;
} RunTask;

void add_to_runs(GPtrArray *runs, Candidate *candidate, guint first, guint limit) {
  for (guint i = 0; i < limit; i++) {
    if (i == runs->len) g_ptr_array_add(runs, g_hash_table_new(nullptr, nullptr));
    const Candidate *other = g_hash_table_lookup(runs->pdata[i], candidate->state);
    if (other && (other->measurement == candidate->measurement ||
                  (other->measurement->equivalent &&
                   other->measurement->equivalent == candidate->measurement->equivalent)))
      return;
    if (other || i < first) continue;
    g_hash_table_insert(runs->pdata[i], candidate->state, candidate);
    return;
  }
}

double estimate_run_work(const Evaluator *evaluator) {
  if (!evaluator->baselines->expected_output) return 0;
  return 20 + (0.03 * evaluator->tuned->states->len) +
         ((double)evaluator->baselines->best->profile->instructions / 6e5);
}

bool has_long_runs(const Evaluator *evaluator) {
  enum { LONG_RUN_MILLISECONDS = 250, AMPLE_RUN_COUNT = 1000 };
  const Settings *settings = evaluator->context->settings;
  double work = estimate_run_work(evaluator);
  return settings->seconds && !settings->generations && work > LONG_RUN_MILLISECONDS &&
         work * AMPLE_RUN_COUNT > 1e3 * settings->seconds &&
         feature_is_enabled(evaluator->context->constraints.disabled, FEATURE_PRUNING);
}

guint get_long_run_count(const Evaluator *evaluator) {
  return MAX(evaluator->context->runtime->job_count, 2);
}

static RunResult compute_run_result(const TunedProgram *tuned, const Candidate *candidate,
                                    const FunctionProfile *profile, GHashTable *edge_counts) {
  CallProfile incumbent = tuned_program_get_calls(tuned, candidate->state->function);
  /* Its callers no longer reach it. Code that was not executed must not appear fast. */
  if (profile->cycles == 0)
    return (RunResult){.cycles = 2 * fabs(candidate_get_cycles(candidate->state->chosen))};
  double share = incumbent.calls > 0 && profile->calls > 0 ? incumbent.calls / profile->calls : 1;
  double cycles =
      ((function_profile_get_cycles(profile, candidate) + profile->callee_cycles) * share) -
      incumbent.callee_cycles;
  if (!candidate->path_graph) return (RunResult){.cycles = cycles};
  return (RunResult){false, cycles,
                     path_profile_new(candidate, edge_counts, profile->address, share, cycles)};
}

static void collect_results(RunTask *task, GPtrArray *candidates, const Program *program) {
  g_autofree FunctionProfile *profiles = collect_function_profiles(task->evaluator->tuned, program);
  g_autoptr(GHashTable) edge_counts = profile_edge_counts(program->profile);
  FOR_EACH (Candidate, candidate, candidates) {
    RunResult result = compute_run_result(task->evaluator->tuned, candidate,
                                          &profiles[candidate->state->function->id], edge_counts);
    g_hash_table_insert(task->results, candidate, g_memdup2(&result, sizeof result));
  }
}

static bool run_patched(RunTask *task, GPtrArray *candidates) {
  const Evaluator *evaluator = task->evaluator;
  g_autoptr(Program) program = program_new(evaluator->context);
  if (!(program->image = template_image_patch(evaluator->shared->template_image, task->run)))
    return false;
  task->simulations++;
  program->profile = machine_run(evaluator->context->machine, program->image, RUN_PIPELINE,
                                 evaluator->baselines->expected_output, nullptr);
  if (program->profile) collect_results(task, candidates, program);
  return program->profile != nullptr;
}

static bool run_linked(GPtrArray *candidates, void *data) {
  RunTask *task = data;
  g_autoptr(GHashTable) overrides = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (Candidate, candidate, candidates) {
    g_hash_table_insert(overrides, candidate->state, candidate);
  }
  g_autoptr(Program) program = assemble_program(task->evaluator->tuned, overrides, nullptr);
  task->simulations++;
  g_clear_error(&task->error);
  if (!program_run(task->evaluator->baselines, program, RUN_PIPELINE,
                   task->evaluator->baselines->expected_output, &task->error))
    return false;
  collect_results(task, candidates, program);
  return true;
}

static GPtrArray *list_run_members(const Evaluator *evaluator, GHashTable *run) {
  GPtrArray *members = g_ptr_array_new();
  FOR_EACH (FunctionState, state, evaluator->tuned->states) {
    Candidate *candidate = g_hash_table_lookup(run, state);
    if (candidate) g_ptr_array_add(members, candidate);
  }
  return members;
}

static void run_task(void *data) {
  RunTask *task = data;
  g_autoptr(GPtrArray) members = list_run_members(task->evaluator, task->run);
  if (run_patched(task, members)) return;
  if (run_linked(members, task)) return;
  /* An error that persists without the candidates, such as a full disk, is not attributed to
   * them. */
  g_autoptr(GPtrArray) none = g_ptr_array_new();
  if (task->error->code != ERROR_MISMATCH && !run_linked(none, task)) return;
  g_autoptr(GPtrArray) failing_subset = bisect_failures(members, run_linked, task);
  FOR_EACH (Candidate, candidate, failing_subset) {
    g_hash_table_insert(task->results, candidate,
                        g_memdup2(&(RunResult){.failed = true}, sizeof(RunResult)));
  }
  if (task->error && task->error->code != ERROR_STOPPED) g_clear_error(&task->error);
}

static void record_results(Evaluator *evaluator, const RunTask *task) {
  g_autoptr(GPtrArray) members = list_run_members(evaluator, task->run);
  FOR_EACH (Candidate, candidate, members) {
    const RunResult *result = g_hash_table_lookup(task->results, candidate);
    FunctionState *state = candidate->state;
    if (result->path_profile) forecast_add_profile(candidate, result->path_profile);
    tuned_program_record(evaluator->tuned, state, candidate->measurement,
                         result->failed ? MEASUREMENT_FAILED : MEASUREMENT_MEASURED,
                         llround(result->cycles / state->scale));
    if (!result->failed && candidate->outcome != OUTCOME_EQUIVALENT_CODE) continue;
    /* After a resume, the candidate may have been counted under another outcome. */
    if (!evaluator->shared->counts.outcomes[candidate->outcome]) continue;
    evaluator->shared->counts.outcomes[candidate->outcome]--;
    candidate->outcome = result->failed ? OUTCOME_FAILED : OUTCOME_MEASURED;
    evaluator->shared->counts.outcomes[candidate->outcome]++;
  }
}

static void clear_run_task(void *data) {
  RunTask *task = data;
  g_hash_table_unref(task->results);
  g_clear_error(&task->error);
}

bool simulate_runs(Evaluator *evaluator, GPtrArray *runs, GError **error) {
  g_autoptr(GArray) tasks = g_array_sized_new(false, false, sizeof(RunTask), runs->len);
  g_array_set_clear_func(tasks, clear_run_task);
  g_autoptr(GPtrArray) all = g_ptr_array_new();
  FOR_EACH (GHashTable, run, runs) {
    RunTask task = {evaluator, run,
                    g_hash_table_new_full(nullptr, nullptr, nullptr, free_run_result), 0, nullptr};
    g_array_append_val(tasks, task);
    g_ptr_array_extend_and_steal(all, list_run_members(evaluator, run));
  }
  if (!compile_missing_objects(evaluator, all, error) ||
      !template_image_prepare(evaluator->tuned, &evaluator->shared->template_image, all, runs->len,
                              error))
    return false;
  for (guint i = 0; i < tasks->len; i++)
    pool_add(evaluator->context->runtime->pool,
             (Task){run_task, &g_array_index(tasks, RunTask, i), 1, i});
  if (!pool_finish_batch(evaluator->context->runtime->pool, evaluator->is_cancellable, error))
    return false;
  FOR_ELEMENTS (RunTask, task, tasks) {
    evaluator->shared->counts.simulations += task->simulations;
    if (task->error) return error_set(error, task->error->code, "%s", task->error->message);
    record_results(evaluator, task);
  }
  return true;
}
