#include "cli/init/record.h"

#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/project/record/recording.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAN_ADVICE                                                                               \
  "Only a full build can be recorded: clean first (make clean; ninja -t clean), and run this "     \
  "again"

void recorded_build_free(RecordedBuild *build) {
  g_free(build->build);
  g_ptr_array_unref(build->images);
  g_free(build);
}

/* In the user's cache, where a checkout cannot supply the commands. */
static char *get_pending_path(const Settings *settings) {
  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, settings->directory, -1);
  return g_build_filename(g_get_user_cache_dir(), "phaseview", "recordings", hash, nullptr);
}

static bool save_pending_recording(const Settings *settings, const json_t *recording) {
  g_autofree char *path = get_pending_path(settings);
  g_autofree char *directory = g_path_get_dirname(path);
  return g_mkdir_with_parents(directory, 0700) == 0 && json_dump_file(recording, path, 0) == 0;
}

static json_t *obtain_recording(const Settings *settings, GError **error) {
  if (settings->build && strpbrk(settings->build, "\r\n")) {
    error_set(error, ERROR_USAGE, "--build takes one line; join commands with &&");
    return nullptr;
  }
  if (settings_given(settings, "build") && settings->build)
    return recording_run(&(RecordingOptions){settings->build, settings->json}, error);
  g_autofree char *path = get_pending_path(settings);
  json_t *recording =
      settings_given(settings, "build") ? nullptr : json_load_file(path, 0, nullptr);
  if (!recording) error_set(error, ERROR_USAGE, "give --build the command that builds the image");
  return recording;
}

/* A name is the image's path, or an end of it, with or without the extension. */
static bool has_name(const RecordedImage *image, const char *name) {
  g_autofree char *tail = g_canonicalize_filename(name, "/");
  const char *dot = strrchr(strrchr(image->path, '/'), '.');
  g_autofree char *stem = g_strndup(image->path, dot ? (gsize)(dot - image->path) : 0);
  return g_str_has_suffix(image->path, tail) || g_str_has_suffix(stem, tail);
}

/* Null unless `name` stands for exactly one image. An exact path wins over the ends of others. */
static const RecordedImage *find_image(const GPtrArray *images, const char *name) {
  const RecordedImage *found = nullptr;
  guint match_count = 0;
  FOR_EACH (RecordedImage, image, images) {
    g_autofree char *path = path_shorten(image->path);
    if (g_strcmp0(path, name) == 0) return image;
    if (!name || has_name(image, name)) found = image, match_count++;
  }
  return match_count == 1 ? found : nullptr;
}

static char *format_images(const GPtrArray *images) {
  GString *text = g_string_new(nullptr);
  for (guint i = 0; i < images->len; i++) {
    const RecordedImage *image = images->pdata[i];
    g_autofree char *path = path_shorten(image->path);
    g_string_append_printf(text, "\n  %u. %s (%u source%s)", i + 1, path, image->sources->len,
                           image->sources->len == 1 ? "" : "s");
  }
  return g_string_free(text, false);
}

/* Null at the end of the input. */
static const RecordedImage *ask_for_image(const GPtrArray *images, const char *listing) {
  print_progress("The build links these images:%s", listing);
  for (char line[PATH_MAX];;) {
    (void)fputs("Image to tune (number or name): ", stderr);
    if (!fgets(line, sizeof line, stdin)) return nullptr;
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(g_strstrip(line), 10, 1, images->len, &number, nullptr))
      return images->pdata[number - 1];
    const RecordedImage *image = find_image(images, line);
    if (image) return image;
  }
}

static const RecordedImage *choose_image(const Settings *settings, const json_t *recording,
                                         const GPtrArray *images, GError **error) {
  const RecordedImage *image = find_image(images, settings->image);
  if (image) return image;
  bool is_saved = save_pending_recording(settings, recording);
  g_autofree char *listing = format_images(images);
  if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && (image = ask_for_image(images, listing)))
    return image;
  g_autofree char *problem =
      settings->image ? g_strdup_printf("--image %s does not name exactly one of", settings->image)
                      : g_strdup("--image must choose among");
  error_set(error, ERROR_USAGE, "%s the images that the build links:%s%s", problem, listing,
            is_saved ? "\n`phaseview init --image NAME` continues without another build." : "");
  return nullptr;
}

/* A firmware that is too large fails at its link, and can still be tuned. */
static bool check_build_status(const json_t *recording, const GPtrArray *images, GError **error) {
  if (!json_object_get(recording, "failure")) return true;
  FOR_EACH (RecordedImage, image, images) {
    if (g_file_test(image->path, G_FILE_TEST_EXISTS) || !recorded_image_overflows(image)) continue;
    g_autofree char *path = path_shorten(image->path);
    print_progress("The build failed because %s does not fit its memory; a search can tune it.",
                   path);
    return true;
  }
  return error_set(
      error, ERROR_FAILED,
      "the build command %s, so nothing was written. Fix it, clean, and run this again",
      json_text_at(recording, "failure"));
}

