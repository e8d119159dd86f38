/* Liveness and sizes come from the user's link if there is one, and otherwise from phaseview's.
 * With neither, or if phaseview links only a test harness, everything in the objects counts. */
#include "engine/search/baseline/run.h"

#include "engine/project/source.h"

static const Module *get_module(const Program *program, guint index) {
  return program->context->modules->pdata[index];
}

static bool is_in_workload(const Program *program, guint index) {
  return module_first_source(get_module(program, index))->in_workload;
}

/* One entry for each source: a module's object at its first source, and null at the others. */
static GBytes **list_objects(const Program *program, bool workload_only) {
  GBytes **objects = g_new0(GBytes *, program->context->project->sources->len);
  for (guint i = 0; i < program->module_count; i++)
    if (!workload_only || is_in_workload(program, i))
      objects[get_module(program, i)->source_index] = program->modules[i].object;
  return objects;
}

Image *program_link(const Baselines *baselines, const Program *program, GError **error) {
  g_autofree GBytes **objects = list_objects(program, true);
  return machine_link(baselines->context->machine, objects, baselines->user_constants, error);
}

UserImage *program_link_as_user(const Program *program, GError **error) {
  const Context *context = program->context;
  if (context->backend->link_image) {
    g_autofree GBytes **objects = g_new(GBytes *, program->module_count);
    for (guint i = 0; i < program->module_count; i++) objects[i] = program->modules[i].object;
    return context->backend->link_image(context->modules, objects, error);
  }
  g_autofree GBytes **objects = list_objects(program, false);
  return user_link(program->context->project, objects, error);
}

/* The arguments of an operation on a program. */
typedef struct {
  const Baselines *baselines;
  Program *program;
  RunMode mode;
  const Profile *reference;
} ProgramOperation;

static bool link_and_run(void *data, GError **error) {
  const ProgramOperation *operation = data;
  Program *program = operation->program;
  g_clear_pointer(&program->profile, profile_free);
  g_clear_pointer(&program->image, image_free);
  program->image = program_link(operation->baselines, program, error);
  if (program->image)
    program->profile = machine_run(program->context->machine, program->image, operation->mode,
                                   operation->reference, error);
  return program->profile != nullptr;
}

static bool link_user_image(void *data, GError **error) {
  Program *program = data;
  program->user_image = program_link_as_user(program, error);
  return program->user_image != nullptr;
}

static bool recompile_user_module(const Context *context, const Module *module, GError **error) {
  FOR_EACH (Source, source, module->sources) {
    g_autofree char *path = g_canonicalize_filename(source->spelling, source->directory);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
      return error_set(error, ERROR_FAILED, "%s no longer exists", path);
  }
  /* This compilation bypasses the cache, which would hide a broken compiler. */
  g_autoptr(GBytes) object = source_compile_as(
      module_first_source(module), &(Compilation){{true}, .bypasses_cache = true}, error);
  if (!object) return false;
  Baseline user_flags = {module_first_source(module)->external_compiler};
  g_autoptr(Emitted) emitted = context->backend->compile_baseline(module, &user_flags, error);
  return emitted != nullptr;
}

static bool has_user_build(const Baselines *baselines) {
  return baselines->user_build && baselines->builds->len;
}

/* A module under LTO is always compiled, because its link is part of that step. */
static bool rebuild_user_program(const Baselines *baselines, const Module *module, GError **error) {
  const Context *context = baselines->context;
  FOR_EACH (Module, other, context->modules) {
    if ((other == module || module_first_source(other)->in_lto_module) &&
        !recompile_user_module(context, other, error))
      return false;
  }
  if (!has_user_build(baselines)) return true;
  g_autoptr(Program) program = program_new(context);
  for (guint i = 0; i < program->module_count; i++)
    program_set_module(program, i, baselines->user_build->modules[i].object, nullptr);
  return (!context->machine ||
          link_and_run(&(ProgramOperation){baselines, program, RUN_PIPELINE}, error)) &&
         (!context->settings->link || link_user_image(program, error));
}

