/* The object first gets a symbol table in which everything that crosses between two parts is
 * global. Each part is then a copy whose foreign sections are of a type that the joiner drops. */
#include "engine/compiler/llvm/lto/partition.h"

#include "engine/base/each.h"
#include "engine/elf/join.h"
#include "engine/elf/symbol_names.h"
#include "engine/elf/view.h"

/* GCC's suffix for the same purpose, which size reports and profilers know. */
#define PRIVATE_SUFFIX ".lto_priv.0"
static constexpr guint32 DROPPED_SECTION_TYPE = 0x6fff4c00;
static constexpr guint EVERY_PART = G_MAXUINT;

typedef struct {
  ElfView elf;
  guint *section_parts;
  GByteArray *file; /* a copy of the object, whose relocations refer to `symbols` */
  GArray *symbols;  /* Elf32_Sym */
  GString *names;
  guint symbol_table; /* the index of that section */
} Partition;

static bool is_in_section(const Elf32_Sym *symbol) {
  return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE;
}

static guint get_section_class(const Elf32_Shdr *section) {
  if (section->sh_flags & SHF_EXECINSTR) return 0;
  if (!(section->sh_flags & SHF_WRITE)) return 1;
  return section->sh_type == SHT_NOBITS ? 2 : 3;
}

/* Within code, constants and each kind of variable, the parts never decrease. That retains the
 * order of the sections, and so their addresses. */
static void assign_sections(Partition *partition, GHashTable *owners) {
  const ElfView *elf = &partition->elf;
  guint *parts = partition->section_parts, last_parts[4] = {};
  for (guint i = elf->symbol_count; i-- > 1;) {
    guint type = ELF32_ST_TYPE(elf->symbols[i].st_info);
    if (is_in_section(&elf->symbols[i]) && (type == STT_FUNC || type == STT_OBJECT))
      parts[elf->symbols[i].st_shndx] =
          GPOINTER_TO_UINT(symbol_look_up_origin(owners, elf_symbol_name(elf, i)));
  }
  for (guint i = 1; i < elf->section_count; i++) {
    const Elf32_Shdr *section = &elf->sections[i];
    guint *last = &last_parts[get_section_class(section)];
    if (section->sh_type == SHT_SYMTAB) partition->symbol_table = i;
    if (section->sh_flags & SHF_ALLOC && !(section->sh_flags & SHF_LINK_ORDER))
      parts[i] = *last = MAX(*last, parts[i]);
    else if (!(section->sh_flags & (SHF_ALLOC | SHF_EXCLUDE)))
      parts[i] = g_str_has_prefix(elf_section_name(elf, i), ".debug") ? 0 : EVERY_PART;
  }
  for (guint i = 1; i < elf->section_count; i++)
    if (elf->sections[i].sh_flags & SHF_LINK_ORDER) parts[i] = parts[elf->sections[i].sh_link];
}

static guint add_name(Partition *partition, const char *name) {
  guint offset = partition->names->len;
  g_string_append_len(partition->names, name, (gssize)strlen(name) + 1);
  return offset;
}

/* A linker may move the strings of a mergeable section, so the addend must not select one. */
static guint add_section_label(Partition *partition, Elf32_Sym section_symbol, Elf32_Word type,
                               guint8 *field) {
  Elf32_Sym label = {.st_value = section_symbol.st_value, .st_shndx = section_symbol.st_shndx};
  if (partition->elf.sections[label.st_shndx].sh_flags & SHF_MERGE && type == R_ARM_ABS32) {
    memcpy(&label.st_value, field, sizeof label.st_value);
    memset(field, 0, sizeof label.st_value);
  }
  g_array_append_val(partition->symbols, label);
  return partition->symbols->len - 1;
}

static void promote_symbol(Partition *partition, guint index) {
  Elf32_Sym *symbol = &g_array_index(partition->symbols, Elf32_Sym, index);
  if (ELF32_ST_BIND(symbol->st_info) != STB_LOCAL) return;
  const char *name = partition->names->str + symbol->st_name;
  g_autofree char *unique = *name && *name != '.'
                                ? g_strconcat(name, PRIVATE_SUFFIX, nullptr)
                                : g_strdup_printf("phaseview.%u" PRIVATE_SUFFIX, index);
  symbol->st_name = add_name(partition, unique);
  symbol->st_info = ELF32_ST_INFO(STB_GLOBAL, ELF32_ST_TYPE(symbol->st_info));
  symbol->st_other = STV_HIDDEN;
}

