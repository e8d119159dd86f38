#include "engine/recipe/sequence.h"

#include "engine/base/error.h"
#include "engine/recipe/catalog.h"

#define SEPARATORS " \t,"

bool sequence_insert(Sequence *sequence, guint position, guint phase) {
  if (sequence->length == SEQUENCE_MAX) return false;
  guint8 *at = sequence->phases + position;
  memmove(at + 1, at, sequence->length++ - position);
  *at = phase;
  return true;
}

void sequence_remove(Sequence *sequence, guint position) {
  guint8 *at = sequence->phases + position;
  memmove(at, at + 1, --sequence->length - position);
  sequence->phases[sequence->length] = 0;
}

bool sequence_has_option(const Sequence *sequence, guint index) {
  return (sequence->options[index / 64] >> (index % 64) & 1) != 0;
}

guint sequence_option_count(const Sequence *sequence) {
  guint count = 0;
  for (guint i = 0; i < G_N_ELEMENTS(sequence->options); i++)
    count += __builtin_popcountll(sequence->options[i]);
  return count;
}

void sequence_set_option(Sequence *sequence, guint index, bool enabled) {
  const Catalog *catalog = catalog_get(sequence->compiler);
  const char *name = catalog->options[index].name;
  gsize stem = strcspn(name, "=") + 1;
  sequence->options[index / 64] &= ~(1ULL << (index % 64));
  bool excludes_others = enabled && name[stem - 1] == '=';
  for (guint i = 0; excludes_others && i < catalog->option_count; i++)
    if (sequence_has_option(sequence, i) && strncmp(catalog->options[i].name, name, stem) == 0)
      sequence->options[i / 64] &= ~(1ULL << (i % 64));
  if (enabled) sequence->options[index / 64] |= 1ULL << (index % 64);
}

guint sequence_count_decisions(const Sequence *sequence) {
  return sequence->length + sequence_option_count(sequence) + loop_genes_count(sequence->loops) +
         ir_edits_count(sequence->ir_edits);
}

/* The catalog index of the enabled option that has `rank` enabled options before it. */
static guint find_enabled_option(const Sequence *sequence, guint rank) {
  guint index = 0;
  while (!sequence_has_option(sequence, index) || rank-- > 0) index++;
  return index;
}

void sequence_remove_decision(Sequence *sequence, guint index) {
  guint first_loop = sequence->length + sequence_option_count(sequence);
  guint first_edit = first_loop + loop_genes_count(sequence->loops);
  if (index < sequence->length) {
    sequence_remove(sequence, index);
  } else if (index < first_loop) {
    sequence_set_option(sequence, find_enabled_option(sequence, index - sequence->length), false);
  } else if (index < first_edit) {
    LoopGene gene = sequence->loops[index - first_loop];
    loop_genes_set(sequence->loops, (LoopName){.home = gene.home, .number = gene.number}, 0);
  } else {
    ir_edits_remove(sequence->ir_edits, index - first_edit);
  }
}

bool sequence_parse_phases(Sequence *sequence, const char *text, GError **error) {
  g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
  for (char **word = words; *word; word++) {
    if (!**word) continue;
    int phase = catalog_find_phase(sequence->compiler, *word, error);
    if (phase < 0) return false;
    if (!sequence_insert(sequence, sequence->length, phase))
      return error_set(error, ERROR_USAGE, "a sequence holds at most %d phases", SEQUENCE_MAX);
  }
  return true;
}

bool sequence_parse_options(Sequence *sequence, const char *text, GError **error) {
  g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
  for (char **word = words; *word; word++) {
    if (!**word) continue;
    if (ir_edits_own_word(*word)) {
      if (!ir_edits_parse(sequence->ir_edits, *word, error)) return false;
      continue;
    }
    if (loop_genes_own_word(*word)) {
      if (!loop_genes_parse(sequence->loops, *word, error)) return false;
      continue;
    }
    int index = catalog_find_option(sequence->compiler, *word, error);
    if (index < 0) return false;
    sequence_set_option(sequence, index, true);
  }
  return true;
}

static void append_word(GString *text, const char *word) {
  if (text->len) g_string_append_c(text, ' ');
  g_string_append(text, word);
}

char *sequence_phases_text(const Sequence *sequence) {
  GString *text = g_string_new(nullptr);
  for (guint i = 0; i < sequence->length; i++)
    append_word(text, catalog_get(sequence->compiler)->phases[sequence->phases[i]].name);
  return g_string_free(text, false);
}

char *sequence_options_text(const Sequence *sequence) {
  const Catalog *catalog = catalog_get(sequence->compiler);
  GString *text = g_string_new(nullptr);
  for (guint i = 0; i < catalog->option_count; i++)
    if (sequence_has_option(sequence, i)) append_word(text, catalog->options[i].name);
  loop_genes_append(sequence->loops, text);
  ir_edits_append(sequence->ir_edits, text);
  return g_string_free(text, false);
}
