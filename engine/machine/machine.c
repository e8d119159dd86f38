/* Puts the parts together: link.c makes an image, qemu.c runs each workload, flow.c models the
 * pipeline and memory_model.c the rest. */
#include "engine/machine/machine.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/base/process.h"
#include "engine/elf/attributes.h"
#include "engine/machine/link/image.h"
#include "engine/machine/link/link.h"
#include "engine/machine/model/memory_model.h"
#include "engine/machine/model/path_graph.h"
#include "engine/machine/run/run_cache.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* Unoptimized code can take ten times the instructions of optimized code. */
enum { REFERENCE_FACTOR = 20, REFERENCE_SLACK = 1000000 };

struct Machine {
  Qemu qemu;
  Linker *linker; /* NULL if the project has no sources */
  Decoder *decoder;
  GPtrArray *ignored;
  guint64 budget;
};

/* In qemu's options, a comma is written twice. */
static char *plugin_option(void) {
  g_autofree char *path = paths_libexec("phaseview-plugin.so");
  GString *option = g_string_new(path);
  g_string_replace(option, ",", ",,", 0);
  return g_string_free(g_string_prepend(option, "file="), false);
}

Machine *machine_new(const Cpu *cpu, const Project *project, GError **error) {
  const Settings *settings = project->settings;
  g_autoptr(Machine) machine = g_new0(Machine, 1);
  Qemu *qemu = &machine->qemu;
  *qemu = (Qemu){.plugin = plugin_option(), .cpu = cpu, .cancelled = eventfd(0, EFD_CLOEXEC)};
  machine->decoder = decoder_new();
  machine->budget = settings->max_instructions ?: MACHINE_INSTRUCTIONS_DEFAULT;
  g_autofree char *release = machine_qemu_version(error);
  if (!release) return nullptr;
  qemu->plugin_api_version = qemu_get_plugin_api_version(release);
  bool ready = (qemu->program = paths_tool(TOOL_QEMU, error)) &&
               (qemu->workloads = workloads_read(settings, error)) &&
               (machine->ignored = outcome_patterns(settings->ignore, error)) &&
               (!project->sources || (machine->linker = linker_new(project, error)));
  return ready ? g_steal_pointer(&machine) : nullptr;
}

void machine_free(Machine *machine) {
  if (!machine) return;
  g_free(machine->qemu.program);
  g_free(machine->qemu.plugin);
  workloads_free(machine->qemu.workloads);
  close(machine->qemu.cancelled);
  linker_free(machine->linker);
  decoder_free(machine->decoder);
  g_clear_pointer(&machine->ignored, g_ptr_array_unref);
  g_free(machine);
}

void machine_cancel(Machine *machine) { eventfd_write(machine->qemu.cancelled, 1); }

Image *machine_link(Machine *machine, GBytes *const *objects, guint64 own_constants,
                    GError **error) {
  return linker_link(machine->linker, objects, own_constants, error);
}

static bool run_workload(Machine *machine, const Image *image, guint workload, Memory *memory,
                         RunOutcome *expected, Profile *profile, GError **error) {
  /* A candidate that is far slower than the reference is of no interest, but a stock level may be.
   */
  guint64 budget =
      expected && !memory ? expected->spent * REFERENCE_FACTOR + REFERENCE_SLACK : machine->budget;
  g_autoptr(SharedTrace) shared = shared_trace_new(image, budget, error);
  if (!shared) return false;
  if (memory) memory_configure_trace(memory, shared->trace);
  shared->trace->unaligned_faults = machine->qemu.cpu->unaligned_faults;
  /* Only baselines and results recur, and those are the runs that simulate memory. */
  bool is_cacheable = expected && memory;
  CacheKey key =
      is_cacheable ? run_cache_compute_key(&machine->qemu, image, workload, shared->trace, expected)
                   : (CacheKey){};
  const RunOutcome *cached =
      is_cacheable ? run_cache_restore(key, shared->trace, profile->outcome) : nullptr;
  const RunOutcome *run =
      cached ?: qemu_run(&machine->qemu, image, workload, shared, profile->outcome, error);
  if (!run || (expected && !outcome_compare(expected, run, machine->ignored, error))) return false;
  if (is_cacheable && !cached) run_cache_store(key, shared->trace, run);
  if (memory) memory_collect(memory, shared->trace);
  return flow_add(profile->flow, machine->decoder, image, shared->trace, error);
}

static void name_workload(const Workloads *workloads, guint workload, GError **error) {
  if (!error || !g_error_matches(*error, PV_ERROR, ERROR_MISMATCH)) return;
  g_autofree char *words = g_strjoinv(" ", workloads->arguments->pdata[workload]);
  if (*words)
    g_prefix_error(error, "the workload '%s': ", words);
  else
    g_prefix_error(error, "the workload: ");
}

