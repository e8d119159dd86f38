/* An entry is a file: a checksum, then a serialized GVariant. Each directory has an equal
 * share of the limit, and loses its least recently used entries first. */
#include "engine/base/cache.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/base/protocol.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
  DEFAULT_MEGABYTES = 2048,
  DIRECTORY_COUNT =
      32, /* an entry must fit in one; an LTO link with debug information takes several MB */
  BLOCK_BYTES = 4096,
  TRIMS_PER_LIMIT = 16, /* a directory is scanned this often while its limit is written to it */
};

void cache_key_add(CacheKey *key, const void *data, gsize size) {
  XXH128_hash_t parts[] = {{key->low, key->high}, XXH3_128bits(data, size)};
  XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
  *key = (CacheKey){hash.low64, hash.high64};
}

void cache_key_add_bytes(CacheKey *key, GBytes *bytes) {
  cache_key_add(key, g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes));
}

void cache_key_add_text(CacheKey *key, const char *text) {
  cache_key_add(key, text, text ? strlen(text) + 1 : 0);
}

void cache_key_add_words(CacheKey *key, const char *const *words) {
  for (; words && *words; words++) cache_key_add_text(key, *words);
  cache_key_add(key, "[]", words ? 2 : 1);
}

void cache_key_add_file_status(CacheKey *key, const char *path) {
  struct stat status = {};
  if (path) stat(path, &status);
  gint64 fields[] = {status.st_size,         (gint64)status.st_ino, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  cache_key_add(key, fields, sizeof fields);
}

CacheKey cache_key_new(const char *kind) {
  CacheKey key = {};
  g_autofree char *worker = paths_libexec("phaseview-worker");
  cache_key_add_file_status(&key, "/proc/self/exe");
  cache_key_add_file_status(&key, worker);
  cache_key_add_text(&key, kind);
  return key;
}

static guint64 get_directory_limit(void) {
  guint64 megabytes = DEFAULT_MEGABYTES;
  g_ascii_string_to_unsigned(g_getenv("PHASEVIEW_CACHE_MB") ?: "", 10, 0, G_MAXUINT32, &megabytes,
                             nullptr);
  return (megabytes << 20) / DIRECTORY_COUNT;
}

bool cache_is_enabled(void) { return get_directory_limit() > 0; }

static char *get_entry_path(CacheKey key) {
  const char *root = g_getenv("PHASEVIEW_CACHE_DIR");
  g_autofree char *default_root = g_build_filename(g_get_user_cache_dir(), "phaseview", nullptr);
  return g_strdup_printf("%s/entries/%02x/%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
                         root && *root ? root : default_root, (guint)(key.low % DIRECTORY_COUNT),
                         key.high, key.low);
}

GVariant *cache_get(CacheKey key, const char *type) {
  g_autofree char *path = get_entry_path(key);
  g_autoptr(GBytes) entry = cache_is_enabled() ? file_read(path, nullptr) : nullptr;
  if (!entry || g_bytes_get_size(entry) < sizeof key) return nullptr;
  g_autoptr(GBytes) contents =
      g_bytes_new_from_bytes(entry, sizeof key, g_bytes_get_size(entry) - sizeof key);
  cache_key_add_bytes(&key, contents);
  if (memcmp(&key, g_bytes_get_data(entry, nullptr), sizeof key) != 0) return nullptr;
  utimensat(AT_FDCWD, path, nullptr, 0);
  return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), contents, false));
}

static guint64 round_to_blocks(guint64 size) {
  return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

typedef struct {
  char *path;
  guint64 size;
  gint64 use_time; /* in nanoseconds */
} Entry;

static void clear_entry(void *entry) { g_free(((Entry *)entry)->path); }

static int compare_newest_first(const void *a, const void *b) {
  return COMPARE(((const Entry *)b)->use_time, ((const Entry *)a)->use_time);
}

/* It leaves room for what is written until the next scan. */
static void trim_directory(const char *directory, guint64 limit) {
  g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
  g_array_set_clear_func(entries, clear_entry);
  g_autoptr(GDir) names = g_dir_open(directory, 0, nullptr);
  for (const char *name; names && (name = g_dir_read_name(names));) {
    Entry entry = {g_build_filename(directory, name, nullptr)};
    struct stat status = {};
    lstat(entry.path, &status);
    entry.size = round_to_blocks(status.st_size);
    entry.use_time = (status.st_mtim.tv_sec * 1000000000) + status.st_mtim.tv_nsec;
    g_array_append_val(entries, entry);
  }
  g_array_sort(entries, compare_newest_first);
  guint64 total = limit / TRIMS_PER_LIMIT;
  FOR_ELEMENTS (Entry, entry, entries) {
    if ((total += entry->size) > limit) unlink(entry->path);
  }
}

void cache_put(CacheKey key, GVariant *value) {
  g_autoptr(GVariant) owned = g_variant_ref_sink(value);
  guint64 limit = get_directory_limit(), size = sizeof key + g_variant_get_size(owned);
  if (size > limit || !process_check_cancellation(nullptr)) return;
  g_autofree char *path = get_entry_path(key);
  g_autofree char *directory = g_path_get_dirname(path);
  g_autofree char *contents = g_malloc(size);
  g_variant_store(owned, contents + sizeof key);
  cache_key_add(&key, contents + sizeof key, size - sizeof key);
  memcpy(contents, &key, sizeof key);
  g_mkdir_with_parents(directory, 0700);
  /* A reader of a partly written entry sees a wrong checksum. */
  g_file_set_contents_full(path, contents, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, nullptr);
  if (key.high % limit < round_to_blocks(size) * TRIMS_PER_LIMIT) trim_directory(directory, limit);
}

GVariant *cache_wrap_bytes(GBytes *bytes) {
  return g_variant_new_maybe(G_VARIANT_TYPE_BYTESTRING, bytes ? protocol_bytes(bytes) : nullptr);
}

GBytes *cache_unwrap_bytes(GVariant *tuple, gsize index) {
  g_autoptr(GVariant) child = g_variant_get_child_value(tuple, index);
  g_autoptr(GVariant) bytes = g_variant_get_maybe(child);
  return bytes ? g_bytes_new(g_variant_get_data(bytes), g_variant_get_size(bytes)) : nullptr;
}
