/* Both diagrams come from tables of observations, each with a figure and a value for every
 * optimization. For impact, they are one subject's candidates and their scores. For a feature, they
 * are the subjects, with that feature and the choices that were best for them. */
#include "engine/learn/insight.h"
#include "engine/recipe/catalog.h"

#include "engine/base/each.h"
#include "engine/learn/information.h"
#include "engine/learn/model_file.h"
#include "engine/learn/predict.h"

/* A search's optimizations are the phases, then the switches. */
enum { COLUMNS_MAX = G_MAXUINT8 + CODEGEN_OPTIONS_MAX, OBSERVATIONS_MIN = 6 };

typedef struct {
  double figure;
  guint8 values[COLUMNS_MAX];
} Observation;

static GArray *observations_new(void) { return g_array_new(false, true, sizeof(Observation)); }

static Observation *observe(GArray *observations, double figure) {
  g_array_append_vals(observations, &(Observation){figure}, 1);
  return &g_array_index(observations, Observation, observations->len - 1);
}

static void row_clear(void *data) {
  g_free(((DiagramRow *)data)->name);
  g_free(((DiagramRow *)data)->cells);
}

static Insight *insight_new(const char *const *titles, const char *const *columns, guint count) {
  Insight *insight = g_new0(Insight, 1);
  for (guint kind = 0; kind < DIAGRAMS; kind++) {
    Diagram *diagram = &insight->diagrams[kind];
    *diagram = (Diagram){titles[kind], g_ptr_array_new(),
                         g_array_new(false, false, sizeof(DiagramRow)), 0};
    g_array_set_clear_func(diagram->rows, row_clear);
    for (guint i = 0; i < count; i++) g_ptr_array_add(diagram->columns, (char *)columns[i]);
  }
  return insight;
}

void insight_free(Insight *insight) {
  for (guint kind = 0; insight && kind < DIAGRAMS; kind++) {
    g_ptr_array_unref(insight->diagrams[kind].columns);
    g_array_unref(insight->diagrams[kind].rows);
  }
  g_free(insight);
}

static void add_row(Diagram *diagram, const char *name, int function) {
  DiagramRow row = {g_strdup(name), function, g_new0(double, diagram->columns->len)};
  g_array_append_val(diagram->rows, row);
}

/* Adds `factor` times the observations' information to the last row. */
static void add_information(Diagram *diagram, const GArray *observations, double factor) {
  guint count = observations->len;
  g_autofree double *figures = g_new(double, count);
  g_autofree guint8 *thirds = g_new(guint8, count), *directives = g_new(guint8, count);
  for (guint i = 0; i < count; i++) figures[i] = g_array_index(observations, Observation, i).figure;
  information_thirds(figures, count, thirds);
  double *cells = g_array_index(diagram->rows, DiagramRow, diagram->rows->len - 1).cells;
  for (guint column = 0; column < diagram->columns->len; column++) {
    for (guint i = 0; i < count; i++)
      directives[i] = g_array_index(observations, Observation, i).values[column];
    cells[column] += factor * information_between(directives, thirds, count);
  }
}

typedef struct {
  guint column;
  char *name;
  double sum;
} Total;

static int largest_first(const void *a, const void *b) {
  return COMPARE(((const Total *)b)->sum, ((const Total *)a)->sum);
}

static void order_columns(Diagram *diagram) {
  g_autoptr(GArray) totals = g_array_new(false, false, sizeof(Total));
  for (guint column = 0; column < diagram->columns->len; column++) {
    Total total = {column, diagram->columns->pdata[column], 0};
    FOR_ELEMENTS (DiagramRow, row, diagram->rows) {
      total.sum += row->cells[column];
      diagram->most = fmax(diagram->most, row->cells[column]);
    }
    if (total.sum > 0) g_array_append_val(totals, total);
  }
  g_array_sort(totals, largest_first);
  g_ptr_array_set_size(diagram->columns, 0);
  FOR_ELEMENTS (Total, total, totals) {
    g_ptr_array_add(diagram->columns, total->name);
  }
  FOR_ELEMENTS (DiagramRow, row, diagram->rows) {
    g_autofree double *unordered = row->cells;
    row->cells = g_new(double, totals->len);
    for (guint i = 0; i < totals->len; i++)
      row->cells[i] = unordered[g_array_index(totals, Total, i).column];
  }
}

