/* LLVM inlines a function with a single call whatever its size, and under LTO most functions have
 * one. That saves one call. But it costs more when the two share registers, one sequence and one
 * frame, and it makes each candidate slow to compile. */
#include "engine/compiler/llvm/worker/lto/separation.h"

#include <llvm-c/Target.h>

enum { INSTRUCTIONS_MAX = 200, LOCAL_BYTES_MAX = 64 };

/* Of a function together with the callees that will be inlined into it. */
typedef struct {
  guint instructions;
  guint64 local_bytes;
} Extent;

static bool is_large(const Extent *extent) {
  return extent->instructions > INSTRUCTIONS_MAX || extent->local_bytes > LOCAL_BYTES_MAX;
}

static bool has_single_use(LLVMValueRef function) {
  return llvm_is_local(function) && !LLVMGetNextUse(LLVMGetFirstUse(function));
}

static guint64 get_local_bytes(LLVMValueRef instruction, IrModule *module) {
  return LLVMIsAAllocaInst(instruction)
             ? LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGetAllocatedType(instruction))
             : 0;
}

static const Extent *visit_function(LLVMValueRef function, GHashTable *extents) {
  Extent *extent = g_hash_table_lookup(extents, function);
  if (extent) return extent;
  g_hash_table_insert(extents, function, extent = g_new0(Extent, 1));
  FOR_INSTRUCTIONS (instruction, function) {
    extent->instructions++;
    extent->local_bytes += get_local_bytes(instruction, LLVMGetGlobalParent(function));
    LLVMValueRef callee = llvm_get_defined_callee(instruction);
    if (!callee || llvm_call_has_attribute(instruction, "noinline")) continue;
    Extent inner = *visit_function(callee, extents);
    bool is_forced = llvm_call_has_attribute(instruction, "alwaysinline") ||
                     llvm_has_attribute(callee, "alwaysinline");
    if (!is_forced && !has_single_use(callee)) continue;
    if (!is_forced && is_large(&inner)) {
      llvm_set_attribute(instruction, "noinline", nullptr);
    } else {
      extent->instructions += inner.instructions;
      extent->local_bytes += inner.local_bytes;
    }
  }
  return extent;
}

bool separate_large_functions(IrModule *module, GError **error) {
  if (!llvm_run(module, nullptr,
                "function(sroa<modify-cfg>,simplifycfg),ipsccp<no-func-spec>,globaldce", nullptr,
                error))
    return false;
  g_autoptr(GHashTable) extents = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
  FOR_FUNCTIONS (function, module) visit_function(function, extents);
  return true;
}
