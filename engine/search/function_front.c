#include "engine/search/function_front.h"

#include "engine/search/evolve/seeds.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/result/rows.h"
#include "engine/search/steering.h"

enum { FRONT_SEED_COUNT = 4 * LEVEL_SEED_COUNT };

/* The search runs only code that might win by its objective, which leaves most of a front
 * unmeasured. The seeds for hot code cover the rest. */
static bool measure_seeds(Search *search, FunctionState *state, GError **error) {
  if (context_shares_sequences(search->context)) return true;
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  for (guint i = 0; i < FRONT_SEED_COUNT; i++) {
    Sequence seed = seeds_get(search->sequences, true, i);
    g_ptr_array_add(candidates, candidate_new(search->context, state, &seed));
  }
  return evaluate_candidates(search->evaluator, candidates, true, error);
}

static int compare_candidates(const void *a, const void *b) {
  const Candidate *first = *(Candidate *const *)a, *second = *(Candidate *const *)b;
  return COMPARE(measurement_get_size(first->measurement),
                 measurement_get_size(second->measurement))
             ?: COMPARE(first->measurement->cycles, second->measurement->cycles);
}

/* By rising bytes and falling cycles, regardless of stack. For a frozen function, the points that
 * its pin rules out are those that the user may pick instead. */
static GPtrArray *list_points(const Context *context, const FunctionState *state) {
  g_autoptr(GPtrArray) candidates = g_ptr_array_new();
  g_autofree char *frozen = pins_find_frozen(context->constraints.pins, state->source->name,
                                             state->function_module->name);
  g_ptr_array_extend(candidates, state->front, nullptr, nullptr);
  if (frozen) g_ptr_array_extend(candidates, state->pinned_out, nullptr, nullptr);
  g_ptr_array_sort(candidates, compare_candidates);
  GPtrArray *points = g_ptr_array_new();
  gint64 least_cycles = G_MAXINT64;
  FOR_EACH (Candidate, candidate, candidates) {
    if (candidate_has_failed(candidate) || candidate->measurement->cycles >= least_cycles) continue;
    least_cycles = candidate->measurement->cycles;
    g_ptr_array_add(points, candidate);
  }
  return points;
}

static json_t *describe_point(const Context *context, const Candidate *candidate) {
  json_t *point = json_pack("{si sI si}", "bytes", measurement_get_size(candidate->measurement),
                            "cycles", llround(fmax(candidate_get_cycles(candidate), 0)), "stack",
                            candidate->measurement->stack);
  Sequence sequence = candidate_trim_sequence(context, candidate);
  add_sequence_fields(point, &sequence);
  return point;
}

static guint find_knee(const GPtrArray *points) {
  const CostWeights weights = {.cycle = 1, .seeks_knee = true};
  guint knee = 0;
  for (guint i = 1; i < points->len; i++)
    if (candidate_get_cost(points->pdata[i], weights) <
        candidate_get_cost(points->pdata[knee], weights))
      knee = i;
  return knee;
}

static json_t *describe_levels(const Search *search, const FunctionState *state) {
  json_t *levels = json_array();
  FOR_EACH (Program, build, search->baselines->builds) {
    const FunctionMetrics *metrics =
        program_find_function(build, state->module->index, state->function_module->name);
    if (metrics && metrics->cycles)
      json_array_append_new(levels,
                            json_pack("{ss si sI}", "level", build->label, "bytes", metrics->bytes,
                                      "cycles", (json_int_t)metrics->cycles));
  }
  return levels;
}

bool steer_front(Search *search, const json_t *command, GError **error) {
  FunctionState *state = steer_parse_subject(search, command, &(Sequence){}, nullptr);
  if (!state) {
    runtime_emit(search->context->runtime, EVENT_FUNCTION_FRONT,
                 json_pack("{sI s[]}", "id", (json_int_t)json_integer_at(command, "id"), "points"));
    return true;
  }
  if (state->is_executed && !measure_seeds(search, state, error)) return false;
  g_autoptr(GPtrArray) candidates = list_points(search->context, state);
  json_t *points = json_array();
  FOR_EACH (Candidate, candidate, candidates) {
    json_array_append_new(points, describe_point(search->context, candidate));
  }
  runtime_emit(search->context->runtime, EVENT_FUNCTION_FRONT,
               json_pack("{si so si so}", "id", state->function->id, "points", points, "knee",
                         find_knee(candidates), "levels", describe_levels(search, state)));
  return true;
}
