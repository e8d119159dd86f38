/* With a long workload, a generation does not wait for its runs. Forecasts rank its chromosomes,
 * and the few candidates that are most worth a run wait for the next one. */
#pragma once

#include "engine/search/evolve/sequence_search.h"

/* Queues those of the open generation's candidates that are worth a run. */
void deferred_runs_add_candidates(const SequenceSearch *sequences, Group *group);

/* Whether the group's queue can take further seeds, each of which needs a run of its own. */
bool deferred_runs_have_room(const Group *group);

/* Measures the first queued candidates of all groups in `run_count` runs, and corrects the
 * populations. */
[[nodiscard]] bool deferred_runs_execute(SequenceSearch *sequences, guint run_count,
                                         GError **error);
