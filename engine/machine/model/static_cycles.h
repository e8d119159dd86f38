/* Compares the speed of two versions of a function without a run. */
#pragma once

#include "engine/machine/model/function_code.h"

/* The estimated cycles of `candidate` over those of `baseline`. NAN if their loops cannot be
 * matched, since the estimate would then compare different amounts of work. */
double estimate_cycle_ratio(const FunctionCode *candidate, const FunctionCode *baseline,
                            const Cpu *cpu);
