#include "engine/rebuild/recipe_build.h"

#include "engine/compiler/llvm/whole.h"
#include "engine/compiler/sizes.h"
#include "engine/project/audit/lto.h"

static bool lists_source(const RecipeFile *entry, const Source *source) {
  return entry &&
         g_ptr_array_find_with_equal_func(entry->sources, source->name, g_str_equal, nullptr);
}

/* With GCC, the recipe alone decides which sources are tuned and which get LTO added. */
static void select_gcc_sources(const Project *project, const Recipe *recipe) {
  const RecipeFile *lto_entry = g_tree_lookup(recipe->files, RECIPE_LTO_NAME);
  FOR_EACH (Source, source, project->sources) {
    const SourceDetails *details = source->details;
    if (!details->targets_arm || !details->gcc_version || !(details->is_c || details->is_cxx))
      continue;
    bool is_lto_source = lists_source(lto_entry, source);
    if (is_lto_source || g_tree_lookup(recipe->files, source->name)) {
      g_clear_pointer(&source->untuned_reason, g_free);
      source->in_lto_module = is_lto_source;
    } else {
      source_leave_untuned(source, "the recipe does not list it", nullptr, true);
    }
  }
}

static void select_llvm_sources(const Project *project, const Recipe *recipe) {
  const RecipeFile *lto_entry = g_tree_lookup(recipe->files, RECIPE_LTO_NAME);
  FOR_EACH (Source, source, project->sources) {
    source->in_lto_module =
        lists_source(lto_entry, source) && source_can_join_llvm_module(project, source);
  }
}

static char *find_rejection(const Context *context, const Module *module, const RecipeFile *entry) {
  const Source *first = module_first_source(module);
  FOR_EACH (Source, source, module->sources) {
    if ((!recipe_file_is_lto(entry) || lists_source(entry, source)) &&
        !recipe_file_accepts_level(entry, source->details->level, source->debug_info))
      return g_strdup_printf("%s is a debug build", source->name);
  }
  Baseline baseline = entry->plan ? (Baseline){} : entry->baseline;
  if (context->backend->accepts_baseline(module, &baseline)) return nullptr;
  return g_strdup(first->untuned_reason ?: first->user_level_hazard ?: "its compiler has changed");
}

static bool is_user_build(const Module *module, const RecipeFile *entry) {
  if (!entry) return true;
  return !entry->plan && !*entry->baseline.level &&
         (entry->baseline.user_compiler || !module_first_source(module)->external_compiler);
}

static Emitted *compile_without_plan(const Context *context, const Module *module,
                                     const RecipeFile *entry, GError **error) {
  if (!entry->whole) return context->backend->compile_baseline(module, &entry->baseline, error);
  g_autoptr(GHashTable) frames = nullptr;
  GBytes *object = whole_compile(module_first_source(module), &(Whole){entry},
                                 (Compilation){entry->baseline, .frames = &frames}, error);
  return object ? emitted_new(object, g_steal_pointer(&frames)) : nullptr;
}

/* GCC's emission needs no summary, which costs a compilation. Only directives are checked by it. */
static bool read_gcc_module(const Backend *backend, const Module *module, RecipeModule *state,
                            GError **error) {
  bool needs_summary = false;
  FOR_ELEMENTS (Directive, directive, state->entry->plan->directives) {
    needs_summary |= directive->kind != DIRECTIVE_EXCLUDE;
  }
  state->input = needs_summary
                     ? backend->read_module(module, nullptr, error)
                     : g_memdup2(&(ModuleInput){module, nullptr, module_summary_new_empty()},
                                 sizeof(ModuleInput));
  return state->input != nullptr;
}

static bool split_llvm_module(const Backend *backend, const Module *module, RecipeModule *state,
                              GError **error) {
  Plan *plan = state->entry->plan;
  FOR_EACH (char, name, module_first_source(module)->excluded_functions) {
    plan_choose(plan, DIRECTIVE_EXCLUDE, name, nullptr);
  }
  g_autoptr(GBytes) data = nullptr;
  return (state->input = backend->read_module(module, plan_source_level(plan->options), error)) &&
         (state->split = backend->apply_plan(state->input, plan, &data, error));
}

