/* The method of Dubach et al. (2009): from features to a tuning. Any thread may call these. */
#pragma once

#include "engine/learn/predictor.h"

/* A model, less what cross-validation hides from it. */
typedef struct {
  const Predictor *predictor;
  const char *hidden_program; /* a name, or NULL */
  int hidden_configuration;   /* or -1 */
} Knowledge;

/* For each dimension and value, its share of the best 5% of a pair's samples. */
typedef struct {
  double shares[DIMENSIONS_MAX][VALUES_MAX];
} Distribution;

/* Adds `factor` times the pair's distribution to `sum`. */
void distribution_add(Distribution *sum, const Trained *program, guint configuration, double weight,
                      double factor);
Tuning distribution_mode(const Space *space, const Distribution *distribution);

/* One tuning for the whole program, by the method of Dubach et al. */
Tuning predict_program(Knowledge knowledge, const PairFeatures *features, double weight);
