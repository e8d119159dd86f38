/* A sequence phase by phase, beside the code that it makes. The figures come from an inspection of
 * exactly the sequence on screen. One inspection is under way at a time, so that quick edits do
 * not queue up. A better sequence is offered, and never swapped in under the reader. */
#include "engine/recipe/catalog.h"
#include "engine/recipe/sequence.h"
#include "tui/draft.h"
#include "tui/live.h"
#include "tui/steering.h"
#include "tui/views/loops.h"
#include "tui/views/savings.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/listing.h"

enum { STEPS_WIDTH = 38, STEPS_WIDTH_WIDE = 56, SAVINGS_WIDTH_WIDE = 68, WIDE = 130 };

enum {
  STEP_NUMBER,
  STEP_PHASE,
  STEP_BYTES,
  STEP_CHANGE,
  STEP_CYCLES,
  STEP_CYCLES_CHANGE,
  STEP_COLUMNS
};

static const Column columns[STEP_COLUMNS] = {
    {"#", -3, 0, 40}, {"Phase", 10, 24, 0}, {"Bytes", -5, 0, 0},
    {"Δ", -4, 0, 0},  {"Cycles", -6, 0, 0}, {"Δ", -5, 0, 40},
};

typedef struct {
  int function;
  Draft draft;
  json_t *inspection; /* of the draft, or NULL */
  json_t *asked;      /* the function and sequence of the last `inspect` */
  gint64 pending;     /* the token of the inspection that is under way, or 0 */
  List steps;         /* row 0 is the start, before any phase */
  List savings;
  bool assembly, in_listing;
  bool shows_savings; /* in place of the steps, and beside the assembly */
  Page listing, baseline_listing;
  int listed_step; /* what the pages hold; -1 has them made again */
  bool has_cycles;
} Code;

static void set_inspection(Code *code, json_t *inspection) {
  if (inspection == code->inspection) return;
  json_decref(code->inspection);
  code->inspection = json_incref(inspection);
  code->listed_step = -1;
}

static json_t *pack_draft(const Code *code) {
  return json_pack("{si ss ss}", "id", code->function, "phases", code->draft.phases, "switches",
                   code->draft.options);
}

static json_t *pack_request(const Code *code) {
  json_t *request = pack_draft(code);
  if (code->shows_savings) json_object_set_new(request, "savings", json_true());
  return request;
}

static void measure(Explorer *explorer, Code *code) {
  g_autoptr(json_t) now = pack_request(code);
  if (code->inspection && json_equal(code->asked, now)) return;
  set_inspection(code, nullptr);
  if (code->pending || view_mode(explorer) != PLACE_LIVE) return;
  code->pending = live_token();
  json_decref(code->asked);
  code->asked = json_incref(now);
  json_t *fields = pack_request(code);
  json_object_set_new(fields, "token", json_integer(code->pending));
  live_send(explorer, "inspect", fields);
}

static void open_sequence(Code *code, int function, const char *phases, const char *options) {
  if (code->function != function || !code->draft.phases) code->steps.cursor = 1;
  code->function = function;
  draft_reset(&code->draft, phases, options);
}

/* A replay shows the function's last recorded inspection, or else its best sequence. */
static void follow_replay(Explorer *explorer, Code *code, const Function *function) {
  g_autoptr(GPtrArray) records = model_records(explorer->model, EVENT_INSPECTION, function->id);
  json_t *inspection =
      records->len ? model_fields(explorer->model, records->pdata[records->len - 1]) : nullptr;
  set_inspection(code, inspection);
  code->draft.compiler = view_get_compiler(explorer);
  open_sequence(code, function->id,
                inspection ? json_text_at(inspection, "phases") : function->row->phases,
                inspection ? json_text_at(inspection, "switches") : function->row->options);
}

static void enter(Explorer *explorer, void *state) {
  Code *code = state;
  const Function *function = view_function(explorer);
  if (!function) return;
  code->draft.compiler = view_get_compiler(explorer);
  if (function->id != code->function || !draft_edited(&code->draft))
    open_sequence(code, function->id, function->row->phases, function->row->options);
  code->pending = 0;
  if (function->row->tuned) {
    measure(explorer, code);
  } else {
    set_inspection(code, nullptr);
    g_clear_pointer(&code->asked, json_decref);
  }
}

