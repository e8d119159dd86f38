/* The recipe's text: what is written, what reads the same, and what is refused. */
#include "engine/base/scratch.h"
#include "engine/recipe/recipe.h"

#define GCC_HEADER "phaseview-recipe 2\ncpu cortex-m4\ngcc 12.2.1\n"
#define HEADER "phaseview-recipe 1\ncpu cortex-m4\nllvm 22.1.8\n"
#define FUNCTION HEADER "file a.c\nplan O2\nfunction f\n"

static const char clean[] = HEADER "\n"
                                   "file \"my dir/é.c\"\n"
                                   "  stock own -Os\n"
                                   "\n"
                                   "file src/a.c\n"
                                   "  stock clang -Oz\n"
                                   "  plan O2 merge-globals\n"
                                   "  fast fir\n"
                                   "  inline clamp in fir\n"
                                   "  no-inline report\n"
                                   "\n"
                                   "  function empty\n"
                                   "    phases\n"
                                   "\n"
                                   "  function fir\n"
                                   "    phases sroa licm unroll4\n"
                                   "    switches no-lsr loop1=unroll2\n";

static void assert_reads_as_clean(const char *text) {
  g_autoptr(Scratch) scratch = scratch_new(nullptr);
  g_autofree char *path = g_build_filename(scratch, "recipe", nullptr);
  g_assert_true(g_file_set_contents(path, text, -1, nullptr));
  g_autoptr(GError) error = nullptr;
  g_autoptr(Recipe) recipe = recipe_load(path, &error);
  g_assert_no_error(error);
  g_autofree char *written = recipe_text(recipe);
  g_assert_cmpstr(written, ==, clean);
}

static void test_round_trip(void) { assert_reads_as_clean(clean); }

static void test_as_users_type_it(void) {
  assert_reads_as_clean("\xEF\xBB\xBF# for the next release\r\n\r\n"
                        "Phaseview-Recipe\t1\r\nLLVM 22.1.8\r\nCPU   cortex-m4  \r\n"
                        "file \"src/a.c\" # the filter\r\n"
                        "\tplan merge-globals, o2\r\n"
                        "function fir\r\n"
                        "switches loop1=unroll2\r\nphases SROA,licm\r\n \r\nphases unroll4#hot\r\n"
                        "switches\u00A0no-lsr\r\n"
                        "function empty\rno-inline report\rINLINE clamp IN fir\rfast fir\r"
                        "stock Clang -oz\r\n"
                        "file \"my dir/\\303\\251.c\"\r\nstock own -Os");
}

static void test_any_name_survives(void) {
  static const char *const names[] = {"a b",   "#a",      "\"", "a\\", "a\nfile b",
                                      "\001f", "caf\xE9", "in", ""};
  for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autoptr(Recipe) recipe = recipe_new(names[i], "22");
    RecipeFile *file = recipe_file(recipe, names[i]);
    file->plan = plan_new();
    plan_choose(file->plan, DIRECTIVE_INLINE, names[i], names[i]);
    recipe_file_set(file, names[i], &(Sequence){0});
    g_autofree char *text = recipe_text(recipe);
    g_assert_true(g_utf8_validate(text, -1, nullptr));

    g_autoptr(Recipe) read = recipe_parse(text, "r", nullptr);
    g_assert_cmpstr(read->cpu, ==, names[i]);
    file = g_tree_lookup(read->files, names[i]);
    g_assert_nonnull(g_tree_lookup(file->functions, names[i]));
    g_assert_true(plan_has(file->plan, DIRECTIVE_INLINE, names[i], names[i]));
  }
}

static void test_format_2_round_trip(void) {
  static const char *const texts[] = {
      GCC_HEADER "\nlto added -Os\n  plan Os no-ipa-cp\n  source a.c\n  source \"b c.c\"\n"
                 "  inline g in f\n  size f 300 16\n\n  function f\n    phases skip-ccp2\n"
                 "    switches level=O2\n\nfile d.c\n  plan own\n  debug -Og\n",
      "phaseview-recipe 2\ncpu cortex-m4\nllvm 22\n\nfile a.c\n  stock clang -Oz\n  debug none\n"};
  for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(Recipe) recipe = recipe_parse(texts[i], "r", &error);
    g_assert_no_error(error);
    g_autofree char *text = recipe_text(recipe);
    g_assert_cmpstr(text, ==, texts[i]);
  }
}

static Recipe *create_recipe_with_long_lists(void) {
  Recipe *recipe = recipe_new_for(COMPILER_GCC, "cortex-m4", "12.2.1");
  RecipeFile *file = recipe_file(recipe, "a.c");
  file->plan = plan_new();
  for (guint i = 0; i < gcc_plan_option_count; i++) file->plan->options |= PLAN_GCC_OPTION(i);
  g_autofree char *name = g_strnfill(70, 'f'), *digits = g_strnfill(500, '9');
  plan_choose(file->plan, DIRECTIVE_INLINE, name, name);
  plan_choose(file->plan, DIRECTIVE_BRANCHES, name, digits);
  Sequence sequence = {.compiler = COMPILER_GCC};
  for (guint i = 0; i < 60; i++) {
    sequence_insert(&sequence, i, i);
    sequence_set_option(&sequence, i, true);
  }
  recipe_file_set(file, name, &sequence);
  return recipe;
}

