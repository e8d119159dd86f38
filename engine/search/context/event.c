#include "engine/search/context/event.h"

const char *const event_names[EVENT_KINDS + 1] = {
    [EVENT_STAGE] = "stage",           [EVENT_STARTED] = "started",
    [EVENT_NOTICE] = "notice",         [EVENT_FUNCTIONS] = "functions",
    [EVENT_PROGRESS] = "progress",     [EVENT_POPULATION] = "population",
    [EVENT_FRONT] = "front",           [EVENT_FUNCTION_FRONT] = "function_front",
    [EVENT_RESULT] = "result",         [EVENT_CONTROL] = "control",
    [EVENT_INSPECTION] = "inspection", [EVENT_ENDED] = "ended",
    [EVENT_CHECKPOINT] = "checkpoint",
};

Event *event_new(EventKind kind, double time, json_t *data) {
  Event *event = g_new(Event, 1);
  *event = (Event){.kind = kind, .time = time, .data = data};
  return event;
}

void event_free(Event *event) {
  if (!event) return;
  json_decref(event->data);
  if (event->files) g_hash_table_unref(event->files);
  g_free(event);
}

void event_attach(Event *event, const char *name, GBytes *bytes) {
  if (!event->files)
    event->files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
  g_hash_table_insert(event->files, g_strdup(name),
                      g_bytes_new(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes)));
}
