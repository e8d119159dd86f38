/* The predictor's arithmetic, on made-up models whose right answers are known. */
#include "engine/learn/information.h"
#include "engine/learn/neighbours.h"
#include "engine/learn/predict.h"
#include "engine/learn/shortlist/shortlist.h"

#include <math.h>

static void assert_tuning(Tuning tuning, const char *expected) {
  g_autofree char *text = tuning_text(space_get(COMPILER_LLVM), &tuning);
  g_assert_cmpstr(text, ==, expected);
}

static void test_every_change_reaches_the_sequence(void) {
  Sequence plain = tuning_sequence(space_get(COMPILER_LLVM), &(Tuning){0});
  for (guint i = 0; i < space_get(COMPILER_LLVM)->change_count; i++) {
    const Change *change = &space_get(COMPILER_LLVM)->changes[i];
    Tuning tuning = tuning_parse(space_get(COMPILER_LLVM), change->name);
    assert_tuning(tuning, change->name);
    Sequence changed = tuning_sequence(space_get(COMPILER_LLVM), &tuning);
    if (change->dimension != DIMENSION_INLINING)
      g_assert_true(memcmp(&changed, &plain, sizeof plain) != 0);
    /* A misspelt phase would only be left out. */
    if (change->dimension != DIMENSION_ORDER && !g_str_has_suffix(change->name, "=off"))
      g_assert_cmpuint(changed.length, ==, plain.length);
  }
}

