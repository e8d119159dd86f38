/* Keeps the traces of runs in the cache. Any thread may call these. */
#pragma once

#include "engine/base/cache.h"
#include "engine/machine/run/qemu.h"

/* The key of a run with `trace`, which is set up and not yet filled. A program can read more than
 * its declared inputs, so the key covers `expected`, the outcome of a run in this process. */
CacheKey run_cache_compute_key(const Qemu *qemu, const Image *image, guint workload,
                               const Trace *trace, const RunOutcome *expected);

/* As qemu_run; null if there is no entry. */
RunOutcome *run_cache_restore(CacheKey key, Trace *trace, Outcome *outcome);

void run_cache_store(CacheKey key, const Trace *trace, const RunOutcome *run);
