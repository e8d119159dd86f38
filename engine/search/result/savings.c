#include "engine/search/result/savings.h"

#include "engine/base/text.h"

#include <math.h>

typedef struct {
  guint64 bytes, cycles;
} Figures;

/* Such as "saves 44 of 340 bytes, 12.3% fewer cycles". */
static char *describe_saving(Figures before, Figures after) {
  GString *text = g_string_new(nullptr);
  if (after.bytes < before.bytes)
    g_string_printf(text, "saves %s of %s bytes", text_grouped(before.bytes - after.bytes),
                    text_grouped(before.bytes));
  else if (after.bytes > before.bytes)
    g_string_printf(text, "adds %s to %s bytes", text_grouped(after.bytes - before.bytes),
                    text_grouped(before.bytes));
  else
    g_string_printf(text, "stays at %s bytes", text_grouped(before.bytes));
  double percent = before.cycles ? 100 * (((double)after.cycles / (double)before.cycles) - 1) : 0;
  if (fabs(percent) >= 0.05)
    g_string_append_printf(text, ", %.1f%% %s cycles", fabs(percent),
                           percent < 0 ? "fewer" : "more");
  return g_string_free(text, false);
}

static char *describe_function(const FunctionMetrics *before, const FunctionMetrics *after) {
  if (!before) return g_strdup_printf("%s bytes, not in the baseline", text_grouped(after->bytes));
  return describe_saving((Figures){before->bytes, before->cycles},
                         (Figures){after->bytes, after->cycles});
}

static Figures get_module_figures(const ProgramModule *module) {
  return (Figures){module->code + module->constants, module->cycles};
}

static bool is_fully_reduced(const TunedProgram *tuned, const ModuleState *module, const char *name,
                             const Result *result) {
  const Function *function = g_hash_table_lookup(module->functions, name);
  const Candidate *candidate = function
                                   ? g_hash_table_lookup(result->selection->candidates,
                                                         tuned_program_get_state(tuned, function))
                                   : nullptr;
  return !candidate || candidate->is_reduced;
}

static void add_function_savings(RecipeFile *entry, const TunedProgram *tuned,
                                 const ModuleState *module, const Result *result) {
  for (GTreeNode *node = g_tree_node_first(entry->functions); node; node = g_tree_node_next(node)) {
    const char *name = g_tree_node_key(node);
    const FunctionMetrics *after = program_find_function(result->tuned, module->index, name);
    if (!after) continue;
    g_autofree char *saving = describe_function(
        program_find_function(result->comparison_build, module->index, name), after);
    g_tree_insert(
        entry->function_comments, g_strdup(name),
        g_strconcat(saving,
                    is_fully_reduced(tuned, module, name, result) ? "" : "; not fully reduced",
                    nullptr));
  }
}

void recipe_add_savings(Recipe *recipe, const TunedProgram *tuned, const Result *result) {
  if (!result->tuned) return;
  const Program *baseline = result->comparison_build;
  recipe->comment = g_strdup_printf(
      "Savings are against the baseline (%s). A function includes its inlined callees.",
      baseline->label);
  FOR_EACH (ModuleState, module, tuned->modules) {
    if (result->selection->baseline[module->index]) continue;
    RecipeFile *entry = recipe_file(recipe, module->name);
    entry->comment = describe_saving(get_module_figures(&baseline->modules[module->index]),
                                     get_module_figures(&result->tuned->modules[module->index]));
    add_function_savings(entry, tuned, module, result);
  }
}
