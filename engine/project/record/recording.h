/* Runs the user's build, and records its calls of compilers and linkers. A recording is JSON:
 *
 *   build       the shell command
 *   start_time  in nanoseconds, on the clock of file modification times
 *   failure     how the command failed; absent if it succeeded
 *   commands    {directory, arguments} for each call, in order, without launchers such as ccache */
#pragma once

#include "engine/base/json.h"
#include "engine/project/command.h"

typedef struct {
  const char *script;    /* for `sh -c` */
  bool prints_to_stderr; /* the build's standard output goes there too */
  const char *const
      *launcher;            /* prefixes each call that writes or reads one of `outputs`; or null */
  const GPtrArray *outputs; /* of command_resolve_output */
} RecordingOptions;

/* A build that fails is no error. */
[[nodiscard]] json_t *recording_run(const RecordingOptions *options, GError **error);

/* An array of Command: for each output, the last call that wrote it. */
GPtrArray *recording_list_commands(const json_t *recording);

/* Whether the file was last written before the build began. */
bool recording_is_newer_than(const json_t *recording, const char *path);
