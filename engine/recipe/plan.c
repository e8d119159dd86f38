#include "engine/recipe/plan.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

const char *const directive_names[DIRECTIVE_KINDS + 1] = {
    [DIRECTIVE_FAST] = "fast",           [DIRECTIVE_INLINE] = "inline",
    [DIRECTIVE_NO_INLINE] = "no-inline", [DIRECTIVE_EXCLUDE] = "exclude",
    [DIRECTIVE_CONFINE] = "confine",     [DIRECTIVE_BRANCHES] = "branches",
};

static const char *const levels[BASE_COUNT] = {"", "-O1", "-O2", "-O3", "-Os", "-Oz"};

const char *plan_get_level(PlanPipeline pipeline) { return levels[pipeline]; }

PlanPipeline plan_find_pipeline(const char *level, PlanPipeline otherwise) {
  for (PlanPipeline pipeline = BASE_O1; pipeline < BASE_COUNT; pipeline++)
    if (g_str_equal(level, levels[pipeline])) return pipeline;
  return otherwise;
}

enum { STEP_COUNT = BASE_COUNT + 32 };

/* The steps are the pipelines, then the bits of the options. Null if the compiler lacks the step.
 */
static const char *get_step_name(Compiler compiler, guint step) {
  static const char *const llvm_names[] = {"small",       "merge-globals", "source-small",
                                           "source-fast", "separate",      "propagate",
                                           "inline-more", "inline-less"};
  if (step == BASE_LIGHT) return compiler == COMPILER_GCC ? "own" : "light";
  if (step < BASE_COUNT) return levels[step] + 1;
  guint bit = step - BASE_COUNT, row = bit - PLAN_GCC_FIRST_BIT;
  if (compiler == COMPILER_LLVM || 1U << bit == PLAN_SMALL)
    return bit < G_N_ELEMENTS(llvm_names) ? llvm_names[bit] : nullptr;
  return row < gcc_plan_option_count ? gcc_plan_options[row].name : nullptr;
}

static int find_step(Compiler compiler, const char *word, GError **error) {
  const char *names[STEP_COUNT + 1] = {};
  for (guint step = 0, count = 0; step < STEP_COUNT; step++) {
    const char *name = get_step_name(compiler, step);
    if (name && g_ascii_strcasecmp(name, word) == 0) return (int)step;
    if (name) names[count++] = name;
  }
  error_set(error, ERROR_USAGE, "unknown plan step '%.64s'; the nearest is '%s'", word,
            text_nearest(word, names));
  return -1;
}

Plan *plan_new(void) {
  Plan *plan = g_new0(Plan, 1);
  plan->directives = g_array_new(false, false, sizeof(Directive));
  return plan;
}

Plan *plan_copy(const Plan *plan) {
  Plan *copy = g_memdup2(plan, sizeof *plan);
  copy->directives = g_array_copy(plan->directives);
  return copy;
}

void plan_free(Plan *plan) {
  if (plan) g_array_unref(plan->directives);
  g_free(plan);
}

bool plan_parse_steps(Plan *plan, Compiler compiler, const char *text, GError **error) {
  g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
  for (char **word = words; *word; word++) {
    if (!**word) continue;
    int step = find_step(compiler, *word, error);
    if (step < 0) return false;
    if (step < BASE_COUNT)
      plan->base = step;
    else
      plan->options |= 1U << (step - BASE_COUNT);
  }
  return true;
}

char *plan_steps_text(const Plan *plan, Compiler compiler) {
  GString *text = g_string_new(get_step_name(compiler, plan->base));
  for (guint step = BASE_COUNT; step < STEP_COUNT; step++)
    if (plan->options >> (step - BASE_COUNT) & 1 && get_step_name(compiler, step))
      g_string_append_printf(text, " %s", get_step_name(compiler, step));
  return g_string_free(text, false);
}

const char *plan_source_level(guint options) {
  if (options & PLAN_SOURCE_SMALL) return "-Os";
  return options & PLAN_SOURCE_FAST ? "-O2" : nullptr;
}

/* Directives that contradict each other compare equal. */
static int compare_directives(const Directive *a, const Directive *b) {
  int subject_a = a->kind == DIRECTIVE_NO_INLINE ? DIRECTIVE_INLINE : a->kind;
  int subject_b = b->kind == DIRECTIVE_NO_INLINE ? DIRECTIVE_INLINE : b->kind;
  if (subject_a != subject_b) return subject_a - subject_b;
  int order = strcmp(a->function, b->function);
  return order || a->kind == DIRECTIVE_BRANCHES ? order : g_strcmp0(a->caller, b->caller);
}

/* The index at which `directive` sorts; `found` is the one on the same subject, or null. */
static guint locate(const Plan *plan, const Directive *directive, Directive **found) {
  guint low = 0, high = plan->directives->len;
  *found = nullptr;
  while (low < high) {
    guint middle = (low + high) / 2;
    Directive *other = &g_array_index(plan->directives, Directive, middle);
    int order = compare_directives(other, directive);
    if (order == 0) *found = other;
    if (order < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void plan_choose(Plan *plan, DirectiveKind kind, const char *function, const char *caller) {
  Directive directive = {kind, g_intern_string(function), g_intern_string(caller)},
            *found = nullptr;
  guint position = locate(plan, &directive, &found);
  if (found)
    *found = directive;
  else
    g_array_insert_val(plan->directives, position, directive);
}

bool plan_has(const Plan *plan, DirectiveKind kind, const char *function, const char *caller) {
  Directive directive = {kind, function, caller}, *found = nullptr;
  locate(plan, &directive, &found);
  return found && found->kind == kind;
}

const char *plan_branches(const Plan *plan, const char *function) {
  Directive *found = nullptr;
  locate(plan, &(Directive){DIRECTIVE_BRANCHES, function, nullptr}, &found);
  return found ? found->caller : nullptr;
}

const double hint_shares[10] = {0.0004, 0.003, 0.012, 0.035, 0.08, 0.16, 0.3, 0.5, 0.75, 1};

char hint_digit(double share) {
  char digit = 0;
  while (digit < 9 && share * share > hint_shares[(int)digit] * hint_shares[digit + 1]) digit++;
  return (char)('0' + digit);
}

GVariant *plan_to_variant(const Plan *plan) {
  GVariantBuilder directives = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(usms)"));
  for (guint i = 0; i < plan->directives->len; i++) {
    const Directive *directive = &g_array_index(plan->directives, Directive, i);
    g_variant_builder_add(&directives, "(usms)", directive->kind, directive->function,
                          directive->caller);
  }
  return g_variant_new(PLAN_TYPE, plan->base, plan->options, &directives);
}

Plan *plan_from_variant(GVariant *variant) {
  Plan *plan = plan_new();
  g_autoptr(GVariantIter) directives = nullptr;
  g_variant_get(variant, PLAN_TYPE, &plan->base, &plan->options, &directives);
  plan->base %= BASE_COUNT;
  guint kind = 0;
  const char *function = nullptr, *caller = nullptr;
  while (g_variant_iter_next(directives, "(u&sm&s)", &kind, &function, &caller))
    plan_choose(plan, kind % DIRECTIVE_KINDS, function, caller);
  return plan;
}
