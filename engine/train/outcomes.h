/* An engine task (see EngineOptions) that adds one program to a shortlist model. */
#pragma once

#include "engine/learn/shortlist/model.h"
#include "engine/search/services.h"

typedef struct {
  ShortlistModel *model;
  const char *path; /* where the model is saved after each table */
  const char *name; /* the program's */
  double weight;    /* 1 trains only for size, and 0 only for speed */
} OutcomeTraining;

/* `data` is an OutcomeTraining. Tables that already have the program are skipped. */
bool outcome_training_task(SearchServices *services, void *data, GError **error);
