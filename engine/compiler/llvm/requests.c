#include "engine/compiler/llvm/requests.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/worker.h"

#include <xxhash.h>

/* An outlined subroutine may save the link register below its caller's frame. */
enum { OUTLINED_STACK = 8 };

/* CPU time, far above what sound passes need for an input of that size. */
static guint file_seconds(GBytes *bitcode) { return 30 + (g_bytes_get_size(bitcode) / 10000); }
static guint function_module_seconds(const FunctionModule *function_module) {
  return 3 + (function_module->instructions / 200);
}

/* A copy, so that what is kept does not hold on to the whole reply. */
static GBytes *bytes_of(GVariant *array) {
  return g_bytes_new(g_variant_get_data(array), g_variant_get_size(array));
}

static GArray *loops_of(GVariant *described) {
  GArray *loops = g_array_new(false, false, sizeof(LoopInfo));
  for (gsize i = 0; i < g_variant_n_children(described); i++) {
    const char *home = nullptr;
    g_autoptr(GVariant) facts = nullptr;
    g_variant_get_child(described, i, "(&s@ay)", &home, &facts);
    if (*home) loop_home(home);
    g_array_append_vals(loops, g_variant_get_data(facts), 1);
  }
  return loops;
}

static FunctionModule *function_module_new(GVariant *function_modules, gsize index) {
  FunctionModule *function_module = g_atomic_rc_box_new0(FunctionModule);
  g_autoptr(GVariant) bitcode = nullptr;
  g_autoptr(GVariant) loops = nullptr;
  g_autoptr(GVariant) mix = nullptr;
  g_variant_get_child(function_modules, index, FUNCTION_MODULE_TYPE, &function_module->symbol,
                      &bitcode, &function_module->instructions, &loops, &function_module->flags,
                      &function_module->declared, &function_module->aliases, &mix);
  g_variant_store(mix, function_module->mix);
  function_module->loops = loops_of(loops);
  function_module->name = symbol_get_plain_name(function_module->symbol);
  function_module->bitcode = bytes_of(bitcode);
  function_module->hash = XXH3_64bits(g_variant_get_data(bitcode), g_variant_get_size(bitcode));
  return function_module;
}

char *worker_llvm_version(Worker *worker, GError **error) {
  g_autoptr(GVariant) reply = worker_ask(worker, REQUEST_VERSION, 10, g_variant_new("()"), error);
  return reply ? g_variant_dup_string(reply, nullptr) : nullptr;
}

FunctionModule *function_module_from_outline(GVariant *outlines, gsize index) {
  FunctionModule *function_module = g_atomic_rc_box_new0(FunctionModule);
  g_autoptr(GVariant) loops = nullptr;
  g_variant_get_child(outlines, index, OUTLINE_TYPE, &function_module->name,
                      &function_module->flags, &loops);
  function_module->loops = loops_of(loops);
  return function_module;
}

SplitModule *split_module_new(Worker *worker, GBytes *bitcode, const Plan *plan, bool debug_info,
                              GError **error) {
  GVariant *request =
      g_variant_new(PLAN_REQUEST, protocol_bytes(bitcode), plan_to_variant(plan), debug_info);
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_PLAN, file_seconds(bitcode), request, error);
  if (!reply) return nullptr;
  g_autoptr(GVariant) data = nullptr;
  g_autoptr(GVariant) named = nullptr;
  g_autoptr(GVariant) function_modules = nullptr;
  g_variant_get(reply, PLAN_REPLY, &data, &named, &function_modules);
  SplitModule *planned = g_atomic_rc_box_new(SplitModule);
  *planned = (SplitModule){g_ptr_array_new_with_free_func((GDestroyNotify)function_module_unref),
                           bytes_of(data), g_variant_dup_strv(named, nullptr)};
  for (gsize i = 0; i < g_variant_n_children(function_modules); i++)
    g_ptr_array_add(planned->function_modules, function_module_new(function_modules, i));
  return planned;
}

GBytes *split_module_generate_data(Worker *worker, const SplitModule *planned,
                                   const GStrv *references, guint flags, GStrv *live,
                                   GError **error) {
  GVariantBuilder functions = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sas)"));
  for (guint i = 0; i < planned->function_modules->len; i++) {
    const FunctionModule *function_module = planned->function_modules->pdata[i];
    g_variant_builder_add(&functions, "(s^as)", function_module->symbol,
                          references ? references[i] : function_module->declared);
    for (char **alias = function_module->aliases; *alias; alias++)
      g_variant_builder_add(&functions, "(s^as)", *alias,
                            (const char *[]){function_module->symbol, nullptr});
  }
  GVariant *request = g_variant_new(DATA_REQUEST, protocol_bytes(planned->data),
                                    g_variant_builder_end(&functions), flags);
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_DATA, file_seconds(planned->data), request, error);
  if (!reply) return nullptr;
  g_autoptr(GVariant) output = nullptr;
  g_variant_get(reply, DATA_REPLY, &output, live);
  return bytes_of(output);
}

