/* Runs a compiler on one source: in the user's directory and by the user's spelling of the file,
 * so that __FILE__ and the headers are theirs, but with every output in scratch. */
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"
#include "engine/elf/edit.h"
#include "engine/project/audit/bitcode.h"
#include "engine/project/content_key.h"
#include "engine/recipe/level.h"

#include <stdlib.h>

void source_add_level(const Source *source, const Baseline *baseline, GStrvBuilder *flags) {
  const SourceDetails *details = source->details;
  bool by_gcc = baseline->user_compiler && details->gcc_version;
  if (command_flag(details->command, "-flto*")) g_strv_builder_add(flags, "-fno-lto");
  if (!*baseline->level || !details->is_c) return;
  bool lacks_oz = by_gcc && details->gcc_version < 12 && g_str_equal(baseline->level, "-Oz");
  g_strv_builder_add(flags, lacks_oz ? "-Os" : baseline->level);
  if (source->external_compiler && !baseline->user_compiler)
    return; /* the audit's flags hold what follows */
  if (g_str_equal(source_level(source), "-Ofast")) g_strv_builder_add(flags, "-ffast-math");
  if (source_may_alias(source)) g_strv_builder_add(flags, "-fno-strict-aliasing");
}

static GStrvBuilder *start_command(const Source *source, bool user_compiler, GError **error) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  if (user_compiler && source->external_compiler) {
    g_strv_builder_addv(words, (const char **)source->command);
    return g_steal_pointer(&words);
  }
  g_autofree char *clang = paths_tool(TOOL_CLANG, error);
  if (!clang) return nullptr;
  if (!source->flags) {
    error_set(error, ERROR_FAILED, "%s is not for clang: %s", source->spelling,
              source->untuned_reason);
    return nullptr;
  }
  g_strv_builder_add(words, clang);
  g_strv_builder_addv(words, (const char **)source->flags);
  if (source->details->dependency_flags)
    g_strv_builder_addv(words, (const char **)source->details->dependency_flags);
  return g_steal_pointer(&words);
}

static bool run_compiler(const Source *source, GStrvBuilder *words, const char *input,
                         const Compilation *compilation, const char *scratch, GBytes **output,
                         GError **error) {
  if (compilation->extra) g_strv_builder_addv(words, (const char **)compilation->extra);
  g_strv_builder_add_many(words, "-c", input, nullptr);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  if (!compilation->talk && !compilation->bypasses_cache)
    return source_run_compiler(source, (const char *const *)argv, scratch, output,
                               compilation->warnings, error);
  return process_run_with_ipc((const char *const *)argv, source->directory, compilation->talk,
                              output, compilation->warnings, error);
}

/* Runs clang's front end alone, and returns its output as bitcode_conform edits it. */
static GBytes *run_front_end(const Source *source, GStrvBuilder *words, const char *const *extra,
                             char **warnings, GError **error) {
  g_strv_builder_add_many(words, "-Xclang", "-disable-llvm-passes", "-emit-llvm",
                          "-fdiscard-value-names", "-o", "-", nullptr);
  g_autoptr(GBytes) bitcode = nullptr;
  Compilation compilation = {.extra = extra, .warnings = warnings};
  g_autoptr(Scratch) scratch = scratch_new(error);
  return scratch && run_compiler(source, words, source->spelling, &compilation, scratch, &bitcode,
                                 error)
             ? bitcode_conform(source, bitcode, error)
             : nullptr;
}

/* The user's own build is never edited. */
static bool is_compiled_from_bitcode(const Source *source, const Baseline *baseline) {
  if (baseline->user_compiler || !bitcode_needs_conforming(source)) return false;
  return source->external_compiler ||
         (*baseline->level && !g_str_equal(baseline->level, source_level(source)));
}

static bool write_bitcode(const Source *source, const Compilation *compilation, const char *path,
                          char **warnings, GError **error) {
  if (compilation->bitcode) return file_write(path, compilation->bitcode, 0600, error);
  g_autoptr(GStrvBuilder) words = start_command(source, false, error);
  if (!words) return false;
  source_add_level(source, &compilation->baseline, words);
  for (const char *const *flag = compilation->extra; flag && *flag; flag++)
    if (patterns_match("-g* -fno-*", *flag)) g_strv_builder_add(words, *flag);
  g_autoptr(GBytes) bitcode = run_front_end(source, words, nullptr, warnings, error);
  return bitcode && file_write(path, bitcode, 0600, error);
}

