#include "engine/compiler/gcc/plugin_cache.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/base/work_scope.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

static char *find_headers(const char *compiler, const char *directory, GError **error) {
  g_autoptr(GBytes) output = nullptr;
  const char *argv[] = {compiler, "-print-file-name=plugin", nullptr};
  if (!process_run(argv, directory, &output, nullptr, error)) return nullptr;
  g_autofree char *plugin_directory = g_strchomp(file_bytes_text(output));
  return g_build_filename(plugin_directory, "include", nullptr);
}

/* plugin-version.h has the version and, through configargs.h, the configuration. */
static char *read_identity(const char *headers) {
  g_autofree char *version_path = g_build_filename(headers, "plugin-version.h", nullptr);
  g_autofree char *options_path = g_build_filename(headers, "configargs.h", nullptr);
  g_autofree char *version = file_read_text(version_path, G_MAXINT, nullptr);
  g_autofree char *options = file_read_text(options_path, G_MAXINT, nullptr);
  return version && options ? g_strconcat(version, options, nullptr) : nullptr;
}

static GStrv list_plugin_files(void) {
  g_autofree char *directory = paths_data("engine/compiler/gcc/plugin");
  g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
  g_autoptr(GList) names = nullptr;
  for (const char *name; entries && (name = g_dir_read_name(entries));)
    names = g_list_insert_sorted(names, (char *)g_intern_string(name), (GCompareFunc)strcmp);
  GStrv paths = g_new0(char *, g_list_length(names) + 1), next = paths;
  for (const GList *name = names; name; name = name->next)
    *next++ = g_build_filename(directory, name->data, nullptr);
  return paths;
}

static char *get_cache_directory(const char *identity, GStrv files) {
  guint64 hash = XXH3_64bits(identity, strlen(identity));
  for (; *files; files++) {
    g_autoptr(GBytes) contents = file_read(*files, nullptr);
    if (contents)
      hash = XXH3_64bits_withSeed(g_bytes_get_data(contents, nullptr), g_bytes_get_size(contents),
                                  hash);
  }
  return g_strdup_printf("%s/phaseview/gcc-plugins/%016" G_GINT64_MODIFIER "x",
                         g_get_user_cache_dir(), hash);
}

static bool compile_plugin(const char *headers, GStrv files, const char *path, GError **error) {
  g_autofree char *partial_path = g_strconcat(path, ".partial", nullptr);
  g_autofree char *root = paths_data("");
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_add_many(words, "g++", "-shared", "-fPIC", "-fno-rtti", "-O1", "-w",
                          "-static-libstdc++", "-static-libgcc", "-isystem", headers, "-iquote",
                          root, "-o", partial_path, "-xc++", nullptr);
  for (; *files; files++)
    if (!g_str_has_suffix(*files, ".h")) g_strv_builder_add(words, *files);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  g_autoptr(GError) failure = nullptr;
  if (!process_run((const char *const *)argv, nullptr, nullptr, nullptr, &failure))
    return error_set(error, failure->code == ERROR_STOPPED ? ERROR_STOPPED : ERROR_NO_PLUGIN,
                     "cannot build the GCC plugin, which needs the packages g++ and "
                     "libgmp-dev, and GCC 12 or later: %s",
                     failure->message);
  return rename(partial_path, path) == 0 ||
         error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
}

/* Under `make -j`, one process builds the plugin while the others wait for the lock. */
static bool build_once(const char *headers, GStrv files, const char *path, GError **error) {
  if (access(path, R_OK) == 0) return true;
  g_autofree char *directory = g_path_get_dirname(path);
  g_mkdir_with_parents(directory, 0700);
  int lock = open(directory, O_RDONLY | O_CLOEXEC);
  if (lock < 0)
    return error_set(error, ERROR_FAILED, "cannot create %s: %s; set XDG_CACHE_HOME", directory,
                     g_strerror(errno));
  if (current_work_scope) current_work_scope->is_building_plugin = true;
  flock(lock, LOCK_EX);
  bool built = access(path, R_OK) == 0 || compile_plugin(headers, files, path, error);
  close(lock);
  if (current_work_scope) current_work_scope->is_building_plugin = false;
  return built;
}

static GccPlugin *load_plugin(const char *compiler, const char *directory, GError **error) {
  g_autofree char *headers = find_headers(compiler, directory, error);
  if (!headers) return nullptr;
  g_autofree char *identity = read_identity(headers);
  if (!identity) {
    error_set(error, ERROR_NO_PLUGIN,
              "%s has no plugin headers; install its gcc-VERSION-plugin-dev package", compiler);
    return nullptr;
  }
  g_auto(GStrv) files = list_plugin_files();
  g_autofree char *cache_directory = get_cache_directory(identity, files);
  g_autofree char *path = g_build_filename(cache_directory, "phaseview.so", nullptr);
  if (!build_once(headers, files, path, error)) return nullptr;
  g_auto(GStrv) parts = g_regex_split_simple("basever\\[\\] = \"([^\"]*)\"", identity, 0, 0);
  return g_memdup2(&(GccPlugin){g_steal_pointer(&path), g_strdup(parts[1] ?: "")},
                   sizeof(GccPlugin));
}

const GccPlugin *gcc_plugin_get(const char *compiler, const char *directory, GError **error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static GHashTable *plugins;
  g_autofree char *key =
      strchr(compiler, '/') ? g_canonicalize_filename(compiler, directory) : g_strdup(compiler);
  pthread_mutex_lock(&lock);
  if (!plugins) plugins = g_hash_table_new(g_str_hash, g_str_equal);
  GccPlugin *plugin = g_hash_table_lookup(plugins, key);
  if (!plugin && (plugin = load_plugin(compiler, directory, error)))
    g_hash_table_insert(plugins, g_steal_pointer(&key), plugin);
  pthread_mutex_unlock(&lock);
  return plugin;
}
