/* Compiles the modules of baseline builds. */
#pragma once

#include "engine/search/baseline/baselines.h"

/* `builds` is a batch of the baselines. The first batch also reads the modules' inputs. A module
 * that fails at a level which the search can do without is left without an object. */
[[nodiscard]] bool baselines_compile(Baselines *baselines, const GPtrArray *builds, GError **error);
