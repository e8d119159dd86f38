/* The shortlist model: for each compiler and goal, a pool of sequences and what each of them did to
 * the training functions. docs/predict.md has the file format. */
#pragma once

#include "engine/learn/shortlist/code_features.h"
#include "engine/recipe/sequence.h"

#define SHORTLIST_MODEL_MAGIC "phaseview-shortlist"

/* An outcome's bytes and cycles are relative to the plain level's, which count as OUTCOME_UNIT. */
enum { OUTCOME_UNIT = 1000, POOL_LENGTH_MAX = 64 };

typedef enum {
  GOAL_SIZE,
  GOAL_SPEED,        /* with the branch weights of a profile */
  GOAL_STATIC_SPEED, /* with the compiler's own estimates */
  GOAL_COUNT,
} Goal;

extern const char *const goal_names[GOAL_COUNT];

typedef struct {
  guint16 bytes; /* 0 if the sequence failed */
  guint16 cycles;
  bool grows_frame;
} Outcome;

typedef struct {
  guint program; /* an index into its table's `programs` */
  double weight; /* its bytes or, for speed, its share of the program's cycles in millionths */
  CodeFeatures features;
  guint32 loop_features[LOOP_PUBLISHED_FEATURES]; /* of its hottest loop; 0 without one */
  Outcome outcomes[];                             /* for each sequence of the pool */
} TrainedFunction;

typedef struct {
  Compiler compiler;
  Goal goal;
  GArray *pool;         /* Sequence */
  GPtrArray *programs;  /* each one's fingerprint, a space and its name */
  GPtrArray *functions; /* TrainedFunction */
} OutcomeTable;

typedef struct {
  OutcomeTable *tables[COMPILER_COUNT][GOAL_COUNT]; /* each may be null */
} ShortlistModel;

/* Any compiler or goal, for shortlist_model_load. */
enum { ANY_TABLE = -1 };

/* Reads the tables of `compiler` and `goal`, and skips the others. Files that were joined by `cat`
 * read as one. Errors begin with the path and the line. */
ShortlistModel *shortlist_model_load(const char *path, int compiler, int goal, GError **error);
[[nodiscard]] bool shortlist_model_save(const ShortlistModel *model, const char *path,
                                        GError **error);
void shortlist_model_free(ShortlistModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShortlistModel, shortlist_model_free)

/* Fails unless the model has a function for `compiler`. `path` is for the message. */
[[nodiscard]] bool shortlist_model_check_compiler(const ShortlistModel *model, const char *path,
                                                  Compiler compiler, GError **error);

/* The model's table, which is added with an empty pool if it is new. */
OutcomeTable *shortlist_model_get_table(ShortlistModel *model, Compiler compiler, Goal goal);

/* Returns a zeroed entry for the table's last program. The table owns it. */
TrainedFunction *outcome_table_add_function(OutcomeTable *table);

/* The level whose code gives the features, and which the outcomes are relative to. */
const char *goal_get_level(Goal goal, Compiler compiler);
Sequence goal_get_plain_sequence(Goal goal, Compiler compiler);
