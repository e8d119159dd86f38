/* The `phaseview` executable. A build starts it once for each file, and loading the libraries of
 * the store, the explorer and the disassembler would take a fifth of a small file's compile time.
 * So it holds only `cc`, and executes libexec/phaseview for `cc --predict` and every other
 * command. */
#include "cli/commands.h"
#include "cli/run.h"
#include "engine/base/error.h"
#include "engine/base/paths.h"

#include <errno.h>
#include <unistd.h>

static bool dispatch(char **words, GError **error) {
  if (!g_strcmp0(words[0], "cc") && !is_help_option(words[1]) &&
      g_strcmp0(words[1], "--predict") != 0)
    return command_cc(words + 1, nullptr, error);
  g_autofree char *program = paths_libexec("phaseview");
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, "phaseview");
  g_strv_builder_addv(builder, (const char **)words);
  g_auto(GStrv) argv = g_strv_builder_end(builder);
  execv(program, argv);
  return error_set(error, ERROR_FAILED, "cannot run %s: %s; install phaseview again", program,
                   g_strerror(errno));
}

int main(int argc, char **argv) { return run_program(argc, argv, dispatch); }
