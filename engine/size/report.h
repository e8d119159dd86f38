/* Where an image's flash and RAM go, as the JSON that docs/size.md describes. */
#pragma once

#include "engine/size/layout.h"

/* `user_build` is the image to compare with, and `functions` are a result's rows, which name the
 * sources of functions under LTO. Either may be nullptr. */
[[nodiscard]] json_t *size_report_new(const LinkedImage *image, const LinkedImage *user_build,
                                      const json_t *functions, GError **error);

typedef enum : guint8 { MEMORY_FLASH, MEMORY_RAM, MEMORY_KINDS } Memory;

/* The keys of a row's bytes in the image and in the user's build, and the memory's title. */
typedef struct {
  const char *key, *user_key, *title;
} MemoryFields;

extern const MemoryFields memory_fields[MEMORY_KINDS];

/* Those of `rows` that take `memory` in either build, largest first. They belong to `rows`. */
GPtrArray *size_rows_sort(const json_t *rows, Memory memory);

/* A symbol's file, or what pulls in the code of a library's call or member; else "". The caller
 * frees it. */
char *size_row_format_detail(const json_t *row);
