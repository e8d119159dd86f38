#include "engine/compiler/gcc/tuning.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/compiler/gcc/plugin_cache.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/link_line.h"
#include "engine/recipe/catalog.h"

#include <xxhash.h>

/* A recipe may come from anyone, and a name must stay one word of the script. */
static bool is_symbol(const char *name) {
  for (const char *at = name; *at; at++)
    if ((guchar)*at <= ' ') return false;
  return *name && *name != '*';
}

void gcc_script_append_function(GString *script, const char *name, const Sequence *sequence) {
  const Catalog *catalog = catalog_get(COMPILER_GCC);
  g_string_append_printf(script, "function %s\n", name);
  for (guint i = 0; i < catalog->option_count; i++)
    if (sequence_has_option(sequence, i))
      g_string_append_printf(script, "%s\n", catalog->options[i].option);
  for (guint i = 0; i < sequence->length; i++)
    g_string_append_printf(script, "%s\n", catalog->phases[sequence->phases[i]].passes);
  for (guint i = 0, count = ir_edits_count(sequence->ir_edits); i < count; i++)
    g_string_append_printf(script, "edit %s %u\n", ir_edit_table[sequence->ir_edits[i].kind].name,
                           (guint)sequence->ir_edits[i].place);
}

static gboolean append_function(void *name, void *sequence, void *script) {
  if (is_symbol(name)) gcc_script_append_function(script, name, sequence);
  return false;
}

static void append_branch_weights(GString *script, const Plan *plan) {
  enum { WEIGHT_MAX = 10000 };
  FOR_ELEMENTS (Directive, directive, plan->directives) {
    if (directive->kind != DIRECTIVE_BRANCHES || !is_symbol(directive->function)) continue;
    g_string_append_printf(script, "branches %s", directive->function);
    for (const char *digit = directive->caller; *digit; digit++)
      g_string_append_printf(script, " %.0f",
                             g_ascii_isdigit(*digit) ? hint_shares[*digit - '0'] * WEIGHT_MAX : 0);
    g_string_append_c(script, '\n');
  }
}

/* Under LTO the inliner's decisions are made at link time, so objects do not depend on them. */
static void append_directives(GString *script, const Plan *plan, bool with_inlining) {
  FOR_ELEMENTS (Directive, directive, plan->directives) {
    DirectiveKind kind = directive->kind;
    bool is_inlining = kind == DIRECTIVE_INLINE || kind == DIRECTIVE_NO_INLINE;
    if (is_inlining && !with_inlining) continue;
    if (kind == DIRECTIVE_BRANCHES || !is_symbol(directive->function) ||
        (directive->caller && !is_symbol(directive->caller)))
      continue;
    g_string_append_printf(script, "%s %s %s\n",
                           directive_names[kind == DIRECTIVE_CONFINE ? DIRECTIVE_EXCLUDE : kind],
                           directive->function, directive->caller ?: "");
  }
}

static void append_user_options(GString *script, const Command *command) {
  g_string_append_printf(script, "user-options %s", command_flag(command, "-O*") ?: "-O0");
  FOR_ELEMENTS (Flag, flag, command->flags) {
    if (g_str_equal(flag->word, "--param") && is_symbol(flag->value ?: ""))
      g_string_append_printf(script, " --param=%s", flag->value);
    else if (patterns_match("-f* --param=*", flag->word) && is_symbol(flag->word))
      g_string_append_printf(script, " %s", flag->word);
  }
  g_string_append_c(script, '\n');
}

static void add_words(GStrvBuilder *flags, const char *text) {
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  g_strv_builder_addv(flags, (const char **)words);
}

static void add_plan_flags(GStrvBuilder *flags, const Plan *plan) {
  if (plan->base != BASE_LIGHT) g_strv_builder_add(flags, plan_get_level(plan->base));
  for (guint i = 0; i < gcc_plan_option_count; i++)
    if (plan->options & PLAN_GCC_OPTION(i)) add_words(flags, gcc_plan_options[i].flags);
}

/* The linker script is read at each link, because it may have changed since the search. */
static bool append_link_options(GString *script, const Command *link, const Plan *plan,
                                GError **error) {
  if (!(plan->options & PLAN_GCC_LINK_OPTIONS)) return true;
  for (guint i = 0; i < gcc_plan_option_count; i++)
    if (plan->options & PLAN_GCC_LINK_OPTIONS & PLAN_GCC_OPTION(i))
      g_string_append_printf(script, "%s\n", gcc_plan_options[i].name);
  g_autoptr(LinkLine) line = link_line_new(link, error);
  if (!line) return false;
  g_auto(GStrv) patterns = link_line_list_placed_symbols(line);
  for (char **pattern = patterns; *pattern; pattern++)
    g_string_append_printf(script, "placed %s\n", *pattern);
  return true;
}

