/* Finds the sources whose meaning would change in a merged module, or that would keep the whole
 * module from being split. Each of them stays outside it. */
#include "engine/base/each.h"
#include "engine/compiler/llvm/worker/lto/units.h"
#include "engine/compiler/llvm/worker/requests.h"
#include "engine/compiler/llvm/worker/splittable.h"

#include <fnmatch.h>

typedef struct {
  GStrv placed_symbols;         /* patterns */
  GHashTable *section_sizes;    /* a named section -> the number of its variables */
  GHashTable *strong_counts;    /* a global symbol -> the number of its strong definitions */
  GHashTable *weak_counts;      /* likewise */
  GHashTable *functions;        /* a global symbol -> the function that defines it */
  GHashTable *mismatched_calls; /* the functions that another source calls with another type */
} Survey;

static guint get_count(GHashTable *counts, const char *name) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
}

static void increment_count(GHashTable *counts, const char *name) {
  g_hash_table_insert(counts, (char *)name, GUINT_TO_POINTER(get_count(counts, name) + 1));
}

static void count_definitions(Survey *survey, IrModule *module) {
  g_autoptr(GPtrArray) definitions = unit_list_definitions(module);
  FOR_EACH (struct LLVMOpaqueValue, global, definitions) {
    const char *name = llvm_name(global);
    if (get_named_section(global)) increment_count(survey->section_sizes, LLVMGetSection(global));
    if (llvm_is_local(global) || LLVMGetLinkage(global) == LLVMCommonLinkage) continue;
    increment_count(llvm_is_weak(global) ? survey->weak_counts : survey->strong_counts, name);
    if (LLVMIsAFunction(global) &&
        !(llvm_is_weak(global) && get_count(survey->strong_counts, name)))
      g_hash_table_insert(survey->functions, (char *)name, global);
  }
}

/* Each unit has its own copy of a named struct type. */
static bool are_types_equal(LLVMTypeRef a, LLVMTypeRef b) {
  if (a == b) return true;
  guint count = LLVMGetNumContainedTypes(a);
  if (LLVMGetTypeKind(a) != LLVMGetTypeKind(b) || !count || count != LLVMGetNumContainedTypes(b))
    return false;
  if (LLVMGetTypeKind(a) == LLVMFunctionTypeKind &&
      LLVMIsFunctionVarArg(a) != LLVMIsFunctionVarArg(b))
    return false;
  g_autofree LLVMTypeRef *parts = g_new(LLVMTypeRef, 2 * (gsize)count);
  LLVMGetSubtypes(a, parts);
  LLVMGetSubtypes(b, parts + count);
  for (guint i = 0; i < count; i++)
    if (!are_types_equal(parts[i], parts[count + i])) return false;
  return true;
}

/* Such a call works by the ABI, but LLVM may take it for unreachable once it sees the callee. */
static void find_mismatched_calls(Survey *survey, IrModule *module) {
  FOR_FUNCTIONS (declaration, module) {
    LLVMValueRef callee = g_hash_table_lookup(survey->functions, llvm_name(declaration));
    if (!callee || callee == declaration || llvm_is_local(declaration)) continue;
    for (LLVMUseRef use = LLVMGetFirstUse(declaration); use; use = LLVMGetNextUse(use)) {
      LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
      if (call && LLVMGetCalledValue(call) == declaration &&
          (!are_types_equal(LLVMGetCalledFunctionType(call), LLVMGlobalGetValueType(callee)) ||
           LLVMGetInstructionCallConv(call) != LLVMGetFunctionCallConv(callee)))
        g_hash_table_add(survey->mismatched_calls, callee);
    }
  }
}

static bool is_placed(const Survey *survey, const char *name) {
  for (char **pattern = survey->placed_symbols; *pattern; pattern++)
    if (fnmatch(*pattern, name, 0) == 0) return true;
  return false;
}

/* Returns a predicate whose subject is the symbol, or nullptr. */
static const char *check_definition(const Survey *survey, LLVMValueRef global,
                                    GHashTable *assembly_words) {
  const char *name = llvm_name(global), *section = get_named_section(global);
  if (section && LLVMIsAFunction(global)) return "is a function in a named section";
  if (section && get_count(survey->section_sizes, section) > 1)
    return "shares a named section, whose order would change";
  if (is_placed(survey, name)) return "is placed or wrapped by the link";
  if (llvm_is_local(global))
    return g_hash_table_contains(assembly_words, name) ? "is a static that assembly names"
                                                       : nullptr;
  if ((get_count(survey->strong_counts, name) ?: get_count(survey->weak_counts, name)) > 1)
    return "has several definitions, among which the link order chooses";
  return g_hash_table_contains(survey->mismatched_calls, global)
             ? "is called with another type by another file"
             : nullptr;
}

static char *find_obstacle(const Survey *survey, IrModule *module) {
  size_t assembly_length = 0;
  LLVMGetModuleInlineAsm(module, &assembly_length);
  if (assembly_length) return g_strdup("it has top-level assembly");
  if (LLVMGetNamedGlobal(module, "llvm.global_ctors") ||
      LLVMGetNamedGlobal(module, "llvm.global_dtors"))
    return g_strdup("it has a constructor or destructor, which runs in link order");
  g_autoptr(GError) failure = nullptr;
  if (!splittable_check(module, &failure)) return g_strdup(failure->message);
  g_autoptr(GHashTable) assembly_words = splittable_assembly_words(module);
  g_autoptr(GPtrArray) definitions = unit_list_definitions(module);
  FOR_EACH (struct LLVMOpaqueValue, global, definitions) {
    const char *predicate = check_definition(survey, global, assembly_words);
    if (predicate) return g_strjoin(" ", llvm_name(global), predicate, nullptr);
  }
  return nullptr;
}

GVariant *request_obstacles(GVariant *body, GError **error) {
  g_autoptr(GVariant) described = nullptr;
  g_auto(GStrv) placed_symbols = nullptr;
  g_variant_get(body, OBSTACLES_REQUEST, &described, &placed_symbols);
  g_autoptr(Context) context = llvm_context_new();
  g_autoptr(GArray) units = units_read(context, described, error);
  if (!units) return nullptr;
  g_autoptr(GHashTable) section_sizes = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) strong_counts = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) weak_counts = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) mismatched_calls = g_hash_table_new(nullptr, nullptr);
  Survey survey = {placed_symbols, section_sizes, strong_counts,
                   weak_counts,    functions,     mismatched_calls};
  FOR_ELEMENTS (Unit, unit, units) count_definitions(&survey, unit->module);
  FOR_ELEMENTS (Unit, unit, units) find_mismatched_calls(&survey, unit->module);
  GVariantBuilder obstacles = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_BYTESTRING_ARRAY);
  FOR_ELEMENTS (Unit, unit, units) {
    g_autofree char *obstacle = find_obstacle(&survey, unit->module);
    g_variant_builder_add(&obstacles, "^ay", obstacle ?: "");
  }
  return g_variant_builder_end(&obstacles);
}
