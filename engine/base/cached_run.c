#include "engine/base/cached_run.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/process.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

/* The prerequisites and their hash, the scratch directories, the files written (an index of a
 * directory, a relative path, the contents), standard output and standard error. */
#define ENTRY_TYPE "(aayttaaya(uaymay)mays)"
#define ENTRY_FORMAT "(^aaytt^aay@a(uaymay)@mays)"
enum { ENTRY_FILES = 4, ENTRY_OUTPUT, ENTRY_DIAGNOSTICS };

#define DEPENDENCY_FILE "/prerequisites.d"

typedef struct {
  CacheKey status, contents;
} FileHash;

bool cache_key_add_file(CacheKey *key, const char *path) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static GHashTable *hashes; /* path -> FileHash */
  FileHash hash = {};
  cache_key_add_file_status(&hash.status, path);
  pthread_mutex_lock(&lock);
  if (!hashes) hashes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  const FileHash *known = g_hash_table_lookup(hashes, path);
  bool is_known = known && memcmp(&known->status, &hash.status, sizeof hash.status) == 0;
  if (is_known) hash = *known;
  pthread_mutex_unlock(&lock);
  if (!is_known) {
    g_autoptr(GBytes) contents =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, nullptr) : nullptr;
    if (!contents) return false;
    cache_key_add_bytes(&hash.contents, contents);
    pthread_mutex_lock(&lock);
    g_hash_table_insert(hashes, g_strdup(path), g_memdup2(&hash, sizeof hash));
    pthread_mutex_unlock(&lock);
  }
  cache_key_add(key, &hash.contents, sizeof hash.contents);
  return true;
}

