/* Plain options as a file that a build includes. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* `report` is from plain_search_run. The text is for CMake if `path` ends in .cmake, and else for
 * GNU Make. It fails if that language cannot spell a file's name, or as the next function. */
[[nodiscard]] char *plain_format_build_file(const json_t *report, const char *path, GError **error);

/* Fails unless `path` ends in .mk or .cmake, and any file there is an earlier one of these. */
[[nodiscard]] bool plain_check_build_file_path(const char *path, GError **error);
