#include "engine/rebuild/verify.h"

#include "engine/base/text.h"
#include "engine/rebuild/recipe_build.h"
#include "engine/search/baseline/footprint.h"
#include "engine/search/baseline/run.h"
#include "engine/search/baseline/stack_rule.h"

/* Names and tools' messages may hold any bytes. */
static json_t *make_text(const char *text) {
  g_autofree char *printable = text_printable(text);
  return json_string(printable);
}

static void add_stale_entry(json_t *stale, const char *keyword, const char *name,
                            const RecipeFile *parent) {
  json_array_append_new(stale, json_pack("{ss so so?}", "keyword", keyword, "name", make_text(name),
                                         "entry", parent ? make_text(parent->name) : nullptr));
}

static bool has_source(const Project *project, const char *name) {
  FOR_EACH (Source, source, project->sources) {
    if (g_str_equal(source->name, name)) return true;
  }
  return false;
}

static void find_stale_files(const RecipeBuild *build, json_t *stale) {
  const Project *project = build->workspace->context->project;
  for (GTreeNode *node = g_tree_node_first(build->recipe->files); node;
       node = g_tree_node_next(node)) {
    const RecipeFile *entry = g_tree_node_value(node);
    if (!recipe_file_is_lto(entry) && !has_source(project, entry->name))
      add_stale_entry(stale, "file", entry->name, nullptr);
    FOR_EACH (char, name, entry->sources) {
      if (!has_source(project, name)) add_stale_entry(stale, "source", name, entry);
    }
  }
}

/* Whether the module is compiled to a function of exactly that name, so that a sequence applies. */
static bool emits_function(const RecipeModule *state, const ProgramModule *built,
                           const char *name) {
  if (!state->split) return built->frames && g_hash_table_contains(built->frames, name);
  FOR_EACH (FunctionModule, function, state->split->function_modules) {
    if (g_str_equal(function->name, name)) return true;
  }
  return false;
}

static bool defines_function(const RecipeModule *state, const ProgramModule *built,
                             const char *name) {
  FOR_ELEMENTS (SummaryFunction, function, state->input->summary->functions) {
    if (g_str_equal(function->name, name)) return true;
  }
  return emits_function(state, built, name);
}

/* An exclusion is never stale, because --exclude stands in the entry of every file. */
static void find_stale_directives(const RecipeModule *state, const ProgramModule *built,
                                  json_t *stale) {
  FOR_ELEMENTS (Directive, directive, state->entry->plan->directives) {
    if (directive->kind == DIRECTIVE_EXCLUDE) continue;
    const char *caller = directive->kind == DIRECTIVE_BRANCHES ? nullptr : directive->caller;
    if (defines_function(state, built, directive->function) &&
        (!caller || defines_function(state, built, caller)))
      continue;
    g_autofree char *name = g_strjoin(" in ", directive->function, caller, nullptr);
    add_stale_entry(stale, directive_names[directive->kind], name, state->entry);
  }
}

static json_t *list_stale_entries(const RecipeBuild *build) {
  json_t *stale = json_array();
  find_stale_files(build, stale);
  for (guint i = 0; i < build->program->module_count; i++) {
    const RecipeModule *state = &build->modules[i];
    const ProgramModule *built = &build->program->modules[i];
    if (!state->entry || state->rejection) continue;
    if (state->input) find_stale_directives(state, built, stale);
    for (GTreeNode *node = g_tree_node_first(state->entry->functions); node;
         node = g_tree_node_next(node))
      if (!emits_function(state, built, g_tree_node_key(node)))
        add_stale_entry(stale, "function", g_tree_node_key(node), state->entry);
  }
  return stale;
}

static json_t *list_rejected_entries(const RecipeBuild *build) {
  json_t *rejected = json_array();
  for (guint i = 0; i < build->program->module_count; i++) {
    const RecipeModule *state = &build->modules[i];
    if (state->rejection)
      json_array_append_new(rejected, json_pack("{so so}", "entry", make_text(state->entry->name),
                                                "reason", make_text(state->rejection)));
  }
  return rejected;
}

/* The largest excess of each root. */
static json_t *list_stack_violations(const Baselines *baselines, const Program *program) {
  g_autoptr(GPtrArray) violations = stack_find_violations(baselines, program);
  json_t *excesses = json_object();
  FOR_EACH (StackViolation, violation, violations) {
    g_autofree char *root = text_printable(stack_violation_get_root(violation));
    json_object_set_new(excesses, root,
                        json_integer(MAX(violation->excess, json_integer_at(excesses, root))));
  }
  return excesses;
}

static json_t *list_warnings(const Context *context, const Recipe *recipe) {
  json_t *warnings = json_array();
  const char *pairs[][3] = {{"the CPU", recipe->cpu, context->project->target->cpu},
                            {context->catalog->title, recipe->version, context->compiler_version}};
  for (guint i = 0; i < G_N_ELEMENTS(pairs); i++) {
    g_autofree char *text = g_strdup_printf("The recipe was made for %s %s, not %s.", pairs[i][0],
                                            pairs[i][1], pairs[i][2]);
    if (!g_str_equal(pairs[i][1], pairs[i][2])) json_array_append_new(warnings, make_text(text));
  }
  return warnings;
}

json_t *verify_recipe(const Settings *settings, Recipe *recipe, GError **error) {
  g_autoptr(RecipeBuild) build = recipe_build_new(settings, recipe, error);
  if (!build) return nullptr;
  const Context *context = build->workspace->context;
  const Baselines *baselines = build->workspace->baselines;
  const Program *program = build->program;
  g_autoptr(GError) mismatch = nullptr;
  if (!program_measure(baselines, build->program, RUN_WHOLE, &mismatch) &&
      !g_error_matches(mismatch, PV_ERROR, ERROR_MISMATCH)) {
    g_propagate_prefixed_error(error, g_steal_pointer(&mismatch), "with the recipe, ");
    return nullptr;
  }
  ImageTest *test = build->workspace->test;
  bool is_tested = !mismatch && image_test_is_enabled(test);
  bool passes_test = is_tested && image_test_check_program(test, program);
  if (!image_test_check_environment(test, error)) return nullptr;
  const UserImage *image = baselines->user_build->user_image;
  return json_pack(
      "{ss so? sb so? so so so sI so? so so so}", "compiler", context->catalog->name, "test_passed",
      is_tested ? json_boolean(passes_test) : nullptr, "executed", context->machine != nullptr,
      "mismatch", mismatch ? make_text(mismatch->message) : nullptr, "current",
      footprint_to_json(mismatch ? (Footprint){} : program_measure_footprint(baselines, program)),
      "recorded", footprint_to_json(recipe->footprint), "own",
      footprint_to_json(program_measure_footprint(baselines, baselines->user_build)), "capacity",
      (json_int_t)(image ? image->capacity : 0), "stack_excess",
      mismatch || !context->project->bare_metal ? nullptr
                                                : list_stack_violations(baselines, program),
      "stale", list_stale_entries(build), "rejected", list_rejected_entries(build), "warnings",
      list_warnings(context, recipe));
}
