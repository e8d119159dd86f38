/* The engine's thread: set-up, steps until the budget is spent, and the final result. Commands that
 * only set a flag take effect during a step; the others are deferred to its end. */
#include "engine/search/engine.h"

#include "engine/search/audit.h"
#include "engine/search/baseline/deferred.h"
#include "engine/search/budget.h"
#include "engine/search/checkpoint.h"
#include "engine/search/evolve/schedule.h"
#include "engine/search/function_front.h"
#include "engine/search/inspect.h"
#include "engine/search/measure/incumbent.h"
#include "engine/search/merging.h"
#include "engine/search/plan/stack_repair.h"
#include "engine/search/population_report.h"
#include "engine/search/program/sequence_cache.h"
#include "engine/search/program/sharding.h"
#include "engine/search/report.h"
#include "engine/search/result/publish.h"
#include "engine/search/result/reduction.h"
#include "engine/search/services.h"
#include "engine/search/setup.h"
#include "engine/search/steering.h"

#include <pthread.h>

static const double PROGRESS_SECONDS = 0.25, FRONT_SECONDS = 2;

/* Intermediate results take at most this share of the time. */
static const double RESULT_SHARE = 0.03;

enum { FUNCTIONS_PER_CHECKPOINT_SECOND = 500, JOBS_MAX = 256 };

/* The command queue is not a GAsyncQueue, whose futex-based locks are invisible to ThreadSanitizer.
 */
struct Engine {
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t arrived;
  GQueue commands; /* protected by `lock`; all other fields belong to `thread` */

  EngineOptions options;
  Runtime runtime;
  Recipe *start_recipe; /* until the search takes it over */
  Search *search;
  GQueue deferred; /* commands that wait for the end of the step */
  bool started, serving, quitting;
  double progress_time, front_time, checkpoint_time, result_time, result_gain;
};

static const struct {
  const char *name;
  bool (*run)(Search *search, const json_t *command, GError **error);
} command_handlers[] = {
    {"pin", steer_pin},
    {"unpin", steer_unpin},
    {"granularity", steer_granularity},
    {"objective", steer_objective},
    {"inject", steer_inject},
    {"inspect", steer_inspect},
    {"front", steer_front},
    {"pick", steer_pick},
    {"save", steer_save},
};

static void handle_command(Engine *engine, json_t *command) {
  Search *search = engine->search;
  const char *name = json_text_at(command, "command");
  if (g_str_equal(name, "pause") || g_str_equal(name, "resume")) {
    runtime_get_time(search->context->runtime);
    engine->runtime.is_paused =
        g_str_equal(name, "pause") && !engine->runtime.has_ended && !engine->runtime.is_stopping;
    report_control(search, name, engine->runtime.is_paused ? "paused" : "resumed",
                   engine->runtime.is_paused);
  } else if (g_str_equal(name, "stop") || g_str_equal(name, "quit")) {
    runtime_get_time(search->context->runtime);
    engine->runtime.is_stopping = true;
    engine->runtime.skips_reduction = !json_true_at(command, "reduce");
    engine->runtime.is_paused = false;
    engine->quitting |= g_str_equal(name, "quit");
  } else if (g_str_equal(name, "watch")) {
    guint64 id = json_integer_at(command, "id");
    search->watched =
        id < search->tuned->functions->len ? search->tuned->functions->pdata[id] : nullptr;
    report_watched(search);
  } else {
    g_queue_push_tail(&engine->deferred, json_incref(command));
  }
}

static void receive_commands(Engine *engine, bool wait) {
  pthread_mutex_lock(&engine->lock);
  while (wait && !engine->commands.length) pthread_cond_wait(&engine->arrived, &engine->lock);
  GQueue commands = engine->commands;
  g_queue_init(&engine->commands);
  pthread_mutex_unlock(&engine->lock);
  for (json_t *command; (command = g_queue_pop_head(&commands)); json_decref(command))
    handle_command(engine, command);
}

static bool is_due(Engine *engine, double *last, double interval) {
  if (runtime_get_time(engine->search->context->runtime) < *last + interval) return false;
  *last = engine->runtime.time;
  return true;
}

