/* The sources of an LTO module, as separate IR modules in one context. */
#pragma once

#include "engine/compiler/llvm/worker/llvm.h"

typedef struct {
  char *name;
  IrModule *module;
} Unit;

/* An array of Unit, from a list of LTO_UNIT_TYPE. It must be freed before `context`. */
GArray *units_read(Context *context, GVariant *units, GError **error);

/* The definitions that the object of `module` has symbols for. The caller frees the array. */
GPtrArray *unit_list_definitions(IrModule *module);

/* The section that the source names for `global`, or nullptr. */
const char *get_named_section(LLVMValueRef global);
