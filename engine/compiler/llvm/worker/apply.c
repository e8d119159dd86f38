#include "engine/compiler/llvm/worker/apply.h"

#include "engine/compiler/llvm/protocol.h"
#include "engine/compiler/llvm/worker/branch_weights.h"
#include "engine/compiler/llvm/worker/fingerprint.h"
#include "engine/compiler/llvm/worker/ir_edits.h"
#include "engine/compiler/llvm/worker/loops.h"

/* Without infer-alignment, a volatile access to a packed struct at an aligned address is split into
 * bytes. A table that one phase created may have lost its last use in another. */
#define FINAL_PASSES "function(infer-alignment),globaldce"

void apply_size(LLVMValueRef function, SizeMode size) {
  if (size == SIZE_UNCHANGED || llvm_has_attribute(function, "optnone")) return;
  llvm_remove_attribute(function, "minsize");
  llvm_remove_attribute(function, "optsize");
  if (size >= SIZE_SMALL) llvm_set_attribute(function, "optsize", nullptr);
  if (size == SIZE_SMALLEST) llvm_set_attribute(function, "minsize", nullptr);
}

static void ask_unrolling(LLVMValueRef function, guint count) {
  g_autoptr(GPtrArray) loops = loops_find(function);
  for (guint i = 0; i < loops->len; i++) {
    const Loop *loop = loops->pdata[i];
    if (!loop->inner) loop_hint(loop, "llvm.loop.unroll.count", (int)count);
  }
}

bool apply_phase(LLVMValueRef function, guint phase, GError **error) {
  const Phase *row = &llvm_phases[phase];
  apply_size(function, row->size);
  branch_weights_change(function, row->hints);
  if (row->unroll) ask_unrolling(function, row->unroll);
  if (!row->passes) return true;
  if (!llvm_run(LLVMGetGlobalParent(function), function, row->passes, row->options, error))
    return false;
  fingerprint_settle(function);
  return true;
}

static void add_feature(LLVMValueRef function, const char *feature) {
  g_autofree char *old = llvm_attribute_text(function, "target-features");
  /* Execute-only code may hold no literal pool. */
  if (strstr(old, "+execute-only")) return;
  g_autofree char *features = g_strjoin(",", old, feature, nullptr);
  llvm_set_attribute(function, "target-features", features);
}

static void set_text_prefix(LLVMValueRef function) {
  static const char kind[] = "section_prefix";
  Context *context = LLVMGetTypeContext(LLVMTypeOf(function));
  LLVMMetadataRef parts[] = {LLVMMDStringInContext2(context, kind, strlen(kind)),
                             LLVMMDStringInContext2(context, TEXT_PREFIX, strlen(TEXT_PREFIX))};
  LLVMGlobalSetMetadata(function, LLVMGetMDKindIDInContext(context, kind, strlen(kind)),
                        LLVMMDNodeInContext2(context, parts, G_N_ELEMENTS(parts)));
}

GBytes *apply_options(LLVMValueRef function, const Sequence *sequence, guint flags, guint *stack,
                      GError **error) {
  g_autoptr(GString) options = g_string_new(nullptr);
  g_autoptr(GString) latched = g_string_new(nullptr);
  g_autofree char *features = llvm_attribute_text(function, "target-features");
  bool thumb = strstr(features, "+thumb-mode") != nullptr;
  for (guint i = 0; i < llvm_option_count; i++) {
    const CodegenOption *row = &llvm_options[i];
    if (!sequence_has_option(sequence, i) || (row->thumb_only && !thumb)) continue;
    apply_size(function, row->size);
    branch_weights_change(function, row->hints);
    if (row->feature) add_feature(function, row->feature);
    if (row->attribute) llvm_set_attribute(function, row->attribute, "true");
    if (row->option) g_string_append_printf(options, "%s ", row->option);
    if (row->latched) g_string_append(latched, row->option);
  }
  ir_edits_apply(function, sequence->ir_edits);
  IrModule *module = LLVMGetGlobalParent(function);
  set_text_prefix(function);
  return llvm_generate(module, &(Generation){options->str, latched->str, flags, FINAL_PASSES},
                       stack, error);
}
