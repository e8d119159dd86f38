/* One run of an instrumented build counts the outcomes of each branch, which become directives of
 * the plans. If that build fails, the plans have no branch weights. */
#include "engine/search/plan/branch_weights.h"

#include "engine/search/baseline/run.h"
#include "engine/search/context/objective.h"
#include "engine/search/plan/plans.h"

/* A module or function gets branch weights if the cost of its cycles exceeds this share of the cost
 * of its bytes. */
static const double CYCLE_SHARE_MIN = 0.02;

/* A function is isolated if it has this share of the counting run's cycles, and so many cycles for
 * each call that the call's own cost is negligible. */
static const double ISOLATED_SHARE_MIN = 0.005, ISOLATED_CALL_CYCLES_MIN = 600;

typedef struct {
  const Backend *backend;
  const ModuleState *module;
  Counting *counting;
  GHashTable *counts; /* a counter's index -> its count */
} CountTask;

static void run_instrument_task(void *data) {
  CountTask *task = data;
  task->counting = task->backend->instrument_branches(task->module->input, nullptr);
}

static void clear_task(void *data) {
  CountTask *task = data;
  counting_free(task->counting);
  g_hash_table_unref(task->counts);
}

/* Costs are relative to the baseline, so that a resumed search gets the same branch weights. */
static bool benefits_from_weights(const PlanSearch *planner, double cycles, double bytes) {
  Context initial = *planner->context;
  initial.objective.cost_reference =
      program_get_metrics(planner->baselines, planner->baselines->best);
  CostWeights weights = objective_get_weights(
      &initial, initial.settings->objectives->len ? 0 : objective_get_search_weight(&initial));
  return weights.cycle * cycles > CYCLE_SHARE_MIN * weights.byte * bytes;
}

typedef struct {
  const PlanSearch *planner;
  Program *program;
} RunTask;

static void run_program_task(void *data) {
  RunTask *task = data;
  program_run(task->planner->baselines, task->program, RUN_PIPELINE, nullptr, nullptr);
}

static void read_counts(const Program *program, GArray *tasks) {
  for (guint i = 0; i < program->image->functions->len; i++) {
    const ImageFunction *function = &g_array_index(program->image->functions, ImageFunction, i);
    if (!g_str_has_prefix(function->name, COUNTER_PREFIX)) continue;
    guint index = g_ascii_strtoull(function->name + strlen(COUNTER_PREFIX), nullptr, 10);
    g_hash_table_insert(
        g_array_index(tasks, CountTask, program->context->module_indexes[function->source]).counts,
        GUINT_TO_POINTER(index), GSIZE_TO_POINTER(program->profile->functions[i].calls));
  }
}

/* The counts of the function's outcomes, as doubles. */
static GArray *list_counts(const CountTask *task, const CountedFunction *function) {
  GArray *counts = g_array_new(false, false, sizeof(double));
  FOR_ELEMENTS (guint32, outcome_count, function->outcome_counts) {
    for (guint i = 0; i < *outcome_count; i++) {
      void *counter = GUINT_TO_POINTER(function->first_counter + counts->len);
      double count = (double)GPOINTER_TO_SIZE(g_hash_table_lookup(task->counts, counter));
      g_array_append_val(counts, count);
    }
  }
  return counts;
}

static double sum_counts(const GArray *counts) {
  double sum = 0;
  FOR_ELEMENTS (double, count, counts) sum += *count;
  return sum;
}

/* Adding 0.5 keeps a branch that ran once from appearing certain. */
static char *format_digits(const CountedFunction *function, const GArray *counts) {
  GString *digits = g_string_new(nullptr);
  FOR_ELEMENTS (guint32, outcome_count, function->outcome_counts) {
    const double *outcomes = &g_array_index(counts, double, digits->len);
    double most = 0;
    for (guint i = 0; i < *outcome_count; i++) most = fmax(most, outcomes[i]);
    for (guint i = 0; i < *outcome_count; i++)
      g_string_append_c(digits, most > 0 ? hint_digit((outcomes[i] + 0.5) / (most + 0.5)) : '-');
  }
  return g_string_free(digits, false);
}

/* Of the static functions that share a name, the one that executes most branches gives the weights.
 */
