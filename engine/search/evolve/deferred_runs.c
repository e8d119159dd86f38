#include "engine/search/evolve/deferred_runs.h"

#include "engine/search/measure/simulate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/pareto.h"

/* Queue lengths below which a candidate without a price is added. Seeds win more often than
 * mutations that change the control flow. */
enum { MUTATION_QUEUE_LENGTH = 3, SEED_QUEUE_LENGTH = 6, QUEUE_LENGTH_MAX = 12 };

enum { POPULATION_MAX = 8 };

static guint count_same_graph(const GPtrArray *candidates, const Candidate *candidate) {
  guint count = 0;
  FOR_EACH (Candidate, other, candidates) {
    count += other->path_graph && candidate->path_graph &&
             other->path_graph->cfg_hash == candidate->path_graph->cfg_hash;
  }
  return count;
}

/* Drops the candidates that can no longer win. Of those with a price, only the cheapest remains,
 * and it comes first. */
static void prune_queue(const Context *context, GPtrArray *queue) {
  g_autoptr(GPtrArray) priced = OWNING_ARRAY(candidate_unref);
  Candidate *cheapest = nullptr;
  for (guint i = queue->len; i-- > 0;) {
    Candidate *candidate = queue->pdata[i];
    if (!candidate_needs_run(context, candidate)) {
      g_ptr_array_remove_index(queue, i);
    } else if (candidate_has_price(candidate)) {
      g_ptr_array_add(priced, g_ptr_array_steal_index(queue, i));
      CostWeights weights = candidate->state->weights;
      if (!cheapest ||
          candidate_get_cost(candidate, weights) <= candidate_get_cost(cheapest, weights))
        cheapest = candidate;
    }
  }
  if (cheapest) g_ptr_array_insert(queue, 0, candidate_ref(cheapest));
}

void deferred_runs_add_candidates(const SequenceSearch *sequences, Group *group) {
  GPtrArray *queue = group->deferred;
  for (guint i = 0; i < group->candidates->len; i++) {
    Candidate *candidate = group->candidates->pdata[i];
    if (!candidate_needs_run(sequences->context, candidate)) continue;
    bool is_seed = g_array_index(group->open, Chromosome, i).origin == ORIGIN_SEED;
    /* One run of a frequent control flow graph gives many later candidates a forecast. */
    bool is_frequent = !is_seed && count_same_graph(group->candidates, candidate) > 1;
    if (candidate_has_price(candidate))
      g_ptr_array_add(queue, candidate_ref(candidate));
    else if (!count_same_graph(queue, candidate) &&
             queue->len < (is_seed || is_frequent ? QUEUE_LENGTH_MAX : MUTATION_QUEUE_LENGTH))
      g_ptr_array_insert(queue, is_frequent ? 0 : -1, candidate_ref(candidate));
  }
  prune_queue(sequences->context, queue);
}

bool deferred_runs_have_room(const Group *group) {
  return group->deferred->len < SEED_QUEUE_LENGTH;
}

/* Replaces the estimate of the candidate's chromosome by its measurement. */
static void correct_population(Group *group, const Candidate *candidate) {
  const Measurement *measurement = candidate->measurement;
  for (guint i = group->population->len; i-- > 0;)
    if (g_array_index(group->population, Chromosome, i).code == measurement->code)
      g_array_remove_index(group->population, i);
  if (candidate_has_failed(candidate)) return;
  Chromosome chromosome = {
      .sequence = candidate->sequence, .origin = ORIGIN_ELITE, .outcome = candidate->outcome};
  chromosome_add_candidate(&chromosome, candidate, candidate_get_cycles(candidate));
  g_array_append_val(group->population, chromosome);
  group_sort(group, group->population);
  g_array_set_size(group->population, MIN(group->population->len, POPULATION_MAX));
}

bool deferred_runs_execute(SequenceSearch *sequences, guint run_count, GError **error) {
  g_autoptr(GPtrArray) runs = OWNING_ARRAY(g_hash_table_unref);
  FOR_EACH (Group, group, sequences->groups) {
    prune_queue(sequences->context, group->deferred);
    FOR_EACH (Candidate, candidate, group->deferred) {
      add_to_runs(runs, candidate, 0, run_count);
    }
  }
  if (runs->len && !simulate_runs(sequences->evaluator, runs, error)) return false;
  FOR_EACH (Group, group, sequences->groups) {
    FOR_EACH (Candidate, candidate, group->deferred) {
      if (candidate->measurement->status == MEASUREMENT_UNMEASURED) continue;
      FunctionState *state = candidate->state;
      pareto_insert(sequences->context, candidate);
      state_choose_candidate(state, pareto_find_cheapest(state, state->weights));
      correct_population(group, candidate);
    }
    prune_queue(sequences->context, group->deferred);
  }
  return true;
}
