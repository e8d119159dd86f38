/* A program's call graph with the size of each stack frame, read from its objects. */
#pragma once

#include "engine/search/baseline/program.h"

typedef struct CallNode CallNode;

typedef struct {
  CallNode *callee;
  bool tail; /* every call of `callee` is a jump, so the caller's frame does not count */
} CallEdge;

struct CallNode {
  guint index, module;
  const char *name;      /* interned */
  const char *base_name; /* interned; without a suffix such as ".constprop.0" or ".lto_priv.0" */
  const ObjectFunction *function; /* null for a library function */
  guint frame_bytes;
  GArray *calls;      /* CallEdge, one for each callee */
  GPtrArray *callers; /* CallNode */
  GPtrArray *names;   /* the CallNodes of this code: this node, then its aliases; or empty */
  bool is_called;     /* directly, by another live function */
  bool calls_indirectly, jumps_indirectly; /* includes the calls that a compiler has made direct */
  bool is_addressed, is_recursive;
};

/* One node's part in the call chains that start at a root. */
typedef struct {
  int depth; /* the stack bytes in use when it is called, at most; negative if it is not called */
  guint height;                    /* the stack bytes that it needs with its callees */
  const CallNode *caller, *callee; /* on the chains that give `depth` and `height` */
} ChainLink;

typedef struct {
  const CallNode *root;
  ChainLink *links; /* for each node; the root's `depth` is that of a recursive call */
  GPtrArray *nodes; /* those that the chains pass through, callees first */
  const CallNode *cycle_head, *cycle_tail; /* of a cycle without a boundary node; or null */
} CallChains;

struct CallGraph {
  GPtrArray *nodes;
  GHashTable *by_base_name; /* interned name -> GPtrArray of CallNode */
  GHashTable *addressed;    /* the interned names of the global symbols whose address is taken */
  CallChains **limits;      /* for each node: the cache of call_graph_get_limits */
};

/* The program owns the result. `user_build` tells which loads of an address are calls. */
const CallGraph *program_get_call_graph(const Program *program, const Program *user_build);
void call_graph_free(CallGraph *graph);

/* The edge to a callee with this interned base name, or null. */
const CallEdge *call_node_find_edge(const CallNode *caller, const char *base_name);

/* The node that holds the code: `node` itself, unless it is an alias. */
const CallNode *call_node_resolve_alias(const CallNode *node);

/* Whether the library function is one of those that a compiler calls unasked. They are taken to
 * need HELPER_FRAME_BYTES; the needs of other library functions are unknown. */
bool is_compiler_helper(const char *name);
enum { HELPER_FRAME_BYTES = 8 };

/* The deepest chains from `root`. They end at the nodes whose entry in `is_boundary` is set. */
CallChains *call_chains_new(const CallGraph *graph, const CallNode *root, const bool *is_boundary);
void call_chains_free(CallChains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallChains, call_chains_free)

/* The depth at which the chains enter `node`, which is zero for the root. */
static inline int call_chains_get_depth(const CallChains *chains, const CallNode *node) {
  return node == chains->root ? 0 : chains->links[node->index].depth;
}

/* The chains from `root` with the recursive nodes as boundary. A node that is only reached through
 * those has its least depth, and the root's `height` covers it. The graph owns the result. */
const CallChains *call_graph_get_limits(const CallGraph *graph, const CallNode *root);
