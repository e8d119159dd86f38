#include "engine/compiler/llvm/worker/debug.h"

#include "engine/base/each.h"

/* Operands of a DICompileUnit. */
enum { UNIT_ENUMS = 4, UNIT_TYPES = 5, UNIT_VARIABLES = 6, UNIT_MACROS = 8 };

/* An LTO module has one for each source. */
static GPtrArray *list_units(IrModule *module) {
  GPtrArray *units = g_ptr_array_new();
  g_ptr_array_set_size(units, (int)LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu"));
  LLVMGetNamedMetadataOperands(module, "llvm.dbg.cu", (LLVMValueRef *)units->pdata);
  return units;
}

void debug_drop_shared(IrModule *module) {
  g_autoptr(GPtrArray) units = list_units(module);
  FOR_EACH (struct LLVMOpaqueValue, unit, units) {
    LLVMReplaceMDNodeOperandWith(unit, UNIT_ENUMS, nullptr);
    LLVMReplaceMDNodeOperandWith(unit, UNIT_TYPES, nullptr);
    LLVMReplaceMDNodeOperandWith(unit, UNIT_MACROS, nullptr);
  }
}

static void add_descriptions(GPtrArray *descriptions, LLVMValueRef variable, unsigned kind) {
  size_t count = 0;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(variable, &count);
  for (unsigned i = 0; i < count; i++)
    if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
      g_ptr_array_add(descriptions, LLVMValueMetadataEntriesGetMetadata(entries, i));
  LLVMDisposeValueMetadataEntries(entries);
}

static GPtrArray *list_operands(LLVMValueRef node) {
  GPtrArray *operands = g_ptr_array_new();
  g_ptr_array_set_size(operands, node ? (int)LLVMGetMDNodeNumOperands(node) : 0);
  if (operands->len) LLVMGetMDNodeOperands(node, (LLVMValueRef *)operands->pdata);
  return operands;
}

/* Reduces the unit's variables to those of `descriptions` that it lists. */
static void keep_variables(Context *context, LLVMValueRef unit, const GPtrArray *descriptions) {
  g_autoptr(GPtrArray) operands = list_operands(unit);
  g_autoptr(GPtrArray) listed = list_operands(operands->pdata[UNIT_VARIABLES]);
  g_autoptr(GPtrArray) kept = g_ptr_array_new();
  FOR_EACH (struct LLVMOpaqueMetadata, description, descriptions) {
    if (g_ptr_array_find(listed, LLVMMetadataAsValue(context, description), nullptr))
      g_ptr_array_add(kept, description);
  }
  LLVMReplaceMDNodeOperandWith(
      unit, UNIT_VARIABLES,
      LLVMMDNodeInContext2(context, (LLVMMetadataRef *)kept->pdata, kept->len));
}

void debug_keep_statics(IrModule *module) {
  g_autoptr(GPtrArray) units = list_units(module);
  if (!units->len) return;
  Context *context = LLVMGetModuleContext(module);
  unsigned kind = LLVMGetMDKindIDInContext(context, "dbg", strlen("dbg"));
  g_autoptr(GPtrArray) descriptions = g_ptr_array_new();
  FOR_VARIABLES (variable, module) {
    if (LLVMGetVisibility(variable) == LLVMHiddenVisibility || llvm_is_local(variable))
      add_descriptions(descriptions, variable, kind);
    else
      LLVMGlobalEraseMetadata(variable, kind);
  }
  if (units->len == 1) {
    LLVMReplaceMDNodeOperandWith(
        units->pdata[0], UNIT_VARIABLES,
        LLVMMDNodeInContext2(context, (LLVMMetadataRef *)descriptions->pdata, descriptions->len));
    return;
  }
  FOR_EACH (struct LLVMOpaqueValue, unit, units) keep_variables(context, unit, descriptions);
}
