#include "engine/search/program/tuned_program.h"

#include "engine/elf/symbol_names.h"
#include "engine/search/baseline/run.h"
#include "engine/search/context/objective.h"
#include "engine/search/program/function_state.h"

static ModuleState *create_module_state(const Module *definition, guint index,
                                        const ModuleInput *input) {
  ModuleState *module = g_new(ModuleState, 1);
  *module = (ModuleState){.definition = definition,
                          .test_exclusions = g_ptr_array_new(),
                          .name = definition->name,
                          .first_source = module_first_source(definition),
                          .index = index,
                          .input = input,
                          .is_tunable = input && input->summary->functions->len,
                          .functions = g_hash_table_new(g_str_hash, g_str_equal)};
  return module;
}

static void free_module_state(ModuleState *module) {
  g_ptr_array_unref(module->test_exclusions);
  g_free(module->plan_failure);
  g_clear_pointer(&module->foreign_functions, g_hash_table_unref);
  g_hash_table_unref(module->functions);
  g_free(module);
}

static void clear_planned_module(void *data) {
  PlannedModule *planned = data;
  plan_free(planned->plan);
  split_module_unref(planned->split);
  g_bytes_unref(planned->data);
  g_ptr_array_unref(planned->states);
}

void planned_module_unref(PlannedModule *planned) {
  if (planned) g_rc_box_release_full(planned, clear_planned_module);
}

/* Takes over the common parts, and returns a configuration without plans. */
static TunedProgram *create_configuration(Baselines *baselines, GPtrArray *modules,
                                          GPtrArray *functions, json_t *new_measurements) {
  TunedProgram *tuned = g_new(TunedProgram, 1);
  *tuned = (TunedProgram){baselines->context,
                          baselines,
                          modules,
                          functions,
                          new_measurements,
                          .planned = g_new0(PlannedModule *, baselines->context->modules->len),
                          .states = g_ptr_array_new(),
                          .states_by_id = g_ptr_array_new(),
                          .call_profiles = g_array_new(false, true, sizeof(CallProfile))};
  return tuned;
}

TunedProgram *tuned_program_new(Baselines *baselines) {
  return create_configuration(baselines, OWNING_ARRAY(free_module_state), OWNING_ARRAY(g_free),
                              json_array());
}

void tuned_program_free(TunedProgram *tuned) {
  for (guint i = 0; i < tuned->modules->len; i++) planned_module_unref(tuned->planned[i]);
  g_free((void *)tuned->planned);
  g_ptr_array_unref(tuned->states);
  g_ptr_array_unref(tuned->states_by_id);
  g_array_unref(tuned->call_profiles);
  g_ptr_array_unref(tuned->modules);
  g_ptr_array_unref(tuned->functions);
  json_decref(tuned->new_measurements);
  g_free(tuned);
}

TunedProgram *tuned_program_derive(const TunedProgram *base, PlannedModule *const *replacements) {
  TunedProgram *tuned =
      create_configuration(base->baselines, g_ptr_array_ref(base->modules),
                           g_ptr_array_ref(base->functions), json_incref(base->new_measurements));
  g_autofree PlannedModule **planned = g_new(PlannedModule *, base->modules->len);
  for (guint i = 0; i < base->modules->len; i++) planned[i] = replacements[i] ?: base->planned[i];
  tuned_program_set_plans(tuned, planned);
  return tuned;
}

static void index_state(TunedProgram *tuned, const Function *function, FunctionState *state) {
  g_ptr_array_set_size(tuned->states_by_id, (int)tuned->functions->len);
  tuned->states_by_id->pdata[function->id] = state;
}

static void index_states(TunedProgram *tuned, const PlannedModule *planned) {
  FOR_EACH (FunctionState, state, planned->states) {
    g_ptr_array_add(tuned->states, state);
    index_state(tuned, state->function, state);
    state->weights = objective_get_weights(tuned->context, state->weight);
    /* An image may list the function under any of its names. */
    for (char **alias = state->function_module->aliases; *alias; alias++) {
      g_autofree char *name = symbol_get_plain_name(*alias);
      index_state(tuned, tuned_program_add_function(tuned, state->module, name), state);
    }
  }
}

void tuned_program_set_plans(TunedProgram *tuned, PlannedModule *const *planned) {
  g_ptr_array_set_size(tuned->states, 0);
  g_ptr_array_set_size(tuned->states_by_id, 0);
  for (guint i = 0; i < tuned->modules->len; i++) {
    PlannedModule *previous = tuned->planned[i];
    tuned->planned[i] = planned && planned[i] ? g_rc_box_acquire(planned[i]) : nullptr;
    planned_module_unref(previous);
    if (tuned->planned[i]) index_states(tuned, tuned->planned[i]);
  }
}

FunctionState *tuned_program_get_state(const TunedProgram *tuned, const Function *function) {
  return function->id < tuned->states_by_id->len ? tuned->states_by_id->pdata[function->id]
                                                 : nullptr;
}

CallProfile tuned_program_get_calls(const TunedProgram *tuned, const Function *function) {
  return function->id < tuned->call_profiles->len
             ? g_array_index(tuned->call_profiles, CallProfile, function->id)
             : (CallProfile){0};
}

void tuned_program_set_calls(TunedProgram *tuned, const Function *function, CallProfile profile) {
  g_array_set_size(tuned->call_profiles, tuned->functions->len);
  g_array_index(tuned->call_profiles, CallProfile, function->id) = profile;
}

