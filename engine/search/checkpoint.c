/* A checkpoint is the state between two steps, from which the search continues deterministically.
 *
 * With a checkpoint of another format, the search restarts from the stored recipe. A store is
 * untrusted input, so every index is validated. */
#include "engine/search/checkpoint.h"

#include "engine/search/checkpoint_format.h"
#include "engine/search/evolve/population.h"
#include "engine/search/measure/compile.h"
#include "engine/search/program/forecast.h"
#include "engine/search/program/function_state.h"

static GVariant *wrap_memory(const void *data, gsize size) {
  return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, data, size, 1);
}

static char *describe_conditions(const Search *search) {
  return g_strjoin(" ", search->context->compiler_version, search->context->qemu_version,
                   search->sequences->algorithm->name, search->fingerprint, nullptr);
}

static char *describe_origin(const Search *search) {
  g_autofree char *conditions = describe_conditions(search);
  const Recipe *start_recipe = search->planner->start_recipe;
  g_autofree char *recipe = start_recipe ? recipe_text(start_recipe) : nullptr;
  return g_strjoin("\n", conditions, recipe, nullptr);
}

static GVariant *save_array(GArray *array) {
  return wrap_memory(array->data, (gsize)array->len * g_array_get_element_size(array));
}

static void save_candidate(GArray *saved, const Candidate *candidate) {
  g_array_append_vals(
      saved, &(SavedCandidate){candidate->sequence, candidate->active, *candidate->measurement}, 1);
}

static GVariant *save_path_profiles(const FunctionState *state) {
  GVariantBuilder path_profiles = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aay"));
  FOR_EACH (GBytes, path_profile, state->path_profiles) {
    g_variant_builder_add_value(
        &path_profiles, g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, path_profile, true));
  }
  return g_variant_builder_end(&path_profiles);
}

static GVariant *save_states(const Search *search) {
  GVariantBuilder states = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayayaay)"));
  FOR_EACH (FunctionState, state, search->tuned->states) {
    SavedState saved = {state->function_module->hash, state->function->id, state->is_live,
                        state->is_executed,           state->is_searched,  state->generation,
                        state->batch_length,          state->front->len,   state->scale};
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(SavedCandidate));
    save_candidate(candidates, state->chosen);
    FOR_EACH (Candidate, candidate, state->front) {
      save_candidate(candidates, candidate);
    }
    FOR_EACH (Candidate, candidate, state->pinned_out) {
      save_candidate(candidates, candidate);
    }
    g_variant_builder_add(&states, "(@ay@ay@aay)", wrap_memory(&saved, sizeof saved),
                          save_array(candidates), save_path_profiles(state));
  }
  return g_variant_builder_end(&states);
}

static GVariant *save_groups(const Search *search) {
  GVariantBuilder groups = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayayayay)"));
  FOR_EACH (Group, group, search->sequences->groups) {
    g_variant_builder_add(
        &groups, "(@ay@ay@ay@ay)", wrap_memory(&group->state, sizeof group->state),
        save_array(group->population), save_array(group->open), save_array(group->injected));
  }
  return g_variant_builder_end(&groups);
}

static GVariant *save_functions(const Search *search) {
  GVariantBuilder functions = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SAVED_FUNCTION_TYPE));
  FOR_EACH (Function, function, search->tuned->functions) {
    CallProfile profile = tuned_program_get_calls(search->tuned, function);
    g_variant_builder_add(&functions, SAVED_FUNCTION_TYPE, function->module->index, function->name,
                          profile.calls, profile.call_cycles, profile.callee_cycles,
                          function->stack_multiplier);
  }
  return g_variant_builder_end(&functions);
}

static GVariant *save_modules(const Search *search) {
  GVariantBuilder modules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" SAVED_MODULE_TYPE));
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    const PlannedModule *planned = search->tuned->planned[module->index];
    g_variant_builder_add(&modules, SAVED_MODULE_FORMAT, module->name,
                          planned ? plan_to_variant(planned->plan) : nullptr,
                          planned ? planned->residual_bytes : 0,
                          planned ? planned->residual_cycles : 0, module->verification_failed);
  }
  return g_variant_builder_end(&modules);
}

