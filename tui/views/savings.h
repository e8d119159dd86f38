/* The Code view's table of what each decision of a sequence saves, largest saving first. */
#pragma once

#include "tui/view.h"

typedef struct {
  const json_t *inspection; /* has `savings` */
  Compiler compiler;
  bool has_cycles;
} Savings;

/* Draws the table inside a box, and describes the selected decision in `status`. */
void savings_draw(const Savings *savings, List *list, Rect area, Rect status, bool is_focused);

/* The index in its sequence of the decision in table row `row`; negative if there is none. */
int savings_get_decision(const Savings *savings, int row);
