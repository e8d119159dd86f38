/* Features of a function, counted on the machine code that a plain level gives it. */
#pragma once

#include "engine/machine/model/function_code.h"
#include "engine/recipe/loop.h"

enum { CODE_FEATURE_COUNT = 16 };

/* An unknown feature is NAN. */
typedef struct {
  double values[CODE_FEATURE_COUNT];
} CodeFeatures;

/* `call_cycles` is the measured number of cycles for each call, or 0 without a profile. */
CodeFeatures compute_code_features(const FunctionCode *code, const Cpu *cpu, double call_cycles);

/* Counts the features of Wu et al. on one loop. Machine code does not tell the bytes of variables
 * or the number of arguments, so references to literals and to the stack stand for the bytes, and
 * the arguments count as 0. */
void count_loop_features(const FunctionCode *code, int loop,
                         guint32 features[LOOP_PUBLISHED_FEATURES]);

/* The innermost loop that executes most instructions by the static estimate, or NO_LOOP. */
int find_hottest_loop(const FunctionCode *code);
