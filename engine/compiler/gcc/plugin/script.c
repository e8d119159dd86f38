/* The plugin's C files are also compiled as C++, hence the casts from void *. */
#include "script.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *keyword;
  bool in_function;
  size_t min_argument_count;
} Keyword;

static const Keyword keywords[] = {
    {"user-options", false, 0},
    {"added-lto", false, 0},
    {"exclude", false, 1},
    {"fast", false, 1},
    {"inline", false, 1},
    {"no-inline", false, 1},
    {"report", false, 1},
    {"serve", false, 0},
    {"data", false, 0},
    {"options", true, 0},
    {"skip", true, 0},
    {"run", true, 1},
    {"edit", true, 2},
    {"tune", true, 0},
    {"dump", true, 0},
    {"branches", false, 1},
    {"count-branches", false, 1},
    {"profile", true, 1},
    {"refine", true, 1},
    {"share-pools", false, 0},
    {"placed", false, 1},
    {"merge-variables", false, 0},
};

static size_t count_characters(const char *text, const char *characters) {
  size_t count = 0;
  for (; *text; text++) count += strchr(characters, *text) != nullptr;
  return count;
}

/* Stores the words at `words`, with a null terminator. The path of `report` may contain spaces. */
static ScriptLine split_line(char *text, char **words) {
  ScriptLine line = {words, 0};
  char *rest = nullptr;
  const char *separators = " \t";
  for (char *word = strtok_r(text, separators, &rest); word;
       word = strtok_r(nullptr, separators, &rest)) {
    words[line.word_count++] = word;
    if (strcmp(words[0], "report") == 0) separators = "";
  }
  words[line.word_count] = nullptr;
  return line;
}

static const char *check_line(const ScriptLine *line, bool in_function) {
  for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
    if (strcmp(keywords[i].keyword, line->words[0]) != 0) continue;
    if (keywords[i].in_function != in_function)
      return in_function ? "must precede every function line" : "must follow a function line";
    return line->word_count > keywords[i].min_argument_count ? nullptr : "lacks an argument";
  }
  return strcmp(line->words[0], "function") == 0 ? "needs exactly one name" : "is no keyword";
}

static const char *format_error(const char *subject, const char *problem) {
  char *message = nullptr;
  return asprintf(&message, "'%s' %s", subject, problem) < 0 ? problem : message;
}

const char *script_parse(char *text, Script *script) {
  size_t max_line_count = count_characters(text, "\n") + 1;
  char **words = (char **)calloc(count_characters(text, " \t") + 2 * max_line_count, sizeof *words);
  ScriptBlock *block = &script->module;
  block->lines = (ScriptLine *)calloc(max_line_count, sizeof(ScriptLine));
  script->functions = (ScriptBlock *)calloc(max_line_count, sizeof(ScriptBlock));
  if (!words || !block->lines || !script->functions) abort();

  ScriptLine *next_line = block->lines;
  for (char *line_text; (line_text = strsep(&text, "\n"));) {
    ScriptLine line = split_line(line_text, words);
    words += line.word_count + 1;
    if (line.word_count == 0) continue;
    if (strcmp(line.words[0], "function") == 0 && line.word_count == 2) {
      block = &script->functions[script->function_count++];
      block->name = line.words[1];
      block->lines = next_line;
      continue;
    }
    const char *problem = check_line(&line, block->name != nullptr);
    if (problem) return format_error(line.words[0], problem);
    *next_line++ = line;
    block->line_count++;
  }
  return nullptr;
}

const char *script_load(const char *path, Script *script) {
  FILE *file = fopen(path, "re");
  if (!file) return strerror(errno);
  char *text = nullptr;
  size_t capacity = 0;
  bool is_empty = getdelim(&text, &capacity, '\0', file) < 0;
  const char *message = ferror(file) ? strerror(errno) : nullptr;
  fclose(file);
  return is_empty ? message : script_parse(text, script);
}

const ScriptLine *script_find_line(const ScriptBlock *block, const char *keyword,
                                   const ScriptLine *previous) {
  if (!block) return nullptr;
  for (size_t i = previous ? (size_t)(previous - block->lines) + 1 : 0; i < block->line_count; i++)
    if (strcmp(block->lines[i].words[0], keyword) == 0) return &block->lines[i];
  return nullptr;
}

const ScriptBlock *script_find_function(const Script *script, const char *name) {
  const ScriptBlock *default_block = nullptr;
  for (size_t i = 0; i < script->function_count; i++) {
    if (strcmp(script->functions[i].name, name) == 0) return &script->functions[i];
    if (strcmp(script->functions[i].name, "*") == 0) default_block = &script->functions[i];
  }
  return default_block;
}

size_t script_get_base_length(const char *name) { return strcspn(name, "."); }

bool script_has_same_base(const char *first_name, const char *second_name) {
  size_t length = script_get_base_length(first_name);
  return length == script_get_base_length(second_name) &&
         strncmp(first_name, second_name, length) == 0;
}

bool script_has_request(const Script *script, const char *keyword, const char *function,
                        const char *caller) {
  FOR_SCRIPT_LINES(line, &script->module, keyword) {
    if (!script_has_same_base(line->words[1], function)) continue;
    if (!line->words[2] || (caller && script_has_same_base(line->words[2], caller))) return true;
  }
  return false;
}

bool script_match_word(const char *patterns, const char *word) {
  while (*patterns) {
    size_t length = strcspn(patterns, " *");
    if (strncmp(patterns, word, length) == 0 && (patterns[length] == '*' || !word[length]))
      return true;
    patterns += length;
    patterns += strspn(patterns, " *");
  }
  return false;
}
