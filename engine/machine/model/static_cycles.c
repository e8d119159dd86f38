/* Block frequencies assume the same trip count for every loop, so an unrolled loop appears to do
 * more work than the loop that it came from. Cycles are therefore compared for each unit of work:
 * the operations that no sequence adds or removes much of. */
#include "engine/machine/model/static_cycles.h"

#include "engine/base/each.h"
#include "engine/machine/model/pipeline.h"

#include <math.h>

/* Frequency-weighted work may differ by this factor from the baseline's, or grow by a loop's
 * unrolling. Beyond that, the loops of the two versions are not the same. */
static const double WORK_RATIO_MIN = 0.8, WORK_RATIO_MAX = 10;

typedef struct {
  double cycles, work;
} Estimate;

/* Accesses to the stack and to literals are the register allocator's choice. */
static double count_work(const Instruction *instruction) {
  InstructionClass class = instruction->class;
  if (class >= CLASS_LOAD && class <= CLASS_STORE_MULTIPLE)
    return instruction->reads & (register_bit(REGISTER_SP) | register_bit(REGISTER_PC))
               ? 0
               : MAX(instruction->words, 1);
  return class == CLASS_CALL || class > CLASS_FLOAT_MOVE ||
         (class >= CLASS_SHIFTED && class <= CLASS_DIVIDE);
}

static Estimate estimate_function(const FunctionCode *code, const Cpu *cpu) {
  Estimate estimate = {};
  FOR_ELEMENTS (CodeBlock, block, code->blocks) {
    const Instruction *instructions = code_block_get_instructions(code, block);
    double cycles = pipeline_estimate_cycles(cpu, instructions, block->count, nullptr).first;
    FOR_ELEMENTS (CodeEdge, edge, block->edges) {
      if (edge->is_taken)
        cycles += edge->probability * pipeline_taken(cpu, &instructions[block->count - 1]);
    }
    estimate.cycles += block->frequency * cycles;
    for (guint i = 0; i < block->count; i++)
      estimate.work += block->frequency * count_work(&instructions[i]);
  }
  return estimate;
}

double estimate_cycle_ratio(const FunctionCode *candidate, const FunctionCode *baseline,
                            const Cpu *cpu) {
  Estimate after = estimate_function(candidate, cpu), before = estimate_function(baseline, cpu);
  double work_ratio = after.work / before.work;
  return work_ratio >= WORK_RATIO_MIN && work_ratio <= WORK_RATIO_MAX
             ? after.cycles / before.cycles / work_ratio
             : NAN;
}
