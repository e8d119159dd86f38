/* `predict` is a search with one plan and one generation, which is each function's shortlist. It
 * passes the same checks as any search, and a baseline is retained wherever it is better. */
#include "engine/search/plan/prediction.h"

#include "engine/recipe/level.h"
#include "engine/search/evolve/population.h"
#include "engine/search/evolve/predicted_seeds.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/plan/branch_weights.h"
#include "engine/search/plan/plans.h"
#include "engine/search/plan/stack_repair.h"
#include "engine/search/plan/trial.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/function_state.h"

enum { SHORTLIST_LENGTH_MAX = 12 };

/* A sequence is compiled if it is expected to save this share of the program's cost for each
 * compilation of the whole program that it takes. Hot functions thus get long lists. */
static const double SAVING_PER_BUILD_MIN = 0.003;

/* The weights of bytes between which the plan is for neither size nor speed alone. */
static const double SPEED_WEIGHT_MAX = 0.15, SIZE_WEIGHT_MIN = 0.9;

static const PlanTemplate balanced_templates[COMPILER_COUNT] = {
    [COMPILER_LLVM] = {BASE_O2, PLAN_SMALL | PLAN_MERGE_GLOBALS},
    [COMPILER_GCC] = {BASE_OS, PLAN_SMALL | PLAN_GCC_LINK_OPTIONS},
};

static const PlanTemplate goal_templates[COMPILER_COUNT][GOAL_COUNT] = {
    [COMPILER_LLVM] = {{BASE_OZ, PLAN_MERGE_GLOBALS}, {BASE_O3, PLAN_MERGE_GLOBALS}, {BASE_O3}},
    [COMPILER_GCC] = {{BASE_OS, PLAN_GCC_LINK_OPTIONS},
                      {BASE_O3, .isolates_hot_functions = true},
                      {BASE_O3}},
};

/* Replaces all plans, and gives every function the sequence `seed`. */
static bool adopt_template(PlanSearch *planner, const PlanTemplate *plan_template, bool has_weights,
                           Sequence seed, GError **error) {
  if (has_weights && !measure_branch_weights(planner, error)) return false;
  g_autoptr(GPtrArray) plans = OWNING_ARRAY(plan_free);
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    g_ptr_array_add(plans, module->is_tunable
                               ? plan_for_prediction(planner, module, plan_template, has_weights)
                               : nullptr);
  }
  tuned_program_set_plans(planner->tuned, nullptr);
  return try_plans_and_adopt(
      planner, &(TrialConfig){(Plan **)plans->pdata, .only_seed = &seed, .is_cancellable = true},
      error);
}

bool prediction_adopt_goal(PlanSearch *planner, Goal goal, GError **error) {
  Compiler compiler = planner->context->compiler;
  return adopt_template(planner, &goal_templates[compiler][goal], goal == GOAL_SPEED,
                        goal_get_plain_sequence(goal, compiler), error);
}

bool prediction_adopt_tuning(PlanSearch *planner, const Tuning *tuning, GError **error) {
  const Space *space = space_get(planner->context->compiler);
  PlanTemplate plan_template = {space_get_pipeline(space, tuning->values[DIMENSION_INLINING]),
                                space->compiler == COMPILER_LLVM ? PLAN_MERGE_GLOBALS : 0};
  return adopt_template(planner, &plan_template, true, tuning_sequence(space, tuning), error);
}

/* The first that a search would try on a whole program. Null if the backend has none for LTO. */
static const PlanTemplate *find_lto_template(const Context *context, double weight) {
  const Backend *backend = context->backend;
  for (guint i = 0; project_uses_lto(context->project) && i < backend->lto_plan_template_count; i++)
    if (weight >= backend->lto_plan_templates[i].weight_min &&
        weight <= backend->lto_plan_templates[i].weight_max)
      return &backend->lto_plan_templates[i];
  return nullptr;
}

