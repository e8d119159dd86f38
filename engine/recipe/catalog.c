#include "engine/recipe/catalog.h"

#include "engine/base/text.h"

#include <pthread.h>

static Catalog catalogs[COMPILER_COUNT];

/* Exact name -> index + 1. `phaseview cc` looks up every word of a recipe for each source. */
static GHashTable *phase_indexes[COMPILER_COUNT], *option_indexes[COMPILER_COUNT];

static void index_names(Compiler compiler) {
  const Catalog *catalog = &catalogs[compiler];
  phase_indexes[compiler] = g_hash_table_new(g_str_hash, g_str_equal);
  option_indexes[compiler] = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < catalog->phase_count; i++)
    g_hash_table_insert(phase_indexes[compiler], (char *)catalog->phases[i].name,
                        GUINT_TO_POINTER(i + 1));
  for (guint i = 0; i < catalog->option_count; i++)
    g_hash_table_insert(option_indexes[compiler], (char *)catalog->options[i].name,
                        GUINT_TO_POINTER(i + 1));
}

static void initialize_catalogs(void) {
  catalogs[COMPILER_LLVM] = llvm_make_catalog();
  catalogs[COMPILER_GCC] = gcc_make_catalog();
  for (Compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) index_names(compiler);
}

const Catalog *catalog_get(Compiler compiler) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize_catalogs);
  return &catalogs[compiler];
}

int catalog_find_compiler(const char *name, GError **error) {
  return text_find_row("compiler", catalog_get(0), sizeof(Catalog), COMPILER_COUNT, name, error);
}

int catalog_find_phase(Compiler compiler, const char *name, GError **error) {
  const Catalog *catalog = catalog_get(compiler);
  int index = GPOINTER_TO_INT(g_hash_table_lookup(phase_indexes[compiler], name)) - 1;
  if (index >= 0) return index;
  return text_find_row("phase", catalog->phases, sizeof(Phase), catalog->phase_count, name, error);
}

int catalog_find_option(Compiler compiler, const char *name, GError **error) {
  const Catalog *catalog = catalog_get(compiler);
  int index = GPOINTER_TO_INT(g_hash_table_lookup(option_indexes[compiler], name)) - 1;
  if (index >= 0) return index;
  return text_find_row("option", catalog->options, sizeof(CodegenOption), catalog->option_count,
                       name, error);
}
