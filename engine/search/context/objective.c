#include "engine/search/context/objective.h"

#include <math.h>

/* For speed, bytes retain a small weight so that cold code stays small. For size, cycles break
 * ties. */
static const double WEIGHT_MIN = 0.002, WEIGHT_MAX = 1 - 1e-6;

/* A search for speed alone accepts large growth for tiny gains, which slows compilation and
 * overflows the instruction cache. The weight of bytes is therefore at least STEERING_WEIGHT for
 * programs of STEERING_BYTES or more, and proportionally less for smaller ones. */
static const double STEERING_WEIGHT = 0.04, STEERING_BYTES = 8192;

CostWeights compute_cost_weights(ProgramMetrics metrics, double weight) {
  weight = CLAMP(weight, WEIGHT_MIN, WEIGHT_MAX);
  return (CostWeights){weight / (double)MAX(metrics.bytes, 1),
                       (1 - weight) / (double)MAX(metrics.cycles, 1),
                       fmax(weight, 0.5) / (double)MAX(metrics.bytes, 1)};
}

CostWeights compute_function_weights(ProgramMetrics metrics, double weight,
                                     double weight_override) {
  CostWeights weights =
      compute_cost_weights(metrics, weight_override < 0 ? weight : weight_override);
  weights.seeks_knee = weight_override == 0;
  return weights;
}

CostWeights objective_get_weights(const Context *context, double weight) {
  return compute_function_weights(context->objective.cost_reference,
                                  context->objective.working_weight, weight);
}

double objective_get_search_weight(const Context *context) {

  double least =
      STEERING_WEIGHT * fmin((double)context->objective.cost_reference.bytes / STEERING_BYTES, 1);
  return context->objective.is_exact ? context->objective.weight
                                     : fmax(context->objective.weight, least);
}

double compute_score(ProgramMetrics metrics, double weight) {
  if (!metrics.cycles) return (double)metrics.bytes;
  return pow((double)metrics.bytes, weight) * pow((double)metrics.cycles, 1 - weight);
}

bool objective_prefers(const Context *context, ProgramMetrics a, ProgramMetrics b) {
  guint64 limit = context->objective.max_bytes;
  if (limit && (a.flash > limit || b.flash > limit)) return a.flash < b.flash;
  return compute_score(a, context->objective.weight) < compute_score(b, context->objective.weight);
}
