/* Each pair of a program and a CPU configuration has a distribution over its best samples. The
 * prediction is the mode of the nearest pairs' distributions. */
#include "engine/learn/predict.h"

#include "engine/base/each.h"
#include "engine/learn/neighbours.h"

#include <math.h>

enum { NEAREST_PAIRS = 7 };
static const double GOOD_SHARE = 0.05;

typedef struct {
  const Sampled *sample;
  double score;
} Ranked;

static int best_first(const void *a, const void *b) {
  return COMPARE(((const Ranked *)a)->score, ((const Ranked *)b)->score);
}

static GArray *rank_samples(const Trained *program, guint configuration, double weight) {
  GArray *ranked = g_array_new(false, false, sizeof(Ranked));
  FOR_EACH (Sampled, sample, program->samples) {
    Ranked entry = {sample, sampled_score(sample, configuration, weight)};
    if (isfinite(entry.score)) g_array_append_val(ranked, entry);
  }
  g_array_sort(ranked, best_first);
  return ranked;
}

void distribution_add(Distribution *sum, const Trained *program, guint configuration, double weight,
                      double factor) {
  g_autoptr(GArray) ranked = rank_samples(program, configuration, weight);
  g_array_set_size(ranked, (guint)ceil(GOOD_SHARE * ranked->len));
  FOR_ELEMENTS (Ranked, good, ranked) {
    for (guint i = 0; i < DIMENSIONS_MAX; i++)
      sum->shares[i][good->sample->tuning.values[i]] += factor / ranked->len;
  }
}

Tuning distribution_mode(const Space *space, const Distribution *distribution) {
  Tuning mode = {0};
  for (guint i = 0; i < space->dimension_count; i++)
    for (guint value = 1; value < space->value_counts[i]; value++)
      if (distribution->shares[i][value] > distribution->shares[i][mode.values[i]] + 1e-9)
        mode.values[i] = value;
  return mode;
}

typedef struct {
  const Trained *program;
  guint configuration;
  double weight;
} NearPair;

static bool knows(Knowledge knowledge, const Trained *program) {
  return g_strcmp0(program->name, knowledge.hidden_program) != 0;
}

static GArray *nearest_pairs(Knowledge knowledge, const PairFeatures *features) {
  g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(NearPair));
  g_autoptr(GPtrArray) points = g_ptr_array_new();
  FOR_EACH (Trained, program, knowledge.predictor->programs) {
    for (guint i = 0; program->samples->len && i < program->pairs->len; i++) {
      if (!knows(knowledge, program) || (int)i == knowledge.hidden_configuration) continue;
      g_array_append_vals(pairs, &(NearPair){program, i, 0}, 1);
      g_ptr_array_add(points, g_array_index(program->pairs, PairFeatures, i).values);
    }
  }
  g_autoptr(GArray) found =
      neighbours_find(points, PAIR_FEATURES, features->values, NEAREST_PAIRS, 1);
  GArray *nearest = g_array_new(false, false, sizeof(NearPair));
  FOR_ELEMENTS (Neighbour, neighbour, found) {
    NearPair pair = g_array_index(pairs, NearPair, neighbour->index);
    pair.weight = neighbour->weight;
    g_array_append_val(nearest, pair);
  }
  return nearest;
}

Tuning predict_program(Knowledge knowledge, const PairFeatures *features, double weight) {
  g_autoptr(GArray) nearest = nearest_pairs(knowledge, features);
  Distribution sum = {0};
  FOR_ELEMENTS (NearPair, pair, nearest) {
    distribution_add(&sum, pair->program, pair->configuration, weight, pair->weight);
  }
  return distribution_mode(knowledge.predictor->space, &sum);
}
