/* Measures a recipe against today's sources. */
#pragma once

#include "engine/options/settings.h"
#include "engine/recipe/recipe.h"

/* Returns the report that docs/ci.md describes, without its checks. */
[[nodiscard]] json_t *verify_recipe(const Settings *settings, Recipe *recipe, GError **error);
