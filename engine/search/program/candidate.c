#include "engine/search/program/candidate.h"

#include "engine/search/program/forecast.h"

Candidate *candidate_new(const Context *context, FunctionState *state, const Sequence *sequence) {
  Candidate *candidate = g_rc_box_new0(Candidate);
  candidate->state = state;
  candidate->sequence = *sequence;
  if (state->function_module->flags & FUNCTION_MODULE_FIXED) return candidate;
  features_enforce(context->constraints.disabled, &candidate->sequence);
  pins_enforce(context->constraints.pins, state->source->name, state->function_module->name,
               &candidate->sequence);
  return candidate;
}

static void clear_candidate(void *data) {
  Candidate *candidate = data;
  measurement_unref(candidate->measurement);
  g_bytes_unref(candidate->object);
  path_graph_free(candidate->path_graph);
  g_free(candidate->failure);
}

Candidate *candidate_ref(Candidate *candidate) { return g_rc_box_acquire(candidate); }

void candidate_unref(Candidate *candidate) {
  if (candidate) g_rc_box_release_full(candidate, clear_candidate);
}

Sequence candidate_trim_sequence(const Context *context, const Candidate *candidate) {
  Sequence trimmed = candidate->sequence;
  bool pinned = state_is_pinned(context, candidate->state);
  for (guint i = trimmed.length; i-- > 0;) {
    if (phase_set_has(&candidate->active, i)) continue;
    Sequence shorter = trimmed;
    sequence_remove(&shorter, i);
    if (!pinned || state_satisfies_pins(context, candidate->state, &shorter)) trimmed = shorter;
  }
  return trimmed;
}

bool candidate_has_failed(const Candidate *candidate) {
  return !candidate->measurement || candidate->measurement->status == MEASUREMENT_FAILED;
}

/* Sets `cycles`, before the state's `scale`, from a measurement or a forecast. Returns false if
 * there is neither. */
static bool get_known_cycles(const Candidate *candidate, double *cycles) {
  const Measurement *measurement = candidate->measurement;
  if (measurement->status != MEASUREMENT_MEASURED)
    measurement = state_find_equivalent(candidate->state, measurement);
  if (measurement) *cycles = (double)measurement->cycles;
  return measurement || forecast_cycles(candidate, cycles);
}

double candidate_get_cycles(const Candidate *candidate) {
  double cycles = 0;
  if (!get_known_cycles(candidate, &cycles))
    cycles = (double)candidate->state->chosen->measurement->cycles;
  return cycles * candidate->state->scale;
}

static double compute_cost(const Candidate *candidate, double cycles, CostWeights weights) {
  return cost_weights_apply(weights, candidate->measurement->bytes, cycles) +
         (candidate->state->function->stack_multiplier * weights.stack *
          candidate->measurement->stack);
}

double candidate_get_cost_without_stack(const Candidate *candidate, CostWeights weights) {
  weights.stack = 0;
  return candidate_get_cost(candidate, weights);
}

double candidate_get_cost(const Candidate *candidate, CostWeights weights) {
  return candidate_has_failed(candidate)
             ? INFINITY
             : compute_cost(candidate, candidate_get_cycles(candidate), weights);
}

/* Whether the candidate would join its function's front with these `cycles`. */
static bool extends_front(const Candidate *candidate, double cycles) {
  FOR_EACH (Candidate, other, candidate->state->front) {
    if (other->measurement->bytes <= candidate->measurement->bytes &&
        candidate_get_cycles(other) <= cycles)
      return false;
  }
  return true;
}

bool candidate_has_price(const Candidate *candidate) {
  const FunctionState *state = candidate->state;
  /* If cycles only break ties, a candidate of equal size does not justify a run. */
  return get_known_cycles(candidate, &(double){0}) ||
         state->weights.cycle * candidate_get_cycles(state->chosen) < state->weights.byte / 2;
}

bool candidate_needs_run(const Context *context, const Candidate *candidate) {
  const FunctionState *state = candidate->state;
  if (!candidate->measurement || candidate->measurement->status != MEASUREMENT_UNMEASURED)
    return false;
  if (!state->front->len) return true;
  bool known = get_known_cycles(candidate, &(double){0});
  if (!known && !feature_is_enabled(context->constraints.disabled, FEATURE_PRUNING)) return true;
  double best = candidate_get_cost(state->chosen, state->weights);
  double cycles =
      candidate_get_cycles(candidate) / (candidate_has_price(candidate) ? 1 : SPEEDUP_MAX);
  /* A byte limit may rule out the knee, so the smaller part of the front is needed too. */
  if (state->weights.seeks_knee && context->objective.max_bytes &&
      candidate->measurement->bytes < state->chosen->measurement->bytes &&
      extends_front(candidate, cycles))
    return true;
  return compute_cost(candidate, cycles, state->weights) < best;
}
