/* The program under one configuration, which is a choice of plan for each module. The search has
 * one current configuration; a trial derives others from it. */
#pragma once

#include "engine/search/baseline/baselines.h"
#include "engine/search/program/state.h"

/* A function's calls in the profile of the configuration's incumbent. */
typedef struct {
  double calls;         /* excluding direct recursion */
  double call_cycles;   /* of one call, including callees */
  double callee_cycles; /* of all calls that it makes */
} CallProfile;

typedef struct {
  /* Common to all configurations. */
  Context *context;
  Baselines *baselines;
  GPtrArray *modules;       /* ModuleState, parallel to the context's modules */
  GPtrArray *functions;     /* Function, by id */
  json_t *new_measurements; /* since the last checkpoint */

  PlannedModule **planned; /* for each module; null if it is taken from its baseline */
  GPtrArray *states;       /* FunctionState: those of `planned` */
  GPtrArray *states_by_id; /* the same, by function id; an alias gives its function's state */
  GArray *call_profiles;   /* CallProfile, by function id */
} TunedProgram;

TunedProgram *tuned_program_new(Baselines *baselines);
void tuned_program_free(TunedProgram *tuned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TunedProgram, tuned_program_free)

/* A configuration with the plans of `base`, except where `replacements` has a non-null entry. */
TunedProgram *tuned_program_derive(const TunedProgram *base, PlannedModule *const *replacements);

/* Replaces the plan of every module, taking references. Null for `planned` removes all plans. */
void tuned_program_set_plans(TunedProgram *tuned, PlannedModule *const *planned);

/* Null if the function does not exist under this configuration. */
FunctionState *tuned_program_get_state(const TunedProgram *tuned, const Function *function);
CallProfile tuned_program_get_calls(const TunedProgram *tuned, const Function *function);
void tuned_program_set_calls(TunedProgram *tuned, const Function *function, CallProfile profile);

/* Adds the modules and the functions of the baseline builds, which must have been measured. */
void tuned_program_populate(TunedProgram *tuned);

Function *tuned_program_add_function(TunedProgram *tuned, ModuleState *module, const char *name);
void planned_module_unref(PlannedModule *planned);

/* Applies each non-null entry of `plans` to its module, without changing `tuned`. Returns an array
 * of a PlannedModule or null for each module. Function states are shared with the plans of `tuned`
 * and with `reuse`, which may be null. */
GPtrArray *tuned_program_apply_plans(TunedProgram *tuned, Plan *const *plans,
                                     const GPtrArray *reuse, bool is_cancellable);

/* The Function for the image's function `index`, with aliases resolved; null for an unknown
 * name. */
Function *tuned_program_find_function(const TunedProgram *tuned, const Image *image, guint index);

/* Sets the measurement's `status` and `cycles`, and queues it for the next checkpoint. */
void tuned_program_record(TunedProgram *tuned, FunctionState *state, Measurement *measurement,
                          MeasurementStatus status, gint64 cycles);

/* Sets the module's `plan_failure` and `failing_source`. */
void module_record_failure(ModuleState *module, const Source *source, const char *message);
