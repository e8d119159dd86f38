#include "engine/project/inputs.h"

#include "engine/base/cached_run.h"
#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/scratch.h"
#include "engine/options/options.h"
#include "engine/project/database.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"

#include <glob.h>
#include <pthread.h>

/* `train` takes directories as sources; their contents are no inputs. */
static void protect_file(const char *path, OutputGuard *guard) {
  if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) output_guard_add_input(guard, path, nullptr);
}

static void protect_pattern(const Settings *settings, const char *pattern, OutputGuard *guard) {
  if (!pattern) return;
  g_autofree char *path = settings_path(settings, pattern);
  protect_file(path, guard);
  glob_t matches = {};
  glob(path, 0, nullptr, &matches);
  for (size_t i = 0; i < matches.gl_pathc; i++) protect_file(matches.gl_pathv[i], guard);
  globfree(&matches);
}

static void protect_arguments(const Settings *settings, GPtrArray *arguments, OutputGuard *guard) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  FOR_EACH (char, argument, arguments) {
    g_strv_builder_add(builder, argument);
  }
  g_auto(GStrv) words = g_strv_builder_end(builder);
  g_autoptr(Command) command =
      command_new(nullptr, (const char *const *)words, settings->directory, nullptr);
  if (!command) return;
  command_protect_flag_inputs(command, guard);
  FOR_EACH (char, input, command->inputs) {
    protect_pattern(settings, input, guard);
  }
}

void project_protect_named_inputs(const Settings *settings, OutputGuard *guard) {
  protect_pattern(settings, OPTIONS_FILE, guard);
  protect_pattern(settings, settings->cpu, guard);
  protect_pattern(settings, settings->model, guard);
  protect_arguments(settings, settings->sources, guard);
  protect_arguments(settings, settings->harness, guard);
  protect_arguments(settings, settings->cflags, guard);
  protect_arguments(settings, settings->libraries, guard);
  g_autofree char *database = settings->compile_database ? database_get_path(settings) : nullptr;
  if (database) protect_file(database, guard);
}

static bool protect_headers(Source *source, guint index [[maybe_unused]], void *guard,
                            GError **error) {
  static pthread_mutex_t guard_mutex = PTHREAD_MUTEX_INITIALIZER;
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return false;
  g_autofree char *path = g_build_filename(scratch, "rule.d", nullptr);
  const char *const flags[] = {"-M", "-MG", "-MF", path, nullptr};
  Compilation compilation = {.baseline.user_compiler = true, .extra = flags};
  g_bytes_unref(source_compile_as(source, &compilation, nullptr));
  g_autofree char *rule = nullptr;
  if (!g_file_get_contents(path, &rule, nullptr, nullptr)) return true;
  g_auto(GStrv) headers = parse_prerequisites(rule);
  pthread_mutex_lock(&guard_mutex);
  for (char **header = headers; *header; header++)
    output_guard_add_input(guard, *header, source->directory);
  pthread_mutex_unlock(&guard_mutex);
  return true;
}

/* An object that a source's tuned object replaces in the link is not read. */
static void protect_link_inputs(const LinkLine *line, OutputGuard *guard) {
  command_protect_flag_inputs(line->command, guard);
  FOR_EACH (LinkInput, input, line->inputs) {
    if (input->is_archive || input->script)
      output_guard_add_input(guard, input->name, line->command->directory);
    FOR_ELEMENTS (LinkObject, object, input->objects)
      if (object->path && !object->source) protect_file(object->path, guard);
  }
}

static void protect_harness_headers(const Project *project, OutputGuard *guard) {
  const Source *first_source = project->sources->pdata[0];
  FOR_EACH (char, name, project->settings->harness) {
    g_autofree char *path = settings_path(project->settings, name);
    g_autoptr(Source) harness = source_new(first_source->details->command, path, project->target);
    protect_headers(harness, 0, guard, nullptr);
  }
}

void project_protect_build_inputs(const Settings *settings, const Target *target, bool scan_headers,
                                  OutputGuard *guard) {
  g_autoptr(Project) project = project_new(settings, target);
  project_gather(project, nullptr);
  if (project->link_line) protect_link_inputs(project->link_line, guard);
  FOR_EACH (Source, source, project->sources) {
    protect_file(source->path, guard);
    command_protect_flag_inputs(source->details->command, guard);
  }
  if (!scan_headers || !project->sources->len) return;
  project_each(project, protect_headers, guard, nullptr);
  protect_harness_headers(project, guard);
}
