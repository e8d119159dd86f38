/* Chooses a whole program from the functions' Pareto fronts and the baseline builds. */
#pragma once

#include "engine/search/program/tuned_program.h"

/* A choice of code for the whole program. */
typedef struct {
  double weight;
  GHashTable *candidates;   /* FunctionState -> Candidate */
  const Program **baseline; /* for each module: the build that supplies it; null if it is tuned */
  ProgramMetrics metrics;
  bool pinned;
  bool is_smallest; /* a lower byte limit gives no other selection */
} Selection;

double planned_module_get_cost(const TunedProgram *tuned, const ModuleState *module,
                               const PlannedModule *planned);

/* The cheapest build for the module among those above `cost_floor`; the user's build unless one is
 * cheaper. `reference` and `weight` give the cost weights. */
const Program *find_cheapest_build(const TunedProgram *tuned, const ModuleState *module,
                                   ProgramMetrics reference, double weight, double cost_floor);

/* The module's next best alternative to the selection's: a baseline build, or null for its tuned
 * code. */
const Program *selection_find_next_build(const TunedProgram *tuned, const ModuleState *module,
                                         const Selection *selection);

/* An empty selection. */
Selection *selection_new(const TunedProgram *tuned, double weight, ProgramMetrics metrics);

void selection_choose(Selection *selection, Candidate *candidate);
Selection *select_at_weight(const TunedProgram *tuned, double weight);

/* The best selection at `weight`. If it exceeds `max_bytes`, the weight is raised until it fits or
 * reaches 1. If it still exceeds it, the functions that have their own objective take the best
 * points of their fronts that fit. */
Selection *select_within_limit(const TunedProgram *tuned, double weight, guint64 max_bytes);

void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

Selection *select_baseline(const TunedProgram *tuned, const Program *build);
