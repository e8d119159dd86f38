/* Improves an assignment of ARM core registers for the size of Thumb-2 code. GCC's allocator does
 * not know that most 16-bit encodings need r0-r7, and that some overwrite a source operand. */
#pragma once

/* Nodes below CORE_REGISTER_COUNT are the registers themselves. The others are values. */
constexpr int CORE_REGISTER_COUNT = 16, LOW_REGISTER_COUNT = 8, NO_NODE = -1, COST_PER_BYTE = 4;

typedef enum : unsigned char {
  NEEDS_LOW, /* all operands are in r0-r7 */
  NEEDS_TIE, /* the destination is the register of a source */
  NEEDS_LOW_AND_TIE,
  NEEDS_LOW_OR_TIE,
} Requirement;

/* An instruction that is shorter, or is deleted, if its requirement holds. */
typedef struct {
  Requirement requirement;
  int operands[3]; /* nodes, or NO_NODE; the destination is first */
  bool is_commutative;
  int cost; /* if the requirement does not hold */
} Preference;

typedef struct {
  int node_count;
  int *registers;                         /* for each node; updated in place */
  const unsigned *allowed_registers;      /* for each node: a mask; 0 if its register is fixed */
  const int *conflicts, *conflict_starts; /* adjacency lists of the nodes that are live together */
  const Preference *preferences;
  int preference_count;
  unsigned callee_saved_registers, already_saved_registers; /* masks */
  int push_cost, wide_push_cost; /* of saving any register, and any of r8-r11 */
} RegisterAssignment;

bool preference_is_met(const Preference *preference, const int *registers);

/* Keeps conflicting nodes in different registers, and never raises the total cost. */
void recolor_registers(const RegisterAssignment *assignment);