static Insight *finish(Insight *insight) {
  for (guint kind = 0; kind < DIAGRAMS; kind++) order_columns(&insight->diagrams[kind]);
  return insight;
}

static void add_program(Diagram *diagram, const Trained *program, double weight) {
  add_row(diagram, program->name, -1);
  for (guint i = 0; i < program->pairs->len; i++) {
    g_autoptr(GArray) samples = observations_new();
    FOR_EACH (Sampled, sample, program->samples) {
      memcpy(observe(samples, sampled_score(sample, i, weight))->values, &sample->tuning,
             sizeof(Tuning));
    }
    add_information(diagram, samples, 1.0 / program->pairs->len);
  }
}

static void add_pair_features(Diagram *diagram, const Predictor *predictor, double weight) {
  g_autoptr(GArray) pairs = observations_new();
  g_autoptr(GPtrArray) features = g_ptr_array_new();
  FOR_EACH (Trained, program, predictor->programs) {
    for (guint i = 0; i < program->pairs->len; i++) {
      Distribution good = {0};
      distribution_add(&good, program, i, weight, 1);
      Tuning best = distribution_mode(predictor->space, &good);
      memcpy(observe(pairs, 0)->values, &best, sizeof best);
      g_ptr_array_add(features, g_array_index(program->pairs, PairFeatures, i).values);
    }
  }
  for (guint feature = 0; feature < PAIR_FEATURES; feature++) {
    for (guint i = 0; i < pairs->len; i++)
      g_array_index(pairs, Observation, i).figure = ((double *)features->pdata[i])[feature];
    add_row(diagram, pair_feature_name(feature), -1);
    add_information(diagram, pairs, 1);
  }
}

Insight *insight_of_model(const char *path, Compiler compiler, double weight, GError **error) {
  static const char *const titles[DIAGRAMS] = {"Which optimizations matter to which program",
                                               "Which features predict the best choice"};
  g_autofree char *file =
      model_is_shipped(path) ? model_get_shipped_path(MODEL_PORTABLE, compiler) : g_strdup(path);
  g_autoptr(Predictor) predictor = predictor_load(file, error);
  if (!predictor) return nullptr;
  Insight *insight =
      insight_new(titles, predictor->space->dimensions, predictor->space->dimension_count);
  FOR_EACH (Trained, program, predictor->programs) {
    add_program(&insight->diagrams[DIAGRAM_IMPACT], program, weight);
  }
  add_pair_features(&insight->diagrams[DIAGRAM_FEATURES], predictor, weight);
  return finish(insight);
}

/* A phase counts where it was active, if the row says. `columns` maps names to columns plus one. */
static void observe_sequence(Observation *observation, const json_t *row, GHashTable *columns) {
  for (guint part = 0; part < 2; part++) {
    g_auto(GStrv) names = g_strsplit(json_text_at(row, part ? "switches" : "phases"), " ", -1);
    const char *active = part ? "" : json_text_at(row, "active");
    for (char **name = names; *name; name++) {
      guint column = GPOINTER_TO_UINT(g_hash_table_lookup(columns, *name));
      if (column && *active != '0') observation->values[column - 1] = 1;
      active += *active != '\0';
    }
  }
}

static double score_of(const json_t *row, double weight) {
  double bytes = log(fmax(json_number_at(row, "bytes"), 1)), cycles = json_number_at(row, "cycles");
  return cycles > 0 ? (weight * bytes) + ((1 - weight) * log(cycles)) : bytes;
}

