/* One call of `phaseview cc`, and the rules that both backends share. */
#pragma once

#include "engine/compiler/products.h"
#include "engine/project/source.h"
#include "engine/recipe/recipe.h"

typedef struct Prediction Prediction;
struct GccStep;

typedef struct {
  const Recipe *recipe;
  const char *recipe_path;      /* absolute; null without a recipe */
  const char *recipe_directory; /* likewise */
  Command *command;
  GStrv argv;             /* the user's own command, as it runs without a recipe */
  guint prefix_length;    /* of the words of `argv` that precede those of `command` */
  const Target *target;   /* null if the command has its own */
  Prediction *prediction; /* under --predict, which replaces the recipe */
  bool has_warned;        /* that the recipe does not match the build */
} Wrapper;

/* The operations of --predict, which predict.c supplies. */
struct Prediction {
  /* Sets `is_active` and `compiler` for the wrapper's command, and loads the model. */
  bool (*prepare)(Wrapper *wrapper, GError **error);

  /* As gcc_run_step, for a source. */
  int (*run_gcc_step)(const Wrapper *wrapper, const struct GccStep *step, GError **error);

  /* Compiles an audited source. It does not set `how.frames`. */
  Emitted *(*compile_with_llvm)(const Wrapper *wrapper, const Source *source, Compilation how,
                                GError **error);

  bool is_active; /* otherwise the user's command runs unchanged */
  Compiler compiler;
};

/* The entry that lists `input`, one of the command's inputs, or null. */
const RecipeFile *wrapper_find_entry(const Wrapper *wrapper, const char *input);

/* The name under which that entry lists `input`, or null. */
const char *wrapper_find_name(const Wrapper *wrapper, const char *input);

/* As wrapper_find_entry, but null for a debug build that the entry was not made from. */
const RecipeFile *wrapper_select_entry(Wrapper *wrapper, const char *input);

/* Whether tuned code must be checked for growth. `input` is null for a link. */
bool wrapper_checks_growth(const Wrapper *wrapper, const RecipeFile *entry, const char *input);

/* Warns if the recipe is for another CPU, or for another version than `version`, if not null. */
void wrapper_check_origin(Wrapper *wrapper, const char *version);

/* Prints a warning, unless this call has printed one through this function already. */
void wrapper_warn_once(Wrapper *wrapper, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The launchers and the compiler, followed by `words`. */
GStrv wrapper_make_argv(const Wrapper *wrapper, const char *const *words);

/* The file that the command writes for `input` under -c or -S. The caller frees the path. */
char *wrapper_get_output(const Wrapper *wrapper, const char *input);

/* Runs `argv` with our standard streams. Returns its exit status, or -1 with `error` set. */
[[nodiscard]] int run_compiler(const char *const *argv, GError **error);

/* As run_compiler, but `streams` receives the standard output and error. `environment` may be null.
 */
[[nodiscard]] int run_compiler_buffered(const char *const *argv, const char *const *environment,
                                        GBytes *streams[static 2], GError **error);

/* Writes such streams, which may be null, to our own. */
void print_streams(GBytes *const streams[static 2]);

/* The exit status that a shell reports for `wait_status`. */
int decode_wait_status(int wait_status);

/* The caller frees the result. */
char *path_replace_suffix(const char *path, const char *suffix);

/* Whether `path` is standard output or a device, which cannot be replaced or read back. */
bool path_is_stream(const char *path);
