/* Cuts each allocated section at the bounds of its symbols and of the map's input sections. */
#include "engine/size/layout.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/machine/link/image.h"
#include "engine/machine/link/link_report.h"
#include "engine/size/owners.h"

/* Without a map, an unnamed range up to this size is taken for alignment. */
enum { ALIGNMENT_MAX = 3 };

/* The addresses of a symbol or of an input section. */
typedef struct {
  guint64 start, end;
  int preference; /* among those with one start, the highest holds */
  guint index;    /* in the symbol table or the map */
} Span;

void linked_image_clear(LinkedImage *image) {
  g_clear_pointer(&image->elf, g_bytes_unref);
  g_clear_pointer(&image->map, json_decref);
}

const char *layout_intern(Layout *layout, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return g_string_chunk_insert_const(layout->strings, valid);
}

static int compare_spans(const void *a, const void *b) {
  const Span *first = a, *second = b;
  return COMPARE(first->start, second->start) ?: COMPARE(second->preference, first->preference);
}

/* Sorts the spans and removes their overlaps: a span ends where the next one starts. With `nests`,
 * that one takes over the rest, as entry points in assembly share their tails. */
static void separate_spans(GArray *spans, bool nests) {
  g_array_sort(spans, compare_spans);
  Span *all = (Span *)spans->data;
  guint count = 0;
  for (guint i = 0; i < spans->len; i++) {
    Span span = all[i], *last = count ? &all[count - 1] : nullptr;
    if (last && last->start == span.start) {
      if (nests) last->end = MAX(last->end, span.end);
      continue;
    }
    if (last && last->end > span.start) {
      if (nests) span.end = MAX(span.end, last->end);
      last->end = span.start;
    }
    all[count++] = span;
  }
  g_array_set_size(spans, count);
}

/* Of aliases, prefers the name that a call uses: no weak one, and the ABI's for a helper. */
static int rank_alias(const ElfSymbol *symbol) {
  return 64 * (symbol->binding != STB_WEAK) + 32 * g_str_has_prefix(symbol->name, "__aeabi_") +
         16 * (symbol->binding == STB_GLOBAL) - (int)MIN(strspn(symbol->name, "_"), 8);
}

static bool contains_address(const Elf32_Shdr *section, guint32 address) {
  return address - section->sh_addr < section->sh_size;
}

static GArray *list_symbols(const ElfView *elf, const Elf32_Shdr *section) {
  GArray *spans = g_array_new(false, false, sizeof(Span));
  for (guint i = 1; i < elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(elf, i);
    if (symbol.section != section || symbol.type == STT_TLS || !*symbol.name ||
        !contains_address(section, symbol.address) || (!symbol.size && symbol.type != STT_FUNC))
      continue;
    Span span = {symbol.address, (guint64)symbol.address + symbol.size, rank_alias(&symbol), i};
    g_array_append_val(spans, span);
  }
  separate_spans(spans, true);
  return spans;
}

/* GNU ld lists a string section that it has merged away at the address of the next section. */
static GArray *list_inputs(const LinkMap *map, const ElfView *elf, const Elf32_Shdr *section) {
  GArray *spans = g_array_new(false, false, sizeof(Span));
  const char *name = elf_section_name(elf, section - elf->sections);
  for (guint i = 0; map && i < map->sections->len; i++) {
    const MapSection *input = &g_array_index(map->sections, MapSection, i);
    Span span = {input->address, (guint64)input->address + input->size, (int)i, i};
    if (g_str_equal(input->output_section, name) && contains_address(section, input->address))
      g_array_append_val(spans, span);
  }
  separate_spans(spans, false);
  return spans;
}

/* Returns the span at `address` or nullptr, and lowers `end` to where that answer changes. `cursor`
 * only moves forward. */
static const Span *advance_to(const GArray *spans, guint *cursor, guint64 address, guint64 *end) {
  const Span *all = (const Span *)spans->data;
  while (*cursor < spans->len && all[*cursor].end <= address) ++*cursor;
  if (*cursor == spans->len) return nullptr;
  const Span *span = &all[*cursor];
  *end = MIN(*end, span->start <= address ? span->end : span->start);
  return span->start <= address ? span : nullptr;
}

/* A function from assembly without a .size directive reaches to the next symbol or input section.
 */
