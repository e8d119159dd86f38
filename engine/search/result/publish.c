/* The best selection is emitted as `phaseview cc` would emit it, then linked, run and checked. The
 * result reports that measurement, never a sum of estimates. */
#include "engine/search/result/publish.h"

#include "engine/search/baseline/stack_rule.h"
#include "engine/search/context/objective.h"
#include "engine/search/result/emission.h"
#include "engine/search/result/isolate.h"
#include "engine/search/result/reduction.h"
#include "engine/search/result/stored.h"
#include "engine/search/result/summary.h"
#include "engine/search/result/test_isolation.h"
#include "engine/search/select/frames.h"
#include "engine/search/select/stack.h"

enum { ATTEMPTS_MAX = 8, FRAME_RETRIES_MAX = 6 };

/* If instruction fetch stalls exceed this share of the cycles, a selection at COMPACT_WEIGHT may be
 * faster. */
static const double FETCH_SHARE_MAX = 0.01, COMPACT_WEIGHT = 0.2;

/* Other selections are compared only if one takes at most this share of --time. */
static const double ALTERNATIVE_SHARE = 0.04;

/* A function's final code can differ from the search's, because the compiler then knows which
 * registers its callees preserve. So frames are repaired again in the emitted program, as far as
 * other candidates help. `program` is left null if it fails its check. */
static bool emit_with_repaired_frames(Verifier *verifier, Selection *selection, Program **program,
                                      GError **error) {
  g_autoptr(GHashTable) rejected = g_hash_table_new(nullptr, nullptr);
  for (guint retry_count = 0;; retry_count++) {
    if (!stack_repair_selection(verifier->evaluator, selection, error)) return false;
    g_autoptr(Program) emitted = emit_selection(verifier, selection, nullptr);
    if (!emitted) return true;
    g_autoptr(GPtrArray) violations = stack_find_violations(verifier->baselines, emitted);
    bool may_retry = violations->len && retry_count < FRAME_RETRIES_MAX;
    if (may_retry && frames_replace_mismeasured(verifier->tuned, selection, violations, rejected))
      continue;
    bool changed = false;
    if (may_retry &&
        !frames_shrink_once(verifier->evaluator, selection, violations, &changed, error))
      return false;
    if (changed) continue;
    *program = g_steal_pointer(&emitted);
    return true;
  }
}

/* As emit_with_repaired_frames; modules whose violations remain are reverted. */
static bool emit_within_stack_limit(Verifier *verifier, Selection *selection, Program **program,
                                    GError **error) {
  for (guint attempt = 1;; attempt++) {
    if (!emit_with_repaired_frames(verifier, selection, program, error)) return false;
    if (!*program || attempt == ATTEMPTS_MAX) return true;
    g_autoptr(GPtrArray) violations = stack_find_violations(verifier->baselines, *program);
    if (!stack_revert_modules(verifier->tuned, selection, violations)) return true;
    g_clear_pointer(program, program_free);
  }
}

GPtrArray *find_emitted_stack_violations(Verifier *verifier, GError **error) {
  g_autoptr(Selection) selection =
      select_within_limit(verifier->tuned, objective_get_search_weight(verifier->context),
                          verifier->context->objective.max_bytes);
  g_autoptr(Program) program = nullptr;
  if (!emit_with_repaired_frames(verifier, selection, &program, error)) return nullptr;
  return program ? stack_find_violations(verifier->baselines, program) : g_ptr_array_new();
}

/* Leaves `result` empty if no tuned program passes its check. */
static bool verify_best(Verifier *verifier, double weight, Result *result, GError **error) {
  guint64 limit = verifier->context->objective.max_bytes;
  for (guint attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    g_autoptr(Selection) selection = select_within_limit(verifier->tuned, weight, limit);
    g_autoptr(Program) program = nullptr;
    if (!emit_within_stack_limit(verifier, selection, &program, error)) return false;
    if (!program) {
      isolate_failure(verifier, selection);
      if (!runtime_check_tools(verifier->context->runtime, error)) return false;
      continue;
    }
    guint64 flash = program_get_metrics(verifier->baselines, program).flash;
    bool smallest = selection->is_smallest;
    result_clear(result);
    *result =
        (Result){.selection = g_steal_pointer(&selection), .tuned = g_steal_pointer(&program)};
    if (!limit || flash <= verifier->context->objective.max_bytes || smallest) break;
    /* The flash estimate was too low, so the limit is reduced by the excess. */
    guint64 aimed = MIN(limit, result->selection->metrics.flash);
    limit = aimed - MIN(aimed - 1, (flash - verifier->context->objective.max_bytes) << attempt);
  }
  return true;
}

