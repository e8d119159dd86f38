/* The loops' part of `train`, `predict` and `explain`. */
#pragma once

#include "engine/base/json.h"
#include "engine/options/settings.h"

bool loops_train(const Settings *settings, GError **error);
bool loops_explain(const Settings *settings, GError **error);

/* For the report of a prediction with no run. */
void loops_print_summary(const json_t *report);
void print_untuned_sources(const json_t *report);
