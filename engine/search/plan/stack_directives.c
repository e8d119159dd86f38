#include "engine/search/plan/stack_directives.h"

#include "engine/search/baseline/stack_rule.h"
#include "engine/search/plan/plans.h"

typedef struct {
  const PlanSearch *planner;
  GPtrArray *plans;
  RepairLevel level;
} Derivation;

/* Null if the module has no plan. */
static const Plan *get_plan(const Derivation *derivation, guint module) {
  const PlannedModule *planned = derivation->planner->tuned->planned[module];
  return planned ? derivation->plans->pdata[module] ?: planned->plan : nullptr;
}

/* Returns false if the module's current plan has the directive already. */
static bool add_directive(const Derivation *derivation, guint module, DirectiveKind kind,
                          const char *function, const char *caller) {
  const PlannedModule *planned = derivation->planner->tuned->planned[module];
  if (!planned || plan_has(planned->plan, kind, function, caller)) return false;
  Plan **plan = (Plan **)&derivation->plans->pdata[module];
  if (!*plan) *plan = plan_copy(planned->plan);
  plan_choose(*plan, kind, function, caller);
  return true;
}

static bool forbid_inlining(const Derivation *derivation, guint module, const char *function) {
  const Plan *plan = get_plan(derivation, module);
  if (!plan) return false;
  g_autoptr(Plan) before = plan_copy(plan);
  bool added = add_directive(derivation, module, DIRECTIVE_NO_INLINE, function, nullptr);
  FOR_ELEMENTS (Directive, directive, before->directives) {
    if (directive->kind == DIRECTIVE_INLINE && directive->function == function)
      added |= add_directive(derivation, module, DIRECTIVE_NO_INLINE, function, directive->caller);
  }
  return added;
}

static bool has_grown(const Derivation *derivation, const StackFrame *frame) {
  return derivation->level == REPAIR_EXCLUDE_CHAIN ||
         (!frame->is_tail_call && frame->bytes > frame->user_bytes);
}

/* Inlining can also move a call to a deeper chain without enlarging any frame. */
static bool separate_chain_members(const Derivation *derivation, const StackFrame *frame) {
  bool added = false;
  FOR_ELEMENTS (InlinedFunction, function, frame->inlined) {
    if (function->is_on_chain) added |= forbid_inlining(derivation, frame->module, function->name);
  }
  return added;
}

/* Inlined functions share their host's stack slots, so a frame shrinks only once all the functions
 * that need more than the target size have left it. */
static bool separate_inlined(const Derivation *derivation, const StackFrame *frame, guint excess) {
  RepairLevel level = derivation->level;
  if (!has_grown(derivation, frame))
    return level == REPAIR_ALL_CALLS && separate_chain_members(derivation, frame);
  guint largest = 0;
  FOR_ELEMENTS (InlinedFunction, function, frame->inlined) {
    if (!function->is_on_chain) largest = MAX(largest, function->frame_bytes);
  }
  guint target = MAX(frame->bytes - MIN(excess, frame->bytes), frame->user_bytes);
  guint threshold = level < REPAIR_SIDE_CALLS ? MAX(MIN(target + 1, largest) >> level, 1) : 0;
  bool added = false;
  FOR_ELEMENTS (InlinedFunction, function, frame->inlined) {
    if (level >= REPAIR_ALL_CALLS || (!function->is_on_chain && function->frame_bytes >= threshold))
      added |= forbid_inlining(derivation, frame->module, function->name);
  }
  return added;
}

/* In the source, the call may belong to a function that has been inlined into `host`. */
static void request_inlining(const Derivation *derivation, const StackFrame *host,
                             const StackFrame *callee) {
  const TunedProgram *tuned = derivation->planner->tuned;
  const ModuleState *module = tuned->modules->pdata[host->module];
  const Plan *plan = get_plan(derivation, host->module);
  if (!plan || callee->module != host->module ||
      plan_has(plan, DIRECTIVE_NO_INLINE, callee->base_name, nullptr) ||
      plan_forbids_inlining(derivation->planner, module, callee->base_name))
    return;
  FOR_ELEMENTS (SummaryCall, call, module->input->summary->calls) {
    if (!call->open ||
        intern_original_name(module_get_summary_function(module, call->callee)->name) !=
            callee->base_name)
      continue;
    const char *caller = module_get_summary_function(module, call->caller)->name;
    const Function *function = g_hash_table_lookup(module->functions, caller);
    if (intern_original_name(caller) == host->base_name || !function ||
        !tuned_program_get_state(tuned, function))
      add_directive(derivation, host->module, DIRECTIVE_INLINE, callee->base_name, caller);
  }
}

static void derive_for_violation(const Derivation *derivation, const StackViolation *violation) {
  bool has_separated = false;
  FOR_ELEMENTS (StackFrame, frame, violation->chain) {
    has_separated |= separate_inlined(derivation, frame, violation->excess);
  }
  if (has_separated && derivation->level == REPAIR_LARGEST_FRAMES) return;
  const StackFrame *chain = (const StackFrame *)violation->chain->data;
  for (guint i = 0; i < violation->chain->len; i++) {
    if (chain[i].is_inlined_by_user)
      request_inlining(derivation, &chain[i - 1], &chain[i]);
    else if (derivation->level >= REPAIR_EXCLUDE_GROWN && has_grown(derivation, &chain[i]))
      add_directive(derivation, chain[i].module, DIRECTIVE_EXCLUDE, chain[i].base_name, nullptr);
  }
}

GPtrArray *derive_repair_plans(const PlanSearch *planner, const GPtrArray *violations,
                               RepairLevel level) {
  Derivation derivation = {planner, OWNING_ARRAY(plan_free), level};
  g_ptr_array_set_size(derivation.plans, (int)planner->tuned->modules->len);
  FOR_EACH (StackViolation, violation, violations) {
    derive_for_violation(&derivation, violation);
  }
  return derivation.plans;
}
