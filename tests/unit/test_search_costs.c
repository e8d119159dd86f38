/* Cost weights, Pareto fronts, forecasts and mutation, on constructed measurements. */
#include "engine/search/context/objective.h"
#include "engine/search/evolve/mutate.h"
#include "engine/search/evolve/population.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/evolve/winners.h"
#include "engine/search/measure/loop_profile.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/forecast.h"
#include "engine/search/program/function_state.h"
#include "engine/search/program/pareto.h"
#include "engine/search/select/selection.h"
#include "tests/unit/search_fixture.h"

/* One planned search. The tests add states of their own, and restore what they change. */
static Search *search;

static FunctionState *create_state(void) {
  const FunctionState *main_state = find_state(search->tuned, "main");
  FunctionState *state =
      state_new(main_state->module, main_state->function_module, main_state->function);
  state->is_live = state->is_executed = true;
  state->weights = (CostWeights){.byte = 1, .cycle = 1};
  return state;
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionState, state_unref)

static Candidate *create_candidate(FunctionState *state, Measurement values) {
  Candidate *candidate = candidate_new(search->context, state, &(Sequence){0});
  candidate->measurement = measurement_new(values);
  return candidate;
}

/* The result belongs to the front, so it is valid only while no other candidate dominates it. */
static Candidate *insert_measured(FunctionState *state, guint bytes, gint64 cycles, guint stack) {
  g_autoptr(Candidate) candidate = create_candidate(
      state, (Measurement){
                 .bytes = bytes, .stack = stack, .cycles = cycles, .status = MEASUREMENT_MEASURED});
  pareto_insert(search->context, candidate);
  return g_ptr_array_find(state->front, candidate, nullptr) ? candidate : nullptr;
}

static void test_weights_are_the_gradient_of_the_score(void) {
  ProgramMetrics reference = {.bytes = 100000, .cycles = 4000000};
  CostWeights weights = compute_cost_weights(reference, 0.25);
  double score = compute_score(reference, 0.25);
  g_assert_cmpfloat_with_epsilon(
      log(compute_score((ProgramMetrics){100010, 4000000}, 0.25) / score), 10 * weights.byte, 1e-8);
  g_assert_cmpfloat_with_epsilon(
      log(compute_score((ProgramMetrics){100000, 4000400}, 0.25) / score), 400 * weights.cycle,
      1e-8);
  g_assert_cmpfloat(compute_cost_weights(reference, 0).byte, >, 0);
  g_assert_cmpfloat(compute_cost_weights(reference, 1).cycle, >, 0);
}

static void test_the_objective(void) {
  Context context = {.objective = {.weight = 0, .cost_reference.bytes = 4096}};
  g_assert_cmpfloat_with_epsilon(objective_get_search_weight(&context), 0.02, 1e-12);
  context.objective.is_exact = true;
  g_assert_cmpfloat(objective_get_search_weight(&context), ==, 0);

  ProgramMetrics small = {100, 900, 1100}, fast = {300, 200, 1300};
  g_assert_true(objective_prefers(&context, fast, small));
  context.objective.max_bytes = 1200;
  g_assert_true(objective_prefers(&context, small, fast));
}

static void test_the_front_holds_undominated_candidates(void) {
  g_autoptr(FunctionState) state = create_state();
  const Candidate *small = insert_measured(state, 10, 90, 8);
  insert_measured(state, 30, 50, 8);
  g_assert_null(insert_measured(state, 30, 60, 8));
  const Candidate *fast = insert_measured(state, 20, 40, 8);
  g_assert_cmpuint(state->front->len, ==, 2);
  g_assert_true(pareto_find_cheapest(state, (CostWeights){.byte = 10, .cycle = 1}) == small);
  g_assert_true(pareto_find_cheapest(state, (CostWeights){.byte = 1, .cycle = 1}) == fast);

  /* On bare metal, stack is a third dimension. */
  g_assert_nonnull(insert_measured(state, 40, 100, 0));
  fast->measurement->status = MEASUREMENT_FAILED;
  pareto_rebuild(search->context, state);
  g_assert_true(pareto_find_cheapest(state, (CostWeights){.byte = 1, .cycle = 1}) == small);
}

static void test_a_pin_moves_candidates_off_the_front_and_back(void) {
  g_autoptr(FunctionState) state = create_state();
  insert_measured(state, 10, 90, 8);
  g_assert_true(pins_add(search->context->constraints.pins, "licm", nullptr));
  pareto_rebuild(search->context, state);
  g_assert_cmpuint(state->front->len, ==, 0);
  g_assert_true(pins_remove(search->context->constraints.pins, "licm", nullptr));
  pareto_rebuild(search->context, state);
  g_assert_cmpuint(state->front->len, ==, 1);
}

