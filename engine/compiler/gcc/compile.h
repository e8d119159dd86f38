/* Runs the user's GCC on single sources, with every output in scratch space. */
#pragma once

#include "engine/compiler/gcc/server.h"
#include "engine/compiler/gcc/tuning.h"
#include "engine/compiler/products.h"

/* A tuning whose script lies in a scratch directory, ready for a command. */
typedef struct {
  char *directory;
  GStrv environment; /* NAME=VALUE */
  GStrv flags;
} StagedTuning;

/* `serves` asks for a fork server; otherwise the plugin reports each function's frame. */
StagedTuning *gcc_stage_tuning(const GccTuning *tuning, bool serves, GError **error);
void staged_tuning_free(StagedTuning *staged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StagedTuning, staged_tuning_free)

/* Function name -> stack bytes, once the command has run. */
GHashTable *staged_tuning_read_frames(const StagedTuning *staged);

/* `argv` with the environment before it. Takes over `staged`. */
GccCommand *gcc_command_new(StagedTuning *staged, const char *const *argv, const char *directory);

/* Compiles `source` with the plan of `entry`; if `entry` is null, with the user's flags and then
 * `extra_flag`, which may be null too. */
Emitted *gcc_compile_source(const Source *source, const RecipeFile *entry, const char *extra_flag,
                            GError **error);

/* Compiles `source` so that it counts its branches. `report` receives the plugin's report. */
Emitted *gcc_compile_counting(const Source *source, guint first_counter, char **report,
                              GError **error);

/* Compiles `source` without LTO, and returns the plugin's report. */
char *gcc_report_source(const Source *source, const GccTuning *tuning, GError **error);

GccCommand *gcc_make_source_server_command(const Source *source, const RecipeFile *entry,
                                           GError **error);
