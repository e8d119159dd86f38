/* Counts enter as logarithms, and shares as square roots, so that a few large functions do not
 * dominate the standard deviations that distances are divided by. */
#include "engine/learn/shortlist/code_features.h"

#include "engine/base/each.h"

#include <math.h>

typedef struct {
  guint instructions, bytes, wide;
  guint loads, stores, stack_accesses, literal_loads;
  guint comparisons, arithmetic, shifts, multiplies, floats;
  guint conditions, tables, calls;
} InstructionCounts;

static void count_memory_access(InstructionCounts *counts, const Instruction *instruction) {
  if (instruction->reads & register_bit(REGISTER_SP))
    counts->stack_accesses++;
  else if (instruction->reads & register_bit(REGISTER_PC))
    counts->literal_loads++;
  else if (instruction->class >= CLASS_STORE)
    counts->stores++;
  else
    counts->loads++;
}

static void count_instruction(InstructionCounts *counts, const Instruction *instruction) {
  InstructionClass class = instruction->class;
  bool only_sets_flags = instruction->writes == register_bit(REGISTER_FLAGS);
  counts->instructions++;
  counts->bytes += instruction->size;
  counts->wide += instruction->size == 4 && class != CLASS_CALL;
  if (class >= CLASS_LOAD && class <= CLASS_STORE_MULTIPLE)
    count_memory_access(counts, instruction);
  counts->comparisons += only_sets_flags;
  counts->arithmetic += class == CLASS_ALU && !only_sets_flags && !instruction->shifts;
  counts->shifts += instruction->shifts;
  counts->multiplies += class >= CLASS_MULTIPLY && class <= CLASS_DIVIDE;
  counts->floats += class >= CLASS_FLOAT_MOVE;
  counts->conditions += instruction->branches && instruction->condition;
  counts->tables += class == CLASS_TABLE_BRANCH;
  counts->calls += class == CLASS_CALL;
}

static void count_block(InstructionCounts *counts, const FunctionCode *code,
                        const CodeBlock *block) {
  for (guint i = 0; i < block->count; i++)
    count_instruction(counts, code_block_get_instructions(code, block) + i);
}

CodeFeatures compute_code_features(const FunctionCode *code, const Cpu *cpu, double call_cycles) {
  InstructionCounts all = {};
  double looped_count = 0;
  FOR_ELEMENTS (CodeBlock, block, code->blocks) {
    count_block(&all, code, block);
    if (block->loop != NO_LOOP) looped_count += block->count;
  }
  double total = all.instructions;
  return (CodeFeatures){{
      log2(total),
      log2(1.0 + code->loops->len),
      log2(1 + (looped_count / MAX(code->loops->len, 1))),
      call_cycles > 0 ? log2(call_cycles / total) : NAN,
      cpu->issue_width,
      all.wide > 0,
      sqrt(all.wide / total),
      sqrt(looped_count / total),
      sqrt(all.loads / total),
      sqrt(all.stores / total),
      sqrt(all.stack_accesses / total),
      sqrt((double)(code->bytes - MIN(all.bytes, code->bytes)) / code->bytes),
      sqrt((all.multiplies + all.floats) / total),
      sqrt(all.conditions / total),
      sqrt(all.calls / total),
      log2(1.0 + all.conditions),
  }};
}

void count_loop_features(const FunctionCode *code, int loop,
                         guint32 features[LOOP_PUBLISHED_FEATURES]) {
  InstructionCounts counts = {};
  FOR_ELEMENTS (CodeBlock, block, code->blocks) {
    if (block->loop == loop) count_block(&counts, code, block);
  }
  const guint32 values[LOOP_PUBLISHED_FEATURES] = {
      [LOOP_GLOBAL_BYTES] = 4 * counts.literal_loads,
      [LOOP_LOCAL_BYTES] = 4 * counts.stack_accesses,
      [LOOP_LOADS] = counts.loads,
      [LOOP_STORES] = counts.stores,
      [LOOP_BOOLEAN] = counts.comparisons,
      [LOOP_ARITHMETIC] = counts.arithmetic + counts.multiplies + counts.floats,
      [LOOP_LOGICAL] = counts.shifts,
      [LOOP_IFS] = counts.conditions,
      [LOOP_OPTIONS] = counts.tables,
      [LOOP_CALLS] = counts.calls,
  };
  memcpy(features, values, sizeof values);
}

int find_hottest_loop(const FunctionCode *code) {
  g_autofree double *weights = g_new0(double, code->loops->len);
  int hottest = NO_LOOP;
  FOR_ELEMENTS (CodeBlock, block, code->blocks) {
    if (block->loop == NO_LOOP || !g_array_index(code->loops, CodeLoop, block->loop).is_innermost)
      continue;
    weights[block->loop] += block->frequency * block->count;
    if (hottest == NO_LOOP || weights[block->loop] > weights[hottest]) hottest = block->loop;
  }
  return hottest;
}
