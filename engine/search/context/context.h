/* What every layer of the search reads: the project, the tools, and the user's objective and
 * constraints. Only the engine's thread writes it; pool tasks read it while that thread waits. */
#pragma once

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/compiler/backend.h"
#include "engine/machine/machine.h"
#include "engine/recipe/pins.h"
#include "engine/search/context/features.h"
#include "engine/search/context/metrics.h"
#include "engine/search/context/runtime.h"

typedef struct {
  double weight; /* of bytes in the score: 1 for size, 0 for speed */
  guint64 max_bytes;
  bool is_exact;                 /* the search uses `weight` without a lower bound */
  double working_weight;         /* the search weight, raised as far as `max_bytes` requires */
  ProgramMetrics cost_reference; /* the program that costs are relative to */
  ProgramMetrics unoptimized;    /* if nonzero, it is the permanent `cost_reference` */
} Objective;

typedef struct {
  Pins *pins;
  FeatureSet disabled;
  Granularity granularity;
  bool repairs_stack; /* stack repair may add sequences and plans */
  guint revision;     /* the number of steering commands so far */
} Constraints;

typedef struct {
  Settings *settings;
  Runtime *runtime;
  Objective objective;
  Constraints constraints;

  /* Set by context_load_project. */
  Cpu *cpu;
  Project *project;
  Machine *machine; /* null under --no-run */
  Compiler compiler;
  const Backend *backend;
  const Catalog *catalog;
  GPtrArray *modules;    /* Module */
  guint *module_indexes; /* for each source of the project: the index of its module */

  char *compiler_version, *qemu_version; /* set by context_query_versions */
} Context;

/* Copies `settings`. `runtime` must outlive the context. */
Context *context_new(const Settings *settings, Runtime *runtime);

void context_free(Context *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, context_free)

/* Loads the CPU, the project, its modules and the pins, and creates the machine. */
[[nodiscard]] bool context_load_project(Context *context, GError **error);

/* The two halves of context_load_project. Between them, the sources under LTO may be changed. */
[[nodiscard]] bool context_read_project(Context *context, GError **error);
[[nodiscard]] bool context_open_modules(Context *context, GError **error);

[[nodiscard]] bool context_query_versions(Context *context, GError **error);

/* Whether the granularity gives several functions the same sequence. */
bool context_shares_sequences(const Context *context);
