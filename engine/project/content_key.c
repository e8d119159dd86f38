/* The preprocessor runs once in each process, because only it can tell that a new header now hides
 * another. Its text has the macros and the effect of the environment, and its report has the
 * compiler's version and its options after the spec files. Another level or compiler may read other
 * headers, so each entry also lists the files that its own run has read. */
#include "engine/project/content_key.h"

#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/text.h"

/* These make a compiler read files that no dependency rule lists. */
#define UNLISTED_INPUT_FLAGS                                                                       \
  "-fprofile-* -fauto-profile* -fbranch-probabilities -fplugin* -fpass-plugin* -fsanitize*list* "  \
  "-include-pch -fmodule* -Xclang -mllvm -wrapper -Wp,* -Xpreprocessor"

static GStrv make_user_command(const Source *source, const char *const *extra, GError **error) {
  g_autofree char *clang = source->external_compiler ? nullptr : paths_tool(TOOL_CLANG, error);
  if (!source->external_compiler && !clang) return nullptr;
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  if (clang) g_strv_builder_add(words, clang);
  g_strv_builder_addv(words, (const char **)(clang ? source->flags : source->command));
  if (extra) g_strv_builder_addv(words, (const char **)extra);
  g_strv_builder_add(words, source->spelling);
  return g_strv_builder_end(words);
}

static void add_program(CacheKey *key, const char *name, const char *directory) {
  g_autofree char *path =
      strchr(name, '/') ? g_canonicalize_filename(name, directory) : g_find_program_in_path(name);
  cache_key_add_file_status(key, path);
}

static void add_programs(CacheKey *key, const Source *source, const char *report) {
  static const char *const helpers[] = {"cc1", "cc1plus", "lto1", "as", "ld"};
  g_autofree char *clang = paths_tool(TOOL_CLANG, nullptr);
  cache_key_add_file_status(key, clang);
  add_program(key, source->command[0], source->directory);
  g_auto(GStrv) parts = g_regex_split_simple("^COMPILER_PATH=(.*)$", report, G_REGEX_MULTILINE, 0);
  g_auto(GStrv) directories = g_strsplit(parts[0] && parts[1] ? parts[1] : "", ":", -1);
  for (guint i = 0; i < G_N_ELEMENTS(helpers); i++) {
    add_program(key, helpers[i], nullptr);
    for (char **directory = directories; *directory; directory++) {
      g_autofree char *path = g_build_filename(*directory, helpers[i], nullptr);
      add_program(key, path, source->directory);
    }
  }
}

/* The text lacks the branches of #if that only another level takes. A line marker with the flag 1
 * opens a file. */
static void add_included_files(CacheKey *key, const Source *source, const char *text) {
  cache_key_add_file(key, source->path);
  for (const char *marker = text; (marker = strstr(marker, "\n# 1 \""));) {
    const char *name = marker + strlen("\n# 1 \"");
    marker = strchrnul(name, '\n');
    const char *end = g_strrstr_len(name, marker - name, "\" 1");
    if (!end) continue;
    g_autofree char *escaped = g_strndup(name, end - name);
    g_autofree char *relative = g_strcompress(escaped);
    g_autofree char *path = g_canonicalize_filename(relative, source->directory);
    cache_key_add_file(key, path);
  }
}

static bool allows_caching(const Source *source) {
  const SourceDetails *details = source->details;
  return details->uses_cache && (details->is_c || details->is_cxx) && cache_is_enabled() &&
         !command_flag(details->command, UNLISTED_INPUT_FLAGS);
}

static void set_content_key(const Source *source, const Toolchain *toolchain) {
  SourceDetails *details = source->details;
  details->is_preprocessed = true;
  /* Inline assembly can read files too. */
  if (!toolchain || !toolchain->report || details->content_key || !allows_caching(source) ||
      strstr(toolchain->text, ".incbin") || strstr(toolchain->text, ".include"))
    return;
  CacheKey key = cache_key_new("source");
  cache_key_add_text(&key, toolchain->text);
  cache_key_add_text(&key, toolchain->report);
  add_programs(&key, source, toolchain->report);
  add_included_files(&key, source, toolchain->text);
  details->content_key = g_memdup2(&key, sizeof key);
}

Toolchain *source_preprocess(Source *source, GError **error) {
  g_auto(GStrv) dependency_flags = g_steal_pointer(&source->details->dependency_flags);
  g_auto(GStrv) argv = make_user_command(source, (const char *const *)dependency_flags, error);
  Toolchain *toolchain =
      argv ? toolchain_ask((const char *const *)argv, source->directory, error) : nullptr;
  set_content_key(source, toolchain);
  return toolchain;
}

const CacheKey *source_get_content_key(const Source *source) {
  SourceDetails *details = source->details;
  if (!allows_caching(source)) return nullptr;
  pthread_mutex_lock(&details->content_key_lock);
  if (!details->is_preprocessed) {
    g_auto(GStrv) argv = make_user_command(source, nullptr, nullptr);
    g_autoptr(Toolchain) toolchain =
        argv ? toolchain_preprocess((const char *const *)argv, source->directory, nullptr)
             : nullptr;
    set_content_key(source, toolchain);
  }
  pthread_mutex_unlock(&details->content_key_lock);
  return details->content_key;
}

bool source_run_compiler(const Source *source, const char *const *argv, const char *scratch,
                         GBytes **output, char **diagnostics, GError **error) {
  const CacheKey *key = source_get_content_key(source);
  bool lists_dependencies = key && g_strv_contains(argv, source->spelling);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_addv(builder, (const char **)argv);
  if (lists_dependencies) g_strv_builder_add(builder, "-MD");
  g_auto(GStrv) words = g_strv_builder_end(builder);
  CachedCommand command = {(const char *const *)words, source->directory,
                           (const char *[]){scratch, source->details->patches, nullptr}, key,
                           lists_dependencies ? "-MF" : nullptr};
  return cached_run(&command, output, diagnostics, error);
}
