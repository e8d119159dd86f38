/* Runs the user's link command on the objects that their build has left, as it is and with options
 * that may save flash. Every output goes to scratch. */
#pragma once

#include "engine/options/settings.h"
#include "engine/size/layout.h"

/* Links with `settings->link`, and fills `image`. */
[[nodiscard]] bool link_existing_objects(const Settings *settings, LinkedImage *image,
                                         GError **error);

/* Returns an array of {"options", "flash_saved", "ram_saved", "caveat"} for the options that make
 * `image`, from link_existing_objects, smaller. */
[[nodiscard]] json_t *link_options_measure(const Settings *settings, const LinkedImage *image,
                                           GError **error);

/* The sentence that introduces those `options`. */
const char *link_options_get_heading(const json_t *options);

/* One of them as a sentence. The caller frees it. */
char *link_option_format(const json_t *option);
