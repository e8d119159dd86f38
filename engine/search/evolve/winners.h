/* The best sequences of other functions are tried early, those of similar functions first. */
#pragma once

#include "engine/search/evolve/sequence_search.h"

/* Adds up to `count` of them that the group has not tried, and returns how many it added. */
guint winners_add_untried(const SequenceSearch *sequences, Group *group, guint count);
