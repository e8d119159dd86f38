/* The GCC backend: the user's own compiler, with phaseview's plugin. */
#include "engine/compiler/gcc/backend.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/compiler/gcc/build.h"
#include "engine/compiler/gcc/candidate.h"
#include "engine/compiler/gcc/compile.h"
#include "engine/compiler/gcc/counting.h"
#include "engine/compiler/gcc/entry.h"
#include "engine/compiler/gcc/plugin_cache.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/audit/lto.h"
#include "engine/project/content_key.h"

#include <pthread.h>

typedef struct {
  GccBuilder *builder;
  Assembler *assembler; /* set by read_module */
  pthread_mutex_t lock;
  GPtrArray *servers;         /* the PlanServer of each SplitModule that exists, oldest first */
  PlanServer *summary_server; /* until the first plan is applied */
  char *summary_entry;        /* the text of its recipe entry */
} ModuleState;

static const PlanTemplate plan_templates[] = {
    {BASE_O3, 0, 0, 0.15, .isolates_hot_functions = true},
    {BASE_OS, PLAN_GCC_LINK_OPTIONS, 0.9, 1},
    {BASE_OS, PLAN_SMALL | PLAN_GCC_LINK_OPTIONS, 0.05, 0.9},
    {BASE_O2, 0, 0, 0.05, .isolates_hot_functions = true},
    {BASE_O2, 0, 0.05, 0.7},
};

static ModuleState *get_state(const Module *module) { return module->backend_state; }

static void free_state(void *data) {
  ModuleState *state = data;
  g_clear_pointer(&state->summary_server, plan_server_unref);
  g_free(state->summary_entry);
  gcc_builder_free(state->builder);
  assembler_free(state->assembler);
  g_ptr_array_unref(state->servers);
  g_free(state);
}

static void open_module(Module *module) {
  ModuleState state = {gcc_builder_new(module), nullptr, PTHREAD_MUTEX_INITIALIZER,
                       g_ptr_array_new()};
  module->backend_state = g_memdup2(&state, sizeof state);
  module->free_backend_state = free_state;
}

static char *get_version(const Project *project, GError **error) {
  const Source *source = project->sources->pdata[0];
  FOR_EACH (Source, other, project->sources) {
    if (other->details->gcc_version && (!source->details->gcc_version || source->untuned_reason))
      source = other;
  }
  const GccPlugin *plugin = gcc_plugin_get(source->command[0], source->directory, error);
  return plugin ? g_strdup(plugin->version) : nullptr;
}

/* With the plugin, this is the compilation of the user's baseline, which is then in the cache. */
static GBytes *compile_user_object(const Source *source, GError **error) {
  if (!gcc_plugin_get(source->command[0], source->directory, nullptr))
    return source_compile(source, &(Baseline){true}, nullptr, error);
  g_autoptr(Emitted) emitted = gcc_compile_source(source, nullptr, nullptr, error);
  return emitted ? g_bytes_ref(emitted->output) : nullptr;
}

static bool audit_project(Project *project, GError **error) {
  return project_exclude_named_sources(project, compile_user_object, error);
}

static bool is_size_only(const Settings *settings) {
  return settings->no_run || (settings->weight == 1 && !settings->objectives->len);
}

static bool is_lto_only_added(const Project *project) {
  FOR_EACH (Source, source, project->sources) {
    if (source->in_lto_module && command_uses_lto(source->details->command)) return false;
  }
  return project_uses_lto(project);
}

static bool has_level_everywhere(const Project *project, const char *level) {
  FOR_EACH (Source, source, project->sources) {
    if (!source->untuned_reason && !g_str_equal(source_level(source), level)) return false;
  }
  return true;
}

/* LTO makes some programs slower, so the levels for speed compete without it too. */
static void add_baselines_without_lto(GArray *baselines, const Project *project) {
  static const Baseline levels[] = {{true, "-O2", .omits_lto = true},
                                    {true, "-O3", .omits_lto = true}};
  for (guint i = 0; i < G_N_ELEMENTS(levels); i++)
    if (!has_level_everywhere(project, levels[i].level)) g_array_append_val(baselines, levels[i]);
}

