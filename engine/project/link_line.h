/* The user's link command, the files that it reads, and which of them are the sources' objects. */
#pragma once

#include "engine/project/link_arguments.h"
#include "engine/project/project.h"

/* An object of the link: a file, or a member of an archive. */
typedef struct {
  char *name;           /* as the command or the archive gives it */
  char *path;           /* absolute; nullptr for a member that the archive itself holds */
  GBytes *contents;     /* of such a member */
  const Source *source; /* whose object replaces it, or nullptr */
} LinkObject;

/* A file that the command or a script names. Each file has one, however often it is named. */
typedef struct {
  char *name; /* as the linker sees it: relative to the command's directory, or absolute */
  bool is_archive;
  GArray *objects; /* LinkObject: the file itself, or its members; none for a script */
  char *script;    /* a script's text with its INCLUDEs expanded; else nullptr */
} LinkInput;

typedef struct LinkLine {
  Command *command;
  GArray *arguments;          /* LinkArgument */
  GPtrArray *inputs;          /* LinkInput */
  GPtrArray *argument_inputs; /* parallel to `arguments`: the LinkInput named, or nullptr */
  GHashTable *script_inputs;  /* a word in a script -> the LinkInput that it names */
  GStrv archiver;             /* a command like `ar` that can index the driver's LTO objects */
} LinkLine;

/* The command runs in the settings' directory or, if its objects are not there, in `fallback`. */
[[nodiscard]] LinkLine *link_line_read(const Settings *settings, const char *fallback,
                                       GError **error);
/* Without `archiver`, which link_line_find_archiver sets. */
[[nodiscard]] LinkLine *link_line_new(const Command *command, GError **error);
void link_line_find_archiver(LinkLine *line);
void link_line_free(LinkLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkLine, link_line_free)

/* Assigns `source` to its object. Returns false if the command does not link it. */
bool link_line_claim(LinkLine *line, const Source *source);

/* Whether the command calls a linker, rather than a compiler that calls one. */
bool link_line_is_bare(const LinkLine *line);

/* Whether the link can take GCC's LTO objects: it runs GNU ld through a compiler driver. */
bool link_line_supports_lto(const LinkLine *line);

/* The command's arguments, each between spaces. The caller frees the text. */
char *link_line_format_arguments(const LinkLine *line);

/* The patterns of link_script_add_placed_symbols, for all scripts. */
GStrv link_line_list_placed_symbols(const LinkLine *line);

/* Whether a linker script selects sections by the name of the object or archive of `source`. LTO
 * would break that. Patterns such as `*` and `*.o`, which match LTO's output too, do not count. */
bool link_line_names_object(const LinkLine *line, const Source *source);
