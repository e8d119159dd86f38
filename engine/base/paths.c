/* The program finds its files from its own location: `libexec` and `share` lie beside it, in
 * the build directory and when installed (the command on the PATH is a link). */
#include "engine/base/paths.h"

#include "engine/base/error.h"

static const struct {
  const char *program, *package;
} tools[TOOL_COUNT] = {
    [TOOL_CLANG] = {"clang-22", "clang-22"},
    [TOOL_LLD] = {"ld.lld-22", "lld-22"},
    [TOOL_QEMU] = {"qemu-arm", "qemu-user"},
};

static char *beside_program(const char *folder, const char *name) {
  g_autofree char *program = g_file_read_link("/proc/self/exe", nullptr);
  g_autofree char *home = g_path_get_dirname(program);
  /* Helpers and unit tests lie one level down. */
  bool nested = g_str_has_suffix(home, "/libexec") || g_str_has_suffix(home, "/tests");
  g_autofree char *path = g_build_filename(home, nested ? ".." : ".", folder, name, nullptr);
  return g_canonicalize_filename(path, nullptr);
}

char *paths_data(const char *relative) { return beside_program("share", relative); }

char *paths_command(void) { return beside_program(".", "phaseview"); }

char *paths_libexec(const char *name) { return beside_program("libexec", name); }

char *paths_tool(Tool tool, GError **error) {
  /* Where the system's qemu takes no plugins, set-up builds one into libexec. */
  g_autofree char *own = paths_libexec(tools[tool].program);
  if (g_file_test(own, G_FILE_TEST_IS_EXECUTABLE)) return g_steal_pointer(&own);
  char *path = g_find_program_in_path(tools[tool].program);
  if (!path)
    error_set(error, ERROR_FAILED, "%s is not on the PATH; install the package %s",
              tools[tool].program, tools[tool].package);
  return path;
}
