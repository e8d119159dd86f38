#include "tui/actions.h"

#include "tui/view.h"
#include "tui/widgets/terminal.h"

/* clang-format off */
const Binding binding_table[] = {
  {VIEW_OVERVIEW, {INPUT_ENTER}, ACTION_OPEN, "code", "Open the function in Code"},
  {VIEW_OVERVIEW, {' '}, ACTION_PIN, "pin", "Pin a phase, or freeze the function's sequence"},
  {VIEW_OVERVIEW, {'/'}, ACTION_FILTER, "filter", "Filter by function or file"},
  {VIEW_OVERVIEW, {'<'}, ACTION_SORT_PREVIOUS, nullptr, "Sort by the column to the left"},
  {VIEW_OVERVIEW, {'>'}, ACTION_SORT_NEXT, "sort", "Sort by the column to the right"},
  {VIEW_OVERVIEW, {'I'}, ACTION_SORT_INVERT, nullptr, "Invert the order"},

  {VIEW_POPULATION, {'b'}, ACTION_OLDER, "older", "Show the generation before"},
  {VIEW_POPULATION, {'n'}, ACTION_NEWER, "newer", "Show the next generation, then follow the latest"},
  {VIEW_POPULATION, {' '}, ACTION_PIN, "pin", "Pin the phase, or freeze the row's sequence"},
  {VIEW_POPULATION, {'x'}, ACTION_FORBID, "forbid", "Forbid the phase"},
  {VIEW_POPULATION, {'z'}, ACTION_ZOOM, "zoom", "Change the width of the cells"},
  {VIEW_POPULATION, {INPUT_ENTER}, ACTION_OPEN, "code", "Open the row's sequence in Code"},
  {VIEW_POPULATION, {'/'}, ACTION_FUNCTION, "function", "Choose another function"},

  {VIEW_CODE, {'v'}, ACTION_SAVINGS, "savings", "Show what each phase and option saves, or the steps"},
  {VIEW_CODE, {'a'}, ACTION_ASSEMBLY, "asm/IR", "Show the assembly beside the baseline's, or the IR"},
  {VIEW_CODE, {'i'}, ACTION_ADD, "insert", "Insert a phase after this one"},
  {VIEW_CODE, {'d', INPUT_DELETE}, ACTION_DELETE, "delete", "Delete the phase, or the decision among the savings"},
  {VIEW_CODE, {'K'}, ACTION_MOVE_UP, "up", "Move the phase up"},
  {VIEW_CODE, {'J'}, ACTION_MOVE_DOWN, "down", "Move the phase down"},
  {VIEW_CODE, {'u'}, ACTION_UNDO, "undo", "Undo the last change"},
  {VIEW_CODE, {'S'}, ACTION_SEND, "send", "Send the sequence into the population"},
  {VIEW_CODE, {'w'}, ACTION_OPTION, "option", "Turn a code generation option on or off"},
  {VIEW_CODE, {'L'}, ACTION_LOOPS, "loops", "List the function's loops, and change their options"},
  {VIEW_CODE, {'r'}, ACTION_RESTORE, "best", "Return to the best sequence"},
  {VIEW_CODE, {' '}, ACTION_PIN, "pin", "Pin the phase, or freeze the sequence"},
  {VIEW_CODE, {'x'}, ACTION_FORBID, nullptr, "Forbid the phase"},
  {VIEW_CODE, {'/'}, ACTION_FUNCTION, "function", "Choose another function"},

  {VIEW_TRADEOFF, {INPUT_ENTER}, ACTION_OPEN, "pick", "Make the point the objective, or pin the function at it"},
  {VIEW_TRADEOFF, {INPUT_TAB}, ACTION_PANE, "function/program", "Show the selected function's front, or the program's"},
  {VIEW_TRADEOFF, {'e'}, ACTION_EXPORT, "export", "Pick the point, then build, check and export it"},
  {VIEW_TRADEOFF, {'b'}, ACTION_LIMIT, "byte limit", "Type a limit on the image's flash"},
  {VIEW_TRADEOFF, {'z'}, ACTION_ZOOM, "zoom", "Show the front alone, or with every baseline"},
  {VIEW_TRADEOFF, {'/'}, ACTION_FUNCTION, nullptr, "Show another function's front"},

  {VIEW_PINS, {'a', ' '}, ACTION_ADD, "add", "Type a pin"},
  {VIEW_PINS, {'d', INPUT_DELETE}, ACTION_DELETE, "remove", "Remove the pin"},

  {VIEW_HISTORY, {'r'}, ACTION_RESTORE, "restore", "Make the recipe the newest of its branch"},
  {VIEW_HISTORY, {'T'}, ACTION_TAG, "tag", "Give the recipe a name"},
  {VIEW_HISTORY, {'e'}, ACTION_EXPORT, "export", "Write the recipe to a file"},

  {VIEW_SEARCHES, {INPUT_ENTER}, ACTION_OPEN, "replay", "Replay the search"},
  {VIEW_SEARCHES, {'r'}, ACTION_RESUME, "resume", "Resume the search"},
  {VIEW_SEARCHES, {'v', ' '}, ACTION_OVERLAY, "overlay", "Keep its curve on the chart, to compare"},
  {VIEW_SEARCHES, {'d', INPUT_DELETE}, ACTION_DELETE, "delete", "Delete the search, after a confirmation"},
  {VIEW_SEARCHES, {'e'}, ACTION_EXPORT, "export", "Export the search's result"},

  {VIEW_INSIGHT, {INPUT_ENTER}, ACTION_OPEN, "code", "Open the cell's function in Code"},
  {VIEW_INSIGHT, {INPUT_TAB}, ACTION_PANE, "diagram", "Show the other diagram"},
  {VIEW_INSIGHT, {'v'}, ACTION_SOURCE, "search/model", "Draw the open search, or the predictor's model"},
  {VIEW_INSIGHT, {'r'}, ACTION_REFRESH, "refresh", "Take in what the search has measured since"},

  {VIEW_SIZE, {INPUT_TAB}, ACTION_PANE, "group", "Group by file, symbol, library call, library member or kind"},
  {VIEW_SIZE, {INPUT_ENTER}, ACTION_OPEN, "symbols", "List the symbols of the file or library"},
  {VIEW_SIZE, {'r'}, ACTION_MEMORY, "flash/RAM", "Show flash or RAM"},
  {VIEW_SIZE, {'L'}, ACTION_LINK_OPTIONS, "link options", "Measure link options that may save flash"},

  {PLACE_LIVE, {'p'}, ACTION_PAUSE, "pause", "Pause or continue"},
  {PLACE_LIVE, {'g'}, ACTION_GRANULARITY, "granularity", "Change the granularity"},
  {PLACE_LIVE, {'e'}, ACTION_EXPORT, "export", "Build, check and export the best program"},
  {PLACE_LIVE, {'o'}, ACTION_OBJECTIVE, "objective", "Change the objective"},
  {PLACE_LIVE, {'s'}, ACTION_SAVE, "save", "Build and check the best program, and commit it"},

  {PLACE_REPLAY, {'p'}, ACTION_PLAY, "play", "Play or pause"},
  {PLACE_REPLAY, {'['}, ACTION_SEEK_BACK, "back", "Seek back by a twentieth"},
  {PLACE_REPLAY, {']'}, ACTION_SEEK, "forward", "Seek forward by a twentieth"},
  {PLACE_REPLAY, {'+', '='}, ACTION_FASTER, "faster", "Play twice as fast"},
  {PLACE_REPLAY, {'-'}, ACTION_SLOWER, "slower", "Play half as fast"},
  {PLACE_REPLAY, {'.'}, ACTION_STEP, "step", "Step one event forward"},
  {PLACE_REPLAY, {','}, ACTION_STEP_BACK, nullptr, "Step one event back"},
  {PLACE_REPLAY, {':'}, ACTION_GO_TO, "go to", "Go to a time or a percentage"},
  {PLACE_REPLAY, {'e'}, ACTION_EXPORT, "export", "Export the search's last result"},

  {PLACE_ANYWHERE, {INPUT_UP, 'k'}, ACTION_UP, nullptr, "Move up"},
  {PLACE_ANYWHERE, {INPUT_DOWN, 'j'}, ACTION_DOWN, nullptr, "Move down"},
  {PLACE_ANYWHERE, {INPUT_LEFT, 'h'}, ACTION_LEFT, nullptr, "Move or scroll left"},
  {PLACE_ANYWHERE, {INPUT_RIGHT, 'l'}, ACTION_RIGHT, nullptr, "Move or scroll right"},
  {PLACE_ANYWHERE, {INPUT_PAGE_UP}, ACTION_PAGE_UP, nullptr, "Move a page up"},
  {PLACE_ANYWHERE, {INPUT_PAGE_DOWN}, ACTION_PAGE_DOWN, nullptr, "Move a page down"},
  {PLACE_ANYWHERE, {INPUT_HOME}, ACTION_FIRST, nullptr, "Move to the first"},
  {PLACE_ANYWHERE, {INPUT_END, 'G'}, ACTION_LAST, nullptr, "Move to the last"},
  {PLACE_ANYWHERE, {INPUT_TAB}, ACTION_PANE, nullptr, "Change pane"},
  {PLACE_ANYWHERE, {INPUT_ESCAPE}, ACTION_BACK, nullptr, "Back out of a dialog, filter, view or replay"},
  {PLACE_ANYWHERE, {'1', '0' + VIEW_COUNT}, ACTION_VIEW, nullptr, "Show a view"},
  {PLACE_ANYWHERE, {'m'}, ACTION_MESSAGES, nullptr, "Read the search's messages"},
  {PLACE_ANYWHERE, {'t'}, ACTION_THEME, nullptr, "Use the next theme"},
  {PLACE_ANYWHERE, {'M'}, ACTION_MOUSE, nullptr, "Capture the mouse, or let it go"},
  {PLACE_ANYWHERE, {INPUT_CONTROL('L')}, ACTION_REPAINT, nullptr, "Repaint the screen"},
  {PLACE_ANYWHERE, {INPUT_CONTROL('Z')}, ACTION_SUSPEND, nullptr, "Pause and go to the shell"},
  {PLACE_ANYWHERE, {'?', INPUT_F1}, ACTION_HELP, "help", "Show the help"},
  {PLACE_ANYWHERE, {'q', INPUT_CONTROL('C')}, ACTION_QUIT, "quit", "Save and quit"},
};
/* clang-format on */

