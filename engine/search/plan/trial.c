/* A trial evaluates an alternative plan for each of several modules at once. Functions that the
 * plans change get a few seeds, and the same runs measure all the modules. */
#include "engine/search/plan/trial.h"

#include "engine/base/bisect.h"
#include "engine/search/baseline/stack_rule.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/evolve/seeds.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/measure/incumbent.h"
#include "engine/search/measure/simulate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/function_state.h"
#include "engine/search/program/pareto.h"
#include "engine/search/program/sequence_cache.h"
#include "engine/search/select/frames.h"
#include "engine/search/select/stack.h"

typedef struct {
  PlanSearch *planner;
  Trial *trial;
  const TrialConfig *config;
  GPtrArray *new_states;
  GError *error;
} TrialRun;

void trial_free(Trial *trial) {
  if (!trial) return;
  g_clear_pointer(&trial->tuned, tuned_program_free);
  g_ptr_array_unref(trial->planned_modules);
  g_free(trial->before);
  g_free(trial->after);
  g_free(trial->penalties);
  g_hash_table_unref(trial->violating_functions);
  g_hash_table_unref(trial->changes);
  g_free(trial);
}

static void add_seed(GArray *seeds, Sequence sequence) { g_array_append_val(seeds, sequence); }

/* More seeds judge a plan more accurately, and are cheap for a small program. */
static guint get_seed_count(const PlanSearch *planner) {
  enum { SEED_BYTES = 64000 };
  return CLAMP(SEED_BYTES /
                   MAX(program_get_metrics(planner->baselines, planner->baselines->best).bytes, 1),
               LEVEL_SEED_COUNT, 4 * LEVEL_SEED_COUNT);
}

/* The sequences to try on a new function state, in order of likelihood. */
static GArray *list_seeds(const TrialRun *run, const FunctionState *state, bool all) {
  GArray *seeds = g_array_new(false, false, sizeof(Sequence));
  const ModuleState *module = state->module;
  const Catalog *catalog = run->planner->context->catalog;
  const char *initial_level = run->planner->sequences->algorithm->initial_level;
  if (state->function_module->flags & FUNCTION_MODULE_FIXED) {
    add_seed(seeds, catalog->get_level_sequence(
                        program_get_baseline(module->baseline, module->index).level, 0));
    return seeds;
  }
  if (run->config->only_seed && !all) {
    add_seed(seeds, *run->config->only_seed);
    return seeds;
  }
  const RecipeFile *stored =
      run->config->recipe ? g_tree_lookup(run->config->recipe->files, module->name) : nullptr;
  const Sequence *sequence =
      stored ? g_tree_lookup(stored->functions, state->function_module->name) : nullptr;
  const FunctionState *current = tuned_program_get_state(run->planner->tuned, state->function);
  if (sequence) add_seed(seeds, *sequence);
  /* A search's recipe, which has sizes, omits the functions that have the default sequence. */
  if (!sequence && stored && stored->plan && g_tree_nnodes(stored->sizes) > 0)
    add_seed(seeds, recipe_file_get_default_sequence(stored));
  if (current && current->function == state->function) {
    /* Its IR edits refer to sites in other code. */
    Sequence inherited = current->chosen->sequence;
    memset(inherited.ir_edits, 0, sizeof inherited.ir_edits);
    add_seed(seeds, inherited);
  }
  sequence_cache_add_seeds(run->planner->context, state, seeds);
  if (initial_level) add_seed(seeds, catalog->get_level_sequence(initial_level, 0));
  if (seeds->len && !all && (sequence || initial_level)) return seeds;
  /* With long runs few seeds are measured, so the likeliest one for hot code comes first. */
  if (has_long_runs(run->planner->evaluator))
    add_seed(seeds, catalog->get_level_sequence(
                        program_get_baseline(module->baseline, module->index).level, 0));
  add_seed(seeds, seeds_get(run->planner->sequences, false, 0));
  for (guint i = 0;
       (all || state->function->stack_multiplier > 0 || (state->chosen && state_is_hot(state))) &&
       i < get_seed_count(run->planner);
       i++)
    add_seed(seeds, seeds_get(run->planner->sequences, true, i));
  return seeds;
}

/* Every function needs one sequence that compiles before its module can be linked. */
static bool compile_initial_candidates(TrialRun *run, GError **error) {
  for (guint round = 0;; round++) {
    g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
    FOR_EACH (FunctionState, state, run->new_states) {
      if (state->chosen) continue;
      g_autoptr(GArray) seeds = list_seeds(run, state, round > 0);
      if (round < seeds->len)
        g_ptr_array_add(candidates, candidate_new(run->planner->context, state,
                                                  &g_array_index(seeds, Sequence, round)));
    }
    if (!candidates->len) return true;
    if (!compile_candidates(&run->trial->evaluator, candidates, error)) return false;
    FOR_EACH (Candidate, candidate, candidates) {
      if (candidate->measurement)
        state_choose_candidate(candidate->state, candidate);
      else if (candidate->failure)
        module_record_failure(candidate->state->module, candidate->state->source,
                              candidate->failure);
    }
  }
}

