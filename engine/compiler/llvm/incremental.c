/* Emits modules in the steps of emit_file, distributed over the pool function by function. An
 * object that an earlier emission made from the same plan and sequence is reused. */
#include "engine/compiler/llvm/incremental.h"

#include "engine/base/each.h"
#include "engine/compiler/llvm/requests.h"
#include "engine/project/source.h"

#include <xxhash.h>

typedef struct {
  const FunctionModule *function;
  Sequence sequence;
  Compiled *compiled; /* null if the compilation failed */
} CachedFunction;

typedef struct {
  GVariant *plan;
  SplitModule *split; /* null if the plan failed */
  GArray *functions;  /* CachedFunction, parallel to the split's */
  Emitted *emitted;
} EmitCache;

static void clear_function(void *data) { compiled_free(((CachedFunction *)data)->compiled); }

void incremental_free_cache(void *data) {
  EmitCache *cache = data;
  if (!cache) return;
  g_variant_unref(cache->plan);
  g_array_unref(cache->functions);
  split_module_unref(cache->split);
  emitted_free(cache->emitted);
  g_free(cache);
}

/* The search's own split lacks only the debug information. */
static void run_plan_task(void *data) {
  const EmitRequest *request = data;
  const ModuleInput *input = request->input;
  EmitCache *cache = *request->cache;
  bool debug_info = input->summary->debug_info;
  cache->split = debug_info || !request->split
                     ? split_module_new(worker_get(), input->contents, request->entry->plan,
                                        debug_info, nullptr)
                     : split_module_ref(request->split);
  if (!cache->split) return;
  FOR_EACH (FunctionModule, function, cache->split->function_modules) {
    g_array_append_vals(cache->functions, &(CachedFunction){function}, 1);
  }
}

static void add_plan_task(Pool *pool, EmitRequest *request) {
  g_autoptr(GVariant) plan = g_variant_ref_sink(plan_to_variant(request->entry->plan));
  EmitCache *cache = *request->cache;
  if (cache && cache->split && g_variant_equal(plan, cache->plan)) return;
  incremental_free_cache(cache);
  *request->cache = cache = g_new(EmitCache, 1);
  *cache = (EmitCache){.plan = g_variant_ref(plan),
                       .functions = g_array_new(false, false, sizeof(CachedFunction))};
  g_array_set_clear_func(cache->functions, clear_function);
  pool_add(pool, (Task){run_plan_task, request, (double)g_bytes_get_size(request->input->contents),
                        request->input->module->source_index});
}

static void run_compile_task(void *data) {
  CachedFunction *cached = data;
  cached->compiled =
      function_module_compile(worker_get(), cached->function, &cached->sequence, 0, nullptr);
}

static void add_compile_tasks(Pool *pool, EmitRequest *request) {
  EmitCache *cache = *request->cache;
  FOR_ELEMENTS (CachedFunction, cached, cache->functions) {
    Sequence sequence = emit_sequence(request->entry, cached->function);
    if (cached->compiled && memcmp(&sequence, &cached->sequence, sizeof sequence) == 0) continue;
    cached->sequence = sequence;
    g_clear_pointer(&cached->compiled, compiled_free);
    g_clear_pointer(&cache->emitted, emitted_free);
    pool_add(pool, (Task){run_compile_task, cached, cached->function->instructions,
                          (guint)XXH3_64bits(&sequence, sizeof sequence)});
  }
}

static void run_join_task(void *data) {
  const EmitRequest *request = data;
  EmitCache *cache = *request->cache;
  g_autoptr(GPtrArray) objects = g_ptr_array_new();
  FOR_ELEMENTS (CachedFunction, cached, cache->functions) {
    if (!cached->compiled) return;
    g_ptr_array_add(objects, cached->compiled);
  }
  const Source *source = module_first_source(request->input->module);
  EmitOptions options = {source->function_sections, source->data_sections, false};
  cache->emitted = emit_join(worker_get(), cache->split, objects, &options, nullptr);
  if (!cache->emitted) return;
  g_autoptr(GBytes) joined = cache->emitted->output;
  cache->emitted->output = source_adapt(source, joined);
}

static void add_join_task(Pool *pool, EmitRequest *request) {
  const EmitCache *cache = *request->cache;
  if (cache->split && !cache->emitted)
    pool_add(pool, (Task){run_join_task, request, 0, request->input->module->source_index});
}

void incremental_emit(Pool *pool, EmitRequest *requests, guint request_count) {
  static void (*const stages[])(Pool *, EmitRequest *) = {add_plan_task, add_compile_tasks,
                                                          add_join_task};
  for (guint stage = 0; stage < G_N_ELEMENTS(stages); stage++) {
    for (guint i = 0; i < request_count; i++) stages[stage](pool, &requests[i]);
    pool_run(pool);
  }
  for (guint i = 0; i < request_count; i++)
    requests[i].emitted = ((EmitCache *)*requests[i].cache)->emitted;
}
