/* Follows a function's branches from its start, breadth first. A decision's outcomes are taken in
 * the order of their conditions, so code in which a branch is reversed or a block lies elsewhere
 * numbers its decisions alike. Addresses here are offsets in the object file, which tell apart the
 * sections of the function and of its outlined parts. */
#include "engine/machine/model/path_graph.h"

#include "engine/base/each.h"
#include "engine/machine/link/image.h"
#include "engine/machine/model/flow.h"
#include "engine/machine/model/function_code.h"
#include "engine/machine/model/pipeline.h"

#include <xxhash.h>

/* Any other outcome is the offset of a jump table's target. */
static const guint32 NOT_TAKEN = G_MAXUINT32, TAKEN = G_MAXUINT32 - 1, CALLED = G_MAXUINT32 - 2;

enum { STEPS_MAX = 1000, PADDING_BYTES = 8, PADDING_PERCENT = 5 };

typedef struct {
  guint32 address;
  Instruction branch;
} Decision;

typedef struct {
  Decoder *decoder;
  const Cpu *cpu;
  const Image *image;
  const Elf32_Shdr *section;
  guint32 start, end;  /* of the function */
  GHashTable *targets; /* the offset of a relocated branch -> its target in this object */
  PathGraph *graph;
  GArray *decisions, *run;
  guint32 *numbers; /* for each halfword: 0 if unseen, 1 if seen, or 2 + its decision's index */
  guint32 seen_bytes;
} Walk;

static void hash_cfg_fact(Walk *walk, guint32 fact) {
  walk->graph->cfg_hash = XXH3_64bits_withSeed(&fact, sizeof fact, walk->graph->cfg_hash);
}

static bool is_in_function(const Walk *walk, guint32 address) {
  return address >= walk->start && address < walk->end;
}

/* LLVM puts a jump table right behind its branch. ARM code jumps by a load or an addition. */
static bool has_table(const Walk *walk, const Decision *at) {
  const Instruction *branch = &at->branch;
  if (!branch->indirect || image_code_at(walk->image, at->address + branch->size)) return false;
  bool computes = branch->class == CLASS_ALU ||
                  (branch->class == CLASS_LOAD && !(branch->reads & register_bit(REGISTER_SP)));
  return branch->class == CLASS_TABLE_BRANCH ||
         (computes && !image_code_at(walk->image, at->address)->thumb);
}

static double estimate_target_cycles(const Walk *walk, guint32 address) {
  guint64 misalignment_cycles[2];
  for (guint half = 0; half < 2; half++)
    misalignment_cycles[half] = pipeline_landing(walk->cpu, (Instruction *)walk->run->data,
                                                 address - walk->start + (2 * half));
  return is_in_function(walk, address)
             ? estimate_misalignment_cycles(misalignment_cycles, walk->section->sh_addralign >= 4)
             : 0;
}

/* Estimates the cycles of the run at `address`, which `via` jumped to if it is given. False if no
 * branch ends it, as after a call that never returns. */
static bool read_run(Walk *walk, guint32 address, const Decision *via, Path *path, Decision *end) {
  g_array_set_size(walk->run, 0);
  if (!decoder_read_run(walk->decoder, walk->image, address, walk->run, nullptr)) return false;
  if (via) path->cycles += estimate_target_cycles(walk, address);
  FOR_ELEMENTS (Instruction, instruction, walk->run) {
    if (!image_code_at(walk->image, address)) return false;
    guint32 *number = &walk->numbers[address / 2];
    if (!*number) walk->seen_bytes += instruction->size;
    *number = MAX(*number, 1);
    *end = (Decision){address, *instruction};
    address += instruction->size;
  }
  RunCycles cycles =
      pipeline_estimate_cycles(walk->cpu, (Instruction *)walk->run->data, walk->run->len, nullptr);
  path->cycles += via && via->address == end->address ? cycles.repeat : cycles.first;
  return end->branch.branches;
}

static void reach_decision(Walk *walk, const Decision *decision) {
  guint32 *number = &walk->numbers[decision->address / 2];
  if (*number == 1) {
    *number = 2 + walk->decisions->len;
    g_array_append_vals(walk->decisions, decision, 1);
  }
  hash_cfg_fact(walk, *number);
}

