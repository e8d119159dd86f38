/* Whether a recorded image can be tuned with link-time optimization. */
#pragma once

#include "cli/init/record.h"

/* Null if it can; else the reason. `settings` must name the written database and the link. */
char *find_lto_obstacle(const Settings *settings, const RecordedBuild *build);
