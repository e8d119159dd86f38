/* The engine has the last word on every command; its refusal arrives as a notice. What is typed is
 * checked here as well, so that a mistake can be corrected in place. */
#include "tui/steering.h"

#include "engine/options/options.h"
#include "engine/recipe/pins.h"
#include "tui/exporting.h"
#include "tui/live.h"

static bool send_pin(Explorer *explorer, Answer answer, GError **error) {
  g_autoptr(Settings) none = settings_new();
  g_autoptr(Pins) pins = pins_new(none, view_get_compiler(explorer), nullptr);
  const json_t *specs = json_object_get(model_steering(explorer->model), "pins");
  for (size_t i = 0; i < json_array_size(specs); i++)
    pins_add(pins, json_text(json_array_get(specs, i)), nullptr);
  if (!pins_add(pins, answer.value, error)) return false;
  live_send(explorer, "pin", json_pack("{ss}", "spec", answer.value));
  return true;
}

static void add_scope(Dialog *dialog, gunichar key, const char *label, const char *help,
                      char *spec) {
  dialog_add(dialog, (Choice){key, spec, label, help, STYLE_TEXT});
  g_free(spec);
}

static void ask_scope(Explorer *explorer, const char *rule) {
  const Function *function = view_function(explorer);
  if (!function) return;
  const Row *row = function->row;
  Dialog *dialog =
      dialog_open(explorer, send_pin, nullptr, "Pin %s for", *rule == '=' ? "it" : rule);
  add_scope(dialog, 'f', "the function", row->name,
            g_strjoin(":", row->file, row->symbol, rule, nullptr));
  add_scope(dialog, 'i', "its file", row->file, g_strjoin(":", row->file, rule, nullptr));
  add_scope(dialog, 'p', "the program", nullptr, g_strdup(rule));
}

static bool phase_chosen(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  g_autofree char *rule = g_strconcat(answer.context, answer.value, nullptr);
  ask_scope(explorer, rule);
  return true;
}

/* The rules "" and "!" still lack their phase. */
static bool rule_chosen(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  if (*answer.value && !g_str_equal(answer.value, "!"))
    ask_scope(explorer, answer.value);
  else
    dialog_ask_phase(dialog_open(explorer, phase_chosen, answer.value, "%s which phase?",
                                 *answer.value ? "Forbid" : "Require"),
                     view_get_compiler(explorer));
  return true;
}

bool steering_pin(Explorer *explorer, Action action, PinTarget target) {
  if (action != ACTION_PIN && action != ACTION_FORBID) return false;
  if (!live_required(explorer)) return true;
  const char *phase = target.phase ? target.phase : "";
  g_autofree char *held = g_strdup_printf("%s@%d", phase, target.position + 1);
  g_autofree char *forbidden = g_strconcat("!", phase, nullptr);
  g_autofree char *frozen =
      g_strdelimit(g_strconcat("=", target.phases, "/", target.options, nullptr), " ", ',');
  if (action == ACTION_FORBID) return rule_chosen(explorer, (Answer){forbidden, nullptr}, nullptr);
  Dialog *dialog =
      dialog_open(explorer, rule_chosen, nullptr, "Pin %s", *phase ? phase : "a phase");
  if (*phase) dialog_add(dialog, (Choice){'h', held, "Hold", "at this position", STYLE_TEXT});
  dialog_add(dialog, (Choice){'r', phase, "Require", "somewhere in every sequence", STYLE_TEXT});
  dialog_add(dialog, (Choice){'x', forbidden, "Forbid", "in every sequence", STYLE_TEXT});
  dialog_add(dialog, (Choice){'z', frozen, "Freeze", "this whole sequence", STYLE_TEXT});
  return true;
}

void steering_type_pin(Explorer *explorer) {
  Dialog *dialog = dialog_open(explorer, send_pin, nullptr, "Add a pin: [FILE:][FUNCTION:]RULE");
  dialog_text(dialog)->hang = 22;
  static const char *const example_phases[COMPILER_COUNT][3] = {
      [COMPILER_LLVM] = {"licm", "unroll4", "sroa"}, [COMPILER_GCC] = {"sink", "cunroll", "dce"}};
  const char *const *phases = example_phases[view_get_compiler(explorer)];
  page_add(dialog_text(dialog), STYLE_DIM,
           "%s\tstands somewhere, in every function\n"
           "filter:%s@3\tstands third in filter()\n"
           "main.c:!%s\tis forbidden in main.c\n"
           "filter:=%s,%s\tfreezes the whole sequence",
           phases[0], phases[0], phases[1], phases[2], phases[0]);
  dialog_ask(dialog, "");
}

