/* The data that a backend produces, from a module's summary to its final object. All of it is
 * immutable once it is returned, so any thread may read it. */
#pragma once

#include "engine/elf/object.h"
#include "engine/project/module.h"
#include "engine/recipe/catalog.h"

typedef struct {
  const char *name; /* interned */
  guint instructions;
  gboolean local;
  const Source *source;       /* nullptr: the module's first */
  const char *untuned_reason; /* interned: the hazard that the backend found in it; or nullptr */
  const char *section;        /* interned: the one that the source names, if the backend tells */
  gboolean is_always_inlined; /* a plan that excludes it fails */
} SummaryFunction;

typedef struct {
  guint caller, callee; /* indexes of functions */
  gboolean open;        /* a plan may decide whether the call is inlined */
} SummaryCall;

/* The functions and direct calls of a module before any plan is applied. */
typedef struct {
  GArray *functions; /* SummaryFunction */
  GArray *calls;     /* SummaryCall */
  gboolean debug_info;
  guint instructions; /* with every `always_inline` function inlined */
} ModuleSummary;

ModuleSummary *module_summary_new_empty(void);
void module_summary_free(ModuleSummary *summary);

/* The front end's output for one module. */
typedef struct {
  const Module *module;
  GBytes *contents; /* changes whenever the code does; for LLVM, the bitcode */
  ModuleSummary *summary;
  GHashTable *owners; /* under LLVM's LTO: a symbol -> the index of its source in the module */
} ModuleInput;

void module_input_free(ModuleInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleInput, module_input_free)

/* Classes of instruction. MIX_LOOPED counts every instruction of an innermost loop. */
typedef enum {
  MIX_LOADS,
  MIX_STORES,
  MIX_CALLS,
  MIX_MULTIPLIES,
  MIX_FLOATS,
  MIX_BRANCHES,
  MIX_SELECTS,
  MIX_PHIS,
  MIX_LOOPED,
  MIX_KINDS,
} MixKind;

typedef enum {
  FUNCTION_MODULE_FIXED = 1 << 0,    /* is compiled only with the baseline's sequence */
  FUNCTION_MODULE_CONFINED = 1 << 1, /* must gain no call and no table */
  FUNCTION_MODULE_VECTORS = 1 << 2,  /* its core has vector registers */
} FunctionModuleFlag;

/* One function after the interprocedural passes, which can be compiled alone. Reference counted. */
typedef struct {
  char *symbol;         /* in the function's own object */
  char *name;           /* in the final object */
  const Source *source; /* nullptr: the module's first */
  guint64 hash;         /* equal hashes give equal code for equal sequences */
  GBytes *bitcode;      /* LLVM only */
  guint instructions;
  GArray *loops;  /* LoopInfo */
  guint flags;    /* FunctionModuleFlag */
  GStrv declared; /* the symbols that its IR refers to */
  GStrv aliases;
  guint32 mix[MIX_KINDS];
} FunctionModule;

FunctionModule *function_module_ref(FunctionModule *function);
void function_module_unref(FunctionModule *function);

/* Whether every one of `options` could apply to `loop`, which is one of the function's. */
bool function_module_loop_takes(const FunctionModule *function, const LoopInfo *loop,
                                LoopOptions options);

/* A module under one plan, split into its functions and its data. Reference counted. */
typedef struct {
  GPtrArray *function_modules;
  GBytes *data;            /* private to the backend */
  GStrv named_by_assembly; /* statics whose symbols have no suffix */
} SplitModule;

SplitModule *split_module_ref(SplitModule *split);
void split_module_unref(SplitModule *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitModule, split_module_unref)

typedef enum {
  OUTPUT_REMEMBER = 1 << 0, /* caches the function and each phase's result for later requests */
  OUTPUT_ASSEMBLY = 1 << 1,
  OUTPUT_IR = 1 << 2,
  OUTPUT_DATA_SECTIONS = 1 << 3,
  OUTPUT_LOOP_LINES = 1 << 4, /* the same code, with a line table that identifies each loop */
  OUTPUT_FORGET = 1 << 5,     /* with OUTPUT_REMEMBER: cached results are not used */
} OutputFlag;

/* Under OUTPUT_LOOP_LINES, the line of code outside any loop. The function's loops follow it. */
enum { LINE_OUTSIDE_LOOPS = 1 };

/* One function, compiled with one sequence. */
typedef struct {
  GBytes *output;
  GBytes *assembly; /* under OUTPUT_ASSEMBLY: the same code as text */
  ObjectCode *code;
  guint stack;
  guint8 active[SEQUENCE_MAX]; /* under OUTPUT_REMEMBER: whether each phase changed the IR */
  char *ir;                    /* under OUTPUT_IR */
} Compiled;

void compiled_free(Compiled *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Compiled, compiled_free)

/* Fails if a FUNCTION_MODULE_CONFINED function's code has a table or a reference that its IR lacks.
 */
[[nodiscard]] bool compiled_check_references(const Compiled *compiled,
                                             const FunctionModule *function, GError **error);

/* The part of that check that concerns tables. */
[[nodiscard]] bool compiled_check_tables(const Compiled *compiled, const FunctionModule *function,
                                         GError **error);

/* A whole module's object. */
typedef struct {
  GBytes *output;
  GHashTable *frames;  /* function name -> stack bytes (GUINT_TO_POINTER) */
  GPtrArray *warnings; /* one for each function that fell back to the baseline's sequence */
  GBytes *assembly;    /* of `output`, where the backend has it at no cost; or nullptr */
} Emitted;

/* An object that is merged from several sources may have several static functions of one name. Its
 * `frames` also has them under this key, which the caller frees. */
static inline char *format_static_frame_key(const char *path, const char *function) {
  const char *slash = strrchr(path, '/');
  return g_strconcat(slash ? slash + 1 : path, ":", function, nullptr);
}

/* Takes over both arguments. A null `frames` stands for an empty table. */
Emitted *emitted_new(GBytes *output, GHashTable *frames);
void emitted_free(Emitted *emitted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Emitted, emitted_free)

typedef struct {
  const char *name; /* interned; several sources of a module may have a function of this name */
  guint instructions;
  guint first_counter;    /* of its first outcome; the others follow it */
  GArray *outcome_counts; /* guint32, for each branch */
} CountedFunction;

/* A build of a module that counts its branches. The outcome with counter n calls the function whose
 * name is COUNTER_PREFIX followed by n. */
typedef struct {
  GBytes *object;
  GArray *functions; /* CountedFunction */
} Counting;

#define COUNTER_PREFIX "phaseview.count."

/* Takes over `object`. */
Counting *counting_new_empty(GBytes *object);

/* Returns the function's `outcome_counts`, for the caller to fill. */
GArray *counting_add_function(Counting *counting, const char *name, guint instructions,
                              guint first_counter);
void counting_free(Counting *counting);

typedef struct {
  LoopName name;    /* with the function that the loop was inlined from */
  const char *file; /* interned */
  guint line;
} LoopLocation;

/* One of the function's loops: `name`, `depth`, its `options` in the sequence, and `file` and
 * `line` if `locations`, which may be null, has them. */
json_t *loop_to_json(const FunctionModule *function, const LoopInfo *loop, const GArray *locations,
                     const Sequence *sequence);
