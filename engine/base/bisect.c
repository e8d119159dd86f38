#include "engine/base/bisect.h"

static GPtrArray *copy_range(GPtrArray *members, guint start, guint end) {
  GPtrArray *subset = g_ptr_array_sized_new(end - start);
  for (guint i = start; i < end; i++) g_ptr_array_add(subset, members->pdata[i]);
  return subset;
}

GPtrArray *bisect_failures(GPtrArray *members, bool (*passes)(GPtrArray *subset, void *data),
                           void *data) {
  if (members->len <= 1) return copy_range(members, 0, members->len);
  GPtrArray *failing = g_ptr_array_new();
  guint bounds[] = {0, members->len / 2, members->len};
  for (guint half = 0; half < 2; half++) {
    g_autoptr(GPtrArray) subset = copy_range(members, bounds[half], bounds[half + 1]);
    if (!passes(subset, data))
      g_ptr_array_extend_and_steal(failing, bisect_failures(subset, passes, data));
  }
  if (!failing->len) g_ptr_array_extend(failing, members, nullptr, nullptr);
  return failing;
}

guint bisect_prefixes(guint count, bool (*passes)(guint length, void *data), void *data) {
  guint passing = 0, failing = count;
  while (failing - passing > 1) {
    guint middle = passing + ((failing - passing) / 2);
    *(passes(middle, data) ? &passing : &failing) = middle;
  }
  return failing;
}