static PlannedModule *get_planned(const Trial *trial, const ModuleState *module) {
  return trial->planned_modules->pdata[module->index];
}

static void drop_plan(Trial *trial, const ModuleState *module) {
  planned_module_unref(g_steal_pointer(&trial->planned_modules->pdata[module->index]));
}

static GPtrArray *list_trial_modules(const PlanSearch *planner, const Trial *trial) {
  GPtrArray *modules = g_ptr_array_new();
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (get_planned(trial, module)) g_ptr_array_add(modules, module);
  }
  return modules;
}

/* The current configuration, with the trial's plans for `modules`. */
static TunedProgram *derive_configuration(const PlanSearch *planner, const Trial *trial,
                                          const GPtrArray *modules) {
  g_autofree PlannedModule **replacements = g_new0(PlannedModule *, trial->planned_modules->len);
  FOR_EACH (ModuleState, module, modules) {
    replacements[module->index] = get_planned(trial, module);
  }
  return tuned_program_derive(planner->tuned, replacements);
}

static void drop_uncompiled_modules(TrialRun *run) {
  FOR_EACH (FunctionState, state, run->new_states) {
    if (!state->chosen) drop_plan(run->trial, state->module);
  }
}

/* Makes the trial's configuration that of `modules`, and runs it. */
static bool check_modules(GPtrArray *modules, void *data) {
  TrialRun *run = data;
  Trial *trial = run->trial;
  g_clear_pointer(&trial->tuned, tuned_program_free);
  trial->evaluator.tuned = trial->tuned = derive_configuration(run->planner, trial, modules);
  g_clear_error(&run->error);
  return incumbent_measure(&trial->evaluator, &run->error);
}

/* Runs the new plans, and drops those that give wrong output or do not link. */
static bool drop_failing_modules(TrialRun *run, GError **error) {
  for (;;) {
    g_autoptr(GPtrArray) modules = list_trial_modules(run->planner, run->trial);
    if (check_modules(modules, run)) return true;
    if (!modules->len || run->error->code == ERROR_STOPPED) {
      g_propagate_error(error, g_steal_pointer(&run->error));
      return false;
    }
    g_autofree char *message = g_strdup(run->error->message);
    g_autoptr(GPtrArray) failing_subset = bisect_failures(modules, check_modules, run);
    FOR_EACH (ModuleState, module, failing_subset) {
      module_record_failure(module, nullptr, message);
      drop_plan(run->trial, module);
    }
  }
}

static bool try_seeds(TrialRun *run, GError **error) {
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  FOR_EACH (FunctionState, state, run->new_states) {
    if (!get_planned(run->trial, state->module) || !state_is_tuned(state)) continue;
    g_autoptr(GArray) seeds = list_seeds(run, state, false);
    FOR_ELEMENTS (Sequence, seed, seeds) {
      if (memcmp(seed, &state->chosen->sequence, sizeof *seed) != 0)
        g_ptr_array_add(candidates, candidate_new(run->planner->context, state, seed));
    }
  }
  return evaluate_candidates(&run->trial->evaluator, candidates, false, error);
}

/* Sets `costs` for each module of `tuned`, and adds `sign` times each function's to `changes`. */
static void record_costs(const TunedProgram *tuned, GHashTable *changes, double *costs,
                         double sign) {
  FOR_EACH (ModuleState, module, tuned->modules) {
    const PlannedModule *planned = tuned->planned[module->index];
    costs[module->index] = planned ? planned_module_get_cost(tuned, module, planned) : INFINITY;
  }
  FOR_EACH (FunctionState, state, tuned->states) {
    double *change = g_hash_table_lookup(changes, state->function);
    if (!change) g_hash_table_insert(changes, state->function, change = g_new0(double, 1));
    if (state->is_live)
      *change += sign * candidate_get_cost_without_stack(state->chosen, state->weights);
  }
}

/* `functions`, which may be null, receives the Functions whose frames are on the chains. */
static void mark_violating_modules(const TunedProgram *tuned, bool *violating,
                                   GHashTable *functions) {
  g_autoptr(GPtrArray) violations = stack_find_current_violations(tuned);
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      violating[frame->module] = true;
      const FunctionState *state = find_frame_state(tuned, frame);
      if (state && functions) g_hash_table_add(functions, state->function);
    }
  }
}

