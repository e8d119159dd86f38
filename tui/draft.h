/* A sequence that the user is editing, with its undo history. It holds names, so that a stored
 * search can be shown whatever phases it used. */
#pragma once

#include "engine/recipe/sequence.h"

typedef struct {
  Compiler compiler;
  char *phases, *options; /* names between single spaces; NULL in a zeroed Draft */
  GStrv names;            /* of the phases */
  int length;
  GPtrArray *undo; /* earlier phases and options, in turn */
} Draft;

/* Sets the sequence, and forgets the history. */
void draft_reset(Draft *draft, const char *phases, const char *options);
void draft_clear(Draft *draft);

bool draft_equals(const Draft *draft, const char *phases, const char *options);
bool draft_edited(const Draft *draft);

/* Each can be undone. */
void draft_set(Draft *draft, const char *phases, const char *options);
bool draft_insert(Draft *draft, int position, const char *phase, GError **error);
void draft_remove(Draft *draft, int position);
void draft_remove_decision(Draft *draft, int index); /* see sequence_remove_decision */
void draft_swap(Draft *draft, int first, int second);
bool draft_toggle_option(Draft *draft, const char *name, GError **error);

/* `word` is such as `loop2=unroll4`. */
bool draft_set_loop(Draft *draft, const char *word, GError **error);

/* Returns FALSE if there is nothing to undo. */
bool draft_undo(Draft *draft);
