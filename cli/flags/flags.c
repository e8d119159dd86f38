#include "cli/flags/flags.h"

#include "cli/figures.h"
#include "cli/print.h"
#include "cli/signals.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/flags/build_file.h"
#include "engine/flags/search.h"
#include "store/export.h"
#include "store/origin.h"

static void print_round(guint round_count, guint64 flash) {
  print_progress("  round %u: %s bytes", round_count, text_grouped(flash));
}

bool flags_check_paths(const Settings *settings, GError **error) {
  FOR_EACH (char, path, settings->flags) {
    if (!plain_check_build_file_path(path, error)) return false;
  }
  return true;
}

static bool write_build_files(const json_t *report, const GPtrArray *paths, json_t *written,
                              GError **error) {
  FOR_EACH (char, path, paths) {
    char *text = plain_format_build_file(report, path, error);
    g_autoptr(GBytes) bytes = text ? g_bytes_new_take(text, strlen(text)) : nullptr;
    if (!bytes || !export_write_file(path, bytes, 0666, error)) return false;
    json_array_append_new(written, json_string(path));
  }
  return true;
}

static void print_untuned_sources(const json_t *report, void (*print)(const char *format, ...)) {
  const json_t *sources = json_object_get(report, "sources");
  for (size_t i = 0; i < json_array_size(sources); i++) {
    const json_t *source = json_array_get(sources, i);
    if (*json_text_at(source, "untuned_reason"))
      print("%s keeps your options: %s", json_text_at(source, "name"),
            json_text_at(source, "untuned_reason"));
    if (*json_text_at(source, "level_reason"))
      print("%s keeps your level: %s", json_text_at(source, "name"),
            json_text_at(source, "level_reason"));
  }
}

static void print_summary(const json_t *report, void (*print)(const char *format, ...)) {
  static const char *const keys[][2] = {
      {"flash", "Flash"}, {"ram", "RAM"}, {"stack", "Stack"}, {"cycles", "Cycles"}};
  const json_t *result = json_object_get(report, "result"), *own = json_object_get(report, "own");
  print_untuned_sources(report, print);
  if (*json_text_at(report, "lto_reason"))
    print("-flto is not added: %s", json_text_at(report, "lto_reason"));
  for (guint i = 0; i < G_N_ELEMENTS(keys); i++)
    if (json_object_get(result, keys[i][0]))
      print("%s: %s with these options, and %s in your build (%s).", keys[i][1],
            figure_number(result, keys[i][0]).text, figure_number(own, keys[i][0]).text,
            figure_change(json_object_get(own, keys[i][0]), json_object_get(result, keys[i][0]))
                .text);
  if (json_object_get(report, "recipe_flash"))
    print("The recipe gave %s bytes of flash.", figure_number(report, "recipe_flash").text);
  if (!json_text_is(result, "measured", "link"))
    print("These are not the sizes of your image; --link gives those.");
  if (json_true_at(report, "tested"))
    print("The image passes --test.");
  else if (!json_true_at(report, "executed"))
    print("The code was not executed: test it before you ship it.");
  if (!json_true_at(report, "complete")) print("Options remain untried; more --time tries them.");
}

/* Function name -> the bytes that it saves against the baseline. `summary` owns the names. */
static GHashTable *index_savings(const json_t *summary) {
  GHashTable *savings = g_hash_table_new(g_str_hash, g_str_equal);
  const json_t *rows = json_object_get(summary, "functions");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    gint64 saving = json_integer_at(row, "stock_bytes") - json_integer_at(row, "bytes");
    g_hash_table_insert(savings, (char *)json_text_at(row, "name"),
                        GUINT_TO_POINTER(MAX(saving, 0)));
  }
  return savings;
}

static Recipe *load_gcc_recipe(Store *store, gint64 id, GError **error) {
  g_autoptr(GBytes) bytes = store_file(store, id, "recipe", error);
  g_autofree char *text = bytes ? file_bytes_text(bytes) : nullptr;
  g_autoptr(Recipe) recipe = text ? recipe_parse(text, "the stored recipe", error) : nullptr;
  if (!recipe || recipe->compiler == COMPILER_GCC) return g_steal_pointer(&recipe);
  error_set(error, ERROR_USAGE, "--flags writes options for GCC, and this search used LLVM");
  return nullptr;
}

json_t *flags_measure(Store *store, gint64 id, const Settings *settings, GError **error) {
  g_autoptr(Recipe) recipe = load_gcc_recipe(store, id, error);
  g_autoptr(Settings) stored = recipe ? origin_load_settings(store, settings, id, error) : nullptr;
  g_autoptr(json_t) summary = stored ? store_summary(store, id, error) : nullptr;
  if (!summary) return nullptr;
  origin_keep_compiler(stored, summary);
  stored->jobs = settings->jobs;
  g_autoptr(GHashTable) savings = index_savings(summary);
  PlainSearchOptions options = {recipe, savings, settings->seconds ?: PLAIN_SECONDS_DEFAULT,
                                .report_progress = print_round};
  print_progress("Measuring the recipe's options in plain builds");
  json_t *report = plain_search_run(stored, &options, error);
  if (report && recipe->footprint.kind)
    json_object_set_new(report, "recipe_flash", json_integer((json_int_t)recipe->footprint.flash));
  return report;
}

bool flags_export(json_t *report, const Settings *settings, json_t *exported, GError **error) {
  json_object_set(exported, "flags", report);
  if (!settings->json) print_summary(report, print_progress);
  return write_build_files(report, settings->flags, json_object_get(exported, "files"), error);
}

bool flags_search_without_plugin(const Settings *settings, const GError *cause, GError **error) {
  signals_prepare(); /* in place of the handlers of the failed search */
  print_progress(
      "phaseview: warning: %s\nWithout the plugin, options apply to whole files and gain "
      "less. Searching for plain options instead of a recipe.",
      cause->message);
  double default_seconds = settings->generations ? 0 : PLAIN_SECONDS_DEFAULT;
  PlainSearchOptions options = {.seconds = settings->seconds ?: default_seconds,
                                .round_limit = settings->generations,
                                .report_progress = print_round};
  g_autoptr(json_t) report = plain_search_run(settings, &options, error);
  if (!report) return false;
  g_autoptr(GPtrArray) paths = OWNING_ARRAY(g_free);
  g_ptr_array_add(paths, g_build_filename(settings->store, "flags.mk", nullptr));
  g_ptr_array_add(paths, g_build_filename(settings->store, "flags.cmake", nullptr));
  g_autofree char *missing = text_printable(cause->message);
  g_autoptr(json_t) done =
      json_pack("{ss sO s[]}", "missing_plugin", missing, "flags", report, "files");
  if (!write_build_files(report, paths, json_object_get(done, "files"), error)) return false;
  if (settings->json) {
    print_json(done);
  } else {
    print_summary(report, print_line);
    print_line("Next: make clean && make -f Makefile -f %s\nWith CMake, include %s.",
               (char *)paths->pdata[0], (char *)paths->pdata[1]);
  }
  guint64 flash = json_integer_at(json_object_get(report, "result"), "flash");
  return !settings->max_bytes || flash <= settings->max_bytes ||
         error_set(error, ERROR_FAILED, "the result exceeds --max-bytes by %s bytes",
                   text_grouped(flash - settings->max_bytes));
}
