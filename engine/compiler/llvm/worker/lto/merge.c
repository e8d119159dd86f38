/* Links the sources into one module, and internalizes what nothing outside it needs. */
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/compiler/llvm/worker/apply.h"
#include "engine/compiler/llvm/worker/delay_loops.h"
#include "engine/compiler/llvm/worker/loops.h"
#include "engine/compiler/llvm/worker/lto/units.h"
#include "engine/compiler/llvm/worker/requests.h"
#include "engine/compiler/llvm/worker/splittable.h"

#include <llvm-c/Linker.h>

/* Passes and the code generator add calls of these after the link's resolution was read, and a
 * library member that such a call pulls in may refer to the others. */
#define LIBRARY_SYMBOLS                                                                            \
  "_* mem* str* stp* wcs* bcmp bcopy bzero *printf puts putc putchar fputs fputc fwrite fflush "   \
  "*_unlocked malloc calloc realloc free sbrk write read lseek close fstat isatty abort raise "    \
  "kill getpid errno stdin stdout stderr"
#define MATH_FUNCTIONS                                                                             \
  "sqrt cbrt sin cos tan sincos exp exp2 exp10 ldexp frexp log log2 log10 pow fabs floor ceil "    \
  "trunc round rint nearbyint fmod fma fmin fmax copysign"

static bool is_library_symbol(const char *name) {
  gsize length = strlen(name);
  g_autofree char *stem = g_strndup(name, length - (length && strchr("fl", name[length - 1])));
  return patterns_match(LIBRARY_SYMBOLS " " MATH_FUNCTIONS, name) ||
         patterns_match(MATH_FUNCTIONS, stem);
}

typedef struct {
  GArray *units;
  GHashTable *assembly_words; /* of all units */
  GHashTable *name_counts;    /* a symbol -> the number of units that define or declare it */
  GHashTable *owners;         /* a defined symbol -> the index of its unit */
} Merge;

static guint add_use(GHashTable *counts, const char *name) {
  guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, name)) + 1;
  g_hash_table_insert(counts, g_strdup(name), GUINT_TO_POINTER(count));
  return count;
}

static void collect_names(Merge *merge, IrModule *module) {
  g_autoptr(GPtrArray) globals = llvm_globals(module);
  FOR_EACH (struct LLVMOpaqueValue, global, globals) add_use(merge->name_counts, llvm_name(global));
  g_autoptr(GHashTable) words = splittable_assembly_words(module);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, words);
  for (void *word; g_hash_table_iter_next(&iterator, &word, nullptr);)
    add_use(merge->assembly_words, word);
}

/* "src/uart.c" gives "uart", and a second source of that name "uart.2". */
static char *format_unit_suffix(const char *name, GHashTable *stem_counts) {
  g_autofree char *stem = g_path_get_basename(name);
  stem[strcspn(stem, ".")] = '\0';
  g_strcanon(stem, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
  guint count = add_use(stem_counts, stem);
  return count > 1 ? g_strdup_printf("%s.%u", stem, count) : g_steal_pointer(&stem);
}

/* A static whose name means something else in another source gets its own source's suffix. */
static void name_definitions(Merge *merge, guint index, const char *suffix) {
  g_autoptr(GPtrArray) definitions =
      unit_list_definitions(g_array_index(merge->units, Unit, index).module);
  FOR_EACH (struct LLVMOpaqueValue, global, definitions) {
    const char *name = llvm_name(global);
    if (llvm_is_local(global) && *name &&
        (GPOINTER_TO_UINT(g_hash_table_lookup(merge->name_counts, name)) > 1 ||
         g_hash_table_contains(merge->assembly_words, name) || is_library_symbol(name))) {
      g_autofree char *unique = g_strjoin(".", name, suffix, nullptr);
      LLVMSetValueName2(global, unique, strlen(unique));
    }
    if (!llvm_is_weak(global) || !g_hash_table_contains(merge->owners, llvm_name(global)))
      g_hash_table_insert(merge->owners, g_strdup(llvm_name(global)), GUINT_TO_POINTER(index));
  }
}

/* Linking would replace a `gnu_inline` body by another source's definition of that name. */
static bool expand_extern_inlines(IrModule *module, GError **error) {
  FOR_FUNCTIONS (function, module) {
    if (LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage &&
        llvm_has_attribute(function, "alwaysinline"))
      return llvm_run_without_target(module, "always-inline", error);
  }
  return true;
}

static bool is_called_in_loop(LLVMValueRef function) {
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
    if (!call) continue;
    g_autoptr(GPtrArray) loops =
        loops_find(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)));
    FOR_EACH (Loop, loop, loops) {
      if (loop_holds(loop, call)) return true;
    }
  }
  return false;
}

/* A loop around another source's idle function is a delay, which no pass may delete. */
static void protect_delay_functions(const GArray *units, IrModule *module) {
  FOR_FUNCTIONS (function, module) {
    if (llvm_is_local(function) || llvm_has_attribute(function, "alwaysinline") ||
        !function_is_idle(function))
      continue;
    FOR_ELEMENTS (Unit, unit, units) {
      LLVMValueRef declaration = LLVMGetNamedFunction(unit->module, llvm_name(function));
      if (!declaration || !LLVMIsDeclaration(declaration) || !is_called_in_loop(declaration))
        continue;
      apply_size(function, SIZE_FAST);
      llvm_set_attribute(function, "noinline", nullptr);
      llvm_set_attribute(function, "optnone", nullptr);
    }
  }
}

