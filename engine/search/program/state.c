#include "engine/search/program/state.h"

Measurement *measurement_new(Measurement values) { return g_rc_box_dup(sizeof values, &values); }
Measurement *measurement_ref(Measurement *measurement) {
  return measurement ? g_rc_box_acquire(measurement) : nullptr;
}

void measurement_unref(Measurement *measurement) {
  if (measurement) g_rc_box_release(measurement);
}

const Measurement *state_find_equivalent(const FunctionState *state,
                                         const Measurement *measurement) {
  const Measurement *equivalent =
      g_hash_table_lookup(state->equivalents, GSIZE_TO_POINTER(measurement->equivalent));
  return equivalent && equivalent->status == MEASUREMENT_MEASURED ? equivalent : nullptr;
}

bool state_is_tuned(const FunctionState *state) {
  return state->is_live && !(state->function_module->flags & FUNCTION_MODULE_FIXED);
}

bool state_is_pinned(const Context *context, const FunctionState *state) {
  return pins_cover(context->constraints.pins, state->source->name, state->function_module->name);
}

bool state_satisfies_pins(const Context *context, const FunctionState *state,
                          const Sequence *sequence) {
  Sequence copy = *sequence;
  return state->function_module->flags & FUNCTION_MODULE_FIXED ||
         !pins_enforce(context->constraints.pins, state->source->name, state->function_module->name,
                       &copy);
}

const SummaryFunction *module_get_summary_function(const ModuleState *module, guint index) {
  return &g_array_index(module->input->summary->functions, SummaryFunction, index);
}

const Source *module_get_function_source(const ModuleState *module, const char *name) {
  if (!module->input || module->definition->sources->len == 1) return module->first_source;
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    if (function->source && g_str_equal(function->name, name)) return function->source;
  }
  return module->first_source;
}

double module_get_function_weight(const ModuleState *module, const char *name) {
  return project_weight(module->definition->project, module_get_function_source(module, name),
                        name);
}

Compiled *state_compile(const FunctionState *state, const Sequence *sequence, guint flags,
                        GError **error) {
  const Module *module = state->module->definition;
  return backend_get(module->project->compiler)
      ->compile_function(module, state->function_module, sequence, flags, error);
}

const char *intern_original_name(const char *name) {
  g_autofree char *original = g_strndup(name, strcspn(name, "."));
  return g_intern_string(original);
}

bool module_excludes_for_test(const ModuleState *module, const char *name) {
  return module->test_exclusions->len &&
         g_ptr_array_find(module->test_exclusions, intern_original_name(name), nullptr);
}
