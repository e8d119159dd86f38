#include "engine/search/result/minimize.h"

#include "engine/search/program/candidate.h"

Minimization minimization_start(const Context *context, const Candidate *candidate) {
  return (Minimization){context,
                        candidate->state,
                        candidate->measurement->code,
                        candidate_trim_sequence(context, candidate),
                        G_MAXUINT,
                        G_MAXINT64,
                        G_MAXINT64};
}

static bool is_limit_reached(const Minimization *minimization) {
  const Runtime *runtime = minimization->context->runtime;
  gint64 now = g_get_monotonic_time();
  return !minimization->compiles_left || runtime->skips_reduction || now > minimization->end_time ||
         (now > minimization->stop_end_time && runtime->is_stopping);
}

static bool is_permitted(const Minimization *minimization, const Sequence *sequence) {
  Sequence enforced = *sequence;
  features_enforce(minimization->context->constraints.disabled, &enforced);
  return sequence_equals(&enforced, sequence) &&
         state_satisfies_pins(minimization->context, minimization->state, sequence);
}

bool minimization_try_sequence(Minimization *minimization, const Sequence *proposal) {
  if (sequence_equals(proposal, &minimization->sequence)) return true;
  if (is_limit_reached(minimization) || !is_permitted(minimization, proposal)) return false;
  minimization->compiles_left--;
  g_autoptr(Compiled) compiled =
      state_compile(minimization->state, proposal, OUTPUT_REMEMBER, nullptr);
  if (!compiled || compiled->code->hash != minimization->code_hash) return false;
  minimization->sequence = *proposal;
  return true;
}

/* Tries the sequence without the `count` decisions before index `end`. */
static bool try_removal(Minimization *minimization, guint end, guint count) {
  Sequence proposal = minimization->sequence;
  for (guint i = 1; i <= count; i++) sequence_remove_decision(&proposal, end - i);
  return minimization_try_sequence(minimization, &proposal);
}

/* The `count` decisions before index `end` cannot all be removed. Bisects them for the last one
 * that is needed, removes those after it, and returns its index. */
static guint find_needed_decision(Minimization *minimization, guint end, guint count) {
  while (count > 1) {
    guint half = count / 2;
    if (try_removal(minimization, end, half))
      end -= half, count -= half;
    else
      count = half;
  }
  return end - 1;
}

/* One pass from the last decision to the first, so that LLVM's cached prefixes apply. A group
 * doubles after a removal, and otherwise has the mean distance between the needed decisions so far.
 * Returns whether it removed a decision after it had retained one, which may now be unnecessary. */
static bool run_removal_pass(Minimization *minimization, guint group_size) {
  const Sequence *sequence = &minimization->sequence;
  guint initial_count = sequence_count_decisions(sequence), retained_count = 0;
  guint count_at_first_retained = 0;
  for (guint end = initial_count; end > 0;) {
    guint count = CLAMP(group_size, 1, end);
    if (try_removal(minimization, end, count)) {
      end -= count;
      group_size = 2 * count;
      continue;
    }
    end = find_needed_decision(minimization, end, count);
    if (!retained_count++) count_at_first_retained = sequence_count_decisions(sequence);
    group_size = (initial_count - end) / retained_count;
  }
  return sequence_count_decisions(sequence) < count_at_first_retained;
}

bool minimization_remove_decisions(Minimization *minimization) {
  guint group_size = (sequence_count_decisions(&minimization->sequence) + 1) / 2;
  while (run_removal_pass(minimization, group_size)) group_size = 1;
  return !is_limit_reached(minimization);
}
