/* The calls and addresses in a linked image's contents. They are read from the image itself, so
 * they reflect LTO and --gc-sections. */
#pragma once

#include "engine/size/layout.h"

typedef struct {
  guint from, to; /* indexes of extents */
  guint32 site, target;
  bool is_call; /* or a branch; else an address in a literal or in data */
} Reference;

/* Returns an array of Reference, each between two extents. A big-endian image has none. */
GArray *references_read(const Layout *layout);
