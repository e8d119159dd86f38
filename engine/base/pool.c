#include "engine/base/pool.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/work_scope.h"

#include <pthread.h>

enum { TICK_NANOSECONDS = 10000000, NANOSECONDS = 1000000000 };

typedef struct {
  Pool *pool;
  pthread_t thread;
  GQueue tasks;
} Lane;

struct Pool {
  pthread_mutex_t lock;
  pthread_cond_t work, done;
  Lane *lanes;
  guint lane_count, unfinished;
  bool held, closing;
  GArray *added;
  WorkScope *scope; /* or null */
  PoolOrder (*tick)(void *data, bool is_cancellable);
  void *data;
};

/* A thread whose queue is empty steals the cheapest task of the longest queue. */
static Task *take_task(Lane *lane) {
  Pool *pool = lane->pool;
  if (pool->held) return nullptr;
  if (lane->tasks.length) return g_queue_pop_head(&lane->tasks);
  Lane *longest = lane;
  for (guint i = 0; i < pool->lane_count; i++)
    if (pool->lanes[i].tasks.length > longest->tasks.length) longest = &pool->lanes[i];
  return g_queue_pop_tail(&longest->tasks);
}

static void *run_lane(void *data) {
  Lane *lane = data;
  Pool *pool = lane->pool;
  current_work_scope = pool->scope;
  pthread_mutex_lock(&pool->lock);
  while (!pool->closing) {
    Task *task = take_task(lane);
    if (!task) {
      pthread_cond_wait(&pool->work, &pool->lock);
      continue;
    }
    pthread_mutex_unlock(&pool->lock);
    task->run(task->data);
    if (pool->scope) pool->scope->finished_count++;
    pthread_mutex_lock(&pool->lock);
    if (--pool->unfinished == 0) pthread_cond_signal(&pool->done);
  }
  pthread_mutex_unlock(&pool->lock);
  return nullptr;
}

Pool *pool_new(guint threads, PoolOrder (*tick)(void *data, bool is_cancellable), void *data) {
  Pool *pool = g_new(Pool, 1);
  *pool = (Pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                 .work = PTHREAD_COND_INITIALIZER,
                 .done = PTHREAD_COND_INITIALIZER,
                 .lanes = g_new0(Lane, threads),
                 .lane_count = threads,
                 .added = g_array_new(false, false, sizeof(Task)),
                 .scope = current_work_scope,
                 .tick = tick,
                 .data = data};
  for (guint i = 0; i < threads; i++) {
    pool->lanes[i].pool = pool;
    pthread_create(&pool->lanes[i].thread, nullptr, run_lane, &pool->lanes[i]);
  }
  return pool;
}

void pool_free(Pool *pool) {
  if (!pool) return;
  pthread_mutex_lock(&pool->lock);
  pool->closing = true;
  pthread_cond_broadcast(&pool->work);
  pthread_mutex_unlock(&pool->lock);
  for (guint i = 0; i < pool->lane_count; i++) pthread_join(pool->lanes[i].thread, nullptr);
  g_array_unref(pool->added);
  g_free(pool->lanes);
  g_free(pool);
}

void pool_add(Pool *pool, Task task) { g_array_append_val(pool->added, task); }

static int compare_cost_descending(const void *a, const void *b) {
  return COMPARE(((const Task *)b)->cost, ((const Task *)a)->cost);
}

/* Returns whether any task was dropped. */
static bool apply_order(Pool *pool, PoolOrder order) {
  guint before = pool->unfinished;
  if (pool->held && order != POOL_HOLD) pthread_cond_broadcast(&pool->work);
  pool->held = order == POOL_HOLD;
  for (guint i = 0; order == POOL_DROP && i < pool->lane_count; i++) {
    pool->unfinished -= pool->lanes[i].tasks.length;
    g_queue_clear(&pool->lanes[i].tasks);
  }
  if (pool->scope) pool->scope->finished_count += before - pool->unfinished;
  return pool->unfinished != before;
}

static void wait_for_tick(Pool *pool) {
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_nsec += TICK_NANOSECONDS;
  until.tv_sec += until.tv_nsec / NANOSECONDS;
  until.tv_nsec %= NANOSECONDS;
  if (pool->unfinished) pthread_cond_clockwait(&pool->done, &pool->lock, CLOCK_MONOTONIC, &until);
}

static PoolOrder poll_owner(const Pool *pool, bool is_cancellable) {
  if (pool->tick) return pool->tick(pool->data, is_cancellable);
  if (pool->scope && pool->scope->owner == g_thread_self()) pool->scope->poll(pool->scope->data);
  return POOL_RUN;
}

static bool run_batch(Pool *pool, bool is_cancellable) {
  g_array_sort(pool->added, compare_cost_descending);
  pthread_mutex_lock(&pool->lock);
  FOR_ELEMENTS (Task, task, pool->added) {
    g_queue_push_tail(&pool->lanes[task->affinity % pool->lane_count].tasks, task);
  }
  pool->unfinished = pool->added->len;
  if (pool->scope) pool->scope->submitted_count += pool->unfinished;
  pool->held = true;
  bool dropped = false;
  while (pool->unfinished) {
    pthread_mutex_unlock(&pool->lock);
    PoolOrder order = poll_owner(pool, is_cancellable);
    pthread_mutex_lock(&pool->lock);
    dropped |= apply_order(pool, order);
    wait_for_tick(pool);
  }
  pthread_mutex_unlock(&pool->lock);
  g_array_set_size(pool->added, 0);
  return !dropped;
}

bool pool_run(Pool *pool) { return run_batch(pool, false); }

bool pool_finish_batch(Pool *pool, bool is_cancellable, GError **error) {
  return run_batch(pool, is_cancellable) || error_set(error, ERROR_STOPPED, "stopped");
}
