/* Reads a linked program. The record that our own link leaves tells the user's code from the
 * library's; in any other program, the user's functions are those that the libraries lack. */
#include "engine/machine/link/image.h"

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/machine/link/libraries.h"

static int compare_range_starts(gconstpointer a, gconstpointer b) {
  const Range *x = a, *y = b;
  return (x->start > y->start) - (x->start < y->start);
}

static Range range_to_section_end(const Elf32_Shdr *header, guint32 start, bool thumb) {
  return (Range){start, header->sh_addr + header->sh_size,
                 header->sh_offset + (start - header->sh_addr), thumb};
}

static bool is_in_code(const ElfSymbol *symbol) {
  return elf_is_code(symbol->section) &&
         symbol->address - symbol->section->sh_addr < symbol->section->sh_size;
}

/* The symbols $a and $t mark where ARM and Thumb code start. */
static GArray *read_code_ranges(const ElfView *elf) {
  g_autoptr(GArray) marks = g_array_new(false, false, sizeof(Range));
  for (guint i = 0; i < elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(elf, i);
    const char *name = symbol.name;
    if (name[0] != '$' || (name[1] != 'a' && name[1] != 't') || !is_in_code(&symbol)) continue;
    Range mark = range_to_section_end(symbol.section, symbol.address, name[1] == 't');
    g_array_append_val(marks, mark);
  }
  g_array_sort(marks, compare_range_starts);

  GArray *ranges = g_array_new(false, false, sizeof(Range));
  for (guint i = 0; i < marks->len; i++) {
    const Range *mark = &g_array_index(marks, Range, i);
    Range *last = ranges->len ? &g_array_index(ranges, Range, ranges->len - 1) : nullptr;
    if (last && last->end == mark->end && last->thumb == mark->thumb) continue;
    if (last) last->end = MIN(last->end, mark->start);
    g_array_append_val(ranges, *mark);
  }
  return ranges;
}

static void read_layout(Image *image, const ElfView *elf) {
  struct ImageCode *code = image->decoded;
  code->ranges = read_code_ranges(elf);
  code->architecture = elf_read_attributes(elf).architecture;
  code->flash_end = G_MAXUINT32;
  for (guint i = 1; i < elf->section_count; i++) {
    const Elf32_Shdr *header = &elf->sections[i];
    if (elf_is_loaded(header)) image->flash += header->sh_size;
    if (header->sh_flags & SHF_ALLOC && header->sh_flags & SHF_WRITE)
      code->flash_end = MIN(code->flash_end, header->sh_addr);
  }
}

static int compare_address_then_binding(gconstpointer a, gconstpointer b) {
  const ElfSymbol *x = a, *y = b;
  if (x->address != y->address) return x->address < y->address ? -1 : 1;
  return (y->binding == STB_GLOBAL) - (x->binding == STB_GLOBAL);
}

/* Each function once, by address. */
static GArray *read_functions(const ElfView *elf) {
  GArray *symbols = g_array_new(false, false, sizeof(ElfSymbol));
  for (guint i = 0; i < elf->symbol_count; i++) {
    ElfSymbol symbol = elf_get_symbol(elf, i);
    if (symbol.type == STT_FUNC && symbol.size && is_in_code(&symbol))
      g_array_append_val(symbols, symbol);
  }
  g_array_sort(symbols, compare_address_then_binding);
  ElfSymbol *all = (ElfSymbol *)symbols->data;
  guint kept = 0;
  for (guint i = 0; i < symbols->len; i++)
    if (kept == 0 || all[i].address - all[kept - 1].address >= all[kept - 1].size)
      all[kept++] = all[i];
  return g_array_set_size(symbols, kept);
}

/* Outlined code serves many functions, so its time goes to the caller, like a library's. */
static void add_function(Image *image, const ElfSymbol *symbol, guint source) {
  if (g_str_has_prefix(symbol->name, OUTLINED_PREFIX)) return;
  ImageFunction function = {g_utf8_make_valid(symbol->name, -1), source, symbol->address,
                            symbol->size};
  Range range = {.start = symbol->address, .end = symbol->address + symbol->size};
  g_array_append_val(image->functions, function);
  g_array_append_val(image->decoded->functions, range);
}

