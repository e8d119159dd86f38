#include "engine/compiler/gcc/replies.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"

#include <stdlib.h>

typedef struct {
  const Module *module;
  GccSummary result;
  GHashTable *indexes;      /* interned name -> its index in the summary's functions */
  FunctionModule *function; /* the one that the current lines describe */
} SummaryParser;

static const Source *find_source(const Module *module, const char *escaped) {
  g_autofree char *spelling = g_uri_unescape_string(escaped, nullptr);
  FOR_EACH (Source, source, module->sources) {
    if (g_strcmp0(source->spelling, spelling) == 0) return source;
  }
  return nullptr;
}

static void append_word(GStrv *list, const char *word) {
  guint length = g_strv_length(*list);
  *list = g_renew(char *, *list, length + 2);
  (*list)[length] = g_strdup(word);
  (*list)[length + 1] = nullptr;
}

static void add_function(SummaryParser *parser, char **words) {
  FunctionModule *function = parser->function = g_atomic_rc_box_new0(FunctionModule);
  *function =
      (FunctionModule){.symbol = g_strdup(words[1]),
                       .name = g_strdup(words[1]),
                       .source = find_source(parser->module, words[5]),
                       .hash = g_ascii_strtoull(words[2], nullptr, 16) + g_str_hash(words[1]),
                       .instructions = strtoul(words[3], nullptr, 10),
                       .loops = g_array_new(false, false, sizeof(LoopInfo)),
                       .declared = g_new0(char *, 1),
                       .aliases = g_new0(char *, 1)};
  if (function->source && function->source->untuned_reason)
    function->flags |= FUNCTION_MODULE_FIXED;
  g_ptr_array_add(parser->result.functions, function);
}

static SummaryFunction *add_summary_function(SummaryParser *parser, const char *name,
                                             guint instructions, bool local) {
  GArray *functions = parser->result.summary->functions;
  void *index = GUINT_TO_POINTER(functions->len);
  name = g_intern_string(name);
  if (!g_hash_table_lookup_extended(parser->indexes, name, nullptr, &index)) {
    index = GUINT_TO_POINTER(functions->len);
    g_hash_table_insert(parser->indexes, (char *)name, index);
    g_array_append_vals(functions, &(SummaryFunction){name, instructions, local}, 1);
    parser->result.summary->instructions += instructions;
  }
  return &g_array_index(functions, SummaryFunction, GPOINTER_TO_UINT(index));
}

static SummaryFunction *get_summary_function(SummaryParser *parser) {
  const FunctionModule *function = parser->function;
  g_autofree char *name = g_strndup(function->name, gcc_base_name_length(function->name));
  return add_summary_function(parser, name, function->instructions, true);
}

static void add_call(SummaryParser *parser, char **words) {
  void *caller = nullptr, *callee = nullptr;
  if (!g_hash_table_lookup_extended(parser->indexes, g_intern_string(words[1]), nullptr, &caller) ||
      !g_hash_table_lookup_extended(parser->indexes, g_intern_string(words[2]), nullptr, &callee))
    return;
  SummaryCall call = {GPOINTER_TO_UINT(caller), GPOINTER_TO_UINT(callee),
                      g_str_equal(words[3], "open")};
  g_array_append_val(parser->result.summary->calls, call);
}

static void describe_function(SummaryParser *parser, char **words) {
  FunctionModule *function = parser->function;
  if (g_str_equal(words[0], "branchless"))
    g_hash_table_add(parser->result.branchless, (char *)g_intern_string(function->name));
  if (!words[1]) return;
  if (g_str_equal(words[0], "section")) {
    function->flags |= FUNCTION_MODULE_CONFINED;
    get_summary_function(parser)->section = g_intern_string(words[1]);
  }
  if (g_str_equal(words[0], "alias")) append_word(&function->aliases, words[1]);
  if (g_str_equal(words[0], "refers")) append_word(&function->declared, words[1]);
  if (!g_str_equal(words[0], "untuned")) return;
  g_autofree char *reason = g_strjoinv(" ", words + 1);
  function->flags |= FUNCTION_MODULE_FIXED;
  get_summary_function(parser)->untuned_reason = g_intern_string(reason);
}

/* The first pass reads the functions of the source, to which all other lines refer. */
static void parse_line(SummaryParser *parser, const char *line, guint pass) {
  if (g_str_has_prefix(line, "source-function ") != (pass == 0)) return;
  g_auto(GStrv) words = g_strsplit(line, " ", -1);
  guint count = g_strv_length(words);
  if (pass == 0 && count >= 4) {
    add_summary_function(parser, words[1], strtoul(words[2], nullptr, 10),
                         g_str_equal(words[3], "local"));
  } else if (count >= 6 && g_str_equal(words[0], "function")) {
    add_function(parser, words);
    get_summary_function(parser)->source = parser->function->source;
  } else if (count >= 4 && g_str_equal(words[0], "call")) {
    add_call(parser, words);
  } else if (count && parser->function) {
    describe_function(parser, words);
  }
}

