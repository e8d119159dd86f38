/* The ELF reader: a view of a 32-bit little-endian ARM file in memory, which it does not copy.
 * Every offset and index in the section, symbol and relocation tables is checked when the view is
 * made. */
#pragma once

#include <elf.h>
#include <glib.h>

typedef struct {
  const guint8 *data;
  const Elf32_Ehdr *header;
  const Elf32_Shdr *sections;
  const Elf32_Phdr *segments;
  const Elf32_Sym *symbols;
  guint section_count, segment_count, symbol_count;
  const char *section_names, *symbol_names;
} ElfView;

/* `file` must outlive the view. After a failure, the view has no sections and no symbols. */
[[nodiscard]] bool elf_read(ElfView *elf, GBytes *file, GError **error);

/* As elf_read, for callers to which any other file, such as bitcode, is empty. */
ElfView elf_view(GBytes *file);

/* Returns `file`, or if it is big-endian a copy whose headers, symbols and relocations are
 * little-endian. Code and data keep their byte order. */
GBytes *elf_convert_tables(GBytes *file);

static inline const char *elf_section_name(const ElfView *elf, guint section) {
  return elf->section_names + elf->sections[section].sh_name;
}

static inline const char *elf_symbol_name(const ElfView *elf, guint symbol) {
  return elf->symbol_names + elf->symbols[symbol].st_name;
}

static inline bool elf_has_contents(const Elf32_Shdr *section) {
  return section->sh_type != SHT_NOBITS && section->sh_type != SHT_NULL;
}

/* Only for a section that elf_has_contents. */
static inline const void *elf_contents(const ElfView *elf, guint section) {
  return elf->data + elf->sections[section].sh_offset;
}

/* A linked program's relocations refer to dynamic symbols, so they do not count. */
static inline bool elf_is_relocation_table(const ElfView *elf, const Elf32_Shdr *section) {
  return section->sh_type == SHT_REL && elf->header->e_type == ET_REL;
}

static inline bool elf_is_function(const Elf32_Sym *symbol) {
  return ELF32_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
         symbol->st_shndx < SHN_LORESERVE;
}

/* An undefined symbol, other than the marker on unwinding indexes that pulls in no code. */
static inline bool elf_is_reference(const ElfView *elf, guint symbol) {
  return elf->symbols[symbol].st_shndx == SHN_UNDEF && *elf_symbol_name(elf, symbol) &&
         !g_str_has_prefix(elf_symbol_name(elf, symbol), "__aeabi_unwind_cpp_pr");
}

/* The entries of a relocation table; none for any other section. */
static inline const Elf32_Rel *elf_relocations(const ElfView *elf, guint section, guint *count) {
  const Elf32_Shdr *header = &elf->sections[section];
  *count = elf_is_relocation_table(elf, header) ? header->sh_size / sizeof(Elf32_Rel) : 0;
  return *count ? elf_contents(elf, section) : nullptr;
}

/* Whether a section's bytes are part of the image that is loaded. */
static inline bool elf_is_loaded(const Elf32_Shdr *section) {
  return section->sh_flags & SHF_ALLOC && elf_has_contents(section);
}

static inline bool elf_is_code(const Elf32_Shdr *section) {
  return section && elf_is_loaded(section) && section->sh_flags & SHF_EXECINSTR;
}

/* As elf_is_loaded, but without unwinding indexes, which the linker merges. */
static inline bool elf_takes_flash(const Elf32_Shdr *section) {
  return elf_is_loaded(section) && section->sh_type != SHT_ARM_EXIDX;
}

/* Returns the first section with this name, or nullptr. */
const Elf32_Shdr *elf_find_section(const ElfView *elf, const char *name);

/* Where a section of a linked program is stored, which may differ from where it runs. */
guint32 elf_get_load_address(const ElfView *elf, const Elf32_Shdr *section);

/* Whether a section occupies RAM: variables, and code that is copied there at start-up. */
bool elf_takes_ram(const ElfView *elf, const Elf32_Shdr *section);

typedef struct {
  const char *name;
  guint32 address, size;     /* without the Thumb bit */
  guint type, binding;       /* an indirect function has the type STT_FUNC */
  const Elf32_Shdr *section; /* nullptr if it is undefined, absolute or common */
} ElfSymbol;

ElfSymbol elf_get_symbol(const ElfView *elf, guint index);

/* Whether a symbol of an object is a function whose bytes all lie in its section. */
bool elf_defines_function(const ElfSymbol *symbol);

/* Returns the object's function `name`. Its section is nullptr if there is none. */
ElfSymbol elf_find_function(const ElfView *elf, const char *name);

/* Adds a section's relocations, if it has any for flash, to `hash`. */
guint64 elf_hash_relocations(const ElfView *elf, guint section, guint64 hash);