/* A table of function id -> an array of its generations' rows. */
static GHashTable *candidates_by_function(const json_t *generations) {
  GHashTable *found =
      g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref);
  for (gsize i = 0; i < json_array_size(generations); i++) {
    const json_t *generation = json_array_get(generations, i);
    /* Functions that share a sequence share its figures, so the first stands for them all. */
    void *id =
        GINT_TO_POINTER(json_integer_value(json_array_get(json_object_get(generation, "ids"), 0)));
    if (!g_hash_table_contains(found, id)) g_hash_table_insert(found, id, g_ptr_array_new());
    const json_t *rows = json_object_get(generation, "rows");
    for (gsize r = 0; r < json_array_size(rows); r++) {
      json_t *row = json_array_get(rows, r);
      if (json_is_number(json_object_get(row, "fitness")) && !json_text_is(row, "origin", "elite"))
        g_ptr_array_add(g_hash_table_lookup(found, id), row);
    }
  }
  return found;
}

static int weightiest_first(const void *a, const void *b) {
  const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
  return COMPARE(json_number_at(second, "cycles"), json_number_at(first, "cycles"))
             ?: COMPARE(json_number_at(second, "bytes"), json_number_at(first, "bytes"));
}

static void add_functions(Diagram *diagram, const GPtrArray *functions, const json_t *generations,
                          double weight, GHashTable *columns) {
  g_autoptr(GHashTable) candidates = candidates_by_function(generations);
  FOR_EACH (json_t, function, functions) {
    int id = (int)json_integer_at(function, "id");
    const GPtrArray *rows = g_hash_table_lookup(candidates, GINT_TO_POINTER(id));
    if (!rows || rows->len < OBSERVATIONS_MIN) continue;
    g_autoptr(GArray) observations = observations_new();
    FOR_EACH (json_t, row, rows) {
      observe_sequence(observe(observations, score_of(row, weight)), row, columns);
    }
    add_row(diagram, json_text_at(function, "name"), id);
    add_information(diagram, observations, 1);
  }
}

static void add_function_features(Diagram *diagram, const GPtrArray *functions,
                                  GHashTable *columns) {
  static const struct {
    const char *name, *field, *divisor;
  } features[] = {{"bytes", "bytes"},
                  {"cycles", "cycles"},
                  {"cycles per byte", "cycles", "bytes"},
                  {"stack", "stack"}};
  for (guint i = 0; functions->len >= OBSERVATIONS_MIN && i < G_N_ELEMENTS(features); i++) {
    g_autoptr(GArray) observations = observations_new();
    FOR_EACH (json_t, function, functions) {
      double figure = json_number_at(function, features[i].field);
      if (features[i].divisor) figure /= json_number_at(function, features[i].divisor);
      observe_sequence(observe(observations, figure), function, columns);
    }
    add_row(diagram, features[i].name, -1);
    add_information(diagram, observations, 1);
  }
}

Insight *insight_of_search(Compiler compiler, const json_t *functions, const json_t *generations,
                           double weight) {
  static const char *const titles[DIAGRAMS] = {"Which optimizations matter to which function",
                                               "Which features predict the best sequence"};
  const Catalog *catalog = catalog_get(compiler);
  const char *names[COLUMNS_MAX];
  g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < catalog->phase_count + catalog->option_count; i++) {
    names[i] = i < catalog->phase_count ? catalog->phases[i].name
                                        : catalog->options[i - catalog->phase_count].name;
    g_hash_table_insert(columns, (char *)names[i], GUINT_TO_POINTER(i + 1));
  }
  g_autoptr(GPtrArray) tuned = g_ptr_array_new();
  for (gsize i = 0; i < json_array_size(functions); i++)
    if (json_true_at(json_array_get(functions, i), "tuned"))
      g_ptr_array_add(tuned, json_array_get(functions, i));
  g_ptr_array_sort(tuned, weightiest_first);
  Insight *insight = insight_new(titles, names, catalog->phase_count + catalog->option_count);
  add_functions(&insight->diagrams[DIAGRAM_IMPACT], tuned, generations, weight, columns);
  add_function_features(&insight->diagrams[DIAGRAM_FEATURES], tuned, columns);
  return finish(insight);
}

const char *diagram_box(const Diagram *diagram, double cell) {
  static const char *const boxes[] = {"  ", " ·", " •", " ■", "██"};
  /* As in any Hinton diagram, the area shows the value, and so the side shows its root. */
  double side = sqrt(cell / diagram->most);
  return boxes[(side > 0.2) + (side > 0.4) + (side > 0.6) + (side > 0.8)];
}
