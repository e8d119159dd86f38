/* docs/events.md lists the fields of these events. */
#include "engine/search/report.h"

#include "engine/search/audit.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/program/candidate.h"
#include "engine/search/result/attachments.h"
#include "engine/search/result/rows.h"

#include <xxhash.h>

const char *const outcome_names[OUTCOME_COUNT] = {"same_attempted",  "same_active", "same_code",
                                                  "equivalent_code", "measured",    "failed"};
static json_t *describe_controls(const Search *search, bool paused) {
  g_auto(GStrv) pins = pins_list(search->context->constraints.pins);
  json_t *list = json_array(), *levels = json_array();
  for (char **pin = pins; *pin; pin++) json_array_append_new(list, json_string(*pin));
  FOR_EACH (Program, build, search->baselines->builds) {
    json_array_append_new(
        levels, metrics_to_json(program_get_metrics(search->baselines, build), build->label));
  }
  return json_pack("{sb ss sf sI so so}", "paused", paused, "granularity",
                   granularity_names[search->context->constraints.granularity], "weight",
                   search->context->objective.weight, "max_bytes",
                   (json_int_t)search->context->objective.max_bytes, "pins", list, "levels",
                   levels);
}

void report_control(Search *search, const char *command, const char *text, bool paused) {
  json_t *data = describe_controls(search, paused);
  json_object_update_new(data, json_pack("{ss ss}", "command", command, "text", text));
  if (search->baselines->best)
    json_object_set_new(
        data, "stock",
        metrics_to_json(program_get_metrics(search->baselines, search->baselines->best),
                        search->baselines->best->label));
  runtime_emit(search->context->runtime, EVENT_CONTROL, data);
}

static json_t *describe_module(const Search *search, const ModuleState *module) {
  const Source *source = module->first_source;
  const ProgramModule *user = &search->baselines->user_build->modules[module->index];
  g_autofree char *hash = g_compute_checksum_for_bytes(
      G_CHECKSUM_SHA256, module->is_tunable ? module->input->contents : user->object);
  json_t *sources = source->in_lto_module ? json_array() : nullptr;
  FOR_EACH (Source, member, module->definition->sources) {
    if (sources) json_array_append_new(sources, json_string(member->name));
  }
  return json_pack("{ss so* ss sI ss? sb sb}", "name", module->name, "sources", sources, "hash",
                   hash, "bytes", (json_int_t)user->code + (json_int_t)user->constants,
                   "kept_because", module->is_tunable ? nullptr : source->untuned_reason,
                   "function_sections", source->function_sections, "data_sections",
                   source->data_sections);
}

void report_started(Search *search, bool resumed) {
  json_t *modules = json_array(), *data = describe_controls(search, false);
  Event *event = event_new(EVENT_STARTED, 0, data);
  program_attach_image(search->baselines->user_build, "user/", event);
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    json_array_append_new(modules, describe_module(search, module));
    g_autofree char *name = g_strconcat("bitcode/", module->name, nullptr);
    if (module->is_tunable) event_attach(event, name, module->input->contents);
  }
  json_object_update_new(
      data,
      json_pack("{sb ss ss sI ss ss sb ss so so}", "resumed", resumed, "cpu",
                search->context->project->target->cpu, "algorithm",
                search->mode->label ?: search->sequences->algorithm->name, "seed",
                (json_int_t)search->sequences->seed, search->context->catalog->name,
                search->context->compiler_version, "qemu", search->context->qemu_version,
                "executed", search->context->machine != nullptr, "fingerprint", search->fingerprint,
                "stock",
                metrics_to_json(program_get_metrics(search->baselines, search->baselines->best),
                                search->baselines->best->label),
                "files", modules));
  json_object_update_new(data, json_pack("{ss sb}", "compiler", search->context->catalog->name,
                                         "lto", project_uses_lto(search->context->project)));
  json_t *no_lto_sources = json_array();
  FOR_EACH (char, name, search->context->settings->no_lto_sources) {
    json_array_append_new(no_lto_sources, json_string(name));
  }
  json_object_set_new(data, "no_lto_for", no_lto_sources);
  json_object_set_new(data, "common_constants",
                      json_integer((json_int_t)search->baselines->user_constants));
  json_object_set_new(data, "tunable_share", json_real(audit_compute_tunable_share(search)));
  runtime_emit_event(search->context->runtime, event);
}

