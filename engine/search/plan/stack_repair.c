#include "engine/search/plan/stack_repair.h"

#include "engine/search/evolve/population.h"
#include "engine/search/plan/lto_scope.h"
#include "engine/search/plan/plans.h"
#include "engine/search/plan/stack_directives.h"
#include "engine/search/plan/trial.h"
#include "engine/search/program/candidate.h"
#include "engine/search/select/calibration.h"
#include "engine/search/select/frames.h"
#include "engine/search/select/stack.h"

enum { PENALTY_FACTOR_MAX = 40, TRIALS_MAX = 20, TRIALS_PER_LEVEL = 3, CALIBRATIONS_MAX = 2 };

static guint32 escalate_penalty(guint32 factor) { return (factor * 8) + 4; }

static GPtrArray *list_user_level_plans(const PlanSearch *planner, const GPtrArray *violations) {
  GPtrArray *plans = OWNING_ARRAY(plan_free);
  g_ptr_array_set_size(plans, (int)planner->tuned->modules->len);
  if (plan_requires_light_pipeline(planner)) return plans;
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      const ModuleState *module = planner->tuned->modules->pdata[frame->module];
      if (planner->tuned->planned[module->index] && !plans->pdata[frame->module])
        plans->pdata[frame->module] = plan_from_user_level(planner, module);
    }
  }
  return plans;
}

/* A violation that remains in a module of several sources reverts them all, so such a module takes
 * its repair at any cost. `adopted` is set if any plan has changed. */
static bool try_repair_plans(PlanSearch *planner, const GPtrArray *plans, bool *adopted,
                             GError **error) {
  bool any = false;
  FOR_EACH (Plan, plan, plans) {
    any |= plan != nullptr;
  }
  if (!any) return true;
  g_autoptr(Trial) trial =
      trial_new(planner, &(TrialConfig){.plans = (Plan **)plans->pdata}, error);
  if (!trial) return false;
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (module->first_source->in_lto_module) trial->before[module->index] = INFINITY;
  }
  if (!trial_adopt(planner, trial, error)) return false;
  for (guint i = 0; i < plans->len; i++)
    *adopted |= plans->pdata[i] && planner->tuned->planned[i] == trial->planned_modules->pdata[i];
  return true;
}

static Selection *select_chosen(const TunedProgram *tuned) {
  Selection *selection = selection_new(tuned, 0, (ProgramMetrics){});
  FOR_EACH (ModuleState, module, tuned->modules) {
    if (!tuned->planned[module->index]) selection->baseline[module->index] = module->baseline;
  }
  FOR_EACH (FunctionState, state, tuned->states) {
    selection_choose(selection, state->chosen);
  }
  return selection;
}

/* LLVM's LTO makes functions that hold most of the program, and the candidate with a smaller frame
 * may cost far more than a call would. */
static bool is_shrinking_costly(const PlanSearch *planner, const Selection *selection) {
  static constexpr double LOSS_SHARE_MAX = 0.02;
  if (!has_whole_program_stack(planner) || frames_need_calibration(planner->context)) return false;
  double chosen_cost = 0, selected_cost = 0;
  FOR_EACH (FunctionState, state, planner->tuned->states) {
    if (!state->is_live) continue;
    chosen_cost += candidate_get_cost_without_stack(state->chosen, state->weights);
    selected_cost += candidate_get_cost_without_stack(
        g_hash_table_lookup(selection->candidates, state), state->weights);
  }
  return selected_cost > chosen_cost * (1 + LOSS_SHARE_MAX);
}

/* The violations that no choice of candidates under the current plans removes. While `level` still
 * changes inlining, those that only a costly choice removes count too. */
static GPtrArray *find_plan_violations(PlanSearch *planner, RepairLevel level,
                                       GHashTable *calibrated, GError **error) {
  for (guint calibration_count = 0;;) {
    g_autoptr(Selection) selection = select_chosen(planner->tuned);
    g_autoptr(GPtrArray) violations = frames_shrink(planner->evaluator, selection, error);
    bool any = false;
    if (!violations || !frames_add_candidates(planner->evaluator, violations, &any, error))
      return nullptr;
    if (!any &&
        (calibration_count++ == CALIBRATIONS_MAX || planner->context->runtime->is_stopping ||
         !calibrate_frames(planner->tuned, selection, violations, calibrated)))
      return level <= REPAIR_ALL_CALLS && is_shrinking_costly(planner, selection)
                 ? stack_find_current_violations(planner->tuned)
                 : g_steal_pointer(&violations);
  }
}

