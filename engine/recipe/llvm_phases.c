/* The phase table, and the baseline pipelines written in its names.
 *
 * Only passes that LLVM's own pipelines run belong here. Its experimental ones have public
 * wrong-code reports and gained nothing more, and code that the workload never runs has no
 * check. No phase may reorder floating-point arithmetic. */
#include "engine/recipe/llvm_tables.h"

#define COMBINE "instcombine<no-verify-fixpoint>"
#define LATE_CFG "forward-switch-cond;switch-range-to-icmp;switch-to-arithmetic;no-keep-loops"

// clang-format off
const Phase llvm_phases[] = {
  {"speed", "size", nullptr, "Makes later phases and code generation optimize for speed", .size = SIZE_FAST},
  {"optsize", "size", nullptr, "Makes later phases and code generation optimize for size, as -Os does", .size = SIZE_SMALL},
  {"minsize", "size", nullptr, "Makes later phases and code generation minimize size, as -Oz does", .size = SIZE_SMALLEST},
  {"drop-hints", "size", nullptr, "Drops the measured branch weights, so later phases estimate them", .hints = HINTS_DROPPED},

  {"instcombine", "scalar", COMBINE, .help = "Combines and folds instructions"},
  {"instcombine-in-place", "scalar", COMBINE, "Combines instructions without sinking them", .options = "-instcombine-code-sinking=0"},
  {"aggressive-instcombine", "scalar", "aggressive-instcombine", .help = "Combines larger patterns: rotates, joined loads, narrowing"},
  {"instsimplify", "scalar", "instsimplify", .help = "Folds instructions without making new ones"},
  {"early-cse", "scalar", "early-cse", .help = "Removes plain common subexpressions"},
  {"early-cse-memssa", "scalar", "early-cse<memssa>", .help = "Removes common subexpressions and repeated loads"},
  {"gvn", "scalar", "gvn", .help = "Global value numbering: removes full and partial redundancy"},
  {"gvn-no-pre", "scalar", "gvn<no-pre;no-load-pre>", .help = "Global value numbering without partial redundancy elimination"},
  {"gvn-no-load-pre", "scalar", "gvn<no-load-pre>", .help = "Global value numbering without partial redundancy elimination of loads"},
  {"gvn-no-loads", "scalar", "gvn<no-memdep>", .help = "Global value numbering without load elimination"},
  {"sccp", "scalar", "sccp", .help = "Propagates constants along feasible paths"},
  {"cvp", "scalar", "correlated-propagation", .help = "Uses the value ranges that branches imply"},
  {"constraints", "scalar", "constraint-elimination", .help = "Removes comparisons that earlier ones decide"},
  {"reassociate", "scalar", "reassociate", .help = "Reorders integer sums and products"},
  {"adce", "scalar", "adce", .help = "Removes dead code and dead branches"},
  {"bdce", "scalar", "bdce", .help = "Removes code whose bits are never used"},
  {"float2int", "scalar", "float2int", .help = "Does exact floating-point arithmetic in integers"},
  {"div-rem-pairs", "scalar", "div-rem-pairs", .help = "Shares a division with its remainder"},
  {"drop-assumes", "scalar", "drop-unnecessary-assumes", .help = "Drops assumptions that nothing can use"},

  {"sroa", "memory", "sroa<modify-cfg>", .help = "Splits local aggregates into registers"},
  {"mem2reg", "memory", "mem2reg", .help = "Moves scalar locals into registers"},
  {"dse", "memory", "dse", .help = "Removes stores that are never read"},
  {"memcpyopt", "memory", "memcpyopt", .help = "Forms and removes memcpy and memset calls"},
  {"mldst-motion", "memory", "mldst-motion", .help = "Merges the stores on both sides of a branch"},
  {"mldst-motion-split", "memory", "mldst-motion<split-footer-bb>", .help = "Merges the stores on both sides of a branch, splitting an edge if necessary"},
  {"infer-alignment", "memory", "infer-alignment,alignment-from-assumptions", .help = "Raises the known alignment of loads and stores"},

  {"simplifycfg", "control", "simplifycfg<switch-range-to-icmp>", .help = "Merges blocks, chains branches, drops unreachable code"},
  {"simplifycfg-plain", "control", "simplifycfg<no-speculate-blocks;bonus-inst-threshold=0>", "Simplifies the CFG without speculating instructions", .options = "-two-entry-phi-node-folding-threshold=0 -phi-node-folding-threshold=0"},
  {"simplifycfg-selects", "control", "simplifycfg<bonus-inst-threshold=4>", "Simplifies the CFG with a raised threshold for turning branches into selects", .options = "-two-entry-phi-node-folding-threshold=12 -phi-node-folding-threshold=6"},
  {"simplifycfg-unhinted", "control", "simplifycfg," COMBINE ",simplifycfg", "Turns small branches into selects, whatever their branch weights", .options = SPECULATE_ALWAYS},
  {"simplifycfg-hoist", "control", "simplifycfg<hoist-common-insts>", .help = "Hoists common instructions out of both sides of a branch"},
  {"simplifycfg-sink", "control", "simplifycfg<sink-common-insts>", .help = "Sinks common instructions into the block where branches join"},
  {"simplifycfg-merge", "control", "simplifycfg<switch-range-to-icmp;switch-to-arithmetic;hoist-common-insts;sink-common-insts>", .help = "Hoists and sinks instructions that both sides of a branch have"},
  {"simplifycfg-late", "control", "simplifycfg<" LATE_CFG ";switch-to-lookup;hoist-common-insts;sink-common-insts>", .help = "Simplifies the CFG, turns switch statements into lookup tables, and drops canonical loop form"},
  {"simplifycfg-no-tables", "control", "simplifycfg<" LATE_CFG ">", .help = "Simplifies the CFG and drops canonical loop form, without lookup tables"},
  {"simplifycfg-final", "control", "simplifycfg<switch-range-to-icmp;switch-to-arithmetic;hoist-loads-stores-with-cond-faulting;speculate-unpredictables>", .help = "Simplifies the CFG as the last step of clang's pipelines does"},
  {"jump-threading", "control", "jump-threading", .help = "Copies blocks so that a known branch is skipped"},
  {"jump-threading-small", "control", "jump-threading", "Threads jumps only where nothing is copied", .options = "-jump-threading-threshold=0"},
  {"jump-threading-large", "control", "jump-threading", "Threads jumps, with a raised limit on the size of copied blocks", .options = "-jump-threading-threshold=24"},
  {"tailcallelim", "control", "tailcallelim", .help = "Marks tail calls and turns tail recursion into loops"},
  {"callsite-splitting", "control", "callsite-splitting", .help = "Copies a call to where its arguments are known"},
  {"libcalls-shrinkwrap", "control", "libcalls-shrinkwrap", .help = "Calls a maths function only when it would set errno"},
  {"speculate", "control", "speculative-execution", .help = "Hoists cheap instructions above their branch"},

  {"licm", "loop", "loop-mssa(licm<allowspeculation>)", .help = "Hoists loop-invariant code and promotes memory to registers"},
  {"licm-safe", "loop", "loop-mssa(licm<no-allowspeculation>)", .help = "Hoists loop-invariant code without speculating it"},
  {"licm-no-promotion", "loop", "loop-mssa(licm<allowspeculation>)", "Hoists loop-invariant code, but leaves stores in the loop", .options = "-disable-licm-promotion"},
  {"loop-rotate", "loop", "loop(loop-rotate<header-duplication>)", .help = "Copies a loop's test so that it ends the loop"},
  {"loop-rotate-large", "loop", "loop(loop-rotate<header-duplication>)", "Rotates loops, with a raised limit on the size of the copied header", .options = "-rotation-max-header-size=64"},
  {"loop-rotate-small", "loop", "loop(loop-rotate<no-header-duplication>)", .help = "Rotates a loop only where nothing is copied"},
  {"loop-simplify", "loop", "loop(loop-instsimplify,loop-simplifycfg)", .help = "Puts loops into canonical form and simplifies them"},
  {"indvars", "loop", "loop(indvars)", .help = "Simplifies induction variables and exit tests"},
  {"indvars-keep-tests", "loop", "loop(indvars)", "Simplifies induction variables, but not exit tests", .options = "-disable-lftr -replexitval=never"},
  {"indvars-exit-values", "loop", "loop(indvars)", "Simplifies induction variables and computes every exit value after the loop", .options = "-replexitval=always"},
  {"loop-idiom", "loop", "loop(loop-idiom)", .help = "Turns loops into memset, memcpy and bit counts"},
  {"loop-deletion", "loop", "loop(loop-deletion)", .help = "Removes loops that do nothing"},
  {"unswitch", "loop", "loop-mssa(simple-loop-unswitch<no-nontrivial;trivial>)", .help = "Moves invariant exits out of loops"},
  {"unswitch-copy", "loop", "loop-mssa(simple-loop-unswitch<nontrivial;trivial>)", .help = "Copies a loop for each side of an invariant test"},
  {"loop-sink", "loop", "loop-sink", .help = "Sinks hoisted code back into a loop's rare blocks"},
  {"loop-load-elim", "loop", "loop-load-elim", .help = "Forwards a store to the next iteration's load"},
  {"loop-distribute", "loop", "loop-distribute", .help = "Distributes the loops whose metadata requests it"},

  {"unroll", "unroll", "loop-unroll<O2>", .help = "Unrolls as -O2 does"},
  {"unroll-more", "unroll", "loop-unroll<O3>", .help = "Unrolls as -O3 does"},
  {"unroll-asked", "unroll", "loop-unroll<O2;no-partial;no-runtime;no-peeling;no-upperbound;full-unroll-max=0>", .help = "Unrolls only the loops whose metadata requests it"},
  {"unroll-full", "unroll", "loop(loop-unroll-full)", .help = "Fully unrolls short counted loops"},
  {"unroll-full-small", "unroll", "loop(loop-unroll-full)", "Fully unrolls only very short counted loops", .options = "-unroll-threshold=40 -unroll-optsize-threshold=20"},
  {"unroll-full-large", "unroll", "loop(loop-unroll-full)", "Fully unrolls counted loops, with a raised size threshold", .options = "-unroll-threshold=1200 -unroll-optsize-threshold=400"},
  {"unroll2", "unroll", "loop-unroll<O2;no-peeling>", "Unrolls innermost loops twice", .unroll = 2},
  {"unroll3", "unroll", "loop-unroll<O2;no-peeling>", "Unrolls innermost loops three times", .unroll = 3},
  {"unroll4", "unroll", "loop-unroll<O2;no-peeling>", "Unrolls innermost loops four times", .unroll = 4},
  {"unroll8", "unroll", "loop-unroll<O2;no-peeling>", "Unrolls innermost loops eight times", .unroll = 8},
  {"unroll16", "unroll", "loop-unroll<O2;no-peeling>", "Unrolls innermost loops sixteen times", .unroll = 16},

  {"vectorize", "vector", "inject-tli-mappings,loop-vectorize", .help = "Vectorizes and interleaves loops"},
  {"slp", "vector", "slp-vectorizer", .help = "Vectorizes straight-line code"},
  {"vector-combine", "vector", "vector-combine", .help = "Simplifies vector operations"},
};
// clang-format on
const guint llvm_phase_count = G_N_ELEMENTS(llvm_phases);
static_assert(G_N_ELEMENTS(llvm_phases) <= G_MAXUINT8);

