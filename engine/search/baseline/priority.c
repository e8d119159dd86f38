#include "engine/search/baseline/priority.h"

#include "engine/base/text.h"
#include "engine/recipe/level.h"

/* The first row whose `weight_min` the objective reaches applies. */
static const struct {
  double weight_min;
  const char *initial, *likely;
} level_rankings[] = {
    {0.9, LEVEL_SMALLEST, LEVEL_SMALL},
    {0.15, LEVEL_SMALLEST " " LEVEL_SMALL, LEVEL_STANDARD},
    {0, LEVEL_FASTEST, LEVEL_STANDARD},
};

/* Where -Oz is not listed, -Os is the smallest level. */
static bool stands_for_smallest(const GArray *all, const Baseline *baseline) {
  FOR_ELEMENTS (Baseline, other, all) {
    if (g_str_equal(other->level, LEVEL_SMALLEST) &&
        other->user_compiler == baseline->user_compiler)
      return false;
  }
  return g_str_equal(baseline->level, LEVEL_SMALL);
}

static BaselinePriority get_level_priority(const Context *context, const char *level) {
  guint row = 0;
  while (context->objective.weight < level_rankings[row].weight_min) row++;
  if (patterns_match(level_rankings[row].initial, level) ||
      (context->objective.max_bytes && g_str_equal(level, LEVEL_SMALLEST)))
    return PRIORITY_INITIAL;
  bool has_mixed_goals = context->objective.max_bytes || context->settings->objectives->len;
  return has_mixed_goals || patterns_match(level_rankings[row].likely, level) ? PRIORITY_LIKELY
                                                                              : PRIORITY_UNLIKELY;
}

BaselinePriority baseline_get_priority(const Context *context, const GArray *all, guint index) {
  const Baseline *baseline = &g_array_index(all, Baseline, index);
  if (index == 0 || !*baseline->level) return PRIORITY_INITIAL;
  BaselinePriority priority = get_level_priority(
      context, stands_for_smallest(all, baseline) ? LEVEL_SMALLEST : baseline->level);
  bool is_other_toolchain =
      baseline->omits_lto || (baseline->user_compiler && context->compiler == COMPILER_LLVM);
  return MIN(priority + is_other_toolchain, PRIORITY_UNLIKELY);
}
