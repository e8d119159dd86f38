#include "tui/draft.h"
#include "engine/recipe/catalog.h"

#include "engine/base/error.h"
#include "engine/recipe/sequence.h"

/* Takes over both texts. */
static void adopt(Draft *draft, char *phases, char *options) {
  g_free(draft->phases);
  g_free(draft->options);
  g_strfreev(draft->names);
  draft->phases = phases;
  draft->options = options;
  draft->names = phases ? g_strsplit(phases, " ", -1) : nullptr;
  draft->length = phases ? (int)g_strv_length(draft->names) : 0;
}

void draft_clear(Draft *draft) {
  adopt(draft, nullptr, nullptr);
  g_clear_pointer(&draft->undo, g_ptr_array_unref);
}

void draft_reset(Draft *draft, const char *phases, const char *options) {
  adopt(draft, g_strdup(phases), g_strdup(options));
  g_clear_pointer(&draft->undo, g_ptr_array_unref);
}

bool draft_equals(const Draft *draft, const char *phases, const char *options) {
  return !g_strcmp0(draft->phases, phases) && !g_strcmp0(draft->options, options);
}

bool draft_edited(const Draft *draft) { return draft->undo && draft->undo->len; }

void draft_set(Draft *draft, const char *phases, const char *options) {
  if (draft_equals(draft, phases, options)) return;
  if (!draft->undo) draft->undo = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(draft->undo, g_strdup(draft->phases));
  g_ptr_array_add(draft->undo, g_strdup(draft->options));
  adopt(draft, g_strdup(phases), g_strdup(options));
}

bool draft_undo(Draft *draft) {
  if (!draft_edited(draft)) return false;
  char *options = g_ptr_array_steal_index(draft->undo, draft->undo->len - 1);
  adopt(draft, g_ptr_array_steal_index(draft->undo, draft->undo->len - 1), options);
  return true;
}

/* The names, borrowed and with their closing NULL. */
static GPtrArray *list_names(const Draft *draft) {
  GPtrArray *names = g_ptr_array_new();
  for (int i = 0; i <= draft->length; i++) g_ptr_array_add(names, draft->names[i]);
  return names;
}

static void set_names(Draft *draft, const GPtrArray *names) {
  g_autofree char *phases = g_strjoinv(" ", (char **)names->pdata);
  draft_set(draft, phases, draft->options);
}

bool draft_insert(Draft *draft, int position, const char *phase, GError **error) {
  if (draft->length >= SEQUENCE_MAX)
    return error_set(error, ERROR_USAGE, "a sequence holds at most %d phases", SEQUENCE_MAX);
  g_autoptr(GPtrArray) names = list_names(draft);
  g_ptr_array_insert(names, MIN(position, draft->length), (char *)phase);
  set_names(draft, names);
  return true;
}

void draft_remove(Draft *draft, int position) {
  g_autoptr(GPtrArray) names = list_names(draft);
  g_ptr_array_remove_index(names, position);
  set_names(draft, names);
}

void draft_remove_decision(Draft *draft, int index) {
  if (index < draft->length) {
    draft_remove(draft, index);
    return;
  }
  Sequence sequence = {.compiler = draft->compiler};
  if (!sequence_parse_options(&sequence, draft->options, nullptr)) return;
  sequence_remove_decision(&sequence, index - draft->length);
  g_autofree char *options = sequence_options_text(&sequence);
  draft_set(draft, draft->phases, options);
}

void draft_swap(Draft *draft, int first, int second) {
  g_autoptr(GPtrArray) names = list_names(draft);
  names->pdata[first] = draft->names[second];
  names->pdata[second] = draft->names[first];
  set_names(draft, names);
}

bool draft_toggle_option(Draft *draft, const char *name, GError **error) {
  Sequence sequence = {.compiler = draft->compiler};
  int which = catalog_find_option(draft->compiler, name, error);
  if (which < 0 || !sequence_parse_options(&sequence, draft->options, error)) return false;
  sequence_set_option(&sequence, which, !sequence_has_option(&sequence, which));
  g_autofree char *options = sequence_options_text(&sequence);
  draft_set(draft, draft->phases, options);
  return true;
}

bool draft_set_loop(Draft *draft, const char *word, GError **error) {
  Sequence sequence = {.compiler = draft->compiler};
  g_autofree char *words = g_strjoin(" ", draft->options, word, nullptr);
  if (!sequence_parse_options(&sequence, words, error)) return false;
  g_autofree char *options = sequence_options_text(&sequence);
  draft_set(draft, draft->phases, options);
  return true;
}
