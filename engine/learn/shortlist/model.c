#include "engine/learn/shortlist/model.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/recipe/catalog.h"
#include "engine/recipe/level.h"

#include <math.h>

#define HEADER SHORTLIST_MODEL_MAGIC " 1"

/* Features are stored as integers, in units of 1 / FEATURE_SCALE. */
enum { FEATURE_SCALE = 100, FILE_BYTES_MAX = 256 << 20 };

const char *const goal_names[GOAL_COUNT] = {"size", "speed", "static-speed"};

const char *goal_get_level(Goal goal, Compiler compiler) {
  if (goal != GOAL_SIZE) return LEVEL_FASTEST;
  return compiler == COMPILER_GCC ? LEVEL_SMALL : LEVEL_SMALLEST;
}

Sequence goal_get_plain_sequence(Goal goal, Compiler compiler) {
  return catalog_get(compiler)->get_level_sequence(goal_get_level(goal, compiler),
                                                   LEVEL_AFTER_INLINING);
}

OutcomeTable *shortlist_model_get_table(ShortlistModel *model, Compiler compiler, Goal goal) {
  OutcomeTable **table = &model->tables[compiler][goal];
  if (!*table)
    *table = g_memdup2(&(OutcomeTable){compiler, goal, g_array_new(false, false, sizeof(Sequence)),
                                       OWNING_ARRAY(g_free), OWNING_ARRAY(g_free)},
                       sizeof **table);
  return *table;
}

bool shortlist_model_check_compiler(const ShortlistModel *model, const char *path,
                                    Compiler compiler, GError **error) {
  for (Goal goal = 0; goal < GOAL_COUNT; goal++)
    if (model->tables[compiler][goal] && model->tables[compiler][goal]->functions->len) return true;
  return error_set(error, ERROR_USAGE, "%s has no functions for %s; train it with --compiler %s",
                   path, catalog_get(compiler)->title, catalog_get(compiler)->name);
}

TrainedFunction *outcome_table_add_function(OutcomeTable *table) {
  TrainedFunction *function = g_malloc0(sizeof *function + (table->pool->len * sizeof(Outcome)));
  function->program = table->programs->len - 1;
  g_ptr_array_add(table->functions, function);
  return function;
}

void shortlist_model_free(ShortlistModel *model) {
  for (guint i = 0; model && i < COMPILER_COUNT * GOAL_COUNT; i++) {
    OutcomeTable *table = model->tables[i / GOAL_COUNT][i % GOAL_COUNT];
    if (!table) continue;
    g_array_unref(table->pool);
    g_ptr_array_unref(table->programs);
    g_ptr_array_unref(table->functions);
    g_free(table);
  }
  g_free(model);
}

typedef struct {
  ShortlistModel *model;
  int compiler, goal;   /* of the tables to read */
  OutcomeTable *table;  /* null while a table is skipped */
  guint sequence_count; /* since the last `table` line */
} Parser;

static bool parse_table(Parser *parser, char *text, GError **error) {
  g_auto(GStrv) words = g_strsplit(text, " ", 2);
  int compiler = catalog_find_compiler(words[0] ?: "", error), goal = 0;
  if (compiler < 0) return false;
  while (goal < GOAL_COUNT && g_strcmp0(words[1], goal_names[goal]) != 0) goal++;
  if (goal == GOAL_COUNT)
    return error_set(error, ERROR_FAILED, "the goal must be size, speed or static-speed");
  bool is_selected = (parser->compiler == ANY_TABLE || parser->compiler == compiler) &&
                     (parser->goal == ANY_TABLE || parser->goal == goal);
  parser->table = is_selected ? shortlist_model_get_table(parser->model, compiler, goal) : nullptr;
  parser->sequence_count = 0;
  return true;
}

/* A table that occurs again, as in joined files, must repeat its pool. */
static bool parse_sequence(Parser *parser, char *text, GError **error) {
  OutcomeTable *table = parser->table;
  Sequence sequence = {.compiler = table->compiler};
  g_auto(GStrv) parts = g_strsplit(text, "|", 2);
  if (!sequence_parse_phases(&sequence, parts[0] ?: "", error) ||
      (parts[0] && parts[1] && !sequence_parse_options(&sequence, parts[1], error)))
    return false;
  guint index = parser->sequence_count++;
  if (index == POOL_LENGTH_MAX)
    return error_set(error, ERROR_FAILED, "a pool has at most %d sequences", POOL_LENGTH_MAX);
  if (index == table->pool->len && !table->programs->len) g_array_append_val(table->pool, sequence);
  return (index < table->pool->len &&
          sequence_equals(&sequence, &g_array_index(table->pool, Sequence, index))) ||
         error_set(error, ERROR_FAILED, "the pool differs from that of the earlier functions");
}

/* Advances `*text` past the number. After a syntax error, `*text` is null. */
static gint64 read_number(char **text, gint64 minimum, gint64 maximum) {
  char *start = *text;
  gint64 value = start ? strtoll(start, text, 10) : 0;
  if (*text != start && value >= minimum && value <= maximum) return value;
  *text = nullptr;
  return 0;
}

static bool skip_text(char **text, const char *expected) {
  if (!*text || strncmp(*text, expected, strlen(expected)) != 0) return false;
  *text += strlen(expected);
  return true;
}

