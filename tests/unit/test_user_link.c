/* Relinks with the user's command, against the real linkers. */
#include "engine/base/each.h"
#include "engine/elf/edit.h"
#include "engine/machine/link/link.h"
#include "engine/machine/link/user_link.h"
#include "engine/project/link_line.h"
#include "engine/project/link_script.h"
#include "tests/unit/workspace.h"

#define GCC "arm-none-eabi-gcc -mcpu=cortex-m4 -Os -ffunction-sections "

static const char script[] =
    "MEMORY { RAM : ORIGIN = 0x20000000, LENGTH = 1K\n"
    "         FLASH : ORIGIN = 0x08000000, LENGTH = %d }\n"
    "ENTRY(start)\n"
    "SECTIONS { .text : { main.o(.text*) *(.text.helper .rodata*) } > FLASH\n"
    "           .data : { *(.text.flasher .data*) } > RAM AT> FLASH\n"
    "           .bss : { *(.bss*) } > RAM }\n";

static GPtrArray *compile_sources(const Workspace *space, const char *flag) {
  GPtrArray *objects = OWNING_ARRAY(g_bytes_unref);
  FOR_EACH (Source, source, space->project->sources) {
    g_autofree char *command = g_strdup_printf(GCC "%s -c %s -o new.obj", flag ?: "", source->name);
    g_free(shell(command));
    g_ptr_array_add(objects, file_read("new.obj", nullptr));
    unlink("new.obj");
  }
  return objects;
}

static void load_firmware(Workspace *space, int flash, const char *command) {
  g_autofree char *text = g_strdup_printf(script, flash);
  write_text("link.ld", text);
  g_autofree char *options = g_strdup_printf("-p . --no-run --link \"%s\"", command);
  workspace_load(space, options);
}

static UserImage *link_firmware(Workspace *space, int flash, const char *command) {
  load_firmware(space, flash, command);
  g_autoptr(GPtrArray) objects = compile_sources(space, nullptr);
  return user_link(space->project, (GBytes **)objects->pdata, &space->error);
}

static void write_firmware(void) {
  write_text("main.c", "int helper(int), flasher(int); const char table[300] = {1};\n"
                       "int start(int i) { return helper(table[i]) + flasher(i); }\n"
                       "int unused(void) { return 7; }");
  write_text("x/util.c", "int helper(int x) { return x * 5; }");
  write_text("y/util.c", "int count = 1; int flasher(int x) { return count += x; }");
  write_text("test.c", "int main(void) {}");
  write_database("main.c " GCC "-c main.c -o main.o\nx/util.c " GCC "-c x/util.c -o x/util.o\n"
                 "y/util.c " GCC "-c y/util.c -o y/util.o\ntest.c " GCC "-c test.c -o test.o");
  g_free(shell("for f in main x/util y/util; do " GCC "-c $f.c -o $f.o; done;"
               "ar qcs libutil.a x/util.o y/util.o; ar qcsT libthin.a x/util.o y/util.o"));
  write_text("objects.rsp", "x/util.o\n'y/util.o'\n");
  write_text("scripts/included.ld", "/* INCLUDE other.ld */ INCLUDE link.ld\n");
  write_text("scripts/inputs.ld", "INPUT(x/util.o , ../y/util.o)\n");
  write_text("scripts/group.ld", "SEARCH_DIR(.) GROUP(-lutil)\nINCLUDE \"included.ld\"\n");
}

#define LIST_FILES "find . -type f ! -name link.ld -printf '%p %T@\\n' | sort"
#define LINK GCC "-nostartfiles -Wl,--gc-sections,-Map=fw.map -o fw.elf "

static void test_user_link(Workspace *space, const void *command) {
  write_firmware();
  g_autofree char *before = shell(LIST_FILES);
  g_autoptr(UserImage) image = link_firmware(space, 256, command);
  g_assert_no_error(space->error);
  g_assert_cmpuint(space->project->sources->len, ==, 3);
  g_autofree char *after = shell(LIST_FILES);
  g_assert_cmpstr(before, ==, after);

  g_assert_cmpuint(image->capacity, ==, 256);
  g_autofree char *real = g_strdup_printf("! (LC_ALL=C; %s) 2>&1", (const char *)command);
  g_autofree char *diagnostics = shell(real);
  g_autofree char *excess = g_strdup_printf("overflowed by %d bytes", (int)image->flash - 256);
  assert_has(diagnostics, excess);
  g_assert_true(user_image_keeps(image, 0, "start"));
  g_assert_false(user_image_keeps(image, 0, "unused"));
  g_assert_false(user_image_in_ram(image, 1, "helper"));
  g_assert_true(user_image_in_ram(image, 2, "flasher"));
  g_assert_cmpuint(image->constants[0], ==, 300);
  g_assert_cmpuint(image->constants[2], ==, 4);
  g_assert_cmpuint(image->code[1], ==, 6);
}

