/* The one error domain. A message says what failed, on which file, and what to do next. */
#pragma once

#include <glib.h>

#define PV_ERROR (error_quark())

typedef enum {
  ERROR_FAILED,    /* exit status 1 */
  ERROR_USAGE,     /* exit status 2 */
  ERROR_MISMATCH,  /* a program crashed, overran a limit or differed from the reference */
  ERROR_STOPPED,   /* the user asked to stop before the work was done */
  ERROR_CHECK,     /* exit status 3: the work was done, and its result breaks a limit */
  ERROR_NO_PLUGIN, /* the user's GCC cannot take phaseview's plugin */
} ErrorCode;

GQuark error_quark(void);

/* Sets `error` and returns FALSE, so that a caller can `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
