#include "engine/elf/demangle.h"

#include <glib.h>

/* The Itanium C++ ABI's demangler, from libsupc++. Its header is for C++ only. */
char *cxa_demangle(const char *mangled, char *buffer, size_t *length,
                   int *status) __asm__("__cxa_demangle");

const char *demangle_symbol(const char *symbol) {
  /* The demangler also takes types, and would turn a function `f` into "float". */
  if (!g_str_has_prefix(symbol, "_Z")) return symbol;
  int status = 0;
  g_autofree char *name = cxa_demangle(symbol, nullptr, nullptr, &status);
  return name ? g_intern_string(name) : symbol;
}
