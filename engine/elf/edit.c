/* The edits keep every section's offset, so they are made on a plain copy. */
#include "engine/elf/edit.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/elf/view.h"

static void clear_symbol(void *data) {
  ObjectSymbol *symbol = data;
  g_free(symbol->name);
  g_free(symbol->section);
}

GArray *object_symbols(GBytes *object) {
  GArray *symbols = g_array_new(false, false, sizeof(ObjectSymbol));
  g_array_set_clear_func(symbols, clear_symbol);
  g_autoptr(GBytes) converted = elf_convert_tables(object);
  ElfView elf = elf_view(converted);
  for (guint i = 1; i < elf.symbol_count; i++) {
    ElfSymbol entry = elf_get_symbol(&elf, i);
    if (!*entry.name) continue;
    guint section = elf.symbols[i].st_shndx;
    ObjectSymbol symbol = {
        .name = g_strdup(entry.name),
        .section = entry.section ? g_strdup(elf_section_name(&elf, section)) : nullptr,
        .defined = section != SHN_UNDEF,
        .global = entry.binding != STB_LOCAL,
        .weak = entry.binding == STB_WEAK,
        .function = entry.type == STT_FUNC,
    };
    g_array_append_val(symbols, symbol);
  }
  return symbols;
}

static GString *copy_object(GBytes *object) {
  return g_string_new_len(g_bytes_get_data(object, nullptr), (gssize)g_bytes_get_size(object));
}

/* The result is valid until `copy` grows. */
static Elf32_Shdr *get_section_header(GString *copy, const ElfView *elf, guint section) {
  return (Elf32_Shdr *)(copy->str + elf->header->e_shoff) + section;
}

GBytes *object_without_sections(GBytes *object, const char *patterns) {
  ElfView elf = elf_view(object);
  GString *copy = copy_object(object);
  for (guint i = 1; i < elf.section_count; i++) {
    if (!patterns_match(patterns, elf_section_name(&elf, i))) continue;
    /* Linkers know some sections by name alone, so the name loses its first character. */
    Elf32_Shdr *header = get_section_header(copy, &elf, i);
    header->sh_name++;
    header->sh_type = SHT_PROGBITS;
    header->sh_flags = SHF_EXCLUDE;
    header->sh_link = header->sh_info = 0;
  }
  return g_string_free_to_bytes(copy);
}

GBytes *object_with_excluded_section(GBytes *object, const char *name, GBytes *contents,
                                     GError **error) {
  ElfView elf;
  if (!elf_read(&elf, object, error)) return nullptr;
  if (!elf.header->e_shnum || elf.section_count + 1 >= SHN_LORESERVE)
    return error_set(error, ERROR_FAILED, "the object has too many sections"), nullptr;
  g_autofree Elf32_Shdr *sections = g_new(Elf32_Shdr, elf.section_count + 1);
  memcpy(sections, elf.sections, elf.section_count * sizeof *sections);
  Elf32_Shdr *names = &sections[elf.header->e_shstrndx];
  GString *copy = copy_object(object);
  sections[elf.section_count] = (Elf32_Shdr){.sh_name = names->sh_size,
                                             .sh_type = SHT_PROGBITS,
                                             .sh_flags = SHF_EXCLUDE,
                                             .sh_offset = copy->len,
                                             .sh_size = g_bytes_get_size(contents),
                                             .sh_addralign = 1};
  g_string_append_len(copy, g_bytes_get_data(contents, nullptr),
                      (gssize)g_bytes_get_size(contents));
  names->sh_offset = copy->len;
  g_string_append_len(copy, elf.section_names, names->sh_size);
  g_string_append_len(copy, name, (gssize)strlen(name) + 1);
  names->sh_size = copy->len - names->sh_offset;
  while (copy->len % alignof(Elf32_Shdr)) g_string_append_c(copy, 0);
  ((Elf32_Ehdr *)copy->str)->e_shoff = copy->len;
  ((Elf32_Ehdr *)copy->str)->e_shnum++;
  g_string_append_len(copy, (char *)sections, (gssize)((elf.section_count + 1) * sizeof *sections));
  return g_string_free_to_bytes(copy);
}

/* ".bss.state.0" -> ".bss.state". No name in C has a dot, so such a symbol is the compiler's. */
static GHashTable *find_split_sections(GBytes *object) {
  GHashTable *original_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GArray) symbols = object_symbols(object);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    const char *part = strchr(symbol->name, '.');
    if (!part || part[strspn(part, "." G_CSET_DIGITS)] || symbol->function || !symbol->section ||
        !g_str_has_suffix(symbol->section, symbol->name))
      continue;
    g_hash_table_insert(original_names, g_strdup(symbol->section),
                        g_strndup(symbol->section, strlen(symbol->section) - strlen(part)));
  }
  return original_names;
}

/* The table of section names moves to the end of the file, where it can grow. */
GBytes *object_with_whole_variables(GBytes *object) {
  g_autoptr(GHashTable) original_names = find_split_sections(object);
  ElfView elf = elf_view(object);
  if (!g_hash_table_size(original_names) || !elf.header || elf.header->e_shstrndx == SHN_XINDEX)
    return g_bytes_ref(object);
  guint table = elf.header->e_shstrndx;
  gsize size = g_bytes_get_size(object);
  GString *copy = copy_object(object);
  g_string_append_len(copy, elf.section_names, elf.sections[table].sh_size);
  for (guint i = 1; i < elf.section_count; i++) {
    const char *name = g_hash_table_lookup(original_names, elf_section_name(&elf, i));
    if (!name) continue;
    get_section_header(copy, &elf, i)->sh_name = copy->len - size;
    g_string_append_len(copy, name, (gssize)strlen(name) + 1);
  }
  get_section_header(copy, &elf, table)->sh_offset = size;
  get_section_header(copy, &elf, table)->sh_size = copy->len - size;
  return g_string_free_to_bytes(copy);
}
