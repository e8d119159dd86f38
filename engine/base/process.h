/* Child processes that never outlive phaseview. Any thread may call these, but a child is killed
 * when the thread that started it ends. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
  const char *const *argv;        /* argv[0] is looked up on the PATH */
  const char *const *environment; /* NULL inherits ours */
  const char *directory;          /* NULL inherits ours */
  const int *descriptors;         /* become the child's 0, 1, 2...; -1 stands for /dev/null */
  int descriptor_count;           /* at least 3, at most 8 */
  void (*prepare)(void *data);    /* runs in the child before exec; system calls only */
  void *data;
} ProcessOptions;

/* Starts the child in a process group of its own, out of reach of the terminal's signals.
 * Returns -1 on failure. */
pid_t process_start(const ProcessOptions *options, GError **error);

/* Waits for the child and returns its wait status. */
int process_wait(pid_t child);

/* Such as "exited with status 2"; null if the wait status is a success. */
char *process_describe_failure(int status);

/* Terminates the process group of every child. From then on, starting or running a child fails
 * with ERROR_STOPPED. It cannot be undone, and is async-signal-safe. */
void process_cancel(void);

/* Calls process_cancel after a grace period in which a search can store its result. Only the first
 * call counts. It uses SIGALRM, and is async-signal-safe. */
void process_schedule_cancellation(void);

/* As process_cancel, but only for the current WorkScope, and only until its `is_interrupted` is
 * cleared. */
void process_interrupt(void);

/* Fails with ERROR_STOPPED after either of those. Anything computed since then is unreliable, since
 * a terminated tool looks like a failed one. */
[[nodiscard]] bool process_check_cancellation(GError **error);

/* Runs a tool to its end. `output` and `diagnostics`, if given, receive its standard output and
 * error. When it fails, the error's message is the tool's own text. */
bool process_run(const char *const *argv, const char *directory, GBytes **output,
                 char **diagnostics, GError **error);

/* Gets a socket whose other end is the tool's descriptor 3, and which is closed when it returns. */
typedef struct {
  void (*converse)(int socket, void *data);
  void *data;
} IpcHandler;

/* As process_run; `talk` may be NULL. */
bool process_run_with_ipc(const char *const *argv, const char *directory, const IpcHandler *talk,
                          GBytes **output, char **diagnostics, GError **error);