/* Each module on a violating chain, before or after the trial, is charged for the change in the
 * stack penalty that its plan alone causes. */
static void add_stack_penalties(const PlanSearch *planner, Trial *trial) {
  g_autofree bool *violating = g_new0(bool, trial->planned_modules->len);
  mark_violating_modules(planner->tuned, violating, nullptr);
  g_hash_table_remove_all(trial->violating_functions);
  mark_violating_modules(trial->tuned, violating, trial->violating_functions);
  guint factor = planner->progress.penalty_factor;
  double before = stack_estimate_penalty(planner->tuned, factor);
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (!get_planned(trial, module)) continue;
    trial->penalties[module->index] = 0;
    if (!violating[module->index]) continue;
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    g_ptr_array_add(one, module);
    g_autoptr(TunedProgram) tuned = derive_configuration(planner, trial, one);
    trial->penalties[module->index] = stack_estimate_penalty(tuned, factor) - before;
    trial->after[module->index] += trial->penalties[module->index];
  }
}

static bool record_outcome(const PlanSearch *planner, Trial *trial, GError **error) {
  if (!compile_missing_objects(&trial->evaluator, nullptr, error)) return false;
  record_costs(trial->tuned, trial->changes, trial->after, 1);
  add_stack_penalties(planner, trial);
  return true;
}

static GPtrArray *list_new_states(const Trial *trial) {
  GPtrArray *states = OWNING_ARRAY(state_unref);
  FOR_EACH (PlannedModule, planned, trial->planned_modules) {
    if (!planned) continue;
    FOR_EACH (FunctionState, state, planned->states) {
      if (!state->chosen) g_ptr_array_add(states, state_ref(state));
    }
  }
  return states;
}

Trial *trial_new(PlanSearch *planner, const TrialConfig *config, GError **error) {
  guint count = planner->tuned->modules->len;
  const GPtrArray *reuse = config->earlier ? config->earlier->planned_modules : nullptr;
  g_autoptr(Trial) trial = g_new(Trial, 1);
  *trial = (Trial){
      .planned_modules =
          tuned_program_apply_plans(planner->tuned, config->plans, reuse, config->is_cancellable),
      .evaluator = evaluator_derive(planner->evaluator, planner->tuned, config->is_cancellable),
      .before = g_new(double, count),
      .after = g_new(double, count),
      .penalties = g_new0(double, count),
      .violating_functions = g_hash_table_new(nullptr, nullptr),
      .changes = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
  record_costs(planner->tuned, trial->changes, trial->before, -1);
  g_autoptr(GPtrArray) new_states = list_new_states(trial);
  TrialRun run = {planner, trial, config, new_states};
  if (!compile_initial_candidates(&run, error)) return nullptr;
  drop_uncompiled_modules(&run);
  if (!drop_failing_modules(&run, error) || !try_seeds(&run, error) ||
      !record_outcome(planner, trial, error))
    return nullptr;
  return g_steal_pointer(&trial);
}

bool trial_search(PlanSearch *planner, Trial *trial, guint generations, GError **error) {
  g_autoptr(GPtrArray) states = g_ptr_array_new();
  FOR_EACH (FunctionState, state, trial->tuned->states) {
    if (tuned_program_get_state(planner->tuned, state->function) != state && state_is_tuned(state))
      g_ptr_array_add(states, state);
  }
  if (!states->len) return true;
  record_costs(trial->tuned, trial->changes, trial->after, -1);
  return incumbent_measure(&trial->evaluator, error) &&
         search_states(planner->sequences, &trial->evaluator, states, generations, error) &&
         record_outcome(planner, trial, error);
}

bool trial_adopt(PlanSearch *planner, Trial *trial, GError **error) {
  g_autoptr(GPtrArray) modules = g_ptr_array_new();
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    if (get_planned(trial, module) && trial->after[module->index] < trial->before[module->index])
      g_ptr_array_add(modules, module);
  }
  g_autoptr(TunedProgram) adopted = derive_configuration(planner, trial, modules);
  Evaluator evaluator = evaluator_derive(planner->evaluator, adopted, false);
  /* The modules' best sequences have not run together before, and may fail in combination. */
  if (!incumbent_measure(&evaluator, nullptr)) return incumbent_measure(planner->evaluator, error);
  evaluator_adopt(planner->evaluator, adopted);
  return true;
}

bool try_plans_and_adopt(PlanSearch *planner, const TrialConfig *config, GError **error) {
  g_autoptr(Trial) trial = trial_new(planner, config, error);
  return trial && trial_adopt(planner, trial, error);
}
