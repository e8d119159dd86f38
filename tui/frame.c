/* Everything is laid out afresh for each frame, so a resize leaves nothing stale. A small screen
 * loses the outer lines first. */
#include "tui/frame.h"

#include "tui/live.h"
#include "tui/player.h"
#include "tui/startup.h"
#include "tui/widgets/dialog.h"

enum { WIDE = 98, RATE_SECONDS = 3, MESSAGE_ROWS_MOST = 4 };

static const char *state_of(const Explorer *explorer, Style *style) {
  Model *model = explorer->model;
  const json_t *ending = model_ending(model);
  *style = STYLE_WARNING;
  if (explorer->quitting) return "● saving";
  if (json_text_is(ending, "state", "failed")) {
    *style = STYLE_ERROR;
    return "✗ failed";
  }
  if (!ending && !view_search(explorer)->started) return "● starting";
  if (!ending && json_true_at(model_steering(model), "paused")) return "‖ paused";
  *style = STYLE_BETTER;
  if (ending) return json_text_is(ending, "state", "finished") ? "✓ finished" : "■ stopped";
  return explorer->replay.model ? "▶ replay" : "● running";
}

static void draw_state(const Explorer *explorer, Rect *line) {
  Model *model = explorer->model;
  const Sample *now = model_sample(model);
  const Sample *past = model_sample_at(model, now->stamp.time - RATE_SECONDS);
  double rate = (now->counts[COUNT_CANDIDATES] - past->counts[COUNT_CANDIDATES]) /
                (now->stamp.time - past->stamp.time);
  Style style;
  const char *state = state_of(explorer, &style);
  g_autoptr(GString) figures = g_string_new(nullptr);
  if (view_search(explorer)->started)
    g_string_printf(figures, " %s", figure_duration(model_time(model)).text);
  if (figures->len && line->width >= 60)
    g_string_append_printf(figures, "  gen %s", figure_count(now->generation).text);
  if (rate > 0 && line->width >= 76 && !model_ending(model) && style == STYLE_BETTER)
    g_string_append_printf(figures, "  %s%s/s", figure_short(rate).text,
                           line->width >= WIDE ? " cand" : "");
  draw_right(line, STYLE_TEXT, figures->str);
  draw_right(line, style | LOOK_BOLD, state);
  rect_cut_right(line, 1);
}

/* The settings matter more than the names, which give way when the line is short. */
static void draw_header(const Explorer *explorer, Rect line) {
  bool wide = line.width >= WIDE;
  if (explorer->model) draw_state(explorer, &line);
  const json_t *steering =
      view_search(explorer)->started ? model_steering(explorer->model) : nullptr;
  if (!steering) {
    draw_text(&line, STYLE_KEY, "phaseview");
    return;
  }
  const Search *search = view_search(explorer);
  g_autofree char *objective = objective_name(json_number_at(steering, "weight"));
  Scope scope = model_get_scope(explorer->model);
  g_autofree char *settings = g_strdup_printf(
      " · %s%s · %s · %s", json_text_at(model_latest(explorer->model, EVENT_STARTED), "cpu"),
      scope.compiler != COMPILER_GCC ? ""
      : scope.lto                    ? " · GCC LTO"
                                     : " · GCC",
      objective, json_text_at(steering, "granularity"));
  g_autofree char *name = g_strdup_printf("#%" G_GINT64_FORMAT " %s", search->id, search->program);
  if (wide) draw_text(&line, STYLE_KEY, "phaseview  ");
  int room = line.width - draw_width(settings);

  draw_field(&line, STYLE_TITLE, MIN(draw_width(name), MAX(room, 8)), name);
  draw_text(&line, STYLE_TEXT, settings);
  double limit = json_number_at(steering, "max_bytes");
  if (limit > 0) draw_printf(&line, STYLE_TEXT, " · limit %s", figure_count(limit).text);
}

/* Tabs first lose their padding, then the space after each number, and then all but the current one
 * lose their titles. */
static void draw_tabs(Explorer *explorer, Rect line) {
  int needed = 1;
  for (ViewId view = 0; view < VIEW_COUNT; view++)
    needed += draw_width(view_table[view]->title) + 2;
  bool titled = line.width >= needed;
  const char *gap = !titled || line.width >= needed + VIEW_COUNT ? " " : "";
  const char *padding = line.width >= needed + 2 * VIEW_COUNT ? " " : "";
  for (ViewId view = 0; view < VIEW_COUNT; view++) {
    bool current = view == explorer->view;
    Rect start = line;
    draw_printf(&line, current ? STYLE_TAB : STYLE_KEY, "%s%d%s", view == 0 ? " " : padding,
                view + 1, gap);
    if (titled || current)
      draw_printf(&line, current ? STYLE_TAB : STYLE_TEXT, "%s ", view_table[view]->title);
    explorer->tabs[view] = rect_cut_left(&start, line.x - start.x);
  }
}