/* `working_weight` is raised as far as the baselines need to meet a flash limit. Between size and
 * speed, a program whose best baseline inlines least gets the plan for size. */
static bool adopt_plans(PlanSearch *planner, GError **error) {
  selector_update_weights(planner->selector);
  const Context *context = planner->context;
  double weight = context->machine ? context->objective.working_weight : 1;
  Goal goal = weight <= SPEED_WEIGHT_MAX ? GOAL_SPEED : GOAL_SIZE;
  bool inlines_least =
      goal == GOAL_SIZE && (weight >= SIZE_WEIGHT_MIN ||
                            g_str_equal(planner->baselines->best->baseline.level, LEVEL_SMALLEST));
  const PlanTemplate *plan_template = find_lto_template(context, inlines_least ? 1 : weight);
  if (!plan_template)
    plan_template = goal == GOAL_SPEED || inlines_least ? &goal_templates[context->compiler][goal]
                                                        : &balanced_templates[context->compiler];
  return adopt_template(planner, plan_template, weight < SIZE_WEIGHT_MIN,
                        goal_get_plain_sequence(goal, context->compiler), error);
}

static void add_candidate(GPtrArray *candidates, const Context *context, FunctionState *state,
                          Sequence sequence) {
  if (!sequence_equals(&sequence, &state->chosen->sequence))
    g_ptr_array_add(candidates, candidate_new(context, state, &sequence));
}

/* The plain level for speed is on the list of every hot function. That for size is on the list of a
 * function that never runs, and under a flash limit on every list. */
static void add_plain_candidates(GPtrArray *candidates, const Context *context,
                                 FunctionState *state) {
  if (state_is_hot(state))
    add_candidate(candidates, context, state,
                  goal_get_plain_sequence(GOAL_SPEED, context->compiler));
  if (!state->is_executed || context->objective.max_bytes)
    add_candidate(candidates, context, state,
                  goal_get_plain_sequence(GOAL_SIZE, context->compiler));
}

static bool evaluate_shortlists(PlanSearch *planner, GError **error) {
  selector_update_weights(planner->selector);
  double total_work = 0;
  FOR_EACH (FunctionState, state, planner->tuned->states) {
    total_work += state_estimate_work(state);
  }
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  FOR_EACH (FunctionState, state, planner->tuned->states) {
    if (!state_is_tuned(state)) continue;
    add_plain_candidates(candidates, planner->context, state);
    g_autoptr(GArray) shortlist =
        predict_shortlist(planner->sequences, state, SHORTLIST_LENGTH_MAX,
                          SAVING_PER_BUILD_MIN * state_estimate_work(state) / total_work);
    FOR_ELEMENTS (Sequence, sequence, shortlist) {
      add_candidate(candidates, planner->context, state, *sequence);
    }
  }
  return evaluate_candidates(planner->evaluator, candidates,
                             planner->context->objective.max_bytes > 0, error);
}

/* A repair that changes plans leaves new functions, which get their shortlists in turn. */
static bool predict_by_shortlists(PlanSearch *planner, GError **error) {
  bool replanned = false;
  return adopt_plans(planner, error) && evaluate_shortlists(planner, error) &&
         repair_stack(planner, REPAIR_IMMEDIATELY, &replanned, error) &&
         (!replanned || planner->needs_restart || evaluate_shortlists(planner, error));
}

static bool predict_by_paper(PlanSearch *planner, GError **error) {
  Tuning tuning = predict_program_tuning(planner->sequences);
  return prediction_adopt_tuning(planner, &tuning, error);
}

bool prediction_run_step(PlanSearch *planner, GError **error) {
  runtime_report_stage(planner->context->runtime, "building the prediction", 0, 0);
  if (!(planner->sequences->predictor ? predict_by_paper : predict_by_shortlists)(planner, error))
    return false;
  planner->progress.trial_count++;
  selector_update_weights(planner->selector);
  form_groups(planner->sequences);
  return true;
}
