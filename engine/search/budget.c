#include "engine/search/budget.h"

#include "engine/search/plan/stack_repair.h"
#include "engine/search/result/reduction.h"

/* An estimate from less than this would mostly be noise. */
static constexpr double SAMPLE_SECONDS_MIN = 1;

/* The final result may need more builds than the last one did, to repair its stack. */
static constexpr double RESULT_MARGIN = 1.2;
static constexpr double STACK_REPAIR_MARGIN = 2;

/* A search is worth starting if it has this multiple of the time to its first result. */
static constexpr double SUGGESTED_TIME_FACTOR = 3;

bool budget_is_spent(Search *search) {
  Runtime *runtime = search->runtime;
  /* Without the first trial there is no tuned result, so only the hard limit ends it. */
  if (!runtime->deadline || !search_has_first_trial(search)) return false;
  double margin = has_whole_program_stack(search->planner) ? STACK_REPAIR_MARGIN : RESULT_MARGIN;
  return runtime_get_time(runtime) + (margin * search->verifier->result_seconds) +
             reduction_get_reserved_seconds(search->verifier) >=
         runtime->deadline;
}

void budget_report_stage(Search *search) {
  Runtime *runtime = search->runtime;
  SearchStage *stage = &runtime->stage;
  double elapsed = runtime->time - stage->start_time;
  guint done = runtime->scope.finished_count - stage->initial_count,
        total = runtime->scope.submitted_count - stage->initial_count;
  if (!stage->text || !done || done >= total || elapsed < SAMPLE_SECONDS_MIN) return;
  double seconds = elapsed * total / done;
  runtime_emit(runtime, EVENT_STAGE,
               json_pack("{ss si si sf}", "text", stage->text, "done", done, "total", total,
                         "seconds_left", seconds - elapsed));
  if (!stage->first_result_factor) return;
  runtime->first_result_seconds =
      stage->start_time - runtime->start_time + (stage->first_result_factor * seconds);
  double budget = runtime->deadline - runtime->start_time;
  if (!runtime->deadline || runtime->has_warned || runtime->first_result_seconds <= budget) return;
  runtime->has_warned = true;
  runtime_report_notice(runtime, "warning",
                        "--time %gs will not cover the first result, which needs about %.0f s or "
                        "more. What is compiled until then stays in the cache.",
                        search->context->settings->seconds, runtime->first_result_seconds);
}

bool budget_report_short_time(Search *search, GError **error) {
  Runtime *runtime = search->runtime;
  double seconds = fmax(runtime->first_result_seconds, runtime->time - runtime->start_time);
  return error_set(error, ERROR_FAILED,
                   "--time %gs does not cover set-up, which needs at least %.0f s. Give --time "
                   "%.0fs or more, raise --jobs, or name the sources to tune. What is compiled so "
                   "far is in the cache",
                   search->context->settings->seconds, seconds, SUGGESTED_TIME_FACTOR * seconds);
}
