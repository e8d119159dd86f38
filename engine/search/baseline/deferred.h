/* The baselines that a search builds after its first result. They can become the comparison or
 * supply a module of the result, but change neither the unit of bytes nor the allowed symbols. */
#pragma once

#include "engine/search/baseline/baselines.h"

/* Under --time, it builds only as many as fit in a share of that time. */
[[nodiscard]] bool baselines_build_deferred(Baselines *baselines, GError **error);
