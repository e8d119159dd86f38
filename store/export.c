/* Everything is first gathered in memory, from one snapshot of the database, and then written. So
 * the parts belong together while a search goes on, and a part that is missing writes nothing. */
#include "store/export.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/compiler/llvm/emit.h"
#include "store/database.h"
#include "store/history.h"
#include "store/output_check.h"
#include "store/report.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  char *path;
  GBytes *bytes;
  int mode;
} Output;

typedef struct {
  Store *store;
  gint64 id;
  json_t *summary;
  GArray *outputs;
  json_t *warnings;
} Export;

static void clear_output(void *data) {
  Output *output = data;
  g_free(output->path);
  g_bytes_unref(output->bytes);
}

/* Takes over the bytes. Returns whether there were any. */
static bool add_output(Export *export, const char *path, GBytes *bytes, int mode) {
  if (bytes) g_array_append_vals(export->outputs, &(Output){g_strdup(path), bytes, mode}, 1);
  return bytes != nullptr;
}

/* The sources that the result has an object for. */
static GStrv source_names(Export *export) {
  g_autoptr(Query) query = database_query(
      export->store,
      "SELECT substr(name, 8) FROM files WHERE search = ? AND name GLOB 'object/*' ORDER BY name",
      "i", export->id);
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  while (database_next(export->store, query))
    g_strv_builder_add(names, (const char *)sqlite3_column_text(query, 0));
  return g_strv_builder_end(names);
}

/* A name that stays inside its directory, is not hidden, and cannot pass for an option. */
static char *flat_stem(const char *name) {
  char *stem = g_strdup(name + strspn(name, "./-"));
  char *dot = strrchr(stem, '.');
  if (dot && !strchr(dot, '/')) *dot = '\0';
  for (char *at = stem; *at; at++)
    if (*at == '/' || g_ascii_iscntrl(*at)) *at = '_';
  return stem;
}

static char *base_stem(const char *name) {
  const char *slash = strrchr(name, '/');
  return flat_stem(slash ? slash + 1 : name);
}

/* Counts one more use of the name, and returns how many there are. */
static guint count_use(GHashTable *uses, const char *name) {
  guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, name)) + 1;
  g_hash_table_insert(uses, g_strdup(name), GUINT_TO_POINTER(count));
  return count;
}

/* src/fir.c gives "fir". Sources that share a base name keep their directories: "src_fir". */
static GStrv output_stems(char **names) {
  g_autoptr(GHashTable) bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  GStrv stems = g_new0(char *, g_strv_length(names) + 1);
  for (guint i = 0; names[i]; i++) count_use(bases, stems[i] = base_stem(names[i]));
  for (guint i = 0; names[i]; i++) {
    bool shared = GPOINTER_TO_UINT(g_hash_table_lookup(bases, stems[i])) > 1;
    g_autofree char *stem = shared ? flat_stem(names[i]) : g_strdup(stems[i]);
    g_free(stems[i]);
    stems[i] = g_strdup(stem);
    for (guint number = 2; count_use(taken, stems[i]) > 1; number++) {
      g_free(stems[i]);
      stems[i] = g_strdup_printf("%s-%u", stem, number);
    }
  }
  return stems;
}

static GBytes *source_file(Export *export, const char *kind, const char *source, GError **error) {
  g_autofree char *name = g_strconcat(kind, "/", source, nullptr);
  return store_file(export->store, export->id, name, error);
}

static bool add_objects(Export *export, const char *directory, GError **error) {
  g_auto(GStrv) names = source_names(export);
  g_auto(GStrv) stems = output_stems(names);
  for (guint i = 0; names[i]; i++) {
    g_autofree char *file =
        g_strconcat(stems[i], g_str_has_suffix(names[i], ".a") ? ".a" : ".o", nullptr);
    g_autofree char *path = g_build_filename(directory, file, nullptr);
    if (!add_output(export, path, source_file(export, "object", names[i], error), 0666))
      return false;
  }
  return true;
}

static EmitOptions assembly_options(const Export *export, const char *name) {
  const json_t *files = json_object_get(export->summary, "files"), *file = nullptr;
  for (size_t i = 0; (file = json_array_get(files, i)); i++)
    if (json_text_is(file, "name", name)) break;
  return (EmitOptions){.function_sections = json_true_at(file, "function_sections"),
                       .data_sections = json_true_at(file, "data_sections"),
                       .assembly = true};
}

