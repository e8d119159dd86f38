/* Creates and destroys a Search. */
#pragma once

#include "engine/search/search.h"

/* Loads the project, creates the layers and measures the baselines. */
[[nodiscard]] bool search_set_up(Search *search, bool defers_baselines, GError **error);

/* `runtime` must outlive the search. */
Search *search_new(const Settings *settings, Runtime *runtime);

void search_free(Search *search);
