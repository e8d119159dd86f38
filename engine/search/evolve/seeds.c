/* The seeds are the optimization levels' sequences and a library of sequences that were mined from
 * searches of other programs. */
#include "engine/search/evolve/seeds.h"

#include "engine/base/paths.h"
#include "engine/recipe/level.h"

#include <xxhash.h>

/* SMALL_FIRST sequences of the library's for size precede its sequences for speed. When GCC tunes
 * for speed, FAST_FIRST of the latter precede all else, because its lower levels rarely win. */
enum { SMALL_FIRST = 2, FAST_FIRST = 12, LEVELS = 5 };

static void add_level(GArray *seeds, const Catalog *catalog, const char *level) {
  /* At the levels for size, branch weights must not prevent if-conversion. */
  Sequence sequence =
      catalog->get_level_sequence(level, level_is_for_size(level) ? LEVEL_PREFER_SELECTS : 0);
  g_array_append_val(seeds, sequence);
}

static void add_library(GArray *seeds, const Recipe *library, const char *name, guint from,
                        guint to) {
  const RecipeFile *entry = g_tree_lookup(library->files, name);
  GTreeNode *node = entry ? g_tree_node_first(entry->functions) : nullptr;
  for (guint i = 0; node && i < to; i++, node = g_tree_node_next(node))
    if (i >= from) g_array_append_vals(seeds, g_tree_node_value(node), 1);
}

bool seeds_load(SequenceSearch *sequences, GError **error) {
  const char *library_path =
      feature_is_enabled(sequences->context->constraints.disabled, FEATURE_LIBRARY)
          ? sequences->context->catalog->library_path
          : nullptr;
  g_autofree char *path = library_path ? paths_data(library_path) : nullptr;
  g_autoptr(Recipe) library = path ? recipe_load(path, error) : recipe_new("", "");
  if (!library) return false;
  GArray *cold = sequences->seeds[false], *hot = sequences->seeds[true];
  add_library(cold, library, "small", 0, 1);
  add_level(cold, sequences->context->catalog, LEVEL_SMALLEST);
  add_library(cold, library, "small", 1, G_MAXUINT);
  add_level(cold, sequences->context->catalog, LEVEL_SMALL);

  static const char *const orders[][LEVELS] = {
      {LEVEL_SMALLEST, LEVEL_SMALL, LEVEL_LIGHT, LEVEL_STANDARD, LEVEL_FASTEST},
      {LEVEL_SMALL, LEVEL_LIGHT, LEVEL_STANDARD, LEVEL_FASTEST, LEVEL_SMALLEST}};
  bool is_for_speed = sequences->context->objective.weight < 0.25;
  const char *const *levels = orders[is_for_speed];
  guint leading_count =
      is_for_speed && sequences->context->compiler == COMPILER_GCC ? FAST_FIRST : 0;
  add_library(hot, library, "fast", 0, leading_count);
  for (guint i = 0; i < LEVELS; i++) add_level(hot, sequences->context->catalog, levels[i]);
  add_library(hot, library, "small", 0, SMALL_FIRST);
  add_library(hot, library, "fast", leading_count, G_MAXUINT);
  for (guint i = 0; i < LEVELS; i++) {
    Sequence late =
        sequences->context->catalog->get_level_sequence(levels[i], LEVEL_AFTER_INLINING);
    g_array_append_val(hot, late);
  }
  add_library(hot, library, "small", SMALL_FIRST, G_MAXUINT);
  for (guint kind = 0; kind < 2; kind++) {
    FOR_ELEMENTS (Sequence, seed, sequences->seeds[kind]) {
      bandit_add_prior(sequences->bandit, kind, seed);
    }
  }
  return true;
}

Sequence seeds_get(const SequenceSearch *sequences, bool hot, guint index) {
  return g_array_index(sequences->seeds[hot], Sequence, index % sequences->seeds[hot]->len);
}

/* Adds `seed` to the group's filter, which has one bit of it in each word. Returns whether it was
 * absent. */
static bool mark_tried(Group *group, const Sequence *seed) {
  guint64 hash = XXH3_64bits(seed, sizeof *seed);
  bool is_new = false;
  for (guint i = 0; i < G_N_ELEMENTS(group->state.tried); i++, hash /= 64) {
    is_new |= !(group->state.tried[i] >> (hash % 64) & 1);
    group->state.tried[i] |= 1ULL << (hash % 64);
  }
  return is_new;
}

bool seeds_add_untried(Group *group, const Sequence *seed) {
  bool is_new = mark_tried(group, seed);
  if (is_new) group_add(group, seed, ORIGIN_SEED);
  return is_new;
}

/* GCC's seeds for size are random combinations, of which none is likelier. So each function starts
 * at another one, and those that win spread from there. */
static guint get_first_seed_index(const Group *group, bool hot) {
  const FunctionState *state = group->states->pdata[0];
  return !hot && group->catalog->modifies_pipeline ? g_str_hash(state->function->name) >> 1 : 0;
}

void seeds_add_next(const SequenceSearch *sequences, Group *group, guint count) {
  bool hot = group_is_hot(group);
  guint first = get_first_seed_index(group, hot);
  while (count && group->state.seeds < sequences->seeds[hot]->len) {
    Sequence seed = seeds_get(sequences, hot, first + group->state.seeds++);
    count -= seeds_add_untried(group, &seed);
  }
}

void seeds_add_initial(const SequenceSearch *sequences, Group *group, guint count) {
  memset(group->state.tried, 0, sizeof group->state.tried);
  guint chosen = MIN(group->states->len, 4);
  for (guint i = 0; i < chosen; i++) {
    const FunctionState *state = group->states->pdata[i * group->states->len / chosen];
    seeds_add_untried(group, &state->chosen->sequence);
  }
  group->state.seeds = 0;
  seeds_add_next(sequences, group, count);
}
