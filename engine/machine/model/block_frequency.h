#pragma once

#include "engine/machine/model/function_code.h"

/* Given the blocks and their edges, sets the loops, the probabilities and the frequencies. */
void estimate_block_frequencies(FunctionCode *code);

/* Whether `block` lies in `loop` or in a loop inside it. Every block lies in NO_LOOP. */
bool loop_contains_block(const FunctionCode *code, int loop, guint block);