static void extend_unsized_functions(GArray *symbols, const GArray *inputs, guint64 section_end) {
  guint cursor = 0;
  for (guint i = 0; i < symbols->len; i++) {
    Span *span = &g_array_index(symbols, Span, i);
    if (span->end > span->start) continue;
    span->end = i + 1 < symbols->len ? span[1].start : section_end;
    advance_to(inputs, &cursor, span->start, &span->end);
  }
}

static ExtentKind get_data_kind(const Extent *extent) {
  return !extent->in_flash ? EXTENT_ZEROED : extent->in_ram ? EXTENT_DATA : EXTENT_CONSTANT;
}

static void describe_symbol(Layout *layout, const GRegex *suffix, Extent *extent, guint index) {
  ElfSymbol symbol = elf_get_symbol(&layout->elf, index);
  g_autofree char *name = g_regex_replace_literal(suffix, symbol.name, -1, 0, "", 0, nullptr);
  extent->name = layout_intern(layout, name);
  extent->is_symbol = true;
  extent->symbol_value = layout->elf.symbols[index].st_value;
  extent->kind = symbol.type == STT_FUNC ? EXTENT_CODE : get_data_kind(extent);
}

static void describe_unnamed(Layout *layout, Extent *extent, const MapSection *input) {
  const char *section =
      input ? input->section
            : elf_section_name(&layout->elf, extent->section - layout->elf.sections);
  bool is_outside_inputs = layout->map && !input;
  bool is_whole = extent->size == (input ? input->size : extent->section->sh_size);
  g_autofree char *name = nullptr;
  extent->kind = get_data_kind(extent);
  if (is_outside_inputs ? extent->size <= PADDING_MAX
                        : !is_whole && extent->size <= ALIGNMENT_MAX) {
    extent->kind = EXTENT_PADDING;
    name = g_strdup("(padding)");
  } else if (is_outside_inputs ||
             (!extent->in_flash && patterns_match("*stack* *heap*", section))) {
    extent->kind = EXTENT_RESERVED;
    name = g_strdup_printf("(reserved in %s)", section);
  } else if (patterns_match(".rodata*.str*", section)) {
    name = g_strdup("(string literals)");
  } else if (patterns_match(".ARM.ex* .eh_frame*", section)) {
    name = g_strdup("(unwind tables)");
  } else {
    bool is_stripped_code = !layout->elf.symbol_count && elf_is_code(extent->section);
    if (input ? patterns_match(".text* .init .fini .glue* .v4_bx", section) : is_stripped_code)
      extent->kind = EXTENT_CODE;
    name = g_strdup_printf("(unnamed in %s)", section);
  }
  extent->name = layout_intern(layout, name);
}

static void add_section(Layout *layout, const GRegex *suffix, const Elf32_Shdr *section) {
  g_autoptr(GArray) symbols = list_symbols(&layout->elf, section);
  g_autoptr(GArray) inputs = list_inputs(layout->map, &layout->elf, section);
  guint64 section_end = (guint64)section->sh_addr + section->sh_size;
  extend_unsized_functions(symbols, inputs, section_end);
  Extent common = {.section = section,
                   .in_flash = elf_is_loaded(section),
                   .in_ram = elf_takes_ram(&layout->elf, section)};
  guint symbol_cursor = 0, input_cursor = 0;
  for (guint64 address = section->sh_addr, end; address < section_end; address = end) {
    guint64 input_end = end = section_end;
    const Span *symbol = advance_to(symbols, &symbol_cursor, address, &end);
    const Span *span = advance_to(inputs, &input_cursor, address, symbol ? &input_end : &end);
    const MapSection *input = layout->map && span
                                  ? &g_array_index(layout->map->sections, MapSection, span->index)
                                  : nullptr;
    Extent extent = common;
    extent.address = address;
    extent.size = end - address;
    extent.input = input ? layout_intern(layout, input->file) : nullptr;
    if (symbol)
      describe_symbol(layout, suffix, &extent, symbol->index);
    else
      describe_unnamed(layout, &extent, input);
    g_array_append_val(layout->extents, extent);
    layout->flash += extent.in_flash * (guint64)extent.size;
    layout->ram += extent.in_ram * (guint64)extent.size;
  }
}

static int compare_extents(const void *a, const void *b) {
  return COMPARE(((const Extent *)a)->address, ((const Extent *)b)->address);
}