static void add_branch_weights(const PlanSearch *planner, const CountTask *task,
                               Plan *branch_weights) {
  g_autoptr(GHashTable) executions_by_name = g_hash_table_new(nullptr, nullptr);
  FOR_ELEMENTS (CountedFunction, function, task->counting->functions) {
    g_autoptr(GArray) counts = list_counts(task, function);
    gsize executions = (gsize)sum_counts(counts);
    if (counts->len > HINT_DIGITS_MAX ||
        executions <= GPOINTER_TO_SIZE(g_hash_table_lookup(executions_by_name, function->name)) ||
        !benefits_from_weights(planner, (double)executions, function->instructions))
      continue;
    g_hash_table_insert(executions_by_name, (char *)function->name, GSIZE_TO_POINTER(executions));
    g_autofree char *digits = format_digits(function, counts);
    plan_choose(branch_weights, DIRECTIVE_BRANCHES, function->name, digits);
  }
}

static bool has_single_open_call(const ModuleState *module, const char *name) {
  guint call_count = 0, open_count = 0;
  FOR_ELEMENTS (SummaryCall, call, module->input->summary->calls) {
    if (!g_str_equal(module_get_summary_function(module, call->callee)->name, name)) continue;
    call_count++;
    open_count += call->open;
  }
  return call_count == 1 && open_count == 1;
}

/* GCC inlines a function with a single call whatever its size, and under LTO most functions have
 * one. The hot loops then share the registers and the sequence of one large function. Such a callee
 * gets its constant arguments without inlining too. */
static void add_isolations(const PlanSearch *planner, const Program *program) {
  for (guint i = 0; i < program->image->functions->len; i++) {
    const ImageFunction *function = &g_array_index(program->image->functions, ImageFunction, i);
    const FunctionCost *cost = &program->profile->functions[i];
    const ModuleState *module =
        planner->tuned->modules->pdata[program->context->module_indexes[function->source]];
    if ((double)cost->cycles > ISOLATED_SHARE_MIN * (double)program->profile->cycles &&
        (double)cost->cycles > ISOLATED_CALL_CYCLES_MIN * (double)cost->calls &&
        module->is_tunable && has_single_open_call(module, function->name))
      plan_choose(planner->isolations[module->index], DIRECTIVE_NO_INLINE, function->name, nullptr);
  }
}

static Program *create_counting_program(const PlanSearch *planner, const GArray *tasks) {
  Program *program = program_new(planner->context);
  FOR_ELEMENTS (CountTask, task, tasks) {
    guint index = task->module->index;
    GBytes *object =
        task->counting ? task->counting->object : task->module->baseline->modules[index].object;
    program_set_module(program, index, object, nullptr);
  }
  return program;
}

bool measure_branch_weights(PlanSearch *planner, GError **error) {
  g_autoptr(GArray) tasks =
      g_array_sized_new(false, false, sizeof(CountTask), planner->tuned->modules->len);
  g_array_set_clear_func(tasks, clear_task);
  bool any = false;
  FOR_EACH (ModuleState, module, planner->tuned->modules) {
    g_array_append_vals(tasks,
                        &(CountTask){planner->context->backend, module, nullptr,
                                     g_hash_table_new(nullptr, nullptr)},
                        1);
    if (planner->branch_weights[module->index]) continue;
    planner->branch_weights[module->index] = plan_new();
    planner->isolations[module->index] = plan_new();
    /* A plan from the start recipe retains its own branch weights. */
    if (!feature_is_enabled(planner->context->constraints.disabled, FEATURE_BRANCH_WEIGHTS) ||
        !planner->context->backend->instrument_branches || plan_is_from_recipe(planner, module))
      continue;
    const ProgramModule *baseline = &planner->baselines->best->modules[module->index];
    if (!module->is_tunable ||
        !benefits_from_weights(planner, (double)baseline->cycles, (double)baseline->code))
      continue;
    any = true;
    pool_add(planner->context->runtime->pool,
             (Task){run_instrument_task, &g_array_index(tasks, CountTask, module->index),
                    (double)g_bytes_get_size(module->input->contents), module->index});
  }
  if (!any) return true;
  if (!pool_finish_batch(planner->context->runtime->pool, true, error)) return false;
  g_autoptr(Program) program = create_counting_program(planner, tasks);
  pool_add(planner->context->runtime->pool,
           (Task){run_program_task, &(RunTask){planner, program}, 0, 0});
  if (!pool_finish_batch(planner->context->runtime->pool, true, error)) return false;
  if (!program->profile) return true;
  read_counts(program, tasks);
  if (feature_is_enabled(planner->context->constraints.disabled, FEATURE_INLINING))
    add_isolations(planner, program);
  FOR_ELEMENTS (CountTask, task, tasks) {
    if (task->counting)
      add_branch_weights(planner, task, planner->branch_weights[task->module->index]);
  }
  return true;
}
