/* The untuned builds of the program. They give the expected output, the stack limit, the symbols
 * that tuned code may use, and the result that the search has to beat. */
#pragma once

#include "engine/search/baseline/priority.h"
#include "engine/search/baseline/program.h"

typedef struct {
  Context *context;
  GPtrArray *builds;        /* Program: those that have been measured */
  ModuleInput **inputs;     /* for each module; null if it does not accept the first baseline */
  Program *user_build;      /* with the user's compiler and flags */
  const Program *best;      /* by the objective; set by selector_choose_baseline */
  Profile *expected_output; /* of the first build */
  guint64 user_constants;   /* bytes of constant data that every build has; `bytes` excludes them */
  GHashTable *known_symbols; /* the symbols that the builds define or reference */

  GPtrArray *deferred[PRIORITY_UNLIKELY + 1]; /* Program: those not yet built, by priority */
  bool has_built_deferred;
  double build_seconds; /* of the last batch of builds */

  /* Of a search without LTO: the user's compiler with it, at that level. Zero where not measured.
   */
  const char *lto_level;
  ProgramMetrics lto_metrics;
} Baselines;

Baselines *baselines_new(Context *context);
void baselines_free(Baselines *baselines);

/* Whether `build` compiles the module at the build's level, rather than with the user's flags. */
bool program_has_level(const Program *build, guint module_index);

/* The name of `build` in a sentence: its flags, or "your build". */
const char *program_get_name(const Program *build);

ProgramMetrics program_get_metrics(const Baselines *baselines, const Program *program);
double compute_gain(const Baselines *baselines, ProgramMetrics metrics,
                    const Program *comparison_build);

/* The build whose label is `level`; the best build if there is none. */
const Program *baselines_find_build(const Baselines *baselines, const char *level);

/* How `build` compiles the module. */
Baseline program_get_baseline(const Program *build, guint module_index);
