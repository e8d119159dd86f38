/* The link step under an LLVM recipe with LTO. */
#pragma once

#include "cli/cc/wrapper.h"

/* Whether the command is a link, and the recipe has an LTO entry for LLVM. */
bool lto_applies_to_link(const Wrapper *wrapper);

/* Runs the link `argv` with the recipe's LTO entry applied to the objects that carry bitcode. If
 * there are none, or after a failure of ours, it runs unchanged. Returns the linker's exit status,
 * or -1 with `error` set. */
[[nodiscard]] int lto_run_link(Wrapper *wrapper, const char *const *argv, GError **error);
