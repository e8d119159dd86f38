#include "engine/machine/link/staged_link.h"

#include "engine/base/cached_run.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/process.h"
#include "engine/base/text.h"

StagedLink *staged_link_new(const char *directory, GError **error) {
  Scratch *scratch = scratch_new(error);
  if (!scratch) return nullptr;
  StagedLink *link = g_new(StagedLink, 1);
  *link = (StagedLink){
      .directory = g_strdup(directory),
      .scratch = scratch,
      .output_path = g_strconcat(scratch, "/image.elf", nullptr),
      .map_path = g_strconcat(scratch, "/image.map", nullptr),
      /* GCC derives this name from the output's. */
      .lto_object_path = g_strconcat(scratch, "/image.elf.lto.o", nullptr),
      .source_indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
      .user_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
  return link;
}

void staged_link_free(StagedLink *link) {
  if (!link) return;
  g_strfreev(link->argv);
  g_free(link->directory);
  scratch_free(link->scratch);
  g_free(link->output_path);
  g_free(link->map_path);
  g_free(link->lto_object_path);
  g_hash_table_unref(link->source_indexes);
  g_hash_table_unref(link->user_names);
  g_free(link);
}

void staged_link_set_command(StagedLink *link, GStrvBuilder *command,
                             const char *const *extra_flags) {
  g_auto(GStrv) words = g_strv_builder_end(command);
  g_autofree char *temporary_directory = g_strconcat("TMPDIR=", link->scratch, nullptr);
  g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
  g_strv_builder_add_many(argv, "env", "LC_ALL=C", temporary_directory, nullptr);
  g_strv_builder_addv(argv, (const char **)words);
  if (extra_flags) g_strv_builder_addv(argv, (const char **)extra_flags);
  g_strv_builder_add_many(argv, "-o", link->output_path, nullptr);
  link->argv = g_strv_builder_end(argv);
}

static void add_library_names(CacheKey *key, const char *directory) {
  g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
  for (const char *name; entries && (name = g_dir_read_name(entries));)
    if (patterns_match("*.a *.so *.ld *.lds *.x", name)) cache_key_add_text(key, name);
}

/* The linker lists the files that it reads, but neither the driver's spec files, nor a new file
 * that would now be found first. */
static void add_unlisted_inputs(CacheKey *key, const StagedLink *link) {
  add_library_names(key, link->directory);
  g_autofree char *joined = g_strjoinv(",", link->argv);
  g_auto(GStrv) words = g_strsplit(joined, ",", -1);
  for (char **word = words; *word; word++) {
    bool is_directory = g_str_has_prefix(*word, "-L");
    if (!is_directory && !patterns_match("-specs* --specs*", *word)) continue;
    const char *suffix = is_directory ? *word + 2 : (strchr(*word, '=') ?: "=") + 1;
    g_autofree char *path = g_canonicalize_filename(*suffix ? suffix : word[1], link->directory);
    if (is_directory)
      add_library_names(key, path);
    else
      cache_key_add_file(key, path);
  }
}

bool staged_link_run(const StagedLink *link, const LinkEnvironment *environment,
                     bool keep_lto_object, GBytes **output, GError **error) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, link->argv[0]);
  if (environment) g_strv_builder_addv(builder, (const char **)environment->variables);
  g_strv_builder_addv(builder, (const char **)link->argv + 1);
  if (keep_lto_object) g_strv_builder_add(builder, "-save-temps");
  g_auto(GStrv) argv = g_strv_builder_end(builder);
  if (!environment || !environment->key)
    return process_run((const char *const *)argv, link->directory, output, nullptr, error);
  CacheKey key = *environment->key;
  add_unlisted_inputs(&key, link);
  CachedCommand command = {(const char *const *)argv, link->directory,
                           (const char *[]){link->scratch, environment->scratch, nullptr}, &key,
                           "-Wl,--dependency-file="};
  return cached_run(&command, output, nullptr, error);
}

GBytes *staged_link_read_lto_object(const StagedLink *link, GError **error) {
  GBytes *object = file_read(link->lto_object_path, nullptr);
  if (!object)
    error_set(error, ERROR_FAILED,
              "the link produced no LTO object; it needs GCC 11 or newer as its driver, a linker "
              "with plugin support, and at least one object compiled with -flto");
  return object;
}

/* The rest of the name depends on GCC's version and on the command. */
GBytes *lto_read_side_file(const char *output_path, const char *suffix) {
  g_autofree char *directory = g_path_get_dirname(output_path);
  g_autofree char *prefix = g_strconcat(output_path, ".lto", nullptr);
  g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    if (g_str_has_prefix(path, prefix) && g_str_has_suffix(path, suffix))
      return file_read(path, nullptr);
  }
  return nullptr;
}

GBytes *staged_link_compile_lto(const StagedLink *link, const LinkEnvironment *environment,
                                GError **error) {
  if (!staged_link_run(link, environment, true, nullptr, error)) return nullptr;
  return staged_link_read_lto_object(link, error);
}
