/* Inlining moves code between functions, so the two call graphs are compared by chains, never frame
 * by frame. A function's counterpart is the function of the same name in the reference build. */
#include "engine/search/baseline/stack_rule.h"

#include "engine/recipe/level.h"
#include "engine/search/baseline/call_graph.h"

typedef struct {
  const Program *reference;
  const CallGraph *reference_graph, *graph;
  const CallNode **counterparts; /* for each node; null where there is none */
  bool *is_boundary;             /* for each node: its counterpart is recursive */
  GPtrArray **inlined;           /* for each node: the cache of list_inlined */
  gint64 slack;
  GPtrArray *violations;

  /* Of the current root. */
  const CallChains *chains, *limits;
} Check;

typedef enum { UNKNOWN_INDIRECT_CALL, UNKNOWN_DYNAMIC_FRAME } UnknownKind;

/* Static functions of different sources may share a name. Their neighbours tell them apart. */
static gint64 rate_similarity(const CallNode *node, const CallNode *other) {
  enum { NEIGHBOUR_SCORE = 1 << 20, NAME_SCORE = 1 << 28, RECURSION_SCORE = 1 << 30 };
  gint64 score = node->is_recursive && other->is_recursive ? RECURSION_SCORE : 0;
  if (node->name == other->name) score += NAME_SCORE;
  FOR_ELEMENTS (CallEdge, edge, node->calls) {
    if (call_node_find_edge(other, edge->callee->base_name)) score += NEIGHBOUR_SCORE;
  }
  FOR_EACH (CallNode, caller, node->callers) {
    FOR_EACH (CallNode, other_caller, other->callers) {
      if (caller->base_name == other_caller->base_name) score += NEIGHBOUR_SCORE;
    }
  }
  if (node->is_addressed == other->is_addressed) score += NEIGHBOUR_SCORE;
  return score - llabs((gint64)node->function->bytes - other->function->bytes);
}

static const CallNode *find_namesake(const Check *check, const CallNode *node) {
  GPtrArray *namesakes = g_hash_table_lookup(check->reference_graph->by_base_name, node->base_name);
  if (!namesakes || g_str_has_prefix(node->name, "OUTLINED_FUNCTION")) return nullptr;
  const CallNode *best = nullptr;
  FOR_EACH (CallNode, other, namesakes) {
    if (!node->function != !other->function || node->module != other->module) continue;
    if (!best || rate_similarity(node, other) > rate_similarity(node, best)) best = other;
  }
  return best;
}

static const CallNode *find_counterpart(const Check *check, const CallNode *node) {
  const CallNode *found = find_namesake(check, node);
  for (guint i = 1; !found && i < node->names->len; i++)
    found = find_namesake(check, node->names->pdata[i]);
  return found ? call_node_resolve_alias(found) : nullptr;
}

/* Whether `node` calls the function, directly or through functions that the reference inlines. */
static bool retains_call(const Check *check, const CallNode *node, const CallNode *callee) {
  if (call_node_find_edge(node, callee->base_name)) return true;
  const CallNode *counterpart = check->counterparts[node->index];
  FOR_ELEMENTS (CallEdge, edge, node->calls) {
    if (!call_node_find_edge(counterpart, edge->callee->base_name) &&
        !check->counterparts[edge->callee->index] &&
        call_node_find_edge(edge->callee, callee->base_name))
      return true;
  }
  return false;
}

/* The reference's functions whose code `node` contains, starting with its counterpart. */
static const GPtrArray *list_inlined(const Check *check, const CallNode *node) {
  if (check->inlined[node->index]) return check->inlined[node->index];
  GPtrArray *inlined = check->inlined[node->index] = g_ptr_array_new();
  if (check->counterparts[node->index])
    g_ptr_array_add(inlined, (CallNode *)check->counterparts[node->index]);
  for (guint i = 0; i < inlined->len; i++) {
    FOR_ELEMENTS (CallEdge, edge, ((const CallNode *)inlined->pdata[i])->calls) {
      if (edge->callee->function && edge->callee->module == node->module &&
          !retains_call(check, node, edge->callee) &&
          !g_ptr_array_find(inlined, edge->callee, nullptr))
        g_ptr_array_add(inlined, edge->callee);
    }
  }
  return inlined;
}

