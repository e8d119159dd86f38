/* The default algorithm: a small elitist population that starts from the seeds. A function gets
 * only hundreds of evaluations, so most children come from the best parent, the population holds
 * one chromosome for each distinct code, and a child replaces a parent of equal fitness. */
#include "engine/search/evolve/genetic.h"

#include "engine/search/evolve/deferred_runs.h"
#include "engine/search/evolve/mutate.h"
#include "engine/search/evolve/predicted_seeds.h"
#include "engine/search/evolve/seeds.h"
#include "engine/search/evolve/winners.h"

enum { SURVIVORS = 6, CHILDREN = 8, WINNER_GENERATIONS = 8 };

/* Up to two thirds of the seeds are other functions' winners. What makes code fast is more
 * particular to it than what makes it small, so a hot function takes fewer. */
static void add_seeds(const SequenceSearch *sequences, Group *group, guint count) {
  guint generation = group->state.generation;
  guint winner_count = group_is_hot(group) ? generation > 0 : 2 * count / 3;
  if (generation < WINNER_GENERATIONS) count -= winners_add_untried(sequences, group, winner_count);
  seeds_add_next(sequences, group, count);
}

/* When GCC tunes for size, a seed gains more often than a mutation does. */
static guint get_later_seed_count(const Group *group) {
  return group->catalog->modifies_pipeline && !group_is_hot(group) ? 6 : 3;
}

static void breed_first_generation(SequenceSearch *sequences, Group *group) {
  seeds_add_initial(sequences, group, 0);
  guint inherited_count = group->open->len;
  predicted_seeds_add(sequences, group, CHILDREN / 2);
  add_seeds(sequences, group, CHILDREN - 1 - (group->open->len - inherited_count));
  FOR_ELEMENTS (Chromosome, seed, group->open) {
    seed->parent_fitness = group_get_cost(group);
  }
}

static void breed_generation(SequenceSearch *sequences, Group *group) {
  if (!group->population->len) {
    breed_first_generation(sequences, group);
    return;
  }
  if (deferred_runs_have_room(group)) add_seeds(sequences, group, get_later_seed_count(group));
  for (guint i = group->open->len; i < CHILDREN; i++) {
    guint rank = 0;
    while (rank + 1 < group->population->len && random_chance(&group->state.random, 0.4)) rank++;
    const Chromosome *parent = &g_array_index(group->population, Chromosome, rank);
    mutate_child(sequences, group, parent, false);
    /* The bandit counts a child as a success only if it beats the best chromosome. */
    g_array_index(group->open, Chromosome, i).parent_fitness =
        g_array_index(group->population, Chromosome, 0).fitness;
  }
}

static const Chromosome *find_by_code(const GArray *chromosomes, guint64 code) {
  FOR_ELEMENTS (Chromosome, chromosome, chromosomes) {
    if (chromosome->code == code) return chromosome;
  }
  return nullptr;
}

static guint count_options_and_edits(const Sequence *sequence) {
  return sequence_option_count(sequence) + ir_edits_count(sequence->ir_edits);
}

static void update_known_code_share(Group *group) {
  float share = 0;
  FOR_ELEMENTS (Chromosome, child, group->open) {
    share += (float)(child->outcome != OUTCOME_MEASURED) / (float)group->open->len;
  }
  group->state.known_code_share += (share - group->state.known_code_share) / 2;
}

static void select_survivors(SequenceSearch *sequences, Group *group) {
  static const double ROUNDING_MARGIN = 1 - 1e-9;
  const Chromosome *best = &g_array_index(group->open, Chromosome, 0);
  group->state.has_gained |= group->population->len
                                 ? !group->state.stalled
                                 : best->fitness < ROUNDING_MARGIN * best->parent_fitness;
  update_known_code_share(group);
  g_autoptr(GArray) all = g_array_new(false, false, sizeof(Chromosome));
  FOR_ELEMENTS (Chromosome, child, group->open) {
    bandit_record_outcome(sequences->bandit, group, child);
    /* A child with known code is retained only if its sequence is simpler. */
    const Chromosome *duplicate = find_by_code(group->population, child->code);
    if (!duplicate ||
        count_options_and_edits(&child->sequence) < count_options_and_edits(&duplicate->sequence))
      g_array_append_vals(all, child, 1);
  }
  g_array_append_vals(all, group->population->data, group->population->len);
  group_sort(group, all);
  g_array_set_size(group->population, 0);
  FOR_ELEMENTS (Chromosome, chromosome, all) {
    if (group->population->len < SURVIVORS && !find_by_code(group->population, chromosome->code) &&
        (!chromosome->failed || !group->population->len))
      g_array_append_vals(group->population, chromosome, 1);
  }
}

const Algorithm algorithm_genetic = {"genetic", CHILDREN, breed_generation, select_survivors,
                                     .tries_winners = true};
