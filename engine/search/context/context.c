#include "engine/search/context/context.h"

Context *context_new(const Settings *settings, Runtime *runtime) {
  Context *context = g_new(Context, 1);
  *context = (Context){.settings = settings_copy(settings),
                       .runtime = runtime,
                       .objective = {.weight = settings->no_run ? 1 : settings->weight,
                                     .max_bytes = settings->max_bytes},
                       .constraints.granularity = settings->granularity};
  return context;
}

void context_free(Context *context) {
  g_clear_pointer(&context->constraints.pins, pins_free);
  g_clear_pointer(&context->modules, g_ptr_array_unref);
  g_clear_pointer(&context->machine, machine_free);
  g_clear_pointer(&context->project, project_free);
  g_clear_pointer(&context->cpu, cpu_free);
  settings_free(context->settings);
  g_free(context->module_indexes);
  g_free(context->compiler_version);
  g_free(context->qemu_version);
  g_free(context);
}

static void open_modules(Context *context) {
  const GPtrArray *sources = context->project->sources;
  context->modules = project_list_modules(context->project);
  context->module_indexes = g_new0(guint, sources->len);
  for (guint i = 0; i < context->modules->len; i++) {
    Module *module = context->modules->pdata[i];
    FOR_EACH (Source, source, module->sources) {
      guint source_index = module->source_index;
      while (sources->pdata[source_index] != source) source_index++;
      context->module_indexes[source_index] = i;
    }
    if (context->backend->open_module) context->backend->open_module(module);
  }
}

/* Such a pin holds trivially, so one phaseview.ini can serve both compilers. */
static void remove_foreign_pins(Context *context) {
  GPtrArray *pins = context->settings->pins;
  for (guint i = pins->len; i-- > 0;) {
    if (!pin_forbids_foreign_phase(context->compiler, pins->pdata[i])) continue;
    runtime_report_notice(context->runtime, "warning",
                          "The pin %s has no effect: %s has no such phase.", (char *)pins->pdata[i],
                          context->catalog->title);
    g_ptr_array_remove_index(pins, i);
  }
}

bool context_read_project(Context *context, GError **error) {
  const Settings *settings = context->settings;
  if (!(context->cpu = cpu_load_for_project(settings, error))) return false;
  if (!(context->project = project_load(settings, cpu_target(context->cpu), error))) return false;
  context->compiler = context->project->compiler;
  context->backend = backend_get(context->compiler);
  context->catalog = catalog_get(context->compiler);
  return !context->backend->audit_project ||
         context->backend->audit_project(context->project, error);
}

bool context_open_modules(Context *context, GError **error) {
  const Settings *settings = context->settings;
  if (context->backend->resolve_lto_scope &&
      !context->backend->resolve_lto_scope(context->project, error))
    return false;
  open_modules(context);
  remove_foreign_pins(context);
  if (!(context->constraints.pins = pins_new(settings, context->compiler, error))) return false;
  return settings->no_run ||
         (context->machine = machine_new(context->cpu, context->project, error));
}

bool context_load_project(Context *context, GError **error) {
  return context_read_project(context, error) && context_open_modules(context, error);
}

typedef struct {
  Context *context;
  GError *error;
} VersionTask;

static void run_version_task(void *data) {
  VersionTask *task = data;
  Context *context = task->context;
  context->compiler_version = context->backend->get_version(context->project, &task->error);
}

bool context_query_versions(Context *context, GError **error) {
  VersionTask task = {context, nullptr};
  pool_add(context->runtime->pool, (Task){run_version_task, &task, 0, 0});
  if (!pool_finish(context->runtime->pool, error)) return false;
  if (task.error) {
    g_propagate_error(error, task.error);
    return false;
  }
  context->qemu_version = context->machine ? machine_qemu_version(error) : g_strdup("");
  return context->qemu_version != nullptr;
}

bool context_shares_sequences(const Context *context) {
  return context->constraints.granularity == GRANULARITY_FILE ||
         context->constraints.granularity == GRANULARITY_PROGRAM;
}
