/* Questions and small edits on LLVM's values that its C API leaves to the caller. */
#include "engine/compiler/llvm/worker/llvm.h"

const char *llvm_name(LLVMValueRef value) {
  size_t length = 0;
  const char *name = LLVMGetValueName2(value, &length);
  return length ? name : "";
}

bool llvm_is_local(LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

bool llvm_is_weak(LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  return linkage == LLVMWeakAnyLinkage || linkage == LLVMWeakODRLinkage;
}

bool llvm_is_replaceable(LLVMValueRef global) {
  const char *flag = "SemanticInterposition";
  return llvm_is_weak(global) ||
         (LLVMGetModuleFlag(LLVMGetGlobalParent(global), flag, strlen(flag)) &&
          !llvm_is_local(global) && LLVMGetVisibility(global) == LLVMDefaultVisibility);
}

LLVMValueRef llvm_alias_target(LLVMValueRef alias) {
  while (LLVMIsAGlobalAlias(alias)) alias = LLVMAliasGetAliasee(alias);
  return alias;
}

char *llvm_get_assembly(LLVMValueRef instruction) {
  if (!LLVMIsACallInst(instruction) && !LLVMIsACallBrInst(instruction)) return nullptr;
  if (!LLVMIsAInlineAsm(LLVMGetCalledValue(instruction))) return nullptr;
  size_t length = 0;
  const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &length);
  return g_strndup(text, length);
}

LLVMValueRef llvm_get_defined_callee(LLVMValueRef instruction) {
  LLVMValueRef callee = LLVMIsACallInst(instruction) ? LLVMGetCalledValue(instruction) : nullptr;
  return callee && LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee) ? callee : nullptr;
}

bool llvm_call_has_attribute(LLVMValueRef call, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, kind) != nullptr;
}

guint llvm_instruction_count(LLVMValueRef function) {
  guint count = 0;
  FOR_INSTRUCTIONS (instruction, function) {
    count++;
  }
  return count;
}

GPtrArray *llvm_globals(IrModule *module) {
  GPtrArray *globals = g_ptr_array_new();
  FOR_FUNCTIONS (function, module) {
    g_ptr_array_add(globals, function);
  }
  FOR_VARIABLES (variable, module) {
    g_ptr_array_add(globals, variable);
  }
  for (LLVMValueRef a = LLVMGetFirstGlobalAlias(module); a; a = LLVMGetNextGlobalAlias(a))
    g_ptr_array_add(globals, a);
  return globals;
}

void llvm_walk_constant(LLVMValueRef constant, void (*visit)(LLVMValueRef, void *), void *data) {
  if (LLVMIsAGlobalValue(constant) || LLVMIsABlockAddress(constant)) {
    visit(constant, data);
    return;
  }
  for (int i = 0, count = LLVMGetNumOperands(constant); i < count; i++)
    llvm_walk_constant(LLVMGetOperand(constant, i), visit, data);
}

void llvm_mark_used(IrModule *module, const char *list, LLVMValueRef global) {
  g_autoptr(GPtrArray) members = g_ptr_array_new();
  LLVMValueRef old = LLVMGetNamedGlobal(module, list);
  for (int i = 0; old && i < LLVMGetNumOperands(LLVMGetInitializer(old)); i++)
    g_ptr_array_add(members, LLVMGetOperand(LLVMGetInitializer(old), i));
  if (old) LLVMDeleteGlobal(old);
  g_ptr_array_add(members, global);
  LLVMValueRef array =
      LLVMConstArray2(LLVMTypeOf(global), (LLVMValueRef *)members->pdata, members->len);
  LLVMValueRef variable = LLVMAddGlobal(module, LLVMTypeOf(array), list);
  LLVMSetInitializer(variable, array);
  LLVMSetLinkage(variable, LLVMAppendingLinkage);
  LLVMSetSection(variable, "llvm.metadata");
}

static LLVMAttributeRef find_attribute(LLVMValueRef function, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return kind ? LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind)
              : LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name,
                                              strlen(name));
}

bool llvm_has_attribute(LLVMValueRef function, const char *name) {
  return find_attribute(function, name) != nullptr;
}

char *llvm_attribute_text(LLVMValueRef function, const char *name) {
  LLVMAttributeRef attribute = find_attribute(function, name);
  unsigned length = 0;
  const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
  return g_strndup(length ? text : "", length);
}

void llvm_set_attribute(LLVMValueRef target, const char *name, const char *value) {
  Context *context = LLVMGetTypeContext(LLVMTypeOf(target));
  LLVMAttributeRef attribute =
      value ? LLVMCreateStringAttribute(context, name, strlen(name), value, strlen(value))
            : LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                      0);
  if (LLVMIsAFunction(target))
    LLVMAddAttributeAtIndex(target, LLVMAttributeFunctionIndex, attribute);
  else
    LLVMAddCallSiteAttribute(target, LLVMAttributeFunctionIndex, attribute);
}

void llvm_remove_attribute(LLVMValueRef target, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  if (!LLVMIsAFunction(target))
    LLVMRemoveCallSiteEnumAttribute(target, LLVMAttributeFunctionIndex, kind);
  else if (kind)
    LLVMRemoveEnumAttributeAtIndex(target, LLVMAttributeFunctionIndex, kind);
  else
    LLVMRemoveStringAttributeAtIndex(target, LLVMAttributeFunctionIndex, name, strlen(name));
}
