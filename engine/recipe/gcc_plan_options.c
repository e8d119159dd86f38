/* GCC's options that act before or during the interprocedural passes, and therefore on a whole
 * module. A row's index is stored in checkpoints. */
#include "engine/recipe/plan.h"

const PlanOptionRow gcc_plan_options[] = {
    {"share-pools", "", "Under LTO, neighbouring functions share their literal pools"},
    {"merge-variables", "",
     "Under LTO, writable variables share section anchors despite -fdata-sections"},
    {"no-ipa-cp", "-fno-ipa-cp", "Constants are not propagated into callees"},
    {"no-ipa-sra", "-fno-ipa-sra", "Parameters are not removed or split"},
    {"no-ipa-vrp", "-fno-ipa-vrp -fno-ipa-bit-cp", "Value ranges are not propagated into callees"},
    {"no-partial-inlining", "-fno-partial-inlining", "Functions are not split to inline a part"},
    {"no-inline-small", "-fno-inline-small-functions", "Small functions are not inlined unasked"},
    {"no-inline-called-once", "-fno-inline-functions-called-once",
     "A function with one caller is not inlined for that reason"},
    {"no-early-inlining", "-fno-early-inlining", "Only the interprocedural inliner inlines"},
    {"no-switch-conversion", "-fno-tree-switch-conversion", "No switch becomes a table of values"},
    {"no-early-sra", "-fdisable-tree-esra", "Aggregates stay whole until after inlining"},
    {"no-early-threading", "-fdisable-tree-ethread", "No jumps are threaded before inlining"},
    {"no-early-vrp", "-fdisable-tree-evrp", "No value ranges are propagated before inlining"},
    {"no-section-anchors", "-fno-section-anchors", "Each variable is addressed by its own symbol"},
    {"conserve-stack", "-fconserve-stack", "Inlining does not enlarge stack frames much"},
    {"inline-more",
     "--param=max-inline-insns-auto=120 --param=max-inline-insns-single=400 "
     "--param=inline-unit-growth=200",
     "The inliner's limits for speed are several times higher"},
    {"costly-calls", "--param=uninlined-function-insns=6",
     "The inliner assumes a larger prologue and epilogue"},
};

const guint gcc_plan_option_count = G_N_ELEMENTS(gcc_plan_options);
static_assert(G_N_ELEMENTS(gcc_plan_options) <= 32 - PLAN_GCC_FIRST_BIT);
