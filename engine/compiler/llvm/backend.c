/* The LLVM backend: clang's front end, then worker processes that link LLVM. */
#include "engine/compiler/llvm/backend.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/compiler/llvm/incremental.h"
#include "engine/compiler/llvm/lto/module.h"
#include "engine/compiler/llvm/lto/scope.h"
#include "engine/compiler/llvm/requests.h"
#include "engine/project/source.h"

static const PlanTemplate plan_templates[] = {
    {BASE_O3, 0, 0, 0.15},
    {BASE_LIGHT, PLAN_SMALL, 0, 1},
    {BASE_OZ, 0, 0.3, 1},
    {BASE_O2, PLAN_SMALL, 0, 0.9},
    {BASE_COUNT, PLAN_MERGE_GLOBALS, 0, 1},
    {BASE_O3, PLAN_SMALL, 0.15, 0.7},
};

/* A trial of a whole program is costly, so the likeliest winner for each weight comes first. */
static constexpr guint WHOLE_PROGRAM = PLAN_SEPARATE | PLAN_PROPAGATE;
static const PlanTemplate lto_plan_templates[] = {
    {BASE_O3, WHOLE_PROGRAM, 0, 0.15, .isolates_hot_functions = true},
    {BASE_OZ, PLAN_PROPAGATE, 0.75, 1},
    {BASE_O2, WHOLE_PROGRAM | PLAN_SMALL, 0.15, 0.9},
    {BASE_LIGHT, WHOLE_PROGRAM | PLAN_SMALL, 0, 0.9},
    {BASE_COUNT, PLAN_MERGE_GLOBALS, 0, 1},
    {BASE_OZ, PLAN_PROPAGATE, 0.3, 0.749},
    {BASE_OZ, PLAN_PROPAGATE | PLAN_INLINE_MORE, 0.75, 1},
    {BASE_OZ, PLAN_PROPAGATE | PLAN_INLINE_LESS, 0.75, 1},
};

static char *get_version(const Project *, GError **error) {
  return worker_llvm_version(worker_get(), error);
}

static bool is_lto_module(const Module *module) {
  return module_first_source(module)->in_lto_module;
}

static void open_module(Module *module) {
  if (is_lto_module(module)) lto_open_module(module);
}

/* Levels that cannot win at the objective's weight of bytes are left out, because each one compiles
 * the whole program. LTO makes some programs larger or slower, so levels compete without it too. */
static GArray *list_lto_baselines(const Settings *settings, bool has_external_compiler) {
  static const struct {
    Baseline baseline;
    double weight_min, weight_max;
  } levels[] = {
      {{false, "-Oz"}, 0, 1},
      {{true, ""}, 0, 1},
      {{false, "-Os"}, 0, 1},
      {{false, "-O2"}, 0, 0.99},
      {{false, "-O3"}, 0, 0.75},
      {{false, "-O1"}, 0, 0.99},
      {{false, "-Oz", .omits_lto = true}, 0.75, 1},
      {{false, "-Os", .omits_lto = true}, 0.1, 0.99},
      {{false, "-O2", .omits_lto = true}, 0, 0.75},
      {{false, "-O3", .omits_lto = true}, 0, 0.25},
      {{true, "-Os", .omits_lto = true}, 0.1, 1},
      {{true, "-O2", .omits_lto = true}, 0, 0.75},
      {{true, "-O3", .omits_lto = true}, 0, 0.25},
  };
  double weight = settings->no_run ? 1 : settings->weight;
  GArray *baselines = g_array_new(false, false, sizeof(Baseline));
  for (guint i = 0; i < G_N_ELEMENTS(levels); i++) {
    const Baseline *level = &levels[i].baseline;
    if (weight >= levels[i].weight_min && weight <= levels[i].weight_max &&
        (has_external_compiler || !level->user_compiler || !*level->level))
      g_array_append_vals(baselines, level, 1);
  }
  return baselines;
}

static GArray *list_baselines(const Project *project) {
  static const Baseline levels[] = {
      {false, "-O2"}, {true, ""},    {false, "-Oz"}, {false, "-Os"}, {false, "-O3"},
      {false, "-O1"}, {true, "-Os"}, {true, "-O2"},  {true, "-O3"},
  };
  bool has_external_compiler = false;
  FOR_EACH (Source, source, project->sources) {
    has_external_compiler |= source->external_compiler;
  }
  if (project_uses_lto(project))
    return list_lto_baselines(project->settings, has_external_compiler);
  GArray *baselines = g_array_new(false, false, sizeof(Baseline));
  for (const Baseline *level = levels; level < levels + G_N_ELEMENTS(levels); level++) {
    if (level->user_compiler && *level->level && !has_external_compiler) continue;
    /* Training on loops needs only the fastest level. */
    if (project->settings->loops && patterns_match("-O[1z]", level->level)) continue;
    g_array_append_vals(baselines, level, 1);
  }
  return baselines;
}

static bool accepts_baseline(const Module *module, const Baseline *baseline) {
  FOR_EACH (Source, source, module->sources) {
    if (source_accepts_baseline(source, baseline)) return true;
  }
  return false;
}

