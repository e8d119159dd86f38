#include "engine/compiler/gcc/entry.h"

#include "engine/base/each.h"
#include "engine/project/audit/gcc.h"

static Plan *make_level_plan(const Module *module, const char *level) {
  Plan *plan = plan_new();
  plan->base = plan_find_pipeline(level, BASE_LIGHT);
  FOR_EACH (char, name, module->project->settings->excluded) {
    plan_choose(plan, DIRECTIVE_EXCLUDE, name, nullptr);
  }
  return plan;
}

/* Returns one of the entries, which all have the same plan. */
static RecipeFile *add_source_entries(Recipe *recipe, const Module *module, const char *level) {
  RecipeFile *entry = nullptr;
  FOR_EACH (Source, source, module->sources) {
    if (source->untuned_reason) continue;
    entry = recipe_file(recipe, source->name);
    entry->baseline = (Baseline){.user_compiler = true};
    entry->plan = make_level_plan(module, level);
    entry->debug_level = recipe_get_debug_level(source->details->level);
  }
  return entry;
}

RecipeFile *gcc_add_recipe_entry(Recipe *recipe, const Module *module, const Plan *plan,
                                 const Baseline *baseline) {
  if (!plan && baseline->omits_lto) return add_source_entries(recipe, module, baseline->level);
  RecipeFile *entry = recipe_file(recipe, module->name);
  entry->baseline = (Baseline){.user_compiler = true};
  if (plan || *baseline->level)
    entry->plan = plan ? plan_copy(plan) : make_level_plan(module, baseline->level);
  if (!recipe_file_is_lto(entry)) {
    if (entry->plan) entry->plan->options &= ~PLAN_GCC_LINK_OPTIONS;
    return entry;
  }
  FOR_EACH (Source, source, module->sources) {
    if (source->untuned_reason) continue;
    if (!entry->sources->len)
      g_strlcpy(entry->user_level, source_level(source), sizeof entry->user_level);
    g_ptr_array_add(entry->sources, g_strdup(source->name));
    entry->adds_lto |= !command_uses_lto(source->details->command);
  }
  return entry;
}
