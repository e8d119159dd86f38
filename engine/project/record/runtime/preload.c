/* LD_PRELOAD puts this library into every process of the user's build. It acts at the start of a
 * compiler, and not at an exec call, so it does not matter how the build finds or spawns one. */
#include "engine/project/record/runtime/protocol.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char tool_pattern[] =
    "@(?(*-)@(gcc|g++|cc|c++|clang|clang++|ld|ld.*)?(-[0-9]*)|ccache|sccache|distcc|icecc|"
    "buildcache|phaseview)";

/* glibc passes the program's arguments to constructors. */
[[gnu::constructor]] static void intercept_tool(int argc, char **argv) {
  const char *helper = getenv(RECORD_HELPER_VARIABLE);
  if (!helper || argc < 1 || fnmatch(tool_pattern, basename(argv[0]), FNM_EXTMATCH) != 0) return;
  char **arguments = (char **)calloc(argc + 3, sizeof *arguments);
  if (!arguments) abort();
  arguments[0] = (char *)helper;
  arguments[1] = (char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
  memcpy((void *)(arguments + 2), (void *)argv, argc * sizeof *argv);
  execv(helper, arguments);
  perror(helper);
  _exit(127);
}
