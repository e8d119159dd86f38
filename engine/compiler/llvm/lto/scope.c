#include "engine/compiler/llvm/lto/scope.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/compiler/llvm/lto/merge.h"
#include "engine/compiler/llvm/lto/resolution.h"
#include "engine/elf/edit.h"
#include "engine/machine/link/link.h"
#include "engine/machine/link/user_link.h"
#include "engine/project/load.h"
#include "engine/project/module.h"
#include "engine/project/source.h"

static bool compile_source(Source *source, guint, void *, GError **error) {
  SourceDetails *details = source->details;
  if (details->user_object) return true;
  details->user_object =
      source_compile(source, &(Baseline){source->external_compiler}, &details->user_frames, error);
  if (details->user_object && source->in_lto_module && !details->bitcode)
    details->bitcode = source_front_end(source, error);
  if (details->user_object && (details->bitcode || !source->in_lto_module)) return true;
  g_prefix_error(error, "%s does not compile:\n", source->name);
  return false;
}

/* A link of the ordinary objects. */
typedef struct {
  StagedLink *staged;
  GHashTable *resolution;
} Link;

static void link_clear(Link *link) {
  staged_link_free(link->staged);
  g_clear_pointer(&link->resolution, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Link, link_clear)

static GBytes **list_user_objects(const Project *project, bool workload_only) {
  GBytes **objects = g_new0(GBytes *, project->sources->len);
  for (guint i = 0; i < project->sources->len; i++) {
    const Source *source = project->sources->pdata[i];
    if (source->in_workload || !workload_only) objects[i] = source->details->user_object;
  }
  return objects;
}

static bool read_resolution(Link *link, GError **error) {
  g_autofree char *map = file_read_text(link->staged->map_path, G_MAXINT, error);
  return map && (link->resolution = resolution_read_map(map, error));
}

/* An image that overflows has a map too. */
static bool run_user_link(const Project *project, Link *link, GError **error) {
  static const char *const linker_flags[] = {"--cref", "--no-demangle", "--noinhibit-exec",
                                             nullptr};
  static const char *const driver_flags[] = {"-Wl,--cref,--no-demangle,--noinhibit-exec", nullptr};
  g_autofree GBytes **objects = list_user_objects(project, false);
  link->staged = user_link_stage(
      project, objects, link_line_is_bare(project->link_line) ? linker_flags : driver_flags, error);
  if (!link->staged) return false;
  g_autoptr(GError) failure = nullptr;
  g_autoptr(GBytes) output = nullptr;
  if (staged_link_run(link->staged, nullptr, false, &output, &failure))
    return read_resolution(link, error);
  if (read_resolution(link, nullptr)) return true;
  g_propagate_prefixed_error(error, g_steal_pointer(&failure), "your link command failed:\n");
  return false;
}

static bool run_workload_link(const Project *project, Link *link, GError **error) {
  g_autofree GBytes **objects = list_user_objects(project, true);
  return (link->staged = link_with_cross_references(project, objects, error)) &&
         read_resolution(link, error);
}

static void exclude_unextracted_members(const Project *project, const Link *link) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, link->staged->source_indexes);
  for (void *file, *index; g_hash_table_iter_next(&iterator, &file, &index);)
    if (g_str_has_suffix(file, ")") && !g_hash_table_contains(link->resolution, file))
      ((Source *)project->sources->pdata[GPOINTER_TO_UINT(index)])->in_lto_module = false;
}

/* Of the program that runs. */
static char *format_link_arguments(const Project *project) {
  GString *text = g_string_new(nullptr);
  FOR_EACH (char, word, project->link_extra) {
    if (*word == '-') g_string_append_printf(text, " %s", word);
  }
  return g_string_free(text, false);
}

