#include "cli/init/ini.h"

#include "engine/base/json.h"
#include "engine/options/options.h"

static const char ini_heading[] =
    "# The options of a bare `phaseview` in this directory: see phaseview.ini(5).\n"
    "# The command line wins over this file. An option that repeats takes a line for each value.\n";

/* In a form that reads back as the same value. */
static char *value_text(const Option *option, const json_t *value) {
  if (option->kind == OPTION_OBJECTIVE) return objective_name(json_number_value(value));
  if (!json_is_string(value)) return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
  const char *text = json_string_value(value);
  bool plain = option->kind == OPTION_WORDS ? *text && !strpbrk(text, " \t'\"\\#")
                                            : !g_regex_match_simple("^[\\s'\"]|\\s$", text, 0, 0);
  return plain ? g_strdup(text) : g_shell_quote(text);
}

static void append_values(GString *text, const Option *option, const json_t *value) {
  size_t count = json_is_array(value) ? json_array_size(value) : 1;
  for (size_t i = 0; i < count; i++) {
    g_autofree char *item =
        value_text(option, json_is_array(value) ? json_array_get(value, i) : value);
    if (i > 0 && option->kind == OPTION_WORDS)
      g_string_overwrite(text, text->len - 1, " ");
    else
      g_string_append_printf(text, "%s = ", option->name);
    g_string_append_printf(text, "%s\n", g_strdelimit(item, "\r\n", ' '));
  }
}

static json_t *collect_values(const Settings *settings) {
  json_t *values = settings_to_json(settings);
  json_object_set_new(values, "store", json_string(settings->store));
  json_object_set_new(values, "build", json_string(settings->build));
  json_object_set_new(values, "image", json_string(settings->image));
  return values;
}

char *ini_format(const Settings *settings) {
  g_autoptr(json_t) values = collect_values(settings);
  GString *text = g_string_new(ini_heading);
  for (const Option *option = option_table; option->name; option++) {
    const json_t *value = json_object_get(values, option->name);
    if (!option_taken_by(option, "init") || (!option->commands && !value)) continue;
    g_string_append_printf(text, "\n# %s.\n", option->help);
    if (value && settings->given & option_bit(option))
      append_values(text, option, value);
    else
      g_string_append_printf(text, "#%s = %s\n", option->name,
                             option->argument ? option->argument : "true");
  }
  return g_string_free(text, false);
}

/* The option that the line sets; null for a comment, a section or a blank line. */
static const Option *find_line_option(const char *line) {
  line += strspn(line, " \t-");
  g_autofree char *key = g_strndup(line, strcspn(line, "= \t\r"));
  return option_find(key, nullptr);
}

bool ini_sets_option(const char *text, const char *name) {
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++)
    if (find_line_option(*line) == option_find(name, nullptr)) return true;
  return false;
}

/* Appends nothing for an option that has been appended before. */
static void append_once(GString *text, const Option *option, json_t *values) {
  const json_t *value = json_object_get(values, option->name);
  if (value) append_values(text, option, value);
  json_object_del(values, option->name);
}

char *ini_update(const char *text, const Settings *settings) {
  g_autoptr(json_t) values = collect_values(settings);
  bool is_recorded = ini_sets_option(text, "build");
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  GString *updated = g_string_new(nullptr);
  for (char **line = lines; *line && (**line || line[1]); line++) {
    const Option *option = find_line_option(*line);
    bool is_replaced = option && settings->given & option_bit(option);
    if (!is_replaced || !is_recorded)
      g_string_append_printf(updated, "%s%s\n", is_replaced ? "#" : "", *line);
    if (is_replaced) append_once(updated, option, values);
  }
  for (const Option *option = option_table; option->name; option++)
    if (settings->given & option_bit(option)) append_once(updated, option, values);
  return g_string_free(updated, false);
}
