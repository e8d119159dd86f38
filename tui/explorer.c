/* The main loop. It sleeps until a key, an event or a deadline. A key is drawn at once; events are
 * drawn a few times a second; with neither, nothing runs. */
#include "tui/explorer.h"

#include "tui/exporting.h"
#include "tui/frame.h"
#include "tui/help.h"
#include "tui/live.h"
#include "tui/player.h"
#include "tui/startup.h"
#include "tui/steering.h"

enum { FRAME_MICROSECONDS = 125000, PAUSE_SECONDS_MOST = 3 };

static bool use_theme(Explorer *explorer, const char *name, GError **error) {
  Theme theme;
  g_free(explorer->theme);
  explorer->theme = g_strdup(name);
  if (!theme_load(&theme, name, error)) return false;
  terminal_set_theme(&theme);
  return true;
}

static void next_theme(Explorer *explorer) {
  g_auto(GStrv) names = theme_names();
  guint next = 0;
  for (guint i = 0; names[i]; i++)
    if (g_str_equal(names[i], explorer->theme) && names[i + 1]) next = i + 1;
  GError *error = nullptr;
  if (names[next] && use_theme(explorer, names[next], &error))
    view_say(explorer, STYLE_TEXT, "Theme: %s", names[next]);
  view_report(explorer, error);
}

/* The search builds and checks its result first, with the screen still up. Asked twice, the
 * explorer leaves the screen at once. */
static void quit(Explorer *explorer) {
  explorer->done = explorer->quitting;
  explorer->quitting = true;
  if (explorer->session && !model_ending(explorer->live.model))
    live_send(explorer, "stop", json_pack("{sb}", "reduce", true));
  view_say(explorer, STYLE_TEXT, "Building, checking and saving the best program…");
}

static bool finished(const Explorer *explorer) {
  bool busy = explorer->session && (!model_ending(explorer->live.model) || explorer->export.path);
  return explorer->done || (explorer->quitting && !busy);
}

/* The search is paused first, so that the stopped time counts toward no budget and no time-out. */
static void suspend(Explorer *explorer) {
  if (!live_running(explorer) || live_paused(explorer)) {
    terminal_suspend();
    return;
  }
  live_send(explorer, "pause", nullptr);
  explorer->suspend_by = g_get_monotonic_time() + PAUSE_SECONDS_MOST * G_USEC_PER_SEC;
}

static bool suspend_if_due(Explorer *explorer, gint64 now) {
  if (!explorer->suspend_by) return false;
  if (live_running(explorer) && !live_paused(explorer) && now < explorer->suspend_by) return false;
  explorer->suspend_by = 0;
  terminal_suspend();
  if (live_running(explorer)) live_send(explorer, "resume", nullptr);
  return true;
}

static void go_back(Explorer *explorer) {
  if (explorer->view != VIEW_OVERVIEW && explorer->model) {
    bool opened = explorer->view == VIEW_CODE && explorer->previous_view == VIEW_POPULATION;
    view_show(explorer, opened ? VIEW_POPULATION : VIEW_OVERVIEW);
  } else if (explorer->replay.model) {
    player_close(explorer);
    if (!explorer->session) view_show(explorer, VIEW_SEARCHES);
  }
}

static void click_tab(Explorer *explorer) {
  for (ViewId view = 0; view < VIEW_COUNT; view++)
    if (rect_contains(explorer->tabs[view], explorer->input.x, explorer->input.y))
      view_show(explorer, view);
}

static void act_anywhere(Explorer *explorer, Action action) {
  static void (*const handlers[])(Explorer *) = {
      [ACTION_BACK] = go_back,        [ACTION_CLICK] = click_tab,
      [ACTION_THEME] = next_theme,    [ACTION_FUNCTION] = view_choose_function,
      [ACTION_HELP] = help_show_keys, [ACTION_SUSPEND] = suspend,
      [ACTION_QUIT] = quit,
  };
  if (action == ACTION_VIEW)
    view_show(explorer, explorer->input.key - '1');
  else if (action == ACTION_REPAINT)
    terminal_repaint();
  else if (action == ACTION_MOUSE)
    view_say(explorer, STYLE_TEXT, "The mouse %s.",
             terminal_toggle_mouse() ? "scrolls and clicks" : "selects text again");
  else if (action < G_N_ELEMENTS(handlers) && handlers[action])
    handlers[action](explorer);
}

static bool act_in_view(Explorer *explorer, Action action) {
  const View *view = view_table[explorer->view];
  if (!view_ready(explorer)) return startup_act(explorer, action);
  return view->act && view->act(explorer, explorer->states[explorer->view], action);
}