static bool parse_function(OutcomeTable *table, char *text, GError **error) {
  if (!table->programs->len)
    return error_set(error, ERROR_FAILED, "a `function` line needs a `program` line before it");
  TrainedFunction *function = outcome_table_add_function(table);
  bool has_cycles = table->goal != GOAL_SIZE;
  function->weight = (double)read_number(&text, 1, G_MAXINT32);
  for (guint i = 0; i < CODE_FEATURE_COUNT; i++)
    function->features.values[i] =
        skip_text(&text, " ?") ? NAN
                               : (double)read_number(&text, G_MININT16, G_MAXINT16) / FEATURE_SCALE;
  for (guint i = 0; has_cycles && i < LOOP_PUBLISHED_FEATURES; i++)
    function->loop_features[i] = read_number(&text, 0, G_MAXINT32);
  for (Outcome *outcome = function->outcomes; outcome < function->outcomes + table->pool->len;
       outcome++) {
    outcome->bytes = read_number(&text, 0, G_MAXUINT16);
    outcome->cycles = has_cycles ? read_number(&text, 0, G_MAXUINT16) : OUTCOME_UNIT;
    outcome->grows_frame = skip_text(&text, "!");
  }
  return (text && !*text) ||
         error_set(error, ERROR_FAILED, "expected a weight, %d features and %u outcomes",
                   CODE_FEATURE_COUNT + (has_cycles ? LOOP_PUBLISHED_FEATURES : 0),
                   table->pool->len);
}

static bool parse_line(Parser *parser, char *line, GError **error) {
  if (skip_text(&line, "table ")) return parse_table(parser, line, error);
  if (!parser->table || !*line || *line == '#' || g_str_equal(line, HEADER)) return true;
  if (skip_text(&line, "function")) return parse_function(parser->table, line, error);
  if (skip_text(&line, "sequence ")) return parse_sequence(parser, line, error);
  if (!skip_text(&line, "program "))
    return error_set(error, ERROR_FAILED, "expected table, sequence, program or function");
  g_ptr_array_add(parser->table->programs, g_strdup(line));
  return true;
}

ShortlistModel *shortlist_model_load(const char *path, int compiler, int goal, GError **error) {
  g_autofree char *text = file_read_text(path, FILE_BYTES_MAX, error);
  if (!text) return nullptr;
  if (!g_str_has_prefix(text, HEADER "\n")) {
    error_set(error, ERROR_FAILED, "%s:1: expected '" HEADER "'", path);
    return nullptr;
  }
  g_autoptr(ShortlistModel) model = g_new0(ShortlistModel, 1);
  Parser parser = {model, compiler, goal};
  char *rest = text;
  for (guint number = 1; rest; number++) {
    if (parse_line(&parser, strsep(&rest, "\n"), error)) continue;
    g_prefix_error(error, "%s:%u: ", path, number);
    return nullptr;
  }
  return g_steal_pointer(&model);
}

static void append_function(GString *text, const OutcomeTable *table,
                            const TrainedFunction *function) {
  bool has_cycles = table->goal != GOAL_SIZE;
  g_string_append_printf(text, "function %.0f", function->weight);
  for (guint i = 0; i < CODE_FEATURE_COUNT; i++)
    if (isnan(function->features.values[i]))
      g_string_append(text, " ?");
    else
      g_string_append_printf(text, " %ld", lround(function->features.values[i] * FEATURE_SCALE));
  for (guint i = 0; has_cycles && i < LOOP_PUBLISHED_FEATURES; i++)
    g_string_append_printf(text, " %u", function->loop_features[i]);
  for (guint i = 0; i < table->pool->len; i++) {
    g_string_append_printf(text, " %u", function->outcomes[i].bytes);
    if (has_cycles) g_string_append_printf(text, " %u", function->outcomes[i].cycles);
    if (function->outcomes[i].grows_frame) g_string_append_c(text, '!');
  }
  g_string_append_c(text, '\n');
}

static void append_table(GString *text, const OutcomeTable *table) {
  g_string_append_printf(text, "table %s %s\n", catalog_get(table->compiler)->name,
                         goal_names[table->goal]);
  FOR_ELEMENTS (Sequence, sequence, table->pool) {
    g_autofree char *phases = sequence_phases_text(sequence);
    g_autofree char *options = sequence_options_text(sequence);
    g_string_append_printf(text, "sequence %s |%s%s\n", phases, *options ? " " : "", options);
  }
  for (guint program = 0, i = 0; program < table->programs->len; program++) {
    g_string_append_printf(text, "program %s\n", (char *)table->programs->pdata[program]);
    TrainedFunction **functions = (TrainedFunction **)table->functions->pdata;
    for (; i < table->functions->len && functions[i]->program == program; i++)
      append_function(text, table, functions[i]);
  }
}

bool shortlist_model_save(const ShortlistModel *model, const char *path, GError **error) {
  GString *text = g_string_new(HEADER "\n");
  for (guint i = 0; i < COMPILER_COUNT * GOAL_COUNT; i++) {
    const OutcomeTable *table = model->tables[i / GOAL_COUNT][i % GOAL_COUNT];
    if (table) append_table(text, table);
  }
  g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
  return file_write(path, bytes, 0666, error);
}
