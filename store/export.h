/* Writes out what a stored search measured last. It needs neither the sources nor, but for
 * assembly, a compiler. Each file is replaced atomically, and none is written if any path is
 * an input of the search. */
#pragma once

#include "store/store.h"

/* Where each part goes; NULL leaves it out. */
typedef struct {
  const char *recipe;
  const char *objects; /* a directory */
  const char *elf;
  const char *assembly; /* a directory */
  const char *report;   /* its name ends in .md, .csv or .json */
} ExportPaths;

/* Returns {"id", "files": the paths written, "warnings"}. */
json_t *export_search(Store *store, gint64 id, const ExportPaths *paths, GError **error);

/* Writes the recipe of a revision in the store's history. */
[[nodiscard]] bool export_revision(const char *store_directory, const char *revision,
                                   const char *path, GError **error);

/* Creates the directory, keeps a symbolic link, and appends to a device, a pipe or standard output
 * ("-") instead of replacing it. */
[[nodiscard]] bool export_write_file(const char *path, GBytes *bytes, int mode, GError **error);
