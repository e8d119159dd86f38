/* Linker scripts, as far as a relink must understand them: the files that they name. */
#pragma once

#include <glib.h>

typedef enum : guint8 {
  SCRIPT_WORD_OTHER, /* a keyword, a symbol, or a pattern for files or sections */
  SCRIPT_WORD_INPUT, /* within INPUT, GROUP or STARTUP */
  SCRIPT_WORD_INCLUDE,
  SCRIPT_WORD_SEARCH_DIRECTORY,
} ScriptWordKind;

typedef struct {
  ScriptWordKind kind;
  char *text;       /* without quotes */
  guint start, end; /* offsets in the script; an INCLUDE starts at its keyword */
  bool may_select;  /* it stands where a pattern for input sections can */
} ScriptWord;

/* Returns an array of ScriptWord. Comments and punctuation are skipped. */
GArray *link_script_split(const char *script);

/* Returns the text that replaces `word`, which the caller frees, or nullptr to keep the word. */
typedef char *ScriptRewriter(const ScriptWord *word, void *data);

/* Returns a copy of `script` in which `rewrite` has been applied to each word, in order. */
char *link_script_rewrite(const char *script, ScriptRewriter *rewrite, void *data);

/* Returns a copy of `script` in which the MEMORY `region` is longer by `bytes`. */
char *link_script_enlarge_region(const char *script, const char *region, guint bytes);

/* Adds `name` for each pattern such as .text.name or .bss.name, which selects single symbols of
 * objects that were compiled with -ffunction-sections or -fdata-sections. It may have wildcards.
 * Adds `*` if the script takes .bss.*, say, but not .bss itself: then no symbol may lose its
 * section. */
void link_script_add_placed_symbols(const char *script, GStrvBuilder *patterns);

/* Whether the file `pattern` selects `file`: a member of `archive`, or else nullptr for that. */
bool link_script_pattern_matches(const char *pattern, const char *archive, const char *file);
