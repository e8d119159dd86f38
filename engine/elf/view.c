#include "engine/elf/view.h"

#include "engine/base/error.h"

#include <libelf.h>
#include <xxhash.h>

/* Tables are read in place, so they must be aligned too. */
static bool table_fits(guint32 offset, guint64 table_size, gsize file_size) {
  return offset % sizeof(Elf32_Word) == 0 && offset + table_size <= file_size;
}

/* Returns the size of a valid string table, else 0. */
static guint32 read_string_table(const ElfView *elf, guint section, const char **strings) {
  if (section >= elf->section_count || !elf_has_contents(&elf->sections[section])) return 0;
  guint32 size = elf->sections[section].sh_size;
  *strings = elf_contents(elf, section);
  return size && (*strings)[size - 1] == '\0' ? size : 0;
}

/* A count or an index that is too large for the file's header is in the first section's. */
static bool read_sections(ElfView *elf, gsize file_size) {
  const Elf32_Ehdr *header = elf->header;
  if (!header->e_shoff || !table_fits(header->e_shoff, sizeof(Elf32_Shdr), file_size)) return false;
  elf->sections = (const void *)(elf->data + header->e_shoff);
  elf->section_count = header->e_shnum ?: elf->sections[0].sh_size;
  if (!table_fits(header->e_shoff, (guint64)elf->section_count * sizeof(Elf32_Shdr), file_size))
    return false;
  guint32 largest_name = 0;
  for (guint i = 0; i < elf->section_count; i++) {
    const Elf32_Shdr *section = &elf->sections[i];
    if (elf_has_contents(section) && (guint64)section->sh_offset + section->sh_size > file_size)
      return false;
    largest_name = MAX(largest_name, section->sh_name);
  }
  guint names = header->e_shstrndx == SHN_XINDEX ? elf->sections[0].sh_link : header->e_shstrndx;
  return largest_name < read_string_table(elf, names, &elf->section_names);
}

static bool read_segments(ElfView *elf, gsize file_size) {
  elf->segment_count = elf->header->e_phnum;
  if (!elf->segment_count) return true;
  if (!table_fits(elf->header->e_phoff, elf->segment_count * sizeof(Elf32_Phdr), file_size))
    return false;
  elf->segments = (const void *)(elf->data + elf->header->e_phoff);
  return true;
}

static bool read_symbols(ElfView *elf, gsize file_size) {
  const Elf32_Shdr *table = nullptr;
  for (guint i = 0; i < elf->section_count; i++)
    if (elf->sections[i].sh_type == SHT_SYMTAB) table = &elf->sections[i];
  if (!table) return true;
  if (!table_fits(table->sh_offset, table->sh_size, file_size)) return false;
  elf->symbols = (const void *)(elf->data + table->sh_offset);
  elf->symbol_count = table->sh_size / sizeof(Elf32_Sym);
  guint32 names_size = read_string_table(elf, table->sh_link, &elf->symbol_names);
  for (guint i = 0; i < elf->symbol_count; i++) {
    const Elf32_Sym *symbol = &elf->symbols[i];
    if (symbol->st_name >= names_size ||
        (symbol->st_shndx >= elf->section_count && symbol->st_shndx < SHN_LORESERVE))
      return false;
  }
  return true;
}

static bool check_relocations(const ElfView *elf, gsize file_size) {
  for (guint section = 0; section < elf->section_count; section++) {
    const Elf32_Shdr *header = &elf->sections[section];
    if (!elf_is_relocation_table(elf, header)) continue;
    if (header->sh_info >= elf->section_count ||
        !table_fits(header->sh_offset, header->sh_size, file_size))
      return false;
    guint count = 0;
    const Elf32_Rel *relocations = elf_relocations(elf, section, &count);
    for (guint i = 0; i < count; i++)
      if (ELF32_R_SYM(relocations[i].r_info) >= elf->symbol_count) return false;
  }
  return true;
}

