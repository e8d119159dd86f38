/* Writes phaseview.ini, and a harness. Only the recording of a build changes an existing file. */
#include "cli/commands.h"
#include "cli/init/ini.h"
#include "cli/init/lto.h"
#include "cli/print.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/base/output.h"
#include "engine/options/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const char harness_text[] =
    "/* A test program for phaseview. It runs under qemu in place of the project's main, and is\n"
    " * linked with the files that it calls.\n"
    " *\n"
    " * - Call the routines that must be fast, on data like the real data, and touch no hardware.\n"
    " * - Print every result: code is accepted when the output stays the same.\n"
    " * - Feed each round from the last, so that no optimizer can skip the repeats. */\n"
    "#include <stdint.h>\n"
    "#include <stdio.h>\n"
    "\n"
    "/* Include your headers here. */\n"
    "\n"
    "enum { SAMPLES = 256, ROUNDS = 20 };\n"
    "\n"
    "int main(void) {\n"
    "  static int16_t samples[SAMPLES];\n"
    "  uint32_t state = 1;\n"
    "  for (int round = 0; round < ROUNDS; round++) {\n"
    "    for (int i = 0; i < SAMPLES; i++) {\n"
    "      state = state * 1664525u + 1013904223u;\n"
    "      samples[i] = (int16_t)(state >> 16);\n"
    "    }\n"
    "\n"
    "    /* Call your routine here, as in: filter(samples, SAMPLES); */\n"
    "\n"
    "    for (int i = 0; i < SAMPLES; i++) state = state * 31u + (uint16_t)samples[i];\n"
    "    printf(\"%lu\\n\", (unsigned long)state);\n"
    "  }\n"
    "  return 0;\n"
    "}\n";

static bool create(const char *path, const char *text, json_t *written, GError **error) {
  g_autofree char *directory = g_path_get_dirname(path);
  FILE *file = g_mkdir_with_parents(directory, 0777) == 0 ? fopen(path, "wx") : nullptr;
  if (!file) return error_set(error, ERROR_FAILED, "cannot create %s: %s", path, g_strerror(errno));
  bool complete = fputs(text, file) >= 0;
  if (fclose(file) != 0 || !complete) {
    error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
    (void)remove(path);
    return false;
  }
  json_array_append_new(written, json_string(path));
  return true;
}

static bool has_c_files(const char *folder) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
  for (const char *name; entries && (name = g_dir_read_name(entries));)
    if (g_str_has_suffix(name, ".c")) return true;
  return false;
}

static void give(Settings *settings, const char *name, const char *value) {
  const Option *option = option_find(name, nullptr);
  option_set(option, settings, value, nullptr);
  settings->given |= option_bit(option);
}

static void guess_sources(Settings *settings) {
  if (settings->sources->len || settings->compile_database) return;
  if (g_file_test("compile_commands.json", G_FILE_TEST_EXISTS))
    give(settings, "compile-commands", ".");
  else if (g_file_test("build/compile_commands.json", G_FILE_TEST_EXISTS))
    give(settings, "compile-commands", "build");
  else if (has_c_files("src"))
    give(settings, "sources", "src/*.c");
  else if (has_c_files("."))
    give(settings, "sources", "*.c");
}

static void report(const Settings *settings, json_t *written, bool had_file) {
  if (settings->json) {
    g_autoptr(json_t) value = json_pack("{sO}", "written", written);
    print_json(value);
    return;
  }
  for (size_t i = 0; i < json_array_size(written); i++)
    print_line("Wrote %s", json_text(json_array_get(written, i)));
  if (had_file)
    print_line("Fill it in, and add `harness = %s` to " OPTIONS_FILE ".",
               (char *)settings->harness->pdata[0]);
  else
    print_line("Edit to taste, then run `phaseview`.");
}

static bool check_harness_paths(const Settings *settings, GError **error) {
  g_autoptr(OutputGuard) guard = output_guard_new();
  output_guard_add_store(guard, settings->store);
  if (!output_guard_add_output(guard, OPTIONS_FILE, error)) return false;
  for (guint i = 0; i < settings->harness->len; i++)
    if (!output_guard_add_output(guard, settings->harness->pdata[i], error)) return false;
  return true;
}

static bool create_harness(const Settings *settings, json_t *written, GError **error) {
  for (guint i = 0; settings_given(settings, "harness") && i < settings->harness->len; i++) {
    const char *path = settings->harness->pdata[i];
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !create(path, harness_text, written, error))
      return false;
  }
  return true;
}

static bool is_set(const Settings *settings, const char *ini_text, const char *name) {
  return settings_given(settings, name) || ini_sets_option(ini_text, name);
}

