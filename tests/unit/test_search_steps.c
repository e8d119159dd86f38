/* Trials, scheduling, sharding and checkpoints, on small programs. */
#include "engine/base/paths.h"
#include "engine/search/checkpoint.h"
#include "engine/search/evolve/population.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/plan/trial.h"
#include "engine/search/program/sharding.h"
#include "engine/search/shard_result.h"
#include "tests/unit/search_fixture.h"

static const char SMALL_PROGRAM[] =
    "volatile unsigned seed = 7;\n"
    "static unsigned step(unsigned x) { return x & 1 ? x * 31 + 5 : x >> 3; }\n"
    "__attribute__((noinline)) unsigned first(void) { return seed * seed; }\n"
    "int main(void) {\n"
    "  unsigned x = first();\n"
    "  for (int i = 0; i < 90; i++) x = step(x + seed);\n"
    "  return x & 7;\n"
    "}\n";
#define SMALL_OPTIONS                                                                              \
  "--cpu cortex-m4 --seed 1 --generations 3 --model none --without inlining main.c"

static void test_a_trial_leaves_the_current_plans(void) {
  g_autoptr(SearchFixture) fixture = fixture_new(SMALL_PROGRAM, SMALL_OPTIONS);
  Search *search = fixture->search;
  finish_planning(search);
  const PlannedModule *current = search->tuned->planned[0];
  g_assert_null(find_state(search->tuned, "step"));
  g_autoptr(Plan) plan = plan_copy(current->plan);
  plan_choose(plan, DIRECTIVE_NO_INLINE, "step", nullptr);
  g_autoptr(Trial) trial = trial_new(search->planner, &(TrialConfig){&plan}, nullptr);
  g_assert_nonnull(find_state(trial->tuned, "step"));
  g_assert_null(find_state(search->tuned, "step"));
  g_assert_true(find_state(trial->tuned, "first") == find_state(search->tuned, "first"));
  g_assert_cmpfloat(
      tuned_program_get_calls(trial->tuned, find_state(trial->tuned, "step")->function).calls, ==,
      90);

  g_assert_cmpfloat(trial->after[0], >, trial->before[0]);
  g_assert_true(trial_adopt(search->planner, trial, nullptr));
  g_assert_true(search->tuned->planned[0] == current);
  trial->after[0] = 0;
  g_assert_true(trial_adopt(search->planner, trial, nullptr));
  g_assert_nonnull(find_state(search->tuned, "step"));
}

/* Runs the schedule to its end, and returns every group's state and population. */
static GBytes *run_schedule(Search *search) {
  while (!schedule_is_done(search->sequences))
    g_assert_true(schedule_run_step(search->sequences, nullptr));
  GByteArray *outcome = g_byte_array_new();
  FOR_EACH (Group, group, search->sequences->groups) {
    g_assert_cmpuint(group->state.generation, ==, 3);
    g_byte_array_append(outcome, (const guint8 *)&group->state.random, sizeof(Random));
    FOR_ELEMENTS (Chromosome, chromosome, group->population) {
      g_byte_array_append(outcome, (const guint8 *)&chromosome->sequence, sizeof(Sequence));
    }
  }
  return g_byte_array_free_to_bytes(outcome);
}

static void reset_search(Search *search) {
  g_autoptr(GBytes) empty = g_bytes_new(nullptr, 0);
  g_assert_false(checkpoint_restore(search, empty, nullptr));
  g_assert_cmpuint(search->tuned->states->len, ==, 0);
}

static void test_a_restored_search_continues_identically(void) {
  g_autoptr(SearchFixture) fixture = fixture_new(SMALL_PROGRAM, SMALL_OPTIONS);
  Search *search = fixture->search;
  finish_planning(search);
  g_assert_cmpuint(search->sequences->groups->len, ==, 2);
  g_assert_true(schedule_run_step(search->sequences, nullptr));
  g_autoptr(json_t) measurements = json_copy(search->tuned->new_measurements);
  checkpoint_save(search);
  g_autoptr(GBytes) expected = run_schedule(search);

  reset_search(search);
  g_assert_true(checkpoint_restore(search, fixture->checkpoint, measurements));
  selector_update_weights(search->selector);
  g_assert_false(schedule_is_done(search->sequences));
  g_autoptr(GBytes) resumed = run_schedule(search);
  g_assert_true(g_bytes_equal(resumed, expected));

  reset_search(search);
  search->fingerprint[0] ^= 1;
  g_assert_false(checkpoint_restore(search, fixture->checkpoint, measurements));
}

