/* Compiles and measures the baseline levels with the real compilers. Their output is the expected
 * output of every later run. */
#include "engine/search/baseline/build.h"

#include "engine/recipe/level.h"
#include "engine/search/baseline/compile.h"
#include "engine/search/baseline/lto_probe.h"
#include "engine/search/baseline/ram.h"
#include "engine/search/baseline/run.h"

typedef struct {
  Baselines *baselines;
  Program *program;
  GError *error;
} Step;

static void clear_step(void *data) { g_clear_error(&((Step *)data)->error); }

/* Under the LLVM backend a plain level is clang's, so the user's compiler needs a prefix. */
static void set_label(Program *build) {
  const Context *context = build->context;
  const Baseline *baseline = &build->baseline;
  if (!*baseline->level)
    g_strlcpy(build->label, "own flags", sizeof build->label);
  else
    g_snprintf(build->label, sizeof build->label, "%s%s%s",
               baseline->user_compiler && context->compiler == COMPILER_LLVM ? "cc " : "",
               baseline->level,
               project_uses_lto(context->project) && !baseline->omits_lto ? " -flto" : "");
}

/* Baselines would take most of a prediction's time, so it builds only the levels that are most
 * likely to be the best. Training compares functions, and needs no level at all. */
static bool is_level_needed(const Context *context, const GArray *levels, guint index) {
  const Settings *settings = context->settings;
  const Baseline *baseline = &g_array_index(levels, Baseline, index);
  if (index == 0 || !*baseline->level) return true;
  if (!settings->predicts) return !settings->trains_shortlist;
  return settings->max_bytes || settings->objectives->len ||
         (settings->predicts_by_paper && g_str_equal(baseline->level, LEVEL_FASTEST)) ||
         baseline_get_priority(context, levels, index) <=
             (baseline->omits_lto ? PRIORITY_LIKELY : PRIORITY_INITIAL);
}

/* Returns the first batch. */
static GPtrArray *create_builds(Baselines *baselines, bool defers) {
  const Context *context = baselines->context;
  g_autoptr(GArray) levels = context->backend->list_baselines(context->project);
  for (guint i = 0; i < levels->len; i++) {
    if (!is_level_needed(context, levels, i)) continue;
    Program *build = program_new(context);
    build->baseline = g_array_index(levels, Baseline, i);
    set_label(build);
    if (!*build->baseline.level) baselines->user_build = build;
    g_ptr_array_add(
        baselines->deferred[defers ? baseline_get_priority(context, levels, i) : PRIORITY_INITIAL],
        build);
  }
  return baselines->deferred[PRIORITY_INITIAL];
}

/* Takes the user's object for each module that does not accept the build's level. Returns whether
 * the build then has every object. */
static bool complete_build(const Baselines *baselines, Program *build) {
  bool is_complete = true;
  for (guint i = 0; i < build->module_count; i++) {
    const ProgramModule *fallback = &baselines->user_build->modules[i];
    if (build != baselines->user_build && !program_has_level(build, i) && fallback->object)
      program_set_module(build, i, fallback->object, fallback->frames);
    is_complete &= build->modules[i].object != nullptr;
  }
  return is_complete;
}

static void run_measure_step(void *data) {
  Step *step = data;
  program_measure(step->baselines, step->program, RUN_WHOLE, &step->error);
}

static void run_repeat_step(void *data) {
  Step *step = data;
  const Baselines *baselines = step->baselines;
  g_autoptr(Profile) again = machine_run(baselines->context->machine, step->program->image,
                                         RUN_WHOLE, baselines->expected_output, &step->error);
}

