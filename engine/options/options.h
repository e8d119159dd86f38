/* The one table of options. It drives the command line, phaseview.ini, the JSON of a stored
 * search and --help. To add an option, add a field to Settings and a row to the table. */
#pragma once

#include "engine/options/settings.h"

#define OPTIONS_FILE "phaseview.ini"
static constexpr gsize OPTIONS_FILE_BYTES_MAX = 16 << 20;

typedef enum {
  OPTION_FLAG,        /* gboolean */
  OPTION_TEXT,        /* char *; an empty value unsets it */
  OPTION_LIST,        /* GPtrArray *: the option repeats */
  OPTION_WORDS,       /* GPtrArray *: it repeats, and each value is split as by a shell */
  OPTION_COUNT,       /* guint64 */
  OPTION_BYTES,       /* guint64, with an optional K or M */
  OPTION_SECONDS,     /* double, with an optional s, m or h */
  OPTION_OBJECTIVE,   /* double */
  OPTION_GRANULARITY, /* Granularity */
} OptionKind;

typedef struct {
  const char *name;
  char short_name;
  OptionKind kind;
  size_t offset;        /* in Settings */
  const char *argument; /* its name in help: FILE and DIR are paths; NULL for a flag */
  const char *commands; /* names between spaces, "explore" for the explorer; NULL for all */
  const char *help;
  bool is_research; /* only --help-all and the research commands list it */
} Option;

extern const Option option_table[]; /* ends in a row without a name */

/* The settings of `command`, from the NULL-terminated words after its name and then from any
 * phaseview.ini in the current directory. The command line wins. Words that are no options are
 * `sources` if the command takes those, else `operands`. Wrong usage is an ERROR_USAGE. */
Settings *options_parse(const char *command, const char *const *words, GError **error);

/* Aligned lines on the command's options, for --help. The caller frees them. */
char *options_help(const char *command, bool includes_research);

bool option_taken_by(const Option *option, const char *command);

/* Letter case is ignored, and `_` stands for `-`. The error names the nearest option. */
const Option *option_find(const char *name, GError **error);

/* Sets the option from its text, or adds to it if it is a list. */
bool option_set(const Option *option, Settings *settings, const char *text, GError **error);

/* Appends a word to an OPTION_WORDS list, split if it holds several compiler flags. */
void option_add_word(GPtrArray *list, const char *word);

static inline void *option_field(const Option *option, const Settings *settings) {
  return (char *)settings + option->offset;
}

static inline guint64 option_bit(const Option *option) {
  return G_GUINT64_CONSTANT(1) << (option - option_table);
}
