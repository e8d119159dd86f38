/* Finds the command in one table, which also gives the help. Words that name no command start the
 * explorer. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/run.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/version.h"
#include "engine/options/options.h"

typedef struct {
  const char *name;
  const char *summary;
  const char *usage; /* what follows the name */
  const char *example;
  guint least, most; /* operands: the words that are neither options nor sources */
  bool (*run)(const Settings *settings, GError **error);

  /* In place of `run`, for a command whose arguments are another program's. */
  bool (*wrap)(char **arguments, GError **error);
  bool is_research; /* listed last, and with the research options */
} Command;

static const Command commands[] = {
    {"init", "Record your build, and write phaseview.ini; with --harness, a test program",
     "[OPTIONS] [SOURCE...] [-- CFLAGS...]", "phaseview init --build 'make -j8'",
     .run = command_init},
    {"build", "Run the recorded build with the recipe; an ID first exports that search's",
     "[ID] [OPTIONS]", "phaseview build 3", .most = 1, .run = command_build},
    {"search", "Search without a screen", "[OPTIONS] [SOURCE...] [-- CFLAGS...]",
     "phaseview search --cpu cortex-m4 --time 60s main.c filter.c -- -DNDEBUG",
     .run = command_search},
    {"size", "Show where flash and RAM go, and which calls pull in library code",
     "[ID | ELF] [OPTIONS]", "phaseview size build/firmware.elf", .most = 1, .run = command_size},
    {"resume", "Continue a search: for more --time, or up to --generations", "[ID] [OPTIONS]",
     "phaseview resume 3 --time 5m", .most = 1, .run = command_resume},
    {"merge", "Join the shards of a search, and check the whole program", "[STORE...] [OPTIONS]",
     "mpirun -n 8 phaseview search --shard auto --time 5m; phaseview merge", .most = G_MAXUINT,
     .run = command_merge},
    {"replay", "Play a stored search again", "[ID] [OPTIONS]", "phaseview replay 3", .most = 1,
     .run = command_replay},
    {"export", "Write out a search's result, or a revision's recipe", "[ID | REV] OPTIONS",
     "phaseview export --recipe phaseview.recipe --objects out", .most = 1, .run = command_export},
    {"verify", "Check a recipe against today's sources, for CI",
     "[OPTIONS] [SOURCE...] [-- CFLAGS...]",
     "phaseview verify --max-growth 256 --max-stale 5 --markdown", .run = command_verify},
    {"measure", "Run an ARM program, and give its bytes and cycles by function", "[OPTIONS] ELF",
     "phaseview measure --args input.txt tuned.elf", .least = 1, .most = 1, .run = command_measure,
     .is_research = true},
    {"compare", "Search at all four granularities, side by side",
     "[OPTIONS] [SOURCE...] [-- CFLAGS...]",
     "phaseview compare --algorithm paper --cpu cortex-m4 src/*.c", .run = command_compare,
     .is_research = true},
    {"predict", "Tune from a profile and a trained model, with no search",
     "[OPTIONS] [SOURCE...] [-- CFLAGS...]",
     "phaseview predict --cpu cortex-m4 --objective speed main.c filter.c", .run = command_predict,
     .is_research = true},
    {"train", "Train a model for predict, or go on training it",
     "--model FILE [OPTIONS] [DIRECTORY... | SOURCE... [-- CFLAGS...]]",
     "phaseview train --model ours.model --samples 100 codec parser", .run = command_train,
     .is_research = true},
    {"explain", "Draw which optimizations matter, from a search or a model; or list loops",
     "[ID | --loops [SOURCE...]] [OPTIONS] [-- CFLAGS...]",
     "phaseview explain --model shipped --objective speed", .run = command_explain,
     .is_research = true},
    {"list", "List the stored searches", "[OPTIONS]", "phaseview list --json", .run = command_list},
    {"show", "Show a search's functions and outcome", "[ID] [OPTIONS]", "phaseview show 3",
     .most = 1, .run = command_show},
    {"delete", "Delete a search and give its space back", "ID [OPTIONS]", "phaseview delete 3",
     .least = 1, .most = 1, .run = command_delete},
    {"log", "List the history of best recipes", "[OPTIONS]", "phaseview log", .run = command_log},
    {"diff", "Compare two recipes of the history, by function", "[REV [REV]] [OPTIONS]",
     "phaseview diff v1.0 HEAD", .most = 2, .run = command_diff},
    {"restore", "Make an earlier recipe the newest of its branch", "REV [OPTIONS]",
     "phaseview restore HEAD~1", .least = 1, .most = 1, .run = command_restore},
    {"tag", "Name a recipe of the history", "NAME [REV] [OPTIONS]", "phaseview tag v1.0",
     .least = 1, .most = 2, .run = command_tag},
    {"cc", "Stand in for the compiler, and apply a recipe or a prediction", CC_USAGE,
     "make CC=\"phaseview cc --recipe $PWD/phaseview.recipe arm-none-eabi-gcc\"",
     .wrap = command_cc_or_predict},
    {"doctor", "Check each tool, and name any package that is missing", "[OPTIONS]",
     "phaseview doctor", .run = command_doctor},
    {0},
};

