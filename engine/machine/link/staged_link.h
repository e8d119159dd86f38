/* A link command that is ready to run, and writes only into its own scratch directory. */
#pragma once

#include "engine/base/cache.h"
#include "engine/base/scratch.h"

typedef struct {
  GStrv argv;      /* begins with `env`, unless it writes the user's outputs */
  char *directory; /* where it must run */
  Scratch *scratch;
  char *output_path, *map_path, *lto_object_path;
  GHashTable *source_indexes; /* a file as the map names it -> the index of its source */
  GHashTable *user_names;     /* a staged input -> the name that it replaces; null if merged */
} StagedLink;

/* What a compiler that runs inside the link needs. */
typedef struct {
  const char *const *variables; /* additional NAME=VALUE entries */
  const char *scratch;          /* holds its further inputs and outputs */
  const CacheKey *key;          /* identifies the toolchain; null if the link is not cached */
} LinkEnvironment;

/* Returns a link without a command. */
[[nodiscard]] StagedLink *staged_link_new(const char *directory, GError **error);

/* Removes the scratch directory too. */
void staged_link_free(StagedLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StagedLink, staged_link_free)

/* Sets `argv` from `command`, `extra_flags` (or nullptr) and the output path. */
void staged_link_set_command(StagedLink *link, GStrvBuilder *command,
                             const char *const *extra_flags);

/* `environment` may be nullptr. `output`, if given, receives
 * the standard output. */
[[nodiscard]] bool staged_link_run(const StagedLink *link, const LinkEnvironment *environment,
                                   bool keep_lto_object, GBytes **output, GError **error);

/* After a run under -flto -flto-partition=none with `keep_lto_object`, returns lto1's object. */
[[nodiscard]] GBytes *staged_link_read_lto_object(const StagedLink *link, GError **error);

/* The file with `suffix`, such as ".s", that lto1 wrote for the link's output; or null. */
GBytes *lto_read_side_file(const char *output_path, const char *suffix);

/* Runs the link, and returns lto1's object. */
[[nodiscard]] GBytes *staged_link_compile_lto(const StagedLink *link,
                                              const LinkEnvironment *environment, GError **error);
