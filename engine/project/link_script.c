/* A lexer is enough: no word's meaning depends on more than the enclosing command. */
#include "engine/project/link_script.h"

#include "engine/base/each.h"
#include "engine/base/text.h"

#include <fnmatch.h>

#define DELIMITERS " \t\r\n\f\v(){};,\""

static const char *skip_comment(const char *position) {
  const char *end = strstr(position + 2, "*/");
  return end ? end + 2 : position + strlen(position);
}

/* In a pattern, a slash and a star are no comment. */
static ScriptWord read_word(const char *script, const char *start) {
  bool quoted = *start == '"';
  gsize length = strcspn(start + quoted, quoted ? "\"" : DELIMITERS);
  const char *end = start + quoted + length;
  end += quoted && *end;
  return (ScriptWord){
      .text = g_strndup(start + quoted, length), .start = start - script, .end = end - script};
}

static ScriptWordKind get_argument_kind(const char *command) {
  if (patterns_match("INPUT GROUP STARTUP", command)) return SCRIPT_WORD_INPUT;
  return g_str_equal(command, "SEARCH_DIR") ? SCRIPT_WORD_SEARCH_DIRECTORY : SCRIPT_WORD_OTHER;
}

static void clear_word(void *word) { g_free(((ScriptWord *)word)->text); }

GArray *link_script_split(const char *script) {
  GArray *words = g_array_new(false, false, sizeof(ScriptWord));
  g_array_set_clear_func(words, clear_word);
  ScriptWordKind kind = SCRIPT_WORD_OTHER;
  ScriptWord previous = {.text = ""};
  guint depth = 0;
  for (const char *position = script; *position;) {
    if (g_str_has_prefix(position, "/*")) {
      position = skip_comment(position);
    } else if (*position != '"' && strchr(DELIMITERS, *position)) {
      if (*position == '(' && depth++ == 0) kind = get_argument_kind(previous.text);
      if (*position == ')' && depth > 0) depth--;
      if (depth == 0) kind = SCRIPT_WORD_OTHER;
      position++;
    } else {
      ScriptWord word = read_word(script, position);
      word.kind = g_str_equal(previous.text, "INCLUDE") ? SCRIPT_WORD_INCLUDE : kind;
      word.may_select = depth && !patterns_match("ADDR LOADADDR SIZEOF ALIGNOF", previous.text);
      if (word.kind == SCRIPT_WORD_INCLUDE) word.start = previous.start;
      g_array_append_val(words, word);
      previous = word;
      position = script + word.end;
    }
  }
  return words;
}

char *link_script_rewrite(const char *script, ScriptRewriter *rewrite, void *data) {
  g_autoptr(GArray) words = link_script_split(script);
  GString *result = g_string_new(nullptr);
  guint copied = 0;
  FOR_ELEMENTS (ScriptWord, word, words) {
    g_autofree char *replacement = word->start >= copied ? rewrite(word, data) : nullptr;
    if (!replacement) continue;
    g_string_append_len(result, script + copied, word->start - copied);
    g_string_append(result, replacement);
    copied = word->end;
  }
  return g_string_free(g_string_append(result, script + copied), false);
}

char *link_script_enlarge_region(const char *script, const char *region, guint bytes) {
  g_autofree char *pattern =
      g_strdup_printf("\\b%s\\b[^:;{}=]*:[^:;{}]*?\\b(?:LENGTH|len|l)\\s*=\\K", region);
  g_autoptr(GRegex) length = g_regex_new(pattern, G_REGEX_RAW, 0, nullptr);
  g_autofree char *addend = g_strdup_printf(" %u +", bytes);
  return g_regex_replace_literal(length, script, -1, 0, addend, 0, nullptr);
}

static bool selects_section(const GArray *words, const char *name) {
  FOR_ELEMENTS (ScriptWord, word, words) {
    if (word->may_select && *word->text == '.' && fnmatch(word->text, name, 0) == 0) return true;
  }
  return false;
}

static bool needs_symbol_sections(const GArray *words) {
  static const char *const names[] = {".text", ".data", ".bss", ".rodata"};
  for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *symbol_section = g_strconcat(names[i], ".any_symbol", nullptr);
    if (selects_section(words, symbol_section) && !selects_section(words, names[i])) return true;
  }
  return false;
}

void link_script_add_placed_symbols(const char *script, GStrvBuilder *patterns) {
  g_autoptr(GRegex) section =
      g_regex_new("^\\.(?:text|data|bss|rodata)[.*]+\\K[^.*\\s]\\S*$", G_REGEX_RAW, 0, nullptr);
  g_autoptr(GArray) words = link_script_split(script);
  if (needs_symbol_sections(words)) g_strv_builder_add(patterns, "*");
  FOR_ELEMENTS (ScriptWord, word, words) {
    g_autoptr(GMatchInfo) match = nullptr;
    int start = 0;
    if (!g_regex_match(section, word->text, 0, &match)) continue;
    g_match_info_fetch_pos(match, 0, &start, nullptr);
    g_strv_builder_add(patterns, word->text + start - (word->text[start - 1] == '*'));
  }
}

/* "archive:file" selects members, "archive:" all of them, and ":file" a file outside archives.
 * Without a colon, GNU ld matches a member's name, and lld "archive(member)". */
bool link_script_pattern_matches(const char *pattern, const char *archive, const char *file) {
  const char *colon = strchr(pattern, ':');
  if (!colon) {
    g_autofree char *qualified = archive ? g_strdup_printf("%s(%s)", archive, file) : nullptr;
    return fnmatch(pattern, file, 0) == 0 ||
           (archive && (fnmatch(pattern, qualified, 0) == 0 || fnmatch(pattern, archive, 0) == 0));
  }
  if (colon == pattern) return !archive && fnmatch(colon + 1, file, 0) == 0;
  g_autofree char *archive_pattern = g_strndup(pattern, colon - pattern);
  return archive && fnmatch(archive_pattern, archive, 0) == 0 &&
         (!colon[1] || fnmatch(colon + 1, file, 0) == 0);
}
