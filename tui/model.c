/* Each value that changes is a track: an array of versions in the order of their events. The
 * present is a number of events. Populations, inspections, fronts and results make up most of a
 * recording, so a replay parses one only when a view asks for it. */
#include "tui/model.h"

#include "engine/base/json.h"
#include "engine/elf/demangle.h"

#include <string.h>

enum { CURVE_SAMPLES = 200 };

static const char *const count_names[COUNT_KINDS] = {
    "same_attempted", "same_active", "same_code",  "equivalent_code",
    "measured",       "failed",      "candidates", "simulations",
};

/* How many of each bulky kind a live search keeps; its replay has them all. */
static const guint live_limits[EVENT_KINDS] = {[EVENT_POPULATION] = 1000,
                                               [EVENT_INSPECTION] = 16,
                                               [EVENT_FRONT] = 1,
                                               [EVENT_FUNCTION_FRONT] = 16,
                                               [EVENT_RESULT] = 1};

struct Record {
  Stamp stamp;
  EventKind kind;
  json_t *fields; /* NULL while they lie in the recording */
  GArray *ids;    /* of the functions that it concerns */
};

typedef struct {
  Stamp stamp;
  guint generation;
} Generation;

struct Model {
  Recording *recording;
  guint events, present, revision;
  double duration, time;
  GArray *steps; /* Stamps */
  GArray *samples;
  GArray *records[EVENT_KINDS];
  Event *parsed[EVENT_KINDS];
  guint parsed_event[EVENT_KINDS];
  GTree *functions; /* by id */
  GPtrArray *present_functions;
  guint listed_revision;
  GStringChunk *strings;
};

static void *track_item(GArray *track, guint index) {
  return track->data + (gsize)index * g_array_get_element_size(track);
}

