#include "engine/search/baseline/call_graph.h"

#include "engine/base/text.h"

typedef struct {
  Program *program;
  const CallGraph *user; /* null while the user's own graph is built */
  CallGraph *graph;
  GHashTable *by_function; /* ObjectFunction -> CallNode */
  GHashTable *globals;     /* interned name -> CallNode */
} Builder;

bool is_compiler_helper(const char *name) {
  return patterns_match("__aeabi_* __gnu_thumb1_* __*[sd][if][23] __stack_chk_fail memcpy memmove "
                        "memset memcmp memchr bcmp strlen strcpy stpcpy strcmp strncmp strchr",
                        name);
}

static void free_node(CallNode *node) {
  g_array_unref(node->calls);
  g_ptr_array_unref(node->callers);
  g_ptr_array_unref(node->names);
  g_free(node);
}

void call_graph_free(CallGraph *graph) {
  for (guint i = 0; i < graph->nodes->len; i++) call_chains_free(graph->limits[i]);
  g_free((void *)graph->limits);
  g_ptr_array_unref(graph->nodes);
  g_hash_table_unref(graph->by_base_name);
  g_hash_table_unref(graph->addressed);
  g_free(graph);
}

static CallNode *add_node(CallGraph *graph, const char *name) {
  g_autofree char *base_name = g_strndup(name, strcspn(name, "."));
  CallNode *node = g_new(CallNode, 1);
  *node = (CallNode){.index = graph->nodes->len,
                     .name = name,
                     .base_name = g_intern_string(base_name),
                     .calls = g_array_new(false, false, sizeof(CallEdge)),
                     .callers = g_ptr_array_new(),
                     .names = g_ptr_array_new()};
  g_ptr_array_add(graph->nodes, node);
  GPtrArray *namesakes = g_hash_table_lookup(graph->by_base_name, node->base_name);
  if (!namesakes)
    g_hash_table_insert(graph->by_base_name, (char *)node->base_name,
                        namesakes = g_ptr_array_new());
  g_ptr_array_add(namesakes, node);
  return node;
}

static guint get_frame_bytes(GHashTable *frames, const ObjectFunction *function) {
  if (!frames) return 0;
  g_autofree char *key =
      function->file ? format_static_frame_key(function->file, function->name) : nullptr;
  void *bytes = nullptr;
  if (!key || !g_hash_table_lookup_extended(frames, key, nullptr, &bytes))
    bytes = g_hash_table_lookup(frames, function->name);
  return GPOINTER_TO_UINT(bytes);
}

static void add_module_nodes(const Builder *builder, guint index) {
  ProgramModule *module = &builder->program->modules[index];
  if (!module->contents) module->contents = object_contents_new(module->object);
  FOR_ELEMENTS (ObjectFunction, function, module->contents->functions) {
    CallNode *node = add_node(builder->graph, function->name);
    node->module = index;
    node->function = function;
    node->frame_bytes = get_frame_bytes(module->frames, function);
    node->is_addressed = function->is_addressed;
    node->calls_indirectly = function->calls_indirectly;
    node->jumps_indirectly = function->jumps_indirectly;
    if (!function->alias_target) g_ptr_array_add(node->names, node);
    g_hash_table_insert(builder->by_function, function, node);
    if (!function->local &&
        !(function->weak && g_hash_table_contains(builder->globals, node->name)))
      g_hash_table_insert(builder->globals, (char *)node->name, node);
  }
}

static void add_edge(CallNode *caller, CallNode *callee, bool tail) {
  if (tail && callee == caller) return;
  FOR_ELEMENTS (CallEdge, edge, caller->calls) {
    if (edge->callee != callee) continue;
    edge->tail &= tail;
    return;
  }
  g_array_append_vals(caller->calls, &(CallEdge){callee, tail}, 1);
  g_ptr_array_add(callee->callers, caller);
}

