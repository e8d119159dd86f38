/* The git log of best recipes, and what the selected commit changed. */
#include "engine/elf/demangle.h"
#include "store/export.h"
#include "store/history.h"
#include "tui/catalogue.h"
#include "tui/exporting.h"
#include "tui/widgets/listing.h"

enum {
  LOG_COMMIT,
  LOG_DATE,
  LOG_BRANCH,
  LOG_GAIN,
  LOG_BYTES,
  LOG_CYCLES,
  LOG_TAGS,
  LOG_SUBJECT,
  LOG_COLUMNS
};

static const Column columns[LOG_COLUMNS] = {
    {"Commit", 7, 0, 0}, {"Date", 16, 0, 70},   {"Branch", 12, 24, 50}, {"Gain", -6, 0, 0},
    {"Bytes", -7, 0, 0}, {"Cycles", -6, 0, 60}, {"Tags", 6, 20, 0},     {"Subject", 20, 200, 120},
};

typedef struct {
  Catalogue log;
  Page changes;
  char *described; /* the commit that `changes` is of */
  bool in_changes;
} HistoryView;

static void enter(Explorer *explorer, void *state) {
  HistoryView *view = state;
  GError *error = nullptr;
  g_autoptr(History) history = history_open(explorer->store, &error);
  catalogue_replace(&view->log, history ? history_log(history, &error) : nullptr, "commit");
  view_report(explorer, error);
}

static void notify(Explorer *explorer, void *state, const Event *event) {
  if (event->kind == EVENT_RESULT || event->kind == EVENT_ENDED) enter(explorer, state);
}

static Style cell(const void *entries, int row, int column, int width [[maybe_unused]],
                  GString *text) {
  const json_t *entry = json_array_get(entries, row), *tags = json_object_get(entry, "tags");
  double gain = json_number_or_nan(entry, "gain"), cycles = json_number_at(entry, "cycles");
  switch (column) {
  case LOG_COMMIT:
    return table_put(text, STYLE_KEY, "%.7s", json_text_at(entry, "commit"));
  case LOG_DATE:
    return table_put(text, STYLE_DIM, "%s", figure_date(json_text_at(entry, "created")).text);
  case LOG_BRANCH:
    return table_put(text, STYLE_TEXT, "%s", json_text_at(entry, "branch"));
  case LOG_GAIN:
    return table_put(text, draw_change_style(0, gain), "%s", figure_percent(gain).text);
  case LOG_BYTES:
    return table_put(text, STYLE_TEXT, "%s", figure_count(json_number_or_nan(entry, "bytes")).text);
  case LOG_CYCLES:
    return table_put(text, STYLE_TEXT, "%s", figure_short(cycles > 0 ? cycles : NAN).text);
  case LOG_TAGS:
    for (size_t i = 0; i < json_array_size(tags); i++)
      table_put(text, STYLE_PIN, "%s%s", i ? " " : "", json_text(json_array_get(tags, i)));
    return STYLE_PIN;
  default:
    return table_put(text, STYLE_DIM, "%s", json_text_at(entry, "subject"));
  }
}

static void append_figure(GString *text, const char *name, const json_t *before,
                          const json_t *after) {
  double old = json_number_or_nan(before, name), new = json_number_or_nan(after, name);
  if (!(new > 0)) return;
  g_string_append_printf(text, "   %s %s", name, figure_short(new).text);
  if (old > 0) g_string_append_printf(text, " (%s)", figure_delta(new, old).text);
}

/* The lines of one side that the other lacks. */
static void add_side(Page *page, const json_t *side, const json_t *other, Style style,
                     const char *sign) {
  const json_t *lines = json_object_get(side, "lines"), *others = json_object_get(other, "lines");
  for (size_t i = 0; i < json_array_size(lines); i++) {
    size_t same = 0;
    while (same < json_array_size(others) &&
           !json_equal(json_array_get(lines, i), json_array_get(others, same)))
      same++;
    if (same == json_array_size(others))
      page_add(page, style, "%s\t%s", sign, json_text(json_array_get(lines, i)));
  }
}

static const char *words_after(const json_t *side, const char *keyword) {
  const json_t *lines = json_object_get(side, "lines");
  for (size_t i = 0; i < json_array_size(lines); i++) {
    const char *line = json_text(json_array_get(lines, i));
    if (g_str_has_prefix(line, keyword)) return line + strlen(keyword);
  }
  return "";
}

static bool same_field(const json_t *before, const json_t *after, const char *key) {
  return json_equal(json_object_get(before, key), json_object_get(after, key));
}