static GArray *list_baselines(const Project *project) {
  static const Baseline levels[] = {
      {true, ""}, {true, "-Os"}, {true, "-O1"}, {true, "-O2"}, {true, "-O3"}};
  enum { SIZE_LEVEL_COUNT = 2 };
  GArray *baselines = g_array_new(false, false, sizeof(Baseline));
  if (is_size_only(project->settings))
    return g_array_append_vals(baselines, levels, SIZE_LEVEL_COUNT);
  g_array_append_vals(baselines, levels, G_N_ELEMENTS(levels));
  if (is_lto_only_added(project)) add_baselines_without_lto(baselines, project);
  return baselines;
}

/* At the user's own level, a single file has the object of the user's build. */
static bool accepts_baseline(const Module *module, const Baseline *baseline) {
  const Source *first = module_first_source(module);
  if (!first->in_lto_module && g_str_equal(baseline->level, source_level(first)) &&
      !command_uses_lto(first->details->command))
    return false;
  FOR_EACH (Source, source, module->sources) {
    if (!source->untuned_reason) return true;
  }
  return false;
}

static Emitted *compile_baseline(const Module *module, const Baseline *baseline, GError **error) {
  g_autoptr(Recipe) recipe = recipe_new_for(COMPILER_GCC, "", "");
  return gcc_builder_emit(get_state(module)->builder,
                          gcc_add_recipe_entry(recipe, module, nullptr, baseline), error);
}

static PlanServer *start_server(const Module *module, const RecipeFile *entry, char **summary_text,
                                GError **error) {
  ModuleState *state = get_state(module);
  GccCommand *command = gcc_builder_make_server_command(state->builder, entry, error);
  return command ? plan_server_new(module, command, state->assembler, summary_text, error)
                 : nullptr;
}

/* The summary of an LTO module depends on the whole link, so it is not cached. */
static char *read_summary(const Module *module, const RecipeFile *entry, GError **error) {
  const Source *source = module_first_source(module);
  const CacheKey *content_key = source->in_lto_module ? nullptr : source_get_content_key(source);
  g_autofree char *entry_text = recipe_file_text(entry);
  CacheKey key = content_key ? *content_key : (CacheKey){};
  cache_key_add_words(&key, (const char *const *)source->command);
  cache_key_add_text(&key, entry_text);
  g_autoptr(GVariant) cached = content_key ? cache_get(key, "ay") : nullptr;
  if (cached) return g_variant_dup_bytestring(cached, nullptr);
  char *text = nullptr;
  ModuleState *state = get_state(module);
  if (!(state->summary_server = start_server(module, entry, &text, error))) return nullptr;
  state->summary_entry = g_steal_pointer(&entry_text);
  if (content_key) cache_put(key, g_variant_new_bytestring(text));
  return text;
}

/* The first plan is often the one that gave the summary. */
static PlanServer *get_plan_server(const Module *module, const Plan *plan, GError **error) {
  g_autoptr(Recipe) recipe = recipe_new_for(COMPILER_GCC, "", "");
  const RecipeFile *entry = gcc_add_recipe_entry(recipe, module, plan, nullptr);
  g_autofree char *entry_text = recipe_file_text(entry);
  ModuleState *state = get_state(module);
  pthread_mutex_lock(&state->lock);
  g_autoptr(PlanServer) server = g_steal_pointer(&state->summary_server);
  pthread_mutex_unlock(&state->lock);
  return server && g_str_equal(entry_text, state->summary_entry)
             ? g_steal_pointer(&server)
             : start_server(module, entry, nullptr, error);
}

/* The summary is taken at -Os, which inlines least before the interprocedural passes. */
static ModuleInput *read_module(const Module *module, const char *, GError **error) {
  ModuleState *state = get_state(module);
  if (!state->assembler && !(state->assembler = assembler_new(module_first_source(module), error)))
    return nullptr;
  g_autoptr(Recipe) recipe = recipe_new_for(COMPILER_GCC, "", "");
  char *text = read_summary(
      module, gcc_add_recipe_entry(recipe, module, nullptr, &(Baseline){true, "-Os"}), error);
  if (!text) return nullptr;
  GccSummary summary = gcc_parse_summary(module, text);
  ModuleInput input = {module, g_bytes_new_take(text, strlen(text)),
                       g_steal_pointer(&summary.summary)};
  gcc_summary_clear(&summary);
  return g_memdup2(&input, sizeof input);
}

typedef struct {
  ModuleState *state;
  PlanServer *server;
} Registration;

static void unregister_server(void *data) {
  g_autofree Registration *registration = data;
  pthread_mutex_lock(&registration->state->lock);
  g_ptr_array_remove(registration->state->servers, registration->server);
  pthread_mutex_unlock(&registration->state->lock);
  plan_server_unref(registration->server);
}

