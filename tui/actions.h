/* One table of keys drives dispatch, the help, the footer and the manual. */
#pragma once

#include <glib.h>

typedef enum {
  VIEW_OVERVIEW,
  VIEW_POPULATION,
  VIEW_CODE,
  VIEW_TRADEOFF,
  VIEW_PINS,
  VIEW_HISTORY,
  VIEW_SEARCHES,
  VIEW_INSIGHT,
  VIEW_SIZE,
  VIEW_COUNT,
} ViewId;

/* Where a binding holds: in one view, or in one of these. */
enum { PLACE_LIVE = VIEW_COUNT, PLACE_REPLAY, PLACE_ANYWHERE, PLACE_COUNT };

typedef enum {
  ACTION_NONE,
  ACTION_UP,
  ACTION_DOWN,
  ACTION_LEFT,
  ACTION_RIGHT,
  ACTION_PAGE_UP,
  ACTION_PAGE_DOWN,
  ACTION_FIRST,
  ACTION_LAST,
  ACTION_CLICK,
  ACTION_OPEN,
  ACTION_BACK,
  ACTION_PANE,
  ACTION_VIEW,
  ACTION_FILTER,
  ACTION_FUNCTION,
  ACTION_SORT_PREVIOUS,
  ACTION_SORT_NEXT,
  ACTION_SORT_INVERT,
  ACTION_PAUSE,
  ACTION_GRANULARITY,
  ACTION_OBJECTIVE,
  ACTION_LIMIT,
  ACTION_SAVE,
  ACTION_PIN,
  ACTION_FORBID,
  ACTION_EXPORT,
  ACTION_OLDER,
  ACTION_NEWER,
  ACTION_ZOOM,
  ACTION_ADD, /* from here to ACTION_SEND, the edits of Code */
  ACTION_DELETE,
  ACTION_MOVE_UP,
  ACTION_MOVE_DOWN,
  ACTION_OPTION,
  ACTION_UNDO,
  ACTION_RESTORE,
  ACTION_SEND,
  ACTION_ASSEMBLY,
  ACTION_LOOPS,
  ACTION_SAVINGS,
  ACTION_TAG,
  ACTION_RESUME,
  ACTION_OVERLAY,
  ACTION_SOURCE,
  ACTION_REFRESH,
  ACTION_MEMORY,
  ACTION_LINK_OPTIONS,
  ACTION_PLAY,
  ACTION_SLOWER,
  ACTION_FASTER,
  ACTION_STEP_BACK,
  ACTION_STEP,
  ACTION_SEEK_BACK,
  ACTION_SEEK,
  ACTION_GO_TO,
  ACTION_MESSAGES,
  ACTION_THEME,
  ACTION_MOUSE,
  ACTION_HELP,
  ACTION_REPAINT,
  ACTION_SUSPEND,
  ACTION_QUIT,
} Action;

typedef struct {
  int place;
  gunichar keys[2];
  Action action;
  const char *hint; /* for the footer, or NULL */
  const char *help;
} Binding;

extern const Binding binding_table[];
extern const guint binding_count;

/* What a key does in a view, under PLACE_LIVE, PLACE_REPLAY or, with no search, PLACE_ANYWHERE. */
Action action_for_key(gunichar key, int view, int mode);

/* The name of a binding's first key, or of all its keys. The caller frees it. */
char *binding_keys(const Binding *binding, bool all);

/* The heading of a place's bindings. */
const char *place_title(int place);
