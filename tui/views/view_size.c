/* Where the flash and RAM of the last checked result go, beside the user's build. */
#include "engine/base/each.h"
#include "engine/size/link_options.h"
#include "engine/size/report.h"
#include "store/size.h"
#include "tui/frame.h"
#include "tui/widgets/dialog.h"

enum { DETAIL_ROWS = 3 };

typedef enum : guint8 { BY_FILE, BY_SYMBOL, BY_CALL, BY_MEMBER, BY_KIND, GROUPING_COUNT } Grouping;

static const struct {
  const char *key, *tab, *name_title, *detail_title;
} groupings[GROUPING_COUNT] = {
    {"files", "Files", "File or library"},
    {"symbols", "Symbols", "Symbol", "File"},
    {"library_calls", "Library calls", "Library call", "From"},
    {"library_members", "Library members", "Member", "Pulled in by"},
    {"kinds", "Kinds", "Kind"},
};

enum { OF_NAME, OF_BYTES, OF_BAR, OF_SHARE, OF_USER_BYTES, OF_CHANGE, OF_DETAIL, OF_COLUMNS };

typedef struct {
  json_t *report;
  char *failure; /* why there is no report */
  bool is_current;
  Memory memory;
  Grouping grouping;
  char *file; /* limits the symbols to this file or library, or nullptr */
  GPtrArray *rows;
  List list;
} SizeView;

static const json_t *get_selected_row(const SizeView *view) {
  return view->rows && (guint)view->list.cursor < view->rows->len
             ? view->rows->pdata[view->list.cursor]
             : nullptr;
}

static char *format_identity(const json_t *row) {
  return g_strjoin("\n", json_text_at(row, "name"), json_text_at(row, "file"), nullptr);
}

/* Rebuilds the rows, and selects the one with `identity`, else the first. */
static void list_rows(SizeView *view, const char *identity) {
  g_autoptr(GPtrArray) sorted =
      size_rows_sort(json_object_get(view->report, groupings[view->grouping].key), view->memory);
  g_clear_pointer(&view->rows, g_ptr_array_unref);
  view->rows = g_ptr_array_new();
  view->list.cursor = 0;
  FOR_EACH (json_t, row, sorted) {
    if (view->file &&
        !json_text_is(row, json_object_get(row, "library") ? "library" : "file", view->file))
      continue;
    g_autofree char *row_identity = format_identity(row);
    if (!g_strcmp0(row_identity, identity)) view->list.cursor = (int)view->rows->len;
    g_ptr_array_add(view->rows, row);
  }
}

static void load_report(const Explorer *explorer, SizeView *view) {
  g_autofree char *identity = format_identity(get_selected_row(view));
  g_autoptr(GError) error = nullptr;
  g_autoptr(Store) store = store_open(explorer->store, STORE_READ, &error);
  json_decref(view->report);
  view->report = store ? store_make_size_report(store, view_search(explorer)->id, &error) : nullptr;
  g_free(view->failure);
  view->failure = error ? g_strdup(error->message) : nullptr;
  if (view->failure) *view->failure = g_ascii_toupper(*view->failure);
  view->is_current = true;
  list_rows(view, identity);
}

static void enter(Explorer *explorer [[maybe_unused]], void *state) {
  ((SizeView *)state)->is_current = false;
}

static void notify(Explorer *explorer, void *state, const Event *event) {
  if (event->kind == EVENT_RESULT || event->kind == EVENT_ENDED) enter(explorer, state);
}

static Style put_bar(GString *text, int width, double fraction) {
  for (int i = 0; i < (int)ceil(fraction * width); i++) g_string_append(text, "■");
  return STYLE_METER;
}