/* Returns whether the function is live. */
static bool get_current_metrics(const TunedProgram *tuned, const Function *function,
                                FunctionMetrics *metrics) {
  const FunctionState *state = tuned_program_get_state(tuned, function);
  if (state && (state->function != function || !state->is_live)) return false;
  if (state) {
    const Measurement *measurement = state->chosen->measurement;
    *metrics = (FunctionMetrics){nullptr, measurement_get_size(measurement), measurement->stack,
                                 (guint64)fmax(candidate_get_cycles(state->chosen), 0), 0};
    return true;
  }
  const ModuleState *module = function->module;
  const FunctionMetrics *baseline =
      tuned->planned[module->index]
          ? nullptr
          : program_find_function(module->baseline, module->index, function->name);
  if (baseline) *metrics = *baseline;
  return baseline != nullptr;
}

static void report_functions(Search *search) {
  g_autoptr(json_t) rows = json_array();
  g_autoptr(json_t) removed = json_array();
  FOR_EACH (Function, function, search->tuned->functions) {
    FunctionMetrics metrics = {0};
    const FunctionState *state = tuned_program_get_state(search->tuned, function);
    const Candidate *chosen = state ? state->chosen : nullptr;
    guint64 hash = 0;
    if (get_current_metrics(search->tuned, function, &metrics)) {
      hash = XXH3_64bits_withSeed(&metrics, sizeof metrics, search->context->constraints.revision);
      if (chosen) hash = XXH3_64bits_withSeed(&chosen->sequence, sizeof chosen->sequence, hash);
    }
    if (hash == function->reported) continue;
    function->reported = hash;
    if (hash)
      json_array_append_new(rows, function_to_json(search->tuned, function, &metrics, chosen));
    else
      json_array_append_new(removed, json_integer(function->id));
  }
  if (json_array_size(rows) || json_array_size(removed))
    runtime_emit(search->context->runtime, EVENT_FUNCTIONS,
                 json_pack("{sO sO}", "rows", rows, "removed", removed));
}

static json_t *counts_to_json(const EvaluationCounts *counts) {
  json_t *object = json_pack("{sI}", "candidates", (json_int_t)counts->candidates);
  for (guint i = 0; i < OUTCOME_COUNT; i++)
    json_object_set_new(object, outcome_names[i], json_integer((json_int_t)counts->outcomes[i]));
  json_object_update_new(object,
                         json_pack("{sI sI}", "simulations", (json_int_t)counts->simulations,
                                   "phases_applied", (json_int_t)counts->phases_applied));
  return object;
}

void report_progress(Search *search) {
  json_t *moved = json_array();
  /* During a trial, the last estimate is repeated. */
  if (search->evaluator->shared->profiled == search->tuned) {
    g_autoptr(Selection) best =
        select_at_weight(search->tuned, search->context->objective.working_weight);
    search->selector->estimate = best->metrics;
    search->generation = schedule_get_generation(search->sequences);
    report_functions(search);
    FOR_EACH (FunctionState, state, search->tuned->states) {
      if (state->function->reported_generation == state->generation) continue;
      state->function->reported_generation = state->generation;
      json_array_append_new(moved, json_pack("[ii]", state->function->id, state->generation));
    }
  }
  runtime_emit(search->context->runtime, EVENT_PROGRESS,
               json_pack("{si sf sI sI so so}", "generation", search->generation, "gain",
                         compute_gain(search->baselines, search->selector->estimate,
                                      search->baselines->best),
                         "bytes", (json_int_t)search->selector->estimate.bytes, "cycles",
                         (json_int_t)search->selector->estimate.cycles, "counts",
                         counts_to_json(&search->evaluator->shared->counts), "generations", moved));
}

void report_front(Search *search) {
  static const double weights[] = {1,   0.98, 0.95, 0.9,  0.85, 0.8,  0.7,  0.6,  0.5, 0.4,
                                   0.3, 0.25, 0.2,  0.15, 0.1,  0.06, 0.03, 0.01, 0};
  g_autoptr(json_t) points = json_array();
  ProgramMetrics last = {0};
  guint64 hash = 0;
  for (guint i = 0; i < G_N_ELEMENTS(weights); i++) {
    g_autoptr(Selection) selection = select_at_weight(search->tuned, weights[i]);
    ProgramMetrics metrics = selection->metrics;
    if (i && (metrics.cycles >= last.cycles || metrics.bytes < last.bytes)) continue;
    last = metrics;
    hash = XXH3_64bits_withSeed(&metrics, sizeof metrics, hash);
    json_array_append_new(points,
                          json_pack("[IIIf]", (json_int_t)metrics.bytes, (json_int_t)metrics.cycles,
                                    (json_int_t)metrics.flash, weights[i]));
  }
  if (hash != search->front_hash)
    runtime_emit(search->context->runtime, EVENT_FRONT, json_pack("{sO}", "points", points));
  search->front_hash = hash;
}
