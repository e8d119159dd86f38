/* Each function is minimized alone, by a task that depends on no other. A complete build then
 * confirms the outcome, because GCC compiles a single function without -fipa-ra. */
#include "engine/search/result/reduction.h"

#include "engine/elf/view.h"
#include "engine/search/program/candidate.h"
#include "engine/search/result/emission.h"
#include "engine/search/result/minimize.h"
#include "engine/search/select/selection_recipe.h"

/* The reduction's share of the search's time, and its limit while a user waits for it. */
static constexpr double TIME_SHARE = 0.05;
static constexpr double INTERACTIVE_SECONDS_MAX = 3;

/* The estimated duration of one build, relative to that of a whole verification. */
static constexpr double BUILD_SHARE = 0.5;

/* Without --time, a function's limit is a number of compilations, for reproducibility. */
enum { COMPILES_MIN = 16, COMPILES_PER_GENERATION = 4 };

/* The last of these builds restores whole modules. */
enum { CONFIRMATIONS_MAX = 3 };

typedef struct {
  Candidate *original;
  Minimization minimization;
  Sequence default_sequence;
  double saving; /* in cost, against the comparison build */
  bool has_tried_default, is_complete;
  Candidate *reduced; /* the selection's candidate in place of `original`, or null */
} Reduction;

static void clear_reduction(void *data) {
  Reduction *reduction = data;
  candidate_unref(reduction->original);
  candidate_unref(reduction->reduced);
}

/* A sequence that functions share stays whole, and a shard's result is reduced after the merge. */
static bool is_reduction_enabled(const Context *context) {
  return !context_shares_sequences(context) && !context->settings->shard &&
         !context->settings->predicts;
}

static double estimate_build_seconds(const Verifier *verifier) {
  return BUILD_SHARE * verifier->result_seconds;
}

double reduction_get_reserved_seconds(const Verifier *verifier) {
  double seconds = TIME_SHARE * verifier->context->settings->seconds;
  return is_reduction_enabled(verifier->context) && estimate_build_seconds(verifier) <= seconds
             ? seconds
             : 0;
}

static double compute_saving(const Result *result, const FunctionState *state) {
  guint module = state->module->index;
  const char *name = state->function_module->name;
  const FunctionMetrics *before = program_find_function(result->comparison_build, module, name),
                        *after = program_find_function(result->tuned, module, name);
  if (!before || !after) return 0;
  return cost_weights_apply(state->weights, before->bytes, (double)before->cycles) -
         cost_weights_apply(state->weights, after->bytes, (double)after->cycles);
}

static GArray *list_reductions(const Verifier *verifier) {
  const Result *result = verifier->result;
  GArray *reductions = g_array_new(false, false, sizeof(Reduction));
  g_array_set_clear_func(reductions, clear_reduction);
  g_autoptr(Recipe) recipe = selection_to_recipe(verifier->tuned, result->selection);
  FOR_EACH (FunctionState, state, verifier->tuned->states) {
    const RecipeFile *entry = recipe_file(recipe, state->module->name);
    Candidate *candidate = g_hash_table_lookup(result->selection->candidates, state);
    if (!g_tree_lookup(entry->functions, state->function_module->name) || !state_is_tuned(state) ||
        candidate->is_reduced)
      continue;
    Reduction reduction = {candidate_ref(candidate),
                           minimization_start(verifier->context, candidate),
                           recipe_file_get_default_sequence(entry), compute_saving(result, state)};
    if (!verifier->context->runtime->deadline || verifier->sequences->generation_limit)
      reduction.minimization.compiles_left =
          COMPILES_MIN + (COMPILES_PER_GENERATION * state->generation);
    g_array_append_val(reductions, reduction);
  }
  return reductions;
}

static void try_default_sequence(void *data) {
  Reduction *reduction = data;
  Minimization *minimization = &reduction->minimization;
  guint compiles_left = minimization->compiles_left;
  reduction->is_complete = minimization_try_sequence(minimization, &reduction->default_sequence);
  reduction->has_tried_default = minimization->compiles_left < compiles_left;
}

static void minimize_function(void *data) {
  Reduction *reduction = data;
  if (!reduction->has_tried_default) try_default_sequence(reduction);
  if (!reduction->is_complete)
    reduction->is_complete = minimization_remove_decisions(&reduction->minimization);
}

