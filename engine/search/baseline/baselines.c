#include "engine/search/baseline/baselines.h"

#include "engine/search/context/objective.h"

Baselines *baselines_new(Context *context) {
  Baselines *baselines = g_new(Baselines, 1);
  *baselines = (Baselines){.context = context,
                           .builds = OWNING_ARRAY(program_free),
                           .inputs = g_new0(ModuleInput *, context->modules->len),
                           .known_symbols = g_hash_table_new(g_str_hash, g_str_equal)};
  for (guint i = 0; i < G_N_ELEMENTS(baselines->deferred); i++)
    baselines->deferred[i] = OWNING_ARRAY(program_free);
  return baselines;
}

void baselines_free(Baselines *baselines) {
  for (guint i = 0; i < baselines->context->modules->len; i++)
    g_clear_pointer(&baselines->inputs[i], module_input_free);
  g_free((void *)baselines->inputs);
  g_ptr_array_unref(baselines->builds);
  for (guint i = 0; i < G_N_ELEMENTS(baselines->deferred); i++)
    g_ptr_array_unref(baselines->deferred[i]);
  g_hash_table_unref(baselines->known_symbols);
  g_free(baselines);
}

bool program_has_level(const Program *build, guint module_index) {
  const Context *context = build->context;
  return context->backend->accepts_baseline(context->modules->pdata[module_index],
                                            &build->baseline) &&
         !build->modules[module_index].refused && !build->modules[module_index].is_unused;
}

const char *program_get_name(const Program *build) {
  return *build->baseline.level ? build->label : "your build";
}

ProgramMetrics program_get_metrics(const Baselines *baselines, const Program *program) {
  guint64 bytes = 0;
  for (guint i = 0; i < program->module_count; i++)
    bytes += program->modules[i].code + program->modules[i].constants;
  ProgramMetrics metrics = {bytes - MIN(bytes, baselines->user_constants),
                            program->profile ? program->profile->cycles : 0, bytes};
  if (program->user_image)
    metrics.flash = program->user_image->flash;
  else if (program->image && !baselines->context->settings->harness->len)
    metrics.flash = program->image->flash;
  return metrics;
}

double compute_gain(const Baselines *baselines, ProgramMetrics metrics,
                    const Program *comparison_build) {
  double baseline = compute_score(program_get_metrics(baselines, comparison_build),
                                  baselines->context->objective.weight);
  return baseline > 0
             ? 1 - (compute_score(metrics, baselines->context->objective.weight) / baseline)
             : 0;
}

const Program *baselines_find_build(const Baselines *baselines, const char *level) {
  FOR_EACH (Program, build, baselines->builds) {
    if (g_str_equal(build->label, level)) return build;
  }
  return baselines->best;
}

Baseline program_get_baseline(const Program *build, guint module_index) {
  const Source *source = module_first_source(build->context->modules->pdata[module_index]);
  return program_has_level(build, module_index) ? build->baseline
                                                : (Baseline){source->external_compiler, ""};
}
