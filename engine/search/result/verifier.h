/* The last verified result, and the caches that make the next one cheaper. */
#pragma once

#include "engine/search/baseline/image_test.h"
#include "engine/search/evolve/sequence_search.h"
#include "engine/search/select/selection.h"

/* A program that has been emitted, linked, run and checked. */
typedef struct {
  Selection *selection;
  GPtrArray *planned_modules; /* for each module: the PlannedModule of `selection`, or null */
  Program *tuned;             /* owned; null if the result is `baseline` */
  const Program *baseline;    /* a baseline build, or null */
  const Program *comparison_build;
  Recipe *stored_recipe; /* if `tuned` is built from it; the selection then has no candidates */
  bool is_provisional;   /* that recipe is from other sources or settings */
  bool drops_pins;       /* because they would take the image over --max-bytes */
  guint revision;        /* of the constraints */

  /* Set by result_describe. */
  char *recipe;
  json_t *rows, *removed_rows, *notes;
} Result;

typedef struct {
  Context *context;
  Baselines *baselines;
  TunedProgram *tuned;
  Evaluator *evaluator;
  SequenceSearch *sequences;

  ImageTest *test;
  Result *result; /* the last one that was reported */
  bool has_final_result;
  void **emit_caches;    /* for each module: see EmitRequest */
  double result_seconds; /* the expected duration of the next verification */
} Verifier;

void result_clear(Result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, result_clear)

/* Frees what result_describe has set. */
void result_clear_description(Result *result);

/* Sets `planned_modules`, which keeps the selection valid after `tuned` changes its plans. */
void result_retain_plans(Result *result, const TunedProgram *tuned);

Verifier *verifier_new(SequenceSearch *sequences);
void verifier_free(Verifier *verifier);