/* Compiles a module whose entry has no plan, and prepares any other for its emission. */
static bool prepare_module(guint index, void *data, GError **) {
  RecipeBuild *build = data;
  const Context *context = build->workspace->context;
  const Module *module = context->modules->pdata[index];
  RecipeModule *state = &build->modules[index];
  const RecipeFile *entry = state->entry = g_tree_lookup(build->recipe->files, module->name);
  if (is_user_build(module, entry) || (state->rejection = find_rejection(context, module, entry)))
    return true;
  g_autoptr(GError) failure = nullptr;
  if (!entry->plan) {
    g_autoptr(Emitted) emitted = compile_without_plan(context, module, entry, &failure);
    if (emitted) program_set_module(build->program, index, emitted->output, emitted->frames);
  } else {
    (context->compiler == COMPILER_GCC ? read_gcc_module : split_llvm_module)(
        context->backend, module, state, &failure);
  }
  if (failure) state->rejection = g_strconcat("the tuned build fails: ", failure->message, nullptr);
  return true;
}

static void emit_planned_modules(RecipeBuild *build) {
  Program *program = build->program;
  g_autofree EmitRequest *requests = g_new(EmitRequest, program->module_count);
  guint request_count = 0;
  for (RecipeModule *state = build->modules; state < build->modules + program->module_count;
       state++)
    if (state->input && !state->rejection)
      requests[request_count++] =
          (EmitRequest){state->input, state->entry, state->split, &state->emit_cache};
  program->context->backend->emit(build->workspace->runtime.pool, requests, request_count);
  for (const EmitRequest *request = requests; request < requests + request_count; request++) {
    guint index = program->context->module_indexes[request->input->module->source_index];
    if (request->emitted)
      program_set_module(program, index, request->emitted->output, request->emitted->frames);
    else
      build->modules[index].rejection = g_strdup("the tuned build fails");
  }
}

static char *find_growth(const RecipeFile *entry, const ProgramModule *tuned,
                         const ProgramModule *user) {
  g_autoptr(GTree) sizes = function_sizes_read(tuned->object, tuned->frames);
  if (!g_tree_nnodes(entry->sizes) || !function_sizes_exceed_record(sizes, entry)) return nullptr;
  g_autoptr(GTree) user_sizes = function_sizes_read(user->object, user->frames);
  return function_sizes_find_excess(sizes, user_sizes, entry);
}

static void add_user_objects(RecipeBuild *build) {
  for (guint i = 0; i < build->program->module_count; i++) {
    const ProgramModule *user = &build->workspace->baselines->user_build->modules[i];
    ProgramModule *tuned = &build->program->modules[i];
    RecipeModule *state = &build->modules[i];
    if (tuned->object && !(state->rejection = find_growth(state->entry, tuned, user))) continue;
    g_bytes_unref(tuned->object);
    g_clear_pointer(&tuned->frames, g_hash_table_unref);
    program_set_module(build->program, i, user->object, user->frames);
  }
}

RecipeBuild *recipe_build_new(const Settings *settings, Recipe *recipe, GError **error) {
  Settings adapted = *settings;
  adapted.compiler = (char *)catalog_get(recipe->compiler)->name;
  adapted.lto = false;
  g_autoptr(RecipeBuild) build = g_new0(RecipeBuild, 1);
  build->recipe = recipe;
  Workspace *workspace = build->workspace = workspace_new(&adapted, error);
  if (!workspace) return nullptr;
  (recipe->compiler == COMPILER_GCC ? select_gcc_sources
                                    : select_llvm_sources)(workspace->context->project, recipe);
  if (!workspace_open_modules(workspace, error) ||
      !context_query_versions(workspace->context, error) ||
      !workspace_make_user_build(workspace, error))
    return nullptr;
  build->program = program_new(workspace->context);
  build->modules = g_new0(RecipeModule, build->program->module_count);
  if (!workspace_run_jobs(workspace, build->program->module_count, prepare_module, build, error))
    return nullptr;
  emit_planned_modules(build);
  add_user_objects(build);
  return g_steal_pointer(&build);
}

void recipe_build_free(RecipeBuild *build) {
  if (!build) return;
  for (guint i = 0; build->program && i < build->program->module_count; i++) {
    RecipeModule *state = &build->modules[i];
    g_clear_pointer(&state->emit_cache, build->workspace->context->backend->free_emit_cache);
    g_clear_pointer(&state->split, split_module_unref);
    g_clear_pointer(&state->input, module_input_free);
    g_free(state->rejection);
  }
  program_free(build->program);
  g_free(build->modules);
  workspace_free(build->workspace);
  g_free(build);
}