static void add_change(Page *page, const json_t *change) {
  const json_t *before = json_object_get(change, "before"),
               *after = json_object_get(change, "after");
  const char *function = demangle_symbol(json_text_at(change, "function"));
  /* Cycles alone drift with the layout of the rest of the program. */
  if (same_field(before, after, "lines") && same_field(before, after, "bytes")) return;
  g_autoptr(GString) heading = g_string_new(nullptr);
  g_string_printf(heading, "%s: %s", json_text_at(change, "file"),
                  *function ? function : "the plan");
  append_figure(heading, "bytes", before, after);
  append_figure(heading, "cycles", before, after);
  page_add(page, STYLE_TITLE, "%s", heading->str);
  if (*function && json_is_object(before) && json_is_object(after)) {
    listing_add_word_diff(page, words_after(before, "phases "), words_after(after, "phases "),
                          true);
    listing_add_word_diff(page, words_after(before, "switches "), words_after(after, "switches "),
                          false);
  } else {
    add_side(page, before, after, STYLE_REMOVED, "-");
    add_side(page, after, before, STYLE_ADDED, "+");
  }
}

static void describe(const Explorer *explorer, HistoryView *view, const char *commit) {
  if (!g_strcmp0(view->described, commit)) return;
  g_free(view->described);
  view->described = g_strdup(commit);
  page_clear(&view->changes);
  view->changes.wrap = true;
  view->changes.hang = 2;
  g_autoptr(GError) error = nullptr;
  g_autoptr(History) history = history_open(explorer->store, &error);
  g_autoptr(json_t) diff = history ? history_diff(history, nullptr, commit, &error) : nullptr;
  const json_t *changes = json_object_get(diff, "changes");
  for (size_t i = 0; i < json_array_size(changes); i++)
    add_change(&view->changes, json_array_get(changes, i));
  if (!view->changes.lines)
    page_add(&view->changes, error ? STYLE_ERROR : STYLE_DIM, "%s",
             error ? error->message : "The recipe is the same as before.");
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  HistoryView *view = state;
  const json_t *entry = catalogue_selected(&view->log);
  if (!entry) {
    draw_placeholder(
        area, "No recipes yet. A search commits its best one when it ends, and when you press s.");
    return;
  }
  Table table = {columns, LOG_COLUMNS, cell, .unfocused = view->in_changes};
  catalogue_draw(&view->log, table,
                 rect_cut_top(&area, MIN(view->log.list.count + 1, MAX(area.height / 3, 2))));
  describe(explorer, view, json_text_at(entry, "commit"));
  page_draw(&view->changes, draw_box(area, view->in_changes, "What %.7s changed", view->described));
  draw_text(&status, STYLE_DIM, json_text_at(entry, "subject"));
}

static bool restore(Explorer *explorer, Answer answer, GError **error) {
  g_autoptr(History) history = history_open(explorer->store, error);
  g_autoptr(json_t) entry = history ? history_restore(history, answer.value, error) : nullptr;
  if (!entry) return false;
  view_show(explorer, VIEW_HISTORY);
  view_say(explorer, STYLE_BETTER, "Restored %.7s as %.7s; the next search starts from it.",
           answer.value, json_text_at(entry, "commit"));
  return true;
}

static bool tag(Explorer *explorer, Answer answer, GError **error) {
  g_autoptr(History) history = history_open(explorer->store, error);
  g_autoptr(json_t) entry =
      history ? history_tag(history, answer.value, answer.context, error) : nullptr;
  view_show(explorer, VIEW_HISTORY);
  return entry != nullptr;
}

static bool write_recipe(Explorer *explorer, Answer answer, GError **error) {
  if (!export_revision(explorer->store, answer.context, answer.value, error)) return false;
  view_say(explorer, STYLE_BETTER, "Exported the recipe to %s", answer.value);
  return true;
}

static bool act(Explorer *explorer, void *state, Action action) {
  HistoryView *view = state;
  const char *commit = json_text_at(catalogue_selected(&view->log), "commit");
  if (!*commit) return action == ACTION_EXPORT;
  if (action == ACTION_PANE)
    view->in_changes = !view->in_changes;
  else if (action == ACTION_RESTORE)
    dialog_confirm(dialog_open(explorer, restore, nullptr, "Restore %.7s?", commit),
                   "Commit it again", commit);
  else if (action == ACTION_TAG)
    dialog_ask(dialog_open(explorer, tag, commit, "Tag %.7s as", commit), "");
  else if (action == ACTION_EXPORT)
    exporting_ask_path(explorer, "recipe", "phaseview.recipe", write_recipe, commit);
  else
    return view->in_changes ? page_act(&view->changes, action)
                            : list_act(&view->log.list, action, explorer->input);
  return true;
}

static void clear(void *state) {
  HistoryView *view = state;
  json_decref(view->log.entries);
  page_clear(&view->changes);
  g_free(view->described);
}

const View history_view = {
    .title = "History",
    .about = "The best recipes in the store's git repository, newest first, with a branch for each "
             "CPU and objective. Below is what the selected one changed: phases with their "
             "positions, and options.",
    .of_store = true,
    .state_size = sizeof(HistoryView),
    .enter = enter,
    .draw = draw,
    .act = act,
    .notify = notify,
    .clear = clear,
};
