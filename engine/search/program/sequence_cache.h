/* Each function's best sequences, kept in the cache by the hash of its code. A later search of any
 * project starts from them, unless it has --fresh or --seed. */
#pragma once

#include "engine/search/program/tuned_program.h"

void sequence_cache_store(const TunedProgram *tuned);

/* Appends to `seeds`, an array of Sequence. */
void sequence_cache_add_seeds(const Context *context, const FunctionState *state, GArray *seeds);
