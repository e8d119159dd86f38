#include "engine/recipe/ir_edit.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

const IrEditRow ir_edit_table[IR_EDIT_KINDS] = {
    [IR_EDIT_NONE] = {"", ""},
    [IR_EDIT_LIKELY] = {"likely", "A branch's condition mostly holds"},
    [IR_EDIT_UNLIKELY] = {"unlikely", "A branch's condition mostly fails"},
    [IR_EDIT_EVEN] = {"even", "A branch goes each way alike"},
    [IR_EDIT_SWAP] = {"swap",
                      "The operands of an integer sum, product, mask or comparison change sides"},
    [IR_EDIT_EARLY] = {"early", "A value is computed or loaded as early in its block as it can be"},
    [IR_EDIT_LATE] = {"late", "A value is computed or loaded as late in its block as it can be"},
    [IR_EDIT_HOIST] = {"hoist", "A value is computed before the branch to its block"},
    [IR_EDIT_SINK] = {"sink", "A value is computed again in each block that uses it"},
    [IR_EDIT_FIRST] = {"first", "A block comes right after the first one that leads to it"},
    [IR_EDIT_LAST] = {"last", "A block comes last"},
    [IR_EDIT_LOW] = {"low", "A value is kept in one of r0 to r7"},
    [IR_EDIT_HIGH] = {"high", "In Thumb-2 code, a value is kept in one of the other registers"},
    [IR_EDIT_OPAQUE] = {"opaque", "The code generator forgets how a value was computed"},
    [IR_EDIT_FREEZE] = {"freeze", "A value is not folded into its users"},
    [IR_EDIT_PHI] = {"phi", "Of the values that meet where blocks join, this one comes first"},
};

guint ir_edits_count(const IrEdit *list) {
  guint count = 0;
  while (count < IR_EDITS_MAX && list[count].kind != IR_EDIT_NONE) count++;
  return count;
}

bool ir_edits_add(IrEdit *list, IrEdit ir_edit) {
  guint at = 0;
  while (at < IR_EDITS_MAX && list[at].kind && memcmp(&list[at], &ir_edit, sizeof ir_edit) != 0)
    at++;
  if (at < IR_EDITS_MAX) list[at] = ir_edit;
  return at < IR_EDITS_MAX;
}

void ir_edits_remove(IrEdit *list, guint index) {
  memmove(list + index, list + index + 1, (IR_EDITS_MAX - 1 - index) * sizeof *list);
  list[IR_EDITS_MAX - 1] = (IrEdit){0};
}

bool ir_edits_own_word(const char *word) { return strchr(word, '@') != nullptr; }

bool ir_edits_parse(IrEdit *list, const char *word, GError **error) {
  g_auto(GStrv) parts = g_strsplit(word, "@", 2);
  int row = text_find_row("IR edit", ir_edit_table + 1, sizeof(IrEditRow), IR_EDIT_KINDS - 1,
                          parts[0], error);
  if (row < 0) return false;
  guint64 place = 0;
  if (!g_ascii_string_to_unsigned(parts[1], 10, 0, IR_EDIT_SITE_COUNT - 1, &place, nullptr))
    return error_set(error, ERROR_USAGE, "in '%.64s', the place is not a number from 0 to %d", word,
                     IR_EDIT_SITE_COUNT - 1);
  return ir_edits_add(list, (IrEdit){row + 1, place}) ||
         error_set(error, ERROR_USAGE, "a sequence holds at most %d IR edits", IR_EDITS_MAX);
}

void ir_edits_append(const IrEdit *list, GString *text) {
  for (guint i = 0, count = ir_edits_count(list); i < count; i++)
    g_string_append_printf(text, "%s%s@%u", text->len ? " " : "", ir_edit_table[list[i].kind].name,
                           (guint)list[i].place);
}
