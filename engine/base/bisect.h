/* Isolates the members of a set that make a check fail. */
#pragma once

#include <glib.h>

/* `members` must be known to fail together. Calls `passes` on ever smaller subsets, and returns the
 * members that fail, in their original order. A subset that fails although both of its halves pass
 * is returned whole. The result does not own its elements. */
GPtrArray *bisect_failures(GPtrArray *members, bool (*passes)(GPtrArray *subset, void *data),
                           void *data);

/* The empty prefix of a list must be known to pass, and all `count` members to fail. Returns a
 * length that fails although one less passes. `count` must not be 0. */
guint bisect_prefixes(guint count, bool (*passes)(guint length, void *data), void *data);
