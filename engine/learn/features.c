/* Sizes and counts enter as logarithms, so that a doubling is the same distance everywhere. */
#include "engine/learn/features.h"

#include "engine/base/each.h"
#include "engine/base/random.h"

#include <math.h>

/* Table 2 of Dubach et al., then the clock and issue width of their section 6. Each is sampled from
 * `least` by doubling, or by adding `step`. The last tells the cores apart, and is not sampled. */
static const struct {
  const char *name;
  guint least, count, step;
} descriptors[DESCRIPTORS] = {
    {"icache.size", 4096, 6},       {"icache.ways", 4, 5},   {"icache.block", 8, 4},
    {"dcache.size", 4096, 6},       {"dcache.ways", 4, 5},   {"dcache.block", 8, 4},
    {"btb.entries", 128, 5},        {"btb.ways", 1, 4},      {"core.clock", 200, 5, 100},
    {"pipeline.issue_width", 1, 2}, {"branch.mispredicted"},
};

/* A cache only matters in front of slow memory, which a microcontroller's description lacks. */
static const char *const slow_memory[] = {"memory.latency=100", "flash.wait_states=5"};

const char *pair_feature_name(guint feature) {
  return feature < DESCRIPTORS ? descriptors[feature].name : counter_names[feature - DESCRIPTORS];
}

PairFeatures pair_features(const Cpu *cpu, const CpuCost *price) {
  PairFeatures features;
  for (guint i = 0; i < DESCRIPTORS; i++)
    features.values[i] = log2(1.0 + cpu_number(cpu, descriptors[i].name));
  for (guint i = 0; i < COUNTER_COUNT; i++)
    features.values[DESCRIPTORS + i] = price ? price->counters[i] : NAN;
  return features;
}

GPtrArray *configuration_fields(guint number) {
  GPtrArray *fields = OWNING_ARRAY(g_free);
  Random random = ~(Random)number;
  for (guint i = 0; number && descriptors[i].count; i++) {
    guint rank = random_below(&random, descriptors[i].count), least = descriptors[i].least;
    guint value = descriptors[i].step ? least + (rank * descriptors[i].step) : least << rank;
    g_ptr_array_add(fields, g_strdup_printf("%s=%u", descriptors[i].name, value));
  }
  for (guint i = 0; number && i < G_N_ELEMENTS(slow_memory); i++)
    g_ptr_array_add(fields, g_strdup(slow_memory[i]));
  return fields;
}
