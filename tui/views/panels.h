/* The boxes above the Overview's table: the gain, the redundancy and the baselines. */
#pragma once

#include "tui/view.h"

void panels_draw(Explorer *explorer, Rect area);
