/* Links the program that runs. Any thread may call linker_link. */
#pragma once

#include "engine/machine/link/staged_link.h"
#include "engine/machine/machine.h"

typedef struct Linker Linker;

/* The project must outlive the linker. */
Linker *linker_new(const Project *project, GError **error);
void linker_free(Linker *linker);

/* As machine_link. */
Image *linker_link(Linker *linker, GBytes *const *objects, guint64 own_constants, GError **error);

/* Links as linker_link does. The result has no command, and its map has a cross reference table. */
[[nodiscard]] StagedLink *link_with_cross_references(const Project *project, GBytes *const *objects,
                                                     GError **error);

/* One relocatable object of `objects`, in which their sections stay apart. `objects` has an element
 * for each source, which may be null. */
[[nodiscard]] GBytes *link_partially(const Project *project, GBytes *const *objects,
                                     GError **error);

/* Stages a link of the same files as linker_link's through GCC, for the symbol resolution that LTO
 * needs; its image is not meant to run. `driver` is the compiler and its target flags, and
 * `extra_flags` may be nullptr. staged_link_compile_lto runs it. */
[[nodiscard]] StagedLink *link_stage_resolution(const Project *project, GBytes *const *objects,
                                                const char *const *driver,
                                                const char *const *extra_flags, GError **error);
