/* Each step either breeds and compiles the next generation of some groups, or runs pending
 * candidates. Groups advance independently until they need a run; under hybrid granularity they
 * share it.
 *
 * Under a generation limit every group gets the same number of generations, and nothing here
 * depends on the clock or the number of jobs. Otherwise groups are prioritized by expected gain per
 * unit of work, and breeding alternates with a few runs. Candidates that do not fit wait, which
 * keeps the runs full. */
#include "engine/search/evolve/schedule.h"

#include "engine/search/evolve/deferred_runs.h"
#include "engine/search/evolve/population.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/loop_profile.h"
#include "engine/search/measure/simulate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/forecast.h"
#include "engine/search/program/function_state.h"

/* Estimated CPU milliseconds. */
static const double STEP_WORK = 600, RUN_STEP_WORK_MAX = 2000;

/* A group does not breed if its priority is below this share of that of a group that awaits a
 * run. */
static const double YIELD_SHARE = 0.4;
enum { RUNS_PER_JOB = 2, SHORT_STEP_COUNT = 12 };

/* How deferred runs share the time with compilations. */
static const double COMPILE_TIME_PER_RUN_TIME = 0.6;

/* Without a budget, the search ends when no group has gained for this many generations. */
enum { STALL_GENERATIONS = 40 };

static bool is_group_finished(const SequenceSearch *sequences, const Group *group) {
  if (sequences->generation_limit) return group->state.generation >= sequences->generation_limit;
  return !sequences->context->settings->seconds && group->state.stalled >= STALL_GENERATIONS;
}

bool schedule_is_done(const SequenceSearch *sequences) {
  FOR_EACH (Group, group, sequences->groups) {
    if (!is_group_finished(sequences, group)) return false;
  }
  return true;
}

guint schedule_get_generation(const SequenceSearch *sequences) {
  guint64 most = 0, sum = 0;
  FOR_EACH (Group, group, sequences->groups) {
    most = MAX(most, group->state.generation);
    sum += group->state.generation;
  }
  return sequences->generation_limit ? sum / MAX(sequences->groups->len, 1) : most;
}

static double estimate_generation_work(const SequenceSearch *sequences, const Group *group) {
  double work = 0;
  FOR_EACH (FunctionState, state, group->states) {
    work += state_estimate_work(state);
  }
  return work * sequences->algorithm->child_count;
}

typedef struct {
  Group *group;
  double priority;
} ReadyGroup;

static int compare_priority_descending(const void *a, const void *b) {
  return COMPARE(((const ReadyGroup *)b)->priority, ((const ReadyGroup *)a)->priority);
}

/* The expected gain of a generation: the recent average, plus a share of the group's cost that
 * decreases with its generations, and as its children repeat known code. */
static double estimate_gain(const Group *group) {
  const GroupState *state = &group->state;
  double novelty = 1.02 - state->known_code_share;
  return state->recent_gain + (0.1 * novelty * novelty * group_get_cost(group) /
                               (2 + state->generation + (2.0 * state->stalled)));
}

static bool is_adaptive(const SequenceSearch *sequences) {
  return !sequences->generation_limit &&
         feature_is_enabled(sequences->context->constraints.disabled, FEATURE_ADAPTIVE_SCHEDULING);
}

static double get_priority(const SequenceSearch *sequences, const Group *group) {
  return is_adaptive(sequences) ? estimate_gain(group) / estimate_generation_work(sequences, group)
                                : -(double)group->state.generation;
}

