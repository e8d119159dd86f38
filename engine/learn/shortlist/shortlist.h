/* Ranks the sequences of a pool for one function. Any thread may call it. */
#pragma once

#include "engine/learn/shortlist/model.h"

typedef struct {
  double byte_share; /* of the function's cost; its cycles make up the rest */
  bool keeps_frame;  /* a sequence that enlarges the stack frame gains nothing */
  guint length_max;
  double gain_min; /* the share of the cost that each further sequence must be expected to save */
} ShortlistRequest;

/* An array of Sequence, the most promising first. `table` may be null, which gives none. */
GArray *select_shortlist(const OutcomeTable *table, const CodeFeatures *features,
                         ShortlistRequest request);
