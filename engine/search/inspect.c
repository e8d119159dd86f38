/* Measures a sequence phase by phase for the Code view, by evaluating each prefix as a
 * candidate and, on request, the sequence without each of its decisions. */
#include "engine/search/inspect.h"

#include "engine/search/baseline/run.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/measure/loop_profile.h"
#include "engine/search/program/assemble.h"
#include "engine/search/program/candidate.h"
#include "engine/search/result/rows.h"
#include "engine/search/steering.h"

typedef struct {
  const Candidate *candidate;
  char *text;
} IrTask;

static void run_ir_task(void *data) {
  IrTask *task = data;
  g_autoptr(Compiled) compiled = state_compile(task->candidate->state, &task->candidate->sequence,
                                               OUTPUT_REMEMBER | OUTPUT_IR, nullptr);
  if (compiled) task->text = g_steal_pointer(&compiled->ir);
}

static bool ends_active(const Candidate *candidate) {
  return !candidate->sequence.length ||
         phase_set_has(&candidate->active, candidate->sequence.length - 1);
}

static json_t *describe_step(const Candidate *candidate, const char *ir) {
  const Sequence *sequence = &candidate->sequence;
  bool failed = !candidate->measurement || candidate->measurement->status == MEASUREMENT_FAILED;
  return json_pack(
      "{ss sb so? so? ss*}", "phase",
      sequence->length
          ? catalog_get(sequence->compiler)->phases[sequence->phases[sequence->length - 1]].name
          : "",
      "active", ends_active(candidate), "bytes",
      failed ? nullptr : json_integer(measurement_get_size(candidate->measurement)), "cycles",
      failed ? nullptr : json_integer(llround(candidate_get_cycles(candidate))), "ir", ir);
}

static json_t *describe_steps(Search *search, const GPtrArray *prefixes) {
  g_autofree IrTask *tasks = g_new0(IrTask, prefixes->len);
  for (guint i = 0; i < prefixes->len; i++) {
    tasks[i].candidate = prefixes->pdata[i];
    if (tasks[i].candidate->measurement && ends_active(tasks[i].candidate))
      pool_add(search->context->runtime->pool,
               (Task){run_ir_task, &tasks[i], 0, tasks[i].candidate->state->function->id});
  }
  pool_run(search->context->runtime->pool);
  json_t *steps = json_array();
  for (guint i = 0; i < prefixes->len; i++) {
    json_array_append_new(steps, describe_step(tasks[i].candidate, tasks[i].text));
    g_free(tasks[i].text);
  }
  return steps;
}

/* Includes counts and cycles if the function is live and the program has run. */
static json_t *get_listing(const Program *program, const FunctionState *state) {
  json_t *counted =
      program_get_listing(program, state->module->index, state->function_module->name);
  if (counted) return counted;
  g_auto(GStrv) lines = object_disassemble(program->modules[state->module->index].object,
                                           state->function_module->name);
  json_t *listing = json_array();
  for (char **line = lines; *line; line++)
    json_array_append_new(listing, json_pack("{ss si si}", "text", *line, "count", 0, "cycles", 0));
  return listing;
}

static json_t *describe_assembly(Search *search, GPtrArray *prefixes) {
  Candidate *whole = prefixes->pdata[prefixes->len - 1];
  g_autoptr(GPtrArray) requested = g_ptr_array_new();
  g_ptr_array_add(requested, whole);
  if (candidate_has_failed(whole) ||
      !compile_missing_objects(search->evaluator, requested, nullptr))
    return json_array();
  g_autoptr(GHashTable) overrides = g_hash_table_new(nullptr, nullptr);
  g_hash_table_insert(overrides, whole->state, whole);
  g_autoptr(Program) program = assemble_program(search->tuned, overrides, nullptr);
  if (search->context->machine)
    program_measure_in_pool(search->baselines, program, RUN_PIPELINE, nullptr);
  return get_listing(program, whole->state);
}

typedef struct {
  const Backend *backend;
  const Module *module;
  GArray *locations;
} LocationTask;

static void run_location_task(void *data) {
  LocationTask *task = data;
  if (task->backend->locate_loops)
    task->locations = task->backend->locate_loops(task->module, nullptr);
}

