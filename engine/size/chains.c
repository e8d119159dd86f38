/* A shortest-path search from all of the user's code. The costs rank the evidence: a call is
 * certain, a word that equals an address is likely, and the rest serves where neither is found. */
#include "engine/size/chains.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/elf/demangle.h"
#include "engine/size/owners.h"
#include "engine/size/references.h"

enum : guint {
  COST_CALL = 1,
  COST_LIBRARY_ADDRESS = 2,
  COST_USER_ADDRESS = 1000,
  COST_ENTRY_POINT = 5000,
  COST_SAME_MEMBER = 10000, /* the linker takes a member, or a section, as a whole */
  COST_MAP_INCLUSION = 100000,
  COST_UNREACHED = G_MAXINT,
};

enum { FORMAT_LENGTH_MAX = 200 };

typedef struct {
  guint cost;
  int previous;       /* an extent's index, or -1 */
  guint32 site;       /* of the reference in `previous` */
  const char *origin; /* without `previous`: what needs this library extent */
  guint member;       /* the index of the first extent of its member */
  guint nearest;      /* in that first extent: the member's extent of the lowest cost */
} Node;

struct Chains {
  Layout *layout;
  GArray *references;
  Node *nodes; /* parallel to the extents */
};

static const Extent *get_extent(const Chains *chains, guint index) {
  return layout_get_extent(chains->layout, index);
}

/* The linker's veneers, and code of unknown origin, only pass calls on. */
static bool is_user_code(const Extent *extent) {
  return !extent->library && extent->kind != EXTENT_PADDING &&
         !g_str_equal(extent->file, "(linker)") && !g_str_equal(extent->file, "(unknown file)");
}

static void initialize_nodes(Chains *chains) {
  g_autoptr(GHashTable) members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  for (guint i = 0; i < chains->layout->extents->len; i++) {
    const Extent *extent = get_extent(chains, i);
    char *key = g_strjoin("\n", extent->file, extent->library, nullptr);
    void *first = nullptr;
    if (!g_hash_table_lookup_extended(members, key, nullptr, &first)) first = GUINT_TO_POINTER(i);
    g_hash_table_insert(members, key, first);
    chains->nodes[i] = (Node){is_user_code(extent) ? 0 : COST_UNREACHED, -1,
                              .member = GPOINTER_TO_UINT(first), .nearest = i};
  }
}

static void add_root(Chains *chains, int index, guint cost, const char *origin) {
  if (index < 0 || chains->nodes[index].cost <= cost) return;
  chains->nodes[index].cost = cost;
  chains->nodes[index].origin = layout_intern(chains->layout, origin);
}

/* Prefers the symbol itself, which --gc-sections may have removed. */
static int find_included_extent(const Chains *chains, const MapInclusion *inclusion) {
  int found = -1;
  for (guint i = 0; i < chains->layout->extents->len; i++) {
    const Extent *extent = get_extent(chains, i);
    if (!g_strcmp0(extent->input, inclusion->member) &&
        (found < 0 || g_str_equal(extent->name, inclusion->symbol)))
      found = (int)i;
  }
  return found;
}

/* Some references leave no trace in the image, such as -u or an unwind table's personality. */
static void add_roots(Chains *chains) {
  const Layout *layout = chains->layout;
  add_root(chains, layout_find_extent(layout, layout->elf.header->e_entry & ~1U), COST_ENTRY_POINT,
           "(entry point)");
  if (!layout->map) return;
  FOR_ELEMENTS (MapInclusion, inclusion, layout->map->inclusions) {
    if (layout_is_library_input(layout, inclusion->referrer)) continue;
    add_root(chains, find_included_extent(chains, inclusion), COST_MAP_INCLUSION,
             *inclusion->referrer ? layout_get_input_name(layout, inclusion->referrer)
                                  : "(link command)");
  }
}

static bool relax_edge(Chains *chains, guint from, guint to, guint cost, guint32 site) {
  Node *target = &chains->nodes[to];
  if (chains->nodes[from].cost + cost >= target->cost) return false;
  target->cost = chains->nodes[from].cost + cost;
  target->previous = (int)from;
  target->site = site;
  return true;
}

static bool relax_references(Chains *chains) {
  bool changed = false;
  FOR_ELEMENTS (Reference, reference, chains->references) {
    guint cost = reference->is_call                             ? COST_CALL
                 : get_extent(chains, reference->from)->library ? COST_LIBRARY_ADDRESS
                                                                : COST_USER_ADDRESS;
    changed |= relax_edge(chains, reference->from, reference->to, cost, reference->site);
  }
  return changed;
}

static bool relax_members(Chains *chains) {
  Node *nodes = chains->nodes;
  guint count = chains->layout->extents->len;
  for (guint i = 0; i < count; i++) {
    guint *nearest = &nodes[nodes[i].member].nearest;
    if (nodes[i].cost < nodes[*nearest].cost) *nearest = i;
  }
  bool changed = false;
  for (guint i = 0; i < count; i++)
    if (get_extent(chains, i)->library)
      changed |= relax_edge(chains, nodes[nodes[i].member].nearest, i, COST_SAME_MEMBER, 0);
  return changed;
}