/* With LLVM, each repair of a whole program changes its inlining elsewhere. Where many chains share
 * their functions, that adds violations faster than it removes them. */
static bool is_diverging(const PlanSearch *planner, guint trial_count, guint initial_count,
                         const GPtrArray *violations) {
  enum { DIVERGENCE_TRIALS = 2, DIVERGENCE_VIOLATIONS = 32 };
  return !planner->progress.done && has_whole_program_stack(planner) &&
         !frames_need_calibration(planner->context) && trial_count >= DIVERGENCE_TRIALS &&
         violations->len >= MAX(initial_count, DIVERGENCE_VIOLATIONS);
}

/* Every trial addresses all violations. The level rises when it has nothing more to offer. */
static bool change_plans(PlanSearch *planner, bool *replanned, GError **error) {
  g_autoptr(GHashTable) calibrated =
      g_hash_table_new_full(nullptr, nullptr, (GDestroyNotify)measurement_unref, nullptr);
  g_autoptr(GPtrArray) violations = find_plan_violations(planner, 0, calibrated, error);
  guint level = 0, level_trial_count = 0, initial_count = violations ? violations->len : 0;
  for (guint trial_count = 0; violations && violations->len; trial_count++) {
    if (planner->context->runtime->is_stopping) return true;
    *replanned = true;
    if (is_diverging(planner, trial_count, initial_count, violations) &&
        remove_chain_sources_from_lto(planner, violations))
      return true;
    if (level == REPAIR_LEVEL_COUNT || trial_count == TRIALS_MAX) {
      if ((!planner->progress.done && remove_violating_sources_from_lto(planner, violations)) ||
          planner->progress.penalty_factor > PENALTY_FACTOR_MAX)
        return true;
      planner->progress.penalty_factor = escalate_penalty(planner->progress.penalty_factor);
      g_autoptr(GPtrArray) plans = list_user_level_plans(planner, violations);
      return try_plans_and_adopt(planner, &(TrialConfig){.plans = (Plan **)plans->pdata}, error);
    }
    g_autoptr(GPtrArray) plans = derive_repair_plans(planner, violations, level);
    bool adopted = false;
    if (!try_repair_plans(planner, plans, &adopted, error)) return false;
    if (!adopted || ++level_trial_count == TRIALS_PER_LEVEL) level++, level_trial_count = 0;
    if (!adopted && level != REPAIR_EXCLUDE_GROWN) continue;
    g_ptr_array_unref(violations);
    violations = find_plan_violations(planner, level, calibrated, error);
  }
  return violations != nullptr;
}

bool repair_stack(PlanSearch *planner, RepairPolicy policy, bool *replanned, GError **error) {
  if (!planner->context->project->bare_metal) return true;
  bool is_stuck = false, has_replanned = false;
  if (policy != REPAIR_IMMEDIATELY &&
      !stack_raise_multipliers(planner->evaluator, &is_stuck, error))
    return false;
  if (!planner->context->constraints.repairs_stack || planner->context->runtime->is_stopping ||
      (policy == REPAIR_GRADUALLY &&
       (!is_stuck || planner->progress.penalty_factor > PENALTY_FACTOR_MAX)))
    return true;
  bool succeeded = change_plans(planner, &has_replanned, error);
  if (has_replanned) form_groups(planner->sequences);
  if (replanned) *replanned = has_replanned;
  return succeeded;
}

bool has_whole_program_stack(const PlanSearch *planner) {
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (module->first_source->in_lto_module && planner->tuned->planned[module->index])
      return planner->context->project->bare_metal && planner->context->constraints.repairs_stack;
  }
  return false;
}

bool repair_emitted_stack(PlanSearch *planner, const GPtrArray *violations, RepairLevel level,
                          GError **error) {
  g_autoptr(GPtrArray) plans = derive_repair_plans(planner, violations, level);
  if (!try_repair_plans(planner, plans, &(bool){false}, error)) return false;
  form_groups(planner->sequences);
  return repair_stack(planner, REPAIR_IMMEDIATELY, nullptr, error);
}
