/* Linking, running and checking through the machine's own interface. */
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/machine/machine.h"
#include "engine/machine/run/qemu.h"
#include "tests/unit/workspace.h"

#include <pthread.h>

typedef struct {
  Workspace *space;
  Cpu *cpu;
  Machine *machine;
} Bench;

static void bench_clear(Bench *bench) {
  machine_free(bench->machine);
  cpu_free(bench->cpu);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static Bench bench_open(Workspace *space, const char *cpu, const char *options) {
  Bench bench = {space, cpu_load(cpu, nullptr, nullptr), nullptr};
  g_assert_true(workspace_parse(space, "search", options));
  space->project = project_load(space->settings, cpu_target(bench.cpu), &space->error);
  g_assert_no_error(space->error);
  bench.machine = machine_new(bench.cpu, space->project, &space->error);
  g_assert_no_error(space->error);
  return bench;
}

/* Compiles the sources as they are now. */
static Image *try_link(const Bench *bench) {
  g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (guint i = 0; i < bench->space->project->sources->len; i++) {
    g_ptr_array_add(objects,
                    source_compile(workspace_source(bench->space, i), &(Baseline){.level = "-O1"},
                                   nullptr, &bench->space->error));
    g_assert_no_error(bench->space->error);
  }
  return machine_link(bench->machine, (GBytes **)objects->pdata, 10, &bench->space->error);
}

static Image *build(const Bench *bench) {
  Image *image = try_link(bench);
  g_assert_no_error(bench->space->error);
  return image;
}

static Profile *run(const Bench *bench, const Image *image, RunMode mode,
                    const Profile *reference) {
  Profile *profile = machine_run(bench->machine, image, mode, reference, &bench->space->error);
  g_assert_no_error(bench->space->error);
  return profile;
}

static guint find(const Image *image, guint source, const char *name) {
  for (guint i = 0; i < image->functions->len; i++) {
    const ImageFunction *function = &g_array_index(image->functions, ImageFunction, i);
    if (function->source == source && g_str_equal(function->name, name)) return i;
  }
  return G_MAXUINT;
}

static void test_attribution(Workspace *space, const void *cpu) {
  write_text("a/x.c", "static __attribute__((noinline)) int step(int n) { return n * 3; }\n"
                      "int other(int); int puts(const char *); int unused(void) { return 1; }\n"
                      "int main(int n, char **v) { puts(\"shared\"); return other(step(n)); }\n");
  write_text("b/x.c", "static __attribute__((noinline)) int step(int n) { return n * n % 7; }\n"
                      "int puts(const char *); volatile int table[25] = {5}, zeros[99];\n"
                      "int other(int n) { puts(\"shared\"); puts(\"own\");\n"
                      "  for (int i = 0; i < table[0]; i++) n = step(n + zeros[i]); return n; }\n");
  g_auto(Bench) bench = bench_open(space, cpu, "a/x.c b/x.c -- -ffunction-sections -fno-pie");
  g_autoptr(Image) image = build(&bench);
  g_autoptr(Profile) profile = run(&bench, image, RUN_PIPELINE, nullptr);
  g_assert_cmpuint(image->functions->len, ==, 4);
  g_assert_cmpuint(image->constants[0], ==, sizeof "shared");
  g_assert_cmpuint(image->constants[1], ==, sizeof "own" + 100);
  guint64 code = 0;
  for (guint i = 0; i < 4; i++) code += g_array_index(image->functions, ImageFunction, i).bytes;
  g_assert_cmpuint(image->code[0] + image->code[1], ==, code);
  g_assert_cmpuint(image->bytes, ==, code + 111 - 10);

  guint step = find(image, 1, "step");
  g_assert_cmpuint(profile->functions[find(image, 0, "step")].calls, ==, 1);
  g_assert_cmpuint(profile->functions[step].calls, ==, 5);
  g_assert_cmpuint(profile->calls->len, ==, 3);
  const CallCount *last = &g_array_index(profile->calls, CallCount, 2);
  g_assert_true(last->caller == find(image, 1, "other") && last->callee == step &&
                last->count == 5);

  g_autoptr(json_t) lines = profile_listing(profile, image, step);
  guint64 cycles = 0;
  for (size_t i = 0; i < json_array_size(lines); i++)
    cycles += json_integer_at(json_array_get(lines, i), "cycles");
  g_assert_cmpuint(cycles, ==, profile->functions[step].cycles);
  g_assert_cmpint(json_integer_at(json_array_get(lines, 0), "count"), ==, 5);
}

/* Of each kind that the linker merges, two pieces are kept and one is dropped. */
static void test_merged_constants(Workspace *space, const void *cpu) {
  write_text(
      "main.c",
      "const void *volatile kept;\n"
      "#define PIECES(a, b, c) static const int n##a[] = {a, 0, 0, 0}; kept = b; kept = c;\\\n"
      "  __builtin_memcpy((void *)kept, n##a, (unsigned)kept);\n"
      "void dropped(void) { PIECES(1, \"dropped\", L\"dropped\") }\n"
      "int main(void) { PIECES(2, \"\", L\"ab\") PIECES(0, \"abc\", L\"\") }\n");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_autoptr(Image) image = build(&bench);
  g_assert_cmpuint(image->constants[0], ==, 16 + 1 + 12 + 4 + 4);
}

/* GCC aligns strings to words when it optimizes for speed. The last string has no padding. */
static void test_merged_string_padding(Workspace *space, const void *cpu) {
  write_text("main.c",
             "#define STRING(name) \".p2align 2; \" #name \": .asciz \\\"\" #name \"\\\";\"\n"
             "__asm__(\".pushsection .rodata.str1.4,\\\"aMS\\\",%progbits,1;\"\n"
             "        STRING(x) STRING(y) STRING(z) \".popsection\");\n"
             "extern const char x[], y[], z[];\n"
             "const char *volatile kept;\n"
             "int main(void) { kept = x; kept = y; kept = z; }\n");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_autoptr(Image) image = build(&bench);
  g_assert_cmpuint(image->constants[0], ==, 4 + 4 + 2);
}

/* The long function crosses one of qemu's pages at another place in each build. */
static void test_layout_changes_nothing(Workspace *space, const void *cpu) {
  write_text("pad.c", "void pad(void) {}");
  write_text("work.c", "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
                       "#define X8(s) s s s s s s s s\n"
                       "void pad(void); volatile int v[4]; char text[301] = {X8(X8(\"abcd\"))};\n"
                       "int main(void) { pad(); X8(X8(X8(v[0] = v[1] > v[2] ? v[3] : 7;)))\n"
                       "  char *copy = malloc(400); memcpy(copy, text, 300 + v[1]);\n"
                       "  return printf(\"%s and more\\n\", copy); }\n");
  g_auto(Bench) bench = bench_open(space, cpu, "pad.c work.c -- -fdata-sections");
  guint64 first = 0;
  for (int size = 4; size < 40; size += 12) {
    g_autofree char *pad = g_strdup_printf(
        "void pad(void) { __asm__(\"b 1f; .space %d; 1: .pushsection .rodata..Lswitch.table.pad,"
        "\\\"aR\\\"; .space %d; .popsection\"); }",
        size, size - 1);
    write_text("pad.c", pad);
    g_autoptr(Image) image = build(&bench);
    g_autoptr(Profile) profile = run(&bench, image, RUN_PIPELINE, nullptr);
    guint64 cycles = profile->functions[find(image, 1, "main")].cycles;
    first = first ?: cycles;
    g_assert_cmpuint(cycles, ==, first);
  }
}

/* Six bytes repeat, so in one of three places a short instruction is followed by a long one that
 * crosses a page. */
static void test_instruction_across_pages(Workspace *space, const void *cpu) {
  write_text("main.c", "int main(void) { return 0; }");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c -- -mthumb");
  for (int before = 0; before < 3; before++) {
    g_autofree char *text = g_strdup_printf(
        "__attribute__((naked)) int main(void) { __asm__(\".rept %d; movs r0, 0; .endr;"
        ".rept 700; movs r0, 0; movw r1, 999; .endr; .rept %d; movs r0, 0; .endr; bx lr\"); }",
        before, 2 - before);
    write_text("main.c", text);
    g_autoptr(Image) image = build(&bench);
    g_autoptr(Profile) profile = run(&bench, image, RUN_PIPELINE, nullptr);
    g_assert_cmpuint(profile->functions[find(image, 0, "main")].cycles, ==, 2 + 1400 + 3);
  }
}

static void write_writer(const char *line, const char *file, const char *ending) {
  g_autofree char *text =
      g_strdup_printf("#include <stdio.h>\nvolatile int n; int main(void) { puts(\"same\\n%s\");\n"
                      "  FILE *f = fopen(\"%s\", \"w\"); %s; }",
                      line, file, ending);
  write_text("main.c", text);
}

static void test_mismatches(Workspace *space, const void *cpu) {
  static const char *const right = "fputs(\"a\", f); fclose(f); return 2";
  const struct {
    const char *line, *file, *ending, *message;
  } cases[] = {
      {"time 99\\nok", "out", right, nullptr},
      {"wrong", "out", right, "line 2:\n  expected: ok\n  got:      wrong"},
      {"ok", "other", right, "wrote or removed the file other"},
      {"ok", "out", "fputs(\"b\", f); fclose(f); return 2", "the file out differs at line 1"},
      {"ok", "out", "fputs(\"a\", f); fclose(f); return 0", "exit status is 0, not 2"},
      {"ok", "out", "while (n < 9000000) n++", "did not end"},
  };
  write_writer("ok\\ntime 1", "out", right);
  g_auto(Bench) bench = bench_open(space, cpu, "--ignore '^time [0-9]+$' main.c");
  g_autoptr(Image) baseline = build(&bench);
  g_autoptr(Profile) reference = run(&bench, baseline, RUN_WHOLE, nullptr);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    write_writer(cases[i].line, cases[i].file, cases[i].ending);
    g_autoptr(Image) image = build(&bench);
    g_autoptr(GError) error = nullptr;
    g_autoptr(Profile) profile = machine_run(bench.machine, image, RUN_PIPELINE, reference, &error);
    g_assert_true(!profile == !!cases[i].message);
    if (profile) continue;
    g_assert_error(error, PV_ERROR, ERROR_MISMATCH);
    assert_has(error->message, cases[i].message);
  }
}

