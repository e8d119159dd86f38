/* One sequence applied to one function, and its cost. */
#pragma once

#include "engine/search/program/state.h"

/* Copies `sequence`, and adapts the copy to the pins and the disabled features. */
Candidate *candidate_new(const Context *context, FunctionState *state, const Sequence *sequence);

/* The assumed maximum speed-up of any sequence over the chosen one. */
enum { SPEEDUP_MAX = 2 };

/* Whether the cost of a compiled candidate is known without a further run: its cycles are measured
 * or forecast, or too few to count. */
bool candidate_has_price(const Candidate *candidate);

Candidate *candidate_ref(Candidate *candidate);
void candidate_unref(Candidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Candidate, candidate_unref)

/* The sequence without its dormant phases, except those that a pin requires. */
Sequence candidate_trim_sequence(const Context *context, const Candidate *candidate);

bool candidate_has_failed(const Candidate *candidate);

/* From the first that exists: its measurement, that of equivalent code, a forecast, or the chosen
 * candidate's measurement. */
double candidate_get_cycles(const Candidate *candidate);

/* The stack term of candidate_get_cost guides choices, and is not part of the objective. */
double candidate_get_cost_without_stack(const Candidate *candidate, CostWeights weights);

double candidate_get_cost(const Candidate *candidate, CostWeights weights);

/* Whether the candidate is unmeasured and might beat the chosen one. */
bool candidate_needs_run(const Context *context, const Candidate *candidate);
