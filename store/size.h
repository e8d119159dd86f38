/* Where the flash and RAM of a stored search's result go. */
#pragma once

#include "engine/options/settings.h"
#include "store/store.h"

/* As size_report_new, for the last result beside the user's build. It adds `id`, and `capacity` and
 * `is_user_link` if the search had a link command. */
[[nodiscard]] json_t *store_make_size_report(Store *store, gint64 id, GError **error);

/* As link_options_measure, with the search's link command or, if that may not be run here, with
 * that of `settings`. */
[[nodiscard]] json_t *store_measure_link_options(Store *store, gint64 id, const Settings *settings,
                                                 GError **error);
