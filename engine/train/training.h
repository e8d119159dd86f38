/* Engine tasks (see EngineOptions) that train the model of Dubach et al. on one program, or
 * validate it there. Their `data` is a Training. */
#pragma once

#include "engine/learn/predictor.h"
#include "engine/options/shard.h"
#include "engine/search/services.h"

typedef struct {
  Predictor *predictor;
  const char *path; /* where the model is saved as it grows */
  const char *name; /* the program's */
  guint samples, configurations;
  Shard shard;

  guint tested;   /* how many of the configurations validation predicts for */
  json_t *report; /* the result of validation; the caller frees it */
} Training;

/* Measures the samples of this program that the model lacks. */
bool training_task(SearchServices *services, void *data, GError **error);

/* Builds and runs the model's predictions, with the program and the configuration left out. */
bool validation_task(SearchServices *services, void *data, GError **error);