typedef struct {
  guint32 next;   /* 0 once the function has returned */
  guint32 resume; /* where it goes on after an outlined part, or 0 */
} Position;

/* A branch to another object awaits its relocation, and so seems to lead to itself. */
static void take_branch(Walk *walk, const Decision *at, Path *path, Position *position) {
  const Instruction *branch = &at->branch;
  guint32 target =
      GPOINTER_TO_UINT(g_hash_table_lookup(walk->targets, GUINT_TO_POINTER(at->address)))
          ?: at->address + branch->reach;
  guint32 after = at->address + branch->size;
  bool calls = branch->class == CLASS_CALL;
  bool leaves = target == at->address || (calls && is_in_function(walk, target));
  path->cycles += pipeline_taken(walk->cpu, branch);
  if (!leaves) {
    *position = (Position){target, calls ? after : position->resume};
    return;
  }
  if (calls || !branch->indirect) hash_cfg_fact(walk, CALLED);
  *position = calls ? (Position){after, position->resume} : (Position){position->resume, 0};
}

static void follow_path(Walk *walk, Path *path, Position position, const Decision *via) {
  Decision end = {0}, last;
  for (guint steps = 0;
       position.next && steps < STEPS_MAX && read_run(walk, position.next, via, path, &end);
       steps++) {
    if (end.branch.condition || has_table(walk, &end)) {
      reach_decision(walk, &end);
      return;
    }
    take_branch(walk, &end, path, &position);
    last = end;
    via = &last;
  }
}

static void add_path(Walk *walk, const Decision *from, guint32 outcome) {
  Path path = {outcome == CALLED ? 0 : from->address - walk->start, outcome, 0};
  Position position = {walk->start, 0};
  hash_cfg_fact(walk, 0);
  if (outcome == NOT_TAKEN) {
    position.next = from->address + from->branch.size;
  } else if (outcome == TAKEN) {
    take_branch(walk, from, &path, &position);
  } else if (outcome != CALLED) {
    path.cycles = pipeline_taken(walk->cpu, &from->branch);
    position.next += outcome;
  }
  follow_path(walk, &path, position, outcome == NOT_TAKEN ? nullptr : from);
  g_array_append_val(walk->graph->paths, path);
}

static void add_table_paths(Walk *walk, const Decision *at) {
  enum { HALFWORDS_BIT = 0x10 };
  const guint8 *code = g_bytes_get_data(walk->image->elf, nullptr);
  bool thumb = at->branch.class == CLASS_TABLE_BRANCH;
  guint width = !thumb ? 4 : code[at->address + 2] & HALFWORDS_BIT ? 2 : 1;
  guint32 table = at->address + at->branch.size;
  guint32 base = at->branch.class == CLASS_LOAD ? walk->section->sh_offset : table;
  g_autoptr(GHashTable) targets = g_hash_table_new(nullptr, nullptr);
  for (guint32 offset = table;
       is_in_function(walk, offset + width - 1) && !image_code_at(walk->image, offset);
       offset += width) {
    guint32 entry = 0;
    memcpy(&entry, code + offset, width);
    guint32 target = base + (GUINT32_FROM_LE(entry) << thumb);
    if (is_in_function(walk, target) && image_code_at(walk->image, target) &&
        g_hash_table_add(targets, GUINT_TO_POINTER(target)))
      add_path(walk, at, target - walk->start);
  }
}

/* ARM numbers a condition and its opposite 2n and 2n + 1. */
static void add_paths(Walk *walk, Decision at) {
  if (has_table(walk, &at)) {
    add_table_paths(walk, &at);
    return;
  }
  guint condition = at.branch.condition - 1;
  hash_cfg_fact(walk, condition / 2);
  add_path(walk, &at, condition % 2 ? NOT_TAKEN : TAKEN);
  add_path(walk, &at, condition % 2 ? TAKEN : NOT_TAKEN);
}

static bool walk_all(Walk *walk) {
  add_path(walk, &(Decision){0}, CALLED);
  for (guint i = 0; i < walk->decisions->len; i++)
    add_paths(walk, g_array_index(walk->decisions, Decision, i));
  guint32 bytes = 0;
  FOR_ELEMENTS (Range, range, walk->image->decoded->ranges) {
    bytes += range->end - range->start;
  }
  return bytes <= walk->seen_bytes + PADDING_BYTES + (bytes * PADDING_PERCENT / 100);
}

