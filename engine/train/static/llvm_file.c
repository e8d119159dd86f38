/* The file is planned and split once, and a compilation repeats only the functions whose sequence
 * has changed. The steps are those of emit_file, so the entry gives the same object there. */
#include "engine/train/static/llvm_file.h"

#include "engine/base/each.h"
#include "engine/compiler/llvm/requests.h"
#include "engine/project/source.h"

enum { SPARE_COMPILATIONS = 4 };

typedef struct {
  const Source *source;
  SplitModule *split;
  GHashTable *compiled; /* GBytes of a function's index and a sequence -> Compiled */
} LlvmFile;

static Compiled *compile_cached(LlvmFile *file, const RecipeFile *entry, guint index) {
  const FunctionModule *function = file->split->function_modules->pdata[index];
  struct {
    guint64 index;
    Sequence sequence;
  } key = {index, emit_sequence(entry, function)};
  g_autoptr(GBytes) key_bytes = g_bytes_new(&key, sizeof key);
  Compiled *compiled = g_hash_table_lookup(file->compiled, key_bytes);
  if (!compiled &&
      (compiled = function_module_compile(worker_get(), function, &key.sequence, 0, nullptr)))
    g_hash_table_insert(file->compiled, g_steal_pointer(&key_bytes), compiled);
  return compiled;
}

static Emitted *compile_file(const RecipeFile *entry, void *data) {
  LlvmFile *file = data;
  if (!file->split) {
    g_autoptr(GBytes) bitcode = source_front_end(file->source, nullptr);
    if (!bitcode ||
        !(file->split = split_module_new(worker_get(), bitcode, entry->plan, true, nullptr)))
      return nullptr;
  }
  g_autoptr(GPtrArray) objects = g_ptr_array_new();
  for (guint i = 0; i < file->split->function_modules->len; i++) {
    g_ptr_array_add(objects, compile_cached(file, entry, i));
    if (!objects->pdata[i]) return nullptr;
  }
  EmitOptions options = {file->source->function_sections, file->source->data_sections};
  Emitted *emitted = emit_join(worker_get(), file->split, objects, &options, nullptr);
  if (!emitted) return nullptr;
  g_autoptr(GBytes) joined = emitted->output;
  emitted->output = source_adapt(file->source, joined);
  return emitted;
}

Emitted *predict_llvm_file(const StaticPredictor *predictor, const Source *source, const Cpu *cpu,
                           const Emitted *baseline, RecipeFile *entry) {
  if (!source->flags || source->untuned_reason || source->level_fixed ||
      source->excluded_functions->len)
    return nullptr;
  entry->plan = plan_new();
  entry->plan->base = plan_find_pipeline(source_level(source), BASE_O3);
  const char *level = plan_get_level(entry->plan->base);
  g_strlcpy(entry->baseline.level, level, sizeof entry->baseline.level);
  Sequence fallback = llvm_level_sequence_late(level);
  g_autoptr(GHashTable) compiled = g_hash_table_new_full(
      g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)compiled_free);
  LlvmFile file = {source, nullptr, compiled};
  FileCompiler compiler = {compile_file,       &file, &fallback,
                           SPARE_COMPILATIONS, cpu,   source->details->bare_metal};
  Emitted *emitted = predict_file(predictor, &compiler, baseline, entry);
  g_clear_pointer(&file.split, split_module_unref);
  return emitted;
}
