/* `build` runs the recorded build command, and puts `phaseview cc` before each compile and link of
 * the image. The build's files do not change, so this works with any build system. The objects and
 * the image are backdated first, which makes them out of date and destroys nothing. */
#include "cli/commands.h"
#include "cli/print.h"
#include "cli/stored/operand.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/scratch.h"
#include "engine/elf/view.h"
#include "engine/options/options.h"
#include "engine/project/database.h"
#include "engine/project/record/image.h"
#include "engine/project/record/recording.h"
#include "engine/recipe/recipe.h"
#include "store/export.h"

#include <utime.h>

typedef struct {
  const Settings *settings;
  char *recipe_path;
  GPtrArray *commands; /* Command: those of the compile database */
  LinkLine *link;
  char *image_path;
} Rebuild;

static void clear_rebuild(Rebuild *rebuild) {
  g_free(rebuild->recipe_path);
  g_clear_pointer(&rebuild->commands, g_ptr_array_unref);
  link_line_free(rebuild->link);
  g_free(rebuild->image_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rebuild, clear_rebuild)

/* An existing recipe may have been reviewed or edited, so only a named search replaces it. */
static bool prepare_recipe(const Rebuild *rebuild, GError **error) {
  const char *path = rebuild->recipe_path;
  if (rebuild->settings->operands->len || !g_file_test(path, G_FILE_TEST_EXISTS)) {
    gint64 id = 0;
    g_autoptr(Store) store = operand_search(rebuild->settings, STORE_READ, &id, error);
    g_autoptr(json_t) exported =
        store ? export_search(store, id, &(ExportPaths){.recipe = path}, error) : nullptr;
    if (!exported) return false;
    g_autofree char *name = path_shorten(path);
    print_progress("Wrote %s from search %" G_GINT64_FORMAT, name, id);
  }
  g_autoptr(Recipe) recipe = recipe_load(path, error);
  return recipe != nullptr;
}

static bool read_project(Rebuild *rebuild, GError **error) {
  const Settings *settings = rebuild->settings;
  if (!(rebuild->commands = database_read(settings, nullptr, error)) ||
      !(rebuild->link = link_line_read(settings, settings->directory, error)))
    return false;
  rebuild->image_path = command_resolve_output(rebuild->link->command);
  return true;
}

/* A missing file is out of date already. */
static void backdate_file(const char *path) { (void)utime(path, &(struct utimbuf){}); }

static GPtrArray *list_outputs(const Rebuild *rebuild) {
  GPtrArray *outputs = OWNING_ARRAY(g_free);
  FOR_EACH (Command, command, rebuild->commands) {
    g_ptr_array_add(outputs, command_resolve_output(command));
  }
  g_ptr_array_add(outputs, g_strdup(rebuild->image_path));
  return outputs;
}

static json_t *run_with_recipe(const Rebuild *rebuild, const char *script, GError **error) {
  g_autofree char *program = paths_command();
  g_autoptr(GPtrArray) outputs = list_outputs(rebuild);
  const char *launcher[] = {program, "cc", "--recipe", rebuild->recipe_path, nullptr};
  RecordingOptions options = {script, rebuild->settings->json, launcher, outputs};
  return recording_run(&options, error);
}

static const Command *find_writer(const GPtrArray *commands, const char *path) {
  FOR_EACH (Command, command, commands) {
    g_autofree char *output = command_resolve_output(command);
    if (g_str_equal(output, path)) return command;
  }
  return nullptr;
}

static void append_archive_update(GString *script, const LinkLine *link, const LinkInput *archive,
                                  const LinkObject *member) {
  g_autofree char *path = path_resolve(archive->name, link->command->directory);
  for (char **word = link->archiver; *word; word++) {
    text_append_shell_word(script, *word);
    g_string_append_c(script, ' ');
  }
  /* A thin archive holds only its members' paths and an index. */
  text_append_shell_word(g_string_append(script, member->contents ? "r " : "s "), path);
  if (member->contents)
    text_append_shell_word(g_string_append_c(script, ' '), member->source->output);
  g_string_append_c(script, '\n');
}

/* A sub-build behind a stamp file, such as CMake's ExternalProject, does not notice backdated
 * objects. Returns the commands that compile and archive what the build has left out. */
static char *make_completion_script(const Rebuild *rebuild, const json_t *recording,
                                    const Command *link, GError **error) {
  g_autoptr(RecordedImage) image = recorded_image_new(link, rebuild->commands, error);
  if (!image) return nullptr;
  GString *script = g_string_new(nullptr);
  FOR_EACH (LinkInput, input, image->link->inputs) {
    FOR_ELEMENTS (LinkObject, object, input->objects) {
      const RecordedSource *recorded = (const RecordedSource *)object->source;
      if (!recorded || !recorded->source.output ||
          !recording_is_newer_than(recording, recorded->source.output))
        continue;
      g_autofree char *command = command_format(recorded->command);
      g_string_append_printf(script, "(%s)\n", command);
      if (input->is_archive) append_archive_update(script, image->link, input, object);
    }
  }
  return g_string_free(script, false);
}

static bool check_recording(const Rebuild *rebuild, const json_t *recording, GError **error) {
  if (json_object_get(recording, "failure"))
    return error_set(error, ERROR_FAILED, "the build command %s",
                     json_text_at(recording, "failure"));
  g_autoptr(GPtrArray) commands = recording_list_commands(recording);
  return find_writer(commands, rebuild->image_path) ||
         error_set(error, ERROR_FAILED,
                   "`%s` did not link %s. If the build has changed, clean it and run `phaseview "
                   "init --build` again",
                   rebuild->settings->build, rebuild->image_path);
}

/* The script is a file, because it can exceed the limit on the length of an argument. */
static bool complete_build(const Rebuild *rebuild, const char *script, GError **error) {
  print_progress("Compiling the objects that the build did not remake, and running it again");
  g_autoptr(Scratch) scratch = scratch_new(error);
  g_autofree char *path = scratch ? g_build_filename(scratch, "complete.sh", nullptr) : nullptr;
  if (!path || !g_file_set_contents(path, script, -1, error)) return false;
  g_autofree char *quoted_path = g_shell_quote(path);
  g_autofree char *command =
      g_strdup_printf("sh -e %s || exit\n%s", quoted_path, rebuild->settings->build);
  backdate_file(rebuild->image_path);
  g_autoptr(json_t) recording = run_with_recipe(rebuild, command, error);
  return recording && check_recording(rebuild, recording, error);
}

static bool run_build(const Rebuild *rebuild, GError **error) {
  g_autoptr(GPtrArray) outputs = list_outputs(rebuild);
  FOR_EACH (char, output, outputs) backdate_file(output);
  g_autoptr(json_t) recording = run_with_recipe(rebuild, rebuild->settings->build, error);
  if (!recording) return false;
  g_autoptr(GPtrArray) commands = recording_list_commands(recording);
  const Command *link = find_writer(commands, rebuild->image_path);
  if (!link && json_object_get(recording, "failure"))
    return check_recording(rebuild, recording, error);
  g_autofree char *script =
      make_completion_script(rebuild, recording, link ?: rebuild->link->command, error);
  if (!script) return false;
  return *script ? complete_build(rebuild, script, error)
                 : check_recording(rebuild, recording, error);
}

/* Notes are left out, since a build ID covers the debug information and its temporary paths. */
static char *hash_loaded_sections(GBytes *file) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  ElfView elf = elf_view(file);
  for (guint i = 0; i < elf.section_count; i++) {
    const Elf32_Shdr *section = &elf.sections[i];
    if (!elf_is_loaded(section) || section->sh_type == SHT_NOTE || !section->sh_size) continue;
    g_checksum_update(checksum, (const guchar *)&section->sh_addr, sizeof section->sh_addr);
    g_checksum_update(checksum, elf_contents(&elf, i), section->sh_size);
  }
  return g_strdup(g_checksum_get_string(checksum));
}

