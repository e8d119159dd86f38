/* The two Hinton diagrams of Dubach et al. (2009), Figures 8 and 9. */
#pragma once

#include "engine/base/json.h"
#include "engine/recipe/sequence.h"

typedef struct {
  char *name;
  int function;  /* its id in a search, or -1 */
  double *cells; /* for each column: mutual information, from 0 to 1 */
} DiagramRow;

typedef struct {
  const char *title;
  GPtrArray *columns; /* names of optimizations, the most informative first; none that is blank */
  GArray *rows;       /* DiagramRow */
  double most;        /* the largest cell */
} Diagram;

typedef enum { DIAGRAM_IMPACT, DIAGRAM_FEATURES, DIAGRAMS } DiagramKind;

typedef struct {
  Diagram diagrams[DIAGRAMS];
} Insight;

/* `path` is a value of --model, for a model of Dubach et al. `compiler` picks the shipped one. */
Insight *insight_of_model(const char *path, Compiler compiler, double weight, GError **error);

/* From the rows of a search's functions and the fields of its `population` events. */
Insight *insight_of_search(Compiler compiler, const json_t *functions, const json_t *generations,
                           double weight);

/* Only a search's latest generations are needed. */
enum { INSIGHT_GENERATIONS = 2000 };

void insight_free(Insight *insight);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Insight, insight_free)

/* Two columns of text: a box whose size shows the cell beside the diagram's largest. */
const char *diagram_box(const Diagram *diagram, double cell);
