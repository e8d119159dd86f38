/* Which of an LTO module's symbols the rest of a link needs. That is read from a link of ordinary
 * objects with `--cref --no-demangle`, whose map lists the files that mention each symbol. */
#pragma once

#include "engine/project/link_line.h"

/* A file, as the map names it -> a GPtrArray of the global symbols that it defines or refers to.
 * An archive member that the link does not extract is absent. */
GHashTable *resolution_read_map(const char *map, GError **error);

/* The symbols that the files of `resolution` mention, except for those in the set `member_files`,
 * and those that the scripts and arguments of `line` or `extra_arguments` name. `line` may be null.
 * The result is sorted; it is null if the link exports every symbol. */
GStrv resolution_list_external_symbols(GHashTable *resolution, GHashTable *member_files,
                                       const LinkLine *line, const char *extra_arguments);