/* Whether the reference calls `callee` from code that `caller` contains. */
static bool reference_has_call(const Check *check, const CallNode *caller, const CallNode *callee) {
  FOR_EACH (CallNode, host, list_inlined(check, caller)) {
    if (call_node_find_edge(host, callee->base_name)) return true;
  }
  return false;
}

static bool has_unknown(const CallNode *node, UnknownKind kind) {
  if (!node->function) return false;
  return kind == UNKNOWN_DYNAMIC_FRAME ? node->function->has_dynamic_frame
                                       : node->calls_indirectly || node->jumps_indirectly;
}

/* The known bytes of the deepest chain that continues with the unknown ones of `node`. */
static int get_known_bytes(const CallChains *chains, const CallNode *node, UnknownKind kind) {
  guint bytes = node->calls_indirectly ? node->frame_bytes : 0;
  if (kind == UNKNOWN_DYNAMIC_FRAME)
    bytes = MAX(chains->links[node->index].height, node->frame_bytes);
  return call_chains_get_depth(chains, node) + (int)bytes;
}

/* `later` has the summaries of the functions after `index`. The chain continues with `callee` or,
 * if that is null, with an indirect call. */
static InlinedFunction summarize_inlined(const GPtrArray *inlined, guint index,
                                         const CallNode *callee, const GArray *later) {
  const CallNode *host = inlined->pdata[index];
  InlinedFunction summary = {host->base_name, host->frame_bytes,
                             callee ? call_node_find_edge(host, callee->base_name) != nullptr
                                    : has_unknown(host, UNKNOWN_INDIRECT_CALL)};
  FOR_ELEMENTS (InlinedFunction, other, later) {
    summary.is_on_chain |= other->is_on_chain && call_node_find_edge(host, other->name);
  }
  return summary;
}

static StackFrame describe_frame(const Check *check, const CallNode *caller, const CallNode *node,
                                 const CallNode *callee) {
  const CallNode *counterpart = check->counterparts[node->index];
  StackFrame frame = {.module = node->module,
                      .name = node->name,
                      .base_name = node->base_name,
                      .callee = callee ? callee->name : nullptr,
                      .is_tail_call = callee && call_node_find_edge(node, callee->base_name)->tail,
                      .is_inlined_by_user = caller && !reference_has_call(check, caller, node),
                      .bytes = node->frame_bytes,
                      .user_bytes = counterpart ? counterpart->frame_bytes : 0,
                      .inlined = g_array_new(false, false, sizeof(InlinedFunction))};
  const GPtrArray *inlined = list_inlined(check, node);
  for (guint i = inlined->len; i-- > 1;) {
    InlinedFunction summary = summarize_inlined(inlined, i, callee, frame.inlined);
    g_array_append_val(frame.inlined, summary);
  }
  return frame;
}

static void clear_frame(void *frame) { g_array_unref(((StackFrame *)frame)->inlined); }

static void free_violation(StackViolation *violation) {
  g_array_unref(violation->chain);
  g_free(violation);
}

/* The deepest chain from the root to `last`, continued to its deepest callee if `descends`. */
static GPtrArray *trace_chain(const CallChains *chains, const CallNode *last, bool descends) {
  GPtrArray *path = g_ptr_array_new();
  for (const CallNode *node = last;; node = chains->links[node->index].caller) {
    g_ptr_array_insert(path, 0, (CallNode *)node);
    if (node == chains->root) break;
  }
  while (descends && (last = chains->links[last->index].callee))
    g_ptr_array_add(path, (CallNode *)last);
  return path;
}

/* `callee`, which may be null, is called at the end of `path`, and its frame does not count.
 * Returns the last frame. */
static StackFrame *add_violation(const Check *check, gint64 excess, const GPtrArray *path,
                                 const CallNode *callee) {
  StackViolation *violation = g_new(StackViolation, 1);
  *violation = (StackViolation){excess, g_array_new(false, false, sizeof(StackFrame))};
  g_array_set_clear_func(violation->chain, clear_frame);
  const CallNode *const *nodes = (const CallNode *const *)path->pdata;
  for (guint i = 0; i < path->len && nodes[i]->function; i++) {
    StackFrame frame = describe_frame(check, i ? nodes[i - 1] : nullptr, nodes[i],
                                      i + 1 < path->len ? nodes[i + 1] : callee);
    g_array_append_val(violation->chain, frame);
  }
  g_ptr_array_add(check->violations, violation);
  return &g_array_index(violation->chain, StackFrame, violation->chain->len - 1);
}

