/* The features of the search that `--without` disables, for ablation studies. */
#pragma once

#include "engine/recipe/catalog.h"

typedef enum {
  FEATURE_BRANCH_WEIGHTS,
  FEATURE_INLINING,
  FEATURE_INTERLEAVING,
  FEATURE_GLOBAL_MERGING,
  FEATURE_OUTLINING,
  FEATURE_PARAMETERS,
  FEATURE_OPTIONS,
  FEATURE_IR_EDITS,
  FEATURE_LIBRARY,
  FEATURE_MIGRATION,
  FEATURE_BANDIT,
  FEATURE_ADAPTIVE_SCHEDULING,
  FEATURE_PRUNING,
  FEATURE_MEMO,
  FEATURE_PATCHING,
  FEATURE_SEPARATION,
  FEATURE_PROPAGATION,
  FEATURE_THRESHOLDS,
  FEATURE_COUNT,
} SearchFeature;

/* A bit for each disabled SearchFeature. */
typedef guint FeatureSet;

static inline bool feature_is_enabled(FeatureSet disabled, SearchFeature feature) {
  return !(disabled >> feature & 1);
}

/* Adds the features in `names` to `disabled`. */
[[nodiscard]] bool features_parse(const GPtrArray *names, FeatureSet *disabled, GError **error);

/* Removes from `sequence` whatever belongs to a disabled feature. */
void features_enforce(FeatureSet disabled, Sequence *sequence);
