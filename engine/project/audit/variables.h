/* The variables of the object that the user's GCC compiles from a source. */
#pragma once

#include "engine/project/source.h"

/* An array of VARIABLE_TYPE for the build at `level`, or at the user's own level for "". */
[[nodiscard]] GVariant *variables_read(const Source *source, const char *level, GError **error);

/* The key of a variable of `expected` that has another placement or less alignment in `actual`, or
 * null. Unless `requires_all`, a variable outside the named sections may be absent. */
const char *variables_find_changed(GVariant *expected, GVariant *actual, bool requires_all);