/* An alias is a function without a frame that jumps to its target. */
static void link_alias(const Builder *builder, CallNode *alias) {
  CallNode *target = g_hash_table_lookup(builder->by_function, alias->function->alias_target);
  target->frame_bytes = MAX(target->frame_bytes, alias->frame_bytes);
  alias->frame_bytes = 0;
  alias->is_addressed |= target->is_addressed;
  g_ptr_array_add(target->names, alias);
  add_edge(alias, target, true);
}

const CallNode *call_node_resolve_alias(const CallNode *node) {
  return node->function && node->function->alias_target
             ? g_array_index(node->calls, CallEdge, 0).callee
             : node;
}

static CallNode *resolve_global(const Builder *builder, const char *name) {
  CallNode *node = g_hash_table_lookup(builder->globals, name);
  if (node) return node;
  node = add_node(builder->graph, name);
  node->frame_bytes = HELPER_FRAME_BYTES;
  g_hash_table_insert(builder->globals, (char *)name, node);
  return node;
}

/* A call of such a function is an indirect one that constant propagation has made direct. */
static bool is_only_called_indirectly(const CallGraph *user, const CallNode *callee) {
  GPtrArray *namesakes = g_hash_table_lookup(user->by_base_name, callee->base_name);
  if (!namesakes || !callee->function) return false;
  FOR_EACH (CallNode, node, namesakes) {
    if (!node->is_addressed || node->callers->len) return false;
  }
  return true;
}

/* Likewise for a library function, which the user's build may call directly elsewhere. */
static bool replaces_indirect_call(const CallGraph *user, const CallNode *caller,
                                   const CallNode *callee) {
  GPtrArray *namesakes = g_hash_table_lookup(user->by_base_name, caller->base_name);
  if (!namesakes || callee->function || !g_hash_table_contains(user->addressed, callee->name))
    return false;
  FOR_EACH (CallNode, node, namesakes) {
    if (!node->calls_indirectly || call_node_find_edge(node, callee->base_name)) return false;
  }
  return true;
}

static void add_calls(const Builder *builder, CallNode *caller) {
  bool is_live =
      builder->user || program_find_function(builder->program, caller->module, caller->name);
  FOR_ELEMENTS (ObjectCall, call, caller->function->calls) {
    CallNode *callee = call->function ? g_hash_table_lookup(builder->by_function, call->function)
                                      : resolve_global(builder, call->symbol);
    callee = (CallNode *)call_node_resolve_alias(callee);
    if (builder->user && callee != caller &&
        (is_only_called_indirectly(builder->user, callee) ||
         replaces_indirect_call(builder->user, caller, callee))) {
      *(call->tail ? &caller->jumps_indirectly : &caller->calls_indirectly) = true;
      callee->is_addressed = true;
      continue;
    }
    add_edge(caller, callee, call->tail);
    callee->is_called |= is_live && callee != caller;
  }
}

static CallNode *find_function(const CallGraph *graph, guint module, const char *name) {
  g_autofree char *base_name = g_strndup(name, strcspn(name, "."));
  GPtrArray *namesakes = g_hash_table_lookup(graph->by_base_name, g_intern_string(base_name));
  CallNode *found = nullptr;
  for (guint i = 0; namesakes && i < namesakes->len; i++) {
    CallNode *node = namesakes->pdata[i];
    bool is_local = node->function && node->function->local;
    if (node->name == name && (is_local ? node->module == module : !found)) found = node;
  }
  return found;
}

/* LLVM may call through a loaded address to save bytes. Such a load counts as a call, unless the
 * user's build takes that address and never calls the function directly. */
static void add_loaded_calls(const Builder *builder, CallNode *caller) {
  if (builder->program->context->compiler != COMPILER_LLVM) return;
  if (!caller->function->calls_indirectly && !caller->function->jumps_indirectly) return;
  FOR_EACH (char, symbol, caller->function->loads) {
    CallNode *callee = find_function(builder->graph, caller->module, symbol);
    const CallNode *user = find_function(builder->user ?: builder->graph, caller->module, symbol);
    if (!callee && user && !user->function) callee = resolve_global(builder, symbol);
    if (callee && (!user || user->is_called || !user->is_addressed))
      add_edge(caller, (CallNode *)call_node_resolve_alias(callee), false);
  }
}

