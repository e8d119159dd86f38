/* The compiler process. LLVM's options are global, a pass can crash or hang, and a fatal error
 * exits, so all of LLVM lives here, one request at a time. A timer ends the process when a
 * request overruns its time or memory. */
#include "engine/compiler/llvm/worker/llvm.h"
#include "engine/compiler/llvm/worker/requests.h"

#include <llvm-c/ErrorHandling.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum {
  TICKS_PER_SECOND = 10,
  /* A busy machine may give a worker only a small share of a core. */
  WAITING_FACTOR = 30,
  /* A context never frees its types and metadata, so a worker past this size is replaced. */
  RESTART_MEGABYTES = 512,
  MEGABYTES_MAX = 3072,
};

static volatile long deadline, ticks_left;

static long cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec;
}

static long peak_megabytes(void) {
  struct rusage usage;
  // NOLINTNEXTLINE(*signal-handler,cert-msc54-cpp,cert-sig30-c): a plain system call
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

static long inherited_megabytes;

static void on_tick(int number [[maybe_unused]]) {
  if (cpu_seconds() > deadline || --ticks_left < 0) _exit(WORKER_OUT_OF_TIME);
  if (peak_megabytes() > MEGABYTES_MAX + inherited_megabytes) _exit(WORKER_OUT_OF_MEMORY);
}

/* Zero stops the watch. */
static void watch(long seconds) {
  deadline = cpu_seconds() + seconds;
  ticks_left = seconds * TICKS_PER_SECOND * WAITING_FACTOR;
  struct timeval tick = {.tv_usec = seconds ? G_USEC_PER_SEC / TICKS_PER_SECOND : 0};
  setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, nullptr);
}

static void on_fatal_error(const char *reason [[maybe_unused]]) { _exit(WORKER_FATAL); }

static GVariant *request_version(GVariant *body [[maybe_unused]], GError **error [[maybe_unused]]) {
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return g_variant_new_printf("%u.%u.%u", major, minor, patch);
}

static GVariant *(*const handlers[REQUEST_KINDS])(GVariant *, GError **) = {
    [REQUEST_VERSION] = request_version,
    [REQUEST_SURVEY] = request_summary,
    [REQUEST_AUDIT] = request_audit,
    [REQUEST_CONFORM] = request_conform,
    [REQUEST_PLAN] = request_plan,
    [REQUEST_COMPILE] = request_compile,
    [REQUEST_DATA] = request_data,
    [REQUEST_COUNT] = request_count,
    [REQUEST_LOOP_LINES] = request_loop_lines,
    [REQUEST_OBSTACLES] = request_obstacles,
    [REQUEST_MERGE] = request_merge,
};

static bool serve_one(void) {
  g_autoptr(GVariant) request = protocol_receive(WORKER_SOCKET, REQUEST_TYPE);
  if (!request) return false;
  guint kind = 0, seconds = 0;
  g_autoptr(GVariant) body = nullptr;
  g_variant_get(request, REQUEST_TYPE, &kind, &seconds, &body);

  g_autoptr(GError) error = nullptr;
  watch(seconds);
  GVariant *answer = handlers[kind](body, &error);
  watch(0);
  g_autofree char *message = error ? g_utf8_make_valid(error->message, -1) : nullptr;
  bool needs_restart = peak_megabytes() > RESTART_MEGABYTES + inherited_megabytes;
  return protocol_send(WORKER_SOCKET, g_variant_new(REPLY_TYPE, message, needs_restart,
                                                    answer ? answer : g_variant_new("()")));
}

int main(void) {
  /* The kernel starts the peak from that of the process which started this one. */
  inherited_megabytes = peak_megabytes();
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, nullptr);
  LLVMInstallFatalErrorHandler(on_fatal_error);
  llvm_start();
  while (serve_one()) continue;
  _exit(0);
}
