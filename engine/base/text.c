#include "engine/base/text.h"

#include "engine/base/error.h"

#include <fnmatch.h>

enum { COMPARED_MAX = 64 };

static guint edit_distance(const char *a, const char *b) {
  guint row[COMPARED_MAX + 1];
  guint length = strnlen(b, COMPARED_MAX);
  for (guint j = 0; j <= length; j++) row[j] = j;
  for (guint i = 0; a[i] && i < COMPARED_MAX; i++) {
    guint diagonal = row[0]++;
    for (guint j = 1; j <= length; j++) {
      guint replaced = diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));
      diagonal = row[j];
      row[j] = MIN(row[j], row[j - 1]) + 1;
      row[j] = MIN(row[j], replaced);
    }
  }
  return row[length];
}

const char *text_nearest(const char *word, const char *const *names) {
  const char *nearest = nullptr;
  guint least = G_MAXUINT;
  for (; *names; names++) {
    guint distance = edit_distance(word, *names);
    if (distance >= least) continue;
    least = distance;
    nearest = *names;
  }
  return nearest;
}

char *text_printable(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *out = g_string_new(nullptr);
  for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar c = g_utf8_get_char(at);
    bool unsafe = g_unichar_iscntrl(c) || g_unichar_type(c) == G_UNICODE_FORMAT;
    g_string_append_unichar(out, unsafe && c != '\n' && c != '\t' ? '?' : c);
  }
  return g_string_free(out, false);
}

char *text_one_line(const char *text) { return g_strdelimit(text_printable(text), "\n\t", ' '); }

char *text_replace_unquoted_no_break_spaces(const char *command) {
  GString *result = g_string_new(nullptr);
  char quote = 0;
  for (const char *at = command; *at; at++) {
    if (!quote && strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) {
      g_string_append_c(result, ' ');
      at += strlen(NO_BREAK_SPACE) - 1;
      continue;
    }
    if (*at == '\\' && at[1] && quote != '\'')
      g_string_append_c(result, *at++);
    else if (*at == quote)
      quote = 0;
    else if (!quote && (*at == '"' || *at == '\''))
      quote = *at;
    g_string_append_c(result, *at);
  }
  return g_string_free(result, false);
}

Digits text_digits(gint64 number) {
  char plain[24];
  Digits digits = {0};
  int length = g_snprintf(plain, sizeof plain, "%" G_GINT64_FORMAT, number);
  for (int from = 0, to = 0; from < length; from++) {
    if (from > (number < 0) && (length - from) % 3 == 0) digits.text[to++] = ',';
    digits.text[to++] = plain[from];
  }
  return digits;
}

int text_find_row(const char *what, const void *table, gsize row_size, guint count,
                  const char *name, GError **error) {
  const char *names[G_MAXUINT8 + 2] = {0};
  for (guint i = 0; i < count; i++) {
    memcpy((void *)&names[i], (const char *)table + (i * row_size), sizeof names[i]);
    if (g_ascii_strcasecmp(names[i], name) == 0) return (int)i;
  }
  error_set(error, ERROR_USAGE, "unknown %s '%.64s'; the nearest is '%s'", what, name,
            text_nearest(name, names));
  return -1;
}

static bool pattern_matches(const char *start, gsize length, const char *text) {
  /* Most patterns fail on their first letters, and fnmatch is slow to start. */
  if (strncmp(start, text, strcspn(start, "*?[ ")) != 0) return false;
  g_autofree char *pattern = g_strndup(start, length);
  return fnmatch(pattern, text, 0) == 0;
}

char *text_escape_markdown(const char *text) {
  g_autofree char *line = text_one_line(text);
  GString *escaped = g_string_new(nullptr);
  for (const char *at = line; *at; at++) {
    bool is_inside_word =
        *at == '_' && at > line && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
    bool starts_link = g_str_has_prefix(at, "://") ||
                       (*at == '.' && at - line >= 3 && g_str_has_prefix(at - 3, "www"));
    if ((strchr("\\`*_[]<>|&~$#@", *at) && !is_inside_word) || starts_link)
      g_string_append_c(escaped, '\\');
    g_string_append_c(escaped, *at);
    /* Hosts find mentions and issue numbers in the rendered text, so a word joiner follows. */
    if (*at == '@' || *at == '#') g_string_append(escaped, "&#8288;");
  }
  return g_string_free(escaped, false);
}

void text_append_shell_word(GString *text, const char *word) {
  bool is_plain = *word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!");
  g_autofree char *quoted = is_plain ? nullptr : g_shell_quote(word);
  g_string_append(text, quoted ?: word);
}

bool patterns_match(const char *patterns, const char *text) {
  while (*patterns) {
    gsize length = strcspn(patterns, " ");
    if (pattern_matches(patterns, length, text)) return true;
    patterns += length + (patterns[length] == ' ');
  }
  return false;
}
