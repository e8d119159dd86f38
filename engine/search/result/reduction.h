/* Reduces the sequences of a result to the decisions that its code depends on. */
#pragma once

#include "engine/search/result/verifier.h"

/* The part of --time that the search leaves to the reduction of the final result; 0 if the
 * confirming build alone would exceed it. */
double reduction_get_reserved_seconds(const Verifier *verifier);

/* Reduces and describes `verifier->result`, whose code and data stay the same. Unless `is_final` is
 * set, a user is waiting for it, so the time limit is short. */
void reduce_result(Verifier *verifier, bool is_final);