void gcc_add_semantic_flags(GStrvBuilder *flags, const Source *source) {
  static const char *const assumed_from_o2[] = {"strict-aliasing", "finite-loops",
                                                "tree-loop-distribute-patterns"};
  const Command *command = source->details->command;
  bool is_below_o2 = patterns_match("-O -O[01g]", source_level(source));
  for (guint i = 0; is_below_o2 && i < G_N_ELEMENTS(assumed_from_o2); i++) {
    g_autofree char *flag = g_strconcat("-fno-", assumed_from_o2[i], nullptr);
    if (!command_enables(command, assumed_from_o2[i], false)) g_strv_builder_add(flags, flag);
  }
  if (g_str_equal(source_level(source), "-Ofast") && command_enables(command, "fast-math", true))
    g_strv_builder_add(flags, "-ffast-math");
  /* Address 0 may be memory, and a load from it must not become a trap. */
  g_strv_builder_add(flags, "-fno-isolate-erroneous-paths-dereference");
}

/* Takes over `script`. */
static GccTuning *finish_tuning(const Command *command, GStrvBuilder *flags, GString *script,
                                GError **error) {
  g_autoptr(GccTuning) tuning = g_new0(GccTuning, 1);
  tuning->script = script;
  const GccPlugin *plugin = gcc_plugin_get(command->compiler, command->directory, error);
  if (!plugin) return nullptr;
  g_autofree char *load = g_strconcat("-fplugin=", plugin->path, nullptr);
  g_autofree char *key = g_strdup_printf("-fplugin-arg-phaseview-key=%016" G_GINT64_MODIFIER "x",
                                         (guint64)XXH3_64bits(script->str, script->len));
  g_strv_builder_add_many(flags, load, key, nullptr);
  tuning->flags = g_strv_builder_end(flags);
  return g_steal_pointer(&tuning);
}

GccTuning *gcc_tuning_for_source(const Source *source, const RecipeFile *entry, GError **error) {
  const Command *command = source->details->command;
  bool is_lto = recipe_file_is_lto(entry);
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  GString *script = g_string_new(nullptr);
  append_user_options(script, command);
  if (is_lto && !command_uses_lto(command)) g_string_append(script, "added-lto\n");
  if (is_lto != command_uses_lto(command)) g_strv_builder_add(flags, is_lto ? "-flto" : "-fno-lto");
  add_plan_flags(flags, entry->plan);
  gcc_add_semantic_flags(flags, source);
  append_directives(script, entry->plan, !is_lto);
  append_branch_weights(script, entry->plan);
  if (!is_lto) g_tree_foreach(entry->functions, append_function, script);
  return finish_tuning(command, flags, script, error);
}

GccTuning *gcc_tuning_for_link(const Command *link, const RecipeFile *entry, GError **error) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  g_strv_builder_add_many(flags, "-flto", "-flto-partition=none", nullptr);
  GString *script = g_string_new(nullptr);
  if (!entry) return finish_tuning(link, flags, script, error);
  add_plan_flags(flags, entry->plan);
  g_string_append_printf(script, "user-options %s\n", entry->user_level);
  if (entry->adds_lto) g_string_append(script, "added-lto\n");
  if (!append_link_options(script, link, entry->plan, error))
    return g_string_free(script, true), nullptr;
  append_directives(script, entry->plan, true);
  g_tree_foreach(entry->functions, append_function, script);
  return finish_tuning(link, flags, script, error);
}

/* The front end folds conditions by level, so the branches are those of the levels for speed. */
GccTuning *gcc_tuning_for_counting(const Source *source, guint first_counter, GError **error) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  GString *script = g_string_new(nullptr);
  append_user_options(script, source->details->command);
  g_string_append_printf(script, "count-branches %u\n", first_counter);
  g_strv_builder_add_many(flags, "-O2", "-fno-lto", "-g0", "-w", nullptr);
  gcc_add_semantic_flags(flags, source);
  return finish_tuning(source->details->command, flags, script, error);
}

GccTuning *gcc_tuning_unchanged(const Command *command, GError **error) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  return finish_tuning(command, flags, g_string_new(nullptr), error);
}

GccTuning *gcc_tuning_without_plugin(GStrvBuilder *flags) {
  return g_memdup2(&(GccTuning){g_strv_builder_end(flags), g_string_new(nullptr)},
                   sizeof(GccTuning));
}

void gcc_tuning_free(GccTuning *tuning) {
  if (!tuning) return;
  g_strfreev(tuning->flags);
  g_string_free(tuning->script, true);
  g_free(tuning);
}

char *gcc_tuning_write_script(const GccTuning *tuning, const char *prologue, const char *directory,
                              GError **error) {
  g_autofree char *path = g_build_filename(directory, "plugin.script", nullptr);
  g_autofree char *text = g_strconcat(prologue, tuning->script->str, nullptr);
  if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
    return nullptr;
  return g_strconcat(GCC_SCRIPT_VARIABLE "=", path, nullptr);
}
