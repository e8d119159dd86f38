/* Repairs stack violations: first by the choice of sequences, then by other plans. */
#pragma once

#include "engine/search/plan/stack_directives.h"

typedef enum {
  REPAIR_GRADUALLY,   /* changes plans only after repeated calls have not removed a violation */
  REPAIR_IMMEDIATELY, /* changes plans until the known candidates can satisfy the rule */
} RepairPolicy;

/* `replanned`, which may be null, is set if it tried to change plans. */
[[nodiscard]] bool repair_stack(PlanSearch *planner, RepairPolicy policy, bool *replanned,
                                GError **error);

/* Whether a violation that remains reverts the whole program, as it does under LTO. */
bool has_whole_program_stack(const PlanSearch *planner);

/* Changes the plans for `violations`, which only the emitted program has. */
[[nodiscard]] bool repair_emitted_stack(PlanSearch *planner, const GPtrArray *violations,
                                        RepairLevel level, GError **error);
