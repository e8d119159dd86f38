/* The command line is read first, and phaseview.ini then fills in the options that it left out.
 * So a list on the command line replaces the file's list rather than adding to it. */
#include "engine/options/options.h"

#include "engine/base/error.h"
#include "engine/base/ini.h"
#include "engine/options/shard.h"

/* The option that `word` names. `value` receives the rest of --name=value or -jvalue. */
static const Option *named_option(const char *word, const char **value, GError **error) {
  bool is_long = word[1] == '-';
  for (const Option *option = option_table; !is_long && option->name; option++) {
    if (option->short_name != word[1] || (word[2] && !option->argument)) continue;
    *value = word[2] ? word + 2 : nullptr;
    return option;
  }
  if (!is_long) {
    error_set(error, ERROR_USAGE, "unknown option %s; compiler flags go after --", word);
    return nullptr;
  }
  const char *equals = strchr(word, '=');
  *value = equals ? equals + 1 : nullptr;
  g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
  return option_find(name, error);
}

/* Moves `at` on to the option's value where that is a word of its own. */
static bool read_option(Settings *settings, const char *command, const char *const **at,
                        GError **error) {
  const char *value = nullptr;
  const Option *option = named_option(**at, &value, error);
  if (!option) return false;
  if (!option_taken_by(option, command))
    return error_set(error, ERROR_USAGE, "%s does not take --%s",
                     g_str_equal(command, "explore") ? "the explorer" : command, option->name);
  if (!value) value = option->argument ? *++*at : "true";
  if (!value) return error_set(error, ERROR_USAGE, "--%s needs %s", option->name, option->argument);
  settings->given |= option_bit(option);
  return option_set(option, settings, value, error);
}

static void add_operand(Settings *settings, const char *command, const char *list,
                        const char *word) {
  const Option *option = option_find(list, nullptr);
  if (!option_taken_by(option, command)) {
    g_ptr_array_add(settings->operands, g_strdup(word));
    return;
  }
  option_add_word(*(GPtrArray **)option_field(option, settings), word);
  settings->given |= option_bit(option);
}

static bool read_words(Settings *settings, const char *command, const char *const *words,
                       GError **error) {
  for (const char *const *at = words; *at; at++)
    if (!g_utf8_validate(*at, -1, nullptr))
      return error_set(error, ERROR_USAGE, "argument %td is not UTF-8", at - words + 1);
  for (; *words && !g_str_equal(*words, "--"); words++) {
    if (**words != '-' || !(*words)[1])
      add_operand(settings, command, "sources", *words);
    else if (!read_option(settings, command, &words, error))
      return false;
  }
  for (words += *words != nullptr; *words; words++)
    add_operand(settings, command, "cflags", *words);
  return true;
}

/* A lone `#` or `;` starts a comment, except in values that hold commands or regular expressions.
 */
static char *strip_comment(const Option *option, const char *value) {
  g_auto(GStrv) parts = g_regex_split_simple("\\s+[#;](\\s|$)", value, 0, 0);
  bool is_literal = !parts[0] || strpbrk(parts[0], "'\"") || g_str_equal(option->name, "ignore") ||
                    !g_strcmp0(option->argument, "COMMAND") || g_str_equal(option->name, "args");
  return g_strdup(is_literal ? value : parts[0]);
}

/* A value that is one quoted word stands for that word, as it would on the command line. */
static char *unquoted(const Option *option, const char *value) {
  g_auto(GStrv) words = nullptr;
  bool one_word = option->kind != OPTION_WORDS && (*value == '"' || *value == '\'') &&
                  g_shell_parse_argv(value, nullptr, &words, nullptr) && !words[1];
  return g_strdup(one_word ? words[0] : value);
}

typedef struct {
  Settings *settings;
  const char *command;
} IniContext;

static bool apply_ini_entry(const IniEntry *entry, void *data, GError **error) {
  Settings *settings = ((IniContext *)data)->settings;
  const char *command = ((IniContext *)data)->command;
  if (!entry->key)
    return g_ascii_strcasecmp(entry->section, "phaseview") == 0 ||
           error_set(error, ERROR_USAGE, "the only section is [phaseview]");
  const Option *option = option_find(entry->key + strspn(entry->key, "-"), error);
  if (!option) return false;
  if (!entry->value && option->argument)
    return error_set(error, ERROR_USAGE, "write %s = %s", option->name, option->argument);
  if (settings->given & option_bit(option) || !option_taken_by(option, command)) return true;
  g_autofree char *text = strip_comment(option, entry->value ?: "true");
  g_autofree char *value = unquoted(option, text);
  return option_set(option, settings, value, error);
}

static bool read_ini(Settings *settings, const char *command, GError **error) {
  return !g_file_test(OPTIONS_FILE, G_FILE_TEST_EXISTS) ||
         ini_read(OPTIONS_FILE, OPTIONS_FILE_BYTES_MAX, apply_ini_entry,
                  &(IniContext){settings, command}, error);
}

Settings *options_parse(const char *command, const char *const *words, GError **error) {
  g_autoptr(Settings) settings = settings_new();
  if (!read_words(settings, command, words, error)) return nullptr;
  settings->help |= settings->help_all;
  if (!settings->help && !settings->version && !read_ini(settings, command, error)) return nullptr;
  if (!settings->store) settings->store = g_strdup(SETTINGS_STORE);
  /* In phaseview.ini, it is for the commands that search: the others look at the merged store. */
  bool shards = settings_given(settings, "shard") || g_str_equal(command, "search");
  if (settings->shard && shards && !settings->help && !shard_settle(settings, error))
    return nullptr;
  return g_steal_pointer(&settings);
}

char *options_help(const char *command, bool includes_research) {
  GString *help = g_string_new(nullptr);
  for (const Option *option = option_table; option->name; option++) {
    if (!option_taken_by(option, command) || (option->is_research && !includes_research)) continue;
    g_autoptr(GString) usage = g_string_new(nullptr);
    if (option->short_name) g_string_append_printf(usage, "-%c, ", option->short_name);
    g_string_append_printf(usage, "--%s %s", option->name,
                           option->argument ? option->argument : "");
    g_string_append_printf(help, "  %-27s %s\n", usage->str, option->help);
  }
  return g_string_free(help, false);
}
