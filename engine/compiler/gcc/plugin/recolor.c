/* Each step exchanges two registers along a Kempe chain: the nodes in either register that are
 * connected by conflicts. Such an exchange cannot create a conflict. */
#include "recolor.h"

#include "anneal.h"

#include <stdlib.h>
#include <string.h>

enum { WORK_PER_PREFERENCE = 1000, RESTORING_ROUNDS = 4, HIGH_CALLEE_SAVED_REGISTERS = 0xf00 };

typedef struct {
  const RegisterAssignment *problem;
  Annealer annealer;
  int *uses, *use_starts; /* for each node: the indexes of its preferences */
  bool *is_met;           /* for each preference */
  int *chain, chain_length;
  bool *is_in_chain;
  int node_counts[CORE_REGISTER_COUNT];
} Recoloring;

bool preference_is_met(const Preference *preference, const int *registers) {
  int assigned[3];
  for (int i = 0; i < 3; i++)
    assigned[i] = preference->operands[i] == NO_NODE ? -1 - i : registers[preference->operands[i]];
  bool is_low = assigned[0] < LOW_REGISTER_COUNT && assigned[1] < LOW_REGISTER_COUNT &&
                assigned[2] < LOW_REGISTER_COUNT;
  bool is_tied =
      assigned[0] == assigned[1] || (preference->is_commutative && assigned[0] == assigned[2]);
  switch (preference->requirement) {
  case NEEDS_LOW:
    return is_low;
  case NEEDS_TIE:
    return is_tied;
  case NEEDS_LOW_AND_TIE:
    return is_low && is_tied;
  default:
    return is_low || is_tied;
  }
}

static void index_uses(Recoloring *state) {
  const RegisterAssignment *problem = state->problem;
  for (int i = 0; i < 3 * problem->preference_count; i++) {
    int node = problem->preferences[i / 3].operands[i % 3];
    if (node != NO_NODE) state->use_starts[node]++;
  }
  for (int node = 0; node < problem->node_count; node++)
    state->use_starts[node + 1] += state->use_starts[node];
  for (int i = 0; i < 3 * problem->preference_count; i++) {
    int node = problem->preferences[i / 3].operands[i % 3];
    if (node != NO_NODE) state->uses[--state->use_starts[node]] = i / 3;
  }
}

static int get_prologue_cost(const Recoloring *state) {
  const RegisterAssignment *problem = state->problem;
  unsigned saved = problem->already_saved_registers;
  for (int i = 0; i < CORE_REGISTER_COUNT; i++)
    if (state->node_counts[i]) saved |= problem->callee_saved_registers & (1U << i);
  return __builtin_popcount(saved) + (saved ? problem->push_cost : 0) +
         (saved & HIGH_CALLEE_SAVED_REGISTERS ? problem->wide_push_cost : 0);
}

/* `pair` is the exclusive or of the two registers. Returns false if a node of the chain cannot
 * take the other one. */
static bool collect_chain(Recoloring *state, int first_node, int pair) {
  const RegisterAssignment *problem = state->problem;
  for (; state->chain_length; state->chain_length--)
    state->is_in_chain[state->chain[state->chain_length - 1]] = false;
  state->is_in_chain[state->chain[state->chain_length++] = first_node] = true;
  for (int i = 0; i < state->chain_length; i++) {
    int node = state->chain[i], target = problem->registers[node] ^ pair;
    if (!(problem->allowed_registers[node] >> target & 1)) return false;
    int start = problem->conflict_starts[node], end = problem->conflict_starts[node + 1];
    state->annealer.work += end - start;
    for (int j = start; j < end; j++) {
      int other = problem->conflicts[j];
      if (problem->registers[other] == target && !state->is_in_chain[other])
        state->is_in_chain[state->chain[state->chain_length++] = other] = true;
    }
  }
  return true;
}

