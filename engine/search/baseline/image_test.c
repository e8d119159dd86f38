#include "engine/search/baseline/image_test.h"

#include "engine/base/process.h"
#include "engine/machine/run/test_command.h"

#include <math.h>

/* Without --test-timeout. A broken image often hangs, and bisection waits for many of them. */
static constexpr double USER_BUILD_TIMEOUT_SECONDS = 300;
static constexpr double TIMEOUT_SECONDS_MIN = 10;
static constexpr double TIMEOUT_FACTOR = 4;

struct ImageTest {
  const Baselines *baselines;
  double timeout_seconds;
  GHashTable *passed, *failed; /* sets of ELF checksums */
};

typedef struct {
  const ImageTest *test;
  GBytes *elf;
  GError **error;
} TestTask;

ImageTest *image_test_new(const Baselines *baselines) {
  ImageTest test = {baselines,
                    baselines->context->settings->test_timeout ?: USER_BUILD_TIMEOUT_SECONDS,
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
  return g_memdup2(&test, sizeof test);
}

void image_test_free(ImageTest *test) {
  g_hash_table_unref(test->passed);
  g_hash_table_unref(test->failed);
  g_free(test);
}

/* Shards run at the same time, and may share one board. `merge` tests their result. */
bool image_test_is_enabled(const ImageTest *test) {
  const Settings *settings = test->baselines->context->settings;
  return settings->test && !settings->shard;
}

static GBytes *get_elf(const Program *program) {
  return program->user_image ? program->user_image->elf : program->image->elf;
}

static char *compute_checksum(const Program *program) {
  return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, get_elf(program));
}

static void run_test_task(void *data) {
  const TestTask *task = data;
  (void)test_command_run(task->test->baselines->context->settings, task->elf,
                         task->test->timeout_seconds, task->error);
}

/* In a pool task, so that the engine keeps receiving commands. `error` must not be null. */
static bool run_test(const ImageTest *test, const Program *program, GError **error) {
  Pool *pool = test->baselines->context->runtime->pool;
  TestTask task = {test, get_elf(program), error};
  pool_add(pool, (Task){run_test_task, &task, 1, 0});
  return pool_finish(pool, error) && !*error;
}

static bool test_user_build(const ImageTest *test, GError **error) {
  g_autoptr(GError) failure = nullptr;
  if (run_test(test, test->baselines->user_build, &failure)) return true;
  g_propagate_prefixed_error(error, g_steal_pointer(&failure), "--test fails on your build: ");
  return false;
}

bool image_test_set_up(ImageTest *test, GError **error) {
  const Context *context = test->baselines->context;
  if (!image_test_is_enabled(test)) return true;
  runtime_report_stage(context->runtime, "running --test on your build", 0, 0);
  g_autoptr(GTimer) timer = g_timer_new();
  if (!test_user_build(test, error)) return false;
  g_hash_table_add(test->passed, compute_checksum(test->baselines->user_build));
  if (!context->settings->test_timeout)
    test->timeout_seconds =
        fmax(TIMEOUT_SECONDS_MIN, TIMEOUT_FACTOR * g_timer_elapsed(timer, nullptr));
  return true;
}

bool image_test_check_program(ImageTest *test, const Program *program) {
  if (!image_test_is_enabled(test)) return true;
  Runtime *runtime = test->baselines->context->runtime;
  g_autofree char *checksum = compute_checksum(program);
  if (g_hash_table_contains(test->passed, checksum)) return true;
  if (g_hash_table_contains(test->failed, checksum) || !runtime_check_tools(runtime, nullptr))
    return false;
  g_autoptr(GError) failure = nullptr;
  bool passes = run_test(test, program, &failure);
  if (g_error_matches(failure, PV_ERROR, ERROR_MISMATCH)) {
    g_clear_error(&failure);
    (void)test_user_build(test, &failure);
  }
  if (!process_check_cancellation(nullptr)) return false;
  if (failure)
    runtime_record_tool_failure(runtime, failure);
  else
    g_hash_table_add(passes ? test->passed : test->failed, g_steal_pointer(&checksum));
  return passes;
}

bool image_test_check_environment(const ImageTest *test, GError **error) {
  const Runtime *runtime = test->baselines->context->runtime;
  return process_check_cancellation(error) && runtime_check_tools(runtime, error);
}

json_t *image_test_to_json(const ImageTest *test) {
  if (!image_test_is_enabled(test)) return nullptr;
  return json_pack("{si si}", "passed_images", g_hash_table_size(test->passed), "failed_images",
                   g_hash_table_size(test->failed));
}