static bool compile_through_bitcode(const Source *source, GStrvBuilder *words,
                                    const Compilation *compilation, const char *scratch,
                                    GError **error) {
  g_autofree char *path = g_build_filename(scratch, "input.bc", nullptr);
  g_autofree char *front_end_warnings = nullptr;
  if (!write_bitcode(source, compilation, path, &front_end_warnings, error)) return false;
  g_strv_builder_add_many(words, "-x", "ir", nullptr);
  if (!run_compiler(source, words, path, compilation, scratch, nullptr, error)) return false;
  if (compilation->warnings) {
    g_autofree char *back_end_warnings = *compilation->warnings;
    *compilation->warnings = g_strconcat(front_end_warnings, back_end_warnings, nullptr);
  }
  return true;
}

/* The epilogue becomes the main file, and the source is included before it. */
static bool compile_with_epilogue(const Source *source, GStrvBuilder *words,
                                  const Compilation *compilation, const char *scratch,
                                  GError **error) {
  g_autofree char *path = g_build_filename(scratch, "epilogue.c", nullptr);
  g_strv_builder_add_many(words, "-include", source->spelling, nullptr);
  return g_file_set_contents_full(path, compilation->epilogue, -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                  error) &&
         run_compiler(source, words, path, compilation, scratch, nullptr, error);
}

static bool compile_source(const Source *source, GStrvBuilder *words,
                           const Compilation *compilation, const char *scratch, GError **error) {
  if (compilation->epilogue)
    return compile_with_epilogue(source, words, compilation, scratch, error);
  if (compilation->bitcode || is_compiled_from_bitcode(source, &compilation->baseline))
    return compile_through_bitcode(source, words, compilation, scratch, error);
  return run_compiler(source, words, source->spelling, compilation, scratch, nullptr, error);
}

/* A line is "file:line[:column]:name", a tab and the bytes. */
static GHashTable *read_stack_usage(const char *text) {
  GHashTable *frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    const char *tab = strchr(*line, '\t');
    const char *colon = tab ? g_strrstr_len(*line, tab - *line, ":") : nullptr;
    if (!colon) continue;
    char *name = g_strndup(colon + 1, tab - colon - 1);
    gsize known = GPOINTER_TO_SIZE(g_hash_table_lookup(frames, name));
    g_hash_table_insert(frames, name, GSIZE_TO_POINTER(MAX(known, strtoul(tab, nullptr, 10))));
  }
  return frames;
}

/* GCC lists its clone f.constprop.0 as f.constprop. */
static void name_clones(GHashTable *frames, GBytes *object) {
  g_autoptr(GArray) symbols = object_symbols(object);
  for (guint i = 0; i < symbols->len; i++) {
    const char *name = g_array_index(symbols, ObjectSymbol, i).name, *dot = strrchr(name, '.');
    g_autofree char *listed = dot ? g_strndup(name, dot - name) : nullptr;
    void *bytes = nullptr;
    if (listed && strchr(listed, '.') &&
        g_hash_table_lookup_extended(frames, listed, nullptr, &bytes))
      g_hash_table_insert(frames, g_strdup(name), bytes);
  }
}

static GHashTable *read_frames(const char *scratch, GBytes *object) {
  g_autofree char *path = g_build_filename(scratch, "out.su", nullptr);
  g_autofree char *text = file_read_text(path, G_MAXINT, nullptr); /* assembly gives none */
  GHashTable *frames = read_stack_usage(text ? text : "");
  name_clones(frames, object);
  return frames;
}

GBytes *source_compile_as(const Source *source, const Compilation *compilation, GError **error) {
  g_autoptr(Scratch) scratch = scratch_new(error);
  g_autoptr(GStrvBuilder) words =
      scratch ? start_command(source, compilation->baseline.user_compiler, error) : nullptr;
  if (!words) return nullptr;
  g_autofree char *path = g_build_filename(scratch, "out.o", nullptr);
  source_add_level(source, &compilation->baseline, words);
  if (compilation->frames) g_strv_builder_add(words, "-fstack-usage");
  g_strv_builder_add_many(words, "-o", path, nullptr);
  if (!compile_source(source, words, compilation, scratch, error)) return nullptr;
  g_autoptr(GBytes) object = file_read(path, error);
  if (!object) return nullptr;
  if (compilation->frames) *compilation->frames = read_frames(scratch, object);
  if (compilation->frames && is_compiled_from_bitcode(source, &compilation->baseline))
    bitcode_add_frozen_frames(source, *compilation->frames);
  return compilation->baseline.user_compiler ? g_steal_pointer(&object)
                                             : source_adapt(source, object);
}

