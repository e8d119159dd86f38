#pragma once

#include "engine/compiler/llvm/worker/llvm.h"

/* Whether `function` has a loop whose only purpose is to take time. Its non-volatile local
 * variables must already be in SSA form. */
bool has_delay_loop(LLVMValueRef function);

/* Whether the function only takes time: it is empty, or executes `nop`. */
bool function_is_idle(LLVMValueRef function);
