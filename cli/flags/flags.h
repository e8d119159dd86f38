/* The commands that choose plain GCC options and write them for Make and CMake. */
#pragma once

#include "engine/options/settings.h"
#include "store/store.h"

/* Fails unless each path of --flags may be written. */
[[nodiscard]] bool flags_check_paths(const Settings *settings, GError **error);

/* Chooses the options from the recipe of the stored search `id`, and returns their report. */
[[nodiscard]] json_t *flags_measure(Store *store, gint64 id, const Settings *settings,
                                    GError **error);

/* Writes the files of --flags, and adds them and `report` to `exported`, a result of export_search.
 */
[[nodiscard]] bool flags_export(json_t *report, const Settings *settings, json_t *exported,
                                GError **error);

/* Takes the place of a search whose GCC cannot load the plugin because of `cause`. */
[[nodiscard]] bool flags_search_without_plugin(const Settings *settings, const GError *cause,
                                               GError **error);
