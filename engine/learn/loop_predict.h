/* The method of Wu et al. (2007) for LLVM: chooses loops' options from their features alone. */
#pragma once

#include "engine/compiler/llvm/whole.h"
#include "engine/learn/loop_model.h"

typedef struct {
  LoopModel *model;
  Granularity scope;
} LoopPredictor;

/* Takes the settings' model and granularity. */
LoopPredictor *loop_predictor_new(const Settings *settings, const char *cpu, GError **error);
void loop_predictor_free(LoopPredictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoopPredictor, loop_predictor_free)

/* What the model makes of one loop, before any vote. */
typedef struct {
  int cluster; /* an index, LOOP_NO_CLUSTER or LOOP_SEVERAL_CLUSTERS */
  LoopOptions options;
} LoopMatch;

LoopMatch loop_match(const LoopPredictor *predictor, const FunctionModule *function_module,
                     const LoopInfo *loop);

/* Makes the entry one that is compiled whole. */
void loop_predict_prepare_entry(RecipeFile *file);

typedef struct {
  const Outline *outline;
  RecipeFile *recipe;
} LoopFile;

/* Adds each function in which a loop gets options. A program's vote is among these files. */
void loop_predict(const LoopPredictor *predictor, const LoopFile *files, guint count);
