/* The walk hashes a stream of words. Types, attributes and plain constants are unique
 * within a context and live as long as it does, so their addresses stand for them. Everything
 * that a copy of the module duplicates is numbered in the order in which it is met. */
#include "engine/compiler/llvm/worker/fingerprint.h"

#include <xxhash.h>

enum { BUFFER_WORDS = 512 };

/* A fingerprint follows every phase, so these containers replace GLib's, which are slower. */
typedef struct {
  const void *address;
  guint64 number;
} Slot;

typedef struct {
  guint64 hash, words[BUFFER_WORDS]; /* `hash` covers the words that have left the buffer */
  guint word_count;
  Slot *slots; /* open addressing; at most half of them are in use */
  guint slot_count, number_count;
  unsigned tbaa, weights; /* kinds of metadata that are never distinct */
} Walk;

static void flush_words(Walk *walk) {
  walk->hash = XXH3_64bits_withSeed(walk->words, walk->word_count * sizeof(guint64), walk->hash);
  walk->word_count = 0;
}

static void add(Walk *walk, guint64 word) {
  if (walk->word_count == BUFFER_WORDS) flush_words(walk);
  walk->words[walk->word_count++] = word;
}

static void add_address(Walk *walk, const void *address) { add(walk, (guintptr)address); }

/* The slot that holds `address`, or the empty one where it belongs. */
static Slot *find_slot(const Walk *walk, const void *address) {
  for (guint index = ((guintptr)address * 0x9e3779b97f4a7c15U) >> 32;; index++) {
    Slot *slot = &walk->slots[index & (walk->slot_count - 1)];
    if (slot->address == address || !slot->address) return slot;
  }
}

static void resize_slots(Walk *walk, guint slot_count) {
  g_autofree Slot *old_slots = walk->slots;
  guint old_count = walk->slot_count;
  walk->slots = g_new0(Slot, slot_count);
  walk->slot_count = slot_count;
  for (guint i = 0; i < old_count; i++)
    if (old_slots[i].address) *find_slot(walk, old_slots[i].address) = old_slots[i];
}

static void number(Walk *walk, const void *address) {
  if (2 * ++walk->number_count > walk->slot_count) resize_slots(walk, 4 * walk->slot_count);
  *find_slot(walk, address) = (Slot){address, walk->number_count};
}

static void add_value(Walk *walk, LLVMValueRef value);

static void add_operands(Walk *walk, LLVMValueRef user) {
  for (int i = 0, count = LLVMGetNumOperands(user); i < count; i++)
    add_value(walk, LLVMGetOperand(user, i));
  add(walk, 0);
}

static void add_gep(Walk *walk, LLVMValueRef gep) {
  add_address(walk, LLVMGetGEPSourceElementType(gep));
  add(walk, LLVMGEPGetNoWrapFlags(gep));
}

static void add_global(Walk *walk, LLVMValueRef global) {
  const char *name = llvm_name(global);
  number(walk, global);
  add(walk, XXH3_64bits(name, strlen(name)));
  if (!LLVMIsAGlobalVariable(global) || !llvm_is_local(global)) return;
  add(walk, LLVMGetAlignment(global));
  add_value(walk, LLVMGetInitializer(global));
}

static void add_value(Walk *walk, LLVMValueRef value) {
  guint64 known = value ? find_slot(walk, value)->number : 0;
  if (known || !value) {
    add(walk, known);
  } else if (LLVMIsAGlobalValue(value)) {
    add_global(walk, value);
  } else if (LLVMGetValueKind(value) == LLVMMetadataAsValueValueKind && !LLVMIsAMDString(value)) {
    number(walk, value);
    add_operands(walk, value);
  } else if (LLVMIsAConstant(value) && LLVMGetNumOperands(value) > 0) {
    add_address(walk, LLVMTypeOf(value));
    if (LLVMIsAConstantExpr(value)) add(walk, LLVMGetConstOpcode(value));
    if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr)
      add_gep(walk, value);
    add_operands(walk, value);
  } else {
    add_address(walk, value);
  }
}

