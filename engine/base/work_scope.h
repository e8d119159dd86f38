/* The work of one thread, together with that of the pools and child processes that it starts,
 * however deeply they nest. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

typedef struct {
  atomic_uint submitted_count, finished_count; /* of pool tasks */
  atomic_bool is_interrupted;                  /* see process_interrupt */
  atomic_bool is_building_plugin;              /* which happens once for each compiler */

  /* Called every 10 ms on `owner` while that waits for a pool without a `tick`. */
  void (*poll)(void *data);
  void *data;
  GThread *owner;
} WorkScope;

/* The calling thread's scope, or null. A pool's threads take that of the pool's creator. */
extern thread_local WorkScope *current_work_scope;
