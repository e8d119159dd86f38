/* vfork keeps the cost of a start independent of our memory; posix_spawn cannot ask for the
 * parent-death signal. */
#include "engine/base/process.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/work_scope.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTORS_MAX = 8, CHILD_COUNT_MAX = 16384 };

/* Together these stay below one second. */
enum { GRACE_MILLISECONDS = 400, TERMINATION_MILLISECONDS = 100 };

/* Signal handlers read these, so there is no lock. A free slot is 0. */
static _Atomic pid_t children[CHILD_COUNT_MAX];
static _Atomic(WorkScope *) child_scopes[CHILD_COUNT_MAX];
static atomic_bool is_cancelled;

thread_local WorkScope *current_work_scope;

static bool is_interrupted(void) {
  return current_work_scope && current_work_scope->is_interrupted;
}

static void replace_child(pid_t old_child, pid_t new_child) {
  for (guint i = 0; i < CHILD_COUNT_MAX; i++)
    if (children[i] == old_child &&
        atomic_compare_exchange_strong(&children[i], &(pid_t){old_child}, new_child)) {
      if (new_child) child_scopes[i] = current_work_scope;
      return;
    }
}

static void signal_children(int number) {
  for (guint i = 0; i < CHILD_COUNT_MAX; i++) {
    pid_t child = children[i];
    if (child) kill(-child, number);
  }
}

static bool has_running_child(void) {
  for (guint i = 0; i < CHILD_COUNT_MAX; i++) {
    pid_t child = children[i];
    siginfo_t info = {};
    if (child && waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid)
      return true;
  }
  return false;
}

/* SIGTERM comes first so that compiler drivers remove their temporary files. */
void process_cancel(void) {
  int saved_errno = errno;
  is_cancelled = true;
  setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
  signal_children(SIGTERM);
  for (int elapsed = 0; elapsed < TERMINATION_MILLISECONDS && has_running_child(); elapsed += 10)
    poll(nullptr, 0, 10);
  signal_children(SIGKILL);
  errno = saved_errno;
}

void process_interrupt(void) {
  current_work_scope->is_interrupted = true;
  for (guint i = 0; i < CHILD_COUNT_MAX; i++) {
    pid_t child = children[i];
    if (child && child_scopes[i] == current_work_scope) kill(-child, SIGKILL);
  }
}

static void handle_alarm(int number [[maybe_unused]]) { process_cancel(); }

void process_schedule_cancellation(void) {
  static atomic_bool is_scheduled;
  if (atomic_exchange(&is_scheduled, true)) return;
  struct sigaction action = {.sa_handler = handle_alarm, .sa_flags = SA_RESTART};
  struct itimerval timer = {.it_value.tv_usec = GRACE_MILLISECONDS * 1000L};
  sigaction(SIGALRM, &action, nullptr);
  setitimer(ITIMER_REAL, &timer, nullptr);
}

bool process_check_cancellation(GError **error) {
  if (is_interrupted()) return error_set(error, ERROR_STOPPED, "stopped at the time limit");
  return !is_cancelled || error_set(error, ERROR_STOPPED, "stopped by a signal");
}

static bool place_descriptors(const ProcessOptions *options) {
  int copies[DESCRIPTORS_MAX];
  for (int i = 0; i < options->descriptor_count; i++) {
    int from = options->descriptors[i];
    if (from < 0) from = open("/dev/null", O_RDWR | O_CLOEXEC);
    copies[i] = fcntl(from, F_DUPFD_CLOEXEC, DESCRIPTORS_MAX);
  }
  for (int i = 0; i < options->descriptor_count; i++)
    if (copies[i] < 0 || dup2(copies[i], i) < 0) return false;
  close_range(options->descriptor_count, ~0U, 0);
  return true;
}

/* Returns only on failure, with errno set. */
static void become_child(const ProcessOptions *options, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) return;
  setpgid(0, 0);
  if (!place_descriptors(options)) return;
  if (options->directory && chdir(options->directory) != 0) return;
  if (options->prepare) options->prepare(options->data);
  for (int number = 1; number < SIGRTMIN; number++) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(options->argv[0], (char **)options->argv,
          options->environment ? (char **)options->environment : environ);
}

pid_t process_start(const ProcessOptions *options, GError **error) {
  if (!process_check_cancellation(error)) return -1;
  pid_t parent = getpid();
  volatile int failure = 0;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // NOLINTBEGIN(*vfork,*Vfork,*unsafe-functions): the child makes system calls only
  pid_t child = vfork();
  if (child == 0) {
    become_child(options, parent);
    failure = errno;
    _exit(127);
  }
  // NOLINTEND(*vfork,*Vfork,*unsafe-functions)
  if (child < 0) failure = errno;
  if (!failure) replace_child(0, child);
  if (!failure && (is_cancelled || is_interrupted())) kill(-child, SIGKILL);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!failure) return child;
  if (child > 0) process_wait(child);
  error_set(error, ERROR_FAILED, "cannot run %s: %s", options->argv[0], g_strerror(failure));
  return -1;
}

/* The child is reaped last, so that its process group id cannot be reused while it is listed. */
int process_wait(pid_t child) {
  while (waitid(P_PID, child, &(siginfo_t){}, WEXITED | WNOWAIT) < 0 && errno == EINTR) continue;
  replace_child(child, 0);
  if (is_cancelled) kill(-child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

char *process_describe_failure(int status) {
  if (WIFSIGNALED(status)) return g_strdup_printf("was killed by signal %d", WTERMSIG(status));
  return status ? g_strdup_printf("exited with status %d", WEXITSTATUS(status)) : nullptr;
}

bool process_run(const char *const *argv, const char *directory, GBytes **output,
                 char **diagnostics, GError **error) {
  return process_run_with_ipc(argv, directory, nullptr, output, diagnostics, error);
}

bool process_run_with_ipc(const char *const *argv, const char *directory, const IpcHandler *talk,
                          GBytes **output, char **diagnostics, GError **error) {
  int ends[2] = {-1, -1};
  if (talk && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return error_set(error, ERROR_FAILED, "cannot run %s: %s", argv[0], g_strerror(errno));
  int descriptors[] = {-1, memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC),
                       ends[1]};
  ProcessOptions options = {.argv = argv,
                            .directory = directory,
                            .descriptors = descriptors,
                            .descriptor_count = talk ? 4 : 3};
  pid_t child = process_start(&options, error);
  if (talk) {
    close(ends[1]);
    talk->converse(ends[0], talk->data);
    close(ends[0]);
  }
  int status = child < 0 ? 0 : process_wait(child);
  g_autoptr(GBytes) out = file_read_descriptor(descriptors[1]);
  g_autoptr(GBytes) err = file_read_descriptor(descriptors[2]);
  close(descriptors[1]);
  close(descriptors[2]);
  if (child < 0 || !process_check_cancellation(error)) return false;

  g_autofree char *text = file_bytes_text(err);
  if (output && status == 0) *output = g_steal_pointer(&out);
  if (diagnostics) *diagnostics = g_strdup(text);
  if (status == 0) return true;
  if (*g_strchomp(text)) return error_set(error, ERROR_FAILED, "%s", text);
  g_spawn_check_wait_status(status, error);
  g_prefix_error(error, "%s: ", argv[0]);
  return false;
}
