/* Keeps the cost weights and the chosen candidates consistent with the objective. */
#pragma once

#include "engine/search/program/tuned_program.h"

typedef struct {
  Context *context;
  Baselines *baselines;
  TunedProgram *tuned;
  ProgramMetrics estimate; /* of the best program, summed from its functions' measurements */
} Selector;

/* The caller frees the result with g_free. */
Selector *selector_new(TunedProgram *tuned);

/* Chooses the best baseline build for the whole program and for each module. */
void selector_choose_baseline(Selector *selector);

/* Sets only the `best` of the baselines. */
void selector_update_best_baseline(Selector *selector);

/* Recomputes the cost weights at the best selection, and chooses each function's candidate by
 * them. */
void selector_update_weights(Selector *selector);
