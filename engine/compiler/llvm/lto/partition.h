/* Divides the object of an LTO module into one object for each source. Linked in their order, these
 * give the same code and data. */
#pragma once

#include <glib.h>

/* `owners` maps a symbol to an index in `source_names`. A section that has symbols of several
 * sources stays whole, and the first object has all debug information. Returns an array of GBytes.
 */
GPtrArray *partition_object(GBytes *object, GHashTable *owners, const GPtrArray *source_names);
