/* Lists the symbols of ELF objects in memory, and edits their section headers. */
#pragma once

#include <glib.h>

typedef struct {
  char *name;
  char *section; /* nullptr for a symbol that lies in none */
  bool defined, global, weak, function;
} ObjectSymbol;

/* An array of ObjectSymbol, which is empty for anything but an ELF file. */
GArray *object_symbols(GBytes *object);

/* A copy in which linkers ignore the sections that match one of the patterns. */
GBytes *object_without_sections(GBytes *object, const char *patterns);

/* A copy with one more section, which linkers ignore. Its `contents` begin at the end of `object`,
 * of which only the ELF header changes. */
[[nodiscard]] GBytes *object_with_excluded_section(GBytes *object, const char *name,
                                                   GBytes *contents, GError **error);

/* A copy in which the parts of a variable that LLVM has split keep its section's name. */
GBytes *object_with_whole_variables(GBytes *object);