static json_t *describe_loops(Search *search, FunctionState *state, const Sequence *sequence) {
  const FunctionModule *function_module = state->function_module;
  json_t *rows = json_array();
  if (!function_module->loops->len) return rows;
  LocationTask task = {search->context->backend, state->module->definition, nullptr};
  pool_add(search->context->runtime->pool, (Task){run_location_task, &task, 0, 0});
  pool_run(search->context->runtime->pool);
  g_autoptr(GArray) locations = task.locations;
  g_autofree double *cycles =
      state->is_executed ? profile_function_loops(search->evaluator, state, sequence) : nullptr;
  for (guint i = 0; i < function_module->loops->len; i++) {
    const LoopInfo *loop = &g_array_index(function_module->loops, LoopInfo, i);
    json_t *row = loop_to_json(function_module, loop, locations, sequence);
    json_object_set_new(row, "cycles", cycles ? json_integer(llround(cycles[i])) : json_null());
    json_array_append_new(rows, row);
  }
  return rows;
}

/* Inspection ignores the pins. A sequence that violates them stays off the Pareto front. */
static Candidate *create_unpinned_candidate(const Search *search, FunctionState *state,
                                            const Sequence *sequence) {
  Candidate *candidate = candidate_new(search->context, state, sequence);
  candidate->sequence = *sequence;
  return candidate;
}

/* `without` is `whole` less the decision `name`. */
static json_t *describe_saving(const char *name, bool is_phase, const Candidate *whole,
                               const Candidate *without) {
  json_t *row = json_pack("{ss sb sb sn sn}", "name", name, "is_phase", is_phase, "changes_code",
                          without->measurement != whole->measurement, "bytes", "cycles");
  if (!whole->measurement || candidate_has_failed(without)) return row;
  json_object_update_new(
      row,
      json_pack("{sI sI}", "bytes",
                (json_int_t)measurement_get_size(without->measurement) -
                    measurement_get_size(whole->measurement),
                "cycles", llround(candidate_get_cycles(without) - candidate_get_cycles(whole))));
  return row;
}

/* Measures `whole` without each of its decisions in turn. */
static json_t *describe_savings(Search *search, const Candidate *whole, GError **error) {
  const Sequence *sequence = &whole->sequence;
  guint count = candidate_has_failed(whole) ? 0 : sequence_count_decisions(sequence);
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  for (guint i = 0; i < count; i++) {
    Sequence without = *sequence;
    sequence_remove_decision(&without, i);
    g_ptr_array_add(candidates, create_unpinned_candidate(search, whole->state, &without));
  }
  if (!evaluate_candidates(search->evaluator, candidates, true, error)) return nullptr;
  g_autofree char *phases = sequence_phases_text(sequence);
  g_autofree char *options = sequence_options_text(sequence);
  g_autofree char *words = g_strjoin(" ", phases, options, nullptr);
  g_auto(GStrv) names = g_strsplit(g_strstrip(words), " ", -1);
  json_t *rows = json_array();
  for (guint i = 0; i < count; i++)
    json_array_append_new(
        rows, describe_saving(names[i], i < sequence->length, whole, candidates->pdata[i]));
  return rows;
}

bool steer_inspect(Search *search, const json_t *command, GError **error) {
  Sequence sequence;
  FunctionState *state = steer_parse_subject(search, command, &sequence, error);
  if (!state) return false;
  g_autoptr(GPtrArray) prefixes = OWNING_ARRAY(candidate_unref);
  for (guint length = 0; length <= sequence.length; length++) {
    Candidate *candidate = create_unpinned_candidate(search, state, &sequence);
    while (candidate->sequence.length > length) sequence_remove(&candidate->sequence, length);
    g_ptr_array_add(prefixes, candidate);
  }
  if (!evaluate_candidates(search->evaluator, prefixes, true, error)) return false;
  const Candidate *whole = prefixes->pdata[sequence.length];
  const char *failure = whole->failure ? whole->failure : "it does not compile";
  if (whole->measurement)
    failure = candidate_has_failed(whole) ? "the program's output is wrong" : nullptr;
  json_t *savings = nullptr;
  if (json_true_at(command, "savings") && !(savings = describe_savings(search, whole, error)))
    return false;
  json_t *data =
      json_pack("{si sO* ss? so so so}", "id", state->function->id, "token",
                json_object_get(command, "token"), "error", failure, "steps",
                describe_steps(search, prefixes), "assembly", describe_assembly(search, prefixes),
                "stock_assembly", get_listing(search->baselines->best, state));
  json_object_set_new(data, "loops", describe_loops(search, state, &sequence));
  if (savings) json_object_set_new(data, "savings", savings);
  add_sequence_fields(data, &sequence);
  runtime_emit(search->context->runtime, EVENT_INSPECTION, data);
  return true;
}