static void test_link_errors(Workspace *space, const void *data [[maybe_unused]]) {
  write_firmware();
  g_assert_null(link_firmware(space, 256, LINK "-T link.ld main.o x/util.o"));
  assert_has(space->error->message, " main.o: in function");
  assert_has(space->error->message, "undefined reference to `flasher'");
  write_text("x/util.c", "char big[2000]; int helper(int x) { return big[x]++; }");
  g_assert_null(link_firmware(space, 4096, LINK "-T link.ld main.o ?/util.o"));
  assert_has(space->error->message, "region `RAM' overflowed");
}

static void test_capacity(Workspace *space, const void *data [[maybe_unused]]) {
  write_firmware();
  g_autoptr(UserImage) image = link_firmware(space, 4096, LINK "-T link.ld main.o ?/util.o");
  g_assert_cmpuint(image->capacity, ==, 4096);
}

#define LTO_FLAGS                                                                                  \
  (const char *[]) { "-flto", "-flto-partition=none", nullptr }

static bool defines_function(GBytes *object, const char *name) {
  g_autoptr(GArray) symbols = object_symbols(object);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols)
    if (symbol->function && symbol->section && g_str_equal(symbol->name, name)) return true;
  return false;
}

static void test_lto_object(Workspace *space, const void *data [[maybe_unused]]) {
  write_firmware();
  load_firmware(space, 4096,
                LINK "-T link.ld main.o -L. -lutil -Wl,-u,helper -save-temps=cwd -fstack-usage "
                     "-dumpdir x/ -Wa,-mthumb,-adhl=fw.lst -fdump-ipa-all -fopt-info-all=fw.opt "
                     "-fcallgraph-info -time=fw.time");
  g_autofree char *before = shell(LIST_FILES);
  g_autoptr(GPtrArray) objects = compile_sources(space, "-flto");
  g_autoptr(GBytes) merged = nullptr;
  LinkOverrides overrides = {LTO_FLAGS, .lto_source = 1, .lto_object = &merged};
  g_autoptr(UserImage) image =
      user_link_with(space->project, (GBytes **)objects->pdata, &overrides, &space->error);
  g_assert_no_error(space->error);
  g_autofree char *after = shell(LIST_FILES);
  g_assert_cmpstr(before, ==, after);
  g_assert_true(user_image_keeps(image, 1, "start"));
  g_assert_false(defines_function(merged, "unused"));
  g_assert_cmpuint(image->constants[1], ==, 304);
  g_assert_cmpuint(image->code[0], ==, 0);

  g_autoptr(StagedLink) staged =
      user_link_stage(space->project, (GBytes **)objects->pdata, LTO_FLAGS, nullptr);
  g_autoptr(GBytes) again = staged_link_compile_lto(staged, nullptr, &space->error);
  g_assert_no_error(space->error);
  g_assert_true(defines_function(again, "start"));

  /* The merged object replaces a member of the archive. */
  overrides = (LinkOverrides){.lto_source = 1};
  g_autoptr(UserImage) relinked = user_link_with(
      space->project, (GBytes *[]){nullptr, merged, nullptr}, &overrides, &space->error);
  g_assert_no_error(space->error);
  g_assert_cmpuint(relinked->flash, ==, image->flash);
  g_assert_cmpuint(relinked->code[1], ==, image->code[1]);
}

static void test_resolution(Workspace *space, const void *data [[maybe_unused]]) {
  write_text("a.c", "int twice(int); int unused(void) { return 1; }\n"
                    "int main(int count, char **words) { return twice(count); }");
  write_text("b.c", "int twice(int x) { return 2 * x; }");
  workspace_load(space, "a.c b.c");
  g_autoptr(GPtrArray) objects = compile_sources(space, "-flto");
  g_auto(GStrv) driver = nullptr;
  g_shell_parse_argv(GCC, nullptr, &driver, nullptr);
  g_autoptr(StagedLink) staged = link_stage_resolution(space->project, (GBytes **)objects->pdata,
                                                       (const char **)driver, LTO_FLAGS, nullptr);
  g_autoptr(GBytes) merged = staged_link_compile_lto(staged, nullptr, &space->error);
  g_assert_no_error(space->error);
  g_assert_true(defines_function(merged, "main"));
  g_assert_false(defines_function(merged, "unused"));
  g_assert_false(defines_function(merged, "twice"));
}

