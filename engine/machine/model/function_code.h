/* A function's machine code as basic blocks and natural loops, with static estimates of how often
 * each block runs. It needs no link and no run, and treats the code of both compilers alike. */
#pragma once

#include "engine/elf/view.h"
#include "engine/machine/model/decode.h"

enum { NO_LOOP = -1 };

typedef struct {
  guint target;  /* a block's index */
  bool is_taken; /* the block's last instruction branches */
  double probability;
} CodeEdge;

typedef struct {
  guint first, count; /* a range of the function's instructions */
  GArray *edges;      /* CodeEdge */
  int loop;           /* the index of its innermost loop, or NO_LOOP */
  double frequency;   /* executions for each call of the function */
} CodeBlock;

typedef struct {
  guint header; /* a block's index */
  int parent;   /* or NO_LOOP */
  bool is_innermost;
} CodeLoop;

typedef struct {
  guint bytes;          /* with its literal pools and inline jump tables */
  GArray *instructions; /* Instruction, by address */
  GArray *blocks;       /* CodeBlock, by address */
  GArray *loops;        /* CodeLoop; each follows its parent */
} FunctionCode;

/* The functions of one relocatable object. Any thread may call these. */
typedef struct CodeReader CodeReader;

CodeReader *code_reader_new(GBytes *object);
void code_reader_free(CodeReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeReader, code_reader_free)

/* Null if the object lacks the function, or the function has an unknown instruction. */
FunctionCode *code_reader_read_function(const CodeReader *reader, const char *name);
void function_code_free(FunctionCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionCode, function_code_free)

static inline const Instruction *code_block_get_instructions(const FunctionCode *code,
                                                             const CodeBlock *block) {
  return &g_array_index(code->instructions, Instruction, block->first);
}

/* The object's instructions without the data between them, as an array of Range over file offsets.
 */
GArray *read_instruction_ranges(const ElfView *elf);

static inline guint32 elf_get_file_offset(const ElfSymbol *symbol) {
  return symbol->section->sh_offset + symbol->address;
}
