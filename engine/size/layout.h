/* A linked image as a partition: every byte of its flash and RAM lies in exactly one extent. */
#pragma once

#include "engine/base/json.h"
#include "engine/elf/view.h"
#include "engine/machine/link/link_map.h"
#include "engine/size/debug_info.h"

typedef struct {
  GBytes *elf;
  json_t *map; /* from link_map_make_record, or nullptr */
} LinkedImage;

void linked_image_clear(LinkedImage *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LinkedImage, linked_image_clear)

typedef enum : guint8 {
  EXTENT_CODE,
  EXTENT_CONSTANT,
  EXTENT_DATA,
  EXTENT_ZEROED,
  EXTENT_RESERVED,
  EXTENT_PADDING,
  EXTENT_KINDS,
} ExtentKind;

/* Its strings are valid UTF-8, and belong to the layout. */
typedef struct {
  const char *name;          /* a symbol without clone suffixes, or a description in parentheses */
  const char *file;          /* a source, an object, a library's member, or a description */
  const char *library;       /* nullptr for the user's code */
  const char *input;         /* the file as the map names it, or nullptr */
  const Elf32_Shdr *section; /* nullptr for a gap between sections */
  guint32 address, size;     /* where it runs */
  guint32 symbol_value;      /* with the Thumb bit */
  ExtentKind kind;
  bool is_symbol, in_flash, in_ram;
} Extent;

typedef struct {
  GBytes *file;
  ElfView elf;
  bool is_big_endian;
  GArray *extents;       /* Extent, by address; the gaps between sections come last */
  guint addressed_count; /* of the extents before those gaps */
  guint64 flash, ram;
  LinkMap *map;          /* or nullptr */
  const json_t *sources; /* the map record's, or nullptr */
  DebugInfo *debug_info;
  GStringChunk *strings;
} Layout;

/* `image` must outlive the result. `symbol_files` maps symbols to their sources, for code whose
 * file the map does not give; it may be nullptr. */
[[nodiscard]] Layout *layout_new(const LinkedImage *image, const json_t *symbol_files,
                                 GError **error);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* Returns the index of the extent that holds `address`, or -1. */
int layout_find_extent(const Layout *layout, guint32 address);

static inline Extent *layout_get_extent(const Layout *layout, guint index) {
  return &g_array_index(layout->extents, Extent, index);
}

/* A copy of `text` as valid UTF-8, which lasts as long as the layout. */
const char *layout_intern(Layout *layout, const char *text);

/* Whether `map_text` can be the map of `file`: each function lies within one of its input sections.
 */
bool map_describes_image(const char *map_text, GBytes *file);
