/* Simulated annealing in integer arithmetic, so that every host makes the same decisions. */
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t random;
  int64_t work, work_limit; /* the caller adds to `work` what each step has cost */
  int initial_temperature;  /* in units of the cost */
} Annealer;

static inline uint32_t annealer_draw(Annealer *annealer, uint32_t bound) {
  annealer->random = (annealer->random * 6364136223846793005U) + 1442695040888963407U;
  return (uint32_t)(((annealer->random >> 32) * bound) >> 32);
}

static inline bool annealer_is_done(const Annealer *annealer) {
  return annealer->work >= annealer->work_limit;
}

/* The probability halves with each increase of `cost_change` by the current temperature, which
 * falls linearly to 0. */
static inline bool annealer_accepts(Annealer *annealer, int cost_change) {
  if (cost_change <= 0) return true;
  int halvings = __builtin_clz(annealer_draw(annealer, UINT32_MAX) | 1);
  return cost_change * annealer->work_limit <=
         (annealer->work_limit - annealer->work) * annealer->initial_temperature * halvings;
}
