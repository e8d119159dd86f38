/* Each compilation of the file tries the next sequence of every function's shortlist, and a last
 * one combines the winners. Only an object that was itself checked against the baseline is
 * returned, because functions affect their callers' register allocation. */
#include "engine/train/static/file_prediction.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/learn/model_file.h"
#include "engine/learn/shortlist/shortlist.h"
#include "engine/machine/model/static_cycles.h"
#include "engine/train/static/function_rules.h"

#include <math.h>

/* The share of a function's cost that a sequence must be expected to save. */
static const double GAIN_MIN = 0.002;

/* For speed: the share of bytes in a function's cost, and the saving below which an estimate is not
 * trusted. */
static const double SPEED_BYTE_SHARE = 0.03, SPEED_MARGIN = 0.01;

/* A further compilation must save this share of the file's cost. */
static const double COMPILATION_GAIN_MIN = 0.004;

enum { FALLBACK = 0 };

typedef struct {
  const char *name;
  FunctionVersion baseline;
  GArray *sequences; /* Sequence: the fallback, the shortlist, then reserves */
  guint list_end;    /* the index at which the reserves start */
  double *costs; /* for each: relative to the baseline; NAN if untried, infinite if it is invalid */
  guint current; /* the index of the sequence in the last compilation */
} Subject;

typedef struct {
  const StaticPredictor *predictor;
  const FileCompiler *compiler;
  FileBuild *baseline;
  GArray *subjects;
  double total_bytes;
} FileSearch;

bool level_get_goal(const char *level, Goal *goal) {
  *goal = patterns_match("-O[sz]", level) ? GOAL_SIZE : GOAL_STATIC_SPEED;
  return patterns_match("-O[sz] -O[2-9] -Ofast", level);
}

StaticPredictor *static_predictor_new(const Settings *settings, Compiler compiler, Goal goal,
                                      guint shortlist_length, GError **error) {
  g_autoptr(StaticPredictor) predictor = g_new0(StaticPredictor, 1);
  predictor->shortlist_length = shortlist_length;
  if (!g_strcmp0(settings->model, MODEL_NONE)) return g_steal_pointer(&predictor);
  g_autofree char *path = model_get_path(settings, MODEL_SHORTLIST, compiler);
  if (!(predictor->model = shortlist_model_load(path, compiler, goal, error))) return nullptr;
  bool uses_paper = settings_uses_paper(settings);
  predictor->table =
      uses_paper && goal == GOAL_SIZE ? nullptr : predictor->model->tables[compiler][goal];
  if (uses_paper && predictor->table)
    predictor->clusters = make_function_clusters(predictor->table);
  predictor->votes_by_file =
      settings->granularity == GRANULARITY_FILE || settings->granularity == GRANULARITY_PROGRAM;
  return g_steal_pointer(&predictor);
}

void static_predictor_free(StaticPredictor *predictor) {
  if (!predictor) return;
  shortlist_model_free(predictor->model);
  loop_model_free(predictor->clusters);
  g_free(predictor);
}

static void clear_subject(void *data) {
  Subject *subject = data;
  function_version_clear(&subject->baseline);
  g_array_unref(subject->sequences);
  g_free(subject->costs);
}

/* Without a profile, only a loop suggests that a function's cycles matter. */
static bool is_tunable(const FileSearch *search, const Subject *subject) {
  const GPtrArray *excluded = search->compiler->excluded;
  g_autofree char *original_name = g_strndup(subject->name, strcspn(subject->name, "."));
  return subject->baseline.code &&
         (search->predictor->table->goal == GOAL_SIZE || subject->baseline.code->loops->len) &&
         !(excluded && g_ptr_array_find_with_equal_func((GPtrArray *)excluded, original_name,
                                                        g_str_equal, nullptr));
}

static void add_shortlist(const FileSearch *search, Subject *subject) {
  const StaticPredictor *predictor = search->predictor;
  CodeFeatures features = compute_code_features(subject->baseline.code, search->compiler->cpu, 0);
  ShortlistRequest request = {
      predictor->table->goal == GOAL_SIZE ? 1 : SPEED_BYTE_SHARE, search->compiler->keeps_stack,
      predictor->shortlist_length + search->compiler->spare_compilations, GAIN_MIN};
  g_autoptr(GArray) shortlist = select_shortlist(predictor->table, &features, request);
  g_array_append_vals(subject->sequences, shortlist->data, shortlist->len);
}

