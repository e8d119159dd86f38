#include "engine/search/select/frames.h"

#include "engine/elf/symbol_names.h"
#include "engine/project/source.h"
#include "engine/recipe/level.h"
#include "engine/search/baseline/call_graph.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/program/assemble.h"
#include "engine/search/program/candidate.h"

enum { SHRINK_ROUNDS_MAX = 32 };

/* These lower the register pressure. A backend that lacks an option skips it. */
static const char *const small_frame_options[] = {
    "no-move-loop-invariants no-tree-loop-im",
    "no-tree-loop-optimize no-tree-pre no-gcse",
    "no-caller-saves",
    "no-section-anchors",
    "no-tree-dominator-opts no-tree-fre no-section-anchors",
    "ira-algorithm=priority"};

FunctionState *find_frame_state(const TunedProgram *tuned, const StackFrame *frame) {
  const ModuleState *module = tuned->modules->pdata[frame->module];
  const Function *function = g_hash_table_lookup(module->functions, frame->name);
  return function && !frame->is_tail_call ? tuned_program_get_state(tuned, function) : nullptr;
}

/* The sequence of the user's level, without branch weights, is the most likely to give their frame
 * size. */
static void propose_small_frames(const Context *context, FunctionState *state) {
  const Catalog *catalog = context->catalog;
  const char *level = source_level(state->source);
  Sequence sequences[] = {
      catalog->get_level_sequence(level, LEVEL_WITHOUT_WEIGHTS),
      catalog->get_level_sequence(level, LEVEL_WITHOUT_WEIGHTS | LEVEL_AFTER_INLINING),
      catalog->get_level_sequence(LEVEL_SMALL, LEVEL_WITHOUT_WEIGHTS),
      catalog->get_level_sequence(LEVEL_LIGHT, LEVEL_WITHOUT_WEIGHTS)};
  for (guint i = 0; i < G_N_ELEMENTS(sequences); i++)
    g_ptr_array_add(state->frame_candidates, candidate_new(context, state, &sequences[i]));
  for (guint i = 0; i < G_N_ELEMENTS(small_frame_options); i++) {
    Sequence sequence = catalog->get_level_sequence(LEVEL_SMALL, LEVEL_WITHOUT_WEIGHTS);
    if (sequence_parse_options(&sequence, small_frame_options[i], nullptr))
      g_ptr_array_add(state->frame_candidates, candidate_new(context, state, &sequence));
  }
}

bool frames_add_candidates(Evaluator *evaluator, const GPtrArray *violations, bool *any,
                           GError **error) {
  const Context *context = evaluator->context;
  if (context_shares_sequences(context) || !context->constraints.repairs_stack) return true;
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      FunctionState *state = find_frame_state(evaluator->tuned, frame);
      if (!state || !state_is_tuned(state) || state->frame_candidates->len) continue;
      propose_small_frames(context, state);
      g_ptr_array_extend(candidates, state->frame_candidates, nullptr, nullptr);
    }
  }
  *any = candidates->len > 0;
  return evaluate_candidates(evaluator, candidates, true, error);
}

/* The candidates that a selection may take. The Pareto front alone would lack one that is larger
 * but ends in a tail call. */
static GPtrArray *list_alternatives(const Context *context, const FunctionState *state) {
  GPtrArray *alternatives = g_ptr_array_new();
  g_ptr_array_extend(alternatives, state->front, nullptr, nullptr);
  FOR_EACH (Candidate, candidate, state->frame_candidates) {
    if (candidate->measurement && candidate->measurement->status == MEASUREMENT_MEASURED &&
        state_satisfies_pins(context, state, &candidate->sequence))
      g_ptr_array_add(alternatives, candidate);
  }
  return alternatives;
}

/* The bytes that the candidate adds to the chain of `frame`. */
static guint get_chain_bytes(const Candidate *candidate, const StackFrame *frame) {
  guint bytes = candidate->measurement->stack;
  g_autoptr(ObjectContents) contents = object_contents_new(candidate->object);
  bool calls = false, jumps = false;
  FOR_ELEMENTS (ObjectFunction, function, contents->functions) {
    if (!frame->callee && function->jumps_indirectly && !function->calls_indirectly &&
        frame->ends_in_indirect_call)
      return 0;
    FOR_ELEMENTS (ObjectCall, call, function->calls) {
      g_autofree char *name = symbol_get_plain_name(call->symbol);
      if (g_strcmp0(name, frame->callee) == 0) *(call->tail ? &jumps : &calls) = true;
    }
  }
  if (jumps && !calls) bytes = 0;
  bool calls_helper = (calls || jumps) && is_compiler_helper(frame->callee);
  return bytes + (calls_helper ? HELPER_FRAME_BYTES : 0);
}

static FunctionState *find_selected_state(const TunedProgram *tuned, const Selection *selection,
                                          const StackFrame *frame) {
  return selection->baseline[frame->module] ? nullptr : find_frame_state(tuned, frame);
}

/* A larger frame can shorten one chain by a tail call, but it lengthens the others. */
static bool may_replace(const Candidate *other, const Candidate *current, const StackFrame *frame) {
  return other->measurement->stack <= MAX(current->measurement->stack, frame->user_bytes);
}

