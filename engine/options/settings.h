/* What the user asked for. One table of options fills this from the command line, from
 * phaseview.ini and from a stored search. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define SETTINGS_STORE ".phaseview"
#define MODEL_SHIPPED "shipped"
#define MODEL_NONE "none"
#define SETTINGS_NO_LIMIT G_MAXUINT64

typedef enum {
  GRANULARITY_HYBRID,
  GRANULARITY_FUNCTION,
  GRANULARITY_FILE,
  GRANULARITY_PROGRAM,
  GRANULARITY_LOOP,
  GRANULARITY_COUNT,
} Granularity;

extern const char *const granularity_names[GRANULARITY_COUNT + 1]; /* NULL-terminated */

/* Lists are GPtrArrays of owned strings, never NULL. Paths are relative to `directory`. */
typedef struct {
  char *directory; /* absolute: where the search was started */

  GPtrArray *sources; /* C files; also assembly, C++, objects and libraries to link */
  GPtrArray *cflags;
  char *compile_database; /* -p */
  char *cpu;              /* NULL: from the flags, else cortex-a7 */
  GPtrArray *cpu_fields;  /* --set NAME=VALUE */
  char *compiler;         /* null: that of the compile database, else llvm */
  bool lto;
  char *build; /* the shell command that builds the image */
  char *image; /* which of the images that it links */
  char *link;  /* the user's own link command */

  GPtrArray *arguments; /* one entry for each workload */
  char *standard_input;
  GPtrArray *inputs;
  GPtrArray *ignore;
  guint64 max_instructions; /* of one run; 0: the default */
  bool no_run;
  char *test;           /* a shell command that checks a linked image */
  double test_timeout;  /* in seconds; 0: the default */
  GPtrArray *harness;   /* C files of a test program, which runs in place of the project's main */
  GPtrArray *with;      /* patterns for the files that it links; empty: those that it needs */
  GPtrArray *libraries; /* objects, libraries and linker flags for the program that runs */

  double weight;         /* of bytes in the score: 1 size, 0.5 balanced, 0 speed */
  GPtrArray *objectives; /* NAME=OBJECTIVE, for a function or a file */
  guint64 max_bytes;
  guint64 stack_slack;
  Granularity granularity;
  char *algorithm; /* NULL: the default */
  double seconds;  /* 0: no limit */
  guint64 generations;
  bool seeded;
  guint64 seed;
  guint64 jobs; /* 0: every core */
  bool fresh;
  GPtrArray *pins;
  GPtrArray *forbidden;
  GPtrArray *excluded;
  GPtrArray *no_lto_sources;
  GPtrArray *without;

  char *model;   /* NULL: the shipped one; or MODEL_NONE */
  bool predicts; /* no option: `predict` sets it, and a resumed search is without it */
  guint64 samples, configurations, validate;
  char *shard;
  bool predicts_by_paper; /* no option: `predict` sets it */
  bool trains_shortlist;  /* no option: `train` sets it */
  bool loops, is_static;

  char *store;
  char *theme;
  bool json;

  /* For single commands. */
  char *recipe, *objects, *elf, *assembly, *report;
  GPtrArray *flags;              /* paths */
  guint64 max_ram, max_stack;    /* 0: no limit */
  guint64 max_growth, max_stale; /* or SETTINGS_NO_LIMIT */
  bool markdown;
  bool lists_all;
  bool help, help_all, version;
  GPtrArray *operands; /* the words that are no options, of a command that takes no sources */

  guint64 given; /* a bit for each row of the option table that stood on the command line */
} Settings;

/* The defaults, in the current directory. */
Settings *settings_new(void);
Settings *settings_copy(const Settings *settings);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

/* Whether the option ("time") stood on the command line, rather than in phaseview.ini. */
bool settings_given(const Settings *settings, const char *option);

/* Copies into `settings` every option that stood on the command line of `newer`. */
void settings_override(Settings *settings, const Settings *newer);

/* --jobs, or else the cores that this process may use: a scheduler grants only some. */
guint64 settings_jobs(const Settings *settings);

/* The absolute form of a path among the settings. The caller frees it. */
char *settings_path(const Settings *settings, const char *path);

/* What a search takes, keyed by option name. */
json_t *settings_to_json(const Settings *settings);
Settings *settings_from_json(const json_t *json, GError **error);

/* "size", "speed", "balanced" or a number from 0 to 1. */
bool objective_parse(const char *text, double *weight, GError **error);
char *objective_name(double weight);

static inline bool settings_uses_paper(const Settings *settings) {
  return settings->algorithm && g_ascii_strcasecmp(settings->algorithm, "paper") == 0;
}
