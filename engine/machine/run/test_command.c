#include "engine/machine/run/test_command.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/process.h"
#include "engine/base/scratch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <unistd.h>

static constexpr gsize OUTPUT_TAIL_BYTES = 1000;

/* Between SIGTERM and SIGKILL, so that a debug server can release its probe. */
static constexpr double TERMINATION_SECONDS = 1;

bool test_command_check_settings(const Settings *settings, GError **error) {
  if (!settings->test) return true;
  if (!strstr(settings->test, TEST_PLACEHOLDER))
    return error_set(error, ERROR_USAGE,
                     "--test needs " TEST_PLACEHOLDER " in place of the image's path");
  return settings->link || !settings->no_run ||
         error_set(error, ERROR_USAGE, "--test needs a linked image; with --no-run, give --link");
}

char *test_command_expand(const char *command, const char *path) {
  g_autofree char *quoted_path = g_shell_quote(path);
  GString *text = g_string_new(nullptr);
  char open_quote[2] = "";
  for (const char *at = command; *at; at++) {
    if (g_str_has_prefix(at, TEST_PLACEHOLDER)) {
      g_string_append_printf(text, "%s%s%s", open_quote, quoted_path, open_quote);
      at++;
      continue;
    }
    g_string_append_c(text, *at);
    if (*at == '\\' && *open_quote != '\'' && at[1])
      g_string_append_c(text, *++at);
    else if (*at == *open_quote)
      *open_quote = 0;
    else if (!*open_quote && strchr("'\"", *at))
      *open_quote = *at;
  }
  return g_string_free(text, false);
}

/* Does not reap the child. Returns false at the timeout. */
static bool wait_for_exit(pid_t child, double timeout_seconds) {
  struct pollfd watch = {.fd = pidfd_open(child, 0), .events = POLLIN};
  int milliseconds = (int)MIN(1000 * timeout_seconds, G_MAXINT), ready_count = 0;
  while ((ready_count = poll(&watch, 1, milliseconds)) < 0 && errno == EINTR) continue;
  close(watch.fd);
  return ready_count > 0;
}

/* Also ends what the command left in the background. Returns null if the command succeeded. */
static char *finish_command(pid_t child, double timeout_seconds) {
  bool has_exited = wait_for_exit(child, timeout_seconds);
  kill(-child, SIGTERM);
  (void)wait_for_exit(child, TERMINATION_SECONDS);
  kill(-child, SIGKILL);
  int status = process_wait(child);
  if (!has_exited) return g_strdup_printf("timed out after %.3g s", timeout_seconds);
  return process_describe_failure(status);
}

static char *read_output_tail(int descriptor) {
  char tail[OUTPUT_TAIL_BYTES];
  off_t offset = MAX(lseek(descriptor, 0, SEEK_END) - (off_t)sizeof tail, 0);
  ssize_t length = pread(descriptor, tail, sizeof tail, offset);
  return g_strstrip(g_utf8_make_valid(tail, MAX(length, 0)));
}

bool test_command_run(const Settings *settings, GBytes *elf, double timeout_seconds,
                      GError **error) {
  g_autoptr(Scratch) scratch = scratch_new(error);
  if (!scratch) return false;
  g_autofree char *path = g_build_filename(scratch, "image.elf", nullptr);
  if (!file_write(path, elf, 0777, error)) return false;
  g_autofree char *script = test_command_expand(settings->test, path);
  int output = memfd_create("test", MFD_CLOEXEC);
  ProcessOptions options = {.argv = (const char *[]){"sh", "-c", script, nullptr},
                            .directory = settings->directory,
                            .descriptors = (const int[]){-1, output, output},
                            .descriptor_count = 3};
  pid_t child = process_start(&options, error);
  g_autofree char *failure = child < 0 ? nullptr : finish_command(child, timeout_seconds);
  g_autofree char *tail = read_output_tail(output);
  close(output);
  if (child < 0 || !process_check_cancellation(error)) return false;
  return !failure || error_set(error, ERROR_MISMATCH, "the command %s%s%s", failure,
                               *tail ? ". Its output ends:\n" : "", tail);
}
