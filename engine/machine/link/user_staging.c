/* Linker scripts select files by name, so each staged file has the user's path below a scratch
 * directory of its own. The arguments and scripts that name it are rewritten to match. */
#include "engine/machine/link/user_staging.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/process.h"
#include "engine/project/link_line.h"
#include "engine/project/link_script.h"
#include "engine/project/module.h"

typedef struct {
  const Project *project;
  const LinkLine *line;
  GBytes *const *objects;
  const StagingOptions *options;
  StagedLink *link;
  GHashTable *source_indexes; /* Source -> its index */
  GHashTable *staged_paths;   /* LinkInput -> the path of its replacement */
  /* For each source: the source whose object holds its code, if that object is merged from several;
   * else -1. */
  int *merged_into;
  bool *is_linked; /* for each source: its object has a position in the command */
  guint directory_count;
} Stager;

static void stager_clear(Stager *stager) {
  staged_link_free(stager->link);
  g_hash_table_unref(stager->source_indexes);
  g_hash_table_unref(stager->staged_paths);
  g_free(stager->merged_into);
  g_free(stager->is_linked);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stager, stager_clear)

static guint get_source_index(const Stager *stager, const Source *source) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(stager->source_indexes, source));
}

static void index_sources(Stager *stager) {
  g_autoptr(GPtrArray) modules = project_list_modules(stager->project);
  for (guint i = 0; i < stager->project->sources->len; i++) {
    g_hash_table_insert(stager->source_indexes, stager->project->sources->pdata[i],
                        GUINT_TO_POINTER(i));
    stager->merged_into[i] = -1;
  }
  FOR_EACH (Module, module, modules) {
    int owner =
        module->sources->len > 1 ? (int)module->source_index : stager->options->merged_source;
    if (owner < 0 || !stager->objects[owner]) continue;
    FOR_EACH (Source, source, module->sources) {
      guint index = get_source_index(stager, source);
      if (!stager->objects[index]) stager->merged_into[index] = stager->merged_into[owner] = owner;
    }
  }
}

/* Returns the path for a file that the user calls `name`, and creates its directory. */
static char *allocate_path(Stager *stager, const char *name) {
  g_autofree char *suffix = g_canonicalize_filename(name, "/");
  char *path = g_strdup_printf("%s/" STAGING_DIRECTORY "%u%s", stager->link->scratch,
                               stager->directory_count++, suffix);
  g_autofree char *parent = g_path_get_dirname(path);
  g_mkdir_with_parents(parent, 0700);
  return path;
}

static char *stage_file(Stager *stager, const char *name, GBytes *contents, GError **error) {
  g_autofree char *path = allocate_path(stager, name);
  return file_write(path, contents, 0600, error) ? g_steal_pointer(&path) : nullptr;
}

/* An empty archive is a valid input under any name and for any target. */
static char *stage_empty_archive(Stager *stager, const char *name, GError **error) {
  g_autoptr(GBytes) contents = g_bytes_new_static("!<arch>\n", strlen("!<arch>\n"));
  return stage_file(stager, name, contents, error);
}

static void register_object(Stager *stager, char *name_in_map, guint source) {
  g_hash_table_insert(stager->link->source_indexes, name_in_map, GUINT_TO_POINTER(source));
  stager->is_linked[source] = true;
}

/* `name` is that of a source file if the user's command compiles it. */
static char *stage_object(Stager *stager, guint source, const char *name, GError **error) {
  g_autofree char *object_name = g_strconcat(name, path_is_linked(name) ? "" : ".o", nullptr);
  char *path = stage_file(stager, object_name, stager->objects[source], error);
  if (path) register_object(stager, g_strdup(path), source);
  return path;
}

/* Whether the source's object replaces the user's one for one. */
static bool has_own_object(const Stager *stager, guint source) {
  return stager->objects[source] && stager->merged_into[source] < 0;
}

/* Members keep their names unless two share one, which the map could not tell apart. */
static char *stage_member(Stager *stager, const LinkObject *member, const char *archive,
                          GError **error) {
  if (!member->source)
    return member->path ? g_strdup(member->path)
                        : stage_file(stager, member->name, member->contents, error);
  guint source = get_source_index(stager, member->source);
  g_autofree char *base_name = g_path_get_basename(member->name);
  g_autofree char *name_in_map = g_strdup_printf("%s(%s)", archive, base_name);
  g_autofree char *name = g_hash_table_contains(stager->link->source_indexes, name_in_map)
                              ? g_strdup_printf("%u-%s", source, base_name)
                              : g_strdup(base_name);
  register_object(stager, g_strdup_printf("%s(%s)", archive, name), source);
  return stage_file(stager, name, stager->objects[source], error);
}

