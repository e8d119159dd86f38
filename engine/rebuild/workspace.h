/* A loaded project with the user's own build of it, for commands that measure other builds without
 * a search. Only the thread that created a workspace may use it. */
#pragma once

#include "engine/search/baseline/image_test.h"

typedef struct {
  Runtime runtime;
  Context *context;
  Baselines *baselines; /* null until workspace_open_modules */
  ImageTest *test;      /* likewise */
} Workspace;

/* Loads the project. The caller may then change which sources are tunable or under LTO. */
[[nodiscard]] Workspace *workspace_new(const Settings *settings, GError **error);
void workspace_free(Workspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)

[[nodiscard]] bool workspace_open_modules(Workspace *workspace, GError **error);

/* Measures and tests `program`, which has the user's objects, and takes it over as the user's
 * build. */
[[nodiscard]] bool workspace_set_user_build(Workspace *workspace, Program *program, GError **error);

/* Builds, measures and tests the user's build with the backend, as a search does. */
[[nodiscard]] bool workspace_make_user_build(Workspace *workspace, GError **error);

typedef bool IndexedJob(guint index, void *data, GError **error);

/* Calls `job` in the pool for each index below `count`. The error is the lowest failing index's. */
[[nodiscard]] bool workspace_run_jobs(Workspace *workspace, guint count, IndexedJob *job,
                                      void *data, GError **error);