static Style get_cell(const void *data, int index, int column, int width, GString *text) {
  const SizeView *view = data;
  const MemoryFields *fields = &memory_fields[view->memory];
  const json_t *row = view->rows->pdata[index];
  double bytes = json_number_at(row, fields->key);
  double user_bytes = json_number_or_nan(row, fields->user_key);
  switch (column) {
  case OF_NAME:
    return table_put(text, *json_text_at(row, "name") == '(' ? STYLE_DIM : STYLE_TEXT, "%s",
                     json_text_at(row, "name"));
  case OF_BYTES:
    return table_put(text, STYLE_TEXT, "%s", figure_count(bytes).text);
  case OF_BAR:
    return put_bar(text, width, bytes / fmax(json_number_at(view->rows->pdata[0], fields->key), 1));
  case OF_SHARE:
    return table_put(text, STYLE_DIM, "%s",
                     figure_percent(bytes / json_number_at(view->report, fields->key)).text);
  case OF_USER_BYTES:
    return table_put(text, STYLE_DIM, "%s", figure_count(user_bytes).text);
  case OF_CHANGE:
    if (bytes == user_bytes) return table_put(text, STYLE_DIM, "=");
    return table_put(text, draw_change_style(bytes, user_bytes), "%s%s",
                     bytes > user_bytes ? "+" : "", figure_count(bytes - user_bytes).text);
  default:
    g_autofree char *detail = size_row_format_detail(row);
    return table_put(text, STYLE_DIM, "%s", detail);
  }
}

static void draw_total(const SizeView *view, Memory memory, Rect line) {
  const MemoryFields *fields = &memory_fields[memory];
  double bytes = json_number_at(view->report, fields->key);
  double user_bytes = json_number_or_nan(view->report, fields->user_key);
  double capacity = memory == MEMORY_FLASH ? json_number_at(view->report, "capacity") : 0;
  draw_field(&line, STYLE_KEY, 2, memory == view->memory ? "▸" : "");
  draw_field(&line, STYLE_TITLE, 6, fields->title);
  draw_field(&line, STYLE_TITLE, -9, figure_count(bytes).text);
  if (!isnan(user_bytes)) {
    draw_text(&line, STYLE_DIM, "  your build");
    draw_field(&line, STYLE_TEXT, -10, figure_count(user_bytes).text);
    draw_field(&line, draw_change_style(bytes, user_bytes), -7,
               figure_delta(bytes, user_bytes).text);
  }
  if (capacity <= 0) return;
  g_autofree char *use = g_strdup_printf(" %s of %s", figure_percent(bytes / capacity).text,
                                         figure_count(capacity).text);
  draw_right(&line, bytes > capacity ? STYLE_WORSE : STYLE_TEXT, use);
  rect_cut_left(&line, 2);
  draw_meter(line, bytes > capacity ? STYLE_WORSE : STYLE_METER, bytes / capacity);
}

static void draw_groupings(const SizeView *view, Rect line) {
  for (Grouping i = 0; i < GROUPING_COUNT; i++) {
    bool is_shown = i == view->grouping;
    draw_printf(&line, is_shown ? STYLE_TAB : STYLE_DIM, is_shown ? "[%s%s%s]" : " %s%s%s ",
                groupings[i].tab, is_shown && view->file ? " of " : "",
                is_shown && view->file ? view->file : "");
  }
}

static void draw_rows(SizeView *view, Rect area) {
  const char *detail_title = groupings[view->grouping].detail_title;
  int name_width = (int)strlen(groupings[view->grouping].name_title);
  FOR_EACH (json_t, row, view->rows) {
    name_width = MAX(name_width, draw_width(json_text_at(row, "name")));
  }
  name_width = MIN(name_width, area.width * (detail_title ? 3 : 4) / 10);
  const Column columns[OF_COLUMNS] = {{groupings[view->grouping].name_title, MAX(name_width, 8)},
                                      {memory_fields[view->memory].title, -7},
                                      {"", 8, detail_title ? 20 : 200, 50},
                                      {"Share", -6, 0, 40},
                                      {"Your build", -10, 0, 70},
                                      {"Change", -6, 0, 60},
                                      {detail_title, 16, 200, 100}};
  Table table = {columns, OF_COLUMNS - !detail_title, get_cell, view};
  table_draw(&table, &view->list, area, (int)view->rows->len);
}

static void draw_selection(const SizeView *view, Rect area) {
  const json_t *row = get_selected_row(view);
  g_autofree char *detail = size_row_format_detail(row);
  g_autofree char *text =
      g_strdup_printf("%s: %s", json_text_at(row, "name"), *detail ? detail : "no reference found");
  if (row) draw_wrapped(area, STYLE_TEXT, text, 0);
}

