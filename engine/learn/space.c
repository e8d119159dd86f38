/* LLVM's pipeline is cut into parts whose order is one dimension. A `$name` in a part stands
 * for the phase that the dimension of that name picks. The switch table gives the other dimensions.
 */
#include "engine/learn/space.h"

#include "engine/recipe/catalog.h"

#include <pthread.h>

/* The first value is the default. */
static const struct {
  const char *name, *values;
} rows[] = {
    [DIMENSION_INLINING] = {"inlining", "O3 Os Oz"},
    [DIMENSION_ORDER] = {"order-of-parts", "SLRVUF VUF SRLVUF LVUSRF SLURVF SLRVULRF"},
    [DIMENSION_SIZE] = {"size", "speed optsize minsize"},
    {"threading", "jump-threading off jump-threading-large"},
    {"ranges", "cvp off"},
    {"blocks", "simplifycfg simplifycfg-plain simplifycfg-selects"},
    {"sums", "reassociate off"},
    {"combining", "instcombine instcombine-in-place instsimplify"},
    {"rotation", "loop-rotate off loop-rotate-large"},
    {"hoisting", "licm off licm-safe"},
    {"unswitching", "unswitch unswitch-copy"},
    {"induction", "indvars off indvars-exit-values"},
    {"full-unrolling", "unroll-full off unroll-full-large"},
    {"numbering", "gvn off gvn-no-pre"},
    {"merging", "simplifycfg-merge off"},
    {"vectorizing", "vectorize off"},
    {"tables", "simplifycfg-late simplifycfg-no-tables"},
    {"joining", "slp off"},
    {"unrolling", "unroll-more off unroll2 unroll4 unroll8"},
    {"late-hoisting", "licm off"},
    {"sinking", "loop-sink off"},
    {"tidying", "simplifycfg-final off simplifycfg-selects simplifycfg-sink"},
};

/* Scalar, loops, redundancy, vectors, unrolling, and the finish. */
static const char vector_part[] = "drop-assumes float2int $rotation $vectorizing infer-alignment "
                                  "loop-load-elim $combining $tables $joining vector-combine";
static const char part_letters[] = "SLRVUF";
static const char *const parts[] = {
    "sroa early-cse-memssa $threading $ranges $blocks $combining $sums",
    "loop-simplify $rotation $hoisting $unswitching $induction loop-deletion $full-unrolling sroa",
    "$numbering sccp bdce adce dse $merging $combining",
    vector_part,
    "$unrolling sroa infer-alignment $combining",
    "$late-hoisting $sinking instsimplify div-rem-pairs tailcallelim $tidying",
};

/* The paper draws every dimension uniformly. Here that would turn on fifty switches at once, and no
 * such setting is any good. So it is done only where a change helps about as often as it harms. */
static const char *const *const uniform[COMPILER_COUNT] = {
    [COMPILER_LLVM] =
        (const char *const[]){"threading", "induction", "vectorizing", "joining", "lsr-mode",
                              "scheduler", "spill", "no-machine-licm", "layout-duplication",
                              "no-if-simple", "no-if-triangle", "no-tail-duplication",
                              "cheap-branches", "shrink-wrap", nullptr},
    [COMPILER_GCC] = (const char *const[]){
        "unroll", "ira-region", "constant-pool", "complete-peel", "schedule-insns", "tracer",
        "rename-registers", "no-code-hoisting", "no-gcse", "no-tree-coalesce-vars", "no-tree-sink",
        "ira-loop-pressure", "profile", nullptr}};

/* How often the others leave their default. */
static const double SHAPING_CHANCE = 0.25, PHASE_CHANCE = 0.08, OPTION_CHANCE = 0.02;

static Space spaces[COMPILER_COUNT];
static const char *row_values[G_N_ELEMENTS(rows)][VALUES_MAX];

/* `dimension_count` if there is none of that name. */
static guint find_dimension(const Space *space, const char *name) {
  guint dimension = 0;
  while (dimension < space->dimension_count && !g_str_equal(space->dimensions[dimension], name))
    dimension++;
  return dimension;
}

static void add_change(Space *space, const char *name, int which_option) {
  g_autofree char *stem = g_strndup(name, strcspn(name, "="));
  guint dimension = find_dimension(space, stem);
  if (dimension == space->dimension_count) {
    g_assert(dimension < DIMENSIONS_MAX);
    space->dimensions[space->dimension_count] = g_intern_string(stem);
    space->value_counts[space->dimension_count++] = 1;
  }
  g_assert(space->change_count < CHANGES_MAX && space->value_counts[dimension] < VALUES_MAX);
  space->changes[space->change_count++] =
      (Change){g_intern_string(name), dimension, space->value_counts[dimension]++, which_option};
}

static void build_spaces(void) {
  for (guint row = 0; row < G_N_ELEMENTS(rows); row++) {
    g_auto(GStrv) values = g_strsplit(rows[row].values, " ", -1);
    for (guint i = 0; values[i]; i++) {
      row_values[row][i] = g_intern_string(values[i]);
      g_autofree char *name = g_strconcat(rows[row].name, "=", values[i], nullptr);
      if (i) add_change(&spaces[COMPILER_LLVM], name, -1);
    }
  }
  add_change(&spaces[COMPILER_GCC], "inlining=O2", -1);
  add_change(&spaces[COMPILER_GCC], "inlining=Os", -1);
  for (Compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) {
    const Catalog *catalog = catalog_get(compiler);
    spaces[compiler].compiler = compiler;
    for (guint i = 0; i < catalog->option_count; i++)
      add_change(&spaces[compiler], catalog->options[i].name, (int)i);
  }
}

