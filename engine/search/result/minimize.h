/* Removes from one sequence the decisions without which the function compiles to the same code. */
#pragma once

#include "engine/search/program/state.h"

/* The state of one function's minimization, which may take several calls. */
typedef struct {
  const Context *context;
  const FunctionState *state;
  guint64 code_hash;
  Sequence sequence; /* the shortest so far that gives `code_hash` */

  guint compiles_left;
  gint64 end_time;      /* monotonic; no compilation starts after it */
  gint64 stop_end_time; /* likewise, once the user has requested a stop */
} Minimization;

/* Starts from the candidate's sequence, without limits. */
Minimization minimization_start(const Context *context, const Candidate *candidate);

/* Takes `proposal` as the sequence if it obeys the pins and the disabled features, and gives the
 * same code. Any thread may call it. */
bool minimization_try_sequence(Minimization *minimization, const Sequence *proposal);

/* Removes decisions until each remaining one is needed, or a limit is reached. Returns false in
 * that case. Any thread may call it. */
bool minimization_remove_decisions(Minimization *minimization);
