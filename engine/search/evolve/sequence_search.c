#include "engine/search/evolve/sequence_search.h"

SequenceSearch *sequence_search_new(Evaluator *evaluator, const Algorithm *algorithm) {
  const Settings *settings = evaluator->context->settings;
  SequenceSearch *sequences = g_new(SequenceSearch, 1);
  *sequences = (SequenceSearch){evaluator->context,
                                evaluator->baselines,
                                evaluator->tuned,
                                evaluator,
                                algorithm,
                                .seed = settings->seeded ? settings->seed : g_random_int(),
                                .generation_limit = settings->generations || settings->seconds
                                                        ? settings->generations
                                                        : algorithm->default_generations,
                                .groups = OWNING_ARRAY(group_free),
                                .bandit = g_new0(MutationBandit, 1)};
  for (guint hot = 0; hot < 2; hot++)
    sequences->seeds[hot] = g_array_new(false, false, sizeof(Sequence));
  return sequences;
}

void sequence_search_free(SequenceSearch *sequences) {
  g_ptr_array_unref(sequences->groups);
  for (guint hot = 0; hot < 2; hot++) g_array_unref(sequences->seeds[hot]);
  g_free(sequences->bandit);
  shortlist_model_free(sequences->shortlists);
  predictor_free(sequences->predictor);
  g_free(sequences);
}
