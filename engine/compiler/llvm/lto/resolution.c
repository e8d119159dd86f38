#include "engine/compiler/llvm/lto/resolution.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

#define TABLE_TITLE "Cross Reference Table\n\n"
#define IDENTIFIER_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_$"

/* A line has a symbol and a file or, indented, one more file for the previous symbol. */
GHashTable *resolution_read_map(const char *map, GError **error) {
  const char *table = strstr(map, TABLE_TITLE);
  if (!table) {
    error_set(error, ERROR_FAILED, "the linker's map has no cross reference table");
    return nullptr;
  }
  GHashTable *files =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
  g_auto(GStrv) lines = g_strsplit(table + strlen(TABLE_TITLE), "\n", -1);
  g_autofree char *symbol = nullptr;
  for (char **line = lines + (*lines != nullptr); *line && **line; line++) {
    gsize length = strcspn(*line, " ");
    if (length) {
      g_free(symbol);
      symbol = g_strndup(*line, length);
    }
    const char *file = g_strchug(*line + length);
    GPtrArray *symbols = g_hash_table_lookup(files, file);
    if (!symbols) g_hash_table_insert(files, g_strdup(file), symbols = OWNING_ARRAY(g_free));
    if (symbol) g_ptr_array_add(symbols, g_strdup(symbol));
  }
  return files;
}

static void add_identifiers(const char *text, GHashTable *symbols) {
  while (*text) {
    gsize length = strspn(text, IDENTIFIER_CHARACTERS);
    if (length) g_hash_table_add(symbols, g_strndup(text, length));
    /* The operand of -u or -e may follow without a space. */
    if (*text == '-' && text[1] && strchr("ue", text[1]))
      g_hash_table_add(symbols, g_strndup(text + 2, strspn(text + 2, IDENTIFIER_CHARACTERS)));
    text += MAX(length, 1);
  }
}

/* The name of a file is no symbol. The separate operand of a linker's option has the role of a
 * file.
 */
static void add_argument_identifiers(const LinkArgument *argument, GHashTable *symbols) {
  bool is_file = path_is_linked(argument->word) || patterns_match(SOURCE_PATTERNS, argument->word);
  if (argument->role != LINK_OTHER && (argument->role != LINK_FILE || is_file)) return;
  add_identifiers(argument->word, symbols);
  add_identifiers(argument->next_word ?: "", symbols);
}

static bool exports_symbols(const char *arguments) {
  return g_regex_match_simple("[ ,]--?(r|i|E|relocatable|shared|rdynamic|export-dynamic[\\w-]*|"
                              "dynamic-list|gc-keep-exported|cmse-implib|undefined-glob)[ ,=]",
                              arguments, G_REGEX_RAW, 0);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv resolution_list_external_symbols(GHashTable *resolution, GHashTable *member_files,
                                       const LinkLine *line, const char *extra_arguments) {
  g_autoptr(GHashTable) symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  add_identifiers(extra_arguments, symbols);
  if (line) {
    g_autofree char *arguments = link_line_format_arguments(line);
    if (exports_symbols(arguments)) return nullptr;
    FOR_ELEMENTS (LinkArgument, argument, line->arguments)
      add_argument_identifiers(argument, symbols);
    FOR_EACH (LinkInput, input, line->inputs) {
      if (input->script) add_identifiers(input->script, symbols);
    }
  }
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, resolution);
  for (void *file, *mentioned; g_hash_table_iter_next(&iterator, &file, &mentioned);) {
    if (g_hash_table_contains(member_files, file)) continue;
    FOR_EACH (char, symbol, (GPtrArray *)mentioned) g_hash_table_add(symbols, g_strdup(symbol));
  }
  guint count = 0;
  GStrv sorted = (GStrv)g_hash_table_get_keys_as_array(symbols, &count);
  g_hash_table_steal_all(symbols);
  qsort((void *)sorted, count, sizeof *sorted, compare_names);
  return sorted;
}
