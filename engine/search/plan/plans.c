#include "engine/search/plan/plans.h"

#include "engine/project/source.h"
#include "engine/recipe/level.h"
#include "engine/search/context/objective.h"

/* The level that inlines least has the most detailed profile. */
static const Program *get_profiled_build(const PlanSearch *planner) {
  FOR_EACH (Program, build, planner->baselines->builds) {
    if (build->baseline.omits_lto && planner->context->compiler == COMPILER_LLVM) return build;
  }
  FOR_EACH (Program, build, planner->baselines->builds) {
    if (strcmp(build->baseline.level, LEVEL_SMALLEST) == 0) return build;
  }
  return planner->baselines->best;
}

/* A function is hot if its cycles cost more than its bytes. One that is absent from the profile was
 * inlined, and is hot if a caller is. */
static void mark_hot_functions(const PlanSearch *planner, const ModuleState *module, Plan *plan) {
  const Program *build = get_profiled_build(planner);
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    const FunctionMetrics *metrics = program_find_function(build, module->index, function->name);
    CostWeights weights =
        objective_get_weights(planner->context, module_get_function_weight(module, function->name));
    if (metrics && weights.cycle * (double)metrics->cycles > weights.byte * metrics->bytes)
      plan_choose(plan, DIRECTIVE_FAST, function->name, nullptr);
  }
  for (guint before = 0; before != plan->directives->len;) {
    before = plan->directives->len;
    FOR_ELEMENTS (SummaryCall, call, module->input->summary->calls) {
      const char *callee = module_get_summary_function(module, call->callee)->name;
      if (!program_find_function(build, module->index, callee) &&
          plan_has(plan, DIRECTIVE_FAST, module_get_summary_function(module, call->caller)->name,
                   nullptr))
        plan_choose(plan, DIRECTIVE_FAST, callee, nullptr);
    }
  }
}

/* Under LTO a static may have its source's suffix. */
static bool lists_function(GPtrArray *names, const char *name) {
  return g_ptr_array_find_with_equal_func(names, name, g_str_equal, nullptr) ||
         g_ptr_array_find_with_equal_func(names, intern_original_name(name), g_str_equal, nullptr);
}

void plan_add_required_directives(const PlanSearch *planner, const ModuleState *module,
                                  Plan *plan) {

  const UserImage *user = planner->baselines->user_build->user_image;
  plan->options = (plan->options & ~PLAN_SOURCES) | module->macro_option;
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    const char *name = function->name;
    if (lists_function(planner->context->settings->excluded, name) ||
        lists_function(module_get_function_source(module, name)->excluded_functions, name))
      plan_choose(plan, DIRECTIVE_EXCLUDE, name, nullptr);
    if (user && !user->is_all_in_ram &&
        user_image_in_ram(user, module->definition->source_index, name))
      plan_choose(plan, DIRECTIVE_CONFINE, name, nullptr);
    if (plan_forbids_inlining(planner, module, name))
      plan_choose(plan, DIRECTIVE_NO_INLINE, name, nullptr);
  }
}

bool plan_forbids_inlining(const PlanSearch *planner, const ModuleState *module,
                           const char *function) {
  const Source *source = module_get_function_source(module, function);
  return (!pins_cover(planner->context->constraints.pins, source->name, "") &&
          pins_cover(planner->context->constraints.pins, source->name, function)) ||
         project_weight(planner->context->project, source, function) !=
             project_weight(planner->context->project, source, "");
}

static const Plan *find_stored_plan(const PlanSearch *planner, const ModuleState *module) {
  const RecipeFile *stored =
      planner->start_recipe ? g_tree_lookup(planner->start_recipe->files, module->name) : nullptr;
  return stored ? stored->plan : nullptr;
}

bool plan_is_from_recipe(const PlanSearch *planner, const ModuleState *module) {
  return planner->tuned->planned[module->index] && find_stored_plan(planner, module);
}

/* Exclusions and confinements follow from the current options and link, not from the recipe. */
static bool is_inheritable(FeatureSet disabled, DirectiveKind kind) {
  if (kind == DIRECTIVE_BRANCHES) return feature_is_enabled(disabled, FEATURE_BRANCH_WEIGHTS);
  if (kind == DIRECTIVE_INLINE || kind == DIRECTIVE_NO_INLINE)
    return feature_is_enabled(disabled, FEATURE_INLINING);
  return kind == DIRECTIVE_FAST;
}

static void remove_disabled_options(const PlanSearch *planner, Plan *plan) {
  static const struct {
    SearchFeature feature;
    guint options;
  } rows[] = {{FEATURE_GLOBAL_MERGING, PLAN_MERGE_GLOBALS},
              {FEATURE_SEPARATION, PLAN_SEPARATE},
              {FEATURE_PROPAGATION, PLAN_PROPAGATE},
              {FEATURE_THRESHOLDS, PLAN_INLINE_MORE | PLAN_INLINE_LESS}};
  for (guint i = 0; planner->context->compiler == COMPILER_LLVM && i < G_N_ELEMENTS(rows); i++)
    if (!feature_is_enabled(planner->context->constraints.disabled, rows[i].feature))
      plan->options &= ~rows[i].options;
}

