#include "engine/search/evolve/predicted_seeds.h"

#include "engine/learn/model_file.h"
#include "engine/learn/predict.h"
#include "engine/learn/shortlist/shortlist.h"
#include "engine/recipe/level.h"
#include "engine/search/program/candidate.h"

bool predicted_seeds_load_model(SequenceSearch *sequences, GError **error) {
  const Settings *settings = sequences->context->settings;
  Compiler compiler = sequences->context->compiler;
  if (!g_strcmp0(settings->model, MODEL_NONE) || sequences->algorithm->without_model) return true;
  /* With LLVM, the shipped pools add nothing to the library of seeds. */
  if (!settings->predicts && compiler == COMPILER_LLVM && model_is_shipped(settings->model))
    return true;
  bool is_portable =
      settings->predicts_by_paper || model_detect_kind(settings, MODEL_SHORTLIST) == MODEL_PORTABLE;
  g_autofree char *path =
      model_get_path(settings, is_portable ? MODEL_PORTABLE : MODEL_SHORTLIST, compiler);
  if (is_portable)
    return (sequences->predictor = predictor_load(path, error)) &&
           predictor_check_compiler(sequences->predictor, compiler, error);
  return (sequences->shortlists = shortlist_model_load(path, compiler, ANY_TABLE, error)) &&
         shortlist_model_check_compiler(sequences->shortlists, path, compiler, error);
}

Tuning predict_program_tuning(const SequenceSearch *sequences) {
  const Program *build = baselines_find_build(sequences->baselines, LEVEL_FASTEST);
  PairFeatures features = pair_features(sequences->context->cpu,
                                        build && build->profile ? &build->profile->price : nullptr);
  return predict_program((Knowledge){sequences->predictor, nullptr, -1}, &features,
                         sequences->context->objective.weight);
}

FunctionCode *candidate_read_code(const Candidate *candidate) {
  if (!candidate->object) return nullptr;
  g_autoptr(CodeReader) reader = code_reader_new(candidate->object);
  return code_reader_read_function(reader, candidate->state->function_module->symbol);
}

double candidate_get_call_cycles(const TunedProgram *tuned, const Candidate *candidate) {
  return candidate_get_cycles(candidate) /
         fmax(tuned_program_get_calls(tuned, candidate->state->function).calls, 1);
}

/* The table for size knows nothing of cycles, and the one for speed has few small sequences. So a
 * function whose cost has much of both gets sequences from both. */
GArray *predict_shortlist(const SequenceSearch *sequences, const FunctionState *state,
                          guint length_max, double saving_min) {
  static const double SHARE_MIN = 0.15;
  OutcomeTable *const *tables = sequences->shortlists->tables[sequences->context->compiler];
  const Candidate *chosen = state->chosen;
  GArray *shortlist = g_array_new(false, false, sizeof(Sequence));
  g_autoptr(FunctionCode) code = candidate_read_code(chosen);
  double byte_cost = state->weights.byte * chosen->measurement->bytes;
  double cost = byte_cost + (state->weights.cycle * fmax(candidate_get_cycles(chosen), 0));
  if (!code || cost <= 0) return shortlist;
  double shares[] = {[GOAL_SIZE] = byte_cost / cost, [GOAL_SPEED] = 1 - (byte_cost / cost)};
  for (Goal goal = GOAL_SIZE; goal <= GOAL_SPEED; goal++) {
    if (shares[goal] < SHARE_MIN) continue;
    CodeFeatures features = compute_code_features(
        code, sequences->context->cpu,
        goal == GOAL_SPEED ? candidate_get_call_cycles(sequences->tuned, chosen) : 0);
    ShortlistRequest request = {shares[GOAL_SIZE], false, (guint)round(length_max * shares[goal]),
                                saving_min / cost};
    g_autoptr(GArray) part = select_shortlist(tables[goal], &features, request);
    g_array_append_vals(shortlist, part->data, part->len);
  }
  return shortlist;
}

void predicted_seeds_add(const SequenceSearch *sequences, Group *group, guint count) {
  if (sequences->predictor) {
    Tuning tuning = predict_program_tuning(sequences);
    Sequence sequence = tuning_sequence(sequences->predictor->space, &tuning);
    group_add(group, &sequence, ORIGIN_SEED);
  }
  if (!sequences->shortlists) return;
  g_autoptr(GArray) shortlist = predict_shortlist(sequences, group->states->pdata[0], count, 0);
  FOR_ELEMENTS (Sequence, sequence, shortlist) group_add(group, sequence, ORIGIN_SEED);
}