/* In the file's vote, each function votes for its winner with that one's weight. */
static void add_vote_winners(const FileSearch *search) {
  const StaticPredictor *predictor = search->predictor;
  SetVote file_vote = {};
  for (guint pass = 0; pass < 2; pass++) {
    FOR_ELEMENTS (Subject, subject, search->subjects) {
      if (!is_tunable(search, subject)) continue;
      SetVote vote = vote_on_function(predictor->clusters, subject->baseline.code);
      int winner = set_vote_find_winner(pass && predictor->votes_by_file ? &file_vote : &vote);
      if (winner < 0) continue;
      if (pass)
        g_array_append_val(subject->sequences,
                           g_array_index(predictor->table->pool, Sequence, winner));
      else
        file_vote.weights[winner] += vote.weights[winner];
    }
  }
}

static void disable_outliner(Sequence *sequence) {
  const char *option = catalog_get(sequence->compiler)->outliner_option;
  if (option) sequence_parse_options(sequence, option, nullptr);
}

/* Parts that are outlined from one function differ from those that several share, and may take more
 * stack. So the first reserve is the fallback without them. */
static void add_first_reserve(const FileSearch *search, Subject *subject) {
  if (!search->compiler->fallback || !subject->baseline.has_outlined_part) return;
  Sequence reserve = *search->compiler->fallback;
  disable_outliner(&reserve);
  g_array_insert_val(subject->sequences, subject->list_end, reserve);
}

/* Returns whether any function has a sequence to try. */
static bool add_subjects(FileSearch *search) {
  FOR_ELEMENTS (ObjectFunction, function, search->baseline->contents->functions) {
    if (function->alias_target || is_outlined_part(function)) continue;
    Subject subject = {function->name, file_build_read_function(search->baseline, function->name),
                       g_array_new(false, true, sizeof(Sequence))};
    g_array_set_size(subject.sequences, 1);
    if (!search->predictor->clusters && is_tunable(search, &subject))
      add_shortlist(search, &subject);
    g_array_append_val(search->subjects, subject);
    search->total_bytes += function->bytes;
  }
  if (search->predictor->clusters) add_vote_winners(search);
  bool has_candidate = false;
  FOR_ELEMENTS (Subject, subject, search->subjects) {
    subject->list_end = MIN(subject->sequences->len, 1 + search->predictor->shortlist_length);
    add_first_reserve(search, subject);
    subject->costs = g_new(double, subject->sequences->len);
    for (guint i = 0; i < subject->sequences->len; i++) subject->costs[i] = NAN;
    has_candidate |= subject->list_end > 1;
  }
  return has_candidate;
}

/* The paper's method trusts its prediction. */
static double estimate_speed_cost(const FileSearch *search, const Subject *subject,
                                  const FunctionVersion *version) {
  if (subject->current == FALLBACK) return 1;
  if (search->predictor->clusters) return 0;
  double ratio = estimate_cycle_ratio(version->code, subject->baseline.code, search->compiler->cpu);
  double growth = version->bytes / subject->baseline.bytes;
  return isnan(ratio) ? INFINITY : (ratio * pow(growth, SPEED_BYTE_SHARE)) + SPEED_MARGIN;
}

/* A function that is absent was inlined, and its callers answer for its code. */
static double compute_cost(const FileSearch *search, const Subject *subject,
                           const FileBuild *build) {
  g_auto(FunctionVersion) version = file_build_read_function(build, subject->name);
  if (!version.symbol) return subject->baseline.symbol->local ? 1 : INFINITY;
  if ((subject->current != FALLBACK && !version.code) ||
      function_adds_dependency(&version, &subject->baseline) ||
      (search->compiler->keeps_stack && function_deepens_stack(&version, &subject->baseline)))
    return INFINITY;
  if (search->predictor->table->goal != GOAL_SIZE)
    return estimate_speed_cost(search, subject, &version);
  return version.bytes / MAX(subject->baseline.bytes, 1);
}

/* The untried sequences of the list come first. Then the cheapest, where an untried fallback counts
 * as the baseline. The reserves are for a function that has no valid sequence. */
