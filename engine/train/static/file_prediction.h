/* Tunes one file with no link and no run, for `cc --predict` and `predict --static`. */
#pragma once

#include "engine/compiler/products.h"
#include "engine/learn/shortlist/clusters.h"
#include "engine/options/settings.h"
#include "engine/recipe/recipe.h"

/* Reading it from several threads is safe. */
typedef struct {
  ShortlistModel *model;
  const OutcomeTable *table; /* null if the model lacks the goal */
  LoopModel *clusters;       /* for the paper's method; otherwise null */
  bool votes_by_file;        /* the paper's method gives all functions with loops one sequence */
  guint shortlist_length;    /* each function's most sequences, apart from the baseline */
} StaticPredictor;

/* Sets `goal` to what the optimization level `level` asks for. False if it asks for neither size
 * nor speed, as -O0, -Og and -O1. */
bool level_get_goal(const char *level, Goal *goal);

/* Takes the settings' model, algorithm and granularity. */
StaticPredictor *static_predictor_new(const Settings *settings, Compiler compiler, Goal goal,
                                      guint shortlist_length, GError **error);
void static_predictor_free(StaticPredictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StaticPredictor, static_predictor_free)

typedef struct {
  /* Compiles the file as `entry` says. Null if that fails or gives a new diagnostic. */
  Emitted *(*compile)(const RecipeFile *entry, void *data);
  void *data;

  /* The sequence that comes closest to the baseline. If it is null, a function without a sequence
   * gets the baseline's code. */
  const Sequence *fallback;

  guint spare_compilations; /* beyond one for each sequence of the longest list, and a final one */
  const Cpu *cpu;
  bool keeps_stack;
  const GPtrArray *excluded; /* the names of functions that get no sequence; or null */
} FileCompiler;

/* Adds sequences to `entry`, which has a plan, and returns the result of its last compilation. Null
 * if `baseline`, the object of the user's own command, is to be kept. */
Emitted *predict_file(const StaticPredictor *predictor, const FileCompiler *compiler,
                      const Emitted *baseline, RecipeFile *entry);
