/* The explorer's state, and what a view is. To add a view: a file with a View, a ViewId, a row in
 * view_table, and its keys in binding_table. */
#pragma once

#include "engine/base/json.h"
#include "store/session.h"
#include "tui/model.h"
#include "tui/widgets/figure.h"
#include "tui/widgets/list.h"

typedef struct Explorer Explorer;
typedef struct Dialog Dialog;

typedef struct {
  const char *value;   /* what was typed, or the choice's value */
  const char *context; /* as given to dialog_open */
} Answer;

/* Takes a dialog's answer. It may open the next dialog. After an error, a typed line stays open to
 * be corrected. */
typedef bool (*Accept)(Explorer *explorer, Answer answer, GError **error);

/* Each operation but `draw` may be NULL. `state` starts as zeros. */
typedef struct {
  const char *title;
  const char *about; /* for the help: what the view shows, and its marks */
  bool of_store;     /* it needs no open search, and keeps its state when another is opened */
  gsize state_size;

  /* The view comes into sight, or the selected function has changed. */
  void (*enter)(Explorer *explorer, void *state);

  /* `status` is a line for details of the selection; it is empty while a message stands there. */
  void (*draw)(Explorer *explorer, void *state, Rect area, Rect status);

  /* Returns whether it took the action. The view has been drawn since the last change. */
  bool (*act)(Explorer *explorer, void *state, Action action);

  /* An event of the live search, after the model has it. */
  void (*notify)(Explorer *explorer, void *state, const Event *event);

  void (*clear)(void *state);
} View;

extern const View overview_view, population_view, code_view, tradeoff_view, pins_view, history_view,
    searches_view, insight_view, size_view;
extern const View *const view_table[VIEW_COUNT];

typedef struct {
  Model *model; /* NULL if there is no such search */
  gint64 id;
  char *program;
  bool started; /* in this run, for a search that is resumed */
} Search;

struct Explorer {
  const Settings *settings;
  char *store; /* its directory */

  Session *session;
  guint backlog;       /* how many of its next events are from earlier runs */
  Search live, replay; /* a replay hides the live search, which goes on */
  Model *model;        /* the one shown, or NULL */
  gint64 searched;     /* the last live search that was saved */

  struct {
    bool playing;
    double speed;
    gint64 ticked; /* the monotonic time up to which it has played */
  } player;

  struct {
    gint64 token; /* of the `save` that is under way, or 0 */
    int part;
    char *path;   /* NULL if the result is only to be saved */
    Accept write; /* for the path that is being asked for */
  } export;

  ViewId view, previous_view;
  void *states[VIEW_COUNT];
  Rect tabs[VIEW_COUNT];
  List failure; /* how far a failed start's message is scrolled */
  int function; /* the selected one's id, which the views share */

  Input input; /* the one being handled */
  Dialog *dialog;
  char *message; /* until the next key, or until the monotonic time `message_ends` if not 0 */
  Style message_style;
  gint64 message_ends;
  char *theme;

  gint64 suspend_by; /* the monotonic time until which Ctrl-Z waits for the search to pause */
  bool quitting, done;
};

/* PLACE_LIVE, PLACE_REPLAY, or PLACE_ANYWHERE when no search is open. */
int view_mode(const Explorer *explorer);
const Search *view_search(const Explorer *explorer);

/* Whether the current view has something to draw; if not, a start-up screen stands in. */
bool view_ready(const Explorer *explorer);
void view_show(Explorer *explorer, ViewId view);

/* After another search was opened or closed. Forgets what the views knew of the last one. */
void view_reset(Explorer *explorer);
void view_free_states(Explorer *explorer);

/* The selected function; the one that takes most time if none is; NULL if there are none. */
const Function *view_function(Explorer *explorer);
void view_choose_function(Explorer *explorer);

/* The compiler of the open search. */
Compiler view_get_compiler(const Explorer *explorer);

/* Whether the search runs its program, and so knows cycles. */
bool view_has_cycles(const Explorer *explorer);

void view_say(Explorer *explorer, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Shows and frees the error, if there is one. */
void view_report(Explorer *explorer, GError *error);
Style view_notice_style(const json_t *notice);

/* "bytes 12,774 → 11,902 -6.8%  " */
void view_draw_change(Rect *line, const char *label, double before, double after);

/* The phase's name, family and what it does. */
void view_draw_phase(Rect line, Compiler compiler, const char *phase);

/* Shows Code with that sequence for the selected function. */
void code_open(Explorer *explorer, const char *phases, const char *options);
