/* Which file and which library each extent of an image belongs to. */
#pragma once

#include "engine/size/layout.h"

/* Sets `file` and `library` of every extent. `symbol_files` is as for layout_new. */
void layout_assign_owners(Layout *layout, const json_t *symbol_files);

/* Whether the map's file `input` is a library's member or a start-up file of the toolchain. */
bool layout_is_library_input(const Layout *layout, const char *input);

/* The source behind the map's file `input`, if that is known; else `input`. */
const char *layout_get_input_name(const Layout *layout, const char *input);
