/* Mapping symbols tell code from data. Any aligned word of data may be an address, so a number that
 * happens to equal one counts too. */
#include "engine/size/references.h"

#include "engine/base/each.h"
#include "engine/elf/disassembler.h"

/* In a flash that starts at 0, addresses collide with ordinary numbers. So a small number is none,
 * and a larger one must equal a symbol's start. */
enum { ADDRESS_MIN = 0x100, INTERIOR_ADDRESS_MIN = 1 << 20 };

typedef struct {
  guint32 address;
  char kind; /* 'a', 't' or 'd' */
} MappingSymbol;

typedef struct {
  const Layout *layout;
  GArray *references;
  Disassembler *arm, *thumb;
  guint16 low_halves[ARM_REG_ENDING]; /* from each register's latest MOVW */
} Scanner;

static void add_reference(Scanner *scanner, guint32 site, guint32 target, bool is_call) {
  int from = layout_find_extent(scanner->layout, site);
  int to = layout_find_extent(scanner->layout, target);
  if (from < 0 || to < 0 || from == to) return;
  const Extent *extent = layout_get_extent(scanner->layout, to);
  bool is_interior = extent->is_symbol && target != extent->symbol_value;
  bool is_plausible =
      target >= ADDRESS_MIN &&
      (!is_interior || (extent->kind != EXTENT_CODE && target >= INTERIOR_ADDRESS_MIN));
  if (!is_call && !is_plausible) return;
  g_array_append_vals(scanner->references, &(Reference){from, to, site, target, is_call}, 1);
}

/* The GCC plugin emits such pools. Their words count for the functions that load them. */
static const Extent *find_shared_pool(const Layout *layout, guint32 address) {
  int index = layout_find_extent(layout, address);
  const Extent *extent = index < 0 ? nullptr : layout_get_extent(layout, index);
  return extent && g_str_has_prefix(extent->name, "phaseview_literal_pool") ? extent : nullptr;
}

static void scan_literal_load(Scanner *scanner, guint32 site, guint32 address) {
  const Extent *pool = find_shared_pool(scanner->layout, address);
  const ElfView *elf = &scanner->layout->elf;
  guint32 word;
  if (!pool || !pool->section || !elf_takes_flash(pool->section) ||
      address - pool->section->sh_addr + (guint64)sizeof word > pool->section->sh_size)
    return;
  const guint8 *contents = elf_contents(elf, pool->section - elf->sections);
  memcpy(&word, contents + (address - pool->section->sh_addr), sizeof word);
  add_reference(scanner, site, word, false);
}

static void scan_data(Scanner *scanner, const guint8 *bytes, guint32 address, guint32 size) {
  if (find_shared_pool(scanner->layout, address)) return;
  for (guint64 offset = -address % 4; offset + 4 <= size; offset += 4) {
    guint32 word;
    memcpy(&word, bytes + offset, sizeof word);
    add_reference(scanner, address + offset, word, false);
  }
}

static void scan_instruction(Scanner *scanner, const Disassembler *disassembler,
                             const cs_insn *instruction) {
  const cs_arm *arm = &instruction->detail->arm;
  if (!arm->op_count) return;
  const cs_arm_op *last = &arm->operands[arm->op_count - 1];
  guint32 pc = (instruction->address + (disassembler == scanner->thumb ? 4 : 8)) & ~3U;
  if (last->type == ARM_OP_MEM && last->mem.base == ARM_REG_PC)
    scan_literal_load(scanner, instruction->address, pc + last->mem.disp);
  if (last->type != ARM_OP_IMM) return;
  guint32 immediate = last->imm;
  if (disassembler_is_branch(disassembler, instruction))
    add_reference(scanner, instruction->address, immediate, true);
  else if (g_str_has_prefix(instruction->mnemonic, "movw"))
    scanner->low_halves[arm->operands[0].reg] = immediate;
  else if (instruction->id == ARM_INS_MOVT)
    add_reference(scanner, instruction->address,
                  immediate << 16 | scanner->low_halves[arm->operands[0].reg], false);
}

static void scan_code(Scanner *scanner, const guint8 *bytes, guint32 address, guint32 size,
                      bool is_thumb) {
  enum { THUMB_WIDE_MIN = 0xe8 }; /* the high byte of a 32-bit instruction's first halfword */
  Disassembler *disassembler = is_thumb ? scanner->thumb : scanner->arm;
  for (guint64 offset = 0; offset + 2 <= size;) {
    const cs_insn *instruction =
        disassembler_decode(disassembler, bytes + offset, size - offset, address + offset);
    if (instruction) scan_instruction(scanner, disassembler, instruction);
    offset += is_thumb && bytes[offset + 1] < THUMB_WIDE_MIN ? 2 : 4;
  }
}

static int compare_mapping_symbols(const void *a, const void *b) {
  return COMPARE(((const MappingSymbol *)a)->address, ((const MappingSymbol *)b)->address);
}

/* A section starts as data, and so does each variable: constants may follow code unmarked. */
static GArray *list_mapping_symbols(const ElfView *elf, const Elf32_Shdr *section) {
  GArray *marks = g_array_new(false, false, sizeof(MappingSymbol));
  g_array_append_vals(marks, &(MappingSymbol){section->sh_addr, 'd'}, 1);
  for (guint i = 1; i < elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(elf, i);
    bool is_mapping = symbol.name[0] == '$' && symbol.name[1] && strchr("atd", symbol.name[1]);
    if (symbol.section == section && symbol.address - section->sh_addr < section->sh_size &&
        (is_mapping || symbol.type == STT_OBJECT))
      g_array_append_vals(marks,
                          &(MappingSymbol){symbol.address, is_mapping ? symbol.name[1] : 'd'}, 1);
  }
  g_array_sort(marks, compare_mapping_symbols);
  return marks;
}

static void scan_section(Scanner *scanner, guint index) {
  const ElfView *elf = &scanner->layout->elf;
  const Elf32_Shdr *section = &elf->sections[index];
  g_autoptr(GArray) marks = list_mapping_symbols(elf, section);
  for (guint i = 0; i < marks->len; i++) {
    const MappingSymbol *mark = &g_array_index(marks, MappingSymbol, i);
    guint32 offset = mark->address - section->sh_addr;
    guint32 end = i + 1 < marks->len ? mark[1].address - section->sh_addr : section->sh_size;
    const guint8 *bytes = (const guint8 *)elf_contents(elf, index) + offset;
    if (end <= offset) continue;
    if (mark->kind == 'd')
      scan_data(scanner, bytes, mark->address, end - offset);
    else
      scan_code(scanner, bytes, mark->address, end - offset, mark->kind == 't');
  }
}

GArray *references_read(const Layout *layout) {
  g_autoptr(Disassembler) arm = disassembler_new(false, DISASSEMBLE_OPERANDS);
  g_autoptr(Disassembler) thumb = disassembler_new(true, DISASSEMBLE_OPERANDS);
  Scanner scanner = {layout, g_array_new(false, false, sizeof(Reference)), arm, thumb};
  for (guint i = 1; i < layout->elf.section_count && !layout->is_big_endian; i++)
    if (elf_takes_flash(&layout->elf.sections[i])) scan_section(&scanner, i);
  return scanner.references;
}