void checkpoint_save(Search *search) {
  if (!runtime_check_tools(search->context->runtime, nullptr)) return;
  SavedSearch saved = {search->context->constraints.granularity,
                       search->context->objective.max_bytes,
                       search->sequences->seed,
                       search->sequences->step_count,
                       search->context->objective.weight,
                       search->context->objective.working_weight,
                       runtime_get_time(search->context->runtime),
                       search->context->objective.cost_reference,
                       search->context->objective.unoptimized,
                       search->evaluator->shared->counts,
                       search->planner->progress};
  g_auto(GStrv) pins = pins_list(search->context->constraints.pins);
  guint decision_count = 0;
  g_autofree void *decisions =
      (void *)g_hash_table_get_keys_as_array(search->planner->tried_decisions, &decision_count);
  g_autofree char *origin = describe_origin(search);
  g_autoptr(GVariant) checkpoint = g_variant_ref_sink(
      g_variant_new(CHECKPOINT_TYPE, checkpoint_compute_stamp(search->context->compiler), origin,
                    wrap_memory(&saved, sizeof saved), pins, save_functions(search),
                    save_modules(search), save_states(search), save_groups(search),
                    wrap_memory(search->sequences->bandit, sizeof(MutationBandit)),
                    wrap_memory(decisions, decision_count * sizeof(void *))));
  g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(checkpoint);
  Event *event = event_new(EVENT_CHECKPOINT, 0,
                           json_pack("{so}", "points", json_copy(search->tuned->new_measurements)));
  json_array_clear(search->tuned->new_measurements);
  event_attach(event, "state", bytes);
  runtime_emit_event(search->context->runtime, event);
}

static bool load_functions(Search *search, GVariant *functions) {
  for (gsize id = 0; id < g_variant_n_children(functions); id++) {
    Function saved;
    CallProfile profile;
    guint module = 0;
    g_variant_get_child(functions, id, "(u&sdddd)", &module, &saved.name, &profile.calls,
                        &profile.call_cycles, &profile.callee_cycles, &saved.stack_multiplier);
    if (module >= search->tuned->modules->len) return false;
    Function *function = tuned_program_add_function(
        search->tuned, search->tuned->modules->pdata[module], saved.name);
    tuned_program_set_calls(search->tuned, function, profile);
    function->stack_multiplier = saved.stack_multiplier;
  }
  return true;
}

static bool load_modules(Search *search, GVariant *modules) {
  if (g_variant_n_children(modules) != search->tuned->modules->len) return false;
  g_autoptr(GPtrArray) plans = OWNING_ARRAY(plan_free);
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    g_autoptr(GVariant) plan = nullptr;
    g_variant_get_child(modules, module->index, SAVED_MODULE_FORMAT, nullptr, &plan, nullptr,
                        nullptr, &module->verification_failed);
    g_ptr_array_add(plans, plan && module->is_tunable ? plan_from_variant(plan) : nullptr);
  }
  g_autoptr(GPtrArray) planned_modules =
      tuned_program_apply_plans(search->tuned, (Plan **)plans->pdata, nullptr, false);
  tuned_program_set_plans(search->tuned, (PlannedModule **)planned_modules->pdata);
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    PlannedModule *planned = search->tuned->planned[module->index];
    if (planned)
      g_variant_get_child(modules, module->index, SAVED_MODULE_FORMAT, nullptr, nullptr,
                          &planned->residual_bytes, &planned->residual_cycles, nullptr);
  }

  return true;
}

static Measurement *merge_measurement(FunctionState *state, Measurement values) {
  Measurement *measurement =
      g_hash_table_lookup(state->measurements, GSIZE_TO_POINTER(values.code));
  measurement = measurement ? measurement_ref(measurement) : measurement_new(values);
  *measurement = values;
  state_add_measurement(state, measurement);
  return measurement;
}

static void load_measurements(Search *search, const json_t *measurements) {
  g_autoptr(GHashTable) by_key = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (FunctionState, state, search->tuned->states) {
    g_hash_table_insert(by_key, GSIZE_TO_POINTER(state_get_key(state)), state);
  }
  for (gsize i = 0; i < json_array_size(measurements); i++) {
    json_int_t field[7];
    for (guint f = 0; f < G_N_ELEMENTS(field); f++)
      field[f] = json_integer_value(json_array_get(json_array_get(measurements, i), f));
    FunctionState *state = g_hash_table_lookup(by_key, GSIZE_TO_POINTER(field[0]));
    if (state)
      measurement_unref(merge_measurement(
          state, (Measurement){field[1], field[2], field[3], field[5], field[4],
                               field[6] ? MEASUREMENT_FAILED : MEASUREMENT_MEASURED}));
  }
}

