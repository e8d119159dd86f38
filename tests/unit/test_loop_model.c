/* The model of loops, on samples that the tests make up: clusters, votes and the file. */
#include "engine/base/each.h"
#include "engine/base/paths.h"
#include "engine/learn/loop_predict.h"
#include "tests/unit/workspace.h"

enum { UNROLL2 = 1, UNROLL4 = 2 }; /* among the trained sets */

static LoopInfo loop_of(guint number, guint loads) {
  return (LoopInfo){{0, number}, {[LOOP_LOADS] = loads, [LOOP_INSTRUCTIONS] = 10}};
}

/* Only `set` changes the loop's cycles. */
static void add_sample(LoopModel *model, guint loads, guint set, guint cycles) {
  LoopSample sample = {.share = 1000 - model->samples->len, .baseline = 950};
  memcpy(sample.features, loop_of(1, loads).features, sizeof sample.features);
  for (guint i = 0; i < model->sets->len; i++) sample.cycles[i] = i == set ? cycles : LOOP_WHOLE;
  g_array_append_val(model->samples, sample);
}

static int cluster_at(const LoopModel *model, guint loads) {
  return loop_cluster_of(model, loop_of(1, loads).features);
}

static void test_clusters(void) {
  g_autoptr(LoopModel) model = loop_model_new("cortex-m4");
  add_sample(model, 40, UNROLL2, 800);
  add_sample(model, 30, UNROLL2, 700);  /* agrees */
  add_sample(model, 500, UNROLL2, 960); /* beats no options, but not stock */
  loop_clusters_make(model);
  g_assert_cmpuint(model->clusters->len, ==, 1);
  for (guint loads = 0; loads < 600; loads++)
    g_assert_cmpint(cluster_at(model, loads), ==, loads >= 20 && loads <= 80 ? 0 : LOOP_NO_CLUSTER);

  /* Each now pushes the other's bound halfway in: 80 to 60, and 35 to 53. */
  add_sample(model, 70, UNROLL4, 800);
  loop_clusters_make(model);
  const int wanted[][2] = {
      {20, 0}, {52, 0},  {53, LOOP_SEVERAL_CLUSTERS}, {60, LOOP_SEVERAL_CLUSTERS},
      {61, 1}, {140, 1}, {141, LOOP_NO_CLUSTER}};
  for (guint i = 0; i < G_N_ELEMENTS(wanted); i++)
    g_assert_cmpint(cluster_at(model, wanted[i][0]), ==, wanted[i][1]);
}

static void save_model(void) {
  g_autoptr(LoopModel) model = loop_model_new("cortex-m4");
  g_ptr_array_add(model->programs, g_strdup("0 made up"));
  add_sample(model, 4, UNROLL2, 800);
  add_sample(model, 40, UNROLL4, 800);
  loop_clusters_make(model);
  g_assert_true(loop_model_save(model, "a.model", nullptr));
}

/* f has three small loops, which lose to its large one, and one that matches nothing. The small
 * loops of g win there, and lose to f. */
static char *predict(Workspace *space, const char *options) {
  const guint loads[][5] = {{4, 4, 4, 40, 900}, {4, 8}};
  FunctionModule function_modules[] = {{.name = "f"}, {.name = "g"}};
  g_autoptr(GPtrArray) list = g_ptr_array_new();
  for (guint i = 0; i < 2; i++) {
    function_modules[i].loops = g_array_new(false, false, sizeof(LoopInfo));
    for (guint n = 0; n < 5 && loads[i][n]; n++)
      g_array_append_vals(function_modules[i].loops, (LoopInfo[]){loop_of(n + 1, loads[i][n])}, 1);
    g_ptr_array_add(list, &function_modules[i]);
  }
  g_assert_true(workspace_parse(space, "predict", options));
  g_autoptr(LoopPredictor) predictor = loop_predictor_new(space->settings, "cortex-m4", nullptr);
  g_autoptr(Recipe) recipe = recipe_new("", "");
  LoopFile file = {&(Outline){list}, recipe_file(recipe, "a.c")};
  loop_predict(predictor, &file, 1);
  static const Sequence plain;
  GString *counts = g_string_new(nullptr);
  FOR_EACH (FunctionModule, function_module, list) {
    const Sequence *sequence =
        g_tree_lookup(file.recipe->functions, function_module->name) ?: &plain;
    FOR_ELEMENTS (LoopInfo, loop, function_module->loops) {
      g_autofree char *text = loop_options_text(loop_genes_get(sequence->loops, loop->name, true));
      g_string_append_c(counts, g_str_equal(text, LOOP_NO_OPTIONS) ? '-' : text[strlen("unroll")]);
    }
    g_array_unref(function_module->loops);
  }
  return g_string_free(counts, false);
}

