/* The GCC plugin: it applies a script inside the user's own cc1, cc1plus or lto1. script.h has the
 * interface. It registers no pass, so that pass numbers and dumps stay GCC's own; it acts when GCC
 * evaluates the gate of a known pass. It uses what GCC 12 to 16 share, and no front end's symbols.
 *
 * Sections: symbols, options, hazards, variables, inlining, branch weights, hashing, edits, ARM
 * costs, passes for Thumb code (recoloring, literals, bases, shared pools, block layout),
 * sequences, serve mode, callbacks.
 */

/* These precede GCC's headers, which redefine and poison names of the C library. */
#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <fnmatch.h>

// clang-format off: GCC's headers depend on their order.
#include "gcc-plugin.h"
#include "plugin-version.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "gimple.h"
#include "predict.h"
#include "alloc-pool.h"
#include "tree-pass.h"
#include "memmodel.h"
#include "tm_p.h"
#include "ssa.h"
#include "df.h"
#include "regs.h"
#include "function-abi.h"
#include "cfgrtl.h"
#include "emit-rtl.h"
#include "cgraph.h"
#include "diagnostic.h"
#include "context.h"
#include "pass_manager.h"
#include "opts.h"
#include "toplev.h"
#include "flags.h"
#include "attribs.h"
#include "varasm.h"
#include "output.h"
#include "debug.h"
#include "dwarf2asm.h"
#include "cfgloop.h"
#include "fold-const.h"
#include "gimple-iterator.h"
#include "gimple-walk.h"
#include "tree-cfg.h"
#include "tree-dfa.h"
#include "tree-eh.h"
#include "tree-ssa.h"
#include "tree-ssa-loop-niter.h"
#include "tree-inline.h"
#include "value-query.h"
#include "sreal.h"
#include "symbol-summary.h"
#if __has_include("ipa-cp.h")
#include "ipa-cp.h"
#endif
#include "ipa-prop.h"
#include "ipa-fnsummary.h"
#include "ipa-inline.h"
#include "ipa-utils.h"
#include "insn-config.h"
#include "recog.h"
#include "rtl-iter.h"
#include "insn-addr.h"
#include "cfganal.h"
#include "explow.h"
#include "ira.h"
#include "ira-int.h"
// clang-format on

#include "asm_audit.h"
#include "layout.h"
#include "recolor.h"
#include "script.h"
#include "server.h"

#ifdef TARGET_THUMB1
#define TARGET_IS_ARM 1
#else
#define TARGET_IS_ARM 0
#endif

#ifdef GNU_USER_TARGET_OS_CPP_BUILTINS
#define TARGET_IS_BARE_METAL 0
#else
#define TARGET_IS_BARE_METAL 1
#endif

int plugin_is_GPL_compatible;

/* GCC's interface takes few pointers to const, and this file follows the project's C style. */
// NOLINTBEGIN(misc-const-correctness, misc-non-private-member-variables-in-classes)
namespace {

Script script;
const ScriptLine *user_options; /* null if the command line is the user's own */
bool is_lto_added;
bool is_serving;
bool has_mixed_options; /* functions may differ from the command line in their options */
FILE *report_file;

/* A stream whose contents a child process inherits and extends. */
struct MemoryFile {
  char *bytes = nullptr;
  size_t size = 0;
  FILE *file = nullptr;

  FILE *open() { return file = open_memstream(&bytes, &size); }
};

/* ---- Symbols ---- */

const char *get_assembler_name(tree decl) {
  return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)));
}

std::string get_base_name(tree decl) {
  return std::string(get_assembler_name(decl), script_get_base_length(get_assembler_name(decl)));
}

bool has_attribute(tree decl, const char *name) {
  return lookup_attribute(name, DECL_ATTRIBUTES(decl)) != NULL_TREE;
}

void add_attribute(tree decl, const char *name, tree arguments = NULL_TREE) {
  if (has_attribute(decl, name)) return;
  DECL_ATTRIBUTES(decl) = tree_cons(get_identifier(name), arguments, DECL_ATTRIBUTES(decl));
}

/* The section that the source names, or "". */
std::string get_user_section(symtab_node *node) {
  return node->get_section() && !node->implicit_section ? node->get_section() : "";
}

/* Whether the linker script names the section that -ffunction-sections or -fdata-sections gives. */
bool is_placed_by_name(symtab_node *node) {
  FOR_SCRIPT_LINES(line, &script.module, "placed") {
    if (fnmatch(line->words[1], get_assembler_name(node->decl), 0) == 0) return true;
  }
  return false;
}

/* The statements of a block, without debug statements, so that -g changes no decision. */
std::vector<gimple *> get_statements(basic_block block) {
  std::vector<gimple *> statements;
  for (auto it = gsi_start_nondebug_bb(block); !gsi_end_p(it); gsi_next_nondebug(&it))
    statements.push_back(gsi_stmt(it));
  return statements;
}

std::vector<gimple *> get_statements(function *body) {
  std::vector<gimple *> statements;
  basic_block block;
  FOR_EACH_BB_FN(block, body) {
    for (gimple *statement : get_statements(block)) statements.push_back(statement);
  }
  return statements;
}

template <typename Predicate>
std::vector<gimple *> find_statements(function *body, Predicate matches) {
  std::vector<gimple *> found;
  for (gimple *statement : get_statements(body))
    if (matches(statement)) found.push_back(statement);
  return found;
}

bool is_conditional(gimple *statement) {
  return gimple_code(statement) == GIMPLE_COND || gimple_code(statement) == GIMPLE_SWITCH;
}

int count_instructions(cgraph_node *node) {
  if (!gimple_has_body_p(node->decl)) {
    ipa_size_summary *summary = ipa_size_summaries ? ipa_size_summaries->get(node) : nullptr;
    return summary ? summary->self_size : 0;
  }
  int count = 0;
  for (gimple *statement : get_statements(DECL_STRUCT_FUNCTION(node->decl)))
    count += estimate_num_insns(statement, &eni_size_weights);
  return count;
}

/* The functions that have a body of their own. */
std::vector<cgraph_node *> get_functions() {
  std::vector<cgraph_node *> functions;
  cgraph_node *node;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
    if (!node->inlined_to) functions.push_back(node);
  }
  return functions;
}

/* The defined variables, in declaration order. */
std::vector<varpool_node *> get_variables() {
  std::vector<varpool_node *> variables;
  varpool_node *node;
  FOR_EACH_DEFINED_VARIABLE(node) {
    tree decl = node->decl;
    if (!node->alias && !DECL_EXTERNAL(decl) && !DECL_HARD_REGISTER(decl) &&
        !DECL_HAS_VALUE_EXPR_P(decl))
      variables.push_back(node);
  }
  std::sort(variables.begin(), variables.end(),
            [](varpool_node *a, varpool_node *b) { return a->order < b->order; });
  return variables;
}

/* ---- Options ----
 *
 * A function's options also hold what the front end, the target and attributes have decided. So a
 * change of level copies only the values in which two pristine sets of options differ. */

struct Options {
  gcc_options values;
  gcc_options is_set;
};

typedef std::vector<cl_decoded_option> DecodedOptions;

const unsigned OPTION_MASK = CL_COMMON | CL_TARGET;

/* Options that a level sets, but that change what a program does or where its symbols lie. */
const size_t semantic_options[] = {
    OPT_fstrict_aliasing,           OPT_ftree_loop_distribute_patterns,
    OPT_fipa_reference_addressable, OPT_fisolate_erroneous_paths_dereference,
    OPT_freorder_functions,         OPT_fallow_store_data_races,
};

/* Options that define the language, and that no plan sets. */
const size_t language_options[] = {
    OPT_fwrapv,
    OPT_fwrapv_pointer,
    OPT_ftrapv,
    OPT_fpcc_struct_return,
    OPT_frounding_math,
    OPT_ftrapping_math,
    OPT_funsafe_math_optimizations,
    OPT_ffinite_math_only,
    OPT_fmath_errno,
    OPT_fsignaling_nans,
    OPT_fsigned_zeros,
    OPT_fassociative_math,
    OPT_freciprocal_math,
    OPT_fexceptions,
    OPT_fnon_call_exceptions,
    OPT_fdelete_null_pointer_checks,
};

bool is_level(const cl_decoded_option &option) {
  size_t index = option.opt_index;
  return index == OPT_O || index == OPT_Os || index == OPT_Oz || index == OPT_Og ||
         index == OPT_Ofast;
}

DecodedOptions select_optimization_options(const cl_decoded_option *options, unsigned count) {
  DecodedOptions selected;
  for (unsigned i = 0; i < count; i++)
    if (options[i].opt_index < cl_options_count && !options[i].errors &&
        (cl_options[options[i].opt_index].flags & CL_OPTIMIZATION))
      selected.push_back(options[i]);
  return selected;
}

DecodedOptions decode_words(std::vector<const char *> words) {
  words.insert(words.begin(), "phaseview");
  cl_decoded_option *options;
  unsigned count;
  decode_cmdline_options_to_array(words.size(), words.data(), OPTION_MASK, &options, &count);
  DecodedOptions selected = select_optimization_options(options, count);
  free(options);
  return selected;
}

/* The arguments of every line of `block` with `keyword`. */
std::vector<const char *> get_arguments(const ScriptBlock *block, const char *keyword) {
  std::vector<const char *> words;
  FOR_SCRIPT_LINES(line, block, keyword) {
    words.insert(words.end(), line->words + 1, line->words + line->word_count);
  }
  return words;
}

cl_option_handlers get_option_handlers() {
  cl_option_handlers handlers;
  set_default_handlers(&handlers, nullptr);
  return handlers;
}

/* Repeats what GCC and the target derive from the options after they have read them. */
void derive_options(Options &options) {
  gcc_options &values = options.values;
  if (!options.is_set.x_flag_cunroll_grow_size)
    values.x_flag_cunroll_grow_size =
        values.x_flag_unroll_loops || values.x_flag_peel_loops || values.x_optimize >= 3;
#if TARGET_IS_ARM
  if (TARGET_THUMB1) values.x_flag_schedule_insns = values.x_flag_ipa_ra = 0;
  if (TARGET_APCS_FRAME) values.x_flag_shrink_wrap = 0;
#endif
}

void read_options(Options &options, DecodedOptions decoded) {
  cl_option_handlers handlers = get_option_handlers();
  for (cl_decoded_option &option : decoded)
    if (!is_level(option))
      read_cmdline_option(&options.values, &options.is_set, &option, UNKNOWN_LOCATION, OPTION_MASK,
                          &handlers, global_dc);
  derive_options(options);
}

/* The options of a command line that holds nothing but `decoded`. */
Options build_pristine_options(DecodedOptions decoded) {
  Options options;
  gcc_options &values = options.values;
  cl_option_handlers handlers = get_option_handlers();
  init_options_struct(&values, &options.is_set);
  decoded.insert(decoded.begin(), save_decoded_options[0]); /* the program name */
  default_options_optimization(&values, &options.is_set, decoded.data(), decoded.size(),
                               UNKNOWN_LOCATION, OPTION_MASK, &handlers, global_dc);
  values.x_flag_ira_region =
      values.x_optimize_size || !values.x_optimize ? IRA_REGION_ONE : IRA_REGION_MIXED;
  decoded.erase(decoded.begin());
  read_options(options, decoded);
  if (!values.x_optimize) values.x_flag_no_inline = 1, values.x_flag_section_anchors = 0;
#if TARGET_IS_ARM
  if (TARGET_THUMB2 && values.x_optimize_size) values.x_flag_shrink_wrap = 0;
#endif
  return options;
}

Options build_user_options() {
  return build_pristine_options(decode_words(get_arguments(&script.module, "user-options")));
}

/* -Ofast counts as -O3, so that a change of level leaves its floating-point flags alone. */
const char *get_level_word(const gcc_options &values) {
  static const char *const words[] = {"-O0", "-O1", "-O2", "-O3"};
  if (values.x_optimize_size) return values.x_optimize_size > 1 ? "-Oz" : "-Os";
  return values.x_optimize_debug ? "-Og" : words[MIN(values.x_optimize, 3)];
}

Options &get_level_options(const char *level_word) {
  static std::map<std::string, Options> cache;
  if (!cache.count(level_word))
    cache[level_word] = build_pristine_options(decode_words({level_word}));
  return cache[level_word];
}

/* The size of the variable of a per-function option, or 0 for any other option. */
size_t get_option_size(size_t index) {
  const cl_option &option = cl_options[index];
  cl_option_state state;
  if (!(option.flags & CL_OPTIMIZATION) || !option_flag_var(index, &global_options)) return 0;
  if (option.var_type == CLVC_STRING) return sizeof(char *);
  if (option.var_type == CLVC_BIT_SET || option.var_type == CLVC_BIT_CLEAR) return 0;
  return get_option_state(&global_options, index, &state) ? state.size : 0;
}

bool is_option_equal(size_t index, gcc_options &first, gcc_options &second) {
  size_t size = get_option_size(index);
  return !size || !memcmp(option_flag_var(index, &first), option_flag_var(index, &second), size);
}

void copy_option(size_t index, gcc_options &destination, gcc_options &source) {
  if (size_t size = get_option_size(index))
    memcpy(option_flag_var(index, &destination), option_flag_var(index, &source), size);
}

bool is_option_explicit(size_t index, Options &options) {
  static gcc_options nothing_set;
  return !is_option_equal(index, options.is_set, nothing_set);
}

/* The target derives the alignment strings from the level unless they are explicit. */
void copy_level(Options &options, const gcc_options &source) {
  options.values.x_optimize = source.x_optimize;
  options.values.x_optimize_size = source.x_optimize_size;
  options.values.x_optimize_debug = source.x_optimize_debug;
  for (size_t index :
       {OPT_falign_functions_, OPT_falign_jumps_, OPT_falign_labels_, OPT_falign_loops_})
    if (!is_option_explicit(index, options))
      *(const char **)option_flag_var(index, &options.values) = nullptr;
}

void change_level(Options &options, const char *level_word) {
  Options &old_level = get_level_options(get_level_word(options.values));
  Options &new_level = get_level_options(level_word);
  if (&old_level == &new_level) return;
  gcc_options original = options.values;
  for (size_t index = 0; index < cl_options_count; index++)
    if (!is_option_equal(index, old_level.values, new_level.values) &&
        !is_option_explicit(index, options))
      copy_option(index, options.values, new_level.values);
  for (size_t index : semantic_options) copy_option(index, options.values, original);
  for (size_t index : {OPT_fsection_anchors, OPT_fvar_tracking})
    copy_option(index, options.values, original);
  copy_level(options, new_level.values);
  derive_options(options);
}

Options get_function_options(tree decl) {
  Options options = {global_options, global_options_set};
  cl_optimization_restore(&options.values, &options.is_set, opts_for_fn(decl));
  return options;
}

void set_function_options(tree decl, Options &options) {
  DECL_FUNCTION_SPECIFIC_OPTIMIZATION(decl) =
      build_optimization_node(&options.values, &options.is_set);
}

/* Whether an optimize attribute or pragma gives the function a level. */
bool has_own_level(tree decl) {
  for (tree attribute = lookup_attribute("optimize", DECL_ATTRIBUTES(decl)); attribute;
       attribute = lookup_attribute("optimize", TREE_CHAIN(attribute)))
    for (tree argument = TREE_VALUE(attribute); argument; argument = TREE_CHAIN(argument)) {
      tree value = TREE_VALUE(argument);
      if (TREE_CODE(value) != STRING_CST) return true;
      const char *text = TREE_STRING_POINTER(value);
      if (strchr(text, 'O') || script_match_word("0 1 2 3 s z", text)) return true;
    }
  return false;
}

/* Undoes the options that the plan has appended to the command line. */
void restore_user_options(tree decl) {
  static Options user = build_user_options();
  static Options plan = build_pristine_options(
      select_optimization_options(save_decoded_options, save_decoded_options_count));
  Options options = get_function_options(decl);
  gcc_options original = options.values;
  bool keeps_level = has_own_level(decl);
  for (size_t index = 0; index < cl_options_count; index++) {
    bool is_from_plan = !is_option_equal(index, plan.is_set, user.is_set);
    if (is_from_plan) copy_option(index, options.is_set, user.is_set);
    if (is_option_equal(index, plan.values, user.values) || (keeps_level && !is_from_plan))
      continue;
    Options &source = keeps_level ? get_level_options(get_level_word(options.values)) : user;
    copy_option(index, options.values, source.values);
  }
  for (size_t index : semantic_options) copy_option(index, options.values, original);
  for (size_t index : language_options) copy_option(index, options.values, original);
  for (size_t index :
       {OPT_fstack_protector, OPT_fstack_clash_protection, OPT__param_ssp_buffer_size_})
    copy_option(index, options.values, original);
  if (!keeps_level) copy_level(options, user.values);
  /* The link may merge the variables that now have sections of their own. */
  if (flag_data_sections && flag_generate_lto) options.values.x_flag_section_anchors = 0;
  set_function_options(decl, options);
}

