/* Copying, freeing and JSON all walk the option table, so a new option needs no code here. */
#include "engine/options/settings.h"

#include "engine/base/error.h"
#include "engine/options/options.h"

#include <sched.h>

const char *const granularity_names[] = {"hybrid", "function", "file", "program", "loop", nullptr};

static const struct {
  const char *name;
  double weight;
} objectives[] = {{"size", 1}, {"balanced", 0.5}, {"speed", 0}};

bool objective_parse(const char *text, double *weight, GError **error) {
  char *end = nullptr;
  double number = g_ascii_strtod(text, &end);
  if (end == text || *end) number = -1;
  for (guint i = 0; i < G_N_ELEMENTS(objectives); i++)
    if (g_ascii_strcasecmp(text, objectives[i].name) == 0) number = objectives[i].weight;
  if (!(number >= 0 && number <= 1))
    return error_set(error, ERROR_USAGE,
                     "'%s' is not size, speed, balanced or a weight from 0 to 1", text);
  *weight = number;
  return true;
}

char *objective_name(double weight) {
  for (guint i = 0; i < G_N_ELEMENTS(objectives); i++)
    if (weight == objectives[i].weight) return g_strdup(objectives[i].name);
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup(g_ascii_formatd(text, sizeof text, "%g", weight));
}

static bool is_list(const Option *option) {
  return option->kind == OPTION_LIST || option->kind == OPTION_WORDS;
}

Settings *settings_new(void) {
  Settings *settings = g_new0(Settings, 1);
  for (const Option *option = option_table; option->name; option++)
    if (is_list(option))
      *(GPtrArray **)option_field(option, settings) = g_ptr_array_new_with_free_func(g_free);
  settings->operands = g_ptr_array_new_with_free_func(g_free);
  settings->directory = g_get_current_dir();
  settings->store = g_strdup(SETTINGS_STORE);
  settings->weight = 0.5;
  settings->max_growth = settings->max_stale = SETTINGS_NO_LIMIT;
  return settings;
}

void settings_free(Settings *settings) {
  if (!settings) return;
  for (const Option *option = option_table; option->name; option++) {
    if (is_list(option)) g_ptr_array_unref(*(GPtrArray **)option_field(option, settings));
    if (option->kind == OPTION_TEXT) g_free(*(char **)option_field(option, settings));
  }
  g_ptr_array_unref(settings->operands);
  g_free(settings->directory);
  g_free(settings);
}

static void copy_list(GPtrArray *to, const GPtrArray *from) {
  g_ptr_array_set_size(to, 0);
  for (guint i = 0; i < from->len; i++) g_ptr_array_add(to, g_strdup(from->pdata[i]));
}

static void copy_option(const Option *option, Settings *settings, const Settings *source) {
  void *to = option_field(option, settings), *from = option_field(option, source);
  if (to == &settings->seed) settings->seeded = source->seeded;
  if (is_list(option)) {
    copy_list(*(GPtrArray **)to, *(GPtrArray **)from);
  } else if (option->kind == OPTION_TEXT) {
    g_free(*(char **)to);
    *(char **)to = g_strdup(*(char **)from);
  } else if (option->kind == OPTION_FLAG) {
    *(bool *)to = *(bool *)from;
  } else {
    memcpy(to, from, option->kind == OPTION_GRANULARITY ? sizeof(Granularity) : sizeof(guint64));
  }
}

Settings *settings_copy(const Settings *settings) {
  Settings *copy = settings_new();
  for (const Option *option = option_table; option->name; option++)
    copy_option(option, copy, settings);
  copy_list(copy->operands, settings->operands);
  g_free(copy->directory);
  copy->directory = g_strdup(settings->directory);
  copy->given = settings->given;
  copy->predicts = settings->predicts;
  copy->predicts_by_paper = settings->predicts_by_paper;
  copy->trains_shortlist = settings->trains_shortlist;
  return copy;
}

bool settings_given(const Settings *settings, const char *option) {
  return (settings->given & option_bit(option_find(option, nullptr))) != 0;
}

void settings_override(Settings *settings, const Settings *newer) {
  for (const Option *option = option_table; option->name; option++)
    if (newer->given & option_bit(option)) copy_option(option, settings, newer);
}

guint64 settings_jobs(const Settings *settings) {
  cpu_set_t cores;
  if (settings->jobs) return settings->jobs;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (guint)CPU_COUNT(&cores)
                                                         : g_get_num_processors();
}

char *settings_path(const Settings *settings, const char *path) {
  return g_canonicalize_filename(path, settings->directory);
}

/* NULL for an option that is not set. */
static json_t *option_to_json(const Option *option, const Settings *settings) {
  const void *field = option_field(option, settings);
  switch (option->kind) {
  case OPTION_FLAG:
    return json_boolean(*(const bool *)field);
  case OPTION_TEXT:
    return json_string(*(char *const *)field);
  case OPTION_COUNT:
  case OPTION_BYTES:
    if (field == &settings->seed && !settings->seeded) return nullptr;
    return json_integer(*(const json_int_t *)field);
  case OPTION_SECONDS:
  case OPTION_OBJECTIVE:
    return json_real(*(const double *)field);
  case OPTION_GRANULARITY:
    return json_string(granularity_names[*(const Granularity *)field]);
  default:
    break;
  }
  const GPtrArray *list = *(GPtrArray *const *)field;
  json_t *array = json_array();
  for (guint i = 0; i < list->len; i++) json_array_append_new(array, json_string(list->pdata[i]));
  return array;
}

json_t *settings_to_json(const Settings *settings) {
  json_t *json = json_object();
  json_object_set_new(json, "directory", json_string(settings->directory));
  for (const Option *option = option_table; option->name; option++)
    if (option->commands && option_taken_by(option, "search"))
      json_object_set_new(json, option->name, option_to_json(option, settings));
  return json;
}

static bool option_from_json(const Option *option, Settings *settings, const json_t *value,
                             GError **error) {
  if (!is_list(option)) {
    g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY);
    return option_set(option, settings, json_is_string(value) ? json_string_value(value) : dumped,
                      error);
  }
  bool valid = json_is_array(value);
  for (size_t i = 0; valid && i < json_array_size(value); i++) {
    const char *text = json_string_value(json_array_get(value, i));
    valid = text != nullptr;
    g_ptr_array_add(*(GPtrArray **)option_field(option, settings), g_strdup(text));
  }
  return valid || error_set(error, ERROR_FAILED, "--%s is not a list of strings", option->name);
}

Settings *settings_from_json(const json_t *json, GError **error) {
  const char *directory = json_string_value(json_object_get(json, "directory"));
  if (!directory || !g_path_is_absolute(directory)) {
    error_set(error, ERROR_FAILED, "the stored settings name no directory");
    return nullptr;
  }
  g_autoptr(Settings) settings = settings_new();
  g_free(settings->directory);
  settings->directory = g_strdup(directory);
  for (const Option *option = option_table; option->name; option++) {
    const json_t *value = json_object_get(json, option->name);
    if (!value || option_from_json(option, settings, value, error)) continue;
    g_prefix_error(error, "the stored settings are damaged: ");
    return nullptr;
  }
  return g_steal_pointer(&settings);
}
