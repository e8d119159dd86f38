/* No command discards a measurement. */
#include "engine/search/steering.h"

#include "engine/search/checkpoint.h"
#include "engine/search/evolve/population.h"
#include "engine/search/evolve/seeds.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/pareto.h"
#include "engine/search/program/sharding.h"
#include "engine/search/report.h"
#include "engine/search/result/minimize.h"
#include "engine/search/result/publish.h"

static void confirm_command(Search *search, const json_t *command, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

static void confirm_command(Search *search, const json_t *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  search->context->constraints.revision++;
  selector_update_weights(search->selector);
  report_control(search, json_text_at(command, "command"), text,
                 search->context->runtime->is_paused);
  report_progress(search);
  report_front(search);
  checkpoint_save(search);
}

static bool group_satisfies_pins(const Search *search, const Group *group) {
  FOR_EACH (FunctionState, state, group->states) {
    if (!state_satisfies_pins(search->context, state, &state->chosen->sequence)) return false;
  }
  for (guint i = 0; i < group->candidates->len; i++) {
    const Candidate *candidate = group->candidates->pdata[i];
    if (!state_satisfies_pins(search->context, candidate->state, &candidate->sequence))
      return false;
  }
  FOR_ELEMENTS (Chromosome, chromosome, group->population) {
    if (!state_satisfies_pins(search->context, group->states->pdata[0], &chromosome->sequence))
      return false;
  }
  return true;
}

/* Gives every function a chosen sequence that satisfies the pins: an adaptation of its current one,
 * or else a seed. */
static bool apply_pins(Search *search, GError **error) {
  FOR_EACH (Group, group, search->sequences->groups) {
    if (!group_satisfies_pins(search, group)) group_restart(group);
  }
  FOR_EACH (FunctionState, state, search->tuned->states) {
    pareto_rebuild(search->context, state);
  }
  for (guint round = 0; round <= 2; round++) {
    g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
    FOR_EACH (FunctionState, state, search->tuned->states) {
      if (!state_is_tuned(state) ||
          state_satisfies_pins(search->context, state, &state->chosen->sequence))
        continue;
      Sequence sequence =
          round ? seeds_get(search->sequences, true, round - 1) : state->chosen->sequence;
      g_ptr_array_add(candidates, candidate_new(search->context, state, &sequence));
    }
    if (!evaluate_candidates(search->evaluator, candidates, true, error)) return false;
  }
  FOR_EACH (FunctionState, state, search->tuned->states) {
    if (state_is_tuned(state) &&
        !state_satisfies_pins(search->context, state, &state->chosen->sequence))
      return error_set(error, ERROR_USAGE,
                       "under that pin, %s does not compile or gives wrong output",
                       state->function_module->name);
  }
  return true;
}

static const char *find_unmatched_pin(const Search *search) {
  g_autoptr(GPtrArray) source_names = g_ptr_array_new();
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    if (!module->is_tunable) continue;
    FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
      g_ptr_array_add(source_names, module_get_function_source(module, function->name)->name);
      g_ptr_array_add(names, (char *)function->name);
    }
  }
  /* A plan adds clones, such as `f.constprop.0`. */
  FOR_EACH (FunctionState, state, search->tuned->states) {
    g_ptr_array_add(source_names, state->source->name);
    g_ptr_array_add(names, state->function_module->name);
  }
  return pins_unmatched(search->context->constraints.pins, (const char **)source_names->pdata,
                        (const char **)names->pdata, names->len);
}

bool steer_check_pins(const Search *search, GError **error) {
  const char *pin = find_unmatched_pin(search);
  return !pin || error_set(error, ERROR_USAGE, "the pin %s names no function that is tuned", pin);
}

static bool add_pin(Search *search, const char *spec, GError **error) {
  if (!pins_add(search->context->constraints.pins, spec, error)) return false;
  if (steer_check_pins(search, error) && apply_pins(search, error)) return true;
  pins_remove(search->context->constraints.pins, spec, nullptr);
  apply_pins(search, nullptr);
  return false;
}

bool steer_pin(Search *search, const json_t *command, GError **error) {
  const char *spec = json_text_at(command, "spec");
  if (!add_pin(search, spec, error)) return false;
  confirm_command(search, command, "pinned %s", spec);
  return true;
}

bool steer_unpin(Search *search, const json_t *command, GError **error) {
  const char *spec = json_text_at(command, "spec");
  if (!pins_remove(search->context->constraints.pins, spec, error) || !apply_pins(search, error))
    return false;
  confirm_command(search, command, "unpinned %s", spec);
  return true;
}

bool steer_granularity(Search *search, const json_t *command, GError **error) {
  const char *name = json_text_at(command, "name");
  guint granularity = 0;
  while (granularity_names[granularity] && strcmp(granularity_names[granularity], name) != 0)
    granularity++;
  if (!granularity_names[granularity])
    return error_set(error, ERROR_USAGE, "there is no granularity '%s'", name);
  search->context->constraints.granularity = granularity;
  form_groups(search->sequences);
  confirm_command(search, command, "%s granularity", name);
  return true;
}

