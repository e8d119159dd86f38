/* Stands in for the compiler. A call that the recipe does not change runs the real compiler; in any
 * other, each file is made as the search made it. After a failure of ours, the real compiler runs.
 */
#include "cli/cc/cc_file.h"
#include "cli/cc/dependencies.h"
#include "cli/cc/gcc.h"
#include "cli/cc/lto/link.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/paths.h"
#include "engine/base/scratch.h"
#include "engine/machine/machine.h"
#include "engine/project/audit/gcc.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static char *nearest_recipe(const char *directory) {
  g_autofree char *ancestor = g_strdup(directory);
  for (char *end = ancestor + strlen(ancestor); end; end = strrchr(ancestor, '/')) {
    *end = 0;
    g_autofree char *path = g_strconcat(ancestor, "/" RECIPE_NAME, nullptr);
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) return g_steal_pointer(&path);
  }
  return nullptr;
}

/* Takes a leading --recipe off the arguments. NULL if there is no recipe. */
static char *take_recipe_path(char ***arguments, const char *directory) {
  const char *first = **arguments, *path = g_getenv("PHASEVIEW_RECIPE");
  if (first && g_str_has_prefix(first, "--recipe=")) {
    path = first + strlen("--recipe=");
    *arguments += 1;
  } else if (g_strcmp0(first, "--recipe") == 0) {
    path = (*arguments)[1];
    *arguments += path ? 2 : 1;
  }
  return path && *path ? path_resolve(path, directory) : nearest_recipe(directory);
}

static Cpu *choose_cpu(const Recipe *recipe, const Command *command, GError **error) {
  g_autofree char *named = command_cpu(command);
  Cpu *cpu = named ? cpu_load_for_compiling(named) : nullptr;
  if (!cpu) cpu = cpu_load_for_compiling(recipe->cpu);
  if (!cpu)
    error_set(error, ERROR_FAILED,
              "the recipe's CPU, %s, is not one of phaseview's; name your compiler after `cc`, or "
              "clang-22 with a --target",
              recipe->cpu);
  return cpu;
}

static bool compile_each(Wrapper *wrapper, GError **error) {
  const Command *command = wrapper->command;
  for (guint i = 0; i < command->inputs->len; i++) {
    const char *input = command->inputs->pdata[i];
    g_autofree char *output = wrapper_get_output(wrapper, input);
    if (!cc_make_file(wrapper, input, output, error)) return false;
  }
  return true;
}

/* The recipe's files become objects in scratch, which take their places in the link. */
static int compile_and_link(Wrapper *wrapper, GError **error) {
  const Command *command = wrapper->command;
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return -1;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (guint i = 0; i < command->words->len; i++) {
    const char *word = command->words->pdata[i];
    bool is_value = i > 0 && flag_takes_word(command->words->pdata[i - 1]);
    if (is_value || *word == '-' || !cc_covers(wrapper, word)) {
      g_strv_builder_add(builder, word);
      continue;
    }
    g_autofree char *base = g_path_get_basename(word);
    g_autofree char *numbered = g_strdup_printf("%s/%u-%s", scratch, i, base);
    g_autofree char *object = path_replace_suffix(numbered, ".o");
    if (!cc_make_file(wrapper, word, object, error)) return -1;
    if (command->language) g_strv_builder_add_many(builder, "-x", "none", nullptr);
    g_strv_builder_add(builder, object);
    if (command->language) g_strv_builder_add_many(builder, "-x", command->language, nullptr);
  }
  g_auto(GStrv) words = g_strv_builder_end(builder);
  if (!lto_applies_to_link(wrapper))
    return cc_run_real(wrapper, (const char *const *)words, error) ? 0 : -1;
  g_auto(GStrv) argv = wrapper_make_argv(wrapper, (const char *const *)words);
  return lto_run_link(wrapper, (const char *const *)argv, error);
}

static Compiler get_backend(const Wrapper *wrapper) {
  return wrapper->prediction ? wrapper->prediction->compiler : wrapper->recipe->compiler;
}

static bool applies_recipe(Wrapper *wrapper) {
  const Command *command = wrapper->command;
  if (command->stage == STAGE_NO_OBJECT) return false;
  bool has_file_output = command->stage != STAGE_LINK && command->output;
  /* The compiler has its own message for one -o and several files. */
  if (has_file_output && command->inputs->len > 1) return false;
  if (wrapper->prediction && !wrapper->prediction->is_active) return false;
  if (get_backend(wrapper) == COMPILER_GCC) return gcc_applies_recipe(wrapper);
  if (has_file_output && path_is_stream(command->output)) return false;
  FOR_EACH (char, input, command->inputs) {
    if (cc_covers(wrapper, input)) return true;
  }
  return false;
}