static void test_scopes(Workspace *space, const void *data [[maybe_unused]]) {
  static const char *const cases[][2] = {
      {"--model a.model --algorithm paper", "2224-22"},
      {"--model a.model --algorithm paper --granularity function", "4444422"},
      {"--model a.model --algorithm paper --granularity program", "4444444"},
      {"--model none", "-------"},
  };
  save_model();
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *counts = predict(space, cases[i][0]);
    g_assert_cmpstr(counts, ==, cases[i][1]);
  }
}

static void test_file(Workspace *space, const void *data [[maybe_unused]]) {
  save_model();
  g_free(
      shell("{ printf '\\357\\273\\277\\r\\n'; sed 's/$/ \\r/; s/^set/SET/' a.model; } >b.model"));
  g_autoptr(LoopModel) model = loop_model_load("b.model", &space->error);
  g_assert_no_error(space->error);
  g_assert_true(loop_model_save(model, "b.model", nullptr));
  g_free(shell("cmp a.model b.model"));

  static const char *const damages[][2] = {
      {"1s/2/3/", "b.model:1: format 3"},
      {"3s/$/ code=small/", "b.model:3: the option code=small is for single functions"},
      {"4s/set .*/set -O3/", "b.model:4: unknown loop option"},
      {"/^program/d", "a loop before any program"},
      {"/^loop/s/ [0-9]*$//", "whole numbers"},
      {"/^loop/s/ 950/ 99999999999/", "whole numbers"},
      {"s/^cluster [0-9]*/cluster 31/", "there is no set 31"},
      {"$s/.*/set unroll3/", "before the first program"},
      {"d", "names no CPU"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(damages); i++) {
    g_autofree char *command = g_strdup_printf("sed '%s' a.model >b.model", damages[i][0]);
    g_free(shell(command));
    g_assert_null(loop_model_load("b.model", &space->error));
    assert_has(space->error->message, damages[i][1]);
    g_clear_error(&space->error);
  }
}

static void test_shipped(void) {
  const char *cpus[] = {"cortex-m4", "cortex-a7"};
  for (guint i = 0; i < G_N_ELEMENTS(cpus); i++) {
    g_autofree char *path = loop_model_shipped(cpus[i]);
    g_autoptr(LoopModel) model = loop_model_load(path, nullptr);
    g_assert_cmpstr(model->cpu, ==, cpus[i]);
    g_autoptr(GArray) stored = g_array_copy(model->clusters);
    loop_clusters_make(model);
    g_assert_cmpmem(stored->data, stored->len * sizeof(LoopCluster), model->clusters->data,
                    model->clusters->len * sizeof(LoopCluster));
    FOR_EACH (char, program, model->programs) {
      g_autofree char *name =
          g_strdup_printf("tests/bench/programs/%s.ini", strchr(program, ' ') + 1);
      g_autofree char *description = paths_data(name);
      g_autofree char *text = file_read_text(description, G_MAXINT, nullptr);
      assert_has(text, "set = training");
    }
  }
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/loop-model/clusters", test_clusters);
  g_test_add_func("/loop-model/shipped", test_shipped);
  workspace_add("/loop-model/scopes", test_scopes, nullptr);
  workspace_add("/loop-model/file", test_file, nullptr);
  return g_test_run();
}
