#include "engine/search/plan/lto_scope.h"

#include "engine/project/audit/lto.h"
#include "engine/search/baseline/stack_rule.h"
#include "engine/search/program/function_state.h"

/* Shards must agree on the modules. And a restart must leave time to search. */
static bool may_restart(const PlanSearch *planner) {
  Runtime *runtime = planner->context->runtime;
  return !planner->context->settings->shard && !planner->is_fixed &&
         (!runtime->deadline || 2 * runtime_get_time(runtime) < runtime->deadline);
}

/* GCC keeps the user's own -flto. */
static bool can_leave_lto(const PlanSearch *planner, const Source *source) {
  return planner->context->compiler == COMPILER_LLVM ? source->in_lto_module
                                                     : source_has_added_lto(source);
}

bool remove_source_from_lto(PlanSearch *planner, const Source *source, const char *reason) {
  if (!source || !can_leave_lto(planner, source) || !may_restart(planner)) return false;
  GPtrArray *names = planner->context->settings->no_lto_sources;
  if (g_ptr_array_find_with_equal_func(names, source->name, g_str_equal, nullptr)) return true;
  g_ptr_array_add(names, g_strdup(source->name));
  runtime_report_notice(planner->context->runtime, "info",
                        "The search starts again with --no-lto-for %s: %s", source->name, reason);
  return planner->needs_restart = true;
}

static const StackFrame *find_most_grown_frame(const TunedProgram *tuned,
                                               const StackViolation *violation) {
  const StackFrame *worst = nullptr;
  FOR_ELEMENTS (StackFrame, frame, violation->chain) {
    const ModuleState *module = tuned->modules->pdata[frame->module];
    if (module->first_source->in_lto_module &&
        (!worst || frame->bytes + worst->user_bytes > worst->bytes + frame->user_bytes))
      worst = frame;
  }
  return worst;
}

static const Source *find_frame_source(const TunedProgram *tuned, const StackFrame *frame) {
  const ModuleState *module = tuned->modules->pdata[frame->module];
  const Function *function = g_hash_table_lookup(module->functions, frame->name);
  const FunctionState *state = function ? tuned_program_get_state(tuned, function) : nullptr;
  return state ? state->source : nullptr;
}

bool remove_chain_sources_from_lto(PlanSearch *planner, const GPtrArray *violations) {
  FOR_EACH (StackViolation, violation, violations) {
    FOR_ELEMENTS (StackFrame, frame, violation->chain) {
      remove_source_from_lto(planner, find_frame_source(planner->tuned, frame),
                             "under LTO, its call chains keep needing more stack.");
    }
  }
  return planner->needs_restart;
}

bool remove_violating_sources_from_lto(PlanSearch *planner, const GPtrArray *violations) {
  FOR_EACH (StackViolation, violation, violations) {
    const StackFrame *frame = find_most_grown_frame(planner->tuned, violation);
    if (!frame) continue;
    g_autofree char *reason = g_strdup_printf("under LTO, %s needs %u bytes more stack.",
                                              frame->base_name, violation->excess);
    remove_source_from_lto(planner, find_frame_source(planner->tuned, frame), reason);
  }
  return planner->needs_restart;
}
