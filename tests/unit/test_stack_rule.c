/* The stack rule on assembled programs. A program is written as "NAME BYTES STEP...; ...", where a
 * step is a callee, ">callee" for a tail call, "&callee" for a load of its address, "*" for an
 * indirect call or "alloca". A name that begins with "s_" is static. */
#include "engine/search/baseline/stack_rule.h"
#include "tests/unit/workspace.h"

typedef struct {
  const char *name, *user, *tested;
  guint expected_excess;
} Case;

static const Case cases[] = {
    {"deeper", "main 8 a; a 16", "main 8 a; a 24", 8},
    {"shallow-chain-grows", "main 8 a b; a 16; b 64", "main 8 a b; a 56; b 64", 0},
    {"static-callee", "main 8 s_a; s_a 16", "main 8 s_a.isra.0; s_a.isra.0 40", 24},
    {"tail-call-lost", "main 8 >s_a; s_a 16", "main 8 s_a; s_a 16", 8},
    {"inlined-beside-a-call", "main 8 a b; a 64; b 64", "main 64 b; b 64", 56},
    {"addressed", "main 8 &s_a b; s_a 8; b 64", "main 8 &s_a.lto_priv.0 b; s_a.lto_priv.0 16; b 64",
     8},
    {"recursion-grows", "main 8 r; r 8 r a; a 64", "main 8 r; r 64 r", 56},
    {"recursion-kept", "main 8 r; r 8 r a; a 64", "main 8 r; r 8 r a; a 56", 0},
    {"recursion-merged", "main 8 r; r 8 q; q 16 r", "main 8 r; r 24 r", 0},
    {"recursion-merged-grows", "main 8 r; r 8 q a; q 16 r; a 64", "main 8 r; r 32 r", 8},
    {"recursion-starts-deeper", "main 8 r a; r 8 r; a 64", "main 32 r; r 8 r", 24},
    {"below-recursion", "main 8 r b; r 8 r a; a 8; b 64", "main 8 r b; r 8 r a; a 16; b 64", 8},
    {"recursive-function-inlined", "main 8 r a; a 16 q; q 8 r; r 8 q", "main 8 r a; a 24 r; r 16 r",
     0},
    {"recursive-function-inlined-deeper", "main 8 r a; a 16 q; q 8 r; r 8 q",
     "main 8 r a; a 32 r; r 16 r", 8},
    {"recursion-is-new", "main 8 r; r 16", "main 8 r; r 8 r", 8},
    {"indirect-deeper", "main 8 * a; a 64", "main 40 *", 32},
    {"indirect-made-direct", "main 8 * &s_a; s_a 64", "main 8 s_a; s_a 64", 0},
    {"indirect-made-direct-deeper", "main 8 * &s_a; s_a 64", "main 16 s_a; s_a 64", 8},
    {"library-call-made-direct", "main 8 * &free", "main 8 free", 0},
    {"library-call-made-direct-deeper", "main 8 * &free", "main 16 free", 8},
    {"indirect-inlined", "main 8 a b; a 16 *; b 64", "main 24 * b; b 48", 0},
    {"indirect-inlined-deeper", "main 8 a b; a 16 *; b 64", "main 32 *", 8},
    {"indirect-not-inlined", "main 16 * b; b 64", "main 16 s_a b; s_a 8 *; b 64", 8},
    {"indirect-beside-deeper-one", "main 8 a b; a 8 *; b 64 *", "main 8 a b; a 16 *; b 64 *", 8},
    {"dynamic", "main 8 a b; a 8 alloca; b 64", "main 8 a b; a 16 alloca; b 64", 8},
    {"library", "main 8 printf a; a 64", "main 40 printf", 32},
    {"helper", "main 8 memcpy a; a 64", "main 40 memcpy", 0},
};

static void append_step(GString *assembly, const char *step) {
  if (*step == '>')
    g_string_append_printf(assembly, "b %s\n", step + 1);
  else if (*step == '&')
    g_string_append_printf(assembly, "ldr r0, =%s\n", step + 1);
  else if (*step == '*')
    g_string_append(assembly, "blx r3\n");
  else if (g_str_equal(step, "alloca"))
    g_string_append(assembly, "mov r3, sp\nsubs r3, r3, r0\nmov sp, r3\n");
  else
    g_string_append_printf(assembly, "bl %s\n", step);
}

/* The literal looks like an indirect call in both instruction sets. */
static void append_function(GString *assembly, char **words) {
  const char *name = words[0];
  if (!g_str_has_prefix(name, "s_")) g_string_append_printf(assembly, ".global %s\n", name);
  g_string_append_printf(assembly, ".type %s, %%function\n%s:\n", name, name);
  for (char **step = words + 2; *step; step++) append_step(assembly, *step);
  g_string_append_printf(assembly, "bx lr\n.ltorg\n.word 0xe12fff33, 0x47984798\n.size %s, .-%s\n",
                         name, name);
}

static Program *assemble(const Context *context, const char *mode, const char *text) {
  static const FunctionMetrics live = {};
  g_autoptr(GString) assembly = g_string_new(nullptr);
  g_string_printf(assembly, ".syntax unified\n.%s\n", mode);
  g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  Program *program = program_new(context);
  program->modules->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_auto(GStrv) functions = g_strsplit(text, "; ", -1);
  for (char **function = functions; *function; function++) {
    g_auto(GStrv) words = g_strsplit(*function, " ", -1);
    append_function(assembly, words);
    g_hash_table_insert(frames, g_strdup(words[0]),
                        GSIZE_TO_POINTER(strtoul(words[1], nullptr, 10)));
    g_hash_table_insert(program->modules->by_name, g_strdup(words[0]), (void *)&live);
  }
  write_text("program.s", assembly->str);
  g_free(shell("arm-none-eabi-as -mcpu=cortex-a7 program.s -o program.o"));
  g_autoptr(GBytes) object = file_read("program.o", nullptr);
  program_set_module(program, 0, object, frames);
  return program;
}

static guint find_largest_excess(const Baselines *baselines, const Program *program) {
  g_autoptr(GPtrArray) violations = stack_find_violations(baselines, program);
  guint excess = 0;
  FOR_EACH (StackViolation, violation, violations) {
    excess = MAX(excess, violation->excess);
  }
  return excess;
}

static void check_case(const Case *test_case, const char *mode) {
  g_autoptr(GPtrArray) modules = g_ptr_array_new();
  g_ptr_array_set_size(modules, 1);
  Settings settings = {.compile_database = "."};
  g_autoptr(GPtrArray) no_flags = settings.cflags = g_ptr_array_new();
  Context context = {.settings = &settings,
                     .project = &(Project){.bare_metal = true},
                     .compiler = COMPILER_GCC,
                     .modules = modules};
  g_autoptr(Program) user = assemble(&context, mode, test_case->user);
  g_autoptr(Program) copy = assemble(&context, mode, test_case->user);
  g_autoptr(Program) tested = assemble(&context, mode, test_case->tested);
  Baselines baselines = {.context = &context, .user_build = user};
  g_assert_cmpuint(find_largest_excess(&baselines, copy), ==, 0);
  g_assert_cmpuint(find_largest_excess(&baselines, tested), ==, test_case->expected_excess);
  settings.stack_slack = test_case->expected_excess;
  g_assert_cmpuint(find_largest_excess(&baselines, tested), ==, 0);
}

static void test_case(Workspace *, const void *data) {
  check_case(data, "thumb");
  check_case(data, "arm");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = g_strconcat("/stack-rule/", cases[i].name, nullptr);
    workspace_add(path, test_case, &cases[i]);
  }
  return g_test_run();
}
