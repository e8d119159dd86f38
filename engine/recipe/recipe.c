/* The recipe in memory, and how it is written. Files and functions lie in sorted trees, so that the
 * text has a stable order and a diff shows only what changed. recipe_parse.c reads it back. */
#include "engine/recipe/recipe.h"

#include "engine/base/each.h"
#include "engine/recipe/catalog.h"

const char *const footprint_kind_names[] = {"none", "objects", "workload", "link", nullptr};

/* A line exceeds LINE_COLUMNS_MAX only if a single name does. */
enum { LINE_COLUMNS_MAX = 100, DIGITS_PER_WORD = 80 };

#define CONTINUATION " \\"
#define CONTINUATION_INDENT "     "

static int compare_names(const void *a, const void *b, void *data [[maybe_unused]]) {
  return strcmp(a, b);
}

GTree *recipe_new_name_tree(void) {
  return g_tree_new_full(compare_names, nullptr, g_free, g_free);
}

const char *recipe_get_debug_level(const char *level) {
  if (!level) return "none";
  if (g_str_equal(level, "-O0")) return "-O0";
  return g_str_equal(level, "-Og") ? "-Og" : nullptr;
}

bool recipe_file_lacks_conditions(const RecipeFile *file) {
  return file->compiler == COMPILER_LLVM && !file->debug_level && g_tree_nnodes(file->sizes) == 0;
}

/* Format 1 records no debug level. Its entries may be from sources that were searched with no
 * flags, so they apply to such a command. */
bool recipe_file_accepts_level(const RecipeFile *file, const char *level, bool has_debug_info) {
  const char *debug_level = recipe_get_debug_level(level);
  bool keeps_level = !file->plan && !*file->baseline.level;
  return !debug_level || g_strcmp0(debug_level, file->debug_level) == 0 || keeps_level ||
         (recipe_file_lacks_conditions(file) && !level && !has_debug_info);
}

static void free_file(void *data) {
  RecipeFile *file = data;
  g_free(file->name);
  if (file->plan) plan_free(file->plan);
  g_free(file->whole);
  g_ptr_array_unref(file->sources);
  g_ptr_array_unref(file->kept_symbols);
  g_tree_unref(file->functions);
  g_tree_unref(file->sizes);
  g_tree_unref(file->function_comments);
  g_free(file->comment);
  g_free(file);
}

Recipe *recipe_new(const char *cpu, const char *version) {
  return recipe_new_for(COMPILER_LLVM, cpu, version);
}

Recipe *recipe_new_for(Compiler compiler, const char *cpu, const char *version) {
  Recipe *recipe = g_new(Recipe, 1);
  *recipe = (Recipe){.compiler = compiler,
                     .cpu = g_strdup(cpu),
                     .version = g_strdup(version),
                     .files = g_tree_new_full(compare_names, nullptr, nullptr, free_file)};
  return recipe;
}

void recipe_free(Recipe *recipe) {
  if (!recipe) return;
  g_free(recipe->cpu);
  g_free(recipe->version);
  g_free(recipe->comment);
  g_tree_unref(recipe->files);
  g_free(recipe);
}

RecipeFile *recipe_file(Recipe *recipe, const char *name) {
  RecipeFile *file = g_tree_lookup(recipe->files, name);
  if (file) return file;
  file = g_new0(RecipeFile, 1);
  file->name = g_strdup(name);
  file->compiler = recipe->compiler;
  file->sources = g_ptr_array_new_with_free_func(g_free);
  file->kept_symbols = g_ptr_array_new_with_free_func(g_free);
  file->functions = recipe_new_name_tree();
  file->sizes = recipe_new_name_tree();
  file->function_comments = recipe_new_name_tree();
  g_tree_insert(recipe->files, file->name, file);
  return file;
}

bool recipe_file_is_lto(const RecipeFile *file) { return g_str_equal(file->name, RECIPE_LTO_NAME); }

void recipe_file_set(RecipeFile *file, const char *function, const Sequence *sequence) {
  g_tree_insert(file->functions, g_strdup(function), g_memdup2(sequence, sizeof *sequence));
}

Sequence recipe_file_get_default_sequence(const RecipeFile *file) {
  const Catalog *catalog = catalog_get(file->compiler);
  return catalog->modifies_pipeline ? (Sequence){.compiler = file->compiler}
                                    : catalog->get_level_sequence(file->baseline.level, 0);
}

/* Whether the last line of `text` can take `width` more columns. */
static bool has_columns_left(const GString *text, gsize width) {
  const char *line_feed = memrchr(text->str, '\n', text->len);
  gsize column = line_feed ? text->len - (line_feed + 1 - text->str) : text->len;
  return column + width <= LINE_COLUMNS_MAX;
}

