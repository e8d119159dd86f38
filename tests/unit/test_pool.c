/* The thread pool and bisection. */
#include "engine/base/bisect.h"
#include "engine/base/error.h"
#include "engine/base/pool.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
  GString *log;
  char letter;
} LogTask;

static void append_letter(void *data) {
  LogTask *task = data;
  g_string_append_c(task->log, task->letter);
}

static void increment(void *counter) { ++*(atomic_uint *)counter; }
static void wait_at_barrier(void *barrier) { pthread_barrier_wait(barrier); }

static void test_tasks_start_in_descending_cost(void) {
  g_autoptr(Pool) pool = pool_new(1, nullptr, nullptr);
  g_autoptr(GString) log = g_string_new(nullptr);
  LogTask tasks[] = {{log, 'a'}, {log, 'b'}, {log, 'c'}, {log, 'd'}};
  static const double costs[] = {1, 5, 1, 3};
  for (guint i = 0; i < G_N_ELEMENTS(tasks); i++)
    pool_add(pool, (Task){append_letter, &tasks[i], costs[i], i});
  g_assert_true(pool_run(pool));
  g_assert_true(pool_run(pool));
  g_assert_cmpstr(log->str, ==, "bdac");
}

/* The barrier opens only if the idle threads steal from the one queue that holds every task. */
static void test_idle_threads_steal_tasks(void) {
  enum { THREAD_COUNT = 3 };
  g_autoptr(Pool) pool = pool_new(THREAD_COUNT, nullptr, nullptr);
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, THREAD_COUNT);
  for (guint i = 0; i < THREAD_COUNT; i++) pool_add(pool, (Task){wait_at_barrier, &barrier, 0, 0});
  g_assert_true(pool_run(pool));
  pthread_barrier_destroy(&barrier);
}

static PoolOrder drop_if_cancellable(void *, bool is_cancellable) {
  return is_cancellable ? POOL_DROP : POOL_RUN;
}

static void test_only_cancellable_batches_are_dropped(void) {
  g_autoptr(Pool) pool = pool_new(2, drop_if_cancellable, nullptr);
  g_autoptr(GError) error = nullptr;
  atomic_uint run_count = 0;
  pool_add(pool, (Task){increment, (void *)&run_count});
  g_assert_false(pool_finish_batch(pool, true, &error));
  g_assert_error(error, PV_ERROR, ERROR_STOPPED);
  g_assert_cmpuint(run_count, ==, 0);
  pool_add(pool, (Task){increment, (void *)&run_count});
  g_assert_true(pool_finish(pool, nullptr));
  g_assert_cmpuint(run_count, ==, 1);
}

typedef struct {
  guint tick_count;
  atomic_uint run_count;
} HoldState;

static PoolOrder hold_for_three_ticks(void *data, bool) {
  HoldState *state = data;
  if (++state->tick_count <= 4) g_assert_cmpuint(state->run_count, ==, 0);
  return state->tick_count <= 3 ? POOL_HOLD : POOL_RUN;
}

static void test_held_tasks_do_not_start(void) {
  HoldState state = {0};
  g_autoptr(Pool) pool = pool_new(1, hold_for_three_ticks, &state);
  pool_add(pool, (Task){increment, (void *)&state.run_count});
  g_assert_true(pool_run(pool));
  g_assert_cmpuint(state.run_count, ==, 1);
}

/* A subset fails if it contains all the letters of one of the `causes`. */
typedef struct {
  GStrv causes;
  guint check_count;
} Checker;

static char *join_letters(const GPtrArray *letters) {
  char *text = g_malloc0(letters->len + 1);
  for (guint i = 0; i < letters->len; i++) text[i] = *(const char *)letters->pdata[i];
  return text;
}

static bool check_subset(GPtrArray *subset, void *data) {
  Checker *checker = data;
  g_autofree char *letters = join_letters(subset);
  checker->check_count++;
  for (char **cause = checker->causes; *cause; cause++)
    if (strspn(*cause, letters) == strlen(*cause)) return false;
  return true;
}

static void assert_bisection(const char *causes, const char *expected, guint expected_checks) {
  g_autoptr(GPtrArray) members = g_ptr_array_new();
  for (const char *letter = "abcdefgh"; *letter; letter++) g_ptr_array_add(members, (char *)letter);
  g_auto(GStrv) list = g_strsplit(causes, " ", -1);
  Checker checker = {list};
  g_autoptr(GPtrArray) failing = bisect_failures(members, check_subset, &checker);
  g_autofree char *letters = join_letters(failing);
  g_assert_cmpstr(letters, ==, expected);
  g_assert_cmpuint(checker.check_count, ==, expected_checks);
}

static void test_bisection(void) {
  assert_bisection("f", "f", 6);
  assert_bisection("h a", "ah", 10);
  assert_bisection("bc", "abcd", 4);
  assert_bisection("ah", "abcdefgh", 2);
}

static bool check_prefix(guint length, void *first_failing_length) {
  return length < *(guint *)first_failing_length;
}

static void test_prefix_bisection(void) {
  for (guint count = 1; count < 10; count++)
    for (guint length = 1; length <= count; length++)
      g_assert_cmpuint(bisect_prefixes(count, check_prefix, &length), ==, length);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, nullptr);
  g_test_add_func("/pool/order", test_tasks_start_in_descending_cost);
  g_test_add_func("/pool/stealing", test_idle_threads_steal_tasks);
  g_test_add_func("/pool/cancellation", test_only_cancellable_batches_are_dropped);
  g_test_add_func("/pool/hold", test_held_tasks_do_not_start);
  g_test_add_func("/bisect/failing-subsets", test_bisection);
  g_test_add_func("/bisect/prefixes", test_prefix_bisection);
  return g_test_run();
}