static void load_candidates(FunctionState *state, const GArray *saved, guint front_count) {
  for (guint i = 0; i < saved->len; i++) {
    const SavedCandidate *one = &g_array_index(saved, SavedCandidate, i);
    Candidate *candidate = g_rc_box_new0(Candidate);
    *candidate = (Candidate){state, one->sequence, one->active,
                             .measurement = merge_measurement(state, one->measurement)};
    if (i == 0)
      state->chosen = candidate;
    else
      g_ptr_array_add(i <= front_count ? state->front : state->pinned_out, candidate);
  }
}

static void load_path_profiles(FunctionState *state, GVariant *states, gsize index) {
  g_autoptr(GVariant) all = nullptr;
  g_variant_get_child(states, index, "(ayay@aay)", nullptr, nullptr, &all);
  for (gsize i = 0; i < g_variant_n_children(all); i++) {
    g_autoptr(GVariant) one = g_variant_get_child_value(all, i);
    g_autoptr(GBytes) aligned = g_bytes_new(g_variant_get_data(one), g_variant_get_size(one));
    if (path_profile_is_valid(aligned)) g_ptr_array_add(state->path_profiles, g_bytes_ref(aligned));
  }
}

static bool load_states(Search *search, GVariant *states, const json_t *measurements) {
  if (g_variant_n_children(states) != search->tuned->states->len) return false;
  g_autofree SavedState *saved = g_new0(SavedState, search->tuned->states->len + 1);
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(g_array_unref);
  for (guint i = 0; i < search->tuned->states->len; i++) {
    FunctionState *state = search->tuned->states->pdata[i];
    GArray *candidate_array =
        checkpoint_read_state(states, i, search->context->compiler, &saved[i]);
    if (candidate_array) g_ptr_array_add(candidates, candidate_array);
    if (!candidate_array || saved[i].hash != state->function_module->hash) return false;
    state->is_live = saved[i].is_live != 0;
    state->is_executed = saved[i].is_executed && search->context->machine;
    state->is_searched = saved[i].is_searched != 0;
    state->generation = saved[i].generation;
    state->batch_length = saved[i].batch_length;
    state->scale = saved[i].scale;
    load_path_profiles(state, states, i);
  }
  load_measurements(search, measurements);
  for (guint i = 0; i < search->tuned->states->len; i++)
    load_candidates(search->tuned->states->pdata[i], candidates->pdata[i], saved[i].front_count);
  return true;
}

static bool load_groups(Search *search, GVariant *groups) {
  form_groups(search->sequences);
  if (g_variant_n_children(groups) != search->sequences->groups->len) return false;
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  for (guint i = 0; i < search->sequences->groups->len; i++) {
    Group *group = search->sequences->groups->pdata[i];
    g_autoptr(GVariant) entry = g_variant_get_child_value(groups, i);
    /* The fields from `tried` on are optional. */
    if (!(checkpoint_read_memory(entry, 0, &group->state, sizeof group->state) ||
          checkpoint_read_memory(entry, 0, &group->state, offsetof(GroupState, tried))) ||
        !checkpoint_read_array(entry, 1, search->context->compiler, group->population) ||
        !checkpoint_read_array(entry, 2, search->context->compiler, group->open) ||
        !checkpoint_read_array(entry, 3, search->context->compiler, group->injected))
      return false;

    group_propose(search->sequences, group, candidates);
  }
  return compile_candidates(search->evaluator, candidates, nullptr);
}

static bool load_pins(Search *search, GVariant *list) {
  g_auto(GStrv) given = pins_list(search->context->constraints.pins);
  g_auto(GStrv) saved = g_variant_dup_strv(list, nullptr);
  for (char **pin = given; *pin; pin++)
    pins_remove(search->context->constraints.pins, *pin, nullptr);
  for (char **pin = saved; *pin; pin++)
    if (!pins_add(search->context->constraints.pins, *pin, nullptr)) return false;
  return true;
}

