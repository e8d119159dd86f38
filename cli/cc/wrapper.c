#include "cli/cc/wrapper.h"

#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/process.h"
#include "engine/recipe/catalog.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  const char *recipe_directory;
  const char *path, *relative_path; /* of the source */
  const RecipeFile *entry;
  const char *name;
  gsize match_length; /* of the best name so far */
} EntryLookup;

/* Within the recipe's own tree, a name that stands for another file is not this one's. */
static bool names_other_file(const EntryLookup *lookup, const char *name) {
  g_autofree char *path = g_build_filename(lookup->recipe_directory, name, nullptr);
  return !g_str_has_prefix(lookup->relative_path, "../") && g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Names are relative to where the search ran, which is usually the recipe's directory. If it is
 * not, the longest name that ends the source's path is taken. */
static void match_name(EntryLookup *lookup, const char *name, const RecipeFile *entry) {
  g_autofree char *tail = g_canonicalize_filename(name, "/");
  bool is_exact = g_str_equal(name, lookup->relative_path);
  if (!is_exact && (strlen(tail) <= lookup->match_length || !g_str_has_suffix(lookup->path, tail) ||
                    names_other_file(lookup, name)))
    return;
  lookup->entry = entry;
  lookup->name = name;
  lookup->match_length = is_exact ? G_MAXSIZE : strlen(tail);
}

static gboolean match_entry(void *name, void *value, void *lookup) {
  const RecipeFile *entry = value;
  if (!recipe_file_is_lto(entry)) match_name(lookup, name, entry);
  FOR_EACH (char, source, entry->sources) {
    match_name(lookup, source, entry);
  }
  return false;
}

/* Only `entry` and `name` of the result are valid. */
static EntryLookup look_up_input(const Wrapper *wrapper, const char *input) {
  const Command *command = wrapper->command;
  bool is_gcc = wrapper->recipe->compiler == COMPILER_GCC;
  if (!wrapper->recipe_path || path_is_linked(input) ||
      !(command_input_is_c(command, input) || (is_gcc && command_input_is_cxx(command, input))))
    return (EntryLookup){};
  g_autofree char *path = path_resolve(input, command->directory);
  g_autofree char *relative_path = path_relative(path, wrapper->recipe_directory);
  EntryLookup lookup = {wrapper->recipe_directory, path, relative_path};
  g_tree_foreach(wrapper->recipe->files, match_entry, &lookup);
  bool is_untuned = is_gcc && lookup.entry && !lookup.entry->plan;
  return is_untuned ? (EntryLookup){} : (EntryLookup){.entry = lookup.entry, .name = lookup.name};
}

const RecipeFile *wrapper_find_entry(const Wrapper *wrapper, const char *input) {
  return look_up_input(wrapper, input).entry;
}

const char *wrapper_find_name(const Wrapper *wrapper, const char *input) {
  return look_up_input(wrapper, input).name;
}

const RecipeFile *wrapper_select_entry(Wrapper *wrapper, const char *input) {
  const RecipeFile *entry = wrapper_find_entry(wrapper, input);
  const char *level = command_flag(wrapper->command, "-O*");
  bool has_debug_info = command_flag(wrapper->command, "-g -g[1-3] -ggdb* -gdwarf*");
  if (!entry || recipe_file_accepts_level(entry, level, has_debug_info)) return entry;
  if (recipe_file_lacks_conditions(entry) || (!level && !has_debug_info))
    wrapper_warn_once(wrapper,
                      "%s is compiled without the recipe: %s is a debug build, and the recipe's "
                      "entry has no line 'debug %s'",
                      input, level ?: "a command without -O", recipe_get_debug_level(level));
  return nullptr;
}

/* Without recorded sizes, only the modification times tell that a source was edited. */
bool wrapper_checks_growth(const Wrapper *wrapper, const RecipeFile *entry, const char *input) {
  if (g_tree_nnodes(entry->sizes) > 0) return true;
  struct stat source, recipe;
  return input && stat(input, &source) == 0 && stat(wrapper->recipe_path, &recipe) == 0 &&
         (COMPARE(source.st_mtim.tv_sec, recipe.st_mtim.tv_sec)
              ?: COMPARE(source.st_mtim.tv_nsec, recipe.st_mtim.tv_nsec)) > 0;
}

void wrapper_warn_once(Wrapper *wrapper, const char *format, ...) {
  if (wrapper->has_warned) return;
  wrapper->has_warned = true;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments); // NOLINT(clang-analyzer-security.VAList): va_start is above
  print_progress("phaseview: warning: %s", message);
}

#define ORIGIN_ADVICE "; the code is right, but a new search may do better"

void wrapper_check_origin(Wrapper *wrapper, const char *version) {
  const Recipe *recipe = wrapper->recipe;
  g_autofree char *cpu = command_cpu(wrapper->command);
  if (cpu && !g_str_equal(cpu, recipe->cpu))
    wrapper_warn_once(wrapper, "the recipe was made for %s, not %s" ORIGIN_ADVICE, recipe->cpu,
                      cpu);
  if (version && !g_str_equal(version, recipe->version))
    wrapper_warn_once(wrapper, "the recipe was made for %s %s, not %s" ORIGIN_ADVICE,
                      catalog_get(recipe->compiler)->title, recipe->version, version);
}

GStrv wrapper_make_argv(const Wrapper *wrapper, const char *const *words) {
  g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
  for (guint i = 0; i < wrapper->prefix_length; i++) g_strv_builder_add(argv, wrapper->argv[i]);
  g_strv_builder_addv(argv, (const char **)words);
  return g_strv_builder_end(argv);
}

char *wrapper_get_output(const Wrapper *wrapper, const char *input) {
  const Command *command = wrapper->command;
  if (command->output) return g_strdup(command->output);
  g_autofree char *name = g_path_get_basename(input);
  return path_replace_suffix(name, command->stage == STAGE_ASSEMBLY ? ".s" : ".o");
}

int decode_wait_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

int run_compiler(const char *const *argv, GError **error) {
  ProcessOptions options = {
      .argv = argv, .descriptors = (const int[]){0, 1, 2}, .descriptor_count = 3};
  pid_t child = process_start(&options, error);
  return child < 0 ? -1 : decode_wait_status(process_wait(child));
}

int run_compiler_buffered(const char *const *argv, const char *const *environment,
                          GBytes *streams[static 2], GError **error) {
  int descriptors[] = {0, memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
  ProcessOptions options = {.argv = argv,
                            .environment = environment,
                            .descriptors = descriptors,
                            .descriptor_count = G_N_ELEMENTS(descriptors)};
  pid_t child = process_start(&options, error);
  int status = child < 0 ? -1 : decode_wait_status(process_wait(child));
  for (guint i = 0; i < 2; i++) {
    streams[i] = file_read_descriptor(descriptors[i + 1]);
    close(descriptors[i + 1]);
  }
  return status;
}

void print_streams(GBytes *const streams[static 2]) {
  for (guint i = 0; i < 2; i++) {
    gsize size = 0;
    const void *data = streams[i] ? g_bytes_get_data(streams[i], &size) : nullptr;
    if (size) (void)fwrite(data, 1, size, i ? stderr : stdout);
  }
}

char *path_replace_suffix(const char *path, const char *suffix) {
  const char *dot = strrchr(path, '.');
  int length = (int)(dot && !strchr(dot, '/') ? (gsize)(dot - path) : strlen(path));
  return g_strdup_printf("%.*s%s", length, path, suffix);
}

bool path_is_stream(const char *path) {
  return g_str_equal(path, "-") || g_str_has_prefix(path, "/dev/std") ||
         (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}
