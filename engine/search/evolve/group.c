#include "engine/search/evolve/group.h"

#include "engine/search/program/candidate.h"
#include "engine/search/program/function_state.h"

void group_free(Group *group) {
  if (!group) return;
  g_ptr_array_unref(group->candidates);
  g_ptr_array_unref(group->deferred);
  g_array_unref(group->population);
  g_array_unref(group->open);
  g_array_unref(group->injected);
  g_ptr_array_unref(group->states);
  g_free(group);
}

Chromosome *group_add(Group *group, const Sequence *sequence, Origin origin) {
  g_array_append_vals(group->open, &(Chromosome){.sequence = *sequence, .origin = origin}, 1);
  return &g_array_index(group->open, Chromosome, group->open->len - 1);
}

void chromosome_add_candidate(Chromosome *chromosome, const Candidate *candidate, double cycles) {
  for (guint word = 0; word < G_N_ELEMENTS(candidate->active.words); word++)
    chromosome->active.words[word] |= candidate->active.words[word];
  chromosome->code = (chromosome->code * 31) + candidate->measurement->code;
  chromosome->bytes += candidate->measurement->bytes;
  chromosome->cycles += cycles;
  chromosome->stack += candidate->measurement->stack * candidate->state->function->stack_multiplier;
}

static int compare_fitness(const void *a, const void *b) {
  return COMPARE(((const Chromosome *)a)->fitness, ((const Chromosome *)b)->fitness);
}

void group_sort(const Group *group, GArray *chromosomes) {
  const FunctionState *first = group->states->pdata[0];
  FOR_ELEMENTS (Chromosome, chromosome, chromosomes) {
    chromosome->fitness = chromosome->failed ? INFINITY
                                             : cost_weights_apply(first->weights, chromosome->bytes,
                                                                  chromosome->cycles) +
                                                   (first->weights.stack * chromosome->stack);
  }
  g_array_sort(chromosomes, compare_fitness);
}

bool group_is_hot(const Group *group) {
  FOR_EACH (FunctionState, state, group->states) {
    if (state_is_hot(state)) return true;
  }
  return false;
}

bool group_is_executed(const Group *group) {
  FOR_EACH (FunctionState, state, group->states) {
    if (state->is_executed) return true;
  }
  return false;
}

double group_get_cost(const Group *group) {
  double cost = 0;
  FOR_EACH (FunctionState, state, group->states) {
    cost += candidate_get_cost(state->chosen, state->weights);
  }
  return cost;
}

void group_restart(Group *group) {
  g_array_set_size(group->open, 0);
  g_array_set_size(group->population, 0);
  g_ptr_array_set_size(group->candidates, 0);
  g_ptr_array_set_size(group->deferred, 0);
  group->state.stalled = 0;
}
