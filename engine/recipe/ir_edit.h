/* An option holds for a whole function. An IR edit is a choice at one site of its final IR: which
 * way a branch leans, where a value is computed, which registers it gets. It never changes what the
 * code does, so after an edit it is at worst of no use. */
#pragma once

#include <glib.h>

typedef enum {
  IR_EDIT_NONE,
  IR_EDIT_LIKELY,
  IR_EDIT_UNLIKELY,
  IR_EDIT_EVEN,
  IR_EDIT_SWAP,
  IR_EDIT_EARLY,
  IR_EDIT_LATE,
  IR_EDIT_HOIST,
  IR_EDIT_SINK,
  IR_EDIT_FIRST,
  IR_EDIT_LAST,
  IR_EDIT_LOW,
  IR_EDIT_HIGH,
  IR_EDIT_OPAQUE,
  IR_EDIT_FREEZE,
  IR_EDIT_PHI,
  IR_EDIT_KINDS,
} IrEditKind;

typedef struct {
  const char *name, *help;
} IrEditRow;

extern const IrEditRow ir_edit_table[IR_EDIT_KINDS];

enum { IR_EDITS_MAX = 48, IR_EDIT_SITE_COUNT = 4096 };

typedef struct {
  guint16 kind : 4;   /* NudgeKind */
  guint16 place : 12; /* counts the places that the kind fits, round and round */
} IrEdit;
static_assert(IR_EDIT_KINDS <= 16);

/* A list is NUDGES_MAX long, and ends at the first of NUDGE_NONE. */
guint ir_edits_count(const IrEdit *list);

/* Returns FALSE when the list is full. One that it holds already is not added again. */
bool ir_edits_add(IrEdit *list, IrEdit ir_edit);
void ir_edits_remove(IrEdit *list, guint index);

/* Among the options, an IR edit is a word such as `low@17`. */
bool ir_edits_own_word(const char *word);
bool ir_edits_parse(IrEdit *list, const char *word, GError **error);
void ir_edits_append(const IrEdit *list, GString *text);
