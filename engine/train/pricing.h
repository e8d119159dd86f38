/* Estimates a program's cycles on many configurations of the search's CPU from one run. */
#pragma once

#include "engine/learn/predictor.h"
#include "engine/search/services.h"

typedef struct {
  SearchServices *services;
  GPtrArray *cpus; /* the configurations; the first is the unmodified CPU */
  double bytes;    /* of the build at LEVEL_FASTEST */
  CpuCost *prices; /* that build's cycles on each configuration */
} Pricing;

Pricing *pricing_new(SearchServices *services, guint configurations, GError **error);
void pricing_free(Pricing *pricing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pricing, pricing_free)

PairFeatures pricing_features(const Pricing *pricing, guint configuration);

/* Replaces all plans with those of a value of the inlining dimension. */
[[nodiscard]] bool pricing_adopt_inlining(SearchServices *services, guint inlining, GError **error);

/* For each function state, its sequence in a sample of `tuning`. The caller frees the array. */
Sequence *pricing_sequences(const SearchServices *services, const Tuning *tuning);

/* The program in which each function state has its entry of `sequences`, or its chosen sequence if
 * that fails. */
Program *pricing_build(SearchServices *services, const Sequence *sequences, GError **error);

/* Runs each program, and stores its relative bytes and cycles in the Sampled of the same index. */
bool pricing_run(const Pricing *pricing, const GPtrArray *programs, const GPtrArray *samples,
                 GError **error);