Plan *plan_from_recipe(const PlanSearch *planner, const ModuleState *module) {
  const Plan *stored = find_stored_plan(planner, module);
  if (!stored) return nullptr;
  Plan *plan = plan_new();
  FeatureSet disabled = planner->context->constraints.disabled;
  plan->base = plan_requires_light_pipeline(planner) ? BASE_LIGHT : stored->base;
  plan->options = stored->options;
  remove_disabled_options(planner, plan);
  FOR_ELEMENTS (Directive, directive, stored->directives) {
    if (is_inheritable(disabled, directive->kind))
      plan_choose(plan, directive->kind, directive->function, directive->caller);
  }
  return plan;
}

bool plan_requires_light_pipeline(const PlanSearch *planner) {
  if (!planner->context->backend->pipelines_run_phases) return false;
  g_auto(GStrv) pins = pins_list(planner->context->constraints.pins);
  for (char **pin = pins; *pin; pin++)
    if (strchr(*pin, '!')) return true;
  return planner->sequences->algorithm->light_plans_only;
}

/* The first plan of a whole program has had its stack repaired. Without those directives, any other
 * plan would lose by its stack penalty alone. Merged globals are as useful under any pipeline. */
static void inherit_decisions(const PlanSearch *planner, const ModuleState *module, Plan *plan) {
  const PlannedModule *current = planner->tuned->planned[module->index];
  if (!current || !module->first_source->in_lto_module ||
      !planner->context->backend->lto_plan_templates)
    return;
  plan->options |= current->plan->options & PLAN_MERGE_GLOBALS;
  FOR_ELEMENTS (Directive, directive, current->plan->directives) {
    if (directive->kind == DIRECTIVE_INLINE || directive->kind == DIRECTIVE_NO_INLINE)
      plan_choose(plan, directive->kind, directive->function, directive->caller);
  }
}

static void add_profile_directives(const PlanSearch *planner, const ModuleState *module,
                                   const PlanTemplate *plan_template, Plan *plan) {
  FOR_ELEMENTS (Directive, directive, planner->isolations[module->index]->directives) {
    if (plan_template->isolates_hot_functions)
      plan_choose(plan, directive->kind, directive->function, directive->caller);
  }
  if (plan_template->options & PLAN_SMALL) mark_hot_functions(planner, module, plan);
}

Plan *plan_from_template(const PlanSearch *planner, const ModuleState *module,
                         const PlanTemplate *plan_template) {
  double weight = planner->context->machine ? planner->context->objective.working_weight : 1;
  if (weight < plan_template->weight_min || weight > plan_template->weight_max) return nullptr;
  if (plan_is_from_recipe(planner, module)) return nullptr;
  if (plan_template->pipeline != BASE_LIGHT && plan_template->pipeline != BASE_COUNT &&
      plan_requires_light_pipeline(planner))
    return nullptr;
  if (plan_template->pipeline == BASE_COUNT &&
      (!planner->tuned->planned[module->index] ||
       !feature_is_enabled(planner->context->constraints.disabled, FEATURE_GLOBAL_MERGING)))
    return nullptr;
  if (planner->context->backend->accepts_plan_options &&
      !planner->context->backend->accepts_plan_options(module->definition, plan_template->options))
    return nullptr;
  Plan *plan = plan_template->pipeline == BASE_COUNT
                   ? plan_copy(planner->tuned->planned[module->index]->plan)
                   : plan_copy(planner->branch_weights[module->index]);
  if (plan_template->pipeline != BASE_COUNT) plan->base = plan_template->pipeline;
  plan->options |= plan_template->options;
  remove_disabled_options(planner, plan);
  inherit_decisions(planner, module, plan);
  add_profile_directives(planner, module, plan_template, plan);
  return plan;
}

Plan *plan_from_user_level(const PlanSearch *planner, const ModuleState *module) {

  Plan *plan = plan_new();
  plan->base = plan_find_pipeline(source_level(module->first_source), BASE_O2);
  FOR_ELEMENTS (Directive, directive, planner->tuned->planned[module->index]->plan->directives) {
    if (directive->kind == DIRECTIVE_BRANCHES)
      plan_choose(plan, directive->kind, directive->function, directive->caller);
  }
  plan_add_required_directives(planner, module, plan);
  return plan;
}

Plan *plan_for_prediction(const PlanSearch *planner, const ModuleState *module,
                          const PlanTemplate *plan_template, bool has_weights) {
  const Backend *backend = planner->context->backend;
  Plan *plan = has_weights ? plan_copy(planner->branch_weights[module->index]) : plan_new();
  plan->base = plan_requires_light_pipeline(planner) ? BASE_LIGHT : plan_template->pipeline;
  plan->options = plan_template->options;
  remove_disabled_options(planner, plan);
  if (backend->accepts_plan_options &&
      !backend->accepts_plan_options(module->definition, plan->options))
    plan->options &= ~PLAN_MERGE_GLOBALS;
  if (has_weights) add_profile_directives(planner, module, plan_template, plan);
  plan_add_required_directives(planner, module, plan);
  return plan;
}
