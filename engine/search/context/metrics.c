#include "engine/search/context/metrics.h"

#include <math.h>

/* The cost cycles * bytes^k is equal for two points if twice the bytes save KNEE_SAVING. Unlike a
 * knee that is relative to the ends of the front, it does not move when the search extends them,
 * and it compares the code of different plans. At KNEE_BYTES it equals the cost of the cycles. */
static const double KNEE_SAVING = 0.1, KNEE_BYTES = 256;

double cost_weights_apply(CostWeights weights, double bytes, double cycles) {
  if (weights.seeks_knee && cycles > 0)
    return weights.cycle * cycles * pow(fmax(bytes, 1) / KNEE_BYTES, -log2(1 - KNEE_SAVING));
  return (weights.byte * bytes) + (weights.cycle * cycles);
}
