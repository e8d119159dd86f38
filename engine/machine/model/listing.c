/* A function's assembly, with how often each instruction ran and what it cost. Time in the
 * library is left out. */
#include "engine/elf/demangle.h"
#include "engine/elf/disassembler.h"
#include "engine/machine/link/image.h"
#include "engine/machine/model/flow.h"
#include "engine/machine/model/pipeline.h"

typedef struct {
  guint64 count, cycles;
} InstructionProfile;

typedef struct {
  const ImageFunction *function;
  InstructionProfile *profiles; /* for each halfword */
} Listing;

static InstructionProfile *find_profile(const Listing *listing, guint32 address) {
  guint32 offset = address - listing->function->address;
  return offset < listing->function->bytes ? &listing->profiles[offset / 2] : nullptr;
}

static void count_entry(const Listing *listing, const Flow *flow, const Entry *entry) {
  InstructionProfile *branch = find_profile(listing, entry->from);
  if (branch && entry->taken)
    branch->cycles += entry->count * pipeline_taken(flow->cpu, &entry->via);

  const Run *run = flow_run(flow, entry->run);
  InstructionProfile *first = find_profile(listing, run->address);
  if (!first) return;
  const Instruction *instructions = flow_instructions(flow, run);
  g_autofree guint *each = g_new(guint, run->length);
  RunCycles cycles = pipeline_estimate_cycles(flow->cpu, instructions, run->length, each);
  if (entry->loops) first->cycles += entry->count * cycles.repeat - entry->count * cycles.first;
  guint32 address = run->address;
  for (guint i = 0; i < run->length && find_profile(listing, address); i++) {
    find_profile(listing, address)->count += entry->count;
    find_profile(listing, address)->cycles += entry->count * each[i];
    address += instructions[i].size;
  }
}

/* Address -> name of the functions, and the addresses in this one where data and code start. */
typedef struct {
  GHashTable *names, *marks;
} Labels;

static Labels read_labels(const ElfView *view) {
  Labels labels = {g_hash_table_new(nullptr, nullptr), g_hash_table_new(nullptr, nullptr)};
  for (guint i = 0; i < view->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(view, i);
    if (!elf_is_code(symbol.section)) continue;
    if (symbol.type == STT_FUNC || symbol.name[0] == '$')
      g_hash_table_insert(symbol.type == STT_FUNC ? labels.names : labels.marks,
                          GUINT_TO_POINTER(symbol.address), (char *)symbol.name);
  }
  return labels;
}

/* Targets are names or offsets, so that two builds of a function compare line by line. */
static char *format_instruction(const Disassembler *disassembler, const cs_insn *source,
                                const Labels *labels, guint32 start) {
  const cs_arm *arm = &source->detail->arm;
  const char *number = strrchr(source->op_str, '#');
  bool jumps = disassembler_is_branch(disassembler, source);
  if (!jumps || !number || arm->operands[arm->op_count - 1].type != ARM_OP_IMM)
    return g_strchomp(g_strdup_printf("%s %s", source->mnemonic, source->op_str));
  guint32 target = arm->operands[arm->op_count - 1].imm;
  const char *name = g_hash_table_lookup(labels->names, GUINT_TO_POINTER(target));
  g_autofree char *label =
      name ? g_utf8_make_valid(demangle_symbol(name), -1) : g_strdup_printf("+%#x", target - start);
  return g_strdup_printf("%s %.*s%s", source->mnemonic, (int)(number - source->op_str),
                         source->op_str, label);
}

static void add_line(json_t *lines, const Listing *listing, guint32 address, char *text) {
  const InstructionProfile *counts = find_profile(listing, address);
  json_array_append_new(lines,
                        json_pack("{s:s, s:I, s:I, s:i}", "text", text, "count",
                                  (json_int_t)counts->count, "cycles", (json_int_t)counts->cycles,
                                  "offset", (int)(address - listing->function->address)));
  g_free(text);
}

static json_t *list_instructions(const Listing *listing, const Range *code, const guint8 *elf,
                                 const Labels *labels) {
  g_autoptr(Disassembler) disassembler = disassembler_new(code->thumb, DISASSEMBLE_OPERANDS);
  json_t *lines = json_array();
  guint32 address = listing->function->address;
  const guint8 *bytes = elf + code->offset + (address - code->start);
  size_t remaining = MIN(listing->function->bytes, code->end - address);
  for (bool is_data = false; remaining >= 2;) {
    const char *mark = g_hash_table_lookup(labels->marks, GUINT_TO_POINTER(address));
    if (mark) is_data = mark[1] == 'd';
    const cs_insn *source =
        is_data ? nullptr : disassembler_decode(disassembler, bytes, remaining, address);
    if (source) {
      add_line(lines, listing, address,
               format_instruction(disassembler, source, labels, listing->function->address));
      bytes += source->size, address += source->size, remaining -= source->size;
      continue;
    }
    bool is_word = remaining >= 4 && address % 4 == 0 &&
                   !g_hash_table_contains(labels->marks, GUINT_TO_POINTER(address + 2));
    guint32 value = 0, size = is_word ? 4 : 2;
    memcpy(&value, bytes, size);
    add_line(lines, listing, address,
             g_strdup_printf("%s %#x", is_word ? ".word" : ".short", value));
    bytes += size, address += size, remaining -= size;
  }
  return lines;
}

json_t *profile_listing(const Profile *profile, const Image *image, guint function) {
  Listing listing = {.function = &g_array_index(image->functions, ImageFunction, function)};
  const Range *code = image_code_at(image, listing.function->address);
  if (!code) return json_array();
  g_autofree InstructionProfile *profiles = listing.profiles =
      g_new0(InstructionProfile, listing.function->bytes / 2 + 1);
  for (guint i = 0; profile && i < profile->flow->entries->len; i++)
    count_entry(&listing, profile->flow, &g_array_index(profile->flow->entries, Entry, i));

  const guint8 *elf = g_bytes_get_data(image->elf, nullptr);
  ElfView view = elf_view(image->elf);
  Labels labels = read_labels(&view);
  json_t *lines = list_instructions(&listing, code, elf, &labels);
  g_hash_table_unref(labels.names);
  g_hash_table_unref(labels.marks);
  return lines;
}
