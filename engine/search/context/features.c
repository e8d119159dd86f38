#include "engine/search/context/features.h"

#include "engine/base/each.h"
#include "engine/base/text.h"

static const char *const feature_names[FEATURE_COUNT] = {
    [FEATURE_BRANCH_WEIGHTS] = "hints",      [FEATURE_INLINING] = "inlining",
    [FEATURE_GLOBAL_MERGING] = "merging",    [FEATURE_OUTLINING] = "outlining",
    [FEATURE_PARAMETERS] = "parameters",     [FEATURE_OPTIONS] = "switches",
    [FEATURE_LIBRARY] = "library",           [FEATURE_MIGRATION] = "borrowing",
    [FEATURE_BANDIT] = "learning",           [FEATURE_ADAPTIVE_SCHEDULING] = "effort",
    [FEATURE_PRUNING] = "pruning",           [FEATURE_MEMO] = "memo",
    [FEATURE_PATCHING] = "patching",         [FEATURE_IR_EDITS] = "nudges",
    [FEATURE_INTERLEAVING] = "interleaving", [FEATURE_SEPARATION] = "separation",
    [FEATURE_PROPAGATION] = "propagation",   [FEATURE_THRESHOLDS] = "thresholds",
};

bool features_parse(const GPtrArray *names, FeatureSet *disabled, GError **error) {
  FOR_EACH (char, name, names) {
    int feature = text_find_row("feature", (const void *)feature_names, sizeof *feature_names,
                                FEATURE_COUNT, name, error);
    if (feature < 0) return false;
    *disabled |= 1U << feature;
  }
  return true;
}

void features_enforce(FeatureSet disabled, Sequence *sequence) {
  if (!feature_is_enabled(disabled, FEATURE_OPTIONS))
    memset(sequence->options, 0, sizeof sequence->options);
  if (!feature_is_enabled(disabled, FEATURE_IR_EDITS))
    memset(sequence->ir_edits, 0, sizeof sequence->ir_edits);
  const Catalog *catalog = catalog_get(sequence->compiler);
  if (!feature_is_enabled(disabled, FEATURE_OUTLINING) && catalog->outliner_option)
    sequence_parse_options(sequence, catalog->outliner_option, nullptr);
  for (guint i = feature_is_enabled(disabled, FEATURE_PARAMETERS) ? 0 : sequence->length;
       i-- > 0;) {
    const Phase *phase = &catalog->phases[sequence->phases[i]];
    if (phase->options || phase->unroll) sequence_remove(sequence, i);
  }
}
