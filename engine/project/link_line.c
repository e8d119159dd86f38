/* The shell expands the command's words, but never runs the command: we must change its inputs and
 * outputs first. So it has to be one command, apart from a leading `cd`. */
#include "engine/project/link_line.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/process.h"
#include "engine/elf/archive.h"
#include "engine/project/link_script.h"

/* Quoted text, escapes and $(...), then anything else that is no operator of the shell. */
#define WORDS "(?:'[^']*'|\"(?:[^\"\\\\]|\\\\.)*\"|\\\\.|\\$\\([^()]*\\)|[^'\"\\\\;&|<>\\n])++"

/* CMake's Ninja files put `: &&` before the command and `&& :` after it. */
static char *build_expansion_script(const char *text, GError **error) {
  g_autoptr(GRegex) syntax =
      g_regex_new("^\\s*(?::\\s*&&\\s*)?(cd\\s" WORDS "&&)?(" WORDS ")(?:&&\\s*:)?\\s*$",
                  G_REGEX_DOTALL, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  if (g_regex_match(syntax, text, 0, &match))
    return g_match_info_expand_references(match, "\\1 printf '%s\\\\0' \"$PWD\" \\2", error);
  error_set(error, ERROR_USAGE, "--link takes one command, with closed quotes and no ; | & < or >");
  return nullptr;
}

static Command *expand_command(const char *script, const char *directory, GError **error) {
  g_autoptr(GBytes) output = nullptr;
  if (!process_run((const char *[]){"sh", "-c", script, nullptr}, directory, &output, nullptr,
                   error))
    return nullptr;
  gsize size = 0;
  const char *data = g_bytes_get_data(output, &size);
  g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, g_free, true);
  for (gsize at = 0; at < size; at += strnlen(data + at, size - at) + 1)
    g_ptr_array_add(words, g_strndup(data + at, strnlen(data + at, size - at)));
  g_autoptr(Command) command = nullptr;
  if (words->len > 1)
    command = command_parse((const char *const *)words->pdata + 1, words->pdata[0], error);
  if (words->len > 1 && (!command || command->compiler)) return g_steal_pointer(&command);
  error_set(error, ERROR_USAGE, "--link must begin with the compiler or linker to run");
  return nullptr;
}

static bool inputs_exist(const Command *command) {
  for (guint i = 0; command && i < command->inputs->len; i++) {
    g_autofree char *path = path_resolve(command->inputs->pdata[i], command->directory);
    if (path_is_linked(path) && !g_file_test(path, G_FILE_TEST_EXISTS)) return false;
  }
  return command != nullptr;
}

/* The state of the search for a link's inputs. */
typedef struct {
  LinkLine *line;
  GPtrArray *search_directories;
  GHashTable *inputs_by_path;
  bool is_static;
  const char *script_directory; /* of the script that is being read */
  guint include_count;
} InputScanner;

/* Ends the expansion of a script that includes itself, which the linker then reports. */
static constexpr guint INCLUDES_MAX = 200;

static LinkInput *add_input(InputScanner *scanner, const char *name);

static char *resolve_path(const InputScanner *scanner, const char *name) {
  return path_resolve(name, scanner->line->command->directory);
}