static void check_known_chains(const Check *check) {
  const CallChains *chains = check->chains;
  gint64 limit = check->limits->links[check->limits->root->index].height + check->slack;
  if (chains->links[chains->root->index].height <= limit) return;
  g_autoptr(GHashTable) covered = g_hash_table_new(nullptr, nullptr);
  for (guint i = chains->nodes->len; i-- > 0;) {
    const CallNode *node = chains->nodes->pdata[i];
    gint64 excess = call_chains_get_depth(chains, node) + chains->links[node->index].height - limit;
    if (excess <= 0 || g_hash_table_contains(covered, node)) continue;
    g_autoptr(GPtrArray) path = trace_chain(chains, node, true);
    FOR_EACH (CallNode, member, path) {
      g_hash_table_add(covered, member);
    }
    add_violation(check, excess, path, nullptr);
  }
}

/* The strictest limit among the reference's functions that `host` contains; negative if none. */
static int find_hosted_limit(const Check *check, const CallNode *host, UnknownKind kind) {
  int limit = -1;
  FOR_EACH (CallNode, node, list_inlined(check, host)) {
    if (!has_unknown(node, kind) || call_chains_get_depth(check->limits, node) < 0) continue;
    int bytes = get_known_bytes(check->limits, node, kind);
    if (limit < 0 || bytes < limit) limit = bytes;
  }
  return limit;
}

/* Where the reference has inlined `node`, the limit is that of the caller. */
static void check_unknown(const Check *check, const CallNode *node, UnknownKind kind) {
  if (!has_unknown(node, kind)) return;
  int limit = find_hosted_limit(check, node, kind);
  for (const CallNode *host = node; host != check->chains->root;) {
    const CallNode *caller = check->chains->links[host->index].caller;
    if (limit >= 0 && reference_has_call(check, caller, host)) break;
    int caller_limit = find_hosted_limit(check, caller, kind);
    if (!reference_has_call(check, caller, host)) limit = MAX(limit, caller_limit);
    host = caller;
  }
  gint64 excess = get_known_bytes(check->chains, node, kind) - limit - check->slack;
  if (limit < 0 || excess <= 0) return;
  g_autoptr(GPtrArray) path = trace_chain(check->chains, node, kind == UNKNOWN_DYNAMIC_FRAME);
  add_violation(check, excess, path, nullptr)->ends_in_indirect_call =
      kind == UNKNOWN_INDIRECT_CALL;
}

/* The depth at which the reference calls `callee`; negative if it never does. The reference's
 * chains end at recursive functions, so they lack the calls of one that `caller` has inlined. */
static int find_call_limit(const Check *check, const CallNode *caller, const CallNode *callee) {
  int limit = check->limits->links[callee->index].depth;
  FOR_EACH (CallNode, host, list_inlined(check, caller)) {
    const CallEdge *edge = call_node_find_edge(host, callee->base_name);
    int depth = call_chains_get_depth(check->limits, host);
    if (edge && depth >= 0 && limit >= 0)
      limit = MAX(limit, depth + (edge->tail ? 0 : (int)host->frame_bytes));
  }
  return limit;
}

/* For the callees whose need is unknown: recursive functions and those of libraries. */
static void check_calls(const Check *check, const CallNode *caller) {
  FOR_ELEMENTS (CallEdge, edge, caller->calls) {
    const CallNode *callee = edge->callee, *counterpart = check->counterparts[callee->index];
    if (!counterpart || (callee->function && !check->is_boundary[callee->index])) continue;
    int limit = find_call_limit(check, caller, counterpart);
    gint64 excess = call_chains_get_depth(check->chains, caller) +
                    (edge->tail ? 0 : (gint64)caller->frame_bytes) - limit - check->slack;
    if (limit < 0 || excess <= 0 || (!callee->function && is_compiler_helper(callee->name)))
      continue;
    g_autoptr(GPtrArray) path = trace_chain(check->chains, caller, false);
    add_violation(check, excess, path, callee);
  }
}