/* GCC fuses a multiplication and an addition only with -fexpensive-optimizations, and a fused
 * operation rounds differently. */
bool is_fusing(const gcc_options &values) {
  return values.x_optimize && values.x_flag_expensive_optimizations &&
         values.x_flag_fp_contract_mode == FP_CONTRACT_FAST;
}

void disable_fusing(gcc_options &values) {
  if (values.x_flag_fp_contract_mode == FP_CONTRACT_FAST)
    values.x_flag_fp_contract_mode = FP_CONTRACT_OFF;
}

void copy_user_semantics(Options &options, Options &user) {
  for (size_t index : semantic_options)
    if (!is_option_explicit(index, options)) copy_option(index, options.values, user.values);
  if (!is_fusing(user.values)) disable_fusing(options.values);
}

/* An optimize attribute reads the command line again, with the plan's level. */
void keep_user_semantics(tree decl) {
  if (!has_attribute(decl, "optimize") || has_own_level(decl)) return;
  Options options = get_function_options(decl), user = build_user_options();
  copy_user_semantics(options, user);
  set_function_options(decl, options);
}

/* Runs before GCC processes the command line, so that the plan's level cannot change semantics. */
void keep_user_semantics() {
  Options options = {global_options, global_options_set}, user = build_user_options();
  copy_user_semantics(options, user);
  global_options = options.values;
  if (!user.values.x_optimize && !user.is_set.x_flag_toplevel_reorder)
    flag_toplevel_reorder = flag_section_anchors = 0;
}

/* ---- Hazards ----
 *
 * They are found before early optimization, which deletes empty loops. The reason is kept in an
 * attribute, which clones inherit and LTO streams. */

const char HAZARD_ATTRIBUTE[] = "phaseview untuned";
const char DELAY_LOOP_REASON[] = "delay loop";
const char EXCLUDED_REASON[] = "excluded";

const char *get_hazard(tree decl) {
  tree attribute = lookup_attribute(HAZARD_ATTRIBUTE, DECL_ATTRIBUTES(decl));
  return attribute ? TREE_STRING_POINTER(TREE_VALUE(TREE_VALUE(attribute))) : nullptr;
}

void set_hazard(tree decl, const std::string &reason) {
  tree text = build_string(reason.size() + 1, reason.c_str());
  TREE_TYPE(text) = build_array_type_nelts(char_type_node, reason.size() + 1);
  add_attribute(decl, HAZARD_ATTRIBUTE, build_tree_list(NULL_TREE, text));
}

void inherit_hazard(tree caller, tree callee) {
  std::string reason = get_hazard(callee);
  if (reason.find(" (in ") == std::string::npos) reason += " (in " + get_base_name(callee) + ")";
  set_hazard(caller, reason);
}

/* GCC removes the node of an inlined call when it has copied the body into cfun. */
void track_inlined_hazard(cgraph_node *node, void *) {
  if (node->inlined_to && cfun && cfun->decl == node->inlined_to->decl && get_hazard(node->decl))
    inherit_hazard(cfun->decl, node->decl);
}

[[maybe_unused]] const char *get_constraint(tree operand) {
  return TREE_STRING_POINTER(TREE_VALUE(TREE_PURPOSE(operand)));
}

const char *find_asm_hazard(const gasm *statement) {
#if TARGET_IS_ARM
  /* Thumb-1 code keeps no value in the flags across an asm statement. */
  AsmStatement audited = {
      gimple_asm_string(statement), gimple_asm_noutputs(statement), 0, 0, false, TARGET_THUMB1};
  for (unsigned i = 0; i < gimple_asm_noutputs(statement); i++)
    audited.clobbers_flags |=
        strstr(get_constraint(gimple_asm_output_op(statement, i)), "@cc") != 0;
  for (unsigned i = 0; i < gimple_asm_ninputs(statement); i++)
    if (ISDIGIT(*get_constraint(gimple_asm_input_op(statement, i))))
      audited.tied_operands |= 1U << (audited.output_count + i);
  for (unsigned i = 0; i < gimple_asm_nclobbers(statement); i++) {
    const char *name = TREE_STRING_POINTER(TREE_VALUE(gimple_asm_clobber_op(statement, i)));
    int number = decode_reg_name(name);
    if (!strcmp(name, "cc"))
      audited.clobbers_flags = true;
    else if (IN_RANGE(number, 0, LAST_ARM_REGNUM))
      audited.clobbered_registers |= 1U << number;
    else if (number >= 0 && IS_VFP_REGNUM(number))
      audited.clobbers_vfp = true;
  }
  for (int number = 0; number <= LAST_ARM_REGNUM; number++)
    if (global_regs[number]) audited.clobbered_registers |= 1U << number;
  return asm_find_hazard(&audited);
#else
  (void)statement;
  return nullptr;
#endif
}

/* A nop, an empty asm statement, or a call of a wrapper for them such as CMSIS's __NOP. */
bool is_idle_statement(gimple *statement, int max_call_depth = 3) {
  if (gasm *assembly = dyn_cast<gasm *>(statement)) return asm_is_idle(gimple_asm_string(assembly));
  tree callee = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
  function *body = callee ? DECL_STRUCT_FUNCTION(callee) : nullptr;
  if (!body || !body->cfg || max_call_depth == 0) return false;
  bool has_idle_statement = false;
  for (gimple *inner : get_statements(body)) {
    if (gimple_code(inner) == GIMPLE_RETURN || gimple_code(inner) == GIMPLE_LABEL) continue;
    if (!is_idle_statement(inner, max_call_depth - 1)) return false;
    has_idle_statement = true;
  }
  return has_idle_statement;
}

bool uses_value(gimple *statement, tree variable) {
  auto find = [](tree *operand, int *, void *target) {
    return *operand == target ? *operand : NULL_TREE;
  };
  for (unsigned i = 0; i < gimple_num_ops(statement); i++) {
    tree operand = gimple_op(statement, i);
    bool is_definition = i == 0 && operand == variable && gimple_get_lhs(statement) == variable;
    if (!is_definition && walk_tree(&operand, find, variable, nullptr)) return true;
  }
  return false;
}

/* Whether a path from `start` reads `variable` before it assigns it. */
bool is_live_at(function *body, basic_block start, tree variable) {
  std::vector<basic_block> pending = {start};
  std::set<basic_block> visited = {start, EXIT_BLOCK_PTR_FOR_FN(body)};
  while (!pending.empty()) {
    basic_block block = pending.back();
    pending.pop_back();
    bool is_assigned = false;
    for (gimple *statement : get_statements(block)) {
      if (uses_value(statement, variable)) return true;
      if ((is_assigned = gimple_get_lhs(statement) == variable)) break;
    }
    if (is_assigned) continue;
    for (edge successor : block->succs)
      if (visited.insert(successor->dest).second) pending.push_back(successor->dest);
  }
  return false;
}

/* What the statements of a loop do, before GCC has put them in SSA form. */
struct LoopEffects {
  std::set<tree> assigned, volatile_reads;
  std::vector<edge> exits;
  bool counts = false, idles = false, works = false;
};

void add_loop_statement(LoopEffects &effects, gimple *statement) {
  enum gimple_code code = gimple_code(statement);
  if (code == GIMPLE_COND || code == GIMPLE_LABEL || code == GIMPLE_PREDICT || code == GIMPLE_NOP ||
      gimple_clobber_p(statement))
    return;
  if (code != GIMPLE_ASSIGN) {
    (is_idle_statement(statement) ? effects.idles : effects.works) = true;
    return;
  }
  tree destination = gimple_assign_lhs(statement), source = gimple_assign_rhs1(statement);
  tree_code operation = gimple_assign_rhs_code(statement);
  bool is_local =
      TREE_CODE(destination) == SSA_NAME || (DECL_P(destination) && !is_global_var(destination));
  effects.works |= !is_local && !(DECL_P(destination) && TREE_THIS_VOLATILE(destination));
  effects.counts |= operation == PLUS_EXPR || operation == MINUS_EXPR;
  effects.assigned.insert(destination);
  if (TREE_THIS_VOLATILE(source)) effects.volatile_reads.insert(source);
}

LoopEffects get_loop_effects(function *body, class loop *loop) {
  auto contains = [&](basic_block block) {
    return block->loop_father == loop || flow_loop_nested_p(loop, block->loop_father);
  };
  LoopEffects effects;
  basic_block block;
  FOR_EACH_BB_FN(block, body) {
    if (!contains(block)) continue;
    for (gimple *statement : get_statements(block)) add_loop_statement(effects, statement);
    if (effects.works) break;
    for (edge successor : block->succs)
      if (!contains(successor->dest)) effects.exits.push_back(successor);
  }
  return effects;
}

/* A delay loop counts, polls nothing, and either idles or computes nothing that is used later.
 * The only volatile object that it may access is its counter. */
bool is_delay_loop(function *body, class loop *loop) {
  LoopEffects effects = get_loop_effects(body, loop);
  if (effects.works || !effects.counts || effects.exits.size() != 1) return false;
  for (tree object : effects.volatile_reads)
    if (!effects.assigned.count(object)) return false;
  if (effects.idles) return true;
  for (tree variable : effects.assigned) {
    if (effects.volatile_reads.count(variable)) continue;
    if (TREE_THIS_VOLATILE(variable) || is_live_at(body, effects.exits[0]->dest, variable))
      return false;
  }
  return true;
}

bool has_delay_loop(function *body) {
  if (!TARGET_IS_BARE_METAL || !loops_for_fn(body)) return false;
  for (class loop *loop : loops_list(body, 0))
    if (is_delay_loop(body, loop)) return true;
  return false;
}

const char *find_hazard(tree decl) {
  function *body = DECL_STRUCT_FUNCTION(decl);
  if (has_attribute(decl, "naked")) return "naked";
  if (has_own_level(decl) && !opt_for_fn(decl, optimize)) return "optimize(\"O0\")";
  for (unsigned i = 0; i < vec_safe_length(body->local_decls); i++) {
    tree local = (*body->local_decls)[i];
    if (VAR_P(local) && DECL_HARD_REGISTER(local)) return "local register variable";
  }
  for (gimple *statement : get_statements(body))
    if (gasm *assembly = dyn_cast<gasm *>(statement))
      if (const char *reason = find_asm_hazard(assembly)) return reason;
  return has_delay_loop(body) ? DELAY_LOOP_REASON : nullptr;
}

/* An inline function that reads lr, or has an "i" operand, works only where it is inlined. */
bool must_stay_inline(tree decl) {
  if (has_attribute(decl, "always_inline")) return true;
  if (!DECL_DECLARED_INLINE_P(decl) || DECL_UNINLINABLE(decl)) return false;
  return !startswith(get_hazard(decl), DELAY_LOOP_REASON) &&
         !startswith(get_hazard(decl), EXCLUDED_REASON);
}

/* Gives a hazard the user's options, and either isolates it or extends it to its callers. */
void shield_hazard(cgraph_node *node) {
  restore_user_options(node->decl);
  if (!must_stay_inline(node->decl)) {
    for (const char *name : {"noinline", "noclone", "no_icf", "noipa"})
      add_attribute(node->decl, name);
    DECL_UNINLINABLE(node->decl) = 1;
    return;
  }
  for (cgraph_edge *call = node->callers; call; call = call->next_caller) {
    if (get_hazard(call->caller->decl) || !call->caller->has_gimple_body_p()) continue;
    inherit_hazard(call->caller->decl, node->decl);
    shield_hazard(call->caller);
  }
}

void mark_hazards() {
  std::vector<cgraph_node *> hazards;
  for (cgraph_node *node : get_functions()) {
    const char *reason = in_lto_p ? nullptr : find_hazard(node->decl);
    if (!reason && script_has_request(&script, "exclude", get_assembler_name(node->decl), nullptr))
      reason = EXCLUDED_REASON;
    if (!reason) continue;
    set_hazard(node->decl, reason);
    hazards.push_back(node);
  }
  if (user_options && !in_lto_p)
    for (cgraph_node *node : hazards) shield_hazard(node);
  symtab->add_cgraph_removal_hook(track_inlined_hazard, nullptr);
}

void mark_fast_functions() {
  for (cgraph_node *node : get_functions()) {
    tree decl = node->decl;
    if (!script_has_request(&script, "fast", get_assembler_name(decl), nullptr)) continue;
    if (get_hazard(decl) || has_own_level(decl)) continue;
    Options options = get_function_options(decl);
    change_level(options, "-O2");
    set_function_options(decl, options);
  }
}

/* ---- Variables and symbols that must survive ---- */

/* The target aligns aggregates by the level in effect when it first emits or addresses them. This
 * fixes the alignment for `size_level`, a value of optimize_size. */
void pin_alignment(tree decl, int size_level) {
  if (DECL_USER_ALIGN(decl) || !AGGREGATE_TYPE_P(TREE_TYPE(decl)) || !DECL_SIZE(decl)) return;
  std::swap(optimize_size, size_level);
  align_variable(decl, false);
  std::swap(optimize_size, size_level);
  DECL_USER_ALIGN(decl) = 1;
}

void pin_alignments(int size_level) {
  for (varpool_node *node : get_variables())
    if (!DECL_IN_CONSTANT_POOL(node->decl)) pin_alignment(node->decl, size_level);
}

int get_user_size_level() {
  static int size_level = build_user_options().values.x_optimize_size;
  return size_level;
}

/* The words of the module's inline assembly, which may be references that GCC does not see. */
std::set<std::string> get_assembly_words() {
  std::string text;
  for (cgraph_node *node : get_functions())
    for (gimple *statement : get_statements(DECL_STRUCT_FUNCTION(node->decl)))
      if (gasm *assembly = dyn_cast<gasm *>(statement))
        (text += gimple_asm_string(assembly)) += ' ';
  std::set<std::string> words;
  for (auto start = text.begin(); start != text.end();) {
    auto end = std::find_if(start, text.end(), [](char next) { return !ISIDNUM(next); });
    words.emplace(start, end);
    start = end + 1;
  }
  return words;
}

/* Without -ftoplevel-reorder GCC also emits the static functions that it has inlined everywhere. */
void release_called_functions() {
  if (flag_toplevel_reorder || flag_keep_static_functions || symtab->first_asm_symbol() ||
      global_options_set.x_flag_toplevel_reorder || !optimize)
    return;
  std::set<std::string> assembly_words = get_assembly_words();
  for (cgraph_node *node : get_functions())
    if (node->callers && !DECL_PRESERVE_P(node->decl) &&
        !assembly_words.count(get_assembler_name(node->decl)) && get_user_section(node).empty())
      node->force_output = false;
}

/* LTO's symbol resolution misses the calls that GCC generates, and the references of the library
 * members which those calls pull in. */
bool is_used_implicitly(symtab_node *node) {
  const char *name = get_assembler_name(node->decl);
  if (!TREE_PUBLIC(node->decl) || DECL_COMDAT(node->decl) || startswith(name, "_Z")) return false;
  return (is_a<cgraph_node *>(node) && fndecl_built_in_p(node->decl)) ||
         script_match_word(GCC_IMPLICIT_SYMBOLS, name);
}

void preserve_symbols_from_lto() {
  std::set<std::string> assembly_words = get_assembly_words();
  symtab_node *node;
  FOR_EACH_DEFINED_SYMBOL(node) {
    if (DECL_EXTERNAL(node->decl) || has_attribute(node->decl, "always_inline")) continue;
    bool is_volatile = is_a<varpool_node *>(node) && TREE_THIS_VOLATILE(node->decl);
    if (!is_volatile && get_user_section(node).empty() && !is_used_implicitly(node) &&
        !assembly_words.count(get_assembler_name(node->decl)))
      continue;
    node->force_output = true;
    DECL_PRESERVE_P(node->decl) = 1;
  }
}

bool has_large_char_array(tree type) {
  if (RECORD_OR_UNION_TYPE_P(type))
    for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field))
      if (TREE_CODE(field) == FIELD_DECL && has_large_char_array(TREE_TYPE(field))) return true;
  if (TREE_CODE(type) != ARRAY_TYPE || TREE_CODE(TREE_TYPE(type)) != INTEGER_TYPE) return false;
  HOST_WIDE_INT size = int_size_in_bytes(type);
  return TYPE_PRECISION(TREE_TYPE(type)) == CHAR_TYPE_SIZE &&
         (size < 0 || size >= param_ssp_buffer_size);
}

/* -fstack-protector recognizes char by the identity of its type node, which LTO does not keep. */
void keep_stack_protector() {
  if (flag_stack_protect != SPCT_FLAG_DEFAULT) return;
  for (unsigned i = 0; i < vec_safe_length(cfun->local_decls); i++) {
    tree local = (*cfun->local_decls)[i];
    if (VAR_P(local) && !is_global_var(local) && has_large_char_array(TREE_TYPE(local)))
      add_attribute(cfun->decl, "stack_protect");
  }
}

