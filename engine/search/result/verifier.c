#include "engine/search/result/verifier.h"

void result_clear(Result *result) {
  g_clear_pointer(&result->selection, selection_free);
  g_clear_pointer(&result->planned_modules, g_ptr_array_unref);
  g_clear_pointer(&result->tuned, program_free);
  g_clear_pointer(&result->stored_recipe, recipe_free);
  result_clear_description(result);
}

void result_clear_description(Result *result) {
  g_clear_pointer(&result->recipe, g_free);
  g_clear_pointer(&result->rows, json_decref);
  g_clear_pointer(&result->removed_rows, json_decref);
  g_clear_pointer(&result->notes, json_decref);
}

void result_retain_plans(Result *result, const TunedProgram *tuned) {
  result->planned_modules = OWNING_ARRAY(planned_module_unref);
  for (guint i = 0; i < tuned->modules->len; i++)
    g_ptr_array_add(result->planned_modules, result->selection->baseline[i] || result->stored_recipe
                                                 ? nullptr
                                                 : g_rc_box_acquire(tuned->planned[i]));
}

Verifier *verifier_new(SequenceSearch *sequences) {
  Verifier *verifier = g_new(Verifier, 1);
  *verifier = (Verifier){sequences->context,
                         sequences->baselines,
                         sequences->tuned,
                         sequences->evaluator,
                         sequences,
                         .test = image_test_new(sequences->baselines),
                         .result = g_new0(Result, 1),
                         .emit_caches = g_new0(void *, sequences->context->modules->len)};
  return verifier;
}

void verifier_free(Verifier *verifier) {
  image_test_free(verifier->test);
  result_clear(verifier->result);
  g_free(verifier->result);
  for (guint i = 0; i < verifier->context->modules->len; i++)
    g_clear_pointer(&verifier->emit_caches[i], verifier->context->backend->free_emit_cache);
  g_free((void *)verifier->emit_caches);
  g_free(verifier);
}