/* Tarjan's search for strongly connected components. */
typedef struct {
  guint *numbers; /* for each node: 0 before its visit, G_MAXUINT once its component is complete */
  guint count;
  GPtrArray *stack;
} ComponentSearch;

static guint mark_recursion(ComponentSearch *search, CallNode *node) {
  if (search->numbers[node->index]) return search->numbers[node->index];
  guint lowest = search->numbers[node->index] = ++search->count, first = search->stack->len;
  g_ptr_array_add(search->stack, node);
  FOR_ELEMENTS (CallEdge, edge, node->calls) {
    guint reached = mark_recursion(search, edge->callee);
    lowest = MIN(lowest, reached);
    node->is_recursive |= reached != G_MAXUINT;
  }
  if (lowest < search->numbers[node->index]) return lowest;
  while (search->stack->len > first) {
    const CallNode *member = g_ptr_array_steal_index(search->stack, search->stack->len - 1);
    search->numbers[member->index] = G_MAXUINT;
  }
  return G_MAXUINT;
}

static void add_edges(const Builder *builder) {
  GPtrArray *nodes = builder->graph->nodes;
  guint function_count = nodes->len;
  for (guint i = 0; i < builder->program->module_count; i++) {
    FOR_EACH (char, name, builder->program->modules[i].contents->addressed) {
      CallNode *node = g_hash_table_lookup(builder->globals, name);
      if (node) node->is_addressed = true;
      g_hash_table_add(builder->graph->addressed, name);
    }
  }
  FOR_EACH (CallNode, node, nodes) {
    if (node->function->alias_target) link_alias(builder, node);
  }
  for (guint i = 0; i < function_count; i++) add_calls(builder, nodes->pdata[i]);
  for (guint i = 0; i < function_count; i++) add_loaded_calls(builder, nodes->pdata[i]);
}

static CallGraph *build_graph(Program *program, const CallGraph *user) {
  CallGraph *graph = g_new(CallGraph, 1);
  *graph = (CallGraph){
      OWNING_ARRAY(free_node),
      g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref),
      g_hash_table_new(nullptr, nullptr)};
  g_autoptr(GHashTable) by_function = g_hash_table_new(nullptr, nullptr);
  g_autoptr(GHashTable) globals = g_hash_table_new(nullptr, nullptr);
  Builder builder = {program, user, graph, by_function, globals};
  for (guint i = 0; i < program->module_count; i++) add_module_nodes(&builder, i);
  add_edges(&builder);
  g_autofree guint *numbers = g_new0(guint, graph->nodes->len);
  g_autoptr(GPtrArray) stack = g_ptr_array_new();
  ComponentSearch search = {numbers, 0, stack};
  FOR_EACH (CallNode, node, graph->nodes) {
    mark_recursion(&search, node);
  }
  graph->limits = g_new0(CallChains *, graph->nodes->len);
  return graph;
}

const CallGraph *program_get_call_graph(const Program *program, const Program *user_build) {
  if (program->call_graph) return program->call_graph;
  const CallGraph *user =
      program == user_build ? nullptr : program_get_call_graph(user_build, user_build);
  return ((Program *)program)->call_graph = build_graph((Program *)program, user);
}

const CallEdge *call_node_find_edge(const CallNode *caller, const char *base_name) {
  FOR_ELEMENTS (CallEdge, edge, caller->calls) {
    if (edge->callee->base_name == base_name) return edge;
    FOR_EACH (CallNode, alias, edge->callee->names) {
      if (alias->base_name == base_name) return edge;
    }
  }
  return nullptr;
}

static int get_call_bytes(const CallNode *caller, const CallEdge *edge) {
  return edge->tail ? 0 : (int)caller->frame_bytes;
}

typedef struct {
  CallChains *chains;
  const bool *is_boundary;
  guint *finish_order; /* for each node: 0 before its visit, G_MAXUINT during it */
} ChainSearch;