GBytes *source_compile(const Source *source, const Baseline *baseline, GHashTable **frames,
                       GError **error) {
  GBytes *object = source_compile_as(source, &(Compilation){*baseline, .frames = frames}, error);
  /* GCC writes its flags into the debug information, and -fstack-usage is not the user's. */
  if (!object || !frames || !source->external_compiler || !baseline->user_compiler ||
      !source->debug_info)
    return object;
  g_bytes_unref(object);
  object = source_compile_as(source, &(Compilation){.baseline = *baseline}, error);
  if (!object) g_clear_pointer(frames, g_hash_table_unref);
  return object;
}

GBytes *source_assembly(const Source *source, const Baseline *baseline) {
  static const char *const gcc_flags[] = {"-S", "-g0", nullptr};
  static const char *const clang_flags[] = {"-S", "-g0", "-fno-addrsig", "-Qunused-arguments",
                                            nullptr};
  if (!source->details->is_c) return nullptr;
  bool by_gcc = baseline->user_compiler && source->details->gcc_version;
  Compilation compilation = {*baseline, .extra = by_gcc ? gcc_flags : clang_flags};
  return source_compile_as(source, &compilation, nullptr);
}

/* -O2 gives the lifetimes and aliasing types that passes need, but headers choose their code by
 * these macros, so they stay as the user's level has them. */
static void add_level_macros(const char *level, GStrvBuilder *words) {
  if (g_str_equal(level, "-O0"))
    g_strv_builder_add_many(words, "-U__OPTIMIZE__", "-D__NO_INLINE__=1", nullptr);
  if (patterns_match("-O[sz]", level)) g_strv_builder_add(words, "-D__OPTIMIZE_SIZE__=1");
}

static GBytes *run_front_end_at(const Source *source, const char *macro_level,
                                const char *const *extra, char **warnings, GError **error) {
  g_autoptr(GStrvBuilder) words = start_command(source, false, error);
  if (!words) return nullptr;
  source_add_level(source, &(Baseline){.level = "-O2"}, words);
  add_level_macros(macro_level ?: source_level(source), words);
  return run_front_end(source, words, extra, warnings, error);
}

GBytes *source_front_end_as(const Source *source, const char *const *extra, char **warnings,
                            GError **error) {
  return run_front_end_at(source, source->details->read_at, extra, warnings, error);
}

static bool has_macros_of(const Source *source, const char *level) {
  return !level || (!g_str_equal(source_level(source), "-O0") &&
                    level_is_for_size(level) == level_is_for_size(source_level(source)));
}

GBytes *source_front_end_at(const Source *source, const char *macro_level, GError **error) {
  if (source->details->bitcode && has_macros_of(source, macro_level))
    return g_bytes_ref(source->details->bitcode);
  return run_front_end_at(source, macro_level, nullptr, nullptr, error);
}

GBytes *source_front_end(const Source *source, GError **error) {
  return source_front_end_at(source, source->details->read_at, error);
}

GBytes *source_front_end_with_lines(const Source *source, GError **error) {
  return source_front_end_as(source, (const char *[]){"-gline-tables-only", nullptr}, nullptr,
                             error);
}

bool source_has_unwind_tables(const Source *source) {
  const Command *command = source->details->command;
  return command_enables(command, "exceptions", false) ||
         command_enables(command, "unwind-tables", false) ||
         command_enables(command, "asynchronous-unwind-tables", false);
}

/* clang gives every function an unwinding entry, for which a GCC project's linker script may have
 * no place, and a stack note, which makes the linker warn of the objects that lack one. The
 * script may also place a variable by its section's name. */
GBytes *source_adapt(const Source *source, GBytes *made) {
  if (!source->details->gcc_version || !source->details->bare_metal) return g_bytes_ref(made);
  g_autoptr(GBytes) object = object_with_whole_variables(made);
  bool unwinds = source_has_unwind_tables(source);
  return object_without_sections(object, unwinds ? ".note.GNU-stack"
                                                 : ".note.GNU-stack .ARM.exidx* .rel.ARM.exidx*");
}