static bool report_missing_image(const GPtrArray *commands, GError **error) {
  FOR_EACH (Command, command, commands) {
    if (command->stage == STAGE_OBJECT)
      return error_set(error, ERROR_FAILED,
                       "the build linked no ARM program from the files that it compiled. Give "
                       "--build a command that links the image. " CLEAN_ADVICE);
  }
  return error_set(error, ERROR_FAILED,
                   "the build compiled nothing, probably because it is up to date. " CLEAN_ADVICE
                   ". A compiler that is statically linked or runs in a container is not seen");
}

static bool has_sibling_source(const char *object_path) {
  static const char *const suffixes[] = {".c", ".cc", ".cpp", ".S", ".s", ".d"};
  const char *dot = strrchr(object_path, '.');
  for (guint i = 0; dot && i < G_N_ELEMENTS(suffixes); i++) {
    g_autofree char *path =
        g_strdup_printf("%.*s%s", (int)(dot - object_path), object_path, suffixes[i]);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return true;
  }
  return false;
}

/* A prebuilt object lies neither among the build's own nor beside its source. */
static bool is_build_product(const RecordedImage *image, const char *path) {
  g_autofree char *directory = g_path_get_dirname(path);
  FOR_EACH (RecordedSource, recorded, image->sources) {
    g_autofree char *other = g_path_get_dirname(recorded->source.output ?: "");
    if (g_str_equal(directory, other)) return true;
  }
  return strstr(path, "/CMakeFiles/") || has_sibling_source(path);
}

/* An input that is older than the build was either up to date, or is prebuilt. */
static bool check_input(const RecordedImage *image, const LinkInput *input, const json_t *recording,
                        GError **error) {
  g_autofree char *path = path_resolve(input->name, image->link->command->directory);
  g_autofree char *name = path_shorten(path);
  guint missing_count = 0;
  FOR_ELEMENTS (LinkObject, object, input->objects) missing_count += !object->source;
  if (!missing_count || g_str_has_prefix(name, "/usr/")) return true;
  bool is_old = recording_is_newer_than(recording, path);
  if (!input->is_archive && is_old && is_build_product(image, path))
    return error_set(error, ERROR_FAILED, "the build did not compile %s. " CLEAN_ADVICE, name);
  if (input->is_archive)
    print_progress("phaseview: warning: the build did not compile %u of the %u objects of %s, so "
                   "those are not tuned; unless it is prebuilt, clean it too",
                   missing_count, input->objects->len, name);
  else if (is_old)
    print_progress("phaseview: warning: the build did not compile %s, so it is not tuned", name);
  return true;
}

static void warn_of_shared_objects(const RecordedImage *image, const RecordedImage *other) {
  guint shared_count = 0;
  FOR_EACH (RecordedSource, recorded, image->sources) {
    shared_count += recorded_image_find_source(other, recorded) != nullptr;
  }
  g_autofree char *name = path_shorten(other->path);
  if (shared_count)
    print_progress(
        "phaseview: warning: %s links %u of the same objects, so it gets their tuned code "
        "too, and no search checks its size or stack",
        name, shared_count);
}

RecordedBuild *recorded_build_new(const Settings *settings, GError **error) {
  g_autoptr(json_t) recording = obtain_recording(settings, error);
  if (!recording) return nullptr;
  g_autoptr(GPtrArray) commands = recording_list_commands(recording);
  g_autoptr(GPtrArray) images = recorded_images_find(commands, error);
  if (!images || !check_build_status(recording, images, error) ||
      (!images->len && !report_missing_image(commands, error)))
    return nullptr;
  const RecordedImage *image = choose_image(settings, recording, images, error);
  if (!image) return nullptr;
  FOR_EACH (LinkInput, input, image->link->inputs) {
    if (!check_input(image, input, recording, error)) return nullptr;
  }
  FOR_EACH (RecordedImage, other, images) {
    if (other != image) warn_of_shared_objects(image, other);
  }
  g_autofree char *pending_path = get_pending_path(settings);
  (void)remove(pending_path);
  RecordedBuild build = {g_strdup(json_text_at(recording, "build")), g_steal_pointer(&images),
                         image};
  return g_memdup2(&build, sizeof build);
}

bool recorded_build_write_database(const RecordedBuild *build, GError **error) {
  g_autoptr(json_t) entries = recorded_image_to_database(build->chosen);
  char *text = json_dumps(entries, JSON_INDENT(1));
  g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
  return file_write(RECORDED_DATABASE, bytes, 0666, error);
}
