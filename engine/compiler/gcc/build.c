#include "engine/compiler/gcc/build.h"

#include "engine/base/each.h"
#include "engine/compiler/gcc/link.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/load.h"

#include <pthread.h>

/* Compiled sources are kept for about this many plans. */
enum { CACHED_PLAN_COUNT = 6 };

/* What is known about an object from gcc_builder_emit beyond its contents. */
typedef struct {
  GccBuilder *builder;
  const GBytes *object; /* as the caller has it, which identifies the record */
  GBytes *contents, *assembly;

  /* If the real build gives the linker something other than `object`. */
  GPtrArray *inputs; /* for each of the project's sources: its object when the module was built */
  GccTuning *tuning; /* of the link; null for the user's own */
  UserImage *image;  /* of `inputs`, or null */
} BuildRecord;

struct GccBuilder {
  const Module *module;
  pthread_mutex_t lock;
  GHashTable *compiled;     /* a source's name and options -> Emitted */
  GPtrArray *records;       /* BuildRecord */
  GHashTable *pending_keys; /* of the compilations in progress */
  pthread_cond_t compilation_ended;
};

static void remove_record(void *data) {
  BuildRecord *record = data;
  pthread_mutex_lock(&record->builder->lock);
  g_ptr_array_remove_fast(record->builder->records, record);
  pthread_mutex_unlock(&record->builder->lock);
  g_bytes_unref(record->contents);
  g_bytes_unref(record->assembly);
  g_clear_pointer(&record->inputs, g_ptr_array_unref);
  gcc_tuning_free(record->tuning);
  user_image_unref(record->image);
  g_free(record);
}

GccBuilder *gcc_builder_new(const Module *module) {
  GccBuilder builder = {
      module,
      PTHREAD_MUTEX_INITIALIZER,
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)emitted_free),
      g_ptr_array_new(),
      g_hash_table_new(g_str_hash, g_str_equal),
      PTHREAD_COND_INITIALIZER};
  return g_memdup2(&builder, sizeof builder);
}

void gcc_builder_free(GccBuilder *builder) {
  g_hash_table_unref(builder->compiled);
  g_ptr_array_unref(builder->records);
  g_hash_table_unref(builder->pending_keys);
  g_free(builder);
}

static bool is_lto_module(const Module *module) {
  return module_first_source(module)->in_lto_module;
}

static bool has_source(const Module *module, const Source *source) {
  return is_lto_module(module) ? source->in_lto_module : source == module_first_source(module);
}

static bool gives_lto_object(const Source *source) {
  const SourceDetails *details = source->details;
  return details->gcc_version && (details->is_c || details->is_cxx) &&
         command_uses_lto(details->command);
}

/* The compilation of a module's sources. */
typedef struct {
  GccBuilder *builder;
  const RecipeFile *entry; /* null for the user's flags */
  bool wants_machine_code; /* of the module's sources; the others always give that */
  bool wants_all_sources;  /* of the project, as for a link */
  GPtrArray *objects;      /* for each of the project's sources */
  GHashTable *frames;      /* of the module's functions, or null */
} Compilations;

static char *make_cache_key(const Source *source, const RecipeFile *entry, const char *extra_flag,
                            GError **error) {
  if (!entry) return g_strjoin("\n", source->name, extra_flag, nullptr);
  g_autoptr(GccTuning) tuning = gcc_tuning_for_source(source, entry, error);
  g_autofree char *flags = tuning ? g_strjoinv(" ", tuning->flags) : nullptr;
  return flags ? g_strjoin("\n", source->name, flags, nullptr) : nullptr;
}

/* The caller holds the lock, and the result is valid while it does. Builds that run at once share a
 * compilation: the later one waits. */
static const Emitted *get_compiled(GccBuilder *builder, const char *key, const Source *source,
                                   const RecipeFile *entry, const char *extra_flag,
                                   GError **error) {
  while (g_hash_table_contains(builder->pending_keys, key))
    pthread_cond_wait(&builder->compilation_ended, &builder->lock);
  Emitted *emitted = g_hash_table_lookup(builder->compiled, key);
  if (emitted) return emitted;
  g_hash_table_add(builder->pending_keys, (char *)key);
  pthread_mutex_unlock(&builder->lock);
  emitted = gcc_compile_source(source, entry, extra_flag, error);
  pthread_mutex_lock(&builder->lock);
  g_hash_table_remove(builder->pending_keys, key);
  pthread_cond_broadcast(&builder->compilation_ended);
  if (g_hash_table_size(builder->compiled) >
      CACHED_PLAN_COUNT * builder->module->project->sources->len)
    g_hash_table_remove_all(builder->compiled);
  if (emitted) g_hash_table_insert(builder->compiled, g_strdup(key), emitted);
  return emitted;
}

