#include "engine/search/program/pareto.h"

#include "engine/search/program/candidate.h"

static bool dominates(const Context *context, const Measurement *a, const Measurement *b) {
  return a->bytes <= b->bytes && a->cycles <= b->cycles &&
         (a->stack <= b->stack || !context->project->bare_metal);
}

static guint count_genes(const Candidate *candidate) {
  guint count =
      phase_set_count(&candidate->active) + (2 * sequence_option_count(&candidate->sequence));
  return count + loop_genes_count(candidate->sequence.loops) +
         ir_edits_count(candidate->sequence.ir_edits);
}

/* Of two sequences that measure the same, the one with fewer genes is retained. */
static void add_unless_dominated(const Context *context, GPtrArray *front, Candidate *candidate) {
  FOR_EACH (Candidate, other, front) {
    if (dominates(context, other->measurement, candidate->measurement) &&
        (!dominates(context, candidate->measurement, other->measurement) ||
         count_genes(other) <= count_genes(candidate)))
      return;
  }
  g_ptr_array_add(front, candidate_ref(candidate));
  for (guint i = front->len - 1; i-- > 0;)
    if (dominates(context, candidate->measurement, ((Candidate *)front->pdata[i])->measurement))
      g_ptr_array_remove_index(front, i);
}

void pareto_insert(const Context *context, Candidate *candidate) {
  if (!candidate->measurement || candidate->measurement->status != MEASUREMENT_MEASURED) return;
  FunctionState *state = candidate->state;
  bool satisfies_pins = state_satisfies_pins(context, state, &candidate->sequence);
  add_unless_dominated(context, satisfies_pins ? state->front : state->pinned_out, candidate);
}

void pareto_rebuild(const Context *context, FunctionState *state) {
  g_autoptr(GPtrArray) front = g_steal_pointer(&state->front);
  g_autoptr(GPtrArray) pinned_out = g_steal_pointer(&state->pinned_out);
  state->front = OWNING_ARRAY(candidate_unref);
  state->pinned_out = OWNING_ARRAY(candidate_unref);
  FOR_EACH (Candidate, candidate, front) {
    pareto_insert(context, candidate);
  }
  FOR_EACH (Candidate, candidate, pinned_out) {
    pareto_insert(context, candidate);
  }
}

Candidate *pareto_find_cheapest(const FunctionState *state, CostWeights weights) {
  Candidate *best = nullptr;
  FOR_EACH (Candidate, candidate, state->front) {
    if (!best || candidate_get_cost(candidate, weights) < candidate_get_cost(best, weights))
      best = candidate;
  }
  return best ? best : state->chosen;
}

void state_choose_candidate(FunctionState *state, Candidate *candidate) {
  candidate_ref(candidate);
  candidate_unref(state->chosen);
  state->chosen = candidate;
}
