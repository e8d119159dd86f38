/* The redundancy checks follow the order of Kulkarni, Jantz and Whalley: same attempted sequence,
 * same active sequence, same code, equivalent code. Tasks finish in any order, but results are
 * recorded in the order of the candidates, so they do not depend on the number of jobs. */
#include "engine/search/measure/compile.h"

#include "engine/elf/symbol_names.h"
#include "engine/search/baseline/ram.h"
#include "engine/search/baseline/run.h"
#include "engine/search/program/forecast.h"
#include "engine/search/program/function_state.h"

#include <xxhash.h>

typedef struct {
  const Evaluator *evaluator;
  Candidate *candidate;
  Compiled *compiled;
  guint64 equivalent;
  PathGraph *path_graph;
  GError *error;
} Job;

static void *hash_sequence(const Sequence *sequence) {
  return GSIZE_TO_POINTER(XXH3_64bits(sequence, offsetof(Sequence, phases) + sequence->length));
}

static void *hash_active_sequence(const Candidate *candidate) {
  Sequence active = candidate->sequence;
  active.length = 0;
  for (guint i = 0; i < candidate->sequence.length; i++)
    if (phase_set_has(&candidate->active, i))
      active.phases[active.length++] = candidate->sequence.phases[i];
  return hash_sequence(&active);
}

/* A new symbol would pull in library code, or under --no-run might not link. */
static bool check_symbols(const Job *job, GError **error) {
  const FunctionModule *function_module = job->candidate->state->function_module;
  for (char **symbol = job->compiled->code->references; *symbol; symbol++)
    if (!g_hash_table_contains(job->evaluator->baselines->known_symbols, *symbol) &&
        !g_str_has_suffix(*symbol, PROMOTED_SUFFIX))
      return error_set(error, ERROR_FAILED, "%s would need %s, which no baseline needs",
                       function_module->name, *symbol);
  return true;
}

/* A function that may run from RAM must not call anything that it does not call in the user's
 * build. */
static bool check_calls(const Job *job, GError **error) {
  const FunctionState *state = job->candidate->state;
  if (!(state->function_module->flags & FUNCTION_MODULE_CONFINED)) return true;
  const ProgramModule *user = &job->evaluator->baselines->user_build->modules[state->module->index];
  g_autoptr(ObjectContents) compiled = object_contents_new(job->compiled->output);
  FOR_ELEMENTS (ObjectFunction, function, compiled->functions) {
    const char *new_callee =
        ram_check_callees(state->module->input, user, state->function->name, function);
    if (new_callee)
      return error_set(error, ERROR_FAILED, "%s would gain a call to %s", state->function->name,
                       new_callee);
  }
  return true;
}

static void run_compile_job(void *data) {
  Job *job = data;
  const FunctionState *state = job->candidate->state;
  guint flags = OUTPUT_REMEMBER |
                (feature_is_enabled(job->evaluator->context->constraints.disabled, FEATURE_MEMO)
                     ? 0
                     : OUTPUT_FORGET);
  job->compiled = state_compile(state, &job->candidate->sequence, flags, &job->error);
  if (!job->compiled) return;
  if (!check_symbols(job, &job->error) || !check_calls(job, &job->error)) {
    g_clear_pointer(&job->compiled, compiled_free);
    return;
  }
  const Measurement *measurement =
      g_hash_table_lookup(state->measurements, GSIZE_TO_POINTER(job->compiled->code->hash));
  if (state->is_executed && !measurement)
    job->equivalent = object_equivalence(job->compiled->output);
  if (!job->candidate->measurement &&
      (!measurement || measurement->status == MEASUREMENT_UNMEASURED))
    job->path_graph = forecast_build_path_graph(job->evaluator->context, state, job->compiled);
}

static void clear_job(void *data) {
  Job *job = data;
  compiled_free(job->compiled);
  path_graph_free(job->path_graph);
  g_clear_error(&job->error);
}

static GArray *create_jobs(const Evaluator *evaluator, GPtrArray *candidates) {
  GArray *jobs = g_array_sized_new(false, false, sizeof(Job), candidates->len);
  g_array_set_clear_func(jobs, clear_job);
  FOR_EACH (Candidate, candidate, candidates) {
    g_array_append_vals(jobs, &(Job){.evaluator = evaluator, .candidate = candidate}, 1);
  }
  return jobs;
}

static void submit_job(Evaluator *evaluator, Job *job) {
  const FunctionState *state = job->candidate->state;
  pool_add(evaluator->context->runtime->pool,
           (Task){run_compile_job, job, state_estimate_work(state), state->function->id});
}

static EvaluationOutcome record_code(Evaluator *evaluator, const Job *job) {
  Candidate *candidate = job->candidate;
  FunctionState *state = candidate->state;
  const Compiled *compiled = job->compiled;
  candidate->object = g_bytes_ref(compiled->output);
  for (guint i = 0; i < candidate->sequence.length; i++)
    if (compiled->active[i]) phase_set_add(&candidate->active, i);
  bool new_sequence = g_hash_table_add(state->active, hash_active_sequence(candidate));
  candidate->measurement = measurement_ref(
      g_hash_table_lookup(state->measurements, GSIZE_TO_POINTER(compiled->code->hash)));
  if (candidate->measurement) return new_sequence ? OUTCOME_SAME_CODE : OUTCOME_SAME_ACTIVE;

  bool has_equivalent =
      g_hash_table_contains(state->equivalents, GSIZE_TO_POINTER(job->equivalent));
  candidate->measurement = measurement_new((Measurement){.code = compiled->code->hash,
                                                         .equivalent = job->equivalent,
                                                         .bytes = compiled->code->bytes,
                                                         .stack = compiled->stack});
  state_add_measurement(state, candidate->measurement);
  /* A function that is never executed needs no run. */
  if (state->is_live && !state->is_executed)
    tuned_program_record(evaluator->tuned, state, candidate->measurement, MEASUREMENT_MEASURED, 0);
  return has_equivalent ? OUTCOME_EQUIVALENT_CODE : OUTCOME_MEASURED;
}

