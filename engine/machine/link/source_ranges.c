/* The map names the file of each input section. It does not for strings and numbers that the
 * linker merged, so each of those goes to the first source that has it. Padding between sections
 * depends on the layout and counts for nobody; nor does the unwinding index, which the linker
 * compacts. Padding after a merged string counts, because the compiler has chosen its alignment. */
#include "engine/machine/link/source_ranges.h"

#include "engine/base/each.h"
#include "engine/base/json.h"
#include "engine/machine/link/link_map.h"

/* The strings of one character size, or the numbers of one size, that the linker may merge. */
typedef struct {
  Elf32_Shdr kind;
  GHashTable *entries; /* bytes -> the first source that has them, plus one */
} MergePool;

typedef struct {
  json_t *parts;
  const ElfView *program;
  GArray *pools;
} Reader;

/* A string with its terminator, or one entry. */
static gsize get_entry_size(const guint8 *data, gsize remaining, const Elf32_Shdr *header) {
  static const guint8 zero[4];
  gsize unit = MAX(header->sh_entsize, 1), size = unit;
  if (header->sh_flags & SHF_STRINGS && unit <= sizeof zero)
    while (size < remaining && memcmp(data + size - unit, zero, unit) != 0) size += unit;
  return MIN(size, remaining);
}

static MergePool *find_pool(GArray *pools, const Elf32_Shdr *kind) {
  for (guint i = 0; i < pools->len; i++) {
    MergePool *pool = &g_array_index(pools, MergePool, i);
    if (pool->kind.sh_entsize == kind->sh_entsize &&
        !((pool->kind.sh_flags ^ kind->sh_flags) & SHF_STRINGS))
      return pool;
  }
  MergePool pool = {*kind, g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                 (GDestroyNotify)g_bytes_unref, nullptr)};
  g_array_append_val(pools, pool);
  return &g_array_index(pools, MergePool, pools->len - 1);
}

static void record_entries(MergePool *pool, const guint8 *data, gsize data_size, guint source) {
  for (gsize offset = 0, size; offset < data_size; offset += size) {
    size = get_entry_size(data + offset, data_size - offset, &pool->kind);
    g_hash_table_insert(pool->entries, g_bytes_new_static(data + offset, size),
                        GUINT_TO_POINTER(source + 1));
  }
}

static void clear_pool(gpointer pool) { g_hash_table_unref(((MergePool *)pool)->entries); }

static GArray *read_pools(GBytes *const *objects, guint count) {
  GArray *pools = g_array_new(false, false, sizeof(MergePool));
  g_array_set_clear_func(pools, clear_pool);
  for (guint source = count; source-- > 0;) {
    ElfView object = objects[source] ? elf_view(objects[source]) : (ElfView){};
    for (guint i = 1; i < object.section_count; i++) {
      const Elf32_Shdr *section = &object.sections[i];
      if (elf_is_loaded(section) && section->sh_flags & SHF_MERGE)
        record_entries(find_pool(pools, section), elf_contents(&object, i), section->sh_size,
                       source);
    }
  }
  return pools;
}

static void add_part(Reader *reader, guint source, guint32 start, guint32 size, bool code) {
  json_t *last = json_array_get(reader->parts, json_array_size(reader->parts) - 1);
  json_t *last_size = json_array_get(last, 2);
  bool continues =
      last && json_integer_value(json_array_get(last, 0)) == source &&
      json_integer_value(json_array_get(last, 3)) == code &&
      json_integer_value(json_array_get(last, 1)) + json_integer_value(last_size) == start;
  if (continues)
    json_integer_set(last_size, json_integer_value(last_size) + size);
  else
    json_array_append_new(
        reader->parts, json_pack("[iIIi]", (int)source, (json_int_t)start, (json_int_t)size, code));
}

typedef struct {
  const guint8 *data;
  guint32 start, size, alignment;
} MergedSection;

/* Returns how many of the bytes are the pool's. With a reader, they also become parts. */
static gsize attribute_entries(Reader *reader, const MergePool *pool, const MergedSection *merged) {
  gsize attributed_bytes = 0;
  for (gsize offset = 0; offset < merged->size;) {
    gsize size = get_entry_size(merged->data + offset, merged->size - offset, &pool->kind);
    g_autoptr(GBytes) entry = g_bytes_new_static(merged->data + offset, size);
    gsize padded_size = MIN(size + (-(offset + size) % merged->alignment), merged->size - offset);
    guint source = GPOINTER_TO_UINT(g_hash_table_lookup(pool->entries, entry));
    if (source && reader) add_part(reader, source - 1, merged->start + offset, padded_size, false);
    if (source) attributed_bytes += size;
    offset += padded_size;
  }
  return attributed_bytes;
}

/* The map does not tell which kind of entries these are: it is the kind that explains most. */
static void add_merged(Reader *reader, const MergedSection *merged) {
  const MergePool *best = nullptr;
  gsize best_bytes = 0;
  for (guint i = 0; i < reader->pools->len; i++) {
    const MergePool *pool = &g_array_index(reader->pools, MergePool, i);
    gsize attributed_bytes = attribute_entries(nullptr, pool, merged);
    if (attributed_bytes > best_bytes) best = pool, best_bytes = attributed_bytes;
  }
  if (best) attribute_entries(reader, best, merged);
}

static void add_section(Reader *reader, const MapSection *section, const char *directory) {
  const Elf32_Shdr *output = elf_find_section(reader->program, section->output_section);
  if (!output || !elf_takes_flash(output)) return;
  /* Output sections may share a name, so this input section may lie outside the one found. */
  guint32 offset = section->address - output->sh_addr;
  bool is_inside = (guint64)offset + section->size <= output->sh_size;
  const char *file = section->file;
  if (g_str_has_prefix(file, directory) && file[strlen(directory)] == '/')
    add_part(reader, g_ascii_strtoull(file + strlen(directory) + 1, nullptr, 10), section->address,
             section->size, elf_is_code(output));
  else if (is_inside && g_str_equal(file, "<internal>") &&
           g_str_has_prefix(section->section, ".rodata") &&
           !strstr(section->output_section, ".library"))
    add_merged(reader, &(MergedSection){reader->program->data + output->sh_offset + offset,
                                        section->address, section->size, section->alignment});
}

json_t *source_ranges_read(const char *map_text, const char *directory, const ElfView *program,
                           GBytes *const *objects, guint object_count) {
  g_autoptr(GArray) pools = read_pools(objects, object_count);
  Reader reader = {.parts = json_array(), .program = program, .pools = pools};
  g_autoptr(LinkMap) map = link_map_parse(map_text);
  FOR_ELEMENTS (MapSection, section, map->sections) add_section(&reader, section, directory);
  return reader.parts;
}
