/* Plans are searched before sequences: first the backend's plan templates, then single inlining
 * decisions. Inlining is revisited whenever the sequence search stalls. */
#include "engine/search/plan/planning.h"

#include "engine/search/evolve/population.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/plan/branch_weights.h"
#include "engine/search/plan/inlining.h"
#include "engine/search/plan/lto_scope.h"
#include "engine/search/plan/plans.h"
#include "engine/search/plan/stack_repair.h"
#include "engine/search/plan/trial.h"
#include "engine/search/program/candidate.h"

/* Planning's share of a time budget. Without a budget, TRIALS_MAX applies. */
static const double TIME_SHARE = 0.3;
enum { TRIALS_MAX = 40 };

/* Inlining is revisited when the groups, weighted by cost, have had no gain for
 * STALLED_GENERATIONS. Trials are REVISIT_STEPS apart, and each searches for REVISIT_GENERATIONS.
 */
enum { STALLED_GENERATIONS = 10, REVISIT_STEPS = 8, REVISIT_GENERATIONS = 16 };

/* Null if the module has fewer templates. */
static Plan *create_template_plan(const PlanSearch *planner, const ModuleState *module,
                                  guint index) {
  const Backend *backend = planner->context->backend;
  bool is_lto = module->first_source->in_lto_module && backend->lto_plan_templates;
  const PlanTemplate *templates = is_lto ? backend->lto_plan_templates : backend->plan_templates;
  guint count = is_lto ? backend->lto_plan_template_count : backend->plan_template_count;
  return index < count ? plan_from_template(planner, module, &templates[index]) : nullptr;
}

/* Step 0 tries the start recipe, and step n the backend's nth template. */
static bool try_plans(PlanSearch *planner, guint step, bool *any, GError **error) {
  if (step && !measure_branch_weights(planner, error)) return false;
  g_autoptr(GPtrArray) plans = OWNING_ARRAY(plan_free);
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    Plan *plan = !module->is_tunable ? nullptr
                 : step              ? create_template_plan(planner, module, step - 1)
                                     : plan_from_recipe(planner, module);
    if (plan) plan_add_required_directives(planner, module, plan);
    *any |= plan != nullptr;
    g_ptr_array_add(plans, plan);
  }
  if (!*any) return true;
  return try_plans_and_adopt(planner,
                             &(TrialConfig){(Plan **)plans->pdata,
                                            step ? nullptr : planner->start_recipe,
                                            .is_cancellable = true},
                             error);
}

/* Sets each function's `batch_length` and the objective's `unoptimized`. */
static bool measure_unoptimized(PlanSearch *planner, GError **error) {
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  FOR_EACH (FunctionState, state, planner->tuned->states) {
    state->batch_length = phase_set_count(&state->chosen->active);
    if (state_is_tuned(state))
      g_ptr_array_add(candidates,
                      candidate_new(planner->context, state,
                                    &(Sequence){.compiler = planner->context->compiler}));
  }
  if (!evaluate_candidates(planner->evaluator, candidates, true, error)) return false;
  FOR_EACH (Candidate, candidate, candidates) {
    const Candidate *counted =
        candidate_has_failed(candidate) ? candidate->state->chosen : candidate;
    planner->context->objective.unoptimized.bytes += counted->measurement->bytes;
    planner->context->objective.unoptimized.cycles +=
        (guint64)fmax(candidate_get_cycles(counted), 0);
  }
  return true;
}

static bool finish_planning(PlanSearch *planner, GError **error) {
  planner->progress.done = true;
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (!module->is_tunable || planner->tuned->planned[module->index] ||
        remove_source_from_lto(planner, module->failing_source, module->plan_failure))
      continue;
    runtime_report_notice(planner->context->runtime, "info",
                          "%s is not tuned, as it cannot be compiled function by function: %s",
                          module->name, module->plan_failure ?: "no plan applies");
  }
  return !planner->sequences->algorithm->relative_to_unoptimized ||
         measure_unoptimized(planner, error);
}