static bool compile_source(Source *source, guint index, void *data, GError **error) {
  Compilations *all = data;
  GccBuilder *builder = all->builder;
  bool is_member = has_source(builder->module, source);
  if (!is_member && !all->wants_all_sources) return true;
  const RecipeFile *entry = is_member && !source->untuned_reason ? all->entry : nullptr;
  bool disables_lto = gives_lto_object(source) && (!is_member || all->wants_machine_code);
  const char *extra_flag = disables_lto ? "-fno-lto" : nullptr;
  g_autofree char *key = make_cache_key(source, entry, extra_flag, error);
  if (!key) return false;
  pthread_mutex_lock(&builder->lock);
  const Emitted *emitted = get_compiled(builder, key, source, entry, extra_flag, error);
  if (emitted) all->objects->pdata[index] = g_bytes_ref(emitted->output);
  if (emitted && all->frames && is_member) gcc_merge_frames(all->frames, emitted->frames, source);
  pthread_mutex_unlock(&builder->lock);
  return emitted != nullptr;
}

/* Returns the objects. */
static GPtrArray *compile_sources(Compilations all, GError **error) {
  const Project *project = all.builder->module->project;
  g_autoptr(GPtrArray) objects = all.objects = OWNING_ARRAY(g_bytes_unref);
  g_ptr_array_set_size(objects, (int)project->sources->len);
  return project_each(project, compile_source, &all, error) ? g_steal_pointer(&objects) : nullptr;
}

/* Takes over the members of `record`. The search may prefer an earlier result to its latest, so a
 * record lasts as long as its object is referenced. */
static Emitted *add_record(GccBuilder *builder, Emitted *emitted, BuildRecord values) {
  BuildRecord *record = g_memdup2(&values, sizeof values);
  record->builder = builder;
  record->contents = emitted->output;
  record->assembly = g_steal_pointer(&emitted->assembly);
  record->object = emitted->output =
      g_bytes_new_with_free_func(g_bytes_get_data(record->contents, nullptr),
                                 g_bytes_get_size(record->contents), remove_record, record);
  pthread_mutex_lock(&builder->lock);
  g_ptr_array_add(builder->records, record);
  pthread_mutex_unlock(&builder->lock);
  return emitted;
}

static Emitted *emit_with_lto(GccBuilder *builder, const RecipeFile *entry, GError **error) {
  const Module *module = builder->module;
  g_autoptr(GPtrArray) inputs =
      compile_sources((Compilations){builder, entry, .wants_all_sources = true}, error);
  if (!inputs) return nullptr;
  g_autoptr(GccTuning) tuning = nullptr;
  if (entry && !(tuning = gcc_tuning_for_link(gcc_get_link_driver(module), entry, error)))
    return nullptr;
  UserImage *image = nullptr;
  Emitted *emitted = gcc_link_lto(module, (GBytes **)inputs->pdata, tuning, &image, error);
  if (!emitted) return nullptr;
  return add_record(builder, emitted,
                    (BuildRecord){.inputs = g_steal_pointer(&inputs),
                                  .tuning = g_steal_pointer(&tuning),
                                  .image = image});
}

/* The module's object is for analysis and for runs. The real link gets each source's own. */
static Emitted *emit_merged(GccBuilder *builder, const RecipeFile *entry, GError **error) {
  const Module *module = builder->module;
  g_autoptr(Emitted) emitted = emitted_new(nullptr, nullptr);
  g_autoptr(GPtrArray) objects = compile_sources(
      (Compilations){builder, entry, .wants_machine_code = true, .frames = emitted->frames}, error);
  if (!objects) return nullptr;
  emitted->output = is_lto_module(module)
                        ? gcc_merge_objects(module, (GBytes **)objects->pdata, error)
                        : g_bytes_ref(objects->pdata[module->source_index]);
  GPtrArray *inputs =
      emitted->output ? compile_sources((Compilations){builder, entry}, error) : nullptr;
  return inputs ? add_record(builder, g_steal_pointer(&emitted), (BuildRecord){.inputs = inputs})
                : nullptr;
}