/* The fast candidate is slightly larger than the baseline, and the small one slightly slower. */
static void test_selection_follows_the_weight_and_the_byte_limit(void) {
  FunctionState *state = find_state(search->tuned, "main");
  const Measurement *chosen = state->chosen->measurement;
  g_autoptr(GPtrArray) original = g_steal_pointer(&state->front);
  state->front = OWNING_ARRAY(candidate_unref);
  const Candidate *small = insert_measured(state, chosen->bytes / 2, chosen->cycles + 10, 0);
  const Candidate *fast = insert_measured(state, chosen->bytes + 10, chosen->cycles / 2, 0);
  g_autoptr(Selection) for_size = select_at_weight(search->tuned, 1);
  g_autoptr(Selection) for_speed = select_at_weight(search->tuned, 0);
  g_autoptr(Selection) limited = select_within_limit(search->tuned, 0, for_size->metrics.flash);
  g_assert_true(g_hash_table_lookup(for_size->candidates, state) == small);
  g_assert_true(g_hash_table_lookup(for_speed->candidates, state) == fast);
  g_assert_true(g_hash_table_lookup(limited->candidates, state) == small);
  g_assert_cmpuint(for_speed->metrics.flash - for_size->metrics.flash, ==,
                   fast->measurement->bytes - small->measurement->bytes);
  g_ptr_array_unref(state->front);
  state->front = g_steal_pointer(&original);
}

/* An unmeasured candidate whose graph is one path, from the function's entry to its return. */
static Candidate *create_unmeasured(FunctionState *state, guint64 cfg_hash, double path_cycles) {
  Candidate *candidate = create_candidate(state, (Measurement){.bytes = 10});
  candidate->path_graph = g_new(PathGraph, 1);
  *candidate->path_graph = (PathGraph){cfg_hash, g_array_new(false, false, sizeof(Path))};
  g_array_append_vals(candidate->path_graph->paths, &(Path){.cycles = path_cycles}, 1);
  return candidate;
}

/* As a checkpoint stores it: 1000 cycles, of which 30 executions of a path take 20 each. */
static void add_path_profile(FunctionState *state, guint64 cfg_hash) {
  struct {
    guint64 cfg_hash;
    double bytes, cycles;
    float execution_count, path_cycles;
  } profile = {cfg_hash, 10, 1000, 30, 20};
  g_autoptr(Candidate) measured = create_unmeasured(state, cfg_hash, 20);
  g_autoptr(GBytes) bytes = g_bytes_new(&profile, sizeof profile);
  forecast_add_profile(measured, bytes);
}

static void test_forecasts(void) {
  g_autoptr(FunctionState) state = create_state();
  state_choose_candidate(state, insert_measured(state, 10, 1000, 0));
  add_path_profile(state, 7);
  g_autoptr(Candidate) faster = create_unmeasured(state, 7, 18);
  g_autoptr(Candidate) slower = create_unmeasured(state, 7, 21);
  g_autoptr(Candidate) unrolled = create_unmeasured(state, 7, 40);
  g_autoptr(Candidate) other_graph = create_unmeasured(state, 8, 21);
  g_assert_cmpfloat(candidate_get_cycles(faster), ==, 940);
  g_assert_cmpfloat(candidate_get_cycles(slower), ==, 1030);
  g_assert_true(candidate_needs_run(search->context, faster));
  g_assert_false(candidate_needs_run(search->context, slower));
  g_assert_true(candidate_needs_run(search->context, unrolled));
  g_assert_true(candidate_needs_run(search->context, other_graph));

  /* A forecast does not put a candidate on the front. */
  pareto_insert(search->context, faster);
  g_assert_true(pareto_find_cheapest(state, state->weights) == state->chosen);

  g_autoptr(Candidate) fastest = create_unmeasured(state, 7, 15);
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  g_ptr_array_add(pending, faster);
  g_ptr_array_add(pending, fastest);
  g_assert_true(schedule_defers_run(search->context, pending, 0));
  g_assert_false(schedule_defers_run(search->context, pending, 1));
}

static void test_path_profiles_are_bounded(void) {
  g_autoptr(FunctionState) state = create_state();
  add_path_profile(state, 1);
  add_path_profile(state, 1);
  g_assert_cmpuint(state->path_profiles->len, ==, 1);
  for (guint cfg_hash = 2; cfg_hash < 40; cfg_hash++) add_path_profile(state, cfg_hash);
  g_assert_cmpuint(state->path_profiles->len, ==, 16);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, group_free)