static Compiled *ask_to_compile(Worker *worker, const FunctionModule *function_module,
                                const Sequence *sequence, guint flags, GError **error) {
  bool held = flags & OUTPUT_REMEMBER && worker_holds(worker, function_module->hash);
  GVariant *request =
      g_variant_new(COMPILE_REQUEST, function_module->hash,
                    held ? protocol_memory(nullptr, 0) : protocol_bytes(function_module->bitcode),
                    function_module->symbol, protocol_memory(sequence, sizeof *sequence), flags);
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_COMPILE, function_module_seconds(function_module), request, error);
  if (!reply) return nullptr;
  g_autoptr(Compiled) compiled = g_new0(Compiled, 1);
  g_autoptr(GVariant) output = nullptr;
  g_autoptr(GVariant) active = nullptr;
  g_variant_get(reply, COMPILE_REPLY, &output, &compiled->stack, &active, &compiled->ir);
  compiled->output = bytes_of(output);
  g_variant_store(active, compiled->active);
  return g_steal_pointer(&compiled);
}

static Compiled *compile_object(Worker *worker, const FunctionModule *function_module,
                                const Sequence *sequence, guint flags, GError **error) {
  g_autoptr(Compiled) compiled =
      ask_to_compile(worker, function_module, sequence, flags & ~OUTPUT_ASSEMBLY, error);
  if (!compiled) return nullptr;
  compiled->code = object_code_new(compiled->output);
  if (compiled->code->functions > 1) compiled->stack += OUTLINED_STACK;
  if (!compiled_check_references(compiled, function_module, error)) return nullptr;
  return g_steal_pointer(&compiled);
}

/* LLVM 22 takes a conditional return for the end of lr's life, and then calls outlined code while
 * lr still holds a value. So a function that has both is made again without the outliner. Only an
 * object can be checked, so assembly follows one. */
Compiled *function_module_compile(Worker *worker, const FunctionModule *function_module,
                                  const Sequence *sequence, guint flags, GError **error) {
  Sequence safe = *sequence;
  g_autoptr(Compiled) object = compile_object(worker, function_module, &safe, flags, error);
  if (object && object->code->functions > 1 && object_pops_conditionally(object->output)) {
    sequence_set_option(&safe, llvm_option_find("outliner=off", nullptr), true);
    compiled_free(object);
    object = compile_object(worker, function_module, &safe, flags, error);
  }
  if (object && flags & OUTPUT_ASSEMBLY) {
    g_autoptr(Compiled) text = ask_to_compile(worker, function_module, &safe, flags, error);
    if (!text) return nullptr;
    object->assembly = g_bytes_ref(text->output);
  }
  return g_steal_pointer(&object);
}

ModuleSummary *module_summary_new(Worker *worker, GBytes *bitcode, GError **error) {
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_SURVEY, file_seconds(bitcode), protocol_bytes(bitcode), error);
  if (!reply) return nullptr;
  g_autoptr(GVariantIter) functions = nullptr;
  g_autoptr(GVariantIter) calls = nullptr;
  ModuleSummary *survey = module_summary_new_empty();
  g_variant_get(reply, SURVEY_REPLY, &functions, &calls, &survey->debug_info,
                &survey->instructions);
  for (SummaryFunction f = {}; g_variant_iter_next(functions, "(&subb)", &f.name, &f.instructions,
                                                   &f.local, &f.is_always_inlined);) {
    f.name = g_intern_string(f.name);
    g_array_append_val(survey->functions, f);
  }
  for (SummaryCall call;
       g_variant_iter_next(calls, "(uub)", &call.caller, &call.callee, &call.open);)
    g_array_append_val(survey->calls, call);
  return survey;
}

GArray *loop_locations_new(Worker *worker, GBytes *bitcode, GError **error) {
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_LOOP_LINES, file_seconds(bitcode), protocol_bytes(bitcode), error);
  if (!reply) return nullptr;
  GArray *places = g_array_new(false, false, sizeof(LoopLocation));
  for (gsize i = 0; i < g_variant_n_children(reply); i++) {
    const char *function = nullptr, *file = nullptr;
    guint number = 0, line = 0;
    g_variant_get_child(reply, i, "(&su&su)", &function, &number, &file, &line);
    g_array_append_vals(
        places, &(LoopLocation){{loop_home(function), number}, g_intern_string(file), line}, 1);
  }
  return places;
}

Counting *counting_new(Worker *worker, const ModuleInput *input, GError **error) {
  GBytes *bitcode = input->contents;
  g_autoptr(GVariant) reply =
      worker_ask(worker, REQUEST_COUNT, file_seconds(bitcode), protocol_bytes(bitcode), error);
  if (!reply) return nullptr;
  g_autoptr(GVariant) object = nullptr;
  g_autoptr(GVariant) functions = nullptr;
  g_variant_get(reply, COUNT_REPLY, &object, &functions);
  Counting *counting = counting_new_empty(bytes_of(object));
  for (guint i = 0, counter = 0; i < g_variant_n_children(functions); i++) {
    g_autoptr(GVariant) paths = g_variant_get_child_value(functions, i);
    const SummaryFunction *function = &g_array_index(input->summary->functions, SummaryFunction, i);
    GArray *outcome_counts =
        counting_add_function(counting, function->name, function->instructions, counter);
    g_array_append_vals(outcome_counts, g_variant_get_data(paths), g_variant_n_children(paths));
    FOR_ELEMENTS (guint32, outcome_count, outcome_counts) counter += *outcome_count;
  }
  return counting;
}
