#include "engine/machine/run/run_cache.h"

#include "engine/base/protocol.h"

/* The trace's header and edges, then an outcome. */
#define OUTCOME_TYPE "(maymaya(aymay)it)"
#define ENTRY_TYPE "(ayay" OUTCOME_TYPE ")"

static constexpr gsize HEADER_BYTES = offsetof(Trace, functions);

static gboolean add_file(void *name, void *contents, void *builder) {
  g_variant_builder_add(builder, "(^ay@may)", name, cache_wrap_bytes(contents));
  return false;
}

static GVariant *wrap_outcome(const RunOutcome *run) {
  GVariantBuilder files = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(aymay)"));
  g_tree_foreach(run->files, add_file, &files);
  return g_variant_new("(@may@maya(aymay)it)", cache_wrap_bytes(run->output),
                       cache_wrap_bytes(run->standard_error), &files, run->status, run->spent);
}

static void add_workload(CacheKey *key, const Workloads *workloads, guint workload) {
  cache_key_add_words(key, workloads->arguments->pdata[workload]);
  cache_key_add_text(key, workloads->start);
  if (workloads->standard_input) cache_key_add_bytes(key, workloads->standard_input);
  g_autoptr(GList) names =
      g_list_sort(g_hash_table_get_keys(workloads->files), (GCompareFunc)strcmp);
  for (const GList *name = names; name; name = name->next) {
    GBytes *contents = g_hash_table_lookup(workloads->files, name->data);
    cache_key_add_text(key, name->data);
    if (contents) cache_key_add_bytes(key, contents);
  }
}

CacheKey run_cache_compute_key(const Qemu *qemu, const Image *image, guint workload,
                               const Trace *trace, const RunOutcome *expected) {
  CacheKey key = cache_key_new("run");
  cache_key_add_file_status(&key, qemu->program);
  cache_key_add_text(&key, qemu->cpu->qemu);
  cache_key_add_bytes(&key, image->elf);
  add_workload(&key, qemu->workloads, workload);
  cache_key_add(&key, trace, HEADER_BYTES);
  cache_key_add(&key, trace->functions, trace->function_count * sizeof(Range));
  g_autoptr(GVariant) outcome = g_variant_ref_sink(wrap_outcome(expected));
  cache_key_add(&key, g_variant_get_data(outcome), g_variant_get_size(outcome));
  return key;
}

RunOutcome *run_cache_restore(CacheKey key, Trace *trace, Outcome *outcome) {
  g_autoptr(GVariant) entry = cache_get(key, ENTRY_TYPE);
  if (!entry) return nullptr;
  g_autoptr(GVariant) header = nullptr, edges = nullptr, stored = nullptr, files = nullptr;
  g_variant_get(entry, "(@ay@ay@" OUTCOME_TYPE ")", &header, &edges, &stored);
  g_variant_store(header, trace);
  g_variant_store(edges, trace->edges);
  RunOutcome *run = outcome_add_empty(outcome);
  run->output = cache_unwrap_bytes(stored, 0);
  run->standard_error = cache_unwrap_bytes(stored, 1);
  g_variant_get(stored, "(@may@may@a(aymay)it)", nullptr, nullptr, &files, &run->status,
                &run->spent);
  for (gsize i = 0; i < g_variant_n_children(files); i++) {
    g_autoptr(GVariant) file = g_variant_get_child_value(files, i);
    char *name = nullptr;
    g_variant_get_child(file, 0, "^ay", &name);
    g_tree_insert(run->files, name, cache_unwrap_bytes(file, 1));
  }
  return run;
}

void run_cache_store(CacheKey key, const Trace *trace, const RunOutcome *run) {
  cache_put(key,
            g_variant_new("(@ay@ay@" OUTCOME_TYPE ")", protocol_memory(trace, HEADER_BYTES),
                          protocol_memory(trace->edges,
                                          MIN(trace->edge_count, TRACE_EDGES_MAX) * sizeof(Edge)),
                          wrap_outcome(run)));
}
