/* A loop gets the option set of the one cluster that holds it. Larger scopes take the vote of
 * section 4.4 of Wu et al. */
#include "engine/learn/loop_predict.h"

#include "engine/base/each.h"
#include "engine/learn/model_file.h"

static LoopModel *model_for(const Settings *settings, const char *cpu, GError **error) {
  /* A model in phaseview.ini is for `predict`. */
  const char *name = settings_given(settings, "model") ? settings->model : nullptr;
  if (!g_strcmp0(name, MODEL_NONE)) return loop_model_empty();
  g_autofree char *path =
      model_is_shipped(name) ? loop_model_shipped(cpu) : settings_path(settings, name);
  return loop_model_load(path, error);
}

LoopPredictor *loop_predictor_new(const Settings *settings, const char *cpu, GError **error) {
  LoopModel *model = model_for(settings, cpu, error);
  if (!model) return nullptr;
  LoopPredictor *predictor = g_new(LoopPredictor, 1);
  *predictor = (LoopPredictor){model, settings->granularity};
  if (predictor->scope == GRANULARITY_HYBRID) predictor->scope = GRANULARITY_LOOP;
  return predictor;
}

void loop_predictor_free(LoopPredictor *predictor) {
  if (!predictor) return;
  loop_model_free(predictor->model);
  g_free(predictor);
}

static bool accepts_options(const FunctionModule *function_module, const LoopInfo *loop,
                            LoopOptions options) {
  return !loop->features[LOOP_INNER] && function_module_loop_takes(function_module, loop, options);
}

LoopMatch loop_match(const LoopPredictor *predictor, const FunctionModule *function_module,
                     const LoopInfo *loop) {
  const LoopModel *model = predictor->model;
  if (loop->features[LOOP_INNER] || function_module->flags & FUNCTION_MODULE_FIXED)
    return (LoopMatch){LOOP_NO_CLUSTER, 0};
  LoopMatch match = {loop_cluster_of(model, loop->features), 0};
  if (match.cluster >= 0)
    match.options = g_array_index(model->sets, LoopOptions,
                                  g_array_index(model->clusters, LoopCluster, match.cluster).set);
  return match;
}

void loop_predict_prepare_entry(RecipeFile *file) {
  file->baseline = (Baseline){false, WHOLE_LEVEL};
  file->whole = g_new0(Sequence, 1);
}

typedef struct {
  LoopOptions options;
  double weight;
} Tally;

/* At most one tally for each of the model's sets. */
typedef struct {
  Tally tallies[LOOP_SETS_MAX];
  guint count;
} Vote;

static void vote_add(Vote *vote, Tally tally) {
  if (!tally.options) return;
  guint at = 0;
  while (at < vote->count && vote->tallies[at].options != tally.options) at++;
  vote->count = MAX(vote->count, at + 1);
  vote->tallies[at] = (Tally){tally.options, vote->tallies[at].weight + tally.weight};
}

static Tally vote_winner(const Vote *vote) {
  Tally winner = vote->tallies[0];
  for (guint i = 1; i < vote->count; i++)
    if (vote->tallies[i].weight > winner.weight) winner = vote->tallies[i];
  return winner;
}

/* Each loop votes for its set with the sum of its features. */
static Tally function_winner(const LoopPredictor *predictor,
                             const FunctionModule *function_module) {
  Vote vote = {0};
  FOR_ELEMENTS (LoopInfo, loop, function_module->loops) {
    double weight = 0;
    for (guint i = 0; i < LOOP_PUBLISHED_FEATURES; i++) weight += loop->features[i];
    vote_add(&vote, (Tally){loop_match(predictor, function_module, loop).options, weight});
  }
  return vote_winner(&vote);
}

/* Each function votes for its winner with that one's weight. */
static LoopOptions files_winner(const LoopPredictor *predictor, const LoopFile *files,
                                guint count) {
  Vote vote = {0};
  for (guint i = 0; i < count; i++) {
    FOR_EACH (FunctionModule, function_module, files[i].outline->function_modules) {
      vote_add(&vote, function_winner(predictor, function_module));
    }
  }
  return vote_winner(&vote).options;
}

static void predict_function(const LoopPredictor *predictor, const FunctionModule *function_module,
                             LoopOptions shared, Sequence *sequence) {
  if (predictor->scope == GRANULARITY_FUNCTION)
    shared = function_winner(predictor, function_module).options;
  FOR_ELEMENTS (LoopInfo, loop, function_module->loops) {
    LoopOptions options = predictor->scope == GRANULARITY_LOOP
                              ? loop_match(predictor, function_module, loop).options
                              : shared;
    if (accepts_options(function_module, loop, options))
      loop_genes_set(sequence->loops, loop->name, options);
  }
}

void loop_predict(const LoopPredictor *predictor, const LoopFile *files, guint count) {
  LoopOptions shared =
      predictor->scope == GRANULARITY_PROGRAM ? files_winner(predictor, files, count) : 0;
  for (guint i = 0; i < count; i++) {
    if (predictor->scope == GRANULARITY_FILE) shared = files_winner(predictor, &files[i], 1);
    FOR_EACH (FunctionModule, function_module, files[i].outline->function_modules) {
      if (function_module->flags & FUNCTION_MODULE_FIXED) continue;
      Sequence sequence = {0};
      predict_function(predictor, function_module, shared, &sequence);
      if (loop_genes_count(sequence.loops))
        recipe_file_set(files[i].recipe, function_module->name, &sequence);
    }
  }
}
