/* Chooses plain GCC options by measurement, for a build that has neither phaseview nor its plugin.
 */
#pragma once

#include "engine/flags/options.h"
#include "engine/options/settings.h"

enum { PLAIN_SECONDS_DEFAULT = 120 };

typedef struct {
  const Recipe *recipe; /* as in PlainHints */
  GHashTable *savings;
  double seconds;      /* after which no round starts; 0 for no limit */
  guint64 round_limit; /* 0 for no limit */
  void (*report_progress)(guint round_count, guint64 flash); /* after each gain */
} PlainSearchOptions;

/* Returns the report that docs/flags.md describes. */
[[nodiscard]] json_t *plain_search_run(const Settings *settings, const PlainSearchOptions *options,
                                       GError **error);
