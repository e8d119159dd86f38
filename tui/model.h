/* What the screen knows of a search: a fold over its events. The fold keeps each value's earlier
 * versions, so going back in time is a binary search and never a second fold. */
#pragma once

#include "store/recording.h"
#include "store/scope.h"

typedef enum {
  COUNT_SAME_ATTEMPTED,
  COUNT_SAME_ACTIVE,
  COUNT_SAME_CODE,
  COUNT_EQUIVALENT_CODE,
  COUNT_MEASURED,
  COUNT_FAILED,
  COUNT_OUTCOMES, /* those above add up to the candidates */
  COUNT_CANDIDATES = COUNT_OUTCOMES,
  COUNT_SIMULATIONS,
  COUNT_KINDS,
} CountKind;

/* Whatever has versions begins with the event that it came from. */
typedef struct {
  guint event;
  double time;
} Stamp;

/* A `progress` event, or the figures of a final `result`. */
typedef struct {
  Stamp stamp;
  double gain, bytes, cycles, generation;
  double counts[COUNT_KINDS];
  bool checked;    /* the figures are those of a whole program that was built */
  double improved; /* the time at which the gain last rose */
} Sample;

/* A version of a function's row. An unknown figure is NAN. */
typedef struct {
  Stamp stamp;
  bool removed, executed, pinned, tuned;
  const char *name, *symbol; /* for display, and as recipes and pins spell it */
  const char *file, *phases, *options;
  double bytes, cycles, stack, baseline_bytes, baseline_cycles, baseline_stack, fitness;
} Row;

typedef struct {
  int id;
  const Row *row; /* this and the generation are as of the model's present */
  guint generation;
  GArray *rows, *generations;
} Function;

/* An event that the model keeps whole. */
typedef struct Record Record;

typedef struct Model Model;

/* For a live search. It keeps only the recent ones of the bulky events. */
Model *model_new(void);
void model_apply(Model *model, const Event *event);

/* For a replay. It takes over the recording, and its present is the recording's end. */
typedef enum { MODEL_WHOLE, MODEL_CURVE /* a few hundred samples, and no more */ } ModelDetail;
Model *model_load(Recording *recording, ModelDetail detail);

void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* Moves the present, though never to before the search started. */
void model_seek(Model *model, double time);

/* Moves to the next or previous event that changes a view. */
void model_step(Model *model, int direction);

double model_time(const Model *model);
double model_duration(const Model *model);

/* Changes whenever the present does, and differs between models. Everything below is as of the
 * present, belongs to the model, and lasts until the revision changes. */
guint model_revision(const Model *model);

GPtrArray *model_functions(Model *model);
const Function *model_function(Model *model, int id);              /* or NULL */
const Row *function_row_at(const Function *function, double time); /* or its first */

const Sample *model_sample(const Model *model); /* zeros before the first */
const Sample *model_sample_at(const Model *model, double time);

/* The fields of the latest event of a kind other than `functions` and `progress`, or NULL. */
json_t *model_latest(Model *model, EventKind kind);

Scope model_get_scope(Model *model);

/* The latest `control` or `started`, and the `ended` of a search that has not started again. */
json_t *model_steering(Model *model);

/* The baselines that have been built so far. */
json_t *model_get_levels(Model *model);
json_t *model_ending(Model *model);

/* The baseline that is best by the present objective, or NULL. */
const json_t *model_baseline(Model *model);

/* The Records of a kind that concern a function, or all for an `id` of -1; oldest first. The
 * caller frees the array. */
GPtrArray *model_records(const Model *model, EventKind kind, int id);

/* Likewise, the `control` Records that changed what is searched. */
GPtrArray *model_marks(const Model *model);
Stamp record_stamp(const Record *record);

/* Lasts only until the fields of another record of its kind are asked for. */
json_t *model_fields(Model *model, const Record *record);
