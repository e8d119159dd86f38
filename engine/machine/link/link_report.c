/* The ELF file says where each output section is stored and where it runs; the map says which
 * input sections it holds and how large the memories are. */
#include "engine/machine/link/link_report.h"

#include "engine/base/each.h"
#include "engine/elf/view.h"
#include "engine/machine/link/link_map.h"

typedef struct {
  const char *name;
  guint64 address, load_address, size;
  bool executable;
} OutputSection;

static int compare_load_addresses(const void *a, const void *b) {
  guint64 first = ((const OutputSection *)a)->load_address,
          second = ((const OutputSection *)b)->load_address;
  return (first > second) - (first < second);
}

/* The sections that take flash, in its order. */
static GArray *read_outputs(const ElfView *elf) {
  GArray *outputs = g_array_new(false, false, sizeof(OutputSection));
  for (guint i = 1; i < elf->section_count; i++) {
    const Elf32_Shdr *section = &elf->sections[i];
    if (!elf_is_loaded(section) || !section->sh_size) continue;
    OutputSection output = {elf_section_name(elf, i), section->sh_addr,
                            elf_get_load_address(elf, section), section->sh_size,
                            elf_is_code(section)};
    g_array_append_val(outputs, output);
  }
  g_array_sort(outputs, compare_load_addresses);
  return outputs;
}

/* Each match's groups, as an array of string vectors. */
static GPtrArray *find_matches(const char *pattern, const char *text) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
  for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr))
    g_ptr_array_add(found, g_match_info_fetch_all(match));
  return found;
}

static const OutputSection *find_output_section(const GArray *outputs, const char *name) {
  for (guint i = 0; i < outputs->len; i++)
    if (g_strcmp0(g_array_index(outputs, OutputSection, i).name, name) == 0)
      return &g_array_index(outputs, OutputSection, i);
  return nullptr;
}

static void read_placements(LinkReport *report, const GArray *outputs, const LinkMap *map) {
  FOR_ELEMENTS (MapSection, section, map->sections) {
    const OutputSection *output = find_output_section(outputs, section->output_section);
    if (!output) continue;
    Placement placement = {g_strdup(section->file), g_strdup(section->section), section->size,
                           output->address != output->load_address, false};
    g_array_append_val(report->placements, placement);
  }
}

/* The contiguous range of flash that holds the bulk of the code, and so grows and shrinks with it.
 */
typedef struct {
  guint64 start, end, code;
} FlashRange;

static FlashRange measure_flash(LinkReport *report, const GArray *outputs) {
  FlashRange largest = {0}, current = {0};
  for (guint i = 0; i < outputs->len; i++) {
    const OutputSection *output = &g_array_index(outputs, OutputSection, i);
    if (i == 0 || output->load_address > current.end + PADDING_MAX)
      current = (FlashRange){output->load_address, output->load_address, 0};
    report->flash += output->size + (MAX(output->load_address, current.end) - current.end);
    current.end = MAX(current.end, output->load_address + output->size);
    current.code += output->executable ? output->size : 0;
    if (current.code >= largest.code) largest = current;
  }
  return largest;
}

/* The address at which the range's memory ends, from GNU ld's map; 0 if it has no limit. */
static guint64 find_limit_in_map(const LinkMap *map, const FlashRange *range) {
  FOR_ELEMENTS (MapRegion, region, map->regions) {
    guint64 limit = region->origin + region->length;
    if (region->origin <= range->start && range->start < limit) return limit;
  }
  return 0;
}

static guint64 parse_size(const char *number, const char *unit) {
  static const char units[] = "BKMG";
  return g_ascii_strtoull(number, nullptr, 10) << (10 * (strchr(units, *unit) - units));
}

/* lld's map gives no memories, so we take the one whose use is nearest the range's length. */
static guint64 find_limit_in_usage(const char *usage, const FlashRange *range) {
  g_autoptr(GPtrArray) regions = find_matches(": +(\\d+) ([KMG]?B) +(\\d+) ([KMG]?B)", usage);
  guint64 limit = 0, least = G_MAXUINT64, length = range->end - range->start;
  for (guint i = 0; i < regions->len; i++) {
    char **group = regions->pdata[i];
    guint64 used = parse_size(group[1], group[2]);
    if (used < length || used - length >= least) continue;
    least = used - length;
    limit = range->start + parse_size(group[3], group[4]);
  }
  return limit;
}

/* The capacity is the flash that the image would take if its code grew until it met the end of
 * its memory, or the next thing stored there. */
static void measure_capacity(LinkReport *report, const GArray *outputs, const FlashRange *range,
                             guint64 limit) {
  for (guint i = 0; i < outputs->len; i++) {
    guint64 load_address = g_array_index(outputs, OutputSection, i).load_address;
    if (load_address > range->end) limit = MIN(limit, load_address);
  }
  if (limit) report->capacity = report->flash + limit - range->end;
}

static void clear_placement(void *data) {
  Placement *placement = data;
  g_free(placement->file);
  g_free(placement->section);
}

LinkReport *link_report_new(GBytes *elf, const char *map_text, const char *usage) {
  LinkReport *report = g_new0(LinkReport, 1);
  report->placements = g_array_new(false, false, sizeof(Placement));
  g_array_set_clear_func(report->placements, clear_placement);
  g_autoptr(GBytes) converted = elf_convert_tables(elf);
  ElfView view = elf_view(converted);
  g_autoptr(LinkMap) map = link_map_parse(map_text);
  g_autoptr(GArray) outputs = read_outputs(&view);
  read_placements(report, outputs, map);
  FlashRange range = measure_flash(report, outputs);
  guint64 limit = find_limit_in_map(map, &range);
  measure_capacity(report, outputs, &range, limit ? limit : find_limit_in_usage(usage, &range));
  return report;
}

void link_report_free(LinkReport *report) {
  if (!report) return;
  g_array_unref(report->placements);
  g_free(report);
}
