/* Finds the image that is meant, and its map: a search's result, an ELF file, or a new link of the
 * objects that the user's build has left. */
#include "store/size.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/size/tables.h"
#include "cli/stored/operand.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/size/link_options.h"
#include "engine/size/report.h"

/* A failure to measure the options leaves the rest of the report valid. */
static void set_link_options(json_t *report, json_t *options, const GError *failure) {
  g_autofree char *message = failure ? text_printable(failure->message) : nullptr;
  json_object_update_new(
      report, json_pack("{so* ss*}", "link_options", options, "link_options_error", message));
}

static void add_link_options(json_t *report, const Settings *settings, const LinkedImage *image) {
  g_autoptr(GError) failure = nullptr;
  json_t *options = link_options_measure(settings, image, &failure);
  set_link_options(report, options, failure);
}

static json_t *report_search(const Settings *settings, GError **error) {
  gint64 id = 0;
  g_autoptr(Store) store = operand_search(settings, STORE_READ, &id, error);
  json_t *report = store ? store_make_size_report(store, id, error) : nullptr;
  if (!json_true_at(report, "is_user_link")) return report;
  g_autoptr(GError) failure = nullptr;
  json_t *options = store_measure_link_options(store, id, settings, &failure);
  set_link_options(report, options, failure);
  return report;
}

static json_t *report_link(const Settings *settings, GError **error) {
  g_auto(LinkedImage) image = {};
  json_t *report = link_existing_objects(settings, &image, error)
                       ? size_report_new(&image, nullptr, nullptr, error)
                       : nullptr;
  if (report) add_link_options(report, settings, &image);
  return report;
}

/* Builds name their maps freely, so each one in the image's directory is checked against it. */
static json_t *find_map_beside(const char *path, GBytes *elf) {
  g_autofree char *directory = g_path_get_dirname(path);
  g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *map_path = g_build_filename(directory, name, nullptr);
    g_autofree char *text =
        patterns_match("*.map *.Map", name) && g_file_test(map_path, G_FILE_TEST_IS_REGULAR)
            ? file_read_text(map_path, G_MAXINT, nullptr)
            : nullptr;
    if (text && map_describes_image(text, elf)) return link_map_make_record(text, nullptr);
  }
  return nullptr;
}

static json_t *report_file(const Settings *settings, const char *path, GError **error) {
  g_auto(LinkedImage) image = {file_read(path, error)};
  if (!image.elf) return nullptr;
  g_auto(LinkedImage) relinked = {};
  bool is_reproduced = settings->link && link_existing_objects(settings, &relinked, nullptr) &&
                       map_describes_image(json_text_at(relinked.map, "text"), image.elf);
  image.map = is_reproduced ? json_incref(relinked.map) : find_map_beside(path, image.elf);
  json_t *report = size_report_new(&image, nullptr, nullptr, error);
  if (!report) g_prefix_error(error, "%s: ", path);
  if (report && is_reproduced) add_link_options(report, settings, &relinked);
  return report;
}

static json_t *make_report(const Settings *settings, GError **error) {
  const char *word = operand_at(settings, 0, nullptr);
  if (word)
    return word[strspn(word, G_CSET_DIGITS)] ? report_file(settings, word, error)
                                             : report_search(settings, error);
  g_autoptr(Store) store = store_open(settings->store, STORE_READ, error);
  if (!store) return nullptr;
  if (store_find(store, 0, nullptr) && !settings_given(settings, "link"))
    return report_search(settings, error);
  if (settings->link) return report_link(settings, error);
  error_set(error, ERROR_USAGE,
            "there is no search and no link command here; name an ELF file, or run `phaseview init "
            "--build COMMAND` first");
  return nullptr;
}

static void print_heading(const json_t *report, const Settings *settings) {
  gint64 id = json_integer_at(report, "id"), capacity = json_integer_at(report, "capacity");
  g_autofree char *title = id ? g_strdup_printf("The result of search %" G_GINT64_FORMAT, id)
                              : g_strdup(operand_at(settings, 0, "Your link"));
  g_autofree char *limit = g_strdup_printf(" (of %s)", text_grouped(capacity));
  print_line("%s: %s bytes of flash%s and %s of RAM.", title,
             text_grouped(json_integer_at(report, "flash")), capacity ? limit : "",
             text_grouped(json_integer_at(report, "ram")));
  if (json_object_get(report, "user_flash"))
    print_line("Your build: %s bytes of flash and %s of RAM.",
               text_grouped(json_integer_at(report, "user_flash")),
               text_grouped(json_integer_at(report, "user_ram")));
  if (id && !json_true_at(report, "is_user_link"))
    print_line("This is the program that ran under qemu, with phaseview's start-up code and "
               "libraries. For your image, search with --link.");
  if (!json_true_at(report, "has_map"))
    print_line("There is no map of this image, so files come from its debug information alone. "
               "%s",
               id ? "Search again for one." : "Link with -Wl,-Map=FILE.map into its directory.");
}

static void print_link_options(const json_t *report) {
  const json_t *options = json_object_get(report, "link_options");
  if (json_object_get(report, "link_options_error"))
    print_line("\nLink options were not measured: %s", json_text_at(report, "link_options_error"));
  else if (options)
    print_line("\n%s", link_options_get_heading(options));
  for (size_t i = 0; i < json_array_size(options); i++) {
    g_autofree char *sentence = link_option_format(json_array_get(options, i));
    print_line("  %s", sentence);
  }
}

bool command_size(const Settings *settings, GError **error) {
  g_autoptr(json_t) report = make_report(settings, error);
  if (!report) return false;
  if (settings->json) {
    print_json(report);
    return true;
  }
  print_heading(report, settings);
  size_print_tables(report, settings->lists_all);
  print_link_options(report);
  return true;
}