static bool satisfies_stack_limit(const Verifier *verifier, const Program *program) {
  g_autoptr(GPtrArray) violations = stack_find_violations(verifier->baselines, program);
  return violations->len == 0;
}

/* Additional library code in `program` counts towards its bytes. */
static bool is_better(const Verifier *verifier, const Program *program, const Program *other) {
  ProgramMetrics metrics = program_get_metrics(verifier->baselines, program),
                 other_metrics = program_get_metrics(verifier->baselines, other);
  if (metrics.flash + other_metrics.bytes > other_metrics.flash + metrics.bytes)
    metrics.bytes = metrics.flash + other_metrics.bytes - other_metrics.flash;
  return objective_prefers(verifier->context, metrics, other_metrics);
}

static bool verify_alternative(Verifier *verifier, double weight, Result *result, GError **error) {
  g_auto(Result) other = {0};
  if (!verify_best(verifier, weight, &other, error)) return false;
  if (other.tuned && satisfies_stack_limit(verifier, other.tuned) &&
      (!satisfies_stack_limit(verifier, result->tuned) ||
       is_better(verifier, other.tuned, result->tuned))) {
    result_clear(result);
    *result = other;
    other = (Result){0};
  }
  return true;
}

/* Function measurements ignore caches, so for speed several selections are compared by whole
 * runs. */
static bool verify_weights(Verifier *verifier, Result *result, GError **error) {
  double weight = objective_get_search_weight(verifier->context);
  Runtime *runtime = verifier->context->runtime;
  double start = runtime_get_time(runtime);
  if (!verify_best(verifier, weight, result, error)) return false;
  bool is_too_slow =
      runtime->deadline &&
      runtime_get_time(runtime) - start >
          ALTERNATIVE_SHARE * fmax(verifier->context->settings->seconds, SETUP_SECONDS_MIN);
  if (!result->tuned || weight == verifier->context->objective.weight || is_too_slow) return true;
  const CpuCost *cpu_price = &result->tuned->profile->price;
  bool is_fetch_bound =
      (double)cpu_price->stalls[STALL_FETCH] > FETCH_SHARE_MAX * (double)cpu_price->cycles;
  return verify_alternative(verifier, verifier->context->objective.weight, result, error) &&
         (!is_fetch_bound || verify_alternative(verifier, COMPACT_WEIGHT, result, error));
}

/* Whether `program` exceeds a flash limit that the user's build keeps: --max-bytes or, if size is
 * the only objective and there is no pin, the flash of that build itself. */
static bool regresses_flash(const Verifier *verifier, const Program *program, bool is_pinned) {
  const Context *context = verifier->context;
  guint64 flash = program_get_metrics(verifier->baselines, program).flash,
          user_flash =
              program_get_metrics(verifier->baselines, verifier->baselines->user_build).flash;
  if (context->objective.weight == 1 && !context->settings->objectives->len && !is_pinned)
    return flash > user_flash;
  return user_flash <= context->objective.max_bytes && flash > context->objective.max_bytes;
}

static bool is_acceptable(const Verifier *verifier, const Program *program, bool is_pinned) {
  return !program->fails_test && !regresses_flash(verifier, program, is_pinned) &&
         satisfies_stack_limit(verifier, program);
}

/* The best baseline build that satisfies the stack rule and the flash limit. */
static const Program *find_acceptable_baseline(const Verifier *verifier) {
  if (is_acceptable(verifier, verifier->baselines->best, false)) return verifier->baselines->best;
  const Program *best = verifier->baselines->user_build;
  FOR_EACH (Program, build, verifier->baselines->builds) {
    if (is_better(verifier, build, best) && is_acceptable(verifier, build, false)) best = build;
  }
  return best;
}

static bool beats_baseline(const Verifier *verifier, const Program *tuned,
                           const Program *baseline) {
  /* With per-function objectives, the program's score is not the only criterion. */
  return is_better(verifier, tuned, baseline) ||
         (verifier->context->settings->objectives->len &&
          (!verifier->context->objective.max_bytes ||
           program_get_metrics(verifier->baselines, tuned).flash <=
               verifier->context->objective.max_bytes));
}

/* A later selection can measure worse, because its estimate ignores caches and stack repair. Under
 * a generation limit it is used anyway, since the timing of earlier results is not reproducible. */
static bool earlier_is_better(const Verifier *verifier, const Result *result) {
  const Result *earlier = verifier->result;
  return earlier->tuned && !earlier->is_provisional && !verifier->sequences->generation_limit &&
         earlier->revision == verifier->context->constraints.revision &&
         !verifier->context->settings->objectives->len &&
         is_better(verifier, earlier->tuned, result->tuned ? result->tuned : result->baseline);
}

