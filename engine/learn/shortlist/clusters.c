#include "engine/learn/shortlist/clusters.h"

#include "engine/base/each.h"

static_assert((int)OUTCOME_UNIT == (int)LOOP_WHOLE);

static double sum_features(const guint32 *features) {
  double sum = 0;
  for (guint i = 0; i < LOOP_PUBLISHED_FEATURES; i++) sum += features[i];
  return sum;
}

LoopModel *make_function_clusters(const OutcomeTable *table) {
  LoopModel *model = loop_model_empty();
  g_array_set_size(model->sets, MIN(table->pool->len, LOOP_SETS_MAX));
  FOR_EACH (TrainedFunction, function, table->functions) {
    LoopSample sample = {.share = (guint32)function->weight, .baseline = LOOP_WHOLE};
    memcpy(sample.features, function->loop_features, sizeof function->loop_features);
    for (guint i = 0; i < model->sets->len; i++) sample.cycles[i] = function->outcomes[i].cycles;
    if (sum_features(sample.features) > 0) g_array_append_val(model->samples, sample);
  }
  loop_clusters_make(model);
  return model;
}

SetVote vote_on_function(const LoopModel *clusters, const FunctionCode *code) {
  SetVote vote = {};
  for (guint loop = 0; loop < code->loops->len; loop++) {
    guint32 features[LOOP_PUBLISHED_FEATURES];
    count_loop_features(code, (int)loop, features);
    int cluster = loop_cluster_of(clusters, features);
    if (cluster >= 0 && g_array_index(code->loops, CodeLoop, loop).is_innermost)
      vote.weights[g_array_index(clusters->clusters, LoopCluster, cluster).set] +=
          sum_features(features);
  }
  return vote;
}

int set_vote_find_winner(const SetVote *vote) {
  int winner = 0;
  for (int i = 1; i < LOOP_SETS_MAX; i++)
    if (vote->weights[i] > vote->weights[winner]) winner = i;
  return vote->weights[winner] > 0 ? winner : -1;
}
