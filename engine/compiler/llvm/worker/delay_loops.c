/* A delay loop exits on a counter and has no effect but elapsed time. A loop that reads a register,
 * moves data or computes a result is not one, and neither is an endless loop. */
#include "engine/compiler/llvm/worker/delay_loops.h"

#include "engine/base/each.h"
#include "engine/compiler/llvm/worker/loops.h"

/* Levels of wrapper functions around a nop, such as CMSIS's __NOP. */
enum { WRAPPER_DEPTH_MAX = 4 };

#define NOP_ASSEMBLY                                                                               \
  "^(?:[\\s;]|nop(?:\\.[nw])?|mov\\s+(r\\d+)\\s*,\\s*\\1\\b|\\.rept[^;\\n]*|\\.endr)*$"

static bool is_idle_call(LLVMValueRef call, guint depth);

static bool is_marker_intrinsic(LLVMValueRef callee) {
  return g_str_has_prefix(llvm_name(callee), "llvm.lifetime.") ||
         g_str_has_prefix(llvm_name(callee), "llvm.expect");
}

static bool is_computation(LLVMValueRef instruction) {
  return LLVMIsABinaryOperator(instruction) || LLVMIsACmpInst(instruction) ||
         LLVMIsACastInst(instruction) || LLVMIsAPHINode(instruction) ||
         LLVMIsASelectInst(instruction) || LLVMIsAGetElementPtrInst(instruction) ||
         LLVMIsABranchInst(instruction) || LLVMIsASwitchInst(instruction);
}

static bool is_idle_function(LLVMValueRef function, guint depth) {
  if (LLVMIsDeclaration(function) || llvm_is_replaceable(function) || depth > WRAPPER_DEPTH_MAX)
    return false;
  FOR_INSTRUCTIONS (instruction, function) {
    bool is_idle = LLVMIsACallInst(instruction)
                       ? is_idle_call(instruction, depth + 1)
                       : LLVMIsAReturnInst(instruction) && !LLVMGetNumOperands(instruction);
    if (!is_idle) return false;
  }
  return true;
}

static bool is_idle_call(LLVMValueRef call, guint depth) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  g_autofree char *assembly = llvm_get_assembly(call);
  if (assembly)
    return g_regex_match_simple(NOP_ASSEMBLY, assembly, G_REGEX_CASELESS | G_REGEX_RAW, 0);
  if (!LLVMIsAFunction(callee)) return false;
  /* Hint 0 is nop; the others wait for or send an event. */
  if (g_str_equal(llvm_name(callee), "llvm.arm.hint")) return LLVMIsNull(LLVMGetOperand(call, 0));
  return is_marker_intrinsic(callee) || is_idle_function(callee, depth);
}

/* Whether the loop stores to `address`, which must be a whole variable. */
static bool is_updated_variable(const Loop *loop, LLVMValueRef address) {
  if (!LLVMIsAAllocaInst(address) && !LLVMIsAGlobalVariable(address)) return false;
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use))
    if (LLVMIsAStoreInst(LLVMGetUser(use)) && loop_holds(loop, LLVMGetUser(use))) return true;
  return false;
}

/* Adds to `slice` the instructions of the loop from which `value` is computed. */
static void add_backward_slice(const Loop *loop, LLVMValueRef value, GHashTable *slice) {
  if (!loop_holds(loop, value) || !g_hash_table_add(slice, value)) return;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    add_backward_slice(loop, LLVMGetOperand(value, i), slice);
}

/* The phi nodes and variables that change in the loop and decide one of its branches. */
static GHashTable *find_counters(const Loop *loop) {
  g_autoptr(GHashTable) slice = g_hash_table_new(nullptr, nullptr);
  FOR_LOOP_INSTRUCTIONS (instruction, loop) {
    if (LLVMIsATerminatorInst(instruction)) add_backward_slice(loop, instruction, slice);
  }
  GHashTable *counters = g_hash_table_new(nullptr, nullptr);
  FOR_LOOP_INSTRUCTIONS (instruction, loop) {
    if (!g_hash_table_contains(slice, instruction)) continue;
    if (LLVMIsAPHINode(instruction) && LLVMGetInstructionParent(instruction) == loop->header)
      g_hash_table_add(counters, instruction);
    if (LLVMIsALoadInst(instruction) && is_updated_variable(loop, LLVMGetOperand(instruction, 0)))
      g_hash_table_add(counters, LLVMGetOperand(instruction, 0));
  }
  return counters;
}

static bool is_read_outside(const Loop *loop, LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_write = LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != value;
    bool is_marker = LLVMIsACallInst(user) && is_marker_intrinsic(LLVMGetCalledValue(user));
    if (!loop_holds(loop, user) && !is_write && !is_marker) return true;
  }
  return false;
}

static bool is_invariant(const Loop *loop, LLVMValueRef address) {
  if (!loop_holds(loop, address)) return true;
  if (!LLVMIsAGetElementPtrInst(address)) return false;
  for (int i = 0; i < LLVMGetNumOperands(address); i++)
    if (!is_invariant(loop, LLVMGetOperand(address, i))) return false;
  return true;
}

/* The loop may read its bound, and access a counter or a local variable that nothing else reads. */
static bool is_idle_access(const Loop *loop, LLVMValueRef access, GHashTable *counters) {
  bool is_load = LLVMIsALoadInst(access);
  LLVMValueRef address = LLVMGetOperand(access, is_load ? 0 : 1);
  if (LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic) return false;
  if (LLVMIsAAllocaInst(address))
    return is_load || g_hash_table_contains(counters, address) || !is_read_outside(loop, address);
  if (LLVMGetVolatile(access)) return g_hash_table_contains(counters, address);
  return is_load && is_invariant(loop, address);
}

static bool has_exit(const Loop *loop) {
  FOR_EACH (struct LLVMOpaqueBasicBlock, block, loop->body) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
      if (!g_hash_table_contains(loop->blocks, LLVMGetSuccessor(terminator, i))) return true;
  }
  return false;
}

static bool is_delay_loop(const Loop *loop) {
  g_autoptr(GHashTable) counters = find_counters(loop);
  if (!g_hash_table_size(counters) || !has_exit(loop)) return false;
  bool has_result = false, has_nop = false;
  FOR_LOOP_INSTRUCTIONS (instruction, loop) {
    if (LLVMIsACallInst(instruction)) {
      if (!is_idle_call(instruction, 0)) return false;
      has_nop |= !is_marker_intrinsic(LLVMGetCalledValue(instruction));
    } else if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) {
      if (!is_idle_access(loop, instruction, counters)) return false;
    } else if (!is_computation(instruction)) {
      return false;
    }
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use))
      has_result |= !loop_holds(loop, LLVMGetUser(use));
  }
  return has_nop || !has_result;
}

bool function_is_idle(LLVMValueRef function) { return is_idle_function(function, 0); }

bool has_delay_loop(LLVMValueRef function) {
  g_autoptr(GPtrArray) loops = loops_find(function);
  FOR_EACH (Loop, loop, loops) {
    if (is_delay_loop(loop)) return true;
  }
  return false;
}
