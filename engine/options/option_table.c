/* The options, and how the text of each kind becomes a value. */
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/options/options.h"

#include <math.h>

#define AT(field) offsetof(Settings, field)
#define SEARCHES "explore search compare init predict"
#define PROGRAMS SEARCHES " train"
#define RUNS PROGRAMS " measure"
#define BUDGETS SEARCHES " resume"

const Option option_table[] = {
    {"build", 0, OPTION_TEXT, AT(build), "COMMAND", "init build",
     "Your build command, which init runs and records"},
    {"image", 0, OPTION_TEXT, AT(image), "NAME", "init", "Which of the build's images to tune"},
    {"sources", 0, OPTION_WORDS, AT(sources), "FILES", PROGRAMS " explain verify",
     "The C files, which may also be named bare"},
    {"cflags", 0, OPTION_WORDS, AT(cflags), "FLAGS", PROGRAMS " explain verify",
     "Compiler flags, which may also follow --"},
    {"compile-commands", 'p', OPTION_TEXT, AT(compile_database), "FILE",
     PROGRAMS " explain size verify build", "A compile_commands.json, or its directory"},
    {"link", 0, OPTION_TEXT, AT(link), "COMMAND", SEARCHES " size verify build",
     "Your own link command, for the real image's flash"},
    {"compiler", 0, OPTION_TEXT, AT(compiler), "NAME", PROGRAMS " explain",
     "gcc or llvm (the compile database's, else llvm)"},
    {"lto", 0, OPTION_FLAG, AT(lto), nullptr, SEARCHES,
     "Tune the program as a whole, with link-time optimization"},
    {"no-lto-for", 0, OPTION_LIST, AT(no_lto_sources), "FILE", SEARCHES,
     "Keep this source outside link-time optimization"},
    {"cpu", 0, OPTION_TEXT, AT(cpu), "NAME", RUNS " explain verify",
     "A CPU or its description file (the flags' -mcpu)"},
    {"set", 0, OPTION_LIST, AT(cpu_fields), "NAME=VALUE", RUNS " verify",
     "Change a field of the CPU's description", .is_research = true},

    {"args", 0, OPTION_LIST, AT(arguments), "TEXT", RUNS " verify",
     "A workload's arguments; repeat for several"},
    {"stdin", 0, OPTION_TEXT, AT(standard_input), "FILE", RUNS " verify",
     "The workloads' standard input"},
    {"input", 0, OPTION_LIST, AT(inputs), "FILE", RUNS " verify",
     "A file or directory that the workloads read"},
    {"max-instructions", 0, OPTION_COUNT, AT(max_instructions), "N", RUNS " verify",
     "Stop a run after this many instructions (2,000 million)", .is_research = true},
    {"ignore", 0, OPTION_LIST, AT(ignore), "REGEX", RUNS " verify",
     "Output lines to leave out of the check"},
    {"no-run", 0, OPTION_FLAG, AT(no_run), nullptr, PROGRAMS " verify",
     "Tune for size alone, and run nothing"},
    {"test", 0, OPTION_TEXT, AT(test), "COMMAND", SEARCHES " verify",
     "Your test of each result; {} is the linked ELF file"},
    {"test-timeout", 0, OPTION_SECONDS, AT(test_timeout), "TIME", SEARCHES " verify",
     "A limit on one test (4 times your build's; 10s at least)"},
    {"harness", 0, OPTION_LIST, AT(harness), "FILE", PROGRAMS " verify",
     "A test program in C to run as the workload"},
    {"with", 0, OPTION_LIST, AT(with), "PATTERN", PROGRAMS " verify",
     "Files that the harness links (those it needs)"},
    {"libs", 0, OPTION_WORDS, AT(libraries), "FLAGS", PROGRAMS " verify",
     "Objects and libraries for the program that runs"},

    {"objective", 0, OPTION_OBJECTIVE, AT(weight), "GOAL", PROGRAMS " explain verify",
     "size, speed, balanced (default) or a weight 0..1"},
    {"objective-for", 0, OPTION_LIST, AT(objectives), "NAME=GOAL", SEARCHES " verify",
     "The objective of one function or file"},
    {"max-bytes", 0, OPTION_BYTES, AT(max_bytes), "BYTES", SEARCHES " verify",
     "A limit on the whole image's flash"},
    {"stack-slack", 0, OPTION_BYTES, AT(stack_slack), "BYTES", SEARCHES " verify",
     "How far the deepest call chain may grow"},
    {"granularity", 0, OPTION_GRANULARITY, AT(granularity), "NAME",
     "explore search init predict explain", "hybrid (default), function, file, program or loop",
     .is_research = true},
    {"algorithm", 0, OPTION_TEXT, AT(algorithm), "NAME", PROGRAMS " explain",
     "Another search algorithm, such as paper", .is_research = true},
    {"time", 0, OPTION_SECONDS, AT(seconds), "TIME", BUDGETS " export",
     "Stop after 90s, 5m or 2h, say"},
    {"generations", 0, OPTION_COUNT, AT(generations), "N", BUDGETS, "Stop after N generations"},
    {"seed", 0, OPTION_COUNT, AT(seed), "N", SEARCHES, "The seed of the random numbers",
     .is_research = true},
    {"jobs", 'j', OPTION_COUNT, AT(jobs), "N", BUDGETS " train merge export verify",
     "Compilers to run at once (every core)"},
    {"fresh", 0, OPTION_FLAG, AT(fresh), nullptr, SEARCHES " merge",
     "Do not start from the last best recipe"},
    {"pin", 0, OPTION_LIST, AT(pins), "SPEC", SEARCHES,
     "Require a phase: [FILE:][FUNCTION:]PHASE[@N]", .is_research = true},
    {"forbid", 0, OPTION_LIST, AT(forbidden), "PHASE", SEARCHES, "Never use this phase",
     .is_research = true},
    {"exclude", 0, OPTION_LIST, AT(excluded), "FUNCTION", SEARCHES, "Leave this function untuned"},
    {"without", 0, OPTION_LIST, AT(without), "FEATURE", SEARCHES,
     "Disable a feature of the search, to measure its effect", .is_research = true},

    {"model", 0, OPTION_TEXT, AT(model), "FILE", PROGRAMS " explain resume",
     "The model for prediction: a file, shipped (default) or none", .is_research = true},
    {"loops", 0, OPTION_FLAG, AT(loops), nullptr, "train explain",
     "Use the paper's model of loops, for LLVM"},
    {"static", 0, OPTION_FLAG, AT(is_static), nullptr, "predict",
     "Link and run nothing: tune file by file, and write a recipe"},
    {"samples", 0, OPTION_COUNT, AT(samples), "N", "train",
     "For the paper's model: settings to sample on each program (300)"},
    {"configurations", 0, OPTION_COUNT, AT(configurations), "N", "train",
     "For the paper's model: configurations of each CPU (50)"},
    {"shard", 0, OPTION_TEXT, AT(shard), "SHARD", "search resume train list show replay",
     "One share of the job: I/N, or auto for Slurm's or MPI's rank", .is_research = true},
    {"validate", 0, OPTION_COUNT, AT(validate), "N", "train",
     "Cross-validate the paper's model on N configurations"},

    {"recipe", 0, OPTION_TEXT, AT(recipe), "FILE", "export predict verify build",
     "The recipe to write, to verify or to build with"},
    {"objects", 0, OPTION_TEXT, AT(objects), "DIR", "export", "Write an object for each source"},
    {"elf", 0, OPTION_TEXT, AT(elf), "FILE", "export", "Write the linked program"},
    {"asm", 0, OPTION_TEXT, AT(assembly), "DIR", "export", "Write assembly for each source"},
    {"report", 0, OPTION_TEXT, AT(report), "FILE", "export",
     "Write the functions' table: .md, .csv or .json"},
    {"flags", 0, OPTION_LIST, AT(flags), "FILE", "export",
     "Write plain GCC options, measured anew: .mk or .cmake"},

    {"max-ram", 0, OPTION_BYTES, AT(max_ram), "BYTES", "verify", "A limit on the image's RAM"},
    {"max-stack", 0, OPTION_BYTES, AT(max_stack), "BYTES", "verify",
     "A limit on the deepest call chain's stack"},
    {"max-growth", 0, OPTION_BYTES, AT(max_growth), "BYTES", "verify",
     "How far flash, RAM or stack may exceed the recipe's record"},
    {"max-stale", 0, OPTION_COUNT, AT(max_stale), "N", "verify",
     "How many entries may match no file or function"},
    {"markdown", 0, OPTION_FLAG, AT(markdown), nullptr, "verify", "Print the report as Markdown"},

    {"all", 0, OPTION_FLAG, AT(lists_all), nullptr, "size", "List every row, with names in full"},

    {"store", 0, OPTION_TEXT, AT(store), "DIR", nullptr, "Where searches are kept (.phaseview)"},
    {"theme", 0, OPTION_TEXT, AT(theme), "NAME", "explore resume replay", "A theme or its file"},
    {"json", 0, OPTION_FLAG, AT(json), nullptr, nullptr, "Print one JSON value on standard output"},
    {"help", 'h', OPTION_FLAG, AT(help), nullptr, nullptr, "Print this help"},
    {"help-all", 0, OPTION_FLAG, AT(help_all), nullptr, nullptr,
     "Print this help, with the options for research"},
    {"version", 0, OPTION_FLAG, AT(version), nullptr, "explore", "Print the version"},
    {0},
};
static_assert(G_N_ELEMENTS(option_table) <= 64); /* the bits of Settings.given */

