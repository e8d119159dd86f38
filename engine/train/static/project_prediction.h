/* `predict --static`: predicts for every source of a project, with no link and no run. */
#pragma once

#include "engine/base/json.h"
#include "engine/options/settings.h"
#include "engine/recipe/recipe.h"

/* `report` receives `cpu`, `method`, the number of tuned `functions`, the `bytes` and
 * `baseline_bytes` of the objects, and the names of the sources that are `left` to their flags. */
Recipe *predict_project(const Settings *settings, json_t **report, GError **error);
