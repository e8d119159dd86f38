/* Finding a project's files, and relinking them with the user's command. */
#include "engine/project/source.h"
#include "tests/unit/workspace.h"

#define GCC "arm-none-eabi-gcc -mcpu=cortex-m4 -Os -ffunction-sections "

static char *names_of(const Project *project) {
  GString *names = g_string_new(nullptr);
  for (guint i = 0; i < project->sources->len; i++) {
    const Source *source = project->sources->pdata[i];
    g_string_append_printf(names, "%s%s%s ", source->name, source->untuned_reason ? "!" : "",
                           source->in_workload ? "*" : "");
  }
  return g_strchomp(g_string_free(names, false));
}

/* A kept file is marked with !, and one in the workload with *. */
static void assert_sources(const Workspace *space, const char *expected) {
  g_autofree char *names = names_of(space->project);
  g_assert_cmpstr(names, ==, expected);
}

static void test_plain(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("my src/é.c", "const char *f(void) { return __FILE__; }\n"
                           "#if defined __OPTIMIZE__ || !defined __NO_INLINE__\n#error\n#endif\n");
  write_text("start.S", "nop\n");
  write_text("lib.a", "");
  workspace_load(space, "'my src/*.c' 'my src/é.c' start.S lib.a -- -lm");
  assert_sources(space, "my src/é.c* start.S!*");
  g_assert_cmpuint(space->project->link_extra->len, ==, 2);
  g_assert_true(workspace_source(space, 0)->function_sections);
  g_autoptr(GBytes) here = source_front_end(workspace_source(space, 0), nullptr);

  g_free(shell("mkdir moved && mv 'my src' moved"));
  g_assert_cmpint(chdir("moved"), ==, 0);
  workspace_load(space, "'my src/é.c'");
  g_autoptr(GBytes) there = source_front_end(workspace_source(space, 0), nullptr);
  g_assert_true(g_bytes_equal(here, there));
}

static void test_bad_input(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a.c", "int f(void) {\n  return x;\n}\n");
  write_text("notes.txt", "");
  workspace_refuses(space, "a.c", "a.c:2:10: error: use of undeclared identifier");
  workspace_refuses(space, "b.c", "there is no file b.c");
  workspace_refuses(space, "notes.txt", "notes.txt is not C");
  workspace_refuses(space, "", "name the C files");
  workspace_refuses(space, "a.c --objective-for f", "--objective-for f: write");
  workspace_refuses(space, "a.c --link 'cc a.o && touch x'", "--link takes one command");
  workspace_refuses(space, "-p .", "phaseview init --build");
  write_text("compile_commands.json", "[\n{\"file\" \"a.c\"}]");
  workspace_refuses(space, "-p .", "compile_commands.json:2: ");
  write_text("compile_commands.json", "[{\"file\": \"a.c\"}]");
  workspace_refuses(space, "-p .", "entry 1: it needs");
  write_database("a.c no-such-gcc -c a.c");
  workspace_refuses(space, "-p .", "cannot run no-such-gcc");
  write_text("loop.rsp", "@loop.rsp");
  write_database("a.c " GCC "@loop.rsp -c a.c");
  workspace_refuses(space, "-p .", "does loop.rsp name itself?");
}

static void test_database(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a/util.c", "int a = sizeof TEXT;");
  write_text("b/util.c", "int b;");
  write_text("start.S", "nop\n");
  write_text("ui.cpp", "class C {} c;");
  write_text("tool.c", "int main(void) {}");
  write_text("build/flags.rsp", "-mcpu=cortex-m3\r\n'-DTEXT=\"a b\"'\r\n");
  write_text(
      "build/compile_commands.json",
      "\xEF\xBB\xBF[{\"directory\": \".\", \"file\": \"../a/util.c\", \"arguments\": "
      "[\"/usr/bin/ccache\", \"arm-none-eabi-gcc\", \"@flags.rsp\", \"-c\", \"../a/util.c\"]},"
      "{\"directory\": \"../b\", \"file\": \"util.c\", \"command\": \"" GCC "-O0 -c util.c\"},"
      "{\"directory\": \"..\", \"file\": \"b/util.c\", \"command\": \"" GCC "-c b/util.c\"},"
      "{\"directory\": \"..\", \"file\": \"start.S\", \"command\": \"" GCC "-c start.S\"},"
      "{\"directory\": \"..\", \"file\": \"ui.cpp\", \"command\": \"" GCC "-c ui.cpp\"},"
      "{\"directory\": \"..\", \"file\": \"tool.c\", \"command\": \"gcc -c tool.c\"}]");
  workspace_load(space, "-p build --no-run");
  assert_sources(space, "a/util.c b/util.c start.S! ui.cpp!");
  g_assert_cmpstr(source_level(workspace_source(space, 1)), ==, "-O0");
  g_autofree char *cpu = project_cpu_name(space->settings, nullptr);
  g_assert_cmpstr(cpu, ==, "cortex-m3");
  g_autoptr(GBytes) object =
      source_compile(workspace_source(space, 3), &(Baseline){true, ""}, nullptr, nullptr);
  g_assert_nonnull(object);

  workspace_load(space, "-p build/compile_commands.json --no-run b/util.c");
  assert_sources(space, "b/util.c");
}