/* Returns the compiler's exit status, or -1 with `error` set. */
static int run_command(Wrapper *wrapper, GError **error) {
  const Command *command = wrapper->command;
  if (applies_recipe(wrapper)) {
    if (get_backend(wrapper) == COMPILER_GCC) return gcc_run_command(wrapper, error);
    if (command->stage == STAGE_LINK) return compile_and_link(wrapper, error);
    return compile_each(wrapper, error) ? 0 : -1;
  }
  if (lto_applies_to_link(wrapper))
    return lto_run_link(wrapper, (const char *const *)wrapper->argv, error);
  if (dependencies_are_requested(wrapper))
    return command->stage == STAGE_NO_OBJECT
               ? dependencies_run_preprocessor(wrapper, error)
               : run_compiler((const char *const *)wrapper->argv, error);
  execvp(wrapper->argv[0], wrapper->argv);
  error_set(error, ERROR_FAILED, "cannot run %s: %s", wrapper->argv[0], g_strerror(errno));
  return -1;
}

/* The compiler and the defaults for the wrapper's target, before the user's words. */
static bool complete_command(Wrapper *wrapper, GError **error) {
  g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
  Command *command = wrapper->command;
  if (wrapper->recipe->compiler == COMPILER_GCC && !command->compiler) {
    if (!(command = command_new_for_gcc(command, wrapper->target, error))) return false;
    command_unref(wrapper->command);
    wrapper->command = command;
    g_strv_builder_add(argv, command->compiler);
  } else {
    g_autofree char *compiler = g_strdup(command->compiler) ?: paths_tool(TOOL_CLANG, error);
    if (!compiler) return false;
    g_strv_builder_add(argv, compiler);
    source_add_defaults(command, wrapper->target, argv);
  }
  g_strv_builder_addv(argv, (const char **)command->words->pdata);
  wrapper->argv = g_strv_builder_end(argv);
  wrapper->prefix_length = g_strv_length(wrapper->argv) - command->words->len;
  return true;
}

static void keep_command(Wrapper *wrapper, char **arguments) {
  wrapper->argv = g_strdupv(arguments);
  while (!g_str_equal(arguments[wrapper->prefix_length++], wrapper->command->compiler)) continue;
}

static void wrapper_clear(Wrapper *wrapper) {
  g_clear_pointer(&wrapper->command, command_unref);
  g_strfreev(wrapper->argv);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wrapper, wrapper_clear)

/* Returns the compiler's exit status, or -1 with `error` set. */
static int run_wrapper(Wrapper *wrapper, char **arguments, GError **error) {
  g_autoptr(Cpu) cpu = nullptr;
  if (command_needs_target(wrapper->command)) {
    if (!(cpu = choose_cpu(wrapper->recipe, wrapper->command, error))) return -1;
    wrapper->target = cpu_target(cpu);
    if (!complete_command(wrapper, error)) return -1;
  } else {
    keep_command(wrapper, arguments);
  }
  const Command *command = wrapper->command;
  if (wrapper->prediction && !wrapper->prediction->prepare(wrapper, error)) return -1;
  if (!wrapper->recipe_path && !wrapper->prediction && command->stage != STAGE_NO_OBJECT &&
      command->inputs->len)
    print_progress("phaseview: warning: nothing is tuned, as there is no --recipe, "
                   "PHASEVIEW_RECIPE or " RECIPE_NAME);
  int status = run_command(wrapper, error);
  return status < 0 || dependencies_update_files(wrapper, error) ? status : -1;
}

bool command_cc(char **arguments, Prediction *prediction, GError **error) {
  g_autofree char *directory = g_get_current_dir();
  bool predicts = prediction != nullptr;
  g_autofree char *path = predicts ? nullptr : take_recipe_path(&arguments, directory);
  if (!*arguments || g_str_has_prefix(*arguments, predicts ? "--recipe" : "--predict"))
    return error_set(error, ERROR_USAGE, "usage: phaseview cc " CC_USAGE);
  g_autoptr(Recipe) recipe = path ? recipe_load(path, error) : recipe_new(PROJECT_DEFAULT_CPU, "");
  if (!recipe) return false;
  g_autofree char *recipe_directory = path ? g_path_get_dirname(path) : nullptr;
  g_auto(Wrapper) wrapper = {recipe, path, recipe_directory,
                             command_parse((const char *const *)arguments, directory, error)};
  if (!wrapper.command || !command_check_outputs(wrapper.command, path, error)) return false;
  wrapper.prediction = prediction;
  int status = run_wrapper(&wrapper, arguments, error);
  if (status > 0) exit(status); /* the compiler has printed its own messages */
  return status == 0;
}