static void print_commands(bool is_research) {
  for (const Command *command = commands; command->name; command++)
    if (command->is_research == is_research)
      print_line("  %-9s %s", command->name, command->summary);
}

static void print_overview(bool lists_all) {
  print_line(
      "Usage: phaseview [OPTIONS] [SOURCE...] [-- CFLAGS...]\n"
      "       phaseview COMMAND [ARGUMENTS...]\n\n"
      "Makes ARM firmware smaller and faster, by tuning your compiler for each function.\n\n"
      "  phaseview init --build 'make -j8'   Record your build's commands\n"
      "  phaseview                           Search, and print how to build with the result\n"
      "  phaseview size                      Show where flash and RAM go\n"
      "  phaseview verify                    Check the recipe against today's sources\n\n"
      "Commands:");
  print_commands(false);
  print_commands(true);
  g_autofree char *options = options_help("explore", lists_all);
  print_line("\nOptions:\n%s\n"
             "`phaseview COMMAND --help` lists a command's options; phaseview(1) is the manual.",
             options);
}

static void print_help(const Command *command, bool lists_all) {
  print_line("Usage: phaseview %s %s\n\n%s.", command->name, command->usage, command->summary);
  g_autofree char *options =
      command->wrap ? nullptr : options_help(command->name, lists_all || command->is_research);
  if (options) print_line("\nOptions:\n%s", g_strchomp(options));
  print_line("\nExample:\n  %s", command->example);
}

static const Command *find_command(const char *name) {
  for (const Command *command = commands; name && command->name; command++)
    if (g_str_equal(command->name, name)) return command;
  return nullptr;
}

static bool run_command(const Command *command, char **arguments, GError **error) {
  if (command->wrap && !is_help_option(arguments[0])) return command->wrap(arguments, error);
  g_autoptr(Settings) settings = options_parse(command->name, (const char **)arguments, error);
  if (!settings) return false;
  if (settings->help) {
    print_help(command, settings->help_all);
    return true;
  }
  if (settings->operands->len < command->least || settings->operands->len > command->most)
    return error_set(error, ERROR_USAGE, "usage: phaseview %s %s", command->name, command->usage);
  return command->run(settings, error);
}

/* A first source that has no extension and does not exist was meant as a command. */
static bool check_first_source(const Settings *settings, GError **error) {
  const char *word = settings->sources->len ? settings->sources->pdata[0] : nullptr;
  if (!word || strpbrk(word, "./") || g_file_test(word, G_FILE_TEST_EXISTS)) return true;
  if (find_command(word))
    return error_set(error, ERROR_USAGE, "the command comes first: phaseview %s [OPTIONS]", word);
  const char *names[G_N_ELEMENTS(commands)];
  for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) names[i] = commands[i].name;
  return error_set(error, ERROR_USAGE,
                   "'%s' is neither a command nor a file; did you mean '%s'? See phaseview --help",
                   word, text_nearest(word, names));
}

static bool run_without_command(char **words, GError **error) {
  g_autoptr(Settings) settings = options_parse("explore", (const char **)words, error);
  if (!settings) return false;
  if (settings->help)
    print_overview(settings->help_all);
  else if (settings->version)
    print_line("phaseview %s", PHASEVIEW_VERSION);
  else
    return check_first_source(settings, error) && command_explore(settings, error);
  return true;
}

static bool dispatch(char **words, GError **error) {
  bool wants_help = !g_strcmp0(words[0], "help");
  const Command *command = find_command(words[wants_help]);
  if (!wants_help)
    return command ? run_command(command, words + 1, error) : run_without_command(words, error);
  if (command)
    print_help(command, false);
  else
    print_overview(false);
  return true;
}

int main(int argc, char **argv) { return run_program(argc, argv, dispatch); }
