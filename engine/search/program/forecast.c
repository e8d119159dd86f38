/* Most code generation options and IR edits preserve the control flow graph, and most make the code
 * slower. Edge counts from a run of other code with that graph show this without a run. A forecast
 * can only reject a candidate: to be chosen, it must be executed. */
#include "engine/search/program/forecast.h"

enum { PATH_PROFILES_MAX = 16 };

/* Cycles are not estimated if a path has grown by more than this, because its loop may have been
 * unrolled further, which preserves the graph and changes the counts. */
static const double GROWTH_MAX = 1.4, GROWTH_ALLOWANCE = 4;

/* Plain data, which checkpoints store as it is. */
typedef struct {
  guint64 cfg_hash;
  double bytes, cycles; /* of the measured code */
  struct {
    float times, cycles;
  } paths[];
} PathProfile;

static gsize get_profile_size(const PathGraph *path_graph) {
  return sizeof(PathProfile) + (path_graph->paths->len * sizeof((PathProfile *)nullptr)->paths[0]);
}

bool path_profile_is_valid(GBytes *bytes) { return g_bytes_get_size(bytes) >= sizeof(PathProfile); }

static const PathProfile *get_profile(const FunctionState *state, guint index) {
  return g_bytes_get_data(state->path_profiles->pdata[index], nullptr);
}

static int find_profile(const FunctionState *state, const PathGraph *path_graph) {
  for (guint i = 0; i < state->path_profiles->len; i++)
    if (get_profile(state, i)->cfg_hash == path_graph->cfg_hash &&
        g_bytes_get_size(state->path_profiles->pdata[i]) == get_profile_size(path_graph))
      return (int)i;
  return -1;
}

PathGraph *forecast_build_path_graph(const Context *context, const FunctionState *state,
                                     const Compiled *compiled) {
  if (!forecast_applies(context, state)) return nullptr;
  PathGraph *path_graph =
      machine_path_graph(context->machine, compiled->output, state->function_module->symbol);
  for (char **symbol = compiled->code->references; path_graph && *symbol; symbol++)
    path_graph->cfg_hash += g_str_hash(*symbol);
  return path_graph;
}

bool forecast_applies(const Context *context, const FunctionState *state) {
  return state->is_executed && feature_is_enabled(context->constraints.disabled, FEATURE_PRUNING);
}

bool forecast_cycles(const Candidate *candidate, double *cycles) {
  int index = candidate->path_graph ? find_profile(candidate->state, candidate->path_graph) : -1;
  if (index < 0) return false;
  const PathProfile *path_profile = get_profile(candidate->state, index);
  double sum = path_profile->cycles;
  for (guint i = 0; i < candidate->path_graph->paths->len; i++) {
    double before = path_profile->paths[i].cycles, times = path_profile->paths[i].times;
    double after = g_array_index(candidate->path_graph->paths, Path, i).cycles;
    if (times > 0 && after > (before * GROWTH_MAX) + GROWTH_ALLOWANCE) return false;
    sum += times * (after - before);
  }
  *cycles = sum;
  return true;
}

GBytes *path_profile_new(const Candidate *candidate, GHashTable *edge_counts, guint32 address,
                         double share, double cycles) {
  const PathGraph *path_graph = candidate->path_graph;
  double scale = candidate->state->scale;
  PathProfile *path_profile = g_malloc(get_profile_size(path_graph));
  *path_profile =
      (PathProfile){path_graph->cfg_hash, candidate->measurement->bytes, round(cycles / scale)};
  for (guint i = 0; i < path_graph->paths->len; i++) {
    const Path *path = &g_array_index(path_graph->paths, Path, i);
    path_profile->paths[i].times =
        (float)((double)path_execution_count(edge_counts, address, path) * share / scale);
    path_profile->paths[i].cycles = (float)path->cycles;
  }
  return g_bytes_new_take(path_profile, get_profile_size(path_graph));
}

static double get_profile_cost(const FunctionState *state, guint index) {
  const PathProfile *path_profile = get_profile(state, index);
  return cost_weights_apply(state->weights, path_profile->bytes,
                            path_profile->cycles * state->scale);
}

void forecast_add_profile(const Candidate *candidate, GBytes *path_profile) {
  FunctionState *state = candidate->state;
  int existing_index = find_profile(state, candidate->path_graph);
  g_ptr_array_add(state->path_profiles, g_bytes_ref(path_profile));
  if (existing_index < 0 && state->path_profiles->len <= PATH_PROFILES_MAX) return;
  guint costliest = state->path_profiles->len - 1;
  for (guint i = 0; i < state->path_profiles->len; i++)
    if ((existing_index < 0 || existing_index == (int)i) &&
        get_profile_cost(state, i) > get_profile_cost(state, costliest))
      costliest = i;
  g_ptr_array_remove_index(state->path_profiles, costliest);
}