static Emitted *compile_baseline(const Module *module, const Baseline *baseline, GError **error) {
  if (is_lto_module(module)) return lto_compile_baseline(module, baseline, error);
  GHashTable *frames = nullptr;
  GBytes *object = source_compile(module_first_source(module), baseline, &frames, error);
  return object ? emitted_new(object, frames) : nullptr;
}

static ModuleInput *read_module(const Module *module, const char *macro_level, GError **error) {
  if (is_lto_module(module)) return lto_read_module(module, macro_level, error);
  g_autoptr(ModuleInput) input = g_new0(ModuleInput, 1);
  input->module = module;
  input->contents = source_front_end_at(module_first_source(module), macro_level, error);
  if (input->contents) input->summary = module_summary_new(worker_get(), input->contents, error);
  return input->summary ? g_steal_pointer(&input) : nullptr;
}

/* In a GCC project, -mno-global-merge is the audit's, for the variables that a linker script may
 * place by name. The LTO module has none of those. */
static bool accepts_plan_options(const Module *module, guint options) {
  if (is_lto_module(module) && module_first_source(module)->details->gcc_version &&
      module->project->link_line)
    return true;
  return !(options & PLAN_MERGE_GLOBALS) ||
         !g_strv_contains((const char **)module_first_source(module)->flags, "-mno-global-merge");
}

static SplitModule *apply_plan(const ModuleInput *input, const Plan *plan, GBytes **data,
                               GError **error) {
  g_autoptr(SplitModule) split =
      split_module_new(worker_get(), input->contents, plan, false, error);
  if (!split) return nullptr;
  if (is_lto_module(input->module)) lto_assign_sources(input, split);
  guint flags = module_first_source(input->module)->data_sections ? OUTPUT_DATA_SECTIONS : 0;
  *data = split_module_generate_data(worker_get(), split, nullptr, flags, nullptr, error);
  return *data ? g_steal_pointer(&split) : nullptr;
}

static Compiled *compile_function(const Module *, const FunctionModule *function,
                                  const Sequence *sequence, guint flags, GError **error) {
  return function_module_compile(worker_get(), function, sequence, flags, error);
}

static GBytes *adapt_object(const Module *module, GBytes *joined) {
  return source_adapt(module_first_source(module), joined);
}

static RecipeFile *add_recipe_entry(Recipe *recipe, const Module *module, const Plan *plan,
                                    const Baseline *baseline) {
  if (is_lto_module(module)) return lto_add_recipe_entry(recipe, module, plan, baseline);
  RecipeFile *entry = recipe_file(recipe, module->name);
  entry->baseline = *baseline;
  entry->plan = plan ? plan_copy(plan) : nullptr;
  return entry;
}

/* A source that was edited during the search gets no listing, as it would not match the object. */
static GBytes *get_assembly(const Module *module, const Baseline *baseline, GBytes *object) {
  if (is_lto_module(module)) return nullptr;
  g_autoptr(Emitted) emitted = baseline ? compile_baseline(module, baseline, nullptr) : nullptr;
  return emitted && g_bytes_equal(emitted->output, object)
             ? source_assembly(module_first_source(module), baseline)
             : nullptr;
}

static Counting *instrument_branches(const ModuleInput *input, GError **error) {
  Counting *counting = counting_new(worker_get(), input, error);
  if (!counting) return nullptr;
  g_autoptr(GBytes) object = counting->object;
  counting->object = adapt_object(input->module, object);
  return counting;
}

static GArray *locate_loops(const Module *module, GError **error) {
  g_autoptr(GBytes) bitcode = is_lto_module(module)
                                  ? lto_read_with_lines(module, error)
                                  : source_front_end_with_lines(module_first_source(module), error);
  return bitcode ? loop_locations_new(worker_get(), bitcode, error) : nullptr;
}

const Backend llvm_backend = {
    .compiler = COMPILER_LLVM,
    .plan_templates = plan_templates,
    .lto_plan_templates = lto_plan_templates,
    .lto_plan_template_count = G_N_ELEMENTS(lto_plan_templates),
    .plan_template_count = G_N_ELEMENTS(plan_templates),
    .pipelines_run_phases = true,
    .get_version = get_version,
    .list_baselines = list_baselines,
    .accepts_baseline = accepts_baseline,
    .compile_baseline = compile_baseline,
    .resolve_lto_scope = lto_resolve_scope,
    .open_module = open_module,
    .link_image = lto_link_image,
    .divide_object = lto_divide_object,
    .read_module = read_module,
    .supports_macro_level = true,
    .accepts_plan_options = accepts_plan_options,
    .apply_plan = apply_plan,
    .compile_function = compile_function,
    .adapt_object = adapt_object,
    .add_recipe_entry = add_recipe_entry,
    .get_assembly = get_assembly,
    .emit = incremental_emit,
    .free_emit_cache = incremental_free_cache,
    .instrument_branches = instrument_branches,
    .locate_loops = locate_loops,
};