static char *stage_archive(Stager *stager, const LinkInput *input, GError **error) {
  g_autofree char *archive = stage_empty_archive(stager, input->name, error);
  if (!archive) return nullptr;
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_addv(command, (const char **)stager->line->archiver);
  g_strv_builder_add_many(command, "qcs", archive, nullptr);
  FOR_ELEMENTS (LinkObject, member, input->objects) {
    if (member->source && !has_own_object(stager, get_source_index(stager, member->source)))
      continue;
    g_autofree char *path = stage_member(stager, member, archive, error);
    if (!path) return nullptr;
    g_strv_builder_add(command, path);
  }
  g_auto(GStrv) argv = g_strv_builder_end(command);
  bool created = process_run((const char *const *)argv, stager->line->command->directory, nullptr,
                             nullptr, error);
  return created ? g_steal_pointer(&archive) : nullptr;
}

static const Source *find_first_source(const LinkInput *input) {
  FOR_ELEMENTS (LinkObject, object, input->objects)
    if (object->source) return object->source;
  return nullptr;
}

static char *stage_input(Stager *stager, const LinkInput *input, GError **error) {
  if (input->is_archive) return stage_archive(stager, input, error);
  guint source = get_source_index(stager, find_first_source(input));
  return has_own_object(stager, source) ? stage_object(stager, source, input->name, error)
                                        : stage_empty_archive(stager, "empty.a", error);
}

static void register_input(Stager *stager, LinkInput *input, char *path) {
  g_hash_table_insert(stager->staged_paths, input, path);
  g_hash_table_insert(stager->link->user_names, g_strdup(path), g_strdup(input->name));
}

static bool stage_inputs(Stager *stager, GError **error) {
  FOR_EACH (LinkInput, input, stager->line->inputs) {
    if (!find_first_source(input)) continue;
    char *path = stage_input(stager, input, error);
    if (!path) return false;
    register_input(stager, input, path);
  }
  return true;
}

/* Whether `pattern` selects a file by a path that staging has changed. */
static bool selects_staged_path(const Stager *stager, const char *pattern) {
  if (*pattern == '*' || !strpbrk(pattern, "*?[:")) return false;
  g_autofree char *file_pattern = g_strndup(pattern, strcspn(pattern, ":"));
  FOR_EACH (LinkInput, input, stager->line->inputs) {
    if (link_script_pattern_matches(file_pattern, nullptr, input->name) && find_first_source(input))
      return true;
  }
  return false;
}

/* A ScriptRewriter. A script's copy lies elsewhere, so its other inputs get their paths too. */
static char *rewrite_script_word(const ScriptWord *word, void *data) {
  const Stager *stager = data;
  const LinkInput *input = g_hash_table_lookup(stager->line->script_inputs, word->text);
  const char *path = g_hash_table_lookup(stager->staged_paths, input);
  if (path || (input && word->kind == SCRIPT_WORD_INPUT))
    return g_strdup_printf("\"%s\"", path ?: input->name);
  if (word->kind != SCRIPT_WORD_OTHER || !selects_staged_path(stager, word->text)) return nullptr;
  const char *relative = word->text;
  while (g_str_has_prefix(relative, "./") || g_str_has_prefix(relative, "../"))
    relative = strchr(relative, '/') + 1;
  return g_strconcat("*", relative, nullptr);
}

static bool scripts_name_staged_file(Stager *stager) {
  FOR_EACH (LinkInput, input, stager->line->inputs) {
    if (!input->script) continue;
    g_autofree char *renamed = link_script_rewrite(input->script, rewrite_script_word, stager);
    if (!g_str_equal(renamed, input->script)) return true;
  }
  return false;
}

/* A copy has its INCLUDEs expanded, so the user's dependency file would lack them. */
static bool write_scripts(Stager *stager, GError **error) {
  if (stager->options->writes_user_outputs && !scripts_name_staged_file(stager)) return true;
  FOR_EACH (LinkInput, input, stager->line->inputs) {
    if (input->script) register_input(stager, input, allocate_path(stager, input->name));
  }
  const char *region = stager->options->enlarged_region;
  FOR_EACH (LinkInput, input, stager->line->inputs) {
    if (!input->script) continue;
    g_autofree char *renamed = link_script_rewrite(input->script, rewrite_script_word, stager);
    char *text = region ? link_script_enlarge_region(renamed, region, REGION_ENLARGEMENT)
                        : g_steal_pointer(&renamed);
    g_autoptr(GBytes) contents = g_bytes_new_take(text, strlen(text));
    if (!file_write(g_hash_table_lookup(stager->staged_paths, input), contents, 0600, error))
      return false;
  }
  return true;
}

