/* A plan: the interprocedural decisions for one module. They are requests, and one that would be
 * wrong for the code as it is today is ignored. */
#pragma once

#include "engine/recipe/sequence.h"

typedef enum {
  DIRECTIVE_FAST,      /* the interprocedural passes treat `function` as hot */
  DIRECTIVE_INLINE,    /* inline `function` into `caller`, or into every caller */
  DIRECTIVE_NO_INLINE, /* do not inline `function` into `caller`, or into any caller */
  DIRECTIVE_EXCLUDE,   /* `function` is not tuned */
  DIRECTIVE_CONFINE,   /* `function` runs from RAM: no new calls, no tables elsewhere */
  DIRECTIVE_BRANCHES,  /* the branch weights of `function` */
  DIRECTIVE_KINDS,
} DirectiveKind;

extern const char *const directive_names[DIRECTIVE_KINDS + 1]; /* null-terminated */

typedef struct {
  DirectiveKind kind;
  const char *function; /* interned */
  const char *caller;   /* interned, or null; for DIRECTIVE_BRANCHES, the digits */
} Directive;

/* The interprocedural pipeline: an optimization level's, up to the end of its inlining. BASE_LIGHT
 * is a minimal pipeline for LLVM, and the user's own level for GCC. */
typedef enum { BASE_LIGHT, BASE_O1, BASE_O2, BASE_O3, BASE_OS, BASE_OZ, BASE_COUNT } PlanPipeline;

/* Such as "-Oz"; empty for BASE_LIGHT. */
const char *plan_get_level(PlanPipeline pipeline);

/* `otherwise` if no pipeline has that level. */
PlanPipeline plan_find_pipeline(const char *level, PlanPipeline otherwise);

typedef enum {
  PLAN_SMALL = 1 << 0, /* functions without DIRECTIVE_FAST are planned for size */
  PLAN_MERGE_GLOBALS = 1 << 1,
  PLAN_SOURCE_SMALL = 1 << 2, /* the front end defines the macros of -Os, */
  PLAN_SOURCE_FAST = 1 << 3,  /* or of -O2, and not those of the user's level */
  PLAN_SOURCES = PLAN_SOURCE_SMALL | PLAN_SOURCE_FAST,

  /* Only for LLVM. */
  PLAN_SEPARATE = 1 << 4,    /* a large function is not inlined into its only caller */
  PLAN_PROPAGATE = 1 << 5,   /* constants and dead arguments are propagated again after inlining */
  PLAN_INLINE_MORE = 1 << 6, /* the inlining threshold is somewhat above that of -Oz, */
  PLAN_INLINE_LESS = 1 << 7, /* or below it */
} PlanOption;

/* The remaining bits of a plan's options stand for the rows of gcc_plan_options. */
enum { PLAN_GCC_FIRST_BIT = 4 };
#define PLAN_GCC_OPTION(row) (1U << (PLAN_GCC_FIRST_BIT + (row)))

typedef struct {
  const char *name, *flags, *help;
} PlanOptionRow;

/* The first two rows have no flags. They are keywords of the plugin, and act at the link. */
#define PLAN_GCC_LINK_OPTIONS (PLAN_GCC_OPTION(0) | PLAN_GCC_OPTION(1))

extern const PlanOptionRow gcc_plan_options[];
extern const guint gcc_plan_option_count;

typedef struct {
  guint base;         /* PlanPipeline */
  guint options;      /* PlanOption */
  GArray *directives; /* Directive, sorted */
} Plan;

Plan *plan_new(void);
Plan *plan_copy(const Plan *plan);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* The pipeline and the options as words, such as "O2 merge-globals". The caller frees the text. */
bool plan_parse_steps(Plan *plan, Compiler compiler, const char *text, GError **error);
char *plan_steps_text(const Plan *plan, Compiler compiler);

/* The level whose macros the front end defines under these options; null for the user's level. */
const char *plan_source_level(guint options);

/* Adds a directive, replacing any that it contradicts. */
void plan_choose(Plan *plan, DirectiveKind kind, const char *function, const char *caller);

/* Whether the plan holds exactly this directive. */
bool plan_has(const Plan *plan, DirectiveKind kind, const char *function, const char *caller);

/* A function's branch weights, or null. Each outcome of each branch has a digit, which stands for
 * its count relative to the likeliest outcome's, or '-' for no weight. */
const char *plan_branches(const Plan *plan, const char *function);

enum { HINT_DIGITS_MAX = 60000 };
extern const double hint_shares[10];
char hint_digit(double share);

/* As a GVariant of type PLAN_TYPE, for the workers and for checkpoints. */
#define PLAN_TYPE "(uua(usms))"
GVariant *plan_to_variant(const Plan *plan);
Plan *plan_from_variant(GVariant *variant);