static double get_interactive_seconds(const Verifier *verifier) {
  return fmin(INTERACTIVE_SECONDS_MAX,
              fmax(TIME_SHARE * verifier->context->runtime->time, INTERACTIVE_SECONDS_MAX / 10));
}

/* The seconds for compilations; 0 if the confirming build alone would exceed the budget. A search
 * that ends before its deadline leaves the remaining time to the reduction. */
static double get_final_seconds(const Verifier *verifier) {
  Runtime *runtime = verifier->context->runtime;
  if (!runtime->deadline) return INFINITY;
  double budget =
      fmax(reduction_get_reserved_seconds(verifier), runtime->deadline - runtime_get_time(runtime));
  budget = fmin(budget, runtime_get_seconds_left(runtime));
  double build_seconds = estimate_build_seconds(verifier);
  return build_seconds > budget ? 0 : fmax(budget - build_seconds, budget / 2);
}

static gint64 add_seconds(gint64 time, double seconds) {
  return time + (gint64)(fmin(seconds, G_MAXINT) * G_USEC_PER_SEC);
}

/* One compilation takes a function without a saving out of the recipe if its code is the default,
 * so those come first, within half of the time. The rest goes to the largest savings first. */
static void minimize_functions(const Verifier *verifier, GArray *reductions, bool is_final) {
  Pool *pool = verifier->context->runtime->pool;
  gint64 start_time = g_get_monotonic_time();
  double stop_seconds = get_interactive_seconds(verifier);
  double seconds = is_final ? get_final_seconds(verifier) : stop_seconds;
  for (guint half = 1; half <= 2 && seconds > 0; half++) {
    FOR_ELEMENTS (Reduction, reduction, reductions) {
      const FunctionState *state = reduction->original->state;
      reduction->minimization.end_time = add_seconds(start_time, seconds * half / 2);
      reduction->minimization.stop_end_time = add_seconds(start_time, stop_seconds * half / 2);
      if (half == 2)
        pool_add(pool,
                 (Task){minimize_function, reduction, reduction->saving, state->function->id});
      else if (reduction->saving == 0)
        pool_add(pool,
                 (Task){try_default_sequence, reduction,
                        1.0 / (1 + state->function_module->instructions), state->function->id});
    }
    pool_run(pool);
  }
}

/* Every phase of `sequence` counts as active, so that the recipe lists exactly that sequence. */
static void set_sequence(Candidate *candidate, const Sequence *sequence) {
  candidate->sequence = *sequence;
  candidate->active = (PhaseSet){};
  for (guint i = 0; i < sequence->length; i++) phase_set_add(&candidate->active, i);
}

static void select_reduced_candidates(const Verifier *verifier, GArray *reductions) {
  FOR_ELEMENTS (Reduction, reduction, reductions) {
    Candidate *original = reduction->original;
    Sequence before = candidate_trim_sequence(verifier->context, original);
    if (sequence_equals(&before, &reduction->minimization.sequence)) {
      original->is_reduced = reduction->is_complete;
      continue;
    }
    reduction->reduced = candidate_new(verifier->context, original->state, &before);
    reduction->reduced->measurement = measurement_ref(original->measurement);
    reduction->reduced->is_reduced = reduction->is_complete;
    set_sequence(reduction->reduced, &reduction->minimization.sequence);
    selection_choose(verifier->result->selection, reduction->reduced);
  }
}

static void restore_original(Selection *selection, Reduction *reduction) {
  selection_choose(selection, reduction->original);
  g_clear_pointer(&reduction->reduced, candidate_unref);
}

/* Compares what the objects contribute to the image. Their debug information may differ. */
static bool have_same_code(GBytes *a, GBytes *b) {
  ObjectCode *first = object_code_new(a), *second = object_code_new(b);
  bool is_same = first->hash == second->hash;
  object_code_free(first);
  object_code_free(second);
  return is_same;
}

/* In descending order of evidence that a function's own sequence caused the difference: after one
 * function changes its size, the branches of others in its section change too. */
typedef enum { DIFFERS_IN_SIZE, DIFFERS_IN_BYTES, DIFFERS_ELSEWHERE } Difference;

static const void *get_function_bytes(const ElfView *elf, const ElfSymbol *symbol) {
  return elf->data + symbol->section->sh_offset + symbol->address;
}