/* Of a function or a call: its own, its result's and each argument's. */
static void add_attributes(Walk *walk, LLVMValueRef owner, unsigned arguments) {
  bool call = !LLVMIsAFunction(owner);
  for (int index = LLVMAttributeFunctionIndex; index <= (int)arguments; index++) {
    unsigned count = call ? LLVMGetCallSiteAttributeCount(owner, index)
                          : LLVMGetAttributeCountAtIndex(owner, index);
    add(walk, count);
    if (!count) continue;
    g_autofree LLVMAttributeRef *attributes = g_new(LLVMAttributeRef, count);
    (call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(owner, index, attributes);
    for (unsigned i = 0; i < count; i++) add_address(walk, attributes[i]);
  }
}

static void add_metadata(Walk *walk, LLVMValueRef instruction) {
  size_t count = 0;
  LLVMValueMetadataEntry *entries =
      LLVMInstructionGetAllMetadataOtherThanDebugLoc(instruction, &count);
  for (unsigned i = 0; i < count; i++) {
    unsigned kind = LLVMValueMetadataEntriesGetKind(entries, i);
    add(walk, kind);
    if (kind == walk->tbaa || kind == walk->weights)
      add_address(walk, LLVMValueMetadataEntriesGetMetadata(entries, i));
    else
      add_value(walk, LLVMGetMetadata(instruction, kind));
  }
  LLVMDisposeValueMetadataEntries(entries);
}

/* What an instruction holds beside its operands. */
static void add_details(Walk *walk, LLVMValueRef instruction, LLVMOpcode opcode) {
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl:
  case LLVMTrunc:
    add(walk, (LLVMGetNUW(instruction) * 2) + LLVMGetNSW(instruction));
    break;
  case LLVMUDiv:
  case LLVMSDiv:
  case LLVMLShr:
  case LLVMAShr:
    add(walk, LLVMGetExact(instruction));
    break;
  case LLVMZExt:
  case LLVMUIToFP:
    add(walk, LLVMGetNNeg(instruction));
    break;
  case LLVMOr:
    add(walk, LLVMGetIsDisjoint(instruction));
    break;
  case LLVMICmp:
    add(walk, (LLVMGetICmpPredicate(instruction) * 2) + LLVMGetICmpSameSign(instruction));
    break;
  case LLVMFCmp:
    add(walk, LLVMGetFCmpPredicate(instruction));
    break;
  case LLVMGetElementPtr:
    add_gep(walk, instruction);
    break;
  case LLVMAlloca:
    add_address(walk, LLVMGetAllocatedType(instruction));
    add(walk, LLVMGetAlignment(instruction));
    break;
  case LLVMAtomicRMW:
    add(walk, LLVMGetAtomicRMWBinOp(instruction));
    G_GNUC_FALLTHROUGH;
  case LLVMLoad:
  case LLVMStore:
    add(walk, LLVMGetAlignment(instruction));
    add(walk, (LLVMGetOrdering(instruction) * 2) + LLVMGetVolatile(instruction));
    break;
  case LLVMPHI:
    for (unsigned i = 0; i < LLVMCountIncoming(instruction); i++)
      add_value(walk, LLVMBasicBlockAsValue(LLVMGetIncomingBlock(instruction, i)));
    break;
  case LLVMSwitch:
    for (unsigned i = 1; i < LLVMGetNumSuccessors(instruction); i++)
      add_address(walk, LLVMGetSwitchCaseValue(instruction, i));
    break;
  case LLVMCall:
    add(walk, LLVMGetTailCallKind(instruction));
    add(walk, LLVMGetInstructionCallConv(instruction));
    add_attributes(walk, instruction, LLVMGetNumArgOperands(instruction));
    break;
  case LLVMShuffleVector:
    for (unsigned i = 0; i < LLVMGetNumMaskElements(instruction); i++)
      add(walk, LLVMGetMaskValue(instruction, i));
    break;
  case LLVMExtractValue:
  case LLVMInsertValue:
    for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++)
      add(walk, LLVMGetIndices(instruction)[i]);
    break;
  default:
    break;
  }
}

static void add_instruction(Walk *walk, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  add(walk, opcode);
  add_address(walk, LLVMTypeOf(instruction));
  add_operands(walk, instruction);
  add_details(walk, instruction, opcode);
  if (LLVMCanValueUseFastMathFlags(instruction)) add(walk, LLVMGetFastMathFlags(instruction));
  if (LLVMHasMetadata(instruction)) add_metadata(walk, instruction);
}

guint64 fingerprint_of(LLVMValueRef function, guint64 seed, guint *instructions) {
  Context *context = LLVMGetTypeContext(LLVMTypeOf(function));
  Walk walk = {.hash = seed,
               .tbaa = LLVMGetMDKindIDInContext(context, "tbaa", strlen("tbaa")),
               .weights = LLVMGetMDKindIDInContext(context, "prof", strlen("prof"))};
  resize_slots(&walk, 512);
  for (LLVMValueRef p = LLVMGetFirstParam(function); p; p = LLVMGetNextParam(p)) number(&walk, p);
  FOR_BLOCKS (block, function) {
    number(&walk, LLVMBasicBlockAsValue(block));
  }
  *instructions = 0;
  FOR_INSTRUCTIONS (instruction, function) {
    number(&walk, instruction);
    ++*instructions;
  }
  add_attributes(&walk, function, LLVMCountParams(function));
  FOR_INSTRUCTIONS (instruction, function) {
    add_instruction(&walk, instruction);
  }
  flush_words(&walk);
  g_free(walk.slots);
  return walk.hash;
}

void fingerprint_settle(LLVMValueRef function) {
  /* Setting an operand moves that use to the head of its list. */
  FOR_INSTRUCTIONS (instruction, function) {
    for (int i = 0, count = LLVMGetNumOperands(instruction); i < count; i++)
      LLVMSetOperand(instruction, i, LLVMGetOperand(instruction, i));
  }
}