/* How many versions came from the first `events` events, and no later than `time`. */
static guint track_count(GArray *track, guint events, double time) {
  guint low = 0, high = track->len;
  while (low < high) {
    guint middle = low + (high - low) / 2;
    const Stamp *stamp = track_item(track, middle);
    if (stamp->event < events && stamp->time <= time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void *track_last(GArray *track, guint events, double time) {
  guint count = track_count(track, events, time);
  return count ? track_item(track, count - 1) : nullptr;
}

static void record_clear(void *data) {
  Record *record = data;
  json_decref(record->fields);
  g_array_unref(record->ids);
}

static void function_free(void *data) {
  Function *function = data;
  g_array_unref(function->rows);
  g_array_unref(function->generations);
  g_free(function);
}

static int compare_ids(const void *a, const void *b, void *unused [[maybe_unused]]) {
  return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void move_present(Model *model, guint events, double time) {
  static guint revisions;
  if (events != model->present || !model->revision) model->revision = ++revisions;
  model->present = events;
  model->time = time;
}

Model *model_new(void) {
  Model *model = g_new0(Model, 1);
  model->steps = g_array_new(false, false, sizeof(Stamp));
  model->samples = g_array_new(false, false, sizeof(Sample));
  for (int kind = 0; kind < EVENT_KINDS; kind++) {
    model->records[kind] = g_array_new(false, false, sizeof(Record));
    g_array_set_clear_func(model->records[kind], record_clear);
  }
  model->functions = g_tree_new_full(compare_ids, nullptr, nullptr, function_free);
  model->present_functions = g_ptr_array_new();
  model->strings = g_string_chunk_new(1 << 16);
  move_present(model, 0, 0);
  return model;
}

void model_free(Model *model) {
  if (!model) return;
  for (int kind = 0; kind < EVENT_KINDS; kind++) {
    g_array_unref(model->records[kind]);
    event_free(model->parsed[kind]);
  }
  g_array_unref(model->steps);
  g_array_unref(model->samples);
  g_tree_unref(model->functions);
  g_ptr_array_unref(model->present_functions);
  g_string_chunk_free(model->strings);
  g_clear_pointer(&model->recording, recording_free);
  g_free(model);
}

static Function *function_for(Model *model, const json_t *number) {
  int id = (int)json_integer_value(number);
  Function *function = g_tree_lookup(model->functions, &id);
  if (function) return function;
  function = g_new(Function, 1);
  *function = (Function){.id = id,
                         .rows = g_array_new(false, false, sizeof(Row)),
                         .generations = g_array_new(false, false, sizeof(Generation))};
  g_tree_insert(model->functions, &function->id, function);
  return function;
}

static void fold_generation(Function *function, Stamp stamp, const json_t *number) {
  Generation generation = {stamp, (guint)json_integer_value(number)};
  g_array_append_val(function->generations, generation);
}

static const char *keep_text(Model *model, const json_t *fields, const char *name) {
  return g_string_chunk_insert_const(model->strings, json_text_at(fields, name));
}

static void fold_row(Model *model, Stamp stamp, const json_t *fields) {
  Row row = {
      .stamp = stamp,
      .executed = json_true_at(fields, "executed"),
      .pinned = json_true_at(fields, "pinned"),
      .tuned = json_true_at(fields, "tuned"),
      .file = keep_text(model, fields, "file"),
      .name = demangle_symbol(keep_text(model, fields, "name")),
      .symbol = keep_text(model, fields, "name"),
      .phases = keep_text(model, fields, "phases"),
      .options = keep_text(model, fields, "switches"),
      .bytes = json_number_or_nan(fields, "bytes"),
      .cycles = json_number_or_nan(fields, "cycles"),
      .stack = json_number_or_nan(fields, "stack"),
      .baseline_bytes = json_number_or_nan(fields, "stock_bytes"),
      .baseline_cycles = json_number_or_nan(fields, "stock_cycles"),
      .baseline_stack = json_number_or_nan(fields, "stock_stack"),
      .fitness = json_number_or_nan(fields, "fitness"),
  };
  Function *function = function_for(model, json_object_get(fields, "id"));
  g_array_append_val(function->rows, row);
  fold_generation(function, stamp, json_object_get(fields, "generation"));
}

static void fold_functions(Model *model, Stamp stamp, const json_t *rows, const json_t *removed) {
  Row gone = {.stamp = stamp, .removed = true, .fitness = NAN};
  for (size_t i = 0; i < json_array_size(removed); i++)
    g_array_append_val(function_for(model, json_array_get(removed, i))->rows, gone);
  for (size_t i = 0; i < json_array_size(rows); i++)
    fold_row(model, stamp, json_array_get(rows, i));
}

/* A copy of the last sample, for the caller to change. */
static Sample *add_sample(Model *model, Stamp stamp) {
  Sample sample = *model_sample(model);
  sample.stamp = stamp;
  g_array_append_val(model->samples, sample);
  return track_item(model->samples, model->samples->len - 1);
}

static void set_figures(Sample *sample, double gain, const json_t *figures) {
  sample->gain = gain;
  sample->bytes = json_number_or_nan(figures, "bytes");
  sample->cycles = json_number_or_nan(figures, "cycles");
}

static void fold_progress(Model *model, Stamp stamp, const json_t *fields) {
  Sample *sample = add_sample(model, stamp);
  double gain = json_number_at(fields, "gain");
  if (!sample->checked && gain > sample->gain + 1e-9) sample->improved = stamp.time;
  if (!sample->checked) set_figures(sample, gain, fields);
  sample->generation = json_number_or_nan(fields, "generation");
  const json_t *counts = json_object_get(fields, "counts");
  for (int kind = 0; kind < COUNT_KINDS; kind++)
    sample->counts[kind] = (double)json_integer_at(counts, count_names[kind]);
  const json_t *moved = json_object_get(fields, "generations");
  for (size_t i = 0; i < json_array_size(moved); i++) {
    const json_t *pair = json_array_get(moved, i);
    fold_generation(function_for(model, json_array_get(pair, 0)), stamp, json_array_get(pair, 1));
  }
}

/* From a final result until the search starts again, measured programs replace its sums. */
static void fold_result(Model *model, Stamp stamp, const json_t *fields) {
  if (!json_true_at(fields, "final") && !model_sample(model)->checked) return;
  Sample *sample = add_sample(model, stamp);
  sample->checked = true;
  set_figures(sample, json_number_at(fields, "gain"), json_object_get(fields, "best"));
  fold_functions(model, stamp, json_object_get(fields, "functions"), nullptr);
}

/* `ids` is a function's id, an array of them, or NULL. */
static void add_record(Model *model, Stamp stamp, EventKind kind, json_t *fields,
                       const json_t *ids) {
  Record record = {stamp, kind, json_incref(fields), g_array_new(false, false, sizeof(int))};
  for (size_t i = 0; i < (json_is_integer(ids) ? 1 : json_array_size(ids)); i++) {
    int id = (int)json_integer_value(json_is_integer(ids) ? ids : json_array_get(ids, i));
    g_array_append_val(record.ids, id);
  }
  GArray *track = model->records[kind];
  if (!model->recording && live_limits[kind] && track->len == live_limits[kind])
    g_array_remove_index(track, 0);
  g_array_append_val(track, record);
}

static Stamp advance(Model *model, EventKind kind, double time) {
  model->duration = MAX(model->duration, time);
  Stamp stamp = {model->events++, model->duration};
  if (kind != EVENT_STAGE && kind != EVENT_FUNCTIONS) g_array_append_val(model->steps, stamp);
  move_present(model, model->events, model->duration);
  return stamp;
}

static const char *ids_field(EventKind kind) { return kind == EVENT_POPULATION ? "ids" : "id"; }

void model_apply(Model *model, const Event *event) {
  json_t *fields = event->data;
  Stamp stamp = advance(model, event->kind, event->time);
  if (event->kind == EVENT_FUNCTIONS)
    fold_functions(model, stamp, json_object_get(fields, "rows"),
                   json_object_get(fields, "removed"));
  else if (event->kind == EVENT_PROGRESS)
    fold_progress(model, stamp, fields);
  else if (event->kind != EVENT_CHECKPOINT)
    add_record(model, stamp, event->kind, fields, json_object_get(fields, ids_field(event->kind)));
  if (event->kind == EVENT_RESULT) fold_result(model, stamp, fields);
  if (event->kind == EVENT_STARTED && model->samples->len)
    add_sample(model, stamp)->checked = false;
}

/* Parses one field of an event's text. Quotes are escaped inside strings, so only a key matches. */
static json_t *peek_field(const char *text, const char *name) {
  g_autofree char *key = g_strdup_printf("\"%s\":", name);
  const char *found = strstr(text, key);
  return found ? json_loads(found + strlen(key), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, nullptr)
               : nullptr;
}

static bool shapes_the_curve(const Model *model, guint index) {
  const Recording *recording = model->recording;
  EventKind kind = recording_kind(recording, index);
  double spacing = recording_time(recording, recording_length(recording) - 1) / CURVE_SAMPLES;
  return kind == EVENT_ENDED ||
         (kind == EVENT_PROGRESS && recording_time(recording, index) >= model->duration + spacing);
}

Model *model_load(Recording *recording, ModelDetail detail) {
  Model *model = model_new();
  model->recording = recording;
  for (guint i = 0; i < recording_length(recording); i++) {
    EventKind kind = recording_kind(recording, i);
    if (detail == MODEL_CURVE && !shapes_the_curve(model, i)) continue;
    if (live_limits[kind] && kind != EVENT_RESULT) {
      g_autoptr(json_t) ids = peek_field(recording_text(recording, i), ids_field(kind));
      add_record(model, advance(model, kind, recording_time(recording, i)), kind, nullptr, ids);
    } else {
      g_autoptr(Event) event = recording_event(recording, i);
      model_apply(model, event);
    }
  }
  return model;
}

/* The first moment worth showing: the baselines are measured, and the functions are known. */
static Stamp first_moment(const Model *model) {
  if (model->samples->len) return g_array_index(model->samples, Sample, 0).stamp;
  return (Stamp){model->events - 1, model->duration};
}

static void move_to(Model *model, Stamp stamp) {
  Stamp first = first_moment(model);
  move_present(model, MAX(stamp.event, first.event) + 1, MAX(stamp.time, first.time));
}

void model_seek(Model *model, double time) {
  const Stamp *step = track_last(model->steps, G_MAXUINT, time);
  if (time >= model->duration)
    move_present(model, model->events, model->duration);
  else
    move_to(model, (Stamp){step ? step->event : 0, time});
}

void model_step(Model *model, int direction) {
  gint64 next = (gint64)track_count(model->steps, model->present, INFINITY) - 1 + direction;
  if (next >= 0 && next < model->steps->len)
    move_to(model, g_array_index(model->steps, Stamp, next));
}

double model_time(const Model *model) { return model->time; }
double model_duration(const Model *model) { return model->duration; }
guint model_revision(const Model *model) { return model->revision; }

static gboolean list_if_present(void *id [[maybe_unused]], void *value, void *data) {
  Function *function = value;
  Model *model = data;
  const Row *row = track_last(function->rows, model->present, INFINITY);
  const Generation *last = track_last(function->generations, model->present, INFINITY);
  function->row = row && !row->removed ? row : nullptr;
  function->generation = last ? last->generation : 0;
  if (function->row) g_ptr_array_add(model->present_functions, function);
  return false;
}

GPtrArray *model_functions(Model *model) {
  if (model->listed_revision != model->revision) {
    g_ptr_array_set_size(model->present_functions, 0);
    g_tree_foreach(model->functions, list_if_present, model);
    model->listed_revision = model->revision;
  }
  return model->present_functions;
}

const Function *model_function(Model *model, int id) {
  model_functions(model);
  const Function *function = g_tree_lookup(model->functions, &id);
  return function && function->row ? function : nullptr;
}

const Row *function_row_at(const Function *function, double time) {
  const Row *row = track_last(function->rows, function->row->stamp.event + 1, time);
  return row ? row : track_item(function->rows, 0);
}

const Sample *model_sample_at(const Model *model, double time) {
  static const Sample none;
  const Sample *sample = track_last(model->samples, model->present, time);
  return sample ? sample : &none;
}

const Sample *model_sample(const Model *model) { return model_sample_at(model, INFINITY); }

json_t *model_fields(Model *model, const Record *record) {
  if (!record) return nullptr;
  if (record->fields) return record->fields;
  Event **parsed = &model->parsed[record->kind];
  if (!*parsed || model->parsed_event[record->kind] != record->stamp.event) {
    event_free(*parsed);
    *parsed = recording_event(model->recording, record->stamp.event);
    model->parsed_event[record->kind] = record->stamp.event;
  }
  return (*parsed)->data;
}

static const Record *latest(const Model *model, EventKind kind) {
  return track_last(model->records[kind], model->present, INFINITY);
}

static const Record *later(const Record *a, const Record *b) {
  return !a || (b && b->stamp.event > a->stamp.event) ? b : a;
}

json_t *model_latest(Model *model, EventKind kind) {
  return model_fields(model, latest(model, kind));
}

Scope model_get_scope(Model *model) { return scope_from_json(model_latest(model, EVENT_STARTED)); }

json_t *model_steering(Model *model) {
  return model_fields(model, later(latest(model, EVENT_STARTED), latest(model, EVENT_CONTROL)));
}

json_t *model_get_levels(Model *model) {
  return json_object_get(model_steering(model), "levels")
             ?: json_object_get(model_latest(model, EVENT_STARTED), "levels");
}

json_t *model_ending(Model *model) {
  const Record *ended = latest(model, EVENT_ENDED);
  return later(ended, latest(model, EVENT_STARTED)) == ended ? model_fields(model, ended) : nullptr;
}

const json_t *model_baseline(Model *model) {
  const json_t *started = model_latest(model, EVENT_STARTED);
  const json_t *baseline = json_object_get(model_steering(model), "stock");
  return baseline ? baseline : json_object_get(started, "stock");
}

static bool concerns(const Record *record, int id) {
  for (guint i = 0; i < record->ids->len; i++)
    if (g_array_index(record->ids, int, i) == id) return true;
  return false;
}

GPtrArray *model_records(const Model *model, EventKind kind, int id) {
  GPtrArray *records = g_ptr_array_new();
  guint count = track_count(model->records[kind], model->present, INFINITY);
  for (guint i = 0; i < count; i++) {
    Record *record = track_item(model->records[kind], i);
    if (id < 0 || concerns(record, id)) g_ptr_array_add(records, record);
  }
  return records;
}

GPtrArray *model_marks(const Model *model) {
  static const char *const commands[] = {"pin",       "unpin",  "granularity",
                                         "objective", "inject", nullptr};
  g_autoptr(GPtrArray) controls = model_records(model, EVENT_CONTROL, -1);
  GPtrArray *marks = g_ptr_array_new();
  for (guint i = 0; i < controls->len; i++) {
    const Record *control = controls->pdata[i];
    if (g_strv_contains(commands, json_text_at(control->fields, "command")))
      g_ptr_array_add(marks, controls->pdata[i]);
  }
  return marks;
}

Stamp record_stamp(const Record *record) { return record->stamp; }
