#include "engine/search/baseline/lto_probe.h"

#include "engine/project/audit/gcc.h"
#include "engine/project/load.h"
#include "engine/project/source.h"
#include "engine/recipe/level.h"
#include "engine/search/baseline/run.h"

static bool compile_modules(Program *program, const Baseline *baseline) {
  const Context *context = program->context;
  for (guint i = 0; i < program->module_count; i++) {
    const Module *module = context->modules->pdata[i];
    bool is_accepted = context->backend->accepts_baseline(module, baseline);
    g_autoptr(Emitted) emitted = context->backend->compile_baseline(
        module, is_accepted ? baseline : &(Baseline){.user_compiler = true}, nullptr);
    if (!emitted) return false;
    program_set_module(program, i, emitted->output, emitted->frames);
  }
  return true;
}

/* Loads the project again as --lto would, since plain -flto can drop a vector table. */
static void run_backend_probe(void *data) {
  Baselines *baselines = data;
  g_autoptr(Context) context =
      context_new(baselines->context->settings, baselines->context->runtime);
  context->settings->lto = true;
  g_ptr_array_set_size(context->settings->excluded, 0);
  g_ptr_array_set_size(context->settings->pins, 0);
  g_ptr_array_set_size(context->settings->forbidden, 0);
  g_free(context->settings->compiler);
  context->settings->compiler = g_strdup(catalog_get(COMPILER_GCC)->name);
  if (!context_load_project(context, nullptr)) return;
  Baseline baseline = {.user_compiler = true};
  g_strlcpy(baseline.level, baselines->lto_level, sizeof baseline.level);
  Baselines probe = {context, .expected_output = baselines->expected_output,
                     .user_constants = baselines->user_constants};
  g_autoptr(Program) program = program_new(context);
  if (compile_modules(program, &baseline) && program_measure(&probe, program, RUN_WHOLE, nullptr))
    baselines->lto_metrics = program_get_metrics(&probe, program);
}

static bool can_probe(const Context *context) {
  const Settings *settings = context->settings;
  /* With sources named beside a compile database, only those would be under LTO. */
  if (project_uses_lto(context->project) || settings->shard ||
      (settings->compile_database && settings->sources->len))
    return false;
  if (context->backend->supports_lto)
    return settings->link || (!settings->no_run && !settings->harness->len);
  bool has_gcc = false;
  FOR_EACH (Source, source, context->project->sources) {
    has_gcc |= source->details->gcc_version != 0;
  }
  return has_gcc && settings->link;
}

bool baselines_probe_lto(Baselines *baselines, GError **error) {
  const Context *context = baselines->context;
  if (!can_probe(context)) return true;
  bool is_for_speed = context->objective.weight < 0.5;
  baselines->lto_level = is_for_speed ? LEVEL_FASTEST : LEVEL_SMALL;
  g_autofree char *stage =
      g_strdup_printf("linking with %s -flto, to compare", baselines->lto_level);
  runtime_report_stage(context->runtime, stage, 0, 0);
  pool_add(context->runtime->pool, (Task){run_backend_probe, baselines, 0, 0});
  return pool_finish(context->runtime->pool, error);
}

static bool has_lto_flag(const Source *source) {
  return (source->details->gcc_version || source->in_lto_module) &&
         command_uses_lto(source->details->command);
}

static bool compile_with_lto(Source *source, guint index, void *data, GError **error) {
  if (!has_lto_flag(source)) return true;
  GBytes **object = (GBytes **)&((GPtrArray *)data)->pdata[index];
  const char *flag = command_flag(source->details->command, "-flto -flto=*");
  Compilation compilation = {{true}, .extra = (const char *[]){flag, nullptr}};
  g_bytes_unref(*object);
  *object = source_compile_as(source, &compilation, error);
  return *object != nullptr;
}

bool baselines_link_user_lto(Baselines *baselines, GError **error) {
  const Project *project = baselines->context->project;
  UserImage *image = baselines->user_build->user_image;
  if (baselines->context->backend->supports_lto || !image) return true;
  g_autoptr(GPtrArray) objects = OWNING_ARRAY(g_bytes_unref);
  bool uses_lto = false;
  for (guint i = 0; i < project->sources->len; i++) {
    const Source *source = project->sources->pdata[i];
    const ProgramModule *module =
        &baselines->user_build->modules[baselines->context->module_indexes[i]];
    g_ptr_array_add(objects, g_bytes_ref(source->in_lto_module ? source->details->user_object
                                                               : module->object));
    uses_lto |= has_lto_flag(source);
  }
  return !uses_lto || (project_each(project, compile_with_lto, objects, error) &&
                       user_image_relink(image, project, (GBytes **)objects->pdata, error));
}
