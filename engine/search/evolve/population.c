#include "engine/search/evolve/population.h"

#include "engine/search/evolve/deferred_runs.h"
#include "engine/search/program/candidate.h"
#include "engine/search/program/function_state.h"
#include "engine/search/program/pareto.h"
#include "engine/search/program/sharding.h"

#include <xxhash.h>

Group *group_new(const SequenceSearch *sequences, GPtrArray *states) {
  const FunctionState *first = states->pdata[0];
  g_autofree char *name =
      g_strjoin(":", first->source->name, first->function_module->name, nullptr);
  Group *group = g_new0(Group, 1);
  *group = (Group){.catalog = sequences->context->catalog,
                   .states = g_ptr_array_ref(states),
                   .population = g_array_new(false, false, sizeof(Chromosome)),
                   .open = g_array_new(false, false, sizeof(Chromosome)),
                   .candidates = OWNING_ARRAY(candidate_unref),
                   .deferred = OWNING_ARRAY(candidate_unref),
                   .injected = g_array_new(false, false, sizeof(Sequence))};
  FOR_EACH (FunctionState, state, states) {
    group->state.generation = MAX(group->state.generation, state->generation);
  }
  group->state.random = XXH3_64bits_withSeed(
      name, strlen(name), sequences->seed + ((guint64)group->state.generation << 32));
  return group;
}

static bool is_same_group(const SequenceSearch *sequences, const FunctionState *a,
                          const FunctionState *b) {
  return sequences->context->constraints.granularity == GRANULARITY_PROGRAM ||
         (sequences->context->constraints.granularity == GRANULARITY_FILE &&
          a->source == b->source);
}

void form_groups(SequenceSearch *sequences) {
  g_autoptr(GPtrArray) sets = OWNING_ARRAY(g_ptr_array_unref);
  GPtrArray *set = nullptr;
  FOR_EACH (FunctionState, state, sequences->tuned->states) {
    if (!state_is_tuned(state) || !sharding_owns_function(state)) continue;
    if (!set || !is_same_group(sequences, set->pdata[0], state))
      g_ptr_array_add(sets, set = OWNING_ARRAY(state_unref));
    g_ptr_array_add(set, state_ref(state));
  }
  g_autoptr(GPtrArray) old = sequences->groups;
  g_autoptr(GHashTable) by_first = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (Group, group, old) {
    g_hash_table_insert(by_first, group->states->pdata[0], group_at);
  }
  sequences->groups = OWNING_ARRAY(group_free);
  FOR_EACH (GPtrArray, states, sets) {
    Group **existing = g_hash_table_lookup(by_first, states->pdata[0]);
    bool same = existing && (*existing)->states->len == states->len &&
                memcmp((void *)(*existing)->states->pdata, (void *)states->pdata,
                       states->len * sizeof(void *)) == 0;
    g_ptr_array_add(sequences->groups,
                    same ? g_steal_pointer(existing) : group_new(sequences, states));
  }
}

Group *find_group(const SequenceSearch *sequences, const FunctionState *state) {
  FOR_EACH (Group, group, sequences->groups) {
    if (g_ptr_array_find(group->states, state, nullptr)) return group;
  }
  return nullptr;
}

void group_breed(SequenceSearch *sequences, Group *group) {
  FOR_EACH (FunctionState, state, group->states) {
    state_trim_tables(state);
  }
  group_sort(group, group->population);
  sequences->algorithm->breed_generation(sequences, group);
  FOR_ELEMENTS (Sequence, sequence, group->injected) {
    group_add(group, sequence, ORIGIN_USER);
  }
  g_array_set_size(group->injected, 0);

  /* Pins that cover the whole group apply to its chromosomes; the others apply only to
   * candidates. */
  const FunctionState *first = group->states->pdata[0],
                      *last = group->states->pdata[group->states->len - 1];
  FOR_ELEMENTS (Chromosome, chromosome, group->open) {
    features_enforce(sequences->context->constraints.disabled, &chromosome->sequence);
    pins_enforce(sequences->context->constraints.pins,
                 first->source == last->source ? first->source->name : "",
                 first == last ? first->function_module->name : "", &chromosome->sequence);
  }
}

