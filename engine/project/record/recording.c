#include "engine/project/record/recording.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"
#include "engine/project/record/runtime/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* G_MAXINT64 if the file does not exist. */
static gint64 get_modification_time(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return G_MAXINT64;
  return (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec;
}

bool recording_is_newer_than(const json_t *recording, const char *path) {
  return get_modification_time(path) < json_integer_at(recording, "start_time");
}

static bool write_redirection(const RecordingOptions *options, const char *path, GError **error) {
  json_t *launcher = json_array(), *outputs = json_object();
  for (const char *const *word = options->launcher; *word; word++)
    json_array_append_new(launcher, json_string(*word));
  FOR_EACH (char, output, options->outputs) json_object_set_new(outputs, output, json_true());
  g_autoptr(json_t) redirection = json_pack("{so so}", "launcher", launcher, "outputs", outputs);
  return json_dump_file(redirection, path, 0) == 0 ||
         error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

/* LD_PRELOAD cannot quote a space or a colon, so it names the library by our descriptor. */
static GStrv make_environment(const char *directory, int library_descriptor) {
  g_autofree char *helper = paths_libexec("phaseview-record");
  g_autofree char *preload = g_strdup_printf("%s /proc/%d/fd/%d", g_getenv("LD_PRELOAD") ?: "",
                                             getpid(), library_descriptor);
  GStrv environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", g_strchug(preload), true);
  environment = g_environ_setenv(environment, RECORD_HELPER_VARIABLE, helper, true);
  return g_environ_setenv(environment, RECORD_DIRECTORY_VARIABLE, directory, true);
}

/* Returns the wait status, or -1 with `error` set. `redirection_path` may be null. */
static int run_script(const RecordingOptions *options, const char *directory,
                      const char *redirection_path, GError **error) {
  g_autofree char *library = paths_libexec("phaseview-record.so");
  int descriptor = open(library, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    error_set(error, ERROR_FAILED, "cannot open %s: %s", library, g_strerror(errno));
    return -1;
  }
  g_auto(GStrv) environment = make_environment(directory, descriptor);
  if (redirection_path)
    environment =
        g_environ_setenv(environment, RECORD_REDIRECTION_VARIABLE, redirection_path, true);
  ProcessOptions process = {.argv = (const char *[]){"sh", "-c", options->script, nullptr},
                            .environment = (const char **)environment,
                            .descriptors = (const int[]){-1, options->prints_to_stderr ? 2 : 1, 2},
                            .descriptor_count = 3};
  pid_t child = process_start(&process, error);
  int status = child < 0 ? -1 : process_wait(child);
  close(descriptor);
  return status;
}

static json_t *read_entries(const char *directory) {
  g_autoptr(GDir) listing = g_dir_open(directory, 0, nullptr);
  GList *names = nullptr;
  for (const char *name; listing && (name = g_dir_read_name(listing));)
    names = g_list_prepend(names, g_build_filename(directory, name, nullptr));
  json_t *entries = json_array();
  names = g_list_sort(names, (GCompareFunc)g_strcmp0);
  for (const GList *path = names; path; path = path->next)
    json_array_append_new(entries, json_load_file(path->data, 0, nullptr));
  g_list_free_full(names, g_free);
  return entries;
}

json_t *recording_run(const RecordingOptions *options, GError **error) {
  g_autoptr(Scratch) entries = scratch_new(error);
  g_autoptr(Scratch) scratch = entries ? scratch_new(error) : nullptr;
  if (!scratch) return nullptr;
  g_autofree char *redirection_path =
      options->launcher ? g_build_filename(scratch, "redirection.json", nullptr) : nullptr;
  if (redirection_path && !write_redirection(options, redirection_path, error)) return nullptr;
  gint64 start_time = get_modification_time(entries);
  int status = run_script(options, entries, redirection_path, error);
  if (status < 0) return nullptr;
  g_autofree char *failure = process_describe_failure(status);
  return json_pack("{ss sI ss* so}", "build", options->script, "start_time", (json_int_t)start_time,
                   "failure", failure, "commands", read_entries(entries));
}

/* A compiler that phaseview's own PATH finds loses its directory, so that the recording is valid on
 * other machines. */
static char *shorten_compiler(const char *path) {
  g_autofree char *name = g_path_get_basename(path);
  g_autofree char *found = g_find_program_in_path(name);
  return g_strdup(g_strcmp0(found, path) == 0 ? name : path);
}

static Command *read_command(const json_t *entry) {
  const json_t *arguments = json_object_get(entry, "arguments");
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (size_t i = 1; i < json_array_size(arguments); i++)
    g_strv_builder_add(builder, json_text(json_array_get(arguments, i)));
  g_auto(GStrv) words = g_strv_builder_end(builder);
  g_autofree char *compiler = shorten_compiler(json_text(json_array_get(arguments, 0)));
  return command_new(compiler, (const char **)words, json_text_at(entry, "directory"), nullptr);
}

GPtrArray *recording_list_commands(const json_t *recording) {
  const json_t *entries = json_object_get(recording, "commands");
  g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  GPtrArray *commands = OWNING_ARRAY(command_unref);
  for (size_t i = json_array_size(entries); i-- > 0;) {
    g_autoptr(Command) command = read_command(json_array_get(entries, i));
    if (command && g_hash_table_add(outputs, command_resolve_output(command)))
      g_ptr_array_insert(commands, 0, g_steal_pointer(&command));
  }
  return commands;
}
