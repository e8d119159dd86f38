/* Reads a command line as GCC's and clang's drivers do. */
#include "engine/project/command.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/text.h"

#include <stdlib.h>

enum { RESPONSE_BYTES_MAX = 16 << 20, RESPONSE_FILES_MAX = 200 };

static bool add_words(Command *command, const char *const *words, guint *files, GError **error);

static bool add_response_file(Command *command, const char *name, guint *files, GError **error) {
  if (++*files > RESPONSE_FILES_MAX)
    return error_set(error, ERROR_FAILED, "more than %d response files; does %s name itself?",
                     RESPONSE_FILES_MAX, name);
  g_autofree char *path = g_canonicalize_filename(name, command->directory);
  g_autofree char *text = file_read_text(path, RESPONSE_BYTES_MAX, error);
  if (!text) return false;
  g_ptr_array_add(command->response_files, g_strdup(path));
  g_autofree char *normalized = text_replace_unquoted_no_break_spaces(text);
  if (!*g_strstrip(g_strdelimit(normalized, "\r", ' '))) return true;
  g_auto(GStrv) words = nullptr;
  if (!g_shell_parse_argv(normalized, nullptr, &words, nullptr))
    return error_set(error, ERROR_FAILED, "%s has a quote that is not closed", path);
  return add_words(command, (const char *const *)words, files, error);
}

static bool add_words(Command *command, const char *const *words, guint *files, GError **error) {
  for (; *words; words++) {
    if (**words != '@')
      g_ptr_array_add(command->words, g_strdup(*words));
    else if (!add_response_file(command, *words + 1, files, error))
      return false;
  }
  return true;
}

static void replace(char **field, const char *text) {
  g_free(*field);
  *field = g_strdup(text);
}

static void take_flag(Command *command, const char *word, const char *value) {
  if (g_str_equal(word, "-c")) {
    command->stage = MAX(command->stage, STAGE_OBJECT);
  } else if (g_str_equal(word, "-S")) {
    command->stage = MAX(command->stage, STAGE_ASSEMBLY);
  } else if (word[1] == 'o') {
    replace(&command->output, value ? value : word + 2);
  } else if (word[1] == 'x') {
    const char *language = value ? value : word + 2;
    if (!command->inputs->len || !g_str_equal(language, "none"))
      replace(&command->language, g_str_equal(language, "none") ? nullptr : language);
  } else {
    Flag flag = {flag_kind(word), g_strdup(word), g_strdup(value)};
    g_array_append_val(command->flags, flag);
    if (flag.kind == FLAG_NO_OBJECT) command->stage = STAGE_NO_OBJECT;
  }
}

static void flag_clear(void *data) {
  Flag *flag = data;
  g_free(flag->word);
  g_free(flag->value);
}

Command *command_new(const char *compiler, const char *const *words, const char *directory,
                     GError **error) {
  g_autoptr(Command) command = g_rc_box_new0(Command);
  command->directory = g_strdup(directory);
  command->compiler = g_strdup(compiler);
  command->words = g_ptr_array_new_null_terminated(1, g_free, true);
  command->inputs = g_ptr_array_new_with_free_func(g_free);
  command->response_files = g_ptr_array_new_with_free_func(g_free);
  command->flags = g_array_new(false, false, sizeof(Flag));
  g_array_set_clear_func(command->flags, flag_clear);
  guint files = 0;
  if (!add_words(command, words, &files, error)) return nullptr;
  for (char **at = (char **)command->words->pdata; *at; at++) {
    const char *word = *at;
    if (word[0] != '-' || !word[1])
      g_ptr_array_add(command->inputs, g_strdup(word));
    else
      take_flag(command, word, at[1] && flag_takes_word(word) ? *++at : nullptr);
  }
  return g_steal_pointer(&command);
}

static void command_clear(void *data) {
  Command *command = data;
  g_free(command->directory);
  g_free(command->compiler);
  g_ptr_array_unref(command->words);
  g_array_unref(command->flags);
  g_ptr_array_unref(command->response_files);
  g_ptr_array_unref(command->inputs);
  g_free(command->output);
  g_free(command->language);
}

Command *command_ref(Command *command) { return g_rc_box_acquire(command); }

void command_unref(Command *command) { g_rc_box_release_full(command, command_clear); }

/* Whether the word is an argument of a compiler, rather than the name of one. */
static bool is_argument(const char *word) {
  return path_is_linked(word) ||
         patterns_match("-* @* *.[chisSC] *.cc *.cpp *.cxx *.c++ *.sx *.ld", word);
}

static const char *const *skip_launchers(const char *const *argv) {
  for (; argv[0] && argv[1]; argv++) {
    g_autofree char *name = g_path_get_basename(argv[0]);
    if (g_str_equal(name, "phaseview") && g_str_equal(argv[1], "cc")) {
      argv++;
      if (argv[1] && g_str_has_prefix(argv[1], "--recipe"))
        argv += strchr(argv[1], '=') || !argv[2] ? 1 : 2;
    } else if (!patterns_match("ccache sccache distcc icecc buildcache", name)) {
      break;
    }
  }
  return argv;
}

