/* The names that symbols and sections have while a module is split into functions. */
#pragma once

#include <glib.h>

/* The suffix of a static's symbol. It keeps LLVM from taking a static `puts` for the library's, and
 * tells the joiner to make the symbol local again. No C identifier begins with a digit, so it
 * differs from `function.variable`, clang's name for a function's own static. */
#define PROMOTED_SUFFIX ".0pv"

/* LLVM aligns `.text` to four bytes whatever it holds, which would pad every other Thumb function.
 * So a function goes into ".text.PREFIX.", which the joiner reads as `.text`. */
#define TEXT_PREFIX "phaseview"

/* The value of `symbol` in `table`, or else of the symbol that it is derived from by suffixes. */
static inline void *symbol_look_up_origin(GHashTable *table, const char *symbol) {
  g_autofree char *name = g_strdup(symbol);
  while (!g_hash_table_contains(table, name) && strchr(name, '.')) *strrchr(name, '.') = '\0';
  return g_hash_table_lookup(table, name);
}

/* Returns `symbol` without PROMOTED_SUFFIX. The caller frees it. */
static inline char *symbol_get_plain_name(const char *symbol) {
  gsize length = strlen(symbol);
  if (g_str_has_suffix(symbol, PROMOTED_SUFFIX)) length -= strlen(PROMOTED_SUFFIX);
  return g_strndup(symbol, length);
}
