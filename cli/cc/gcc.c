/* Each source and the link have their own options and plugin script, so a command with several of
 * those steps is split into one command for each. Any other runs as the user wrote it. */
#include "cli/cc/gcc.h"

#include "cli/cc/dependencies.h"
#include "cli/cc/gcc_run.h"
#include "engine/base/each.h"
#include "engine/base/scratch.h"

/* A link often has no -O option, so only an explicit level makes it a debug build. */
static const RecipeFile *select_link_entry(const Wrapper *wrapper) {
  const Command *command = wrapper->command;
  const RecipeFile *entry = g_tree_lookup(wrapper->recipe->files, RECIPE_LTO_NAME);
  if (command->stage != STAGE_LINK || !command->inputs->len || !entry || !entry->plan)
    return nullptr;
  const char *level = command_flag(command, "-O*");
  bool is_debug = level && recipe_get_debug_level(level);
  return is_debug && g_strcmp0(level, entry->debug_level) != 0 ? nullptr : entry;
}

/* Under added LTO, -S would write GIMPLE bytecode in place of instructions. */
static const RecipeFile *select_source_entry(Wrapper *wrapper, const char *input) {
  const RecipeFile *entry = wrapper_select_entry(wrapper, input);
  return entry && entry->adds_lto && wrapper->command->stage == STAGE_ASSEMBLY ? nullptr : entry;
}

static bool is_clang(const Command *command) {
  g_autofree char *name = g_path_get_basename(command->compiler);
  return strstr(name, "clang") != nullptr;
}

static bool is_predicted(const Wrapper *wrapper, const char *input) {
  return wrapper->prediction && input &&
         (command_input_is_c(wrapper->command, input) ||
          command_input_is_cxx(wrapper->command, input));
}

bool gcc_applies_recipe(Wrapper *wrapper) {
  bool applies = select_link_entry(wrapper) != nullptr;
  FOR_EACH (char, input, wrapper->command->inputs) {
    applies |= select_source_entry(wrapper, input) || is_predicted(wrapper, input);
  }
  if (!applies || !is_clang(wrapper->command)) return applies;
  wrapper_warn_once(wrapper,
                    "nothing is tuned: the recipe is for GCC, and the compiler is %s; search with "
                    "--compiler llvm",
                    wrapper->command->compiler);
  return false;
}

static int run_step(Wrapper *wrapper, const GccStep *step, GError **error) {
  if (is_predicted(wrapper, step->input))
    return wrapper->prediction->run_gcc_step(wrapper, step, error);
  return step->entry ? gcc_run_step(wrapper, step, error) : run_compiler(step->argv, error);
}

/* The names that GCC gives to the side files of a source which it compiles for a link. */
static void add_link_output_flags(const Command *command, const char *input, GStrvBuilder *words) {
  g_autofree char *name = g_path_get_basename(input);
  g_autofree char *prefix = g_strconcat(command->output ?: "a", "-", nullptr);
  g_autofree char *object = path_replace_suffix(name, ".o");
  g_autofree char *stem = path_replace_suffix(name, "");
  g_autofree char *output_name = g_path_get_basename(command->output ?: "a");
  if (command->inputs->len == 1 && g_str_equal(stem, output_name))
    prefix[strlen(prefix) - strlen(stem) - 1] = 0;
  if (!command_flag(command, "-dumpdir -dumpbase"))
    g_strv_builder_add_many(words, "-dumpdir", prefix, "-dumpbase", name, "-dumpbase-ext",
                            name + strlen(stem), nullptr);
  g_autofree char *dependency_path = g_strconcat(prefix, stem, ".d", nullptr);
  if (!command->output && command_flag(command, "-MD -MMD") && !command_flag(command, "-MF*"))
    g_strv_builder_add_many(words, "-MF", dependency_path, nullptr);
  if (command->output)
    dependencies_add_default_flags(command, command->output, true, words);
  else if (command_flag(command, "-MD -MMD") && !command_flag(command, "-M[TQ]*"))
    g_strv_builder_add_many(words, "-MQ", object, nullptr);
}

static int compile_source(Wrapper *wrapper, const char *input, const char *language,
                          const char *output, GError **error) {
  const Command *command = wrapper->command;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  FOR_ELEMENTS (Flag, flag, command->flags) {
    flag_append(flag, builder);
  }
  if (command->stage == STAGE_LINK) add_link_output_flags(command, input, builder);
  g_strv_builder_add_many(builder, command->stage == STAGE_ASSEMBLY ? "-S" : "-c", "-x", language,
                          input, "-o", output, nullptr);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  g_auto(GStrv) argv = wrapper_make_argv(wrapper, (const char *const *)words);
  GccStep step = {(const char *const *)argv, select_source_entry(wrapper, input), input, output};
  return run_step(wrapper, &step, error);
}

static int run_link(Wrapper *wrapper, char **argv, GError **error) {
  GccStep step = {(const char *const *)argv, select_link_entry(wrapper), nullptr,
                  wrapper->command->output ?: "a.out"};
  return run_step(wrapper, &step, error);
}

static char *get_object_path(const Wrapper *wrapper, const char *scratch, guint index,
                             const char *input) {
  return wrapper->command->stage == STAGE_LINK ? g_strdup_printf("%s/%u.o", scratch, index)
                                               : wrapper_get_output(wrapper, input);
}

/* Compiles every source, also after an error as GCC does, and adds the words of the link. */
static int compile_sources(Wrapper *wrapper, const char *scratch, GStrvBuilder *link_words,
                           GError **error) {
  char **words = (char **)wrapper->command->words->pdata;
  const char *language = "none";
  int status = 0;
  for (guint i = 0; status >= 0 && words[i]; i++) {
    const char *word = words[i];
    const char *value = words[i + 1] && flag_takes_word(word) ? words[++i] : nullptr;
    bool is_input = word[0] != '-' || !word[1];
    if (g_str_has_prefix(word, "-x")) {
      language = value ?: word + strlen("-x");
    } else if (is_input &&
               (!g_str_equal(language, "none") || patterns_match(SOURCE_PATTERNS, word))) {
      g_autofree char *output = get_object_path(wrapper, scratch, i, word);
      status = compile_source(wrapper, word, language, output, error) ?: status;
      g_strv_builder_add(link_words, output);
    } else {
      g_strv_builder_add_many(link_words, word, value, nullptr);
    }
  }
  return status;
}

static bool has_source(const Command *command) {
  FOR_EACH (char, input, command->inputs) {
    if (patterns_match(SOURCE_PATTERNS, input)) return true;
  }
  return command->language != nullptr;
}

int gcc_run_command(Wrapper *wrapper, GError **error) {
  const Command *command = wrapper->command;
  if (command->stage == STAGE_LINK && !has_source(command))
    return run_link(wrapper, wrapper->argv, error);
  if (command->stage != STAGE_LINK && command->inputs->len == 1) {
    const char *input = command->inputs->pdata[0];
    g_autofree char *output = wrapper_get_output(wrapper, input);
    GccStep step = {(const char *const *)wrapper->argv, select_source_entry(wrapper, input), input,
                    output};
    return run_step(wrapper, &step, error);
  }
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return -1;
  g_autoptr(GStrvBuilder) link_words = g_strv_builder_new();
  int status = compile_sources(wrapper, scratch, link_words, error);
  if (status != 0 || command->stage != STAGE_LINK) return status;
  g_auto(GStrv) words = g_strv_builder_end(link_words);
  g_auto(GStrv) argv = wrapper_make_argv(wrapper, (const char *const *)words);
  return run_link(wrapper, argv, error);
}
