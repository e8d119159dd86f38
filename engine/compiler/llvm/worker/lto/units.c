#include "engine/compiler/llvm/worker/lto/units.h"

#include "engine/compiler/llvm/protocol.h"

static void clear_unit(void *data) {
  Unit *unit = data;
  g_free(unit->name);
  g_clear_pointer(&unit->module, LLVMDisposeModule);
}

GArray *units_read(Context *context, GVariant *units, GError **error) {
  g_autoptr(GArray) result = g_array_new(false, false, sizeof(Unit));
  g_array_set_clear_func(result, clear_unit);
  for (gsize i = 0; i < g_variant_n_children(units); i++) {
    Unit unit = {};
    g_autoptr(GVariant) bitcode = nullptr;
    g_variant_get_child(units, i, "(^ay@ay)", &unit.name, &bitcode);
    unit.module = llvm_read(context, bitcode, error);
    g_array_append_val(result, unit);
    if (!unit.module) return nullptr;
  }
  return g_steal_pointer(&result);
}

GPtrArray *unit_list_definitions(IrModule *module) {
  GPtrArray *globals = llvm_globals(module);
  for (guint i = globals->len; i-- > 0;) {
    LLVMValueRef global = globals->pdata[i];
    if (LLVMIsDeclaration(global) || g_str_has_prefix(llvm_name(global), "llvm.") ||
        LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage)
      g_ptr_array_remove_index(globals, i);
  }
  return globals;
}

const char *get_named_section(LLVMValueRef global) {
  const char *section = LLVMIsAGlobalAlias(global) ? nullptr : LLVMGetSection(global);
  return section && *section ? section : nullptr;
}
