/* `explain`: the Hinton diagrams of a stored search or of a model. */
#include "cli/commands.h"
#include "cli/learn/loops.h"
#include "cli/print.h"
#include "cli/stored/operand.h"
#include "cli/table.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/learn/insight.h"
#include "engine/recipe/catalog.h"
#include "store/recording.h"
#include "store/scope.h"

enum { COLUMNS_SHOWN = 16, LEGEND_COLUMNS = 3 };

static Insight *of_stored_search(const Settings *settings, gint64 *id, GError **error) {
  g_autoptr(Store) store = operand_search(settings, STORE_READ, id, error);
  g_autoptr(json_t) summary = store ? store_summary(store, *id, error) : nullptr;
  g_autoptr(Recording) recording = summary ? recording_load(store, *id, error) : nullptr;
  if (!recording) return nullptr;
  g_autoptr(json_t) generations = json_array();
  for (guint i = recording_length(recording); i-- > 0;) {
    if (recording_kind(recording, i) != EVENT_POPULATION) continue;
    g_autoptr(Event) event = recording_event(recording, i);
    json_array_append(generations, event->data);
    if (json_array_size(generations) == INSIGHT_GENERATIONS) break;
  }
  double weight = settings->weight;
  objective_parse(json_text_at(summary, "objective"), &weight, nullptr);
  return insight_of_search(scope_from_json(summary).compiler, json_object_get(summary, "functions"),
                           generations, weight);
}

static bool wants_search(const Settings *settings) {
  if (settings->operands->len || settings_given(settings, "model"))
    return settings->operands->len > 0;
  g_autoptr(GError) error = nullptr;
  g_autoptr(Store) store = store_open(settings->store, STORE_READ, &error);
  return error || store_find(store, 0, nullptr);
}

static json_t *diagram_json(const Diagram *diagram) {
  json_t *rows = json_array();
  FOR_ELEMENTS (DiagramRow, row, diagram->rows) {
    json_t *cells = json_object();
    for (guint i = 0; i < diagram->columns->len; i++)
      json_object_set_new(cells, diagram->columns->pdata[i], json_real(row->cells[i]));
    json_array_append_new(rows, json_pack("{ss so}", "name", row->name, "information", cells));
  }
  return rows;
}

static void print_legend(const Diagram *diagram, guint shown) {
  g_autoptr(Table) table = table_new("lll");
  guint lines = (shown + LEGEND_COLUMNS - 1) / LEGEND_COLUMNS;
  for (guint cell = 0; cell < lines * LEGEND_COLUMNS; cell++) {
    guint i = (cell % LEGEND_COLUMNS * lines) + (cell / LEGEND_COLUMNS);
    if (i < shown)
      table_add(table, "%2u %s", i + 1, (char *)diagram->columns->pdata[i]);
    else
      table_add(table, "%s", "");
  }
  table_print(table, "  ");
}

static void print_diagram(const Diagram *diagram) {
  guint shown = MIN(diagram->columns->len, COLUMNS_SHOWN);
  print_line("\n%s", diagram->title);
  if (!shown) {
    print_line("  Too little was measured to tell.");
    return;
  }
  print_line("The largest box is %.2f of normalized mutual information.\n", diagram->most);
  g_autoptr(Table) table = table_new("ll");
  g_autoptr(GString) line = g_string_new(nullptr);
  for (guint i = 0; i < shown; i++) g_string_append_printf(line, "%2u ", i + 1);
  table_add(table, " ");
  table_add(table, "%s", line->str);
  FOR_ELEMENTS (DiagramRow, row, diagram->rows) {
    g_string_truncate(line, 0);
    for (guint i = 0; i < shown; i++)
      g_string_append_printf(line, "%s ", diagram_box(diagram, row->cells[i]));
    table_add(table, "%s", row->name);
    table_add(table, "%s", line->str);
  }
  table_print(table, "  ");
  print_line("%s", "");
  print_legend(diagram, shown);
}

bool command_explain(const Settings *settings, GError **error) {
  if (settings->loops) return loops_explain(settings, error);
  /* Without --loops, the one word that is no option is an id. */
  for (guint i = 0; settings_given(settings, "sources") && i < settings->sources->len; i++)
    g_ptr_array_add(settings->operands, g_strdup(settings->sources->pdata[i]));
  if (settings->operands->len > 1 || settings_given(settings, "cflags"))
    return error_set(error, ERROR_USAGE, "explain takes one search's id, or sources with --loops");
  if (settings->operands->len && settings_given(settings, "model"))
    return error_set(error, ERROR_USAGE, "explain takes a search's id or --model, not both");
  int compiler =
      settings->compiler ? catalog_find_compiler(settings->compiler, error) : (int)COMPILER_LLVM;
  if (compiler < 0) return false;
  gint64 id = 0;
  g_autoptr(Insight) insight =
      wants_search(settings) ? of_stored_search(settings, &id, error)
                             : insight_of_model(settings->model, compiler, settings->weight, error);
  if (!insight) return false;
  const Diagram *impact = &insight->diagrams[DIAGRAM_IMPACT],
                *features = &insight->diagrams[DIAGRAM_FEATURES];
  if (settings->json) {
    g_autoptr(json_t) both =
        json_pack("{so? so so}", "id", id ? json_integer(id) : nullptr, "impact",
                  diagram_json(impact), "features", diagram_json(features));
    print_json(both);
    return true;
  }
  g_autofree char *objective = objective_name(settings->weight);
  if (id)
    print_line("Search %" G_GINT64_FORMAT ".", id);
  else
    print_line("Model: %s. Objective: %s.", settings->model ?: MODEL_SHIPPED, objective);
  print_diagram(impact);
  print_diagram(features);
  return true;
}
