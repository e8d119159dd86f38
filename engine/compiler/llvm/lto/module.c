#include "engine/compiler/llvm/lto/module.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/compiler/llvm/lto/merge.h"
#include "engine/compiler/llvm/lto/partition.h"
#include "engine/compiler/llvm/requests.h"
#include "engine/machine/link/link.h"
#include "engine/project/audit/bitcode.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/load.h"
#include "engine/project/source.h"
#include "engine/recipe/level.h"

#include <pthread.h>

typedef struct {
  pthread_mutex_t bitcode_lock;
  GHashTable *bitcode_by_level; /* a macro level or "" -> a GBytes for each project source */
  pthread_mutex_t parts_lock;
  GHashTable *parts; /* the object of a baseline without LTO -> an object for each project source */
} ModuleState;

static void free_state(void *data) {
  ModuleState *state = data;
  g_hash_table_unref(state->bitcode_by_level);
  g_hash_table_unref(state->parts);
  g_free(state);
}

void lto_open_module(Module *module) {
  ModuleState state = {
      PTHREAD_MUTEX_INITIALIZER,
      g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)g_ptr_array_unref),
      PTHREAD_MUTEX_INITIALIZER,
      g_hash_table_new_full(nullptr, nullptr, (GDestroyNotify)g_bytes_unref,
                            (GDestroyNotify)g_ptr_array_unref)};
  module->backend_state = g_memdup2(&state, sizeof state);
  module->free_backend_state = free_state;
}

static GPtrArray *create_source_slots(const Project *project) {
  GPtrArray *slots = OWNING_ARRAY(g_bytes_unref);
  g_ptr_array_set_size(slots, (int)project->sources->len);
  return slots;
}

typedef struct {
  const char *macro_level;
  GPtrArray *bitcode;
} FrontEndJob;

static bool run_front_end(Source *source, guint index, void *data, GError **error) {
  const FrontEndJob *job = data;
  return !source->in_lto_module ||
         (job->bitcode->pdata[index] = source_front_end_at(source, job->macro_level, error));
}

/* `bitcode` has an element for each project source, which is null outside the module. */
static GArray *list_units(const Project *project, const GPtrArray *bitcode) {
  GArray *units = g_array_new(false, false, sizeof(LtoUnit));
  for (guint i = 0; i < bitcode->len; i++) {
    LtoUnit unit = {((const Source *)project->sources->pdata[i])->name,
                    .bitcode = bitcode->pdata[i]};
    if (unit.bitcode) g_array_append_val(units, unit);
  }
  return units;
}

/* `macro_level` is static or null. The module owns the units' bitcode. */
static GArray *read_units(const Module *module, const char *macro_level, GError **error) {
  ModuleState *state = module->backend_state;
  pthread_mutex_lock(&state->bitcode_lock);
  GPtrArray *bitcode = g_hash_table_lookup(state->bitcode_by_level, macro_level ?: "");
  if (!bitcode) {
    bitcode = create_source_slots(module->project);
    if (project_each(module->project, run_front_end, &(FrontEndJob){macro_level, bitcode}, error))
      g_hash_table_insert(state->bitcode_by_level, (char *)(macro_level ?: ""), bitcode);
    else
      g_clear_pointer(&bitcode, g_ptr_array_unref);
  }
  pthread_mutex_unlock(&state->bitcode_lock);
  return bitcode ? list_units(module->project, bitcode) : nullptr;
}

bool source_accepts_baseline(const Source *source, const Baseline *baseline) {
  if (source->level_fixed) return false;
  return baseline->user_compiler ? source->external_compiler && !source->user_level_hazard
                                 : source->flags && !source->untuned_reason;
}

static Baseline get_source_baseline(const Source *source, const Baseline *baseline) {
  return *baseline->level && source_accepts_baseline(source, baseline)
             ? *baseline
             : (Baseline){source->external_compiler};
}

