/* Links programs, runs them under qemu and prices what they did. Once a machine is made, any
 * number of threads may link and run on it at once. */
#pragma once

#include "engine/project/project.h"

typedef struct Cpu Cpu;
typedef struct Machine Machine;

/* `name` is a shipped CPU or a description file; `overrides` are NAME=VALUE, or NULL. */
Cpu *cpu_load(const char *name, const GPtrArray *overrides, GError **error);

/* A shipped CPU or, for any other ARM core's name, a target without timings, on which nothing may
 * run. Never reads a file that `name` gives. Returns nullptr for other names. */
Cpu *cpu_load_for_compiling(const char *name);

/* The CPU that the settings name or imply. Under --no-run it needs no description. */
[[nodiscard]] Cpu *cpu_load_for_project(const Settings *settings, GError **error);

const Target *cpu_target(const Cpu *cpu);
void cpu_free(Cpu *cpu);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cpu, cpu_free)

/* The value of a numeric field, such as "icache.size". */
guint cpu_number(const Cpu *cpu, const char *name);

/* The shipped CPUs, sorted. The caller frees them. */
GStrv cpu_names(void);

/* A function of the user's that the link kept. Aliases stand once, under any of their names. */
typedef struct {
  char *name;
  guint source; /* index in the project */
  guint32 address, bytes;
} ImageFunction;

typedef struct Image {
  GBytes *elf;
  json_t *map;               /* from link_map_make_record; null unless the machine linked it */
  GArray *functions;         /* ImageFunction, by address */
  guint64 flash;             /* the whole image's */
  guint64 *code;             /* for each source: flash that its kept code takes */
  guint64 *constants;        /* and its kept constants, tables and initialized data */
  guint64 bytes;             /* all of both, less the program's own constants */
  GStrv sources;             /* their names; one empty name if another linker made the image */
  char *cpu;                 /* the shipped CPU that suits it best */
  struct ImageCode *decoded; /* private to the machine */
} Image;

/* Any static ARM program that has its symbols. */
Image *image_read(GBytes *file, GError **error);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* A copy to write other code into, and to run. It tells nothing of bytes or sources. */
Image *image_copy(const Image *image);

/* Where the copy holds the code at this address, or NULL. */
guint8 *image_code_bytes(Image *copy, guint32 address);
void image_resize_function(Image *copy, guint function, guint32 bytes);

typedef struct {
  /* Of the pipeline, with the library time charged to this function. Where the core predicts
   * branches, also those that it would miss in any layout. */
  guint64 cycles;
  guint64 calls; /* times entered */
  /* What its branch targets that straddle two words add beyond `cycles`, if it starts at a word and
   * if it starts in the middle of one. */
  guint64 misalignment_cycles[2];
} FunctionCost;

/* Code that is not aligned to a word may come to lie either way. */
static inline double estimate_misalignment_cycles(const guint64 misalignment_cycles[2],
                                                  bool aligned) {
  return (double)(misalignment_cycles[0] + misalignment_cycles[!aligned]) / 2;
}

typedef struct {
  guint caller, callee; /* indexes in the image's functions */
  guint64 count;
} CallCount;

/* The features of Dubach et al. (2009), Table 1: misses for each access, the rest for each cycle.
 */
typedef enum {
  COUNTER_INSTRUCTIONS,
  COUNTER_DECODER,
  COUNTER_REGISTERS,
  COUNTER_PREDICTOR,
  COUNTER_ICACHE_ACCESSES,
  COUNTER_ICACHE_MISSES,
  COUNTER_DCACHE_ACCESSES,
  COUNTER_DCACHE_MISSES,
  COUNTER_ALU,
  COUNTER_MAC,
  COUNTER_SHIFTER,
  COUNTER_COUNT,
} Counter;

extern const char *const counter_names[COUNTER_COUNT];

typedef enum { STALL_FETCH, STALL_DATA, STALL_BRANCH, STALL_COUNT } Stall;

/* What the workloads cost on one CPU, with caches and branch prediction. */
typedef struct {
  guint64 cycles; /* the pipeline's and the stalls */
  guint64 stalls[STALL_COUNT];
  double seconds;
  double counters[COUNTER_COUNT];
} CpuCost;

/* What all the workloads did. */
typedef struct Profile {
  guint64 cycles; /* everything that the run's mode models, start-up code included */
  guint64 pipeline_cycles;
  guint64 instructions;
  FunctionCost *functions; /* parallel to the image's functions */
  GArray *calls;           /* CallCount: between the user's functions, tail calls included */
  CpuCost price;           /* under RUN_WHOLE */
  struct Outcome *outcome; /* private to the machine: exit status, output and files */
  struct Flow *flow;       /* private too: the path that the program took */
} Profile;

int profile_exit_status(const Profile *profile, guint workload);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

typedef enum {
  RUN_PIPELINE, /* fast; adds up function by function, whatever the layout */
  RUN_WHOLE,    /* also caches, branch prediction and the faults of the real core */
} RunMode;

/* Checks the tools and reads the workloads' inputs. Both arguments must outlive the machine.
 * One that only runs images needs nothing of the project but its settings. */
Machine *machine_new(const Cpu *cpu, const Project *project, GError **error);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

/* Ends the runs under way, and fails later ones, with ERROR_STOPPED. Any thread may call it. */
void machine_cancel(Machine *machine);

/* Links one object for each source (NULL where it is not in the workload), dropping unused
 * sections. `own_constants` is the amount that `bytes` leaves out; the image records it, so
 * that `measure` gives the figure of the search. */
Image *machine_link(Machine *machine, GBytes *const *objects, guint64 own_constants,
                    GError **error);

enum { MACHINE_INSTRUCTIONS_DEFAULT = 2000000000 }; /* that one run may take */

/* Runs every workload. A crash or an overrun limit is an ERROR_MISMATCH. With a `reference`, so
 * is any other outcome than its own (the message shows the first line that differs) and, under
 * RUN_PIPELINE, a run that takes many times its instructions. */
Profile *machine_run(Machine *machine, const Image *image, RunMode mode, const Profile *reference,
                     GError **error);

/* While `probes`, as at first, a run whose standard error differs from the reference's passes.
 * Otherwise it fails, unless an earlier run of that workload differed too. No run may be in
 * progress. */
void profile_probe_standard_error(Profile *reference, bool probes);

/* What comparing with `reference` verifies, for each workload: see `verification` in
 * docs/events.md. */
json_t *machine_describe_checks(const Machine *machine, const Profile *reference);

/* Bytes of a function's instructions, without its literal pools and jump tables. */
typedef struct {
  guint32 instruction_bytes, executed_bytes;
} Coverage;

/* An array parallel to the image's functions, which the caller frees. */
Coverage *profile_measure_coverage(const Profile *profile, const Image *image);

enum { MACHINE_CPUS_MAX = 500 };

/* As machine_run under RUN_WHOLE, and the same run also fills `costs` for each of `cpus`. */
Profile *machine_estimate_costs(Machine *machine, const Image *image, const Profile *reference,
                                const Cpu *const *cpus, guint count, CpuCost *costs,
                                GError **error);

/* As path_graph_new. */
struct PathGraph *machine_path_graph(Machine *machine, GBytes *object, const char *function);

/* One function's instructions, as an array of {"text", "count", "cycles", "offset"}. The CPU
 * must still exist. Without a profile, the counts are 0. */
json_t *profile_listing(const Profile *profile, const Image *image, guint function);

/* "7.2.22". The caller frees it. */
char *machine_qemu_version(GError **error);
