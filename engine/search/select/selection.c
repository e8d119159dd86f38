#include "engine/search/select/selection.h"

#include "engine/search/context/objective.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/pareto.h"

/* Selects for size, and overrides the objectives of single files and functions. */
static const double WEIGHT_SIZE_ONLY = 2;

/* For the bytes that its own objective may add to a function's smallest code. */
static constexpr guint GROWTH_UNLIMITED = G_MAXUINT;

static double resolve_weight(double weight_override, double weight) {
  return weight_override < 0 || weight == WEIGHT_SIZE_ONLY ? weight : weight_override;
}

static CostWeights get_function_weights(ProgramMetrics reference, double weight,
                                        double weight_override) {
  return compute_function_weights(reference, weight,
                                  weight == WEIGHT_SIZE_ONLY ? -1 : weight_override);
}

static double get_module_weight(const TunedProgram *tuned, const ModuleState *module,
                                double otherwise) {
  return resolve_weight(project_weight(tuned->context->project, module->first_source, ""),
                        otherwise);
}

double planned_module_get_cost(const TunedProgram *tuned, const ModuleState *module,
                               const PlannedModule *planned) {
  CostWeights weights = objective_get_weights(tuned->context, get_module_weight(tuned, module, -1));
  double cost =
      (weights.byte * planned->residual_bytes) + (weights.cycle * planned->residual_cycles);
  FOR_EACH (FunctionState, state, planned->states) {
    if (state->is_live) cost += candidate_get_cost_without_stack(state->chosen, state->weights);
  }
  return cost;
}

typedef struct {
  double bytes, cycles, cost;
} CostSum;

/* Per-function objectives apply to the functions of a baseline build too. */
static CostSum sum_baseline_cost(const TunedProgram *tuned, const ModuleState *module,
                                 const Program *build, ProgramMetrics reference, double weight) {
  const ProgramModule *measured = &build->modules[module->index];
  CostWeights weights = compute_cost_weights(reference, get_module_weight(tuned, module, weight));
  CostSum sum = {(double)(measured->code + measured->constants),
                 (double)(measured->cycles + measured->misalignment_cycles), 0};
  sum.cost = (weights.byte * sum.bytes) + (weights.cycle * sum.cycles);
  if (!tuned->context->settings->objectives->len || weight == WEIGHT_SIZE_ONLY) return sum;
  FOR_ELEMENTS (FunctionMetrics, metrics, measured->functions) {
    double weight_override = module_get_function_weight(module, metrics->name);
    if (weight_override < 0) continue;
    sum.cost += cost_weights_apply(get_function_weights(reference, weight, weight_override),
                                   metrics->bytes, (double)metrics->cycles) -
                cost_weights_apply(weights, metrics->bytes, (double)metrics->cycles);
  }
  return sum;
}

/* Whether the build's object references only `known_symbols`. */
static bool needs_known_symbols(const TunedProgram *tuned, const Program *build,
                                const ModuleState *module) {
  FOR_EACH (char, name, build->modules[module->index].contents->undefined) {
    if (!g_hash_table_contains(tuned->baselines->known_symbols, name)) return false;
  }
  return true;
}

const Program *find_cheapest_build(const TunedProgram *tuned, const ModuleState *module,
                                   ProgramMetrics reference, double weight, double cost_floor) {
  const Program *best = tuned->baselines->user_build;
  if (module->keeps_user_level) return best;
  FOR_EACH (Program, build, tuned->baselines->builds) {
    double cost = sum_baseline_cost(tuned, module, build, reference, weight).cost;
    if (cost > cost_floor &&
        cost < sum_baseline_cost(tuned, module, best, reference, weight).cost &&
        needs_known_symbols(tuned, build, module))
      best = build;
  }
  return best;
}