static bool file_exists(const InputScanner *scanner, const char *name) {
  g_autofree char *path = resolve_path(scanner, name);
  return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Returns nullptr for a file that only the toolchain's own directories can hold. */
static char *find_in_search_path(const InputScanner *scanner, const char *name) {
  FOR_EACH (char, directory, scanner->search_directories) {
    g_autofree char *candidate = g_build_filename(directory, name, nullptr);
    if (file_exists(scanner, candidate)) return g_steal_pointer(&candidate);
  }
  return nullptr;
}

static char *find_file(const InputScanner *scanner, const char *name) {
  return file_exists(scanner, name) ? g_strdup(name) : find_in_search_path(scanner, name);
}

/* A shared library hides an archive in the same directory. */
static char *find_library(const InputScanner *scanner, const char *library) {
  if (*library == ':') return find_in_search_path(scanner, library + 1);
  FOR_EACH (char, directory, scanner->search_directories) {
    g_autofree char *shared = g_strdup_printf("%s/lib%s.so", directory, library);
    g_autofree char *archive = g_strdup_printf("%s/lib%s.a", directory, library);
    if (!scanner->is_static && file_exists(scanner, shared)) return nullptr;
    if (file_exists(scanner, archive)) return g_steal_pointer(&archive);
  }
  return nullptr;
}

/* Returns the file that a word of a script makes the linker open, or nullptr. A file pattern
 * without a wildcard does that too. */
static char *find_script_input(const InputScanner *scanner, const ScriptWord *word) {
  if (word->kind != SCRIPT_WORD_INPUT)
    return path_is_linked(word->text) && file_exists(scanner, word->text) ? g_strdup(word->text)
                                                                          : nullptr;
  if (g_str_has_prefix(word->text, "-l")) return find_library(scanner, word->text + 2);
  g_autofree char *sibling = g_build_filename(scanner->script_directory, word->text, nullptr);
  return file_exists(scanner, sibling) ? g_steal_pointer(&sibling) : find_file(scanner, word->text);
}

static char *expand_script(InputScanner *scanner, const char *name);

/* A ScriptRewriter that expands INCLUDEs, and records search directories and inputs. */
static char *scan_script_word(const ScriptWord *word, void *data) {
  InputScanner *scanner = data;
  if (word->kind == SCRIPT_WORD_SEARCH_DIRECTORY) {
    g_ptr_array_add(scanner->search_directories, g_strdup(word->text));
    return nullptr;
  }
  if (word->kind == SCRIPT_WORD_INCLUDE) {
    g_autofree char *name = find_file(scanner, word->text);
    return name && scanner->include_count++ < INCLUDES_MAX ? expand_script(scanner, name) : nullptr;
  }
  g_autofree char *name = find_script_input(scanner, word);
  if (name)
    g_hash_table_insert(scanner->line->script_inputs, g_strdup(word->text),
                        add_input(scanner, name));
  return nullptr;
}

static char *expand_script(InputScanner *scanner, const char *name) {
  g_autofree char *path = resolve_path(scanner, name);
  g_autofree char *text = nullptr;
  if (!g_file_get_contents(path, &text, nullptr, nullptr)) return nullptr;
  g_autofree char *directory = g_path_get_dirname(name);
  const char *outer_directory = scanner->script_directory;
  scanner->script_directory = directory;
  char *expanded = link_script_rewrite(text, scan_script_word, scanner);
  scanner->script_directory = outer_directory;
  return expanded;
}

static void add_object(const InputScanner *scanner, LinkInput *input, const char *name,
                       GBytes *contents) {
  LinkObject object = {.name = g_strdup(name),
                       .path = contents ? nullptr : resolve_path(scanner, name),
                       .contents = contents ? g_bytes_ref(contents) : nullptr};
  g_array_append_val(input->objects, object);
}

/* Returns the tool's standard output without its last line feed; "" if the tool fails. */
static char *read_tool_output(const char *const *argv, const char *directory) {
  g_autoptr(GBytes) output = nullptr;
  if (!process_run(argv, directory, &output, nullptr, nullptr)) return g_strdup("");
  return g_strchomp(file_bytes_text(output));
}

/* Meson's archives are thin: they hold only the paths of their members. */
static void add_thin_members(const InputScanner *scanner, LinkInput *input, const char *path) {
  g_autofree char *listing = read_tool_output((const char *[]){"ar", "t", path, nullptr}, nullptr);
  g_auto(GStrv) names = g_strsplit(listing, "\n", -1);
  for (char **name = names; *name; name++) add_object(scanner, input, *name, nullptr);
}

static bool has_magic(GBytes *contents, const char *magic) {
  return contents && g_bytes_get_size(contents) >= strlen(magic) &&
         memcmp(g_bytes_get_data(contents, nullptr), magic, strlen(magic)) == 0;
}

/* Linkers read any text file as a script. The driver compiles sources first. */
static bool is_script(const char *name, GBytes *contents) {
  gsize size = contents ? g_bytes_get_size(contents) : 0;
  return size && !memchr(g_bytes_get_data(contents, nullptr), 0, size) &&
         !patterns_match("*.[ciosSC] *.obj *.sx *.cc *.cpp *.cxx *.c++", name);
}

static void clear_object(void *data) {
  LinkObject *object = data;
  g_free(object->name);
  g_free(object->path);
  g_bytes_unref(object->contents);
}

static void free_input(LinkInput *input) {
  g_free(input->name);
  g_array_unref(input->objects);
  g_free(input->script);
  g_free(input);
}

/* A file that cannot be read counts as an object, since a source's object may replace it. */
static LinkInput *add_input(InputScanner *scanner, const char *name) {
  g_autofree char *path = resolve_path(scanner, name);
  LinkInput *input = g_hash_table_lookup(scanner->inputs_by_path, path);
  if (input) return input;
  g_autoptr(GBytes) contents = file_read(path, nullptr);
  bool is_thin = has_magic(contents, "!<thin>");
  input = g_new(LinkInput, 1);
  *input = (LinkInput){.name = g_strdup(name),
                       .is_archive = is_thin || has_magic(contents, "!<arch>"),
                       .objects = g_array_new(false, false, sizeof(LinkObject))};
  g_array_set_clear_func(input->objects, clear_object);
  g_ptr_array_add(scanner->line->inputs, input);
  g_hash_table_insert(scanner->inputs_by_path, g_strdup(path), input);
  if (is_thin) {
    add_thin_members(scanner, input, path);
  } else if (input->is_archive) {
    g_autoptr(GArray) members = archive_read_members(contents);
    FOR_ELEMENTS (ArchiveMember, member, members)
      add_object(scanner, input, member->name, member->contents);
  } else if (is_script(name, contents)) {
    input->script = expand_script(scanner, name);
  } else {
    add_object(scanner, input, name, nullptr);
  }
  return input;
}

static char *find_argument_input(const InputScanner *scanner, const LinkArgument *argument) {
  if (argument->role == LINK_FILE) return g_strdup(argument->value);
  if (argument->role == LINK_SCRIPT) return find_file(scanner, argument->value);
  return argument->role == LINK_LIBRARY ? find_library(scanner, argument->value) : nullptr;
}

static void scan_arguments(InputScanner *scanner, LinkRole role) {
  const LinkLine *line = scanner->line;
  for (guint i = 0; i < line->arguments->len; i++) {
    const LinkArgument *argument = &g_array_index(line->arguments, LinkArgument, i);
    if (patterns_match("-static* --static -Bstatic", argument->word)) scanner->is_static = true;
    if (argument->role != role) continue;
    if (role == LINK_SEARCH_DIRECTORY)
      g_ptr_array_add(scanner->search_directories, g_strdup(argument->value));
    g_autofree char *name = find_argument_input(scanner, argument);
    if (name) line->argument_inputs->pdata[i] = add_input(scanner, name);
  }
}

static void find_inputs(LinkLine *line) {
  g_autoptr(GPtrArray) directories = OWNING_ARRAY(g_free);
  g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  InputScanner scanner = {line, directories, by_path};
  g_ptr_array_set_size(line->argument_inputs, (int)line->arguments->len);
  /* Options and scripts add search directories, which apply wherever the libraries stand. */
  scan_arguments(&scanner, LINK_SEARCH_DIRECTORY);
  scan_arguments(&scanner, LINK_FILE);
  scan_arguments(&scanner, LINK_SCRIPT);
  scan_arguments(&scanner, LINK_LIBRARY);
}

static char *query_driver(const Command *command, const char *option) {
  return read_tool_output((const char *[]){command->compiler, option, nullptr}, command->directory);
}

/* What gcc-ar runs, whatever the driver's name is. Other drivers and linkers get plain `ar`. */
static GStrv find_archiver(const LinkLine *line) {
  bool has_archive = false;
  FOR_EACH (LinkInput, input, line->inputs) has_archive |= input->is_archive;
  g_autofree char *plugin = has_archive && !link_line_is_bare(line)
                                ? query_driver(line->command, "-print-file-name=liblto_plugin.so")
                                : g_strdup("");
  if (!g_path_is_absolute(plugin)) return g_strdupv((char *[]){"ar", nullptr});
  g_autofree char *program = query_driver(line->command, "-print-prog-name=ar");
  return g_strdupv((char *[]){program, "--plugin", plugin, nullptr});
}

void link_line_find_archiver(LinkLine *line) { line->archiver = find_archiver(line); }

static Command *read_command(const Settings *settings, const char *fallback, GError **error) {
  g_autofree char *script = build_expansion_script(settings->link, error);
  if (!script) return nullptr;
  g_autoptr(Command) command = expand_command(script, settings->directory, nullptr);
  if (inputs_exist(command)) return g_steal_pointer(&command);
  g_autoptr(Command) fallback_command = expand_command(script, fallback, nullptr);
  if (inputs_exist(fallback_command)) return g_steal_pointer(&fallback_command);
  return expand_command(script, settings->directory, error);
}

LinkLine *link_line_new(const Command *command, GError **error) {
  GArray *arguments = link_arguments_parse(command, error);
  if (!arguments) return nullptr;
  LinkLine *line = g_new(LinkLine, 1);
  *line =
      (LinkLine){.command = command_ref((Command *)command),
                 .arguments = arguments,
                 .inputs = OWNING_ARRAY(free_input),
                 .argument_inputs = g_ptr_array_new(),
                 .script_inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
  find_inputs(line);
  return line;
}

LinkLine *link_line_read(const Settings *settings, const char *fallback, GError **error) {
  g_autoptr(Command) command = read_command(settings, fallback, error);
  LinkLine *line = command ? link_line_new(command, error) : nullptr;
  if (line) link_line_find_archiver(line);
  return line;
}

void link_line_free(LinkLine *line) {
  if (!line) return;
  command_unref(line->command);
  g_array_unref(line->arguments);
  g_ptr_array_unref(line->inputs);
  g_ptr_array_unref(line->argument_inputs);
  g_hash_table_unref(line->script_inputs);
  g_strfreev(line->archiver);
  g_free(line);
}

static const char *get_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool is_source_output(const LinkObject *object, const Source *source) {
  if (object->path)
    return g_str_equal(object->path, source->path) || g_strcmp0(object->path, source->output) == 0;
  if (!source->output || !g_str_equal(object->name, get_base_name(source->output))) return false;
  g_autoptr(GBytes) contents = file_read(source->output, nullptr);
  return !contents || g_bytes_equal(contents, object->contents);
}

/* Where the build does not say what it makes of fir.c, that is fir.o or fir.c.o. */
static bool has_default_name(const LinkObject *object, const Source *source) {
  const char *name = get_base_name(object->name), *file = get_base_name(source->path);
  const char *name_dot = strrchr(name, '.'), *file_dot = strrchr(file, '.');
  if (source->output || !file_dot || !patterns_match("*.o *.obj", name)) return false;
  gsize stem = name_dot - name;
  return (stem == strlen(file) || stem == (gsize)(file_dot - file)) &&
         strncmp(name, file, stem) == 0;
}

bool link_line_claim(LinkLine *line, const Source *source) {
  FOR_EACH (LinkInput, input, line->inputs) {
    FOR_ELEMENTS (LinkObject, object, input->objects) {
      if (object->source || !(is_source_output(object, source) || has_default_name(object, source)))
        continue;
      object->source = source;
      return true;
    }
  }
  return false;
}

bool link_line_is_bare(const LinkLine *line) { return link_command_is_linker(line->command); }

bool link_line_supports_lto(const LinkLine *line) {
  return !link_line_is_bare(line) && !command_flag(line->command, "-fuse-ld=lld");
}

static bool scripts_select_file(const LinkLine *line, const char *archive, const char *file) {
  FOR_EACH (LinkInput, input, line->inputs) {
    if (!input->script) continue;
    g_autoptr(GArray) words = link_script_split(input->script);
    FOR_ELEMENTS (ScriptWord, word, words) {
      if (word->kind == SCRIPT_WORD_OTHER &&
          link_script_pattern_matches(word->text, archive, file) &&
          !link_script_pattern_matches(word->text, nullptr, "/tmp/cc.lto.o"))
        return true;
    }
  }
  return false;
}

char *link_line_format_arguments(const LinkLine *line) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, "");
  FOR_ELEMENTS (LinkArgument, argument, line->arguments)
    link_argument_append(argument, nullptr, builder);
  g_strv_builder_add(builder, "");
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return g_strjoinv(" ", words);
}

GStrv link_line_list_placed_symbols(const LinkLine *line) {
  g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
  g_autoptr(GString) scripts = g_string_new(nullptr);
  FOR_EACH (LinkInput, input, line->inputs) {
    g_string_append_printf(scripts, "%s\n", input->script ?: "");
  }
  link_script_add_placed_symbols(scripts->str, patterns);
  return g_strv_builder_end(patterns);
}

bool link_line_names_object(const LinkLine *line, const Source *source) {
  FOR_EACH (LinkInput, input, line->inputs) {
    FOR_ELEMENTS (LinkObject, object, input->objects) {
      if (object->source == source)
        return scripts_select_file(line, input->is_archive ? input->name : nullptr, object->name);
    }
  }
  g_autofree char *name = g_strconcat(source->name, ".o", nullptr);
  return scripts_select_file(line, nullptr, name);
}
