#include "engine/search/baseline/footprint.h"

#include "engine/elf/view.h"
#include "engine/search/baseline/call_graph.h"

/* Variables, and code that is copied from flash at start-up. */
static guint64 count_ram_bytes(GBytes *file) {
  ElfView elf = elf_view(file);
  guint64 bytes = 0;
  for (guint i = 0; i < elf.section_count; i++)
    if (elf_takes_ram(&elf, &elf.sections[i])) bytes += elf.sections[i].sh_size;
  return bytes;
}

static guint64 find_deepest_stack(const Baselines *baselines, const Program *program) {
  const CallGraph *graph = program_get_call_graph(program, baselines->user_build);
  g_autofree bool *is_boundary = g_new0(bool, graph->nodes->len);
  guint64 deepest = 0;
  FOR_EACH (CallNode, node, graph->nodes) {
    if (!node->function || (node->is_called && !node->is_recursive) ||
        !program_find_function(program, node->module, node->name))
      continue;
    g_autoptr(CallChains) chains = call_chains_new(graph, node, is_boundary);
    deepest = MAX(deepest, chains->links[node->index].height);
  }
  return deepest;
}

Footprint program_measure_footprint(const Baselines *baselines, const Program *program) {
  Footprint footprint = {FOOTPRINT_OBJECTS, program_get_metrics(baselines, program).flash,
                         .stack = find_deepest_stack(baselines, program)};
  if (program->user_image) {
    footprint.kind = FOOTPRINT_LINK;
    footprint.ram = count_ram_bytes(program->user_image->elf);
  } else if (program->image && !baselines->context->settings->harness->len) {
    footprint.kind = FOOTPRINT_WORKLOAD;
    footprint.ram = count_ram_bytes(program->image->elf);
  } else {
    for (guint i = 0; i < program->module_count; i++)
      footprint.ram += count_ram_bytes(program->modules[i].object);
  }
  return footprint;
}

json_t *footprint_to_json(Footprint footprint) {
  if (footprint.kind == FOOTPRINT_NONE) return json_null();
  return json_pack("{ss sI sI sI}", "measured", footprint_kind_names[footprint.kind], "flash",
                   (json_int_t)footprint.flash, "ram", (json_int_t)footprint.ram, "stack",
                   (json_int_t)footprint.stack);
}