static GBytes *emit_assembly(Export *export, Worker *worker, const RecipeFile *file,
                             GError **error) {
  g_autoptr(GBytes) bitcode = source_file(export, "bitcode", file->name, error);
  EmitOptions options = assembly_options(export, file->name);
  g_autoptr(Emitted) emitted =
      bitcode ? emit_file(worker, bitcode, file, &options, error) : nullptr;
  if (!emitted) {
    g_prefix_error(error, "cannot make the assembly of %s: ", file->name);
    return nullptr;
  }
  for (guint i = 0; i < emitted->warnings->len; i++)
    json_array_append_new(export->warnings, json_string(emitted->warnings->pdata[i]));
  return g_bytes_ref(emitted->output);
}

/* A file that stays stock has no bitcode to emit: its assembly is stored, or it has none. */
static void add_baseline_assembly(Export *export, const char *path, const char *name,
                                  const RecipeFile *file) {
  if (add_output(export, path, source_file(export, "assembly", name, nullptr), 0666)) return;
  const char *level = file ? file->baseline.level : "";
  json_array_append_new(
      export->warnings,
      json_sprintf("%s is not tuned and gets no assembly: build it with %s%s%s", name,
                   file && !file->baseline.user_compiler ? "clang" : "your own compiler",
                   *level ? " at " : "", level));
}

/* Whether the source is in the LTO module, whose code is stored under another source's name. */
static bool is_merged_source(const Export *export, const char *name) {
  const json_t *modules = json_object_get(export->summary, "files");
  for (size_t i = 0; i < json_array_size(modules); i++) {
    const json_t *sources = json_object_get(json_array_get(modules, i), "sources");
    for (size_t k = 1; k < json_array_size(sources); k++)
      if (g_str_equal(json_text(json_array_get(sources, k)), name)) return true;
  }
  return false;
}

/* GCC's assembly is stored with the final result. */
static void add_gcc_assembly(Export *export, const char *path, const char *name) {
  if (is_merged_source(export, name) ||
      add_output(export, path, source_file(export, "assembly", name, nullptr), 0666))
    return;
  bool is_running = json_text_is(export->summary, "state", "running");
  json_array_append_new(export->warnings,
                        json_sprintf("%s gets no assembly: %s", name,
                                     is_running ? "it is stored when the search ends"
                                                : "the search stored none; use --objects"));
}

static bool check_llvm_version(Export *export, Worker *worker, const Recipe *recipe,
                               GError **error) {
  g_autofree char *llvm = worker_llvm_version(worker, error);
  if (!llvm) return false;
  if (!g_str_equal(llvm, recipe->version))
    json_array_append_new(
        export->warnings,
        json_sprintf("the search measured LLVM %s's code, and this assembly is LLVM %s's",
                     recipe->version, llvm));
  return true;
}

static const RecipeFile *find_entry(const Recipe *recipe, const char *name) {
  const RecipeFile *lto = g_tree_lookup(recipe->files, RECIPE_LTO_NAME);
  return lto && g_ptr_array_find_with_equal_func(lto->sources, name, g_str_equal, nullptr)
             ? lto
             : g_tree_lookup(recipe->files, name);
}

static bool add_assembly(Export *export, const char *directory, GBytes *stored, GError **error) {
  g_autofree char *text = file_bytes_text(stored);
  g_autoptr(Recipe) recipe = recipe_parse(text, "the stored recipe", error);
  if (!recipe) return false;
  g_autoptr(Worker) worker = worker_new();
  bool is_gcc = recipe->compiler == COMPILER_GCC;
  if (!is_gcc && !check_llvm_version(export, worker, recipe, error)) return false;
  g_auto(GStrv) names = source_names(export);
  g_auto(GStrv) stems = output_stems(names);
  for (guint i = 0; names[i]; i++) {
    g_autofree char *name = g_strconcat(stems[i], ".s", nullptr);
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    const RecipeFile *file = find_entry(recipe, names[i]);
    if (file && recipe_file_is_lto(file) && is_merged_source(export, names[i])) continue;
    if (is_gcc)
      add_gcc_assembly(export, path, names[i]);
    else if (!file || !file->plan)
      add_baseline_assembly(export, path, names[i], file);
    else if (!add_output(export, path, emit_assembly(export, worker, file, error), 0666))
      return false;
  }
  return true;
}

