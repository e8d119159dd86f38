#include "engine/search/select/selector.h"

#include "engine/search/context/objective.h"
#include "engine/search/program/pareto.h"
#include "engine/search/select/selection.h"

Selector *selector_new(TunedProgram *tuned) {
  return g_memdup2(&(Selector){tuned->context, tuned->baselines, tuned}, sizeof(Selector));
}

void selector_update_best_baseline(Selector *selector) {
  selector->baselines->best = nullptr;
  FOR_EACH (Program, build, selector->baselines->builds) {
    /* The levels of a compiler other than the backend's are alternatives only for single modules.
     */
    if (build->baseline.user_compiler && *build->baseline.level &&
        selector->context->compiler == COMPILER_LLVM)
      continue;
    ProgramMetrics metrics = program_get_metrics(selector->baselines, build);
    ProgramMetrics best = selector->baselines->best
                              ? program_get_metrics(selector->baselines, selector->baselines->best)
                              : metrics;
    /* On a tie, a level is preferred to the user's flags, because its label is more informative. */
    if (!selector->baselines->best || objective_prefers(selector->context, metrics, best) ||
        (selector->baselines->best == selector->baselines->user_build &&
         !objective_prefers(selector->context, best, metrics)))
      selector->baselines->best = build;
  }
}

void selector_choose_baseline(Selector *selector) {
  selector_update_best_baseline(selector);
  selector->context->objective.cost_reference = selector->estimate =
      program_get_metrics(selector->baselines, selector->baselines->best);
  selector->context->objective.working_weight = objective_get_search_weight(selector->context);
  FOR_EACH (ModuleState, module, selector->tuned->modules) {
    if (!module->baseline)
      module->baseline =
          find_cheapest_build(selector->tuned, module, selector->context->objective.cost_reference,
                              selector->context->objective.weight, -INFINITY);
  }
}

void selector_update_weights(Selector *selector) {
  g_autoptr(Selection) best =
      select_within_limit(selector->tuned, objective_get_search_weight(selector->context),
                          selector->context->objective.max_bytes);
  selector->context->objective.cost_reference = selector->estimate = best->metrics;
  selector->context->objective.working_weight = best->weight;
  /* The published fitness function is relative to the unoptimized program. */
  if (selector->context->objective.unoptimized.bytes)
    selector->context->objective.cost_reference = selector->context->objective.unoptimized;
  FOR_EACH (FunctionState, state, selector->tuned->states) {
    state->weights = objective_get_weights(selector->context, state->weight);
    if (!context_shares_sequences(selector->context))
      state_choose_candidate(state, pareto_find_cheapest(state, state->weights));
  }
}
