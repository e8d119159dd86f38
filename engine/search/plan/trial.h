/* Evaluates alternative plans against the current ones. */
#pragma once

#include "engine/search/plan/plan_search.h"

typedef struct Trial Trial;

typedef struct {
  Plan *const *plans;        /* for each module; null retains the current plan */
  const Recipe *recipe;      /* has sequences to try first; or null */
  const Trial *earlier;      /* its function states are reused; or null */
  const Sequence *only_seed; /* each function gets only this, if it compiles; or null */
  bool is_cancellable;       /* see Evaluator */
} TrialConfig;

/* The outcome of an alternative plan for each module, compared with the current plan. */
struct Trial {
  GPtrArray *planned_modules;      /* null where there was no plan, or it failed */
  TunedProgram *tuned;             /* the current configuration, with those plans */
  Evaluator evaluator;             /* of `tuned` */
  double *before, *after;          /* each module's cost */
  double *penalties;               /* the stack penalty's part of `after` */
  GHashTable *violating_functions; /* a set of Function: those on violating call chains */
  GHashTable *changes;             /* Function -> the change in its cost (double) */
};

void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

/* Compiles and measures the plans in a configuration of their own. The planner's configuration
 * keeps its plans, but must be profiled again before its costs are read; trial_adopt does that. */
Trial *trial_new(PlanSearch *planner, const TrialConfig *config, GError **error);

/* Searches the trial's new function states for `generations`, and updates its costs. */
[[nodiscard]] bool trial_search(PlanSearch *planner, Trial *trial, guint generations,
                                GError **error);

/* Adopts the plans that cost less than the current ones. */
[[nodiscard]] bool trial_adopt(PlanSearch *planner, Trial *trial, GError **error);

/* trial_new, then trial_adopt. */
[[nodiscard]] bool try_plans_and_adopt(PlanSearch *planner, const TrialConfig *config,
                                       GError **error);
