/* The data model of the program under search: modules, functions, candidates and measurements. */
#pragma once

#include "engine/machine/model/path_graph.h"
#include "engine/search/baseline/program.h"

typedef struct ModuleState ModuleState;
typedef struct Function Function;
typedef struct FunctionState FunctionState;

/* Which redundancy check a candidate met, in the order of the checks. */
typedef enum {
  OUTCOME_SAME_ATTEMPTED,
  OUTCOME_SAME_ACTIVE,
  OUTCOME_SAME_CODE,
  OUTCOME_EQUIVALENT_CODE,
  OUTCOME_MEASURED,
  OUTCOME_FAILED,
  OUTCOME_COUNT,
} EvaluationOutcome;

typedef enum { MEASUREMENT_UNMEASURED, MEASUREMENT_MEASURED, MEASUREMENT_FAILED } MeasurementStatus;

/* Of one distinct machine code. Reference counted. */
typedef struct {
  guint64 code, equivalent; /* hashes of the code, and of its normalized form */
  guint bytes, stack;
  gint64 cycles; /* before the state's `scale`; net of removed calls, so it may be negative */
  MeasurementStatus status;
} Measurement;

/* The size to report. An odd byte in `bytes` stands for the mean cost of alignment. */
static inline guint measurement_get_size(const Measurement *measurement) {
  return measurement->bytes & ~1U;
}

/* One bit for each phase of a sequence. */
typedef struct {
  guint64 words[(SEQUENCE_MAX + 63) / 64];
} PhaseSet;

static inline bool phase_set_has(const PhaseSet *set, guint i) {
  return (set->words[i / 64] >> (i % 64) & 1) != 0;
}

static inline guint phase_set_count(const PhaseSet *set) {
  guint count = 0;
  for (guint i = 0; i < G_N_ELEMENTS(set->words); i++) count += __builtin_popcountll(set->words[i]);
  return count;
}

static inline void phase_set_add(PhaseSet *set, guint i) { set->words[i / 64] |= 1ULL << (i % 64); }

/* One sequence applied to one function. Reference counted. */
typedef struct {
  FunctionState *state;
  Sequence sequence;
  PhaseSet active;
  Measurement *measurement; /* null until it is compiled, and if that fails */
  GBytes *object;        /* null if the sequence was known and its code has not been needed yet */
  PathGraph *path_graph; /* of unmeasured code to which forecasts apply; otherwise null */
  EvaluationOutcome outcome;
  char *failure;
  bool is_reduced; /* its code depends on every decision of its sequence */
} Candidate;

/* The search's state for one FunctionModule. Reference counted: plans that give a function the same
 * hash share its state. */
struct FunctionState {
  FunctionModule *function_module;
  ModuleState *module;
  const Source *source; /* the source that defines the function */
  Function *function;
  bool is_live, is_executed;
  double weight; /* the user's objective for this function; negative if there is none */
  double scale;  /* converts its measurements' cycles to the incumbent's execution counts */
  CostWeights weights;
  guint generation;
  bool is_searched;    /* the algorithm has chosen `chosen`, which is not just the best seed */
  guint batch_length;  /* the number of active phases in the algorithm's `initial_level` */
  double *loop_cycles; /* for each loop; null until profile_loops sets it */

  GHashTable *attempted;    /* sequence hash -> Attempt */
  GHashTable *active;       /* hashes of the active parts of sequences */
  GHashTable *measurements; /* code hash -> Measurement */
  GHashTable *equivalents;
  GPtrArray *path_profiles;    /* GBytes: one for each control flow graph, for forecasts */
  GPtrArray *front;            /* the Pareto front of the candidates that satisfy the pins */
  GPtrArray *pinned_out;       /* the Pareto front of those that violate a pin */
  GPtrArray *frame_candidates; /* those that frames_add_candidates has tried */
  Candidate *chosen; /* the best candidate; it is linked while other functions are measured */
};

typedef struct {
  Measurement *measurement;
  PhaseSet active;
} Attempt;

/* A function's name in a module, independent of the plan. */
struct Function {
  guint id;
  ModuleState *module;
  const char *name; /* interned */

  double stack_multiplier; /* applied to CostWeights.stack; 0 unless it was on a violating chain */

  guint64 reported; /* a hash of the row that was last reported, or 0 */
  guint reported_generation;
};

/* A module under one plan. Reference counted. */
typedef struct {
  Plan *plan;
  SplitModule *split;
  GBytes *data;
  GPtrArray *states; /* FunctionState, parallel to the split's function modules */
  double residual_bytes, residual_cycles; /* the part that is not in any function */
} PlannedModule;

/* The search's state for one Module. */
struct ModuleState {
  const Module *definition;
  const char *name;           /* the definition's */
  const Source *first_source; /* the definition's */
  guint index;
  const ModuleInput *input;      /* null if the module does not accept the first baseline */
  bool is_tunable;               /* it has an input with functions, and belongs to this shard */
  guint macro_option;            /* the PlanOption for the macros of `input`; 0 for the user's */
  GHashTable *functions;         /* name or alias -> Function */
  const Program *baseline;       /* the baseline build with the lowest cost for this module */
  GHashTable *foreign_functions; /* the interned names that other shards search, or null */
  gboolean verification_failed;  /* its tuned object failed the final check */

  /* Why its latest plan could not be compiled. */
  char *plan_failure;           /* or null */
  const Source *failing_source; /* of the function that no seed compiles, or null */

  /* Set after failures of --test. They apply when a result is emitted; the search ignores them. */
  GPtrArray *test_exclusions; /* the interned original names of the functions to exclude */
  bool keeps_user_level;      /* no baseline but the user's build may supply the module */
};

Measurement *measurement_new(Measurement values);
Measurement *measurement_ref(Measurement *measurement);
void measurement_unref(Measurement *measurement);
const Measurement *state_find_equivalent(const FunctionState *state,
                                         const Measurement *measurement);

/* Whether the function is live and its sequence may be searched. */
bool state_is_tuned(const FunctionState *state);

bool state_is_pinned(const Context *context, const FunctionState *state);
bool state_satisfies_pins(const Context *context, const FunctionState *state,
                          const Sequence *sequence);
const SummaryFunction *module_get_summary_function(const ModuleState *module, guint index);

/* GCC's clones, such as f.constprop.0, count as their original. */
const char *intern_original_name(const char *name);

/* Whether the function, or its original, is in `test_exclusions`. */
bool module_excludes_for_test(const ModuleState *module, const char *name);

/* The source that defines the function `name`; the module's first if the backend does not tell. */
const Source *module_get_function_source(const ModuleState *module, const char *name);

/* The user's weight for the function or its source; negative if there is none. */
double module_get_function_weight(const ModuleState *module, const char *name);

/* Compiles the function with its project's backend. Any thread may call it. */
Compiled *state_compile(const FunctionState *state, const Sequence *sequence, guint flags,
                        GError **error);
