/* The lines often go to a build log, so they thin out as a search goes on, and more so while
 * nothing improves. Their gain is marked as an estimate: only results are linked and checked. */
#include "cli/progress.h"

#include "cli/figures.h"
#include "store/scope.h"

static void add_stage(Progress *progress, const Event *event) {
  const char *text = json_text_at(event->data, "text");
  double seconds_left = json_number_at(event->data, "seconds_left");
  if (!*text ||
      (g_str_hash(text) == progress->stage &&
       (!seconds_left || event->time < progress->stage_time + CLAMP(event->time / 4, 3, 60))))
    return;
  progress->stage = g_str_hash(text);
  progress->stage_time = event->time;
  g_autofree char *count =
      g_strdup_printf(": %s of %s, about %s left", figure_number(event->data, "done").text,
                      figure_number(event->data, "total").text, figure_duration(seconds_left).text);
  progress->print("%c%s%s", g_ascii_toupper(*text), text + 1, seconds_left ? count : "");
}

static void add_start(Progress *progress, const Event *event) {
  const json_t *baseline = json_object_get(event->data, "stock");
  progress->executed = json_true_at(event->data, "executed");
  progress->time = event->time;
  g_autofree char *cycles = g_strdup_printf(", %s cycles", figure_number(baseline, "cycles").text);
  progress->print("%s on %s. The baseline is %s: %s bytes%s.",
                  json_true_at(event->data, "resumed") ? "Resuming" : "Searching",
                  json_text_at(event->data, "cpu"), baseline_get_name(baseline),
                  figure_number(baseline, "bytes").text, progress->executed ? cycles : "");
}

static void add_notice(Progress *progress, const Event *event) {
  const char *level = json_text_at(event->data, "level");
  bool plain = g_str_equal(level, "info");
  progress->print("%s%s%s", plain ? "" : level, plain ? "" : ": ",
                  json_text_at(event->data, "text"));
}

static void add_figures(Progress *progress, const Event *event) {
  double gain = json_number_at(event->data, "gain");
  double interval = CLAMP(event->time / 10, 1, 60) * (gain == progress->gain ? 5 : 1);
  if (event->time < progress->time + interval) return;
  progress->time = event->time;
  progress->gain = gain;
  g_autofree char *cycles =
      g_strdup_printf("  %s cycles", figure_number(event->data, "cycles").text);
  progress->print("%7s  generation %-5s gain ~%.1f%%  %s bytes%s  %s candidates",
                  figure_duration(event->time).text, figure_number(event->data, "generation").text,
                  100 * gain, figure_number(event->data, "bytes").text,
                  progress->executed ? cycles : "",
                  figure_number(json_object_get(event->data, "counts"), "candidates").text);
}

static void add_control(Progress *progress, const Event *event) {
  const char *text = json_text_at(event->data, "text");
  if (*text) progress->print("%7s  %s", figure_duration(event->time).text, text);
}

static void (*const handlers[EVENT_KINDS])(Progress *progress, const Event *event) = {
    [EVENT_STAGE] = add_stage,      [EVENT_STARTED] = add_start,   [EVENT_NOTICE] = add_notice,
    [EVENT_PROGRESS] = add_figures, [EVENT_CONTROL] = add_control,
};

bool progress_shows(EventKind kind) { return handlers[kind] != nullptr; }

void progress_add(Progress *progress, const Event *event) {
  if (progress_shows(event->kind)) handlers[event->kind](progress, event);
}
