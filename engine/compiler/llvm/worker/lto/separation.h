#pragma once

#include "engine/compiler/llvm/worker/llvm.h"

/* Marks as `noinline` the calls of functions that are too large to gain from being inlined into
 * their only caller. Calls that a plan has marked stay. */
[[nodiscard]] bool separate_large_functions(IrModule *module, GError **error);
