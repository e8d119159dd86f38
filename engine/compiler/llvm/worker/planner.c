/* Applies a plan to a whole file: marks functions and calls, runs the base pipeline, and
 * hands the result to the splitter. */
#include "engine/base/error.h"
#include "engine/compiler/llvm/worker/apply.h"
#include "engine/compiler/llvm/worker/branch_weights.h"
#include "engine/compiler/llvm/worker/fmuladd.h"
#include "engine/compiler/llvm/worker/loops.h"
#include "engine/compiler/llvm/worker/lto/separation.h"
#include "engine/compiler/llvm/worker/requests.h"
#include "engine/compiler/llvm/worker/split.h"

#include <llvm-c/DebugInfo.h>

#define TIDY "sroa<modify-cfg>,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg"
#define EXCLUDED_MARK "phaseview-shielded"

static const struct {
  const char *passes;
  SizeMode size;
} bases[BASE_COUNT] = {
    /* Inlining and the interprocedural passes, with as little else as they need. */
    [BASE_LIGHT] = {"inferattrs,function(simplifycfg,sroa<modify-cfg>,early-cse),"
                    "ipsccp<no-func-spec>,called-value-propagation,globalopt,function(" TIDY "),"
                    "always-inline,require<globals-aa>,function(invalidate<aa>),"
                    "cgscc(devirt<4>(inline,argpromotion,function(" TIDY "),function-attrs)),"
                    "ipsccp<no-func-spec>,deadargelim,globalopt"},
    [BASE_O1] = {"thinlto-pre-link<O1>"},
    [BASE_O2] = {"thinlto-pre-link<O2>"},
    [BASE_O3] = {"thinlto-pre-link<O3>"},
    [BASE_OS] = {"thinlto-pre-link<O2>", SIZE_SMALL},
    [BASE_OZ] = {"thinlto-pre-link<Oz>", SIZE_SMALLEST},
};

/* `is.constant` and `objectsize` are settled here, once inlining has told all that it can. */
#define LAST_PASSES                                                                                \
  "elim-avail-extern,rpo-function-attrs,function(lower-constant-intrinsics),globaldce,constmerge"
/* Inlining and the loop passes expose constants, dead arguments and variables that are only stored.
 */
#define PROPAGATE                                                                                  \
  "ipsccp<no-func-spec>,globalopt,cgscc(argpromotion,function(" TIDY                               \
  "),function-attrs),deadargelim,globalopt"
#define MERGE_GLOBALS "global-merge<max-offset=127;group-by-use;ignore-single-use;merge-external>"

static bool has_section(LLVMValueRef function) {
  const char *section = LLVMGetSection(function);
  return section && *section;
}

static bool same_attribute(LLVMValueRef a, LLVMValueRef b, const char *name) {
  g_autofree char *of_a = llvm_attribute_text(a, name);
  g_autofree char *of_b = llvm_attribute_text(b, name);
  return strcmp(of_a, of_b) == 0;
}

/* `alwaysinline` on a call overrides every one of these, so they are checked here. */
static bool may_inline(LLVMValueRef callee, LLVMValueRef caller) {
  static const char *const barriers[] = {"noinline",  "optnone",       "naked",
                                         "interrupt", "returns_twice", "cmse_nonsecure_entry"};
  for (guint i = 0; i < G_N_ELEMENTS(barriers); i++)
    if (llvm_has_attribute(callee, barriers[i])) return false;
  if (LLVMIsDeclaration(callee) || llvm_is_replaceable(callee) || callee == caller) return false;
  if (llvm_has_attribute(caller, "optnone")) return false;
  if (has_section(callee) && g_strcmp0(LLVMGetSection(callee), LLVMGetSection(caller)) != 0)
    return false;
  return same_attribute(callee, caller, "target-features") &&
         same_attribute(callee, caller, "target-cpu");
}

/* Under LTO a static may have its source's suffix. Its plain name stands for all its namesakes. */
static char *get_plain_name(const char *name) { return g_strndup(name, strcspn(name, ".")); }

/* The most specific directive for such a call; DIRECTIVE_KINDS if there is none. */
static DirectiveKind find_inlining_directive(const Plan *plan, const char *callee,
                                             const char *caller) {
  g_autofree char *plain_callee = get_plain_name(callee);
  const char *const pairs[][2] = {
      {callee, caller}, {plain_callee, caller}, {callee, nullptr}, {plain_callee, nullptr}};
  for (guint i = 0; i < G_N_ELEMENTS(pairs); i++)
    for (DirectiveKind kind = DIRECTIVE_INLINE; kind <= DIRECTIVE_NO_INLINE; kind++)
      if (plan_has(plan, kind, pairs[i][0], pairs[i][1])) return kind;
  return DIRECTIVE_KINDS;
}

