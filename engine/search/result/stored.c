#include "engine/search/result/stored.h"

#include "engine/search/baseline/ram.h"
#include "engine/search/plan/plans.h"
#include "engine/search/result/emission.h"
#include "engine/search/select/selection_recipe.h"

static gboolean copy_sequence(void *name, void *sequence, void *entry) {
  recipe_file_set(entry, name, sequence);
  return false;
}

static const Program *find_build(const Baselines *baselines, const ModuleState *module,
                                 const RecipeFile *stored) {
  FOR_EACH (Program, build, baselines->builds) {
    Baseline baseline = program_get_baseline(build, module->index);
    if (stored && !baseline.omits_lto && baseline.user_compiler == stored->baseline.user_compiler &&
        g_str_equal(baseline.level, stored->baseline.level))
      return build;
  }
  return baselines->user_build;
}

/* The entry is made anew, since the module's sources and its exclusions may have changed. */
static void add_entry(const PlanSearch *planner, const ModuleState *module, const Recipe *stored,
                      Result *result) {
  const RecipeFile *old = g_tree_lookup(stored->files, module->name);
  bool is_tuned = old && old->plan && module->is_tunable;
  const Program *build = find_build(planner->baselines, module, old);
  Baseline baseline = program_get_baseline(is_tuned ? module->baseline : build, module->index);
  RecipeFile *entry = planner->context->backend->add_recipe_entry(
      result->stored_recipe, module->definition, is_tuned ? old->plan : nullptr, &baseline);
  result->selection->baseline[module->index] = is_tuned ? nullptr : build;
  if (!is_tuned) return;
  plan_add_required_directives(planner, module, entry->plan);
  g_tree_foreach(old->functions, copy_sequence, entry);
}

static bool keeps_candidate_rules(const Baselines *baselines, const Program *program) {
  for (guint i = 0; i < program->module_count; i++) {
    if (!ram_accepts_object(baselines->user_build, i, baselines->inputs[i],
                            program->modules[i].object))
      return false;
    /* A link has shown that the symbols exist. */
    if (program->image || program->user_image) continue;
    FOR_EACH (char, name, program->modules[i].contents->undefined) {
      if (!g_hash_table_contains(baselines->known_symbols, name)) return false;
    }
  }
  return true;
}

void build_stored_result(Verifier *verifier, const PlanSearch *planner, const Recipe *recipe,
                         Result *result) {
  const Context *context = verifier->context;
  result->selection = selection_new(verifier->tuned, context->objective.weight, (ProgramMetrics){});
  result->stored_recipe =
      recipe_new_for(context->compiler, context->project->target->cpu, context->compiler_version);
  bool has_tuned_module = false;
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    add_entry(planner, module, recipe, result);
    has_tuned_module |= !result->selection->baseline[module->index];
  }
  if (has_tuned_module)
    result->tuned = emit_recipe(verifier, result->selection, result->stored_recipe, nullptr);
  if (!result->tuned ||
      (result->is_provisional && !keeps_candidate_rules(verifier->baselines, result->tuned)))
    result_clear(result);
}
