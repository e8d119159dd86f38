#include "cli/run.h"

#include "cli/print.h"
#include "cli/signals.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

static bool flush_output(GError **error) {
  return (fflush(stdout) == 0 && !ferror(stdout)) ||
         error_set(error, ERROR_FAILED, "cannot write the output: %s", g_strerror(errno));
}

int run_program(int argc, char **argv, bool (*dispatch)(char **words, GError **error)) {
  /* Numbers in recipes, JSON and messages never follow the locale. */
  (void)setlocale(LC_CTYPE, "");
  signals_prepare();
  g_autoptr(GError) error = nullptr;
  if (dispatch(argv + MIN(argc, 1), &error) && flush_output(&error)) return 0;
  print_progress("phaseview: %s", error->message);
  if (g_error_matches(error, PV_ERROR, ERROR_CHECK)) return 3;
  return g_error_matches(error, PV_ERROR, ERROR_USAGE) ? 2 : 1;
}

bool is_help_option(const char *word) { return word && patterns_match("--help --help-all", word); }
