/* Reads a recipe line by line: a line is split into words, and its first word picks a row of one
 * table. A recipe may come from anyone, so every word that reaches a compiler is looked up in a
 * table of ours, and never passed on as it stands. */
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/recipe/llvm_tables.h"
#include "engine/recipe/recipe.h"

enum { BYTES_MAX = 64 << 20, LINE_BYTES_MAX = 64 << 10, DIRECTIVES_MAX = 20000 };

typedef struct {
  Recipe *recipe;
  bool has_format;
  RecipeFile *file;    /* the block that is open, or NULL */
  Sequence *sequence;  /* likewise */
  GStrvBuilder *words; /* of the statement so far, which may span several lines */
  bool is_continued;   /* the last line ended in a backslash */
} Parser;

typedef enum { ANYWHERE, IN_FILE, IN_PLAN, IN_FUNCTION } Place;

typedef struct {
  const char *name;
  const char *operands; /* for messages */
  guint least, most;    /* how many of them */
  Place place;
  bool (*parse)(Parser *parser, char **words, GError **error); /* words[0] is the keyword */
} Keyword;

static bool same_word(const char *a, const char *b) { return !g_ascii_strcasecmp(a, b); }

static int find_word(const char *word, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (same_word(word, names[i])) return i;
  return -1;
}

static bool parse_format(Parser *parser, char **words, GError **error) {
  guint64 format = 0;
  if (!g_ascii_string_to_unsigned(words[1], 10, 1, G_MAXUINT, &format, nullptr))
    return error_set(error, ERROR_FAILED, "'%.40s' is not a format number", words[1]);
  if (format > RECIPE_FORMAT)
    return error_set(error, ERROR_FAILED, "format %s is from a newer phaseview; upgrade", words[1]);
  parser->has_format = true;
  return true;
}

static bool parse_tool(Parser *parser, char **words, GError **error) {
  Recipe *recipe = parser->recipe;
  bool is_cpu = same_word(words[0], "cpu");
  char **field = is_cpu ? &recipe->cpu : &recipe->version;
  if (*field)
    return error_set(error, ERROR_FAILED, "'%s' is given twice", is_cpu ? "cpu" : "gcc' or 'llvm");
  if (same_word(words[0], "gcc") && parser->file)
    return error_set(error, ERROR_FAILED, "'gcc' must come before the first 'file' or 'lto' line");
  if (!is_cpu) recipe->compiler = catalog_find_compiler(words[0], nullptr);
  *field = g_strdup(words[1]);
  return true;
}

static bool parse_file(Parser *parser, char **words, GError **error) {
  if (same_word(words[0], "file") && g_str_equal(words[1], RECIPE_LTO_NAME))
    return error_set(error, ERROR_FAILED, "the name %s is reserved for the 'lto' line", words[1]);
  if (g_tree_lookup(parser->recipe->files, words[1]))
    return error_set(error, ERROR_FAILED, "file %s is listed twice", words[1]);
  parser->file = recipe_file(parser->recipe, words[1]);
  parser->file->baseline.user_compiler = true;
  parser->sequence = nullptr;
  return true;
}

static bool require_compiler(const Parser *parser, Compiler compiler, const char *keyword,
                             GError **error) {
  return parser->recipe->compiler == compiler ||
         error_set(error, ERROR_FAILED, "'%s' is only for recipes with a '%s' line", keyword,
                   catalog_get(compiler)->name);
}

static bool parse_level(const char *word, char level[static 8], GError **error) {
  static const char *const levels[] = {"-O0", "-O1", "-O2", "-O3",    "-Os",
                                       "-Oz", "-Og", "-O",  "-Ofast", nullptr};
  int index = find_word(word, levels);
  if (index >= 0) return g_strlcpy(level, levels[index], 8);
  g_autofree char *list = g_strjoinv(" ", (char **)levels);
  return error_set(error, ERROR_FAILED, "'%s' is not one of the levels %s", word, list);
}

static bool parse_lto(Parser *parser, char **words, GError **error) {
  if (!parse_file(parser, (char *[]){words[0], RECIPE_LTO_NAME}, error)) return false;
  parser->file->adds_lto = same_word(words[1], "added");
  if (!parser->file->adds_lto && !same_word(words[1], "own"))
    return error_set(error, ERROR_FAILED, "expected 'added' or 'own', not '%s'", words[1]);
  return parse_level(words[2], parser->file->user_level, error);
}

static bool parse_source(Parser *parser, char **words, GError **error) {
  if (!recipe_file_is_lto(parser->file))
    return error_set(error, ERROR_FAILED, "'source' needs an 'lto' line before it");
  g_ptr_array_add(parser->file->sources, g_strdup(words[1]));
  return true;
}