/* Chooses the candidate that costs least per byte of excess removed. */
static Candidate *find_smaller_frame(const TunedProgram *tuned, const Selection *selection,
                                     const StackViolation *violation) {
  Candidate *best = nullptr;
  double least = INFINITY;
  FOR_ELEMENTS (StackFrame, frame, violation->chain) {
    FunctionState *state = find_selected_state(tuned, selection, frame);
    if (!state) continue;
    const Candidate *current = g_hash_table_lookup(selection->candidates, state);
    guint current_bytes = get_chain_bytes(current, frame);
    g_autoptr(GPtrArray) alternatives = list_alternatives(tuned->context, state);
    FOR_EACH (Candidate, other, alternatives) {
      if (!may_replace(other, current, frame)) continue;
      guint bytes = get_chain_bytes(other, frame);
      if (bytes >= current_bytes) continue;
      double loss =
          candidate_get_cost(other, state->weights) - candidate_get_cost(current, state->weights);
      loss /= MIN(current_bytes - bytes, violation->excess);
      if (loss < least) least = loss, best = other;
    }
  }
  return best;
}

static bool compile_alternatives(Evaluator *evaluator, const Selection *selection,
                                 const GPtrArray *violations, GError **error) {
  g_autoptr(GPtrArray) missing = g_ptr_array_new();
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      FunctionState *state = find_selected_state(evaluator->tuned, selection, frame);
      if (!state) continue;
      const Candidate *current = g_hash_table_lookup(selection->candidates, state);
      g_autoptr(GPtrArray) alternatives = list_alternatives(evaluator->context, state);
      FOR_EACH (Candidate, other, alternatives) {
        if (!other->object && may_replace(other, current, frame) &&
            !g_ptr_array_find(missing, other, nullptr))
          g_ptr_array_add(missing, other);
      }
    }
  }
  return compile_missing_objects(evaluator, missing, error);
}

bool frames_shrink_once(Evaluator *evaluator, Selection *selection, const GPtrArray *violations,
                        bool *changed, GError **error) {
  if (!compile_alternatives(evaluator, selection, violations, error)) return false;
  g_autoptr(GHashTable) shrunk = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (StackViolation, violation, violations) {
    bool is_outdated = false;
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      is_outdated |= g_hash_table_contains(shrunk, find_frame_state(evaluator->tuned, frame));
    }
    Candidate *candidate =
        is_outdated ? nullptr : find_smaller_frame(evaluator->tuned, selection, violation);
    if (!candidate) continue;
    selection_choose(selection, candidate);
    g_hash_table_add(shrunk, candidate->state);
  }
  *changed = g_hash_table_size(shrunk) > 0;
  return true;
}

GPtrArray *selection_find_violations(Evaluator *evaluator, const Selection *selection,
                                     GError **error) {
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  FOR_EACH (FunctionState, state, evaluator->tuned->states) {
    Candidate *candidate = g_hash_table_lookup(selection->candidates, state);
    if (candidate) g_ptr_array_add(candidates, candidate);
  }
  if (!compile_missing_objects(evaluator, candidates, error)) return nullptr;
  g_autoptr(Program) program =
      assemble_program(evaluator->tuned, selection->candidates, selection->baseline);
  return stack_find_violations(evaluator->baselines, program);
}

GPtrArray *frames_shrink(Evaluator *evaluator, Selection *selection, GError **error) {
  for (guint round = 0;; round++) {
    g_autoptr(GPtrArray) violations = selection_find_violations(evaluator, selection, error);
    bool changed = false;
    if (!violations || (round < SHRINK_ROUNDS_MAX &&
                        !frames_shrink_once(evaluator, selection, violations, &changed, error)))
      return nullptr;
    if (!changed) return g_steal_pointer(&violations);
  }
}

static Candidate *find_replacement(const Context *context, const Candidate *current,
                                   GHashTable *rejected) {
  FunctionState *state = current->state;
  g_autoptr(GPtrArray) alternatives = list_alternatives(context, state);
  Candidate *best = nullptr;
  FOR_EACH (Candidate, other, alternatives) {
    if (other->measurement->stack <= current->measurement->stack &&
        !g_hash_table_contains(rejected, other->measurement) &&
        (!best ||
         candidate_get_cost(other, state->weights) < candidate_get_cost(best, state->weights)))
      best = other;
  }
  return best;
}

bool frames_replace_mismeasured(const TunedProgram *tuned, Selection *selection,
                                const GPtrArray *violations, GHashTable *rejected) {
  g_autoptr(GHashTable) replaced = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      FunctionState *state = find_selected_state(tuned, selection, frame);
      const Candidate *current =
          state ? g_hash_table_lookup(selection->candidates, state) : nullptr;
      if (!current || frame->bytes <= current->measurement->stack ||
          g_hash_table_contains(replaced, state))
        continue;
      g_hash_table_add(rejected, current->measurement);
      Candidate *replacement = find_replacement(tuned->context, current, rejected);
      if (!replacement) continue;
      selection_choose(selection, replacement);
      g_hash_table_add(replaced, state);
    }
  }
  return g_hash_table_size(replaced) > 0;
}
