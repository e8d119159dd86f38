/* Links through the user's GCC, with every output in scratch space. `objects` has one entry for
 * each of the project's sources, and may hold LTO objects. Any thread may call these. */
#pragma once

#include "engine/compiler/gcc/compile.h"
#include "engine/machine/link/user_link.h"

/* The command that gives the compiler driver of the module's link. */
const Command *gcc_get_link_driver(const Module *module);

/* Links the program with `tuning`, or as the user does if that is null, and returns the machine
 * code that LTO made. Under --link, `image` receives the image, with that code attributed to the
 * module's first source. */
Emitted *gcc_link_lto(const Module *module, GBytes *const *objects, const GccTuning *tuning,
                      UserImage **image, GError **error);

/* Whether there is no program to link, so that the result of gcc_link_lto has all of the module. */
bool gcc_link_is_partial(const Project *project);

/* The same link as a fork server's command. */
GccCommand *gcc_make_link_server_command(const Module *module, GBytes *const *objects,
                                         const GccTuning *tuning, GError **error);

/* One relocatable object from the module's objects, which hold machine code or are null. */
GBytes *gcc_merge_objects(const Module *module, GBytes *const *objects, GError **error);
