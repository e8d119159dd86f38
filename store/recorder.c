/* Each flush is one transaction, so the stored events, points, checkpoint and result always belong
 * together, whenever the process dies. */
#include "store/recorder.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "store/database.h"
#include "store/identity.h"
#include "store/lock.h"
#include "store/recording.h"
#include "store/summary.h"

enum { POINT_FIELDS = 8 };

struct Recorder {
  Store *store;
  Settings *settings;
  bool more_time, started;
  gint64 id;
  json_t *summary, *merged;

  /* What waits for the next flush. */
  bool settings_changed;
  GString *batch;
  GArray *points; /* POINT_FIELDS of gint64 each */
  GHashTable *files;
  bool has_result;
};

Recorder *recorder_new(Store *store, const Origin *origin) {
  Recorder *recorder = g_new(Recorder, 1);
  *recorder = (Recorder){
      .store = store,
      .settings = settings_copy(origin->settings),
      .more_time = origin->more_time,
      .id = origin->id,
      .summary = json_deep_copy(origin->summary),
      .merged = json_deep_copy(origin->merged),
      .batch = g_string_new(nullptr),
      .points = g_array_new(false, false, POINT_FIELDS * sizeof(gint64)),
      .files =
          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
  };
  return recorder;
}

void recorder_free(Recorder *recorder) {
  if (!recorder) return;
  settings_free(recorder->settings);
  json_decref(recorder->summary);
  json_decref(recorder->merged);
  g_string_free(recorder->batch, true);
  g_array_unref(recorder->points);
  g_hash_table_unref(recorder->files);
  g_free(recorder);
}

gint64 recorder_id(const Recorder *recorder) { return recorder->started ? recorder->id : 0; }

const json_t *recorder_summary(const Recorder *recorder) { return recorder->summary; }

/* A resume that finds things changed is a new search, and leaves the old one as it was. */
static void add_start(Recorder *recorder, const Event *event) {
  recorder->started = recorder->settings_changed = true;
  if (recorder->id && json_true_at(event->data, "resumed")) {
    if (recorder->more_time) recorder->settings->seconds += event->time;
    return;
  }
  if (recorder->id) lock_drop(recorder->store->locks, recorder->id);
  recorder->id = 0;
  /* The engine adds to this list, and a resume must find the same modules. */
  const json_t *no_lto_sources = json_object_get(event->data, "no_lto_for");
  g_ptr_array_set_size(recorder->settings->no_lto_sources, 0);
  for (size_t i = 0; i < json_array_size(no_lto_sources); i++)
    g_ptr_array_add(recorder->settings->no_lto_sources,
                    g_strdup(json_string_value(json_array_get(no_lto_sources, i))));
  g_autofree char *program = identity_program(recorder->settings);
  json_decref(recorder->summary);
  recorder->summary = summary_new(program);
  g_autofree char *title = g_filename_display_basename(recorder->settings->directory);
  json_object_set_new(recorder->summary, "title", json_string(title));
  json_object_set_new(recorder->summary, "shard", json_string(recorder->settings->shard));
  json_object_set(recorder->summary, "merged", recorder->merged);
}

static void add_points(Recorder *recorder, const json_t *points) {
  for (size_t i = 0; i < json_array_size(points); i++) {
    gint64 point[POINT_FIELDS];
    for (int field = 0; field < POINT_FIELDS; field++)
      point[field] = json_integer_value(json_array_get(json_array_get(points, i), field));
    g_array_append_vals(recorder->points, point, 1);
  }
}

static gboolean is_of_result(void *name, void *bytes [[maybe_unused]],
                             void *data [[maybe_unused]]) {
  return !patterns_match("state bitcode/* user/*", name);
}

static void add_file(void *name, void *bytes, void *files) {
  g_hash_table_insert(files, g_strdup(name), g_bytes_ref(bytes));
}

void recorder_add(Recorder *recorder, const Event *event) {
  if (event->kind == EVENT_STARTED) add_start(recorder, event);
  if (recorder->started) summary_add(recorder->summary, event);
  if (event->kind == EVENT_CHECKPOINT)
    add_points(recorder, json_object_get(event->data, "points"));
  else
    recording_append(recorder->batch, event);
  if (event->kind == EVENT_RESULT) {
    g_hash_table_foreach_remove(recorder->files, is_of_result, nullptr);
    recorder->has_result = true;
  }
  if (event->files) g_hash_table_foreach(event->files, add_file, recorder->files);
}

