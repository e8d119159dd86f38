/* Addresses here are offsets in the object file. */
#include "engine/machine/model/function_code.h"

#include "engine/base/each.h"
#include "engine/machine/link/image.h"
#include "engine/machine/model/block_frequency.h"

#include <pthread.h>

struct CodeReader {
  Image image;
  struct ImageCode decoded;
  ElfView elf;
};

/* It caches instructions by their encoding, so one serves every object. */
static Decoder *decoder;

static void create_decoder(void) { decoder = decoder_new(); }

static int compare_range_starts(const void *a, const void *b) {
  return COMPARE(((const Range *)a)->start, ((const Range *)b)->start);
}

/* The symbols $a, $t and $d mark where ARM code, Thumb code and data start. */
GArray *read_instruction_ranges(const ElfView *elf) {
  enum { DATA = 2 };
  GArray *ranges = g_array_new(false, false, sizeof(Range));
  for (guint i = 0; i < elf->symbol_count; i++) {
    ElfSymbol mark = elf_get_symbol(elf, i);
    if (mark.name[0] != '$' || !elf_is_code(mark.section)) continue;
    Range range = {elf_get_file_offset(&mark), mark.section->sh_offset + mark.section->sh_size,
                   elf_get_file_offset(&mark), mark.name[1] == 'd' ? DATA : mark.name[1] == 't'};
    g_array_append_val(ranges, range);
  }
  g_array_sort(ranges, compare_range_starts);
  guint32 next = G_MAXUINT32;
  for (guint i = ranges->len; i-- > 0;) {
    Range *range = &g_array_index(ranges, Range, i);
    range->end = MIN(range->end, next);
    next = range->start;
    if (range->thumb == DATA) g_array_remove_index(ranges, i);
  }
  return ranges;
}

CodeReader *code_reader_new(GBytes *object) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_decoder);
  CodeReader *reader = g_new0(CodeReader, 1);
  reader->elf = elf_view(object);
  reader->decoded.ranges = read_instruction_ranges(&reader->elf);
  reader->image = (Image){.elf = g_bytes_ref(object), .decoded = &reader->decoded};
  return reader;
}

void code_reader_free(CodeReader *reader) {
  if (!reader) return;
  g_array_unref(reader->decoded.ranges);
  g_bytes_unref(reader->image.elf);
  g_free(reader);
}

/* `addresses` receives each instruction's, relative to `start`. */
static bool read_instructions(const Image *image, guint32 start, FunctionCode *code,
                              GArray *addresses) {
  for (guint32 offset = 0; offset < code->bytes;) {
    if (!image_code_at(image, start + offset)) {
      offset += 2;
      continue;
    }
    if (!decoder_read_run(decoder, image, start + offset, code->instructions, nullptr))
      return false;
    while (addresses->len < code->instructions->len && offset < code->bytes &&
           image_code_at(image, start + offset)) {
      g_array_append_val(addresses, offset);
      offset += g_array_index(code->instructions, Instruction, addresses->len - 1).size;
    }
    g_array_set_size(code->instructions, addresses->len);
  }
  return addresses->len > 0;
}

static int compare_addresses(const void *a, const void *b) {
  return COMPARE(*(const guint32 *)a, *(const guint32 *)b);
}

/* The index of the instruction that instruction `index` branches to, or -1 if it leaves the
 * function. A branch that awaits its relocation seems to lead to itself. */
static int find_target(const FunctionCode *code, GArray *addresses, guint index) {
  const Instruction *branch = &g_array_index(code->instructions, Instruction, index);
  guint32 address = g_array_index(addresses, guint32, index) + branch->reach;
  guint target = 0;
  if (!branch->branches || branch->indirect || !branch->reach ||
      !g_array_binary_search(addresses, &address, compare_addresses, &target))
    return -1;
  return branch->class == CLASS_CALL && !target ? -1 : (int)target;
}

/* Thumb-1 code uses a call as a long jump. */
static bool ends_block(const FunctionCode *code, GArray *addresses, guint index) {
  const Instruction *instruction = &g_array_index(code->instructions, Instruction, index);
  return instruction->branches &&
         (instruction->class != CLASS_CALL || find_target(code, addresses, index) >= 0);
}