static void promote_crossing_symbols(Partition *partition, guint table) {
  const ElfView *elf = &partition->elf;
  guint count = 0, target = elf->sections[table].sh_info;
  const Elf32_Rel *relocations = elf_relocations(elf, table, &count);
  for (guint i = 0; i < count; i++) {
    guint index = ELF32_R_SYM(relocations[i].r_info), type = ELF32_R_TYPE(relocations[i].r_info);
    const Elf32_Sym *symbol = &elf->symbols[index];
    if (!is_in_section(symbol) ||
        partition->section_parts[symbol->st_shndx] == partition->section_parts[target])
      continue;
    guint8 *data = partition->file->data;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_SECTION)
      index = add_section_label(partition, *symbol, type,
                                data + elf->sections[target].sh_offset + relocations[i].r_offset);
    promote_symbol(partition, index);
    ((Elf32_Rel *)(data + elf->sections[table].sh_offset))[i].r_info = ELF32_R_INFO(index, type);
  }
}

static Elf32_Shdr *get_section_headers(const Partition *partition, GByteArray *file) {
  return (Elf32_Shdr *)(file->data + partition->elf.header->e_shoff);
}

static void replace_section(const Partition *partition, GByteArray *file, guint index,
                            const void *contents, guint size) {
  g_byte_array_append(file, (const guint8[3]){}, -file->len % 4);
  Elf32_Shdr *header = &get_section_headers(partition, file)[index];
  header->sh_offset = file->len;
  header->sh_size = size;
  g_byte_array_append(file, contents, size);
}

/* For each symbol, whether a section of `part` refers to it. */
static bool *find_references(const Partition *partition, guint part) {
  bool *is_referenced = g_new0(bool, partition->symbols->len);
  for (guint table = 1; table < partition->elf.section_count; table++) {
    const Elf32_Shdr *header = &partition->elf.sections[table];
    if (header->sh_type != SHT_REL || partition->section_parts[header->sh_info] != part) continue;
    const Elf32_Rel *relocations = (const Elf32_Rel *)(partition->file->data + header->sh_offset);
    for (guint i = 0; i < header->sh_size / sizeof *relocations; i++)
      is_referenced[ELF32_R_SYM(relocations[i].r_info)] = true;
  }
  return is_referenced;
}

/* The joiner drops a symbol whose section it does not copy, such as the symbol table. */
static GArray *list_part_symbols(const Partition *partition, guint part, guint file_name) {
  g_autofree bool *is_referenced = find_references(partition, part);
  GArray *symbols = g_array_copy(partition->symbols);
  for (guint i = 1; i < symbols->len; i++) {
    Elf32_Sym *symbol = &g_array_index(symbols, Elf32_Sym, i);
    guint owner = is_in_section(symbol) ? partition->section_parts[symbol->st_shndx] : 0;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_FILE)
      symbol->st_name = file_name;
    else if (owner != part && is_referenced[i])
      *symbol = (Elf32_Sym){symbol->st_name, .st_other = symbol->st_other,
                            .st_info = ELF32_ST_INFO(ELF32_ST_BIND(symbol->st_info), STT_NOTYPE)};
    else if (owner != part)
      symbol->st_shndx = partition->symbol_table;
  }
  return symbols;
}

static GBytes *extract_part(Partition *partition, guint part, const char *source_name) {
  g_autofree char *base_name = g_path_get_basename(source_name);
  g_autoptr(GArray) symbols = list_part_symbols(partition, part, add_name(partition, base_name));
  GByteArray *file = g_byte_array_new();
  g_byte_array_append(file, partition->file->data, partition->file->len);
  replace_section(partition, file, partition->symbol_table, symbols->data,
                  symbols->len * sizeof(Elf32_Sym));
  replace_section(partition, file, partition->elf.sections[partition->symbol_table].sh_link,
                  partition->names->str, partition->names->len);
  for (guint i = 1; i < partition->elf.section_count; i++)
    if (partition->section_parts[i] != part && partition->section_parts[i] != EVERY_PART)
      get_section_headers(partition, file)[i].sh_type = DROPPED_SECTION_TYPE;
  g_autoptr(GBytes) contents = g_byte_array_free_to_bytes(file);
  return join_objects(&(JoinPart){contents}, 1, (const char *[]){nullptr});
}

GPtrArray *partition_object(GBytes *object, GHashTable *owners, const GPtrArray *source_names) {
  ElfView elf = elf_view(object);
  g_autofree guint *section_parts = g_new0(guint, elf.section_count);
  g_autoptr(GByteArray) file = g_byte_array_new();
  g_byte_array_append(file, elf.data, g_bytes_get_size(object));
  g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(Elf32_Sym));
  g_array_append_vals(symbols, elf.symbols, elf.symbol_count);
  g_autoptr(GString) names = g_string_new(nullptr);
  Partition partition = {elf, section_parts, file, symbols, names};
  assign_sections(&partition, owners);
  g_string_append_len(names, elf.symbol_names,
                      elf.sections[elf.sections[partition.symbol_table].sh_link].sh_size);
  for (guint i = 1; i < elf.section_count; i++) promote_crossing_symbols(&partition, i);
  GPtrArray *objects = OWNING_ARRAY(g_bytes_unref);
  for (guint i = 0; i < source_names->len; i++)
    g_ptr_array_add(objects, extract_part(&partition, i, source_names->pdata[i]));
  return objects;
}