/* The workload is short; only its instruction count says otherwise. */
static void test_long_runs_are_deferred(void) {
  g_autoptr(SearchFixture) fixture = fixture_new(
      SMALL_PROGRAM, "--cpu cortex-m4 --seed 1 --time 60 --model none --without inlining main.c");
  Search *search = fixture->search;
  SequenceSearch *sequences = search->sequences;
  search->baselines->best->profile->instructions = 1000000000;
  while (!sequences->groups->len) g_assert_true(planning_run_step(search->planner, nullptr));
  const FunctionState *state = find_state(search->tuned, "main");
  const Group *group = find_group(sequences, state);
  const EvaluationCounts *counts = &search->evaluator->shared->counts;
  guint64 simulation_count = counts->simulations;
  double initial_cost = group_get_cost(group);

  sequences->next_run_time = INFINITY;
  while (group->state.generation < 4) g_assert_true(schedule_run_step(sequences, nullptr));
  g_assert_cmpuint(counts->simulations, ==, simulation_count);
  g_assert_cmpuint(group->deferred->len, >, 2);
  g_assert_cmpfloat(group_get_cost(group), ==, initial_cost);

  for (guint step = 0; step < 40 && group_get_cost(group) >= initial_cost; step++) {
    sequences->next_run_time = 0;
    simulation_count = counts->simulations;
    g_assert_true(schedule_run_step(sequences, nullptr));
    g_assert_cmpuint(counts->simulations, <=, simulation_count + 2);
    g_assert_cmpuint(group->deferred->len, <=, 13);
    g_assert_cmpint(state->chosen->measurement->status, ==, MEASUREMENT_MEASURED);
  }
  g_assert_cmpfloat(group_get_cost(group), <, initial_cost);
}

/* The first release wrote this checkpoint, after two generations on a program of three functions.
 */
static void test_a_checkpoint_of_format_1_is_read(void) {
  g_autofree char *path = paths_data("tests/cases/format1.checkpoint");
  g_autoptr(GBytes) bytes = file_read(path, nullptr);
  g_autoptr(ShardResult) result = shard_result_read(bytes);
  g_assert_nonnull(result);
  const ShardModule *module = g_hash_table_lookup(result->modules, "main.c");
  const ShardFunction *function = g_hash_table_lookup(module->functions, g_intern_string("main"));
  g_assert_cmpuint(function->generation, ==, 2);
  g_assert_cmpuint(result->counts.candidates, ==, 119);

  g_autoptr(GBytes) truncated = g_bytes_new_from_bytes(bytes, 0, 100);
  g_assert_null(shard_result_read(truncated));
}

static const char FIVE_FUNCTIONS[] =
    "volatile int sink;\n"
    "void increment(void) { sink++; }\n"
    "void decrement(void) { sink--; }\n"
    "void negate(void) { sink = -sink; }\n"
    "void reset(void) { sink = 0; }\n"
    "int main(void) { increment(), decrement(), negate(), reset(); }\n";

static void test_shards_partition_the_functions(void) {
  g_autoptr(SearchFixture) fixture =
      fixture_new(FIVE_FUNCTIONS, "--cpu cortex-m4 --model none --shard 1/2 main.c");
  Search *search = fixture->search;
  ModuleState *module = search->tuned->modules->pdata[0];
  g_assert_true(sharding_partition(search->tuned, false, nullptr));
  g_autoptr(GHashTable) foreign_to_first = g_steal_pointer(&module->foreign_functions);
  search->context->settings->shard[0] = '2';
  g_assert_true(sharding_partition(search->tuned, false, nullptr));
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    g_assert_cmpint(g_hash_table_contains(foreign_to_first, function->name), !=,
                    g_hash_table_contains(module->foreign_functions, function->name));
  }
  g_assert_cmpuint(g_hash_table_size(foreign_to_first), >=, 2);
  g_assert_cmpuint(g_hash_table_size(module->foreign_functions), >=, 2);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/trial/configuration", test_a_trial_leaves_the_current_plans);
  g_test_add_func("/checkpoint/continuation", test_a_restored_search_continues_identically);
  g_test_add_func("/checkpoint/format-1", test_a_checkpoint_of_format_1_is_read);
  g_test_add_func("/schedule/long-runs", test_long_runs_are_deferred);
  g_test_add_func("/sharding/partition", test_shards_partition_the_functions);
  return g_test_run();
}
