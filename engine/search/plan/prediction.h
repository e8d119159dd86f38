/* The step of `predict`, and the plans that training shares with it. */
#pragma once

#include "engine/search/plan/plan_search.h"

/* Replaces all plans with those for `goal`, and gives each function the goal's plain sequence. */
[[nodiscard]] bool prediction_adopt_goal(PlanSearch *planner, Goal goal, GError **error);

/* Replaces all plans and sequences with those of a setting of Dubach et al. */
[[nodiscard]] bool prediction_adopt_tuning(PlanSearch *planner, const Tuning *tuning,
                                           GError **error);

[[nodiscard]] bool prediction_run_step(PlanSearch *planner, GError **error);