enum { CHILD_COUNT = 300 };

/* A group for `main`, with CHILD_COUNT children of its chosen sequence. */
static Group *breed_children(guint generation, guint stalled) {
  g_autoptr(GPtrArray) states = g_ptr_array_new();
  FunctionState *state = find_state(search->tuned, "main");
  g_ptr_array_add(states, state);
  Group *group = group_new(search->sequences, states);
  group->state.generation = generation;
  group->state.stalled = stalled;
  Chromosome parent = {state->chosen->sequence, state->chosen->active};
  g_array_append_val(group->population, parent);
  for (guint i = 0; i < CHILD_COUNT; i++) mutate_child(search->sequences, group, &parent, false);
  return group;
}

static void test_mutation_is_reproducible_and_valid(void) {
  g_autoptr(Group) first = breed_children(0, 0);
  g_autoptr(Group) second = breed_children(0, 0);
  const Sequence *parent = &g_array_index(first->population, Chromosome, 0).sequence;
  guint changed_count = 0;
  for (guint i = 0; i < CHILD_COUNT; i++) {
    const Sequence *child = &g_array_index(first->open, Chromosome, i).sequence;
    g_assert_cmpmem(child, sizeof *child, &g_array_index(second->open, Chromosome, i).sequence,
                    sizeof *child);
    g_autofree char *phases = sequence_phases_text(child);
    g_autofree char *options = sequence_options_text(child);
    Sequence parsed = {0};
    g_assert_true(sequence_parse_phases(&parsed, phases, nullptr) &&
                  sequence_parse_options(&parsed, options, nullptr));
    g_assert_cmpmem(child, sizeof *child, &parsed, sizeof parsed);
    changed_count += memcmp(child, parent, sizeof *child) != 0;
  }
  g_assert_cmpuint(changed_count, >, CHILD_COUNT * 3 / 4);
}

/* Adds a group that has gained to `voters`, whose chosen sequence has only the option `option`. */
static void add_voter(GPtrArray *voters, FunctionModule *function_module, guint option) {
  FunctionState *state = create_state();
  function_module_unref(state->function_module);
  state->function_module = function_module_ref(function_module);
  state_choose_candidate(state, insert_measured(state, 1000, 0, 0));
  sequence_set_option(&state->chosen->sequence, option, true);
  ir_edits_add(state->chosen->sequence.ir_edits, (IrEdit){IR_EDIT_SWAP, voters->len});
  g_autoptr(GPtrArray) members = OWNING_ARRAY(state_unref);
  g_ptr_array_add(members, state);
  Group *group = group_new(search->sequences, members);
  group->state.has_gained = true;
  g_ptr_array_add(voters, group);
}

static void test_winners_are_ranked_by_votes_and_tried_once(void) {
  FunctionModule *similar = find_state(search->tuned, "main")->function_module;
  FunctionModule *dissimilar = g_atomic_rc_box_new0(FunctionModule);
  dissimilar->instructions = 100 * similar->instructions;
  dissimilar->loops = g_array_new(false, false, sizeof(LoopInfo));
  g_autoptr(GPtrArray) voters = OWNING_ARRAY(group_free);
  add_voter(voters, similar, 0);
  add_voter(voters, similar, 4);
  ((Group *)voters->pdata[1])->state.has_gained = false;
  add_voter(voters, dissimilar, 3);
  add_voter(voters, similar, 2);
  add_voter(voters, similar, 1);
  add_voter(voters, similar, 1);
  function_module_unref(dissimilar);

  SequenceSearch sequences = *search->sequences;
  sequences.groups = voters;
  Group *group = voters->pdata[0];
  g_assert_cmpuint(winners_add_untried(&sequences, group, 2), ==, 2);
  g_assert_cmpuint(winners_add_untried(&sequences, group, 2), ==, 1);
  g_assert_cmpuint(winners_add_untried(&sequences, group, 2), ==, 0);
  for (guint i = 0; i < group->open->len; i++) {
    Sequence expected = {};
    sequence_set_option(&expected, i + 1, true);
    g_assert_true(sequence_equals(&g_array_index(group->open, Chromosome, i).sequence, &expected));
  }
}

static void test_ir_edits_start_late(void) {
  for (guint generation = 8; generation <= 32; generation += 24) {
    g_autoptr(Group) group = breed_children(generation, 0);
    guint edit_count = 0;
    FOR_ELEMENTS (Chromosome, child, group->open) {
      edit_count += ir_edits_count(child->sequence.ir_edits);
    }
    g_assert_cmpint(edit_count > 0, ==, generation > 8);
  }
}

