/* Parses what the plugin writes. plugin/script.h has the formats. */
#pragma once

#include "engine/compiler/products.h"

typedef struct {
  ModuleSummary *summary;
  GPtrArray *functions;   /* FunctionModule */
  GHashTable *branchless; /* the interned names of functions without a conditional */
} GccSummary;

GccSummary gcc_parse_summary(const Module *module, const char *text);
void gcc_summary_clear(GccSummary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GccSummary, gcc_summary_clear)

/* The pointers are into the reply's text. */
typedef struct {
  guint frame_bytes, warning_count;
  const char *active; /* '0' or '1' for each inserted pass */
  const char *dump;   /* not terminated */
  gsize dump_size;
  const char *assembly;
} GccReply;

[[nodiscard]] bool gcc_parse_reply(const char *text, GccReply *reply, GError **error);

/* Function name -> stack bytes, from the plugin's report. */
GHashTable *gcc_parse_frames(const char *text);

/* Adds the functions that the plugin's report lists under `count-branches`. */
void gcc_parse_counters(const char *text, Counting *counting);

/* Makes GCC write frame sizes without the plugin. Unlike -fstack-usage, it names symbols. */
#define GCC_FRAMES_FLAG "-fcallgraph-info=su"

/* The same from the .ci file of that flag, which may be null. */
GHashTable *gcc_parse_call_graph_frames(GBytes *call_graph);

/* Adds the frames of one source to those of an object that is merged from several. */
void gcc_merge_frames(GHashTable *frames, GHashTable *added, const Source *source);

/* The length of a function's name without the suffix of a clone, such as ".constprop.0". */
static inline gsize gcc_base_name_length(const char *name) { return strcspn(name, "."); }
