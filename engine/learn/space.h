/* The settings that the method of Dubach et al. chooses among: inlining and every option and, for
 * LLVM, the order of the pipeline's parts and its phases. Any thread may call these. */
#pragma once

#include "engine/base/random.h"
#include "engine/recipe/plan.h"
#include "engine/recipe/sequence.h"

enum {
  DIMENSIONS_MAX = 32 + CODEGEN_OPTIONS_MAX,
  VALUES_MAX = 16,
  CHANGES_MAX = 128 + CODEGEN_OPTIONS_MAX
};

/* Only LLVM has the last two. */
enum { DIMENSION_INLINING, DIMENSION_ORDER, DIMENSION_SIZE };
enum { INLININGS = 3 };
enum { TUNING_SPEED, TUNING_OPTSIZE, TUNING_MINSIZE };

/* A point of the space: Dubach et al.'s setting. All zeros is the default, which is close to -O3.
 */
typedef struct {
  guint8 values[DIMENSIONS_MAX];
} Tuning;

/* A value other than the default. */
typedef struct {
  const char *name; /* "gvn=off", or a switch's own */
  guint dimension, value;
  int which_option; /* or -1 */
} Change;

typedef struct {
  Compiler compiler;
  guint dimension_count, change_count;
  const char *dimensions[DIMENSIONS_MAX]; /* their names */
  guint value_counts[DIMENSIONS_MAX];
  Change changes[CHANGES_MAX];
} Space;

const Space *space_get(Compiler compiler);

/* NULL if there is none of that name. */
const Change *space_find(const Space *space, const char *name);

/* The same number always gives the same tuning, also when the switch table has grown. The first few
 * are the stock levels' own. */
Tuning tuning_sample(const Space *space, guint number);

Sequence tuning_sequence(const Space *space, const Tuning *tuning);

/* The sequence for a function whose cycles do not matter. It has only the tuning's level. */
Sequence tuning_get_cold_sequence(const Space *space, const Tuning *tuning);

/* The names of its changes, between spaces. The caller frees the text. */
char *tuning_text(const Space *space, const Tuning *tuning);

/* Leaves out the changes that this version does not have. */
Tuning tuning_parse(const Space *space, const char *text);

/* The inlining dimension's values are in the order of decreasing code size. */
PlanPipeline space_get_pipeline(const Space *space, guint inlining);