static bool parse_kept_symbol(Parser *parser, char **words, GError **error) {
  if (!require_compiler(parser, COMPILER_LLVM, words[0], error)) return false;
  if (!recipe_file_is_lto(parser->file))
    return error_set(error, ERROR_FAILED, "'global' needs an 'lto' line before it");
  g_ptr_array_add(parser->file->kept_symbols, g_strdup(words[1]));
  return true;
}

static bool parse_debug_level(Parser *parser, char **words, GError **error) {
  static const char *const levels[] = {"-O0", "-Og", "none", nullptr};
  int index = find_word(words[1], levels);
  if (index < 0)
    return error_set(error, ERROR_FAILED, "expected -O0, -Og or none, not '%.40s'", words[1]);
  parser->file->debug_level = levels[index];
  return true;
}

static bool parse_bytes(const char *word, guint64 *bytes, GError **error) {
  return g_ascii_string_to_unsigned(word, 10, 0, G_MAXUINT, bytes, nullptr) ||
         error_set(error, ERROR_FAILED, "'%.40s' is not a number of bytes", word);
}

#define FOOTPRINT_OPERANDS "link|workload|objects flash BYTES ram BYTES stack BYTES"

static bool parse_footprint(Parser *parser, char **words, GError **error) {
  Footprint *footprint = &parser->recipe->footprint;
  if (footprint->kind) return error_set(error, ERROR_FAILED, "'measured' is given twice");
  int kind = find_word(words[1], footprint_kind_names);
  if (kind <= FOOTPRINT_NONE || !same_word(words[2], "flash") || !same_word(words[4], "ram") ||
      !same_word(words[6], "stack"))
    return error_set(error, ERROR_FAILED, "expected 'measured " FOOTPRINT_OPERANDS "'");
  footprint->kind = kind;
  return parse_bytes(words[3], &footprint->flash, error) &&
         parse_bytes(words[5], &footprint->ram, error) &&
         parse_bytes(words[7], &footprint->stack, error);
}

static bool parse_size(Parser *parser, char **words, GError **error) {
  guint64 bytes[2] = {};
  if (!parse_bytes(words[2], &bytes[0], error) || !parse_bytes(words[3], &bytes[1], error))
    return false;
  FunctionSize size = {bytes[0], bytes[1]};
  g_tree_insert(parser->file->sizes, g_strdup(words[1]), g_memdup2(&size, sizeof size));
  return true;
}

static bool parse_baseline(Parser *parser, char **words, GError **error) {
  static const char *const compilers[] = {"clang", "own", nullptr};
  if (!require_compiler(parser, COMPILER_LLVM, words[0], error)) return false;
  int compiler = find_word(words[1], compilers);
  if (compiler < 0)
    return error_set(error, ERROR_FAILED, "the compiler is 'clang' or 'own', not '%s'", words[1]);
  Baseline *baseline = &parser->file->baseline;
  *baseline = (Baseline){.user_compiler = compiler == 1};
  return !words[2] || parse_level(words[2], baseline->level, error);
}

static bool check_unplanned(const RecipeFile *file, GError **error) {
  return (!file->plan && !file->whole) ||
         error_set(error, ERROR_FAILED, "%s has a plan already", file->name);
}

static bool parse_whole(Parser *parser, char **words, GError **error) {
  if (!require_compiler(parser, COMPILER_LLVM, words[0], error) ||
      !check_unplanned(parser->file, error))
    return false;
  g_autofree char *names = g_strjoinv(" ", words + 1);
  parser->file->baseline = (Baseline){false, WHOLE_LEVEL};
  parser->file->whole = g_new0(Sequence, 1);
  return llvm_parse_file_options(parser->file->whole, names, error);
}

static bool parse_plan(Parser *parser, char **words, GError **error) {
  if (!check_unplanned(parser->file, error)) return false;
  g_autofree char *steps = g_strjoinv(" ", words + 1);
  parser->file->plan = plan_new();
  return plan_parse_steps(parser->file->plan, parser->recipe->compiler, steps, error);
}

/* A long string of digits is written as several `words`. */
static bool parse_branches(Parser *parser, char **words, GError **error) {
  g_autofree char *digits = g_strjoinv("", words + 2);
  if (!words[2] || digits[strspn(digits, "0123456789-")])
    return error_set(error, ERROR_FAILED, "expected 'branches FUNCTION DIGITS'");
  if (strlen(digits) > LINE_BYTES_MAX)
    return error_set(error, ERROR_FAILED, "'branches' takes at most %d digits", LINE_BYTES_MAX);
  plan_choose(parser->file->plan, DIRECTIVE_BRANCHES, words[1], digits);
  return true;
}

