/* Every run writes the user's real outputs, so side files are GCC's own. Its messages are buffered,
 * and only those of the run whose outputs remain are printed. */
#include "cli/cc/gcc_run.h"

#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/compiler/gcc/compile.h"
#include "engine/compiler/gcc/plugin_cache.h"
#include "engine/compiler/sizes.h"
#include "engine/project/audit/gcc.h"

#include <unistd.h>

void gcc_run_clear(GccRun *run) {
  g_bytes_unref(run->streams[0]);
  g_bytes_unref(run->streams[1]);
  g_bytes_unref(run->output);
  g_clear_pointer(&run->frames, g_hash_table_unref);
}

/* GCC sees a buffer in place of the terminal, so it would not use color by itself. */
static bool needs_color_flag(const Command *command) {
  return isatty(STDERR_FILENO) && !g_str_equal(g_getenv("TERM") ?: "dumb", "dumb") &&
         !command_flag(command, "-f*diagnostics-color -fdiagnostics-color=[na][el]* "
                                "-fdiagnostics-plain-output");
}

static GStrv make_argv(const Wrapper *wrapper, const GccStep *step, const StagedTuning *staged) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  g_strv_builder_addv(words, (const char **)step->argv);
  if (staged) g_strv_builder_addv(words, (const char **)staged->flags);
  if (needs_color_flag(wrapper->command)) g_strv_builder_add(words, "-fdiagnostics-color=always");
  return g_strv_builder_end(words);
}

static GStrv make_environment(const StagedTuning *staged) {
  GStrv environment = g_get_environ();
  for (char **entry = staged ? staged->environment : nullptr; entry && *entry; entry++) {
    g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
    environment = g_environ_setenv(environment, parts[0], parts[1], true);
  }
  return environment;
}

GccRun gcc_run_buffered(const Wrapper *wrapper, const GccStep *step, const GccTuning *tuning,
                        GError **error) {
  GccRun run = {.status = -1};
  g_autoptr(StagedTuning) staged = tuning ? gcc_stage_tuning(tuning, false, error) : nullptr;
  if (tuning && !staged) return run;
  g_auto(GStrv) argv = make_argv(wrapper, step, staged);
  g_auto(GStrv) environment = make_environment(staged);
  run.status = run_compiler_buffered((const char *const *)argv, (const char *const *)environment,
                                     run.streams, error);
  if (staged) run.frames = staged_tuning_read_frames(staged);
  if (run.status == 0 && !path_is_stream(step->output))
    run.output = file_read(step->output, nullptr);
  return run;
}

int gcc_run_finish(const GccRun *run) {
  print_streams(run->streams);
  return run->status;
}

static void warn_untuned(const GccStep *step, const char *reason) {
  print_progress("phaseview: warning: %s is %s without the recipe: %s", step->input ?: step->output,
                 step->input ? "compiled" : "linked", reason);
}

static char *describe_failure(const GccRun *run) {
  g_autofree char *text = file_bytes_text(run->streams[1]);
  g_auto(GStrv) parts =
      g_regex_split_simple("(?i)error: (?:\033\\[[0-9;]*[mK])*([^\n\033]*)", text, 0, 0);
  return parts[0] && parts[1] ? g_strdup_printf("the tuned command failed (%s)", parts[1])
                              : g_strdup_printf("the tuned command exited with %d", run->status);
}

/* If the plain command fails too, the fault is in the user's code. For a link, the tuned run's
 * messages are then printed, since they give the tuned image's overflow. */
static int recover_from_failure(const Wrapper *wrapper, const GccStep *step, const GccRun *tuned,
                                GError **error) {
  g_auto(GccRun) plain = gcc_run_buffered(wrapper, step, nullptr, error);
  if (plain.status > 0 && !step->input) return gcc_run_finish(tuned);
  g_autofree char *reason = describe_failure(tuned);
  if (plain.status == 0) warn_untuned(step, reason);
  return gcc_run_finish(&plain);
}

/* The user's own options, with the plugin loaded only to report frames and to obey exclusions. */
static GccTuning *make_comparison_tuning(const Wrapper *wrapper, const GccStep *step,
                                         GError **error) {
  if (step->input) return gcc_tuning_unchanged(wrapper->command, error);
  g_autoptr(GTree) no_functions = recipe_new_name_tree();
  g_autoptr(Plan) plan = plan_new();
  FOR_ELEMENTS (Directive, directive, step->entry->plan->directives) {
    if (directive->kind == DIRECTIVE_EXCLUDE || directive->kind == DIRECTIVE_CONFINE)
      plan_choose(plan, directive->kind, directive->function, nullptr);
  }
  RecipeFile entry = *step->entry;
  entry.plan = plan;
  entry.functions = no_functions;
  return gcc_tuning_for_link(wrapper->command, &entry, error);
}

/* ccache restores an object without the plugin's report, so the reason for which an object was
 * rejected is stored under its hash. */
