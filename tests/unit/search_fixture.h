/* A Search that runs on the test's thread, with the real compiler and emulator. */
#pragma once

#include "engine/search/plan/planning.h"
#include "engine/search/setup.h"
#include "tests/unit/workspace.h"

typedef struct {
  Workspace workspace;
  Runtime runtime;
  Search *search;
  GBytes *checkpoint; /* the last one that was saved */
} SearchFixture;

static inline void keep_checkpoint(Event *event, void *data) {
  SearchFixture *fixture = data;
  if (event->kind == EVENT_CHECKPOINT) {
    g_bytes_unref(fixture->checkpoint);
    fixture->checkpoint = g_bytes_ref(g_hash_table_lookup(event->files, "state"));
  }
  event_free(event);
}

/* Writes `code` to main.c, and measures its baselines. */
static inline SearchFixture *fixture_new(const char *code, const char *options) {
  SearchFixture *fixture = g_new0(SearchFixture, 1);
  workspace_set_up(&fixture->workspace, nullptr);
  write_text("main.c", code);
  g_assert_true(workspace_parse(&fixture->workspace, "search", options));
  fixture->runtime = (Runtime){.pool = pool_new(1, nullptr, nullptr),
                               .job_count = 1,
                               .sink = keep_checkpoint,
                               .sink_data = fixture};
  fixture->search = search_new(fixture->workspace.settings, &fixture->runtime);
  (void)search_set_up(fixture->search, false, &fixture->workspace.error);
  g_assert_no_error(fixture->workspace.error);
  return fixture;
}

static inline void fixture_free(SearchFixture *fixture) {
  pool_free(fixture->runtime.pool);
  search_free(fixture->search);
  g_bytes_unref(fixture->checkpoint);
  workspace_tear_down(&fixture->workspace, nullptr);
  g_free(fixture);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SearchFixture, fixture_free)

static inline void finish_planning(Search *search) {
  while (!search->planner->progress.done)
    g_assert_true(planning_run_step(search->planner, nullptr));
}

/* The state of a function of main.c; null if `tuned` lacks it. */
static inline FunctionState *find_state(const TunedProgram *tuned, const char *name) {
  const ModuleState *module = tuned->modules->pdata[0];
  const Function *function = g_hash_table_lookup(module->functions, name);
  return function ? tuned_program_get_state(tuned, function) : nullptr;
}