void group_propose(SequenceSearch *sequences, Group *group, GPtrArray *all) {
  FOR_ELEMENTS (Chromosome, chromosome, group->open) {
    FOR_EACH (FunctionState, state, group->states) {
      Candidate *candidate = candidate_new(sequences->context, state, &chromosome->sequence);
      g_ptr_array_add(group->candidates, candidate);
      g_ptr_array_add(all, candidate);
    }
  }
}

static void sum_candidates(const SequenceSearch *sequences, Chromosome *chromosome,
                           Candidate **candidates, guint count) {
  for (guint i = 0; i < count; i++) {
    const Candidate *candidate = candidates[i];
    chromosome->outcome = MAX(chromosome->outcome, candidate->outcome);
    chromosome->failed |= candidate_has_failed(candidate);
    if (candidate_has_failed(candidate)) continue;
    /* Until its run, code without a price is assumed to be slow. */
    bool is_unpriced = sequences->defers_runs && !candidate_has_price(candidate);
    chromosome_add_candidate(chromosome, candidate,
                             candidate_get_cycles(candidate) * (is_unpriced ? SPEEDUP_MAX : 1));
  }
}

/* Functions that share a sequence adopt it together or not at all. The first measured chromosome
 * always replaces their individual seeds. */
static void choose_together(Group *group, Candidate **candidates) {
  double cost = 0;
  bool first = true;
  for (guint i = 0; i < group->states->len; i++) {
    if (!candidates[i]->measurement || candidates[i]->measurement->status != MEASUREMENT_MEASURED)
      return;
    cost += candidate_get_cost(candidates[i], candidates[i]->state->weights);
    first &= !candidates[i]->state->is_searched;
  }
  if (!first && cost >= group_get_cost(group)) return;
  for (guint i = 0; i < group->states->len; i++) {
    state_choose_candidate(candidates[i]->state, candidates[i]);
    candidates[i]->state->is_searched = true;
  }
}

static void close_generation(SequenceSearch *sequences, Group *group) {
  double before = group->population->len ? g_array_index(group->population, Chromosome, 0).fitness
                                         : group_get_cost(group);
  Candidate **candidates = (Candidate **)group->candidates->pdata;
  FOR_ELEMENTS (Chromosome, chromosome, group->open) {
    sum_candidates(sequences, chromosome, candidates, group->states->len);
    if (context_shares_sequences(sequences->context)) choose_together(group, candidates);
    candidates += group->states->len;
  }
  group_sort(group, group->open);
  double gain = fmax(before - g_array_index(group->open, Chromosome, 0).fitness, 0);
  if (!isfinite(gain)) gain = 0;
  group->state.generation++;
  group->state.stalled = gain > 0 ? 0 : group->state.stalled + 1;
  group->state.recent_gain += (gain - group->state.recent_gain) / 4;
  FOR_EACH (FunctionState, state, group->states) {
    state->generation = group->state.generation;
    state->is_searched |= !context_shares_sequences(sequences->context);
  }
  if (sequences->observer) sequences->observer(group, gain > 0, sequences->observer_data);
  sequences->algorithm->select_survivors(sequences, group);
  g_array_set_size(group->open, 0);
  g_ptr_array_set_size(group->candidates, 0);
}

void group_settle(SequenceSearch *sequences, Group *group) {
  if (!group->open->len) return;
  FOR_EACH (Candidate, candidate, group->candidates) {
    pareto_insert(sequences->context, candidate);
  }
  FOR_EACH (FunctionState, state, group->states) {
    if (!context_shares_sequences(sequences->context))
      state_choose_candidate(state, pareto_find_cheapest(state, state->weights));
  }
  if (sequences->defers_runs) deferred_runs_add_candidates(sequences, group);
  FOR_EACH (Candidate, candidate, group->candidates) {
    if (!sequences->defers_runs && candidate_needs_run(sequences->context, candidate)) return;
  }
  close_generation(sequences, group);
}