static bool check_agreement(const Program *reference, const GArray *steps, GError **error) {
  g_autoptr(GString) differing = g_string_new(nullptr);
  const char *first = nullptr;
  FOR_ELEMENTS (Step, step, steps) {
    if (step->error && step->program == reference)
      return error_set(error, ERROR_FAILED,
                       "two runs of the same baseline differ: %s\nIf that line is meant to vary, "
                       "leave it out of the check with --ignore REGEX.",
                       step->error->message);
    if (!step->error || step->error->code != ERROR_MISMATCH) continue;
    g_string_append_printf(differing, "%s%s", first ? ", " : "", program_get_name(step->program));
    if (!first) first = step->error->message;
  }
  return !first ||
         error_set(error, ERROR_FAILED,
                   "the baselines disagree, which most likely means undefined behaviour in the "
                   "program. Not like %s: %s.\n%s",
                   program_get_name(reference), differing->str, first);
}

/* Whether refusals have left only the user's objects, so that the build's label would be false. */
static bool is_refused_entirely(const Program *build, const Program *user) {
  bool has_refusal = false;
  for (guint i = 0; i < build->module_count; i++) {
    if (!g_bytes_equal(build->modules[i].object, user->modules[i].object)) return false;
    has_refusal |= build->modules[i].refused;
  }
  return has_refusal;
}

/* A build is left out only if its failure is reproducible while the user's build works. */
static bool check_usable(Baselines *baselines, const Step *step, bool *is_usable, GError **error) {
  if (step->error) program_measure_in_pool(baselines, step->program, RUN_WHOLE, nullptr);
  if (!runtime_check_tools(baselines->context->runtime, error)) return false;
  const char *reason = step->error ? step->error->message : "it does not compile.";
  bool is_measured = step->program->modules[0].contents;
  *is_usable = is_measured && !is_refused_entirely(step->program, baselines->user_build);
  if (!*is_usable)
    runtime_report_notice(baselines->context->runtime, "info", "The build at %s is left out: %s",
                          step->program->label,
                          is_measured ? "it would change what the code in RAM calls." : reason);
  return true;
}

/* The reference, which gives the expected output, is measured already and only runs again. */
static GArray *measure_builds(Baselines *baselines, const GPtrArray *batch,
                              const Program *reference, GError **error) {
  Runtime *runtime = baselines->context->runtime;
  g_autoptr(GArray) steps = g_array_new(false, true, sizeof(Step));
  g_array_set_clear_func(steps, clear_step);
  g_array_set_size(steps, batch->len);
  for (guint i = 0; i < steps->len; i++) {
    Step *step = &g_array_index(steps, Step, i);
    *step = (Step){baselines, batch->pdata[i]};
    bool repeats = step->program == reference;
    if (repeats ? baselines->context->machine != nullptr : complete_build(baselines, step->program))
      pool_add(runtime->pool, (Task){repeats ? run_repeat_step : run_measure_step, step, 0, i});
  }
  if (baselines->expected_output) profile_probe_standard_error(baselines->expected_output, true);
  bool finished = pool_finish(runtime->pool, error);
  if (baselines->expected_output) profile_probe_standard_error(baselines->expected_output, false);
  if (!finished || !runtime_check_tools(runtime, error) ||
      (!baselines->builds->len && !runtime_check_cancellation(runtime, error)) ||
      !check_agreement(reference, steps, error))
    return nullptr;
  return g_steal_pointer(&steps);
}

/* Moves the usable builds from `batch` to the baselines. */
static bool adopt_builds(Baselines *baselines, GPtrArray *batch, const Program *reference,
                         GError **error) {
  g_autoptr(GArray) steps = measure_builds(baselines, batch, reference, error);
  if (!steps) return false;
  FOR_ELEMENTS (Step, step, steps) {
    if (step->error && step->program == baselines->user_build)
      return error_set(error, ERROR_FAILED, "your build fails: %s", step->error->message);
  }
  guint index = 0;
  FOR_ELEMENTS (Step, step, steps) {
    bool is_usable = step->program == reference;
    if (!is_usable && !check_usable(baselines, step, &is_usable, error)) return false;
    if (is_usable)
      g_ptr_array_add(baselines->builds, g_ptr_array_steal_index(batch, index));
    else
      index++;
  }
  g_ptr_array_set_size(batch, 0);
  return true;
}

static guint64 get_library_bytes(const Baselines *baselines, const Program *build) {
  guint64 flash = program_get_metrics(baselines, build).flash;
  for (guint i = 0; i < build->module_count; i++)
    flash -= MIN(flash, build->modules[i].code + build->modules[i].constants);
  return flash;
}