/* For the options that the user has not set. Returns why LTO is left off, or null. */
static char *give_firmware_defaults(Settings *settings, const char *ini_text,
                                    const RecordedBuild *build) {
  if (!is_set(settings, ini_text, "objective")) give(settings, "objective", "size");
  bool has_workload = settings->harness->len || settings->arguments->len || settings->weight < 1;
  if (!is_set(settings, ini_text, "no-run") && !has_workload) give(settings, "no-run", "true");
  if (is_set(settings, ini_text, "lto")) return nullptr;
  char *obstacle = find_lto_obstacle(settings, build);
  if (!obstacle) give(settings, "lto", "true");
  return obstacle;
}

static void give_recorded_options(Settings *settings, const RecordedBuild *build,
                                  const char *image_name) {
  give(settings, "build", build->build);
  give(settings, "compile-commands", RECORDED_DATABASE);
  give(settings, "link", build->chosen->link_text);
  if (settings->image || build->images->len > 1) give(settings, "image", image_name);
}

/* Writes through a symbolic link. */
static bool write_ini(const Settings *settings, const char *old_text, GError **error) {
  char *text = *old_text ? ini_update(old_text, settings) : ini_format(settings);
  g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
  g_autofree char *target = realpath(OPTIONS_FILE, nullptr);
  return file_write(target ?: OPTIONS_FILE, bytes, 0666, error);
}

static void print_recorded(const Settings *settings, const json_t *report) {
  const json_t *written = json_object_get(report, "written");
  gint64 source_count = json_integer_at(report, "source_count");
  print_line("Recorded %s: %" G_GINT64_FORMAT " source%s and the link.",
             json_text_at(report, "image"), source_count, source_count == 1 ? "" : "s");
  for (size_t i = 0; i < json_array_size(written); i++)
    print_line("Wrote %s", json_text(json_array_get(written, i)));
  g_autofree char *objective = objective_name(settings->weight);
  print_line("The objective is %s. %s", objective,
             settings->test     ? "Each result must pass your test."
             : settings->no_run ? "No code is run; `test = COMMAND {}` checks each result."
                                : "The workload runs under qemu.");
  if (settings->lto)
    print_line("Link-time optimization is on, as it usually saves the most; `lto = false` turns it "
               "off.");
  else if (json_object_get(report, "lto_obstacle"))
    print_line("Link-time optimization is not added, because %s",
               json_text_at(report, "lto_obstacle"));
  print_line("Next: phaseview");
}

static bool init_from_build(const Settings *settings, GError **error) {
  g_autofree char *ini_text = g_file_test(OPTIONS_FILE, G_FILE_TEST_EXISTS)
                                  ? file_read_text(OPTIONS_FILE, OPTIONS_FILE_BYTES_MAX, error)
                                  : g_strdup("");
  g_autoptr(RecordedBuild) build = ini_text ? recorded_build_new(settings, error) : nullptr;
  g_autoptr(json_t) written = json_pack("[ss]", OPTIONS_FILE, RECORDED_DATABASE);
  if (!build || !create_harness(settings, written, error) ||
      !recorded_build_write_database(build, error))
    return false;
  g_autoptr(Settings) chosen = settings_copy(settings);
  g_autofree char *image_name = path_shorten(build->chosen->path);
  give_recorded_options(chosen, build, image_name);
  g_autofree char *lto_obstacle = ini_sets_option(ini_text, "build")
                                      ? nullptr
                                      : give_firmware_defaults(chosen, ini_text, build);
  if (!write_ini(chosen, ini_text, error)) return false;
  g_autoptr(json_t) report =
      json_pack("{sO ss si sb ss*}", "written", written, "image", image_name, "source_count",
                build->chosen->sources->len, "lto", chosen->lto, "lto_obstacle", lto_obstacle);
  if (settings->json)
    print_json(report);
  else
    print_recorded(chosen, report);
  return true;
}

bool command_init(const Settings *settings, GError **error) {
  if (!check_harness_paths(settings, error)) return false;
  if (settings_given(settings, "build") || settings_given(settings, "image"))
    return init_from_build(settings, error);
  g_autoptr(Settings) chosen = settings_copy(settings);
  g_autoptr(json_t) written = json_array();
  bool had_file = g_file_test(OPTIONS_FILE, G_FILE_TEST_EXISTS);
  guess_sources(chosen);
  if (!create_harness(chosen, written, error)) return false;
  if (had_file && !json_array_size(written))
    return error_set(error, ERROR_FAILED,
                     OPTIONS_FILE " exists already; edit it, or remove it first");
  g_autofree char *text = ini_format(chosen);
  if (!had_file && !create(OPTIONS_FILE, text, written, error)) return false;
  report(chosen, written, had_file);
  return true;
}