const Program *selection_find_next_build(const TunedProgram *tuned, const ModuleState *module,
                                         const Selection *selection) {
  const Program *current = selection->baseline[module->index];
  double tuned_cost = tuned->planned[module->index] && !module->verification_failed
                          ? planned_module_get_cost(tuned, module, tuned->planned[module->index])
                          : INFINITY;
  double weight = tuned->context->objective.working_weight;
  double cost_floor = current ? sum_baseline_cost(tuned, module, current,
                                                  tuned->context->objective.cost_reference, weight)
                                    .cost
                              : tuned_cost;
  const Program *next = find_cheapest_build(tuned, module, tuned->context->objective.cost_reference,
                                            weight, cost_floor);
  return current && cost_floor <= tuned_cost &&
                 tuned_cost < sum_baseline_cost(tuned, module, next,
                                                tuned->context->objective.cost_reference, weight)
                                  .cost
             ? nullptr
             : next;
}

/* The cheapest candidate of those that exceed the front's smallest by at most `growth_limit`. */
static Candidate *find_cheapest_within(const FunctionState *state, CostWeights weights,
                                       guint growth_limit) {
  Candidate *smallest = pareto_find_cheapest(state, (CostWeights){.byte = 1}), *best = smallest;
  FOR_EACH (Candidate, candidate, state->front) {
    if (!candidate_has_failed(candidate) && !candidate_has_failed(smallest) &&
        candidate->measurement->bytes - smallest->measurement->bytes <= growth_limit &&
        candidate_get_cost(candidate, weights) < candidate_get_cost(best, weights))
      best = candidate;
  }
  return best;
}

static Candidate *choose_candidate(const Context *context, const FunctionState *state,
                                   CostWeights weights, guint growth_limit) {
  if (context_shares_sequences(context) && !candidate_has_failed(state->chosen))
    return state->chosen;
  return state->weight >= 0 && growth_limit != GROWTH_UNLIMITED
             ? find_cheapest_within(state, weights, growth_limit)
             : pareto_find_cheapest(state, weights);
}

static CostSum choose_candidates(const TunedProgram *tuned, const ModuleState *module,
                                 Selection *selection, guint growth_limit, bool *pinned) {
  const PlannedModule *planned = tuned->planned[module->index];
  CostWeights weights =
      compute_cost_weights(selection->metrics, get_module_weight(tuned, module, selection->weight));
  CostSum sum = {planned->residual_bytes, planned->residual_cycles, 0};
  sum.cost = (weights.byte * sum.bytes) + (weights.cycle * sum.cycles);
  FOR_EACH (FunctionState, state, planned->states) {
    weights = get_function_weights(selection->metrics, selection->weight, state->weight);
    Candidate *candidate = choose_candidate(tuned->context, state, weights, growth_limit);
    selection_choose(selection, candidate);
    if (!state->is_live) continue;
    *pinned |= state_is_tuned(state) && state_is_pinned(tuned->context, state);
    sum.bytes += candidate->measurement->bytes;
    sum.cycles += candidate_get_cycles(candidate);
    sum.cost += candidate_get_cost_without_stack(candidate, weights);
  }
  return sum;
}

/* Costs outside the modules, such as libraries and cache misses, are taken from the best
 * baseline. */
static void choose_modules(const TunedProgram *tuned, Selection *selection, guint growth_limit) {
  double build_weight = growth_limit == GROWTH_UNLIMITED ? selection->weight : WEIGHT_SIZE_ONLY;
  double bytes = 0, cycles = 0;
  selection->pinned = false;
  FOR_EACH (ModuleState, module, tuned->modules) {
    const Program *build =
        find_cheapest_build(tuned, module, selection->metrics, build_weight, -INFINITY);
    CostSum sum = sum_baseline_cost(tuned, module, build, selection->metrics, selection->weight);
    bool pinned = false;
    if (tuned->planned[module->index] && !module->verification_failed) {
      CostSum tuned_sum = choose_candidates(tuned, module, selection, growth_limit, &pinned);
      if (tuned_sum.cost < sum.cost || (pinned && isfinite(tuned_sum.cost)))
        sum = tuned_sum, build = nullptr;
    }
    selection->pinned |= pinned;
    selection->baseline[module->index] = build;
    const ProgramModule *baseline = &tuned->baselines->best->modules[module->index];
    bytes += sum.bytes - (double)(baseline->code + baseline->constants);
    cycles += sum.cycles - (double)(baseline->cycles + baseline->misalignment_cycles);
  }
  ProgramMetrics baseline = program_get_metrics(tuned->baselines, tuned->baselines->best);
  selection->metrics = (ProgramMetrics){llround(fmax((double)baseline.bytes + bytes, 0)),
                                        llround(fmax((double)baseline.cycles + cycles, 0)),
                                        llround(fmax((double)baseline.flash + bytes, 0))};
}

