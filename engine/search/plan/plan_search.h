/* The state of the search for plans. */
#pragma once

#include "engine/search/evolve/sequence_search.h"
#include "engine/search/select/selector.h"

/* Plain data, which checkpoints store as it is. */
typedef struct {
  guint32 template_count, trial_count; /* tried so far */
  guint32 done;
  guint32 penalty_factor; /* scales the stack penalty; rises while sequences cannot repair a
                             violation */
  double seconds;         /* spent on planning */
  guint64 revisited;      /* the step at which inlining was last revisited */
} PlanProgress;

typedef struct {
  Context *context;
  Baselines *baselines;
  TunedProgram *tuned;
  Evaluator *evaluator;
  Selector *selector;
  SequenceSearch *sequences;

  PlanProgress progress;
  Recipe *start_recipe;  /* its plans and sequences are tried first; or null */
  Plan **branch_weights; /* for each module: only those directives; null until measured */
  Plan **isolations; /* likewise: no-inline for the hot functions that have one call and run long */
  GHashTable *tried_decisions; /* hashes of inlining decisions */
  bool needs_restart;          /* the settings have gained `no_lto_sources` */
  bool is_fixed;               /* a change of objective does not restart the search */
} PlanSearch;

PlanSearch *plan_search_new(SequenceSearch *sequences, Selector *selector);
void plan_search_free(PlanSearch *planner);

/* Restarts planning against the current plans, for example after a change of objective. */
void plan_search_restart(PlanSearch *planner);
