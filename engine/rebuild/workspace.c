#include "engine/rebuild/workspace.h"

#include "engine/machine/run/test_command.h"
#include "engine/search/baseline/build.h"
#include "engine/search/baseline/lto_probe.h"
#include "engine/search/baseline/run.h"
#include "engine/search/context/objective.h"

enum { JOBS_MAX = 256 };

static void discard_event(Event *event, void *) { event_free(event); }

Workspace *workspace_new(const Settings *settings, GError **error) {
  if (!test_command_check_settings(settings, error)) return nullptr;
  g_autoptr(Workspace) workspace = g_new0(Workspace, 1);
  guint job_count = MIN(settings_jobs(settings), JOBS_MAX);
  workspace->runtime = (Runtime){.pool = pool_new(job_count, nullptr, nullptr),
                                 .job_count = job_count,
                                 .sink = discard_event,
                                 .clock_reading = g_get_monotonic_time()};
  workspace->context = context_new(settings, &workspace->runtime);
  return context_read_project(workspace->context, error) ? g_steal_pointer(&workspace) : nullptr;
}

void workspace_free(Workspace *workspace) {
  if (!workspace) return;
  pool_free(workspace->runtime.pool);
  g_clear_pointer(&workspace->test, image_test_free);
  g_clear_pointer(&workspace->baselines, baselines_free);
  context_free(workspace->context);
  if (workspace->runtime.tool_failure) g_error_free(workspace->runtime.tool_failure);
  g_free(workspace);
}

bool workspace_open_modules(Workspace *workspace, GError **error) {
  if (!context_open_modules(workspace->context, error)) return false;
  workspace->baselines = baselines_new(workspace->context);
  workspace->test = image_test_new(workspace->baselines);
  return true;
}

typedef struct {
  IndexedJob *job;
  guint index;
  void *data;
  GError *error;
} JobTask;

static void run_job_task(void *data) {
  JobTask *task = data;
  task->job(task->index, task->data, &task->error);
}

bool workspace_run_jobs(Workspace *workspace, guint count, IndexedJob *job, void *data,
                        GError **error) {
  g_autofree JobTask *tasks = g_new(JobTask, count);
  for (guint i = 0; i < count; i++) {
    tasks[i] = (JobTask){job, i, data};
    pool_add(workspace->runtime.pool, (Task){run_job_task, &tasks[i], 0, i});
  }
  pool_run(workspace->runtime.pool);
  bool succeeded = true;
  for (guint i = 0; i < count; i++) {
    if (!tasks[i].error) continue;
    g_propagate_error(succeeded ? error : nullptr, tasks[i].error);
    succeeded = false;
  }
  return succeeded;
}

bool workspace_set_user_build(Workspace *workspace, Program *program, GError **error) {
  Baselines *baselines = workspace->baselines;
  g_ptr_array_add(baselines->builds, program);
  if (!program_measure(baselines, program, RUN_WHOLE, error)) {
    g_prefix_error(error, "your build fails: ");
    return false;
  }
  baselines->best = baselines->user_build = program;
  baselines->expected_output = program->profile;
  return baselines_link_user_lto(baselines, error) && image_test_set_up(workspace->test, error);
}

static bool compile_user_module(guint index, void *data, GError **error) {
  Program *program = data;
  const Module *module = program->context->modules->pdata[index];
  g_autoptr(Emitted) emitted = program->context->backend->compile_baseline(
      module, &(Baseline){module_first_source(module)->external_compiler}, error);
  if (emitted)
    program_set_module(program, index, emitted->output, emitted->frames);
  else
    g_prefix_error(error, "your build of %s fails:\n", module->name);
  return emitted != nullptr;
}

/* For bare sources, the stack rule also refers to the best baseline. */
static bool build_all_baselines(Baselines *baselines, GError **error) {
  if (!baselines_build(baselines, false, error)) return false;
  baselines->best = baselines->user_build;
  FOR_EACH (Program, build, baselines->builds) {
    if (objective_prefers(baselines->context, program_get_metrics(baselines, build),
                          program_get_metrics(baselines, baselines->best)))
      baselines->best = build;
  }
  return true;
}

bool workspace_make_user_build(Workspace *workspace, GError **error) {
  if (!workspace->context->settings->compile_database)
    return build_all_baselines(workspace->baselines, error) &&
           image_test_set_up(workspace->test, error);
  g_autoptr(Program) program = program_new(workspace->context);
  return workspace_run_jobs(workspace, program->module_count, compile_user_module, program,
                            error) &&
         workspace_set_user_build(workspace, g_steal_pointer(&program), error);
}