bool baselines_run_with_control(const Baselines *baselines, const Module *module,
                                ToolOperation *operation, void *data, GError **error) {
  Runtime *runtime = baselines->context->runtime;
  if (!module && !has_user_build(baselines)) return operation(data, error);
  g_autoptr(GError) failure = nullptr;
  for (guint attempt = 0; attempt < 2; attempt++) {
    if (!runtime_check_tools(runtime, error)) return false;
    g_clear_error(&failure);
    if (operation(data, &failure)) return true;
    if (g_error_matches(failure, PV_ERROR, ERROR_MISMATCH) ||
        g_error_matches(failure, PV_ERROR, ERROR_STOPPED))
      break;
    g_autoptr(GError) control_failure = nullptr;
    if (rebuild_user_program(baselines, module, &control_failure)) continue;
    if (!g_error_matches(control_failure, PV_ERROR, ERROR_STOPPED))
      runtime_record_tool_failure(runtime, control_failure);
  }
  g_propagate_error(error, g_steal_pointer(&failure));
  return false;
}

bool program_run(const Baselines *baselines, Program *program, RunMode mode,
                 const Profile *reference, GError **error) {
  return baselines_run_with_control(baselines, nullptr, link_and_run,
                                    &(ProgramOperation){baselines, program, mode, reference},
                                    error);
}

static bool uses_own_link_sizes(const Baselines *baselines, const Program *program, guint index) {
  return program->image && !program->user_image && !baselines->context->settings->harness->len &&
         is_in_workload(program, index);
}

static void add_function(ProgramModule *module, const char *name, guint bytes) {
  guint stack = module->frames ? GPOINTER_TO_UINT(g_hash_table_lookup(module->frames, name)) : 0;
  g_array_append_vals(module->functions,
                      &(FunctionMetrics){g_intern_string(name), bytes, stack, 0, 0}, 1);
}

static void measure_module_size(const Baselines *baselines, Program *program, guint index) {
  ProgramModule *module = &program->modules[index];
  const UserImage *user = program->user_image;
  guint source_index = get_module(program, index)->source_index;
  module->contents = object_contents_new(module->object);
  module->functions = g_array_new(false, false, sizeof(FunctionMetrics));
  module->by_name = g_hash_table_new(g_str_hash, g_str_equal);
  if (uses_own_link_sizes(baselines, program, index)) {
    module->code = program->image->code[source_index];
    module->constants = program->image->constants[source_index];
    FOR_ELEMENTS (ImageFunction, function, program->image->functions) {
      if (function->source == source_index) add_function(module, function->name, function->bytes);
    }
  } else {
    module->code = user ? user->code[source_index] : module->contents->code;
    module->constants = user ? user->constants[source_index] : module->contents->constants;
    FOR_ELEMENTS (ObjectFunction, function, module->contents->functions) {
      if (!user || user_image_keeps(user, source_index, function->name))
        add_function(module, function->name, function->alias_target ? 0 : function->bytes);
    }
  }
  FOR_ELEMENTS (FunctionMetrics, metrics, module->functions) {
    g_hash_table_insert(module->by_name, (char *)metrics->name, metrics);
  }
}

static void add_cycles(Program *program) {
  for (guint i = 0; i < program->image->functions->len; i++) {
    const ImageFunction *function = &g_array_index(program->image->functions, ImageFunction, i);
    const FunctionCost *cost = &program->profile->functions[i];
    ProgramModule *module = &program->modules[program->context->module_indexes[function->source]];
    FunctionMetrics *metrics = g_hash_table_lookup(module->by_name, function->name);
    module->cycles += cost->cycles;
    module->misalignment_cycles += cost->misalignment_cycles[function->address / 2 % 2];
    if (!metrics) continue;
    metrics->cycles += cost->cycles;
    metrics->calls += cost->calls;
  }
}

bool program_measure(const Baselines *baselines, Program *program, RunMode mode, GError **error) {
  if (baselines->context->machine &&
      !program_run(baselines, program, mode, baselines->expected_output, error))
    return false;
  if (baselines->context->settings->link && !program->user_image &&
      !baselines_run_with_control(baselines, nullptr, link_user_image, program, error))
    return false;
  for (guint i = 0; i < program->module_count; i++) measure_module_size(baselines, program, i);
  if (program->profile) add_cycles(program);
  return true;
}

typedef struct {
  const Baselines *baselines;
  Program *program;
  RunMode mode;
  GError *error;
} MeasureTask;

static void run_measure_task(void *data) {
  MeasureTask *task = data;
  program_measure(task->baselines, task->program, task->mode, &task->error);
}

bool program_measure_in_pool(Baselines *baselines, Program *program, RunMode mode, GError **error) {
  MeasureTask task = {baselines, program, mode, nullptr};
  pool_add(baselines->context->runtime->pool, (Task){run_measure_task, &task, 1, 0});
  if (!pool_finish(baselines->context->runtime->pool, error)) return false;
  if (task.error) g_propagate_error(error, task.error);
  return !task.error;
}
