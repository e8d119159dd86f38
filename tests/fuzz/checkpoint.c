#include "tests/fuzz/checkpoint.h"

#include "engine/options/options.h"
#include "engine/search/checkpoint.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/merging.h"
#include "engine/search/report.h"
#include "engine/search/setup.h"
#include "engine/search/shard_result.h"

/* The search of the program of phaseview.ini, which is set up once and restored for each input. */
static Search *live_search;

bool checkpoint_is_live(void) { return live_search != nullptr; }

void fuzz_findings(GBytes *input) { shard_result_free(shard_result_read(input)); }

static void run_step_and_reset(Search *search, bool is_loaded) {
  search->sequences->generation_limit = 3;
  if (is_loaded) selector_update_weights(search->selector);
  if (is_loaded && schedule_run_step(search->sequences, nullptr)) report_progress(search);
  g_autoptr(GBytes) empty = g_bytes_new(nullptr, 0);
  g_assert_false(checkpoint_restore(search, empty, nullptr));
}

static void drop_event(Event *event, void *) { event_free(event); }

static void set_up_live_search(void) {
  static Runtime runtime = {.job_count = 1, .sink = drop_event};
  runtime.pool = pool_new(runtime.job_count, nullptr, nullptr);
  g_autoptr(Settings) settings = options_parse("search", (const char *const[]){nullptr}, nullptr);
  g_autoptr(GError) error = nullptr;
  live_search = search_new(settings, &runtime);
  if (!search_set_up(live_search, false, &error)) g_error("%s", error->message);
}

/* Resumes the search from `input`, and then merges `input` as a shard's result. */
void fuzz_checkpoint(GBytes *input) {
  if (!live_search) set_up_live_search();
  run_step_and_reset(live_search, checkpoint_restore(live_search, input, nullptr));
  g_autoptr(GPtrArray) results = OWNING_ARRAY(shard_result_free);
  ShardResult *result = shard_result_read(input);
  if (result) g_ptr_array_add(results, result);
  run_step_and_reset(live_search, result && merge_shard_results(live_search, results, nullptr));
}
