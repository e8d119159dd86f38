/* A greedy search in rounds. One build tries the next option of every module, or the next disabled
 * pass of every function. Those that reduce their own module's or function's cost are then adopted
 * if the linked program is better, keeps the stack rule and passes --test. */
#include "engine/flags/search.h"

#include "engine/base/text.h"
#include "engine/flags/build.h"
#include "engine/flags/report.h"
#include "engine/flags/stack.h"
#include "engine/project/audit/gcc.h"
#include "engine/recipe/level.h"
#include "engine/search/baseline/stack_rule.h"
#include "engine/search/context/objective.h"

typedef struct {
  PlainBuilder *builder;
  const Context *context;
  const Baselines *baselines;
  PlainHints hints;
  GPtrArray *queues; /* for each module: the options that remain */
  bool *has_listed_functions;
  GPtrArray *configuration;
  Program *program;    /* of `configuration` */
  char *rejection;     /* why the last trial was not adopted */
  char *lto_rejection; /* the same for the added -flto, once it has been tried */
} PlainSearch;

static void plain_search_clear(PlainSearch *search) {
  g_clear_pointer(&search->queues, g_ptr_array_unref);
  g_clear_pointer(&search->configuration, g_ptr_array_unref);
  g_free(search->has_listed_functions);
  g_free(search->rejection);
  g_free(search->lto_rejection);
  program_free(search->program);
  plain_builder_free(search->builder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlainSearch, plain_search_clear)

static GPtrArray *make_empty_configuration(const PlainSearch *search) {
  GPtrArray *configuration = OWNING_ARRAY(g_array_unref);
  for (guint i = 0; i < search->context->modules->len; i++)
    g_ptr_array_add(configuration, plain_options_new());
  return configuration;
}

/* The current configuration with the options of `changes`, which has the same form. */
static GPtrArray *apply_changes(const PlainSearch *search, const GPtrArray *changes) {
  GPtrArray *configuration = OWNING_ARRAY(g_array_unref);
  for (guint i = 0; i < changes->len; i++) {
    GArray *options = g_array_copy(search->configuration->pdata[i]);
    FOR_ELEMENTS (PlainOption, option, (GArray *)changes->pdata[i]) {
      plain_options_add(options, *option);
    }
    g_ptr_array_add(configuration, options);
  }
  return configuration;
}

static guint count_changed_modules(const GPtrArray *changes) {
  guint count = 0;
  FOR_EACH (GArray, options, changes) {
    count += options->len > 0;
  }
  return count;
}

/* For size, padding in the image may hide a gain that a later one completes. */
static bool is_better(const PlainSearch *search, const Program *program, const Program *other) {
  ProgramMetrics metrics = program_get_metrics(search->baselines, program),
                 other_metrics = program_get_metrics(search->baselines, other);
  if (search->context->objective.weight < 1)
    return objective_prefers(search->context, metrics, other_metrics);
  return (COMPARE(metrics.flash, other_metrics.flash)
              ?: COMPARE(metrics.bytes, other_metrics.bytes)) < 0;
}

static bool keeps_stack_rule(const PlainSearch *search, const Program *program) {
  g_autoptr(GPtrArray) violations = stack_find_violations(search->baselines, program);
  return violations->len == 0;
}

typedef enum { TRIAL_ADOPTED, TRIAL_REJECTED, TRIAL_EXCEEDS_STACK } TrialOutcome;

static TrialOutcome reject_trial(PlainSearch *search, TrialOutcome outcome, const char *reason) {
  g_free(search->rejection);
  search->rejection = text_printable(reason);
  return outcome;
}

/* Takes over `program`, which is the build of `changes` or null if that failed. */
static TrialOutcome judge_trial(PlainSearch *search, const GPtrArray *changes, Program *program) {
  g_autoptr(Program) trial = program;
  if (!trial) return TRIAL_REJECTED;
  if (!is_better(search, trial, search->program))
    return reject_trial(search, TRIAL_REJECTED, "it gains nothing");
  if (!keeps_stack_rule(search, trial))
    return reject_trial(search, TRIAL_EXCEEDS_STACK,
                        "it needs more stack than --stack-slack allows");
  if (!image_test_check_program(search->builder->workspace->test, trial))
    return reject_trial(search, TRIAL_REJECTED, "the image fails --test");
  g_autoptr(GPtrArray) previous = search->configuration;
  search->configuration = apply_changes(search, changes);
  program_free(search->program);
  search->program = g_steal_pointer(&trial);
  return TRIAL_ADOPTED;
}

static Program *build_changes(PlainSearch *search, const GPtrArray *changes) {
  g_autoptr(GPtrArray) configuration = apply_changes(search, changes);
  g_autoptr(GError) failure = nullptr;
  Program *program = plain_builder_build(search->builder, configuration, &failure);
  if (!program) reject_trial(search, TRIAL_REJECTED, failure->message);
  return program;
}

/* A level or LTO gains much, and mostly exceeds the stack by inlining, so it is tried with less. */
static void retry_with_less_inlining(PlainSearch *search, GPtrArray *changes) {
  static const char *const repairs[] = {"-fconserve-stack", "-fno-inline-functions-called-once",
                                        "-fno-inline-small-functions"};
  FOR_EACH (GArray, options, changes) {
    if (!plain_options_find(options, PLAIN_LEVEL) && !plain_options_find(options, PLAIN_LTO))
      continue;
    for (guint i = 0; i < G_N_ELEMENTS(repairs); i++) {
      plain_options_add(options, plain_option_make(PLAIN_MODULE, repairs[i]));
      if (judge_trial(search, changes, build_changes(search, changes)) != TRIAL_EXCEEDS_STACK)
        return;
    }
  }
}

/* Tries only the changes of one module. */
static void try_module(PlainSearch *search, const GPtrArray *changes, guint module_index) {
  const GArray *options = changes->pdata[module_index];
  if (!options->len) return;
  g_autoptr(GPtrArray) single = make_empty_configuration(search);
  g_array_append_vals(single->pdata[module_index], options->data, options->len);
  if (judge_trial(search, single, build_changes(search, single)) == TRIAL_EXCEEDS_STACK)
    retry_with_less_inlining(search, single);
}

/* Infinite if the program has no such function. */
static double get_cost(const Program *program, guint module_index, const char *function,
                       CostWeights weights) {
  const ProgramModule *module = &program->modules[module_index];
  if (!function)
    return (weights.byte * (double)(module->code + module->constants)) +
           (weights.cycle * (double)module->cycles);
  const FunctionMetrics *metrics = program_find_function(program, module_index, function);
  return metrics ? (weights.byte * metrics->bytes) + (weights.cycle * (double)metrics->cycles)
                 : INFINITY;
}

/* Returns whether it removed any option. */
static bool remove_losing_changes(const PlainSearch *search, const Program *trial,
                                  GPtrArray *changes) {
  CostWeights weights =
      compute_cost_weights(program_get_metrics(search->baselines, search->program),
                           objective_get_search_weight(search->context));
  bool has_removed = false;
  for (guint i = 0; i < changes->len; i++) {
    GArray *options = changes->pdata[i];
    for (guint k = options->len; k-- > 0;) {
      const char *function = g_array_index(options, PlainOption, k).function;
      if (get_cost(trial, i, function, weights) < get_cost(search->program, i, function, weights))
        continue;
      g_array_remove_index(options, k);
      has_removed = true;
    }
  }
  return has_removed;
}

static void remove_rejected_changes(PlainSearch *search, GPtrArray *changes) {
  g_autoptr(GPtrArray) configuration = apply_changes(search, changes);
  g_autofree bool *is_rejected = g_new0(bool, changes->len);
  plain_builder_find_rejected(search->builder, configuration, is_rejected);
  for (guint i = 0; i < changes->len; i++)
    if (is_rejected[i]) g_array_set_size(changes->pdata[i], 0);
}

static void run_round(PlainSearch *search, GPtrArray *changes) {
  remove_rejected_changes(search, changes);
  g_autoptr(Program) trial =
      count_changed_modules(changes) ? build_changes(search, changes) : nullptr;
  if (trial && remove_losing_changes(search, trial, changes)) {
    program_free(trial);
    trial = count_changed_modules(changes) ? build_changes(search, changes) : nullptr;
  }
  TrialOutcome outcome = judge_trial(search, changes, g_steal_pointer(&trial));
  if (outcome != TRIAL_ADOPTED && count_changed_modules(changes) > 1)
    for (guint i = 0; i < changes->len; i++) try_module(search, changes, i);
  else if (outcome == TRIAL_EXCEEDS_STACK)
    retry_with_less_inlining(search, changes);
}

static bool is_tunable(const PlainSearch *search, guint module_index) {
  for (guint i = 0; i < search->builder->sources->len; i++)
    if (search->context->module_indexes[i] == module_index &&
        !((PlainSource *)search->builder->sources->pdata[i])->fixed_reason)
      return true;
  return false;
}

/* Inlining decides which functions exist, so they are listed once the module's options are final.
 */
static void queue_function_options(PlainSearch *search, guint module_index) {
  const Module *module = search->context->modules->pdata[module_index];
  search->has_listed_functions[module_index] = true;
  if (!is_tunable(search, module_index)) return;
  FOR_ELEMENTS (FunctionMetrics, function, search->program->modules[module_index].functions) {
    bool is_fixed = false;
    FOR_EACH (PlainSource, plain, search->builder->sources) {
      is_fixed |= plain->fixed_reason && plain->source->in_lto_module &&
                  module_first_source(module)->in_lto_module &&
                  g_hash_table_contains(plain->machine_code->frames, function->name);
    }
    if (!is_fixed)
      plain_list_function_options(&search->hints, module->name, function->name,
                                  search->queues->pdata[module_index]);
  }
}

/* Moves one option for the whole module, or one for each function, from `queue` to `batch`. */
static void take_batch(GArray *queue, GArray *batch) {
  const char *previous_function = nullptr;
  guint kept_count = 0;
  for (guint i = 0; i < queue->len; i++) {
    PlainOption option = g_array_index(queue, PlainOption, i);
    if (i == 0 || option.function != previous_function)
      g_array_append_val(batch, option);
    else
      g_array_index(queue, PlainOption, kept_count++) = option;
    previous_function = option.function;
  }
  g_array_set_size(queue, kept_count);
}

static GPtrArray *take_changes(PlainSearch *search) {
  GPtrArray *changes = make_empty_configuration(search);
  for (guint i = 0; i < changes->len; i++) {
    GArray *queue = search->queues->pdata[i];
    if (!queue->len && !search->has_listed_functions[i]) queue_function_options(search, i);
    take_batch(queue, changes->pdata[i]);
  }
  return changes;
}

static GArray *list_module_options(const PlainSearch *search, guint module_index) {
  if (!is_tunable(search, module_index)) return plain_options_new();
  const Module *module = search->context->modules->pdata[module_index];
  bool adds_lto = false, has_speed_level = false;
  FOR_EACH (Source, source, module->sources) {
    adds_lto |= source->in_lto_module && !command_uses_lto(source->details->command);
    has_speed_level |= !level_is_for_size(source_level(source));
  }
  return plain_list_module_options(&search->hints, module->name, adds_lto, has_speed_level);
}

static bool start_search(PlainSearch *search, const Settings *settings,
                         const PlainSearchOptions *options, GError **error) {
  if (!(search->builder = plain_builder_new(settings, error))) return false;
  search->context = search->builder->workspace->context;
  search->baselines = search->builder->workspace->baselines;
  search->hints =
      (PlainHints){options->recipe, options->savings, search->context->objective.weight};
  search->configuration = make_empty_configuration(search);
  search->has_listed_functions = g_new0(bool, search->configuration->len);
  search->queues = OWNING_ARRAY(g_array_unref);
  for (guint i = 0; i < search->configuration->len; i++)
    g_ptr_array_add(search->queues, list_module_options(search, i));
  /* This fails only if taking a file out of the user's LTO does, and then nothing can be tuned. */
  search->program = plain_builder_build(search->builder, search->configuration, nullptr);
  return true;
}

/* Takes sources out of LTO until the stack rule holds. Returns whether a build was adopted. */
static bool try_lto_with_fewer_sources(PlainSearch *search, guint module_index, PlainOption lto) {
  enum { ATTEMPTS_MAX = 10 };
  g_autoptr(GPtrArray) changes = make_empty_configuration(search);
  plain_options_add(changes->pdata[module_index], lto);
  for (guint attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    Program *trial = build_changes(search, changes);
    if (!trial || !is_better(search, trial, search->program) ||
        !plain_exclude_violating_sources(search->builder, trial, changes->pdata[module_index]))
      return judge_trial(search, changes, trial) == TRIAL_ADOPTED;
    program_free(trial);
  }
  return false;
}

/* Takes -flto out of `changes` and tries it alone. Returns false if it is rejected. */
static bool try_added_lto(PlainSearch *search, GPtrArray *changes) {
  for (guint i = 0; i < changes->len; i++) {
    const PlainOption *lto = plain_options_find(changes->pdata[i], PLAIN_LTO);
    if (!lto) continue;
    if (!try_lto_with_fewer_sources(search, i, *lto)) try_module(search, changes, i);
    g_array_set_size(changes->pdata[i], 0);
    if (plain_options_find(search->configuration->pdata[i], PLAIN_LTO)) continue;
    search->lto_rejection = g_strdup(search->rejection);
    return false;
  }
  return true;
}

/* Returns whether every option has been tried. It stops if the added LTO is rejected. */
static bool run_rounds(PlainSearch *search, const PlainSearchOptions *options) {
  g_autoptr(GTimer) timer = g_timer_new();
  for (guint round_count = 0;
       image_test_check_environment(search->builder->workspace->test, nullptr); round_count++) {
    g_autoptr(GPtrArray) changes = take_changes(search);
    if (!count_changed_modules(changes)) return true;
    if ((options->round_limit && round_count >= options->round_limit) ||
        (options->seconds > 0 && g_timer_elapsed(timer, nullptr) >= options->seconds))
      break;
    guint64 flash = program_get_metrics(search->baselines, search->program).flash;
    if (!try_added_lto(search, changes)) return false;
    run_round(search, changes);
    guint64 new_flash = program_get_metrics(search->baselines, search->program).flash;
    if (new_flash != flash) options->report_progress(round_count + 1, new_flash);
  }
  return false;
}

/* Each file can then have its own options. */
static json_t *run_without_lto(const Settings *settings, const PlainSearchOptions *options,
                               const char *reason, GError **error) {
  Settings adapted = *settings;
  adapted.lto = false;
  json_t *report = plain_search_run(&adapted, options, error);
  if (report) json_object_set_new(report, "lto_reason", json_string(reason));
  return report;
}

json_t *plain_search_run(const Settings *settings, const PlainSearchOptions *options,
                         GError **error) {
  g_auto(PlainSearch) search = {};
  if (!start_search(&search, settings, options, error)) return nullptr;
  bool is_complete = !search.program || run_rounds(&search, options);
  if (search.lto_rejection) return run_without_lto(settings, options, search.lto_rejection, error);
  ImageTest *test = search.builder->workspace->test;
  const Program *user_build = search.baselines->user_build;
  bool has_gain = search.program && is_better(&search, search.program, user_build) &&
                  keeps_stack_rule(&search, search.program) &&
                  image_test_check_program(test, search.program);
  if (!image_test_check_environment(test, error)) return nullptr;
  json_t *report = plain_describe_result(search.builder, has_gain ? search.configuration : nullptr,
                                         has_gain ? search.program : user_build);
  json_object_set_new(report, "complete", json_boolean(is_complete));
  return report;
}
