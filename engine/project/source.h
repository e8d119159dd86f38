/* Making and auditing a Source, which the search and `phaseview cc` do alike. */
#pragma once

#include "engine/base/cache.h"
#include "engine/base/process.h"
#include "engine/project/command.h"
#include "engine/project/project.h"

#include <pthread.h>

typedef struct SourceDetails {
  Command *command;
  const Target *target; /* NULL unless it is the target that we supply */
  const char *level;    /* the last -O flag, or NULL */
  const char *read_at;  /* the level whose macros the front end sets; NULL for the user's */
  bool is_c, is_cxx;
  GStrv dependency_flags; /* for the next run of a compiler, or NULL */

  /* See content_key.h. */
  bool uses_cache, is_preprocessed;
  CacheKey *content_key;
  pthread_mutex_t content_key_lock;

  /* The audit sets the rest. */
  bool bare_metal, targets_arm;
  guint gcc_version; /* the major one; 0 for clang */
  const char *float_abi;
  GPtrArray *functions; /* names, where the audit read the code */
  char *patches;        /* scratch, with headers that we changed for clang */
  GBytes *bitcode;
  guint build_traits;         /* a set of BuildTrait */
  GVariant *variables;        /* those of the user's GCC build, or nullptr */
  GVariant *frozen_functions; /* those with a delay loop, or nullptr */

  /* Under LLVM's LTO: the source as the user's flags compile it, without -flto. */
  GBytes *user_object;
  GHashTable *user_frames;
} SourceDetails;

/* `input` is one of the command's. `target` serves if the command is ours and names none; it must
 * outlive the source. Nothing is run, and `name` is left for the caller. */
Source *source_new(Command *command, const char *input, const Target *target);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Adds the CPU options of `target` that the command does not override, and its C library. */
void source_add_target_flags(const Command *command, const Target *target, GStrvBuilder *flags);

/* Adds what our clang needs before the command's own flags: the target, and leave for old C. */
void source_add_defaults(const Command *command, const Target *target, GStrvBuilder *flags);

/* Reads the code for hazards, and sets `flags` for a foreign compiler. An error is the user's
 * own compiler's. */
bool source_audit(Source *source, GError **error);

/* After source_audit: sets `user_level_hazard` if another level of GCC changes a variable. */
void source_audit_user_levels(Source *source);

/* Finds out whether clang takes the file, and keeps its bitcode. */
bool source_try_clang(Source *source, GError **error);

/* Leaves the file untuned, unless it is already. `fixed` also leaves its level alone. */
void source_leave_untuned(Source *source, const char *cause, const char *where, bool fixed);

/* The same, for clang's first error. The cause leaves out its place, so files can be grouped by it.
 */
void source_leave_rejected(Source *source, const char *diagnostics);

/* The user's -O flag; "-O0" if there is none. */
const char *source_level(const Source *source);

/* From now on, the front end sets the macros of this level; with NULL, those of the user's. */
void source_read_at(const Source *source, const char *level);

/* Below -O2, GCC lets pointers of any types alias, and the code may count on it. */
bool source_may_alias(const Source *source);

bool source_has_unwind_tables(const Source *source);

/* Adds the flags that, after the user's own, give this stock build. */
void source_add_level(const Source *source, const Baseline *baseline, GStrvBuilder *flags);

typedef struct {
  Baseline baseline;
  const char *const *extra; /* further flags, or NULL */
  GHashTable **frames;      /* or NULL */
  char **warnings;          /* or NULL */
  const IpcHandler *talk;   /* or NULL */
  const char *epilogue;     /* C code to compile after the file's own, or nullptr */
  GBytes *bitcode;          /* to compile in place of the source, or nullptr */
  bool bypasses_cache;
} Compilation;

/* source_compile and source_front_end, with more to ask and to tell. */
GBytes *source_compile_as(const Source *source, const Compilation *compilation, GError **error);
GBytes *source_front_end_as(const Source *source, const char *const *extra, char **warnings,
                            GError **error);