static void handle_key(Explorer *explorer) {
  int view = view_ready(explorer) ? (int)explorer->view : PLACE_ANYWHERE;
  Action action = action_for_key(explorer->input.key, view, view_mode(explorer));
  bool modal = explorer->dialog && action != ACTION_SUSPEND && action != ACTION_REPAINT;
  if (!modal && action == ACTION_MESSAGES) help_show_messages(explorer);
  g_clear_pointer(&explorer->message, g_free);
  if (modal)
    dialog_handle(explorer);
  else if (!act_in_view(explorer, action) && !player_act(explorer, action) &&
           !steering_act(explorer, action))
    act_anywhere(explorer, action);
}

/* A view acts on what it last drew, so a frame that events have made stale is drawn first. */
static bool handle_input(Explorer *explorer, bool stale) {
  bool any = false;
  while (!finished(explorer) && !explorer->suspend_by &&
         (explorer->input = terminal_read()).key != INPUT_NONE) {
    explorer->done = explorer->input.key == INPUT_GONE;
    if (explorer->done) break;
    if (stale && !any) frame_draw(explorer);
    if (explorer->input.key != INPUT_REDRAW) handle_key(explorer);
    frame_draw(explorer);
    any = true;
  }
  return any;
}

static bool expire_message(Explorer *explorer, gint64 now) {
  if (!explorer->message || !explorer->message_ends || now < explorer->message_ends) return false;
  g_clear_pointer(&explorer->message, g_free);
  return true;
}

/* `frame_due` is 0 if the screen is up to date. */
static void sleep_until_needed(const Explorer *explorer, gint64 frame_due) {
  const gint64 deadlines[] = {frame_due, explorer->suspend_by,
                              explorer->message ? explorer->message_ends : 0};
  gint64 first = G_MAXINT64;
  for (gsize i = 0; i < G_N_ELEMENTS(deadlines); i++)
    if (deadlines[i]) first = MIN(first, deadlines[i]);
  int milliseconds = (int)(MAX(first - g_get_monotonic_time(), 0) / 1000 + 1);
  terminal_wait(explorer->session ? session_descriptor(explorer->session) : -1,
                first == G_MAXINT64 ? -1 : milliseconds, !explorer->suspend_by);
}

static void run_loop(Explorer *explorer) {
  bool stale = true;
  for (gint64 next_frame = 1;;) {
    if (handle_input(explorer, stale)) stale = false;
    gint64 now = g_get_monotonic_time();
    stale |= live_receive(explorer);
    stale |= expire_message(explorer, now);
    stale |= suspend_if_due(explorer, now);
    if (finished(explorer)) return;
    if (now >= next_frame && (player_tick(explorer) || stale)) {
      frame_draw(explorer);
      stale = false;
      next_frame = now + FRAME_MICROSECONDS;
    }
    bool playing = explorer->replay.model && explorer->player.playing;
    sleep_until_needed(explorer, stale || playing ? next_frame : 0);
  }
}

static bool browse(Explorer *explorer, GError **error) {
  g_autoptr(Store) store = store_open(explorer->store, STORE_READ, error);
  if (store) view_show(explorer, store_find(store, 0, nullptr) ? VIEW_SEARCHES : VIEW_OVERVIEW);
  return store != nullptr;
}

static bool begin(Explorer *explorer, ExplorerStart start, gint64 id, GError **error) {
  if (start == EXPLORE_SEARCH) return live_start(explorer, explorer->settings, error);
  if (start == EXPLORE_RESUME) return live_resume(explorer, id, error);
  return start == EXPLORE_REPLAY ? player_open(explorer, id, error) : browse(explorer, error);
}

static void explorer_clear(Explorer *explorer) {
  view_free_states(explorer);
  search_clear(&explorer->replay);
  dialog_free(explorer->dialog);
  g_free(explorer->message);
  g_free(explorer->theme);
  g_free(explorer->store);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explorer, explorer_clear)

/* NO_COLOR holds unless the user names a theme. */
static const char *first_theme(const Settings *settings) {
  const char *no_colour = g_getenv("NO_COLOR");
  return settings->theme ? settings->theme : no_colour && *no_colour ? "mono" : "default";
}

bool explorer_available(void) { return terminal_usable(); }

bool explorer_run(const Settings *settings, ExplorerStart start, gint64 id, gint64 *searched,
                  GError **error) {
  g_auto(Explorer) explorer = {.settings = settings,
                               .store = settings_path(settings, settings->store),
                               .theme = g_strdup(first_theme(settings))};
  Theme theme;
  *searched = 0;
  if (!theme_load(&theme, explorer.theme, error) || !begin(&explorer, start, id, error))
    return false;
  bool opened = terminal_open(error);
  if (opened) {
    terminal_set_theme(&theme);
    run_loop(&explorer);
    terminal_close();
  }
  bool closed = live_close(&explorer, opened ? error : nullptr);
  *searched = explorer.searched;
  return opened && closed;
}
