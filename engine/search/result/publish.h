/* Verifies and reports the best program. */
#pragma once

#include "engine/search/plan/plan_search.h"
#include "engine/search/result/verifier.h"

[[nodiscard]] bool publish_result(Verifier *verifier, bool final, json_t *token, GError **error);

/* Publishes the program of a stored recipe, if that is acceptable and beats the baselines.
 * `is_current` if this search made the recipe. Returns its gain, or 0. */
double publish_stored_result(Verifier *verifier, const PlanSearch *planner, const Recipe *recipe,
                             bool is_current);

/* Reports the last result again, as the final one. Returns false if there is none. */
bool publish_last_result(Verifier *verifier);

/* The stack violations of the best selection's emitted code that no other candidate removes. */
GPtrArray *find_emitted_stack_violations(Verifier *verifier, GError **error);
