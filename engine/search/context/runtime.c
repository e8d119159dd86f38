#include "engine/search/context/runtime.h"

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/process.h"

#include <math.h>

/* A longer interval between two clock readings means that the process was suspended. */
static const double GAP_SECONDS_MAX = 2;

/* The hard limit lies this share of the time past the deadline. */
static const double OVERRUN_SHARE = 0.07;

double runtime_get_time(Runtime *runtime) {
  gint64 now = g_get_monotonic_time();
  double elapsed =
      runtime->is_paused || runtime->has_ended
          ? 0
          : fmin((double)(now - runtime->clock_reading) / G_USEC_PER_SEC, GAP_SECONDS_MAX);
  runtime->time += elapsed;
  if (runtime->scope.is_building_plugin) {
    runtime->plugin_seconds += elapsed;
    runtime->stage.start_time += elapsed;
  }
  runtime->clock_reading = now;
  return runtime->time;
}

void runtime_resume_clock(Runtime *runtime, double time) {
  runtime->start_time = isfinite(time) ? fmax(time, 0) : 0;
  runtime->time += runtime->start_time;
  if (runtime->extends_deadline && runtime->deadline) runtime->deadline += runtime->start_time;
}

static double get_limit_seconds(const Runtime *runtime) {
  return fmax(runtime->deadline - runtime->start_time, SETUP_SECONDS_MIN + runtime->plugin_seconds);
}

double runtime_get_seconds_left(Runtime *runtime) {
  if (!runtime->deadline) return INFINITY;
  return runtime->start_time + get_limit_seconds(runtime) - runtime_get_time(runtime);
}

void runtime_enforce_limit(Runtime *runtime) {
  if (runtime->has_lifted_limit || runtime->is_out_of_time ||
      runtime_get_seconds_left(runtime) > -OVERRUN_SHARE * get_limit_seconds(runtime))
    return;
  g_autoptr(GError) cause = g_error_new_literal(PV_ERROR, ERROR_STOPPED, "the time is up");
  runtime_record_tool_failure(runtime, cause);
  runtime->is_out_of_time = ((GError *)runtime->tool_failure)->code == ERROR_STOPPED;
  process_interrupt();
}

void runtime_lift_limit(Runtime *runtime) {
  runtime->has_lifted_limit = true;
  runtime->scope.is_interrupted = false;
  GError *failure =
      runtime->is_out_of_time ? atomic_exchange(&runtime->tool_failure, nullptr) : nullptr;
  g_clear_error(&failure);
}

bool runtime_check_cancellation(const Runtime *runtime, GError **error) {
  return !runtime->is_stopping || error_set(error, ERROR_STOPPED, "stopped");
}

void runtime_record_tool_failure(Runtime *runtime, const GError *cause) {
  GError *copy = g_error_copy(cause);
  if (!atomic_compare_exchange_strong(&runtime->tool_failure, &(GError *){nullptr}, copy))
    g_error_free(copy);
}

bool runtime_check_tools(const Runtime *runtime, GError **error) {
  const GError *cause = runtime->tool_failure;
  return !cause || error_set(error, ERROR_FAILED,
                             "a tool fails on input that it accepted before: %s", cause->message);
}

void runtime_emit_event(Runtime *runtime, Event *event) {
  g_autoptr(json_t) shared = event->data;
  event->data = json_deep_copy(shared);
  event->time = runtime_get_time(runtime);
  runtime->sink(event, runtime->sink_data);
}

void runtime_emit(Runtime *runtime, EventKind kind, json_t *data) {
  runtime_emit_event(runtime, event_new(kind, 0, data));
}

void runtime_begin_stage(Runtime *runtime, const char *text, double first_result_factor) {
  if (first_result_factor > 1) runtime_report_stage(runtime, text, 0, 0);
  runtime->stage = (SearchStage){text, first_result_factor, runtime_get_time(runtime),
                                 runtime->scope.finished_count};
}

void runtime_end_stage(Runtime *runtime) { runtime->stage = (SearchStage){}; }

void runtime_report_stage(Runtime *runtime, const char *text, guint done, guint total) {
  runtime_end_stage(runtime);
  runtime_emit(runtime, EVENT_STAGE,
               json_pack("{ss si si}", "text", text, "done", done, "total", total));
}

void runtime_report_notice(Runtime *runtime, const char *level, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  runtime_emit(runtime, EVENT_NOTICE, json_pack("{ss ss}", "level", level, "text", valid));
}