Emitted *gcc_builder_emit(GccBuilder *builder, const RecipeFile *entry, GError **error) {
  const Module *module = builder->module;
  guint lto_count = 0;
  FOR_EACH (Source, source, module->sources) {
    lto_count += gives_lto_object(source);
  }
  if (!entry->plan) entry = nullptr;
  if (is_lto_module(module) &&
      (entry ? recipe_file_is_lto(entry) : lto_count == module->sources->len))
    return emit_with_lto(builder, entry, error);
  if (is_lto_module(module) || (!entry && lto_count)) return emit_merged(builder, entry, error);
  Emitted *emitted = gcc_compile_source(module_first_source(module), entry, nullptr, error);
  return emitted ? add_record(builder, emitted, (BuildRecord){}) : nullptr;
}

GccCommand *gcc_builder_make_server_command(GccBuilder *builder, const RecipeFile *entry,
                                            GError **error) {
  const Module *module = builder->module;
  if (!is_lto_module(module))
    return gcc_make_source_server_command(module_first_source(module), entry, error);
  g_autoptr(GPtrArray) inputs =
      compile_sources((Compilations){builder, entry, .wants_all_sources = true}, error);
  g_autoptr(GccTuning) tuning =
      inputs ? gcc_tuning_for_link(gcc_get_link_driver(module), entry, error) : nullptr;
  return tuning ? gcc_make_link_server_command(module, (GBytes **)inputs->pdata, tuning, error)
                : nullptr;
}

static const BuildRecord *find_record(GccBuilder *builder, const GBytes *object) {
  const BuildRecord *found = nullptr;
  pthread_mutex_lock(&builder->lock);
  FOR_EACH (BuildRecord, record, builder->records) {
    if (record->object == object) found = record;
  }
  pthread_mutex_unlock(&builder->lock);
  return found;
}

GBytes *gcc_builder_get_assembly(GccBuilder *builder, const GBytes *object) {
  const BuildRecord *record = find_record(builder, object);
  return record && record->assembly ? g_bytes_ref(record->assembly) : nullptr;
}

/* The inputs of one real link. */
typedef struct {
  GBytes **objects;         /* for each source */
  const Module *lto_module; /* one that gives the linker LTO objects, or null */
  const BuildRecord *lto_record;
} LinkInputs;

static void add_link_inputs(LinkInputs *link, GccBuilder *builder, GBytes *object) {
  const Module *module = builder->module;
  const BuildRecord *record = find_record(builder, object);
  link->objects[module->source_index] = object;
  for (guint i = 0; record && record->inputs && i < record->inputs->len; i++) {
    const Source *source = module->project->sources->pdata[i];
    if (!has_source(module, source)) continue;
    link->objects[i] = record->inputs->pdata[i];
    if ((record->tuning || gives_lto_object(source)) &&
        (!link->lto_module || is_lto_module(module)))
      *link = (LinkInputs){link->objects, module, record};
  }
}

static bool is_linked_already(const LinkInputs *link) {
  const BuildRecord *record = link->lto_record;
  bool is_equal = record && record->image;
  for (guint i = 0; is_equal && i < record->inputs->len; i++)
    is_equal = link->objects[i] && g_bytes_equal(link->objects[i], record->inputs->pdata[i]);
  return is_equal;
}

UserImage *gcc_link_image(GccBuilder *const *builders, GBytes *const *objects, guint count,
                          GError **error) {
  const Project *project = builders[0]->module->project;
  g_autofree GBytes **inputs = g_new0(GBytes *, project->sources->len);
  LinkInputs link = {inputs};
  for (guint i = 0; i < count; i++) add_link_inputs(&link, builders[i], objects[i]);
  if (is_linked_already(&link)) return user_image_ref(link.lto_record->image);
  if (!link.lto_module) return user_link(project, inputs, error);
  UserImage *image = nullptr;
  emitted_free(gcc_link_lto(link.lto_module, inputs, link.lto_record->tuning, &image, error));
  return image;
}
