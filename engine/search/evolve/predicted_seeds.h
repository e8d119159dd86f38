/* Sequences that a model predicts for the program under search. */
#pragma once

#include "engine/search/evolve/sequence_search.h"

/* Loads the model, unless the settings or the algorithm exclude it. */
[[nodiscard]] bool predicted_seeds_load_model(SequenceSearch *sequences, GError **error);

/* The prediction of Dubach et al. The search must have their model. */
Tuning predict_program_tuning(const SequenceSearch *sequences);

/* The function's shortlist, as an array of Sequence, from the code of its chosen candidate. Each
 * sequence must be expected to save `saving_min` of the cost that the function's weights give. */
GArray *predict_shortlist(const SequenceSearch *sequences, const FunctionState *state,
                          guint length_max, double saving_min);

/* Adds at most `count` predicted sequences to the group's open chromosomes. */
void predicted_seeds_add(const SequenceSearch *sequences, Group *group, guint count);

/* Null if the candidate has no object, or its code cannot be decoded. */
FunctionCode *candidate_read_code(const Candidate *candidate);

/* The mean cycles of one call, without those of callees. */
double candidate_get_call_cycles(const TunedProgram *tuned, const Candidate *candidate);