/* The best tuned program, or else the best baseline build. */
static bool choose_result(Verifier *verifier, Result *result, GError **error) {
  if (verifier->tuned->states->len && !verify_weights(verifier, result, error)) return false;
  if (!runtime_check_tools(verifier->context->runtime, error)) return false;
  const Program *baseline = find_acceptable_baseline(verifier);
  bool is_pinned = result->tuned && result->selection->pinned;
  if (!result->tuned || !is_acceptable(verifier, result->tuned, is_pinned) ||
      !(is_pinned || beats_baseline(verifier, result->tuned, baseline))) {
    bool drops_pins = is_pinned && regresses_flash(verifier, result->tuned, true);
    result_clear(result);
    *result = (Result){.selection = select_baseline(verifier->tuned, baseline),
                       .baseline = baseline,
                       .drops_pins = drops_pins};
  }
  return true;
}

/* Each failure of --test rules out a baseline build or restricts a module. The user's build has
 * passed, so the loop ends. */
static bool choose_tested_result(Verifier *verifier, Result *result, GError **error) {
  while (choose_result(verifier, result, error)) {
    if (image_test_check_program(verifier->test, result->tuned ?: result->baseline)) return true;
    if (!image_test_check_environment(verifier->test, error) ||
        (result->tuned && !isolate_test_failure(verifier, result->selection, error)))
      return false;
    FOR_EACH (Program, build, verifier->baselines->builds) {
      build->fails_test |= build == result->baseline;
    }
    result_clear(result);
    *result = (Result){};
  }
  return false;
}

/* Baselines may have been added since the result's check. One that violates the stack rule is the
 * comparison only if the result beats it. */
static void update_comparison(const Verifier *verifier, Result *result) {
  const Program *best = verifier->baselines->best;
  bool is_ahead = result->tuned && is_better(verifier, result->tuned, best);
  result->comparison_build = is_ahead ? best : result->baseline ?: find_acceptable_baseline(verifier);
}

static void report_last_result(Verifier *verifier, bool final, json_t *token) {
  Result *result = verifier->result;
  if (final) runtime_lift_limit(verifier->context->runtime);
  verifier->has_final_result |= final;
  update_comparison(verifier, result);
  g_autoptr(TunedProgram) configuration =
      tuned_program_derive(verifier->tuned, (PlannedModule **)result->planned_modules->pdata);
  Verifier derived = *verifier;
  derived.tuned = configuration;
  result_clear_description(result);
  result_describe(&derived, result);
  result_report(verifier, result, final, token);
}

/* Takes over the members of `result`. */
static void adopt_result(Verifier *verifier, Result *result) {
  update_comparison(verifier, result);
  result->revision = verifier->context->constraints.revision;
  result_retain_plans(result, verifier->tuned);
  result_clear(verifier->result);
  *verifier->result = *result;
  *result = (Result){};
}

double publish_stored_result(Verifier *verifier, const PlanSearch *planner, const Recipe *recipe,
                             bool is_current) {
  double start = runtime_get_time(verifier->context->runtime);
  g_auto(Result) result = {.is_provisional = !is_current};
  build_stored_result(verifier, planner, recipe, &result);
  if (!result.tuned || !is_acceptable(verifier, result.tuned, false) ||
      !is_better(verifier, result.tuned, find_acceptable_baseline(verifier)) ||
      !image_test_check_program(verifier->test, result.tuned))
    return 0;
  adopt_result(verifier, &result);
  report_last_result(verifier, false, nullptr);
  const Result *adopted = verifier->result;
  verifier->result_seconds =
      fmax(verifier->result_seconds, runtime_get_time(verifier->context->runtime) - start);
  return compute_gain(verifier->baselines, program_get_metrics(verifier->baselines, adopted->tuned),
                      adopted->comparison_build);
}

/* The result keeps its description, since an interrupted check may have changed the modules. */
bool publish_last_result(Verifier *verifier) {
  if (!verifier->result->recipe) return false;
  update_comparison(verifier, verifier->result);
  if (!verifier->has_final_result) result_report(verifier, verifier->result, true, nullptr);
  return true;
}

bool publish_result(Verifier *verifier, bool final, json_t *token, GError **error) {
  double start = runtime_get_time(verifier->context->runtime);
  g_auto(Result) result = {0};
  if (!choose_tested_result(verifier, &result, error)) return false;
  if (!earlier_is_better(verifier, &result)) adopt_result(verifier, &result);
  double reduction_start = runtime_get_time(verifier->context->runtime);
  if (final || token || verifier->context->runtime->has_ended) reduce_result(verifier, final);
  start += runtime_get_time(verifier->context->runtime) - reduction_start;
  report_last_result(verifier, final, token);
  if (verifier->tuned->states->len)
    verifier->result_seconds = runtime_get_time(verifier->context->runtime) - start;
  return true;
}
