/* The LTO module of one link, compiled as the recipe says. */
#pragma once

#include "cli/cc/wrapper.h"
#include "engine/project/project.h"

/* The object of the sources of `project` that are `in_lto_module`, from the cache if it is there.
 * It fails too if the code outgrows the record of `entry` or the frame limit of the link. */
[[nodiscard]] GBytes *cc_emit_lto_module(Wrapper *wrapper, const Project *project,
                                         const RecipeFile *entry, GError **error);
