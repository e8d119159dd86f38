/* A bounded cache on disk, keyed by content and shared by all projects and processes. A missing,
 * damaged or unwritable entry only costs time. Any thread may call these. */
#pragma once

#include <glib.h>

/* A 128-bit hash of everything that determines an entry. Start from cache_key_new. */
typedef struct {
  guint64 low, high;
} CacheKey;

/* The key covers `kind` and the identity of phaseview's executable. */
CacheKey cache_key_new(const char *kind);

void cache_key_add(CacheKey *key, const void *data, gsize size);
void cache_key_add_bytes(CacheKey *key, GBytes *bytes);

/* Null is distinct from every string and list. */
void cache_key_add_text(CacheKey *key, const char *text);
void cache_key_add_words(CacheKey *key, const char *const *words);

/* Adds the file's size, inode and times, which suffices for an installed program. */
void cache_key_add_file_status(CacheKey *key, const char *path);

/* False if PHASEVIEW_CACHE_MB is 0. */
bool cache_is_enabled(void);

/* Null unless there is an intact entry. It is read as a value of `type`. */
GVariant *cache_get(CacheKey key, const char *type);

/* Consumes a floating `value`. Nothing is stored once child processes are cancelled. */
void cache_put(CacheKey key, GVariant *value);

/* A floating value of type "may", for `bytes` that may be null. */
GVariant *cache_wrap_bytes(GBytes *bytes);

/* An aligned copy of the child of that type at `index`, or null. */
GBytes *cache_unwrap_bytes(GVariant *tuple, gsize index);