static guint select_next_sequence(const Subject *subject) {
  guint best = FALLBACK;
  double least = isnan(subject->costs[FALLBACK]) ? 1 : subject->costs[FALLBACK];
  for (guint i = 1; i < subject->sequences->len; i++) {
    if (isnan(subject->costs[i]) && (i < subject->list_end || isinf(least))) return i;
    if (subject->costs[i] < least || (subject->costs[i] == least && i == subject->current))
      best = i, least = subject->costs[i];
  }
  return best;
}

/* What the next compilation is likely to save, as a share of the file's cost. Infinite if it has
 * something to try or to repair. */
static double estimate_next_gain(const FileSearch *search) {
  double gain = 0;
  FOR_ELEMENTS (Subject, subject, search->subjects) {
    guint next = select_next_sequence(subject);
    if (next == subject->current) continue;
    if (next != FALLBACK && isnan(subject->costs[next])) return INFINITY;
    gain += (subject->costs[subject->current] -
             (isnan(subject->costs[next]) ? 1 : subject->costs[next])) *
            MAX(subject->baseline.bytes, 1) / search->total_bytes;
  }
  return gain;
}

/* An outlined part would be a new callee of a function that has none, and a call in place of a
 * tail call would deepen the stack. */
static void set_sequence(const FileSearch *search, RecipeFile *entry, const Subject *subject,
                         Sequence sequence) {
  const Catalog *catalog = catalog_get(sequence.compiler);
  if (!subject->baseline.has_outlined_part) disable_outliner(&sequence);
  if (search->compiler->keeps_stack)
    sequence_set_option(
        &sequence, catalog_find_option(sequence.compiler, catalog->no_tail_calls_option, nullptr),
        false);
  recipe_file_set(entry, subject->name, &sequence);
}

/* Returns false if every function would get the fallback. */
static bool fill_entry(const FileSearch *search, RecipeFile *entry) {
  bool has_sequence = false;
  g_tree_remove_all(entry->functions);
  FOR_ELEMENTS (Subject, subject, search->subjects) {
    subject->current = select_next_sequence(subject);
    const Sequence *sequence = subject->current == FALLBACK
                                   ? search->compiler->fallback
                                   : &g_array_index(subject->sequences, Sequence, subject->current);
    if (sequence) set_sequence(search, entry, subject, *sequence);
    has_sequence |= subject->current != FALLBACK;
  }
  return has_sequence;
}

static guint64 get_flash_bytes(const FileBuild *build) {
  return build->contents->code + build->contents->constants;
}

/* A function that the baseline lacks is a new callee of another, so it needs no check itself. */
static bool beats_baseline(const FileSearch *search, const FileBuild *build) {
  double saving = 0;
  FOR_ELEMENTS (Subject, subject, search->subjects) {
    saving += (1 - subject->costs[subject->current]) * MAX(subject->baseline.bytes, 1);
  }
  return search->predictor->table->goal == GOAL_SIZE
             ? isfinite(saving) && get_flash_bytes(build) < get_flash_bytes(search->baseline)
             : saving > 0;
}

static Emitted *copy_emitted(const Emitted *emitted) {
  return emitted_new(g_bytes_ref(emitted->output), g_hash_table_ref(emitted->frames));
}

Emitted *predict_file(const StaticPredictor *predictor, const FileCompiler *compiler,
                      const Emitted *baseline, RecipeFile *entry) {
  if (!predictor->table) return nullptr;
  g_autoptr(FileBuild) baseline_build = file_build_new(copy_emitted(baseline));
  g_autoptr(GArray) subjects = g_array_new(false, false, sizeof(Subject));
  g_array_set_clear_func(subjects, clear_subject);
  FileSearch search = {predictor, compiler, baseline_build, subjects};
  if (!add_subjects(&search)) return nullptr;
  g_autoptr(FileBuild) build = nullptr;
  guint limit = predictor->shortlist_length + 1 + compiler->spare_compilations;
  for (guint i = 0; i < limit && (!build || estimate_next_gain(&search) > COMPILATION_GAIN_MIN);
       i++) {
    g_clear_pointer(&build, file_build_free);
    if (!fill_entry(&search, entry) ||
        !(build = file_build_new(compiler->compile(entry, compiler->data))))
      return nullptr;
    FOR_ELEMENTS (Subject, subject, subjects) {
      subject->costs[subject->current] = compute_cost(&search, subject, build);
    }
  }
  return build && beats_baseline(&search, build) ? copy_emitted(build->emitted) : nullptr;
}