static void test_link_errors(Workspace *space, const void *cpu) {
  write_text("main.c", "int helper(void) { return 0; }");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_assert_null(try_link(&bench));
  assert_has(space->error->message, "no main function");
  g_clear_error(&space->error);
  write_text("main.c", "int missing(void); int main(void) { return missing(); }");
  g_assert_null(try_link(&bench));
  assert_has(space->error->message, "undefined symbol: missing");
  assert_lacks(space->error->message, "scratch");
}

static void test_float_abi(Workspace *space, const void *flags) {
  write_text("main.c", "#include <math.h>\nvolatile float x = 2;\n"
                       "int main(void) { return powf(x, 5) + pow(x, 3); }");
  g_autofree char *options = g_strconcat("main.c -- ", flags, nullptr);
  g_auto(Bench) bench =
      bench_open(space, strstr(flags, "-marm") ? "cortex-a7" : "cortex-m4", options);
  g_autoptr(Image) image = build(&bench);
  g_autoptr(Profile) profile = run(&bench, image, RUN_PIPELINE, nullptr);
  g_assert_cmpint(profile_exit_status(profile, 0), ==, 40);
}

static void test_many_prices(Workspace *space, const void *cpu) {
  static const char *const changes[] = {"dcache.size=4K", "icache.size=1K", "btb.entries=2",
                                        "core.clock=800", "pipeline.issue_width=2"};
  enum { COUNT = G_N_ELEMENTS(changes) };
  write_text("main.c",
             "#include <stdio.h>\nvolatile int a[4096]; int main(void) {\n"
             "  for (int i = 0; i < 20000; i++) a[i * 8 % 4096]++; printf(\"%d\", a[0]); }");
  g_auto(Bench) bench = bench_open(space, cpu, "--args 1 --args 2 main.c");
  g_autoptr(Image) image = build(&bench);
  Cpu *cpus[COUNT];
  for (guint i = 0; i < COUNT; i++)
    cpus[i] = cpu_load(cpu, &(GPtrArray){(gpointer *)&changes[i], 1}, nullptr);
  CpuCost prices[COUNT];
  g_autoptr(Profile) all = machine_estimate_costs(bench.machine, image, nullptr, (const Cpu **)cpus,
                                                  COUNT, prices, nullptr);
  for (guint i = 0; i < COUNT; i++) {
    g_auto(Bench) alone = {space, cpus[i], machine_new(cpus[i], space->project, nullptr)};
    g_autoptr(Profile) profile = run(&alone, image, RUN_WHOLE, all);
    g_assert_cmpmem(&prices[i], sizeof *prices, &profile->price, sizeof *prices);
    g_assert_cmpuint(prices[i].cycles, !=, all->cycles);
  }
}

