/* The back end's choices for one function. None changes the ABI, the instruction set or a
 * floating-point result. */
#include "engine/base/error.h"
#include "engine/recipe/llvm_tables.h"

// clang-format off
const CodegenOption llvm_options[] = {
  {"code=fast", .help = "Generate code for speed, whatever the phases set", .size = SIZE_FAST},
  {"code=small", .help = "Generate code as -Os does", .size = SIZE_SMALL},
  {"code=smallest", .help = "Generate code as -Oz does", .size = SIZE_SMALLEST},
  {"hints=off", .help = "LLVM guesses which way branches go", .hints = HINTS_DROPPED},
  {"hints=even", .help = "Treats all successors of a branch, also in a loop, as equally likely", .hints = HINTS_EVEN},

  {"no-lsr", "-disable-lsr", .help = "No loop strength reduction"},
  {"lsr-instructions", "-lsr-insns-cost=true", .help = "Strength reduction saves instructions before registers"},
  {"lsr-if-better", "-lsr-drop-solution", .help = "Strength reduction only where it costs less"},
  {"lsr-limit=2", "-lsr-complexity-limit=2", .help = "Strength reduction weighs very few forms"},
  {"lsr-limit=32", "-lsr-complexity-limit=32", .help = "Strength reduction weighs few forms"},
  {"lsr-mode=plain", "-lsr-preferred-addressing-mode=none", .help = "Loops prefer plain addressing"},
  {"lsr-mode=pre", "-lsr-preferred-addressing-mode=preindexed", .help = "Loops prefer pre-indexed addressing"},
  {"lsr-mode=post", "-lsr-preferred-addressing-mode=postindexed", .help = "Loops prefer post-indexed addressing"},
  {"lsr-no-setup-cost", "-lsr-setupcost-depth-limit=0", .help = "Strength reduction ignores the code before a loop"},
  {"lsr-narrow", "-lsr-exp-narrow", .help = "Strength reduction prunes by expected registers"},

  {"no-cgp", "-disable-cgp", .help = "No preparation of the IR for instruction selection"},
  {"no-preheader-protection", "-disable-preheader-prot", .help = "Empty blocks before loops may go"},
  {"no-offset-splitting", "-cgp-split-large-offset-gep=false", .help = "Large offsets get no shared base"},
  {"no-constant-hoisting", "-disable-constant-hoisting", .help = "Large constants are not shared"},
  {"hoist-constants-early", "-consthoist-with-block-frequency=false", .help = "Shared constants are made once, however rarely used"},
  {"hoist-addresses", "-consthoist-gep", .help = "Addresses within one global share a base"},
  {"no-type-promotion", "-disable-type-promotion", .help = "Narrow arithmetic is not widened"},
  {"no-jump-tables", .help = "Compiles switch statements without jump tables", .attribute = "no-jump-tables"},
  {"table-entries=3", "-min-jump-table-entries=3", .help = "Jump tables from 3 cases on"},
  {"table-entries=8", "-min-jump-table-entries=8", .help = "Jump tables from 8 cases on"},
  {"sparse-tables", "-optsize-jump-table-density=12", .help = "Small code may use sparser jump tables"},
  {"peel-switches", "-switch-peel-threshold=30", .help = "Tests the likely case of a switch statement first"},
  {"few-jumps", "-jump-is-expensive", "Joined conditions are computed, not branched on", .latched = true},
  {"no-tail-calls", .help = "Calls never become jumps", .attribute = "disable-tail-calls"},
  {"no-shifted-operands", "-disable-shifter-op", .help = "Shifts are not folded into operands", .thumb_only = true},
  {"no-multiply-add", "-arm-use-mulops=false", "No integer multiply-accumulate", .latched = true, .thumb_only = true},
  {"no-store-merging", "-combiner-store-merging=false", .help = "Neighbouring stores are not joined"},
  {"call-for-copies", "-max-store-memcpy=1 -max-store-memset=1 -max-store-memmove=1", .help = "Short copies become calls"},
  {"literal-pools", .help = "Constants are loaded, not built by movw and movt", .feature = "+no-movt"},
  {"no-loop-alignment", .help = "Loops and the function are not padded", .feature = "-loop-align"},
  {"cheap-branches", .help = "If-conversion assumes a branch predictor", .feature = "-no-branch-predictor"},
  {"costly-branches", .help = "If-conversion assumes no branch predictor", .feature = "+no-branch-predictor"},
  {"short-it-blocks", "-arm-restrict-it", "An IT block holds one instruction", .latched = true},

  {"order=source", "-pre-RA-sched=source", .help = "Instructions are selected in source order"},
  {"order=registers", "-pre-RA-sched=list-burr", .help = "Instructions are ordered to need few registers"},
  {"order=hybrid", "-pre-RA-sched=list-hybrid", .help = "Instructions are ordered by latency and registers"},
  {"order=parallel", "-pre-RA-sched=list-ilp", .help = "Instructions are ordered for parallelism", .thumb_only = true},
  {"order-ignores-height", "-disable-sched-height -disable-sched-cycles", .help = "Selection order ignores latency"},
  {"order-two-address", "-disable-2addr-hack=false", .help = "Selection order favours two-address forms"},
  {"model=itinerary", .help = "The older scheduler orders instructions", .feature = "-use-misched"},
  {"model=machine", .help = "The newer scheduler orders instructions", .feature = "+use-misched"},
  {"scheduler=off", "-enable-misched=false", .help = "No scheduling before register allocation"},
  {"scheduler=on", "-enable-misched=true", .help = "Scheduling before register allocation"},
  {"scheduler=top-down", "-enable-misched=true -misched-prera-direction=topdown", .help = "That scheduling works from the top"},
  {"scheduler=bottom-up", "-enable-misched=true -misched-prera-direction=bottomup", .help = "That scheduling works from the bottom"},
  {"no-post-ra", "-disable-post-ra", .help = "No scheduling after register allocation"},

  {"no-machine-licm", "-disable-machine-licm", .help = "No hoisting of machine instructions"},
  {"no-late-licm", "-disable-postra-machine-licm", .help = "No hoisting after register allocation"},
  {"hoist-cheap", "-hoist-cheap-insts", .help = "Hoists even cheap machine instructions out of loops"},
  {"no-machine-cse", "-disable-machine-cse", .help = "No removal of common machine instructions"},
  {"aggressive-machine-cse", "-aggressive-machine-cse", .help = "Common machine instructions always go"},
  {"no-machine-sink", "-disable-machine-sink", .help = "No sinking of machine instructions"},
  {"no-late-sink", "-disable-postra-machine-sink", .help = "Copies do not sink after allocation"},
  {"no-sink-splitting", "-machine-sink-split=false", .help = "Sinking adds no blocks"},
  {"sink-to-avoid-spills", "-sink-insts-to-avoid-spills", .help = "Instructions sink into loops to free registers"},
  {"no-peephole", "-disable-peephole", .help = "No machine peepholes"},
  {"no-load-store-pairs", "-arm-load-store-opt=false", .help = "No load and store multiple"},
  {"no-early-pairing", "-arm-prera-ldst-opt-reorder-limit=0", .help = "Loads are not moved together before allocation"},

  {"no-edge-splitting", "-disable-phi-elim-edge-splitting", .help = "Copies never get a block of their own"},
  {"split-all-edges", "-phi-elim-split-all-critical-edges", .help = "Copies always get a block of their own"},
  {"join-global-copies=on", "-join-globalcopies=true", .help = "Copies between blocks are coalesced first"},
  {"join-global-copies=off", "-join-globalcopies=false", .help = "Copies are coalesced in block order"},
  {"join-split-edges", "-join-splitedges", .help = "Copies on split edges are coalesced first"},
  {"terminal-rule=off", "-terminal-rule=false", .help = "The coalescer defers no copy"},
  {"spill=size", "-split-spill-mode=size", .help = "Live ranges are split for size"},
  {"spill=plain", "-split-spill-mode=default", .help = "Live ranges are split without hoisting"},
  {"reverse-assignment", "-greedy-reverse-local-assignment", .help = "Short live ranges get registers in reverse order"},
  {"no-r9", .help = "r9 is left alone", .feature = "+reserve-r9"},
  {"saved-register-cost=20000", "-regalloc-csr-first-time-cost=20000", .help = "A callee-saved register costs much"},
  {"no-hint-splitting", "-split-threshold-for-reg-with-hint=0", .help = "Live ranges are not split to keep a hint"},
  {"shrink-wrap=off", "-enable-shrink-wrap=false", .help = "Registers are saved on entry"},
  {"no-copy-propagation", "-disable-copyprop", .help = "No propagation of register copies"},

  {"no-block-placement", "-disable-block-placement", .help = "Blocks stay in the IR's order"},
  {"layout=fall-through", "-enable-ext-tsp-block-placement -ext-tsp-apply-without-profile", .help = "Blocks are laid out for the most fall-throughs"},
  {"layout=short", "-enable-ext-tsp-block-placement -ext-tsp-apply-without-profile -apply-ext-tsp-for-size", .help = "Small code is laid out for the fewest jumps"},
  {"precise-rotation", "-force-precise-rotation-cost", .help = "Loops are laid out by exact branch cost"},
  {"cold-blocks-out", "-force-loop-cold-block", .help = "A loop's rare blocks are laid out after it"},
  {"no-tail-duplication", "-disable-tail-duplicate", .help = "Blocks are not copied after allocation"},
  {"duplicate-size=6", "-tail-dup-size=6", .help = "Blocks of up to 6 instructions are copied"},
  {"layout-duplication=off", "-tail-dup-placement=false", .help = "Layout copies no blocks"},
  {"layout-duplication=4", "-tail-dup-placement-threshold=4", .help = "Layout copies blocks of up to 4 instructions"},
  {"layout-duplication=12", "-tail-dup-placement-threshold=12", .help = "Layout copies blocks of up to 12 instructions"},
  {"tail-merge=off", "-enable-tail-merge=false", .help = "Common block endings are not merged"},
  {"tail-merge=1", "-tail-merge-size=1", .help = "Common endings of 1 instruction are merged"},
  {"tail-merge=2", "-tail-merge-size=2", .help = "Common endings of 2 instructions are merged"},
  {"tail-merge=6", "-tail-merge-size=6", .help = "Common endings of 6 instructions are merged"},
  {"no-branch-folding", "-disable-branch-fold", .help = "No folding of branches before layout"},
  {"no-if-simple", "-disable-ifcvt-simple -disable-ifcvt-simple-false", .help = "Early exits are not predicated"},
  {"no-if-triangle", "-disable-ifcvt-triangle -disable-ifcvt-triangle-false -disable-ifcvt-triangle-rev", .help = "An if without else is not predicated"},
  {"no-if-diamond", "-disable-ifcvt-diamond -disable-ifcvt-forked-diamond", .help = "An if with else is not predicated"},
  {"outliner=off", "-enable-machine-outliner=never", .help = "Repeated instructions stay in place"},
  {"outliner=on", "-enable-machine-outliner=always", .help = "Repeated instructions become a subroutine"},
};
// clang-format on

const guint llvm_option_count = G_N_ELEMENTS(llvm_options);
static_assert(G_N_ELEMENTS(llvm_options) <= CODEGEN_OPTIONS_MAX);

bool llvm_parse_file_options(Sequence *options, const char *text, GError **error) {
  if (!sequence_parse_options(options, text, error)) return false;
  if (loop_genes_count(options->loops) || ir_edits_count(options->ir_edits))
    return error_set(error, ERROR_FAILED, "loops' options and IR edits stand under a function");
  for (guint i = 0; i < llvm_option_count; i++)
    if (sequence_has_option(options, i) && (!llvm_options[i].option || llvm_options[i].thumb_only))
      return error_set(error, ERROR_FAILED, "the option %s is for single functions only",
                       llvm_options[i].name);
  return true;
}
