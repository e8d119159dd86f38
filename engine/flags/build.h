/* Builds and links the project with plain options. A configuration is a GPtrArray that has each
 * module's GArray of PlainOption; null stands for the user's own build. */
#pragma once

#include "engine/flags/audit.h"

typedef struct {
  Workspace *workspace;
  GPtrArray *sources; /* PlainSource */
} PlainBuilder;

/* Loads and audits the project, and measures the user's build. */
[[nodiscard]] PlainBuilder *plain_builder_new(const Settings *settings, GError **error);
void plain_builder_free(PlainBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlainBuilder, plain_builder_free)

/* The options of the module that has the source of that index. */
const GArray *plain_builder_get_options(const PlainBuilder *builder, const GPtrArray *configuration,
                                        guint source_index);

/* The flags that follow those of the user's link; none without LTO. */
GStrv plain_builder_list_link_flags(const PlainBuilder *builder, const GPtrArray *configuration);

/* Sets `is_rejected` for each module with a source that fails to compile, gives a new warning, or
 * breaks a rule on RAM functions or conditional branches. */
void plain_builder_find_rejected(PlainBuilder *builder, const GPtrArray *configuration,
                                 bool *is_rejected);

/* The measured program. It fails if a module is rejected, or the link or a workload fails. */
[[nodiscard]] Program *plain_builder_build(PlainBuilder *builder, const GPtrArray *configuration,
                                           GError **error);
