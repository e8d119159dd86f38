#include "cli/size/tables.h"

#include "cli/print.h"
#include "cli/table.h"
#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/size/report.h"

enum { ROWS_MAX = 12, NAME_WIDTH_MAX = 48 };

typedef struct {
  const char *key, *title;
  Memory memory;
  const char *detail_title; /* of the last column, or nullptr */
} SizeTable;

static const SizeTable size_tables[] = {
    {"kinds", "Kind", MEMORY_FLASH},
    {"files", "File or library", MEMORY_FLASH},
    {"symbols", "Function or constant", MEMORY_FLASH, "File"},
    {"library_calls", "Library call", MEMORY_FLASH, "From"},
    {"library_members", "Library member", MEMORY_FLASH, "Pulled in by"},
    {"kinds", "Kind", MEMORY_RAM},
    {"files", "File or library", MEMORY_RAM},
    {"symbols", "Variable or function", MEMORY_RAM, "File"},
};

typedef struct {
  gint64 bytes, user_bytes;
} Sizes;

typedef struct {
  Table *table;
  gint64 image_bytes;
  bool has_user_build;
} Printer;

static void add_row(const Printer *printer, const char *name, Sizes sizes, const char *detail) {
  Table *table = printer->table;
  table_add(table, "%s", text_grouped(sizes.bytes));
  table_add(table, "%.1f%%", 100.0 * (double)sizes.bytes / (double)MAX(printer->image_bytes, 1));
  if (printer->has_user_build) {
    gint64 change = sizes.bytes - sizes.user_bytes;
    table_add(table, "%s", text_grouped(sizes.user_bytes));
    table_add(table, "%s%s", change > 0 ? "+" : "", change ? text_grouped(change) : "=");
  }
  table_add(table, "%s", name);
  table_add(table, "%s", detail);
}

static void add_report_row(const Printer *printer, const json_t *row, Sizes sizes,
                           bool abbreviates) {
  g_autofree char *detail = size_row_format_detail(row);
  g_autofree char *name = g_strdup(json_text_at(row, "name"));
  if (abbreviates && json_object_get(row, "symbol") && g_utf8_strlen(name, -1) > NAME_WIDTH_MAX)
    g_strlcpy(g_utf8_offset_to_pointer(name, NAME_WIDTH_MAX - 3), "...", sizeof "...");
  add_row(printer, name, sizes, detail);
}

static void print_table(const json_t *report, const SizeTable *definition, bool lists_all) {
  const MemoryFields *fields = &memory_fields[definition->memory];
  g_autoptr(GPtrArray) rows =
      size_rows_sort(json_object_get(report, definition->key), definition->memory);
  if (!rows->len) return;
  bool has_user_build = json_object_get(report, fields->user_key) != nullptr;
  g_autoptr(Table) table = table_new(has_user_build ? "rrrrll" : "rrll");
  Printer printer = {table, json_integer_at(report, fields->key), has_user_build};
  table_add(table, "%7s", fields->title);
  table_add_titles(table, has_user_build ? " Share|Your build|Change" : " Share");
  table_add(table, "%s", definition->title);
  table_add(table, "%s", definition->detail_title ?: "");
  guint listed_count = lists_all || rows->len <= ROWS_MAX + 1 ? rows->len : ROWS_MAX;
  Sizes total = {}, rest = {};
  for (guint i = 0; i < rows->len; i++) {
    const json_t *row = rows->pdata[i];
    Sizes sizes = {json_integer_at(row, fields->key), json_integer_at(row, fields->user_key)};
    total = (Sizes){total.bytes + sizes.bytes, total.user_bytes + sizes.user_bytes};
    if (i < listed_count)
      add_report_row(&printer, row, sizes, !lists_all);
    else
      rest = (Sizes){rest.bytes + sizes.bytes, rest.user_bytes + sizes.user_bytes};
  }
  g_autofree char *rest_name = g_strdup_printf("(%u more)", rows->len - listed_count);
  if (listed_count < rows->len) add_row(&printer, rest_name, rest, "");
  add_row(&printer, "Total", total, "");
  print_line("%s", "");
  table_print(table, "");
}

void size_print_tables(const json_t *report, bool lists_all) {
  for (guint i = 0; i < G_N_ELEMENTS(size_tables); i++)
    print_table(report, &size_tables[i], lists_all);
}