void tuned_program_populate(TunedProgram *tuned) {
  for (guint i = 0; i < tuned->context->modules->len; i++)
    g_ptr_array_add(tuned->modules, create_module_state(tuned->context->modules->pdata[i], i,
                                                        tuned->baselines->inputs[i]));
  FOR_EACH (Program, build, tuned->baselines->builds) {
    FOR_EACH (ModuleState, module, tuned->modules) {
      FOR_ELEMENTS (FunctionMetrics, metrics, build->modules[module->index].functions) {
        tuned_program_add_function(tuned, module, metrics->name);
      }
    }
  }
}

Function *tuned_program_add_function(TunedProgram *tuned, ModuleState *module, const char *name) {
  Function *function = g_hash_table_lookup(module->functions, name);
  if (function) return function;
  function = g_new(Function, 1);
  *function =
      (Function){.id = tuned->functions->len, .module = module, .name = g_intern_string(name)};
  g_ptr_array_add(tuned->functions, function);
  g_hash_table_insert(module->functions, (char *)function->name, function);
  return function;
}

typedef struct {
  const TunedProgram *tuned;
  ModuleState *module;
  PlannedModule *planned;
} PlanTask;

void module_record_failure(ModuleState *module, const Source *source, const char *message) {
  g_free(module->plan_failure);
  module->plan_failure = g_utf8_make_valid(message, -1);
  module->failing_source = source;
}

static bool apply_plan(void *data, GError **error) {
  const PlanTask *task = data;
  PlannedModule *planned = task->planned;
  planned->split = task->tuned->context->backend->apply_plan(task->module->input, planned->plan,
                                                             &planned->data, error);
  return planned->split != nullptr;
}

static void run_plan_task(void *data) {
  PlanTask *task = data;
  g_autoptr(GError) error = nullptr;
  baselines_run_with_control(task->tuned->baselines, task->module->definition, apply_plan, task,
                             &error);
  if (error) module_record_failure(task->module, nullptr, error->message);
}

static void index_by_hash(GHashTable *states, const PlannedModule *planned) {
  if (!planned) return;
  FOR_EACH (FunctionState, state, planned->states) {
    g_hash_table_insert(states, GSIZE_TO_POINTER(state->function_module->hash), state);
  }
}

static void add_states(TunedProgram *tuned, ModuleState *module, PlannedModule *planned,
                       const PlannedModule *reuse) {
  g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
  index_by_hash(known, reuse);
  index_by_hash(known, tuned->planned[module->index]);
  FOR_EACH (FunctionModule, function_module, planned->split->function_modules) {
    FunctionState *state = g_hash_table_lookup(known, GSIZE_TO_POINTER(function_module->hash));
    g_ptr_array_add(planned->states, state ? state_ref(state)
                                           : state_new(module, function_module,
                                                       tuned_program_add_function(
                                                           tuned, module, function_module->name)));
  }
}

GPtrArray *tuned_program_apply_plans(TunedProgram *tuned, Plan *const *plans,
                                     const GPtrArray *reuse, bool is_cancellable) {
  GPtrArray *result = OWNING_ARRAY(planned_module_unref);
  g_ptr_array_set_size(result, (int)tuned->modules->len);
  PlannedModule **planned_modules = (PlannedModule **)result->pdata;
  g_autofree PlanTask *tasks = g_new0(PlanTask, tuned->modules->len);
  FOR_EACH (ModuleState, module, tuned->modules) {
    guint i = module->index;
    if (!plans[i]) continue;
    planned_modules[i] = g_rc_box_new0(PlannedModule);
    *planned_modules[i] =
        (PlannedModule){.plan = plan_copy(plans[i]), .states = OWNING_ARRAY(state_unref)};
    tasks[i] = (PlanTask){tuned, module, planned_modules[i]};
    pool_add(
        tuned->context->runtime->pool,
        (Task){run_plan_task, &tasks[i], (double)g_bytes_get_size(module->input->contents), i});
  }
  (void)pool_finish_batch(tuned->context->runtime->pool, is_cancellable, nullptr);
  FOR_EACH (ModuleState, module, tuned->modules) {
    PlannedModule **planned = &planned_modules[module->index];
    if (*planned && !(*planned)->split) g_clear_pointer(planned, planned_module_unref);
    if (*planned)
      add_states(tuned, module, *planned, reuse ? reuse->pdata[module->index] : nullptr);
  }
  return result;
}

Function *tuned_program_find_function(const TunedProgram *tuned, const Image *image, guint index) {
  const ImageFunction *entry = &g_array_index(image->functions, ImageFunction, index);
  const ModuleState *module = tuned->modules->pdata[tuned->context->module_indexes[entry->source]];
  Function *function = g_hash_table_lookup(module->functions, entry->name);
  const FunctionState *state = function ? tuned_program_get_state(tuned, function) : nullptr;
  return state ? state->function : function;
}

void tuned_program_record(TunedProgram *tuned, FunctionState *state, Measurement *measurement,
                          MeasurementStatus status, gint64 cycles) {
  measurement->status = status;
  measurement->cycles = cycles;
  state_add_measurement(state, measurement);
  json_array_append_new(
      tuned->new_measurements,
      json_pack("[IIIiIiii]", (json_int_t)state_get_key(state), (json_int_t)measurement->code,
                (json_int_t)measurement->equivalent, measurement->bytes, (json_int_t)cycles,
                measurement->stack, status == MEASUREMENT_FAILED, state->function->id));
}
