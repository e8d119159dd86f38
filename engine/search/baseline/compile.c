#include "engine/search/baseline/compile.h"

#include "engine/project/source.h"
#include "engine/search/baseline/run.h"

typedef struct {
  Baselines *baselines;
  guint module_index;
  Program *program;        /* null for the front end */
  bool is_required;        /* the search cannot start without it */
  atomic_bool *has_failed; /* a required step has failed, so the remaining steps are skipped */
  GError *error;
} Step;

static void clear_step(void *data) { g_clear_error(&((Step *)data)->error); }

static bool compile_step_module(void *data, GError **error) {
  const Step *step = data;
  const Context *context = step->baselines->context;
  Baseline baseline = program_get_baseline(step->program, step->module_index);
  g_autoptr(Emitted) emitted = context->backend->compile_baseline(
      context->modules->pdata[step->module_index], &baseline, error);
  if (emitted)
    program_set_module(step->program, step->module_index, emitted->output, emitted->frames);
  return emitted != nullptr;
}

static void run_compile_step(void *data) {
  Step *step = data;
  if (*step->has_failed) return;
  compile_step_module(step, &step->error);
  if (step->error && step->is_required) *step->has_failed = true;
}

static void run_front_end_step(void *data) {
  Step *step = data;
  Baselines *baselines = step->baselines;
  if (*step->has_failed) return;
  baselines->inputs[step->module_index] = baselines->context->backend->read_module(
      baselines->context->modules->pdata[step->module_index], nullptr, &step->error);
}

/* The build that compiles the module exactly as the user's flags do, or null. */
static const Program *find_user_equivalent(const Baselines *baselines, const GPtrArray *builds,
                                           guint module_index) {
  const Source *source = module_first_source(baselines->context->modules->pdata[module_index]);
  FOR_EACH (Program, build, builds) {
    if (!source->external_compiler && !source->in_lto_module &&
        program_has_level(build, module_index) &&
        strcmp(build->baseline.level, source_level(source)) == 0)
      return build;
  }
  return nullptr;
}

/* Only the first build, the user's and the front end are required. */
static GArray *list_steps(Baselines *baselines, const GPtrArray *builds, atomic_bool *has_failed) {
  GArray *steps = g_array_new(false, false, sizeof(Step));
  g_array_set_clear_func(steps, clear_step);
  bool is_first_batch = !baselines->builds->len;
  FOR_EACH (Program, build, builds) {
    for (guint i = 0; i < build->module_count; i++) {
      const Program *equivalent =
          is_first_batch ? find_user_equivalent(baselines, builds, i) : nullptr;
      bool is_user_build = build == baselines->user_build;
      bool is_required =
          is_user_build || build == equivalent || (is_first_batch && build == builds->pdata[0]);
      if (is_user_build ? !equivalent : program_has_level(build, i))
        g_array_append_vals(steps, &(Step){baselines, i, build, is_required, has_failed}, 1);
    }
  }
  for (guint i = 0; is_first_batch && i < baselines->context->modules->len; i++)
    if (program_has_level(builds->pdata[0], i))
      g_array_append_vals(steps, &(Step){baselines, i, nullptr, true, has_failed}, 1);
  return steps;
}

static bool report_compile_failure(const Step *step, GError **error) {
  const Context *context = step->baselines->context;
  const Module *module = context->modules->pdata[step->module_index];
  if (!module_first_source(module)->in_lto_module)
    return error_set(error, ERROR_FAILED, "%s does not compile:\n%s", module->name,
                     step->error->message);
  if (step->program == step->baselines->user_build)
    return error_set(error, ERROR_FAILED, "your build fails:\n%s", step->error->message);
  return error_set(error, ERROR_FAILED,
                   "the program does not link with link-time optimization:\n%s\nSearch without "
                   "--lto, or add -fno-lto to the flags of the files that define those symbols.",
                   step->error->message);
}

static void run_compile_retry(void *data) {
  Step *step = data;
  const Module *module = step->baselines->context->modules->pdata[step->module_index];
  baselines_run_with_control(step->baselines, module, compile_step_module, step, nullptr);
}

bool baselines_compile(Baselines *baselines, const GPtrArray *builds, GError **error) {
  Pool *pool = baselines->context->runtime->pool;
  atomic_bool has_failed = false;
  g_autoptr(GArray) steps = list_steps(baselines, builds, &has_failed);
  for (guint i = 0; i < steps->len; i++) {
    Step *step = &g_array_index(steps, Step, i);
    pool_add(pool, (Task){step->program ? run_compile_step : run_front_end_step, step, 0, i});
  }
  if (!pool_finish(pool, error) || !process_check_cancellation(error)) return false;
  FOR_ELEMENTS (Step, step, steps) {
    if (step->error && step->is_required) return report_compile_failure(step, error);
  }
  FOR_ELEMENTS (Step, step, steps) {
    if (step->error) pool_add(pool, (Task){run_compile_retry, step, 0, step->module_index});
  }
  if (!pool_finish(pool, error) || !runtime_check_tools(baselines->context->runtime, error))
    return false;
  for (guint i = 0; !baselines->builds->len && i < baselines->context->modules->len; i++) {
    const Program *duplicate = find_user_equivalent(baselines, builds, i);
    const ProgramModule *same = duplicate ? &duplicate->modules[i] : nullptr;
    if (same && same->object)
      program_set_module(baselines->user_build, i, same->object, same->frames);
  }
  return true;
}
