/* Decides which sources are optimized together at link time. */
#pragma once

#include "engine/project/project.h"

/* Sets each source's `in_lto_module`. The workload's files must have been chosen. */
[[nodiscard]] bool project_choose_lto_sources(Project *project, GError **error);

/* Gives the source's object in the user's build. */
typedef GBytes *UserCompiler(const Source *source, GError **error);

/* With GCC: takes out of added LTO the sources that assembly or a linker script depends on. */
[[nodiscard]] bool project_exclude_named_sources(Project *project, UserCompiler *compile,
                                                 GError **error);

/* By its flags and the link. The backend then takes out the sources whose code has an obstacle. */
bool source_can_join_llvm_module(const Project *project, const Source *source);

/* Whether the source is under LTO although the user's build does not compile it with -flto. */
bool source_has_added_lto(const Source *source);
