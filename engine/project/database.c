/* Each entry becomes the command that would compile its one file. */
#include "engine/project/database.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/base/process.h"
#include "engine/base/text.h"
#include "engine/options/options.h"

enum { DATABASE_BYTES_MAX = 256 << 20 };

/* A no-break space in a pasted command separates words, unless the source's path has one too. */
static bool has_stray_no_break_space(const json_t *entry, const char *text) {
  return strstr(text, NO_BREAK_SPACE) && !strstr(json_text_at(entry, "file"), NO_BREAK_SPACE) &&
         !strstr(json_text_at(entry, "directory"), NO_BREAK_SPACE);
}

static GStrv split_command(const json_t *entry) {
  const char *command = json_text_at(entry, "command");
  g_autofree char *normalized = has_stray_no_break_space(entry, command)
                                    ? text_replace_unquoted_no_break_spaces(command)
                                    : nullptr;
  GStrv words = nullptr;
  g_shell_parse_argv(normalized ?: command, nullptr, &words, nullptr);
  return words;
}

static GStrv entry_words(const json_t *entry, const GPtrArray *cflags) {
  g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, g_free, true);
  const json_t *arguments = json_object_get(entry, "arguments");
  for (size_t i = 0; i < json_array_size(arguments); i++) {
    const char *word = json_text(json_array_get(arguments, i));
    if (has_stray_no_break_space(entry, word))
      option_add_word(words, word);
    else
      g_ptr_array_add(words, g_strdup(word));
  }
  if (!words->len) {
    g_auto(GStrv) split = split_command(entry);
    if (!split) return nullptr;
    for (char **word = split; *word; word++) g_ptr_array_add(words, g_strdup(*word));
  }
  for (guint i = 0; i < cflags->len; i++) g_ptr_array_add(words, g_strdup(cflags->pdata[i]));
  return g_strdupv((char **)words->pdata);
}

/* A command may compile several files, and its spelling of the entry's file may differ. */
static void keep_one_input(Command *command, const char *file) {
  g_autofree char *wanted = path_resolve(file, command->directory);
  char *spelling = nullptr;
  for (guint i = 0; i < command->inputs->len && !spelling; i++) {
    g_autofree char *path = path_resolve(command->inputs->pdata[i], command->directory);
    if (g_str_equal(path, wanted)) spelling = g_strdup(command->inputs->pdata[i]);
  }
  g_ptr_array_set_size(command->inputs, 0);
  g_ptr_array_add(command->inputs, spelling ? spelling : g_strdup(file));
}

static Command *read_entry(const json_t *entry, const char *home, const GPtrArray *cflags,
                           GError **error) {
  const char *file = json_text_at(entry, "file");
  g_auto(GStrv) words = entry_words(entry, cflags);
  if (!*file || !words) {
    error_set(error, ERROR_FAILED, "it needs a \"file\", and \"arguments\" or a \"command\"");
    return nullptr;
  }
  g_autofree char *directory = g_canonicalize_filename(json_text_at(entry, "directory"), home);
  if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
    error_set(error, ERROR_FAILED, "there is no directory %s; make the file anew", directory);
    return nullptr;
  }
  Command *command = command_parse((const char *const *)words, directory, error);
  if (command) keep_one_input(command, file);
  return command;
}

/* The compiler with the one flag that may change its machine. */
static GStrv machine_query(const Command *command) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_add_many(words, command->compiler, "-dumpmachine", nullptr);
  for (guint i = 0; i < command->flags->len; i++)
    if (patterns_match("--target=* -target", command_flag_at(command, i)->word))
      flag_append(command_flag_at(command, i), words);
  return g_strv_builder_end(words);
}

/* `known` holds the answers so far. NULL on an error. */
static const char *machine_of(const Command *command, GHashTable *known, GError **error) {
  if (!command->compiler) return "arm";
  g_auto(GStrv) argv = machine_query(command);
  g_autofree char *key = g_strjoinv(" ", argv);
  if (!g_hash_table_contains(known, key)) {
    g_autoptr(GBytes) output = nullptr;
    if (!process_run((const char *const *)argv, command->directory, &output, nullptr, error)) {
      g_prefix_error(error,
                     "the compile database's compiler for %s: ", (char *)command->inputs->pdata[0]);
      return nullptr;
    }
    g_hash_table_insert(known, g_strdup(key), file_bytes_text(output));
  }
  return g_hash_table_lookup(known, key);
}