const guint binding_count = G_N_ELEMENTS(binding_table);

/* The two keys of ACTION_VIEW are the ends of a range. */
static bool binds(const Binding *binding, gunichar key) {
  if (binding->action == ACTION_VIEW) return key >= binding->keys[0] && key <= binding->keys[1];
  return key == binding->keys[0] || key == binding->keys[1];
}

Action action_for_key(gunichar key, int view, int mode) {
  if (key == INPUT_CLICK) return ACTION_CLICK;
  for (const Binding *binding = binding_table; binding < binding_table + binding_count; binding++) {
    int place = binding->place;
    if ((place == view || place == mode || place == PLACE_ANYWHERE) && binds(binding, key))
      return binding->action;
  }
  return ACTION_NONE;
}

static void append_key(GString *text, gunichar key) {
  static const struct {
    gunichar key;
    const char *name;
  } names[] = {
      {INPUT_UP, "Up"},        {INPUT_DOWN, "Down"},
      {INPUT_LEFT, "Left"},    {INPUT_RIGHT, "Right"},
      {INPUT_HOME, "Home"},    {INPUT_END, "End"},
      {INPUT_PAGE_UP, "PgUp"}, {INPUT_PAGE_DOWN, "PgDn"},
      {INPUT_DELETE, "Del"},   {INPUT_F1, "F1"},
      {INPUT_ENTER, "Enter"},  {INPUT_ESCAPE, "Esc"},
      {INPUT_TAB, "Tab"},      {' ', "Space"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    if (names[i].key != key) continue;
    g_string_append(text, names[i].name);
    return;
  }
  g_string_append_printf(text, "%s%c", key < ' ' ? "Ctrl-" : "", key < ' ' ? key + '@' : key);
}

char *binding_keys(const Binding *binding, bool all) {
  GString *text = g_string_new(nullptr);
  append_key(text, binding->keys[0]);
  if (all && binding->keys[1])
    append_key(g_string_append(text, binding->action == ACTION_VIEW ? "-" : " "), binding->keys[1]);
  return g_string_free(text, false);
}

const char *place_title(int place) {
  static const char *const titles[] = {"In a live search", "In a replay", "Everywhere"};
  return place < VIEW_COUNT ? view_table[place]->title : titles[place - VIEW_COUNT];
}