const Space *space_get(Compiler compiler) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, build_spaces);
  return &spaces[compiler];
}

const Change *space_find(const Space *space, const char *name) {
  for (guint i = 0; i < space->change_count; i++)
    if (g_ascii_strcasecmp(space->changes[i].name, name) == 0) return &space->changes[i];
  return nullptr;
}

static double get_change_probability(const Space *space, guint dimension) {
  const char *name = space->dimensions[dimension];
  if (g_strv_contains(uniform[space->compiler], name))
    return 1 - (1.0 / space->value_counts[dimension]);
  if (space->compiler == COMPILER_GCC)
    return dimension == DIMENSION_INLINING ? SHAPING_CHANCE : OPTION_CHANCE;
  if (dimension <= DIMENSION_SIZE || g_str_has_suffix(name, "unrolling")) return SHAPING_CHANCE;
  return dimension < G_N_ELEMENTS(rows) ? PHASE_CHANCE : OPTION_CHANCE;
}

Tuning tuning_sample(const Space *space, guint number) {
  Tuning tuning = {};
  for (guint i = 0; number >= INLININGS && i < space->dimension_count; i++) {
    Random random = (Random)g_str_hash(space->dimensions[i]) << 32 | number;
    if (random_chance(&random, get_change_probability(space, i)))
      tuning.values[i] = 1 + random_below(&random, space->value_counts[i] - 1);
  }
  if (number < INLININGS) tuning.values[DIMENSION_INLINING] = number;
  /* Small code takes both, so they often go together. */
  if (space->compiler == COMPILER_LLVM && (number % 2 || number < INLININGS))
    tuning.values[DIMENSION_SIZE] = tuning.values[DIMENSION_INLINING];
  return tuning;
}

static const char *phase_for(const Tuning *tuning, const char *word) {
  if (*word != '$') return word;
  guint dimension = find_dimension(&spaces[COMPILER_LLVM], word + 1);
  const char *phase = row_values[dimension][tuning->values[dimension]];
  /* As at -Oz, the smallest code copies no loop test. */
  if (tuning->values[DIMENSION_SIZE] == TUNING_MINSIZE && g_str_equal(phase, "loop-rotate"))
    return "loop-rotate-small";
  return g_str_equal(phase, "off") ? "" : phase;
}

static bool has_change(const Tuning *tuning, const Change *change) {
  return tuning->values[change->dimension] == change->value;
}

static void add_llvm_phases(Sequence *sequence, const Tuning *tuning) {
  sequence_parse_phases(sequence, phase_for(tuning, "$size"), nullptr);
  for (const char *letter = phase_for(tuning, "$order-of-parts"); *letter; letter++) {
    g_auto(GStrv) words = g_strsplit(parts[strchr(part_letters, *letter) - part_letters], " ", -1);
    for (char **word = words; *word; word++)
      sequence_parse_phases(sequence, phase_for(tuning, *word), nullptr);
  }
}

Sequence tuning_sequence(const Space *space, const Tuning *tuning) {
  Sequence sequence = {.compiler = space->compiler};
  for (guint i = 0; i < space->change_count; i++)
    if (space->changes[i].which_option >= 0 && has_change(tuning, &space->changes[i]))
      sequence_set_option(&sequence, space->changes[i].which_option, true);
  if (space->compiler == COMPILER_LLVM) add_llvm_phases(&sequence, tuning);
  return sequence;
}

Sequence tuning_get_cold_sequence(const Space *space, const Tuning *tuning) {
  Tuning cold = {};
  if (space->compiler == COMPILER_LLVM)
    cold.values[DIMENSION_SIZE] = tuning->values[DIMENSION_SIZE];
  return tuning_sequence(space, &cold);
}

char *tuning_text(const Space *space, const Tuning *tuning) {
  GString *text = g_string_new(nullptr);
  for (guint i = 0; i < space->change_count; i++)
    if (has_change(tuning, &space->changes[i]))
      g_string_append_printf(text, "%s%s", text->len ? " " : "", space->changes[i].name);
  return g_string_free(text, false);
}

Tuning tuning_parse(const Space *space, const char *text) {
  Tuning tuning = {0};
  g_auto(GStrv) words = g_strsplit(text, " ", CHANGES_MAX);
  for (char **word = words; *word; word++) {
    const Change *change = space_find(space, *word);
    if (change) tuning.values[change->dimension] = change->value;
  }
  return tuning;
}

PlanPipeline space_get_pipeline(const Space *space, guint inlining) {
  static const PlanPipeline pipelines[COMPILER_COUNT][INLININGS] = {
      [COMPILER_LLVM] = {BASE_O3, BASE_OS, BASE_OZ}, [COMPILER_GCC] = {BASE_O3, BASE_O2, BASE_OS}};
  return pipelines[space->compiler][inlining];
}
