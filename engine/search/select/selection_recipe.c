#include "engine/search/select/selection_recipe.h"

#include "engine/project/source.h"
#include "engine/search/program/candidate.h"

/* An LLVM entry's baseline names the pipeline of its excluded functions. */
static const Program *find_user_level_build(const TunedProgram *tuned, const ModuleState *module) {
  FOR_EACH (Program, build, tuned->baselines->builds) {
    if (g_str_equal(build->baseline.level, source_level(module->first_source))) return build;
  }
  return tuned->baselines->user_build;
}

/* A function that the link discards is listed only if a pin covers it. */
static void add_sequences(const Context *context, const PlannedModule *planned,
                          const Selection *selection, RecipeFile *entry) {
  Sequence default_sequence = recipe_file_get_default_sequence(entry);
  FOR_EACH (FunctionState, state, planned->states) {
    const Candidate *candidate = g_hash_table_lookup(selection->candidates, state);
    if (!candidate || state->function_module->flags & FUNCTION_MODULE_FIXED ||
        module_excludes_for_test(state->module, state->function_module->name) ||
        (!state->is_live && !state_is_pinned(context, state)))
      continue;
    Sequence sequence = candidate_trim_sequence(context, candidate);
    if (!sequence_equals(&sequence, &default_sequence))
      recipe_file_set(entry, state->function_module->name, &sequence);
  }
}

Recipe *selection_to_recipe(const TunedProgram *tuned, const Selection *selection) {
  Recipe *recipe = recipe_new_for(tuned->context->compiler, tuned->context->project->target->cpu,
                                  tuned->context->compiler_version);
  FOR_EACH (ModuleState, module, tuned->modules) {
    const Program *build = selection->baseline[module->index];
    const PlannedModule *planned = tuned->planned[module->index];
    const Program *fallback =
        module->keeps_user_level ? find_user_level_build(tuned, module) : module->baseline;
    Baseline baseline = program_get_baseline(build ?: fallback, module->index);
    RecipeFile *entry = tuned->context->backend->add_recipe_entry(
        recipe, module->definition, build ? nullptr : planned->plan, &baseline);
    if (build) continue;
    FOR_EACH (char, name, module->test_exclusions) {
      plan_choose(entry->plan, DIRECTIVE_EXCLUDE, name, nullptr);
    }
    add_sequences(tuned->context, planned, selection, entry);
  }
  return recipe;
}

guint selection_list_emit_requests(const TunedProgram *tuned, const Selection *selection,
                                   Recipe *recipe, void **caches, EmitRequest *requests) {
  guint request_count = 0;
  FOR_EACH (ModuleState, module, tuned->modules) {
    if (selection->baseline[module->index]) continue;
    const PlannedModule *planned = tuned->planned[module->index];
    SplitModule *split = planned && !module->test_exclusions->len ? planned->split : nullptr;
    requests[request_count++] = (EmitRequest){module->input, recipe_file(recipe, module->name),
                                              split, &caches[module->index]};
  }
  return request_count;
}