/* What `clang -flto -c` runs at `level`. A unit without a function has no target. */
static bool run_pre_link_passes(IrModule *module, const char *level, GError **error) {
  SizeMode size = g_str_equal(level, "-Oz")   ? SIZE_SMALLEST
                  : g_str_equal(level, "-Os") ? SIZE_SMALL
                                              : SIZE_UNCHANGED;
  bool has_function = false;
  FOR_FUNCTIONS (function, module) {
    apply_size(function, size);
    has_function |= !LLVMIsDeclaration(function);
  }
  g_autofree char *passes = g_strdup_printf("lto-pre-link<%s>", level + 1);
  return !has_function ||
         (llvm_note_target(module, error) && llvm_run(module, nullptr, passes, nullptr, error));
}

/* What lld runs at `level`. */
static bool run_link_passes(IrModule *module, const char *level, GError **error) {
  g_autofree char *passes =
      g_strdup_printf("lto<%s>", patterns_match("-O[sz]", level) ? "O2" : level + 1);
  FOR_FUNCTIONS (function, module) {
    if (!LLVMIsDeclaration(function)) return llvm_run(module, nullptr, passes, nullptr, error);
  }
  return true;
}

static IrModule *link_units(Merge *merge, const char *level, GError **error) {
  g_autoptr(GHashTable) stem_counts =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  FOR_ELEMENTS (Unit, unit, merge->units) {
    collect_names(merge, unit->module);
    protect_delay_functions(merge->units, unit->module);
  }
  g_autoptr(IrModule) merged = nullptr;
  for (guint i = 0; i < merge->units->len; i++) {
    Unit *unit = &g_array_index(merge->units, Unit, i);
    g_autofree char *suffix = format_unit_suffix(unit->name, stem_counts);
    name_definitions(merge, i, suffix);
    if (!(*level ? run_pre_link_passes(unit->module, level, error)
                 : expand_extern_inlines(unit->module, error)))
      return nullptr;
    if (!merged) {
      merged = g_steal_pointer(&unit->module);
    } else if (LLVMLinkModules2(merged, g_steal_pointer(&unit->module))) {
      /* The next pass manager reports the linker's diagnostic. */
      if (llvm_run_without_target(merged, "no-op-module", error))
        error_set(error, ERROR_FAILED, "its module flags or symbols conflict");
      g_prefix_error(error, "%s cannot be merged: ", unit->name);
      return nullptr;
    }
  }
  return g_steal_pointer(&merged);
}

/* A copy of such a function would define its label twice. */
static bool defines_assembly_label(LLVMValueRef function) {
  FOR_INSTRUCTIONS (instruction, function) {
    g_autofree char *assembly = llvm_get_assembly(instruction);
    if (assembly &&
        g_regex_match_simple("(^|;)\\s*[A-Za-z_.][\\w.]*:", assembly, G_REGEX_MULTILINE, 0))
      return true;
  }
  return false;
}

/* Start-up code must have initialized the memory and the FPU before any part of `main` runs. */
static bool must_not_inline(LLVMValueRef function) {
  return !llvm_has_attribute(function, "alwaysinline") &&
         (g_str_equal(llvm_name(function), "main") || defines_assembly_label(function));
}

static void add_name(LLVMValueRef global, void *names) { add_use(names, llvm_name(global)); }

/* Adds the members of `list`, which have the attribute `used`, to `names`. */
static void add_used_names(IrModule *module, const char *list, GHashTable *names) {
  LLVMValueRef variable = LLVMGetNamedGlobal(module, list);
  if (variable) llvm_walk_constant(LLVMGetInitializer(variable), add_name, names);
}

/* `external` is null if every global symbol is needed. */
static void internalize(Merge *merge, IrModule *module, GStrv external) {
  GHashTable *needed = merge->assembly_words;
  for (char **name = external; name && *name; name++) add_use(needed, *name);
  add_used_names(module, "llvm.used", needed);
  add_used_names(module, "llvm.compiler.used", needed);
  g_autoptr(GPtrArray) definitions = unit_list_definitions(module);
  FOR_EACH (struct LLVMOpaqueValue, global, definitions) {
    if (llvm_is_local(global)) continue;
    const char *name = llvm_name(global);
    if (LLVMIsAFunction(global) && must_not_inline(global))
      llvm_set_attribute(global, "noinline", nullptr);
    /* A linker script may keep the section, and a tool may patch it after the link. */
    if (LLVMIsAGlobalVariable(global) && get_named_section(global))
      LLVMSetExternallyInitialized(global, true);
    else if (external && !g_hash_table_contains(needed, name) && !is_library_symbol(name))
      LLVMSetLinkage(global, LLVMInternalLinkage);
  }
}

static GVariant *describe_owners(GHashTable *owners) {
  GVariantBuilder builder = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayu)"));
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, owners);
  for (void *name, *index; g_hash_table_iter_next(&iterator, &name, &index);)
    g_variant_builder_add(&builder, "(^ayu)", name, GPOINTER_TO_UINT(index));
  return g_variant_builder_end(&builder);
}

GVariant *request_merge(GVariant *body, GError **error) {
  g_autoptr(GVariant) described = nullptr;
  g_auto(GStrv) external = nullptr;
  gboolean internalizes = false;
  const char *level = nullptr;
  g_variant_get(body, MERGE_REQUEST, &described, &internalizes, &external, &level);
  g_autoptr(Context) context = llvm_context_new();
  g_autoptr(GArray) units = units_read(context, described, error);
  if (!units) return nullptr;
  g_autoptr(GHashTable) words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  Merge merge = {units, words, counts, owners};
  g_autoptr(IrModule) module = link_units(&merge, level, error);
  if (!module) return nullptr;
  internalize(&merge, module, internalizes ? external : nullptr);
  if (!(*level ? run_link_passes(module, level, error)
               : llvm_run_without_target(module, "globaldce", error)))
    return nullptr;
  return g_variant_new(MERGE_REPLY, llvm_write(module), describe_owners(owners));
}
