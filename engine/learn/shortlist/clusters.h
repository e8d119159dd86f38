/* The method of Wu et al. (2007) for a compiler without options for single loops, such as GCC. The
 * option sets are the pool's sequences, and a function takes the winner of its loops' vote. */
#pragma once

#include "engine/learn/loop_model.h"
#include "engine/learn/shortlist/model.h"

/* Each training function stands for its hottest loop. The result has only sets and clusters of use:
 * a set is an index into the pool. */
LoopModel *make_function_clusters(const OutcomeTable *table);

typedef struct {
  double weights[LOOP_SETS_MAX];
} SetVote;

/* Each innermost loop votes for its cluster's set with the sum of its features. */
SetVote vote_on_function(const LoopModel *clusters, const FunctionCode *code);

/* The set with the largest weight, or -1 if none has a vote. */
int set_vote_find_winner(const SetVote *vote);
