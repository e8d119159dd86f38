/* Each training function is compiled with every sequence of the pool. For speed, one run measures a
 * sequence on all hot functions. */
#include "engine/train/outcomes.h"

#include "engine/learn/model_file.h"
#include "engine/search/evolve/predicted_seeds.h"
#include "engine/search/measure/compile.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/plan/prediction.h"
#include "engine/search/program/candidate.h"
#include "engine/train/static/function_rules.h"

/* In IR instructions. A larger function costs much compile time, and counts as one neighbour. */
enum { SIZE_INSTRUCTIONS_MAX = 400, SPEED_INSTRUCTIONS_MAX = 800 };

/* No sequence changes a smaller function. */
enum { BYTES_MIN = 12 };

static const double CYCLE_SHARE_MIN = 0.01, MILLION = 1e6;

static double get_cycle_share(const SearchServices *services, const Candidate *candidate) {
  return candidate_get_cycles(candidate) /
         (double)MAX(services->baselines->expected_output->pipeline_cycles, 1);
}

static bool is_subject(const SearchServices *services, const FunctionState *state, Goal goal) {
  guint instructions = state->function_module->instructions;
  if (!state_is_tuned(state) || state->chosen->measurement->bytes < BYTES_MIN) return false;
  if (goal == GOAL_SIZE) return instructions <= SIZE_INSTRUCTIONS_MAX;
  return instructions <= SPEED_INSTRUCTIONS_MAX &&
         get_cycle_share(services, state->chosen) >= CYCLE_SHARE_MIN;
}

static guint16 encode_ratio(double value, double plain) {
  return (guint16)CLAMP(round(OUTCOME_UNIT * value / fmax(plain, 1)), 1, G_MAXUINT16);
}

/* A candidate whose sequence was known already has no object. */
static FileBuild *read_build(const Candidate *candidate) {
  Emitted *emitted =
      emitted_new(g_bytes_ref(candidate->object ?: candidate->state->chosen->object), nullptr);
  g_hash_table_insert(emitted->frames, g_strdup(candidate->state->function_module->symbol),
                      GUINT_TO_POINTER(candidate->measurement->stack));
  return file_build_new(emitted);
}

static bool deepens_stack(const Candidate *candidate, const Candidate *plain) {
  const char *symbol = plain->state->function_module->symbol;
  g_autoptr(FileBuild) build = read_build(candidate);
  g_autoptr(FileBuild) plain_build = read_build(plain);
  g_auto(FunctionVersion) after = file_build_read_function(build, symbol);
  g_auto(FunctionVersion) before = file_build_read_function(plain_build, symbol);
  return !after.symbol || !before.symbol || function_deepens_stack(&after, &before);
}

static Outcome get_outcome(const Candidate *candidate, const Candidate *plain, Goal goal) {
  if (candidate_has_failed(candidate)) return (Outcome){};
  return (Outcome){encode_ratio(candidate->measurement->bytes, plain->measurement->bytes),
                   goal == GOAL_SIZE
                       ? OUTCOME_UNIT
                       : encode_ratio(candidate_get_cycles(candidate), candidate_get_cycles(plain)),
                   deepens_stack(candidate, plain)};
}

/* `candidates` has the plain level's, and then one for each sequence of the pool. */
static void add_function(const SearchServices *services, OutcomeTable *table,
                         Candidate *const *candidates) {
  const Candidate *plain = candidates[0];
  g_autoptr(FunctionCode) code = candidate_read_code(plain);
  if (!code) return;
  TrainedFunction *function = outcome_table_add_function(table);
  function->weight = table->goal == GOAL_SIZE ? plain->measurement->bytes
                                              : MILLION * get_cycle_share(services, plain);
  function->features = compute_code_features(
      code, services->context->cpu,
      table->goal == GOAL_SPEED ? candidate_get_call_cycles(services->tuned, plain) : 0);
  int loop = find_hottest_loop(code);
  if (loop != NO_LOOP) count_loop_features(code, loop, function->loop_features);
  for (guint i = 0; i < table->pool->len; i++)
    function->outcomes[i] = get_outcome(candidates[i + 1], plain, table->goal);
}

static bool measure_outcomes(SearchServices *services, OutcomeTable *table, GError **error) {
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  FOR_EACH (FunctionState, state, services->tuned->states) {
    if (!is_subject(services, state, table->goal)) continue;
    g_ptr_array_add(candidates, candidate_ref(state->chosen));
    FOR_ELEMENTS (Sequence, sequence, table->pool) {
      g_ptr_array_add(candidates, candidate_new(services->context, state, sequence));
    }
  }
  if (!(table->goal == GOAL_SIZE
            ? compile_candidates(services->evaluator, candidates, error)
            : evaluate_candidates(services->evaluator, candidates, true, error)))
    return false;
  for (guint first = 0; first < candidates->len; first += table->pool->len + 1)
    add_function(services, table, (Candidate **)candidates->pdata + first);
  return true;
}

static bool copy_shipped_pool(OutcomeTable *table, GError **error) {
  g_autofree char *path = model_get_shipped_path(MODEL_SHORTLIST, table->compiler);
  g_autoptr(ShortlistModel) shipped =
      shortlist_model_load(path, table->compiler, table->goal, error);
  if (!shipped) return false;
  const GArray *pool = shortlist_model_get_table(shipped, table->compiler, table->goal)->pool;
  g_array_append_vals(table->pool, pool->data, pool->len);
  return true;
}

static bool train_table(SearchServices *services, const OutcomeTraining *training, Goal goal,
                        GError **error) {
  OutcomeTable *table =
      shortlist_model_get_table(training->model, services->context->compiler, goal);
  if (!table->pool->len && !table->programs->len && !copy_shipped_pool(table, error)) return false;
  g_autofree char *entry =
      g_strdelimit(g_strdup_printf("%.16s %s", services->fingerprint, training->name), "\r\n", ' ');
  if (g_ptr_array_find_with_equal_func(table->programs, entry, g_str_equal, nullptr)) return true;
  g_autofree char *stage = g_strconcat("measuring the pool for ", goal_names[goal], nullptr);
  runtime_report_stage(services->context->runtime, stage, 0, 0);
  g_ptr_array_add(table->programs, g_steal_pointer(&entry));
  return prediction_adopt_goal(services->planner, goal, error) &&
         measure_outcomes(services, table, error) &&
         shortlist_model_save(training->model, training->path, error);
}

bool outcome_training_task(SearchServices *services, void *data, GError **error) {
  const OutcomeTraining *training = data;
  for (Goal goal = 0; goal < GOAL_COUNT; goal++) {
    bool is_trained = goal == GOAL_SIZE ? training->weight > 0 || !services->context->machine
                                        : training->weight < 1 && services->context->machine;
    if (is_trained && !train_table(services, training, goal, error)) return false;
  }
  return true;
}
