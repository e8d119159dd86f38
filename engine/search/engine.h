/* Runs a search on its own thread, with a queue of commands as input and events as output. */
#pragma once

#include "engine/options/settings.h"
#include "engine/search/context/event.h"

typedef struct Engine Engine;
typedef struct SearchServices SearchServices; /* see services.h */

typedef struct {
  const Settings *settings;

  /* A recipe whose plans and sequences join the first generation, or null. */
  const char *start_recipe;

  /* Or null: objects with "compiler", "lto", "recipe" and "notice". The one that matches the
   * project replaces `start_recipe`, and its notice is reported. */
  json_t *warm_starts;

  /* To resume: the last checkpoint's "state" file, and the "points" of all checkpoints in order. If
   * the sources or tools have changed, the search restarts from `start_recipe`. */
  GBytes *state;
  json_t *points;
  bool more_time; /* the time limit counts from the start of this run, not of the search */

  bool saves_every_step; /* otherwise checkpoints are at least 0.7 seconds apart */

  /* If set, these ShardResults are merged in place of a search. */
  GPtrArray *shard_results;

  /* Whether to keep serving commands after the `ended` event, until "quit". */
  bool linger;

  /* If set, it runs on the engine's thread in place of the search, once the baselines are
   * measured. */
  bool (*task)(SearchServices *services, void *data, GError **error);
  void *task_data;

  /* Called on the engine's thread. It takes over `event`, and should return quickly. */
  void (*sink)(Event *event, void *data);
  void *data;
} EngineOptions;

/* Copies what it needs from `options`. A failure arrives as an `ended` event. */
Engine *engine_start(const EngineOptions *options);

/* Queues `command` and takes it over. Any thread may call it. */
void engine_send(Engine *engine, json_t *command);

/* Sends "quit", waits until the last event has reached the sink, and frees the engine. */
void engine_finish(Engine *engine);