static void test_host_database(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a.c", "#ifndef __arm__\n#error\n#endif\nint a = N;");
  write_database("a.c gcc -m64 -DN=1 -fno-tree-sra -O2 -c a.c");
  workspace_load(space, "-p . --no-run");
  g_assert_false(workspace_source(space, 0)->external_compiler);
}

static void write_three_files(const char *level_of_c) {
  write_text("a.c", "int fir(int); int main(void) { return fir(1); }");
  write_text("dsp/b.c", "int gain(int); int fir(int x) { return gain(x); }");
  write_text("dsp/c.c", "int gain(int x) { return x * 3; }");
  g_autofree char *entries =
      g_strconcat("a.c " GCC "-c a.c\ndsp/b.c " GCC "-c dsp/b.c\ndsp/c.c " GCC, level_of_c,
                  " -c dsp/c.c", nullptr);
  write_database(entries);
}

static void test_own_level(Workspace *space, const void *data [[maybe_unused]]) {
  write_three_files("-O3");
  workspace_load(space, "-p . --no-run");
  assert_sources(space, "a.c dsp/b.c dsp/c.c!");
  g_assert_true(workspace_source(space, 2)->level_fixed);
  workspace_load(space, "-p . --no-run --objective-for gain=speed");
  assert_sources(space, "a.c dsp/b.c dsp/c.c");
}

static void test_objectives(Workspace *space, const void *data [[maybe_unused]]) {
  write_three_files("");
  workspace_load(space, "-p . --no-run --objective-for b.c:f*=speed --objective-for dsp=0.25");
  const Project *project = space->project;
  g_assert_cmpfloat(project_weight(project, workspace_source(space, 1), "fir"), ==, 0);
  g_assert_cmpfloat(project_weight(project, workspace_source(space, 2), "fir"), ==, 0.25);
  g_assert_cmpfloat(project_weight(project, workspace_source(space, 0), "main"), <, 0);
  g_assert_true(project_check_objectives(project, (const char *[]){"fir", nullptr}, nullptr));
  g_assert_false(project_check_objectives(project, (const char *[]){"main", nullptr}, nullptr));
}

static void test_no_break_spaces(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a.c", "_Static_assert(sizeof TEXT == 5); int get_zero(void) { return 0; }");
  write_database("a.c arm-none-eabi-gcc\u00a0-mcpu=cortex-m4\u00a0-Os "
                 "'-DTEXT=\\\"a\u00a0b\\\"' -c\u00a0a.c");
  workspace_load(space, "-p . --no-run");
  g_autofree char *command = g_strjoinv("|", workspace_source(space, 0)->command);
  g_assert_cmpstr(command, ==, "arm-none-eabi-gcc|-mcpu=cortex-m4|-Os|-DTEXT=\"a\u00a0b\"");
}

static void test_only_needed_entries(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a.c", "int get_zero(void) { return 0; }");
  write_database("other.c missing-gcc -c other.c\n"
                 "a.c arm-none-eabi-gcc -mcpu=cortex-m4 -Os -c a.c");
  workspace_load(space, "-p . --no-run a.c");
  g_assert_cmpuint(space->project->sources->len, ==, 1);
  workspace_refuses(space, "-p . a.c", "compiler for other.c: cannot run missing-gcc");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  workspace_add("/project/plain", test_plain, nullptr);
  workspace_add("/project/bad-input", test_bad_input, nullptr);
  workspace_add("/project/database", test_database, nullptr);
  workspace_add("/project/host-database", test_host_database, nullptr);
  workspace_add("/project/own-level", test_own_level, nullptr);
  workspace_add("/project/objectives", test_objectives, nullptr);
  workspace_add("/project/no-break-spaces", test_no_break_spaces, nullptr);
  workspace_add("/project/only-needed-entries", test_only_needed_entries, nullptr);
  return g_test_run();
}
