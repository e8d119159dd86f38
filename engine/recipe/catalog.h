/* The tables of one compiler: the phases, code generation options and IR edits that its sequences
 * are made of. Names are stable; indexes are not, and are stored only in checkpoints. */
#pragma once

#include "engine/recipe/sequence.h"

/* LLVM does not convert a heavily biased branch to a select, although the select may fold into a
 * saturation or a minimum. This option makes it behave as it does without branch weights. */
#define SPECULATE_ALWAYS "-predictable-branch-threshold=100"

typedef enum { HINTS_UNCHANGED, HINTS_DROPPED, HINTS_EVEN } BranchWeightMode;
typedef enum { SIZE_UNCHANGED, SIZE_FAST, SIZE_SMALL, SIZE_SMALLEST } SizeMode;

typedef struct {
  const char *name;
  const char *family; /* "scalar", "memory", "control", "loop", "unroll", "vector" or "size" */
  const char *passes; /* in LLVM's pipeline syntax, or a line of the GCC plugin's script */
  const char *help;

  /* LLVM only. */
  const char *options; /* in force while the passes run */
  guint unroll;        /* the unroll count for every innermost loop, or 0 */
  SizeMode size;       /* the size attribute that a pseudo-phase sets */
  BranchWeightMode hints;
} Phase;

typedef struct {
  const char *name;   /* options whose names are equal up to a '=' are mutually exclusive */
  const char *option; /* LLVM's, or a line of the GCC plugin's script */
  const char *help;

  /* LLVM only. */
  const char *feature;   /* a tuning feature of the target, which never changes the ABI */
  const char *attribute; /* a function attribute that is set to "true" */
  SizeMode size;
  BranchWeightMode hints;
  bool thumb_only; /* ignored for ARM code, on which it often crashes LLVM */
  bool latched;    /* LLVM reads the option once, when it creates a target machine */
} CodegenOption;

/* Variations of an optimization level's sequence. A compiler ignores those that it lacks. */
typedef enum : guint {
  LEVEL_AFTER_INLINING = 1 << 0,  /* only the part that follows inlining */
  LEVEL_WITHOUT_WEIGHTS = 1 << 1, /* discards the plan's branch weights */
  LEVEL_PREFER_SELECTS = 1 << 2,  /* branch weights do not prevent if-conversion */
} LevelVariation;

typedef struct {
  const char *name;  /* as --compiler and recipes spell it */
  const char *title; /* as messages spell it */
  const Phase *phases;
  guint phase_count;
  const CodegenOption *options;
  guint option_count;
  bool modifies_pipeline; /* a sequence modifies the compiler's pipeline, and does not replace it */
  guint ir_edit_kinds;    /* a bit for each supported IrEditKind */
  const char *filler_phase;    /* nearly neutral; pads a sequence up to a pinned position */
  const char *outliner_option; /* disables the machine outliner; nullptr if there is none */
  const char *no_tail_calls_option;
  const char *library_path; /* the data file of seed sequences */

  /* The sequence of `level`, such as "-Oz". `variations` is a set of LevelVariation. */
  Sequence (*get_level_sequence)(const char *level, guint variations);
} Catalog;

const Catalog *catalog_get(Compiler compiler);

/* These ignore letter case. An unknown name gives -1, and an error that names the nearest one. */
int catalog_find_compiler(const char *name, GError **error);
int catalog_find_phase(Compiler compiler, const char *name, GError **error);
int catalog_find_option(Compiler compiler, const char *name, GError **error);

/* For the table of compilers. */
Catalog llvm_make_catalog(void);
Catalog gcc_make_catalog(void);
