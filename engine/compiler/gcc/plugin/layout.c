/* Each step moves a run of blocks next to a block that it branches to or from. */
#include "layout.h"

#include "anneal.h"

#include <stdlib.h>
#include <string.h>

/* A step costs as much as the function has blocks, so large functions get fewer steps a block. */
enum { STEPS_PER_BLOCK = 60, COST_PER_BYTE = 4, WORK_PER_BLOCK_MAX = 20000 };

/* The reach, in bytes, of the 16-bit branches and of a table of byte offsets. */
enum { ZERO_TEST_RANGE = 128, CONDITIONAL_RANGE = 256, JUMP_RANGE = 2048, BYTE_TABLE_RANGE = 510 };

typedef struct {
  const LayoutBlock *blocks;
  int block_count;
  Annealer annealer;
  int *starts; /* for each block: its address */
  int *positions;
} Layout;

static int get_jump_bytes(int distance) { return abs(distance) < JUMP_RANGE ? 2 : 4; }

static int get_conditional_bytes(const LayoutBlock *block, int distance) {
  if (block->tests_zero && distance > 0 && distance < ZERO_TEST_RANGE) return 0;
  return abs(distance) < CONDITIONAL_RANGE ? 2 : 4;
}

static int get_table_bytes(const Layout *layout, const LayoutBlock *block, int address) {
  int entry_bytes = 1;
  for (int i = 0; i < block->case_count; i++) {
    int distance = layout->starts[block->cases[i]] - address;
    if (distance < 0) return 4 * block->case_count;
    if (distance > BYTE_TABLE_RANGE) entry_bytes = 2;
  }
  return entry_bytes * block->case_count;
}

static int get_branch_bytes(const Layout *layout, int index, int next) {
  const LayoutBlock *block = &layout->blocks[index];
  int address = layout->starts[index] + block->bytes;
  int first = block->successors[0], second = block->successors[1];
  if (first == NO_BLOCK) return get_table_bytes(layout, block, address);
  if (second == NO_BLOCK)
    return first == next ? 0 : get_jump_bytes(layout->starts[first] - address);
  return get_conditional_bytes(block, layout->starts[first == next ? second : first] - address) +
         (first == next || second == next ? 0 : get_jump_bytes(layout->starts[second] - address));
}

/* Addresses assume two bytes of branches in each block. */
static int measure_branches(Layout *layout, const int *order) {
  for (int i = 0, address = 0; i < layout->block_count; i++) {
    layout->starts[order[i]] = address;
    address += layout->blocks[order[i]].bytes + layout->blocks[order[i]].case_count + 2;
  }
  int bytes = 0;
  for (int i = 0; i < layout->block_count; i++)
    bytes +=
        get_branch_bytes(layout, order[i], i + 1 < layout->block_count ? order[i + 1] : NO_BLOCK);
  layout->annealer.work += layout->block_count;
  return bytes;
}

static bool falls_through(const Layout *layout, const int *order, int position) {
  const int *successors = layout->blocks[order[position]].successors;
  return position + 1 < layout->block_count &&
         (successors[0] == order[position + 1] || successors[1] == order[position + 1]);
}

/* The last position of a run that extends from `position` in the direction `step`. It usually ends
 * where no block falls through, so that moving it adds no jump. */
static int extend_run(Layout *layout, const int *order, int position, int step) {
  for (uint32_t chain_count = 1 + annealer_draw(&layout->annealer, 3);; position += step) {
    if (position + step < 1 || position + step >= layout->block_count) return position;
    if (falls_through(layout, order, step > 0 ? position : position - 1)
            ? !annealer_draw(&layout->annealer, 16)
            : !--chain_count || annealer_draw(&layout->annealer, 2))
      return position;
  }
}

/* Writes `order` to `moved`, with the positions from `first` to `last` in front of `gap`. */
static bool move_run(const Layout *layout, const int *order, int *moved, int first, int last,
                     int gap) {
  if (first < 1 || gap < 1 || (gap >= first && gap <= last + 1)) return false;
  int start = gap < first ? gap : first, middle = gap < first ? first : last + 1;
  int end = gap < first ? last + 1 : gap;
  memcpy(moved, order, layout->block_count * sizeof *order);
  memcpy(moved + start, order + middle, (end - middle) * sizeof *order);
  memcpy(moved + start + (end - middle), order + start, (middle - start) * sizeof *order);
  return true;
}

static bool propose_order(Layout *layout, const int *order, int *moved) {
  Annealer *annealer = &layout->annealer;
  annealer->work += 2;
  int source = (int)annealer_draw(annealer, layout->block_count);
  const LayoutBlock *block = &layout->blocks[order[source]];
  int successor = block->case_count ? block->cases[annealer_draw(annealer, block->case_count)]
                                    : block->successors[annealer_draw(annealer, 2)];
  if (successor == NO_BLOCK || layout->positions[successor] == source + 1) return false;
  int target = layout->positions[successor];
  bool is_adjacent = annealer_draw(annealer, 2);
  if (annealer_draw(annealer, 2))
    return move_run(layout, order, moved,
                    is_adjacent ? target : extend_run(layout, order, target, -1),
                    extend_run(layout, order, target, 1),
                    1 + (is_adjacent ? source : extend_run(layout, order, source, 1)));
  return move_run(layout, order, moved, extend_run(layout, order, source, -1),
                  is_adjacent ? source : extend_run(layout, order, source, 1),
                  is_adjacent ? target : extend_run(layout, order, target, -1));
}

void layout_order_blocks(const LayoutBlock *blocks, int block_count, int *order) {
  size_t size = block_count * sizeof *order;
  int *arrays = (int *)malloc(4 * size);
  if (!arrays) abort();
  int *current = arrays + (2L * block_count), *moved = arrays + (3L * block_count);
  int64_t work = (int64_t)STEPS_PER_BLOCK * block_count;
  Layout layout = {blocks,
                   block_count,
                   {1, 0, block_count * (work < WORK_PER_BLOCK_MAX ? work : WORK_PER_BLOCK_MAX), 1},
                   arrays,
                   arrays + block_count};
  memcpy(moved, order, size);
  int bytes = measure_branches(&layout, order), least_bytes = bytes;
  for (bool is_accepted = true; !annealer_is_done(&layout.annealer);) {
    if (is_accepted) memcpy(current, moved, size);
    for (int i = 0; is_accepted && i < block_count; i++) layout.positions[current[i]] = i;
    if (!(is_accepted = propose_order(&layout, current, moved))) continue;
    int moved_bytes = measure_branches(&layout, moved);
    if (!(is_accepted = annealer_accepts(&layout.annealer, COST_PER_BYTE * (moved_bytes - bytes))))
      continue;
    if ((bytes = moved_bytes) >= least_bytes) continue;
    least_bytes = bytes;
    memcpy(order, moved, size);
  }
  free(arrays);
}
