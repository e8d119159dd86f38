/* What the workloads left behind: the things that every build must get the same. */
#pragma once

#include "engine/machine/run/workload.h"

typedef enum {
  STDERR_PROBING,  /* a difference passes, and changes this to STDERR_VARIES */
  STDERR_VARIES,   /* the baselines disagree, so it is not compared */
  STDERR_COMPARED, /* a difference is a mismatch */
} StandardErrorCheck;

typedef struct {
  int status;
  GBytes *output, *standard_error;
  _Atomic StandardErrorCheck standard_error_check; /* when this is the expected outcome */
  GTree *files;  /* those written: name -> GBytes, or NULL for an input that was removed */
  guint64 spent; /* of the instruction budget */
} RunOutcome;

typedef struct Outcome {
  GPtrArray *runs; /* RunOutcome */
} Outcome;

Outcome *outcome_new(void);
void outcome_free(Outcome *outcome);

RunOutcome *outcome_add_empty(Outcome *outcome);

/* Adds a run that has ended, with the files that it changed in its directory. */
RunOutcome *outcome_add(Outcome *outcome, const Workloads *workloads, const char *directory);

/* Compiles --ignore. A pattern that matches any line is an ERROR_USAGE. */
GPtrArray *outcome_patterns(const GPtrArray *texts, GError **error);

/* A difference is an ERROR_MISMATCH that shows the first line which differs. */
bool outcome_compare(RunOutcome *expected, const RunOutcome *actual, const GPtrArray *ignored,
                     GError **error);

/* {"exit_status", "compared", "checks_output", "usage_error", "stderr_varies"} */
json_t *outcome_describe_check(const RunOutcome *expected, const GPtrArray *ignored);