/* Each case is the file pattern that puts y/util.c's code in RAM, and the inputs. */
static void test_file_patterns(Workspace *space, const void *data [[maybe_unused]]) {
  static const char *const cases[][2] = {{"y/util.o", "?/util.o"},
                                         {"y/*.o", "?/util.o"},
                                         {"*y/util.o", "?/util.o"},
                                         {"y/libram.a:*", "x/util.o -Ly -lram"}};
  write_firmware();
  g_free(shell("ar qcs y/libram.a y/util.o"));
  for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *sections =
        g_strdup_printf("ENTRY(start) SECTIONS {\n"
                        "  .data 0x20000000 : AT(0x1000) { %s(.text*) *.o(.data*) }\n"
                        "  .text 0 : AT(0) { *(.text* .rodata*) } }\n",
                        cases[i][0]);
    write_text("scripts/sections.ld", sections);
    write_text("top.ld", "INPUT(main.o) INCLUDE sections.ld");
    g_autofree char *command = g_strconcat(LINK "-Lscripts -Wl,-T,top.ld ", cases[i][1], nullptr);
    g_autoptr(UserImage) image = link_firmware(space, 0, command);
    g_assert_no_error(space->error);
    g_assert_true(user_image_in_ram(image, 2, "flasher"));
    g_assert_false(user_image_in_ram(image, 1, "helper"));
    for (guint source = 0; source < 3; source++)
      g_assert_cmpint(
          link_line_names_object(space->project->link_line, workspace_source(space, source)), ==,
          source == 2);
  }
}

static void assert_placed_symbols(const char *text, const char *expected) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  link_script_add_placed_symbols(text, builder);
  g_auto(GStrv) patterns = g_strv_builder_end(builder);
  g_autofree char *actual = g_strjoinv(" ", patterns);
  g_assert_cmpstr(actual, ==, expected);
}

static void test_placed_symbols(void) {
  assert_placed_symbols(".text : { *(.text .text.*) *(.rodata*) } .bss : { *(.bss*) }", "");
  assert_placed_symbols(".a : { KEEP(*(.text.reset)) *(.data.dma_* .bss.*_keep) }",
                        "reset dma_* *_keep");
  assert_placed_symbols(".bss : { *(.bss.*) } size = SIZEOF(.bss);", "*");
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  workspace_add("/user-link/objects", test_user_link, LINK "-Tlink.ld main.o ?/util.o");
  workspace_add("/user-link/archive", test_user_link,
                ": && " LINK "-Wl,-T,link.ld main.o -L. -lutil && :");
  workspace_add("/user-link/thin-archive", test_user_link,
                "cd . && " LINK "-T link.ld main.o libthin.a");
  workspace_add("/user-link/lld", test_user_link,
                "ld.lld-22 --gc-sections -T link.ld main.o libutil.a -o fw.elf");
  g_test_add_func("/user-link/placed-symbols", test_placed_symbols);
  workspace_add("/user-link/errors", test_link_errors, nullptr);
  workspace_add("/user-link/capacity", test_capacity, nullptr);
  workspace_add("/user-link/separate-values", test_user_link,
                LINK "-Xlinker --script -Xlinker link.ld main.o -Wl,-L,. -l util");
  workspace_add("/user-link/forwarded-objects", test_user_link,
                LINK "-T link.ld -Xlinker main.o -Wl,@objects.rsp");
  workspace_add("/user-link/whole-archive", test_user_link,
                LINK "-T link.ld main.o -Wl,--whole-archive,libutil.a,--no-whole-archive");
  workspace_add("/user-link/repeated-library", test_user_link,
                LINK "-T link.ld -L. -lutil main.o -Wl,--start-group -l:libutil.a -Wl,--end-group");
  workspace_add("/user-link/implicit-script", test_user_link,
                LINK "-T link.ld main.o scripts/inputs.ld");
  workspace_add("/user-link/script-group", test_user_link, LINK "main.o -Lscripts -Tgroup.ld");
  workspace_add("/user-link/lld-included-memory", test_user_link,
                "ld.lld-22 --gc-sections -T scripts/included.ld main.o libutil.a -o fw.elf "
                "--why-extract=fw.why --reproduce fw.tar --time-trace=fw.json");
  workspace_add("/user-link/side-outputs", test_user_link,
                LINK "-T link.ld main.o ?/util.o -Xlinker --out-imp -Xlinker fw.lib -Wl,-o,fw.out "
                     "-Wl,--Map -Wl,fw.map -Wl,-dependency-file,fw.ld.d -MD -MF fw.d");
  workspace_add("/user-link/lto-object", test_lto_object, nullptr);
  workspace_add("/user-link/resolution", test_resolution, nullptr);
  workspace_add("/user-link/file-patterns", test_file_patterns, nullptr);
  return g_test_run();
}