Chains *chains_new(Layout *layout) {
  Chains *chains = g_new(Chains, 1);
  *chains = (Chains){layout, references_read(layout), g_new(Node, layout->extents->len)};
  initialize_nodes(chains);
  add_roots(chains);
  for (bool changed = true; changed;) {
    changed = relax_references(chains);
    changed |= relax_members(chains);
  }
  return chains;
}

void chains_free(Chains *chains) {
  g_array_unref(chains->references);
  g_free(chains->nodes);
  g_free(chains);
}

int chains_get_entry(const Chains *chains, guint index) {
  if (chains->nodes[index].cost == COST_UNREACHED) return -1;
  int entry = (int)index;
  for (int i = entry; i >= 0; i = chains->nodes[i].previous)
    if (get_extent(chains, i)->library) entry = i;
  return entry;
}

static json_t *describe_site(const Chains *chains, guint index, guint32 site) {
  const Extent *extent = get_extent(chains, index);
  const char *name = demangle_symbol(extent->name);
  if (!is_user_code(extent)) return json_string(name);
  g_autofree char *location =
      extent->kind == EXTENT_CODE
          ? debug_info_format_location(chains->layout->debug_info, extent->address, site)
          : nullptr;
  return *extent->file == '(' && !location
             ? json_string(name)
             : json_sprintf("%s at %s", name, location ?: extent->file);
}

static json_t *describe_chain(const Chains *chains, guint index) {
  json_t *names = json_array();
  if (chains->nodes[index].cost == COST_UNREACHED) return names;
  guint32 site = 0;
  for (int i = (int)index; i >= 0; i = chains->nodes[i].previous) {
    const Node *node = &chains->nodes[i];
    json_array_insert_new(names, 0, describe_site(chains, i, site));
    if (node->previous < 0 && node->origin)
      json_array_insert_new(names, 0, json_string(node->origin));
    site = node->site;
  }
  return names;
}

json_t *chains_describe_member(const Chains *chains, guint index) {
  return describe_chain(chains, chains->nodes[chains->nodes[index].member].nearest);
}

json_t *chains_list_callers(const Chains *chains, guint index) {
  json_t *callers = json_array();
  const Node *node = &chains->nodes[index];
  bool is_called = node->cost < COST_USER_ADDRESS;
  int last = -1;
  FOR_ELEMENTS (Reference, reference, chains->references) {
    if (reference->to != index || (int)reference->from == last ||
        (is_called && !reference->is_call) || !is_user_code(get_extent(chains, reference->from)))
      continue;
    json_array_append_new(callers, describe_site(chains, reference->from, reference->site));
    last = (int)reference->from;
  }
  if (last >= 0) return callers;
  json_decref(callers);
  callers = describe_chain(chains, index);
  while (json_array_size(callers) > 1) json_array_remove(callers, 1);
  return callers;
}

/* The string at `address` in `extent`, or nullptr if none starts there. */
static const char *read_string(const Chains *chains, const Extent *extent, guint32 address) {
  if (!extent->section || !extent->in_flash || extent->kind == EXTENT_CODE) return nullptr;
  guint32 offset = address - extent->section->sh_addr;
  const char *text = (const char *)chains->layout->elf.data + extent->section->sh_offset + offset;
  gsize limit = MIN(extent->section->sh_size - offset, FORMAT_LENGTH_MAX);
  return strnlen(text, limit) < limit && g_utf8_validate(text, -1, nullptr) ? text : nullptr;
}

static void add_if_float_format(json_t *formats, const GRegex *conversion, const char *owner,
                                const char *text) {
  if (text && g_regex_match(conversion, text, 0, nullptr))
    json_array_append_new(formats, json_pack("{ss ss}", "function", owner, "text", text));
}

/* Position-independent code holds no addresses, so its strings are found by file. */
static void add_unreferenced_formats(const Chains *chains, const GRegex *conversion,
                                     json_t *formats) {
  FOR_ELEMENTS (Extent, extent, chains->layout->extents) {
    if (!is_user_code(extent) || !patterns_match("(string* (unnamed?in?.rodata*", extent->name))
      continue;
    for (guint64 offset = 0; offset < extent->size;) {
      const char *text = read_string(chains, extent, extent->address + offset);
      add_if_float_format(formats, conversion, extent->file, text);
      offset += strlen(text ?: "") + 1;
    }
  }
}

json_t *chains_list_float_formats(const Chains *chains) {
  g_autoptr(GRegex) conversion =
      g_regex_new("(?<!%)(%%)*%[-+#0-9.*]*[lL]?[aefgAEFG]", 0, 0, nullptr);
  json_t *formats = json_array();
  FOR_ELEMENTS (Reference, reference, chains->references) {
    const Extent *from = get_extent(chains, reference->from);
    if (is_user_code(from))
      add_if_float_format(
          formats, conversion, demangle_symbol(from->name),
          read_string(chains, get_extent(chains, reference->to), reference->target));
  }
  if (!json_array_size(formats)) add_unreferenced_formats(chains, conversion, formats);
  return formats;
}
