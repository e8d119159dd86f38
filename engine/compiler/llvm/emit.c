/* Plans and splits the file, compiles each function under its sequence in one go, generates the
 * data that they still use, and joins the parts. */
#include "engine/compiler/llvm/emit.h"

#include "engine/compiler/llvm/requests.h"
#include "engine/elf/join.h"

Sequence emit_sequence(const RecipeFile *file, const FunctionModule *function_module) {
  const Sequence *wanted = g_tree_lookup(file->functions, function_module->name);
  return wanted && !(function_module->flags & FUNCTION_MODULE_FIXED)
             ? *wanted
             : llvm_level_sequence(file->baseline.level);
}

static Compiled *compile_function(Worker *worker, const FunctionModule *function_module,
                                  const RecipeFile *file, guint flags, GPtrArray *warnings,
                                  GError **error) {
  Sequence wanted = emit_sequence(file, function_module),
           baseline = llvm_level_sequence(file->baseline.level);
  if (memcmp(&wanted, &baseline, sizeof baseline) != 0) {
    g_autoptr(GError) failure = nullptr;
    Compiled *compiled = function_module_compile(worker, function_module, &wanted, flags, &failure);
    if (compiled) return compiled;
    g_ptr_array_add(warnings, g_strdup_printf("the sequence for %s failed (%s); it gets the "
                                              "default pipeline",
                                              function_module->name, failure->message));
  }
  return function_module_compile(worker, function_module, &baseline, flags, error);
}

static GPtrArray *compile_functions(Worker *worker, const SplitModule *planned,
                                    const RecipeFile *file, guint flags, GPtrArray *warnings,
                                    GError **error) {
  g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func((GDestroyNotify)compiled_free);
  for (guint i = 0; i < planned->function_modules->len; i++) {
    Compiled *compiled =
        compile_function(worker, planned->function_modules->pdata[i], file, flags, warnings, error);
    if (!compiled) return nullptr;
    g_ptr_array_add(functions, compiled);
  }
  return g_steal_pointer(&functions);
}

static GBytes *generate_data(Worker *worker, const SplitModule *planned, const GPtrArray *objects,
                             const EmitOptions *options, GStrv *live, GError **error) {
  g_autofree GStrv *references = g_new(GStrv, objects->len);
  for (guint i = 0; i < objects->len; i++)
    references[i] = ((Compiled *)objects->pdata[i])->code->references;
  guint flags = (options->data_sections ? OUTPUT_DATA_SECTIONS : 0) |
                (options->assembly ? OUTPUT_ASSEMBLY : 0);
  return split_module_generate_data(worker, planned, references, flags, live, error);
}

static void join_live(Emitted *emitted, const SplitModule *planned, const GPtrArray *functions,
                      GBytes *data, GStrv live, const EmitOptions *options) {
  g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
  for (; *live; live++) g_hash_table_add(wanted, *live);
  g_autofree JoinPart *parts = g_new(JoinPart, functions->len + 1);
  guint count = 0;
  for (guint i = 0; i < functions->len; i++) {
    const FunctionModule *function_module = planned->function_modules->pdata[i];
    const Compiled *compiled = functions->pdata[i];
    if (!g_hash_table_contains(wanted, function_module->symbol)) continue;
    parts[count++] = (JoinPart){options->assembly ? compiled->assembly : compiled->output,
                                function_module->name, options->function_sections};
    g_hash_table_insert(emitted->frames, g_strdup(function_module->name),
                        GUINT_TO_POINTER(compiled->stack));
  }
  parts[count++] = (JoinPart){.contents = data};
  emitted->output = (options->assembly ? join_assembly : join_objects)(
      parts, count, (const char *const *)planned->named_by_assembly);
}

Emitted *emit_join(Worker *worker, const SplitModule *planned, const GPtrArray *objects,
                   const EmitOptions *options, GError **error) {
  g_auto(GStrv) live = nullptr;
  g_autoptr(GBytes) data = generate_data(worker, planned, objects, options, &live, error);
  if (!data) return nullptr;
  Emitted *emitted = emitted_new(nullptr, nullptr);
  join_live(emitted, planned, objects, data, live, options);
  return emitted;
}

Emitted *emit_file(Worker *worker, GBytes *bitcode, const RecipeFile *file,
                   const EmitOptions *options, GError **error) {
  g_autoptr(SplitModule) planned =
      split_module_new(worker, bitcode, file->plan, !options->assembly, error);
  if (!planned) return nullptr;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  guint flags = options->assembly ? OUTPUT_ASSEMBLY : 0;
  g_autoptr(GPtrArray) objects = compile_functions(worker, planned, file, flags, warnings, error);
  if (!objects) return nullptr;
  Emitted *emitted = emit_join(worker, planned, objects, options, error);
  if (emitted) g_ptr_array_extend_and_steal(emitted->warnings, g_steal_pointer(&warnings));
  return emitted;
}
