/* Axes, and the curve of a search's gain against time. */
#pragma once

#include "tui/model.h"
#include "tui/widgets/draw.h"
#include "tui/widgets/figure.h"

typedef struct {
  double low, high;
  Digits (*label)(double value);
} Axis;

typedef struct {
  Axis x, y;
  Rect plot; /* set by chart_draw_axes */
} Chart;

void chart_draw_axes(Chart *chart, Rect area);

/* The plot's row from the point's cell on; empty if the point lies outside. */
Rect chart_cell(const Chart *chart, double x, double y);

/* Widens the axes to take in the model's gain up to its present. */
void chart_fit_gain(Chart *chart, const Model *model);

/* The gain as a line of `dot`s or, if that is NULL, as a filled area. */
void chart_draw_gain(const Chart *chart, const Model *model, Style style, const char *dot);

/* The pins and changes of granularity and objective so far, on the rows of `lane`. */
void chart_draw_marks(const Chart *chart, Model *model, Rect lane);