static bool add_elf(Export *export, const char *path, GError **error) {
  return add_output(export, path, database_file(export->store, export->id, "elf"), 0777) ||
         (database_check(export->store, error) &&
          error_set(error, ERROR_FAILED,
                    "search %" G_GINT64_FORMAT " linked no program; export --objects instead",
                    export->id));
}

static bool gather(Export *export, const ExportPaths *paths, GError **error) {
  if (!(export->summary = store_summary(export->store, export->id, error))) return false;
  g_autoptr(GBytes) recipe = database_file(export->store, export->id, "recipe");
  if (!database_check(export->store, error)) return false;
  if (!recipe)
    return error_set(error, ERROR_FAILED,
                     "search %" G_GINT64_FORMAT
                     " has no checked result yet; let it run, or resume it",
                     export->id);
  if (paths->recipe) add_output(export, paths->recipe, g_bytes_ref(recipe), 0666);
  return (!paths->report ||
          add_output(export, paths->report, report_format(export->summary, paths->report, error),
                     0666)) &&
         (!paths->elf || add_elf(export, paths->elf, error)) &&
         (!paths->objects || add_objects(export, paths->objects, error)) &&
         (!paths->assembly || add_assembly(export, paths->assembly, recipe, error));
}

static bool is_standard_output(const char *path) {
  struct stat status, output;
  return stat(path, &status) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
         output.st_dev == status.st_dev && output.st_ino == status.st_ino;
}

/* Opening standard output again would leave its file offset behind, for later writes to use. */
static bool write_in_place(const char *path, GBytes *bytes) {
  FILE *stream = is_standard_output(path) ? stdout : fopen(path, "ae");
  if (!stream) return false;
  gsize size = 0;
  const void *data = g_bytes_get_data(bytes, &size);
  bool written = fwrite(data, 1, size, stream) == size;
  return (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && written;
}

/* Standard output may be a log, which has to keep what it holds. */
static bool is_stream(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || is_standard_output(path));
}

bool export_write_file(const char *path, GBytes *bytes, int mode, GError **error) {
  if (g_str_equal(path, "-")) path = "/dev/stdout";
  g_autofree char *directory = g_path_get_dirname(path);
  bool is_special = is_stream(path);
  if (is_special ? !write_in_place(path, bytes) : g_mkdir_with_parents(directory, 0777) < 0)
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
  g_autofree char *real = realpath(path, nullptr);
  if (is_special || file_write(real ? real : path, bytes, mode, error)) return true;
  g_prefix_error(error, "cannot write %s: ", path);
  return false;
}

static bool check_outputs(Store *store, gint64 id, const GArray *outputs, GError **error) {
  g_autofree const char **paths = g_new0(const char *, outputs->len + 1);
  for (guint i = 0; i < outputs->len; i++) paths[i] = g_array_index(outputs, Output, i).path;
  return output_check_search(store, id, paths, error);
}

bool export_revision(const char *store_directory, const char *revision, const char *path,
                     GError **error) {
  g_autoptr(History) history = history_open(store_directory, error);
  g_autoptr(GBytes) recipe = history ? history_recipe(history, revision, error) : nullptr;
  g_autoptr(Store) store = recipe ? store_open(store_directory, STORE_READ, error) : nullptr;
  if (!store) return false;
  g_autoptr(json_t) entry = history_entry(history, revision, nullptr);
  return output_check_search(store, json_integer_at(entry, "search"),
                             (const char *[]){path, nullptr}, error) &&
         export_write_file(path, recipe, 0666, error);
}

json_t *export_search(Store *store, gint64 id, const ExportPaths *paths, GError **error) {
  g_autoptr(GArray) outputs = g_array_new(false, false, sizeof(Output));
  g_array_set_clear_func(outputs, clear_output);
  g_autoptr(json_t) done = json_pack("{sI s[] s[]}", "id", id, "files", "warnings");
  Export export = {store, id, .outputs = outputs, .warnings = json_object_get(done, "warnings")};
  database_script(store, "BEGIN");
  bool gathered = gather(&export, paths, error);
  json_decref(export.summary);
  if (!database_commit(store, gathered ? error : nullptr) || !gathered) return nullptr;
  if (!check_outputs(store, id, outputs, error)) return nullptr;
  for (guint i = 0; i < outputs->len; i++) {
    const Output *output = &g_array_index(outputs, Output, i);
    if (!export_write_file(output->path, output->bytes, output->mode, error)) return nullptr;
    json_array_append_new(json_object_get(done, "files"), json_string(output->path));
  }
  return g_steal_pointer(&done);
}
