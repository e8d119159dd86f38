/* In both formats, a line's indentation tells an output section from the input sections under it.
 * A copy of the text is split in place. */
#include "engine/machine/link/link_map.h"

static void add_section(LinkMap *map, MapSection section) {
  if (section.output_section && section.size) g_array_append_val(map->sections, section);
}

/* A line holds the address, load address, size and alignment, and then "file:(section)". */
static void parse_lld_map(LinkMap *map, char *text) {
  enum { OUTPUT_INDENT = 1, INPUT_INDENT = 9 };
  MapSection section = {};
  for (char *line; (line = strsep(&text, "\n"));) {
    section.address = g_ascii_strtoull(line, &line, 16);
    g_ascii_strtoull(line, &line, 16);
    section.size = g_ascii_strtoull(line, &line, 16);
    section.alignment = (guint32)g_ascii_strtoull(line, &line, 10) ?: 1;
    gsize indent = strspn(line, " ");
    if (indent == OUTPUT_INDENT) section.output_section = line + indent;
    char *separator = indent == INPUT_INDENT ? g_strrstr(line, ":(") : nullptr;
    if (!separator || !g_str_has_suffix(separator, ")")) continue;
    *strrchr(separator, ')') = '\0';
    *(strstr(separator, "+0x") ?: separator) = '\0';
    *separator = '\0';
    section.file = line + indent;
    section.section = separator + 2;
    add_section(map, section);
  }
}

/* Reads two numbers of the form 0x..., and advances `text` past them. */
static bool parse_number_pair(char **text, guint64 numbers[static 2]) {
  for (guint i = 0; i < 2; i++) {
    if (!*text || !g_str_has_prefix(*text += strspn(*text, " "), "0x")) return false;
    numbers[i] = g_ascii_strtoull(*text, text, 16);
  }
  return true;
}

/* A line holds the name, origin and length. */
static void parse_gnu_regions(LinkMap *map, char *text) {
  for (char *line; (line = strsep(&text, "\n")) && *line != '*';) {
    guint64 numbers[2];
    strsep(&line, " ");
    if (parse_number_pair(&line, numbers))
      g_array_append_vals(map->regions, &(MapRegion){numbers[0], numbers[1]}, 1);
  }
}

/* A line holds the name, address, size and file. After a long name, it continues on the next. */
static void parse_gnu_sections(LinkMap *map, char *text) {
  const char *output_section = nullptr, *pending_name = nullptr;
  for (char *line; (line = strsep(&text, "\n"));) {
    if (*line && *line != ' ') {
      output_section = strsep(&line, " ");
      pending_name = nullptr;
      continue;
    }
    if (*line && line[1] != ' ') {
      line++;
      pending_name = strsep(&line, " ");
      if (!line) continue;
    }
    guint64 numbers[2];
    const char *name = g_steal_pointer(&pending_name);
    if (!name || *name == '*' || !parse_number_pair(&line, numbers) || *line != ' ') continue;
    add_section(map, (MapSection){output_section, line + 1, name, numbers[0], numbers[1], 1});
  }
}

/* An entry is the member, and then "referrer (symbol)", on the next line if the member is long. */
static void parse_gnu_inclusions(LinkMap *map, char *text) {
  if (!text) return;
  text += strcspn(text, "\n");
  text += strspn(text, "\n");
  for (char *line; (line = strsep(&text, "\n")) && *line;) {
    char *member_end = strstr(line, ") ");
    if (member_end) member_end[1] = '\0';
    char *reason = member_end ? member_end + 2 : strsep(&text, "\n");
    char *symbol = reason ? strstr(reason, " (") : nullptr;
    if (!symbol || !g_str_has_suffix(symbol, ")")) continue;
    *strrchr(symbol, ')') = '\0';
    *symbol = '\0';
    g_array_append_vals(map->inclusions, &(MapInclusion){line, g_strstrip(reason), symbol + 2}, 1);
  }
}

LinkMap *link_map_parse(const char *text) {
  LinkMap *map = g_new(LinkMap, 1);
  *map = (LinkMap){.inclusions = g_array_new(false, false, sizeof(MapInclusion)),
                   .sections = g_array_new(false, false, sizeof(MapSection)),
                   .regions = g_array_new(false, false, sizeof(MapRegion)),
                   .strings = g_strdup(text)};
  char *sections = strstr(map->strings, "\nLinker script and memory map");
  if (!sections) {
    parse_lld_map(map, map->strings);
    return map;
  }
  *sections = '\0';
  parse_gnu_regions(map, strstr(map->strings, "\nMemory Configuration"));
  parse_gnu_inclusions(map, strstr(map->strings, "Archive member included"));
  parse_gnu_sections(map, sections + 1);
  return map;
}

void link_map_free(LinkMap *map) {
  if (!map) return;
  g_array_unref(map->inclusions);
  g_array_unref(map->sections);
  g_array_unref(map->regions);
  g_free(map->strings);
  g_free(map);
}

json_t *link_map_make_record(const char *text, const Project *project) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  json_t *record = json_pack("{so s{}}", "text", json_string_nocheck(valid), "sources");
  for (guint i = 0; project && i < project->sources->len; i++) {
    const Source *source = project->sources->pdata[i];
    link_map_record_object(record, source->path, source->name);
  }
  return record;
}

void link_map_record_object(json_t *record, const char *file, const char *name) {
  json_object_set_new(json_object_get(record, "sources"), file, json_string(name));
}