static void *cancel(void *machine) {
  machine_cancel(machine);
  return nullptr;
}

static void test_cancel(Workspace *space, const void *cpu) {
  write_text("main.c", "volatile int n; int main(void) { for (;;) n++; }");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_autoptr(Image) image = build(&bench);
  pthread_t thread;
  pthread_create(&thread, nullptr, cancel, bench.machine);
  g_assert_null(machine_run(bench.machine, image, RUN_WHOLE, nullptr, &space->error));
  g_assert_error(space->error, PV_ERROR, ERROR_STOPPED);
  pthread_join(thread, nullptr);
}

static void write_main(const char *statements) {
  g_autofree char *text =
      g_strdup_printf("#include <stdio.h>\nint main(void) { %s; return 0; }", statements);
  write_text("main.c", text);
}

static Profile *run_main(const Bench *bench, const char *statements, const Profile *reference) {
  write_main(statements);
  g_autoptr(Image) image = build(bench);
  return machine_run(bench->machine, image, RUN_PIPELINE, reference, &bench->space->error);
}

static void test_standard_error(Workspace *space, const void *cpu) {
  const char *first = "fputs(\"1\\n\", stderr)", *second = "fputs(\"2\\n\", stderr)";
  write_main(first);
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_autoptr(Profile) varying = run_main(&bench, first, nullptr);
  profile_free(run_main(&bench, second, varying));
  profile_probe_standard_error(varying, false);
  profile_free(run_main(&bench, second, varying));
  g_assert_no_error(space->error);
  g_autoptr(json_t) checks = machine_describe_checks(bench.machine, varying);
  g_assert_true(json_true_at(json_array_get(checks, 0), "stderr_varies"));
  g_assert_false(json_true_at(json_array_get(checks, 0), "checks_output"));

  g_autoptr(Profile) stable = run_main(&bench, first, nullptr);
  profile_probe_standard_error(stable, false);
  g_assert_null(run_main(&bench, second, stable));
  g_assert_error(space->error, PV_ERROR, ERROR_MISMATCH);
  assert_has(space->error->message, "standard error differs at line 1");
}