static void test_only_executed_loops_are_mutated(void) {
  FunctionState *state = find_state(search->tuned, "main");
  const GArray *loops = state->function_module->loops;
  g_assert_cmpuint(loops->len, ==, 2);
  search->context->constraints.granularity = GRANULARITY_LOOP;
  profile_loops(search->evaluator);
  g_autoptr(Group) group = breed_children(0, 2);
  search->context->constraints.granularity = GRANULARITY_HYBRID;
  guint counts[2] = {0};
  FOR_ELEMENTS (Chromosome, child, group->open) {
    for (guint i = 0; i < loops->len; i++)
      counts[i] +=
          loop_genes_get(child->sequence.loops, g_array_index(loops, LoopInfo, i).name, false) != 0;
  }
  g_assert_cmpuint(counts[0], >, 0);
  g_assert_cmpuint(counts[1], ==, 0);
}

static guint select_bytes_within(const FunctionState *state, guint64 max_bytes) {
  g_autoptr(Selection) selection = select_within_limit(search->tuned, 1, max_bytes);
  g_assert_null(selection->baseline[0]);
  return ((const Candidate *)g_hash_table_lookup(selection->candidates, state))->measurement->bytes;
}

/* The point of 14 bytes lies above the front's convex hull, so no weight selects it. */
static void test_speed_for_a_function_takes_the_knee_within_the_byte_limit(void) {
  FunctionState *state = find_state(search->tuned, "main");
  gint64 cycles = state->chosen->measurement->cycles;
  g_autoptr(GPtrArray) original = g_steal_pointer(&state->front);
  state->front = OWNING_ARRAY(candidate_unref);
  insert_measured(state, 10, cycles, 0);
  insert_measured(state, 14, cycles * 9 / 10, 0);
  insert_measured(state, 20, cycles / 2, 0);
  insert_measured(state, 308, cycles / 2 * 984 / 1000, 0);
  g_autoptr(Selection) smallest = select_at_weight(search->tuned, 1);
  g_ptr_array_add(search->context->settings->objectives, g_strdup("main=speed"));
  state->weight = 0;

  g_assert_cmpuint(select_bytes_within(state, 0), ==, 20);
  g_assert_cmpuint(select_bytes_within(state, smallest->metrics.flash + 10), ==, 20);
  g_assert_cmpuint(select_bytes_within(state, smallest->metrics.flash + 9), ==, 14);
  g_assert_cmpuint(select_bytes_within(state, smallest->metrics.flash + 3), ==, 10);

  state->weight = -1;
  g_ptr_array_set_size(search->context->settings->objectives, 0);
  g_ptr_array_unref(state->front);
  state->front = g_steal_pointer(&original);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_autoptr(SearchFixture) fixture =
      fixture_new("volatile unsigned count = 200, zero, sink;\n"
                  "int main(void) {\n"
                  "  for (unsigned i = 0, n = count; i < n; i++) sink = sink * 33 + i;\n"
                  "  if (zero)\n"
                  "    for (unsigned i = 0, n = count; i < n; i++) sink = sink * 9 ^ i;\n"
                  "  return 0;\n"
                  "}\n",
                  "--cpu cortex-m4 --seed 1 --generations 1 --model none main.c");
  search = fixture->search;
  finish_planning(search);
  g_test_add_func("/objective/weights", test_weights_are_the_gradient_of_the_score);
  g_test_add_func("/objective/preference", test_the_objective);
  g_test_add_func("/pareto/dominance", test_the_front_holds_undominated_candidates);
  g_test_add_func("/pareto/pins", test_a_pin_moves_candidates_off_the_front_and_back);
  g_test_add_func("/selection/weight-and-limit",
                  test_selection_follows_the_weight_and_the_byte_limit);
  g_test_add_func("/costs/knee", test_speed_for_a_function_takes_the_knee_within_the_byte_limit);
  g_test_add_func("/forecast/cycles", test_forecasts);
  g_test_add_func("/forecast/eviction", test_path_profiles_are_bounded);
  g_test_add_func("/mutation/validity", test_mutation_is_reproducible_and_valid);
  g_test_add_func("/winners/votes", test_winners_are_ranked_by_votes_and_tried_once);
  g_test_add_func("/mutation/ir-edits", test_ir_edits_start_late);
  g_test_add_func("/mutation/loops", test_only_executed_loops_are_mutated);
  return g_test_run();
}
