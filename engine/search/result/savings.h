/* The comments that let a recipe be reviewed without the store. */
#pragma once

#include "engine/search/result/verifier.h"

/* Gives each entry and each listed function of `recipe` a comment with its change from the
 * comparison build to `result`, which was built with that recipe. */
void recipe_add_savings(Recipe *recipe, const TunedProgram *tuned, const Result *result);