static void track_time(void *data) {
  Engine *engine = data;
  runtime_enforce_limit(&engine->runtime);
  if (!is_due(engine, &engine->progress_time, PROGRESS_SECONDS)) return;
  budget_report_stage(engine->search);
  if (engine->started && !engine->runtime.is_out_of_time) report_progress(engine->search);
}

static PoolOrder poll_engine(void *data, bool is_cancellable) {
  Engine *engine = data;
  Search *search = engine->search;
  receive_commands(engine, false);
  track_time(engine);
  if (engine->runtime.is_stopping && !engine->started) {
    if (search->context->machine) machine_cancel(search->context->machine);
    return POOL_DROP;
  }
  if (is_cancellable && (engine->runtime.is_stopping || budget_is_spent(search))) return POOL_DROP;
  /* A deferred command needs the step to end, even during a pause. */
  return engine->runtime.is_paused && !engine->serving && !engine->deferred.length ? POOL_HOLD
                                                                                   : POOL_RUN;
}

static void apply_command(Engine *engine, const json_t *command) {
  g_autoptr(GError) error = nullptr;
  guint i = 0;
  while (i < G_N_ELEMENTS(command_handlers) &&
         !json_text_is(command, "command", command_handlers[i].name))
    i++;
  if (i == G_N_ELEMENTS(command_handlers))
    error_set(&error, ERROR_USAGE, "unknown command '%s'", json_text_at(command, "command"));
  else
    command_handlers[i].run(engine->search, command, &error);
  if (error) runtime_report_notice(engine->search->context->runtime, "error", "%s", error->message);
}

/* Returns once no command is pending and `waits` is false. */
static void apply_commands(Engine *engine, bool (*waits)(const Engine *engine)) {
  engine->serving = true;
  receive_commands(engine, false);
  while (engine->deferred.length || waits(engine)) {
    g_autoptr(json_t) command = g_queue_pop_head(&engine->deferred);
    if (command)
      apply_command(engine, command);
    else
      receive_commands(engine, true);
  }
  engine->serving = false;
}

static bool is_paused(const Engine *engine) { return engine->runtime.is_paused; }
static bool is_lingering(const Engine *engine) {
  return engine->options.linger && !engine->quitting;
}

static void save_checkpoint_if_due(Engine *engine) {
  double function_count = engine->search->tuned->states->len;
  if (engine->options.saves_every_step ||
      is_due(engine, &engine->checkpoint_time,
             fmax(0.7, function_count / FUNCTIONS_PER_CHECKPOINT_SECOND)))
    checkpoint_save(engine->search);
}

static void report_front_if_due(Engine *engine) {
  if (is_due(engine, &engine->front_time, FRONT_SECONDS)) report_front(engine->search);
}

static bool publish_result_if_due(Engine *engine, GError **error) {
  Search *search = engine->search;
  double gain =
      compute_gain(search->baselines, search->selector->estimate, search->baselines->best);
  if (search->mode->is_single_step || gain <= engine->result_gain || budget_is_spent(search) ||
      !is_due(engine, &engine->result_time,
              engine->result_gain == 0 ? 0 : search->verifier->result_seconds / RESULT_SHARE))
    return true;
  engine->result_gain = gain;
  return publish_result(search->verifier, false, nullptr, error);
}

static bool is_finished(Engine *engine) {
  const Search *search = engine->search;
  return engine->runtime.is_stopping || budget_is_spent(engine->search) ||
         search->planner->needs_restart ||
         (search->planner->progress.done && schedule_is_done(search->sequences)) ||
         (search->mode->is_single_step && search->planner->progress.trial_count);
}

static bool add_baselines_if_due(Search *search, GError **error) {
  Baselines *baselines = search->baselines;
  if (baselines->has_built_deferred || !search_has_first_trial(search)) return true;
  const Program *earlier_best = baselines->best;
  if (!baselines_build_deferred(baselines, error)) return false;
  selector_update_best_baseline(search->selector);
  g_autofree char *text =
      g_strconcat("the baseline is now ", program_get_name(baselines->best), nullptr);
  report_control(search, "baselines", baselines->best == earlier_best ? "" : text,
                 search->runtime->is_paused);
  return true;
}

