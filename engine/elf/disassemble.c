#include "engine/elf/disassemble.h"

#include "engine/elf/demangle.h"
#include "engine/elf/object.h"

/* `kind` is a mapping symbol's letter: ARM code, Thumb code or data. */
static void visit_range(const guint8 *bytes, guint32 address, gsize size, char kind,
                        const CodeVisitor *visitor) {
  g_autoptr(Disassembler) disassembler =
      kind == 'd' ? nullptr : disassembler_new(kind == 't', DISASSEMBLE_TEXT);
  const cs_insn *instruction = nullptr;
  while (disassembler && (instruction = disassembler_decode(disassembler, bytes, size, address))) {
    visitor->visit_instruction(instruction, visitor->context);
    bytes += instruction->size, address += instruction->size, size -= instruction->size;
  }
  if (size) visitor->visit_data(bytes, size, visitor->context);
}

/* Assemblers write a section's mapping symbols in order. */
void disassemble_range(const ElfView *elf, guint section, guint32 start, guint32 end,
                       const CodeVisitor *visitor) {
  const guint8 *contents = elf_contents(elf, section);
  char kind = 'd';
  for (guint i = 0; i < elf->symbol_count; i++) {
    if (elf->symbols[i].st_shndx != section || elf_symbol_name(elf, i)[0] != '$') continue;
    guint32 boundary = CLAMP(elf->symbols[i].st_value, start, end);
    if (boundary == end) break;
    if (boundary > start) visit_range(contents + start, start, boundary - start, kind, visitor);
    start = boundary;
    kind = elf_symbol_name(elf, i)[1];
  }
  visit_range(contents + start, start, end - start, kind, visitor);
}

typedef struct {
  const ElfView *elf;
  ElfSymbol function;
  GStrvBuilder *lines;
} Listing;

static const char *find_relocation_target(const Listing *listing, guint32 address) {
  const ElfView *elf = listing->elf;
  for (guint section = 1; section < elf->section_count; section++) {
    guint count = 0;
    const Elf32_Rel *relocations = elf_relocations(elf, section, &count);
    if (!count || &elf->sections[elf->sections[section].sh_info] != listing->function.section)
      continue;
    for (guint i = 0; i < count; i++)
      if (relocations[i].r_offset == address)
        return elf_symbol_name(elf, ELF32_R_SYM(relocations[i].r_info));
  }
  return nullptr;
}

static const char *find_function_at(const Listing *listing, guint32 address) {
  for (guint i = 1; i < listing->elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(listing->elf, i);
    if (symbol.type == STT_FUNC && symbol.section == listing->function.section &&
        symbol.address == address)
      return symbol.name;
  }
  return nullptr;
}

/* A branch names its target: by its relocation or, within the section, by its address. As in the
 * listing of a linked function, any other target is an offset from the function's start. */
static char *format_branch_target(const Listing *listing, guint32 address, const char *number) {
  guint32 target = g_ascii_strtoull(number, nullptr, 0);
  const char *name = find_relocation_target(listing, address) ?: find_function_at(listing, target);
  return name && *name ? g_utf8_make_valid(demangle_symbol(name), -1)
                       : g_strdup_printf("+%#x", target - listing->function.address);
}

static void add_instruction(const cs_insn *instruction, void *data) {
  const Listing *listing = data;
  const char *operands = instruction->op_str, *number = strrchr(operands, '#');
  bool is_branch = number && (instruction->id == ARM_INS_B || instruction->id == ARM_INS_BL ||
                              instruction->id == ARM_INS_BLX || instruction->id == ARM_INS_CBZ ||
                              instruction->id == ARM_INS_CBNZ);
  g_autofree char *target =
      is_branch ? format_branch_target(listing, instruction->address, number + 1) : nullptr;
  g_autofree char *line = g_strdup_printf(
      "%s %.*s%s", instruction->mnemonic,
      (int)(is_branch ? (gsize)(number - operands) : strlen(operands)), operands, target ?: "");
  g_strv_builder_add(listing->lines, line);
}

static void add_data(const guint8 *bytes [[maybe_unused]], gsize size, void *listing) {
  g_autofree char *line = g_strdup_printf("(%zu bytes of data)", size);
  g_strv_builder_add(((Listing *)listing)->lines, line);
}

GStrv object_disassemble(GBytes *object, const char *function) {
  ElfView elf = elf_view(object);
  g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
  ElfSymbol symbol = elf_find_function(&elf, function);
  if (symbol.section)
    disassemble_range(&elf, symbol.section - elf.sections, symbol.address,
                      symbol.address + symbol.size,
                      &(CodeVisitor){add_instruction, add_data, &(Listing){&elf, symbol, lines}});
  return g_strv_builder_end(lines);
}