static void test_what_is_checked(Workspace *space, const void *cpu) {
  const struct {
    const char *statements;
    bool checks_output;
  } cases[] = {
      {"", false},
      {"puts(\"time 3\\n\")", false},
      {"puts(\"Usage: tool FILE\")", false},
      {"fputs(\"cannot open x\\n\", stderr); return 1", false},
      {"puts(\"usage: 40%\")", true},
      {"puts(\"3 differences\"); return 1", true},
      {"fputs(\"sum 3\\n\", stderr)", true},
      {"FILE *file = fopen(\"out\", \"w\"); fputs(\"3\", file); fclose(file)", true},
  };
  write_main("");
  g_auto(Bench) bench = bench_open(space, cpu, "--ignore '' --ignore ^time main.c");
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Profile) reference = run_main(&bench, cases[i].statements, nullptr);
    profile_probe_standard_error(reference, false);
    g_autoptr(json_t) checks = machine_describe_checks(bench.machine, reference);
    if (json_true_at(json_array_get(checks, 0), "checks_output") != cases[i].checks_output)
      g_test_fail_printf("wrong checks_output for: %s", cases[i].statements);
  }
}

static void test_universal_ignore_pattern(void) {
  for (char **text = (char *[]){".*", "^", ".", "time|", "\\S", nullptr}; *text; text++) {
    g_autoptr(GError) error = nullptr;
    g_assert_null(outcome_patterns(&(GPtrArray){(void **)text, 1}, &error));
    assert_has(error->message, "matches every line");
  }
}