/* Compares the recipe and the image with those of the named search, or else the newest. A field is
 * absent if there is nothing to compare. */
static json_t *compare_with_search(const Rebuild *rebuild) {
  g_autofree char *name = path_shorten(rebuild->image_path);
  json_t *report = json_pack("{ss}", "image", name);
  gint64 id = 0;
  g_autoptr(Store) store = operand_search(rebuild->settings, STORE_READ, &id, nullptr);
  g_autoptr(GBytes) stored_recipe = store ? store_file(store, id, "recipe", nullptr) : nullptr;
  g_autoptr(GBytes) recipe = file_read(rebuild->recipe_path, nullptr);
  if (!stored_recipe || !recipe) return report;
  json_object_update_new(report, json_pack("{sI sb}", "search", (json_int_t)id, "recipe_matches",
                                           g_bytes_equal(recipe, stored_recipe)));
  g_autoptr(GBytes) measured = store_file(store, id, "elf", nullptr);
  g_autoptr(GBytes) built = file_read(rebuild->image_path, nullptr);
  if (!measured || !built) return report;
  g_autofree char *measured_hash = hash_loaded_sections(measured);
  g_autofree char *built_hash = hash_loaded_sections(built);
  json_object_set_new(report, "image_matches",
                      json_boolean(g_str_equal(measured_hash, built_hash)));
  return report;
}

static void print_report(const Rebuild *rebuild, const json_t *report) {
  gint64 id = json_integer_at(report, "search");
  g_autofree char *recipe_name = path_shorten(rebuild->recipe_path);
  print_line("Built %s with %s.", json_text_at(report, "image"), recipe_name);
  if (json_true_at(report, "image_matches"))
    print_line(
        "Its code and data are byte for byte those that search %" G_GINT64_FORMAT " measured.", id);
  else if (json_is_false(json_object_get(report, "recipe_matches")))
    print_line("The newest search has another recipe; `phaseview build %" G_GINT64_FORMAT
               "` replaces the file with it.",
               id);
  else if (json_object_get(report, "image_matches"))
    print_line("It differs from the image that search %" G_GINT64_FORMAT
               " measured. That is expected after a source edit, or if the build embeds its time "
               "or patches the ELF file.",
               id);
}

bool command_build(const Settings *settings, GError **error) {
  if (!settings->build || !settings->link || !settings->compile_database)
    return error_set(error, ERROR_USAGE,
                     OPTIONS_FILE " has no recorded build; run `phaseview init --build COMMAND`");
  g_auto(Rebuild) rebuild = {settings, settings_path(settings, settings->recipe ?: RECIPE_NAME)};
  if (!read_project(&rebuild, error) || !prepare_recipe(&rebuild, error) ||
      !run_build(&rebuild, error))
    return false;
  g_autoptr(json_t) report = compare_with_search(&rebuild);
  if (settings->json)
    print_json(report);
  else
    print_report(&rebuild, report);
  return true;
}
