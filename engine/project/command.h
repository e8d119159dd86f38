/* One call of a compiler, taken apart. */
#pragma once

#include "engine/base/output.h"
#include "engine/project/flags.h"

/* The inputs that a driver compiles or assembles. */
#define SOURCE_PATTERNS "*.[cCisS] *.cc *.cp *.cpp *.cxx *.c++ *.ii *.sx"

typedef struct {
  FlagKind kind;
  char *word;
  char *value; /* the next word, where it belongs to this flag; else NULL */
} Flag;

typedef enum { STAGE_LINK, STAGE_OBJECT, STAGE_ASSEMBLY, STAGE_NO_OBJECT } Stage;

typedef struct {
  char *directory;           /* absolute: where it runs */
  char *compiler;            /* NULL: none is named */
  GPtrArray *words;          /* all that follows the compiler, with response files read */
  GArray *flags;             /* Flag: all but -c, -S, -o and -x */
  GPtrArray *response_files; /* absolute paths */
  GPtrArray *inputs;         /* as they are written */
  char *output;              /* of -o, or NULL */
  char *language;            /* of -x, or NULL */
  Stage stage;
} Command;

/* `words` are those after the compiler. */
Command *command_new(const char *compiler, const char *const *words, const char *directory,
                     GError **error);
Command *command_ref(Command *command);
void command_unref(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_unref)

/* For a whole command line, which may begin with a launcher such as ccache. */
Command *command_parse(const char *const *argv, const char *directory, GError **error);

/* The last flag that fits one of the patterns, or NULL. */
const char *command_flag(const Command *command, const char *patterns);

/* Whether the last of the flags -fNAME and -fno-NAME is the first kind. */
bool command_enables(const Command *command, const char *name, bool otherwise);

bool command_input_is_c(const Command *command, const char *input);
bool command_input_is_cxx(const Command *command, const char *input);

/* Fails if -o or -MF names an input, the other output or `recipe_path`, which may be NULL. The
 * command must run in the current directory. */
[[nodiscard]] bool command_check_outputs(const Command *command, const char *recipe_path,
                                         GError **error);

/* Protects the files that the command's flags name: scripts, forced includes and libraries. */
void command_protect_flag_inputs(const Command *command, OutputGuard *guard);

/* Whether the command names no compiler, or the clang that we use. */
bool command_is_ours(const Command *command);

/* Whether it is for us to say what the command compiles for. */
bool command_needs_target(const Command *command);

/* The CPU of -mcpu, or one that -march stands for, or NULL. The caller frees it. */
char *command_cpu(const Command *command);

/* The absolute path of the object that the command makes of `input`. */
char *command_resolve_object(const Command *command, const char *input);

/* The absolute path of the program that the command links, or of its first input's object. */
char *command_resolve_output(const Command *command);

/* Whether the file is one that is linked as it is, by its name. */
bool path_is_linked(const char *path);

/* The absolute path with the links among its directories resolved. The caller frees it. */
char *path_resolve(const char *path, const char *directory);

/* The way from one absolute path to another. The caller frees it. */
char *path_relative(const char *path, const char *directory);

void flag_append(const Flag *flag, GStrvBuilder *words);

static inline const Flag *command_flag_at(const Command *command, guint index) {
  return &g_array_index(command->flags, Flag, index);
}
