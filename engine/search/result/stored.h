/* A first result from a stored recipe, which takes one build and no candidate. */
#pragma once

#include "engine/search/plan/plan_search.h"
#include "engine/search/result/verifier.h"

/* Builds and checks the program that `recipe` gives. Leaves `result` empty if the recipe tunes no
 * module, or if the result is provisional and breaks a rule that the search enforces on candidates.
 */
void build_stored_result(Verifier *verifier, const PlanSearch *planner, const Recipe *recipe,
                         Result *result);
