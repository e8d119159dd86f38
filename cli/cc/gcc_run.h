/* One tuned run of the user's GCC, with its fallback on the plain command. */
#pragma once

#include "cli/cc/wrapper.h"
#include "engine/compiler/gcc/tuning.h"

typedef struct GccStep {
  const char *const *argv; /* the plain command */
  const RecipeFile *entry;
  const char *input; /* the one source; null for the link of the LTO entry */
  const char *output;
} GccStep;

/* Returns the compiler's exit status, or -1 with `error` set. */
[[nodiscard]] int gcc_run_step(Wrapper *wrapper, const GccStep *step, GError **error);

typedef struct {
  int status;         /* -1 if the compiler did not start */
  GBytes *streams[2]; /* standard output and standard error */
  GBytes *output;     /* null if the run failed or wrote to a device */
  GHashTable *frames; /* empty if the plugin did not run, as after a ccache hit */
} GccRun;

void gcc_run_clear(GccRun *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GccRun, gcc_run_clear)

/* Runs the step with its messages buffered. With a null `tuning`, this is the plain command. */
GccRun gcc_run_buffered(const Wrapper *wrapper, const GccStep *step, const GccTuning *tuning,
                        GError **error);

/* Prints the run's messages, and returns its exit status. */
int gcc_run_finish(const GccRun *run);
