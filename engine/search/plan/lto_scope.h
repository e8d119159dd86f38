/* The LTO module is tuned whole or not at all. A source that stands in the way is therefore taken
 * out of added LTO, and the search starts again. */
#pragma once

#include "engine/search/plan/plan_search.h"

/* Returns whether it has set the planner's `needs_restart`. `source` may be null. */
bool remove_source_from_lto(PlanSearch *planner, const Source *source, const char *reason);

/* Removes the source of each violation's most grown frame. Returns whether there was any. */
bool remove_violating_sources_from_lto(PlanSearch *planner, const GPtrArray *violations);

/* The same for the sources of all functions on those chains. */
bool remove_chain_sources_from_lto(PlanSearch *planner, const GPtrArray *violations);
