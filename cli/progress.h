/* Progress lines, as a fold over a search's events, live or replayed. */
#pragma once

#include "engine/search/context/event.h"

typedef struct {
  void (*print)(const char *format, ...) G_GNUC_PRINTF(1, 2);

  /* What the last lines said. */
  guint stage; /* a hash of its text */
  double stage_time, time, gain;
  bool executed;
} Progress;

bool progress_shows(EventKind kind);
void progress_add(Progress *progress, const Event *event);
