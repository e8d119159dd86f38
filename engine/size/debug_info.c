/* Indexes the definitions by address. Under LTO a definition lies in an artificial unit, and its
 * name comes from a declaration in the unit of its source. */
#include "engine/size/debug_info.h"

#include "engine/elf/libelf_open.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { NESTING_MAX = 64 };

typedef struct {
  char *source;
  Dwarf_Die unit; /* has the line table */
} Definition;

struct DebugInfo {
  void *copy;
  Elf *elf;
  Dwarf *dwarf;
  GHashTable *definitions; /* format_key -> Definition */
};

static void free_definition(void *definition) {
  g_free(((Definition *)definition)->source);
  g_free(definition);
}

/* The linker moves whatever it discards to address 0, so only a name is unique there. */
static char *format_key(const char *name, guint32 address) {
  return address ? g_strdup_printf("%x", address) : g_strconcat("0 ", name, nullptr);
}

static bool read_address(Dwarf_Die *die, Dwarf_Addr *address) {
  Dwarf_Attribute attribute;
  Dwarf_Op *operations = nullptr;
  Dwarf_Addr base = 0, end = 0;
  size_t count = 0;
  if (dwarf_tag(die) == DW_TAG_subprogram) {
    bool has_code = dwarf_ranges(die, 0, &base, address, &end) > 0;
    *address &= ~(Dwarf_Addr)1;
    return has_code;
  }
  if (dwarf_tag(die) != DW_TAG_variable || !dwarf_attr(die, DW_AT_location, &attribute) ||
      dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
      operations->atom != DW_OP_addr)
    return false;
  *address = operations->number;
  return true;
}

static void add_definition(DebugInfo *info, Dwarf_Die *die, const Dwarf_Die *unit) {
  Dwarf_Addr address = 0;
  Dwarf_Attribute name, directory;
  Dwarf_Die origin;
  if (!read_address(die, &address) || !dwarf_attr_integrate(die, DW_AT_name, &name) ||
      !dwarf_cu_die(name.cu, &origin, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ||
      !dwarf_diename(&origin))
    return;
  g_autofree char *base = g_canonicalize_filename(
      dwarf_formstring(dwarf_attr(&origin, DW_AT_comp_dir, &directory)) ?: ".", nullptr);
  Definition definition = {g_canonicalize_filename(dwarf_diename(&origin), base), *unit};
  g_hash_table_insert(info->definitions, format_key(dwarf_formstring(&name), address),
                      g_memdup2(&definition, sizeof definition));
}

static void add_children(DebugInfo *info, Dwarf_Die *parent, const Dwarf_Die *unit, guint depth) {
  Dwarf_Die die;
  if (depth > NESTING_MAX || dwarf_child(parent, &die) != 0) return;
  do {
    add_definition(info, &die, unit);
    add_children(info, &die, unit, depth + 1);
  } while (dwarf_siblingof(&die, &die) == 0);
}

DebugInfo *debug_info_new(GBytes *elf) {
  DebugInfo *info = g_new(DebugInfo, 1);
  info->copy = g_memdup2(g_bytes_get_data(elf, nullptr), g_bytes_get_size(elf));
  info->elf = libelf_open(info->copy, g_bytes_get_size(elf));
  info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, nullptr);
  info->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_definition);
  Dwarf_Die unit;
  for (Dwarf_CU *cursor = nullptr;
       dwarf_get_units(info->dwarf, cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0;)
    if (unit.addr) add_children(info, &unit, &unit, 0);
  return info;
}

void debug_info_free(DebugInfo *info) {
  g_hash_table_unref(info->definitions);
  dwarf_end(info->dwarf);
  elf_end(info->elf);
  g_free(info->copy);
  g_free(info);
}

static Definition *find_definition(const DebugInfo *info, const char *symbol, guint32 address) {
  g_autofree char *key = format_key(symbol, address);
  return g_hash_table_lookup(info->definitions, key);
}

const char *debug_info_find_source(const DebugInfo *info, const char *symbol, guint32 address) {
  const Definition *definition = find_definition(info, symbol, address);
  return definition ? definition->source : nullptr;
}

char *debug_info_format_location(DebugInfo *info, guint32 function_address, guint32 address) {
  Definition *definition = find_definition(info, "", function_address);
  Dwarf_Line *line = definition ? dwarf_getsrc_die(&definition->unit, address) : nullptr;
  const char *path = dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  if (!path || dwarf_lineno(line, &number) != 0 || number <= 0) return nullptr;
  g_autofree char *name = g_filename_display_basename(path);
  return g_strdup_printf("%s:%d", name, number);
}
