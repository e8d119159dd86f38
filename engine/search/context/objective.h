/* The objective as a score of whole programs, and as a cost that adds up over functions.
 *
 * The score bytes^w * cycles^(1-w) is not a sum. Near a program of B bytes and C cycles, however,
 * it varies like w * bytes/B + (1-w) * cycles/C, which is. Each function is chosen by that linear
 * cost, and the weights are then recomputed at the resulting program. */
#pragma once

#include "engine/search/context/context.h"

CostWeights compute_cost_weights(ProgramMetrics metrics, double weight);

/* For a function whose own objective is `weight_override`, or `weight` if that is negative. */
CostWeights compute_function_weights(ProgramMetrics metrics, double weight, double weight_override);

/* At the search's weight, or at a function's own `weight` unless that is negative. */
CostWeights objective_get_weights(const Context *context, double weight);

/* The objective's weight, with a lower bound unless `is_exact` is set. */
double objective_get_search_weight(const Context *context);

double compute_score(ProgramMetrics metrics, double weight);

/* Whether `a` is better than `b`: first by `max_bytes`, then by the score. */
bool objective_prefers(const Context *context, ProgramMetrics a, ProgramMetrics b);