/* Returns the index of each instruction's block. */
static guint *add_blocks(FunctionCode *code, GArray *addresses) {
  guint count = code->instructions->len;
  g_autofree bool *is_leader = g_new0(bool, count + 1);
  for (guint i = 0; i < count; i++) {
    is_leader[MAX(find_target(code, addresses, i), 0)] = true;
    is_leader[i + 1] |= ends_block(code, addresses, i);
  }
  guint *block_indexes = g_new(guint, count);
  for (guint i = 0; i < count; i++) {
    if (is_leader[i] || !i)
      g_array_append_vals(code->blocks,
                          &(CodeBlock){i, 0, g_array_new(false, false, sizeof(CodeEdge)), NO_LOOP},
                          1);
    block_indexes[i] = code->blocks->len - 1;
    g_array_index(code->blocks, CodeBlock, block_indexes[i]).count++;
  }
  return block_indexes;
}

static bool has_jump_table(const Instruction *branch) {
  return branch->class == CLASS_TABLE_BRANCH ||
         (branch->indirect && (branch->class == CLASS_LOAD || branch->class == CLASS_ALU) &&
          !(branch->reads & (register_bit(REGISTER_SP) | register_bit(REGISTER_PC - 1))));
}

/* A block that nothing else leads to is taken for a target of the last jump table before it. */
static void add_table_edges(FunctionCode *code, const bool *has_predecessor) {
  CodeBlock *dispatch = nullptr;
  for (guint i = 0; i < code->blocks->len; i++) {
    CodeBlock *block = &g_array_index(code->blocks, CodeBlock, i);
    if (dispatch && !has_predecessor[i])
      g_array_append_vals(dispatch->edges, &(CodeEdge){i, true}, 1);
    if (has_jump_table(code_block_get_instructions(code, block) + block->count - 1))
      dispatch = block;
  }
}

static void add_edges(FunctionCode *code, GArray *addresses, const guint *block_indexes) {
  g_autofree bool *has_predecessor = g_new0(bool, code->blocks->len);
  FOR_ELEMENTS (CodeBlock, block, code->blocks) {
    guint last = block->first + block->count - 1;
    int target = find_target(code, addresses, last);
    if (target >= 0) g_array_append_vals(block->edges, &(CodeEdge){block_indexes[target], true}, 1);
    if (last + 1 < code->instructions->len &&
        (!ends_block(code, addresses, last) ||
         g_array_index(code->instructions, Instruction, last).condition))
      g_array_append_vals(block->edges, &(CodeEdge){block_indexes[last + 1]}, 1);
    FOR_ELEMENTS (CodeEdge, edge, block->edges) has_predecessor[edge->target] = true;
  }
  add_table_edges(code, has_predecessor);
}

static void clear_block(void *data) { g_array_unref(((CodeBlock *)data)->edges); }

FunctionCode *code_reader_read_function(const CodeReader *reader, const char *name) {
  ElfSymbol symbol = elf_find_function(&reader->elf, name);
  if (!symbol.section) return nullptr;
  g_autoptr(FunctionCode) code = g_new(FunctionCode, 1);
  *code = (FunctionCode){symbol.size, g_array_new(false, false, sizeof(Instruction)),
                         g_array_new(false, false, sizeof(CodeBlock)),
                         g_array_new(false, false, sizeof(CodeLoop))};
  g_array_set_clear_func(code->blocks, clear_block);
  g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(guint32));
  if (!read_instructions(&reader->image, elf_get_file_offset(&symbol), code, addresses))
    return nullptr;
  g_autofree guint *block_indexes = add_blocks(code, addresses);
  add_edges(code, addresses, block_indexes);
  estimate_block_frequencies(code);
  return g_steal_pointer(&code);
}

void function_code_free(FunctionCode *code) {
  if (!code) return;
  g_array_unref(code->instructions);
  g_array_unref(code->blocks);
  g_array_unref(code->loops);
  g_free(code);
}
