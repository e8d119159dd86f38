/* The state of the search for sequences, and the interface of its algorithms. */
#pragma once

#include "engine/learn/predictor.h"
#include "engine/learn/shortlist/model.h"
#include "engine/search/evolve/bandit.h"
#include "engine/search/measure/evaluator.h"

typedef struct SequenceSearch SequenceSearch;

typedef struct {
  const char *name;
  guint child_count; /* per generation */

  /* Fills the group's `open` from its population, which is initially empty. */
  void (*breed_generation)(SequenceSearch *sequences, Group *group);

  /* Forms the population from the evaluated `open`, which is sorted best first. */
  void (*select_survivors)(SequenceSearch *sequences, Group *group);

  bool tries_winners; /* see winners.h */

  /* Deviations from the default search. */
  FeatureSet disabled_features;
  guint default_generations;    /* the budget if the user sets none */
  const char *initial_level;    /* if set, a trial starts each function at this level's sequence */
  bool exact_weight;            /* see Objective.is_exact */
  bool relative_to_unoptimized; /* see Objective.unoptimized */
  bool light_plans_only;        /* plans run no pipeline and are never searched again */
  bool without_model;
  bool without_stack_repair;
  bool replaces_parents; /* a generation's children are the whole next population */
} Algorithm;

struct SequenceSearch {
  Context *context;
  Baselines *baselines;
  TunedProgram *tuned;
  Evaluator *evaluator;

  const Algorithm *algorithm;
  guint64 seed, step_count;
  guint64 generation_limit; /* 0 for none */
  GPtrArray *groups;
  bool bred_last_step;
  bool defers_runs;     /* see deferred_runs.h */
  double next_run_time; /* of the deferred runs, on the search's clock */

  GArray *seeds[2]; /* Sequence: for cold functions, and for hot ones */
  MutationBandit *bandit;
  ShortlistModel *shortlists; /* or null */
  Predictor *predictor;       /* the paper's model in its place; or null */

  /* If set, it is called after each generation, before the survivors are selected. */
  void (*observer)(const Group *group, bool improved, void *data);
  void *observer_data;
};

SequenceSearch *sequence_search_new(Evaluator *evaluator, const Algorithm *algorithm);
void sequence_search_free(SequenceSearch *sequences);