static bool parse_directive(Parser *parser, char **words, GError **error) {
  DirectiveKind kind = find_word(words[0], directive_names);
  bool takes_caller = kind == DIRECTIVE_INLINE || kind == DIRECTIVE_NO_INLINE;
  if (parser->file->plan->directives->len >= DIRECTIVES_MAX)
    return error_set(error, ERROR_FAILED, "a plan has at most %d choices", DIRECTIVES_MAX);
  if (kind == DIRECTIVE_BRANCHES) return parse_branches(parser, words, error);
  if (words[2] && !(takes_caller && same_word(words[2], "in") && words[3] && !words[4]))
    return error_set(error, ERROR_FAILED, "expected '%s FUNCTION%s'", directive_names[kind],
                     takes_caller ? " [in CALLER]" : "");
  plan_choose(parser->file->plan, kind, words[1], words[2] ? words[3] : nullptr);
  return true;
}

static bool parse_function(Parser *parser, char **words, GError **error) {
  if (g_tree_lookup(parser->file->functions, words[1]))
    return error_set(error, ERROR_FAILED, "function %s is listed twice", words[1]);
  recipe_file_set(parser->file, words[1], &(Sequence){.compiler = parser->recipe->compiler});
  parser->sequence = g_tree_lookup(parser->file->functions, words[1]);
  return true;
}

static bool parse_phases(Parser *parser, char **words, GError **error) {
  g_autofree char *names = g_strjoinv(" ", words + 1);
  return sequence_parse_phases(parser->sequence, names, error);
}

static bool parse_options(Parser *parser, char **words, GError **error) {
  g_autofree char *names = g_strjoinv(" ", words + 1);
  if (!sequence_parse_options(parser->sequence, names, error)) return false;
  guint others =
      sequence_option_count(parser->sequence) + ir_edits_count(parser->sequence->ir_edits);
  return !parser->file->whole || !others ||
         error_set(error, ERROR_FAILED, "in a whole file, a function takes only loops' options");
}

static const Keyword keywords[] = {
    {RECIPE_MAGIC, "FORMAT", 1, 1, ANYWHERE, parse_format},
    {"cpu", "NAME", 1, 1, ANYWHERE, parse_tool},
    {"llvm", "VERSION", 1, 1, ANYWHERE, parse_tool},
    {"gcc", "VERSION", 1, 1, ANYWHERE, parse_tool},
    {"measured", FOOTPRINT_OPERANDS, 7, 7, ANYWHERE, parse_footprint},
    {"lto", "added|own LEVEL", 2, 2, ANYWHERE, parse_lto},
    {"source", "NAME", 1, 1, IN_FILE, parse_source},
    {"global", "SYMBOL|*", 1, 1, IN_FILE, parse_kept_symbol},
    {"file", "NAME", 1, 1, ANYWHERE, parse_file},
    {"debug", "-O0|-Og|none", 1, 1, IN_FILE, parse_debug_level},
    {"size", "FUNCTION CODE_BYTES FRAME_BYTES", 3, 3, IN_FILE, parse_size},
    {"stock", "clang|own [LEVEL]", 1, 2, IN_FILE, parse_baseline},
    {"plan", "STEP...", 1, G_MAXUINT, IN_FILE, parse_plan},
    {"whole", "OPTION...", 0, G_MAXUINT, IN_FILE, parse_whole},
    {"function", "NAME", 1, 1, IN_PLAN, parse_function},
    {"phases", "PHASE...", 0, G_MAXUINT, IN_FUNCTION, parse_phases},
    {"switches", "OPTION...", 0, G_MAXUINT, IN_FUNCTION, parse_options},
};
static const Keyword any_directive = {nullptr, "FUNCTION", 1, G_MAXUINT, IN_PLAN, parse_directive};

static const Keyword *find_keyword(const char *word, GError **error) {
  enum { COUNT = G_N_ELEMENTS(keywords) };
  const char *names[COUNT + DIRECTIVE_KINDS + 1];
  for (guint i = 0; i < G_N_ELEMENTS(names); i++)
    names[i] = i < COUNT ? keywords[i].name : directive_names[i - COUNT];
  int index = find_word(word, names);
  if (index >= 0) return index < COUNT ? &keywords[index] : &any_directive;
  error_set(error, ERROR_FAILED, "unknown keyword '%.40s'; did you mean '%s'?", word,
            text_nearest(word, names));
  return nullptr;
}

/* The keyword of the line that has to come before one in this place, if it has not come. */
static const char *missing_line(const Parser *parser, const Keyword *keyword) {
  Place place = keyword->place;
  if (place >= IN_FILE && !parser->file) return "file";
  bool for_loops = keyword->parse == parse_function || keyword->parse == parse_options;
  if (place >= IN_PLAN && !parser->file->plan && !(for_loops && parser->file->whole)) return "plan";
  return place == IN_FUNCTION && !parser->sequence ? "function" : nullptr;
}

