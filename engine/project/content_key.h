/* The cache key of a source: what its compiler sees, and which compiler that is. */
#pragma once

#include "engine/base/cached_run.h"
#include "engine/project/audit/toolchain.h"
#include "engine/project/source.h"

/* Preprocesses the source as the user's build does. Its key is then known without another run. */
Toolchain *source_preprocess(Source *source, GError **error);

/* Null if the source's compilations are not cached. Any thread may call it. */
const CacheKey *source_get_content_key(const Source *source);

/* Runs a compiler on the source, or on a file in `scratch` that was made of it. The only outputs
 * are in `scratch`. Otherwise as process_run. */
[[nodiscard]] bool source_run_compiler(const Source *source, const char *const *argv,
                                       const char *scratch, GBytes **output, char **diagnostics,
                                       GError **error);
