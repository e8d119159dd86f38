/* Every table groups the same extents by another key, so each adds up to the image, or to its
 * libraries. The user's build goes through the same grouping into the `user_` fields. */
#include "engine/size/report.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/elf/demangle.h"
#include "engine/size/chains.h"

const MemoryFields memory_fields[MEMORY_KINDS] = {{"flash", "user_flash", "Flash"},
                                                  {"ram", "user_ram", "RAM"}};

static const char *const kind_names[EXTENT_KINDS] = {"code", "constant", "data",
                                                     "bss",  "reserved", "padding"};

/* One extent of one of the two images. */
typedef struct {
  const Layout *layout;
  const Chains *chains;
  guint index;
  const Extent *extent;
} Subject;

typedef struct {
  const char *name;
  bool is_for_libraries;
  json_t *(*make_key)(const Subject *subject); /* the fields that identify the subject's row */
  void (*describe)(const Subject *subject, json_t *row); /* optional; adds to a new row */
} Grouping;

static json_t *make_kind_key(const Subject *subject) {
  return json_pack("{ss}", "name", kind_names[subject->extent->kind]);
}

static json_t *make_file_key(const Subject *subject) {
  const Extent *extent = subject->extent;
  return json_pack("{ss sb}", "name", extent->library ?: extent->file, "is_library",
                   extent->library != nullptr);
}

static json_t *make_symbol_key(const Subject *subject) {
  const Extent *extent = subject->extent;
  return json_pack("{ss ss* ss ss ss*}", "name", demangle_symbol(extent->name), "symbol",
                   extent->is_symbol ? extent->name : nullptr, "kind", kind_names[extent->kind],
                   "file", extent->file, "library", extent->library);
}

static json_t *make_member_key(const Subject *subject) {
  return json_pack("{ss ss}", "name", subject->extent->file, "library", subject->extent->library);
}

static void describe_member(const Subject *subject, json_t *row) {
  json_object_set_new(row, "chain", chains_describe_member(subject->chains, subject->index));
}

static json_t *make_call_key(const Subject *subject) {
  int entry = chains_get_entry(subject->chains, subject->index);
  if (entry < 0) return json_pack("{ss}", "name", "(no reference found)");
  const Extent *extent = layout_get_extent(subject->layout, entry);
  return json_pack("{ss}", "name",
                   extent->is_symbol ? demangle_symbol(extent->name) : extent->file);
}

static void describe_call(const Subject *subject, json_t *row) {
  int entry = chains_get_entry(subject->chains, subject->index);
  json_object_set_new(row, "callers",
                      entry < 0 ? json_array() : chains_list_callers(subject->chains, entry));
  if (patterns_match("*printf* *scanf*", json_text_at(row, "name")))
    json_object_set_new(row, "float_formats", chains_list_float_formats(subject->chains));
}

static const Grouping groupings[] = {
    {"kinds", false, make_kind_key},
    {"files", false, make_file_key},
    {"symbols", false, make_symbol_key},
    {"library_calls", true, make_call_key, describe_call},
    {"library_members", true, make_member_key, describe_member},
};

typedef struct {
  json_t *report;
  json_t *rows_by_key;
  bool has_user_build;
} Builder;

static void add_bytes(json_t *row, const char *key, guint64 bytes) {
  json_object_set_new(row, key, json_integer(json_integer_at(row, key) + (json_int_t)bytes));
}

static json_t *get_row(Builder *builder, const Grouping *grouping, const Subject *subject) {
  g_autoptr(json_t) fields = grouping->make_key(subject);
  g_autofree char *text = json_dumps(fields, JSON_COMPACT);
  g_autofree char *key = g_strconcat(grouping->name, text, nullptr);
  json_t *row = json_object_get(builder->rows_by_key, key);
  if (row) return row;
  for (Memory memory = 0; memory < MEMORY_KINDS; memory++) {
    add_bytes(fields, memory_fields[memory].key, 0);
    if (builder->has_user_build) add_bytes(fields, memory_fields[memory].user_key, 0);
  }
  if (grouping->describe) grouping->describe(subject, fields);
  json_object_set(builder->rows_by_key, key, fields);
  json_array_append(json_object_get(builder->report, grouping->name), fields);
  return fields;
}

static void add_extent(json_t *row, const Extent *extent, bool is_user_build) {
  bool takes[MEMORY_KINDS] = {extent->in_flash, extent->in_ram};
  for (Memory memory = 0; memory < MEMORY_KINDS; memory++)
    add_bytes(row, is_user_build ? memory_fields[memory].user_key : memory_fields[memory].key,
              takes[memory] ? extent->size : 0);
}