/* Appends the object of `source` as a file of its own, unless it is linked already. */
static bool append_object(Stager *stager, guint source, GStrvBuilder *command, GError **error) {
  if (stager->is_linked[source] || !stager->objects[source]) return true;
  const char *name = ((const Source *)stager->project->sources->pdata[source])->name;
  g_autofree char *path = stage_object(stager, source, name, error);
  if (!path) return false;
  g_strv_builder_add(command, path);
  g_hash_table_insert(stager->link->user_names, g_strdup(path), nullptr);
  return true;
}

/* Returns the merged object's source if `object` is part of one, else -1. */
static int find_merged_source(const Stager *stager, const LinkObject *object) {
  return object->source ? stager->merged_into[get_source_index(stager, object->source)] : -1;
}

/* An object that no argument stands for goes first, before any library. */
static bool append_unnamed_objects(Stager *stager, GStrvBuilder *command, GError **error) {
  guint source_count = stager->project->sources->len;
  g_autofree bool *has_argument = g_new0(bool, source_count);
  FOR_EACH (LinkInput, input, stager->line->argument_inputs) {
    if (!input) continue;
    FOR_ELEMENTS (LinkObject, object, input->objects) {
      int source = find_merged_source(stager, object);
      if (source >= 0) has_argument[source] = true;
    }
  }
  for (guint i = 0; i < source_count; i++)
    if (!has_argument[i] && !append_object(stager, i, command, error)) return false;
  return true;
}

/* A merged object precedes the first file that it replaces, as the output of LTO does. */
static bool append_merged_objects(Stager *stager, const LinkInput *input, GStrvBuilder *command,
                                  GError **error) {
  FOR_ELEMENTS (LinkObject, object, input->objects) {
    int source = find_merged_source(stager, object);
    if (source >= 0 && !append_object(stager, source, command, error)) return false;
  }
  return true;
}

static bool append_arguments(Stager *stager, GStrvBuilder *command, GError **error) {
  const LinkLine *line = stager->line;
  for (guint i = 0; i < line->arguments->len; i++) {
    const LinkArgument *argument = &g_array_index(line->arguments, LinkArgument, i);
    const LinkInput *input = line->argument_inputs->pdata[i];
    if (input && !append_merged_objects(stager, input, command, error)) return false;
    bool keeps_outputs = stager->options->writes_user_outputs;
    g_autofree char *path = argument->role == LINK_REQUIRED_OUTPUT && !keeps_outputs
                                ? allocate_path(stager, "output")
                                : g_strdup(g_hash_table_lookup(stager->staged_paths, input));
    if (argument->role != LINK_OMITTED || keeps_outputs)
      link_argument_append(argument, path, command);
  }
  return true;
}

static void append_linker_option(const Stager *stager, const char *option, GStrvBuilder *command) {
  if (!link_line_is_bare(stager->line)) g_strv_builder_add(command, "-Xlinker");
  g_strv_builder_add(command, option);
}

static bool build_command(Stager *stager, GError **error) {
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_add(command, stager->line->command->compiler);
  if (!append_unnamed_objects(stager, command, error) || !append_arguments(stager, command, error))
    return false;
  if (stager->options->writes_user_outputs) {
    stager->link->argv = g_strv_builder_end(command);
    return true;
  }
  g_autofree char *map_option = g_strconcat("-Map=", stager->link->map_path, nullptr);
  append_linker_option(stager, map_option, command);
  append_linker_option(stager, "--print-memory-usage", command);
  if (stager->options->force_output) append_linker_option(stager, "--noinhibit-exec", command);
  staged_link_set_command(stager->link, command, stager->options->extra_flags);
  return true;
}

StagedLink *user_link_stage_with(const Project *project, GBytes *const *objects,
                                 const StagingOptions *options, GError **error) {
  g_auto(Stager) stager = {.project = project,
                           .line = project->link_line,
                           .objects = objects,
                           .options = options,
                           .link = staged_link_new(project->link_line->command->directory, error),
                           .source_indexes = g_hash_table_new(nullptr, nullptr),
                           .staged_paths = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
                           .merged_into = g_new(int, project->sources->len),
                           .is_linked = g_new0(bool, project->sources->len)};
  index_sources(&stager);
  bool staged = stager.link && stage_inputs(&stager, error) && write_scripts(&stager, error) &&
                build_command(&stager, error);
  return staged ? g_steal_pointer(&stager.link) : nullptr;
}
