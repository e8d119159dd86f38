#include "cli/learn/training.h"

#include "cli/commands.h"
#include "cli/headless.h"
#include "cli/print.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/process.h"
#include "engine/options/options.h"
#include "store/output_check.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 20000 };
static const double LINE_SECONDS = 5;

static bool enter(const char *directory, GError **error) {
  return chdir(directory) == 0 ||
         error_set(error, ERROR_FAILED, "cannot enter %s: %s", directory, g_strerror(errno));
}

static Settings *program_in(const Settings *given, const char *directory, GError **error) {
  if (!enter(directory, error)) return nullptr;
  g_autoptr(Settings) program = options_parse("train", (const char *[]){nullptr}, error);
  if (!enter(given->directory, program ? error : nullptr) || !program) return nullptr;
  g_autoptr(Settings) shared = settings_copy(given);
  shared->given &= ~option_bit(option_find("sources", nullptr));
  settings_override(program, shared);
  if (command_needs_program(program, nullptr)) return g_steal_pointer(&program);
  error_set(error, ERROR_USAGE, "no " OPTIONS_FILE " there names a program; see `phaseview init`");
  return nullptr;
}

GPtrArray *training_programs(const Settings *settings, GError **error) {
  if (!command_needs_program(settings, error)) return nullptr;
  g_autoptr(GPtrArray) programs = OWNING_ARRAY(settings_free);
  if (!settings->sources->len || !g_file_test(settings->sources->pdata[0], G_FILE_TEST_IS_DIR)) {
    g_ptr_array_add(programs, settings_copy(settings));
    return g_steal_pointer(&programs);
  }
  FOR_EACH (char, directory, settings->sources) {
    Settings *program = program_in(settings, directory, error);
    if (!program) {
      g_prefix_error(error, "%s: ", directory);
      return nullptr;
    }
    g_ptr_array_add(programs, program);
  }
  return g_steal_pointer(&programs);
}

bool training_check_model_path(const GPtrArray *programs, const char *path, GError **error) {
  FOR_EACH (Settings, program, programs) {
    Settings without_model = *program;
    without_model.model = nullptr;
    if (!output_check_project(&without_model, (const char *[]){path, nullptr}, error)) return false;
  }
  return true;
}

char *training_begin(const GPtrArray *programs, guint index) {
  Settings *program = programs->pdata[index];
  char *name = g_filename_display_basename(program->directory);
  print_progress("%s (program %u of %u)", name, index + 1, programs->len);
  /* Samples serve every objective, and only speed takes hints wherever they could matter. */
  program->weight = 0;
  g_clear_pointer(&program->algorithm, g_free);
  g_free(program->model);
  program->model = g_strdup(MODEL_NONE);
  return name;
}

typedef struct {
  guint stage; /* a hash of the last line's text */
  double time;
  Event *_Atomic ended;
} Watch;

static void show_stage(Watch *watch, const Event *event) {
  const char *text = json_text_at(event->data, "text");
  double total = json_number_at(event->data, "total");
  if (g_str_hash(text) == watch->stage && event->time < watch->time + LINE_SECONDS) return;
  watch->stage = g_str_hash(text);
  watch->time = event->time;
  if (total > 0)
    print_progress("  %s (%.0f of %.0f)", text, json_number_at(event->data, "done"), total);
  else
    print_progress("  %s", text);
}

static void take_event(Event *event, void *data) {
  Watch *watch = data;
  if (event->kind == EVENT_STAGE) show_stage(watch, event);
  if (event->kind == EVENT_ENDED)
    watch->ended = event;
  else
    event_free(event);
}

bool training_run(EngineOptions options, GError **error) {
  Watch watch = {0};
  options.sink = take_event;
  options.data = &watch;
  Engine *engine = engine_start(&options);
  while (!headless_signalled() && !watch.ended) g_usleep(POLL_MICROSECONDS);
  engine_finish(engine);
  g_autoptr(Event) ended = watch.ended;
  if (json_text_is(ended->data, "state", "stopped") || !process_check_cancellation(nullptr))
    return error_set(error, ERROR_STOPPED, "stopped; the same command goes on from here");
  return json_text_is(ended->data, "state", "finished") || session_fail_as(ended->data, error);
}
