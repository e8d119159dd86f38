/* A sequence: how one function is optimized. catalog.h has the tables that it indexes. */
#pragma once

#include "engine/recipe/ir_edit.h"
#include "engine/recipe/loop.h"

enum { SEQUENCE_MAX = 240, CODEGEN_OPTIONS_MAX = 128 };

typedef enum : guint32 { COMPILER_LLVM, COMPILER_GCC, COMPILER_COUNT } Compiler;

/* Plain data whose unused bytes are zero, so it is copied, compared and hashed as memory. The empty
 * sequence is `(Sequence){.compiler = compiler}`. */
typedef struct {
  guint64 options[CODEGEN_OPTIONS_MAX / 64];
  IrEdit ir_edits[IR_EDITS_MAX];
  LoopGene loops[LOOPS_MAX];
  guint32 length;
  Compiler compiler;
  guint8 phases[SEQUENCE_MAX];
} Sequence;

/* Returns false if the sequence is full. */
bool sequence_insert(Sequence *sequence, guint position, guint phase);
void sequence_remove(Sequence *sequence, guint position);
bool sequence_has_option(const Sequence *sequence, guint index);
guint sequence_option_count(const Sequence *sequence);

/* Enabling an option disables those that it excludes. */
void sequence_set_option(Sequence *sequence, guint index, bool enabled);

/* A decision is one phase, option, loop gene or IR edit. Decisions are indexed in the order of the
 * words of sequence_phases_text and then sequence_options_text. */
guint sequence_count_decisions(const Sequence *sequence);
void sequence_remove_decision(Sequence *sequence, guint index);

static inline bool sequence_equals(const Sequence *a, const Sequence *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

/* Appends the phases, or enables the options, that `text` lists between spaces or commas. The list
 * of options may also hold loop options (`loop2=unroll4`) and IR edits (`low@17`). */
bool sequence_parse_phases(Sequence *sequence, const char *text, GError **error);
bool sequence_parse_options(Sequence *sequence, const char *text, GError **error);

/* Names separated by single spaces. The caller frees the result. */
char *sequence_phases_text(const Sequence *sequence);
char *sequence_options_text(const Sequence *sequence);
