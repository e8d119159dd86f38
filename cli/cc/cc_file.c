/* A file is audited again before its recipe is applied, because the code may have changed since
 * the search. */
#include "cli/cc/cc_file.h"

#include "cli/cc/dependencies.h"
#include "cli/cc/frames.h"
#include "cli/cc/lto/unit.h"
#include "cli/print.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/compiler/llvm/emit.h"
#include "engine/compiler/llvm/lto/merge.h"
#include "engine/compiler/llvm/whole.h"
#include "engine/compiler/sizes.h"
#include "engine/project/source.h"

#include <stdio.h>

bool cc_covers(Wrapper *wrapper, const char *input) {
  return wrapper->prediction ? command_input_is_c(wrapper->command, input)
                             : wrapper_select_entry(wrapper, input) != nullptr;
}

bool cc_run_real(const Wrapper *wrapper, const char *const *words, GError **error) {
  g_auto(GStrv) argv = wrapper_make_argv(wrapper, words);
  int status = run_compiler((const char *const *)argv, error);
  return status == 0 || (status > 0 && error_set(error, ERROR_FAILED, "%s failed", argv[0]));
}

/* The user's command for this one file; `level`, if given, goes after their flags. */
static bool run_real(const Wrapper *wrapper, const char *input, const char *output,
                     const Source *source, const Baseline *level, GError **error) {
  const Command *command = wrapper->command;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (guint i = 0; i < command->flags->len; i++)
    if (command->stage != STAGE_LINK || command_flag_at(command, i)->kind != FLAG_LINK)
      flag_append(command_flag_at(command, i), builder);
  if (command->language) g_strv_builder_add_many(builder, "-x", command->language, nullptr);
  if (level) source_add_level(source, level, builder);
  g_strv_builder_add_many(builder, command->stage == STAGE_ASSEMBLY ? "-S" : "-c", input, "-o",
                          output, nullptr);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return cc_run_real(wrapper, (const char *const *)words, error);
}

/* The compiler that writes the dependencies never sees the real output, so it is told the file and
 * the target that it would have derived from that. */
static GStrv dependency_flags(const Source *source, const char *output) {
  const Command *command = source->details->command;
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  for (guint i = 0; i < command->flags->len; i++)
    if (command_flag_at(command, i)->kind == FLAG_DEPENDENCY)
      flag_append(command_flag_at(command, i), flags);
  if (command->stage == STAGE_LINK) output = command->output ? command->output : "a.out";
  dependencies_add_default_flags(command, output, source->external_compiler, flags);
  return g_strv_builder_end(flags);
}

typedef struct {
  GBytes *output;
  GHashTable *frames;
  char *warnings; /* clang's */
} Made;

