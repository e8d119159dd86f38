/* Where a run of the engine starts from: the best stored recipe, or a stored checkpoint. */
#pragma once

#include "engine/options/settings.h"
#include "store/store.h"

typedef struct {
  Settings *settings;
  json_t *warm_starts; /* as for EngineOptions, or NULL */
  char *recipe;        /* of the resumed search, or NULL */
  char *notice;        /* a sentence for the user, or NULL */

  /* For a resume. */
  gint64 id;
  json_t *summary;
  GBytes *state;
  json_t *points;
  bool more_time; /* the settings' seconds come on top of those already spent */

  /* For a merge. */
  GPtrArray *shard_results;
  json_t *merged; /* for the summary: key, shards, missing, left_out */
} Origin;

Origin *origin_for_search(Store *store, const Settings *settings, GError **error);

/* A budget or --jobs on the command line of `newer` replaces the stored one. From here on,
 * `store` holds the search's lock. */
Origin *origin_for_resume(Store *store, const Settings *newer, gint64 id, GError **error);

/* A search's settings as stored, or NULL. Their commands may be run only if they are `sealed`. */
json_t *origin_stored_settings(Store *store, gint64 id, const Settings *newer, bool *sealed);

/* The same as Settings. It fails unless they are sealed. */
Settings *origin_load_settings(Store *store, const Settings *newer, gint64 id, GError **error);

/* Makes `settings` name the compiler of the search with this `summary`, whatever the default is. */
void origin_keep_compiler(Settings *settings, const json_t *summary);

void origin_free(Origin *origin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Origin, origin_free)