static bool run_step(Search *search, GError **error) {
  if (!search_has_first_trial(search))
    runtime_begin_stage(search->runtime, "compiling the first plan", 1);
  bool succeeded = search->mode->run_step(search->planner, error);
  runtime_end_stage(search->runtime);
  return succeeded && runtime_check_tools(search->runtime, error);
}

static bool run_main_loop(Engine *engine, GError **error) {
  Search *search = engine->search;
  for (;;) {
    apply_commands(engine, is_paused);
    if (!search->planner->needs_restart && !add_baselines_if_due(search, error)) return false;
    if (is_finished(engine)) break;
    if (!run_step(search, error)) return false;
    save_checkpoint_if_due(engine);
    report_front_if_due(engine);
    if (!search->planner->needs_restart && !publish_result_if_due(engine, error)) return false;
  }
  checkpoint_save(search);
  return true;
}

/* After a cancelled trial, the incumbent is profiled again, and the last checkpoint remains valid.
 */
static bool run_steps(Engine *engine, GError **error) {
  if (engine->options.shard_results)
    return merge_shard_results(engine->search, engine->options.shard_results, error);
  g_autoptr(GError) failure = nullptr;
  if (run_main_loop(engine, &failure)) return true;
  if (failure->code == ERROR_STOPPED) return incumbent_measure(engine->search->evaluator, error);
  g_propagate_error(error, g_steal_pointer(&failure));
  return false;
}

static void select_warm_start(Engine *engine) {
  const Context *context = engine->search->context;
  for (size_t i = 0; i < json_array_size(engine->options.warm_starts); i++) {
    const json_t *start = json_array_get(engine->options.warm_starts, i);
    if (!json_text_is(start, "compiler", context->catalog->name) ||
        json_true_at(start, "lto") != project_uses_lto(context->project))
      continue;
    recipe_free(engine->start_recipe);
    engine->start_recipe = recipe_parse(json_text_at(start, "recipe"), "", nullptr);
    runtime_report_notice(context->runtime, "info", "%s", json_text_at(start, "notice"));
  }
}

/* A stored recipe need not keep this search's constraints. */
static bool accepts_stored_result(const Search *search) {
  const Context *context = search->context;
  g_auto(GStrv) pins = pins_list(context->constraints.pins);
  return !*pins && !context->constraints.disabled && !context_shares_sequences(context) &&
         !context->settings->objectives->len && !search->mode->is_single_step &&
         !context->settings->shard;
}

static void announce_start(Engine *engine, const Recipe *recipe, bool resumes) {
  Search *search = engine->search;
  report_started(search, resumes);
  if (!search->context->settings->shard) report_audit(search);
  if (recipe && accepts_stored_result(search))
    engine->result_gain = publish_stored_result(search->verifier, search->planner, recipe, resumes);
}

/* The stored result is published first, because the populations take longer to compile. */
static bool resume_search(Engine *engine) {
  Search *search = engine->search;
  if (!engine->options.state || !checkpoint_restore_settings(search, engine->options.state))
    return false;
  announce_start(engine, search->planner->start_recipe, true);
  runtime_begin_stage(&engine->runtime, "restoring the search", 0);
  bool is_restored = checkpoint_restore(search, engine->options.state, engine->options.points);
  runtime_end_stage(&engine->runtime);
  return is_restored;
}

static bool start_search(Engine *engine, GError **error) {
  Search *search = engine->search;
  /* Shards must agree on the baselines, from which they derive their shares. */
  bool defers_baselines = !search->context->settings->shard && !engine->options.shard_results;
  if (!search_set_up(search, defers_baselines, error) ||
      !sharding_partition(search->tuned, search->sequences->algorithm->relative_to_unoptimized,
                          error))
    return false;
  select_warm_start(engine);
  if (engine->start_recipe && engine->start_recipe->compiler != search->context->compiler)
    runtime_report_notice(&engine->runtime, "info",
                          "The stored recipe is for another compiler, so it is not used.");
  else
    search->planner->start_recipe = g_steal_pointer(&engine->start_recipe);
  bool resumed = resume_search(engine);
  if (!runtime_check_cancellation(&engine->runtime, error) ||
      !runtime_check_tools(&engine->runtime, error))
    return false;
  engine->started = true;
  if (!resumed) announce_start(engine, search->planner->start_recipe, false);
  report_progress(search);
  if (resumed) return true;
  checkpoint_save(search);
  return engine->result_gain > 0 || publish_result(search->verifier, false, nullptr, error);
}

