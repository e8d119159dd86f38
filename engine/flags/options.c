#include "engine/flags/options.h"

#include "engine/base/each.h"
#include "engine/recipe/catalog.h"

/* An option that won only in other modules is tried after those that won in this one. */
static constexpr double OTHER_MODULE_SHARE = 0.01;

GArray *plain_options_new(void) { return g_array_new(false, false, sizeof(PlainOption)); }

void plain_options_add(GArray *options, PlainOption option) {
  for (guint i = options->len; i-- > 0;)
    if (g_array_index(options, PlainOption, i).group == option.group)
      g_array_remove_index(options, i);
  g_array_append_val(options, option);
}

const PlainOption *plain_options_find(const GArray *options, PlainKind kind) {
  FOR_ELEMENTS (PlainOption, option, options) {
    if (option->kind == kind) return option;
  }
  return nullptr;
}

PlainOption plain_option_make(PlainKind kind, const char *flags) {
  flags = g_intern_string(flags);
  return (PlainOption){kind, flags, kind == PLAIN_LEVEL ? g_intern_string("-O") : flags};
}

static const RecipeFile *find_entry(const PlainHints *hints, const char *module_name) {
  if (!hints->recipe) return nullptr;
  /* A source that takes no plain -flto still has its functions in the LTO entry. */
  const RecipeFile *entry = g_tree_lookup(hints->recipe->files, module_name)
                                ?: g_tree_lookup(hints->recipe->files, RECIPE_LTO_NAME);
  return entry && entry->plan ? entry : nullptr;
}

static void append_unique(GArray *options, PlainOption option) {
  FOR_ELEMENTS (PlainOption, other, options) {
    if (other->flags == option.flags) return;
  }
  g_array_append_val(options, option);
}

static void append_levels(GArray *options, double weight, const RecipeFile *entry) {
  if (entry && entry->plan->base != BASE_LIGHT)
    append_unique(options, plain_option_make(PLAIN_LEVEL, plan_get_level(entry->plan->base)));
  if (weight > 0) append_unique(options, plain_option_make(PLAIN_LEVEL, "-Os"));
  if (weight == 1) return;
  append_unique(options, plain_option_make(PLAIN_LEVEL, "-O2"));
  append_unique(options, plain_option_make(PLAIN_LEVEL, "-O3"));
}

/* Each function's saving is shared equally among its options. */
static double rank_in_entry(const PlainHints *hints, const RecipeFile *entry, guint option_index) {
  double rank = 0;
  for (GTreeNode *node = g_tree_node_first(entry->functions); node; node = g_tree_node_next(node)) {
    const Sequence *sequence = g_tree_node_value(node);
    void *saving =
        hints->savings ? g_hash_table_lookup(hints->savings, g_tree_node_key(node)) : nullptr;
    if (sequence_has_option(sequence, option_index))
      rank += (1.0 + GPOINTER_TO_UINT(saving)) / sequence_option_count(sequence);
  }
  return rank;
}

static double rank_option(const PlainHints *hints, const RecipeFile *own_entry,
                          guint option_index) {
  if (!hints->recipe) return 1;
  double rank = 0;
  for (GTreeNode *node = g_tree_node_first(hints->recipe->files); node;
       node = g_tree_node_next(node)) {
    const RecipeFile *entry = g_tree_node_value(node);
    rank +=
        rank_in_entry(hints, entry, option_index) * (entry == own_entry ? 1 : OTHER_MODULE_SHARE);
  }
  return rank;
}

static int compare_ranks(const void *first, const void *second) {
  return COMPARE(((const PlainOption *)second)->rank, ((const PlainOption *)first)->rank);
}

/* The rows that set GCC's internal costs have no command-line form. */
static GArray *list_ranked_options(const PlainHints *hints, const RecipeFile *entry) {
  const Catalog *catalog = catalog_get(COMPILER_GCC);
  GArray *options = plain_options_new();
  for (guint i = 0; i < catalog->option_count; i++) {
    const CodegenOption *row = &catalog->options[i];
    if (!g_str_has_prefix(row->option, "options --") &&
        !g_str_has_prefix(row->option, "options -f"))
      continue;
    PlainOption option = plain_option_make(PLAIN_MODULE, row->option + strlen("options "));
    g_autofree char *group = g_strndup(row->name, strcspn(row->name, "="));
    option.group = g_intern_string(group);
    option.rank = rank_option(hints, entry, i);
    if (option.rank > 0) g_array_append_val(options, option);
  }
  g_array_sort(options, compare_ranks);
  return options;
}

static void append_plan_options(GArray *options, guint rows) {
  for (guint i = 0; i < gcc_plan_option_count; i++)
    if (rows & ~PLAN_GCC_LINK_OPTIONS & PLAN_GCC_OPTION(i))
      append_unique(options, plain_option_make(PLAIN_MODULE, gcc_plan_options[i].flags));
}

/* Parts of -Os, for the files that cannot take that level. */
static void append_size_options(GArray *options) {
  static const char *const flags[] = {
      "-fno-inline-functions",
      "-fno-tree-ch",
      "-freorder-blocks-algorithm=simple",
      "-fno-align-functions -fno-align-loops -fno-align-jumps -fno-align-labels",
      "-fno-schedule-insns",
      "--param=max-completely-peel-times=0",
      "-fno-shrink-wrap"};
  for (guint i = 0; i < G_N_ELEMENTS(flags); i++)
    append_unique(options, plain_option_make(PLAIN_MODULE, flags[i]));
}

GArray *plain_list_module_options(const PlainHints *hints, const char *module_name, bool adds_lto,
                                  bool has_speed_level) {
  enum { EARLY_OPTION_COUNT = 16 }; /* without a recipe, these precede the plan's options */
  const RecipeFile *entry = find_entry(hints, module_name);
  GArray *options = plain_options_new();
  append_levels(options, hints->weight, entry);
  if (adds_lto) append_unique(options, plain_option_make(PLAIN_LTO, "-flto"));
  if (entry) append_plan_options(options, entry->plan->options);
  if (has_speed_level && hints->weight > 0) append_size_options(options);
  g_autoptr(GArray) ranked = list_ranked_options(hints, entry);
  for (guint i = 0; i < ranked->len; i++) {
    if (!hints->recipe && i == EARLY_OPTION_COUNT) append_plan_options(options, G_MAXUINT);
    append_unique(options, g_array_index(ranked, PlainOption, i));
  }
  return options;
}

static void append_disabled_pass(GArray *options, const Phase *phase, const char *function) {
  if (!g_str_has_prefix(phase->passes, "skip ")) return;
  g_autofree char *flags =
      g_strdup_printf("-fdisable-%s=%s", phase->passes + strlen("skip "), function);
  PlainOption option = plain_option_make(PLAIN_FUNCTION, flags);
  option.function = g_intern_string(function);
  g_array_append_val(options, option);
}

void plain_list_function_options(const PlainHints *hints, const char *module_name,
                                 const char *function, GArray *options) {
  if (function[strspn(function, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.")]) return;
  const Catalog *catalog = catalog_get(COMPILER_GCC);
  for (guint i = 0; !hints->recipe && i < catalog->phase_count; i++)
    append_disabled_pass(options, &catalog->phases[i], function);
  const RecipeFile *entry = find_entry(hints, module_name);
  const Sequence *sequence = entry ? g_tree_lookup(entry->functions, function) : nullptr;
  for (guint i = 0; sequence && i < sequence->length; i++)
    append_disabled_pass(options, &catalog->phases[sequence->phases[i]], function);
}
