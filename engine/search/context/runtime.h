/* The thread pool, the clock, cancellation and the event sink of one search. Only the engine's
 * thread may call these functions. */
#pragma once

#include "engine/base/pool.h"
#include "engine/base/work_scope.h"
#include "engine/search/context/event.h"

#include <stdatomic.h>

/* Set-up and the first result get this many seconds, however short --time is. */
enum { SETUP_SECONDS_MIN = 20 };

/* A part of the search whose progress is that of its pool tasks. */
typedef struct {
  const char *text;           /* static; null between stages */
  double first_result_factor; /* the time from its start to the first result over its own, or 0 */
  double start_time;
  guint initial_count; /* of the scope's finished tasks */
} SearchStage;

typedef struct {
  WorkScope scope;
  Pool *pool;
  guint job_count;
  void (*sink)(Event *event, void *data);
  void *sink_data;

  bool is_paused, has_ended;
  atomic_bool is_stopping;     /* tasks may read these two */
  atomic_bool skips_reduction; /* a stop does not wait for the reduction of the result */

  gint64 clock_reading;  /* the monotonic time, in microseconds, at which `time` was updated */
  double time;           /* seconds of search, excluding pauses */
  double deadline;       /* the value of `time` at which the search ends; 0 for no limit */
  bool extends_deadline; /* the time before a resume does not count towards the deadline */

  double start_time;     /* the value of `time` at the start of this command */
  double plugin_seconds; /* spent on building the compiler's plugin, which happens only once */
  bool is_out_of_time;   /* the hard limit has interrupted the tools */
  bool has_lifted_limit;

  SearchStage stage;
  double first_result_seconds; /* an estimate */
  bool has_warned;             /* that the estimate exceeds --time */

  _Atomic(GError *) tool_failure; /* see runtime_record_tool_failure */
} Runtime;

/* Seconds of search so far, excluding pauses and suspensions. */
double runtime_get_time(Runtime *runtime);

/* Adds the `time` in seconds for which a resumed search had already run. */
void runtime_resume_clock(Runtime *runtime, double time);

/* Until the deadline, or until SETUP_SECONDS_MIN have passed if that is later. Infinite without a
 * deadline. */
double runtime_get_seconds_left(Runtime *runtime);

/* Shortly after that time, ends the running tools and records a tool failure, so that the search
 * unwinds and stores nothing further. */
void runtime_enforce_limit(Runtime *runtime);

/* Lets tools run again, for the report of the last result. No task may be running. */
void runtime_lift_limit(Runtime *runtime);

/* Fails with ERROR_STOPPED once the user has requested a stop. */
[[nodiscard]] bool runtime_check_cancellation(const Runtime *runtime, GError **error);

/* Records that a tool fails on input that it accepted before. Nothing that the search computes from
 * then on is stored. Any thread may call it, and only the first call counts. */
void runtime_record_tool_failure(Runtime *runtime, const GError *cause);

/* Fails with the recorded tool failure, if there is one. Any thread may call it. */
[[nodiscard]] bool runtime_check_tools(const Runtime *runtime, GError **error);

/* Takes over `event`. The sink receives a deep copy of its data, since other threads read it. */
void runtime_emit_event(Runtime *runtime, Event *event);

/* Takes over `data`. */
void runtime_emit(Runtime *runtime, EventKind kind, json_t *data);

/* Starts a SearchStage, which lasts until the next stage or runtime_end_stage. Only one that
 * precedes the first result is announced at once. */
void runtime_begin_stage(Runtime *runtime, const char *text, double first_result_factor);
void runtime_end_stage(Runtime *runtime);

/* Announces a stage whose progress the caller counts. */
void runtime_report_stage(Runtime *runtime, const char *text, guint done, guint total);
void runtime_report_notice(Runtime *runtime, const char *level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
