/* Keeps a search within --time, and tells the user how long its stages take. */
#pragma once

#include "engine/search/search.h"

/* Whether the remaining time is needed for the final result. */
bool budget_is_spent(Search *search);

/* Reports the progress of the current stage, and warns once if --time is too short for it. */
void budget_report_stage(Search *search);

/* The error of a search whose time has ended before its first result. */
[[nodiscard]] bool budget_report_short_time(Search *search, GError **error);

static inline bool search_has_first_trial(const Search *search) {
  return search->planner->progress.trial_count || search->planner->progress.done;
}
