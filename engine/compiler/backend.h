/* What the search needs from a compiler. Unless a comment says otherwise, any thread may call an
 * operation, and several may run at once. An operation marked optional may be null. */
#pragma once

#include "engine/base/pool.h"
#include "engine/compiler/products.h"
#include "engine/machine/link/user_link.h"
#include "engine/recipe/recipe.h"

/* A plan that is tried on every module if the weight of bytes lies in the given range. The pipeline
 * BASE_COUNT stands for the module's best plan so far, with `options` added. */
typedef struct {
  guint pipeline, options;
  double weight_min, weight_max;
  bool isolates_hot_functions; /* see PlanSearch.isolations */
} PlanTemplate;

/* One module's part in the emission of a result. */
typedef struct {
  const ModuleInput *input;
  const RecipeFile *entry; /* has a plan */
  SplitModule *split;      /* the search's split of the module under that plan, or null */
  void **cache;            /* the caller keeps it for the module's next emission; null at first */
  const Emitted *emitted;  /* set by `emit` and owned by the cache; null if the module failed */
} EmitRequest;

typedef struct {
  Compiler compiler;
  const PlanTemplate *plan_templates;
  const PlanTemplate *lto_plan_templates; /* for the LTO module instead. Optional. */
  guint plan_template_count, lto_plan_template_count;
  bool supports_lto;
  bool pipelines_run_phases; /* a plan's pipeline may run a phase that a pin forbids */

  /* The compiler's version, such as "22.1.8". The caller frees it. */
  char *(*get_version)(const Project *project, GError **error);

  /* An array of Baseline. The first must build, and its run gives the expected output. Exactly one
   * has an empty level: the user's build. */
  GArray *(*list_baselines)(const Project *project);

  /* Whether the module can be compiled at that baseline's level. It is tunable if and only if it
   * accepts the first baseline. */
  bool (*accepts_baseline)(const Module *module, const Baseline *baseline);
  Emitted *(*compile_baseline)(const Module *module, const Baseline *baseline, GError **error);

  /* Called once the project is loaded. It may take sources out of LTO. Optional. */
  bool (*audit_project)(Project *project, GError **error);

  /* Called once, before the modules are listed. It may take sources out of LTO. Optional. */
  bool (*resolve_lto_scope)(Project *project, GError **error);

  /* Called once for each module, before any other operation on it. Optional. */
  void (*open_module)(Module *module);

  /* Runs the front end with the macros of `macro_level`; if that is null, with the user's. */
  ModuleInput *(*read_module)(const Module *module, const char *macro_level, GError **error);
  bool supports_macro_level;

  /* Whether the module's flags permit `options`, a set of PlanOption. Optional. */
  bool (*accepts_plan_options)(const Module *module, guint options);

  /* Runs the interprocedural passes. `data` receives an object with the module's variables. */
  SplitModule *(*apply_plan)(const ModuleInput *input, const Plan *plan, GBytes **data,
                             GError **error);

  /* Compiles one candidate; `flags` is a set of OutputFlag. A SplitModule of `module` that holds a
   * function with this hash must exist. */
  Compiled *(*compile_function)(const Module *module, const FunctionModule *function,
                                const Sequence *sequence, guint flags, GError **error);

  /* Turns the result of join_objects into an object that the user's linker accepts. */
  GBytes *(*adapt_object)(const Module *module, GBytes *joined);

  /* Adds the module's entry, without sequences. It stands for a copy of `plan` or, if that is null,
   * for `baseline`. A baseline that omits LTO gives an entry for each source instead. */
  RecipeFile *(*add_recipe_entry)(Recipe *recipe, const Module *module, const Plan *plan,
                                  const Baseline *baseline);

  /* Makes each module's final object, as `phaseview cc` does. Only the pool's owner may call it. */
  void (*emit)(Pool *pool, EmitRequest *requests, guint request_count);
  GDestroyNotify free_emit_cache;

  /* The user's link of one object for each module. Optional: user_link serves otherwise. */
  UserImage *(*link_image)(const GPtrArray *modules, GBytes *const *objects, GError **error);

  /* The module's object as one for each of its sources, or null if it stays whole. Optional. */
  GPtrArray *(*divide_object)(const Module *module, const ModuleInput *input, GBytes *object);

  /* The assembly of `object`, which is of `baseline` or, if that is null, from `emit`. Null if
   * there is none, or if `export` generates it from the stored input. */
  GBytes *(*get_assembly)(const Module *module, const Baseline *baseline, GBytes *object);

  /* The object is adapted already. Optional. */
  Counting *(*instrument_branches)(const ModuleInput *input, GError **error);

  /* An array of LoopLocation. Optional. */
  GArray *(*locate_loops)(const Module *module, GError **error);
} Backend;

const Backend *backend_get(Compiler compiler);
