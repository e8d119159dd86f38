/* Measures branch probabilities for the plans. */
#pragma once

#include "engine/search/plan/plan_search.h"

/* Sets the planner's `branch_weights` and `isolations` for each module that lacks them. */
[[nodiscard]] bool measure_branch_weights(PlanSearch *planner, GError **error);