/* ---- Inlining ---- */

cgraph_node *get_outermost_caller(cgraph_edge *call) {
  return call->caller->inlined_to ? call->caller->inlined_to : call->caller;
}

bool has_same_semantics(tree first, tree second) {
  if (opts_for_fn(first) == opts_for_fn(second)) return true;
  if (has_attribute(first, "optimize") || has_attribute(second, "optimize")) return false;
  Options first_options = get_function_options(first),
          second_options = get_function_options(second);
  for (size_t index : language_options)
    if (!is_option_equal(index, first_options.values, second_options.values)) return false;
  return true;
}

bool is_inlinable(cgraph_node *callee) {
  if (DECL_UNINLINABLE(callee->decl) || callee->calls_comdat_local) return false;
  ipa_fn_summary *summary = ipa_fn_summaries ? ipa_fn_summaries->get(callee) : nullptr;
  return summary ? summary->inlinable : !in_lto_p && tree_inlinable_function_p(callee->decl);
}

bool is_recursive(cgraph_edge *call, cgraph_node *callee) {
  cgraph_node *caller = call->caller;
  while (caller->decl != callee->decl && caller->inlined_to) caller = caller->callers->caller;
  return caller->decl == callee->decl;
}

/* GCC's own legality checks are private to its inliner, so this repeats them. */
bool can_inline(cgraph_edge *call) {
  if (!call->inline_failed || cgraph_inline_failed_type(call->inline_failed) == CIF_FINAL_ERROR)
    return false;
  cgraph_node *caller = get_outermost_caller(call);
  availability available;
  cgraph_node *callee = call->callee->ultimate_alias_target(&available, caller);
  if (available <= AVAIL_INTERPOSABLE || !callee->has_gimple_body_p() || caller->thunk)
    return false;
  tree from = callee->decl, into = caller->decl;
  if (call->speculative || is_recursive(call, callee) || !is_inlinable(callee)) return false;
  if (get_hazard(from) || get_hazard(into) || has_attribute(from, "always_inline")) return false;
  if (DECL_WEAK(from) && !DECL_COMDAT(from)) return false;
  if (DECL_FUNCTION_PERSONALITY(from) && DECL_FUNCTION_PERSONALITY(into) &&
      DECL_FUNCTION_PERSONALITY(from) != DECL_FUNCTION_PERSONALITY(into))
    return false;
  return opt_for_fn(from, optimize) && opt_for_fn(into, optimize) && !flag_sanitize &&
         get_user_section(callee) == get_user_section(caller) && has_same_semantics(from, into) &&
         targetm.target_option.can_inline_p(into, from);
}

/* A call from a function to its own .part clone is no call of the source. */
bool is_requested(cgraph_edge *call, const char *keyword) {
  const char *callee = get_assembler_name(call->callee->ultimate_alias_target()->decl);
  const char *caller = get_assembler_name(call->caller->decl);
  return !script_has_same_base(callee, caller) &&
         script_has_request(&script, keyword, callee, caller);
}

/* Whether the function has a section of its own, or may be inlined into one that has within its
 * file, through at most `depth` calls. */
bool may_be_in_user_section(cgraph_node *node, int depth) {
  if (!get_user_section(node).empty()) return true;
  for (cgraph_edge *call = node->callers; call && depth > 0; call = call->next_caller)
    if (call->caller->lto_file_data == node->lto_file_data &&
        may_be_in_user_section(call->caller, depth - 1))
      return true;
  return false;
}

/* Whether only the added LTO would inline the call, and must not. */
bool is_unsafe_under_lto(cgraph_edge *call) {
  cgraph_node *callee = call->callee->ultimate_alias_target();
  std::string section = get_user_section(callee);
  if (!section.empty() && section != get_user_section(call->caller)) return true;
  if (callee->lto_file_data == call->caller->lto_file_data) return false;
  const int MAX_CALL_DEPTH = 3;
  return get_hazard(call->caller->decl) ||
         (section.empty() && may_be_in_user_section(call->caller, MAX_CALL_DEPTH));
}

void block_inlining(cgraph_node *caller) {
  if (!is_lto_added && !script_find_line(&script.module, "no-inline", nullptr)) return;
  for (cgraph_edge *call = caller->callees; call; call = call->next_callee) {
    if (!call->inline_failed || has_attribute(call->callee->decl, "always_inline")) continue;
    bool is_blocked = is_requested(call, "no-inline") && !get_hazard(caller->decl) &&
                      !get_hazard(call->callee->decl);
    if (is_blocked || (is_lto_added && is_unsafe_under_lto(call)))
      call->inline_failed = CIF_FUNCTION_NOT_INLINABLE;
  }
}

/* Also visits the calls of inlined bodies. `budget` bounds the growth from nested requests. */
void inline_requested_calls(cgraph_node *caller, int &budget) {
  for (cgraph_edge *call = caller->callees; call; call = call->next_callee) {
    if (call->inline_failed && budget > 0 && is_requested(call, "inline") && can_inline(call)) {
      inline_call(call, true, nullptr, nullptr, true);
      budget--;
    }
    if (!call->inline_failed) inline_requested_calls(call->callee, budget);
  }
}

/* Runs after GCC's inliner, which in lto1 requires that no call is inlined yet. */
void apply_inline_requests() {
  const int MAX_INLINED_CALLS_PER_FUNCTION = 256;
  if (!script_find_line(&script.module, "inline", nullptr) || !ipa_fn_summaries) return;
  std::vector<tree> callers;
  for (cgraph_node *node : get_functions()) callers.push_back(node->decl);
  for (tree decl : callers) {
    int budget = MAX_INLINED_CALLS_PER_FUNCTION;
    cgraph_node *node = cgraph_node::get(decl);
    if (node && !node->inlined_to) inline_requested_calls(node, budget);
  }
  symtab->remove_unreachable_nodes(nullptr);
}

/* ---- Branch weights ----
 *
 * Branches are numbered before early optimization, where no inlining decision has changed them.
 * A weight becomes an edge probability, which GCC maintains through every pass and never relies on
 * for correctness. */

/* The outcomes of one conditional or switch statement. */
typedef std::vector<edge> Branch;

Branch get_branch(basic_block block) {
  gimple *last = gsi_stmt(gsi_last_nondebug_bb(block));
  if (!last || !is_conditional(last) || EDGE_COUNT(block->succs) < 2) return {};
  return Branch(block->succs->begin(), block->succs->end());
}

std::vector<Branch> get_branches(function *body) {
  std::vector<Branch> branches;
  basic_block block;
  FOR_EACH_BB_FN(block, body) {
    Branch branch = get_branch(block);
    if (!branch.empty()) branches.push_back(branch);
  }
  return branches;
}

/* `weights` has one word for each outcome. A branch with a weight of 0 keeps GCC's guess. */
void set_branch_weights(const Branch &branch, char *const *weights) {
  std::vector<gcov_type> counts;
  gcov_type total = 0;
  for (size_t i = 0; i < branch.size(); i++) {
    counts.push_back(MIN(strtoul(weights[i], nullptr, 10), (unsigned long)REG_BR_PROB_BASE));
    total += counts.back();
  }
  if (total == 0 || std::count(counts.begin(), counts.end(), 0)) return;
  for (size_t i = 0; i < branch.size(); i++)
    branch[i]->probability = profile_probability::probability_in_gcov_type(counts[i], total);
}

void apply_branch_weights(tree decl, const ScriptLine *line) {
  std::vector<Branch> branches = get_branches(DECL_STRUCT_FUNCTION(decl));
  size_t outcome_count = 0;
  for (const Branch &branch : branches) outcome_count += branch.size();
  if (outcome_count != line->word_count - 2) return;
  char *const *weights = line->words + 2;
  for (const Branch &branch : branches) {
    set_branch_weights(branch, weights);
    weights += branch.size();
  }
}

void apply_branch_weights() {
  std::map<std::string, const ScriptLine *> lines;
  FOR_SCRIPT_LINES(line, &script.module, "branches") lines[line->words[1]] = line;
  for (cgraph_node *node : get_functions()) {
    auto found = lines.find(get_assembler_name(node->decl));
    if (found != lines.end() && !get_hazard(node->decl) &&
        opt_for_fn(node->decl, flag_guess_branch_prob))
      apply_branch_weights(node->decl, found->second);
  }
}

/* GCC's guesses are not reliable, except for those that are never or always. */
bool is_weighted(edge outcome) {
  profile_probability probability = outcome->probability;
  return probability.reliable_p() && !(probability == profile_probability::never()) &&
         !(probability == profile_probability::always());
}

/* GCC's estimation pass overwrites every probability, so the weighted ones are saved at its gate
 * and restored at the next gate. The pass may split a block, but keeps its statements. */
void keep_branch_weights(bool is_estimating) {
  static std::vector<std::pair<gimple *, std::vector<profile_probability>>> saved;
  for (const auto &entry : saved) {
    Branch branch = get_branch(gimple_bb(entry.first));
    for (size_t i = 0; branch.size() == entry.second.size() && i < branch.size(); i++)
      branch[i]->probability = entry.second[i];
  }
  if (!saved.empty()) rebuild_frequencies();
  saved.clear();
  if (!is_estimating || !script_find_line(&script.module, "branches", nullptr)) return;
  for (const Branch &branch : get_branches(cfun)) {
    if (!std::all_of(branch.begin(), branch.end(), is_weighted)) continue;
    saved.push_back({gsi_stmt(gsi_last_nondebug_bb(branch[0]->src)), {}});
    for (edge outcome : branch) saved.back().second.push_back(outcome->probability);
  }
}

/* Replaces all probabilities by GCC's guesses for the body as it is after inlining. */
void guess_probabilities() {
  basic_block block;
  FOR_ALL_BB_FN(block, cfun) {
    block->count = profile_count::uninitialized();
    for (edge successor : block->succs)
      successor->probability = profile_probability::uninitialized();
  }
  profile_status_for_fn(cfun) = PROFILE_ABSENT;
  opt_pass *gated_pass = current_pass;
  execute_one_pass(g->get_passes()->get_pass_by_name("tree-profile_estimate"));
  current_pass = gated_pass;
}

/* GCC derives a loop's expected iteration count only from a profile that it has read itself. The
 * estimate steers peeling, unrolling and vectorization, and is no bound. */
void estimate_iteration_counts() {
  for (class loop *loop : loops_list(cfun, 0))
    if (loop->header && loop->header->count.nonzero_p())
      record_niter_bound(loop, expected_loop_iterations_unbounded(loop), true, false);
}

/* To count, each outcome calls an empty function of its own, whose calls the emulator counts. */
struct Counters {
  unsigned long first_index = 0, next_index = 0;
} counters;

std::string format_counter_name(unsigned long index) {
  return "phaseview.count." + std::to_string(index);
}

void instrument_function(cgraph_node *node) {
  tree type = build_function_type_list(void_type_node, NULL_TREE);
  push_cfun(DECL_STRUCT_FUNCTION(node->decl));
  fprintf(report_file, "counters %s %d %lu", get_assembler_name(node->decl),
          count_instructions(node), counters.next_index);
  for (const Branch &branch : get_branches(cfun)) {
    fprintf(report_file, " %zu", branch.size());
    for (edge outcome : branch) {
      tree counter = build_fn_decl(format_counter_name(counters.next_index++).c_str(), type);
      gsi_insert_on_edge(outcome, gimple_build_call(counter, 0));
    }
  }
  fputc('\n', report_file);
  gsi_commit_edge_inserts();
  cgraph_edge::rebuild_edges();
  pop_cfun();
}

/* The build runs once, so it is compiled at the cheapest level that still folds constants. */
void instrument_branches(const ScriptLine *line) {
  counters.first_index = counters.next_index = strtoul(line->words[1], nullptr, 10);
  for (cgraph_node *node : get_functions()) {
    if (get_hazard(node->decl) || has_own_level(node->decl)) continue;
    instrument_function(node);
    Options options = get_function_options(node->decl);
    change_level(options, "-O1");
    options.values.x_flag_inline_functions_called_once = 0;
    set_function_options(node->decl, options);
  }
}

void define_counters(void *, void *) {
  if (counters.first_index == counters.next_index) return;
  fputs("\t.pushsection .text.phaseview.count,\"ax\",%progbits\n\t.p2align 2\n", asm_out_file);
  for (unsigned long index = counters.first_index; index < counters.next_index; index++) {
    std::string name = format_counter_name(index);
    fprintf(asm_out_file, "\t.type %1$s,%%function\n%1$s:\t%2$s\n\t.size %1$s,.-%1$s\n",
            name.c_str(), TARGET_IS_ARM ? "bx lr" : "ret");
  }
  fputs("\t.popsection\n", asm_out_file);
}

/* ---- Hashing ---- */

/* A hash of GIMPLE that is free of UIDs: it numbers local objects by their first appearance. */
class GimpleHash {
public:
  uint64_t value = 0;

  void add(uint64_t number) {
    value = (value ^ number) * 0x9e3779b97f4a7c15 + 1;
    value ^= value >> 29;
  }

  void add_bytes(const void *bytes, size_t size) {
    add(size);
    for (size_t i = 0; i < size; i++) add(((const unsigned char *)bytes)[i]);
  }

  void add_text(const char *text) { add_bytes(text, strlen(text)); }

  void add_function(function *body) {
    add_tree(DECL_RESULT(body->decl));
    for (tree parameter = DECL_ARGUMENTS(body->decl); parameter; parameter = DECL_CHAIN(parameter))
      add_tree(parameter);
    basic_block block;
    FOR_EACH_BB_FN(block, body) add_block(block);
  }

private:
  hash_map<tree, unsigned> indexes;

  /* Returns whether `object` is new. */
  bool add_identity(tree object) {
    bool existed;
    unsigned &index = indexes.get_or_insert(object, &existed);
    if (!existed) index = indexes.elements();
    add(index);
    return !existed;
  }

  void add_block(basic_block block) {
    add(block->index);
    for (auto it = gsi_start_phis(block); !gsi_end_p(it); gsi_next(&it)) {
      if (virtual_operand_p(gimple_phi_result(it.phi()))) continue;
      add_tree(gimple_phi_result(it.phi()));
      for (edge incoming : block->preds) add_tree(PHI_ARG_DEF_FROM_EDGE(it.phi(), incoming));
    }
    for (gimple *statement : get_statements(block)) add_statement(statement);
    for (edge successor : block->succs) {
      add(successor->dest->index);
      add(successor->flags & (EDGE_TRUE_VALUE | EDGE_FALSE_VALUE | EDGE_COMPLEX));
      if (successor->probability.initialized_p()) add(successor->probability.to_reg_br_prob_base());
    }
  }

  void add_statement(gimple *statement) {
    add(gimple_code(statement));
    add(statement->subcode);
    if (gasm *assembly = dyn_cast<gasm *>(statement)) add_text(gimple_asm_string(assembly));
    if (gcall *call = dyn_cast<gcall *>(statement)) {
      add(gimple_call_flags(call));
      if (gimple_call_internal_p(call)) add(gimple_call_internal_fn(call));
    }
    for (unsigned i = 0; i < gimple_num_ops(statement); i++) add_tree(gimple_op(statement, i));
  }

  void add_type(tree type) {
    add(TREE_CODE(type));
    add(TYPE_QUALS(type) << 1 | TYPE_UNSIGNED(type));
    add(TYPE_ALIGN(type));
    if (INTEGRAL_TYPE_P(type))
      add(TYPE_PRECISION(type));
    else if (TREE_CODE(type) != FUNCTION_TYPE)
      add(int_size_in_bytes(type));
  }

  void add_declaration(tree decl) {
    if (TREE_CODE(decl) == FIELD_DECL) {
      for (tree part : {DECL_FIELD_OFFSET(decl), DECL_FIELD_BIT_OFFSET(decl), DECL_SIZE(decl)})
        add_tree(part);
    } else if (VAR_P(decl) && DECL_IN_CONSTANT_POOL(decl)) {
      add_tree(DECL_INITIAL(decl));
    } else if (VAR_OR_FUNCTION_DECL_P(decl) && is_global_var(decl)) {
      add_text(get_assembler_name(decl));
      add(TREE_READONLY(decl) << 1 | DECL_EXTERNAL(decl));
      if (VAR_P(decl)) add_placement(decl);
    }
  }

  void add_placement(tree variable) {
    add(DECL_ALIGN(variable));
    if (!DECL_RTL_SET_P(variable) || !MEM_P(DECL_RTL(variable))) return;
    rtx symbol = XEXP(DECL_RTL(variable), 0);
    if (SYMBOL_REF_P(symbol) && SYMBOL_REF_HAS_BLOCK_INFO_P(symbol))
      add(SYMBOL_REF_BLOCK_OFFSET(symbol));
  }

