/* Which baselines a search needs at its start, and which others can win. */
#pragma once

#include "engine/search/context/context.h"

typedef enum { PRIORITY_INITIAL, PRIORITY_LIKELY, PRIORITY_UNLIKELY } BaselinePriority;

/* `index` is that of the baseline in `all`, which is the backend's list. */
BaselinePriority baseline_get_priority(const Context *context, const GArray *all, guint index);
