/* Turns a selection into a measured program. */
#pragma once

#include "engine/search/result/verifier.h"

/* Emits the selection's tuned modules as `phaseview cc` does, then links, runs and checks it. */
Program *emit_selection(Verifier *verifier, const Selection *selection, GError **error);

/* The same, with the entries of `recipe` for the tuned modules. */
Program *emit_recipe(Verifier *verifier, const Selection *selection, Recipe *recipe,
                     GError **error);