bool option_taken_by(const Option *option, const char *command) {
  if (!option->commands) return true;
  g_auto(GStrv) names = g_strsplit(option->commands, " ", -1);
  return g_strv_contains((const char *const *)names, command);
}

const Option *option_find(const char *name, GError **error) {
  g_autofree char *plain = g_strdelimit(g_ascii_strdown(name, -1), "_", '-');
  const char *names[G_N_ELEMENTS(option_table)] = {0};
  for (const Option *option = option_table; option->name; option++) {
    if (g_str_equal(plain, option->name)) return option;
    names[option - option_table] = option->name;
  }
  error_set(error, ERROR_USAGE, "unknown option '%s'; did you mean --%s?", name,
            text_nearest(plain, names));
  return nullptr;
}

typedef struct {
  const char *suffix;
  double factor;
} Unit;

static const Unit byte_units[] = {{"", 1},         {"b", 1},         {"k", 1 << 10},
                                  {"kb", 1 << 10}, {"kib", 1 << 10}, {"m", 1 << 20},
                                  {"mb", 1 << 20}, {"mib", 1 << 20}, {0}};
static const Unit time_units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {0}};

static bool parse_quantity(const char *text, const Unit *units, double *value) {
  char *suffix = nullptr;
  double number = g_ascii_strtod(text, &suffix);
  if (suffix == text) return false;
  while (*suffix == ' ') suffix++;
  while (units->suffix && g_ascii_strcasecmp(suffix, units->suffix) != 0) units++;
  *value = number * units->factor;
  return units->suffix && *value >= 0 && *value <= G_MAXUINT32;
}

