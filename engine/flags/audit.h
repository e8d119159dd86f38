/* Decides which sources may take plain options. The plugin exempts single functions and symbols;
 * an option reaches a whole file, so here each exemption does too. */
#pragma once

#include "engine/flags/source.h"
#include "engine/rebuild/workspace.h"

/* Returns a PlainSource for each of the project's sources, and takes out of the LTO module those to
 * which a plain -flto must not be added. The workspace's modules are not open yet. */
[[nodiscard]] GPtrArray *plain_audit_sources(Workspace *workspace, GError **error);

/* Whether `object` has a function of that name, with a conditional branch. */
bool plain_has_conditional_branch(GBytes *object, const char *function);
