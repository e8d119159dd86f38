#include "engine/search/measure/evaluate.h"

#include "engine/search/measure/compile.h"
#include "engine/search/measure/simulate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/pareto.h"

bool evaluate_candidates(Evaluator *evaluator, GPtrArray *candidates, bool all, GError **error) {
  if (!compile_candidates(evaluator, candidates, error)) return false;
  /* With long runs, each function's first candidates get one step, and the others stay unmeasured.
   */
  bool is_limited = !all && has_long_runs(evaluator);
  for (bool repeats = true; repeats;) {
    g_autoptr(GPtrArray) runs = OWNING_ARRAY(g_hash_table_unref);
    FOR_EACH (Candidate, candidate, candidates) {
      bool unmeasured =
          candidate->measurement && candidate->measurement->status == MEASUREMENT_UNMEASURED;
      if (all ? unmeasured : candidate_needs_run(evaluator->context, candidate))
        add_to_runs(runs, candidate, 0, is_limited ? get_long_run_count(evaluator) : G_MAXUINT);
    }
    repeats = runs->len && !is_limited;
    if (runs->len && !simulate_runs(evaluator, runs, error)) return false;
    FOR_EACH (Candidate, candidate, candidates) {
      pareto_insert(evaluator->context, candidate);
      state_choose_candidate(candidate->state,
                             pareto_find_cheapest(candidate->state, candidate->state->weights));
    }
  }
  return true;
}