static void mark_call(const Plan *plan, LLVMValueRef call, LLVMValueRef caller) {
  LLVMValueRef callee = llvm_get_defined_callee(call);
  if (!callee || llvm_has_attribute(callee, "alwaysinline")) return;
  if (llvm_call_has_attribute(call, "noinline") || llvm_call_has_attribute(call, "alwaysinline"))
    return;
  DirectiveKind kind = find_inlining_directive(plan, llvm_name(callee), llvm_name(caller));
  bool forces_inlining = kind == DIRECTIVE_INLINE, prevents_inlining = kind == DIRECTIVE_NO_INLINE;
  /* Code in RAM stays there, and takes along the helpers that were meant to be inlined. */
  bool from_ram = llvm_has_attribute(caller, RESTRICTED_MARK);
  if (llvm_has_attribute(callee, RESTRICTED_MARK))
    prevents_inlining |= !from_ram;
  else if (from_ram && llvm_has_attribute(callee, "inlinehint"))
    forces_inlining = true, prevents_inlining = false;

  if (prevents_inlining)
    llvm_set_attribute(call, "noinline", nullptr);
  else if (forces_inlining && may_inline(callee, caller))
    llvm_set_attribute(call, "alwaysinline", nullptr);
}

/* No pass changes an `optnone` function's body, nor the signature of one that is `used`. */
static void exclude_function(LLVMValueRef function) {
  llvm_set_attribute(function, FIXED_MARK, "");
  llvm_mark_used(LLVMGetGlobalParent(function), "llvm.compiler.used", function);
  if (llvm_has_attribute(function, "optnone")) return;
  apply_size(function, SIZE_FAST);
  llvm_set_attribute(function, EXCLUDED_MARK, "");
  llvm_set_attribute(function, "noinline", nullptr);
  llvm_set_attribute(function, "optnone", nullptr);
}

static bool is_always_inlined(LLVMValueRef function) {
  return llvm_has_attribute(function, "alwaysinline") ||
         LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage;
}

static bool mark_function(const Plan *plan, LLVMValueRef function, GError **error) {
  const char *name = llvm_name(function);
  if (has_section(function) || plan_has(plan, DIRECTIVE_CONFINE, name, nullptr)) {
    llvm_set_attribute(function, RESTRICTED_MARK, "");
    llvm_set_attribute(function, "no-jump-tables", "true");
    llvm_set_attribute(function, "nooutline", "");
  }
  g_autofree char *plain_name = get_plain_name(name);
  bool excluded = plan_has(plan, DIRECTIVE_EXCLUDE, name, nullptr) ||
                  plan_has(plan, DIRECTIVE_EXCLUDE, plain_name, nullptr);
  if (!excluded && plan_branches(plan, name))
    branch_weights_apply(function, plan_branches(plan, name));
  if (excluded && is_always_inlined(function))
    return error_set(error, ERROR_FAILED, "%s must not be tuned, but is inlined", name);
  if (excluded || llvm_has_attribute(function, "optnone") || llvm_has_attribute(function, "naked"))
    exclude_function(function);
  else if (plan->options & PLAN_SMALL && !plan_has(plan, DIRECTIVE_FAST, name, nullptr))
    apply_size(function, SIZE_SMALLEST);
  else
    apply_size(function, bases[plan->base].size);
  return true;
}

static bool mark_module(const Plan *plan, IrModule *module, GError **error) {
  FOR_FUNCTIONS (function, module) {
    if (!LLVMIsDeclaration(function) && !mark_function(plan, function, error)) return false;
  }
  FOR_FUNCTIONS (function, module) {
    FOR_INSTRUCTIONS (instruction, function) {
      mark_call(plan, instruction, function);
    }
  }
  return true;
}

/* Takes off what only steered the plan, so that a function's hash does not depend on it. */
static void unmark_module(IrModule *module) {
  FOR_FUNCTIONS (function, module) {
    if (llvm_has_attribute(function, EXCLUDED_MARK)) llvm_remove_attribute(function, "optnone");
    apply_size(function, SIZE_FAST);
    FOR_INSTRUCTIONS (instruction, function) {
      if (!llvm_get_defined_callee(instruction)) continue;
      llvm_remove_attribute(instruction, "noinline");
      llvm_remove_attribute(instruction, "alwaysinline");
      llvm_remove_attribute(instruction, "optsize");
      llvm_remove_attribute(instruction, "minsize");
    }
  }
}

