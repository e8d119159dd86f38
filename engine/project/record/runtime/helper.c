/* Usage: phaseview-record PROGRAM ARGV0 ARGUMENTS...
 *
 * Records one call of a compiler or linker, and then becomes it. Response files are read now,
 * because Ninja deletes them afterwards. */
#include "engine/base/each.h"
#include "engine/base/json.h"
#include "engine/project/command.h"
#include "engine/project/record/runtime/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_real_compiler(const char *path) {
  g_autofree char *target = realpath(path, nullptr);
  return target && access(target, X_OK) == 0 && !g_str_has_suffix(target, "/ccache");
}

/* The build may have a PATH of its own. A link to ccache stands for the next such name in it. */
static char *find_compiler(const Command *command) {
  g_autofree char *path = path_resolve(command->compiler, command->directory);
  if (strchr(command->compiler, '/') && is_real_compiler(path)) return g_strdup(command->compiler);
  g_autofree char *name = g_path_get_basename(command->compiler);
  g_auto(GStrv) directories = g_strsplit(g_getenv("PATH") ?: "", ":", -1);
  for (char **directory = directories; *directory; directory++) {
    g_autofree char *candidate = g_build_filename(*directory, name, nullptr);
    if (is_real_compiler(candidate)) return g_steal_pointer(&candidate);
  }
  return g_strdup(command->compiler);
}

static void append_linker_response_file(json_t *arguments, const char *word,
                                        const char *directory) {
  g_auto(GStrv) options = g_strsplit(word + strlen("-Wl,"), ",", -1);
  g_autoptr(Command) expanded = command_new(nullptr, (const char **)options, directory, nullptr);
  if (!expanded) return; /* the linker fails too */
  FOR_EACH (char, option, expanded->words) {
    json_array_append_new(arguments, json_string("-Xlinker"));
    json_array_append_new(arguments, json_string(option));
  }
}

/* Null if a word is not UTF-8. */
static json_t *describe_command(const Command *command) {
  g_autofree char *compiler = find_compiler(command);
  g_autoptr(json_t) arguments = json_pack("[s]", compiler);
  FOR_EACH (char, word, command->words) {
    if (g_str_has_prefix(word, "-Wl,") && strstr(word, ",@"))
      append_linker_response_file(arguments, word, command->directory);
    else if (json_array_append_new(arguments, json_string(word)) != 0)
      return nullptr;
  }
  return json_pack("{ss sO}", "directory", command->directory, "arguments", arguments);
}

static void record_command(const Command *command) {
  g_autoptr(json_t) entry = describe_command(command);
  g_autofree char *path =
      g_strdup_printf("%s/%020" G_GINT64_FORMAT "-%d", g_getenv(RECORD_DIRECTORY_VARIABLE),
                      g_get_monotonic_time(), getpid());
  if (!entry || json_dump_file(entry, path, 0) != 0)
    (void)fprintf(stderr, "phaseview: warning: cannot record a call of %s: %s\n", command->compiler,
                  entry ? "the scratch directory is not writable" : "it is not UTF-8");
}

/* Another image that links one of the objects needs the launcher too, for their LTO. */
static bool uses_any_file(const Command *command, const json_t *paths) {
  FOR_EACH (char, input, command->inputs) {
    g_autofree char *path = path_resolve(input, command->directory);
    if (json_object_get(paths, path)) return true;
  }
  g_autofree char *output = command_resolve_output(command);
  return json_object_get(paths, output) != nullptr;
}

/* Returns only if the command is not redirected. */
static void redirect_command(const Command *command, char **argv) {
  const char *path = g_getenv(RECORD_REDIRECTION_VARIABLE);
  g_autoptr(json_t) redirection = path ? json_load_file(path, 0, nullptr) : nullptr;
  if (!uses_any_file(command, json_object_get(redirection, "outputs"))) return;
  const json_t *launcher = json_object_get(redirection, "launcher");
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (size_t i = 0; i < json_array_size(launcher); i++)
    g_strv_builder_add(builder, json_text(json_array_get(launcher, i)));
  g_strv_builder_addv(builder, (const char **)argv);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  execv(words[0], words);
  perror(words[0]);
  exit(127);
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const char *program = argv[1];
  char **tool_argv = argv + 2;
  g_unsetenv(RECORD_HELPER_VARIABLE);
  g_autofree char *directory = realpath(".", nullptr);
  g_autoptr(Command) command =
      directory ? command_parse((const char **)tool_argv, directory, nullptr) : nullptr;
  if (command && command->compiler && command->stage != STAGE_NO_OBJECT && command->inputs->len) {
    record_command(command);
    if (!g_str_equal(basename(tool_argv[0]), "phaseview")) redirect_command(command, tool_argv);
  }
  execv(program, tool_argv);
  perror(program);
  return 127;
}