static void compute_heights(const ChainSearch *search, const CallNode *node) {
  CallChains *chains = search->chains;
  ChainLink *link = &chains->links[node->index];
  search->finish_order[node->index] = G_MAXUINT;
  link->height = node->frame_bytes;
  FOR_ELEMENTS (CallEdge, edge, node->calls) {
    guint index = edge->callee->index;
    if (search->is_boundary[index]) continue;
    if (!search->finish_order[index]) compute_heights(search, edge->callee);
    if (search->finish_order[index] == G_MAXUINT) {
      chains->cycle_head = edge->callee;
      chains->cycle_tail = node;
      continue;
    }
    guint height = get_call_bytes(node, edge) + chains->links[index].height;
    if (height <= link->height) continue;
    link->height = height;
    link->callee = edge->callee;
  }
  g_ptr_array_add(chains->nodes, (CallNode *)node);
  search->finish_order[node->index] = chains->nodes->len;
}

static void propagate_depth(const ChainSearch *search, const CallNode *node) {
  FOR_ELEMENTS (CallEdge, edge, node->calls) {
    guint index = edge->callee->index;
    if (!search->is_boundary[index] &&
        search->finish_order[index] >= search->finish_order[node->index])
      continue;
    ChainLink *link = &search->chains->links[index];
    int depth = call_chains_get_depth(search->chains, node) + get_call_bytes(node, edge);
    if (depth <= link->depth) continue;
    link->depth = depth;
    link->caller = node;
  }
}

CallChains *call_chains_new(const CallGraph *graph, const CallNode *root, const bool *is_boundary) {
  CallChains *chains = g_new(CallChains, 1);
  *chains = (CallChains){root, g_new(ChainLink, graph->nodes->len), g_ptr_array_new()};
  for (guint i = 0; i < graph->nodes->len; i++) chains->links[i] = (ChainLink){.depth = -1};
  g_autofree guint *finish_order = g_new0(guint, graph->nodes->len);
  ChainSearch search = {chains, is_boundary, finish_order};
  compute_heights(&search, root);
  for (guint i = chains->nodes->len; i-- > 0;) propagate_depth(&search, chains->nodes->pdata[i]);
  return chains;
}

void call_chains_free(CallChains *chains) {
  if (!chains) return;
  g_free(chains->links);
  g_ptr_array_unref(chains->nodes);
  g_free(chains);
}

/* Gives the nodes beyond the boundary their least depth. */
static void extend_past_boundary(const CallGraph *graph, CallChains *chains) {
  g_autofree bool *is_fixed = g_new(bool, graph->nodes->len);
  g_autoptr(GPtrArray) queue = g_ptr_array_new();
  FOR_EACH (CallNode, node, graph->nodes) {
    is_fixed[node->index] = chains->links[node->index].depth >= 0;
    if (is_fixed[node->index] && node->is_recursive) g_ptr_array_add(queue, node);
  }
  for (guint i = 0; i < queue->len; i++) {
    const CallNode *node = queue->pdata[i];
    FOR_ELEMENTS (CallEdge, edge, node->calls) {
      ChainLink *link = &chains->links[edge->callee->index];
      int depth = call_chains_get_depth(chains, node) + get_call_bytes(node, edge);
      if (is_fixed[edge->callee->index] || (link->depth >= 0 && link->depth <= depth)) continue;
      link->depth = depth;
      g_ptr_array_add(queue, edge->callee);
    }
  }
  guint *height = &chains->links[chains->root->index].height;
  FOR_EACH (CallNode, node, queue) {
    *height = MAX(*height, call_chains_get_depth(chains, node) + node->frame_bytes);
  }
}

const CallChains *call_graph_get_limits(const CallGraph *graph, const CallNode *root) {
  CallChains **chains = &graph->limits[root->index];
  if (*chains) return *chains;
  g_autofree bool *is_boundary = g_new(bool, graph->nodes->len);
  FOR_EACH (CallNode, node, graph->nodes) {
    is_boundary[node->index] = node->is_recursive;
  }
  *chains = call_chains_new(graph, root, is_boundary);
  extend_past_boundary(graph, *chains);
  return *chains;
}