/* The reference lacks this recursion, for example because it has a loop instead. */
static void check_new_cycle(const Check *check) {
  const CallChains *chains = check->chains;
  if (!chains->cycle_head) return;
  gint64 excess = call_chains_get_depth(chains, chains->cycle_tail) -
                  call_chains_get_depth(chains, chains->cycle_head) - check->slack;
  if (!call_node_find_edge(chains->cycle_tail, chains->cycle_head->base_name)->tail)
    excess += chains->cycle_tail->frame_bytes;
  if (excess <= 0) return;
  g_autoptr(GPtrArray) path = trace_chain(chains, chains->cycle_tail, false);
  add_violation(check, excess, path, chains->cycle_head);
}

static void check_root(Check *check, const CallNode *root, const CallNode *counterpart) {
  g_autoptr(CallChains) chains = call_chains_new(check->graph, root, check->is_boundary);
  check->chains = chains;
  check->limits = call_graph_get_limits(check->reference_graph, counterpart);
  check_known_chains(check);
  check_new_cycle(check);
  FOR_EACH (CallNode, node, chains->nodes) {
    check_unknown(check, node, UNKNOWN_INDIRECT_CALL);
    check_unknown(check, node, UNKNOWN_DYNAMIC_FRAME);
    check_calls(check, node);
  }
  check->chains = nullptr;
}

/* LTO makes a function local once it has seen every use, and then only its address can make it an
 * entry point. */
static bool is_root(const Check *check, const CallNode *node, const CallNode *namesake) {
  const CallNode *code = call_node_resolve_alias(namesake);
  if (!program_find_function(check->reference, namesake->module, namesake->name) &&
      !program_find_function(check->reference, code->module, code->name))
    return false;
  return code->is_recursive || ((node->is_addressed || !node->function->local) &&
                                (namesake->is_addressed || !code->is_called));
}

static void free_optional_array(void *array) {
  if (array) g_ptr_array_unref(array);
}

static GPtrArray *compare_programs(const Baselines *baselines, const Program *program,
                                   const Program *reference) {
  const CallGraph *graph = program_get_call_graph(program, baselines->user_build);
  g_autofree const CallNode **counterparts = g_new(const CallNode *, graph->nodes->len);
  g_autofree bool *is_boundary = g_new(bool, graph->nodes->len);
  g_autoptr(GPtrArray) inlined = g_ptr_array_new_with_free_func(free_optional_array);
  g_ptr_array_set_size(inlined, (int)graph->nodes->len);
  Check check = {reference,
                 program_get_call_graph(reference, baselines->user_build),
                 graph,
                 counterparts,
                 is_boundary,
                 (GPtrArray **)inlined->pdata,
                 (gint64)MIN(baselines->context->settings->stack_slack, G_MAXINT),
                 OWNING_ARRAY(free_violation)};
  FOR_EACH (CallNode, node, graph->nodes) {
    const CallNode *counterpart = counterparts[node->index] = find_counterpart(&check, node);
    is_boundary[node->index] = counterpart && counterpart->is_recursive;
  }
  FOR_EACH (CallNode, node, graph->nodes) {
    const CallNode *namesake = node->function ? find_namesake(&check, node) : nullptr;
    if (namesake && is_root(&check, node, namesake))
      check_root(&check, call_node_resolve_alias(node), call_node_resolve_alias(namesake));
  }
  return check.violations;
}

static bool has_explicit_level(const Settings *settings) {
  FOR_EACH (char, flag, settings->cflags) {
    if (level_is_flag(flag)) return true;
  }
  return settings->compile_database != nullptr;
}

static gboolean has_same_root(const void *first, const void *second) {
  return stack_violation_get_root(first) == stack_violation_get_root(second);
}

GPtrArray *stack_find_violations(const Baselines *baselines, const Program *program) {
  if (!baselines->context->project->bare_metal || program == baselines->user_build)
    return g_ptr_array_new();
  GPtrArray *violations = compare_programs(baselines, program, baselines->user_build);
  if (!violations->len || has_explicit_level(baselines->context->settings)) return violations;
  /* Bare sources without an optimization flag do not describe a shipped build, so the depths of the
   * best baseline are allowed too. */
  g_autoptr(GPtrArray) others = compare_programs(baselines, program, baselines->best);
  for (guint i = violations->len; i-- > 0;)
    if (!g_ptr_array_find_with_equal_func(others, violations->pdata[i], has_same_root, nullptr))
      g_ptr_array_remove_index(violations, i);
  return violations;
}