  void add_ssa_name(tree name) {
    if (SSA_NAME_VAR(name)) add_tree(SSA_NAME_VAR(name));
    if (POINTER_TYPE_P(TREE_TYPE(name)) && SSA_NAME_PTR_INFO(name))
      add(SSA_NAME_PTR_INFO(name)->align << 1 | SSA_NAME_PTR_INFO(name)->pt.null);
    if (!INTEGRAL_TYPE_P(TREE_TYPE(name))) return;
    add(get_nonzero_bits(name).to_uhwi());
    int_range<2> range;
    if (!get_global_range_query()->range_of_expr(range, name)) return;
    for (unsigned i = 0; i < range.num_pairs(); i++) {
      add(range.lower_bound(i).to_uhwi());
      add(range.upper_bound(i).to_uhwi());
    }
  }

  void add_tree(tree node) {
    add(node ? TREE_CODE(node) : ERROR_MARK);
    if (!node) return;
    tree_code code = TREE_CODE(node);
    if ((DECL_P(node) || code == SSA_NAME) && !add_identity(node)) return;
    if (CODE_CONTAINS_STRUCT(code, TS_TYPED) && TREE_TYPE(node)) add_type(TREE_TYPE(node));
    if (DECL_P(node)) {
      add_declaration(node);
    } else if (code == SSA_NAME) {
      add_ssa_name(node);
    } else if (code == STRING_CST) {
      add_bytes(TREE_STRING_POINTER(node), TREE_STRING_LENGTH(node));
    } else if (code == INTEGER_CST) {
      for (int i = 0; i < TREE_INT_CST_NUNITS(node); i++) add(TREE_INT_CST_ELT(node, i));
    } else if (CONSTANT_CLASS_P(node)) {
      unsigned char bytes[64];
      add_bytes(bytes, native_encode_expr(node, bytes, sizeof bytes));
    } else if (code == CONSTRUCTOR) {
      for (unsigned i = 0; i < CONSTRUCTOR_NELTS(node); i++) {
        add_tree(CONSTRUCTOR_ELT(node, i)->index);
        add_tree(CONSTRUCTOR_ELT(node, i)->value);
      }
    } else if (code == TREE_LIST) {
      add_tree(TREE_PURPOSE(node));
      add_tree(TREE_VALUE(node));
    } else if (EXPR_P(node)) {
      add(TREE_THIS_VOLATILE(node));
      for (int i = 0; i < TREE_OPERAND_LENGTH(node); i++) add_tree(TREE_OPERAND(node, i));
    }
  }
};

uint64_t hash_gimple(function *body) {
  GimpleHash hash;
  hash.add_function(body);
  return hash.value;
}

/* Leaves out the options that have no effect after IPA. */
uint64_t hash_options(tree decl) {
  static const char ipa_patterns[] =
      "-fipa-cp* -fipa-sra -fipa-icf* -fipa-vrp -fipa-bit-cp --param=ipa-* --param=large-function* "
      "--param=large-unit* --param=large-stack-frame-growth*";
  static std::map<cl_optimization *, uint64_t> cache;
  uint64_t &cached = cache[opts_for_fn(decl)];
  if (cached) return cached;
  Options options = get_function_options(decl);
  GimpleHash hash;
  hash.add_text(get_level_word(options.values));
  for (size_t index = 0; index < cl_options_count; index++) {
    const char *text = cl_options[index].opt_text;
    cl_option_state state;
    if (!get_option_size(index) || strstr(text, "inlin") || script_match_word(ipa_patterns, text))
      continue;
    if (get_option_state(&options.values, index, &state)) hash.add_bytes(state.data, state.size);
    hash.add(is_option_explicit(index, options));
  }
  return cached = hash.value;
}

/* ---- Site edits, just before expansion to RTL ---- */

template <typename Predicate> gimple *select_site(uint64_t index, Predicate is_site) {
  std::vector<gimple *> sites = find_statements(cfun, is_site);
  return sites.empty() ? nullptr : sites[index % sites.size()];
}

void set_probability(uint64_t index, int eighths) {
  gimple *condition = select_site(index, [](gimple *site) { return is_a<gcond *>(site); });
  if (!condition) return;
  edge taken, not_taken;
  extract_true_false_edges_from_block(gimple_bb(condition), &taken, &not_taken);
  taken->probability = profile_probability::guessed_always().apply_scale(eighths, 8);
  not_taken->probability = taken->probability.invert();
  if (profile_status_for_fn(cfun) == PROFILE_GUESSED) rebuild_frequencies();
}

/* The order of floating-point operands decides which NaN propagates. */
bool is_commutative(gimple *statement) {
  if (!is_gimple_assign(statement) || gimple_num_ops(statement) != 3) return false;
  tree first = gimple_assign_rhs1(statement), second = gimple_assign_rhs2(statement);
  return commutative_tree_code(gimple_assign_rhs_code(statement)) && TREE_CODE(first) == SSA_NAME &&
         TREE_CODE(second) == SSA_NAME && INTEGRAL_TYPE_P(TREE_TYPE(first));
}

void swap_operands(uint64_t index) {
  if (gimple *site = select_site(index, is_commutative))
    swap_ssa_operands(site, gimple_assign_rhs1_ptr(site), gimple_assign_rhs2_ptr(site));
}

bool is_movable(gimple *statement) {
  return is_gimple_assign(statement) && TREE_CODE(gimple_assign_lhs(statement)) == SSA_NAME &&
         !gimple_has_side_effects(statement) && !stmt_could_throw_p(cfun, statement) &&
         !stmt_references_abnormal_ssa_name(statement) &&
         !SSA_NAME_OCCURS_IN_ABNORMAL_PHI(gimple_assign_lhs(statement));
}

bool uses_result(gimple *user, gimple *definition) {
  ssa_op_iter iterator;
  tree name;
  FOR_EACH_SSA_TREE_OPERAND(name, user, iterator, SSA_OP_USE) {
    if (SSA_NAME_DEF_STMT(name) == definition) return true;
  }
  return false;
}

/* Only integer arithmetic crosses a store, a call or an asm statement, any of which may change
 * memory or enable the floating-point unit. */
bool can_cross(gimple *moved, gimple *other) {
  if (gimple_code(other) == GIMPLE_LABEL || stmt_ends_bb_p(other)) return false;
  if (uses_result(moved, other) || uses_result(other, moved)) return false;
  if (gcall *call = dyn_cast<gcall *>(other))
    if (gimple_call_tail_p(call) || (gimple_call_flags(call) & ECF_RETURNS_TWICE)) return false;
  if (!gimple_vdef(other) && !gimple_has_side_effects(other)) return true;
  return !gimple_vuse(moved) && !gimple_could_trap_p(moved) &&
         !FLOAT_TYPE_P(TREE_TYPE(gimple_assign_lhs(moved))) &&
         !FLOAT_TYPE_P(TREE_TYPE(gimple_assign_rhs1(moved)));
}

/* `step` is -1 to move the statement up, and 1 to move it down. */
void move_statement(uint64_t index, int step) {
  gimple *site = select_site(index, is_movable);
  if (!site) return;
  std::vector<gimple *> statements = get_statements(gimple_bb(site));
  size_t position = std::find(statements.begin(), statements.end(), site) - statements.begin();
  while (position + step < statements.size() && can_cross(site, statements[position + step]))
    position += step;
  if (statements[position] == site) return;
  gimple_stmt_iterator from = gsi_for_stmt(site), to = gsi_for_stmt(statements[position]);
  if (step > 0) reset_debug_uses(site);
  if (step > 0)
    gsi_move_after(&from, &to);
  else
    gsi_move_before(&from, &to);
}

void apply_site_edits(const ScriptBlock *block) {
  FOR_SCRIPT_LINES(line, block, "edit") {
    std::string kind = line->words[1];
    uint64_t index = strtoull(line->words[2], nullptr, 10);
    if (kind == "likely")
      set_probability(index, 7);
    else if (kind == "unlikely")
      set_probability(index, 1);
    else if (kind == "even")
      set_probability(index, 4);
    else if (kind == "swap")
      swap_operands(index);
    else if (kind == "early")
      move_statement(index, -1);
    else if (kind == "late")
      move_statement(index, 1);
  }
}

/* ---- ARM costs and allocation order ---- */

#if TARGET_IS_ARM

/* Overrides target state for one function, until it is destroyed. `block` may be null. */
class TargetOverride {
public:
  explicit TargetOverride(const ScriptBlock *block) {
    for (const char *keyword : {"options", "tune"})
      for (const char *word : get_arguments(block, keyword)) read_cost(word);
    current_tune = &tune;
    update_parameters(has_conditional_limit ? 0 : optimize_size);
    if (anchor_range_bits > 2 && 1 << anchor_range_bits <= original_max_anchor_offset) {
      targetm.min_anchor_offset = 0;
      targetm.max_anchor_offset = (1 << anchor_range_bits) - 1;
    }
    if (address_bits) targetm.legitimize_address = split_constant_address;
    FOR_SCRIPT_LINES(line, block, "edit") {
      if (!strcmp(line->words[1], "low")) permute_registers(strtoull(line->words[2], nullptr, 10));
    }
  }

  ~TargetOverride() {
    for (size_t i = original_orders.size(); i-- > 0;)
      set_class_order(original_orders[i].first, original_orders[i].second);
    current_tune = original_tune;
    targetm.legitimize_address = original_legitimize_address;
    address_bits = 0;
    arm_branch_cost = original_branch_cost;
    targetm.min_anchor_offset = original_min_anchor_offset;
    targetm.max_anchor_offset = original_max_anchor_offset;
  }

private:
  const tune_params *original_tune = current_tune;
  int original_branch_cost = arm_branch_cost;
  HOST_WIDE_INT original_min_anchor_offset = targetm.min_anchor_offset;
  HOST_WIDE_INT original_max_anchor_offset = targetm.max_anchor_offset;
  int anchor_range_bits = 0;
  static inline const auto original_legitimize_address = targetm.legitimize_address;
  static inline int address_bits = 0;

  std::vector<std::pair<int, std::vector<short>>> original_orders;
  tune_params tune = *current_tune;
  bool has_conditional_limit = false;

  void read_cost(const char *word) {
    const char *separator = strchr(word, '=');
    if (!separator) return;
    std::string key(word, separator);
    int value = MIN(strtoul(separator + 1, nullptr, 10), 16UL);
    if (key == "branch-cost")
      arm_branch_cost = value;
    else if (key == "anchor-bits")
      anchor_range_bits = value;
    else if (key == "address-bits")
      address_bits = value;
    else if (key == "constant-limit")
      tune.constant_limit = MAX(value, 1);
    else if (key == "conditional-insns")
      tune.max_insns_skipped = MAX(value, 1), has_conditional_limit = true;
    else if (key == "ldrd")
      tune.prefer_ldrd_strd = value ? tune.PREF_LDRD_TRUE : tune.PREF_LDRD_FALSE;
    else if (key == "constant-pool")
      tune.prefer_constant_pool = value ? tune.PREF_CONST_POOL_TRUE : tune.PREF_CONST_POOL_FALSE;
    else if (key == "narrow-flag-setting")
      tune.disparage_flag_setting_t16_encodings =
          value ? tune.DISPARAGE_FLAGS_NEITHER : tune.DISPARAGE_FLAGS_ALL;
  }

  /* Neighbouring device registers get one base address, and offsets that a 16-bit access takes. */
  static rtx split_constant_address(rtx address, rtx original, machine_mode mode) {
    int size = GET_MODE_SIZE(mode).to_constant();
    if (!CONST_INT_P(address) || !SCALAR_INT_MODE_P(mode) || size > UNITS_PER_WORD ||
        INTVAL(address) % size)
      return original_legitimize_address(address, original, mode);
    HOST_WIDE_INT offset = UINTVAL(address) % MIN(1 << address_bits, 32 * size);
    return plus_constant(Pmode, force_reg(Pmode, GEN_INT(INTVAL(address) - offset)), offset);
  }

  /* Makes the target recompute its limit on conditional instructions, which -Os fixes at 4. */
  static void update_parameters(int size_level) {
    tree target = DECL_FUNCTION_SPECIFIC_TARGET(current_function_decl);
    std::swap(optimize_size, size_level);
    save_restore_target_globals(target ? target : target_option_default_node);
    std::swap(optimize_size, size_level);
  }

  static std::vector<short> get_class_order(int register_class) {
    short *first = ira_class_hard_regs[register_class];
    return std::vector<short>(first, first + ira_class_hard_regs_num[register_class]);
  }

  static void set_class_order(int register_class, const std::vector<short> &order) {
    for (size_t i = 0; i < order.size(); i++) {
      ira_class_hard_regs[register_class][i] = order[i];
      ira_class_hard_reg_index[register_class][order[i]] = i;
    }
  }

  /* The target resets reg_alloc_order whenever IRA reads it, so this edits IRA's own tables.
   * `index` is read as a factorial number whose low digits permute the first registers. */
  void permute_registers(uint64_t index) {
    std::vector<short> permuted;
    for (short number : get_class_order(ALL_REGS))
      if (number <= LAST_LO_REGNUM || number == IP_REGNUM || number == LR_REGNUM)
        permuted.push_back(number);
    for (size_t i = 1; i < permuted.size(); index /= ++i)
      std::swap(permuted[i], permuted[i - index % (i + 1)]);
    auto get_rank = [&](short number) {
      return std::find(permuted.begin(), permuted.end(), number) - permuted.begin();
    };
    for (int register_class = 0; register_class < N_REG_CLASSES; register_class++) {
      std::vector<short> order = get_class_order(register_class), members;
      original_orders.emplace_back(register_class, order);
      for (short number : permuted)
        if (std::count(order.begin(), order.end(), number)) members.push_back(number);
      auto member = members.begin();
      for (short &number : order)
        if ((size_t)get_rank(number) < permuted.size()) number = *member++;
      set_class_order(register_class, order);
    }
  }
};

#else

struct TargetOverride {
  explicit TargetOverride(const ScriptBlock *) {}
};

#endif

/* ---- Thumb-2 encodings ---- */

#if TARGET_IS_ARM

/* Maps register operands to the nodes of a RegisterAssignment. */
struct RegisterNodes {
  std::vector<int> pseudo_nodes; /* for each pseudo-register; empty after reload */

  /* NO_NODE for anything that is not in a core register. */
  int get(rtx operand) const {
    if (SUBREG_P(operand)) operand = SUBREG_REG(operand);
    if (!REG_P(operand)) return NO_NODE;
    if (!HARD_REGISTER_P(operand)) return pseudo_nodes[REGNO(operand)];
    return REGNO(operand) <= LAST_ARM_REGNUM && REGNO(operand) != SP_REGNUM ? REGNO(operand)
                                                                            : NO_NODE;
  }
};

int get_size(rtx operand) { return GET_MODE_SIZE(GET_MODE(operand)).to_constant(); }

bool is_register(rtx operand) { return REG_P(operand) || SUBREG_P(operand); }

bool is_constant_in(rtx operand, HOST_WIDE_INT low, HOST_WIDE_INT high) {
  return CONST_INT_P(operand) && IN_RANGE(INTVAL(operand), low, high);
}

bool is_frame_address(rtx address) {
  if (GET_CODE(address) == PLUS && CONST_INT_P(XEXP(address, 1))) address = XEXP(address, 0);
  return address == stack_pointer_rtx || address == frame_pointer_rtx || address == arg_pointer_rtx;
}

/* An instruction's condition for a 16-bit encoding, with operands instead of nodes. */
struct NarrowForm {
  rtx operands[3] = {};
  Requirement requirement = NEEDS_LOW;
  bool is_commutative = false;
  int saved_bytes = 2;
};

NarrowForm get_access_form(rtx value, rtx memory, bool extends_sign) {
  rtx address = XEXP(memory, 0);
  int size = get_size(memory);
  if (size > UNITS_PER_WORD) return {};
  if (GET_CODE(address) == PLUS && is_register(XEXP(address, 0)) && is_register(XEXP(address, 1)))
    return {{value, XEXP(address, 0), XEXP(address, 1)}};
  if (extends_sign) return {};
  if (is_frame_address(address) || CONSTANT_P(address) || GET_CODE(address) == POST_INC)
    return size == UNITS_PER_WORD ? NarrowForm{{value}} : NarrowForm{};
  if (is_register(address)) return {{value, address}};
  if (GET_CODE(address) == PLUS && is_constant_in(XEXP(address, 1), 0, 31 * size))
    return {{value, XEXP(address, 0)}};
  return {};
}

