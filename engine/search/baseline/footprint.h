/* The flash, RAM and stack of a whole program, as a recipe records them. */
#pragma once

#include "engine/search/baseline/baselines.h"

/* `program` has been measured. Its stack counts one cycle of each recursion, and neither indirect
 * calls, library frames, dynamic frames nor nested interrupts. */
Footprint program_measure_footprint(const Baselines *baselines, const Program *program);

/* `measured`, `flash`, `ram` and `stack`; JSON null for FOOTPRINT_NONE. */
json_t *footprint_to_json(Footprint footprint);
