/* Links, runs and measures a Program. */
#pragma once

#include "engine/search/baseline/baselines.h"

typedef bool ToolOperation(void *data, GError **error);

/* Runs `operation`, and determines whether a failure is due to its input. The control experiment is
 * the user's own build: the compilation of `module`, unless that is null, and the link. If the
 * control fails too, a tool failure is recorded in the runtime; otherwise `operation` is retried
 * once. An ERROR_MISMATCH is always due to the input. */
bool baselines_run_with_control(const Baselines *baselines, const Module *module,
                                ToolOperation *operation, void *data, GError **error);

/* Links the modules of the workload. */
Image *program_link(const Baselines *baselines, const Program *program, GError **error);

/* Links and runs the workload, and compares its output with `reference` unless that is null. Like
 * program_link and program_measure, it may be called from a pool task. */
bool program_run(const Baselines *baselines, Program *program, RunMode mode,
                 const Profile *reference, GError **error);

/* Links every module with the user's link command. */
UserImage *program_link_as_user(const Program *program, GError **error);

/* Runs the program, except under --no-run, and sets the sizes and cycles of its modules. Under
 * --link it makes the user's image, unless the program has one. */
bool program_measure(const Baselines *baselines, Program *program, RunMode mode, GError **error);

/* Calls program_measure in a pool task, so that the engine keeps receiving commands. */
bool program_measure_in_pool(Baselines *baselines, Program *program, RunMode mode, GError **error);