static bool has_identity(const Elf32_Ehdr *header, gsize file_size, guint byte_order) {
  return file_size >= sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
         header->e_ident[EI_CLASS] == ELFCLASS32 && header->e_ident[EI_DATA] == byte_order;
}

bool elf_read(ElfView *elf, GBytes *file, GError **error) {
  gsize size = 0;
  const void *data = g_bytes_get_data(file, &size);
  ElfView view = {.data = data, .header = data};
  *elf = (ElfView){.data = data};
  if (!has_identity(view.header, size, ELFDATA2LSB) || view.header->e_machine != EM_ARM)
    return error_set(error, ERROR_FAILED, "not an ELF file for 32-bit little-endian ARM");
  if (!read_sections(&view, size) || !read_segments(&view, size) || !read_symbols(&view, size) ||
      !check_relocations(&view, size))
    return error_set(error, ERROR_FAILED, "the ELF file is cut short or damaged");
  *elf = view;
  return true;
}

ElfView elf_view(GBytes *file) {
  ElfView elf;
  return elf_read(&elf, file, nullptr) ? elf : (ElfView){.data = elf.data};
}

/* Converts `count` entries of `type` in place. Returns false if they lie outside the file. */
static bool convert_table(GByteArray *file, guint32 offset, guint32 count, Elf_Type type) {
  guint64 size = (guint64)count * elf32_fsize(type, 1, EV_CURRENT);
  if (!table_fits(offset, size, file->len)) return false;
  Elf_Data table = {
      .d_buf = file->data + offset, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
  return elf32_xlatetom(&table, &table, ELFDATA2MSB) != nullptr;
}

GBytes *elf_convert_tables(GBytes *file) {
  if (!has_identity(g_bytes_get_data(file, nullptr), g_bytes_get_size(file), ELFDATA2MSB))
    return g_bytes_ref(file);
  GByteArray *copy = g_bytes_unref_to_array(g_bytes_ref(file));
  convert_table(copy, 0, 1, ELF_T_EHDR);
  copy->data[EI_DATA] = ELFDATA2LSB;
  const Elf32_Ehdr header = *(const Elf32_Ehdr *)copy->data;
  convert_table(copy, header.e_phoff, header.e_phnum, ELF_T_PHDR);
  bool has_sections = convert_table(copy, header.e_shoff, header.e_shnum, ELF_T_SHDR);
  for (guint i = 0; has_sections && i < header.e_shnum; i++) {
    const Elf32_Shdr *section = (const Elf32_Shdr *)(copy->data + header.e_shoff) + i;
    if (section->sh_type == SHT_SYMTAB)
      convert_table(copy, section->sh_offset, section->sh_size / sizeof(Elf32_Sym), ELF_T_SYM);
    else if (section->sh_type == SHT_REL)
      convert_table(copy, section->sh_offset, section->sh_size / sizeof(Elf32_Rel), ELF_T_REL);
  }
  return g_byte_array_free_to_bytes(copy);
}

const Elf32_Shdr *elf_find_section(const ElfView *elf, const char *name) {
  for (guint i = 1; i < elf->section_count; i++)
    if (g_str_equal(elf_section_name(elf, i), name)) return &elf->sections[i];
  return nullptr;
}

guint32 elf_get_load_address(const ElfView *elf, const Elf32_Shdr *section) {
  for (guint i = 0; i < elf->segment_count; i++) {
    const Elf32_Phdr *segment = &elf->segments[i];
    guint32 offset = section->sh_offset - segment->p_offset;
    if (segment->p_type == PT_LOAD && offset < segment->p_filesz) return segment->p_paddr + offset;
  }
  return section->sh_addr;
}

static bool is_zeroed_or_copied(const ElfView *elf, const Elf32_Shdr *section) {
  return !elf_has_contents(section) || elf_get_load_address(elf, section) != section->sh_addr;
}

static guint64 get_distance(const Elf32_Shdr *first, const Elf32_Shdr *second) {
  const Elf32_Shdr *lower = first->sh_addr < second->sh_addr ? first : second;
  guint64 upper_start = MAX(first->sh_addr, second->sh_addr);
  return upper_start - MIN(upper_start, (guint64)lower->sh_addr + lower->sh_size);
}

/* A writable section that runs where it is stored may lie in flash, as .init_array does. It is
 * taken to share the memory of its nearest neighbour whose memory is evident. */
static bool is_near_ram(const ElfView *elf, const Elf32_Shdr *section) {
  guint64 to_ram = G_MAXUINT64, to_flash = G_MAXUINT64;
  for (const Elf32_Shdr *other = elf->sections; other < elf->sections + elf->section_count;
       other++) {
    if (!(other->sh_flags & SHF_ALLOC) || !other->sh_size) continue;
    if (is_zeroed_or_copied(elf, other))
      to_ram = MIN(to_ram, get_distance(section, other));
    else if (!(other->sh_flags & SHF_WRITE) || elf_is_code(other))
      to_flash = MIN(to_flash, get_distance(section, other));
  }
  return to_ram <= to_flash;
}

bool elf_takes_ram(const ElfView *elf, const Elf32_Shdr *section) {
  /* .tbss is only a template, and overlaps the section after it. */
  bool is_template = section->sh_flags & SHF_TLS && !elf_has_contents(section);
  if (!(section->sh_flags & SHF_ALLOC) || is_template) return false;
  if (is_zeroed_or_copied(elf, section)) return true;
  return section->sh_flags & SHF_WRITE &&
         (g_str_has_prefix(elf_section_name(elf, section - elf->sections), ".data") ||
          elf->header->e_type == ET_REL || is_near_ram(elf, section));
}

ElfSymbol elf_get_symbol(const ElfView *elf, guint index) {
  const Elf32_Sym *entry = &elf->symbols[index];
  guint type = ELF32_ST_TYPE(entry->st_info);
  bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
  bool has_section = entry->st_shndx != SHN_UNDEF && entry->st_shndx < SHN_LORESERVE;
  return (ElfSymbol){.name = elf_symbol_name(elf, index),
                     .address = is_function ? entry->st_value & ~1U : entry->st_value,
                     .size = entry->st_size,
                     .type = is_function ? STT_FUNC : type,
                     .binding = ELF32_ST_BIND(entry->st_info),
                     .section = has_section ? &elf->sections[entry->st_shndx] : nullptr};
}

bool elf_defines_function(const ElfSymbol *symbol) {
  return symbol->type == STT_FUNC && symbol->section && elf_has_contents(symbol->section) &&
         (guint64)symbol->address + symbol->size <= symbol->section->sh_size;
}

ElfSymbol elf_find_function(const ElfView *elf, const char *name) {
  for (guint i = 0; i < elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(elf, i);
    if (elf_defines_function(&symbol) && g_str_equal(symbol.name, name)) return symbol;
  }
  return (ElfSymbol){};
}

guint64 elf_hash_relocations(const ElfView *elf, guint section, guint64 hash) {
  guint count = 0;
  const Elf32_Rel *relocations = elf_relocations(elf, section, &count);
  if (!count || !elf_takes_flash(&elf->sections[elf->sections[section].sh_info])) return hash;
  for (guint i = 0; i < count; i++) {
    guint index = ELF32_R_SYM(relocations[i].r_info);
    const char *name = elf_symbol_name(elf, index);
    guint32 words[] = {relocations[i].r_offset, ELF32_R_TYPE(relocations[i].r_info),
                       elf->symbols[index].st_value, elf->symbols[index].st_shndx};
    hash = XXH3_64bits_withSeed(words, sizeof words, hash);
    hash = XXH3_64bits_withSeed(name, strlen(name), hash);
  }
  return hash;
}