/* Appends a space and `word`, on a continuation line if only that has enough columns. */
static void append_word(GString *text, const char *word) {
  gsize width = 1 + strlen(word) + strlen(CONTINUATION);
  if (!has_columns_left(text, width) && strlen(CONTINUATION_INDENT) + width <= LINE_COLUMNS_MAX)
    g_string_append(text, CONTINUATION "\n" CONTINUATION_INDENT);
  g_string_append_printf(text, " %s", word);
}

/* Appends a space and the name, in quotes unless it is one plain word. Accents stay readable. */
static void append_name(GString *text, const char *name) {
  if (*name && !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_./+-$")]) {
    append_word(text, name);
    return;
  }
  bool is_utf8 = g_utf8_validate(name, -1, nullptr);
  g_autoptr(GString) quoted = g_string_new("\"");
  for (const guchar *at = (const guchar *)name; *at; at++) {
    if (g_ascii_iscntrl(*at) || (*at >= 0x80 && !is_utf8))
      g_string_append_printf(quoted, "\\%03o", *at);
    else
      g_string_append_printf(quoted, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
  }
  append_word(text, g_string_append_c(quoted, '"')->str);
}

static void append_named_line(GString *text, const char *keyword, const char *name) {
  g_string_append(text, keyword);
  append_name(text, name);
  g_string_append_c(text, '\n');
}

static void append_line(GString *text, const char *indent, const char *keyword, const char *words) {
  g_string_append_printf(text, "%s%s", indent, keyword);
  g_auto(GStrv) list = g_strsplit(words, " ", -1);
  for (char **word = list; *word; word++) append_word(text, *word);
  g_string_append_c(text, '\n');
}

/* As append_line, for a `keyword` whose list continues when it is repeated. */
static void append_list(GString *text, const char *indent, const char *keyword, const char *words) {
  g_string_append_printf(text, "%s%s", indent, keyword);
  g_auto(GStrv) list = g_strsplit(words, " ", -1);
  for (char **word = list; *word; word++) {
    if (word > list && !has_columns_left(text, 1 + strlen(*word)))
      g_string_append_printf(text, "\n%s%s", indent, keyword);
    g_string_append_printf(text, " %s", *word);
  }
  g_string_append_c(text, '\n');
}

/* Adds `comment`, which may be null, to the complete last line of `text`, or else after it. */
static void append_comment(GString *text, const char *indent, const char *comment) {
  if (!comment) return;
  g_string_truncate(text, text->len - 1);
  if (has_columns_left(text, strlen("  # ") + strlen(comment)))
    g_string_append_printf(text, "  # %s\n", comment);
  else
    g_string_append_printf(text, "\n%s# %s\n", indent, comment);
}

static void append_digits(GString *text, const char *digits) {
  if (!*digits) append_name(text, digits);
  for (gsize start = 0, length = strlen(digits); start < length; start += DIGITS_PER_WORD) {
    g_autofree char *word = g_strndup(digits + start, DIGITS_PER_WORD);
    append_word(text, word);
  }
}

static void append_directive(GString *text, const char *indent, const Directive *directive) {
  g_string_append_printf(text, "%s%s", indent, directive_names[directive->kind]);
  append_name(text, directive->function);
  if (directive->caller && directive->kind == DIRECTIVE_BRANCHES) {
    append_digits(text, directive->caller);
  } else if (directive->caller) {
    append_word(text, "in");
    append_name(text, directive->caller);
  }
  g_string_append_c(text, '\n');
}

static void append_plan(GString *text, const char *indent, const RecipeFile *file) {
  if (file->compiler == COMPILER_LLVM)
    append_line(text, indent, file->baseline.user_compiler ? "stock own" : "stock clang",
                file->baseline.level);
  g_autofree char *options = file->whole ? sequence_options_text(file->whole) : nullptr;
  if (options) append_line(text, indent, "whole", options);
  g_autofree char *steps = file->plan ? plan_steps_text(file->plan, file->compiler) : nullptr;
  if (steps) append_line(text, indent, "plan", steps);
  FOR_EACH (char, source, file->sources) {
    g_string_append(text, indent);
    append_named_line(text, "source", source);
  }
  FOR_EACH (char, symbol, file->kept_symbols) {
    g_string_append(text, indent);
    append_named_line(text, "global", symbol);
  }
  for (guint i = 0; file->plan && i < file->plan->directives->len; i++)
    append_directive(text, indent, &g_array_index(file->plan->directives, Directive, i));
}

static void append_sequence(GString *text, const char *indent, const Sequence *sequence) {
  g_autofree char *phases = sequence_phases_text(sequence);
  g_autofree char *options = sequence_options_text(sequence);
  if (*phases || sequence->compiler == COMPILER_LLVM) append_list(text, indent, "phases", phases);
  if (*options) append_list(text, indent, "switches", options);
}

void recipe_append_plan(GString *text, const RecipeFile *file) {
  append_plan(text, "", file);
  g_string_replace(text, CONTINUATION "\n" CONTINUATION_INDENT, "", 0);
}

void recipe_append_sequence(GString *text, const Sequence *sequence) {
  g_autofree char *phases = sequence_phases_text(sequence);
  g_autofree char *options = sequence_options_text(sequence);
  if (*phases || sequence->compiler == COMPILER_LLVM)
    g_string_append_printf(text, "phases%s%s\n", *phases ? " " : "", phases);
  if (*options) g_string_append_printf(text, "switches %s\n", options);
}

static void append_functions(GString *text, const RecipeFile *file) {
  for (GTreeNode *node = g_tree_node_first(file->functions); node; node = g_tree_node_next(node)) {
    const char *name = g_tree_node_key(node);
    append_named_line(text, "\n  function", name);
    append_comment(text, "    ", g_tree_lookup(file->function_comments, name));
    append_sequence(text, "    ", g_tree_node_value(node));
  }
}

static gboolean append_loops(void *name, void *sequence, void *text) {
  g_autofree char *options = sequence_options_text(sequence);
  append_named_line(text, "  function", name);
  append_list(text, "    ", "switches", options);
  return false;
}

static gboolean append_size(void *name, void *data, void *text) {
  const FunctionSize *size = data;
  g_string_append(text, "  size");
  append_name(text, name);
  g_autofree char *figures = g_strdup_printf("%u %u", size->code_bytes, size->frame_bytes);
  append_line(text, "", "", figures);
  return false;
}

static gboolean append_file(void *name, void *data, void *text) {
  const RecipeFile *file = data;
  if (file->compiler == COMPILER_GCC && !file->plan) return false;
  if (recipe_file_is_lto(file))
    g_string_append_printf(text, "\nlto %s %s\n", file->adds_lto ? "added" : "own",
                           file->user_level);
  else
    append_named_line(text, "\nfile", name);
  append_comment(text, "  ", file->comment);
  append_plan(text, "  ", file);
  if (file->debug_level) append_line(text, "  ", "debug", file->debug_level);
  g_tree_foreach(file->sizes, append_size, text);
  if (file->plan) append_functions(text, file);
  if (file->whole) g_tree_foreach(file->functions, append_loops, text);
  return false;
}

char *recipe_file_text(const RecipeFile *file) {
  GString *text = g_string_new(nullptr);
  append_file(file->name, (RecipeFile *)file, text);
  return g_string_free(text, false);
}

static gboolean find_format_2_line(void *, void *data, void *is_found) {
  const RecipeFile *file = data;
  return *(bool *)is_found |=
         file->debug_level || g_tree_nnodes(file->sizes) > 0 || recipe_file_is_lto(file);
}

static void append_footprint(GString *text, const Footprint *footprint) {
  if (footprint->kind == FOOTPRINT_NONE) return;
  g_string_append_printf(text,
                         "measured %s flash %" G_GUINT64_FORMAT " ram %" G_GUINT64_FORMAT
                         " stack %" G_GUINT64_FORMAT "\n",
                         footprint_kind_names[footprint->kind], footprint->flash, footprint->ram,
                         footprint->stack);
}

char *recipe_text(const Recipe *recipe) {
  bool needs_format_2 = recipe->compiler != COMPILER_LLVM || recipe->footprint.kind;
  g_tree_foreach(recipe->files, find_format_2_line, &needs_format_2);
  g_autoptr(GString) text = g_string_new(nullptr);
  append_named_line(text, "cpu", recipe->cpu);
  append_named_line(text, catalog_get(recipe->compiler)->name, recipe->version);
  append_footprint(text, &recipe->footprint);
  if (recipe->comment) g_string_append_printf(text, "# %s\n", recipe->comment);
  g_tree_foreach(recipe->files, append_file, text);
  needs_format_2 |= strstr(text->str, CONTINUATION "\n") != nullptr;
  return g_strdup_printf("%s %d\n%s", RECIPE_MAGIC,
                         needs_format_2 ? RECIPE_FORMAT : RECIPE_FORMAT_LLVM, text->str);
}
