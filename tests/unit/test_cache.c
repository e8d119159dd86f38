#include "engine/base/cached_run.h"
#include "engine/base/error.h"
#include "engine/base/pool.h"
#include "engine/base/process.h"
#include "engine/base/protocol.h"
#include "engine/base/scratch.h"
#include "engine/base/work_scope.h"

#include <glob.h>

static Scratch *use_empty_cache(const char *megabytes) {
  Scratch *directory = scratch_new(nullptr);
  g_setenv("PHASEVIEW_CACHE_DIR", directory, true);
  g_setenv("PHASEVIEW_CACHE_MB", megabytes, true);
  return directory;
}

static CacheKey make_key(guint number) {
  CacheKey key = {};
  cache_key_add(&key, &number, sizeof number);
  return key;
}

static bool has_entry(guint number) {
  g_autoptr(GVariant) entry = cache_get(make_key(number), "ay");
  return entry != nullptr;
}

static glob_t list_entries(const char *directory) {
  g_autofree char *pattern = g_strconcat(directory, "/entries/*/*", nullptr);
  glob_t paths = {};
  glob(pattern, 0, nullptr, &paths);
  return paths;
}

static void test_size_is_bounded(void) {
  enum { ENTRY_BYTES = 4000, ENTRIES_PER_LIMIT = 1024, WRITTEN_COUNT = 3 * ENTRIES_PER_LIMIT };
  static const char contents[ENTRY_BYTES];
  g_autoptr(Scratch) directory = use_empty_cache("4");
  for (guint i = 0; i < WRITTEN_COUNT; i++)
    cache_put(make_key(i), protocol_memory(contents, sizeof contents));
  glob_t paths = list_entries(directory);
  g_assert_cmpuint(paths.gl_pathc, <=, ENTRIES_PER_LIMIT);
  g_assert_cmpuint(paths.gl_pathc, >, ENTRIES_PER_LIMIT / 2);
  g_assert_true(has_entry(WRITTEN_COUNT - 1));
  g_assert_false(has_entry(0));
  globfree(&paths);
}

static void test_damaged_entry_is_a_miss(void) {
  g_autoptr(Scratch) directory = use_empty_cache("64");
  cache_put(make_key(1), protocol_memory("abc", 3));
  g_assert_true(has_entry(1));
  glob_t paths = list_entries(directory);
  g_autofree char *contents = nullptr;
  gsize size = 0;
  g_assert_true(g_file_get_contents(paths.gl_pathv[0], &contents, &size, nullptr));
  contents[size - 1] = 'x';
  g_assert_true(g_file_set_contents(paths.gl_pathv[0], contents, (gssize)size, nullptr));
  g_assert_false(has_entry(1));
  globfree(&paths);
}

static void test_prerequisites(void) {
  g_auto(GStrv) paths = parse_prerequisites("a.o: a\\ b.c \\\n c$$.h \\\n  d\\#.h\n\nc.h:\n");
  g_assert_cmpstrv(paths, ((const char *[]){"a b.c", "c$.h", "d#.h", nullptr}));
}

static void run_sleep(void *error) {
  process_run((const char *[]){"sleep", "1000", nullptr}, nullptr, nullptr, nullptr, error);
}

static void run_nested_pool(void *error) {
  g_autoptr(Pool) pool = pool_new(1, nullptr, nullptr);
  pool_add(pool, (Task){run_sleep, error});
  pool_run(pool);
}

static void interrupt_nested_task(void *) {
  if (current_work_scope->submitted_count == 2) process_interrupt();
}

static void test_interruption_reaches_nested_pools(void) {
  WorkScope scope = {.poll = interrupt_nested_task, .owner = g_thread_self()};
  current_work_scope = &scope;
  g_autoptr(GError) error = nullptr;
  Pool *pool = pool_new(1, nullptr, nullptr);
  pool_add(pool, (Task){run_nested_pool, (void *)&error});
  pool_run(pool);
  pool_free(pool);
  g_assert_error(error, PV_ERROR, ERROR_STOPPED);
  g_assert_cmpuint(scope.finished_count, ==, 2);
  scope.is_interrupted = false;
  g_assert_true(process_run((const char *[]){"true", nullptr}, nullptr, nullptr, nullptr, nullptr));
  current_work_scope = nullptr;
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/cache/size-is-bounded", test_size_is_bounded);
  g_test_add_func("/cache/damaged-entry-is-a-miss", test_damaged_entry_is_a_miss);
  g_test_add_func("/cache/prerequisites", test_prerequisites);
  g_test_add_func("/process/interruption", test_interruption_reaches_nested_pools);
  return g_test_run();
}
