/* Small rules about text that several layers share. */
#pragma once

#include <glib.h>

/* The entry of the NULL-terminated `names` that is the fewest edits from `word`. */
const char *text_nearest(const char *word, const char *const *names);

/* The index of the row that begins with `name`, in any letter case, in a table of at most 256. Else
 * -1, and an error that names `what` and the nearest. */
int text_find_row(const char *what, const void *table, gsize row_size, guint count,
                  const char *name, GError **error);

/* A copy that is safe to show: valid UTF-8, with control characters other than line feeds and
 * tabs replaced. The caller frees it. */
char *text_printable(const char *text);

/* The same, with spaces for line breaks and tabs. */
char *text_one_line(const char *text);

/* The same, as Markdown that shows exactly this text, with no markup, link or mention. */
char *text_escape_markdown(const char *text);

/* Appends `word`, quoted if a shell would not read it as it is. */
void text_append_shell_word(GString *text, const char *word);

/* Whether `text` matches one of the space-separated glob `patterns`. */
bool patterns_match(const char *patterns, const char *text);

#define NO_BREAK_SPACE "\u00a0"

/* A copy of a shell command in which no-break spaces outside quotes are plain spaces. */
char *text_replace_unquoted_no_break_spaces(const char *command);

/* "12,774". The text lasts until the end of the statement. */
typedef struct {
  char text[32];
} Digits;
Digits text_digits(gint64 number);
#define text_grouped(number) (text_digits(number).text)