static EvaluationOutcome record_result(Evaluator *evaluator, Job *job) {
  Candidate *candidate = job->candidate;
  candidate->path_graph = g_steal_pointer(&job->path_graph);
  GHashTable *attempted = candidate->state->attempted;
  const Attempt *known = g_hash_table_lookup(attempted, hash_sequence(&candidate->sequence));
  if (known) {
    candidate->measurement = measurement_ref(known->measurement);
    candidate->active = known->active;
    return OUTCOME_SAME_ATTEMPTED;
  }
  evaluator->shared->counts.phases_applied += candidate->sequence.length;
  if (job->error) candidate->failure = g_strdup(job->error->message);
  EvaluationOutcome outcome = job->compiled ? record_code(evaluator, job) : OUTCOME_FAILED;
  Attempt attempt = {measurement_ref(candidate->measurement), candidate->active};
  g_hash_table_insert(attempted, hash_sequence(&candidate->sequence),
                      g_memdup2(&attempt, sizeof attempt));
  return outcome;
}

/* A forecast needs the code, even if the sequence is known. */
static bool needs_compiling(const Evaluator *evaluator, const Candidate *candidate) {
  if (candidate->measurement) return false;
  const Attempt *known =
      g_hash_table_lookup(candidate->state->attempted, hash_sequence(&candidate->sequence));
  return !known || (known->measurement && known->measurement->status == MEASUREMENT_UNMEASURED &&
                    forecast_applies(evaluator->context, candidate->state));
}

static bool recompile_candidates(Evaluator *evaluator, GPtrArray *candidates, GError **error) {
  g_autoptr(GArray) jobs = create_jobs(evaluator, candidates);
  /* These candidates have compiled before, so a failure means that a compiler process was killed.
   * It is retried once. */
  for (guint attempt = 0; attempt < 2; attempt++) {
    FOR_ELEMENTS (Job, job, jobs) {
      g_clear_error(&job->error);
      if (!job->compiled) submit_job(evaluator, job);
    }
    if (!pool_finish_batch(evaluator->context->runtime->pool, evaluator->is_cancellable, error))
      return false;
  }
  FOR_ELEMENTS (Job, job, jobs) {
    if (!job->compiled) {
      runtime_record_tool_failure(evaluator->context->runtime, job->error);
      return runtime_check_tools(evaluator->context->runtime, error);
    }
    if (!job->candidate->object) job->candidate->object = g_bytes_ref(job->compiled->output);
  }
  return true;
}

static bool retry_job(void *data, GError **error) {
  Job *job = data;
  g_clear_error(&job->error);
  run_compile_job(job);
  return job->compiled || error_set(error, ERROR_FAILED, "%s", job->error->message);
}

static void run_controlled_job(void *data) {
  Job *job = data;
  baselines_run_with_control(job->evaluator->baselines, job->candidate->state->module->definition,
                             retry_job, job, nullptr);
}

/* Determines whether the last failure in `jobs` is due to its sequence. The control experiment is
 * the function's chosen candidate, or the user's build if it has none yet. */
static bool check_compiler(Evaluator *evaluator, GArray *jobs, GError **error) {
  Job *failed = nullptr;
  FOR_ELEMENTS (Job, job, jobs) {
    if (job->error) failed = job;
  }
  if (!failed) return true;
  Runtime *runtime = evaluator->context->runtime;
  if (!failed->candidate->state->chosen) {
    pool_add(runtime->pool, (Task){run_controlled_job, failed, 0, 0});
    return pool_finish_batch(runtime->pool, evaluator->is_cancellable, error) &&
           runtime_check_tools(runtime, error);
  }
  g_autoptr(GPtrArray) control = g_ptr_array_new();
  g_ptr_array_add(control, failed->candidate->state->chosen);
  return recompile_candidates(evaluator, control, error);
}

bool compile_candidates(Evaluator *evaluator, GPtrArray *candidates, GError **error) {
  g_autoptr(GArray) jobs = create_jobs(evaluator, candidates);
  FOR_ELEMENTS (Job, job, jobs) {
    if (needs_compiling(evaluator, job->candidate)) submit_job(evaluator, job);
  }
  if (!pool_finish_batch(evaluator->context->runtime->pool, evaluator->is_cancellable, error) ||
      !check_compiler(evaluator, jobs, error))
    return false;
  FOR_ELEMENTS (Job, job, jobs) {
    if (job->candidate->measurement) continue;
    job->candidate->outcome = record_result(evaluator, job);
    evaluator->shared->counts.candidates++;
    evaluator->shared->counts.outcomes[job->candidate->outcome]++;
  }
  return true;
}

bool compile_missing_objects(Evaluator *evaluator, GPtrArray *candidates, GError **error) {
  g_autoptr(GPtrArray) missing = g_ptr_array_new();
  FOR_EACH (FunctionState, state, evaluator->tuned->states) {
    if (!state->chosen->object) g_ptr_array_add(missing, state->chosen);
  }
  for (guint i = 0; candidates && i < candidates->len; i++) {
    Candidate *candidate = candidates->pdata[i];
    if (!candidate->object && candidate != candidate->state->chosen)
      g_ptr_array_add(missing, candidate);
  }
  return recompile_candidates(evaluator, missing, error);
}
