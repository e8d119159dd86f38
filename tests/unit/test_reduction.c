/* The reduction of a result's sequences, and the recipe that it gives, with both compilers. */
#include "engine/search/inspect.h"
#include "engine/search/measure/evaluate.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/pareto.h"
#include "engine/search/result/publish.h"
#include "tests/unit/search_fixture.h"

static const char PROGRAM[] =
    "volatile int count = 20;\n"
    "#define KEEP __attribute__((noinline))\n"
    "KEEP int get_count(void) { return count; }\n"
    "KEEP int mix(int n) { int s = 0; for (int i = 0; i < n; i++) s += i ^ s; return s; }\n"
    "KEEP int fold(int s) { for (int i = 0; i < 4; i++) s = s * count + i; return s; }\n"
    "int discarded(int n) { return mix(n) * fold(n); }\n"
    "int main(void) { return fold(mix(get_count())) & 63; }\n";

typedef struct {
  const char *options;
  const char *phases, *switches; /* a sequence with decisions that change nothing */
  const char *pinned_phase;      /* one of those */
  const char *needed_decision;   /* it makes `fold` faster and larger */
} Subject;

static const Subject GCC_SUBJECT = {
    "--compiler gcc --pin main:tailr main.c -- -Os -g", "skip-slp1 tailr skip-strlen1",
    "level=O3 no-tree-tail-merge anchor-range=32", "tailr", "level=O3"};
static const Subject LLVM_SUBJECT = {
    "--compiler llvm --pin main:mem2reg main.c -- -Os -g",
    "minsize sroa mem2reg instcombine loop-rotate sroa unroll4 adce", "no-machine-cse", "mem2reg",
    "unroll4"};

/* Makes the subject's sequence the function's only candidate. */
static Candidate *force_sequence(Search *search, const char *name, const Subject *subject) {
  FunctionState *state = find_state(search->tuned, name);
  Sequence sequence = {.compiler = search->context->compiler};
  g_assert_true(sequence_parse_phases(&sequence, subject->phases, nullptr));
  g_assert_true(sequence_parse_options(&sequence, subject->switches, nullptr));
  g_autoptr(GPtrArray) candidates = OWNING_ARRAY(candidate_unref);
  g_ptr_array_add(candidates, candidate_new(search->context, state, &sequence));
  g_assert_true(evaluate_candidates(search->evaluator, candidates, true, nullptr));
  g_ptr_array_set_size(state->front, 0);
  pareto_insert(search->context, candidates->pdata[0]);
  state_choose_candidate(state, candidates->pdata[0]);
  return state->chosen;
}

static SearchFixture *create_fixture(const Subject *subject) {
  g_autofree char *options =
      g_strconcat("--cpu cortex-m4 --objective size --stack-slack 4096 --without inlining ",
                  subject->options, nullptr);
  SearchFixture *fixture = fixture_new(PROGRAM, options);
  finish_planning(fixture->search);
  static const char *const names[] = {"get_count", "mix", "fold", "main"};
  for (guint i = 0; i < G_N_ELEMENTS(names); i++)
    force_sequence(fixture->search, names[i], subject);
  return fixture;
}

static guint64 get_result_hash(const Search *search) {
  ObjectCode *code = object_code_new(search->verifier->result->tuned->modules[0].object);
  guint64 hash = code->hash;
  object_code_free(code);
  return hash;
}

/* Publishes an intermediate and then the final result, and returns the latter's recipe. */
static Recipe *reduce_without_changing_code(Search *search) {
  g_assert_true(publish_result(search->verifier, false, nullptr, nullptr));
  guint64 expected_hash = get_result_hash(search);
  g_assert_nonnull(strstr(search->verifier->result->recipe, "function get_count"));
  g_assert_true(publish_result(search->verifier, true, nullptr, nullptr));
  g_assert_cmphex(get_result_hash(search), ==, expected_hash);
  return recipe_parse(search->verifier->result->recipe, "result", nullptr);
}

static const Sequence *find_sequence(Recipe *recipe, const char *name) {
  return g_tree_lookup(recipe_file(recipe, "main.c")->functions, name);
}

static guint64 compile_to_hash(const FunctionState *state, const Sequence *sequence) {
  g_autoptr(Compiled) compiled = state_compile(state, sequence, 0, nullptr);
  return compiled->code->hash;
}

