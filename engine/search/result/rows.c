#include "engine/search/result/rows.h"

#include "engine/search/context/objective.h"
#include "engine/search/program/candidate.h"

json_t *metrics_to_json(ProgramMetrics metrics, const char *level) {
  return json_pack("{ss* sI sI sI}", "level", level, "bytes", (json_int_t)metrics.bytes, "cycles",
                   (json_int_t)metrics.cycles, "flash", (json_int_t)metrics.flash);
}

void add_sequence_fields(json_t *object, const Sequence *sequence) {
  g_autofree char *phases = sequence_phases_text(sequence);
  g_autofree char *options = sequence_options_text(sequence);
  json_object_update_new(object, json_pack("{ss ss}", "phases", phases, "switches", options));
}

void add_baseline_fields(json_t *row, const FunctionMetrics *baseline) {
  json_object_update_new(
      row, baseline ? json_pack("{si sI si}", "stock_bytes", baseline->bytes, "stock_cycles",
                                (json_int_t)baseline->cycles, "stock_stack", baseline->stack)
                    : json_pack("{sn sn sn}", "stock_bytes", "stock_cycles", "stock_stack"));
}

json_t *function_to_json(const TunedProgram *tuned, const Function *function,
                         const FunctionMetrics *metrics, const Candidate *candidate) {
  const FunctionMetrics *baseline =
      program_find_function(tuned->baselines->best, function->module->index, function->name);
  const FunctionState *state = candidate ? candidate->state : nullptr;
  CostWeights weights = state ? state->weights : objective_get_weights(tuned->context, -1);
  bool is_tuned = state && state_is_tuned(state);
  json_t *row = json_pack(
      "{si ss ss sb si sI si sf si sb sb si}", "id", function->id, "file",
      (state ? state->source : module_get_function_source(function->module, function->name))->name,
      "name", function->name, "executed", metrics->cycles > 0 || (state && state->is_executed),
      "bytes", metrics->bytes, "cycles", (json_int_t)metrics->cycles, "stack", metrics->stack,
      "fitness", cost_weights_apply(weights, metrics->bytes, (double)metrics->cycles), "generation",
      state ? state->generation : 0, "pinned", is_tuned && state_is_pinned(tuned->context, state),
      "tuned", is_tuned, "loops", state ? state->function_module->loops->len : 0);
  add_baseline_fields(row, baseline);
  Sequence sequence = is_tuned ? candidate_trim_sequence(tuned->context, candidate)
                               : (Sequence){.compiler = tuned->context->compiler};
  add_sequence_fields(row, &sequence);
  return row;
}
