/* Each source is compiled alone, also under LTO, because weights apply before any inlining. */
#include "engine/compiler/gcc/counting.h"

#include "engine/base/each.h"
#include "engine/compiler/gcc/compile.h"
#include "engine/compiler/gcc/link.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/project/load.h"

/* The sources are compiled in parallel, so each has its own range of counters. */
enum { COUNTERS_PER_SOURCE = 1 << 18 };

typedef struct {
  const Module *module;
  GPtrArray *objects, *reports; /* for each of the project's sources; null outside the module */
} CountingBuild;

static bool compile_source(Source *source, guint index, void *data, GError **error) {
  CountingBuild *build = data;
  guint member_index = 0;
  if (!g_ptr_array_find(build->module->sources, source, &member_index)) return true;
  g_autoptr(Emitted) emitted =
      source->untuned_reason ? gcc_compile_source(source, nullptr, "-fno-lto", error)
                             : gcc_compile_counting(source, member_index * COUNTERS_PER_SOURCE,
                                                    (char **)&build->reports->pdata[index], error);
  if (emitted) build->objects->pdata[index] = g_bytes_ref(emitted->output);
  return emitted != nullptr;
}

Counting *gcc_instrument_branches(const ModuleInput *input, GError **error) {
  const Module *module = input->module;
  g_autoptr(GPtrArray) objects = OWNING_ARRAY(g_bytes_unref);
  g_autoptr(GPtrArray) reports = OWNING_ARRAY(g_free);
  g_ptr_array_set_size(objects, (int)module->project->sources->len);
  g_ptr_array_set_size(reports, (int)module->project->sources->len);
  if (!project_each(module->project, compile_source, &(CountingBuild){module, objects, reports},
                    error))
    return nullptr;
  GBytes *object = module_first_source(module)->in_lto_module
                       ? gcc_merge_objects(module, (GBytes **)objects->pdata, error)
                       : g_bytes_ref(objects->pdata[module->source_index]);
  if (!object) return nullptr;
  Counting *counting = counting_new_empty(object);
  FOR_EACH (char, report, reports) {
    if (report) gcc_parse_counters(report, counting);
  }
  return counting;
}