static void set_source_count(Image *image, gsize count) {
  image->sources = g_new0(char *, count + 1);
  image->code = g_new0(guint64, count);
  image->constants = g_new0(guint64, count);
}

static guint32 get_part_field(const json_t *part, gsize index) {
  return json_integer_value(json_array_get(part, index));
}

static void attribute_by_record(Image *image, const GArray *symbols, const json_t *record) {
  const json_t *names = json_object_get(record, "sources");
  set_source_count(image, json_array_size(names));
  size_t i;
  const json_t *item;
  json_array_foreach(names, i, item) image->sources[i] = g_strdup(json_text(item));

  guint next = 0;
  guint64 total = 0;
  json_array_foreach(json_object_get(record, "parts"), i, item) {
    guint32 source = get_part_field(item, 0), start = get_part_field(item, 1),
            size = get_part_field(item, 2);
    if (source >= json_array_size(names)) continue;
    (get_part_field(item, 3) ? image->code : image->constants)[source] += size;
    total += size;
    for (; next < symbols->len; next++) {
      const ElfSymbol *symbol = &g_array_index(symbols, ElfSymbol, next);
      if (symbol->address >= (guint64)start + size) break;
      if (symbol->address >= start) add_function(image, symbol, source);
    }
  }
  image->bytes = total - MIN(total, (guint64)json_integer_at(record, "own_constants"));
}

static bool is_veneer(const char *name) {
  return g_str_has_prefix(name, "__") &&
         (strstr(name, "Thunk_") || g_str_has_suffix(name, "_veneer") ||
          g_str_has_suffix(name, "_from_thumb") || g_str_has_suffix(name, "_from_arm"));
}

static bool attribute_by_libraries(Image *image, const GArray *symbols, const ElfView *elf,
                                   GError **error) {
  Attributes attributes = elf_read_attributes(elf);
  g_autoptr(Libraries) libraries = libraries_find(attributes.microcontroller, attributes, error);
  if (!libraries) return false;
  g_autoptr(GHashTable) known = libraries_functions(libraries);
  set_source_count(image, 1);
  image->sources[0] = g_strdup("");
  for (guint i = 0; i < symbols->len; i++) {
    const ElfSymbol *symbol = &g_array_index(symbols, ElfSymbol, i);
    if (libraries_hold(known, symbol) || is_veneer(symbol->name)) continue;
    add_function(image, symbol, 0);
    image->code[0] += symbol->size;
  }
  image->bytes = image->code[0];
  return true;
}

/* The shipped CPU that the code was compiled for, else the nearest by architecture. */
static char *choose_cpu(const ElfView *elf, const json_t *record) {
  Attributes code = elf_read_attributes(elf);
  g_auto(GStrv) names = cpu_names();
  const char *named[] = {json_text_at(record, "cpu"), code.cpu};
  for (guint i = 0; i < G_N_ELEMENTS(named); i++)
    if (g_strv_contains((const char *const *)names, named[i])) return g_strdup(named[i]);
  if (!code.microcontroller)
    return g_strdup(code.architecture && code.architecture < 6 ? "xscale" : "cortex-a7");
  if (code.architecture == ARCHITECTURE_V7) return g_strdup("cortex-m3");
  if (code.architecture < ARCHITECTURE_V7EM) return g_strdup("cortex-m0");
  if (code.architecture == ARCHITECTURE_V8M_BASE) return g_strdup("cortex-m23");
  if (code.architecture == ARCHITECTURE_V81M_MAIN) return g_strdup("cortex-m55");
  if (code.architecture > ARCHITECTURE_V7EM) return g_strdup("cortex-m33");
  return g_strdup(code.has_fpu && !code.single_precision ? "cortex-m7" : "cortex-m4");
}