static void retarget(Command *command) {
  g_clear_pointer(&command->compiler, g_free);
  g_clear_pointer(&command->output, g_free);
  for (guint i = command->flags->len; i-- > 0;)
    if (patterns_match("-m* -fcf-protection* --target=* -target",
                       command_flag_at(command, i)->word))
      g_array_remove_index(command->flags, i);
}

static bool is_arm_machine(const char *machine) {
  return patterns_match("arm* thumb*", machine) && !g_str_has_prefix(machine, "arm64");
}

bool command_compiles_for_arm(const Command *command) {
  g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  return is_arm_machine(machine_of(command, known, nullptr) ?: "");
}

static GPtrArray *choose_for_arm(GPtrArray *commands, GError **error) {
  g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func((GDestroyNotify)command_unref);
  for (guint i = 0; i < commands->len; i++) {
    const char *machine = machine_of(commands->pdata[i], known, error);
    if (!machine) return nullptr;
    if (is_arm_machine(machine)) g_ptr_array_add(chosen, command_ref(commands->pdata[i]));
  }
  if (chosen->len) return g_steal_pointer(&chosen);
  for (guint i = 0; i < commands->len; i++) retarget(commands->pdata[i]);
  return g_ptr_array_ref(commands);
}

static json_t *read_entries(const char *path, GError **error) {
  if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
    error_set(
        error, ERROR_FAILED,
        "there is no %s; `phaseview init --build make` records one, and CMake writes one with "
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        path);
    return nullptr;
  }
  g_autofree char *text = file_read_text(path, DATABASE_BYTES_MAX, error);
  if (!text) return nullptr;
  json_error_t fault;
  g_autoptr(json_t) entries = json_loads(text, 0, &fault);
  if (!entries)
    error_set(error, ERROR_FAILED, "%s:%d: %s", path, fault.line, fault.text);
  else if (!json_array_size(entries))
    error_set(error, ERROR_FAILED, "%s lists no files; clean the build, and record it again", path);
  return json_array_size(entries) ? g_steal_pointer(&entries) : nullptr;
}

char *database_get_path(const Settings *settings) {
  g_autofree char *path = settings_path(settings, settings->compile_database);
  if (!g_file_test(path, G_FILE_TEST_IS_DIR)) return g_steal_pointer(&path);
  return g_build_filename(path, "compile_commands.json", nullptr);
}

static Command *read_entry_at(const json_t *entries, size_t index, const char *path,
                              const Settings *settings, GError **error) {
  if (!process_check_cancellation(error)) return nullptr;
  g_autofree char *home = g_path_get_dirname(path);
  Command *command = read_entry(json_array_get(entries, index), home, settings->cflags, error);
  if (!command) g_prefix_error(error, "%s: entry %zu: ", path, index + 1);
  return command;
}

char *database_find_cpu(const Settings *settings) {
  g_autofree char *path = database_get_path(settings);
  g_autoptr(json_t) entries = read_entries(path, nullptr);
  g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  for (size_t i = 0; i < json_array_size(entries); i++) {
    g_autoptr(Command) command = read_entry_at(entries, i, path, settings, nullptr);
    g_autofree char *cpu =
        command && command->stage != STAGE_NO_OBJECT ? command_cpu(command) : nullptr;
    if (cpu && is_arm_machine(machine_of(command, known, nullptr) ?: ""))
      return g_steal_pointer(&cpu);
  }
  return nullptr;
}

static bool is_entry_selected(const json_t *entry, const char *database_path,
                              GHashTable *only_paths) {
  if (!only_paths) return true;
  g_autofree char *home = g_path_get_dirname(database_path);
  g_autofree char *directory = g_canonicalize_filename(json_text_at(entry, "directory"), home);
  g_autofree char *source_path = path_resolve(json_text_at(entry, "file"), directory);
  return g_hash_table_contains(only_paths, source_path);
}

GPtrArray *database_read(const Settings *settings, GHashTable *only_paths, GError **error) {
  g_autofree char *path = database_get_path(settings);
  g_autoptr(json_t) entries = read_entries(path, error);
  if (!entries) return nullptr;
  g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)command_unref);
  for (size_t i = 0; i < json_array_size(entries); i++) {
    if (!is_entry_selected(json_array_get(entries, i), path, only_paths)) continue;
    g_autoptr(Command) command = read_entry_at(entries, i, path, settings, error);
    if (!command) return nullptr;
    if (command->stage != STAGE_NO_OBJECT) g_ptr_array_add(commands, g_steal_pointer(&command));
  }
  return choose_for_arm(commands, error);
}
