/* Constructs plans that satisfy the constraints. */
#pragma once

#include "engine/search/plan/plan_search.h"

/* Adds the directives that exclusions, RAM functions, pins and per-function objectives require. */
void plan_add_required_directives(const PlanSearch *planner, const ModuleState *module, Plan *plan);

/* Whether the function has its own pin or objective, and so must not be inlined. */
bool plan_forbids_inlining(const PlanSearch *planner, const ModuleState *module,
                           const char *function);

/* Whether the module's plan came from the start recipe. */
bool plan_is_from_recipe(const PlanSearch *planner, const ModuleState *module);

Plan *plan_from_recipe(const PlanSearch *planner, const ModuleState *module);

/* Whether the levels' pipelines are ruled out, by a forbidden phase or by the algorithm. */
bool plan_requires_light_pipeline(const PlanSearch *planner);

Plan *plan_from_template(const PlanSearch *planner, const ModuleState *module,
                         const PlanTemplate *plan_template);

/* A plan that inlines as the user's level does, which is the most likely to satisfy the stack
 * rule. */
Plan *plan_from_user_level(const PlanSearch *planner, const ModuleState *module);

/* The template's plan whatever the objective, with all required directives. Without `has_weights`
 * it takes nothing from the profile. */
Plan *plan_for_prediction(const PlanSearch *planner, const ModuleState *module,
                          const PlanTemplate *plan_template, bool has_weights);
