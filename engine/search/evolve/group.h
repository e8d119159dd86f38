/* A group is a set of functions that share a sequence, with its population. The granularities
 * differ only in how they form groups and in whether the groups share runs. */
#pragma once

#include "engine/base/random.h"
#include "engine/search/program/state.h"

typedef enum {
  ORIGIN_SEED,
  ORIGIN_ELITE,
  ORIGIN_CROSSOVER,
  ORIGIN_MUTATION,
  ORIGIN_USER,
  ORIGIN_COUNT,
} Origin;

enum { ARMS_MAX = 12 };

/* Plain data, which checkpoints store as it is. */
typedef struct {
  Sequence sequence;
  PhaseSet active, changed;
  guint32 origin, outcome, failed;
  guint32 arm_count;
  guint16 arms[ARMS_MAX]; /* the bandit's arms that produced it */
  double parent_fitness;
  guint64 parent_code;
  guint64 toggled[CODEGEN_OPTIONS_MAX / 64]; /* options toggled, if its phases equal its parent's */
  guint64 code;                              /* a hash of its functions' code */
  double bytes, cycles, stack, fitness;
} Chromosome;

typedef struct {
  Random random;
  guint32 generation, stalled;        /* `stalled`: generations without a gain */
  guint32 seeds;                      /* how many seeds it has tried */
  float known_code_share;             /* moving average, over its children */
  double recent_gain;                 /* moving average, in fitness per generation */
  guint8 misses[CODEGEN_OPTIONS_MAX]; /* for each option: how often toggling it gained nothing */
  guint64 tried[8];   /* a Bloom filter of the seeds and winners that it has tried */
  guint64 has_gained; /* over the sequence that it started with */
} GroupState;

typedef struct {
  const Catalog *catalog;
  GPtrArray *states;
  GroupState state;
  GArray *population;    /* Chromosome, best first */
  GArray *open;          /* Chromosome: the generation under evaluation */
  GPtrArray *candidates; /* for each chromosome of `open`, one for each state */
  GArray *injected;      /* Sequence */
  GPtrArray *deferred;   /* Candidate: see deferred_runs.h */
} Group;

void group_free(Group *group);

/* Adds a chromosome to the open generation, and returns it. */
Chromosome *group_add(Group *group, const Sequence *sequence, Origin origin);

/* Adds the figures of one of the chromosome's candidates, with `cycles` for its cycles. */
void chromosome_add_candidate(Chromosome *chromosome, const Candidate *candidate, double cycles);

void group_sort(const Group *group, GArray *chromosomes);
bool group_is_hot(const Group *group);
bool group_is_executed(const Group *group);

/* The total cost of its functions' chosen candidates. */
double group_get_cost(const Group *group);

/* Discards the open generation and the population, for example after a change of pins. */
void group_restart(Group *group);
