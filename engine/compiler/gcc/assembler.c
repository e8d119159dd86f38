#include "engine/compiler/gcc/assembler.h"

#include "engine/base/error.h"
#include "engine/base/process.h"
#include "engine/project/content_key.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { CACHE_BYTES_MAX = 64 << 20 };

struct Assembler {
  GStrv argv; /* without the input */
  const char *directory;
};

/* One cache for all modules, so that its bound holds for any number of them. */
static struct {
  pthread_mutex_t lock;
  GHashTable *objects; /* a hash of the assembler and the text -> GBytes */
  gsize size;
} cache = {PTHREAD_MUTEX_INITIALIZER};

Assembler *assembler_new(const Source *source, GError **error) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)source->command);
  g_strv_builder_add_many(words, "-g0", "-###", "-c", "-xassembler", "/dev/null", "-o",
                          "/proc/self/fd/1", nullptr);
  g_auto(GStrv) query = g_strv_builder_end(words);
  g_autofree char *report = nullptr;
  CachedCommand command = {(const char *const *)query, source->directory, (const char *[]){nullptr},
                           source_get_content_key(source)};
  if (!cached_run(&command, nullptr, &report, error)) return nullptr;
  g_auto(GStrv) parts = g_regex_split_simple("^ (.*) /dev/null$", report, G_REGEX_MULTILINE, 0);
  GStrv argv = nullptr;
  if (parts[0] && parts[1] && g_shell_parse_argv(parts[1], nullptr, &argv, nullptr))
    return g_memdup2(&(Assembler){argv, source->directory}, sizeof(Assembler));
  error_set(error, ERROR_FAILED, "`%s -###` names no assembler", source->command[0]);
  return nullptr;
}

void assembler_free(Assembler *assembler) {
  if (assembler) g_strfreev(assembler->argv);
  g_free(assembler);
}

static GBytes *assemble_text(const Assembler *assembler, const char *text, GError **error) {
  int input = memfd_create("assembly", MFD_CLOEXEC);
  gssize size = (gssize)strlen(text);
  g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), input);
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)assembler->argv);
  g_strv_builder_add(words, path);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  GBytes *object = nullptr;
  if (write(input, text, size) == size)
    process_run((const char *const *)argv, assembler->directory, &object, nullptr, error);
  else
    error_set(error, ERROR_FAILED, "cannot pass assembly to the assembler: %s", g_strerror(errno));
  close(input);
  return object;
}

static GBytes *find_cached(void *key) {
  pthread_mutex_lock(&cache.lock);
  GBytes *object = cache.objects ? g_hash_table_lookup(cache.objects, key) : nullptr;
  if (object) g_bytes_ref(object);
  pthread_mutex_unlock(&cache.lock);
  return object;
}

static void add_cached(void *key, GBytes *object) {
  pthread_mutex_lock(&cache.lock);
  if (!cache.objects || cache.size > CACHE_BYTES_MAX) {
    g_clear_pointer(&cache.objects, g_hash_table_unref);
    cache.objects = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_bytes_unref);
    cache.size = 0;
  }
  g_hash_table_insert(cache.objects, key, g_bytes_ref(object));
  cache.size += g_bytes_get_size(object);
  pthread_mutex_unlock(&cache.lock);
}

GBytes *assembler_run(Assembler *assembler, const char *text, GError **error) {
  guint64 hash = XXH3_64bits(text, strlen(text));
  for (char **word = assembler->argv; *word; word++)
    hash = XXH3_64bits_withSeed(*word, strlen(*word), hash);
  GBytes *object = find_cached(GSIZE_TO_POINTER(hash));
  if (!object && (object = assemble_text(assembler, text, error)))
    add_cached(GSIZE_TO_POINTER(hash), object);
  return object;
}
