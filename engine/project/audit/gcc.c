#include "engine/project/audit/gcc.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/project/audit/toolchain.h"
#include "engine/project/load.h"
#include "engine/recipe/catalog.h"

bool command_uses_lto(const Command *command) {
  const char *flag = command_flag(command, "-flto -flto=* -fno-lto");
  return flag && !g_str_equal(flag, "-fno-lto");
}

Command *command_new_for_gcc(const Command *command, const Target *target, GError **error) {
  g_autofree char *compiler = g_strconcat(target->triple, "-gcc", nullptr);
  g_autofree char *path = g_find_program_in_path(compiler);
  if (!path) {
    error_set(error, ERROR_FAILED, "%s is not on the PATH; install the package gcc-%s", compiler,
              target->triple);
    return nullptr;
  }
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  source_add_target_flags(command, target, builder);
  g_strv_builder_add_many(builder, "-fno-pie", "-ffunction-sections", "-fdata-sections", nullptr);
  FOR_EACH (char, word, command->words) {
    g_strv_builder_add(builder, word);
  }
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return command_new(compiler, (const char *const *)words, command->directory, error);
}

/* The compiler with the flags that decide its target, reading an empty file. */
static GStrv make_target_query(const Source *source) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_add(words, source->command[0]);
  const Command *command = source->details->command;
  FOR_ELEMENTS (Flag, flag, command->flags) {
    if (patterns_match("-m* --target=* -target -B* -specs* --specs*", flag->word))
      flag_append(flag, words);
  }
  g_strv_builder_add_many(words, "-xc", "/dev/null", nullptr);
  return g_strv_builder_end(words);
}

bool source_identify_compiler(Source *source, GError **error) {
  g_auto(GStrv) argv = make_target_query(source);
  g_autoptr(Toolchain) toolchain =
      toolchain_ask((const char *const *)argv, source->directory, error);
  if (!toolchain) return false;
  SourceDetails *details = source->details;
  details->bare_metal = !unit_macro(toolchain->unit, "__linux__");
  details->gcc_version =
      unit_macro(toolchain->unit, "__clang__") ? 0 : unit_macro(toolchain->unit, "__GNUC__");
  details->float_abi = toolchain_float_abi(toolchain);
  details->targets_arm = unit_macro(toolchain->unit, "__ARMEL__");
  return true;
}

/* Sources mostly share their compiler and target, so each distinct query runs once. */
static bool identify_compilers(const Project *project, GError **error) {
  g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  FOR_EACH (Source, source, project->sources) {
    if (!source->external_compiler) continue;
    g_auto(GStrv) argv = make_target_query(source);
    g_autofree char *query = g_strjoinv("\n", argv);
    g_autofree char *key =
        g_strconcat(strchr(argv[0], '/') ? source->directory : "", query, nullptr);
    const SourceDetails *same = g_hash_table_lookup(known, key);
    SourceDetails *details = source->details;
    if (!same) {
      if (!source_identify_compiler(source, error)) return false;
      g_hash_table_insert(known, g_steal_pointer(&key), details);
      continue;
    }
    details->bare_metal = same->bare_metal;
    details->targets_arm = same->targets_arm;
    details->gcc_version = same->gcc_version;
    details->float_abi = same->float_abi;
  }
  return true;
}

static bool is_compiled_by_gcc(const Source *source) {
  const SourceDetails *details = source->details;
  return details->gcc_version && (details->is_c || details->is_cxx);
}

bool project_choose_compiler(Project *project, GError **error) {
  const Settings *settings = project->settings;
  int named =
      settings->compiler ? catalog_find_compiler(settings->compiler, error) : (int)COMPILER_GCC;
  if (named < 0) return false;
  bool needs_llvm = settings->loops;
  if (needs_llvm && named == COMPILER_GCC && settings->compiler)
    return error_set(error, ERROR_USAGE, "options for single loops need --compiler llvm");
  if (named == COMPILER_GCC && !needs_llvm) {
    if (!identify_compilers(project, error)) return false;
    FOR_EACH (Source, source, project->sources) {
      if (is_compiled_by_gcc(source)) project->compiler = COMPILER_GCC;
    }
    if (settings->compiler && project->compiler != COMPILER_GCC)
      return error_set(error, ERROR_USAGE,
                       "--compiler gcc: the build compiles no C or C++ file with GCC");
  }
  return true;
}

bool project_audit_gcc(Project *project, GError **) {
  FOR_EACH (Source, source, project->sources) {
    const SourceDetails *details = source->details;
    project->bare_metal |= details->bare_metal;
    if (!details->is_c && !details->is_cxx)
      source_leave_untuned(source, "it is not C or C++", nullptr, true);
    else if (!details->gcc_version)
      source_leave_untuned(source, "its compiler is not GCC (see --compiler llvm)", nullptr, true);
    else if (!details->targets_arm)
      source_leave_untuned(source, "its compiler is not for little-endian 32-bit ARM", nullptr,
                           true);
  }
  project_respect_levels(project);
  return true;
}