static void test_long_lines_are_wrapped(void) {
  g_autoptr(Recipe) recipe = create_recipe_with_long_lists();
  g_autofree char *expected = recipe_text(recipe);
  RecipeFile *file = recipe_file(recipe, "a.c");
  g_tree_insert(file->function_comments, g_strnfill(70, 'f'), g_strnfill(40, 'c'));
  g_autofree char *commented = recipe_text(recipe);
  g_assert_nonnull(strstr(commented, "f\n    # ccc"));
  g_assert_false(g_regex_match_simple("^.{101}", commented, G_REGEX_MULTILINE, 0));

  g_autoptr(Recipe) read = recipe_parse(commented, "r", nullptr);
  const RecipeFile *read_file = recipe_file(read, "a.c");
  g_autofree char *name = g_strnfill(70, 'f'), *written = recipe_text(read);
  g_assert_cmpstr(written, ==, expected);
  g_assert_cmpuint(read_file->plan->options, ==, file->plan->options);
  g_assert_cmpstr(plan_branches(read_file->plan, name), ==, plan_branches(file->plan, name));
  g_assert_true(sequence_equals(g_tree_lookup(read_file->functions, name),
                                g_tree_lookup(file->functions, name)));
}

static void test_continuation_survives_blank_lines_and_comments(void) {
  g_autoptr(Recipe) recipe = recipe_parse(
      GCC_HEADER "file \"\\\\\"\r\nplan Os \\  # more\r\n\r\n no-ipa-cp\r\n", "r", nullptr);
  g_autofree char *text = recipe_text(recipe);
  g_assert_cmpstr(text, ==, GCC_HEADER "\nfile \"\\\\\"\n  plan Os no-ipa-cp\n");
}

static void assert_refused(const char *text, const char *pattern) {
  g_autoptr(GError) error = nullptr;
  g_assert_null(recipe_parse(text, "r", &error));
  if (!g_pattern_match_simple(pattern, error->message))
    g_test_fail_printf("'%s' does not match '%s'", error->message, pattern);
}

static void test_errors_name_the_line(void) {
  static const char *const cases[][2] = {
      {"", "r:1: this is not a recipe*"},
      {"\nint main(void);\n", "r:2: this is not a recipe*"},
      {"phaseview-recipe 3\n", "r:1: format 3 is from a newer*"},
      {"phaseview-recipe 1\nllvm 22\n", "r:2: *no 'cpu' line"},
      {FUNCTION "\r\nphases sroa lcim\n", "r:8: *'lcim'*'licm'*"},
      {FUNCTION "phases function(load)\n", "r:7: unknown phase*"},
      {FUNCTION "switches -load=x.so\n", "r:7: unknown option*"},
      {FUNCTION "phses sroa\n", "r:7: *did you mean 'phases'?"},
      {FUNCTION "function f\n", "r:7: function f is listed twice"},
      {FUNCTION "file a.c\n", "r:7: file a.c is listed twice"},
      {FUNCTION "plan Oz\n", "r:7: a.c has a plan already"},
      {FUNCTION "size f 12 -1\n", "r:7: '-1' is not a number of bytes"},
      {FUNCTION "phases sroa \\\n", "r:7: the last line ends in a backslash*"},
      {FUNCTION "inline f in g h\n", "r:7: expected 'inline FUNCTION [in CALLER]'"},
      {FUNCTION "debug -O2\n", "r:7: expected -O0, -Og or none*"},
      {GCC_HEADER "file a.c\nstock own\n", "r:5: 'stock' is only for*"},
      {GCC_HEADER "file a.c\nsource b.c\n", "r:5: 'source' needs an 'lto' line*"},
      {GCC_HEADER "file a.c\nplan Os\nfunction f\nphases sroa\n", "r:7: unknown phase*"},
      {FUNCTION "stock clang -O9\n", "r:7: '-O9' is not one of the levels*"},
      {FUNCTION "stock /bin/sh\n", "r:7: the compiler is 'clang' or 'own'*"},
      {FUNCTION "fast f in g\n", "r:7: expected 'fast FUNCTION'"},
      {FUNCTION "inline f in\n", "r:7: expected 'inline FUNCTION [in CALLER]'"},
      {HEADER "file my file.c\n", "r:4: *needs quotes"},
      {HEADER "file \"a.c\\\"\n", "r:4: *no closing quote"},
      {HEADER "function f\n", "r:4: 'function' needs a 'file' line*"},
      {HEADER "file a.c\nfunction f\n", "r:5: 'function' needs a 'plan' line*"},
      {FUNCTION "file b.c\nplan O2\nphases sroa\n", "r:9: 'phases' needs a 'function' line*"},
  };
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) assert_refused(cases[i][0], cases[i][1]);
}

static void test_limits(void) {
  g_autoptr(GString) text = g_string_new(FUNCTION);
  for (guint i = 0; i <= SEQUENCE_MAX; i++) g_string_append(text, "phases sroa\n");
  assert_refused(text->str, "r:247: *240*");
  g_autofree char *line = g_strnfill(1 << 20, 'x');
  assert_refused(line, "r:1: a line has at most*");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/recipe/round-trip", test_round_trip);
  g_test_add_func("/recipe/format-2-round-trip", test_format_2_round_trip);
  g_test_add_func("/recipe/as-users-type-it", test_as_users_type_it);
  g_test_add_func("/recipe/any-name-survives", test_any_name_survives);
  g_test_add_func("/recipe/errors-name-the-line", test_errors_name_the_line);
  g_test_add_func("/recipe/long-lines", test_long_lines_are_wrapped);
  g_test_add_func("/recipe/continuation", test_continuation_survives_blank_lines_and_comments);
  g_test_add_func("/recipe/limits", test_limits);
  return g_test_run();
}
