/* Rewrites the user's link command to read our objects and, by default, to write only into
 * scratch. */
#pragma once

#include "engine/machine/link/staged_link.h"
#include "engine/project/project.h"

static constexpr guint REGION_ENLARGEMENT = 16 << 20;

/* Each staged file lies below a directory in scratch with this prefix and a number. */
#define STAGING_DIRECTORY "staged-"

typedef struct {
  const char *const *extra_flags; /* or nullptr */
  int merged_source;           /* whose object holds the code of the sources without one; or -1 */
  bool force_output;           /* write the image despite errors */
  const char *enlarged_region; /* a MEMORY region to lengthen by REGION_ENLARGEMENT, or nullptr */
  bool writes_user_outputs;    /* the command's own, and nothing into scratch */
} StagingOptions;

/* `objects` are as for user_link. */
[[nodiscard]] StagedLink *user_link_stage_with(const Project *project, GBytes *const *objects,
                                               const StagingOptions *options, GError **error);