Command *command_parse(const char *const *argv, const char *directory, GError **error) {
  argv = skip_launchers(argv);
  bool named = argv[0] && !is_argument(argv[0]);
  return command_new(named ? argv[0] : nullptr, named ? argv + 1 : argv, directory, error);
}

const char *command_flag(const Command *command, const char *patterns) {
  for (guint i = command->flags->len; i-- > 0;) {
    const char *word = command_flag_at(command, i)->word;
    if (patterns_match(patterns, word)) return word;
  }
  return nullptr;
}

bool command_enables(const Command *command, const char *name, bool otherwise) {
  g_autofree char *patterns = g_strdup_printf("-f%s -fno-%s", name, name);
  const char *last = command_flag(command, patterns);
  return last ? !g_str_has_prefix(last, "-fno-") : otherwise;
}

bool command_input_is_c(const Command *command, const char *input) {
  if (command->language) return g_str_equal(command->language, "c") && !g_str_equal(input, "-");
  bool as_cxx = command->compiler && patterns_match("*++ *++-[0-9]*", command->compiler);
  return g_str_has_suffix(input, ".c") && !as_cxx;
}

bool command_input_is_cxx(const Command *command, const char *input) {
  if (command->language) return g_str_equal(command->language, "c++") && !g_str_equal(input, "-");
  return !command_input_is_c(command, input) &&
         patterns_match("*.[cC] *.cc *.cp *.cpp *.cxx *.c++", input);
}

static char *real_program(const char *name, const char *directory) {
  g_autofree char *path =
      strchr(name, '/') ? path_resolve(name, directory) : g_find_program_in_path(name);
  return path ? realpath(path, nullptr) : nullptr;
}

bool command_is_ours(const Command *command) {
  if (!command->compiler) return true;
  g_autofree char *clang = paths_tool(TOOL_CLANG, nullptr);
  g_autofree char *ours = clang ? realpath(clang, nullptr) : nullptr;
  g_autofree char *theirs = real_program(command->compiler, command->directory);
  /* A link named arm-none-eabi-clang has a target of its own. */
  g_autofree char *name = g_path_get_basename(command->compiler);
  return ours && g_strcmp0(ours, theirs) == 0 && g_str_has_prefix(name, "clang");
}

bool command_needs_target(const Command *command) {
  return !command->compiler ||
         (!command_flag(command, "--target=* -target") && command_is_ours(command));
}

char *command_cpu(const Command *command) {
  static const char *const by_arch[][2] = {
      {"-march=armv6*-m* --target=*v6m-*", "cortex-m0"},
      {"-march=armv7-m* --target=*v7m-*", "cortex-m3"},
      {"-march=armv7e-m* --target=*v7em-*", "cortex-m4"},
      {"-march=armv8-m.base* --target=*v8m.base-*", "cortex-m23"},
      {"-march=armv8-m.main* --target=*v8m.main-*", "cortex-m33"},
      {"-march=armv8.1-m.main* --target=*v8.1m.main-*", "cortex-m55"},
      {"-march=armv7-r* --target=*v7r-*", "armv7-r"},
      {"-march=armv8-r* --target=*v8r-*", "armv8-r"}};
  const char *flag = command_flag(command, "-mcpu=*");
  const char *name = flag ? flag + strlen("-mcpu=") : nullptr;
  for (guint i = 0; !name && i < G_N_ELEMENTS(by_arch); i++)
    if (command_flag(command, by_arch[i][0])) name = by_arch[i][1];
  return name ? g_ascii_strdown(name, (gssize)strcspn(name, "+.")) : nullptr;
}

char *command_resolve_object(const Command *command, const char *input) {
  g_autofree char *name = g_path_get_basename(input);
  char *dot = strrchr(name, '.');
  if (dot) *dot = 0;
  g_autofree char *object = g_strconcat(name, ".o", nullptr);
  return path_resolve(command->output ?: object, command->directory);
}

char *command_resolve_output(const Command *command) {
  return command->stage == STAGE_OBJECT && command->inputs->len
             ? command_resolve_object(command, command->inputs->pdata[0])
             : path_resolve(command->output ?: "a.out", command->directory);
}

bool path_is_linked(const char *path) {
  return patterns_match("*.o *.obj *.a *.so *.so.[0-9]*", path);
}

char *path_resolve(const char *path, const char *directory) {
  g_autofree char *whole =
      g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, nullptr);
  g_autofree char *parent = g_path_get_dirname(whole);
  g_autofree char *name = g_path_get_basename(whole);
  g_autofree char *real = realpath(parent, nullptr);
  return g_canonicalize_filename(name, real ? real : parent);
}

char *path_relative(const char *path, const char *directory) {
  g_autofree char *base = g_build_filename(directory, "/", nullptr);
  gsize shared = 0;
  for (gsize i = 0; base[i] && base[i] == path[i]; i++)
    if (base[i] == '/') shared = i + 1;
  GString *way = g_string_new(nullptr);
  for (const char *at = base + shared; *at; at++)
    if (*at == '/') g_string_append(way, "../");
  return g_string_free(g_string_append(way, path + shared), false);
}

void flag_append(const Flag *flag, GStrvBuilder *words) {
  g_strv_builder_add(words, flag->word);
  if (flag->value) g_strv_builder_add(words, flag->value);
}
