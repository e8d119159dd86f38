#include "engine/search/checkpoint_format.h"

#include <xxhash.h>

/* The layout of format 1. If an assertion fails, increment CHECKPOINT_FORMAT and update it. */
static_assert(sizeof(Sequence) == 552 && offsetof(Sequence, ir_edits) == 16 &&
              offsetof(Sequence, loops) == 112 && offsetof(Sequence, length) == 304 &&
              offsetof(Sequence, compiler) == 308 && offsetof(Sequence, phases) == 312);
static_assert(sizeof(Measurement) == 40 && offsetof(Measurement, equivalent) == 8 &&
              offsetof(Measurement, bytes) == 16 && offsetof(Measurement, stack) == 20 &&
              offsetof(Measurement, cycles) == 24 && offsetof(Measurement, status) == 32);
static_assert(sizeof(ProgramMetrics) == 24 && offsetof(ProgramMetrics, cycles) == 8 &&
              offsetof(ProgramMetrics, flash) == 16);
static_assert(sizeof(EvaluationCounts) == 72 && offsetof(EvaluationCounts, outcomes) == 8 &&
              offsetof(EvaluationCounts, simulations) == 56 &&
              offsetof(EvaluationCounts, phases_applied) == 64);
static_assert(sizeof(PlanProgress) == 32 && offsetof(PlanProgress, trial_count) == 4 &&
              offsetof(PlanProgress, done) == 8 && offsetof(PlanProgress, penalty_factor) == 12 &&
              offsetof(PlanProgress, seconds) == 16 && offsetof(PlanProgress, revisited) == 24);
static_assert(sizeof(SavedSearch) == 208 && offsetof(SavedSearch, max_bytes) == 8 &&
              offsetof(SavedSearch, seed) == 16 && offsetof(SavedSearch, steps) == 24 &&
              offsetof(SavedSearch, weight) == 32 && offsetof(SavedSearch, working_weight) == 40 &&
              offsetof(SavedSearch, time) == 48 && offsetof(SavedSearch, scale) == 56 &&
              offsetof(SavedSearch, unoptimized) == 80 && offsetof(SavedSearch, counts) == 104 &&
              offsetof(SavedSearch, planning) == 176);
static_assert(sizeof(SavedState) == 48 && offsetof(SavedState, function) == 8 &&
              offsetof(SavedState, is_live) == 16 && offsetof(SavedState, is_executed) == 20 &&
              offsetof(SavedState, is_searched) == 24 && offsetof(SavedState, generation) == 28 &&
              offsetof(SavedState, batch_length) == 32 && offsetof(SavedState, front_count) == 36 &&
              offsetof(SavedState, scale) == 40);
static_assert(sizeof(SavedCandidate) == 624 && offsetof(SavedCandidate, active) == 552 &&
              offsetof(SavedCandidate, measurement) == 584);
static_assert(sizeof(Chromosome) == 728 && offsetof(Chromosome, active) == 552 &&
              offsetof(Chromosome, changed) == 584 && offsetof(Chromosome, origin) == 616 &&
              offsetof(Chromosome, outcome) == 620 && offsetof(Chromosome, failed) == 624 &&
              offsetof(Chromosome, arm_count) == 628 && offsetof(Chromosome, arms) == 632 &&
              offsetof(Chromosome, parent_fitness) == 656 &&
              offsetof(Chromosome, parent_code) == 664 && offsetof(Chromosome, toggled) == 672 &&
              offsetof(Chromosome, code) == 688 && offsetof(Chromosome, bytes) == 696 &&
              offsetof(Chromosome, cycles) == 704 && offsetof(Chromosome, stack) == 712 &&
              offsetof(Chromosome, fitness) == 720);
static_assert(sizeof(GroupState) == 232 && offsetof(GroupState, generation) == 8 &&
              offsetof(GroupState, stalled) == 12 && offsetof(GroupState, seeds) == 16 &&
              offsetof(GroupState, known_code_share) == 20 &&
              offsetof(GroupState, recent_gain) == 24 && offsetof(GroupState, misses) == 32 &&
              offsetof(GroupState, tried) == 160);