Selection *selection_new(const TunedProgram *tuned, double weight, ProgramMetrics metrics) {
  Selection *selection = g_new(Selection, 1);
  *selection = (Selection){
      weight, g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)candidate_unref),
      g_new0(const Program *, tuned->modules->len), metrics, false};
  return selection;
}

void selection_choose(Selection *selection, Candidate *candidate) {
  g_hash_table_insert(selection->candidates, candidate->state, candidate_ref(candidate));
}

static Selection *select_with_growth_limit(const TunedProgram *tuned, double weight,
                                           guint growth_limit) {
  Selection *selection = selection_new(tuned, weight, tuned->context->objective.cost_reference);
  for (guint round = 0; round < 2; round++) choose_modules(tuned, selection, growth_limit);
  selection->is_smallest =
      weight == WEIGHT_SIZE_ONLY || (weight == 1 && !tuned->context->settings->objectives->len);
  selection->weight = fmin(weight, 1);
  return selection;
}

Selection *select_at_weight(const TunedProgram *tuned, double weight) {
  return select_with_growth_limit(tuned, weight, GROWTH_UNLIMITED);
}

/* Everything else is as small as possible. The functions that have their own objective get the
 * largest common growth limit, below `excessive_growth`, under which the program fits. */
static Selection *limit_function_growth(const TunedProgram *tuned, guint64 max_bytes,
                                        guint excessive_growth) {
  Selection *fitting = select_at_weight(tuned, WEIGHT_SIZE_ONLY);
  if (fitting->metrics.flash > max_bytes) return fitting;
  for (guint low = 0, high = excessive_growth; low < high;) {
    guint middle = low + ((high - low) / 2);
    Selection *selection = select_with_growth_limit(tuned, 1, middle);
    bool fits = selection->metrics.flash <= max_bytes;
    selection_free(fits ? fitting : selection);
    if (fits)
      fitting = selection, low = middle + 1;
    else
      high = middle;
  }
  return fitting;
}

Selection *select_within_limit(const TunedProgram *tuned, double weight, guint64 max_bytes) {
  g_autoptr(Selection) requested = select_at_weight(tuned, weight);
  if (!max_bytes || requested->metrics.flash <= max_bytes) return g_steal_pointer(&requested);
  Selection *fitting = select_at_weight(tuned, 1);
  if (fitting->metrics.flash > max_bytes && tuned->context->settings->objectives->len) {
    guint excessive_growth = MIN(fitting->metrics.flash, G_MAXINT);
    selection_free(fitting);
    return limit_function_growth(tuned, max_bytes, excessive_growth);
  }
  double low = weight;
  for (guint round = 0; round < 12 && fitting->metrics.flash <= max_bytes; round++) {
    Selection *middle = select_at_weight(tuned, (low + fitting->weight) / 2);
    bool fits = middle->metrics.flash <= max_bytes;
    if (!fits) low = middle->weight;
    selection_free(fits ? fitting : middle);
    if (fits) fitting = middle;
  }
  return fitting;
}

void selection_free(Selection *selection) {
  if (!selection) return;
  g_hash_table_unref(selection->candidates);
  g_free((void *)selection->baseline);
  g_free(selection);
}

Selection *select_baseline(const TunedProgram *tuned, const Program *build) {
  Selection *selection = selection_new(tuned, tuned->context->objective.weight,
                                       program_get_metrics(tuned->baselines, build));
  for (guint i = 0; i < tuned->modules->len; i++) selection->baseline[i] = build;
  return selection;
}