static bool send_granularity(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  live_send(explorer, "granularity", json_pack("{ss}", "name", answer.value));
  return true;
}

static void ask_granularity(Explorer *explorer) {
  static const Choice choices[GRANULARITY_COUNT] = {
      {'f', "function", "function", "A search for each function, one at a time", STYLE_TEXT},
      {'i', "file", "file", "One sequence for each file", STYLE_TEXT},
      {'p', "program", "program", "One sequence for the whole program", STYLE_TEXT},
      {'h', "hybrid", "hybrid", "A search for each function, all measured in one run", STYLE_TEXT},
      {'l', "loop", "loop", "As hybrid, with choices for each loop", STYLE_TEXT},
  };
  Dialog *dialog = dialog_open(explorer, send_granularity, nullptr, "Granularity (now %s)",
                               json_text_at(model_steering(explorer->model), "granularity"));
  for (guint i = 0; i < G_N_ELEMENTS(choices); i++) dialog_add(dialog, choices[i]);
}

/* The context names the option that the text is for. */
static bool send_objective(Explorer *explorer, Answer answer, GError **error) {
  g_autoptr(Settings) parsed = settings_new();
  if (!option_set(option_find(answer.context, nullptr), parsed, answer.value, error)) return false;
  live_send(explorer, "objective",
            g_str_equal(answer.context, "objective")
                ? json_pack("{sf}", "weight", parsed->weight)
                : json_pack("{sI}", "max_bytes", (json_int_t)parsed->max_bytes));
  return true;
}

static void ask_limit(Explorer *explorer) {
  Dialog *dialog = dialog_open(explorer, send_objective, "max-bytes", "Byte limit");
  page_add(
      dialog_text(dialog), STYLE_DIM,
      "The most flash that the whole image may take, such as 30000 or 64K. 0 lifts the limit.");
  dialog_ask(dialog, "");
}

static bool objective_chosen(Explorer *explorer, Answer answer, GError **error) {
  if (g_str_equal(answer.value, "limit"))
    ask_limit(explorer);
  else if (g_str_equal(answer.value, "weight"))
    dialog_ask(dialog_open(explorer, send_objective, "objective", "Weight of bytes, 0 to 1"), "");
  else
    return send_objective(explorer, (Answer){answer.value, "objective"}, error);
  return true;
}

static void ask_objective(Explorer *explorer) {
  static const Choice choices[] = {
      {'z', "size", "size", "The fewest bytes", STYLE_TEXT},
      {'b', "balanced", "balanced", "A percent of bytes is worth one of cycles", STYLE_TEXT},
      {'s', "speed", "speed", "The fewest cycles", STYLE_TEXT},
      {'w', "weight", "weight…", "Anything between", STYLE_TEXT},
      {'l', "limit", "limit…", "The best that fits in so much flash", STYLE_TEXT},
  };
  g_autofree char *now = objective_name(json_number_at(model_steering(explorer->model), "weight"));
  Dialog *dialog = dialog_open(explorer, objective_chosen, nullptr, "Objective (now %s)", now);
  for (guint i = 0; i < G_N_ELEMENTS(choices); i++) dialog_add(dialog, choices[i]);
}

static bool still_running(Explorer *explorer) {
  if (!live_running(explorer))
    view_say(explorer, STYLE_WARNING, "The search has ended. Resume it from %d %s.",
             VIEW_SEARCHES + 1, searches_view.title);
  return live_running(explorer);
}

bool steering_act(Explorer *explorer, Action action) {
  if (!view_search(explorer)->started) return false;
  switch (action) {
  case ACTION_PAUSE:
    if (still_running(explorer))
      live_send(explorer, live_paused(explorer) ? "resume" : "pause", nullptr);
    return true;
  case ACTION_GRANULARITY:
    if (still_running(explorer)) ask_granularity(explorer);
    return true;
  case ACTION_OBJECTIVE:
    if (live_required(explorer)) ask_objective(explorer);
    return true;
  case ACTION_LIMIT:
    if (live_required(explorer)) ask_limit(explorer);
    return true;
  case ACTION_SAVE:
    if (live_required(explorer)) exporting_save(explorer);
    return true;
  case ACTION_EXPORT:
    exporting_begin(explorer, view_search(explorer)->id);
    return true;
  default:
    return false;
  }
}