GccSummary gcc_parse_summary(const Module *module, const char *text) {
  g_autoptr(GHashTable) indexes = g_hash_table_new(nullptr, nullptr);
  SummaryParser parser = {module,
                          {module_summary_new_empty(), OWNING_ARRAY(function_module_unref),
                           g_hash_table_new(nullptr, nullptr)},
                          indexes};
  g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
  for (guint pass = 0; pass < 2; pass++)
    for (char **line = lines; *line; line++) parse_line(&parser, *line, pass);
  return parser.result;
}

void gcc_summary_clear(GccSummary *summary) {
  module_summary_free(summary->summary);
  g_clear_pointer(&summary->functions, g_ptr_array_unref);
  g_clear_pointer(&summary->branchless, g_hash_table_unref);
}

/* The text after `keyword`, or null if the line begins otherwise. */
static const char *skip_keyword(const char *line, const char *keyword) {
  return g_str_has_prefix(line, keyword) ? line + strlen(keyword) : nullptr;
}

bool gcc_parse_reply(const char *text, GccReply *reply, GError **error) {
  *reply = (GccReply){.active = ""};
  const char *end = nullptr, *value = nullptr;
  if (g_str_has_prefix(text, "error ")) {
    const char *message = text + strlen("error ");
    return error_set(error, ERROR_FAILED, "%.*s", (int)strcspn(message, "\n"), message);
  }
  for (const char *line = text; !reply->assembly && (end = strchr(line, '\n')); line = end + 1) {
    if ((value = skip_keyword(line, "frame "))) reply->frame_bytes = strtoul(value, nullptr, 10);
    if ((value = skip_keyword(line, "warnings ")))
      reply->warning_count = strtoul(value, nullptr, 10);
    if ((value = skip_keyword(line, "active "))) reply->active = value;
    reply->assembly = skip_keyword(line, "assembly\n");
    if (!(value = skip_keyword(line, "dump-bytes "))) continue;
    reply->dump = end + 1;
    reply->dump_size = strnlen(reply->dump, strtoul(value, nullptr, 10));
    end += reply->dump_size;
  }
  return (g_str_has_prefix(text, "ok\n") && reply->assembly) ||
         error_set(error, ERROR_FAILED, "the compiler crashed or timed out");
}

GHashTable *gcc_parse_frames(const char *text) {
  GHashTable *frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) words = g_strsplit(*line, " ", -1);
    if (g_strv_length(words) >= 3 && g_str_equal(words[0], "frame"))
      g_hash_table_insert(frames, g_strdup(words[1]),
                          GSIZE_TO_POINTER(strtoul(words[2], nullptr, 10)));
  }
  return frames;
}

void gcc_parse_counters(const char *text, Counting *counting) {
  g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) words = g_strsplit(*line, " ", -1);
    if (g_strv_length(words) < 5 || !g_str_equal(words[0], "counters")) continue;
    GArray *outcome_counts = counting_add_function(
        counting, words[1], strtoul(words[2], nullptr, 10), strtoul(words[3], nullptr, 10));
    for (char **word = words + 4; *word; word++)
      g_array_append_vals(outcome_counts, &(guint32){strtoul(*word, nullptr, 10)}, 1);
  }
}

/* A node's title is the function's symbol, after "FILE:" if that is local. */
GHashTable *gcc_parse_call_graph_frames(GBytes *call_graph) {
  GHashTable *frames = gcc_parse_frames("");
  g_autofree char *text = call_graph ? file_bytes_text(call_graph) : g_strdup("");
  g_autoptr(GRegex) node =
      g_regex_new("^node: \\{ title: \"(?:[^\"]*:)?\\*?([^\"]+)\".*\\\\n(\\d+) bytes \\(",
                  G_REGEX_MULTILINE, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  for (g_regex_match(node, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr)) {
    g_autofree char *bytes = g_match_info_fetch(match, 2);
    g_hash_table_insert(frames, g_match_info_fetch(match, 1),
                        GSIZE_TO_POINTER(strtoul(bytes, nullptr, 10)));
  }
  return frames;
}

void gcc_merge_frames(GHashTable *frames, GHashTable *added, const Source *source) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, added);
  for (void *name, *bytes; g_hash_table_iter_next(&iterator, &name, &bytes);) {
    char *keys[] = {g_strdup(name), format_static_frame_key(source->spelling, name)};
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++)
      g_hash_table_insert(frames, keys[i], MAX(bytes, g_hash_table_lookup(frames, keys[i])));
  }
}
