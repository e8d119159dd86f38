/* Everything before the first step: the project, the tools, the baselines, and validation of the
 * settings, so that bad input fails here and not during the search. */
#include "engine/search/setup.h"

#include "engine/base/text.h"
#include "engine/machine/run/test_command.h"
#include "engine/search/baseline/build.h"
#include "engine/search/baseline/lto_probe.h"
#include "engine/search/evolve/algorithms.h"
#include "engine/search/evolve/predicted_seeds.h"
#include "engine/search/evolve/seeds.h"
#include "engine/search/population_report.h"
#include "engine/search/program/macro_level.h"
#include "engine/search/steering.h"

static bool configure_context(Search *search, const Algorithm *algorithm, GError **error) {
  search->context->objective.is_exact = algorithm->exact_weight || search->mode->is_single_step;
  search->context->constraints.repairs_stack = !algorithm->without_stack_repair;
  search->context->constraints.disabled = algorithm->disabled_features;
  return features_parse(search->context->settings->without, &search->context->constraints.disabled,
                        error);
}

static void create_layers(Search *search, const Algorithm *algorithm) {
  search->baselines = baselines_new(search->context);
  search->tuned = tuned_program_new(search->baselines);
  search->evaluator = evaluator_new(search->tuned);
  search->selector = selector_new(search->tuned);
  search->sequences = sequence_search_new(search->evaluator, algorithm);
  search->sequences->observer = report_population;
  search->sequences->observer_data = search;
  search->planner = plan_search_new(search->sequences, search->selector);
  search->planner->is_fixed |= search->mode->is_single_step;
  search->verifier = verifier_new(search->sequences);
}

static bool load_seeds(Search *search, GError **error) {
  if (!seeds_load(search->sequences, error) ||
      !predicted_seeds_load_model(search->sequences, error))
    return false;
  return search->sequences->predictor || search->sequences->shortlists ||
         !search->mode->requires_model ||
         error_set(error, ERROR_USAGE, "predict does not take --model none");
}

static bool load_inputs(Search *search, GError **error) {
  const Algorithm *algorithm = algorithm_find(search->context->settings->algorithm, error);
  if (!algorithm || !test_command_check_settings(search->context->settings, error) ||
      !configure_context(search, algorithm, error) || !context_load_project(search->context, error))
    return false;
  create_layers(search, algorithm);
  return load_seeds(search, error);
}

static bool check_names(const Search *search, GError **error) {
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    FOR_ELEMENTS (ObjectFunction, function,
                  search->baselines->user_build->modules[module->index].contents->functions) {
      g_ptr_array_add(names, (char *)function->name);
    }
    for (guint i = 0; module->input && i < module->input->summary->functions->len; i++)
      g_ptr_array_add(names, (char *)module_get_summary_function(module, i)->name);
  }
  if (!names->len) return error_set(error, ERROR_FAILED, "the sources define no function");
  g_ptr_array_add(names, nullptr);
  const char *const *known = (const char **)names->pdata;
  FOR_EACH (char, name, search->context->settings->excluded) {
    if (!g_strv_contains(known, name))
      return error_set(error, ERROR_USAGE,
                       "--exclude: there is no function '%s'; the nearest is '%s'", name,
                       text_nearest(name, known));
  }
  return project_check_objectives(search->context->project, known, error) &&
         steer_check_pins(search, error);
}

/* The metrics of the user's build stand for everything that determines them: workloads, CPU,
 * libraries and link. Which other baselines exist at this point depends on the objective. */
static void compute_fingerprint(Search *search) {
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  g_autofree char *linked = project_fingerprint(search->context->project);
  g_checksum_update(sum, (guchar *)linked, -1);
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    g_checksum_update(sum, (guchar *)module->name, -1);
    GBytes *bytes = module->is_tunable
                        ? module->input->contents
                        : search->baselines->user_build->modules[module->index].object;
    g_checksum_update(sum, g_bytes_get_data(bytes, nullptr), (gssize)g_bytes_get_size(bytes));
  }
  FOR_EACH (char, arguments, search->context->settings->arguments) {
    g_checksum_update(sum, (guchar *)arguments, (gssize)strlen(arguments) + 1);
  }
  ProgramMetrics metrics = program_get_metrics(search->baselines, search->baselines->user_build);
  guint64 figures[] = {metrics.flash, metrics.cycles};
  g_checksum_update(sum, (guchar *)figures, sizeof figures);
  search->fingerprint = g_strdup(g_checksum_get_string(sum));
}

/* The time to the first result is at least this multiple of that for reading the project. */
static constexpr double READING_FIRST_RESULT_FACTOR = 2;

bool search_set_up(Search *search, bool defers_baselines, GError **error) {
  Runtime *runtime = search->context->runtime;
  g_autoptr(GTimer) timer = g_timer_new();
  runtime_begin_stage(runtime, "reading the project", READING_FIRST_RESULT_FACTOR);
  if (!load_inputs(search, error)) return false;
  /* Loading does not read the clock, which would take the interval for a suspension. */
  runtime->time = fmax(runtime_get_time(runtime), g_timer_elapsed(timer, nullptr));
  runtime_end_stage(runtime);
  if (!context_query_versions(search->context, error) ||
      !baselines_build(search->baselines, defers_baselines, error))
    return false;
  search->baselines->has_built_deferred = !defers_baselines;
  search->verifier->result_seconds = search->baselines->build_seconds;
  tuned_program_populate(search->tuned);
  if (!check_names(search, error)) return false;
  if (!image_test_set_up(search->verifier->test, error)) return false;
  selector_choose_baseline(search->selector);
  if ((!defers_baselines && !baselines_probe_lto(search->baselines, error)) ||
      !choose_macro_levels(search->tuned, error))
    return false;
  compute_fingerprint(search);
  return true;
}

Search *search_new(const Settings *settings, Runtime *runtime) {
  Search *search = g_new(Search, 1);
  *search = (Search){runtime, context_new(settings, runtime), search_mode_get(settings)};
  return search;
}

void search_free(Search *search) {
  g_clear_pointer(&search->verifier, verifier_free);
  g_clear_pointer(&search->planner, plan_search_free);
  g_clear_pointer(&search->sequences, sequence_search_free);
  g_free(search->selector);
  g_clear_pointer(&search->evaluator, evaluator_free);
  g_clear_pointer(&search->tuned, tuned_program_free);
  g_clear_pointer(&search->baselines, baselines_free);
  context_free(search->context);
  g_free(search->fingerprint);
  g_free(search);
}
