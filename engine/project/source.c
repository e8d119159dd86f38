/* A source's flags: those of the user's command, less what would write into their tree. */
#include "engine/project/source.h"

#include "engine/base/scratch.h"

/* Errors in today's clang, but only warnings in GCC 12. */
static const char *const old_c[] = {"-Wno-error=implicit-function-declaration",
                                    "-Wno-error=implicit-int",
                                    "-Wno-error=int-conversion",
                                    "-Wno-error=incompatible-pointer-types",
                                    "-Wno-error=incompatible-function-pointer-types",
                                    "-Wno-error=return-mismatch",
                                    nullptr};

/* The target's FPU would be wrong for another CPU that the user's flags name. */
static bool names_other_cpu(const Command *command, const Target *target) {
  const char *flag = command_flag(command, "-mcpu=* -march=*");
  return flag && !g_strv_contains((const char *const *)target->flags, flag);
}

void source_add_target_flags(const Command *command, const Target *target, GStrvBuilder *flags) {
  bool own_cpu = names_other_cpu(command, target);
  for (char **flag = target->flags; *flag; flag++) {
    if (own_cpu && patterns_match("-mcpu=* -march=* -mfpu=*", *flag)) continue;
    if (own_cpu && target->bare_metal && g_str_has_prefix(*flag, "-mfloat-abi=")) continue;
    g_strv_builder_add(flags, *flag);
  }
}

static void add_target(const Command *command, const Target *target, GStrvBuilder *flags) {
  /* Under Linux, each float ABI has its own C library. */
  const char *abi = target->bare_metal ? nullptr : command_flag(command, "-mfloat-abi=*");
  const char *name = target->triple;
  if (abi) name = g_str_has_suffix(abi, "=hard") ? "arm-linux-gnueabihf" : "arm-linux-gnueabi";
  g_autofree char *triple = g_strconcat("--target=", name, nullptr);
  if (!command_flag(command, "--target=* -target")) g_strv_builder_add(flags, triple);
  source_add_target_flags(command, target, flags);
}

void source_add_defaults(const Command *command, const Target *target, GStrvBuilder *flags) {
  g_strv_builder_add(flags, "-Qunused-arguments");
  g_strv_builder_addv(flags, (const char **)old_c);
  if (!target) return;
  add_target(command, target, flags);
  /* These let the link discard what is not used. */
  g_strv_builder_add_many(flags, "-ffunction-sections", "-fdata-sections", nullptr);
}

static GStrv own_command(const Command *command) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_add(words, command->compiler ? command->compiler : "clang");
  for (guint i = 0; i < command->flags->len; i++) {
    const Flag *flag = command_flag_at(command, i);
    if (flag->kind != FLAG_DEPENDENCY && flag->kind != FLAG_SIDE_FILE) flag_append(flag, words);
  }
  if (command->language) g_strv_builder_add_many(words, "-x", command->language, nullptr);
  return g_strv_builder_end(words);
}

static bool is_for_our_clang(const Flag *flag) {
  if (patterns_match("-fstack-usage -specs* --specs*", flag->word)) return false;
  return flag->kind == FLAG_UNKNOWN || flag->kind == FLAG_SHARED || flag->kind == FLAG_LEVEL ||
         flag->kind == FLAG_ASKED || flag->kind == FLAG_UNTUNABLE;
}

static GStrv our_flags(const Command *command, const Target *target) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  source_add_defaults(command, target, flags);
  for (guint i = 0; i < command->flags->len; i++)
    if (is_for_our_clang(command_flag_at(command, i)))
      flag_append(command_flag_at(command, i), flags);
  if (command->language) g_strv_builder_add_many(flags, "-x", command->language, nullptr);
  return g_strv_builder_end(flags);
}

Source *source_new(Command *command, const char *input, const Target *target) {
  Source *source = g_new0(Source, 1);
  source->external_compiler = !command_is_ours(command);
  if (!command_needs_target(command)) target = nullptr;
  source->details = g_new0(SourceDetails, 1);
  *source->details = (SourceDetails){.command = command_ref(command),
                                     .target = target,
                                     .content_key_lock = PTHREAD_MUTEX_INITIALIZER,
                                     .level = command_flag(command, "-O*"),
                                     .is_c = command_input_is_c(command, input),
                                     .is_cxx = command_input_is_cxx(command, input),
                                     .functions = g_ptr_array_new_with_free_func(g_free)};
  source->spelling = g_strdup(input);
  source->path = path_resolve(input, command->directory);
  source->directory = g_strdup(command->directory);
  source->command = own_command(command);
  source->flags = source->external_compiler ? nullptr : our_flags(command, target);
  source->excluded_functions = g_ptr_array_new_with_free_func(g_free);
  source->function_sections = command_enables(command, "function-sections", target != nullptr);
  source->data_sections = command_enables(command, "data-sections", target != nullptr);
  const char *debug = command_flag(command, "-g -g[0-3] -ggdb* -gdwarf* -gline-* -gfull");
  source->debug_info = debug && !patterns_match("-g0 -ggdb0", debug);
  return source;
}

void source_free(Source *source) {
  if (!source) return;
  SourceDetails *details = source->details;
  command_unref(details->command);
  g_strfreev(details->dependency_flags);
  g_free(details->content_key);
  g_ptr_array_unref(details->functions);
  scratch_free(details->patches);
  g_bytes_unref(details->bitcode);
  g_bytes_unref(details->user_object);
  g_clear_pointer(&details->user_frames, g_hash_table_unref);
  g_clear_pointer(&details->variables, g_variant_unref);
  g_clear_pointer(&details->frozen_functions, g_variant_unref);
  g_free(details);
  g_free(source->name);
  g_free(source->path);
  g_free(source->spelling);
  g_free(source->output);
  g_free(source->directory);
  g_strfreev(source->command);
  g_strfreev(source->flags);
  g_free(source->untuned_reason);
  g_free(source->untuned_location);
  g_ptr_array_unref(source->excluded_functions);
  g_free(source);
}

void source_leave_untuned(Source *source, const char *cause, const char *where, bool fixed) {
  source->level_fixed |= fixed;
  if (source->untuned_reason) return;
  source->untuned_reason = g_strdup(cause);
  source->untuned_location = g_strdup(where);
  if (source->external_compiler) g_clear_pointer(&source->flags, g_strfreev);
}

const char *source_level(const Source *source) {
  return source->details->level ? source->details->level : "-O0";
}

void source_read_at(const Source *source, const char *level) { source->details->read_at = level; }

bool source_may_alias(const Source *source) {
  return source->details->gcc_version && patterns_match("-O -O[01g]", source_level(source)) &&
         !command_enables(source->details->command, "strict-aliasing", false);
}
