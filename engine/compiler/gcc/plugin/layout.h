/* Orders a function's basic blocks for the size of its Thumb branches. */
#pragma once

constexpr int NO_BLOCK = -1;

typedef struct {
  int bytes;         /* without the branches to `successors` */
  int successors[2]; /* block indexes or NO_BLOCK; a conditional branch has both */
  bool tests_zero;   /* CBZ or CBNZ can replace the comparison and the branch */
  const int *cases;  /* the targets of its jump table */
  int case_count;
} LayoutBlock;

/* `order` holds the indexes of all blocks, and is updated in place. Its first block stays first. */
void layout_order_blocks(const LayoutBlock *blocks, int block_count, int *order);