/* The groups that may breed now, in descending priority. */
static GArray *list_ready_groups(const SequenceSearch *sequences) {
  guint lagging = G_MAXUINT;
  double least = -INFINITY;
  FOR_EACH (Group, group, sequences->groups) {
    if (!group->open->len) continue;
    lagging = MIN(lagging, group->state.generation);
    if (is_adaptive(sequences)) least = fmax(least, YIELD_SHARE * get_priority(sequences, group));
  }
  GArray *ready_groups = g_array_new(false, false, sizeof(ReadyGroup));
  FOR_EACH (Group, group, sequences->groups) {
    if (group->open->len || is_group_finished(sequences, group)) continue;
    /* Functions that are never executed need no runs, so they are held to the slowest group's
     * pace. */
    if (sequences->generation_limit && !group_is_executed(group) &&
        group->state.generation > lagging)
      continue;
    ReadyGroup ready = {group, get_priority(sequences, group)};
    if (ready.priority >= least) g_array_append_val(ready_groups, ready);
  }
  g_array_sort(ready_groups, compare_priority_descending);
  return ready_groups;
}

static bool breed_groups(SequenceSearch *sequences, GPtrArray *groups, GError **error) {
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  FOR_EACH (Group, group, groups) {
    group_breed(sequences, group);
    group_propose(sequences, group, candidates);
  }
  if (!compile_candidates(sequences->evaluator, candidates, error)) return false;
  FOR_EACH (Group, group, groups) {
    group_settle(sequences, group);
  }
  return true;
}

static bool breed_ready_groups(SequenceSearch *sequences, GArray *ready_groups, GError **error) {
  /* The first steps are short, so that few functions start before there are winners. */
  bool is_short = sequences->algorithm->tries_winners && sequences->step_count < SHORT_STEP_COUNT;
  double work = is_short ? STEP_WORK / 5 : STEP_WORK;
  /* Compiling for about as long as the runs take yields enough candidates to fill them. */
  if (!sequences->generation_limit)
    work = fmax(work * sequences->context->runtime->job_count / 2,
                sequences->defers_runs
                    ? 0
                    : estimate_run_work(sequences->evaluator) * sequences->algorithm->child_count);
  g_autoptr(GPtrArray) groups = g_ptr_array_new();
  FOR_ELEMENTS (ReadyGroup, ready, ready_groups) {
    if (work <= 0) break;
    work -= estimate_generation_work(sequences, ready->group);
    g_ptr_array_add(groups, ready->group);
  }
  return breed_groups(sequences, groups, error);
}

static bool shares_runs(const SequenceSearch *sequences) {
  return sequences->context->constraints.granularity == GRANULARITY_HYBRID ||
         sequences->context->constraints.granularity == GRANULARITY_LOOP;
}

/* If runs are not shared, each holds one chromosome of one group. */
static void add_group_runs(const SequenceSearch *sequences, const Group *group, GPtrArray *runs,
                           guint limit) {
  guint first = 0;
  for (guint i = 0; i < group->candidates->len; i++) {
    if (!shares_runs(sequences) && i % group->states->len == 0) first = runs->len;
    if (first < limit && candidate_needs_run(sequences->context, group->candidates->pdata[i]) &&
        !schedule_defers_run(sequences->context, group->candidates, i))
      add_to_runs(runs, group->candidates->pdata[i], first, limit);
  }
}

/* The published hybrid search runs only when every function has a candidate to measure. At least
 * two runs are allowed, to use a second core. */
static guint get_run_limit(const SequenceSearch *sequences) {
  guint limit =
      (guint)fmax(2, RUN_STEP_WORK_MAX / fmax(estimate_run_work(sequences->evaluator), 1));
  if (!shares_runs(sequences)) return limit;
  if (!sequences->generation_limit) return RUNS_PER_JOB * sequences->context->runtime->job_count;
  FOR_EACH (Group, group, sequences->groups) {
    g_autoptr(GPtrArray) runs = OWNING_ARRAY(g_hash_table_unref);
    add_group_runs(sequences, group, runs, limit);
    if (runs->len) limit = MAX(runs->len, 2);
  }
  return limit;
}

static bool run_pending_candidates(SequenceSearch *sequences, GError **error) {
  g_autoptr(GPtrArray) runs = OWNING_ARRAY(g_hash_table_unref);
  guint limit = get_run_limit(sequences);
  FOR_EACH (Group, group, sequences->groups) {
    add_group_runs(sequences, group, runs, limit);
  }
  if (!simulate_runs(sequences->evaluator, runs, error)) return false;
  FOR_EACH (Group, group, sequences->groups) {
    group_settle(sequences, group);
  }
  return true;
}

