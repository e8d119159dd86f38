/* Compiles, runs and compares the baseline builds. */
#pragma once

#include "engine/search/baseline/baselines.h"

/* With `defers`, it builds only those of PRIORITY_INITIAL. */
[[nodiscard]] bool baselines_build(Baselines *baselines, bool defers, GError **error);

/* `batch` owns its Programs. Those that build move to the baselines. */
[[nodiscard]] bool baselines_add_builds(Baselines *baselines, GPtrArray *batch, GError **error);
