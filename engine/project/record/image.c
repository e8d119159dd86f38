#include "engine/project/record/image.h"

#include "engine/base/each.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"
#include "engine/project/database.h"

#include <stdlib.h>

#define PROBE_PATTERNS "*/cmTC_* */CMakeFiles/*/CompilerId* */meson-private/* */conftest*"

char *path_shorten(const char *path) {
  g_autofree char *directory = realpath(".", nullptr);
  if (!directory) return g_strdup(path);
  if (g_str_equal(path, directory)) return g_strdup(".");
  g_autofree char *relative = path_relative(path, directory);
  return g_strdup(patterns_match("../* ..", relative) ? path : relative);
}

char *command_format(const Command *command) {
  g_autofree char *directory = path_shorten(command->directory);
  GString *text = g_string_new(nullptr);
  if (!g_str_equal(directory, ".")) {
    text_append_shell_word(g_string_append(text, *directory == '-' ? "cd ./" : "cd "), directory);
    g_string_append(text, " && ");
  }
  text_append_shell_word(text, command->compiler);
  FOR_EACH (char, word, command->words) text_append_shell_word(g_string_append_c(text, ' '), word);
  return g_string_free(text, false);
}

static void free_source(RecordedSource *recorded) {
  g_free(recorded->source.path);
  g_free(recorded->source.output);
  command_unref(recorded->command);
  g_free(recorded);
}

void recorded_image_free(RecordedImage *image) {
  g_free(image->path);
  g_free(image->link_text);
  link_line_free(image->link);
  g_ptr_array_unref(image->sources);
  g_free(image);
}

static void claim_inputs(RecordedImage *image, Command *command) {
  FOR_EACH (char, input, command->inputs) {
    if (command->stage == STAGE_LINK && !patterns_match(SOURCE_PATTERNS, input)) continue;
    RecordedSource *recorded = g_new(RecordedSource, 1);
    *recorded = (RecordedSource){{.path = path_resolve(input, command->directory),
                                  .spelling = input,
                                  .output = command->stage == STAGE_OBJECT
                                                ? command_resolve_object(command, input)
                                                : nullptr},
                                 command_ref(command)};
    if (link_line_claim(image->link, &recorded->source))
      g_ptr_array_add(image->sources, recorded);
    else
      free_source(recorded);
  }
}

/* The order of a parallel build varies, and would make searches irreproducible. */
static int compare_sources(const void *a, const void *b) {
  const Source *first = &(*(RecordedSource *const *)a)->source,
               *second = &(*(RecordedSource *const *)b)->source;
  return strcmp(first->output ?: first->path, second->output ?: second->path);
}

RecordedImage *recorded_image_new(const Command *link, const GPtrArray *commands, GError **error) {
  g_autoptr(Settings) settings = settings_new();
  settings->link = command_format(link);
  LinkLine *line = link_line_read(settings, settings->directory, error);
  if (!line) return nullptr;
  RecordedImage *image = g_new(RecordedImage, 1);
  *image = (RecordedImage){command_resolve_output(link), g_steal_pointer(&settings->link), line,
                           OWNING_ARRAY(free_source)};
  FOR_EACH (Command, command, commands) {
    if (command->stage == STAGE_OBJECT || command == link) claim_inputs(image, command);
  }
  g_ptr_array_sort(image->sources, compare_sources);
  return image;
}

static bool links_program(const Command *command) {
  g_autofree char *output = command_resolve_output(command);
  return command->stage == STAGE_LINK && !patterns_match(PROBE_PATTERNS, output) &&
         g_file_test(command->directory, G_FILE_TEST_IS_DIR) &&
         !command_flag(command, "-r -Ur --relocatable -Wl,-r -Wl,-r,* -Wl,--relocatable -shared");
}

static int compare_images(const void *a, const void *b) {
  return strcmp((*(RecordedImage *const *)a)->path, (*(RecordedImage *const *)b)->path);
}

GPtrArray *recorded_images_find(const GPtrArray *commands, GError **error) {
  g_autoptr(GPtrArray) images = OWNING_ARRAY(recorded_image_free);
  FOR_EACH (Command, command, commands) {
    if (!links_program(command)) continue;
    g_autoptr(RecordedImage) image = recorded_image_new(command, commands, error);
    if (!image) return nullptr;
    const RecordedSource *first = image->sources->len ? image->sources->pdata[0] : nullptr;
    if (first && command_compiles_for_arm(first->command))
      g_ptr_array_add(images, g_steal_pointer(&image));
  }
  g_ptr_array_sort(images, compare_images);
  return g_steal_pointer(&images);
}

const RecordedSource *recorded_image_find_source(const RecordedImage *image,
                                                 const RecordedSource *source) {
  FOR_EACH (RecordedSource, own, image->sources) {
    if (own->command == source->command && own->source.spelling == source->source.spelling)
      return own;
  }
  return nullptr;
}

json_t *recorded_image_to_database(const RecordedImage *image) {
  json_t *entries = json_array();
  FOR_EACH (RecordedSource, recorded, image->sources) {
    const Command *command = recorded->command;
    json_t *arguments = json_pack("[s]", command->compiler);
    FOR_EACH (char, word, command->words) json_array_append_new(arguments, json_string(word));
    g_autofree char *directory = path_shorten(command->directory);
    json_array_append_new(entries, json_pack("{ss ss so}", "directory", directory, "file",
                                             recorded->source.spelling, "arguments", arguments));
  }
  return entries;
}

bool recorded_image_overflows(const RecordedImage *image) {
  g_autoptr(Scratch) scratch = scratch_new(nullptr);
  if (!scratch) return false;
  g_autofree char *output = g_build_filename(scratch, "image.elf", nullptr);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, "env", "LC_ALL=C", image->link->command->compiler, nullptr);
  FOR_ELEMENTS (LinkArgument, argument, image->link->arguments) {
    if (argument->role != LINK_OMITTED) link_argument_append(argument, nullptr, builder);
  }
  g_strv_builder_add_many(builder, "-o", output, nullptr);
  g_auto(GStrv) argv = g_strv_builder_end(builder);
  g_autofree char *diagnostics = nullptr;
  return !process_run((const char **)argv, image->link->command->directory, nullptr, &diagnostics,
                      nullptr) &&
         diagnostics && strstr(diagnostics, "will not fit in region");
}