/* The server is available for candidates as long as the result exists. */
static GBytes *register_server(ModuleState *state, PlanServer *server) {
  pthread_mutex_lock(&state->lock);
  g_ptr_array_add(state->servers, plan_server_ref(server));
  pthread_mutex_unlock(&state->lock);
  Registration *registration = g_memdup2(&(Registration){state, server}, sizeof(Registration));
  return g_bytes_new_with_free_func(registration, sizeof *registration, unregister_server,
                                    registration);
}

static SplitModule *apply_plan(const ModuleInput *input, const Plan *plan, GBytes **data,
                               GError **error) {
  g_autoptr(PlanServer) server = get_plan_server(input->module, plan, error);
  if (!server || !(*data = plan_server_compile_data(server, error))) return nullptr;
  SplitModule *split = g_atomic_rc_box_new(SplitModule);
  *split = (SplitModule){g_ptr_array_ref(plan_server_get_summary(server)->functions),
                         register_server(get_state(input->module), server), g_new0(char *, 1)};
  return split;
}

static Compiled *compile_function(const Module *module, const FunctionModule *function,
                                  const Sequence *sequence, guint flags, GError **error) {
  ModuleState *state = get_state(module);
  g_autoptr(PlanServer) server = nullptr;
  pthread_mutex_lock(&state->lock);
  FOR_EACH (PlanServer, other, state->servers) {
    if (!server && plan_server_has_function(other, function)) server = plan_server_ref(other);
  }
  pthread_mutex_unlock(&state->lock);
  if (server) return plan_server_compile(server, function, sequence, flags, error);
  error_set(error, ERROR_FAILED, "%s is in none of the current plans", function->name);
  return nullptr;
}

static GBytes *adapt_object(const Module *, GBytes *joined) { return g_bytes_ref(joined); }

typedef struct {
  char *entry_text;
  Emitted *emitted;
} EmitCache;

static void free_emit_cache(void *data) {
  EmitCache *cache = data;
  if (!cache) return;
  g_free(cache->entry_text);
  emitted_free(cache->emitted);
  g_free(cache);
}

static void run_emit_task(void *data) {
  EmitRequest *request = data;
  EmitCache *cache = *request->cache;
  request->emitted = cache->emitted =
      gcc_builder_emit(get_state(request->input->module)->builder, request->entry, nullptr);
}

static void emit(Pool *pool, EmitRequest *requests, guint request_count) {
  for (EmitRequest *request = requests; request < requests + request_count; request++) {
    g_autofree char *text = recipe_file_text(request->entry);
    EmitCache *cache = *request->cache;
    request->emitted = cache && g_str_equal(cache->entry_text, text) ? cache->emitted : nullptr;
    if (request->emitted) continue;
    free_emit_cache(cache);
    *request->cache = g_memdup2(&(EmitCache){g_steal_pointer(&text)}, sizeof(EmitCache));
    pool_add(pool, (Task){run_emit_task, request, request->input->summary->instructions,
                          request->input->module->source_index});
  }
  pool_run(pool);
}

static UserImage *link_image(const GPtrArray *modules, GBytes *const *objects, GError **error) {
  g_autofree GccBuilder **builders = g_new(GccBuilder *, modules->len);
  for (guint i = 0; i < modules->len; i++) builders[i] = get_state(modules->pdata[i])->builder;
  return gcc_link_image(builders, objects, modules->len, error);
}

static GBytes *get_assembly(const Module *module, const Baseline *, GBytes *object) {
  return gcc_builder_get_assembly(get_state(module)->builder, object);
}

const Backend gcc_backend = {
    .compiler = COMPILER_GCC,
    .plan_templates = plan_templates,
    .plan_template_count = G_N_ELEMENTS(plan_templates),
    .supports_lto = true,
    .get_version = get_version,
    .list_baselines = list_baselines,
    .accepts_baseline = accepts_baseline,
    .compile_baseline = compile_baseline,
    .audit_project = audit_project,
    .open_module = open_module,
    .read_module = read_module,
    .apply_plan = apply_plan,
    .compile_function = compile_function,
    .adapt_object = adapt_object,
    .add_recipe_entry = gcc_add_recipe_entry,
    .emit = emit,
    .free_emit_cache = free_emit_cache,
    .get_assembly = get_assembly,
    .link_image = link_image,
    .instrument_branches = gcc_instrument_branches,
};