static bool set_flag(bool *flag, const char *text, GError **error) {
  static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  for (guint i = 0; i < G_N_ELEMENTS(words); i++) {
    if (g_ascii_strcasecmp(text, words[i]) != 0) continue;
    *flag = i % 2 == 1;
    return true;
  }
  return error_set(error, ERROR_USAGE, "'%s' is neither true nor false", text);
}

/* `cflags = "-DNDEBUG -Os"` and `-- "$CFLAGS"` give one word that holds several flags. A macro's
 * value or a path may hold spaces too, so the word is split only before a well-known flag, or after
 * a flag whose value is a separate word. */
void option_add_word(GPtrArray *list, const char *word) {
  g_autofree char *text = text_replace_unquoted_no_break_spaces(word);
  g_auto(GStrv) parts = nullptr;
  bool is_flag_list =
      g_regex_match_simple("^\\s*-(.*\\s-(O.?(\\s|$)|g(\\s|$)|[DUILWfmgl]\\S|[DUIL]\\s|std=|-[a-z])"
                           "|([DUIL]|include|isystem)\\s)",
                           text, 0, 0) &&
      g_shell_parse_argv(text, nullptr, &parts, nullptr) && parts[1];
  if (!is_flag_list) g_ptr_array_add(list, g_strdup(word));
  for (guint i = 0; is_flag_list && parts[i]; i++) g_ptr_array_add(list, g_strdup(parts[i]));
}