/* Each step names the levels that run it, by their last letter. */
typedef struct {
  const char *levels, *phases;
} Step;

static const Step early_steps[] = {
    {"123sz", "sroa early-cse-memssa"},
    {"23sz", "jump-threading cvp"},
    {"123sz", "simplifycfg instcombine"},
    {"23sz", "aggressive-instcombine"},
    {"123", "libcalls-shrinkwrap"},
    {"23sz", "tailcallelim"},
    {"123sz", "simplifycfg reassociate"},
    {"23sz", "constraints"},
    {"123sz", "loop-simplify licm-safe"},
    {"123s", "loop-rotate"},
    {"z", "loop-rotate-small"},
    {"123sz", "licm unswitch"},
    {"3", "unswitch-copy"},
    {"123sz", "simplifycfg instcombine loop-idiom indvars loop-deletion unroll-full sroa"},
    {"23sz", "vector-combine mldst-motion gvn"},
    {"123sz", "sccp bdce instcombine"},
    {"23sz", "jump-threading cvp"},
    {"123sz", "adce memcpyopt"},
    {"23sz", "dse licm simplifycfg-merge instcombine"},
    {nullptr, nullptr},
};

static const Step late_steps[] = {
    {"123sz", "drop-assumes float2int"},
    {"123s", "loop-rotate"},
    {"z", "loop-rotate-small"},
    {"123sz", "loop-deletion loop-distribute"},
    {"23s", "vectorize"},
    {"123sz", "infer-alignment loop-load-elim instcombine simplifycfg-late"},
    {"23sz", "slp"},
    {"123sz", "vector-combine instcombine"},
    {"2sz", "unroll"},
    {"3", "unroll-more"},
    {"123sz", "sroa infer-alignment instcombine licm loop-sink instsimplify div-rem-pairs"},
    {"123sz", "tailcallelim simplifycfg-final"},
    {nullptr, nullptr},
};