static void add_layout(Builder *builder, Layout *layout, bool is_user_build) {
  g_autoptr(Chains) chains = chains_new(layout);
  for (guint i = 0; i < layout->extents->len; i++) {
    Subject subject = {layout, chains, i, layout_get_extent(layout, i)};
    add_extent(builder->report, subject.extent, is_user_build);
    for (const Grouping *grouping = groupings; grouping < groupings + G_N_ELEMENTS(groupings);
         grouping++)
      if (!grouping->is_for_libraries || subject.extent->library)
        add_extent(get_row(builder, grouping, &subject), subject.extent, is_user_build);
  }
}

/* A name that two files define maps to null. */
static void add_symbol_file(json_t *symbol_files, const char *symbol, const char *file) {
  const json_t *known = json_object_get(symbol_files, symbol);
  if (*file == '(') return;
  json_object_set_new(symbol_files, symbol,
                      !known || g_str_equal(json_text(known), file) ? json_string(file)
                                                                    : json_null());
}

static int compare_rows(const void *a, const void *b, void *data) {
  const MemoryFields *fields = data;
  const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
  return COMPARE(json_integer_at(second, fields->key), json_integer_at(first, fields->key))
             ?: COMPARE(json_integer_at(second, fields->user_key),
                        json_integer_at(first, fields->user_key));
}

GPtrArray *size_rows_sort(const json_t *rows, Memory memory) {
  const MemoryFields *fields = &memory_fields[memory];
  GPtrArray *sorted = g_ptr_array_new();
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    if (json_integer_at(row, fields->key) || json_integer_at(row, fields->user_key))
      g_ptr_array_add(sorted, row);
  }
  g_ptr_array_sort_with_data(sorted, compare_rows, (void *)fields);
  return sorted;
}

json_t *size_report_new(const LinkedImage *image, const LinkedImage *user_build,
                        const json_t *functions, GError **error) {
  g_autoptr(json_t) symbol_files = json_object();
  for (size_t i = 0; i < json_array_size(functions); i++)
    add_symbol_file(symbol_files, json_text_at(json_array_get(functions, i), "name"),
                    json_text_at(json_array_get(functions, i), "file"));
  g_autoptr(Layout) user_layout = nullptr;
  if (user_build && !(user_layout = layout_new(user_build, symbol_files, error))) return nullptr;
  for (guint i = 0; user_layout && i < user_layout->extents->len; i++) {
    const Extent *extent = layout_get_extent(user_layout, i);
    if (extent->is_symbol && !extent->library)
      add_symbol_file(symbol_files, extent->name, extent->file);
  }
  g_autoptr(Layout) layout = layout_new(image, symbol_files, error);
  if (!layout) return nullptr;
  g_autoptr(json_t) rows_by_key = json_object();
  Builder builder = {
      json_pack("{sb si si}", "has_map", image->map != nullptr, "flash", 0, "ram", 0), rows_by_key,
      user_build != nullptr};
  for (guint i = 0; i < G_N_ELEMENTS(groupings); i++)
    json_object_set_new(builder.report, groupings[i].name, json_array());
  add_layout(&builder, layout, false);
  if (user_layout) add_layout(&builder, user_layout, true);
  return builder.report;
}

static void append_names(GString *text, const json_t *names, const char *separator, size_t limit) {
  size_t count = json_array_size(names);
  for (size_t i = 0; i < MIN(count, limit); i++)
    g_string_append_printf(text, "%s%s", i ? separator : "", json_text(json_array_get(names, i)));
  if (count > limit) g_string_append_printf(text, " and %zu more", count - limit);
}

char *size_row_format_detail(const json_t *row) {
  enum { CALLERS_MAX = 2 };
  const char *file = json_text_at(row, "file"), *library = json_text_at(row, "library");
  if (*file) return *library ? g_strdup_printf("%s(%s)", library, file) : g_strdup(file);
  GString *text = g_string_new(nullptr);
  append_names(text, json_object_get(row, "chain"), " > ", G_MAXSIZE);
  append_names(text, json_object_get(row, "callers"), ", ", CALLERS_MAX);
  const json_t *format = json_array_get(json_object_get(row, "float_formats"), 0);
  if (format) {
    g_autofree char *escaped = g_strescape(json_text_at(format, "text"), nullptr);
    g_string_append_printf(text, "; floating point for \"%s\" in %s", escaped,
                           json_text_at(format, "function"));
  }
  return g_string_free(text, false);
}
