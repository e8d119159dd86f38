/* Keeps functions that run from RAM independent of flash. */
#pragma once

#include "engine/search/baseline/baselines.h"

/* Returns a symbol that `compiled`, the code of the function `name` (interned), may call and that
 * the user's build does not call there, or null. */
const char *ram_check_callees(const ModuleInput *input, const ProgramModule *user, const char *name,
                              const ObjectFunction *compiled);

/* Whether no RAM function accesses flash in `object`, another build of a module of `user`. */
bool ram_accepts_object(const Program *user, guint module, const ModuleInput *input,
                        GBytes *object);

/* Removes from the baseline builds each object in which a RAM function would access flash. */
[[nodiscard]] bool ram_refuse_levels(Baselines *baselines, const GPtrArray *builds, GError **error);