static bool add_words(GPtrArray *list, const char *text, GError **error) {
  g_auto(GStrv) words = nullptr;
  if (!*text) return true;
  if (!g_shell_parse_argv(text, nullptr, &words, nullptr))
    return error_set(error, ERROR_USAGE, "cannot split '%s' into words; check its quotes", text);
  for (char **word = words; *word; word++) option_add_word(list, *word);
  return true;
}

static bool set_bytes(guint64 *bytes, const char *text, GError **error) {
  double value = 0;
  if (!parse_quantity(text, byte_units, &value) || value != floor(value))
    return error_set(error, ERROR_USAGE, "'%s' is not a size such as 30000 or 64K", text);
  *bytes = (guint64)value;
  return true;
}

static bool set_granularity(Granularity *granularity, const char *text, GError **error) {
  for (Granularity i = 0; i < GRANULARITY_COUNT; i++) {
    if (g_ascii_strcasecmp(text, granularity_names[i]) != 0) continue;
    *granularity = i;
    return true;
  }
  g_autofree char *names = g_strjoinv(", ", (char **)granularity_names);
  return error_set(error, ERROR_USAGE, "'%s' is not one of %s; did you mean %s?", text, names,
                   text_nearest(text, granularity_names));
}

static bool set_value(OptionKind kind, void *field, const char *text, GError **error) {
  switch (kind) {
  case OPTION_FLAG:
    return set_flag(field, text, error);
  case OPTION_TEXT:
    g_free(*(char **)field);
    *(char **)field = *text ? g_strdup(text) : nullptr;
    return true;
  case OPTION_LIST:
    g_ptr_array_add(*(GPtrArray **)field, g_strdup(text));
    return true;
  case OPTION_WORDS:
    return add_words(*(GPtrArray **)field, text, error);
  case OPTION_COUNT:
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, field, nullptr) ||
           error_set(error, ERROR_USAGE, "'%s' is not a whole number from 0 to 2^63 - 1", text);
  case OPTION_BYTES:
    return set_bytes(field, text, error);
  case OPTION_SECONDS:
    return parse_quantity(text, time_units, field) ||
           error_set(error, ERROR_USAGE, "'%s' is not a time such as 90s, 5m or 2h", text);
  case OPTION_OBJECTIVE:
    return objective_parse(text, field, error);
  case OPTION_GRANULARITY:
    return set_granularity(field, text, error);
  }
  return false;
}

bool option_set(const Option *option, Settings *settings, const char *text, GError **error) {
  void *field = option_field(option, settings);
  if (field == &settings->seed) settings->seeded = true;
  /* Only a workload can be empty. As a pattern or a path, "" would match everything. */
  if (option->kind == OPTION_LIST && !*text && field != &settings->arguments) return true;
  if (set_value(option->kind, field, text, error)) return true;
  g_prefix_error(error, "--%s: ", option->name);
  return false;
}
