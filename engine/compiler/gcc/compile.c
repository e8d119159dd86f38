#include "engine/compiler/gcc/compile.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/scratch.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/project/content_key.h"

StagedTuning *gcc_stage_tuning(const GccTuning *tuning, bool serves, GError **error) {
  g_autoptr(StagedTuning) staged = g_new0(StagedTuning, 1);
  if (!(staged->directory = scratch_new(error))) return nullptr;
  g_autofree char *prologue =
      serves ? g_strdup("serve\n") : g_strdup_printf("report %s/report\n", staged->directory);
  g_autofree char *script = gcc_tuning_write_script(tuning, prologue, staged->directory, error);
  if (!script) return nullptr;
  /* A server is killed, so the driver cannot delete its temporary files. */
  g_autofree char *temporary = g_strconcat("TMPDIR=", staged->directory, nullptr);
  staged->environment = g_strdupv((char *[]){script, temporary, nullptr});
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  g_strv_builder_addv(flags, (const char **)tuning->flags);
  if (serves) g_strv_builder_add(flags, "-g0");
  staged->flags = g_strv_builder_end(flags);
  return g_steal_pointer(&staged);
}

void staged_tuning_free(StagedTuning *staged) {
  if (!staged) return;
  scratch_free(staged->directory);
  g_strfreev(staged->environment);
  g_strfreev(staged->flags);
  g_free(staged);
}

static char *read_report(const StagedTuning *staged) {
  g_autofree char *path = g_build_filename(staged->directory, "report", nullptr);
  return file_read_text(path, G_MAXINT, nullptr) ?: g_strdup("");
}

GHashTable *staged_tuning_read_frames(const StagedTuning *staged) {
  g_autofree char *text = read_report(staged);
  return gcc_parse_frames(text);
}

GccCommand *gcc_command_new(StagedTuning *staged, const char *const *argv, const char *directory) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_add(words, "env");
  g_strv_builder_addv(words, (const char **)staged->environment);
  g_strv_builder_addv(words, (const char **)argv);
  GccCommand *command = g_new(GccCommand, 1);
  *command =
      (GccCommand){g_strv_builder_end(words), g_strdup(directory), OWNING_ARRAY(g_bytes_unref)};
  gcc_command_hold(command, staged, (GDestroyNotify)staged_tuning_free);
  return command;
}

static char *get_output_path(const StagedTuning *staged, const char *suffix) {
  return g_strconcat(staged->directory, "/out", suffix, nullptr);
}

/* Takes over `staged`. */
static GccCommand *make_command(const Source *source, StagedTuning *staged,
                                const char *extra_flag) {
  g_autofree char *output = get_output_path(staged, ".s");
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)source->command);
  g_strv_builder_addv(words, (const char **)staged->flags);
  g_strv_builder_add_many(words, "-S", source->spelling, "-o", output, extra_flag, nullptr);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  return gcc_command_new(staged, (const char *const *)argv, source->directory);
}

static StagedTuning *stage_for_source(const Source *source, const RecipeFile *entry, bool serves,
                                      GError **error) {
  g_autoptr(GccTuning) tuning = entry ? gcc_tuning_for_source(source, entry, error)
                                      : gcc_tuning_unchanged(source->details->command, error);
  return tuning ? gcc_stage_tuning(tuning, serves, error) : nullptr;
}

/* The compiler and the assembler run apart, so that the assembly is at hand for `export`. */
static Emitted *assemble_output(const Source *source, const StagedTuning *staged, GError **error) {
  g_autofree char *assembly_path = get_output_path(staged, ".s");
  g_autofree char *object_path = get_output_path(staged, ".o");
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)source->command);
  /* With -g, the assembler would describe the assembly file instead of the source. */
  g_strv_builder_add_many(words, "-g0", "-c", "-xassembler", assembly_path, "-o", object_path,
                          nullptr);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  if (!source_run_compiler(source, (const char *const *)argv, staged->directory, nullptr, nullptr,
                           error))
    return nullptr;
  GBytes *object = file_read(object_path, error);
  Emitted *emitted = object ? emitted_new(object, staged_tuning_read_frames(staged)) : nullptr;
  if (emitted && !source->in_lto_module) emitted->assembly = file_read(assembly_path, nullptr);
  return emitted;
}

/* Takes over `staged`. `report`, which may be null, receives the plugin's report. */
static Emitted *run_compiler(const Source *source, StagedTuning *staged, const char *extra_flag,
                             char **report, GError **error) {
  g_autoptr(GccCommand) command = make_command(source, staged, extra_flag);
  if (!source_run_compiler(source, (const char *const *)command->argv, staged->directory, nullptr,
                           nullptr, error))
    return nullptr;
  if (report) *report = read_report(staged);
  return assemble_output(source, staged, error);
}

Emitted *gcc_compile_source(const Source *source, const RecipeFile *entry, const char *extra_flag,
                            GError **error) {
  const SourceDetails *details = source->details;
  if (!details->gcc_version || !(details->is_c || details->is_cxx)) {
    GHashTable *frames = nullptr;
    GBytes *object = source_compile(source, &(Baseline){true}, &frames, error);
    return object ? emitted_new(object, frames) : nullptr;
  }
  StagedTuning *staged = stage_for_source(source, entry, false, error);
  return staged ? run_compiler(source, staged, extra_flag, nullptr, error) : nullptr;
}

Emitted *gcc_compile_counting(const Source *source, guint first_counter, char **report,
                              GError **error) {
  g_autoptr(GccTuning) tuning = gcc_tuning_for_counting(source, first_counter, error);
  StagedTuning *staged = tuning ? gcc_stage_tuning(tuning, false, error) : nullptr;
  return staged ? run_compiler(source, staged, nullptr, report, error) : nullptr;
}

char *gcc_report_source(const Source *source, const GccTuning *tuning, GError **error) {
  StagedTuning *staged = gcc_stage_tuning(tuning, false, error);
  char *report = nullptr;
  g_autoptr(Emitted) emitted =
      staged ? run_compiler(source, staged, "-fno-lto", &report, error) : nullptr;
  if (!emitted) g_clear_pointer(&report, g_free);
  return report;
}

GccCommand *gcc_make_source_server_command(const Source *source, const RecipeFile *entry,
                                           GError **error) {
  StagedTuning *staged = stage_for_source(source, entry, true, error);
  return staged ? make_command(source, staged, nullptr) : nullptr;
}
