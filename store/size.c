/* Searches of earlier versions stored neither maps nor the user's build, so both are optional. */
#include "store/size.h"

#include "engine/base/error.h"
#include "engine/size/link_options.h"
#include "engine/size/report.h"
#include "store/database.h"
#include "store/origin.h"

static LinkedImage read_image(Store *store, gint64 id, const char *elf_name, const char *map_name) {
  g_autoptr(GBytes) map = database_file(store, id, map_name);
  return (LinkedImage){database_file(store, id, elf_name), map ? json_from_bytes(map) : nullptr};
}

json_t *store_make_size_report(Store *store, gint64 id, GError **error) {
  database_script(store, "BEGIN");
  g_autoptr(json_t) summary = store_summary(store, id, error);
  g_auto(LinkedImage) image = read_image(store, id, "elf", "map");
  g_auto(LinkedImage) user_build = read_image(store, id, "user/elf", "user/map");
  if (!database_commit(store, summary ? error : nullptr) || !summary) return nullptr;
  if (!image.elf) {
    error_set(error, ERROR_FAILED, "search %" G_GINT64_FORMAT " %s", id,
              json_object_get(summary, "is_stock")
                  ? "linked no image; give the search your link command with --link"
                  : "has no checked result yet");
    return nullptr;
  }
  json_t *report = size_report_new(&image, user_build.elf ? &user_build : nullptr,
                                   json_object_get(summary, "functions"), error);
  const json_t *link = json_object_get(summary, "link");
  if (report)
    json_object_update_new(report, json_pack("{sI sb sO*}", "id", (json_int_t)id, "is_user_link",
                                             link != nullptr, "capacity",
                                             json_object_get(link, "capacity")));
  return report;
}

json_t *store_measure_link_options(Store *store, gint64 id, const Settings *settings,
                                   GError **error) {
  bool is_sealed = false;
  g_autoptr(json_t) stored = origin_stored_settings(store, id, settings, &is_sealed);
  if (!database_check(store, error)) return nullptr;
  g_autoptr(Settings) search_settings = is_sealed && !settings_given(settings, "link")
                                            ? settings_from_json(stored, nullptr)
                                            : nullptr;
  if (search_settings && search_settings->link) settings = search_settings;
  if (!settings->link) {
    error_set(error, ERROR_FAILED, "there is no link command to run; give --link");
    return nullptr;
  }
  g_auto(LinkedImage) image = {};
  return link_existing_objects(settings, &image, error)
             ? link_options_measure(settings, &image, error)
             : nullptr;
}
