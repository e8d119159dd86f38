/* The model of Dubach et al.: the measurements of training, and their file. Distributions are
 * fitted when they are asked for, so one model serves every objective, and training can always go
 * on. */
#pragma once

#include "engine/learn/features.h"
#include "engine/learn/space.h"

#define PREDICTOR_MAGIC "phaseview-model"
enum { PREDICTOR_FORMAT = 1 };

/* A whole program under one tuning. Its figures are ratios to those of -O3. */
typedef struct {
  guint number;
  Tuning tuning;
  double bytes;   /* 0 if it failed */
  double *cycles; /* for each configuration */
} Sampled;

typedef struct {
  char *id; /* stands for its sources, workloads and configurations */
  char *name, *cpu;
  GArray *pairs;      /* PairFeatures, for each configuration */
  GPtrArray *samples; /* Sampled */
} Trained;

typedef struct {
  const Space *space;
  GPtrArray *programs; /* Trained */
} Predictor;

Predictor *predictor_new(Compiler compiler);
void predictor_free(Predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Predictor, predictor_free)

/* Files that were joined by `cat` read as one model. */
Predictor *predictor_load(const char *path, GError **error);
bool predictor_save(const Predictor *predictor, const char *path, GError **error);

[[nodiscard]] bool predictor_check_compiler(const Predictor *predictor, Compiler compiler,
                                            GError **error);

/* Each gives NULL if there is none. */
Trained *predictor_find(const Predictor *predictor, const char *id);
Sampled *trained_sample(const Trained *program, guint number);

/* Each gives a new entry to fill in, which its parent owns. */
Trained *predictor_add(Predictor *predictor, const char *id, const char *name, const char *cpu);
Sampled *trained_add_sample(Trained *program, guint number);

/* The logarithm of its score over -O3's; infinite if it failed. */
double sampled_score(const Sampled *sample, guint configuration, double weight);