/* Where the function refers to its outlined parts. */
static GHashTable *read_outlined_targets(const ElfView *elf, const ElfSymbol *function) {
  GHashTable *targets = g_hash_table_new(nullptr, nullptr);
  for (guint table = 0; table < elf->section_count; table++) {
    guint count = 0;
    const Elf32_Rel *relocations = elf_relocations(elf, table, &count);
    if (elf->sections[table].sh_info != function->section - elf->sections) continue;
    for (guint i = 0; i < count; i++) {
      ElfSymbol part = elf_get_symbol(elf, ELF32_R_SYM(relocations[i].r_info));
      if (g_str_has_prefix(part.name, OUTLINED_PREFIX) && part.section)
        g_hash_table_insert(
            targets, GUINT_TO_POINTER(function->section->sh_offset + relocations[i].r_offset),
            GUINT_TO_POINTER(elf_get_file_offset(&part)));
    }
  }
  return targets;
}

PathGraph *path_graph_new(Decoder *decoder, const Cpu *cpu, GBytes *object, const char *function) {
  ElfView elf = elf_view(object);
  ElfSymbol symbol = elf_find_function(&elf, function);
  if (!symbol.section) return nullptr;
  g_autoptr(GArray) ranges = read_instruction_ranges(&elf);
  g_autoptr(GHashTable) targets = read_outlined_targets(&elf, &symbol);
  g_autoptr(GArray) decisions = g_array_new(false, false, sizeof(Decision));
  g_autoptr(GArray) run = g_array_new(false, false, sizeof(Instruction));
  g_autofree guint32 *numbers = g_new0(guint32, (g_bytes_get_size(object) / 2) + 1);
  Image image = {.elf = object, .decoded = &(struct ImageCode){.ranges = ranges}};
  PathGraph *graph = g_new(PathGraph, 1);
  *graph = (PathGraph){.paths = g_array_new(false, false, sizeof(Path))};
  Walk walk = {decoder,
               cpu,
               &image,
               symbol.section,
               elf_get_file_offset(&symbol),
               elf_get_file_offset(&symbol) + symbol.size,
               targets,
               graph,
               decisions,
               run,
               numbers};
  if (walk_all(&walk)) return graph;
  path_graph_free(graph);
  return nullptr;
}

void path_graph_free(PathGraph *graph) {
  if (graph) g_array_unref(graph->paths);
  g_free(graph);
}

static void *encode_edge(guint32 address, guint32 outcome) {
  return GSIZE_TO_POINTER((guint64)address << 32 | outcome);
}

static guint hash_key(const void *key) { return XXH3_64bits((const void *)&key, sizeof key); }

static void add_edge_count(GHashTable *edge_counts, guint32 address, guint32 outcome,
                           guint64 count) {
  void *key = encode_edge(address, outcome);
  count += GPOINTER_TO_SIZE(g_hash_table_lookup(edge_counts, key));
  g_hash_table_insert(edge_counts, key, GSIZE_TO_POINTER(count));
}

GHashTable *profile_edge_counts(const Profile *profile) {
  GHashTable *edge_counts = g_hash_table_new(hash_key, nullptr);
  FOR_ELEMENTS (Entry, entry, profile->flow->entries) {
    guint32 to = flow_run(profile->flow, entry->run)->address;
    add_edge_count(edge_counts, entry->from, entry->taken ? TAKEN : NOT_TAKEN, entry->count);
    if (entry->via.indirect) add_edge_count(edge_counts, entry->from, to, entry->count);
    if (entry->is_call) add_edge_count(edge_counts, to, CALLED, entry->count);
  }
  return edge_counts;
}

guint64 path_execution_count(GHashTable *edge_counts, guint32 address, const Path *path) {
  guint32 outcome = path->outcome + (path->outcome < CALLED ? address : 0);
  return GPOINTER_TO_SIZE(
      g_hash_table_lookup(edge_counts, encode_edge(address + path->from, outcome)));
}
