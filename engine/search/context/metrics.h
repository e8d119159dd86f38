/* The quantities that the search optimizes, and their weights in its cost function. */
#pragma once

#include <glib.h>

typedef struct {
  guint64 bytes, cycles, flash;
} ProgramMetrics;

/* The cost of one byte and of one cycle. */
typedef struct {
  double byte, cycle;
  double stack;    /* of one byte of stack, before the function's `stack_multiplier` */
  bool seeks_knee; /* see cost_weights_apply */
} CostWeights;

/* The cost of one function's code. It is linear in both, unless `seeks_knee` is set and the
 * function is executed. Then it is least at the knee of the function's Pareto front: the point
 * beyond which twice the bytes save less than a tenth of the cycles. */
double cost_weights_apply(CostWeights weights, double bytes, double cycles);