static void load_decisions(Search *search, GVariant *decisions) {
  for (gsize at = 0; at + sizeof(void *) <= g_variant_get_size(decisions); at += sizeof(void *)) {
    void *key = nullptr;
    memcpy((void *)&key, (const char *)g_variant_get_data(decisions) + at, sizeof key);
    g_hash_table_add(search->planner->tried_decisions, key);
  }
}

/* The conditions, then the start recipe if there is one. */
static GStrv split_origin(GVariant *checkpoint) {
  const char *origin = nullptr;
  g_variant_get_child(checkpoint, PART_CONDITIONS, "&s", &origin);
  return g_strsplit(origin, "\n", 2);
}

/* Loads what takes no compilation. Returns null if the checkpoint does not apply. */
static GVariant *load_settings(Search *search, GBytes *bytes, SavedSearch *saved_search) {
  Compiler compiler;
  g_autoptr(GVariant) checkpoint = checkpoint_open(bytes, &compiler, saved_search);
  if (!checkpoint || compiler != search->context->compiler) return nullptr;
  SavedSearch saved = *saved_search;
  g_autoptr(GVariant) pins = g_variant_get_child_value(checkpoint, PART_PINS);
  g_autoptr(GVariant) functions = g_variant_get_child_value(checkpoint, PART_FUNCTIONS);
  g_autofree char *conditions = describe_conditions(search);
  g_auto(GStrv) origin = split_origin(checkpoint);
  if (g_strcmp0(origin[0], conditions) != 0 || saved.granularity >= GRANULARITY_COUNT ||
      !(saved.weight >= 0 && saved.weight <= 1) || !load_pins(search, pins))
    return nullptr;
  search->context->constraints.granularity = saved.granularity;
  search->context->objective.max_bytes = saved.max_bytes;
  search->context->objective.weight = saved.weight;
  search->sequences->seed = saved.seed;
  selector_choose_baseline(search->selector);
  search->context->objective.working_weight = saved.working_weight;
  search->context->objective.cost_reference = saved.scale;
  return load_functions(search, functions) ? g_steal_pointer(&checkpoint) : nullptr;
}

static bool load_search(Search *search, GVariant *checkpoint, SavedSearch saved,
                        const json_t *measurements) {
  g_autoptr(GPtrArray) parts = OWNING_ARRAY(g_variant_unref);
  for (gsize i = 0; i < g_variant_n_children(checkpoint); i++)
    g_ptr_array_add(parts, g_variant_get_child_value(checkpoint, i));
  GVariant **part = (GVariant **)parts->pdata;
  g_auto(GStrv) origin = split_origin(checkpoint);
  if (!load_modules(search, part[PART_MODULES]) ||
      !load_states(search, part[PART_STATES], measurements) ||
      !compile_missing_objects(search->evaluator, nullptr, nullptr) ||
      !load_groups(search, part[PART_GROUPS]) ||
      !checkpoint_read_memory(checkpoint, PART_BANDIT, search->sequences->bandit,
                              sizeof(MutationBandit)))
    return false;
  load_decisions(search, part[PART_DECISIONS]);
  g_clear_pointer(&search->planner->start_recipe, recipe_free);
  if (origin[1]) search->planner->start_recipe = recipe_parse(origin[1], "", nullptr);
  search->sequences->step_count = saved.steps;
  search->context->objective.unoptimized = saved.unoptimized;
  search->evaluator->shared->counts = saved.counts;
  search->planner->progress = saved.planning;
  return true;
}

bool checkpoint_restore_settings(Search *search, GBytes *bytes) {
  SavedSearch saved;
  g_autoptr(GVariant) checkpoint = load_settings(search, bytes, &saved);
  if (checkpoint) runtime_resume_clock(search->context->runtime, saved.time);
  return checkpoint != nullptr;
}

bool checkpoint_restore(Search *search, GBytes *bytes, json_t *measurements) {
  SavedSearch saved;
  g_autoptr(GVariant) checkpoint = load_settings(search, bytes, &saved);
  if (checkpoint && load_search(search, checkpoint, saved, measurements)) return true;
  g_ptr_array_set_size(search->sequences->groups, 0);
  tuned_program_set_plans(search->tuned, nullptr);

  selector_choose_baseline(search->selector);
  return false;
}
