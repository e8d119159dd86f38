/* The initial sequences, which also serve as donors for mutation. */
#pragma once

#include "engine/search/evolve/sequence_search.h"

/* The seeds are ordered by likelihood of success. Those for hot functions begin with at least this
 * many levels' sequences. The `index` of seeds_get wraps around. */
enum { LEVEL_SEED_COUNT = 4 };

[[nodiscard]] bool seeds_load(SequenceSearch *sequences, GError **error);
Sequence seeds_get(const SequenceSearch *sequences, bool hot, guint index);

/* Adds `seed` to the open generation unless the group has tried it. Returns whether it did. */
bool seeds_add_untried(Group *group, const Sequence *seed);

/* Adds up to `count` of the seeds that the group has not tried yet. */
void seeds_add_next(const SequenceSearch *sequences, Group *group, guint count);

/* Adds the sequences that the group's functions have chosen so far, and the first seeds. */
void seeds_add_initial(const SequenceSearch *sequences, Group *group, guint count);