static bool has_unplanned_module(const PlanSearch *planner) {
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (module->is_tunable && !planner->tuned->planned[module->index]) return true;
  }
  return false;
}

/* One template is always tried on the modules that the start recipe leaves without a plan. */
static bool has_planning_budget(const PlanSearch *planner) {
  const PlanProgress *progress = &planner->progress;
  if (!progress->trial_count || (progress->template_count == 1 && has_unplanned_module(planner)))
    return true;
  if (planner->sequences->generation_limit)
    return progress->trial_count <= MIN(planner->sequences->generation_limit / 2, TRIALS_MAX);
  if (!planner->context->settings->seconds) return progress->trial_count < TRIALS_MAX;
  double expected = progress->seconds * (progress->trial_count + 1) / progress->trial_count;
  return expected < TIME_SHARE * planner->context->settings->seconds;
}

/* A template that only adds options changes few functions, so its trial is comparatively cheap. */
static bool may_add_options(const PlanSearch *planner) {
  const PlanProgress *progress = &planner->progress;
  return progress->template_count &&
         progress->template_count <= planner->context->backend->plan_template_count &&
         planner->context->backend->plan_templates[progress->template_count - 1].pipeline ==
             BASE_COUNT &&
         !planner->sequences->generation_limit &&
         progress->seconds < TIME_SHARE * planner->context->settings->seconds;
}

static bool try_next_plans(PlanSearch *planner, bool *any, GError **error) {
  PlanProgress *progress = &planner->progress;
  const Backend *backend = planner->context->backend;
  bool has_budget = has_planning_budget(planner);
  for (; !*any && progress->template_count <=
                      MAX(backend->plan_template_count, backend->lto_plan_template_count);
       progress->template_count++)
    if ((has_budget || may_add_options(planner)) &&
        !try_plans(planner, progress->template_count, any, error))
      return false;
  return *any || !has_budget ||
         !feature_is_enabled(planner->context->constraints.disabled, FEATURE_INLINING) ||
         try_inlining_decisions(planner, 0, true, any, error);
}

static bool sequences_have_stalled(const PlanSearch *planner) {
  double stalled = 0, fitness = 0;
  FOR_EACH (Group, group, planner->sequences->groups) {
    stalled += group_get_cost(group) * group->state.stalled;
    fitness += group_get_cost(group);
  }
  return stalled > STALLED_GENERATIONS * fitness;
}

bool planning_revisit_inlining(PlanSearch *planner, GError **error) {
  if (!feature_is_enabled(planner->context->constraints.disabled, FEATURE_INLINING) ||
      !feature_is_enabled(planner->context->constraints.disabled, FEATURE_INTERLEAVING) ||
      context_shares_sequences(planner->context) || planner->sequences->defers_runs ||
      planner->sequences->step_count < planner->progress.revisited + REVISIT_STEPS ||
      !sequences_have_stalled(planner))
    return true;
  bool any = false;

  bool tried = try_inlining_decisions(planner, REVISIT_GENERATIONS, true, &any, error);

  planner->progress.revisited = planner->sequences->step_count;
  if (tried) form_groups(planner->sequences);
  return tried;
}

bool planning_run_step(PlanSearch *planner, GError **error) {
  double start = runtime_get_time(planner->context->runtime);
  bool any = false;

  if (!try_next_plans(planner, &any, error)) return false;
  planner->progress.seconds += runtime_get_time(planner->context->runtime) - start;
  planner->progress.trial_count += any;
  bool needs_repair =
      !any || (planner->progress.trial_count == 1 && has_whole_program_stack(planner));
  if (needs_repair && !repair_stack(planner, REPAIR_IMMEDIATELY, nullptr, error)) return false;
  if (!any && !finish_planning(planner, error)) return false;
  selector_update_weights(planner->selector);
  form_groups(planner->sequences);
  return true;
}
