#include "tui/live.h"

#include "tui/exporting.h"

enum { RECEIVE_MICROSECONDS = 8000 };

void search_identify(Search *search, const char *directory, gint64 id) {
  g_autoptr(Store) store = store_open(directory, STORE_READ, nullptr);
  g_autoptr(json_t) summary = store ? store_summary(store, id, nullptr) : nullptr;
  search->id = id;
  search->started = true;
  g_free(search->program);
  search->program = g_strdup(json_text_at(summary, "title"));
}

void search_clear(Search *search) {
  model_free(search->model);
  g_free(search->program);
  *search = (Search){0};
}

bool live_close(Explorer *explorer, GError **error) {
  if (!explorer->session) return true;
  gint64 id = session_id(explorer->session);
  const json_t *ending = model_ending(explorer->live.model);
  bool sound = session_close(g_steal_pointer(&explorer->session), error) &&
               (!json_text_is(ending, "state", "failed") || session_fail_as(ending, error));
  if (sound && id) explorer->searched = id;
  exporting_forget(explorer);
  search_clear(&explorer->live);
  view_reset(explorer);
  return sound;
}

static void make_way(Explorer *explorer) {
  GError *error = nullptr;
  live_close(explorer, &error);
  view_report(explorer, error);
}

static bool adopt(Explorer *explorer, Session *session) {
  if (!session) return false;
  explorer->session = session;
  explorer->backlog = 0;
  explorer->live.model = model_new();
  search_clear(&explorer->replay);
  view_reset(explorer);
  return true;
}

bool live_start(Explorer *explorer, const Settings *settings, GError **error) {
  make_way(explorer);
  return adopt(explorer, session_start(settings, true, error));
}

bool live_resume(Explorer *explorer, gint64 id, GError **error) {
  make_way(explorer);
  g_autoptr(Store) store = store_open(explorer->store, STORE_READ, error);
  id = store ? store_find(store, id, error) : 0;
  g_autoptr(Recording) earlier = id ? recording_load(store, id, error) : nullptr;
  if (!earlier || !adopt(explorer, session_resume(explorer->settings, id, true, error)))
    return false;
  explorer->backlog = recording_length(earlier);
  return true;
}

static void announce(Explorer *explorer, const Event *event) {
  const json_t *fields = event->data;
  const char *text = json_text_at(fields, "text");
  if (event->kind == EVENT_NOTICE)
    view_say(explorer, view_notice_style(fields), "%s", text);
  else if (event->kind == EVENT_CONTROL && *text && !json_text_is(fields, "command", "watch"))
    view_say(explorer, STYLE_PIN, "%s", text);
  else if (event->kind == EVENT_ENDED && explorer->live.started)
    view_say(explorer, json_text_is(fields, "state", "failed") ? STYLE_ERROR : STYLE_TITLE,
             "The search has ended: %s", json_text_at(fields, "reason"));
}

/* Earlier runs give the curve its past. Their start-up and their end are no news. */
static void take_in_earlier(Explorer *explorer, const Event *event) {
  explorer->backlog--;
  if (event->kind != EVENT_STAGE && event->kind != EVENT_ENDED)
    model_apply(explorer->live.model, event);
}

/* A resume that finds the sources changed is a new search, without that past. */
static void note_start(Explorer *explorer, const json_t *started) {
  Search *live = &explorer->live;
  if (model_latest(live->model, EVENT_STARTED) && !json_true_at(started, "resumed")) {
    model_free(live->model);
    live->model = model_new();
    explorer->model = view_search(explorer)->model;
  }
  search_identify(live, explorer->store, session_id(explorer->session));
}

static void take_in(Explorer *explorer, const Event *event) {
  if (event->kind == EVENT_STARTED) note_start(explorer, event->data);
  model_apply(explorer->live.model, event);
  announce(explorer, event);
  /* The caller goes on without a screen. */
  if (event->kind == EVENT_ENDED) explorer->quitting |= json_true_at(event->data, "missing_plugin");
  if (event->kind == EVENT_RESULT) exporting_complete(explorer, event->data);
  const View *view = view_table[explorer->view];
  if (view->notify && view_ready(explorer) && (view->of_store || !explorer->replay.model))
    view->notify(explorer, explorer->states[explorer->view], event);
}

bool live_receive(Explorer *explorer) {
  gint64 deadline = g_get_monotonic_time() + RECEIVE_MICROSECONDS;
  bool received = false;
  while (explorer->session && g_get_monotonic_time() < deadline) {
    g_autoptr(Event) event = session_next(explorer->session);
    if (!event) break;
    (explorer->backlog ? take_in_earlier : take_in)(explorer, event);
    received = true;
  }
  return received;
}

bool live_running(const Explorer *explorer) {
  return explorer->live.started && !model_ending(explorer->live.model);
}

bool live_paused(const Explorer *explorer) {
  return live_running(explorer) && json_true_at(model_steering(explorer->live.model), "paused");
}

bool live_required(Explorer *explorer) {
  bool live = view_mode(explorer) == PLACE_LIVE;
  if (live && !json_text_is(model_ending(explorer->model), "state", "failed")) return true;
  view_say(explorer, STYLE_WARNING, "A %s cannot be changed. Resume it from %d %s.",
           live ? "failed search" : "replay", VIEW_SEARCHES + 1, searches_view.title);
  return false;
}

void live_send(Explorer *explorer, const char *command, json_t *fields) {
  if (!fields) fields = json_object();
  json_object_set_new(fields, "command", json_string(command));
  session_send(explorer->session, fields);
}

gint64 live_token(void) { return g_random_int_range(1, G_MAXINT32); }
