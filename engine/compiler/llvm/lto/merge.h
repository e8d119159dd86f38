/* Link-time optimization with LLVM, as the search, `verify` and `cc` all do it:
 *
 * 1. lto_find_obstacles tells which sources must stay outside the module.
 * 2. resolution.h tells which symbols of the others the link needs.
 * 3. lto_emit merges those sources, and applies the recipe's LTO entry.
 *
 * Any thread may call these. */
#pragma once

#include "engine/compiler/llvm/emit.h"
#include "engine/project/link_line.h"

/* One source of the module. It owns nothing. */
typedef struct {
  const char *name;   /* as the recipe gives it */
  const char *target; /* from lto_format_target */
  GBytes *bitcode;    /* from source_front_end_at, at lto_get_macro_level */
} LtoUnit;

/* The flags that all sources of a module must share. The caller frees the text. */
char *lto_format_target(const Source *source);

/* The level whose macros the front end defines for `entry`; null for the user's. */
const char *lto_get_macro_level(const RecipeFile *entry);

/* For each LtoUnit in `units`, the reason why it must stay outside the module, or "". `line` is
 * null if there is no link command. `extra_arguments` are those of another link, or "". */
GStrv lto_find_obstacles(const GArray *units, const LinkLine *line, const char *extra_arguments,
                         GError **error);

typedef struct {
  GBytes *bitcode;
  GHashTable *owners; /* a defined symbol -> the index of its unit */
} MergedModule;

/* `units` are in the recipe's order, and have no obstacles. `external_symbols` is null if every
 * global symbol is needed. With a `level` other than "", the result is optimized as `clang -flto`
 * would at that level. */
MergedModule *lto_merge(const GArray *units, GStrv external_symbols, const char *level,
                        GError **error);
void merged_module_free(MergedModule *merged);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedModule, merged_module_free)

/* Merges `units`, and compiles them as `entry` says, with its plan or else at its baseline's level.
 * `model` is the first unit's source, audited. The object has been through source_adapt. */
Emitted *lto_emit(const GArray *units, GStrv external_symbols, const RecipeFile *entry,
                  const Source *model, GError **error);