static void assert_every_decision_is_needed(const FunctionState *state, const Sequence *sequence) {
  guint64 hash = compile_to_hash(state, sequence);
  g_assert_cmpuint(sequence_count_decisions(sequence), >, 0);
  for (guint i = 0; i < sequence_count_decisions(sequence); i++) {
    Sequence without = *sequence;
    sequence_remove_decision(&without, i);
    g_assert_cmphex(compile_to_hash(state, &without), !=, hash);
  }
}

static void assert_comment_gives_growth(const Result *result, const char *name) {
  guint before = program_find_function(result->comparison_build, 0, name)->bytes;
  guint after = program_find_function(result->tuned, 0, name)->bytes;
  g_autofree char *expected =
      g_strdup_printf("function %s  # adds %u to %u bytes", name, after - before, before);
  g_assert_nonnull(strstr(result->recipe, expected));
}

static void store_savings(Event *event, void *savings) {
  if (event->kind == EVENT_INSPECTION)
    *(json_t **)savings = json_incref(json_object_get(event->data, "savings"));
  event_free(event);
}

/* The needed decision costs bytes, and the pinned phase changes nothing. */
static void assert_inspection_gives_savings(SearchFixture *fixture, const Subject *subject) {
  json_auto_t *savings = nullptr;
  fixture->runtime.sink = store_savings;
  fixture->runtime.sink_data = &savings;
  json_auto_t *command =
      json_pack("{si ss ss sb}", "id", find_state(fixture->search->tuned, "fold")->function->id,
                "phases", subject->phases, "switches", subject->switches, "savings", true);
  g_assert_true(steer_inspect(fixture->search, command, nullptr));
  json_auto_t *by_name = json_object();
  for (size_t i = 0; i < json_array_size(savings); i++)
    json_object_set(by_name, json_text_at(json_array_get(savings, i), "name"),
                    json_array_get(savings, i));
  const json_t *needed = json_object_get(by_name, subject->needed_decision);
  g_assert_cmpint(json_integer_at(needed, "bytes"), <, 0);
  g_assert_cmpint(json_integer_at(needed, "cycles"), >, 0);
  const json_t *unneeded = json_object_get(by_name, subject->pinned_phase);
  g_assert_true(json_is_false(json_object_get(unneeded, "changes_code")));
}

static void test_recipe_has_only_needed_decisions(const void *data) {
  const Subject *subject = data;
  g_autoptr(SearchFixture) fixture = create_fixture(subject);
  Search *search = fixture->search;
  g_autoptr(Recipe) recipe = reduce_without_changing_code(search);
  g_assert_null(find_sequence(recipe, "discarded"));
  g_assert_null(find_sequence(recipe, "get_count"));
  assert_every_decision_is_needed(find_state(search->tuned, "fold"), find_sequence(recipe, "fold"));
  g_autofree char *main_phases = sequence_phases_text(find_sequence(recipe, "main"));
  g_assert_nonnull(strstr(main_phases, subject->pinned_phase));
  assert_comment_gives_growth(search->verifier->result, "fold");
  g_assert_null(strstr(search->verifier->result->recipe, "not fully reduced"));
  assert_inspection_gives_savings(fixture, subject);
}

/* The planted hash makes the default sequence seem to give the code of `fold`, as the lack of
 * -fipa-ra can. */
static void test_complete_build_restores_a_changed_function(void) {
  g_autoptr(SearchFixture) fixture = create_fixture(&GCC_SUBJECT);
  const FunctionState *state = find_state(fixture->search->tuned, "fold");
  Sequence expected = candidate_trim_sequence(fixture->search->context, state->chosen);
  state->chosen->measurement->code = compile_to_hash(state, &(Sequence){.compiler = COMPILER_GCC});
  g_autoptr(Recipe) recipe = reduce_without_changing_code(fixture->search);
  g_assert_true(sequence_equals(find_sequence(recipe, "fold"), &expected));
  g_assert_null(find_sequence(recipe, "get_count"));
  g_assert_nonnull(strstr(fixture->search->verifier->result->recipe, "not fully reduced"));
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_data_func("/reduction/gcc", &GCC_SUBJECT, test_recipe_has_only_needed_decisions);
  g_test_add_data_func("/reduction/llvm", &LLVM_SUBJECT, test_recipe_has_only_needed_decisions);
  g_test_add_func("/reduction/complete-build", test_complete_build_restores_a_changed_function);
  return g_test_run();
}
