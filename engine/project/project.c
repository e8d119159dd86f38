/* Loading is a list of steps, each in a file of its own: see load.h. */
#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/pool.h"
#include "engine/base/scratch.h"
#include "engine/elf/edit.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/audit/lto.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"

#include <stdatomic.h>

Project *project_new(const Settings *settings, const Target *target) {
  Project *project = g_new0(Project, 1);
  project->settings = settings;
  project->target = target;
  project->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
  project->link_extra = g_ptr_array_new_with_free_func(g_free);
  project->notes = g_ptr_array_new_with_free_func(g_free);
  return project;
}

/* The workload is linked without a driver, so nothing else adds the library that g++ would. */
static void add_cxx_library(Project *project) {
  bool is_needed = false;
  FOR_EACH (Source, source, project->sources) {
    is_needed |= source->in_workload && source->details->is_cxx && source->details->gcc_version;
  }
  if (is_needed && !project->target->bare_metal)
    g_ptr_array_add(project->link_extra, g_strdup("-lstdc++"));
}

Project *project_load(const Settings *settings, const Target *target, GError **error) {
  g_autoptr(Project) project = project_new(settings, target);
  bool loaded = project_check_objectives(project, nullptr, error) && project_gather(project, error);
  FOR_EACH (Source, source, project->sources) source->details->uses_cache = true;
  loaded =
      loaded && project_choose_compiler(project, error) &&
      (project->compiler == COMPILER_GCC ? project_audit_gcc : project_review)(project, error) &&
      project_choose_workload(project, error) && project_choose_lto_sources(project, error);
  if (loaded) add_cxx_library(project);
  return loaded ? g_steal_pointer(&project) : nullptr;
}

void project_free(Project *project) {
  if (!project) return;
  link_line_free(project->link_line);
  g_ptr_array_unref(project->sources);
  g_ptr_array_unref(project->link_extra);
  g_ptr_array_unref(project->notes);
  g_strfreev(project->external_symbols);
  g_strfreev(project->kept_symbols);
  scratch_free(project->scratch);
  g_free(project);
}

void project_note(Project *project, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_ptr_array_add(project->notes, g_strdup_vprintf(format, arguments));
  va_end(arguments);
}

char *project_fingerprint(const Project *project) {
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  for (guint i = 0; i < project->link_extra->len; i++) {
    const char *word = project->link_extra->pdata[i];
    g_autoptr(GBytes) file = *word == '/' ? file_read(word, nullptr) : nullptr;
    if (file)
      g_checksum_update(sum, g_bytes_get_data(file, nullptr), (gssize)g_bytes_get_size(file));
    else if (!strchr(word, '/'))
      g_checksum_update(sum, (const guchar *)word, -1);
  }
  return g_strdup(g_checksum_get_string(sum));
}

typedef struct {
  bool (*job)(Source *source, guint index, void *data, GError **error);
  Source *source;
  guint index;
  void *data;
  atomic_uint *first_failure; /* the lowest index whose job has failed; later jobs are skipped */
  GError *error;
} SourceTask;

static void run_source_task(void *data) {
  SourceTask *task = data;
  guint failure = *task->first_failure;
  if (task->index > failure || task->job(task->source, task->index, task->data, &task->error))
    return;
  while (task->index < failure &&
         !atomic_compare_exchange_weak(task->first_failure, &failure, task->index))
    continue;
}

bool project_each(const Project *project,
                  bool (*job)(Source *source, guint index, void *data, GError **error), void *data,
                  GError **error) {
  guint count = project->sources->len;
  atomic_uint first_failure = count;
  g_autofree SourceTask *tasks = g_new(SourceTask, count);
  g_autoptr(Pool) pool = pool_new(MIN(settings_jobs(project->settings), count), nullptr, nullptr);
  for (guint i = 0; i < count; i++) {
    tasks[i] = (SourceTask){job, project->sources->pdata[i], i, data, &first_failure};
    pool_add(pool, (Task){run_source_task, &tasks[i], 0, i});
  }
  pool_run(pool);
  for (guint i = 0; i < count; i++)
    if (tasks[i].error) g_propagate_error(i == first_failure ? error : nullptr, tasks[i].error);
  return first_failure == count;
}

static bool read_own_symbols(Source *source, guint index, void *data, GError **error) {
  GPtrArray *all = data;
  g_autoptr(GBytes) object =
      source_compile(source, &(Baseline){.user_compiler = true}, nullptr, error);
  if (object) all->pdata[index] = object_symbols(object);
  return object != nullptr;
}

static void symbols_free(void *symbols) {
  if (symbols) g_array_unref(symbols);
}

GPtrArray *project_own_symbols(const Project *project, GError **error) {
  g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(symbols_free);
  g_ptr_array_set_size(all, (int)project->sources->len);
  return project_each(project, read_own_symbols, all, error) ? g_steal_pointer(&all) : nullptr;
}
