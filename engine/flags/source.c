#include "engine/flags/source.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/scratch.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/compiler/gcc/tuning.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/audit/variables.h"

enum { CACHED_OBJECT_COUNT = 4 };

typedef struct {
  char *flags;
  Emitted *emitted;
} CachedObject;

static void free_cached_object(void *data) {
  CachedObject *cached = data;
  g_free(cached->flags);
  emitted_free(cached->emitted);
  g_free(cached);
}

PlainSource *plain_source_new(Source *source) {
  PlainSource *plain = g_new0(PlainSource, 1);
  plain->source = source;
  plain->branchless = g_ptr_array_new();
  plain->level_safety = g_hash_table_new(nullptr, nullptr);
  return plain;
}

void plain_source_free(PlainSource *plain) {
  g_free(plain->fixed_reason);
  g_free(plain->level_reason);
  emitted_free(plain->machine_code);
  g_ptr_array_unref(plain->branchless);
  g_hash_table_unref(plain->level_safety);
  g_queue_clear_full(&plain->cache, free_cached_object);
  g_free(plain);
}

bool plain_source_is_gcc(const PlainSource *plain) {
  const SourceDetails *details = plain->source->details;
  return details->gcc_version && (details->is_c || details->is_cxx);
}

bool plain_source_has_user_lto(const PlainSource *plain) {
  return plain_source_is_gcc(plain) && command_uses_lto(plain->source->details->command);
}

/* LTO could inline a hazard into a function with other options. */
bool plain_source_uses_lto(const PlainSource *plain, const GArray *options) {
  if (!plain->source->in_lto_module) return false;
  if (plain_source_has_user_lto(plain)) return !options || !plain->has_hazard;
  if (!options || plain->fixed_reason) return false;
  FOR_ELEMENTS (PlainOption, option, options) {
    if (option->kind == PLAIN_WITHOUT_LTO && g_str_equal(option->group, plain->source->path))
      return false;
  }
  return plain_options_find(options, PLAIN_LTO);
}

/* Without the plugin, nothing stops another level from moving, misaligning or omitting a variable.
 */
static bool accepts_level(PlainSource *plain, const char *level) {
  void *is_safe = nullptr;
  if (g_hash_table_lookup_extended(plain->level_safety, level, nullptr, &is_safe)) return is_safe;
  g_autoptr(GVariant) expected = variables_read(plain->source, "", nullptr);
  g_autoptr(GVariant) actual = variables_read(plain->source, level, nullptr);
  bool requires_all = g_str_equal(source_level(plain->source), "-O0");
  const char *variable =
      expected && actual ? variables_find_changed(expected, actual, requires_all) : nullptr;
  if (variable && !plain->level_reason)
    plain->level_reason =
        g_strdup_printf("%s would move, misalign or omit the variable %s", level, variable);
  bool is_preserved = expected && actual && !variable;
  g_hash_table_insert(plain->level_safety, (char *)level, GINT_TO_POINTER(is_preserved));
  return is_preserved;
}

static void add_option_flags(PlainSource *plain, const PlainOption *option, bool uses_lto,
                             GStrvBuilder *flags) {
  if (option->kind == PLAIN_LEVEL) {
    if (g_str_equal(option->flags, source_level(plain->source)) ||
        !accepts_level(plain, option->flags))
      return;
    g_strv_builder_add(flags, option->flags);
    gcc_add_semantic_flags(flags, plain->source);
    return;
  }
  if (option->kind == PLAIN_LTO && (!uses_lto || plain_source_has_user_lto(plain))) return;
  /* Under LTO the link generates a function's code. */
  if (option->kind == PLAIN_FUNCTION && plain->source->in_lto_module &&
      (uses_lto || !g_hash_table_contains(plain->machine_code->frames, option->function)))
    return;
  g_auto(GStrv) words = g_strsplit(option->flags, " ", -1);
  g_strv_builder_addv(flags, (const char **)words);
}

GStrv plain_source_list_flags(PlainSource *plain, const GArray *options) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  bool uses_lto = plain_source_uses_lto(plain, options);
  if (plain_source_has_user_lto(plain) && !uses_lto) g_strv_builder_add(flags, "-fno-lto");
  for (guint i = 0; options && !plain->fixed_reason && i < options->len; i++)
    add_option_flags(plain, &g_array_index(options, PlainOption, i), uses_lto, flags);
  return g_strv_builder_end(flags);
}

static void add_warnings(Emitted *emitted, const char *diagnostics) {
  g_auto(GStrv) lines = g_strsplit(diagnostics, "\n", -1);
  for (char **line = lines; *line; line++)
    if (strstr(*line, "[-W")) g_ptr_array_add(emitted->warnings, g_strdup(*line));
}

static Emitted *run_gcc(const Source *source, const char *const *flags, GError **error) {
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return nullptr;
  g_autofree char *object_path = g_build_filename(scratch, "out.o", nullptr);
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)source->command);
  g_strv_builder_addv(words, (const char **)flags);
  g_strv_builder_add_many(words, GCC_FRAMES_FLAG, "-fdiagnostics-plain-output",
                          "-fdiagnostics-show-option", "-c", source->spelling, "-o", object_path,
                          nullptr);
  g_auto(GStrv) argv = g_strv_builder_end(words);
  g_autofree char *diagnostics = nullptr;
  if (!process_run((const char *const *)argv, source->directory, nullptr, &diagnostics, error))
    return nullptr;
  GBytes *object = file_read(object_path, error);
  if (!object) return nullptr;
  g_autofree char *graph_path = g_build_filename(scratch, "out.ci", nullptr);
  g_autoptr(GBytes) graph = file_read(graph_path, nullptr);
  Emitted *emitted = emitted_new(object, gcc_parse_call_graph_frames(graph));
  add_warnings(emitted, diagnostics);
  return emitted;
}

static Emitted *run_compiler(const PlainSource *plain, const char *const *flags, GError **error) {
  if (plain_source_is_gcc(plain)) return run_gcc(plain->source, flags, error);
  GHashTable *frames = nullptr;
  GBytes *object = source_compile(plain->source, &(Baseline){true}, &frames, error);
  return object ? emitted_new(object, frames) : nullptr;
}

static int compare_flags(const void *cached, const void *flags) {
  return strcmp(((const CachedObject *)cached)->flags, flags);
}

const Emitted *plain_source_compile(PlainSource *plain, const char *const *flags, GError **error) {
  g_autofree char *key = g_strjoinv(" ", (char **)flags);
  GList *link = g_queue_find_custom(&plain->cache, key, compare_flags);
  if (link) {
    g_queue_unlink(&plain->cache, link);
    g_queue_push_head_link(&plain->cache, link);
    return ((CachedObject *)link->data)->emitted;
  }
  Emitted *emitted = run_compiler(plain, flags, error);
  if (!emitted) return nullptr;
  CachedObject cached = {g_steal_pointer(&key), emitted};
  g_queue_push_head(&plain->cache, g_memdup2(&cached, sizeof cached));
  if (plain->cache.length > CACHED_OBJECT_COUNT)
    free_cached_object(g_queue_pop_tail(&plain->cache));
  return emitted;
}
