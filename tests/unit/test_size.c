/* Names in listings, the linker's reasons for a member, and size reports of damaged images. */
#include "engine/elf/demangle.h"
#include "engine/elf/object.h"
#include "engine/size/report.h"
#include "tests/unit/workspace.h"

static void test_only_mangled_names_change(void) {
  g_assert_cmpstr(demangle_symbol("_ZN6sensor4readEi"), ==, "sensor::read(int)");
  g_assert_cmpstr(demangle_symbol("f"), ==, "f"); /* the encoding of the type float */
  g_assert_cmpstr(demangle_symbol("_Z9short"), ==, "_Z9short");
}

static void test_listing_names_call_targets(Workspace *space [[maybe_unused]], const void *flags) {
  write_text("a.cc", "int far(int);\n"
                     "__attribute__((noipa)) static int near(int x) { return x * 3; }\n"
                     "extern \"C\" int caller(int x) { return far(near(x)); }\n");
  g_autofree char *command =
      g_strconcat("arm-none-eabi-gcc -mcpu=cortex-m3 -Os -c a.cc ", flags, nullptr);
  g_free(shell(command));
  g_autoptr(GBytes) object = file_read("a.o", nullptr);
  g_auto(GStrv) lines = object_disassemble(object, "caller");
  g_assert_true(g_strv_contains((const char *const *)lines, "bl near(int)"));
  g_assert_true(g_strv_contains((const char *const *)lines, "b.w far(int)"));
}

static LinkedImage link_image(const char *flags) {
  write_text("a.c", "volatile int counter = 1;\n"
                    "void _start(void) { for (;;) counter = 1000 / counter; }\n");
  g_autofree char *command =
      g_strconcat("arm-none-eabi-gcc -mcpu=cortex-m0 -Os -nostdlib -Wl,-n,-Map=a.map a.c -lgcc ",
                  flags, nullptr);
  g_free(shell(command));
  g_autofree char *map = file_read_text("a.map", G_MAXINT, nullptr);
  return (LinkedImage){file_read("a.out", nullptr), link_map_make_record(map, nullptr)};
}

static void test_member_from_the_command_line(Workspace *space [[maybe_unused]],
                                              const void *data [[maybe_unused]]) {
  g_auto(LinkedImage) image = link_image("-u __popcountsi2");
  g_autoptr(json_t) report = size_report_new(&image, nullptr, nullptr, nullptr);
  g_autoptr(GPtrArray) rows =
      size_rows_sort(json_object_get(report, "library_members"), MEMORY_FLASH);
  g_assert_cmpuint(rows->len, ==, 3);
  g_autofree char *chain = size_row_format_detail(rows->pdata[1]);
  g_assert_cmpstr(chain, ==, "(link command) > __popcountsi2");
}

static gint64 sum_flash(const json_t *rows) {
  gint64 sum = 0;
  for (size_t i = 0; i < json_array_size(rows); i++)
    sum += json_integer_at(json_array_get(rows, i), "flash");
  return sum;
}

/* Sets each word of the file to a large value in turn. */
static void test_damaged_image_adds_up(Workspace *space [[maybe_unused]],
                                       const void *data [[maybe_unused]]) {
  g_auto(LinkedImage) image = link_image("-Wl,--strip-debug");
  gsize size = g_bytes_get_size(image.elf);
  guint report_count = 0;
  for (gsize i = 0; i < size / sizeof(guint32); i++) {
    guint32 *words = g_memdup2(g_bytes_get_data(image.elf, nullptr), size);
    words[i] = 0xfffffff0;
    g_autoptr(GBytes) damaged = g_bytes_new_take(words, size);
    g_autoptr(json_t) report =
        size_report_new(&(LinkedImage){damaged, image.map}, nullptr, nullptr, nullptr);
    report_count += report != nullptr;
    g_assert_cmpint(sum_flash(json_object_get(report, "symbols")), ==,
                    json_integer_at(report, "flash"));
  }
  g_assert_cmpuint(report_count, >, 0);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/size/demangle", test_only_mangled_names_change);
  workspace_add("/size/listing/one-section", test_listing_names_call_targets, "");
  workspace_add("/size/listing/function-sections", test_listing_names_call_targets,
                "-ffunction-sections");
  workspace_add("/size/member-from-the-command-line", test_member_from_the_command_line, nullptr);
  workspace_add("/size/damaged-image", test_damaged_image_adds_up, nullptr);
  return g_test_run();
}