static const char *get_end_reason(const Engine *engine) {
  const Search *search = engine->search;
  if (engine->runtime.is_stopping) return "stopped by the user";
  if (engine->runtime.is_out_of_time) return "the time is up";
  if (engine->options.shard_results) return "the shards are merged";
  if (search->mode->end_reason) return search->mode->end_reason;
  if (!search->sequences->groups->len && search->planner->progress.done)
    return "there is nothing to tune";
  if (!search->planner->progress.done || !schedule_is_done(search->sequences))
    return "the time is up";
  return search->sequences->generation_limit ? "the generations are done" : "the gain has stalled";
}

static void report_end(Engine *engine, const GError *error) {
  const char *state = engine->runtime.is_stopping ? "stopped" : "finished";
  g_autofree char *message = error ? g_utf8_make_valid(error->message, -1) : nullptr;
  bool failed = error && !g_error_matches(error, PV_ERROR, ERROR_STOPPED);
  bool has_reason = !failed && (engine->search->verifier || engine->runtime.is_stopping);
  runtime_emit(engine->search->context->runtime, EVENT_ENDED,
               json_pack("{ss ss sb so*}", "state", failed ? "failed" : state, "reason",
                         has_reason ? get_end_reason(engine) : message, "usage",
                         g_error_matches(error, PV_ERROR, ERROR_USAGE), "missing_plugin",
                         g_error_matches(error, PV_ERROR, ERROR_NO_PLUGIN) && !engine->started
                             ? json_true()
                             : nullptr));
  engine->runtime.has_ended = true;
}

/* The emission is cached, so the final result does not repeat it. */
static bool repair_final_stack(Search *search, GError **error) {
  static const RepairLevel levels[] = {REPAIR_LARGE_FRAMES, REPAIR_EXCLUDE_GROWN,
                                       REPAIR_EXCLUDE_CHAIN};
  if (!repair_stack(search->planner, REPAIR_IMMEDIATELY, nullptr, error)) return false;
  for (guint i = 0; i < G_N_ELEMENTS(levels); i++) {
    if (!has_whole_program_stack(search->planner) || search->context->runtime->is_stopping) break;
    selector_update_weights(search->selector);
    g_autoptr(GPtrArray) violations = find_emitted_stack_violations(search->verifier, error);
    if (violations && !violations->len) break;
    if (!violations || !repair_emitted_stack(search->planner, violations, levels[i], error))
      return false;
  }
  return true;
}

static bool finish_search(Search *search, GError **error) {
  selector_update_weights(search->selector);
  if (!repair_final_stack(search, error)) return false;
  selector_update_weights(search->selector);
  return publish_result(search->verifier, true, nullptr, error);
}

static void run_task(Engine *engine, GError **error) {
  Search *search = engine->search;
  if (!search_set_up(search, false, error)) return;
  SearchServices services = {search->context,    search->baselines, search->tuned,
                             search->evaluator,  search->sequences, search->planner,
                             search->fingerprint};
  engine->options.task(&services, engine->options.task_data, error);
}

/* The clock keeps running. */
static void restart_search(Engine *engine) {
  Search *previous = engine->search;
  engine->started = false;
  engine->result_gain = 0;
  g_clear_pointer(&engine->options.state, g_bytes_unref);
  engine->search = search_new(previous->context->settings, &engine->runtime);
  search_free(previous);
}