static int draw_hint(Rect *line, const Binding *binding) {
  g_autofree char *key = binding_keys(binding, false);
  int width = draw_width(key) + 1 + draw_width(binding->hint);
  if (width <= line->width) {
    draw_text(line, STYLE_KEY, key);
    draw_printf(line, STYLE_TEXT, " %s", binding->hint);
    rect_cut_left(line, 2);
  }
  return width + 2;
}

/* A view's own key hides the search's, and a search that has ended has no use for some. */
static bool applies(const Explorer *explorer, const Binding *binding) {
  if (binding->place != PLACE_LIVE && binding->place != PLACE_REPLAY) return true;
  if (binding->action == ACTION_PAUSE || binding->action == ACTION_GRANULARITY)
    return live_running(explorer);
  return !action_for_key(binding->keys[0], explorer->view, PLACE_ANYWHERE);
}

/* Draws as many of a place's hints as fit, up to `most`, from the `first`. Returns their width. */
static int draw_hints(const Explorer *explorer, Rect *line, int place, int first, int most) {
  int width = 0, count = 0;
  for (const Binding *binding = binding_table; binding < binding_table + binding_count; binding++) {
    if (binding->place != place || !binding->hint) continue;
    if (count >= first && count < most && applies(explorer, binding))
      width += draw_hint(line, binding);
    count++;
  }
  return width;
}

static void draw_footer(const Explorer *explorer, Rect line) {
  static const int leading[VIEW_COUNT] = {[VIEW_OVERVIEW] = 3};
  int mode = view_mode(explorer), view = explorer->view;
  Rect end = rect_cut_right(&line, draw_hints(explorer, &(Rect){0}, PLACE_ANYWHERE, 0, G_MAXINT));
  rect_cut_left(&end, 2);
  draw_hints(explorer, &end, PLACE_ANYWHERE, 0, G_MAXINT);
  if (!view_ready(explorer)) return;
  if (mode != PLACE_ANYWHERE) draw_hints(explorer, &line, mode, 0, leading[view]);
  draw_hints(explorer, &line, view, 0, G_MAXINT);
  if (mode != PLACE_ANYWHERE) draw_hints(explorer, &line, mode, leading[view], G_MAXINT);
}

/* A long message grows upward, over the view. */
static void draw_message(const Explorer *explorer, Rect status) {
  const char *lead = explorer->message_style == STYLE_ERROR ? "✗ " : "";
  g_autofree char *text = g_strconcat(lead, explorer->message, nullptr);
  int rows = draw_wrapped((Rect){.width = status.width}, STYLE_TEXT, text, 0);
  int shown = MIN(MIN(rows, MESSAGE_ROWS_MOST), status.y + 1) * status.height;
  Rect area = {status.x, status.y + 1 - shown, status.width, shown};
  draw_fill((Rect){0, area.y, area.width + 2, shown}, STYLE_TEXT, " ");
  draw_wrapped(area, explorer->message_style, text, 0);
  if (rows > shown) draw_right(&status, STYLE_DIM, " … m shows all");
}

static Rect margins(Rect line) { return rect_inset(line, 1, 0); }

void frame_draw(Explorer *explorer) {
  Rect body = {0};
  terminal_clear(&body.width, &body.height);
  int height = body.height;
  draw_header(explorer, margins(rect_cut_top(&body, height > 2)));
  draw_tabs(explorer, rect_cut_top(&body, height > 8));
  Rect footer = margins(rect_cut_bottom(&body, height > 6));
  if (explorer->replay.model) player_draw(explorer, margins(rect_cut_bottom(&body, height > 10)));
  Rect status = margins(rect_cut_bottom(&body, height > 3));
  if (view_ready(explorer))
    view_table[explorer->view]->draw(explorer, explorer->states[explorer->view], body,
                                     explorer->message ? (Rect){0} : status);
  else
    startup_draw(explorer, body);
  if (explorer->message) draw_message(explorer, status);
  if (explorer->dialog)
    dialog_draw(explorer->dialog, body, status, footer);
  else
    draw_footer(explorer, footer);
  terminal_show();
}
