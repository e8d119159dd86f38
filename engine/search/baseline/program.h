/* A whole program as one object for each module, with its measurements. Baseline builds, trials and
 * results all take this form. */
#pragma once

#include "engine/machine/link/user_link.h"
#include "engine/search/context/context.h"

typedef struct CallGraph CallGraph;

/* Of a live function, which is one that the link retains. */
typedef struct {
  const char *name;   /* interned */
  guint bytes, stack; /* an alias has no bytes */
  guint64 cycles, calls;
} FunctionMetrics;

typedef struct {
  GBytes *object;
  GHashTable *frames; /* function name -> stack bytes */
  bool refused;       /* the build's level is unsafe for this module, so `object` is the user's */
  bool is_unused;     /* the link of the user's build discards the module, with the same effect */

  /* Set by program_measure. */
  ObjectContents *contents;
  guint64 code, constants, cycles;
  guint64 misalignment_cycles; /* additional cycles due to the functions' addresses */
  GArray *functions;           /* FunctionMetrics */
  GHashTable *by_name;         /* name -> FunctionMetrics */
} ProgramModule;

typedef struct {
  const Context *context;
  guint module_count;
  ProgramModule *modules;
  Baseline baseline; /* only for a baseline build */
  char label[16];    /* the build's name in reports */
  Image *image;      /* null under --no-run */
  Profile *profile;
  UserImage *user_image; /* null without --link */
  CallGraph *call_graph; /* set by program_get_call_graph */
  bool fails_test;       /* a baseline build that --test has rejected */
} Program;

Program *program_new(const Context *context);
void program_free(Program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

/* Takes a reference to `object` and to `frames`, which may be null. */
void program_set_module(Program *program, guint module, GBytes *object, GHashTable *frames);

/* Null if the function is not live. */
const FunctionMetrics *program_find_function(const Program *program, guint module,
                                             const char *name);

/* As profile_listing; null unless the function is live and the program has run. */
json_t *program_get_listing(const Program *program, guint module, const char *name);