NarrowForm get_comparison_form(rtx first, rtx second) {
  if (GET_CODE(first) == AND && is_register(XEXP(first, 0)) && is_register(XEXP(first, 1)))
    return {{XEXP(first, 0), XEXP(first, 1)}};
  if (GET_CODE(first) == ZERO_EXTRACT && XEXP(first, 1) == const1_rtx) return {{XEXP(first, 0)}};
  if (!is_register(first) || !is_constant_in(second, 0, 255)) return {};
  /* Some comparisons with zero become part of a CBZ. */
  return {{first}, NEEDS_LOW, false, second == const0_rtx ? 3 : 2};
}

NarrowForm get_binary_form(rtx result, rtx_code code, rtx first, rtx second) {
  if (code == AND && GET_CODE(first) == NOT)
    return {{result, second, XEXP(first, 0)}, NEEDS_LOW_AND_TIE};
  if (!is_register(first)) return {};
  bool is_shift = code == ASHIFT || code == ASHIFTRT || code == LSHIFTRT;
  if (!is_register(second)) {
    if (is_shift || (code == PLUS && is_constant_in(second, -7, 7))) return {{result, first}};
    if (code == PLUS && is_constant_in(second, -255, 255))
      return {{result, first}, NEEDS_LOW_AND_TIE};
    return {};
  }
  if (code == MINUS) return {{result, first, second}};
  if (code == PLUS) return {{result, first, second}, NEEDS_LOW_OR_TIE, true};
  if (!is_shift && code != AND && code != IOR && code != XOR && code != MULT) return {};
  return {{result, first, second}, NEEDS_LOW_AND_TIE, !is_shift};
}

NarrowForm get_narrow_form(rtx result, rtx source) {
  rtx_code code = GET_CODE(source);
  if (code == COMPARE) return get_comparison_form(XEXP(source, 0), XEXP(source, 1));
  if (MEM_P(result)) return get_access_form(source, result, false);
  if (!is_register(result) || get_size(result) > UNITS_PER_WORD) return {};
  if (MEM_P(source)) return get_access_form(result, source, false);
  if (is_frame_address(source)) return {{result}};
  if (is_register(source)) return {{result, source}, NEEDS_TIE};
  if (CONST_INT_P(source) && !is_constant_in(source, 0, 255) &&
      const_ok_for_op(INTVAL(source), SET))
    return {};
  if (CONSTANT_P(source)) return {{result}};
  if (code == IF_THEN_ELSE) return {{result, XEXP(source, 1), XEXP(source, 2)}, NEEDS_TIE, true};
  if (BINARY_P(source)) return get_binary_form(result, code, XEXP(source, 0), XEXP(source, 1));
  if (code != NEG && code != NOT && code != BSWAP && code != ZERO_EXTEND && code != SIGN_EXTEND)
    return {};
  if (MEM_P(XEXP(source, 0))) return get_access_form(result, XEXP(source, 0), code == SIGN_EXTEND);
  return is_register(XEXP(source, 0)) ? NarrowForm{{result, XEXP(source, 0)}} : NarrowForm{};
}

/* Its cost is 0 if no choice of registers shortens the instruction. */
Preference get_preference(rtx_insn *instruction, const RegisterNodes &nodes) {
  rtx set = PATTERN(instruction);
  if (GET_CODE(set) == COND_EXEC) set = COND_EXEC_CODE(set);
  if (GET_CODE(set) == PARALLEL) {
    rtx last = XVECEXP(set, 0, XVECLEN(set, 0) - 1);
    set = GET_CODE(last) == SET ? last : XVECEXP(set, 0, 0);
  }
  if (!NONJUMP_INSN_P(instruction) || GET_CODE(set) != SET) return {};
  NarrowForm form = get_narrow_form(SET_DEST(set), SET_SRC(set));
  if (!form.operands[0]) return {};
  Preference preference = {
      form.requirement, {}, form.is_commutative, form.saved_bytes * COST_PER_BYTE};
  for (int i = 0; i < 3; i++)
    preference.operands[i] = form.operands[i] ? nodes.get(form.operands[i]) : NO_NODE;
  /* A spilled operand is loaded into a low register of the allocator's choice. */
  if (preference.operands[0] == NO_NODE || preference.operands[1] == NO_NODE)
    preference.requirement = NEEDS_LOW;
  return preference;
}

/* ---- Register recoloring, between IRA and LRA ----
 *
 * LRA checks each assignment against its own live ranges and the instructions' constraints, and
 * reloads what does not fit. A mistake here can therefore only make the code larger. */

unsigned get_core_mask(const HARD_REG_SET &registers) {
  unsigned mask = 0;
  for (int number = 0; number <= LAST_ARM_REGNUM; number++)
    mask |= TEST_HARD_REG_BIT(registers, number) << number;
  return mask;
}

class InterferenceGraph {
public:
  RegisterNodes nodes;
  std::vector<int> registers;
  std::vector<unsigned> allowed_registers;
  std::vector<std::vector<int>> conflicts;
  std::vector<Preference> preferences;
  unsigned fixed_pseudo_registers = 0;

  explicit InterferenceGraph(unsigned usable) : usable_registers(usable) {
    for (int number = 0; number < CORE_REGISTER_COUNT; number++) add_node(number, 0);
    nodes.pseudo_nodes.assign(max_reg_num(), NO_NODE);
    for (int number = FIRST_PSEUDO_REGISTER; number < max_reg_num(); number++) {
      if (!IN_RANGE(reg_renumber[number], 0, LAST_ARM_REGNUM)) continue;
      bool is_word = get_size(regno_reg_rtx[number]) <= UNITS_PER_WORD;
      nodes.pseudo_nodes[number] =
          is_word ? add_node(reg_renumber[number], usable_registers) : reg_renumber[number];
      if (!is_word) fixed_pseudo_registers |= get_fixed_mask(number);
    }
    basic_block block;
    FOR_EACH_BB_FN(block, cfun) add_block(block);
    for (int node : reload_nodes) assign_free_register(node);
    std::map<uint64_t, std::vector<int>> tails;
    FOR_EACH_BB_FN(block, cfun) tie_similar_tails(block, tails);
  }

private:
  unsigned usable_registers;
  std::vector<int> reload_nodes; /* each stands for a spilled value within one instruction */
  std::set<unsigned> live; /* numbers of registers, and of pseudo-registers in core registers */

  int add_node(int assigned, unsigned allowed) {
    registers.push_back(assigned);
    allowed_registers.push_back(allowed);
    conflicts.emplace_back();
    return registers.size() - 1;
  }

  int get_node(unsigned number) {
    if (!HARD_REGISTER_NUM_P(number)) return nodes.pseudo_nodes[number];
    return number <= LAST_ARM_REGNUM ? number : NO_NODE;
  }

  /* The registers of a hard register or a multiword value. */
  unsigned get_fixed_mask(unsigned number) {
    int count =
        HARD_REGISTER_NUM_P(number) ? 1 : CEIL(get_size(regno_reg_rtx[number]), UNITS_PER_WORD);
    return ((1U << count) - 1) << (HARD_REGISTER_NUM_P(number) ? number : reg_renumber[number]);
  }

  void add_conflict(unsigned number, unsigned other) {
    if (get_node(other) < CORE_REGISTER_COUNT)
      allowed_registers[get_node(number)] &= ~get_fixed_mask(other);
    else if (get_node(number) >= CORE_REGISTER_COUNT && number != other)
      conflicts[get_node(number)].push_back(get_node(other));
  }

  void add_definition(unsigned number, unsigned copied_number) {
    if (get_node(number) == NO_NODE) return;
    for (unsigned other : live) {
      if (other == copied_number && (HARD_REGISTER_NUM_P(number) || HARD_REGISTER_NUM_P(other)))
        continue;
      add_conflict(number, other);
      add_conflict(other, number);
    }
  }

  void make_live(unsigned number) {
    if (get_node(number) != NO_NODE) live.insert(number);
  }

  void add_instruction(rtx_insn *instruction) {
    rtx set = single_set(instruction);
    unsigned copied_number = set && REG_P(SET_SRC(set)) ? REGNO(SET_SRC(set)) : INVALID_REGNUM;
    bool writes_early = GET_CODE(PATTERN(instruction)) == PARALLEL && !CALL_P(instruction) && !set;
    df_ref reference;
    FOR_EACH_INSN_DEF(reference, instruction) {
      if (!DF_REF_FLAGS_IS_SET(reference, DF_REF_MAY_CLOBBER)) make_live(DF_REF_REGNO(reference));
    }
    if (writes_early) FOR_EACH_INSN_USE(reference, instruction) make_live(DF_REF_REGNO(reference));
    FOR_EACH_INSN_DEF(reference, instruction) {
      if (!DF_REF_FLAGS_IS_SET(reference, DF_REF_MAY_CLOBBER))
        add_definition(DF_REF_REGNO(reference), copied_number);
    }
    FOR_EACH_INSN_DEF(reference, instruction) {
      if (!DF_REF_FLAGS_IS_SET(reference, DF_REF_PARTIAL | DF_REF_CONDITIONAL | DF_REF_MAY_CLOBBER))
        live.erase(DF_REF_REGNO(reference));
    }
    if (CALL_P(instruction)) {
      unsigned clobbered = get_core_mask(insn_callee_abi(instruction).full_reg_clobbers());
      for (unsigned number : live) allowed_registers[get_node(number)] &= ~clobbered;
    }
    FOR_EACH_INSN_USE(reference, instruction) make_live(DF_REF_REGNO(reference));
  }

  /* Where no register is free, LRA must spill another value. The node then stays in pc. */
  void assign_free_register(int node) {
    unsigned free_registers = allowed_registers[node];
    for (int other : conflicts[node]) free_registers &= ~(1U << registers[other]);
    if (free_registers) registers[node] = __builtin_ctz(free_registers);
  }

  /* Gives each spilled operand a node, and returns their numbers. A move needs none. */
  std::vector<unsigned> add_reload_nodes(rtx_insn *instruction) {
    std::vector<unsigned> numbers;
    rtx set = single_set(instruction);
    if (set && REG_P(SET_DEST(set)) && REG_P(SET_SRC(set)) &&
        (nodes.get(SET_DEST(set)) != NO_NODE || nodes.get(SET_SRC(set)) != NO_NODE))
      return numbers;
    for (df_ref reference : {DF_INSN_USES(instruction), DF_INSN_DEFS(instruction)})
      for (; reference; reference = DF_REF_NEXT_LOC(reference)) {
        unsigned number = DF_REF_REGNO(reference);
        if (HARD_REGISTER_NUM_P(number) || reg_renumber[number] >= 0 ||
            nodes.pseudo_nodes[number] != NO_NODE)
          continue;
        int node = nodes.pseudo_nodes[number] = add_node(PC_REGNUM, usable_registers);
        preferences.push_back({NEEDS_LOW, {node, NO_NODE, NO_NODE}, false, 2 * COST_PER_BYTE});
        reload_nodes.push_back(node);
        numbers.push_back(number);
      }
    return numbers;
  }

  void remove_reload_nodes(const std::vector<unsigned> &numbers) {
    for (unsigned number : numbers)
      if (live.count(number)) add_definition(number, INVALID_REGNUM);
    for (unsigned number : numbers) {
      live.erase(number);
      nodes.pseudo_nodes[number] = NO_NODE;
    }
  }

  /* Adds the instruction to `hash`, without its choice of registers, and returns their nodes. */
  std::vector<int> hash_shape(rtx_insn *instruction, GimpleHash &hash) {
    std::vector<int> operands;
    subrtx_var_iterator::array_type array;
    FOR_EACH_SUBRTX_VAR(part, array, PATTERN(instruction), ALL) {
      if (!*part) continue;
      hash.add(GET_CODE(*part) << 8 | GET_MODE(*part));
      if (CONST_INT_P(*part)) hash.add(INTVAL(*part));
      if (SYMBOL_REF_P(*part)) hash.add_text(XSTR(*part, 0));
      if (REG_P(*part)) operands.push_back(nodes.get(*part));
    }
    return operands;
  }

  /* GCC later merges the identical ends of blocks that have the same successors. `tails` has the
   * first instruction's nodes for each such end so far. */
  void tie_similar_tails(basic_block block, std::map<uint64_t, std::vector<int>> &tails) {
    GimpleHash hash;
    std::set<int> successors;
    for (edge successor : block->succs) successors.insert(successor->dest->index);
    for (int index : successors) hash.add(index);
    rtx_insn *instruction;
    FOR_BB_INSNS_REVERSE(block, instruction) {
      if (!NONDEBUG_INSN_P(instruction) || JUMP_P(instruction)) continue;
      std::vector<int> operands = hash_shape(instruction, hash);
      const std::vector<int> &first = tails.emplace(hash.value, operands).first->second;
      for (size_t i = 0; i < MIN(first.size(), operands.size()); i++)
        if (first[i] != NO_NODE && operands[i] != NO_NODE && first[i] != operands[i])
          preferences.push_back(
              {NEEDS_TIE, {operands[i], first[i], NO_NODE}, false, 2 * COST_PER_BYTE});
    }
  }

  void add_block(basic_block block) {
    live.clear();
    unsigned number;
    bitmap_iterator iterator;
    EXECUTE_IF_SET_IN_BITMAP(df_get_live_out(block), 0, number, iterator) make_live(number);
    rtx_insn *instruction;
    FOR_BB_INSNS_REVERSE(block, instruction) {
      if (!NONDEBUG_INSN_P(instruction)) continue;
      std::vector<unsigned> spilled_numbers = add_reload_nodes(instruction);
      add_instruction(instruction);
      Preference preference = get_preference(instruction, nodes);
      remove_reload_nodes(spilled_numbers);
      if (preference.requirement == NEEDS_TIE && optimize_bb_for_speed_p(block))
        preference.cost += preference.cost * 8 * block->count.to_frequency(cfun) / BB_FREQ_MAX;
      if (preference.cost) preferences.push_back(preference);
    }
  }
};

/* It takes no further callee-saved register, so that the frame does not grow. */
void recolor_function() {
  if (!TARGET_THUMB2 || !ira_use_lra_p || !ira_conflicts_p || cfun->calls_setjmp ||
      cfun->has_nonlocal_label)
    return;
  unsigned callee_saved = ~get_core_mask(crtl->abi->full_reg_clobbers()) | 1U << LR_REGNUM;
  unsigned usable = ~get_core_mask(ira_no_alloc_regs) & ((1U << PC_REGNUM) - 1), used = 0;
  for (int number = FIRST_PSEUDO_REGISTER; number < max_reg_num(); number++)
    if (IN_RANGE(reg_renumber[number], 0, LAST_ARM_REGNUM)) used |= 1U << reg_renumber[number];
  InterferenceGraph graph(usable & (used | ~callee_saved));

  std::vector<int> conflicts, conflict_starts = {0};
  for (std::vector<int> &neighbors : graph.conflicts) {
    std::sort(neighbors.begin(), neighbors.end());
    conflicts.insert(conflicts.end(), neighbors.begin(),
                     std::unique(neighbors.begin(), neighbors.end()));
    conflict_starts.push_back(conflicts.size());
  }
  unsigned already_saved =
      (graph.fixed_pseudo_registers & callee_saved) | (crtl->is_leaf ? 0 : 1U << LR_REGNUM);
  RegisterAssignment assignment = {(int)graph.registers.size(),
                                   graph.registers.data(),
                                   graph.allowed_registers.data(),
                                   conflicts.data(),
                                   conflict_starts.data(),
                                   graph.preferences.data(),
                                   (int)graph.preferences.size(),
                                   callee_saved,
                                   already_saved,
                                   (crtl->tail_call_emit ? 6 : 2) * COST_PER_BYTE,
                                   4 * COST_PER_BYTE};
  recolor_registers(&assignment);
  for (int number = FIRST_PSEUDO_REGISTER; number < max_reg_num(); number++)
    if (graph.nodes.pseudo_nodes[number] >= CORE_REGISTER_COUNT)
      reg_renumber[number] = graph.registers[graph.nodes.pseudo_nodes[number]];
}

/* ---- Repeated literals, before register allocation ---- */

/* The constant that the instruction loads from a literal pool into a pseudo-register that has no
 * other definition; else null. */
rtx get_loaded_literal(rtx_insn *instruction) {
  rtx set = NONJUMP_INSN_P(instruction) ? PATTERN(instruction) : NULL_RTX;
  if (!set || GET_CODE(set) != SET || !REG_P(SET_DEST(set)) || HARD_REGISTER_P(SET_DEST(set)) ||
      GET_MODE(SET_DEST(set)) != SImode || DF_REG_DEF_COUNT(REGNO(SET_DEST(set))) != 1)
    return NULL_RTX;
  rtx value = avoid_constant_pool_reference(SET_SRC(set));
  if (CONST_INT_P(value)) return is_constant_in(value, 0, 255) ? NULL_RTX : value;
  return SYMBOL_REF_P(value) && !flag_pic && !SYMBOL_REF_TLS_MODEL(value) ? value : NULL_RTX;
}

