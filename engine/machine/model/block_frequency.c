/* Frequencies are propagated in reverse postorder, inner loops first: a loop's header runs
 * 1 / (1 - p) times for each entry, where p is the probability of returning to it. */
#include "engine/machine/model/block_frequency.h"

#include "engine/base/each.h"

/* Each test that can leave a loop does so with this probability. */
static const double EXIT_PROBABILITY = 1.0 / 16;

/* The bound for a loop without an exit. */
static const double REPEAT_PROBABILITY_MAX = 0.99;

typedef struct {
  FunctionCode *code;
  GArray *order;         /* the reachable blocks, in reverse postorder */
  guint *ranks;          /* for each block: its index in `order` */
  GArray **predecessors; /* for each block: the indexes of reachable blocks */
  double *trip_counts;   /* for each block: 1, or the estimate for the loop that it heads */
} Graph;

static CodeBlock *get_block(const FunctionCode *code, guint index) {
  return &g_array_index(code->blocks, CodeBlock, index);
}

static CodeLoop *get_loop(const FunctionCode *code, int index) {
  return &g_array_index(code->loops, CodeLoop, index);
}

bool loop_contains_block(const FunctionCode *code, int loop, guint block) {
  int inner = get_block(code, block)->loop;
  while (inner > loop) inner = get_loop(code, inner)->parent;
  return inner == loop;
}

static void order_blocks(Graph *graph) {
  guint count = graph->code->blocks->len, depth = 1;
  g_autofree guint *stack = g_new0(guint, count), *visited_edges = g_new0(guint, count);
  while (depth) {
    guint index = stack[depth - 1];
    const GArray *edges = get_block(graph->code, index)->edges;
    if (visited_edges[index] == edges->len) {
      g_array_prepend_val(graph->order, index);
      depth--;
      continue;
    }
    guint target = g_array_index(edges, CodeEdge, visited_edges[index]++).target;
    if (target && !graph->predecessors[target]->len) stack[depth++] = target;
    g_array_append_val(graph->predecessors[target], index);
  }
  for (guint i = 0; i < graph->order->len; i++)
    graph->ranks[g_array_index(graph->order, guint, i)] = i;
}

/* Adds the loop of `header`, if an edge returns to it. */
static void add_loop(const Graph *graph, guint header) {
  FunctionCode *code = graph->code;
  int loop = (int)code->loops->len, parent = get_block(code, header)->loop;
  g_autoptr(GArray) pending = g_array_new(false, false, sizeof(guint));
  FOR_ELEMENTS (guint, source, graph->predecessors[header]) {
    if (graph->ranks[*source] >= graph->ranks[header]) g_array_append_val(pending, *source);
  }
  if (!pending->len) return;
  g_array_append_vals(code->loops, &(CodeLoop){header, parent, true}, 1);
  if (parent != NO_LOOP) get_loop(code, parent)->is_innermost = false;
  get_block(code, header)->loop = loop;
  for (guint i = 0; i < pending->len; i++) {
    guint index = g_array_index(pending, guint, i);
    if (get_block(code, index)->loop != parent || graph->ranks[index] < graph->ranks[header])
      continue;
    get_block(code, index)->loop = loop;
    g_array_append_vals(pending, graph->predecessors[index]->data, graph->predecessors[index]->len);
  }
}

static void set_probabilities(const FunctionCode *code, CodeBlock *block) {
  guint exit_count = 0, count = block->edges->len;
  FOR_ELEMENTS (CodeEdge, edge, block->edges) {
    exit_count += !loop_contains_block(code, block->loop, edge->target);
  }
  /* A conditional return is an outcome without an edge. */
  const Instruction *last = code_block_get_instructions(code, block) + block->count - 1;
  if (last->branches && last->condition && last->class != CLASS_CALL && count == 1) {
    count++;
    exit_count += block->loop != NO_LOOP;
  }
  FOR_ELEMENTS (CodeEdge, edge, block->edges) {
    if (!exit_count || exit_count == count)
      edge->probability = 1.0 / count;
    else if (loop_contains_block(code, block->loop, edge->target))
      edge->probability = (1 - EXIT_PROBABILITY) / (count - exit_count);
    else
      edge->probability = EXIT_PROBABILITY / exit_count;
  }
}

/* Sets the frequencies in `loop` for one execution of `entry`, and returns how much of that comes
 * back to `entry`. */
static double propagate_frequencies(const Graph *graph, int loop, guint entry) {
  FOR_ELEMENTS (CodeBlock, block, graph->code->blocks) block->frequency = 0;
  get_block(graph->code, entry)->frequency = 1;
  double returning = 0;
  for (guint rank = graph->ranks[entry]; rank < graph->order->len; rank++) {
    guint index = g_array_index(graph->order, guint, rank);
    if (!loop_contains_block(graph->code, loop, index)) continue;
    CodeBlock *block = get_block(graph->code, index);
    block->frequency *= graph->trip_counts[index];
    FOR_ELEMENTS (CodeEdge, edge, block->edges) {
      double flow = block->frequency * edge->probability;
      if (graph->ranks[edge->target] > rank)
        get_block(graph->code, edge->target)->frequency += flow;
      else if (edge->target == entry)
        returning += flow;
    }
  }
  return returning;
}

void estimate_block_frequencies(FunctionCode *code) {
  guint count = code->blocks->len;
  g_autoptr(GArray) order = g_array_new(false, false, sizeof(guint));
  g_autofree guint *ranks = g_new0(guint, count);
  g_autofree double *trip_counts = g_new(double, count);
  g_autoptr(GPtrArray) predecessors = OWNING_ARRAY(g_array_unref);
  for (guint i = 0; i < count; i++) {
    g_ptr_array_add(predecessors, g_array_new(false, false, sizeof(guint)));
    trip_counts[i] = 1;
  }
  Graph graph = {code, order, ranks, (GArray **)predecessors->pdata, trip_counts};
  order_blocks(&graph);
  FOR_ELEMENTS (guint, index, order) add_loop(&graph, *index);
  FOR_ELEMENTS (CodeBlock, block, code->blocks) set_probabilities(code, block);
  for (int loop = (int)code->loops->len; loop-- > 0;) {
    guint header = get_loop(code, loop)->header;
    double returning = propagate_frequencies(&graph, loop, header);
    trip_counts[header] = 1 / (1 - MIN(returning, REPEAT_PROBABILITY_MAX));
  }
  propagate_frequencies(&graph, NO_LOOP, 0);
}
