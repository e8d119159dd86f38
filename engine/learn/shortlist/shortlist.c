/* The list is a greedy portfolio over the nearest training functions: each next sequence is the one
 * that saves them most beyond the plain level and the sequences that are listed already. So it
 * favours sequences that succeed on different functions. */
#include "engine/learn/shortlist/shortlist.h"

#include "engine/base/each.h"
#include "engine/learn/neighbours.h"

#include <math.h>

/* Similar functions often respond differently, so many of them count, with slowly falling weights.
 */
enum { NEIGHBOUR_COUNT = 60 };
static const double NEIGHBOUR_BETA = 0.5;

static double get_cost(const Outcome *outcome, const ShortlistRequest *request) {
  if (!outcome->bytes || (request->keeps_frame && outcome->grows_frame)) return INFINITY;
  return ((request->byte_share * outcome->bytes) + ((1 - request->byte_share) * outcome->cycles)) /
         OUTCOME_UNIT;
}

static GArray *find_neighbours(const OutcomeTable *table, const CodeFeatures *features) {
  g_autoptr(GPtrArray) points = g_ptr_array_sized_new(table->functions->len);
  FOR_EACH (TrainedFunction, function, table->functions) {
    g_ptr_array_add(points, function->features.values);
  }
  return neighbours_find(points, CODE_FEATURE_COUNT, features->values, NEIGHBOUR_COUNT,
                         NEIGHBOUR_BETA);
}

typedef struct {
  const TrainedFunction *function;
  double weight;
  double cost; /* the least under the sequences listed so far */
} Peer;

static double estimate_gain(const GArray *peers, guint index, const ShortlistRequest *request) {
  double gain = 0;
  FOR_ELEMENTS (Peer, peer, peers) {
    gain +=
        peer->weight * fmax(peer->cost - get_cost(&peer->function->outcomes[index], request), 0);
  }
  return gain;
}

GArray *select_shortlist(const OutcomeTable *table, const CodeFeatures *features,
                         ShortlistRequest request) {
  GArray *shortlist = g_array_new(false, false, sizeof(Sequence));
  if (!table) return shortlist;
  g_autoptr(GArray) neighbours = find_neighbours(table, features);
  g_autoptr(GArray) peers = g_array_new(false, false, sizeof(Peer));
  FOR_ELEMENTS (Neighbour, neighbour, neighbours) {
    g_array_append_vals(
        peers, &(Peer){table->functions->pdata[neighbour->index], neighbour->weight, 1}, 1);
  }
  while (shortlist->len < request.length_max) {
    int best = -1;
    double best_gain = request.gain_min;
    for (guint i = 0; i < table->pool->len; i++) {
      double gain = estimate_gain(peers, i, &request);
      if (gain > best_gain) best = (int)i, best_gain = gain;
    }
    if (best < 0) break;
    g_array_append_val(shortlist, g_array_index(table->pool, Sequence, best));
    FOR_ELEMENTS (Peer, peer, peers) {
      peer->cost = fmin(peer->cost, get_cost(&peer->function->outcomes[best], &request));
    }
  }
  return shortlist;
}
