/* A signal asks the engine to stop, which checks and saves its best result. If that outlasts the
 * grace period, its tools are terminated and the last checked result stands. */
#include "cli/headless.h"

#include "cli/outcome.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"

#include <poll.h>
#include <stdatomic.h>
#include <time.h>

enum { POLL_MILLISECONDS = 100 };

static _Atomic time_t first_signal;

/* `timeout` and shells may deliver one signal twice, so a second that follows at once is none. */
static void note_signal(int number) {
  time_t now = time(nullptr);
  if (!first_signal) first_signal = now;
  process_schedule_cancellation();
  if (number == SIGINT && now - first_signal >= 2) scratch_end_by(SIGINT);
}

static void catch_signals(void) {
  signals_catch(SIGINT, note_signal);
  signals_catch(SIGTERM, note_signal);
  signals_catch_unless_ignored(SIGHUP, note_signal);
  /* The search outlives a reader of its progress that goes away. */
  signals_survive(SIGPIPE);
}

bool headless_signalled(void) {
  catch_signals();
  return first_signal != 0;
}

static Event *follow_to_end(Session *session, void (*watch)(const Event *, void *), void *data) {
  catch_signals();
  Progress progress = {.print = print_progress};
  for (bool stopping = false;;) {
    if (first_signal && !stopping) {
      stopping = true;
      session_send(session, json_pack("{ss}", "command", "stop"));
      if (session_id(session))
        print_progress("Stopping: saving the search and its last checked result.");
      else
        process_cancel();
    }
    g_autoptr(Event) event = session_next(session);
    if (event && watch) watch(event, data);
    if (!event)
      poll(&(struct pollfd){.fd = session_descriptor(session), .events = POLLIN}, 1,
           POLL_MILLISECONDS);
    else if (event->kind == EVENT_ENDED)
      return g_steal_pointer(&event);
    else
      progress_add(&progress, event);
  }
}

bool headless_watch(Session *session, void (*watch)(const Event *event, void *data), void *data,
                    GError **error) {
  if (!session) return false;
  g_autoptr(Event) ended = follow_to_end(session, watch, data);
  return session_close(session, error) &&
         (json_text_is(ended->data, "state", "finished") || session_fail_as(ended->data, error));
}

bool headless_follow(Session *session, const Settings *settings, GError **error) {
  if (!session) return false;
  g_autoptr(Event) ended = follow_to_end(session, nullptr, nullptr);
  gint64 id = session_id(session);
  if (!session_close(session, error)) return false;
  if (json_text_is(ended->data, "state", "failed")) {
    if (id && settings->json) outcome_report(settings, id, nullptr);
    if (id)
      print_progress("The last checked result is kept. Once the error is fixed, `phaseview resume` "
                     "continues.");
    return session_fail_as(ended->data, error);
  }
  if (!id)
    return error_set(error, ERROR_STOPPED, "stopped before the search began; nothing was saved");
  return outcome_report(settings, id, error);
}
