/* Calls lld directly, with the layout of runtime/link.ld, and then records in the program what
 * the map says about its sources. */
#include "engine/machine/link/link.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"
#include "engine/machine/link/image.h"
#include "engine/machine/link/libraries.h"
#include "engine/machine/link/link_map.h"
#include "engine/machine/link/source_ranges.h"
#include "engine/recipe/recipe.h"

#include <pthread.h>

struct Linker {
  const Project *project;
  char *program, *script;
  pthread_mutex_t lock;
  Libraries *libraries; /* chosen by the first link, so that all builds have the same */
};

Linker *linker_new(const Project *project, GError **error) {
  char *program = paths_tool(TOOL_LLD, error);
  if (!program) return nullptr;
  Linker *linker = g_new(Linker, 1);
  *linker = (Linker){.project = project,
                     .program = program,
                     .script = paths_libexec("phaseview.ld"),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
  return linker;
}

void linker_free(Linker *linker) {
  if (!linker) return;
  g_free(linker->program);
  g_free(linker->script);
  libraries_free(linker->libraries);
  g_free(linker);
}

static const Source *get_source(const Linker *linker, guint index) {
  return linker->project->sources->pdata[index];
}

/* Objects from assembly say less than those from C: they name no way to pass floats. */
static Attributes choose_attributes(GBytes *const *objects, guint count) {
  Attributes best = {0};
  for (guint i = 0; i < count && !best.hard_float; i++) {
    if (!objects[i]) continue;
    ElfView object = elf_view(objects[i]);
    Attributes own = elf_read_attributes(&object);
    if (!best.architecture || own.hard_float) best = own;
  }
  return best;
}

static const Libraries *choose_libraries(Linker *linker, GBytes *const *objects, GError **error) {
  const Project *project = linker->project;
  pthread_mutex_lock(&linker->lock);
  if (!linker->libraries)
    linker->libraries = libraries_find(project->target->bare_metal,
                                       choose_attributes(objects, project->sources->len), error);
  const Libraries *libraries = linker->libraries;
  pthread_mutex_unlock(&linker->lock);
  return libraries;
}

static void add_words(GStrvBuilder *command, const GPtrArray *words) {
  for (guint i = 0; i < words->len; i++) g_strv_builder_add(command, words->pdata[i]);
}

/* The project's words are meant for a compiler driver. */
static void add_extras(GStrvBuilder *command, const GPtrArray *words) {
  for (guint i = 0; i < words->len; i++) {
    const char *word = words->pdata[i];
    if (g_str_has_prefix(word, "-Wl,")) {
      g_auto(GStrv) parts = g_strsplit(word + strlen("-Wl,"), ",", -1);
      g_strv_builder_addv(command, (const char **)parts);
    } else if (!g_str_equal(word, "-pthread")) {
      g_strv_builder_add(command, word);
    }
  }
}

static char *format_object_path(const char *scratch, guint source) {
  return g_strdup_printf("%s/%u.o", scratch, source);
}

static bool add_objects(const Project *project, GStrvBuilder *command, GBytes *const *objects,
                        const char *scratch, const char *strip_option, GError **error) {
  bool debug_info = false;
  for (guint i = 0; i < project->sources->len; i++) {
    if (!objects[i]) continue;
    g_autofree char *path = format_object_path(scratch, i);
    if (!g_file_set_contents_full(path, g_bytes_get_data(objects[i], nullptr),
                                  (gssize)g_bytes_get_size(objects[i]), G_FILE_SET_CONTENTS_NONE,
                                  0600, error))
      return false;
    g_strv_builder_add(command, path);
    ElfView object = elf_view(objects[i]);
    debug_info |= elf_find_section(&object, ".debug_info") != nullptr;
  }
  /* The libraries' own would only slow the link. */
  if (!debug_info) g_strv_builder_add(command, strip_option);
  return true;
}

/* Names the sources in lld's message, in place of the scratch files. */
static void explain_failure(const Linker *linker, const char *scratch, const char *message,
                            GError **error) {
  if (strstr(message, "undefined symbol: main\n")) {
    error_set(error, ERROR_FAILED,
              "the program has no main function; add the file that has it, name a test program "
              "with --harness, or tune for size alone with --no-run");
    return;
  }
  g_autoptr(GString) text = g_string_new(message);
  for (guint i = 0; i < linker->project->sources->len; i++) {
    g_autofree char *path = format_object_path(scratch, i);
    g_string_replace(text, path, get_source(linker, i)->name, 0);
  }
  error_set(error, ERROR_FAILED, "the program does not link:\n%s", text->str);
}

/* Returns the map. */
static char *run_lld(Linker *linker, GBytes *const *objects, const char *scratch,
                     const char *output, bool has_cross_references, GError **error) {
  const Libraries *libraries = choose_libraries(linker, objects, error);
  if (!libraries) return nullptr;
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_add_many(command, linker->program, "-static", "--gc-sections", "--threads=1",
                          "--no-mmap-output-file", "--no-demangle", "--print-map", "-z", "norelro",
                          "-T", linker->script, "-o", output, nullptr);
  if (has_cross_references) g_strv_builder_add(command, "--cref");
  add_words(command, libraries->before);
  if (!add_objects(linker->project, command, objects, scratch, "--strip-debug", error))
    return nullptr;
  add_extras(command, linker->project->link_extra);
  add_words(command, libraries->archives);
  add_words(command, libraries->after);

  g_auto(GStrv) words = g_strv_builder_end(command);
  g_autoptr(GBytes) map = nullptr;
  g_autoptr(GError) failure = nullptr;
  if (process_run((const char *const *)words, linker->project->settings->directory, &map, nullptr,
                  &failure))
    return g_strndup(g_bytes_get_data(map, nullptr), g_bytes_get_size(map));
  explain_failure(linker, scratch, failure->message, error);
  return nullptr;
}

static char *format_record(const Linker *linker, json_t *parts, guint64 own_constants) {
  json_t *sources = json_array();
  for (guint i = 0; i < linker->project->sources->len; i++) {
    g_autofree char *name = g_utf8_make_valid(get_source(linker, i)->name, -1);
    json_array_append_new(sources, json_string(name));
  }
  g_autoptr(json_t) record =
      json_pack("{s:s?, s:I, s:o, s:o}", "cpu", linker->project->target->cpu, "own_constants",
                (json_int_t)own_constants, "sources", sources, "parts", parts);
  return json_dumps(record, JSON_COMPACT);
}

/* Appends the text to the file, and points the record's section at it. */
static GBytes *append_record(GBytes *elf, const ElfView *program, const char *text) {
  const Elf32_Shdr *section = elf_find_section(program, RECORD_SECTION);
  Elf32_Shdr header = *section;
  header.sh_offset = g_bytes_get_size(elf);
  header.sh_size = strlen(text);
  GByteArray *file = g_byte_array_sized_new(header.sh_offset + header.sh_size);
  g_byte_array_append(file, g_bytes_get_data(elf, nullptr), header.sh_offset);
  g_byte_array_append(file, (const guint8 *)text, header.sh_size);
  memcpy(file->data + program->header->e_shoff + (section - program->sections) * sizeof header,
         &header, sizeof header);
  return g_byte_array_free_to_bytes(file);
}

static json_t *make_map_record(const Linker *linker, const char *map, const char *scratch) {
  json_t *record = link_map_make_record(map, linker->project);
  for (guint i = 0; i < linker->project->sources->len; i++) {
    const Source *source = get_source(linker, i);
    g_autofree char *path = format_object_path(scratch, i);
    link_map_record_object(record, path, source->in_lto_module ? RECIPE_LTO_NAME : source->name);
  }
  return record;
}

Image *linker_link(Linker *linker, GBytes *const *objects, guint64 own_constants, GError **error) {
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return nullptr;
  g_autofree char *output = g_build_filename(scratch, "program", nullptr);
  g_autofree char *map = run_lld(linker, objects, scratch, output, false, error);
  g_autoptr(GBytes) linked = map ? file_read(output, error) : nullptr;
  ElfView program;
  if (!linked || !elf_read(&program, linked, error)) return nullptr;

  json_t *parts =
      source_ranges_read(map, scratch, &program, objects, linker->project->sources->len);
  g_autofree char *record = format_record(linker, parts, own_constants);
  g_autoptr(GBytes) elf = append_record(linked, &program, record);
  Image *image = image_read(elf, error);
  if (image) image->map = make_map_record(linker, map, scratch);
  return image;
}

StagedLink *link_with_cross_references(const Project *project, GBytes *const *objects,
                                       GError **error) {
  g_autoptr(StagedLink) link = staged_link_new(project->settings->directory, error);
  Linker *linker = link ? linker_new(project, error) : nullptr;
  if (!linker) return nullptr;
  g_autofree char *map = run_lld(linker, objects, link->scratch, link->output_path, true, error);
  linker_free(linker);
  if (!map ||
      !g_file_set_contents_full(link->map_path, map, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
    return nullptr;
  for (guint i = 0; i < project->sources->len; i++)
    g_hash_table_insert(link->source_indexes, format_object_path(link->scratch, i),
                        GUINT_TO_POINTER(i));
  return g_steal_pointer(&link);
}

GBytes *link_partially(const Project *project, GBytes *const *objects, GError **error) {
  g_autofree char *program = paths_tool(TOOL_LLD, error);
  g_autoptr(Scratch) scratch = program ? scratch_new(error) : nullptr;
  if (!scratch) return nullptr;
  g_autofree char *output = g_build_filename(scratch, "partial.o", nullptr);
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_add_many(command, program, "-r", "--unique", "--threads=1", "-o", output, nullptr);
  if (!add_objects(project, command, objects, scratch, "--strip-debug", error)) return nullptr;
  g_auto(GStrv) words = g_strv_builder_end(command);
  return process_run((const char *const *)words, scratch, nullptr, nullptr, error)
             ? file_read(output, error)
             : nullptr;
}

StagedLink *link_stage_resolution(const Project *project, GBytes *const *objects,
                                  const char *const *driver, const char *const *extra_flags,
                                  GError **error) {
  g_autoptr(Libraries) libraries = libraries_find(
      project->target->bare_metal, choose_attributes(objects, project->sources->len), error);
  g_autoptr(StagedLink) link =
      libraries ? staged_link_new(project->settings->directory, error) : nullptr;
  if (!link) return nullptr;
  g_autofree char *script = paths_libexec("phaseview.ld");
  g_autoptr(GStrvBuilder) command = g_strv_builder_new();
  g_strv_builder_addv(command, (const char **)driver);
  /* The link that follows reports errors. lld searches all archives as one group. */
  if (project->target->bare_metal) g_strv_builder_add_many(command, "-T", script, nullptr);
  g_strv_builder_add_many(command, "-nostdlib", "-static",
                          "-Wl,--gc-sections,--noinhibit-exec,--no-warn-mismatch",
                          "-Wl,--unresolved-symbols=ignore-all,--start-group", nullptr);
  add_words(command, libraries->before);
  if (!add_objects(project, command, objects, link->scratch, "-Wl,--strip-debug", error))
    return nullptr;
  add_words(command, project->link_extra);
  add_words(command, libraries->archives);
  g_strv_builder_add(command, "-Wl,--end-group");
  add_words(command, libraries->after);
  staged_link_set_command(link, command, extra_flags);
  return g_steal_pointer(&link);
}
