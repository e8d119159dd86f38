/* Runs a compiler or a linker, or restores what an equal run wrote. Any thread may call these. */
#pragma once

#include "engine/base/cache.h"

typedef struct {
  const char *const *argv;
  const char *directory; /* where it runs */

  /* Null-terminated. The tool writes only into these. Their paths do not count in the key, but the
   * files that they hold at the start do. */
  const char *const *scratch_directories;

  /* What else determines the output, such as the tool's identity. Null disables the cache. */
  const CacheKey *key;

  /* Unless it is null, an option such as "-MF", to which a path is appended. The tool writes a
   * Makefile rule there, and an entry is valid while the rule's prerequisites keep their contents.
   */
  const char *dependency_option;
} CachedCommand;

/* As process_run. Only a successful run is stored. */
[[nodiscard]] bool cached_run(const CachedCommand *command, GBytes **output, char **diagnostics,
                              GError **error);

/* Adds the contents of the file. Returns false if it cannot be read. */
bool cache_key_add_file(CacheKey *key, const char *path);

/* The prerequisites of the first rule in a file that -M has written. */
GStrv parse_prerequisites(const char *rule);
