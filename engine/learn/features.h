/* The features of Dubach et al. for a program on a CPU. An unknown feature is NAN. */
#pragma once

#include "engine/machine/machine.h"

enum {
  DESCRIPTORS = 11,
  PAIR_FEATURES = DESCRIPTORS + COUNTER_COUNT,
};

/* The CPU's description, then the counters of the -O3 run. */
typedef struct {
  double values[PAIR_FEATURES];
} PairFeatures;

const char *pair_feature_name(guint feature);

/* `price` is NULL for a program that is not run. */
PairFeatures pair_features(const Cpu *cpu, const CpuCost *price);

/* The NAME=VALUE fields in which a sampled configuration differs from its CPU. The same number
 * always gives the same ones, and 0 gives none. */
GPtrArray *configuration_fields(guint number);