static void run_search(Engine *engine, GError **error) {
  for (;; restart_search(engine)) {
    if (!start_search(engine, error) || !run_steps(engine, error)) return;
    if (!engine->search->planner->needs_restart || engine->runtime.is_stopping) break;
  }
  Search *search = engine->search;
  /* A stop that arrives from here on does not change how the search ended. */
  bool stopped = engine->runtime.is_stopping;
  sequence_cache_store(search->tuned);
  runtime_report_stage(search->context->runtime, "checking the result", 0, 0);
  if (finish_search(search, error)) {
    report_progress(search);
    report_front(search);
  }
  engine->runtime.is_stopping = stopped;
}

/* The last checked result stands. */
static void finish_at_limit(Engine *engine, GError **error) {
  Search *search = engine->search;
  g_clear_error(error);
  runtime_lift_limit(&engine->runtime);
  if (!search->verifier || !publish_last_result(search->verifier))
    (void)budget_report_short_time(search, error);
  else if (!search->verifier->result->tuned && !search->planner->progress.done)
    runtime_report_notice(&engine->runtime, "warning",
                          "--time ended before the first plan was checked, so nothing is tuned "
                          "yet. Continue with `phaseview resume --time %.0fs` or more.",
                          4 * engine->runtime.time);
}

static void *run(void *data) {
  Engine *engine = data;
  Runtime *runtime = &engine->runtime;
  runtime->scope = (WorkScope){.poll = track_time, .data = engine, .owner = g_thread_self()};
  current_work_scope = &runtime->scope;
  runtime->pool = pool_new(runtime->job_count, poll_engine, engine);
  g_autoptr(GError) error = nullptr;
  (engine->options.task ? run_task : run_search)(engine, &error);
  if (runtime->is_out_of_time) finish_at_limit(engine, &error);
  /* Any other error is a consequence of the tool failure. */
  if (engine->runtime.tool_failure) {
    g_clear_error(&error);
    (void)runtime_check_tools(&engine->runtime, &error);
  }
  runtime_lift_limit(runtime);
  report_end(engine, error);
  if (!error) apply_commands(engine, is_lingering);
  pool_free(engine->runtime.pool);
  search_free(g_steal_pointer(&engine->search));
  return nullptr;
}

Engine *engine_start(const EngineOptions *options) {
  Engine *engine = g_new0(Engine, 1);
  pthread_mutex_init(&engine->lock, nullptr);
  pthread_cond_init(&engine->arrived, nullptr);
  engine->options = *options;
  engine->options.state = options->state ? g_bytes_ref(options->state) : nullptr;
  engine->options.points = json_incref(options->points);
  engine->options.warm_starts = json_deep_copy(options->warm_starts);
  engine->options.shard_results =
      options->shard_results ? g_ptr_array_ref(options->shard_results) : nullptr;
  guint job_count = MIN(settings_jobs(options->settings), JOBS_MAX);
  engine->runtime = (Runtime){
      .job_count = job_count,
      .sink = options->sink,
      .sink_data = options->data,
      .clock_reading = g_get_monotonic_time(),
      .deadline = options->shard_results || options->task ? 0 : options->settings->seconds,
      .extends_deadline = options->more_time};
  engine->search = search_new(options->settings, &engine->runtime);
  if (options->start_recipe)
    engine->start_recipe = recipe_parse(options->start_recipe, "", nullptr);
  pthread_create(&engine->thread, nullptr, run, engine);
  return engine;
}

void engine_send(Engine *engine, json_t *command) {
  pthread_mutex_lock(&engine->lock);
  g_queue_push_tail(&engine->commands, command);
  pthread_cond_signal(&engine->arrived);
  pthread_mutex_unlock(&engine->lock);
}

static void free_command(void *command) { json_decref(command); }

void engine_finish(Engine *engine) {
  engine_send(engine, json_pack("{ss}", "command", "quit"));
  pthread_join(engine->thread, nullptr);
  g_queue_clear_full(&engine->commands, free_command);
  g_queue_clear_full(&engine->deferred, free_command);
  g_bytes_unref(engine->options.state);
  json_decref(engine->options.points);
  g_clear_pointer(&engine->options.shard_results, g_ptr_array_unref);
  g_clear_pointer(&engine->start_recipe, recipe_free);
  json_decref(engine->options.warm_starts);
  if (engine->runtime.tool_failure) g_error_free(engine->runtime.tool_failure);
  g_free(engine);
}
