#include "server.h"

#include "huge_pages.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SERVER_DESCRIPTOR = 3, CHILD_CPU_SECONDS = 20 };

/* Huge pages make forks cheaper, but moving to them costs as much as several requests, and most
 * servers of a plan's trial get only a few. */
enum { HUGE_PAGES_REQUEST_COUNT = 8 };

static int peer_descriptor = SERVER_DESCRIPTOR;

void server_send(const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t sent_size = send(peer_descriptor, bytes, size, MSG_NOSIGNAL);
    if (sent_size < 0 && errno == EINTR) continue;
    if (sent_size < 0 && errno != EPIPE && errno != ECONNRESET) {
      perror("phaseview plugin: cannot write to the socket of serve mode");
      _exit(EXIT_FAILURE);
    }
    if (sent_size < 0) _exit(EXIT_SUCCESS);
    bytes += sent_size;
    size -= (size_t)sent_size;
  }
}

/* The descriptor attached to the next byte, or -1 if it has none. Exits at the end of the stream.
 */
static int receive_descriptor(void) {
  char byte;
  struct iovec vector = {&byte, 1};
  alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  struct msghdr message = {};
  message.msg_iov = &vector;
  message.msg_iovlen = 1;
  message.msg_control = control;
  message.msg_controllen = sizeof control;
  if (TEMP_FAILURE_RETRY(recvmsg(SERVER_DESCRIPTOR, &message, 0)) <= 0) _exit(EXIT_SUCCESS);
  const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  int descriptor = -1;
  if (header && header->cmsg_type == SCM_RIGHTS)
    memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return descriptor;
}

static char *read_request(void) {
  static const char terminator[] = "\nend\n";
  size_t capacity = 1024, size = 1;
  char *text = (char *)malloc(capacity);
  for (text[0] = '\n';;) {
    ssize_t read_size = TEMP_FAILURE_RETRY(read(peer_descriptor, text + size, capacity - size));
    if (read_size <= 0) server_fail_request("the request has no line 'end'");
    size += (size_t)read_size;
    char *end = (char *)memmem(text, size, terminator, strlen(terminator));
    if (end) {
      *end = '\0';
      return text;
    }
    if (size == capacity && !(text = (char *)reallocarray(text, 2, capacity))) abort();
    if (size == capacity) capacity *= 2;
  }
}

/* GCC's handlers would print a backtrace, which takes longer than many compilations. */
static void reset_signals(void) {
  static const int crash_signals[] = {SIGSEGV, SIGILL, SIGBUS, SIGABRT, SIGFPE, SIGXCPU};
  for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
    signal(crash_signals[i], SIG_DFL);
  const struct rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  signal(SIGCHLD, SIG_IGN); /* the kernel reaps the children */
}

static void set_up_child(int descriptor) {
  const struct rlimit cpu_limit = {CHILD_CPU_SECONDS, CHILD_CPU_SECONDS};
  setrlimit(RLIMIT_CPU, &cpu_limit);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(SERVER_DESCRIPTOR);
  peer_descriptor = descriptor;
  dup2(memfd_create("diagnostics", 0), STDERR_FILENO);
}

char *server_accept_request(const char *summary, size_t summary_size) {
  reset_signals();
  fflush(nullptr);
  server_send(summary, summary_size);
  for (unsigned long request_count = 0;; request_count++) {
    int descriptor = receive_descriptor();
    if (request_count == HUGE_PAGES_REQUEST_COUNT) {
      huge_pages_remap_executable();
      huge_pages_collapse_data();
    }
    if (descriptor < 0) continue;
    if (fork() == 0) {
      set_up_child(descriptor);
      return read_request();
    }
    close(descriptor);
  }
}

void server_fail_request(const char *message) {
  static char diagnostics[1 << 14];
  if (!message && pread(STDERR_FILENO, diagnostics, sizeof diagnostics - 1, 0) > 0)
    message = strstr(diagnostics, "error: ");
  if (!message) message = "the compiler reported an error";
  server_send("error ", strlen("error "));
  server_send(message, strcspn(message, "\n"));
  server_send("\n", 1);
  server_finish_request();
}

/* The kernel would close the socket only after it has freed the address space. */
void server_finish_request(void) {
  close(peer_descriptor);
  _exit(EXIT_SUCCESS);
}
