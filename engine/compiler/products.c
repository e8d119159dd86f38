#include "engine/compiler/products.h"

#include "engine/base/error.h"

static void clear_function_module(void *data) {
  FunctionModule *function = data;
  g_free(function->symbol);
  g_free(function->name);
  g_bytes_unref(function->bitcode);
  g_array_unref(function->loops);
  g_strfreev(function->declared);
  g_strfreev(function->aliases);
}

FunctionModule *function_module_ref(FunctionModule *function) {
  return g_atomic_rc_box_acquire(function);
}

void function_module_unref(FunctionModule *function) {
  g_atomic_rc_box_release_full(function, clear_function_module);
}

bool function_module_loop_takes(const FunctionModule *function, const LoopInfo *loop,
                                LoopOptions options) {
  for (guint i = 0; i < loop_option_count; i++)
    if (options >> i & 1 &&
        !loop_option_fits(i, loop, (function->flags & FUNCTION_MODULE_VECTORS) != 0))
      return false;
  return true;
}

static void clear_split_module(void *data) {
  SplitModule *split = data;
  g_ptr_array_unref(split->function_modules);
  g_bytes_unref(split->data);
  g_strfreev(split->named_by_assembly);
}

SplitModule *split_module_ref(SplitModule *split) { return g_atomic_rc_box_acquire(split); }

void split_module_unref(SplitModule *split) {
  if (split) g_atomic_rc_box_release_full(split, clear_split_module);
}

void compiled_free(Compiled *compiled) {
  if (!compiled) return;
  g_bytes_unref(compiled->output);
  g_bytes_unref(compiled->assembly);
  object_code_free(compiled->code);
  g_free(compiled->ir);
  g_free(compiled);
}

/* A function in a section of its own often runs from RAM while the flash is busy. */
bool compiled_check_tables(const Compiled *compiled, const FunctionModule *function,
                           GError **error) {
  const ObjectCode *code = compiled->code;
  return !(function->flags & FUNCTION_MODULE_CONFINED) ||
         (!code->table_bytes && code->functions <= 1) ||
         error_set(error, ERROR_FAILED, "%s would gain a table outside its section",
                   function->name);
}

bool compiled_check_references(const Compiled *compiled, const FunctionModule *function,
                               GError **error) {
  if (!(function->flags & FUNCTION_MODULE_CONFINED)) return true;
  if (!compiled_check_tables(compiled, function, error)) return false;
  for (char **symbol = compiled->code->references; *symbol; symbol++)
    if (!g_strv_contains((const char *const *)function->declared, *symbol))
      return error_set(error, ERROR_FAILED, "%s would gain a call to %s", function->name, *symbol);
  return true;
}

void module_summary_free(ModuleSummary *summary) {
  if (!summary) return;
  g_array_unref(summary->functions);
  g_array_unref(summary->calls);
  g_free(summary);
}

static const LoopLocation *find_location(const GArray *locations, const FunctionModule *function,
                                         LoopName name) {
  if (!name.home) name.home = loop_home(function->name);
  for (guint i = 0; locations && i < locations->len; i++)
    if (loop_name_equal(g_array_index(locations, LoopLocation, i).name, name))
      return &g_array_index(locations, LoopLocation, i);
  return nullptr;
}

json_t *loop_to_json(const FunctionModule *function, const LoopInfo *loop, const GArray *locations,
                     const Sequence *sequence) {
  const LoopLocation *location = find_location(locations, function, loop->name);
  g_autofree char *name = loop_name_text(loop->name);
  g_autofree char *options =
      loop_options_text(loop_genes_get(sequence->loops, loop->name, !loop->features[LOOP_INNER]));
  return json_pack("{ss si ss ss? so?}", "name", name, "depth", loop->features[LOOP_DEPTH],
                   "options", options, "file", location ? location->file : nullptr, "line",
                   location ? json_integer(location->line) : nullptr);
}

static void clear_counted_function(void *function) {
  g_array_unref(((CountedFunction *)function)->outcome_counts);
}

Counting *counting_new_empty(GBytes *object) {
  Counting counting = {object, g_array_new(false, false, sizeof(CountedFunction))};
  g_array_set_clear_func(counting.functions, clear_counted_function);
  return g_memdup2(&counting, sizeof counting);
}

GArray *counting_add_function(Counting *counting, const char *name, guint instructions,
                              guint first_counter) {
  CountedFunction function = {g_intern_string(name), instructions, first_counter,
                              g_array_new(false, false, sizeof(guint32))};
  g_array_append_val(counting->functions, function);
  return function.outcome_counts;
}

void counting_free(Counting *counting) {
  if (!counting) return;
  g_bytes_unref(counting->object);
  g_array_unref(counting->functions);
  g_free(counting);
}

void emitted_free(Emitted *emitted) {
  if (!emitted) return;
  g_bytes_unref(emitted->output);
  g_bytes_unref(emitted->assembly);
  g_hash_table_unref(emitted->frames);
  g_ptr_array_unref(emitted->warnings);
  g_free(emitted);
}

Emitted *emitted_new(GBytes *output, GHashTable *frames) {
  Emitted *emitted = g_new(Emitted, 1);
  *emitted =
      (Emitted){output, frames ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                g_ptr_array_new_with_free_func(g_free)};
  return emitted;
}

ModuleSummary *module_summary_new_empty(void) {
  ModuleSummary *summary = g_new(ModuleSummary, 1);
  *summary = (ModuleSummary){g_array_new(false, false, sizeof(SummaryFunction)),
                             g_array_new(false, false, sizeof(SummaryCall))};
  return summary;
}

void module_input_free(ModuleInput *input) {
  if (!input) return;
  g_bytes_unref(input->contents);
  module_summary_free(input->summary);
  g_clear_pointer(&input->owners, g_hash_table_unref);
  g_free(input);
}