void code_open(Explorer *explorer, const char *phases, const char *options) {
  view_show(explorer, VIEW_CODE);
  Code *code = explorer->states[VIEW_CODE];
  draft_set(&code->draft, phases, options);
  measure(explorer, code);
}

static void notify(Explorer *explorer, void *state, const Event *event) {
  Code *code = state;
  if (event->kind == EVENT_NOTICE && json_text_is(event->data, "level", "error")) code->pending = 0;
  /* A function is untuned until its file has a plan. */
  if (event->kind == EVENT_FUNCTIONS && !code->asked) enter(explorer, code);
  if (event->kind != EVENT_INSPECTION || json_integer_at(event->data, "token") != code->pending)
    return;
  code->pending = 0;
  g_autoptr(json_t) now = pack_request(code);
  if (json_equal(code->asked, now))
    set_inspection(code, event->data);
  else
    measure(explorer, code);
}

static const json_t *step_at(const Code *code, int row) {
  return json_array_get(json_object_get(code->inspection, "steps"), row);
}

static bool dormant(const Code *code, int row) {
  return row > 0 && step_at(code, row) && !json_true_at(step_at(code, row), "active");
}

static double figure_at(const Code *code, int row, const char *name) {
  return json_number_or_nan(step_at(code, row), name);
}

static Style cell(const void *data, int row, int column, int width [[maybe_unused]],
                  GString *text) {
  const Code *code = data;
  const char *phase = row ? code->draft.names[row - 1] : "(start)";
  if (column == STEP_NUMBER) return row ? table_put(text, STYLE_DIM, "%d", row) : STYLE_DIM;
  if (column == STEP_PHASE)
    return table_put(
        text, dormant(code, row) ? STYLE_DIM : theme_phase_style(code->draft.compiler, phase), "%s",
        phase);
  if (dormant(code, row)) return table_put(text, STYLE_DIM, column == STEP_BYTES ? "·" : " ");
  const char *name = column <= STEP_CHANGE ? "bytes" : "cycles";
  double value = figure_at(code, row, name), before = row ? figure_at(code, row - 1, name) : NAN;
  if (!code->inspection || (column >= STEP_CYCLES && !code->has_cycles)) return STYLE_TEXT;
  if (column == STEP_BYTES || column == STEP_CYCLES)
    return table_put(text, STYLE_TEXT, "%s", figure_short(value).text);
  if (isnan(value - before) || figure_negligible(value, before)) return STYLE_TEXT;
  if (column == STEP_CHANGE)
    return table_put(text, draw_change_style(value, before), "%+.0f", value - before);
  return table_put(text, draw_change_style(value, before), "%s", figure_delta(value, before).text);
}

/* The function's text after a step: that of the last active phase up to it. */
static char *get_ir_after(const Code *code, int row) {
  while (row > 0 && !*json_text_at(step_at(code, row), "ir")) row--;
  const char *text = json_text_at(step_at(code, row), "ir");
  if (code->draft.compiler != COMPILER_GCC) return g_strdup(text);
  /* GIMPLE declares each SSA temporary, which would fill the pane before the first statement. */
  g_autoptr(GRegex) declaration =
      g_regex_new("^  (?!return )[^=\\n]* _\\d+;\\n", G_REGEX_MULTILINE, 0, nullptr);
  return g_regex_replace_literal(declaration, text, -1, 0, "", 0, nullptr);
}

static bool shows_assembly(const Code *code) { return code->assembly || code->shows_savings; }

static void make_listings(Code *code) {
  int row = code->steps.cursor, wanted = shows_assembly(code) ? G_MAXINT : row;
  if (code->listed_step == wanted) return;
  code->listed_step = wanted;
  page_clear(&code->listing);
  page_clear(&code->baseline_listing);
  g_autofree char *before = get_ir_after(code, MAX(row - 1, 0)), *after = get_ir_after(code, row);
  if (shows_assembly(code)) {
    listing_add_assembly(&code->listing, json_object_get(code->inspection, "assembly"),
                         code->has_cycles);
    listing_add_assembly(&code->baseline_listing,
                         json_object_get(code->inspection, "stock_assembly"), code->has_cycles);
  } else if (row == 0 || dormant(code, row)) {
    listing_add_ir(&code->listing, row ? STYLE_DIM : STYLE_TEXT, after);
  } else {
    listing_add_diff(&code->listing, before, after);
  }
}

