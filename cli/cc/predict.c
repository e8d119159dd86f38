/* `cc --predict`. It decodes instructions, so it is part of libexec/phaseview and not of the small
 * executable that holds the rest of `cc`. */
#include "cli/cc/cc_file.h"
#include "cli/cc/gcc_run.h"
#include "cli/commands.h"
#include "cli/print.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/compiler/gcc/plugin_cache.h"
#include "engine/learn/loop_predict.h"
#include "engine/learn/model_file.h"
#include "engine/machine/machine.h"
#include "engine/options/options.h"
#include "engine/project/audit/gcc.h"
#include "engine/train/static/llvm_file.h"

/* With the baseline and a compilation that combines the winners, a file is compiled three times. */
enum { SHORTLIST_LENGTH = 1, GCC_SPARE_COMPILATIONS = 1 };

typedef struct {
  Prediction base;
  Settings *settings;
  Cpu *cpu;
  bool is_bare_metal;            /* with GCC */
  StaticPredictor *predictor;    /* or null */
  LoopPredictor *loop_predictor; /* in its place, for the paper's method with LLVM */
} Predicting;

static void predicting_clear(Predicting *predicting) {
  settings_free(predicting->settings);
  cpu_free(predicting->cpu);
  static_predictor_free(predicting->predictor);
  loop_predictor_free(predicting->loop_predictor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Predicting, predicting_clear)

typedef struct {
  const Wrapper *wrapper;
  const GccStep *step;
  Source *source;
  GccRun baseline, last;
} GccFile;

static Emitted *get_emitted(const GccRun *run) {
  return run->output ? emitted_new(g_bytes_ref(run->output), g_hash_table_ref(run->frames))
                     : nullptr;
}

static Emitted *compile_with_gcc(const RecipeFile *entry, void *data) {
  GccFile *file = data;
  gcc_run_clear(&file->last);
  g_autoptr(GccTuning) tuning = gcc_tuning_for_source(file->source, entry, nullptr);
  file->last = gcc_run_buffered(file->wrapper, file->step, tuning, nullptr);
  return file->last.output && g_bytes_equal(file->last.streams[1], file->baseline.streams[1])
             ? get_emitted(&file->last)
             : nullptr;
}

/* Side files that describe the code are GCC's own, so it must write them again. */
static int restore_baseline(const GccFile *file, GError **error) {
  if (command_flag(file->wrapper->command,
                   "-fstack-usage -fcallgraph-info* -Wa,* -save-temps* -gsplit-dwarf -fdump-* "
                   "-fopt-info* -fsave-optimization-record --coverage -ftest-coverage"))
    return run_compiler(file->step->argv, error);
  return file_write(file->step->output, file->baseline.output, 0666, error)
             ? gcc_run_finish(&file->baseline)
             : -1;
}

static int tune_with_gcc(const Predicting *predicting, GccFile *file, GError **error) {
  g_autoptr(Emitted) baseline = get_emitted(&file->baseline);
  if (!baseline) return gcc_run_finish(&file->baseline);
  g_autoptr(Recipe) recipe = recipe_new_for(COMPILER_GCC, "", "");
  RecipeFile *entry = recipe_file(recipe, file->step->input);
  entry->plan = plan_new();
  FileCompiler compiler = {compile_with_gcc, file,
                           nullptr,          GCC_SPARE_COMPILATIONS,
                           predicting->cpu,  predicting->is_bare_metal};
  g_autoptr(Emitted) tuned = predict_file(predicting->predictor, &compiler, baseline, entry);
  if (tuned) return gcc_run_finish(&file->last);
  return file->last.streams[1] ? restore_baseline(file, error) : gcc_run_finish(&file->baseline);
}

/* Every compilation is the user's own command, so its outputs and messages are GCC's. */
static int run_gcc_step(const Wrapper *wrapper, const GccStep *step, GError **error) {
  g_autoptr(GError) reason = nullptr;
  g_autoptr(GccTuning) unchanged = gcc_tuning_unchanged(wrapper->command, &reason);
  if (!unchanged) {
    print_progress("phaseview: warning: %s is compiled without the model: %s", step->input,
                   reason->message);
    return run_compiler(step->argv, error);
  }
  g_autoptr(Source) source = source_new(wrapper->command, step->input, nullptr);
  GccFile file = {wrapper, step, source, gcc_run_buffered(wrapper, step, unchanged, error)};
  int status = tune_with_gcc((const Predicting *)wrapper->prediction, &file, error);
  gcc_run_clear(&file.baseline);
  gcc_run_clear(&file.last);
  return status;
}

typedef struct {
  const LoopPredictor *predictor;
  RecipeFile *entry;
} LoopChoice;

static void choose_loop_options(const Outline *outline, void *data) {
  const LoopChoice *choice = data;
  loop_predict(choice->predictor, &(LoopFile){outline, choice->entry}, 1);
}

static Emitted *compile_with_llvm(const Wrapper *wrapper, const Source *source, Compilation how,
                                  GError **error) {
  const Predicting *predicting = (const Predicting *)wrapper->prediction;
  g_autoptr(Recipe) recipe = recipe_new("", "");
  RecipeFile *entry = recipe_file(recipe, source->spelling);
  g_autoptr(GHashTable) frames = nullptr;
  how.frames = &frames;
  how.baseline = (Baseline){.user_compiler = true};
  if (predicting->loop_predictor) loop_predict_prepare_entry(entry);
  Whole whole = {entry, choose_loop_options, &(LoopChoice){predicting->loop_predictor, entry}};
  GBytes *object = entry->whole ? whole_compile(source, &whole, how, error)
                                : source_compile_as(source, &how, error);
  g_autoptr(Emitted) first = object ? emitted_new(object, g_steal_pointer(&frames)) : nullptr;
  if (!first || entry->whole || source->external_compiler) return g_steal_pointer(&first);
  return predict_llvm_file(predicting->predictor, source, predicting->cpu, first, entry)
             ?: g_steal_pointer(&first);
}

/* Sets `machine` to the target of the command's compiler if that is GCC, and otherwise to null. */
static bool query_gcc_machine(const Command *command, char **machine, GError **error) {
  g_autofree char *name = g_path_get_basename(command->compiler ?: "clang");
  g_autoptr(GBytes) output = nullptr;
  if (strstr(name, "clang")) return true;
  if (!process_run((const char *[]){command->compiler, "-dumpmachine", nullptr}, command->directory,
                   &output, nullptr, error))
    return false;
  *machine = file_bytes_text(output);
  return true;
}

/* Assembly text and streams cannot be checked, and under LTO the link generates the code. */
static bool is_tunable(const Wrapper *wrapper, bool writes_assembly_too, Goal *goal) {
  const Command *command = wrapper->command;
  if (command->stage == STAGE_NO_OBJECT ||
      (command->stage == STAGE_ASSEMBLY && !writes_assembly_too) ||
      (command->stage != STAGE_LINK && command->output && path_is_stream(command->output)) ||
      !level_get_goal(command_flag(command, "-O*") ?: "-O0", goal))
    return false;
  if (command_uses_lto(command) && command->stage == STAGE_LINK)
    print_progress("phaseview: warning: --predict tunes nothing under -flto; make a recipe with "
                   "`phaseview predict`");
  return !command_uses_lto(command);
}

static bool prepare(Wrapper *wrapper, GError **error) {
  Predicting *predicting = (Predicting *)wrapper->prediction;
  const Settings *settings = predicting->settings;
  bool uses_paper = settings_uses_paper(settings);
  g_autofree char *machine = nullptr;
  Goal goal = GOAL_SIZE;
  if (model_detect_kind(settings, MODEL_SHORTLIST) != MODEL_LOOPS &&
      !query_gcc_machine(wrapper->command, &machine, error))
    return false;
  if (!is_tunable(wrapper, uses_paper && !machine, &goal) || (uses_paper && goal == GOAL_SIZE) ||
      (machine && !g_str_has_prefix(machine, "arm")))
    return true;
  g_autofree char *cpu_name = command_cpu(wrapper->command);
  predicting->base.is_active = true;
  predicting->base.compiler = machine ? COMPILER_GCC : COMPILER_LLVM;
  predicting->is_bare_metal = machine && !strstr(machine, "linux");
  predicting->cpu = (cpu_name ? cpu_load_for_compiling(cpu_name) : nullptr)
                        ?: cpu_load_for_compiling(wrapper->recipe->cpu);
  /* A cache would restore an object without the plugin's report of its frames. */
  if (machine) g_setenv("CCACHE_DISABLE", "1", true);
  if (uses_paper && !machine)
    return (predicting->loop_predictor =
                loop_predictor_new(settings, cpu_name ?: wrapper->recipe->cpu, error));
  return (predicting->predictor = static_predictor_new(settings, predicting->base.compiler, goal,
                                                       SHORTLIST_LENGTH, error));
}

/* Takes --predict's own options off the arguments. Like the rest of `cc`, it reads no
 * phaseview.ini. */
static Settings *take_settings(char ***arguments, GError **error) {
  static const char *const names[] = {"--granularity", "--algorithm", "--model", nullptr};
  g_autoptr(Settings) settings = settings_new();
  for ((*arguments)++; **arguments; (*arguments)++) {
    g_auto(GStrv) parts = g_strsplit(**arguments, "=", 2);
    if (!parts[0] || !g_strv_contains(names, parts[0])) break;
    const Option *option = option_find(parts[0] + strlen("--"), nullptr);
    const char *value = parts[1] ?: *++*arguments;
    if (!value) error_set(error, ERROR_USAGE, "%s needs a value", parts[0]);
    if (!value || !option_set(option, settings, value, error)) return nullptr;
    settings->given |= option_bit(option);
  }
  return model_select_static_method(settings, error) ? g_steal_pointer(&settings) : nullptr;
}

bool command_cc_or_predict(char **arguments, GError **error) {
  if (g_strcmp0(*arguments, "--predict") != 0) return command_cc(arguments, nullptr, error);
  g_auto(Predicting) predicting = {{prepare, run_gcc_step, compile_with_llvm},
                                   take_settings(&arguments, error)};
  return predicting.settings && command_cc(arguments, &predicting.base, error);
}