static void append_steps(Sequence *sequence, const Step *steps, char level) {
  for (; steps->levels; steps++)
    if (strchr(steps->levels, level)) sequence_parse_phases(sequence, steps->phases, nullptr);
}

static Sequence baseline_pipeline(const char *level, bool whole) {
  char letter = strlen(level) == 3 && strchr("13sz", level[2]) ? level[2] : '2';
  Sequence sequence = {0};
  if (letter == 'z' || letter == 's')
    sequence_parse_phases(&sequence, letter == 'z' ? "minsize" : "optsize", nullptr);
  else
    sequence_parse_phases(&sequence, "speed", nullptr);
  if (whole) append_steps(&sequence, early_steps, letter);
  append_steps(&sequence, late_steps, letter);
  return sequence;
}

Sequence llvm_level_sequence(const char *level) { return baseline_pipeline(level, true); }

Sequence llvm_level_sequence_late(const char *level) { return baseline_pipeline(level, false); }

static Sequence get_level_sequence(const char *level, guint variations) {
  Sequence sequence = baseline_pipeline(level, !(variations & LEVEL_AFTER_INLINING));
  if (variations & LEVEL_PREFER_SELECTS)
    sequence_insert(&sequence, 1, llvm_phase_find("simplifycfg-unhinted", nullptr));
  if (variations & LEVEL_WITHOUT_WEIGHTS)
    sequence_insert(&sequence, 0, llvm_phase_find("drop-hints", nullptr));
  return sequence;
}

Catalog llvm_make_catalog(void) {
  return (Catalog){.name = "llvm",
                   .title = "LLVM",
                   .phases = llvm_phases,
                   .phase_count = llvm_phase_count,
                   .options = llvm_options,
                   .option_count = llvm_option_count,
                   .ir_edit_kinds = (1U << IR_EDIT_KINDS) - 2,
                   .filler_phase = "adce",
                   .outliner_option = "outliner=off",
                   .no_tail_calls_option = "no-tail-calls",
                   .library_path = "models/library.recipe",
                   .get_level_sequence = get_level_sequence};
}