static void made_clear(Made *made) {
  g_bytes_unref(made->output);
  g_clear_pointer(&made->frames, g_hash_table_unref);
  g_free(made->warnings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Made, made_clear)

static bool make_tuned(const Wrapper *wrapper, const Source *source, const RecipeFile *file,
                       Made *made, GError **error) {
  source_read_at(source, plan_source_level(file->plan->options));
  g_autoptr(GBytes) bitcode = source_front_end_as(source, nullptr, &made->warnings, error);
  if (!bitcode) return false;
  g_autoptr(Plan) plan = plan_copy(file->plan);
  for (guint i = 0; i < source->excluded_functions->len; i++)
    plan_choose(plan, DIRECTIVE_EXCLUDE, source->excluded_functions->pdata[i], nullptr);
  RecipeFile excluded_functions = *file;
  excluded_functions.plan = plan;
  EmitOptions options = {.function_sections = source->function_sections,
                         .data_sections = source->data_sections,
                         .assembly = wrapper->command->stage == STAGE_ASSEMBLY};
  g_autoptr(Emitted) emitted =
      emit_file(worker_get(), bitcode, &excluded_functions, &options, error);
  if (!emitted) return false;
  for (guint i = 0; i < emitted->warnings->len; i++)
    print_progress("phaseview: warning: %s: %s", source->spelling,
                   (char *)emitted->warnings->pdata[i]);
  made->output = source_adapt(source, emitted->output);
  made->frames = g_hash_table_ref(emitted->frames);
  return true;
}

static Compilation compilation_for(const Wrapper *wrapper, const Baseline *baseline, Made *made) {
  static const char *const assembly[] = {"-S", nullptr};
  const Command *command = wrapper->command;
  return (Compilation){.baseline = *baseline,
                       .extra = command->stage == STAGE_ASSEMBLY ? assembly : nullptr,
                       .frames = &made->frames,
                       .warnings = &made->warnings};
}

/* One run of a compiler. */
static bool make_at_once(const Wrapper *wrapper, const Source *source, const Whole *whole,
                         Made *made, GError **error) {
  Compilation how = compilation_for(wrapper, &whole->file->baseline, made);
  made->output = whole->file->whole ? whole_compile(source, whole, how, error)
                                    : source_compile_as(source, &how, error);
  return made->output != nullptr;
}

static bool make_predicted(const Wrapper *wrapper, const Source *source, Made *made,
                           GError **error) {
  g_autoptr(Emitted) emitted = wrapper->prediction->compile_with_llvm(
      wrapper, source, compilation_for(wrapper, &(Baseline){}, made), error);
  if (!emitted) return false;
  made->output = g_bytes_ref(emitted->output);
  made->frames = g_hash_table_ref(emitted->frames);
  return true;
}

static bool deliver(const Wrapper *wrapper, const Source *source, const Made *made,
                    const char *output, GError **error) {
  if (!file_write(output, made->output, 0666, error)) return false;
  return !command_enables(source->details->command, "stack-usage", false) ||
         frames_write_stack_usage(wrapper, source, made->frames, output, error);
}

/* Whether the recipe asks for nothing that the audit has now ruled out. */
static bool obeys_audit(Source *source, const RecipeFile *file) {
  bool changes_level = !file->plan && *file->baseline.level;
  if (changes_level && file->baseline.user_compiler) {
    source_audit_user_levels(source);
    if (source->user_level_hazard)
      source_leave_untuned(source, source->user_level_hazard, nullptr, true);
  }
  if (changes_level && source->level_fixed) return false;
  return !source->untuned_reason ||
         (!file->plan && (file->baseline.user_compiler || !source->external_compiler));
}

static void warn_untuned(const Wrapper *wrapper, const Source *source) {
  g_autofree char *where =
      source->untuned_location ? g_strdup_printf(" (%s)", source->untuned_location) : nullptr;
  print_progress("phaseview: warning: %s is compiled without the %s: %s%s", source->spelling,
                 wrapper->prediction ? "model" : "recipe", source->untuned_reason, where ?: "");
}

/* Why tuned code with `sizes` must not replace the user's compiler's, or null. */
static char *find_size_violation(const Wrapper *wrapper, const Source *source,
                                 const RecipeFile *file, GTree *sizes) {
  char *violation = frames_find_over_limit(sizes, frames_get_limit(wrapper->command));
  if (violation || !file || !wrapper_checks_growth(wrapper, file, source->spelling) ||
      !function_sizes_exceed_record(sizes, file))
    return violation;
  g_autoptr(GHashTable) frames = nullptr;
  Compilation compilation = {.baseline.user_compiler = true, .frames = &frames};
  g_autoptr(GBytes) object = source_compile_as(source, &compilation, nullptr);
  g_autoptr(GTree) plain_sizes = function_sizes_read(object, frames);
  return function_sizes_find_excess(sizes, plain_sizes, file);
}

/* Under a frame limit the real compiler runs too, so that its diagnostics and exit status hold.
 * `file` is null for a prediction. */
static bool check_and_deliver(const Wrapper *wrapper, Source *source, const RecipeFile *file,
                              const Made *made, const char *output, GError **error) {
  g_autoptr(GTree) sizes = function_sizes_read(made->output, made->frames);
  g_autofree char *violation = find_size_violation(wrapper, source, file, sizes);
  if (!violation && frames_get_limit(wrapper->command) == G_MAXUINT)
    (void)fputs(made->warnings, stderr);
  else if (!run_real(wrapper, source->spelling, output, nullptr, nullptr, error))
    return false;
  if (!violation) return deliver(wrapper, source, made, output, error);
  source_leave_untuned(source, violation, nullptr, true);
  warn_untuned(wrapper, source);
  return true;
}

/* If the real compiler fails too, the fault is in the code and its message is the one to read. */
static bool fall_back(const Wrapper *wrapper, Source *source, const char *output,
                      const GError *refusal, GError **error) {
  if (!run_real(wrapper, source->spelling, output, nullptr, nullptr, error)) return false;
  if (refusal) source_leave_rejected(source, refusal->message);
  warn_untuned(wrapper, source);
  return true;
}

/* Nobody chose this file, so one that is not ours to change goes to the real compiler without a
 * word. Only a failure where that compiler is our own clang must be a fault of ours. */
static bool predict_file(const Wrapper *wrapper, const char *input, const char *output,
                         GError **error) {
  g_autoptr(Source) source = source_new(wrapper->command, input, wrapper->target);
  source->details->dependency_flags = dependency_flags(source, output);
  g_auto(Made) made = {0};
  g_autoptr(GError) reason = nullptr;
  if (source_audit(source, nullptr) && make_predicted(wrapper, source, &made, &reason))
    return check_and_deliver(wrapper, source, nullptr, &made, output, error);
  if (reason && !source->external_compiler && !g_error_matches(reason, PV_ERROR, ERROR_USAGE))
    return fall_back(wrapper, source, output, reason, error);
  return run_real(wrapper, input, output, nullptr, nullptr, error);
}

static bool add_bitcode(const Wrapper *wrapper, Source *source, const RecipeFile *file,
                        const char *output, GError **error) {
  if (!source_audit(source, error)) return false;
  if (source->untuned_reason) return true;
  g_autoptr(GBytes) bitcode = source_front_end_at(source, lto_get_macro_level(file), error);
  g_autoptr(GBytes) plain = bitcode ? file_read(output, error) : nullptr;
  const char *name = wrapper_find_name(wrapper, source->spelling);
  g_autoptr(GBytes) object = plain ? lto_unit_embed(plain, source, name, bitcode, error) : nullptr;
  return object && file_write(output, object, 0666, error);
}

/* The real compiler makes the object, its messages and its side files. The link applies the recipe.
 */
static bool make_lto_object(const Wrapper *wrapper, Source *source, const RecipeFile *file,
                            const char *output, GError **error) {
  const Command *command = wrapper->command;
  if (!run_real(wrapper, source->spelling, output, source, &(Baseline){true}, error)) return false;
  if (command->stage == STAGE_ASSEMBLY || !command_enables(command, "lto", true)) return true;
  g_autoptr(GError) reason = nullptr;
  if (!add_bitcode(wrapper, source, file, output, &reason))
    source_leave_rejected(source, reason->message);
  if (source->untuned_reason) warn_untuned(wrapper, source);
  return true;
}

bool cc_make_file(Wrapper *wrapper, const char *input, const char *output, GError **error) {
  if (!cc_covers(wrapper, input)) return run_real(wrapper, input, output, nullptr, nullptr, error);
  if (wrapper->prediction) return predict_file(wrapper, input, output, error);
  const RecipeFile *file = wrapper_select_entry(wrapper, input);
  g_autoptr(Source) source = source_new(wrapper->command, input, wrapper->target);
  if (recipe_file_is_lto(file)) return make_lto_object(wrapper, source, file, output, error);
  bool by_real = source->external_compiler && !file->plan && file->baseline.user_compiler;
  if (by_real && !*file->baseline.level)
    return run_real(wrapper, input, output, source, &file->baseline, error);

  source->details->dependency_flags = dependency_flags(source, output);
  g_autoptr(GError) reason = nullptr;
  if (!source_audit(source, &reason) || !obeys_audit(source, file))
    return fall_back(wrapper, source, output, reason, error);
  g_autofree char *version = file->plan ? worker_llvm_version(worker_get(), nullptr) : nullptr;
  wrapper_check_origin(wrapper, version);
  if (by_real) return run_real(wrapper, input, output, source, &file->baseline, error);
  g_auto(Made) made = {0};
  bool done = file->plan ? make_tuned(wrapper, source, file, &made, &reason)
                         : make_at_once(wrapper, source, &(Whole){file}, &made, &reason);
  return done ? check_and_deliver(wrapper, source, file, &made, output, error)
              : fall_back(wrapper, source, output, reason, error);
}
