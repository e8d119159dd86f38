/* The objects that carry bitcode become the sources of a Project, so that the search's own code
 * chooses the module, resolves its symbols and stages the link. That makes the image the same. */
#include "cli/cc/lto/link.h"

#include "cli/cc/lto/emit.h"
#include "cli/cc/lto/unit.h"
#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/compiler/llvm/lto/scope.h"
#include "engine/machine/link/user_staging.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"
#include "engine/project/module.h"

static const RecipeFile *get_entry(const Wrapper *wrapper) {
  return g_tree_lookup(wrapper->recipe->files, RECIPE_LTO_NAME);
}

bool lto_applies_to_link(const Wrapper *wrapper) {
  return wrapper->command->stage == STAGE_LINK && wrapper->recipe->compiler == COMPILER_LLVM &&
         get_entry(wrapper);
}

/* G_MAXUINT if the entry does not list the source. */
static guint find_recipe_index(const RecipeFile *entry, const Source *source) {
  guint index = G_MAXUINT;
  g_ptr_array_find_with_equal_func(entry->sources, source->name, g_str_equal, &index);
  return index;
}

static int compare_recipe_indexes(const void *a, const void *b, void *entry) {
  return COMPARE(find_recipe_index(entry, *(Source *const *)a),
                 find_recipe_index(entry, *(Source *const *)b));
}

static void claim_object(Wrapper *wrapper, Project *project, LinkObject *object) {
  g_autoptr(GBytes) contents =
      object->contents ? g_bytes_ref(object->contents) : file_read(object->path, nullptr);
  bool is_stale = false;
  g_autoptr(Source) source =
      contents ? lto_unit_read(contents, wrapper->command->directory, &is_stale) : nullptr;
  if (is_stale)
    wrapper_warn_once(wrapper,
                      "%s is linked without the recipe: another tool has rewritten it since "
                      "`phaseview cc` compiled it",
                      object->name);
  if (!source || find_recipe_index(get_entry(wrapper), source) == G_MAXUINT) return;
  object->source = source;
  g_ptr_array_add(project->sources, g_steal_pointer(&source));
}

static void find_sources(Wrapper *wrapper, Project *project) {
  FOR_EACH (LinkInput, input, project->link_line->inputs) {
    FOR_ELEMENTS (LinkObject, object, input->objects) claim_object(wrapper, project, object);
  }
  g_ptr_array_sort_with_data(project->sources, compare_recipe_indexes, (void *)get_entry(wrapper));
  FOR_EACH (Source, source, project->sources) {
    source->in_lto_module = !link_line_names_object(project->link_line, source);
    if (!source->in_lto_module)
      project_note(project, "%s stays outside link-time optimization: a linker script names it.",
                   source->name);
  }
}

/* Null `external_symbols` stands for every symbol. */
static void add_kept_symbols(Project *project, const RecipeFile *entry) {
  if (g_ptr_array_find_with_equal_func(entry->kept_symbols, RECIPE_ALL_SYMBOLS, g_str_equal,
                                       nullptr))
    g_clear_pointer(&project->external_symbols, g_strfreev);
  if (!project->external_symbols) return;
  g_autoptr(GStrvBuilder) symbols = g_strv_builder_new();
  g_strv_builder_addv(symbols, (const char **)project->external_symbols);
  FOR_EACH (char, symbol, entry->kept_symbols) g_strv_builder_add(symbols, symbol);
  g_strfreev(project->external_symbols);
  project->external_symbols = g_strv_builder_end(symbols);
}

/* Sets `staged`, unless the module is empty. */
static bool stage_link(Wrapper *wrapper, Project *project, StagedLink **staged, GError **error) {
  link_line_find_archiver(project->link_line);
  if (!lto_resolve_scope(project, error)) return false;
  FOR_EACH (char, note, project->notes) print_progress("phaseview: warning: %s", note);
  if (!project_uses_lto(project)) return true;
  add_kept_symbols(project, get_entry(wrapper));
  g_autoptr(GBytes) merged = cc_emit_lto_module(wrapper, project, get_entry(wrapper), error);
  if (!merged) return false;
  g_autofree GBytes **objects = g_new0(GBytes *, project->sources->len);
  for (guint i = 0; i < project->sources->len; i++) {
    const Source *source = project->sources->pdata[i];
    if (project_get_module_source(project, i) == i)
      objects[i] = source->in_lto_module ? merged : source->details->user_object;
  }
  StagingOptions options = {.merged_source = -1, .writes_user_outputs = true};
  return (*staged = user_link_stage_with(project, objects, &options, error)) != nullptr;
}

/* The inverse of staging: the user's name for each staged file, and `merged_name` for the object
 * that several sources share. */
static GBytes *restore_names(const StagedLink *staged, GBytes *text, const char *merged_name) {
  GString *restored =
      g_string_new_len(g_bytes_get_data(text, nullptr), (gssize)g_bytes_get_size(text));
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, staged->user_names);
  for (void *path, *name; g_hash_table_iter_next(&iterator, &path, &name);)
    g_string_replace(restored, path, name ?: merged_name, 0);
  return g_string_free_to_bytes(restored);
}

/* A dependency file names the recipe for the merged object, as it must name existing files. */
static bool restore_names_in_files(const Wrapper *wrapper, const LinkLine *line,
                                   const StagedLink *staged, GError **error) {
  FOR_ELEMENTS (LinkArgument, argument, line->arguments) {
    bool is_dependency_file = g_strcmp0(argument->option, "--dependency-file") == 0;
    if (!argument->value || !(is_dependency_file || g_strcmp0(argument->option, "--Map") == 0) ||
        path_is_stream(argument->value))
      continue;
    g_autoptr(GBytes) text = file_read(argument->value, nullptr);
    if (!text) continue;
    g_autoptr(GBytes) restored =
        restore_names(staged, text, is_dependency_file ? wrapper->recipe_path : RECIPE_LTO_NAME);
    if (!file_write(argument->value, restored, 0666, error)) return false;
  }
  return true;
}

static int run_staged_link(const Wrapper *wrapper, const LinkLine *line, const StagedLink *staged,
                           GError **error) {
  GBytes *streams[2] = {};
  int status = run_compiler_buffered((const char *const *)staged->argv, nullptr, streams, error);
  for (guint i = 0; i < G_N_ELEMENTS(streams); i++) {
    g_autoptr(GBytes) original = streams[i];
    streams[i] = restore_names(staged, original, RECIPE_LTO_NAME);
  }
  print_streams(streams);
  for (guint i = 0; i < G_N_ELEMENTS(streams); i++) g_bytes_unref(streams[i]);
  return status < 0 || restore_names_in_files(wrapper, line, staged, error) ? status : -1;
}

int lto_run_link(Wrapper *wrapper, const char *const *argv, GError **error) {
  g_autoptr(Settings) settings = settings_new();
  settings->no_run = true;
  g_autoptr(Project) project = project_new(settings, nullptr);
  g_autoptr(GError) reason = nullptr;
  g_autoptr(Command) command = command_parse(argv, wrapper->command->directory, &reason);
  g_autoptr(StagedLink) staged = nullptr;
  if (command && (project->link_line = link_line_new(command, &reason))) {
    find_sources(wrapper, project);
    if (project->sources->len && stage_link(wrapper, project, &staged, &reason) && staged)
      return run_staged_link(wrapper, project->link_line, staged, error);
  }
  /* If this link fails too, its message is the one to read. */
  int status = run_compiler(argv, error);
  if (status == 0 && reason)
    print_progress("phaseview: warning: %s is linked without the recipe: %s",
                   wrapper->command->output ?: "a.out", reason->message);
  return status;
}
