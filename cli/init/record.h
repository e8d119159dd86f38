/* `init --build`: records the build, and chooses one of its images. */
#pragma once

#include "engine/options/settings.h"
#include "engine/project/record/image.h"

#define RECORDED_DATABASE "phaseview-commands.json"

typedef struct {
  char *build;                 /* the shell command */
  GPtrArray *images;           /* RecordedImage */
  const RecordedImage *chosen; /* one of them */
} RecordedBuild;

/* Runs the given --build, or else takes the recording that was left for want of an --image. */
[[nodiscard]] RecordedBuild *recorded_build_new(const Settings *settings, GError **error);
void recorded_build_free(RecordedBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordedBuild, recorded_build_free)

/* Writes RECORDED_DATABASE for the chosen image. */
[[nodiscard]] bool recorded_build_write_database(const RecordedBuild *build, GError **error);