/* When firmware is tuned for size, one more library function can cost more than the search gains. A
 * build that links more library code than the smallest image therefore adds nothing to
 * `known_symbols`. */
static bool contributes_symbols(const Baselines *baselines, const Program *build) {
  enum { PADDING = 32 };
  if (!baselines->context->settings->link || baselines->context->objective.weight < 1) return true;
  const Program *smallest = build;
  FOR_EACH (Program, other, baselines->builds) {
    if (program_get_metrics(baselines, other).flash <
        program_get_metrics(baselines, smallest).flash)
      smallest = other;
  }
  return get_library_bytes(baselines, build) <= get_library_bytes(baselines, smallest) + PADDING;
}

static void record_symbols(Baselines *baselines, const Program *build) {
  guint64 constants = 0;
  bool contributes = contributes_symbols(baselines, build);
  for (guint i = 0; i < build->module_count; i++) {
    const ObjectContents *contents = build->modules[i].contents;
    FOR_EACH (char, name, contents->symbols) {
      if (contributes) g_hash_table_add(baselines->known_symbols, name);
    }
    constants += build->modules[i].constants;
  }
  if (build == baselines->builds->pdata[0] || constants < baselines->user_constants)
    baselines->user_constants = constants;
}

/* Returns the reference. Where nothing runs, the user's build replaces a `first` that does not
 * link, as when it overflows the RAM. */
static Program *measure_reference(Baselines *baselines, Program *first, GError **error) {
  Program *fallback = baselines->context->machine ? first : baselines->user_build;
  if (first != fallback && program_measure_in_pool(baselines, first, RUN_WHOLE, nullptr))
    return first;
  return program_measure_in_pool(baselines, fallback, RUN_WHOLE, error) ? fallback : nullptr;
}

bool baselines_build(Baselines *baselines, bool defers, GError **error) {
  /* The first plan and the first result take about as long as these builds. */
  static constexpr double FIRST_RESULT_FACTOR = 2;
  Runtime *runtime = baselines->context->runtime;
  double start_time = runtime_get_time(runtime);
  GPtrArray *batch = create_builds(baselines, defers);
  Program *reference = batch->pdata[0];
  runtime_begin_stage(runtime, "compiling the baselines", FIRST_RESULT_FACTOR);
  if (!baselines_compile(baselines, batch, error) || !ram_refuse_levels(baselines, batch, error))
    return false;
  complete_build(baselines, reference);
  runtime_report_stage(
      runtime, baselines->context->machine ? "running the baselines" : "sizing the baselines", 0,
      0);
  if (!(reference = measure_reference(baselines, reference, error))) return false;
  baselines->expected_output = reference->profile;
  if (!adopt_builds(baselines, batch, reference, error)) return false;
  baselines->build_seconds = (runtime_get_time(runtime) - start_time) * MIN(runtime->job_count, 2) /
                             MAX(baselines->builds->len, 2);
  FOR_EACH (Program, build, baselines->builds) {
    record_symbols(baselines, build);
  }
  return baselines_link_user_lto(baselines, error);
}

bool baselines_add_builds(Baselines *baselines, GPtrArray *batch, GError **error) {
  Runtime *runtime = baselines->context->runtime;
  double start_time = runtime_get_time(runtime);
  FOR_EACH (Program, build, batch) {
    for (guint i = 0; i < build->module_count; i++) {
      const ProgramModule *user = &baselines->user_build->modules[i];
      build->modules[i].is_unused = user->code + user->constants == 0;
    }
  }
  runtime_begin_stage(runtime, "building the other baselines", 0);
  bool succeeded = baselines_compile(baselines, batch, error) &&
                   ram_refuse_levels(baselines, batch, error) &&
                   adopt_builds(baselines, batch, baselines->builds->pdata[0], error);
  runtime_end_stage(runtime);
  baselines->build_seconds = runtime_get_time(runtime) - start_time;
  return succeeded;
}