/* Loads the constant once, where that dominates all of `loads`, which are in program order. If the
 * value then gets no register, LRA loads it again at each use. */
void merge_literal_loads(const std::vector<rtx_insn *> &loads) {
  basic_block block = BLOCK_FOR_INSN(loads[0]);
  for (rtx_insn *load : loads)
    block = nearest_common_dominator(CDI_DOMINATORS, block, BLOCK_FOR_INSN(load));
  rtx_insn *position = BB_END(block);
  for (size_t i = loads.size(); i-- > 0;)
    if (BLOCK_FOR_INSN(loads[i]) == block) position = loads[i];
  /* Thumb-1 sets the flags when it builds a constant, but keeps no value in them. */
  if (!JUMP_P(position) && !get_loaded_literal(position)) return;
  rtx shared = gen_reg_rtx(SImode), value = get_loaded_literal(loads[0]);
  REG_POINTER(shared) = REG_POINTER(SET_DEST(PATTERN(loads[0])));
  rtx_insn *merged =
      emit_insn_before(gen_rtx_SET(shared, copy_rtx(SET_SRC(PATTERN(loads[0])))), position);
  set_unique_reg_note(merged, REG_EQUAL, value);
  for (rtx_insn *load : loads) {
    rtx loaded = SET_DEST(PATTERN(load));
    std::vector<rtx_insn *> users;
    for (df_ref use = DF_REG_USE_CHAIN(REGNO(loaded)); use; use = DF_REF_NEXT_REG(use))
      if (!DF_REF_IS_ARTIFICIAL(use) && NONDEBUG_INSN_P(DF_REF_INSN(use)))
        users.push_back(DF_REF_INSN(use));
    for (rtx_insn *user : users) validate_replace_rtx(loaded, shared, user);
  }
}