static void draw(Explorer *explorer, void *state, Rect area, Rect status) {
  SizeView *view = state;
  if (!view->is_current) load_report(explorer, view);
  if (!view->report) {
    draw_placeholder(area, view->failure);
    return;
  }
  Rect totals = draw_box(rect_cut_top(&area, area.height >= 12 ? 2 + MEMORY_KINDS : 0), false, "%s",
                         json_true_at(view->report, "is_user_link")
                             ? "The last checked result, in your link"
                             : "The last checked result, as linked for qemu");
  for (Memory memory = 0; memory < MEMORY_KINDS; memory++)
    draw_total(view, memory, rect_cut_top(&totals, 1));
  draw_groupings(view, rect_inset(rect_cut_top(&area, area.height > 4), 1, 0));
  bool has_chains = view->grouping == BY_CALL || view->grouping == BY_MEMBER;
  Rect details = rect_cut_bottom(&area, has_chains && area.height > 8 ? DETAIL_ROWS : 0);
  draw_rows(view, area);
  if (has_chains) draw_selection(view, rect_inset(details, 1, 0));
  if (view->grouping == BY_SYMBOL) draw_selection(view, status);
}

/* The links take a moment, so a frame announces them first. */
static void show_link_options(Explorer *explorer) {
  view_say(explorer, STYLE_TEXT, "Linking your objects with each option…");
  frame_draw(explorer);
  g_clear_pointer(&explorer->message, g_free);
  GError *error = nullptr;
  g_autoptr(Store) store = store_open(explorer->store, STORE_READ, &error);
  g_autoptr(json_t) options = store ? store_measure_link_options(store, view_search(explorer)->id,
                                                                 explorer->settings, &error)
                                    : nullptr;
  view_report(explorer, error);
  if (!options) return;
  Page *page = dialog_text(dialog_open(explorer, nullptr, nullptr, "Link options"));
  page_add(page, STYLE_DIM, "%s", link_options_get_heading(options));
  for (size_t i = 0; i < json_array_size(options); i++) {
    g_autofree char *sentence = link_option_format(json_array_get(options, i));
    page_add(page, STYLE_TEXT, "\n%s", sentence);
  }
}

static void show_grouping(SizeView *view, Grouping grouping) {
  g_autofree char *identity = g_strconcat(view->file ?: "", "\n", nullptr);
  g_clear_pointer(&view->file, g_free);
  view->grouping = grouping % GROUPING_COUNT;
  list_rows(view, identity);
}

static bool act(Explorer *explorer, void *state, Action action) {
  SizeView *view = state;
  const json_t *row = get_selected_row(view);
  if (action == ACTION_PANE || action == ACTION_RIGHT) {
    show_grouping(view, view->grouping + 1);
  } else if (action == ACTION_LEFT) {
    show_grouping(view, view->grouping + GROUPING_COUNT - 1);
  } else if (action == ACTION_BACK && view->file) {
    show_grouping(view, BY_FILE);
  } else if (action == ACTION_OPEN && row && view->grouping == BY_FILE) {
    view->file = g_strdup(json_text_at(row, "name"));
    view->grouping = BY_SYMBOL;
    list_rows(view, nullptr);
  } else if (action == ACTION_MEMORY) {
    view->memory = (view->memory + 1) % MEMORY_KINDS;
    list_rows(view, nullptr);
  } else if (action == ACTION_LINK_OPTIONS) {
    show_link_options(explorer);
  } else {
    return list_act(&view->list, action, explorer->input);
  }
  return true;
}

static void clear(void *state) {
  SizeView *view = state;
  json_decref(view->report);
  g_free(view->failure);
  g_free(view->file);
  g_clear_pointer(&view->rows, g_ptr_array_unref);
}

const View size_view = {
    .title = "Size",
    .about = "Where the flash and RAM of the last checked result go, beside your build. Files, "
             "symbols and kinds each add up to the image; initialized data counts in both "
             "memories. Library calls and members add up to the libraries, and show what pulls "
             "them in.",
    .state_size = sizeof(SizeView),
    .enter = enter,
    .draw = draw,
    .act = act,
    .notify = notify,
    .clear = clear,
};