/* The lock is taken before anyone can see the row, which would otherwise look killed. */
static gint64 insert_search(Store *store) {
  database_run(store, "INSERT INTO searches DEFAULT VALUES", "");
  if (store->failure) return 0;
  gint64 id = sqlite3_last_insert_rowid(store->connection);
  lock_try(store->locks, id);
  return id;
}

static void write_settings(Recorder *recorder, gint64 id) {
  g_autoptr(json_t) settings = settings_to_json(recorder->settings);
  g_autofree char *seal = identity_seal(recorder->settings->directory, settings);
  database_run(recorder->store, "UPDATE searches SET settings = ?, seal = ? WHERE id = ?", "jti",
               settings, seal, id);
}

static void write_summary(Store *store, gint64 id, json_t *summary) {
  json_object_set_new(summary, "id", json_integer(id));
  database_run(
      store,
      "UPDATE searches SET summary = ?1, (created, state, program, cpu, objective, "
      "fingerprint, gain) = (?1 ->> 'created', ?1 ->> 'state', ?1 ->> 'program', "
      "?1 ->> 'cpu', ?1 ->> 'objective', ?1 ->> 'fingerprint', ?1 ->> 'gain') WHERE id = ?2",
      "ji", summary, id);
}

static void write_batch(Store *store, gint64 id, const GString *batch) {
  g_autoptr(GBytes) array =
      g_bytes_new_take(g_strconcat("[", batch->str, "]", nullptr), batch->len + 2);
  database_run(store, "INSERT INTO events (search, size, data) VALUES (?, ?, ?)", "iz", id, array);
}

static void write_points(Store *store, gint64 id, const GArray *points) {
  gint64 number =
      database_integer(store, "SELECT max(number) FROM points WHERE search = ?", "i", id);
  g_autoptr(Query) insert =
      database_query(store, "INSERT INTO points VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "i", id);
  for (guint i = 0; insert && i < points->len; i++) {
    sqlite3_bind_int64(insert, 2, ++number);
    for (int field = 0; field < POINT_FIELDS; field++)
      sqlite3_bind_int64(insert, 3 + field,
                         g_array_index(points, gint64, i * POINT_FIELDS + field));
    database_next(store, insert);
  }
}

static void write_files(Recorder *recorder, gint64 id) {
  if (recorder->has_result)
    database_run(
        recorder->store,
        "DELETE FROM files WHERE search = ? AND name != 'state' AND name NOT GLOB 'bitcode/*' "
        "AND name NOT GLOB 'user/*'",
        "i", id);
  GHashTableIter files;
  g_hash_table_iter_init(&files, recorder->files);
  for (void *name, *bytes; g_hash_table_iter_next(&files, &name, &bytes);)
    database_run(recorder->store, "REPLACE INTO files VALUES (?, ?, ?, ?)", "itz", id, name, bytes);
}

bool recorder_flush(Recorder *recorder, GError **error) {
  bool waiting =
      recorder->batch->len || recorder->points->len || g_hash_table_size(recorder->files);
  if (!recorder->started || !waiting) return true;
  Store *store = recorder->store;
  database_script(store, "BEGIN IMMEDIATE");
  gint64 id = recorder->id ? recorder->id : insert_search(store);
  if (recorder->settings_changed) write_settings(recorder, id);
  write_summary(store, id, recorder->summary);
  if (recorder->batch->len) write_batch(store, id, recorder->batch);
  write_points(store, id, recorder->points);
  write_files(recorder, id);
  if (!database_commit(store, error)) {
    if (id != recorder->id) lock_drop(store->locks, id);
    return false;
  }
  recorder->id = id;
  recorder->settings_changed = recorder->has_result = false;
  g_string_truncate(recorder->batch, 0);
  g_array_set_size(recorder->points, 0);
  g_hash_table_remove_all(recorder->files);
  return true;
}
