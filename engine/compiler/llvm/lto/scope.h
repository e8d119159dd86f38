/* Which of a project's sources form the LTO module, and which of its symbols the links need. */
#pragma once

#include "engine/project/project.h"

/* Clears `in_lto_module` of each source that has an obstacle or that the link does not extract from
 * its archive, and sets the project's `external_symbols` and `kept_symbols`. A source that has its
 * `user_object` is not compiled again. */
[[nodiscard]] bool lto_resolve_scope(Project *project, GError **error);