static Difference compare_function(const ElfView elves[static 2], const char *name) {
  ElfSymbol first = elf_find_function(&elves[0], name), second = elf_find_function(&elves[1], name);
  if (first.size != second.size) return DIFFERS_IN_SIZE;
  return first.section && second.section &&
                 memcmp(get_function_bytes(&elves[0], &first),
                        get_function_bytes(&elves[1], &second), first.size) != 0
             ? DIFFERS_IN_BYTES
             : DIFFERS_ELSEWHERE;
}

/* Restores the module's functions that have the strongest difference, from `strongest` on. */
static void restore_functions(Result *result, GArray *reductions, const ModuleState *module,
                              GBytes *emitted, Difference strongest) {
  const ElfView elves[] = {elf_view(result->tuned->modules[module->index].object),
                           elf_view(emitted)};
  bool has_restored = false;
  for (Difference limit = strongest; !has_restored && limit <= DIFFERS_ELSEWHERE; limit++) {
    FOR_ELEMENTS (Reduction, reduction, reductions) {
      const FunctionState *state = reduction->original->state;
      if (!reduction->reduced || state->module != module ||
          compare_function(elves, state->function_module->name) > limit)
        continue;
      restore_original(result->selection, reduction);
      has_restored = true;
    }
  }
}

/* Returns whether every module of `program` has the result's code. */
static bool restore_changed_functions(const Verifier *verifier, GArray *reductions,
                                      const Program *program, Difference strongest) {
  bool is_same = true;
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    GBytes *emitted = program->modules[module->index].object;
    if (have_same_code(verifier->result->tuned->modules[module->index].object, emitted)) continue;
    restore_functions(verifier->result, reductions, module, emitted, strongest);
    is_same = false;
  }
  return is_same;
}

static bool has_reduced_candidate(const GArray *reductions) {
  FOR_ELEMENTS (Reduction, reduction, reductions) {
    if (reduction->reduced) return true;
  }
  return false;
}

/* The result adopts the confirming build, whose debug information is what `phaseview cc` gives. */
static void confirm_reductions(Verifier *verifier, GArray *reductions) {
  Result *result = verifier->result;
  for (guint count = 1; count <= CONFIRMATIONS_MAX + 1 && has_reduced_candidate(reductions);
       count++) {
    if (verifier->context->runtime->skips_reduction) break;
    g_autoptr(Program) program = emit_selection(verifier, result->selection, nullptr);
    if (!program) break;
    if (restore_changed_functions(verifier, reductions, program,
                                  count < CONFIRMATIONS_MAX ? DIFFERS_IN_SIZE
                                                            : DIFFERS_ELSEWHERE)) {
      program_free(result->tuned);
      result->tuned = g_steal_pointer(&program);
      return;
    }
  }
  FOR_ELEMENTS (Reduction, reduction, reductions) {
    restore_original(result->selection, reduction);
  }
}

/* After the last step, later results and the Code view start from the reduced sequences. Before it,
 * they would change the course of the search. */
static void update_pareto_fronts(Selection *selection, GArray *reductions) {
  FOR_ELEMENTS (Reduction, reduction, reductions) {
    if (!reduction->reduced) continue;
    set_sequence(reduction->original, &reduction->reduced->sequence);
    reduction->original->is_reduced = reduction->is_complete;
    selection_choose(selection, reduction->original);
  }
}

void reduce_result(Verifier *verifier, bool is_final) {
  Result *result = verifier->result;
  if (!result->tuned || result->stored_recipe || !is_reduction_enabled(verifier->context) ||
      verifier->context->runtime->skips_reduction)
    return;
  /* The search may have changed its plans since this result. */
  g_autoptr(TunedProgram) configuration =
      tuned_program_derive(verifier->tuned, (PlannedModule **)result->planned_modules->pdata);
  Verifier derived = *verifier;
  derived.tuned = configuration;
  g_autoptr(GArray) reductions = list_reductions(&derived);
  minimize_functions(&derived, reductions, is_final);
  select_reduced_candidates(&derived, reductions);
  confirm_reductions(&derived, reductions);
  if (is_final || verifier->context->runtime->has_ended)
    update_pareto_fronts(result->selection, reductions);
}
