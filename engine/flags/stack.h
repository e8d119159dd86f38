/* Repairs the stack violations that an added -flto causes. */
#pragma once

#include "engine/flags/build.h"

/* For each violation of `program`, adds to `options` a PLAIN_WITHOUT_LTO for one source on its
 * chain. Returns whether it added any. */
bool plain_exclude_violating_sources(const PlainBuilder *builder, const Program *program,
                                     GArray *options);
