/* Saves and restores the state of a search. */
#pragma once

#include "engine/search/search.h"

void checkpoint_save(Search *search);

/* The quick first part of a resume: the clock, the objective and the pins. Returns false if the
 * checkpoint is for other sources or tools. */
bool checkpoint_restore_settings(Search *search, GBytes *bytes);

/* Returns false if the checkpoint is damaged or is for other sources or tools. The search then has
 * no plans. */
bool checkpoint_restore(Search *search, GBytes *bytes, json_t *measurements);