static char *format_passes(const Plan *plan) {
  return g_strconcat(bases[plan->base].passes, plan->options & PLAN_PROPAGATE ? "," PROPAGATE : "",
                     "," LAST_PASSES, plan->options & PLAN_MERGE_GLOBALS ? "," MERGE_GLOBALS : "",
                     nullptr);
}

/* The threshold of -Oz is 5, which is the cost of one instruction. */
static char *format_options(const Plan *plan) {
  const char *threshold = plan->options & PLAN_INLINE_MORE   ? "-inline-threshold=25 "
                          : plan->options & PLAN_INLINE_LESS ? "-inline-threshold=-15 "
                                                             : "";
  return g_strconcat(threshold, plan->base == BASE_LIGHT ? "" : SPECULATE_ALWAYS, nullptr);
}

static bool apply_plan(const Plan *plan, IrModule *module, GError **error) {
  g_autofree char *passes = format_passes(plan);
  g_autofree char *options = format_options(plan);
  loops_mark(module);
  if (!llvm_note_target(module, error) || !fmuladd_lower(module, error) ||
      !branch_weights_prepare(module, error) || !mark_module(plan, module, error) ||
      (plan->options & PLAN_SEPARATE && !separate_large_functions(module, error)) ||
      !llvm_run(module, nullptr, passes, options, error))
    return false;
  unmark_module(module);
  return true;
}

GVariant *request_plan(GVariant *body, GError **error) {
  g_autoptr(GVariant) bitcode = nullptr;
  g_autoptr(GVariant) decisions = nullptr;
  gboolean debug = false;
  g_variant_get(body, PLAN_REQUEST, &bitcode, &decisions, &debug);
  g_autoptr(Plan) plan = plan_from_variant(decisions);
  g_autoptr(Context) context = llvm_context_new();
  g_autoptr(IrModule) module = llvm_read(context, bitcode, error);
  if (!module) return nullptr;
  if (!debug) LLVMStripModuleDebugInfo(module);
  return apply_plan(plan, module, error) ? split_module(module, error) : nullptr;
}

static void summarize_calls(GVariantBuilder *calls, LLVMValueRef caller, GHashTable *indexes) {
  g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
  FOR_INSTRUCTIONS (instruction, caller) {
    LLVMValueRef callee = llvm_get_defined_callee(instruction);
    if (!callee || !g_hash_table_add(seen, callee)) continue;
    bool free_directive = may_inline(callee, caller) && !llvm_has_attribute(callee, "alwaysinline");
    g_variant_builder_add(calls, "(uub)", GPOINTER_TO_UINT(g_hash_table_lookup(indexes, caller)),
                          GPOINTER_TO_UINT(g_hash_table_lookup(indexes, callee)), free_directive);
  }
}

/* Zero for a module that no plan would take. */
static guint expanded_size(IrModule *module) {
  if (!llvm_note_target(module, nullptr) ||
      !llvm_run(module, nullptr, "always-inline", nullptr, nullptr))
    return 0;
  guint instructions = 0;
  FOR_FUNCTIONS (function, module) {
    instructions += llvm_instruction_count(function);
  }
  return instructions;
}

GVariant *request_summary(GVariant *body, GError **error) {
  g_autoptr(Context) context = llvm_context_new();
  g_autoptr(IrModule) module = llvm_read(context, body, error);
  if (!module) return nullptr;
  g_autoptr(GHashTable) indexes = g_hash_table_new(nullptr, nullptr);
  GVariantBuilder functions = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(subb)"));
  GVariantBuilder calls = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(uub)"));
  FOR_FUNCTIONS (function, module) {
    if (LLVMIsDeclaration(function)) continue;
    g_hash_table_insert(indexes, function, GUINT_TO_POINTER(g_hash_table_size(indexes)));
    g_autofree char *name = g_utf8_make_valid(llvm_name(function), -1);
    g_variant_builder_add(&functions, "(subb)", name, llvm_instruction_count(function),
                          llvm_is_local(function), is_always_inlined(function));
  }
  FOR_FUNCTIONS (function, module) {
    summarize_calls(&calls, function, indexes);
  }
  return g_variant_new(SURVEY_REPLY, &functions, &calls,
                       LLVMGetModuleDebugMetadataVersion(module) != 0, expanded_size(module));
}
