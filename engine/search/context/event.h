/* The engine's output. docs/events.md lists the fields of each kind. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef enum {
  EVENT_STAGE,
  EVENT_STARTED,
  EVENT_NOTICE,
  EVENT_FUNCTIONS,
  EVENT_PROGRESS,
  EVENT_POPULATION,
  EVENT_FRONT,
  EVENT_FUNCTION_FRONT,
  EVENT_RESULT,
  EVENT_CONTROL,
  EVENT_INSPECTION,
  EVENT_ENDED,
  EVENT_CHECKPOINT, /* only for the store */
  EVENT_KINDS,
} EventKind;

extern const char *const event_names[EVENT_KINDS + 1]; /* null-terminated */

typedef struct {
  EventKind kind;
  double time;       /* seconds of search, excluding pauses; it continues after a resume */
  json_t *data;      /* an object */
  GHashTable *files; /* owned name -> GBytes for the store to keep, or null */
} Event;

/* Takes over `data`. */
Event *event_new(EventKind kind, double time, json_t *data);
void event_free(Event *event);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Event, event_free)

/* Copies `bytes`, so that the event shares no memory with the thread that created it. */
void event_attach(Event *event, const char *name, GBytes *bytes);
