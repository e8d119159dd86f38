/* One source under plain options: which options it may take, and its compilation without the
 * plugin. One thread at a time may use a PlainSource. */
#pragma once

#include "engine/compiler/products.h"
#include "engine/flags/options.h"
#include "engine/project/source.h"

typedef struct {
  Source *source;
  char *fixed_reason; /* why it keeps the user's options, or null */
  bool has_hazard;    /* that reason is a function's code */
  char *level_reason; /* why a level that was tried does not apply to it, or null */

  /* Only for C and C++ that GCC compiles. */
  Emitted *machine_code; /* with the user's options and without LTO */
  GPtrArray
      *branchless;     /* the interned names of the functions without a conditional in the source */
  guint warning_count; /* with the user's options */

  GHashTable *level_safety; /* private */
  GQueue cache;             /* private */
} PlainSource;

PlainSource *plain_source_new(Source *source);
void plain_source_free(PlainSource *plain);

bool plain_source_is_gcc(const PlainSource *plain);

/* Whether the user's own command gives an LTO object. */
bool plain_source_has_user_lto(const PlainSource *plain);

/* The flags that follow the user's. `options` are the module's; null stands for the user's build.
 */
GStrv plain_source_list_flags(PlainSource *plain, const GArray *options);

/* Whether those flags give an LTO object. */
bool plain_source_uses_lto(const PlainSource *plain, const GArray *options);

/* Compiles with the null-terminated `flags`. The result's `warnings` are the compiler's, and it is
 * valid until a few more compilations of the source. */
const Emitted *plain_source_compile(PlainSource *plain, const char *const *flags, GError **error);