/* qemu-arm runs Cortex-M code on an A-profile core, where some Armv8.1-M encodings are valid and
 * mean something else. */
static bool check_architecture(const Image *image, GError **error) {
  return image->decoded->architecture != ARCHITECTURE_V81M_MAIN ||
         error_set(error, ERROR_USAGE,
                   "qemu-arm cannot execute Armv8.1-M code; search for size with --no-run, or "
                   "compile with -mcpu=cortex-m33 and give --cpu cortex-m55");
}

/* Simulates the caches too if there is a `memory`. */
static Profile *run_all(Machine *machine, const Image *image, Memory *memory,
                        const Profile *reference, GError **error) {
  if (!check_architecture(image, error)) return nullptr;
  g_autoptr(Profile) profile = g_new0(Profile, 1);
  profile->outcome = outcome_new();
  profile->flow = flow_new(machine->qemu.cpu);
  for (guint i = 0; i < machine->qemu.workloads->arguments->len; i++) {
    RunOutcome *expected = reference ? reference->outcome->runs->pdata[i] : nullptr;
    if (run_workload(machine, image, i, memory, expected, profile, error)) continue;
    name_workload(machine->qemu.workloads, i, error);
    return nullptr;
  }
  flow_summarize(profile->flow, image, profile);
  profile->cycles = profile->pipeline_cycles;
  return g_steal_pointer(&profile);
}

Profile *machine_estimate_costs(Machine *machine, const Image *image, const Profile *reference,
                                const Cpu *const *cpus, guint count, CpuCost *costs,
                                GError **error) {
  g_assert(count <= MACHINE_CPUS_MAX);
  g_autoptr(Memory) memory = memory_new();
  memory_add_cpu(memory, machine->qemu.cpu);
  for (guint i = 0; i < count; i++) memory_add_cpu(memory, cpus[i]);
  Profile *profile = run_all(machine, image, memory, reference, error);
  if (!profile) return nullptr;
  profile->price = memory_estimate_cost(memory, profile->flow, machine->qemu.cpu);
  profile->cycles = profile->price.cycles;
  for (guint i = 0; i < count; i++) costs[i] = memory_estimate_cost(memory, profile->flow, cpus[i]);
  return profile;
}

Profile *machine_run(Machine *machine, const Image *image, RunMode mode, const Profile *reference,
                     GError **error) {
  if (mode == RUN_WHOLE)
    return machine_estimate_costs(machine, image, reference, nullptr, 0, nullptr, error);
  return run_all(machine, image, nullptr, reference, error);
}

PathGraph *machine_path_graph(Machine *machine, GBytes *object, const char *function) {
  return path_graph_new(machine->decoder, machine->qemu.cpu, object, function);
}

int profile_exit_status(const Profile *profile, guint workload) {
  return ((const RunOutcome *)profile->outcome->runs->pdata[workload])->status;
}

void profile_probe_standard_error(Profile *reference, bool probes) {
  FOR_EACH (RunOutcome, run, reference->outcome->runs) {
    if (run->standard_error_check != STDERR_VARIES)
      run->standard_error_check = probes ? STDERR_PROBING : STDERR_COMPARED;
  }
}

json_t *machine_describe_checks(const Machine *machine, const Profile *reference) {
  json_t *checks = json_array();
  for (guint i = 0; i < reference->outcome->runs->len; i++) {
    json_t *check = outcome_describe_check(reference->outcome->runs->pdata[i], machine->ignored);
    g_autofree char *arguments = g_strjoinv(" ", machine->qemu.workloads->arguments->pdata[i]);
    json_object_set_new(check, "arguments", json_string(arguments));
    json_array_append_new(checks, check);
  }
  return checks;
}

void profile_free(Profile *profile) {
  if (!profile) return;
  g_free(profile->functions);
  g_clear_pointer(&profile->calls, g_array_unref);
  outcome_free(profile->outcome);
  flow_free(profile->flow);
  g_free(profile);
}

char *machine_qemu_version(GError **error) {
  g_autofree char *program = paths_tool(TOOL_QEMU, error);
  g_autoptr(GBytes) output = nullptr;
  if (!program || !process_run((const char *[]){program, "--version", nullptr}, nullptr, &output,
                               nullptr, error))
    return nullptr;
  g_autofree char *text = file_bytes_text(output);
  const char *number = text + strcspn(text, "0123456789");
  return g_strndup(number, strspn(number, "0123456789."));
}
