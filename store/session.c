/* Events pass from the engine's thread, through the scribe's, to the caller's. Only the scribe
 * touches the disk, so neither the search nor the screen ever waits for it. */
#include "store/session.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/process.h"
#include "engine/options/options.h"
#include "store/history.h"
#include "store/recorder.h"
#include "store/recording.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { FLUSH_MILLISECONDS = 1000 };

/* A queue of events whose descriptor is readable while it holds any. */
typedef struct {
  pthread_mutex_t mutex;
  GQueue events;
  int descriptor;
} Channel;

struct Session {
  char *directory;
  Store *store;
  Recorder *recorder;
  Channel heard, told; /* from the engine; to the caller */
  pthread_t scribe;
  Engine *engine;
  bool resumes;          /* from a checkpoint */
  Event *interim_result; /* the last result, unless it was final; the engine thread's */
  atomic_bool closing;
  _Atomic gint64 id;
  GError *failure;       /* the first to write; the scribe's until it is joined */
  atomic_bool must_stop; /* for the caller's thread to tell the engine */
};

static void channel_open(Channel *channel) {
  pthread_mutex_init(&channel->mutex, nullptr);
  channel->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

static void channel_close(Channel *channel) {
  g_queue_clear_full(&channel->events, (GDestroyNotify)event_free);
  close(channel->descriptor);
  pthread_mutex_destroy(&channel->mutex);
}

static void channel_put(Event *event, void *data) {
  Channel *channel = data;
  pthread_mutex_lock(&channel->mutex);
  if (g_queue_is_empty(&channel->events)) eventfd_write(channel->descriptor, 1);
  g_queue_push_tail(&channel->events, event);
  pthread_mutex_unlock(&channel->mutex);
}

static Event *channel_take(Channel *channel) {
  pthread_mutex_lock(&channel->mutex);
  Event *event = g_queue_pop_head(&channel->events);
  if (g_queue_is_empty(&channel->events)) eventfd_read(channel->descriptor, &(eventfd_t){0});
  pthread_mutex_unlock(&channel->mutex);
  return event;
}

static Event *new_notice(double time, const char *level, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return event_new(EVENT_NOTICE, time, json_pack("{ss ss}", "level", level, "text", valid));
}

/* A search that cannot be saved must not go on for hours as if it were. Takes over the error. */
static void fail(Session *session, GError *error) {
  if (session->failure) {
    g_error_free(error);
    return;
  }
  session->failure = error;
  session->must_stop = true;
  double time = json_number_at(recorder_summary(session->recorder), "seconds");
  channel_put(new_notice(time, "error", error->message), &session->told);
}

static void flush(Session *session) {
  GError *error = nullptr;
  if (!recorder_flush(session->recorder, &error)) fail(session, error);
  session->id = recorder_id(session->recorder);
}

static void commit_result(Session *session, Event *result) {
  bool asked = json_integer_at(result->data, "token") != 0;
  if (!asked && !json_true_at(result->data, "final")) return;
  GError *error = nullptr;
  g_autoptr(History) history = history_open(session->directory, &error);
  if (!history ||
      !history_record(history, recorder_summary(session->recorder), result, asked, &error))
    fail(session, error);
}

/* Returns whether it flushed. */
static bool record(Session *session, Event *event) {
  EventKind kind = event->kind;
  if (kind == EVENT_STARTED && session->resumes && !json_true_at(event->data, "resumed"))
    record(session, new_notice(event->time, "warning",
                               "The sources, workloads or tools have changed, so this is a new "
                               "search. It starts from the stored recipe."));
  if (kind == EVENT_RESULT) commit_result(session, event);
  recorder_add(session->recorder, event);
  bool urgent = kind == EVENT_STARTED || kind == EVENT_RESULT || kind == EVENT_ENDED ||
                kind == EVENT_CHECKPOINT;
  if (urgent) flush(session);
  if (kind == EVENT_CHECKPOINT)
    event_free(event);
  else
    channel_put(event, &session->told);
  return urgent;
}

static void *run_scribe(void *data) {
  Session *session = data;
  gint64 flushed = g_get_monotonic_time();
  for (;;) {
    bool closing = session->closing;
    Event *event = channel_take(&session->heard);
    if (!event && closing) break;
    bool did_flush = event && record(session, event);
    gint64 now = g_get_monotonic_time();
    int left = FLUSH_MILLISECONDS - (int)((now - flushed) / 1000);
    if (!did_flush && left <= 0) flush(session);
    if (did_flush || left <= 0) flushed = now;
    if (!event && !session->closing)
      poll(&(struct pollfd){.fd = session->heard.descriptor, .events = POLLIN}, 1, MAX(left, 0));
  }
  flush(session);
  return nullptr;
}

static Event *copy_as_final(const Event *result) {
  Event *copy = event_new(EVENT_RESULT, result->time, json_deep_copy(result->data));
  copy->files = g_hash_table_ref(result->files);
  json_object_del(copy->data, "token");
  json_object_set_new(copy->data, "final", json_true());
  return copy;
}

/* The last checked result becomes the final one, and so reaches the history. */
static void end_cancelled_search(Session *session, double time) {
  Event *result = g_steal_pointer(&session->interim_result);
  if (result) {
    result->time = time;
    json_object_set_new(result->data, "functions",
                        json_from_bytes(g_hash_table_lookup(result->files, "functions")));
    channel_put(result, &session->heard);
  }
  json_t *ending =
      json_pack("{ss ss sb}", "state", "stopped", "reason", "stopped by the user", "usage", false);
  channel_put(event_new(EVENT_ENDED, time, ending), &session->heard);
}

/* After process_cancel the engine takes terminated tools for failed ones, so none of its
 * checkpoints or results may be stored. */
static void receive_event(Event *event, void *data) {
  Session *session = data;
  if (!process_check_cancellation(nullptr)) {
    if (event->kind == EVENT_ENDED) end_cancelled_search(session, event->time);
    event_free(event);
    return;
  }
  if (event->kind == EVENT_RESULT) {
    event_free(session->interim_result);
    session->interim_result = json_true_at(event->data, "final") ? nullptr : copy_as_final(event);
  }
  channel_put(event, &session->heard);
}

static Session *launch(Store *store, const char *directory, const Origin *origin,
                       const Recording *earlier, bool linger) {
  Session *session = g_new0(Session, 1);
  session->directory = g_strdup(directory);
  session->store = store;
  session->resumes = origin->state != nullptr;
  session->recorder = recorder_new(store, origin);
  channel_open(&session->heard);
  channel_open(&session->told);
  for (guint i = 0; earlier && i < recording_length(earlier); i++)
    channel_put(recording_event(earlier, i), &session->told);
  if (origin->notice) channel_put(new_notice(0, "info", origin->notice), &session->heard);
  session->engine = engine_start(&(EngineOptions){.settings = origin->settings,
                                                  .start_recipe = origin->recipe,
                                                  .warm_starts = origin->warm_starts,
                                                  .state = origin->state,
                                                  .points = origin->points,
                                                  .more_time = origin->more_time,
                                                  .shard_results = origin->shard_results,
                                                  .linger = linger,
                                                  .sink = receive_event,
                                                  .data = session});
  pthread_create(&session->scribe, nullptr, run_scribe, session);
  return session;
}

Session *session_merge(const Settings *settings, const Origin *origin, GError **error) {
  Store *store = store_open(settings->store, STORE_CREATE, error);
  return store ? launch(store, settings->store, origin, nullptr, false) : nullptr;
}

static bool check_objectives_are_measurable(const Settings *settings, GError **error) {
  if (!settings->no_run) return true;
  const char *option =
      settings_given(settings, "objective") && settings->weight < 1 ? "--objective" : nullptr;
  FOR_EACH (char, text, settings->objectives) {
    const char *equals = strrchr(text, '=');
    double weight = 1;
    if (equals && objective_parse(equals + 1, &weight, nullptr) && weight < 1)
      option = "--objective-for";
  }
  return !option || error_set(error, ERROR_USAGE,
                              "%s needs cycles, which --no-run does not measure. Use the objective "
                              "size, or drop --no-run and give a program or a --harness to run",
                              option);
}

Session *session_start(const Settings *settings, bool linger, GError **error) {
  if (!check_objectives_are_measurable(settings, error)) return nullptr;
  g_autofree char *parent = g_path_get_dirname(settings->store);
  if (settings->shard && !store_make_directory(parent, error)) return nullptr;
  g_autoptr(Store) store = store_open(settings->store, STORE_CREATE, error);
  g_autoptr(Origin) origin = store ? origin_for_search(store, settings, error) : nullptr;
  return origin ? launch(g_steal_pointer(&store), settings->store, origin, nullptr, linger)
                : nullptr;
}

Session *session_resume(const Settings *settings, gint64 id, bool linger, GError **error) {
  g_autoptr(Store) store = store_open(settings->store, STORE_CHANGE, error);
  g_autoptr(Origin) origin = store ? origin_for_resume(store, settings, id, error) : nullptr;
  g_autoptr(Recording) earlier =
      origin && linger ? recording_load(store, origin->id, error) : nullptr;
  if (!origin || (linger && !earlier)) return nullptr;
  return launch(g_steal_pointer(&store), settings->store, origin, earlier, linger);
}

gint64 session_id(const Session *session) { return session->id; }

int session_descriptor(const Session *session) { return session->told.descriptor; }

Event *session_next(Session *session) {
  if (atomic_exchange(&session->must_stop, false))
    session_send(session, json_pack("{ss}", "command", "stop"));
  return channel_take(&session->told);
}

void session_send(Session *session, json_t *command) { engine_send(session->engine, command); }

bool session_close(Session *session, GError **error) {
  engine_finish(session->engine);
  session->closing = true;
  eventfd_write(session->heard.descriptor, 1);
  pthread_join(session->scribe, nullptr);
  GError *failure = session->failure;
  channel_close(&session->heard);
  channel_close(&session->told);
  event_free(session->interim_result);
  recorder_free(session->recorder);
  store_close(session->store);
  g_free(session->directory);
  g_free(session);
  if (failure) g_propagate_error(error, failure);
  return !failure;
}

bool session_fail_as(const json_t *ending, GError **error) {
  ErrorCode code = json_true_at(ending, "usage") ? ERROR_USAGE : ERROR_FAILED;
  return error_set(error, json_true_at(ending, "missing_plugin") ? ERROR_NO_PLUGIN : code, "%s",
                   json_text_at(ending, "reason"));
}