static char *get_rejection_path(const GccRun *tuned, const RecipeFile *entry) {
  g_autofree char *text = recipe_file_text(entry);
  g_autofree char *hash = g_compute_hmac_for_data(
      G_CHECKSUM_SHA1, (const guchar *)text, strlen(text), g_bytes_get_data(tuned->output, nullptr),
      g_bytes_get_size(tuned->output));
  return g_build_filename(g_get_user_cache_dir(), "phaseview", "rejected", hash, nullptr);
}

static void store_rejection(const GccRun *tuned, const RecipeFile *entry, const char *reason) {
  g_autofree char *path = get_rejection_path(tuned, entry);
  g_autofree char *directory = g_path_get_dirname(path);
  g_mkdir_with_parents(directory, 0700);
  g_file_set_contents(path, reason, -1, nullptr);
}

static char *load_rejection(const GccRun *tuned, const RecipeFile *entry) {
  g_autofree char *path = get_rejection_path(tuned, entry);
  return file_read_text(path, G_MAXINT, nullptr);
}

/* An unedited source stays within the recipe's sizes, so it is compiled only once. */
static int check_growth(const Wrapper *wrapper, const GccStep *step, const GccTuning *tuning,
                        const GccRun *tuned, GError **error) {
  bool has_report = g_hash_table_size(tuned->frames) > 0;
  g_autofree char *reason =
      step->input && !has_report ? load_rejection(tuned, step->entry) : nullptr;
  g_autoptr(GTree) sizes = function_sizes_read(tuned->output, tuned->frames);
  bool has_code = step->input || has_report;
  if (!reason && !(has_code && function_sizes_exceed_record(sizes, step->entry)))
    return gcc_run_finish(tuned);
  g_autoptr(GccTuning) comparison = make_comparison_tuning(wrapper, step, error);
  if (!comparison) return -1;
  g_auto(GccRun) plain = gcc_run_buffered(wrapper, step, comparison, nullptr);
  g_autoptr(GTree) plain_sizes = function_sizes_read(plain.output, plain.frames);
  if (!reason) reason = function_sizes_find_excess(sizes, plain_sizes, step->entry);
  if (plain.status == 0 && reason) {
    if (step->input) store_rejection(tuned, step->entry, reason);
    warn_untuned(step, reason);
    return gcc_run_finish(&plain);
  }
  g_auto(GccRun) repeated = gcc_run_buffered(wrapper, step, tuning, error);
  return gcc_run_finish(&repeated);
}

/* GCC generates no code for an LTO object, so it writes no listing, .su or .ci file for it and
 * checks no frame limit. Where the recipe adds LTO, a run of the plain command provides those. */
static int finish_lto_object(const Wrapper *wrapper, const GccStep *step, const GccRun *tuned,
                             GError **error) {
  if (!tuned->output || command_uses_lto(wrapper->command) ||
      !command_flag(wrapper->command, "-fstack-usage -fcallgraph-info* -Wa,-a* -Wa,*,-a* "
                                      "-W*stack-usage=* -W*frame-larger-than=*"))
    return gcc_run_finish(tuned);
  (void)unlink(step->output);
  int status = run_compiler(step->argv, error);
  return status != 0 || file_write(step->output, tuned->output, 0666, error) ? status : -1;
}

static GccTuning *make_tuning(const Wrapper *wrapper, const GccStep *step, GError **error) {
  if (!step->input) return gcc_tuning_for_link(wrapper->command, step->entry, error);
  g_autoptr(Source) source = source_new(wrapper->command, step->input, nullptr);
  return gcc_tuning_for_source(source, step->entry, error);
}

int gcc_run_step(Wrapper *wrapper, const GccStep *step, GError **error) {
  const Command *command = wrapper->command;
  g_autoptr(GError) reason = nullptr;
  const GccPlugin *plugin = gcc_plugin_get(command->compiler, command->directory, &reason);
  g_autoptr(GccTuning) tuning = plugin ? make_tuning(wrapper, step, &reason) : nullptr;
  if (!tuning) {
    int status = run_compiler(step->argv, error);
    if (status == 0) warn_untuned(step, reason->message);
    return status;
  }
  wrapper_check_origin(wrapper, plugin->version);
  g_auto(GccRun) tuned = gcc_run_buffered(wrapper, step, tuning, error);
  if (tuned.status < 0) return -1;
  if (tuned.status > 0) return recover_from_failure(wrapper, step, &tuned, error);
  /* The code of an LTO object is generated, and checked, by the link. */
  if (step->input && recipe_file_is_lto(step->entry))
    return finish_lto_object(wrapper, step, &tuned, error);
  if (!tuned.output || !wrapper_checks_growth(wrapper, step->entry, step->input))
    return gcc_run_finish(&tuned);
  return check_growth(wrapper, step, tuning, &tuned, error);
}