void share_literal_loads(size_t minimum_count) {
  std::vector<std::vector<rtx_insn *>> groups;
  for (rtx_insn *instruction = get_insns(); instruction; instruction = NEXT_INSN(instruction)) {
    rtx value = get_loaded_literal(instruction);
    if (!value) continue;
    auto group = std::find_if(groups.begin(), groups.end(), [&](std::vector<rtx_insn *> &loads) {
      return rtx_equal_p(get_loaded_literal(loads[0]), value);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(instruction);
  }
  if (cfun->calls_setjmp || cfun->has_nonlocal_label) return;
  calculate_dominance_info(CDI_DOMINATORS);
  for (const std::vector<rtx_insn *> &loads : groups)
    if (loads.size() >= minimum_count) merge_literal_loads(loads);
  free_dominance_info(CDI_DOMINATORS);
}

/* ---- Distant fields, before register allocation ---- */

/* A load or store that takes 32 bits only because of its base register and offset. */
struct WideAccess {
  rtx_insn *instruction;
  rtx *memory, base;
  HOST_WIDE_INT offset;

  bool is_narrow_from(HOST_WIDE_INT start) const {
    int size = get_size(*memory);
    return IN_RANGE(offset - start, 0, 31 * size) && (offset - start) % size == 0;
  }
};

void add_wide_access(rtx_insn *instruction, std::vector<WideAccess> &accesses) {
  rtx set = PATTERN(instruction), base, offset;
  if (GET_CODE(set) != SET) return;
  rtx *memory = MEM_P(SET_DEST(set)) ? &SET_DEST(set) : &SET_SRC(set);
  if (GET_CODE(*memory) == ZERO_EXTEND) memory = &XEXP(*memory, 0);
  if (!MEM_P(*memory) || !SCALAR_INT_MODE_P(GET_MODE(*memory)) ||
      get_size(*memory) > UNITS_PER_WORD)
    return;
  rtx address = XEXP(*memory, 0);
  if (GET_CODE(address) != PLUS || !REG_P(base = XEXP(address, 0)) ||
      !is_constant_in(offset = XEXP(address, 1), -4092, 4095))
    return;
  WideAccess access = {instruction, memory, base, INTVAL(offset)};
  if (base == frame_pointer_rtx ? get_size(*memory) < UNITS_PER_WORD
                                : !HARD_REGISTER_P(base) && !access.is_narrow_from(0))
    accesses.push_back(access);
}

/* `accesses` are in program order, and their one base register does not change between them. The
 * new base takes 4 bytes, and saves 2 in each access. */
void rebase_accesses(std::vector<WideAccess> accesses) {
  const size_t MINIMUM_COUNT = 3;
  for (;;) {
    size_t best_count = 0;
    HOST_WIDE_INT start = 0;
    auto is_distant = [&](const WideAccess &access) { return !access.is_narrow_from(start); };
    HOST_WIDE_INT best_start = 0;
    for (const WideAccess &access : accesses) {
      start = access.offset & -UNITS_PER_WORD;
      size_t count = accesses.size() - std::count_if(accesses.begin(), accesses.end(), is_distant);
      if (count > best_count) best_count = count, best_start = start;
    }
    if (best_count < MINIMUM_COUNT) return;
    start = best_start;
    auto near = std::stable_partition(accesses.begin(), accesses.end(), is_distant);
    rtx base = gen_reg_rtx(Pmode);
    emit_insn_before(gen_rtx_SET(base, plus_constant(Pmode, near->base, start)), near->instruction);
    for (auto access = near; access != accesses.end(); ++access)
      validate_change(access->instruction, access->memory,
                      replace_equiv_address_nv(*access->memory,
                                               plus_constant(Pmode, base, access->offset - start)),
                      false);
    accesses.erase(near, accesses.end());
  }
}

/* A new base lives within one block and between two calls, where a low register is often free. */
void rebase_distant_fields() {
  const size_t PENDING_COUNT_MAX = 200;
  if (!TARGET_THUMB2) return;
  basic_block block;
  FOR_EACH_BB_FN(block, cfun) {
    std::vector<WideAccess> pending;
    rtx_insn *instruction;
    FOR_BB_INSNS(block, instruction) {
      if (NONJUMP_INSN_P(instruction)) add_wide_access(instruction, pending);
      bool ends_all = instruction == BB_END(block) || CALL_P(instruction) ||
                      pending.size() == PENDING_COUNT_MAX;
      for (size_t i = 0; i < pending.size();) {
        rtx base = pending[i].base;
        if (!ends_all && !(NONDEBUG_INSN_P(instruction) && reg_set_p(base, instruction))) {
          i++;
          continue;
        }
        auto ended = std::stable_partition(pending.begin(), pending.end(), [&](WideAccess &access) {
          return REGNO(access.base) != REGNO(base);
        });
        rebase_accesses({ended, pending.end()});
        pending.erase(ended, pending.end());
      }
    }
  }
}

/* ---- Literal pools that neighbouring functions share ---- */

/* The reach of a 16-bit load from a literal pool, less the alignment of the pool. */
const int LITERAL_RANGE = 1016;

/* The literals of functions in .text that have been emitted without their pools. */
struct SharedPool {
  std::vector<std::pair<std::string, int>> entries; /* a directive, and the number of its label */
  int distance = 0; /* at most this many bytes follow the first load */
} shared_pool;

void emit_shared_pool() {
  if (shared_pool.entries.empty()) return;
  section *previous = in_section;
  switch_to_section(text_section);
  std::string symbol = "phaseview_literal_pool." + std::to_string(shared_pool.entries[0].second);
  const char *name = symbol.c_str();
  fprintf(asm_out_file, "\t.align\t2\n\t.type\t%s, %%object\n%s:\n", name, name);
  for (auto &[directive, label] : shared_pool.entries)
    fprintf(asm_out_file, ".L%d:\n%s", label, directive.c_str());
  fprintf(asm_out_file, "\t.size\t%s, .-%s\n", name, name);
  shared_pool = SharedPool();
  if (previous) switch_to_section(previous);
}

/* Code that takes a function's address may copy the function to RAM, with its own pool. */
bool may_share_pool(cgraph_node *node) {
  ipa_ref *reference;
  for (unsigned i = 0; node->iterate_referring(i, reference); i++)
    if (!is_a<varpool_node *>(reference->referring)) return false;
  return !TREE_PUBLIC(node->decl) && !DECL_PRESERVE_P(node->decl) && !node->get_section() &&
         !get_hazard(node->decl) && !is_placed_by_name(node) && !flag_pic;
}

bool has_pattern(rtx_insn *instruction, const char *name) {
  return instruction && NONJUMP_INSN_P(instruction) && recog_memoized(instruction) >= 0 &&
         !strcmp(get_insn_name(INSN_CODE(instruction)), name);
}

/* A function's pool of words at its end: a label, the words, and the alignment around them. */
struct FunctionPool {
  rtx_insn *label = nullptr, *first = nullptr;
  std::vector<rtx_insn *> words;
};

FunctionPool find_final_pool() {
  FunctionPool pool;
  rtx_insn *instruction = get_last_insn();
  while (instruction && !INSN_P(instruction)) instruction = PREV_INSN(instruction);
  if (!has_pattern(instruction, "consttable_end")) return {};
  while (has_pattern(instruction = PREV_INSN(instruction), "consttable_4"))
    pool.words.insert(pool.words.begin(), instruction);
  pool.label = instruction;
  pool.first = PREV_INSN(instruction);
  return LABEL_P(pool.label) && has_pattern(pool.first, "align_4") ? pool : FunctionPool();
}

std::string format_pool_word(rtx_insn *word) {
  MemoryFile text;
  FILE *output = asm_out_file;
  asm_out_file = text.open();
  extract_insn(word);
  get_insn_template(INSN_CODE(word), word);
  fclose(asm_out_file);
  asm_out_file = output;
  std::string directive(text.bytes, text.size);
  free(text.bytes);
  return directive;
}

/* The operands that load words of the pool, with their indexes. Empty if the pool has other uses.
 */
std::vector<std::pair<rtx *, size_t>> find_pool_loads(const FunctionPool &pool,
                                                      int &first_address) {
  std::vector<std::pair<rtx *, size_t>> loads;
  for (rtx_insn *instruction = pool.first; (instruction = PREV_INSN(instruction));) {
    if (!NONDEBUG_INSN_P(instruction) || !rtx_referenced_p(pool.label, PATTERN(instruction)))
      continue;
    rtx set = PATTERN(instruction), offset;
    if (GET_CODE(set) == COND_EXEC) set = COND_EXEC_CODE(set);
    if (GET_CODE(set) != SET || !MEM_P(SET_SRC(set)) || get_size(SET_SRC(set)) != UNITS_PER_WORD)
      return {};
    rtx base;
    split_const(XEXP(SET_SRC(set), 0), &base, &offset);
    if (GET_CODE(base) != LABEL_REF || INTVAL(offset) % UNITS_PER_WORD) return {};
    loads.emplace_back(&SET_SRC(set), INTVAL(offset) / UNITS_PER_WORD);
    first_address = INSN_ADDRESSES(INSN_UID(instruction));
  }
  return loads;
}

int add_shared_word(const std::string &directive) {
  for (auto &[other, label] : shared_pool.entries)
    if (other == directive) return label;
  return shared_pool.entries.emplace_back(directive, CODE_LABEL_NUMBER(gen_label_rtx())).second;
}

/* A USE emits nothing, but still makes GCC emit the string that it names. */
void remove_pool(const FunctionPool &pool) {
  for (rtx_insn *instruction = pool.first; instruction; instruction = NEXT_INSN(instruction)) {
    if (!INSN_P(instruction)) continue;
    PATTERN(instruction) = gen_rtx_USE(VOIDmode, XVECEXP(PATTERN(instruction), 0, 0));
    INSN_CODE(instruction) = -1;
  }
}

/* GCC cannot tell the length of directives in inline assembly, and thunks follow their target. */
bool has_known_length() {
  for (rtx_insn *instruction = get_insns(); instruction; instruction = NEXT_INSN(instruction)) {
    if (!NONDEBUG_INSN_P(instruction)) continue;
    rtx pattern = PATTERN(instruction), operands = extract_asm_operands(pattern);
    if (GET_CODE(pattern) == PARALLEL) pattern = XVECEXP(pattern, 0, 0);
    const char *text = operands                         ? ASM_OPERANDS_TEMPLATE(operands)
                       : GET_CODE(pattern) == ASM_INPUT ? XSTR(pattern, 0)
                                                        : "";
    if (strpbrk(text, ".=")) return false;
  }
  for (cgraph_edge *call = cgraph_node::get(cfun->decl)->callers; call; call = call->next_caller)
    if (call->caller->thunk) return false;
  return !crtl->profile && !crtl->patch_area_size;
}

/* Runs just before the function is emitted, when GCC has an upper bound of each address. */
void share_pool(bool may_share) {
  if (function_section(cfun->decl) != text_section) return;
  if (!has_known_length()) return emit_shared_pool();
  FunctionPool pool = may_share ? find_final_pool() : FunctionPool();
  int first_address = 0;
  std::vector<std::pair<rtx *, size_t>> loads;
  if (pool.label) loads = find_pool_loads(pool, first_address);
  std::vector<std::string> directives;
  size_t word_count = shared_pool.entries.size();
  for (size_t i = 0; !loads.empty() && i < pool.words.size(); i++) {
    directives.push_back(format_pool_word(pool.words[i]));
    word_count += std::none_of(shared_pool.entries.begin(), shared_pool.entries.end(),
                               [&](auto &entry) { return entry.first == directives.back(); });
  }
  int bytes = loads.empty() ? insn_current_address : INSN_ADDRESSES(INSN_UID(pool.first));
  int padded_bytes = bytes + (DECL_ALIGN_UNIT(cfun->decl) - 2) +
                     (optimize_size ? 0 : 1 << align_functions.levels[0].log);
  if (shared_pool.distance + padded_bytes + (UNITS_PER_WORD * word_count) > LITERAL_RANGE)
    emit_shared_pool();
  shared_pool.distance =
      shared_pool.entries.empty() ? bytes - first_address : shared_pool.distance + padded_bytes;
  if (loads.empty() || bytes - first_address + (UNITS_PER_WORD * directives.size()) > LITERAL_RANGE)
    return;
  for (auto &[operand, index] : loads) {
    rtx_code_label *label = gen_label_rtx();
    CODE_LABEL_NUMBER(label) = add_shared_word(directives[index]);
    *operand = gen_rtx_MEM(GET_MODE(*operand), gen_rtx_LABEL_REF(Pmode, label));
  }
  remove_pool(pool);
}

/* ---- Block layout ---- */

int estimate_instruction_bytes(rtx_insn *instruction) {
  static const int registers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Preference preference = get_preference(instruction, RegisterNodes());
  if (TARGET_THUMB2 && preference.cost &&
      (preference.requirement == NEEDS_TIE || preference_is_met(&preference, registers)))
    return 2;
  return get_attr_min_length(instruction);
}

/* `indexes` maps GCC's block indexes to the layout's. `cases` receives the jump table's targets. */
LayoutBlock describe_block(basic_block block, const std::vector<int> &indexes,
                           std::vector<int> &cases) {
  LayoutBlock described = {0, {NO_BLOCK, NO_BLOCK}, false, nullptr, 0};
  rtx_insn *last = BB_END(block), *instruction;
  FOR_BB_INSNS(block, instruction) {
    if (NONDEBUG_INSN_P(instruction) && !JUMP_P(instruction))
      described.bytes += estimate_instruction_bytes(instruction);
  }
  rtx_jump_table_data *table;
  if (tablejump_p(last, nullptr, &table)) {
    for (int i = 0; i < GET_NUM_ELEM(table->get_labels()); i++)
      cases.push_back(indexes[BLOCK_FOR_INSN(XEXP(RTVEC_ELT(table->get_labels(), i), 0))->index]);
    described.cases = cases.data();
    described.case_count = cases.size();
    return described;
  }
  if (any_condjump_p(last)) {
    described.successors[0] = indexes[BRANCH_EDGE(block)->dest->index];
    described.successors[1] = indexes[FALLTHRU_EDGE(block)->dest->index];
    described.tests_zero = TARGET_THUMB2 && GET_CODE(PATTERN(last)) == PARALLEL;
    if (described.tests_zero || TARGET_THUMB1) described.bytes += 2;
  } else if (edge next = find_fallthru_edge(block->succs)) {
    described.successors[0] = indexes[next->dest->index];
  }
  if (described.successors[0] == NO_BLOCK) described.successors[1] = NO_BLOCK;
  return described;
}

/* GCC adds, removes and inverts the jumps, so any order gives correct code. */
void lay_out_blocks() {
  if (!TARGET_THUMB || crtl->has_bb_partition || n_basic_blocks_for_fn(cfun) < NUM_FIXED_BLOCKS + 3)
    return;
  cfg_layout_initialize(0);
  std::vector<basic_block> blocks;
  std::vector<int> order, indexes(last_basic_block_for_fn(cfun), NO_BLOCK);
  basic_block block;
  FOR_EACH_BB_FN(block, cfun) {
    order.push_back(indexes[block->index] = blocks.size());
    blocks.push_back(block);
  }
  std::vector<LayoutBlock> described(blocks.size());
  std::vector<std::vector<int>> cases(blocks.size());
  for (int index : order) described[index] = describe_block(blocks[index], indexes, cases[index]);
  layout_order_blocks(described.data(), described.size(), order.data());
  for (size_t i = 1; i < order.size(); i++) blocks[order[i - 1]]->aux = blocks[order[i]];
  cfg_layout_finalize();
}

#else

void recolor_function() {}
void share_literal_loads(size_t) {}
void rebase_distant_fields() {}
void lay_out_blocks() {}
bool may_share_pool(cgraph_node *) { return false; }
void share_pool(bool) {}
void emit_shared_pool() {}

#endif

/* ---- Layout of variables ----
 *
 * GCC gives a variable its offset from a section anchor when a function first uses it, so one
 * function's sequence would change the code of the others. A tuned module fixes the offsets first.
 */

/* A name such as .LC0 does not reach the symbol table, so every file needs its own copy. */
bool has_internal_name(symtab_node *node) {
  return startswith(get_assembler_name(node->decl), ".L");
}

/* The symbol of a variable or an alias if it lies in an anchor block, else null. */
rtx get_block_symbol(tree decl) {
  rtx symbol = XEXP(DECL_RTL(decl), 0);
  return SYMBOL_REF_HAS_BLOCK_INFO_P(symbol) && SYMBOL_REF_BLOCK(symbol) ? symbol : nullptr;
}

/* A read-only variable is often folded away late, which a fixed offset would prevent. */
bool has_fixed_offset(varpool_node *variable) {
  return !TREE_READONLY(variable->decl) && get_user_section(variable).empty() &&
         !has_internal_name(variable);
}

bool (*target_uses_anchor)(const_rtx symbol);

/* A hazard addresses its variables as in the user's build, which keeps its register allocation. */
bool should_use_anchor(const_rtx symbol) {
  if (current_function_decl && get_hazard(current_function_decl)) return target_uses_anchor(symbol);
  tree decl = SYMBOL_REF_DECL(symbol);
  varpool_node *variable = decl && VAR_P(decl) ? varpool_node::get(decl) : nullptr;
  return variable && (has_fixed_offset(variable) || !get_user_section(variable).empty()) &&
         target_uses_anchor(symbol);
}

/* Undoes -fdata-sections for the variables that can share a section anchor. LTO has removed the
 * unused ones, except those that it must preserve. */
void merge_variables() {
  for (varpool_node *variable : get_variables())
    if (!has_fixed_offset(variable) || !variable->referred_to_p() || is_placed_by_name(variable))
      get_variable_section(variable->decl, false);
  flag_data_sections = 0;
}

/* Small variables come first, so that more of them are in the range of a short instruction. */
void fix_variable_offsets() {
  const unsigned SMALL_VARIABLE_BYTES = 32;
  if (target_uses_anchor) return;
  target_uses_anchor = targetm.use_anchors_for_symbol_p;
  targetm.use_anchors_for_symbol_p = should_use_anchor;
  std::vector<varpool_node *> variables = get_variables();
  std::stable_partition(variables.begin(), variables.end(), [](varpool_node *variable) {
    return int_size_in_bytes(TREE_TYPE(variable->decl)) <= SMALL_VARIABLE_BYTES;
  });
  for (varpool_node *variable : variables) {
    if (!has_fixed_offset(variable)) continue;
    variable->finalize_named_section_flags();
    rtx symbol = get_block_symbol(variable->decl);
    if (!symbol) continue;
    place_block_symbol(symbol);
    variable->force_output = true;
  }
}

/* ---- Sequences ---- */

/* The state of the function that GCC is compiling. */
struct Sequence {
  const ScriptBlock *block = nullptr;
  std::vector<opt_pass *> skipped_passes;
  std::unique_ptr<TargetOverride> target_override;
  std::string active_bits;
  std::string frame;
  bool must_fuse = false;
  bool is_running_pass = false;
} sequence;

opt_pass *find_pass(const std::string &name) {
  return g->get_passes()->get_pass_by_name(name == "rtl-pre" ? "rtl-rtl pre" : name.c_str());
}

/* A pass has a number only in the versions of GCC that run it more than once. */
opt_pass *find_runnable_pass(const std::string &name) {
  opt_pass *pass = find_pass(name);
  if (!pass) pass = find_pass(name + "1");
  if (!pass) pass = find_pass(name.substr(0, name.find_first_of("0123456789")));
  if (!pass || pass->type != GIMPLE_PASS || pass->sub) return nullptr;
  return pass->properties_required & ~cfun->curr_properties ? nullptr : pass;
}

bool is_loop_pass(opt_pass *pass) {
  opt_pass *member = find_pass("tree-loop")->sub;
  while (member && member != pass) member = member->next;
  return member != nullptr;
}

void run_pass(opt_pass *pass) {
  if (!is_loop_pass(pass)) {
    execute_one_pass(pass);
    return;
  }
  execute_one_pass(find_pass("tree-fix_loops"));
  if (number_of_loops(cfun) <= 1) return;
  for (opt_pass *step : {find_pass("tree-loopinit"), pass, find_pass("tree-loopdone")})
    execute_one_pass(step);
}

void run_passes(const char *position) {
  opt_pass *gated_pass = current_pass;
  sequence.is_running_pass = true;
  size_t bit_index = 0;
  FOR_SCRIPT_LINES(line, sequence.block, "run") {
    for (size_t i = 2; i < line->word_count; i++, bit_index++) {
      opt_pass *pass =
          strcmp(line->words[1], position) ? nullptr : find_runnable_pass(line->words[i]);
      if (!pass) continue;
      uint64_t old_hash = is_serving ? hash_gimple(cfun) : 0;
      run_pass(pass);
      if (is_serving && hash_gimple(cfun) != old_hash) sequence.active_bits[bit_index] = '1';
    }
  }
  sequence.is_running_pass = false;
  current_pass = gated_pass;
}

bool is_float_multiplication(gimple *statement) {
  return is_gimple_assign(statement) && gimple_assign_rhs_code(statement) == MULT_EXPR &&
         FLOAT_TYPE_P(TREE_TYPE(gimple_assign_lhs(statement)));
}

void apply_options(const ScriptBlock *block) {
  DecodedOptions decoded = decode_words(get_arguments(block, "options"));
  if (decoded.empty()) return;
  Options options = {global_options, global_options_set};
  for (const cl_decoded_option &option : decoded)
    if (is_level(option) &&
        script_match_word("-O1 -O2 -O3 -Os -Oz", option.orig_option_with_args_text))
      change_level(options, option.orig_option_with_args_text);
  read_options(options, decoded);
  if (!is_fusing(global_options)) disable_fusing(options.values);
  if (!flag_toplevel_reorder) options.values.x_flag_section_anchors = 0;
  set_function_options(cfun->decl, options);
  set_cfun(cfun, true);
  cse_not_expected = !optimize;
}

void begin_sequence(const ScriptBlock *block) {
  FOR_SCRIPT_LINES(line, block, "run") sequence.active_bits.append(line->word_count - 2, '0');
  if (get_hazard(cfun->decl)) block = nullptr;
  sequence.block = block;
  sequence.must_fuse = is_fusing(global_options) && !optimize_debug;
  apply_options(block);
  for (const char *name : get_arguments(block, "skip"))
    sequence.skipped_passes.push_back(find_pass(name));
  sequence.target_override.reset(new TargetOverride(block));
}

void apply_profile_changes() {
  if (!flag_guess_branch_prob || profile_status_for_fn(cfun) != PROFILE_GUESSED) return;
  sequence.is_running_pass = true;
  for (const char *word : get_arguments(sequence.block, "profile")) {
    if (!strcmp(word, "guess")) guess_probabilities();
    if (!strcmp(word, "iterations")) estimate_iteration_counts();
  }
  sequence.is_running_pass = false;
}

bool is_pass(const char *name) { return current_pass->name && !strcmp(current_pass->name, name); }

bool has_refinement(const char *name) {
  std::vector<const char *> names = get_arguments(sequence.block, "refine");
  return std::any_of(names.begin(), names.end(), [&](const char *at) { return !strcmp(at, name); });
}

/* Returns the new value of the gate of current_pass. */
bool apply_sequence_at_gate(bool is_enabled) {
  static opt_pass *const first_pass = find_pass("tree-ccp2");
  static opt_pass *const last_pass = find_pass("tree-tailc");
  if (sequence.is_running_pass) return is_enabled;
  if (current_pass == first_pass) {
    apply_profile_changes();
    run_passes("early");
  }
  if (current_pass == last_pass) run_passes("late");
  if (is_pass("expand")) apply_site_edits(sequence.block);
  if (is_pass("reload") && has_refinement("registers")) recolor_function();
  if (is_pass("ira") && has_refinement("literals"))
    share_literal_loads(2);
  else if (is_pass("ira") && has_refinement("frequent-literals"))
    share_literal_loads(3);
  if (is_pass("ira") && has_refinement("bases")) rebase_distant_fields();
  if (is_pass("*leaf_regs") && has_refinement("layout")) lay_out_blocks();
  if (sequence.must_fuse && is_pass("widening_mul") &&
      !find_statements(cfun, is_float_multiplication).empty())
    return true;
  const std::vector<opt_pass *> &skipped = sequence.skipped_passes;
  return is_enabled && !std::count(skipped.begin(), skipped.end(), current_pass);
}

/* As -fstack-usage computes it, but a bounded dynamic frame counts as static. */
std::string format_frame() {
  if (!cfun->su) return "0 static";
  HOST_WIDE_INT size = MAX(current_function_static_stack_size, 0) +
                       constant_lower_bound(current_function_pushed_stack_size) +
                       current_function_dynamic_stack_size;
  return std::to_string(size) +
         (current_function_has_unbounded_dynamic_stack_size ? " dynamic" : " static");
}

void report_function() {
  sequence.frame = format_frame();
  if (!report_file) return;
  const char *name = get_assembler_name(cfun->decl), *hazard = get_hazard(cfun->decl);
  fprintf(report_file, "frame %s %s\n", name, sequence.frame.c_str());
  if (hazard) fprintf(report_file, "untuned %s %s\n", name, hazard);
  fflush(report_file); /* one append, because compilers run in parallel */
}

/* -fipa-ra would let a tuned caller keep a value in a register that a hazard overwrites. */
void hide_register_usage(tree decl) {
  const char *hazard = get_hazard(decl);
  if (!hazard || !script.function_count || !startswith(hazard, "inline assembly")) return;
  if (cgraph_rtl_info *info = cgraph_node::rtl_info(decl))
    SET_HARD_REG_SET(info->function_used_regs);
}

/* ---- Serve mode ---- */

/* The variables of an anchor block, detached from the block that GCC knows for their section. */
struct DetachedBlock {
  object_block *original;
  object_block *variables;
  std::vector<rtx> named_anchors;
};

struct Server {
  MemoryFile assembly, dump;
  void (*start_assembly)();
  std::string call_graph;
  std::vector<cgraph_node *> functions; /* in output order */
  std::map<cgraph_node *, std::vector<varpool_node *>> private_variables;
  std::vector<varpool_node *> shared_variables, label_tables;
  std::vector<DetachedBlock> blocks;

  int old_warning_count = 0;
} server;

void capture_assembly() {
  asm_out_file = server.assembly.open();
  server.start_assembly();
}

std::string format_size_and_linkage(cgraph_node *node) {
  return std::to_string(count_instructions(node)) +
         (TREE_PUBLIC(node->decl) ? " global" : " local");
}

void record_call_graph() {
  for (cgraph_node *node : get_functions()) {
    std::string caller = get_base_name(node->decl);
    server.call_graph += "source-function " + caller + " " + format_size_and_linkage(node) + "\n";
    for (cgraph_edge *call = node->callees; call; call = call->next_callee) {
      std::string callee = get_base_name(call->callee->ultimate_alias_target()->decl);
      bool is_open = callee != caller && can_inline(call);
      server.call_graph.append("call " + caller)
          .append(" " + callee)
          .append(is_open ? " open\n" : " closed\n");
    }
  }
}

std::vector<cgraph_node *> get_output_order() {
  std::vector<cgraph_node *> postorder(symtab->cgraph_count), functions;
  postorder.resize(ipa_reverse_postorder(postorder.data()));
  for (size_t i = postorder.size(); i-- > 0;)
    if (postorder[i]->has_gimple_body_p() && !postorder[i]->inlined_to &&
        !DECL_EXTERNAL(postorder[i]->decl))
      functions.push_back(postorder[i]);
  std::stable_sort(functions.begin(), functions.end(), [](cgraph_node *a, cgraph_node *b) {
    return a->no_reorder && (!b->no_reorder || a->order < b->order);
  });
  return functions;
}

/* The function whose labels the initializer of `variable` refers to, or null. */
cgraph_node *find_label_owner(varpool_node *variable) {
  tree initializer = variable->get_constructor();
  auto find = [](tree *node, int *, void *) {
    return TREE_CODE(*node) == LABEL_DECL ? *node : NULL_TREE;
  };
  tree label = walk_tree(&initializer, find, nullptr, nullptr);
  return label ? cgraph_node::get(DECL_CONTEXT(label)) : nullptr;
}

void add_internal_references(symtab_node *node, std::vector<varpool_node *> &found) {
  ipa_ref *reference;
  for (unsigned i = 0; node->iterate_reference(i, reference); i++) {
    varpool_node *variable = dyn_cast<varpool_node *>(reference->referred);
    if (!variable || !has_internal_name(variable) ||
        std::count(found.begin(), found.end(), variable))
      continue;
    found.push_back(variable);
    add_internal_references(variable, found);
  }
}

/* A thunk calls its target through an alias such as .LTHUNK0, possibly from another file. */
void rename_internal_aliases() {
  cgraph_node *node;
  FOR_EACH_DEFINED_FUNCTION(node) {
    if (!node->alias || !has_internal_name(node)) continue;
    std::string name = std::string("phaseview") + get_assembler_name(node->decl);
    SET_DECL_RTL(node->decl, NULL_RTX);
    symtab->change_decl_assembler_name(node->decl, get_identifier(name.c_str()));
  }
}

/* A linker keeps one group per signature, so the functions of a COMDAT group, such as the variants
 * of a destructor, need separate groups once they are in separate files. */
void split_comdat_groups() {
  cgraph_node *node;
  FOR_EACH_DEFINED_FUNCTION(node) {
    if (!node->same_comdat_group || node->alias) continue;
    std::string signature = std::string("phaseview.") + get_assembler_name(node->decl);
    node->set_comdat_group(TREE_PUBLIC(node->decl) ? get_identifier(signature.c_str()) : NULL_TREE);
  }
}

void partition_variables() {
  for (cgraph_node *node : server.functions)
    add_internal_references(node, server.private_variables[node]);
  for (varpool_node *variable : get_variables()) {
    if (cgraph_node *owner = find_label_owner(variable)) {
      server.private_variables[owner].push_back(variable);
      server.label_tables.push_back(variable);
    } else if (!has_internal_name(variable)) {
      server.shared_variables.push_back(variable);
    }
  }
}

/* The name depends only on the section and the offset, so it means the same under every plan. */
std::string format_anchor_name(rtx anchor) {
  section *owner = SYMBOL_REF_BLOCK(anchor)->sect;
  const char *key =
      SECTION_STYLE(owner) == SECTION_NAMED ? owner->named.name : (const char *)owner->unnamed.data;
  return "*phaseview.anchor." + std::to_string(htab_hash_string(key)) + "." +
         std::to_string(SYMBOL_REF_BLOCK_OFFSET(anchor));
}

/* Empties `block`, so that the constants which a child creates get a layout of their own. */
void detach_block(object_block *block) {
  DetachedBlock detached = {block, ggc_alloc<object_block>(), {}};
  *detached.variables = *block;
  *block = object_block();
  block->sect = detached.variables->sect;
  for (rtx symbol : detached.variables->objects) {
    SYMBOL_REF_BLOCK(symbol) = detached.variables;
    rtx anchor = get_section_anchor(detached.variables, SYMBOL_REF_BLOCK_OFFSET(symbol),
                                    SYMBOL_REF_TLS_MODEL(symbol));
    if (std::count(detached.named_anchors.begin(), detached.named_anchors.end(), anchor)) continue;
    XSTR(anchor, 0) = ggc_strdup(format_anchor_name(anchor).c_str());
    detached.named_anchors.push_back(anchor);
  }
  server.blocks.push_back(detached);
}

/* Gives every shared variable its final offset. Marking it as written stops the vectorizer from
 * raising its alignment in one child only. */
void place_variables() {
  std::vector<object_block *> blocks;
  fix_variable_offsets();
  for (varpool_node *variable : server.shared_variables) variable->finalize_named_section_flags();
  for (varpool_node *variable : server.shared_variables) {
    rtx symbol = get_block_symbol(variable->decl);
    TREE_ASM_WRITTEN(variable->decl) = 1;
    if (!symbol) continue;
    place_block_symbol(symbol);
    if (!std::count(blocks.begin(), blocks.end(), SYMBOL_REF_BLOCK(symbol)))
      blocks.push_back(SYMBOL_REF_BLOCK(symbol));
  }
  for (object_block *block : blocks) detach_block(block);
}

std::string format_source(tree decl) {
  const_tree unit = get_ultimate_context(decl);
  const char *path = in_lto_p ? nullptr : main_input_filename;
  if (!path && unit && TREE_CODE(unit) == TRANSLATION_UNIT_DECL && DECL_NAME(unit))
    path = IDENTIFIER_POINTER(DECL_NAME(unit));
  std::string text;
  for (char character : std::string(path ? path : "-"))
    text += character == ' ' ? "%20" : character == '%' ? "%25" : std::string(1, character);
  return text;
}

std::string format_aliases(cgraph_node *node) {
  std::vector<cgraph_node *> aliases;
  ipa_ref *reference;
  FOR_EACH_ALIAS(node, reference) aliases.push_back(as_a<cgraph_node *>(reference->referring));
  for (cgraph_edge *call = node->callers; call; call = call->next_caller)
    if (call->caller->thunk && !call->caller->inlined_to) aliases.push_back(call->caller);
  std::string text;
  for (cgraph_node *alias : aliases) {
    if (!alias->transparent_alias)
      text += std::string("alias ") + get_assembler_name(alias->decl) + "\n";
    text += format_aliases(alias);
  }
  return text;
}

std::string format_references(cgraph_node *node) {
  std::set<std::string> names;
  ipa_ref *reference;
  for (unsigned i = 0; node->iterate_reference(i, reference); i++)
    if (!has_internal_name(reference->referred))
      names.insert(get_assembler_name(reference->referred->decl));
  for (cgraph_edge *call = node->callees; call; call = call->next_callee)
    names.insert(get_assembler_name(call->callee->decl));
  std::string text;
  for (const std::string &name : names) text += "refers " + name + "\n";
  return text;
}

std::string format_function(cgraph_node *node) {
  tree decl = node->decl;
  function *body = DECL_STRUCT_FUNCTION(decl);
  GimpleHash hash;
  hash.add(hash_options(decl));
  hash.add(node->frequency << 2 | TREE_PUBLIC(decl) << 1 | (get_hazard(decl) != nullptr));
  hash.add_function(body);
  char hash_text[17];
  snprintf(hash_text, sizeof hash_text, "%016" PRIx64, hash.value);
  std::string text = std::string("function ") + get_assembler_name(decl) + " " + hash_text + " " +
                     format_size_and_linkage(node) + " " + format_source(decl) + "\n" +
                     format_aliases(node) + format_references(node);
  if (get_hazard(decl)) text += std::string("untuned ") + get_hazard(decl) + "\n";
  if (!get_user_section(node).empty()) text += "section " + get_user_section(node) + "\n";
  if (find_statements(body, is_conditional).empty()) text += "branchless\n";
  return text;
}

bool can_move_register(machine_mode mode, unsigned number) {
  if (!targetm.hard_regno_mode_ok(number, mode)) return false;
  rtx_insn *move = as_a<rtx_insn *>(rtx_alloc(INSN));
  rtx operand = gen_raw_REG(mode, number);
  PATTERN(move) = gen_rtx_SET(operand, operand);
  INSN_CODE(move) = -1;
  if (recog_memoized(move) < 0) return false;
  extract_insn(move);
  return constrain_operands(1, get_enabled_alternatives(move));
}

/* IRA fills this table on its first run, which would be in every child. For a small function that
 * is a quarter of the compile time. */
void tabulate_register_moves() {
  for (int mode = 0; mode < NUM_MACHINE_MODES; mode++) {
    SET_HARD_REG_SET(ira_prohibited_mode_move_regs[mode]);
    for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
      if (can_move_register((machine_mode)mode, number))
        CLEAR_HARD_REG_BIT(ira_prohibited_mode_move_regs[mode], number);
  }
  this_target_ira_int->x_ira_prohibited_mode_move_regs_initialized_p = true;
}

/* Does what symbol_table::compile does before it expands the first function, and as much of each
 * function's compilation as no sequence affects. */
void prepare_module() {
  param_ggc_min_heapsize = INT_MAX; /* no more garbage collection */
  symtab->global_info_ready = true;
  execute_ipa_pass_list(g->get_passes()->all_late_ipa_passes);
  symtab->state = EXPANSION;
  rename_internal_aliases();
  server.functions = get_output_order();
  for (cgraph_node *node : server.functions) node->get_body();
  if (!server.functions.empty()) {
    push_cfun(DECL_STRUCT_FUNCTION(server.functions[0]->decl));
    initialize_rtl();
    tabulate_register_moves();
    pop_cfun();
  }
  split_comdat_groups();
  partition_variables();
  place_variables();
  for (const char *level_word : {"-O1", "-O2", "-O3", "-Os", "-Oz"}) get_level_options(level_word);
  server.old_warning_count = warningcount + werrorcount;
}

[[noreturn]] void send_response(const std::string &frame, const std::string &active_bits) {
  targetm.asm_out.file_end();
  if (seen_error()) server_fail_request(nullptr);
  fflush(asm_out_file);
  std::string response = "ok\nframe " + frame + "\nwarnings " +
                         std::to_string(warningcount + werrorcount - server.old_warning_count) +
                         "\nactive " + active_bits + "\ndump-bytes " +
                         std::to_string(server.dump.size) + "\n";
  response.append(server.dump.bytes, server.dump.size);
  response += "assembly\n";
  response.append(server.assembly.bytes, server.assembly.size);
  server_send(response.data(), response.size());
  server_finish_request();
}

/* An access far from the start of every variable creates an anchor that the data file lacks. */
void define_new_anchors(const DetachedBlock &block) {
  const std::vector<rtx> &named = block.named_anchors;
  for (rtx anchor : block.variables->anchors) {
    auto get_distance = [&](rtx base) {
      return SYMBOL_REF_BLOCK_OFFSET(anchor) - SYMBOL_REF_BLOCK_OFFSET(base);
    };
    if (startswith(XSTR(anchor, 0), "*phaseview.")) continue;
    rtx base = *std::min_element(named.begin(), named.end(), [&](rtx a, rtx b) {
      return abs_hwi(get_distance(a)) < abs_hwi(get_distance(b));
    });
    fprintf(asm_out_file, "\t.set\t%s,%s%+ld\n", XSTR(anchor, 0) + 1, XSTR(base, 0) + 1,
            (long)get_distance(base));
  }
}

[[noreturn]] void serve_function(ScriptBlock *request) {
  auto found =
      std::find_if(server.functions.begin(), server.functions.end(), [&](cgraph_node *node) {
        return !strcmp(get_assembler_name(node->decl), request->name);
      });
  if (found == server.functions.end())
    server_fail_request(concat("the module has no function ", request->name, nullptr));
  cgraph_node *node = *found;
  int first_new_order = symtab->order;
  script.functions = request;
  script.function_count = 1;
  DECL_STATIC_CONSTRUCTOR(node->decl) = DECL_STATIC_DESTRUCTOR(node->decl) = 0;
  node->expand();
  std::string frame = sequence.frame, active_bits = sequence.active_bits;
  symtab->process_new_functions(); /* thunks */
  if (seen_error()) server_fail_request(nullptr);

  std::vector<varpool_node *> &variables = server.private_variables[node];
  for (varpool_node *variable = symtab->first_variable();
       variable && variable->order >= first_new_order; variable = symtab->next_variable(variable))
    if (variable->definition) variables.push_back(variable);
  for (varpool_node *variable : variables)
    if (DECL_RTL_SET_P(variable->decl) && !TREE_ASM_WRITTEN(variable->decl))
      variable->assemble_decl();
  for (const DetachedBlock &block : server.blocks) define_new_anchors(block);
  symtab->output_weakrefs();
  output_shared_constant_pool();
  output_object_blocks();
  weak_finish();
  targetm.asm_out.code_end();
  dw2_output_indirect_constants();
  process_pending_assemble_externals();
  send_response(frame, active_bits);
}

/* Leaves GCC a module without functions to finish. The response is sent at the end of the unit. */
void prepare_data() {
  for (const DetachedBlock &block : server.blocks) *block.original = *block.variables;
  for (varpool_node *variable : server.shared_variables) TREE_ASM_WRITTEN(variable->decl) = 0;
  /* GCC drops an alias, such as that of a merged constant, unless it has compiled a use of it. */
  varpool_node *alias;
  FOR_EACH_DEFINED_VARIABLE(alias) alias->force_output |= alias->alias;
  for (varpool_node *variable : server.label_tables) DECL_EXTERNAL(variable->decl) = 1;
  for (cgraph_node *node : server.functions) {
    tree decl = node->decl;
    if (DECL_STATIC_CONSTRUCTOR(decl))
      targetm.asm_out.constructor(XEXP(DECL_RTL(decl), 0), decl_init_priority_lookup(decl));
    if (DECL_STATIC_DESTRUCTOR(decl))
      targetm.asm_out.destructor(XEXP(DECL_RTL(decl), 0), decl_fini_priority_lookup(decl));
    TREE_ASM_WRITTEN(decl) = 1;
    node->release_body();
  }
  flag_ipa_pta = 0;
}

/* Returns only in the child that compiles the data. */
void serve_requests() {
  static Script request;
  prepare_module();
  std::string summary;
  for (cgraph_node *node : server.functions) summary += format_function(node);
  summary += server.call_graph + "end\n";
  const char *message =
      script_parse(server_accept_request(summary.data(), summary.size()), &request);
  if (message) server_fail_request(message);
  if (request.function_count == 1) serve_function(&request.functions[0]);
  if (!script_find_line(&request.module, "data", nullptr))
    server_fail_request("a request is either 'data' or one function block");
  prepare_data();
}

void dump_gimple() {
  dump_function_to_file(cfun->decl, server.dump.open(), TDF_NONE);
  fflush(server.dump.file);
}

/* ---- Callbacks ---- */

bool shares_pools, has_function_sections;
std::set<tree> pool_sharers; /* the functions that may leave their literals to a shared pool */

void set_up_pool_sharing() {
  if (!script_find_line(&script.module, "share-pools", nullptr) || !in_lto_p || is_serving ||
      symtab->first_asm_symbol())
    return;
  shares_pools = true;
  has_function_sections = flag_function_sections;
  for (cgraph_node *node : get_functions())
    if (may_share_pool(node)) pool_sharers.insert(node->decl);
  static void (*const end_code)() = targetm.asm_out.code_end;
  targetm.asm_out.code_end = [] { emit_shared_pool(), end_code(); };
}

/* A higher alignment cannot be taken back later, because folding may have relied on it. */
void on_declaration(void *event_data, void *) {
  tree decl = (tree)event_data;
  if (!VAR_P(decl) || !TREE_STATIC(decl) || DECL_EXTERNAL(decl) || !TREE_TYPE(decl)) return;
  if (get_user_size_level() && !optimize_size) pin_alignment(decl, get_user_size_level());
}

void on_ipa_start(void *, void *) {
  mark_hazards();
  if (in_lto_p) return;
  mark_fast_functions();
  apply_branch_weights();
  const ScriptLine *counting = script_find_line(&script.module, "count-branches", nullptr);
  if (counting && report_file) instrument_branches(counting);
  if (is_lto_added) preserve_symbols_from_lto();
  if (!user_options) return;
  for (cgraph_node *node : get_functions()) keep_user_semantics(node->decl);
  pin_alignments(get_user_size_level());
  release_called_functions();
}

void on_ipa_end(void *, void *) {
  if (seen_error() || (flag_generate_lto && !flag_fat_lto_objects)) return;
  if (has_mixed_options) pin_alignments(optimize_size);
  if (in_lto_p && script_find_line(&script.module, "merge-variables", nullptr)) merge_variables();
  set_up_pool_sharing();
  if (is_serving) serve_requests();
}

void handle_ipa_gate() {
  if (is_serving && is_pass(in_lto_p ? "icf" : "opt_local_passes")) record_call_graph();
  if (is_pass("inline"))
    for (cgraph_node *node : get_functions()) block_inlining(node);
  if (is_pass("pure-const") && symtab->state == IPA_SSA_AFTER_INLINING) apply_inline_requests();
}

void on_gate(void *event_data, void *) {
  bool *is_enabled = (bool *)event_data;
  if (!cfun) return handle_ipa_gate();
  if (sequence.block) *is_enabled = apply_sequence_at_gate(*is_enabled);
  if (symtab->state < EXPANSION) keep_branch_weights(*is_enabled && is_pass("profile_estimate"));
  if (is_pass("einline")) block_inlining(cgraph_node::get(cfun->decl));
  if (is_pass("final")) report_function();
  if (is_pass("final") && shares_pools) share_pool(pool_sharers.count(cfun->decl));
  if (!is_pass("expand")) return;
  if (is_lto_added && in_lto_p) keep_stack_protector();
  if (is_serving && script_find_line(script_find_function(&script, get_assembler_name(cfun->decl)),
                                     "dump", nullptr))
    dump_gimple();
}

void on_function_start(void *, void *) {
  if (script.function_count) fix_variable_offsets();
  if (shares_pools)
    flag_function_sections = has_function_sections && !pool_sharers.count(cfun->decl);
  sequence = Sequence();
  if (has_mixed_options)
    begin_sequence(script_find_function(&script, get_assembler_name(cfun->decl)));
}

void on_function_end(void *, void *) {
  if (current_function_decl) hide_register_usage(current_function_decl);
  sequence.target_override.reset();
  sequence.block = nullptr;
}

void on_unit_end(void *, void *) { send_response("0 static", ""); }

/* Keeps the plugin's path and key out of DW_AT_producer and -frecord-gcc-switches. */
void hide_plugin_options(const plugin_name_args *plugin) {
  for (unsigned i = 0; i < save_decoded_options_count; i++) {
    cl_decoded_option &option = save_decoded_options[i];
    if ((option.opt_index == OPT_fplugin_ && !strcmp(option.arg, plugin->full_name)) ||
        (option.opt_index == OPT_fplugin_arg_ && startswith(option.arg, plugin->base_name)))
      option.opt_index = OPT_SPECIAL_ignore;
  }
}

void load_script(const char *path) {
  if (const char *message = script_load(path, &script))
    fatal_error(UNKNOWN_LOCATION, "cannot load the phaseview script %qs: %s", path, message);
  user_options = script_find_line(&script.module, "user-options", nullptr);
  is_lto_added = script_find_line(&script.module, "added-lto", nullptr);
  is_serving = script_find_line(&script.module, "serve", nullptr) && !flag_lto && !flag_wpa &&
               !flag_syntax_only;
  has_mixed_options = is_serving || user_options || script.function_count ||
                      script_find_line(&script.module, "fast", nullptr);
  const ScriptLine *report = script_find_line(&script.module, "report", nullptr);
  if (report && !is_serving && !(report_file = fopen(report->words[1], "ae")))
    fatal_error(UNKNOWN_LOCATION, "cannot open the phaseview report %qs: %m", report->words[1]);
}

} // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version) {
  if (strcmp(version->basever, gcc_version.basever) != 0) {
    error("the phaseview plugin was built for GCC %s, not %s", gcc_version.basever,
          version->basever);
    return 1;
  }
  hide_plugin_options(plugin);
  if (const char *path = getenv("PHASEVIEW_GCC_SCRIPT")) load_script(path);
  if (report_file || is_serving) flag_stack_usage_info = true;

  const char *name = plugin->base_name;
  register_callback(name, PLUGIN_ALL_IPA_PASSES_START, on_ipa_start, nullptr);
  register_callback(name, PLUGIN_ALL_IPA_PASSES_END, on_ipa_end, nullptr);
  register_callback(name, PLUGIN_OVERRIDE_GATE, on_gate, nullptr);
  register_callback(name, PLUGIN_ALL_PASSES_START, on_function_start, nullptr);
  register_callback(name, PLUGIN_ALL_PASSES_END, on_function_end, nullptr);
  register_callback(name, PLUGIN_FINISH_UNIT, define_counters, nullptr);
  if (user_options) {
    keep_user_semantics();
    register_callback(name, PLUGIN_FINISH_DECL, on_declaration, nullptr);
  }
  if (is_serving) {
    server.start_assembly = targetm.asm_out.file_start;
    targetm.asm_out.file_start = capture_assembly;
    register_callback(name, PLUGIN_FINISH_UNIT, on_unit_end, nullptr);
  }
  return 0;
}
// NOLINTEND(misc-const-correctness, misc-non-private-member-variables-in-classes)