/* The flash of a user's image includes the alignment between its sections. The layout of
 * phaseview's own link is arbitrary, so its gaps do not count. */
static void add_gaps(Layout *layout) {
  if (elf_find_section(&layout->elf, RECORD_SECTION)) return;
  g_autoptr(LinkReport) report = link_report_new(layout->file, "", "");
  Extent gaps = {.name = "(padding)",
                 .size = report->flash - layout->flash,
                 .kind = EXTENT_PADDING,
                 .in_flash = true};
  if (gaps.size) g_array_append_val(layout->extents, gaps);
  layout->flash = report->flash;
}

Layout *layout_new(const LinkedImage *image, const json_t *symbol_files, GError **error) {
  g_autoptr(GBytes) file = elf_convert_tables(image->elf);
  ElfView elf;
  if (!elf_read(&elf, file, error)) return nullptr;
  if (elf.header->e_type == ET_REL) {
    error_set(error, ERROR_FAILED, "it is an object file, not a linked image");
    return nullptr;
  }
  Layout *layout = g_new(Layout, 1);
  *layout = (Layout){.file = g_bytes_ref(file),
                     .elf = elf,
                     .is_big_endian = file != image->elf,
                     .extents = g_array_new(false, false, sizeof(Extent)),
                     .map = image->map ? link_map_parse(json_text_at(image->map, "text")) : nullptr,
                     .sources = json_object_get(image->map, "sources"),
                     .debug_info = debug_info_new(image->elf),
                     .strings = g_string_chunk_new(4096)};
  g_autoptr(GRegex) suffix =
      g_regex_new("(?<=.)(\\.(lto_priv|constprop|isra|part|cold|\\d+))+$", G_REGEX_RAW, 0, nullptr);
  for (guint i = 1; i < elf.section_count; i++)
    if (elf_is_loaded(&elf.sections[i]) || elf_takes_ram(&elf, &elf.sections[i]))
      add_section(layout, suffix, &elf.sections[i]);
  g_array_sort(layout->extents, compare_extents);
  layout->addressed_count = layout->extents->len;
  add_gaps(layout);
  layout_assign_owners(layout, symbol_files);
  return layout;
}

void layout_free(Layout *layout) {
  g_bytes_unref(layout->file);
  g_array_unref(layout->extents);
  link_map_free(layout->map);
  debug_info_free(layout->debug_info);
  g_string_chunk_free(layout->strings);
  g_free(layout);
}

static int compare_address_to_extent(const void *address, const void *element) {
  const Extent *extent = element;
  guint32 value = *(const guint32 *)address;
  return value < extent->address ? -1 : value - extent->address >= extent->size;
}

int layout_find_extent(const Layout *layout, guint32 address) {
  if (!layout->addressed_count) return -1;
  const Extent *first = layout_get_extent(layout, 0);
  const Extent *found =
      bsearch(&address, first, layout->addressed_count, sizeof *first, compare_address_to_extent);
  return found ? (int)(found - first) : -1;
}

static bool inputs_contain_functions(const LinkMap *map, const ElfView *elf,
                                     const Elf32_Shdr *section, guint *function_count) {
  g_autoptr(GArray) symbols = list_symbols(elf, section);
  g_autoptr(GArray) inputs = list_inputs(map, elf, section);
  guint64 section_end = (guint64)section->sh_addr + section->sh_size;
  if (inputs->len && g_array_index(inputs, Span, inputs->len - 1).end > section_end) return false;
  guint cursor = 0;
  FOR_ELEMENTS (Span, symbol, symbols) {
    if (elf_get_symbol(elf, symbol->index).type != STT_FUNC) continue;
    guint64 end = symbol->end;
    if (!advance_to(inputs, &cursor, symbol->start, &end) || end < symbol->end) return false;
    ++*function_count;
  }
  return true;
}

bool map_describes_image(const char *map_text, GBytes *file) {
  g_autoptr(LinkMap) map = link_map_parse(map_text);
  g_autoptr(GBytes) converted = elf_convert_tables(file);
  ElfView elf = elf_view(converted);
  guint function_count = 0;
  for (guint i = 1; i < elf.section_count; i++)
    if (elf_is_code(&elf.sections[i]) &&
        !inputs_contain_functions(map, &elf, &elf.sections[i], &function_count))
      return false;
  return function_count > 0;
}
