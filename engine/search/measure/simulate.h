/* Runs candidates, many functions at a time. */
#pragma once

#include "engine/search/measure/evaluator.h"

/* Adds the candidate to the first run in [`first`, `limit`) that has none for its function, unless
 * an earlier run has equivalent code. A run is a table of FunctionState -> Candidate. */
void add_to_runs(GPtrArray *runs, Candidate *candidate, guint first, guint limit);

/* The milliseconds of one run, estimated from counts so that the value is reproducible. */
double estimate_run_work(const Evaluator *evaluator);

[[nodiscard]] bool simulate_runs(Evaluator *evaluator, GPtrArray *runs, GError **error);

/* Whether runs, and not compilations, would limit a search under --time. */
bool has_long_runs(const Evaluator *evaluator);

/* How many long runs one step makes. */
guint get_long_run_count(const Evaluator *evaluator);