static GBytes *compile_source(const Source *source, const Baseline *baseline, GHashTable **frames,
                              GError **error) {
  Baseline own = get_source_baseline(source, baseline);
  if (*own.level && (own.user_compiler != source->external_compiler ||
                     !g_str_equal(own.level, source_level(source))))
    return source_compile(source, &own, frames, error);
  *frames = g_hash_table_ref(source->details->user_frames);
  return g_bytes_ref(source->details->user_object);
}

static void add_frames(GHashTable *all, const Source *source, GHashTable *frames) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, frames);
  for (void *name, *bytes; g_hash_table_iter_next(&iterator, &name, &bytes);) {
    g_hash_table_insert(all, format_static_frame_key(source->spelling, name), bytes);
    if (GPOINTER_TO_UINT(bytes) >= GPOINTER_TO_UINT(g_hash_table_lookup(all, name)))
      g_hash_table_insert(all, g_strdup(name), bytes);
  }
}

/* The module's object is then a partial link. The user's link gets the separate objects. */
static Emitted *compile_separately(const Module *module, const Baseline *baseline, GError **error) {
  const GPtrArray *sources = module->project->sources;
  g_autoptr(GPtrArray) objects = create_source_slots(module->project);
  g_autoptr(Emitted) emitted = emitted_new(nullptr, nullptr);
  for (guint i = 0; i < sources->len; i++) {
    const Source *source = sources->pdata[i];
    g_autoptr(GHashTable) frames = nullptr;
    if (!source->in_lto_module) continue;
    if (!(objects->pdata[i] = compile_source(source, baseline, &frames, error))) return nullptr;
    add_frames(emitted->frames, source, frames);
  }
  if (!(emitted->output = link_partially(module->project, (GBytes **)objects->pdata, error)))
    return nullptr;
  ModuleState *state = module->backend_state;
  pthread_mutex_lock(&state->parts_lock);
  g_hash_table_insert(state->parts, g_bytes_ref(emitted->output), g_steal_pointer(&objects));
  pthread_mutex_unlock(&state->parts_lock);
  return g_steal_pointer(&emitted);
}

static Emitted *compile_with_lto(const Module *module, const char *level, GError **error) {
  RecipeFile entry = {};
  g_strlcpy(entry.baseline.level, level, sizeof entry.baseline.level);
  g_autoptr(GArray) units = read_units(module, lto_get_macro_level(&entry), error);
  Emitted *emitted = units ? lto_emit(units, module->project->external_symbols, &entry,
                                      module_first_source(module), error)
                           : nullptr;
  if (!emitted) return nullptr;
  FOR_EACH (Source, source, module->sources) bitcode_add_frozen_frames(source, emitted->frames);
  return emitted;
}

/* The level at which the user's clang optimizes the whole module at the link, or nullptr. */
static const char *get_user_lto_level(const Module *module) {
  FOR_EACH (Source, source, module->sources) {
    if (source->details->gcc_version || !command_uses_lto(source->details->command)) return nullptr;
  }
  const char *level = source_level(module_first_source(module));
  return patterns_match("-O[123sz]", level) ? level : nullptr;
}

Emitted *lto_compile_baseline(const Module *module, const Baseline *baseline, GError **error) {
  const char *level = *baseline->level ? baseline->level : get_user_lto_level(module);
  return level && !baseline->omits_lto ? compile_with_lto(module, level, error)
                                       : compile_separately(module, baseline, error);
}

static const Source *find_source(const Module *module, GHashTable *owners, const char *symbol) {
  return module->sources->pdata[GPOINTER_TO_UINT(symbol_look_up_origin(owners, symbol))];
}

ModuleInput *lto_read_module(const Module *module, const char *macro_level, GError **error) {
  g_autoptr(GArray) units = read_units(module, macro_level, error);
  g_autoptr(MergedModule) merged =
      units ? lto_merge(units, module->project->external_symbols, "", error) : nullptr;
  ModuleSummary *summary =
      merged ? module_summary_new(worker_get(), merged->bitcode, error) : nullptr;
  if (!summary) return nullptr;
  FOR_ELEMENTS (SummaryFunction, function, summary->functions) {
    function->source = find_source(module, merged->owners, function->name);
  }
  return g_memdup2(&(ModuleInput){module, g_bytes_ref(merged->bitcode), summary,
                                  g_hash_table_ref(merged->owners)},
                   sizeof(ModuleInput));
}

