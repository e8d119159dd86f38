#include "engine/search/plan/plan_search.h"

PlanSearch *plan_search_new(SequenceSearch *sequences, Selector *selector) {
  PlanSearch *planner = g_new(PlanSearch, 1);
  *planner = (PlanSearch){sequences->context,
                          sequences->baselines,
                          sequences->tuned,
                          sequences->evaluator,
                          selector,
                          sequences,
                          .branch_weights = g_new0(Plan *, sequences->context->modules->len),
                          .isolations = g_new0(Plan *, sequences->context->modules->len),
                          .tried_decisions = g_hash_table_new(nullptr, nullptr),
                          .is_fixed = sequences->algorithm->light_plans_only};
  return planner;
}

static void clear_plan_inputs(PlanSearch *planner) {
  g_clear_pointer(&planner->start_recipe, recipe_free);
  for (guint i = 0; i < planner->context->modules->len; i++) {
    g_clear_pointer(&planner->branch_weights[i], plan_free);
    g_clear_pointer(&planner->isolations[i], plan_free);
  }
}

void plan_search_free(PlanSearch *planner) {
  clear_plan_inputs(planner);
  g_free((void *)planner->branch_weights);
  g_free((void *)planner->isolations);
  g_hash_table_unref(planner->tried_decisions);
  g_free(planner);
}

void plan_search_restart(PlanSearch *planner) {
  if (planner->is_fixed) return;
  planner->progress = (PlanProgress){.template_count = 1,
                                     .trial_count = MIN(planner->progress.trial_count, 1),
                                     .penalty_factor = planner->progress.penalty_factor};
  g_hash_table_remove_all(planner->tried_decisions);
  clear_plan_inputs(planner);
}