/* Why there is no code to show, or NULL. */
static const char *obstacle(const Explorer *explorer, const Code *code, const Row *row) {
  if (*json_text_at(code->inspection, "error")) return json_text_at(code->inspection, "error");
  if (code->inspection) return nullptr;
  if (explorer->replay.model)
    return "This function was not inspected up to here, so the recording has its sequence but not "
           "its code.";
  if (code->pending) return "Measuring each phase…";
  return row->tuned ? "The sequence could not be measured." : "This function is not tuned.";
}

static void draw_listings(Explorer *explorer, Code *code, const Row *row, Rect area) {
  int step = code->steps.cursor;
  const char *reason = obstacle(explorer, code, row);
  if (reason) {
    draw_placeholder(draw_box(area, false, shows_assembly(code) ? "Assembly" : "IR"), reason);
    return;
  }
  make_listings(code);
  if (shows_assembly(code)) {
    Rect baseline = rect_cut_right(&area, area.width / 2);
    const char *legend = code->has_cycles ? ", with cycles" : "";
    page_draw(&code->listing, draw_box(area, code->in_listing, "This sequence%s", legend));
    page_draw(&code->baseline_listing,
              draw_box(baseline, code->in_listing, "Baseline (%s)",
                       baseline_get_name(model_baseline(explorer->model))));
  } else if (step == 0) {
    page_draw(&code->listing, draw_box(area, code->in_listing, "IR at the start"));
  } else {
    page_draw(&code->listing, draw_box(area, code->in_listing, "%s %s", code->draft.names[step - 1],
                                       dormant(code, step) ? "changed nothing" : "changed the IR"));
  }
}

static void draw_summary(const Explorer *explorer, const Code *code, const Row *row, Rect area) {
  Rect line = rect_cut_top(&area, 1);
  bool best = draft_equals(&code->draft, row->phases, row->options);
  if (!best)
    draw_right(&line, STYLE_PIN,
               draft_edited(&code->draft) ? " edited"
               : explorer->replay.model   ? " not the best now"
                                          : " r loads the new best");
  draw_field(&line, STYLE_TITLE, MIN(draw_width(row->name), line.width / 3), row->name);
  rect_cut_left(&line, 2);
  int last = code->draft.length;
  view_draw_change(&line, "bytes", row->baseline_bytes,
                   best ? row->bytes : figure_at(code, last, "bytes"));
  if (code->has_cycles)
    view_draw_change(&line, "cycles", row->baseline_cycles,
                     best ? row->cycles : figure_at(code, last, "cycles"));
  draw_text(&area, STYLE_DIM, "options ");
  const char *options = *code->draft.options ? code->draft.options : "none";
  if (area.height > 1)
    draw_wrapped(area, STYLE_TEXT, options, 0);
  else
    draw_text(&area, STYLE_TEXT, options);
}

static Savings get_savings(const Code *code) {
  return (Savings){code->inspection, code->draft.compiler, code->has_cycles};
}

