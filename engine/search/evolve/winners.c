/* Each function votes for its chosen sequence, with its similarity as the weight. The votes are
 * counted anew each time, so there is no table to bound or to store in a checkpoint. */
#include "engine/search/evolve/winners.h"

#include "engine/search/evolve/seeds.h"
#include "engine/search/program/function_state.h"

enum { VOTERS_MAX = 128 };

typedef struct {
  Sequence sequence;
  double votes;
} Winner;

/* From 0 to 1, for equal counts. */
static double compare_counts(guint a, guint b) { return (MIN(a, b) + 2.0) / (MAX(a, b) + 2.0); }

static double compute_similarity(const FunctionModule *a, const FunctionModule *b) {
  double mix_similarity = 0;
  for (guint kind = 0; kind < MIX_KINDS; kind++)
    mix_similarity += compare_counts(a->mix[kind], b->mix[kind]) / MIX_KINDS;
  return mix_similarity * sqrt(compare_counts(a->instructions, b->instructions));
}

static void add_vote(GArray *winners, Sequence sequence, double weight) {
  /* These name sites and loops of the voter. */
  memset(sequence.ir_edits, 0, sizeof sequence.ir_edits);
  memset(sequence.loops, 0, sizeof sequence.loops);
  FOR_ELEMENTS (Winner, winner, winners) {
    if (!sequence_equals(&winner->sequence, &sequence)) continue;
    winner->votes += weight;
    return;
  }
  g_array_append_vals(winners, &(Winner){sequence, weight}, 1);
}

static int compare_votes_descending(const void *a, const void *b) {
  return COMPARE(((const Winner *)b)->votes, ((const Winner *)a)->votes);
}

/* Only functions that have gained vote, because the others hold the simplest of many equal
 * sequences. In a large program, the voters are those that follow a random one. */
static GArray *list_winners(const GPtrArray *groups, Group *group) {
  const FunctionState *own = group->states->pdata[0];
  GArray *winners = g_array_new(false, false, sizeof(Winner));
  guint first = random_below(&group->state.random, groups->len);
  for (guint i = 0, voter_count = 0; i < groups->len && voter_count < VOTERS_MAX; i++) {
    const Group *other = groups->pdata[(first + i) % groups->len];
    const FunctionState *voter = other->states->pdata[0];
    if (other == group || !other->state.has_gained || state_is_hot(voter) != state_is_hot(own))
      continue;
    add_vote(winners, voter->chosen->sequence,
             compute_similarity(own->function_module, voter->function_module));
    voter_count++;
  }
  g_array_sort(winners, compare_votes_descending);
  return winners;
}

guint winners_add_untried(const SequenceSearch *sequences, Group *group, guint count) {
  if (!count || context_shares_sequences(sequences->context) ||
      !feature_is_enabled(sequences->context->constraints.disabled, FEATURE_MIGRATION))
    return 0;
  g_autoptr(GArray) winners = list_winners(sequences->groups, group);
  guint added_count = 0;
  FOR_ELEMENTS (Winner, winner, winners) {
    if (added_count < count) added_count += seeds_add_untried(group, &winner->sequence);
  }
  return added_count;
}
