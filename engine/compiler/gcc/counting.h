/* The build that counts a module's branches. */
#pragma once

#include "engine/compiler/products.h"

/* Any thread may call it. */
Counting *gcc_instrument_branches(const ModuleInput *input, GError **error);