/* A backslash escapes a space, a `#` or a line feed, and `$` is doubled. */
GStrv parse_prerequisites(const char *rule) {
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
  g_autoptr(GString) path = g_string_new(nullptr);
  for (const char *at = strchr(rule, ':') ?: ""; *at && *at != '\n';) {
    at++;
    bool is_escape = (*at == '\\' && at[1] && strchr(" #", at[1])) || g_str_has_prefix(at, "$$");
    bool continues = g_str_has_prefix(at, "\\\n");
    if (is_escape || (*at && !continues && !g_ascii_isspace(*at))) {
      g_string_append_c(path, *(at += is_escape));
      continue;
    }
    if (path->len) g_strv_builder_add(paths, path->str);
    g_string_truncate(path, 0);
    if (continues && at[2] == ' ') at += 2;
  }
  return g_strv_builder_end(paths);
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The sorted paths of the files below `root`, relative to it, each with a leading slash. */
static GPtrArray *list_files(const char *root) {
  GPtrArray *files = OWNING_ARRAY(g_free);
  GQueue pending = G_QUEUE_INIT;
  for (char *directory = g_strdup(""); directory; directory = g_queue_pop_head(&pending)) {
    g_autofree char *absolute = g_strconcat(root, directory, nullptr);
    g_autoptr(GDir) names = g_dir_open(absolute, 0, nullptr);
    if (!names) g_ptr_array_add(files, g_strdup(directory));
    for (const char *name; names && (name = g_dir_read_name(names));)
      g_queue_push_tail(&pending, g_strconcat(directory, "/", name, nullptr));
    g_free(directory);
  }
  g_ptr_array_sort(files, compare_paths);
  return files;
}

/* With a null `to`, the paths are removed. Data with a zero byte is not text, and stays. */
static GBytes *replace_paths(const void *data, gsize size, const char *const *from,
                             const char *const *to) {
  if (!size || memchr(data, 0, size)) return g_bytes_new(data, size);
  g_autofree char *text = g_strndup(data, size);
  for (guint i = 0; from[i]; i++) {
    g_auto(GStrv) parts = g_strsplit(text, from[i], -1);
    g_free(text);
    text = g_strjoinv(to ? to[i] : "", parts);
  }
  return g_bytes_new(text, strlen(text));
}

static void add_without_paths(CacheKey *key, const CachedCommand *command, const void *data,
                              gsize size) {
  g_autoptr(GBytes) normalized = replace_paths(data, size, command->scratch_directories, nullptr);
  cache_key_add_bytes(key, normalized);
}

/* `inputs` receives the paths of the files in the scratch directories. */
static CacheKey compute_key(const CachedCommand *command, GHashTable *inputs) {
  CacheKey key = *command->key;
  cache_key_add_text(&key, command->directory);
  for (const char *const *word = command->argv; *word; word++)
    add_without_paths(&key, command, *word, strlen(*word));
  for (const char *const *root = command->scratch_directories; *root; root++) {
    g_autoptr(GPtrArray) files = list_files(*root);
    FOR_EACH (char, name, files) {
      char *path = g_strconcat(*root, name, nullptr);
      g_hash_table_add(inputs, path);
      g_autoptr(GBytes) contents = file_read(path, nullptr) ?: g_bytes_new(nullptr, 0);
      cache_key_add_text(&key, name);
      add_without_paths(&key, command, g_bytes_get_data(contents, nullptr),
                        g_bytes_get_size(contents));
    }
  }
  return key;
}

static bool hash_files(char *const *paths, CacheKey *hash) {
  for (; *paths; paths++)
    if (!cache_key_add_file(hash, *paths)) return false;
  return true;
}

static bool restore_files(const CachedCommand *command, GVariant *entry) {
  g_autofree const char **old_roots = nullptr;
  g_variant_get_child(entry, ENTRY_FILES - 1, "^a&ay", &old_roots);
  g_autoptr(GVariant) files = g_variant_get_child_value(entry, ENTRY_FILES);
  for (gsize i = 0; i < g_variant_n_children(files); i++) {
    g_autoptr(GVariant) file = g_variant_get_child_value(files, i);
    guint root_index = 0;
    const char *name = nullptr;
    g_variant_get(file, "(u^&aym@ay)", &root_index, &name, nullptr);
    g_autoptr(GBytes) stored = cache_unwrap_bytes(file, 2);
    g_autoptr(GBytes) contents =
        replace_paths(g_bytes_get_data(stored, nullptr), g_bytes_get_size(stored), old_roots,
                      command->scratch_directories);
    g_autofree char *path = g_strconcat(command->scratch_directories[root_index], name, nullptr);
    if (!g_file_set_contents_full(path, g_bytes_get_data(contents, nullptr) ?: "",
                                  (gssize)g_bytes_get_size(contents), G_FILE_SET_CONTENTS_NONE,
                                  0600, nullptr))
      return false;
  }
  return true;
}

static bool restore_run(const CachedCommand *command, CacheKey key, GBytes **output,
                        char **diagnostics) {
  g_autoptr(GVariant) entry = cache_get(key, ENTRY_TYPE);
  if (!entry) return false;
  g_auto(GStrv) prerequisites = nullptr;
  CacheKey expected = {}, actual = {};
  g_variant_get(entry, ENTRY_FORMAT, &prerequisites, &expected.low, &expected.high, nullptr,
                nullptr, nullptr, nullptr);
  if (!hash_files(prerequisites, &actual) || memcmp(&actual, &expected, sizeof actual) != 0 ||
      !restore_files(command, entry))
    return false;
  *output = cache_unwrap_bytes(entry, ENTRY_OUTPUT);
  g_variant_get_child(entry, ENTRY_DIAGNOSTICS, "s", diagnostics);
  return true;
}

static bool is_in_scratch(const CachedCommand *command, const char *path) {
  for (const char *const *root = command->scratch_directories; *root; root++)
    if (g_str_has_prefix(path, *root) && path[strlen(*root)] == '/') return true;
  return false;
}

/* Null if the tool has listed none, or if one has changed since `start`. */
static GStrv read_prerequisites(const CachedCommand *command, struct timespec start) {
  if (!command->dependency_option) return g_new0(char *, 1);
  g_autofree char *path = g_strconcat(*command->scratch_directories, DEPENDENCY_FILE, nullptr);
  g_autofree char *rule = nullptr;
  if (!g_file_get_contents(path, &rule, nullptr, nullptr)) return nullptr;
  unlink(path);
  g_auto(GStrv) names = parse_prerequisites(rule);
  g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
  for (char **name = names; *name; name++) {
    g_autofree char *absolute =
        g_build_filename(g_path_is_absolute(*name) ? "" : command->directory, *name, nullptr);
    if (is_in_scratch(command, absolute)) continue;
    struct stat status;
    if (stat(absolute, &status) != 0 ||
        (COMPARE(status.st_ctim.tv_sec, start.tv_sec)
             ?: COMPARE(status.st_ctim.tv_nsec, start.tv_nsec)) >= 0)
      return nullptr;
    g_strv_builder_add(paths, absolute);
  }
  return g_strv_builder_end(paths);
}

static GVariant *wrap_new_files(const CachedCommand *command, GHashTable *inputs) {
  GVariantBuilder builder = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(uaymay)"));
  for (guint i = 0; command->scratch_directories[i]; i++) {
    g_autoptr(GPtrArray) files = list_files(command->scratch_directories[i]);
    FOR_EACH (char, name, files) {
      g_autofree char *path = g_strconcat(command->scratch_directories[i], name, nullptr);
      if (g_hash_table_contains(inputs, path)) continue;
      g_autoptr(GBytes) contents = file_read(path, nullptr);
      if (contents)
        g_variant_builder_add(&builder, "(u^ay@may)", i, name, cache_wrap_bytes(contents));
    }
  }
  return g_variant_builder_end(&builder);
}

static bool run_and_store(const CachedCommand *command, CacheKey key, GHashTable *inputs,
                          GBytes **output, char **diagnostics, GError **error) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)command->argv);
  g_autofree char *option = g_strconcat(command->dependency_option ?: "",
                                        *command->scratch_directories, DEPENDENCY_FILE, nullptr);
  if (command->dependency_option) g_strv_builder_add(words, option);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  struct timespec start;
  clock_gettime(CLOCK_REALTIME_COARSE, &start); /* the clock of file times */
  if (!process_run((const char *const *)argv, command->directory, output, diagnostics, error))
    return false;
  g_auto(GStrv) prerequisites = read_prerequisites(command, start);
  CacheKey hash = {};
  if (prerequisites && hash_files(prerequisites, &hash))
    cache_put(key, g_variant_new(ENTRY_FORMAT, prerequisites, hash.low, hash.high,
                                 command->scratch_directories, wrap_new_files(command, inputs),
                                 cache_wrap_bytes(*output), *diagnostics));
  return true;
}

bool cached_run(const CachedCommand *command, GBytes **output, char **diagnostics, GError **error) {
  if (!command->key || !cache_is_enabled())
    return process_run(command->argv, command->directory, output, diagnostics, error);
  g_autoptr(GHashTable) inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  CacheKey key = compute_key(command, inputs);
  g_autoptr(GBytes) own_output = nullptr;
  g_autofree char *own_diagnostics = nullptr;
  bool succeeded = process_check_cancellation(error) &&
                   (restore_run(command, key, &own_output, &own_diagnostics) ||
                    run_and_store(command, key, inputs, &own_output, &own_diagnostics, error));
  if (output && succeeded) *output = g_steal_pointer(&own_output);
  if (diagnostics) *diagnostics = g_steal_pointer(&own_diagnostics);
  return succeeded;
}
