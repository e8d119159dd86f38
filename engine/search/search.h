/* One search: the state of every layer. This header is private to the files of this directory;
 * other code uses engine.h. docs/architecture.md describes the layers. */
#pragma once

#include "engine/search/mode.h"
#include "engine/search/result/verifier.h"

typedef struct {
  Runtime *runtime;
  Context *context;
  const SearchMode *mode;

  /* These exist once the project has been loaded. */
  Baselines *baselines;
  TunedProgram *tuned;
  Evaluator *evaluator;
  Selector *selector;
  SequenceSearch *sequences;
  PlanSearch *planner;
  Verifier *verifier;

  char *fingerprint; /* a hash of the sources and the measurements of the user's build */

  /* For events. */
  Function *watched;
  guint generation; /* as last reported */
  double population_time, watched_time;
  guint64 front_hash;
} Search;
