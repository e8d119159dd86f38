/* Firmware usually fails for a latent fault in its source, such as a missing `volatile`, which any
 * other level or inlining decision exposes. So a function is not given another sequence, as in
 * isolate.c, but is excluded. Such a fault can need two functions or modules to be tuned together,
 * so the bisection is over prefixes, and not over halves. */
#include "engine/search/result/test_isolation.h"

#include "engine/base/bisect.h"
#include "engine/search/result/emission.h"

/* Beyond this many exclusions, the module gets the user's build. */
static constexpr guint EXCLUSIONS_MAX = 16;

typedef struct {
  Verifier *verifier;
  const Selection *failed;
  GPtrArray *modules;   /* ModuleState: those that differ from the user's build */
  guint module_count;   /* of the shortest failing prefix of `modules` */
  GPtrArray *functions; /* interned names: those of the last module of that prefix */
} Isolation;

/* Tests a program in which the modules after the first `count` are the user's. */
static bool check_module_prefix(guint count, void *data) {
  const Isolation *isolation = data;
  Verifier *verifier = isolation->verifier;
  g_autoptr(Selection) part = select_baseline(verifier->tuned, verifier->baselines->user_build);
  g_hash_table_unref(part->candidates);
  part->candidates = g_hash_table_ref(isolation->failed->candidates);
  for (guint i = 0; i < count; i++) {
    const ModuleState *module = isolation->modules->pdata[i];
    part->baseline[module->index] = isolation->failed->baseline[module->index];
  }
  g_autoptr(Program) program = emit_selection(verifier, part, nullptr);
  return program && image_test_check_program(verifier->test, program);
}

/* Tests a program in which the functions after the first `count` are excluded. */
static bool check_function_prefix(guint count, void *data) {
  Isolation *isolation = data;
  const ModuleState *module = isolation->modules->pdata[isolation->module_count - 1];
  guint exclusion_count = module->test_exclusions->len;
  for (guint i = count; i < isolation->functions->len; i++)
    g_ptr_array_add(module->test_exclusions, isolation->functions->pdata[i]);
  bool passes = check_module_prefix(isolation->module_count, isolation);
  g_ptr_array_set_size(module->test_exclusions, (int)exclusion_count);
  return passes;
}

static void add_function(GPtrArray *names, const ModuleState *module, const char *function) {
  char *name = (char *)intern_original_name(function);
  if (!module_excludes_for_test(module, name) && !g_ptr_array_find(names, name, nullptr))
    g_ptr_array_add(names, name);
}

/* GCC's summary lacks the functions that it inlines early, but the user's object may have them. */
static GPtrArray *list_excludable_functions(const Verifier *verifier, const ModuleState *module) {
  GPtrArray *names = g_ptr_array_new();
  FOR_ELEMENTS (ObjectFunction, function,
                verifier->baselines->user_build->modules[module->index].contents->functions) {
    add_function(names, module, function->name);
  }
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    add_function(names, module, function->name);
    if (function->is_always_inlined) g_ptr_array_remove(names, (char *)function->name);
  }
  return names;
}

/* Null if excluding functions does not help. */
static const char *find_failing_function(Isolation *isolation, const ModuleState *module) {
  g_autoptr(GPtrArray) functions = isolation->functions =
      list_excludable_functions(isolation->verifier, module);
  if (!functions->len || module->test_exclusions->len == EXCLUSIONS_MAX ||
      !check_function_prefix(0, isolation))
    return nullptr;
  return functions->pdata[bisect_prefixes(functions->len, check_function_prefix, isolation) - 1];
}

bool isolate_test_failure(Verifier *verifier, const Selection *failed, GError **error) {
  runtime_report_stage(verifier->context->runtime, "bisecting a failure of --test", 0, 0);
  g_autoptr(GPtrArray) modules = g_ptr_array_new();
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    const Program *build = failed->baseline[module->index];
    if (!build || program_has_level(build, module->index)) g_ptr_array_add(modules, module);
  }
  if (!modules->len)
    return error_set(error, ERROR_FAILED, "--test both passes and fails on your build");
  Isolation isolation = {verifier, failed, modules};
  isolation.module_count = bisect_prefixes(modules->len, check_module_prefix, &isolation);
  ModuleState *module = modules->pdata[isolation.module_count - 1];
  module->keeps_user_level = true;
  /* The last result was made without this restriction, so the next must replace it. */
  verifier->result->revision = G_MAXUINT;
  if (failed->baseline[module->index]) return image_test_check_environment(verifier->test, error);
  const char *name = find_failing_function(&isolation, module);
  if (!image_test_check_environment(verifier->test, error)) return false;
  if (name)
    g_ptr_array_add(module->test_exclusions, (char *)name);
  else
    module->verification_failed = true;
  return true;
}
