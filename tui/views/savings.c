#include "tui/views/savings.h"

#include "engine/base/each.h"
#include "engine/recipe/catalog.h"

enum { COLUMN_NAME, COLUMN_KIND, COLUMN_BYTES, COLUMN_CYCLES, COLUMN_REMARK, COLUMN_COUNT };

static const Column columns[COLUMN_COUNT] = {
    {"Decision", 20, 32, 0}, {"Kind", 8, 0, 0}, {"Bytes", -6, 0, 0},
    {"Cycles", -7, 0, 0},    {"", 15, 0, 62},
};

typedef struct {
  const json_t *fields;
  int index;    /* in the sequence */
  double share; /* of the function's bytes, plus that of its cycles */
} Decision;

typedef struct {
  const Savings *savings;
  const GArray *decisions;
} SortedSavings;

/* The `name` figure of the whole sequence. */
static double get_total(const Savings *savings, const char *name) {
  const json_t *steps = json_object_get(savings->inspection, "steps");
  return fmax(json_number_at(json_array_get(steps, json_array_size(steps) - 1), name), 1);
}

static bool is_required(const json_t *fields) {
  return json_is_null(json_object_get(fields, "bytes"));
}

static int compare_shares(const void *a, const void *b) {
  return COMPARE(((const Decision *)b)->share, ((const Decision *)a)->share);
}

static GArray *sort_decisions(const Savings *savings) {
  const json_t *rows = json_object_get(savings->inspection, "savings");
  GArray *decisions = g_array_new(false, false, sizeof(Decision));
  for (int i = 0; i < (int)json_array_size(rows); i++) {
    const json_t *fields = json_array_get(rows, i);
    double share = (json_number_at(fields, "bytes") / get_total(savings, "bytes")) +
                   (json_number_at(fields, "cycles") / get_total(savings, "cycles"));
    g_array_append_vals(decisions, &(Decision){fields, i, is_required(fields) ? INFINITY : share},
                        1);
  }
  g_array_sort(decisions, compare_shares);
  return decisions;
}

int savings_get_decision(const Savings *savings, int row) {
  g_autoptr(GArray) decisions = sort_decisions(savings);
  return row < (int)decisions->len ? g_array_index(decisions, Decision, row).index : -1;
}

static Style put_kind(const Decision *decision, GString *text) {
  const char *name = json_text_at(decision->fields, "name");
  if (json_true_at(decision->fields, "is_phase"))
    return table_put(text, STYLE_DIM, "phase %d", decision->index + 1);
  return table_put(text, STYLE_DIM, "%s", ir_edits_own_word(name) ? "IR edit" : "option");
}

static Style put_saving(GString *text, double saving, double total, bool is_relative) {
  if (saving == 0) return table_put(text, STYLE_DIM, "0");
  Style style = saving > 0 ? STYLE_BETTER : STYLE_WORSE;
  if (is_relative) return table_put(text, style, "%.1f%%", 100 * saving / (total + saving));
  return table_put(text, style, "%.0f", saving);
}

static const char *get_remark(const json_t *fields) {
  if (is_required(fields)) return "fails without";
  return json_true_at(fields, "changes_code") ? "" : "same code";
}

static Style format_cell(const void *data, int row, int column, int, GString *text) {
  const SortedSavings *sorted = data;
  const Savings *savings = sorted->savings;
  const Decision *decision = &g_array_index(sorted->decisions, Decision, row);
  const json_t *fields = decision->fields;
  if (column == COLUMN_NAME)
    return table_put(text, json_true_at(fields, "changes_code") ? STYLE_TEXT : STYLE_DIM, "%s",
                     json_text_at(fields, "name"));
  if (column == COLUMN_KIND) return put_kind(decision, text);
  if (column == COLUMN_REMARK) return table_put(text, STYLE_DIM, "%s", get_remark(fields));
  if (is_required(fields) || (column == COLUMN_CYCLES && !savings->has_cycles))
    return table_put(text, STYLE_DIM, "-");
  const char *name = column == COLUMN_BYTES ? "bytes" : "cycles";
  return put_saving(text, json_number_at(fields, name), get_total(savings, name),
                    column == COLUMN_CYCLES);
}

static const char *get_option_help(Compiler compiler, const char *name) {
  int option = catalog_find_option(compiler, name, nullptr);
  if (option >= 0) return catalog_get(compiler)->options[option].help;
  IrEdit edits[IR_EDITS_MAX] = {};
  return ir_edits_own_word(name) && ir_edits_parse(edits, name, nullptr)
             ? ir_edit_table[edits[0].kind].help
             : "Options for one loop";
}

static void draw_help(Rect line, Compiler compiler, const json_t *fields) {
  const char *name = json_text_at(fields, "name");
  if (json_true_at(fields, "is_phase")) {
    view_draw_phase(line, compiler, name);
    return;
  }
  draw_printf(&line, STYLE_TITLE, "%s ", name);
  draw_text(&line, STYLE_TEXT, get_option_help(compiler, name));
}

void savings_draw(const Savings *savings, List *list, Rect area, Rect status, bool is_focused) {
  g_autoptr(GArray) decisions = sort_decisions(savings);
  Rect inside = draw_box(area, is_focused, "What each decision saves");
  if (!decisions->len) {
    draw_placeholder(inside, "The sequence has no phases and no options.");
    return;
  }
  Table table = {columns,
                 COLUMN_COUNT,
                 format_cell,
                 &(SortedSavings){savings, decisions},
                 .unfocused = !is_focused,
                 .boxed = true};
  table_draw(&table, list, inside, (int)decisions->len);
  draw_help(status, savings->compiler, g_array_index(decisions, Decision, list->cursor).fields);
}