bool steer_objective(Search *search, const json_t *command, GError **error) {
  double weight = json_object_get(command, "weight") ? json_number_at(command, "weight")
                                                     : search->context->objective.weight;
  if (!(weight >= 0 && weight <= 1))
    return error_set(error, ERROR_USAGE, "a weight lies between 0 and 1");
  if (!search->context->machine && weight < 1)
    return error_set(error, ERROR_USAGE, "with --no-run the only objective is size");
  guint64 max_bytes = json_object_get(command, "max_bytes")
                          ? (guint64)MAX(json_integer_at(command, "max_bytes"), 0)
                          : search->context->objective.max_bytes;
  bool changed = weight != search->context->objective.weight ||
                 max_bytes != search->context->objective.max_bytes;
  search->context->objective.weight = weight;
  search->context->objective.max_bytes = max_bytes;
  selector_choose_baseline(search->selector);
  FOR_EACH (Group, group, search->sequences->groups) {
    group->state.stalled = 0;
  }
  if (changed) plan_search_restart(search->planner);
  g_autofree char *name = objective_name(weight);
  if (search->context->objective.max_bytes)
    confirm_command(search, command, "objective %s, within %" G_GUINT64_FORMAT " bytes", name,
                    search->context->objective.max_bytes);
  else
    confirm_command(search, command, "objective %s", name);
  return publish_result(search->verifier, false, json_object_get(command, "token"), error);
}

FunctionState *steer_parse_subject(Search *search, const json_t *command, Sequence *sequence,
                                   GError **error) {
  guint64 id = json_integer_at(command, "id");
  FunctionState *state =
      id < search->tuned->functions->len
          ? tuned_program_get_state(search->tuned, search->tuned->functions->pdata[id])
          : nullptr;
  if (!state || !state_is_tuned(state)) {
    error_set(error, ERROR_USAGE, "that function is not tuned");
    return nullptr;
  }
  *sequence = json_object_get(command, "phases")
                  ? (Sequence){.compiler = search->context->compiler}
                  : candidate_trim_sequence(search->context, state->chosen);
  return sequence_parse_phases(sequence, json_text_at(command, "phases"), error) &&
                 sequence_parse_options(sequence, json_text_at(command, "switches"), error)
             ? state
             : nullptr;
}

static void run_minimization_task(void *data) { minimization_remove_decisions(data); }

/* The reduction of the result cannot shorten a frozen sequence, so it is minimized first. */
static bool freeze_function(Search *search, FunctionState *state, const Sequence *sequence,
                            GError **error) {
  enum { MINIMIZATION_COMPILES_MAX = 64 };
  const char *name = state->function_module->name;
  if (!state_satisfies_pins(search->context, state, sequence))
    return error_set(error, ERROR_USAGE, "that sequence of %s contradicts a pin", name);
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  g_ptr_array_add(candidates, candidate_new(search->context, state, sequence));
  if (!evaluate_candidates(search->evaluator, candidates, true, error)) return false;
  if (candidate_has_failed(candidates->pdata[0]))
    return error_set(error, ERROR_USAGE,
                     "with that sequence, %s does not compile or gives wrong output", name);
  Minimization minimization = minimization_start(search->context, candidates->pdata[0]);
  minimization.compiles_left = MINIMIZATION_COMPILES_MAX;
  pool_add(search->context->runtime->pool,
           (Task){run_minimization_task, &minimization, 0, state->function->id});
  pool_run(search->context->runtime->pool);
  g_autofree char *spec = pins_format_frozen(state->source->name, name, &minimization.sequence);
  return add_pin(search, spec, error);
}

bool steer_pick(Search *search, const json_t *command, GError **error) {
  Sequence sequence;
  FunctionState *state = steer_parse_subject(search, command, &sequence, error);
  if (!state) return false;
  Pins *pins = search->context->constraints.pins;
  const char *name = state->function_module->name;
  g_autofree char *previous = pins_find_frozen(pins, state->source->name, name);
  if (previous) pins_remove(pins, previous, nullptr);
  if (!freeze_function(search, state, &sequence, error)) {
    if (previous) add_pin(search, previous, nullptr);
    return false;
  }
  confirm_command(search, command, "pinned %s at %u bytes", name,
                  measurement_get_size(state->chosen->measurement));
  return publish_result(search->verifier, false, json_object_get(command, "token"), error);
}

bool steer_inject(Search *search, const json_t *command, GError **error) {
  Sequence sequence;
  FunctionState *state = steer_parse_subject(search, command, &sequence, error);
  if (!state) return false;
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  g_ptr_array_add(candidates, candidate_new(search->context, state, &sequence));
  if (!evaluate_candidates(search->evaluator, candidates, true, error)) return false;
  if (!sharding_owns_function(state))
    return error_set(error, ERROR_USAGE, "another shard searches %s", state->function_module->name);
  g_array_append_val(find_group(search->sequences, state)->injected, sequence);
  confirm_command(search, command, "sent a sequence into the population of %s",
                  state->function_module->name);
  return true;
}

bool steer_save(Search *search, const json_t *command, GError **error) {
  return publish_result(search->verifier, false, json_object_get(command, "token"), error);
}
