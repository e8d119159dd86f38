/* What `phaseview cc -c` adds to the ordinary object of a source under LLVM's LTO, for the link to
 * read back. It lies in a section that linkers exclude. */
#pragma once

#include "engine/project/source.h"

/* A copy of `object` that carries the audited `source` and its bitcode. `name` is the recipe's. */
[[nodiscard]] GBytes *lto_unit_embed(GBytes *object, const Source *source, const char *name,
                                     GBytes *bitcode, GError **error);

/* The source that `object` carries, with `object` as its user_object and with its bitcode. It has
 * only the flags that code generation needs, and runs in `directory`. Null if there is none; then
 * `is_stale` tells whether a tool has rewritten an object that carried one. */
Source *lto_unit_read(GBytes *object, const char *directory, bool *is_stale);
