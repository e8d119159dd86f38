/* The table of views, and what they share. */
#include "tui/view.h"
#include "engine/recipe/catalog.h"

#include "engine/recipe/sequence.h"
#include "tui/widgets/dialog.h"

enum { MESSAGE_SECONDS = 6 };

const View *const view_table[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = &overview_view, [VIEW_POPULATION] = &population_view,
    [VIEW_CODE] = &code_view,         [VIEW_TRADEOFF] = &tradeoff_view,
    [VIEW_PINS] = &pins_view,         [VIEW_HISTORY] = &history_view,
    [VIEW_SEARCHES] = &searches_view, [VIEW_INSIGHT] = &insight_view,
    [VIEW_SIZE] = &size_view,
};

int view_mode(const Explorer *explorer) {
  return explorer->replay.model ? PLACE_REPLAY : explorer->session ? PLACE_LIVE : PLACE_ANYWHERE;
}

const Search *view_search(const Explorer *explorer) {
  return explorer->replay.model ? &explorer->replay : &explorer->live;
}

bool view_ready(const Explorer *explorer) {
  return view_table[explorer->view]->of_store || view_search(explorer)->started;
}

void view_show(Explorer *explorer, ViewId view) {
  if (view != explorer->view) explorer->previous_view = explorer->view;
  explorer->view = view;
  if (!explorer->states[view]) explorer->states[view] = g_malloc0(view_table[view]->state_size);
  if (view_table[view]->enter && view_ready(explorer))
    view_table[view]->enter(explorer, explorer->states[view]);
}

static void free_state(Explorer *explorer, ViewId view) {
  if (explorer->states[view] && view_table[view]->clear)
    view_table[view]->clear(explorer->states[view]);
  g_clear_pointer(&explorer->states[view], g_free);
}

void view_reset(Explorer *explorer) {
  for (ViewId view = 0; view < VIEW_COUNT; view++)
    if (!view_table[view]->of_store) free_state(explorer, view);
  explorer->model = view_search(explorer)->model;
  explorer->function = -1;
  view_show(explorer, VIEW_OVERVIEW);
}

void view_free_states(Explorer *explorer) {
  for (ViewId view = 0; view < VIEW_COUNT; view++) free_state(explorer, view);
}

static int compare_importance(const void *a, const void *b) {
  const Function *first = *(const Function *const *)a, *second = *(const Function *const *)b;
  double order = fmax(second->row->cycles, 0) - fmax(first->row->cycles, 0);
  if (order == 0) order = second->row->bytes - first->row->bytes;
  return (order > 0) - (order < 0);
}

static GPtrArray *functions_by_importance(Model *model) {
  GPtrArray *functions = g_ptr_array_copy(model_functions(model), nullptr, nullptr);
  g_ptr_array_sort(functions, compare_importance);
  return functions;
}

const Function *view_function(Explorer *explorer) {
  const Function *function = model_function(explorer->model, explorer->function);
  if (function) return function;
  g_autoptr(GPtrArray) functions = functions_by_importance(explorer->model);
  if (!functions->len) return nullptr;
  function = functions->pdata[0];
  explorer->function = function->id;
  return function;
}

static bool select_function(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  explorer->function = (int)g_ascii_strtoll(answer.value, nullptr, 10);
  view_show(explorer, explorer->view);
  return true;
}

void view_choose_function(Explorer *explorer) {
  Dialog *dialog = dialog_open(explorer, select_function, nullptr, "Function");
  g_autoptr(GPtrArray) functions = functions_by_importance(explorer->model);
  for (guint i = 0; i < functions->len; i++) {
    const Function *function = functions->pdata[i];
    g_autofree char *id = g_strdup_printf("%d", function->id);
    dialog_add(dialog, (Choice){0, id, function->row->name, function->row->file, STYLE_TEXT});
  }
  dialog_ask(dialog, "");
}

Compiler view_get_compiler(const Explorer *explorer) {
  return model_get_scope(explorer->model).compiler;
}

bool view_has_cycles(const Explorer *explorer) {
  return json_true_at(model_latest(explorer->model, EVENT_STARTED), "executed");
}

void view_say(Explorer *explorer, Style style, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_free(explorer->message);
  explorer->message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  explorer->message_style = style;
  explorer->message_ends =
      style == STYLE_ERROR ? 0 : g_get_monotonic_time() + MESSAGE_SECONDS * G_USEC_PER_SEC;
}

void view_report(Explorer *explorer, GError *error) {
  if (error) view_say(explorer, STYLE_ERROR, "%s", error->message);
  g_clear_error(&error);
}

Style view_notice_style(const json_t *notice) {
  if (json_text_is(notice, "level", "error")) return STYLE_ERROR;
  return json_text_is(notice, "level", "warning") ? STYLE_WARNING : STYLE_TEXT;
}

void view_draw_change(Rect *line, const char *label, double before, double after) {
  Digits (*figure)(double) = g_str_equal(label, "cycles") ? figure_short : figure_count;
  Digits change = figure_delta(after, before);
  g_autofree char *from = g_strdup_printf("%s → ", figure(before).text);
  draw_printf(line, STYLE_DIM, "%s ", label);
  int needed = draw_width(from) + draw_width(figure(after).text) + 1 + draw_width(change.text);
  if (!isnan(before) && needed <= line->width) draw_text(line, STYLE_TEXT, from);
  draw_printf(line, STYLE_TITLE, "%s ", figure(after).text);
  if (!isnan(before)) draw_text(line, draw_change_style(after, before), change.text);
  rect_cut_left(line, 2);
}

void view_draw_phase(Rect line, Compiler compiler, const char *phase) {
  int index = catalog_find_phase(compiler, phase, nullptr);
  draw_text(&line, theme_phase_style(compiler, phase) | LOOK_BOLD, phase);
  if (index < 0) return;
  draw_printf(&line, STYLE_DIM, " (%s) ", catalog_get(compiler)->phases[index].family);
  draw_text(&line, STYLE_TEXT, catalog_get(compiler)->phases[index].help);
}