static void test_configurations_are_real_cpus(void) {
  for (guint i = 0; i < 100; i++) {
    g_autoptr(GPtrArray) fields = configuration_fields(i);
    g_autoptr(GError) error = nullptr;
    g_autoptr(Cpu) cpu = cpu_load("xscale", fields, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(cpu_number(cpu, "icache.size"), <=, 128 << 10);
    g_assert_cmpuint(cpu_number(cpu, "core.clock"), <=, 600);
  }
}

/* The second feature's scale is a thousand times the first's, and must not show. */
static void test_neighbours(void) {
  static const double values[][2] = {{0, 0}, {2, 0}, {0, 2000}, {2, 2000}};
  g_autoptr(GPtrArray) points = g_ptr_array_new();
  for (guint i = 0; i < G_N_ELEMENTS(values); i++) g_ptr_array_add(points, (double *)values[i]);
  g_autoptr(GArray) found = neighbours_find(points, 2, values[3], 3, 1);
  const Neighbour *near = &g_array_index(found, Neighbour, 0);
  g_assert_cmpuint(found->len, ==, 3);
  g_assert_cmpuint(near[0].index, ==, 3);
  g_assert_cmpfloat_with_epsilon(near[0].weight, 1 / (1 + (2 * exp(-2))), 1e-9);
  g_assert_cmpfloat_with_epsilon(near[1].weight, near[2].weight, 1e-9);
  g_autoptr(GArray) partly = neighbours_find(points, 2, (double[]){NAN, 2000}, 2, 1);
  g_assert_cmpfloat_with_epsilon(g_array_index(partly, Neighbour, 0).weight, 0.5, 1e-9);
}

static void test_information(void) {
  enum { COUNT = 900 };
  double figures[COUNT];
  guint8 thirds[COUNT], deciding[COUNT], unrelated[COUNT], partial[COUNT];
  for (guint i = 0; i < COUNT; i++) {
    figures[i] = i;
    deciding[i] = i / (COUNT / 3);
    unrelated[i] = i % 2;
    partial[i] = i < COUNT / 3;
  }
  information_thirds(figures, COUNT, thirds);
  g_assert_cmpmem(thirds, COUNT, deciding, COUNT);
  g_assert_cmpfloat_with_epsilon(information_between(deciding, thirds, COUNT), 1, 1e-9);
  g_assert_cmpfloat(information_between(unrelated, thirds, COUNT), ==, 0);
  g_assert_cmpfloat_with_epsilon(information_between(partial, thirds, COUNT),
                                 1 - (2.0 / 3 * log(2) / log(3)), 1e-3);
  information_thirds((double[]){7, 2, 7, 2, 2}, 5, thirds);
  g_assert_cmpmem(thirds, 5, ((guint8[]){2, 0, 2, 0, 0}), 5);
}

/* One pair, at `place` in the first feature, whose best twentieth for speed has `fastest`. */
static void add_program(Predictor *predictor, const char *name, double place, const char *fastest) {
  Trained *program = predictor_add(predictor, name, name, "xscale");
  g_array_append_vals(program->pairs, &(PairFeatures){{place}}, 1);
  for (guint i = 0; i < 40; i++) {
    Sampled *sample = trained_add_sample(program, i);
    sample->tuning = tuning_parse(space_get(COMPILER_LLVM), i < 2   ? fastest
                                                            : i < 4 ? "inlining=Oz"
                                                                    : "no-cgp");
    sample->cycles[0] = 1 + (i / 100.0);
    sample->bytes = i == 2 || i == 3 ? 0.5 : 1;
  }
}

static void test_the_mode_of_the_nearest_pairs(void) {
  g_autoptr(Predictor) predictor = predictor_new(COMPILER_LLVM);
  add_program(predictor, "near", 1, "unrolling=unroll4 no-lsr");
  add_program(predictor, "middle", 5, "unrolling=off");
  add_program(predictor, "far", 10, "unrolling=unroll8");
  PairFeatures features = {{0}};
  Knowledge all = {predictor, nullptr, -1};
  assert_tuning(predict_program(all, &features, 0), "unrolling=unroll4 no-lsr");
  assert_tuning(predict_program(all, &features, 1), "inlining=Oz");
  assert_tuning(predict_program((Knowledge){predictor, "near", -1}, &features, 0), "unrolling=off");
  assert_tuning(predict_program((Knowledge){predictor, nullptr, 0}, &features, 0), "");
}

/* Sequence 1 nearly equals sequence 0, and sequence 2 helps the function that those do not. */
static void test_shortlist_is_a_portfolio(void) {
  static const Outcome outcomes[][4] = {{{800}, {810}, {1100}, {500, .grows_frame = true}},
                                        {{1200}, {1200}, {900}, {0}}};
  g_autoptr(ShortlistModel) model = g_new0(ShortlistModel, 1);
  OutcomeTable *table = shortlist_model_get_table(model, COMPILER_GCC, GOAL_SIZE);
  for (guint i = 0; i < 4; i++) g_array_append_vals(table->pool, &(Sequence){.length = i}, 1);
  g_ptr_array_add(table->programs, g_strdup("0 program"));
  for (guint i = 0; i < G_N_ELEMENTS(outcomes); i++)
    memcpy(outcome_table_add_function(table)->outcomes, outcomes[i], sizeof outcomes[i]);
  static const struct {
    ShortlistRequest request;
    const char *expected;
  } cases[] = {
      {{1, true, 4}, "02"}, {{1, false, 4}, "32"}, {{1, true, 1}, "0"}, {{1, true, 4, 0.06}, "0"}};
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GArray) shortlist = select_shortlist(table, &(CodeFeatures){}, cases[i].request);
    char indexes[5] = {};
    for (guint n = 0; n < shortlist->len; n++)
      indexes[n] = (char)('0' + g_array_index(shortlist, Sequence, n).length);
    g_assert_cmpstr(indexes, ==, cases[i].expected);
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/learn/changes", test_every_change_reaches_the_sequence);
  g_test_add_func("/learn/configurations", test_configurations_are_real_cpus);
  g_test_add_func("/learn/neighbours", test_neighbours);
  g_test_add_func("/learn/information", test_information);
  g_test_add_func("/learn/program", test_the_mode_of_the_nearest_pairs);
  g_test_add_func("/learn/shortlist", test_shortlist_is_a_portfolio);
  return g_test_run();
}
