/* The compiler of a search and whether it used LTO. Results of different scopes are not comparable,
 * and a recipe of one scope cannot start a search of another. */
#pragma once

#include "engine/base/json.h"
#include "engine/recipe/sequence.h"

typedef struct {
  Compiler compiler;
  bool lto;
} Scope;

/* From a `started` event, a summary or a history entry; null is allowed. One without a "compiler"
 * field is LLVM's. */
Scope scope_from_json(const json_t *search);

/* "llvm", "gcc", "gcc-lto" and so on. The caller frees the name. */
char *scope_get_name(Scope scope);

/* The name of a baseline for display: its flags, or "your build". */
const char *baseline_get_name(const json_t *baseline);

/* The compiler's version, which `search` holds under the compiler's name. */
const char *scope_get_version(const json_t *search);