static void draw_savings(Explorer *explorer, Code *code, const Row *row, Rect area, Rect status) {
  bool is_wide = area.width >= WIDE;
  code->in_listing &= is_wide;
  Rect table = is_wide ? rect_cut_left(&area, SAVINGS_WIDTH_WIDE) : area;
  const char *reason = obstacle(explorer, code, row);
  if (!reason && !json_object_get(code->inspection, "savings"))
    reason = "The savings were not measured when this was recorded.";
  Savings savings = get_savings(code);
  if (reason)
    draw_placeholder(draw_box(table, false, "Savings"), reason);
  else
    savings_draw(&savings, &code->savings, table, status, !code->in_listing);
  if (is_wide) draw_listings(explorer, code, row, area);
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  Code *code = state;
  const Function *function = view_function(explorer);
  if (!function) {
    draw_placeholder(area, "No functions yet.");
    return;
  }
  if (explorer->replay.model)
    follow_replay(explorer, code, function);
  else if (function->id != code->function || !code->draft.phases)
    enter(explorer, code);
  code->has_cycles = function->row->executed && view_has_cycles(explorer);
  bool wraps_options = code->draft.compiler == COMPILER_GCC && area.height > 16;
  int summary_height =
      wraps_options ? 2 + MIN(draw_width(code->draft.options) / MAX(area.width - 30, 1), 3) : 2;
  draw_summary(explorer, code, function->row,
               rect_inset(rect_cut_top(&area, area.height > 8 ? summary_height : 0), 1, 0));
  if (code->shows_savings) {
    draw_savings(explorer, code, function->row, area, status);
    return;
  }
  int width = area.width >= WIDE ? STEPS_WIDTH_WIDE : code->assembly ? 0 : STEPS_WIDTH;
  code->in_listing |= width == 0;
  Rect steps =
      draw_box(rect_cut_left(&area, width), !code->in_listing, "%d phases", code->draft.length);
  Table table = {columns, STEP_COLUMNS, cell, code, .unfocused = code->in_listing, .boxed = true};
  table_draw(&table, &code->steps, steps, code->draft.length + 1);
  draw_listings(explorer, code, function->row, area);
  if (code->steps.cursor)
    view_draw_phase(status, code->draft.compiler, code->draft.names[code->steps.cursor - 1]);
}

static bool insert_phase(Explorer *explorer, Answer answer, GError **error) {
  Code *code = explorer->states[VIEW_CODE];
  if (!draft_insert(&code->draft, code->steps.cursor, answer.value, error)) return false;
  code->steps.cursor++;
  measure(explorer, code);
  return true;
}

static bool toggle_option(Explorer *explorer, Answer answer, GError **error) {
  Code *code = explorer->states[VIEW_CODE];
  if (!draft_toggle_option(&code->draft, answer.value, error)) return false;
  measure(explorer, code);
  return true;
}

static void ask_option(Explorer *explorer, const Code *code) {
  Dialog *dialog = dialog_open(explorer, toggle_option, nullptr, "Turn an option on or off");
  g_auto(GStrv) on = g_strsplit(code->draft.options, " ", -1);
  const Catalog *catalog = catalog_get(code->draft.compiler);
  for (const CodegenOption *next = catalog->options;
       next < catalog->options + catalog->option_count; next++) {
    bool set = g_strv_contains((const char *const *)on, next->name);
    g_autofree char *label = g_strconcat(set ? "✓ " : "  ", next->name, nullptr);
    dialog_add(dialog, (Choice){0, next->name, label, next->help, set ? STYLE_BETTER : STYLE_TEXT});
  }
  dialog_ask(dialog, "");
}

static bool set_loop(Explorer *explorer, Answer answer, GError **error) {
  Code *code = explorer->states[VIEW_CODE];
  if (!draft_set_loop(&code->draft, answer.value, error)) return false;
  measure(explorer, code);
  return true;
}

static bool pick_loop(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  const Code *code = explorer->states[VIEW_CODE];
  if (live_required(explorer))
    loops_ask_option(explorer, code->draft.options, answer.value, set_loop);
  return true;
}

static void show_loops(Explorer *explorer, const Code *code, const Row *row) {
  const json_t *loops = json_object_get(code->inspection, "loops");
  if (code->draft.compiler == COMPILER_GCC)
    view_say(explorer, STYLE_TEXT, "GCC's loop options apply to the whole function.");
  else if (json_array_size(loops))
    loops_ask_loop(explorer, loops, pick_loop);
  else
    view_say(explorer, STYLE_TEXT, "%s", obstacle(explorer, code, row) ?: "It has no loops.");
}

static void move_phase(Code *code, int step) {
  int from = code->steps.cursor, to = from + step;
  if (from < 1 || to < 1 || to > code->draft.length) return;
  draft_swap(&code->draft, from - 1, to - 1);
  code->steps.cursor = to;
}

