/* LLVM's C API with GLib's manners: errors, clean-up, and options that never stick. */
#pragma once

#include <glib.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef struct LLVMOpaqueModule IrModule;
typedef struct LLVMOpaqueContext Context;
typedef struct LLVMOpaqueBuilder IrBuilder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrBuilder, LLVMDisposeBuilder)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IrModule, LLVMDisposeModule)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Context, LLVMContextDispose)

/* The frame size in bytes of a function that consists of assembly, which LLVM cannot compute. */
#define FRAME_SIZE_ATTRIBUTE "phaseview-frame-size"

#define FOR_FUNCTIONS(f, module)                                                                   \
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; (f) = LLVMGetNextFunction(f))
#define FOR_VARIABLES(v, module)                                                                   \
  for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; (v) = LLVMGetNextGlobal(v))
#define FOR_BLOCKS(b, function)                                                                    \
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; (b) = LLVMGetNextBasicBlock(b))
#define FOR_INSTRUCTIONS(i, function)                                                              \
  FOR_BLOCKS (block_of_##i, function)                                                              \
    for (LLVMValueRef i = LLVMGetFirstInstruction(block_of_##i); i; (i) = LLVMGetNextInstruction(i))

void llvm_start(void);
Context *llvm_context_new(void);
IrModule *llvm_read(Context *context, GVariant *bitcode, GError **error);

/* A floating "ay". */
GVariant *llvm_write(IrModule *module);

/* Notes the CPU in the module, so that a part of it with no function still has a target. Refuses an
 * ABI that the module's triple does not imply. */
bool llvm_note_target(IrModule *module, GError **error);

/* Runs a pipeline on the function, or on the whole module if `function` is nullptr. */
bool llvm_run(IrModule *module, LLVMValueRef function, const char *passes, const char *options,
              GError **error);

/* Runs target-independent passes on a module that llvm_note_target has not marked. */
[[nodiscard]] bool llvm_run_without_target(IrModule *module, const char *passes, GError **error);

typedef struct {
  const char *options;
  const char *latched; /* those of the options that a target machine reads as it is made */
  guint flags;         /* OutputFlag */
  const char *passes;  /* IR passes that run first, under the same options; or nullptr */
} Generation;

/* Generates code, which changes the module. `stack` receives the largest frame. */
GBytes *llvm_generate(IrModule *module, const Generation *generation, guint *stack, GError **error);

const char *llvm_name(LLVMValueRef value);
bool llvm_is_local(LLVMValueRef global);
bool llvm_is_weak(LLVMValueRef global);

/* Weak, or open to another shared object's definition under -fsemantic-interposition. */
bool llvm_is_replaceable(LLVMValueRef global);

/* What a chain of aliases ends in. */
LLVMValueRef llvm_alias_target(LLVMValueRef alias);

/* The template of an inline assembly call, which the caller frees; nullptr for any other
 * instruction. */
char *llvm_get_assembly(LLVMValueRef instruction);

/* The defined function that an instruction calls directly, or nullptr. */
LLVMValueRef llvm_get_defined_callee(LLVMValueRef instruction);
bool llvm_call_has_attribute(LLVMValueRef call, const char *name);

guint llvm_instruction_count(LLVMValueRef function);

/* Every function, variable and alias. The caller frees the array. */
GPtrArray *llvm_globals(IrModule *module);

/* Calls `visit` on each global and block address within a constant. */
void llvm_walk_constant(LLVMValueRef constant, void (*visit)(LLVMValueRef, void *), void *data);

/* Adds a global to `llvm.used` or `llvm.compiler.used`. */
void llvm_mark_used(IrModule *module, const char *list, LLVMValueRef global);

/* Attributes of a function or a call. `value` is nullptr for LLVM's built-in ones. */
bool llvm_has_attribute(LLVMValueRef function, const char *name);
void llvm_set_attribute(LLVMValueRef target, const char *name, const char *value);
void llvm_remove_attribute(LLVMValueRef target, const char *name);

/* A string attribute's value, or "". The caller frees it. */
char *llvm_attribute_text(LLVMValueRef function, const char *name);
