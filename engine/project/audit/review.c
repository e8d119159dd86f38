/* The part of the audit that takes more than one file to decide. */
#include "engine/base/each.h"
#include "engine/elf/edit.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"

static bool audit(Source *source, guint index [[maybe_unused]], void *data [[maybe_unused]],
                  GError **error) {
  if (!source_audit(source, error)) return false;
  source_audit_user_levels(source);
  return source_try_clang(source, error);
}

typedef struct {
  GHashTable *available; /* what the user's objects define or already need */
  bool has_libgcc;
} Runtime;

static char *missing_symbol(GBytes *object, const Runtime *runtime) {
  g_autoptr(GArray) symbols = object_symbols(object);
  for (guint i = 0; i < symbols->len; i++) {
    const ObjectSymbol *symbol = &g_array_index(symbols, ObjectSymbol, i);
    bool in_libgcc =
        g_str_has_prefix(symbol->name, "__") && !g_str_has_prefix(symbol->name, "__aeabi_mem");
    if (symbol->defined || symbol->weak || (in_libgcc && runtime->has_libgcc)) continue;
    if (!g_hash_table_contains(runtime->available, symbol->name)) return g_strdup(symbol->name);
  }
  return nullptr;
}

static bool check_calls(Source *source, guint index [[maybe_unused]], void *runtime,
                        GError **error) {
  static const Baseline baselines[] = {
      {.level = "-Oz"}, {.level = "-Os"}, {.level = "-O1"}, {.level = "-O2"}, {.level = "-O3"}};
  for (guint i = 0;
       i < G_N_ELEMENTS(baselines) && source->external_compiler && !source->untuned_reason; i++) {
    g_autoptr(GBytes) object = source_compile(source, &baselines[i], nullptr, error);
    if (!object) return false;
    g_autofree char *missing = missing_symbol(object, runtime);
    g_autofree char *cause =
        g_strconcat("clang calls a function that the link lacks, ", missing, nullptr);
    if (missing) source_leave_untuned(source, cause, nullptr, false);
  }
  return true;
}

/* clang may call memcpy where GCC does not, and a link without a C library then fails. */
static bool check_runtime(Project *project, GError **error) {
  const Source *first = project->sources->pdata[0];
  const LinkLine *line = project->link_line;
  const Command *link = line ? line->command : first->details->command;
  bool bare = command_flag(link, "-nostdlib -nodefaultlibs") || (line && link_line_is_bare(line));
  if (!(bare || command_flag(link, "-nolibc")) || command_flag(link, "-l[cg] -l[cg]_nano"))
    return true;
  g_autoptr(GPtrArray) own = project_own_symbols(project, error);
  if (!own) return false;
  g_autoptr(GHashTable) available = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < own->len; i++) {
    const GArray *symbols = own->pdata[i];
    for (guint j = 0; j < symbols->len; j++)
      if (g_array_index(symbols, ObjectSymbol, j).global)
        g_hash_table_add(available, g_array_index(symbols, ObjectSymbol, j).name);
  }
  Runtime runtime = {available, !bare || !line || command_flag(link, "-lgcc")};
  return project_each(project, check_calls, &runtime, error);
}

static void note_delay_functions(Project *project, const Source *source) {
  if (source->untuned_reason) return;
  FOR_EACH (char, function, source->excluded_functions) {
    project_note(project,
                 "%s in %s has a delay loop, so it keeps the code that your compiler gives it at "
                 "%s. The rest of the file is tuned.",
                 function, source->name, source_level(source));
  }
}

static void note_user_level_hazards(Project *project) {
  guint count = 0;
  const Source *first = nullptr;
  FOR_EACH (Source, source, project->sources) {
    if (source->level_fixed || !source->user_level_hazard || !source->external_compiler) continue;
    if (!count++) first = source;
  }
  if (!first) return;
  g_autofree char *others = g_strdup_printf(", and so do %u more files", count - 1);
  project_note(project, "In the baselines of your compiler, %s keeps its own level because %s%s.",
               first->name, first->user_level_hazard, count > 1 ? others : "");
}

bool project_review(Project *project, GError **error) {
  if (!project_each(project, audit, nullptr, error)) return false;
  project->bare_metal = project->target->bare_metal;
  for (guint i = 0; i < project->sources->len; i++)
    project->bare_metal |= ((const Source *)project->sources->pdata[i])->details->bare_metal;
  project_respect_levels(project);
  if (!check_runtime(project, error)) return false;
  FOR_EACH (Source, source, project->sources) {
    note_delay_functions(project, source);
  }
  note_user_level_hazards(project);
  return true;
}
