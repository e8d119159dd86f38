/* The text of phaseview.ini. */
#pragma once

#include "engine/options/settings.h"

/* A new file, in which the given options are set and the rest stand as comments. */
char *ini_format(const Settings *settings);

/* `text` with the given options in place of their lines. Until a build has been recorded, those
 * lines are the user's, and remain as comments. */
char *ini_update(const char *text, const Settings *settings);

bool ini_sets_option(const char *text, const char *name);