/* Any of Unicode's spaces: text that is pasted from a web page has no-break ones. */
static const char *skip_blanks(const char *at) {
  while (g_unichar_isspace(g_utf8_get_char_validated(at, -1))) at = g_utf8_next_char(at);
  return at;
}

/* Takes the word at `*at`, bare or in double quotes with C's escapes. */
static char *take_word(const char **at, GError **error) {
  const char *start = *at;
  if (*start != '"') {
    while (**at && **at != '#' && (g_ascii_isgraph(**at) || skip_blanks(*at) == *at)) ++*at;
    return g_strndup(start, *at - start);
  }
  const char *end = start + 1;
  while (*end && *end != '"') end += end[0] == '\\' && end[1] ? 2 : 1;
  if (!*end) {
    error_set(error, ERROR_FAILED, "a quoted name has no closing quote");
    return nullptr;
  }
  *at = end + 1;
  g_autofree char *escaped = g_strndup(start + 1, end - start - 1);
  return g_strcompress(escaped);
}

static bool is_line_end(const char *at) { return !*at || *at == '#'; }

/* A line without words leaves `is_continued` as it is, so blank lines make no difference. */
static bool add_words(Parser *parser, const char *line, GError **error) {
  for (line = skip_blanks(line); !is_line_end(line); line = skip_blanks(line)) {
    parser->is_continued = *line == '\\' && is_line_end(skip_blanks(line + 1));
    if (parser->is_continued) break;
    g_autofree char *word = take_word(&line, error);
    if (!word) return false;
    g_strv_builder_add(parser->words, word);
  }
  return true;
}

static bool refuse_header(GError **error) {
  return error_set(error, ERROR_FAILED, "this is not a recipe, which begins with '%s %d'",
                   RECIPE_MAGIC, RECIPE_FORMAT);
}

static bool parse_line(Parser *parser, const char *start, gsize length, GError **error) {
  if (length > LINE_BYTES_MAX)
    return error_set(error, ERROR_FAILED, "a line has at most %d bytes", LINE_BYTES_MAX);
  g_autofree char *line = g_strndup(start, length);
  if (!add_words(parser, line, error)) return false;
  g_auto(GStrv) words = parser->is_continued ? nullptr : g_strv_builder_end(parser->words);
  if (!words || !words[0]) return true;
  if (!parser->has_format && !same_word(words[0], RECIPE_MAGIC)) return refuse_header(error);
  const Keyword *keyword = find_keyword(words[0], error);
  if (!keyword) return false;
  const char *missing = missing_line(parser, keyword);
  if (missing)
    return error_set(error, ERROR_FAILED, "'%s' needs a '%s' line before it", words[0], missing);
  guint count = g_strv_length(words) - 1;
  if (count < keyword->least || count > keyword->most)
    return error_set(error, ERROR_FAILED, "expected '%s %s'; a name with spaces needs quotes",
                     words[0], keyword->operands);
  return keyword->parse(parser, words, error);
}

static bool check_complete(const Parser *parser, GError **error) {
  if (!parser->has_format) return refuse_header(error);
  if (parser->is_continued)
    return error_set(error, ERROR_FAILED, "the last line ends in a backslash, which continues it");
  if (parser->recipe->cpu && parser->recipe->version) return true;
  return error_set(error, ERROR_FAILED, "the recipe has no '%s' line",
                   parser->recipe->cpu ? "llvm' or 'gcc" : "cpu");
}

static bool parse_lines(Parser *parser, const char *text, guint *number, GError **error) {
  for (*number = 1;; ++*number) {
    gsize length = strcspn(text, "\r\n");
    if (length && !parse_line(parser, text, length, error)) return false;
    text += length;
    if (*text) text += text[0] == '\r' && text[1] == '\n' ? 2 : 1;
    if (!*text) return check_complete(parser, error);
  }
}

Recipe *recipe_parse(const char *text, const char *origin, GError **error) {
  g_autoptr(Recipe) recipe = recipe_new(nullptr, nullptr);
  g_autoptr(GError) cause = nullptr;
  guint number = 0;
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  if (parse_lines(&(Parser){.recipe = recipe, .words = words}, text, &number, &cause))
    return g_steal_pointer(&recipe);
  error_set(error, ERROR_FAILED, "%s:%u: %s", origin, number, cause->message);
  return nullptr;
}

Recipe *recipe_load(const char *path, GError **error) {
  g_autofree char *text = file_read_text(path, BYTES_MAX, error);
  return text ? recipe_parse(text, path, error) : nullptr;
}