/* The index of the decision under the cursor; negative if there is none. */
static int get_selected_decision(const Code *code) {
  Savings savings = get_savings(code);
  return code->shows_savings ? savings_get_decision(&savings, code->savings.cursor)
                             : code->steps.cursor - 1;
}

/* The operations on phases then refer to the one that is selected among the savings. */
static void follow_savings(Code *code) {
  int decision = get_selected_decision(code);
  code->steps.cursor = decision < code->draft.length ? decision + 1 : 0;
}

static void toggle_savings(Explorer *explorer, Code *code, const Row *row) {
  code->shows_savings = !code->shows_savings;
  code->assembly = code->in_listing = false;
  if (row->tuned && !explorer->replay.model) measure(explorer, code);
}

static void edit(Explorer *explorer, Code *code, const Row *row, Action action) {
  if (action == ACTION_ADD)
    dialog_ask_phase(dialog_open(explorer, insert_phase, nullptr, "Insert a phase at %d",
                                 code->steps.cursor + 1),
                     code->draft.compiler);
  else if (action == ACTION_OPTION)
    ask_option(explorer, code);
  else if (action == ACTION_SEND)
    live_send(explorer, "inject", pack_draft(code));
  else if (action == ACTION_DELETE && get_selected_decision(code) >= 0)
    draft_remove_decision(&code->draft, get_selected_decision(code));
  else if (action == ACTION_MOVE_UP || action == ACTION_MOVE_DOWN)
    move_phase(code, action == ACTION_MOVE_UP ? -1 : 1);
  else if (action == ACTION_RESTORE && draft_edited(&code->draft))
    draft_set(&code->draft, row->phases, row->options);
  else if (action == ACTION_RESTORE)
    draft_reset(&code->draft, row->phases, row->options);
  else if (action == ACTION_UNDO && !draft_undo(&code->draft))
    view_say(explorer, STYLE_TEXT, "There is nothing to undo.");
  measure(explorer, code);
}

static bool scroll(Explorer *explorer, Code *code, Action action) {
  List *list = code->shows_savings ? &code->savings : &code->steps;
  if (!code->in_listing && list_act(list, action, explorer->input)) return true;
  page_act(&code->baseline_listing, action);
  return page_act(&code->listing, action);
}

static bool act(Explorer *explorer, void *state, Action action) {
  Code *code = state;
  const Function *function = view_function(explorer);
  if (!function) return false;
  if (code->shows_savings) follow_savings(code);
  if (code->shows_savings && action == ACTION_ASSEMBLY)
    toggle_savings(explorer, code, function->row);
  int position = code->steps.cursor - 1;
  PinTarget target = {code->draft.phases, code->draft.options,
                      position < 0 ? nullptr : code->draft.names[position], position};
  if (action == ACTION_ASSEMBLY)
    code->in_listing = code->assembly = !code->assembly;
  else if (action == ACTION_SAVINGS)
    toggle_savings(explorer, code, function->row);
  else if (action == ACTION_LOOPS)
    show_loops(explorer, code, function->row);
  else if (action == ACTION_PANE)
    code->in_listing = !code->in_listing;
  else if (action < ACTION_ADD || action > ACTION_SEND)
    return scroll(explorer, code, action) || steering_pin(explorer, action, target);
  else if (live_required(explorer))
    edit(explorer, code, function->row, action);
  return true;
}

static void clear(void *state) {
  Code *code = state;
  draft_clear(&code->draft);
  json_decref(code->inspection);
  json_decref(code->asked);
  page_clear(&code->listing);
  page_clear(&code->baseline_listing);
}

const View code_view = {
    .title = "Code",
    .about =
        "The selected function's sequence, with its bytes and cycles after each phase, and "
        "what the phase did to the IR. An edit is measured at once and changes the search "
        "only when it is sent. A saving is what the function loses when that one phase, option "
        "or IR edit is taken out, so savings do not add up.\n"
        "  ·\tA dormant phase, which changed nothing",
    .state_size = sizeof(Code),
    .enter = enter,
    .draw = draw,
    .act = act,
    .notify = notify,
    .clear = clear,
};