static void test_coverage(Workspace *space, const void *cpu) {
  write_text("main.c", "__attribute__((naked, noinline)) void skip(void) {\n"
                       "  __asm__(\"b.n 1f; nop; nop; .short 0, 0; 1: bx lr\"); }\n"
                       "int main(void) { skip(); return 0; }");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_autoptr(Image) image = build(&bench);
  g_autoptr(Profile) profile = run(&bench, image, RUN_PIPELINE, nullptr);
  g_autofree Coverage *coverage = profile_measure_coverage(profile, image);
  g_assert_cmpuint(coverage[find(image, 0, "skip")].instruction_bytes, ==, 8);
  g_assert_cmpuint(coverage[find(image, 0, "skip")].executed_bytes, ==, 4);
}

static void test_alignment_fault(Workspace *space, const void *cpu) {
  write_main("");
  g_auto(Bench) bench = bench_open(space, cpu, "main.c");
  g_assert_null(run_main(
      &bench,
      "static int words[4]; __asm__(\"ldrex r1, [%0]\" :: \"r\"((char *)words + 2) : \"r1\")",
      nullptr));
  assert_has(space->error->message, "alignment");
  assert_lacks(space->error->message, "peripherals");
}

static void test_plugin_api_version(void) {
  g_assert_cmpint(qemu_get_plugin_api_version("8.2.10"), ==, 1);
  g_assert_cmpint(qemu_get_plugin_api_version("9.0.0"), ==, 2);
  g_assert_cmpint(qemu_get_plugin_api_version("11.0.3"), ==, 2);
  g_assert_cmpint(qemu_get_plugin_api_version("11.1.0"), ==, 7);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  workspace_add("/machine/attribution/bare-metal", test_attribution, "cortex-m4");
  workspace_add("/machine/attribution/linux", test_attribution, "cortex-a7");
  workspace_add("/machine/layout/bare-metal", test_layout_changes_nothing, "cortex-m4");
  workspace_add("/machine/layout/linux", test_layout_changes_nothing, "cortex-a7");
  workspace_add("/machine/across-pages", test_instruction_across_pages, "cortex-m4");
  workspace_add("/machine/merged-constants", test_merged_constants, "cortex-m4");
  workspace_add("/machine/merged-string-padding", test_merged_string_padding, "cortex-m4");
  workspace_add("/machine/mismatches", test_mismatches, "cortex-m3");
  workspace_add("/machine/link-errors", test_link_errors, "cortex-m7");
  workspace_add("/machine/float/soft", test_float_abi, "-mfloat-abi=soft");
  workspace_add("/machine/float/softfp", test_float_abi, "-mfloat-abi=softfp");
  workspace_add("/machine/float/linux-soft", test_float_abi, "-marm -mfloat-abi=soft");
  workspace_add("/machine/many-prices", test_many_prices, "xscale");
  workspace_add("/machine/cancel", test_cancel, "cortex-m33");
  workspace_add("/machine/standard-error", test_standard_error, "cortex-m3");
  workspace_add("/machine/what-is-checked", test_what_is_checked, "cortex-m3");
  workspace_add("/machine/coverage", test_coverage, "cortex-m3");
  workspace_add("/machine/alignment-fault", test_alignment_fault, "cortex-m3");
  g_test_add_func("/machine/universal-ignore-pattern", test_universal_ignore_pattern);
  g_test_add_func("/machine/plugin-api-version", test_plugin_api_version);
  return g_test_run();
}