static bool has_pending_candidates(const SequenceSearch *sequences) {
  FOR_EACH (Group, group, sequences->groups) {
    if (group->open->len) return true;
  }
  return false;
}

static bool run_deferring_step(SequenceSearch *sequences, GArray *ready_groups, GError **error) {
  double start_time = runtime_get_time(sequences->context->runtime);
  if (start_time < sequences->next_run_time || !sequences->bred_last_step) {
    sequences->bred_last_step = true;
    profile_loops(sequences->evaluator);
    return breed_ready_groups(sequences, ready_groups, error);
  }
  sequences->bred_last_step = false;
  if (!deferred_runs_execute(sequences, get_long_run_count(sequences->evaluator), error))
    return false;
  double end_time = runtime_get_time(sequences->context->runtime);
  sequences->next_run_time = end_time + (COMPILE_TIME_PER_RUN_TIME * (end_time - start_time));
  return true;
}

bool schedule_run_step(SequenceSearch *sequences, GError **error) {
  g_autoptr(GArray) ready_groups = list_ready_groups(sequences);
  sequences->defers_runs = shares_runs(sequences) && has_long_runs(sequences->evaluator) &&
                           !has_pending_candidates(sequences);
  if (sequences->defers_runs) return run_deferring_step(sequences, ready_groups, error);
  bool runs_due =
      !sequences->generation_limit && (sequences->bred_last_step || !shares_runs(sequences));
  sequences->bred_last_step = ready_groups->len && !(runs_due && has_pending_candidates(sequences));
  if (!sequences->bred_last_step) return run_pending_candidates(sequences, error);
  profile_loops(sequences->evaluator);
  return breed_ready_groups(sequences, ready_groups, error);
}

static bool run_generation(SequenceSearch *sequences, GError **error) {
  if (!breed_groups(sequences, sequences->groups, error)) return false;
  while (has_pending_candidates(sequences))
    if (!run_pending_candidates(sequences, error)) return false;
  return true;
}

/* Among candidates with a forecast only the cheapest can win, and one run gives a path profile for
 * all candidates with the same control flow. */
bool schedule_defers_run(const Context *context, const GPtrArray *candidates, guint index) {
  const Candidate *candidate = candidates->pdata[index];
  if (!candidate->path_graph) return false;
  bool has_forecast = forecast_cycles(candidate, &(double){0});
  double cost = candidate_get_cost(candidate, candidate->state->weights);
  for (guint i = 0; i < candidates->len; i++) {
    const Candidate *other = candidates->pdata[i];
    if (i == index || other->state != candidate->state || !other->path_graph) continue;
    if (has_forecast ? !forecast_cycles(other, &(double){0})
                     : other->path_graph->cfg_hash != candidate->path_graph->cfg_hash)
      continue;
    double others = candidate_get_cost(other, other->state->weights);
    if ((others < cost || (others == cost && i < index)) && candidate_needs_run(context, other))
      return true;
  }
  return false;
}

bool search_states(const SequenceSearch *base, Evaluator *evaluator, const GPtrArray *states,
                   guint generations, GError **error) {
  g_autoptr(GPtrArray) groups = OWNING_ARRAY(group_free);
  SequenceSearch sequences = *base;
  sequences.tuned = evaluator->tuned;
  sequences.evaluator = evaluator;
  sequences.groups = groups;
  sequences.observer = nullptr;
  sequences.defers_runs = false;
  FOR_EACH (FunctionState, state, states) {
    g_autoptr(GPtrArray) members = OWNING_ARRAY(state_unref);
    g_ptr_array_add(members, state_ref(state));
    g_ptr_array_add(groups, group_new(&sequences, members));
  }
  for (guint i = 0; i < generations; i++)
    if (!run_generation(&sequences, error)) return false;
  return true;
}