GBytes *lto_read_with_lines(const Module *module, GError **error) {
  g_autoptr(GPtrArray) bitcode = create_source_slots(module->project);
  for (guint i = 0; i < bitcode->len; i++) {
    const Source *source = module->project->sources->pdata[i];
    if (source->in_lto_module && !(bitcode->pdata[i] = source_front_end_with_lines(source, error)))
      return nullptr;
  }
  g_autoptr(GArray) units = list_units(module->project, bitcode);
  g_autoptr(MergedModule) merged = lto_merge(units, module->project->external_symbols, "", error);
  return merged ? g_bytes_ref(merged->bitcode) : nullptr;
}

void lto_assign_sources(const ModuleInput *input, SplitModule *split) {
  FOR_EACH (FunctionModule, function, split->function_modules) {
    function->source = find_source(input->module, input->owners, function->name);
  }
}

RecipeFile *lto_add_recipe_entry(Recipe *recipe, const Module *module, const Plan *plan,
                                 const Baseline *baseline) {
  RecipeFile *entry = nullptr;
  if (!plan && (baseline->omits_lto || !*baseline->level)) {
    FOR_EACH (Source, source, module->sources) {
      entry = recipe_file(recipe, source->name);
      entry->baseline = get_source_baseline(source, baseline);
      entry->debug_level = recipe_get_debug_level(source->details->level);
    }
    return entry;
  }
  entry = recipe_file(recipe, module->name);
  entry->baseline = *baseline;
  entry->plan = plan ? plan_copy(plan) : nullptr;
  g_strlcpy(entry->user_level, source_level(module_first_source(module)), sizeof entry->user_level);
  FOR_EACH (Source, source, module->sources) {
    g_ptr_array_add(entry->sources, g_strdup(source->name));
    entry->adds_lto |= !command_uses_lto(source->details->command);
  }
  for (char **symbol = module->project->kept_symbols; symbol && *symbol; symbol++)
    g_ptr_array_add(entry->kept_symbols, g_strdup(*symbol));
  return entry;
}

/* The module owns the result. */
static const GPtrArray *find_parts(const Module *module, GBytes *object) {
  ModuleState *state = module->backend_state;
  if (!state) return nullptr;
  pthread_mutex_lock(&state->parts_lock);
  const GPtrArray *parts = g_hash_table_lookup(state->parts, object);
  pthread_mutex_unlock(&state->parts_lock);
  return parts;
}

GPtrArray *lto_divide_object(const Module *module, const ModuleInput *input, GBytes *object) {
  if (!module->backend_state) return nullptr;
  const GPtrArray *parts = find_parts(module, object);
  if (!parts) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH (Source, source, module->sources) g_ptr_array_add(names, source->name);
    return partition_object(object, input->owners, names);
  }
  GPtrArray *objects = OWNING_ARRAY(g_bytes_unref);
  FOR_EACH (GBytes, part, parts) {
    if (part) g_ptr_array_add(objects, g_bytes_ref(part));
  }
  return objects;
}

UserImage *lto_link_image(const GPtrArray *modules, GBytes *const *objects, GError **error) {
  const Project *project = ((const Module *)modules->pdata[0])->project;
  g_autofree GBytes **by_source = g_new0(GBytes *, project->sources->len);
  for (guint i = 0; i < modules->len; i++) {
    const Module *module = modules->pdata[i];
    const GPtrArray *parts = find_parts(module, objects[i]);
    by_source[module->source_index] = objects[i];
    for (guint k = 0; parts && k < parts->len; k++)
      if (parts->pdata[k]) by_source[k] = parts->pdata[k];
  }
  return user_link(project, by_source, error);
}