static bool exclude_obstructed_sources(Project *project, GError **error) {
  g_autoptr(GArray) units = g_array_new(false, false, sizeof(LtoUnit));
  g_autoptr(GPtrArray) targets = OWNING_ARRAY(g_free);
  FOR_EACH (Source, source, project->sources) {
    if (!source->in_lto_module) continue;
    char *target = lto_format_target(source);
    g_ptr_array_add(targets, target);
    g_array_append_vals(units, &((LtoUnit){source->name, target, source->details->bitcode}), 1);
  }
  g_autofree char *arguments = format_link_arguments(project);
  g_auto(GStrv) obstacles = lto_find_obstacles(units, project->link_line, arguments, error);
  if (!obstacles) return false;
  char **next = obstacles;
  FOR_EACH (Source, source, project->sources) {
    const char *obstacle = source->in_lto_module ? *next++ : "";
    if (!*obstacle) continue;
    source->in_lto_module = false;
    project_note(project, "%s stays outside link-time optimization: %s.", source->name, obstacle);
  }
  return true;
}

static GStrv list_external_symbols(const Project *project, const Link *link, const LinkLine *line) {
  g_autoptr(GHashTable) member_files = g_hash_table_new(g_str_hash, g_str_equal);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, link->staged->source_indexes);
  for (void *file, *index; g_hash_table_iter_next(&iterator, &file, &index);)
    if (((const Source *)project->sources->pdata[GPOINTER_TO_UINT(index)])->in_lto_module)
      g_hash_table_add(member_files, file);
  g_autofree char *arguments = format_link_arguments(project);
  return resolution_list_external_symbols(link->resolution, member_files, line, arguments);
}

/* Each argument is null if that link exports every symbol. */
static GStrv unite_symbols(GStrv first, GStrv second) {
  if (!first || !second) return nullptr;
  g_autoptr(GStrvBuilder) symbols = g_strv_builder_new();
  g_strv_builder_addv(symbols, (const char **)first);
  g_strv_builder_addv(symbols, (const char **)second);
  return g_strv_builder_end(symbols);
}

/* The module's definitions that are in `of_workload` but not in `of_user`. */
static GStrv list_workload_only_symbols(const Project *project, GStrv of_user, GStrv of_workload) {
  if (!of_user || !of_workload) return nullptr;
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  FOR_EACH (Source, source, project->sources) {
    if (!source->in_lto_module) continue;
    g_autoptr(GArray) symbols = object_symbols(source->details->user_object);
    FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
      if (symbol->defined && symbol->global &&
          g_strv_contains((const char *const *)of_workload, symbol->name) &&
          !g_strv_contains((const char *const *)of_user, symbol->name))
        g_strv_builder_add(names, symbol->name);
    }
  }
  return g_strv_builder_end(names);
}

bool lto_resolve_scope(Project *project, GError **error) {
  if (!project_uses_lto(project)) return true;
  const Settings *settings = project->settings;
  const LinkLine *line = project->link_line;
  /* Without the user's link, only a program with its own `main` is known to be whole. */
  bool is_whole = line || (!settings->no_run && !settings->harness->len && !settings->with->len);
  g_auto(Link) user = {};
  g_auto(Link) workload = {};
  if (!project_each(project, compile_source, nullptr, error) ||
      (line && !run_user_link(project, &user, error)) ||
      (is_whole && !settings->no_run && !run_workload_link(project, &workload, error)))
    return false;
  if (line) exclude_unextracted_members(project, &user);
  if (!exclude_obstructed_sources(project, error)) return false;
  if (!is_whole) {
    project->kept_symbols = g_strdupv((char *[]){RECIPE_ALL_SYMBOLS, nullptr});
    return true;
  }
  g_auto(GStrv) of_user = line ? list_external_symbols(project, &user, line) : g_new0(char *, 1);
  g_auto(GStrv) of_workload =
      workload.staged ? list_external_symbols(project, &workload, nullptr) : g_new0(char *, 1);
  project->external_symbols = unite_symbols(of_user, of_workload);
  if (line) project->kept_symbols = list_workload_only_symbols(project, of_user, of_workload);
  return true;
}
