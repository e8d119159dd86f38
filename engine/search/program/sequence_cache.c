#include "engine/search/program/sequence_cache.h"

#include "engine/base/cache.h"
#include "engine/base/protocol.h"
#include "engine/search/program/function_state.h"

static CacheKey compute_key(const Context *context, const FunctionState *state) {
  CacheKey key = cache_key_new("sequences");
  cache_key_add_words(&key, (const char *[]){context->catalog->name, context->compiler_version,
                                             context->project->target->cpu, nullptr});
  cache_key_add(&key, &state->function_module->hash, sizeof state->function_module->hash);
  return key;
}

/* The ends of the Pareto front serve other objectives. */
static void store_state(const Context *context, const FunctionState *state) {
  const GPtrArray *front = state->front;
  g_autoptr(GArray) sequences = g_array_new(false, false, sizeof(Sequence));
  g_array_append_val(sequences, state->chosen->sequence);
  for (guint i = 0; i < front->len; i++) {
    const Candidate *candidate = front->pdata[i];
    if ((i == 0 || i == front->len - 1) && candidate != state->chosen)
      g_array_append_val(sequences, candidate->sequence);
  }
  cache_put(compute_key(context, state),
            protocol_memory(sequences->data, sequences->len * sizeof(Sequence)));
}

void sequence_cache_store(const TunedProgram *tuned) {
  FOR_EACH (FunctionState, state, tuned->states) {
    if (state->generation && state_is_tuned(state) && !state_is_pinned(tuned->context, state))
      store_state(tuned->context, state);
  }
}

/* A search without some feature must not get that feature's results from here. */
void sequence_cache_add_seeds(const Context *context, const FunctionState *state, GArray *seeds) {
  const Settings *settings = context->settings;
  if (settings->fresh || settings->seeded || settings->shard || settings->predicts ||
      settings->trains_shortlist || context->constraints.disabled ||
      context_shares_sequences(context))
    return;
  g_autoptr(GVariant) entry = cache_get(compute_key(context, state), "ay");
  if (entry)
    g_array_append_vals(seeds, g_variant_get_data(entry),
                        g_variant_get_size(entry) / sizeof(Sequence));
}
