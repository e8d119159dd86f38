#include "engine/search/result/emission.h"

#include "engine/search/baseline/run.h"
#include "engine/search/select/selection_recipe.h"

typedef struct {
  const Context *context;
  EmitRequest *request;
} Emission;

static bool emit_without_cache(void *data, GError **error) {
  const Emission *emission = data;
  const Backend *backend = emission->context->backend;
  EmitRequest *request = emission->request;
  g_clear_pointer(request->cache, backend->free_emit_cache);
  backend->emit(emission->context->runtime->pool, request, 1);
  return request->emitted ||
         error_set(error, ERROR_FAILED, "%s could not be emitted", request->input->module->name);
}

Program *emit_selection(Verifier *verifier, const Selection *selection, GError **error) {
  g_autoptr(Recipe) recipe = selection_to_recipe(verifier->tuned, selection);
  return emit_recipe(verifier, selection, recipe, error);
}

Program *emit_recipe(Verifier *verifier, const Selection *selection, Recipe *recipe,
                     GError **error) {
  g_autofree EmitRequest *requests = g_new(EmitRequest, verifier->tuned->modules->len);
  guint request_count = selection_list_emit_requests(verifier->tuned, selection, recipe,
                                                     verifier->emit_caches, requests);
  verifier->context->backend->emit(verifier->context->runtime->pool, requests, request_count);
  g_autoptr(Program) program = program_new(verifier->context);
  EmitRequest *request = requests;
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    const Program *build = selection->baseline[module->index];
    if (build) {
      program_set_module(program, module->index, build->modules[module->index].object,
                         build->modules[module->index].frames);
      continue;
    }
    if (!request->emitted &&
        !baselines_run_with_control(verifier->baselines, module->definition, emit_without_cache,
                                    &(Emission){verifier->context, request}, error))
      return nullptr;
    program_set_module(program, module->index, request->emitted->output, request->emitted->frames);
    request++;
  }
  return program_measure_in_pool(verifier->baselines, program, RUN_WHOLE, error)
             ? g_steal_pointer(&program)
             : nullptr;
}
