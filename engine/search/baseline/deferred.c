#include "engine/search/baseline/deferred.h"

#include "engine/search/baseline/build.h"
#include "engine/search/baseline/lto_probe.h"

#include <math.h>

/* The time for each class of builds: a share of --time, but at least some seconds. */
static const struct {
  double share, seconds_min;
} allowances[] = {[PRIORITY_LIKELY] = {0.25, 5}, [PRIORITY_UNLIKELY] = {0.03, 2}};

static bool has_time_for_build(const Baselines *baselines, BaselinePriority priority,
                               double start_time) {
  Runtime *runtime = baselines->context->runtime;
  if (!runtime->deadline) return true;
  double allowed = fmax(allowances[priority].share * baselines->context->settings->seconds,
                        allowances[priority].seconds_min);
  return runtime_get_time(runtime) - start_time + baselines->build_seconds <= allowed &&
         2 * baselines->build_seconds < runtime_get_seconds_left(runtime);
}

/* Builds run in batches, so that each has a core and each batch corrects the estimate. */
static bool build_while_affordable(Baselines *baselines, BaselinePriority priority,
                                   GError **error) {
  Runtime *runtime = baselines->context->runtime;
  double start_time = runtime_get_time(runtime);
  GPtrArray *pending = baselines->deferred[priority];
  while (pending->len && !runtime->is_stopping &&
         has_time_for_build(baselines, priority, start_time)) {
    g_autoptr(GPtrArray) batch = OWNING_ARRAY(program_free);
    while (pending->len && batch->len < runtime->job_count)
      g_ptr_array_add(batch, g_ptr_array_steal_index(pending, 0));
    if (!baselines_add_builds(baselines, batch, error)) return false;
  }
  return true;
}

bool baselines_build_deferred(Baselines *baselines, GError **error) {
  Runtime *runtime = baselines->context->runtime;
  double start_time = runtime_get_time(runtime);
  baselines->has_built_deferred = true;
  return build_while_affordable(baselines, PRIORITY_LIKELY, error) &&
         (runtime->is_stopping || !has_time_for_build(baselines, PRIORITY_LIKELY, start_time) ||
          baselines_probe_lto(baselines, error)) &&
         build_while_affordable(baselines, PRIORITY_UNLIKELY, error);
}