static bool check_runnable(const ElfView *elf, const Image *image, GError **error) {
  if (elf->header->e_type == ET_REL)
    return error_set(error, ERROR_FAILED, "this is an object file; link it into a program");
  if (elf->header->e_type != ET_EXEC || elf_find_section(elf, ".interp"))
    return error_set(error, ERROR_FAILED, "the program is linked dynamically; link it -static");
  if (image->decoded->ranges->len == 0)
    return error_set(error, ERROR_FAILED,
                     "the program is stripped, and its symbols are needed to find its code");
  return true;
}

static void clear_function(gpointer function) { g_free(((ImageFunction *)function)->name); }

static Image *image_new(GBytes *elf) {
  Image *image = g_new0(Image, 1);
  image->elf = g_bytes_ref(elf);
  image->functions = g_array_new(false, false, sizeof(ImageFunction));
  g_array_set_clear_func(image->functions, clear_function);
  image->decoded = g_new0(struct ImageCode, 1);
  image->decoded->functions = g_array_new(false, false, sizeof(Range));
  return image;
}

static json_t *read_record(const ElfView *elf) {
  const Elf32_Shdr *section = elf_find_section(elf, RECORD_SECTION);
  if (!section || !elf_has_contents(section)) return nullptr;
  return json_loadb((const char *)elf->data + section->sh_offset, section->sh_size, 0, nullptr);
}

Image *image_read(GBytes *file, GError **error) {
  ElfView view, *elf = &view;
  if (!elf_read(elf, file, error)) return nullptr;
  g_autoptr(Image) image = image_new(file);
  read_layout(image, elf);
  if (!check_runnable(elf, image, error)) return nullptr;

  g_autoptr(GArray) symbols = read_functions(elf);
  if (MAX(symbols->len, image->decoded->ranges->len) > TRACE_RANGES_MAX) {
    error_set(error, ERROR_FAILED, "the program has more than %d functions", TRACE_RANGES_MAX);
    return nullptr;
  }
  g_autoptr(json_t) record = read_record(elf);
  image->cpu = choose_cpu(elf, record);
  if (record)
    attribute_by_record(image, symbols, record);
  else if (!attribute_by_libraries(image, symbols, elf, error))
    return nullptr;
  return g_steal_pointer(&image);
}

Image *image_copy(const Image *image) {
  g_autoptr(GBytes) elf =
      g_bytes_new(g_bytes_get_data(image->elf, nullptr), g_bytes_get_size(image->elf));
  Image *copy = image_new(elf);
  const GArray *ranges = image->decoded->functions;
  g_array_append_vals(copy->decoded->functions, ranges->data, ranges->len);
  copy->decoded->ranges = g_array_ref(image->decoded->ranges);
  copy->decoded->flash_end = image->decoded->flash_end;
  for (guint i = 0; i < image->functions->len; i++) {
    ImageFunction function = g_array_index(image->functions, ImageFunction, i);
    function.name = g_strdup(function.name);
    g_array_append_val(copy->functions, function);
  }
  return copy;
}

guint8 *image_code_bytes(Image *copy, guint32 address) {
  const Range *range = image_code_at(copy, address);
  guint8 *elf = (guint8 *)g_bytes_get_data(copy->elf, nullptr);
  return range ? elf + range->offset + (address - range->start) : nullptr;
}

void image_resize_function(Image *copy, guint function, guint32 bytes) {
  Range *range = &g_array_index(copy->decoded->functions, Range, function);
  range->end = range->start + bytes;
  g_array_index(copy->functions, ImageFunction, function).bytes = bytes;
}

void image_free(Image *image) {
  if (!image) return;
  g_bytes_unref(image->elf);
  json_decref(image->map);
  g_array_unref(image->functions);
  g_free(image->code);
  g_free(image->constants);
  g_free(image->cpu);
  g_strfreev(image->sources);
  g_array_unref(image->decoded->ranges);
  g_array_unref(image->decoded->functions);
  g_free(image->decoded);
  g_free(image);
}