static_assert(sizeof(MutationBandit) == 6640 && ARM_PHASES == 16 && ARM_OPTIONS == 271 &&
              ARM_IR_EDITS == 399);

guint64 checkpoint_compute_stamp(Compiler compiler) {
  const Catalog *catalog = catalog_get(compiler);
  g_autoptr(GString) text = g_string_new(CHECKPOINT_TYPE);
  g_string_append_printf(text, "%zu %zu %zu %zu %zu %zu", sizeof(SavedSearch), sizeof(SavedState),
                         sizeof(SavedCandidate), sizeof(Chromosome), offsetof(GroupState, tried),
                         sizeof(MutationBandit));
  for (guint i = 0; i < catalog->phase_count; i++) g_string_append(text, catalog->phases[i].name);
  for (guint i = 0; i < catalog->option_count; i++) g_string_append(text, catalog->options[i].name);
  for (guint i = 0; i < loop_option_count; i++) g_string_append(text, loop_option_table[i].name);
  return XXH3_64bits_withSeed(text->str, text->len, CHECKPOINT_FORMAT - 1);
}

bool checkpoint_read_memory(GVariant *parent, gsize index, void *into, gsize size) {
  g_autoptr(GVariant) memory = g_variant_get_child_value(parent, index);
  if (g_variant_get_size(memory) != size) return false;
  g_variant_store(memory, into);
  return true;
}

static bool is_valid_sequence(const Sequence *sequence, Compiler compiler) {
  bool valid = sequence->compiler == compiler && sequence->length <= SEQUENCE_MAX;
  for (guint i = 0; i < SEQUENCE_MAX; i++)
    valid &= sequence->phases[i] < catalog_get(compiler)->phase_count;
  for (guint i = 0; i < LOOPS_MAX; i++)
    valid &= sequence->loops[i].options >> loop_option_count == 0;
  return valid;
}

bool checkpoint_read_array(GVariant *parent, gsize index, Compiler compiler, GArray *array) {
  g_autoptr(GVariant) memory = g_variant_get_child_value(parent, index);
  gsize size = g_array_get_element_size(array);
  g_array_set_size(array, 0);
  g_array_append_vals(array, g_variant_get_data(memory), g_variant_get_size(memory) / size);
  for (guint i = 0; i < array->len; i++)
    if (!is_valid_sequence((const void *)(array->data + (i * size)), compiler)) return false;
  return true;
}

GArray *checkpoint_read_state(GVariant *states, gsize index, Compiler compiler, SavedState *saved) {
  g_autoptr(GVariant) entry = g_variant_get_child_value(states, index);
  g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(SavedCandidate));
  bool whole = checkpoint_read_memory(entry, 0, saved, sizeof *saved) &&
               checkpoint_read_array(entry, 1, compiler, candidates) && candidates->len;
  return whole ? g_steal_pointer(&candidates) : nullptr;
}

GVariant *checkpoint_open(GBytes *bytes, Compiler *compiler, SavedSearch *saved) {
  g_autoptr(GString) type = g_string_new(CHECKPOINT_TYPE);
  g_string_replace(type, "@", "", 0);
  g_string_replace(type, "^", "", 0);
  g_autoptr(GVariant) checkpoint =
      g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type->str), bytes, false));
  guint64 found = 0;
  g_variant_get_child(checkpoint, PART_STAMP, "t", &found);
  *compiler = 0;
  while (*compiler < COMPILER_COUNT && found != checkpoint_compute_stamp(*compiler)) ++*compiler;
  bool matches = *compiler < COMPILER_COUNT &&
                 checkpoint_read_memory(checkpoint, PART_SEARCH, saved, sizeof *saved);
  return matches ? g_steal_pointer(&checkpoint) : nullptr;
}