/* Returns the change in cost. A second call undoes the first. */
static int exchange_chain(Recoloring *state, int pair) {
  const RegisterAssignment *problem = state->problem;
  int change = -get_prologue_cost(state);
  for (int i = 0; i < state->chain_length; i++) {
    int *assigned = &problem->registers[state->chain[i]];
    state->node_counts[*assigned]--;
    *assigned ^= pair;
    state->node_counts[*assigned]++;
  }
  for (int i = 0; i < state->chain_length; i++)
    for (int j = state->use_starts[state->chain[i]]; j < state->use_starts[state->chain[i] + 1];
         j++) {
      const Preference *preference = &problem->preferences[state->uses[j]];
      bool is_met = preference_is_met(preference, problem->registers);
      change += (state->is_met[state->uses[j]] - is_met) * preference->cost;
      state->is_met[state->uses[j]] = is_met;
      state->annealer.work += 4;
    }
  return change + get_prologue_cost(state);
}

/* Returns the change in cost. */
static int try_register(Recoloring *state, int node, int target) {
  int pair = state->problem->registers[node] ^ target;
  if (!pair || !collect_chain(state, node, pair)) return 0;
  int change = exchange_chain(state, pair);
  return annealer_accepts(&state->annealer, change) ? change : change + exchange_chain(state, pair);
}

/* Prefers a change that meets a preference. Random changes make room for later ones. Returns the
 * change in cost. */
static int run_step(Recoloring *state) {
  const RegisterAssignment *problem = state->problem;
  Annealer *annealer = &state->annealer;
  annealer->work += 4;
  uint32_t index = annealer_draw(annealer, problem->preference_count);
  const Preference *preference = &problem->preferences[index];
  int node = preference->operands[annealer_draw(annealer, 3)];
  if (node == NO_NODE || (state->is_met[index] && annealer_draw(annealer, 4))) return 0;
  int partner = preference->operands[node == preference->operands[0]];
  int target = (int)annealer_draw(annealer, state->is_met[index] ? CORE_REGISTER_COUNT - 1
                                                                 : LOW_REGISTER_COUNT);
  if (!state->is_met[index] && preference->requirement != NEEDS_LOW && partner != NO_NODE &&
      annealer_draw(annealer, 2))
    target = problem->registers[partner];
  return try_register(state, node, target);
}

static void *allocate_array(int count, size_t element_size) {
  void *array = calloc(count + 1, element_size);
  if (!array) abort();
  return array;
}

void recolor_registers(const RegisterAssignment *assignment) {
  int node_count = assignment->node_count, preference_count = assignment->preference_count;
  Recoloring state = {assignment,
                      {1, 0, (int64_t)WORK_PER_PREFERENCE * preference_count, COST_PER_BYTE / 2},
                      (int *)allocate_array(3 * preference_count, sizeof(int)),
                      (int *)allocate_array(node_count, sizeof(int)),
                      (bool *)allocate_array(preference_count, sizeof(bool)),
                      (int *)allocate_array(node_count, sizeof(int)),
                      0,
                      (bool *)allocate_array(node_count, sizeof(bool))};
  int *original = (int *)allocate_array(node_count, sizeof(int));
  memcpy(original, assignment->registers, node_count * sizeof(int));
  index_uses(&state);
  for (int i = CORE_REGISTER_COUNT; i < node_count; i++) state.node_counts[original[i]]++;
  for (int i = 0; i < preference_count; i++)
    state.is_met[i] = preference_is_met(&assignment->preferences[i], original);
  int change = 0;
  while (!annealer_is_done(&state.annealer)) change += run_step(&state);
  /* GCC gives similar code the same registers and merges it later, so needless changes are undone.
   */
  for (int i = 0; i < RESTORING_ROUNDS * node_count; i++)
    change += try_register(&state, i % node_count, original[i % node_count]);
  if (change >= 0) memcpy(assignment->registers, original, node_count * sizeof(int));
  void *arrays[] = {state.uses,  state.use_starts,  state.is_met,
                    state.chain, state.is_in_chain, original};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}
