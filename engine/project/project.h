/* The user's program: its files, and how each is compiled. A project does not change once it is
 * loaded, so any thread may read it. */
#pragma once

#include "engine/options/settings.h"
#include "engine/recipe/baseline.h"
#include "engine/recipe/sequence.h"

#define PROJECT_DEFAULT_CPU "cortex-a7"

/* What a CPU description tells the compiler and the linker. */
typedef struct {
  char *cpu;       /* the description's name */
  char *triple;    /* for clang's --target */
  GStrv flags;     /* -mcpu and its kin, and the C library's headers */
  bool bare_metal; /* picolibc, else Linux */
} Target;

typedef struct {
  char *name;      /* as recipes and the screen give it: relative to the project, and unique */
  char *path;      /* absolute */
  char *spelling;  /* the path as the user's build writes it, which __FILE__ gives */
  char *output;    /* absolute: the object that the user's build makes, or NULL if unknown */
  char *directory; /* where its compiler runs */
  GStrv command;   /* the user's compiler and flags, without the source, -c and -o */
  GStrv flags;     /* the same for our clang, target included; NULL if clang cannot take it */
  bool external_compiler; /* the user's compiler is not our clang */

  char *untuned_reason;   /* why the file is compiled as it is and not tuned, or NULL */
  char *untuned_location; /* "file:line" or the function behind that, or NULL */
  bool level_fixed;       /* another level could break the file, or the user chose this one */
  const char *user_level_hazard; /* why the user's compiler must keep its level, or nullptr */
  GPtrArray *excluded_functions; /* names of functions that must not be tuned */
  bool in_workload; /* linked into the program that runs; other files are tuned for size */

  bool in_lto_module;
  bool function_sections, data_sections, debug_info;
  struct SourceDetails *details; /* private */
} Source;

typedef struct {
  const Settings *settings;
  const Target *target;
  Compiler compiler;     /* the backend that tunes it */
  GPtrArray *sources;    /* Source */
  GPtrArray *link_extra; /* objects, libraries and linker flags for the program that runs */
  bool bare_metal;       /* the CPU is, or the user's compiler builds for that */
  const char *float_abi; /* of that program's objects: "soft", "softfp", "hard"; NULL: the CPU's */
  GPtrArray *notes;      /* sentences for the user, on what was found */

  /* With LLVM: what the links need from the LTO module; null for every global symbol. */
  GStrv external_symbols;
  GStrv kept_symbols; /* for the recipe: those that the user's link alone would not need; or null */

  struct LinkLine *link_line; /* the user's link command, or NULL */
  char *scratch;              /* holds the harness's objects */
} Project;

/* The CPU that the settings name or that their flags imply. The caller frees it. */
char *project_cpu_name(const Settings *settings, GError **error);

/* Finds the files and audits them. Both arguments must outlive the project. */
Project *project_load(const Settings *settings, const Target *target, GError **error);
void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)

/* The weight that the user set for this function or its file, else a negative number. */
double project_weight(const Project *project, const Source *source, const char *function);

/* Refuses an objective that is set for neither a file nor one of the NULL-terminated functions.
 * With NULL for those, it checks only the spelling. */
bool project_check_objectives(const Project *project, const char *const *functions, GError **error);

/* A hash of what `link_extra` stands for, wherever its files lie. The caller frees it. */
char *project_fingerprint(const Project *project);

/* Compiles the file to an object. `frames`, if given, receives function name -> stack bytes
 * (GUINT_TO_POINTER). The error holds the compiler's own text. */
GBytes *source_compile(const Source *source, const Baseline *baseline, GHashTable **frames,
                       GError **error);

/* The same as assembly without debug information. NULL if the file is not C, or fails. */
GBytes *source_assembly(const Source *source, const Baseline *baseline);

/* Unoptimized bitcode, with debug information if the flags ask for it. The same file gives the
 * same code wherever the project lies. */
GBytes *source_front_end(const Source *source, GError **error);

/* The same with the macros of `macro_level`; if that is null, with the user's. */
GBytes *source_front_end_at(const Source *source, const char *macro_level, GError **error);

/* The same with source lines, whatever the flags. */
GBytes *source_front_end_with_lines(const Source *source, GError **error);

/* An object that clang made of the file, with the marks that the user's compiler would give it,
 * so that their linker takes it alike. source_compile has done this already. */
GBytes *source_adapt(const Source *source, GBytes *made);
