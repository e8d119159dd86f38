/* The map names the object of each extent. It cannot under LTO, where one object has the code of
 * many sources; there, and without a map, the debug information names each symbol's source. */
#include "engine/size/owners.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/project/command.h"

const char *layout_get_input_name(const Layout *layout, const char *input) {
  return json_string_value(json_object_get(layout->sources, input)) ?: input;
}

static bool is_archive_member(const char *input) { return patterns_match("*?(*?)", input); }

bool layout_is_library_input(const Layout *layout, const char *input) {
  return !json_object_get(layout->sources, input) &&
         (is_archive_member(input) ||
          patterns_match("/*/lib*/*crt*.o */phaseview-start.o */phaseview-scratch-*-harness.o",
                         input));
}

static bool is_lto_input(const Layout *layout, const char *input) {
  return patterns_match("(lto) *.lto.o *.ltrans*.o *.lto.*.o *lto.tmp",
                        layout_get_input_name(layout, input));
}

static const char *intern_base_name(Layout *layout, const char *path) {
  g_autofree char *name = g_path_get_basename(path);
  return layout_intern(layout, name);
}

static void assign_library_input(Layout *layout, Extent *extent) {
  if (!is_archive_member(extent->input)) {
    extent->library = "(start-up files)";
    extent->file = intern_base_name(layout, extent->input);
    return;
  }
  g_autofree char *archive = g_strndup(extent->input, strlen(extent->input) - 1);
  char *member = strrchr(archive, '(');
  *member++ = '\0';
  extent->library = intern_base_name(layout, archive);
  extent->file = layout_intern(layout, member);
}

/* The toolchain's libraries, by the paths of their sources. */
static const char *find_library_of_source(const char *path) {
  static const struct {
    const char *patterns, *library;
  } libraries[] = {{"*/newlib/libm/*", "libm.a"},
                   {"*/newlib/* */picolibc*/* */libgloss/*", "libc.a"},
                   {"*/libgcc/*", "libgcc.a"},
                   {"*/libstdc++*/*", "libstdc++.a"}};
  for (guint i = 0; i < G_N_ELEMENTS(libraries); i++)
    if (patterns_match(libraries[i].patterns, path)) return libraries[i].library;
  return nullptr;
}

/* As the project names the source; else relative to the current directory, if it lies below it. */
static const char *get_source_name(Layout *layout, const char *path) {
  if (json_object_get(layout->sources, path)) return layout_get_input_name(layout, path);
  g_autofree char *directory = g_get_current_dir();
  g_autofree char *relative = path_relative(path, directory);
  return layout_intern(layout, g_str_has_prefix(relative, "../") ? path : relative);
}

static const char *find_source(const Layout *layout, const Extent *extent) {
  return extent->is_symbol
             ? debug_info_find_source(layout->debug_info, extent->name, extent->address)
             : nullptr;
}

static void assign_by_symbol(Layout *layout, Extent *extent, const json_t *symbol_files) {
  const char *file = json_string_value(json_object_get(symbol_files, extent->name));
  const char *path = find_source(layout, extent);
  extent->library = path && !layout->map ? find_library_of_source(path) : nullptr;
  if (extent->library)
    extent->file = intern_base_name(layout, path);
  else if (file)
    extent->file = layout_intern(layout, file);
  else if (path)
    extent->file = get_source_name(layout, path);
  else
    extent->file = layout->map ? "(LTO, no file)" : "(unknown file)";
}

/* An object -> the name of its source, where the debug information gives it. */
static GHashTable *find_object_sources(Layout *layout) {
  GHashTable *sources = g_hash_table_new(g_str_hash, g_str_equal);
  FOR_ELEMENTS (Extent, extent, layout->extents) {
    if (!extent->input || json_object_get(layout->sources, extent->input) ||
        g_hash_table_contains(sources, extent->input))
      continue;
    const char *path = find_source(layout, extent);
    if (path)
      g_hash_table_insert(sources, (char *)extent->input, (char *)get_source_name(layout, path));
  }
  return sources;
}

void layout_assign_owners(Layout *layout, const json_t *symbol_files) {
  g_autoptr(GHashTable) object_sources = find_object_sources(layout);
  FOR_ELEMENTS (Extent, extent, layout->extents) {
    const char *input = extent->input;
    if (!input && extent->kind == EXTENT_PADDING)
      extent->file = "(padding)";
    else if (!layout->map || (input && is_lto_input(layout, input)))
      assign_by_symbol(layout, extent, symbol_files);
    else if (!input || g_str_equal(input, "linker stubs") || g_str_equal(input, "<internal>"))
      extent->file = "(linker)";
    else if (layout_is_library_input(layout, input))
      assign_library_input(layout, extent);
    else
      extent->file =
          g_hash_table_lookup(object_sources, input) ?: layout_get_input_name(layout, input);
  }
}
