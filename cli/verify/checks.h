/* Compares a recipe's measurements with the limits. */
#pragma once

#include "engine/options/settings.h"

typedef struct {
  const char *key, *title;
} Resource;

enum { RESOURCE_COUNT = 3 };
extern const Resource resources[RESOURCE_COUNT]; /* flash, RAM and stack */

/* Whether the report's recorded figures were measured as its current ones are. */
bool verify_has_comparable_record(const json_t *report);

/* Adds `checks` and `passed` to a report of verify_recipe. */
void verify_add_checks(json_t *report, const Settings *settings);
