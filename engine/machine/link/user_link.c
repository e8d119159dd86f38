/* Runs the staged link, and attributes the image's sections to the sources. */
#include "engine/machine/link/user_link.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/elf/edit.h"
#include "engine/machine/link/link_map.h"
#include "engine/machine/link/link_report.h"
#include "engine/machine/link/user_staging.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"
#include "engine/project/module.h"

typedef struct UserSymbols {
  GHashTable *live_functions; /* "source index:function" -> whether it runs from RAM */
} UserSymbols;

/* One run of the user's link command. */
typedef struct {
  const Project *project;
  GBytes *const *objects;
  const LinkOverrides *overrides;
  StagedLink *staged;
  GBytes *elf;
  char *map;
  GBytes *lto_object;
} Relink;

static void relink_clear(Relink *relink) {
  staged_link_free(relink->staged);
  g_bytes_unref(relink->elf);
  g_free(relink->map);
  g_bytes_unref(relink->lto_object);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Relink, relink_clear)

static bool reports_only_overflow(const char *message) {
  return g_regex_match_simple("overflowed|will not fit|overlaps", message, 0, 0) &&
         !g_regex_match_simple("undefined (reference|symbol)|multiple definition|duplicate symbol",
                               message, 0, 0);
}

/* An image that is written despite errors counts if the options force the output. */
static LinkReport *run_link(Relink *relink, StagingOptions options, GError **error) {
  const LinkOverrides *overrides = relink->overrides;
  options.extra_flags = overrides->extra_flags;
  options.merged_source = overrides->lto_object ? -1 : overrides->lto_source;
  staged_link_free(relink->staged);
  relink->staged = user_link_stage_with(relink->project, relink->objects, &options, error);
  if (!relink->staged) return nullptr;
  g_autoptr(GBytes) usage = nullptr;
  if (!staged_link_run(relink->staged, overrides->environment, overrides->lto_object, &usage,
                       options.force_output ? nullptr : error) &&
      !options.force_output)
    return nullptr;
  g_free(relink->map);
  const char *map = relink->map = file_read_text(relink->staged->map_path, G_MAXINT, error);
  relink->elf = map ? file_read(relink->staged->output_path, error) : nullptr;
  g_autofree char *table = usage ? file_bytes_text(usage) : g_strdup("");
  return relink->elf ? link_report_new(relink->elf, map, table) : nullptr;
}

/* GNU ld can be told to write an image that overflows. lld cannot, so it gets a larger region. */
static LinkReport *link_overflowing_image(Relink *relink, const char *diagnostics) {
  g_auto(GStrv) groups =
      g_regex_split_simple("will not fit in region '(\\w+)': overflowed", diagnostics, 0, 0);
  const char *region = groups[1];
  LinkReport *report =
      run_link(relink, (StagingOptions){.force_output = true, .enlarged_region = region}, nullptr);
  if (report && region) report->capacity -= MIN(report->capacity, REGION_ENLARGEMENT);
  return report;
}

/* Returns the linker's diagnostics with the user's own file names. */
static char *remove_staging_directories(const char *diagnostics) {
  g_autoptr(GRegex) directory =
      g_regex_new("/[^\\s`'(]*/" STAGING_DIRECTORY "\\d+/", G_REGEX_RAW, 0, nullptr);
  return g_regex_replace_literal(directory, diagnostics, -1, 0, "", 0, nullptr);
}

/* Only a second link forces an output, as that would also let real errors pass. */
static LinkReport *link_image(Relink *relink, GError **error) {
  g_autoptr(GError) failure = nullptr;
  g_autoptr(LinkReport) report = run_link(relink, (StagingOptions){}, &failure);
  if (report) return g_steal_pointer(&report);
  if (reports_only_overflow(failure->message))
    report = link_overflowing_image(relink, failure->message);
  /* If the image fits in flash, it was RAM that overflowed. */
  if (report && report->capacity && report->flash > report->capacity)
    return g_steal_pointer(&report);
  g_autofree char *message = remove_staging_directories(failure->message);
  error_set(error, ERROR_FAILED, "your link command failed:\n%s", message);
  return nullptr;
}

static char *format_symbol_key(guint source, const char *name) {
  return g_strdup_printf("%u:%s", source, name);
}

static void record_functions(UserImage *image, const Project *project, guint source, GBytes *object,
                             GHashTable *sections) {
  g_autoptr(GArray) symbols = object_symbols(object);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    if (!symbol->function || !symbol->section) continue;
    g_autofree char *key = format_symbol_key(source, symbol->section);
    Placement *placement = g_hash_table_lookup(sections, key);
    if (!placement) continue;
    g_hash_table_insert(image->symbols->live_functions,
                        format_symbol_key(project_get_module_source(project, source), symbol->name),
                        GINT_TO_POINTER(placement->in_ram));
    placement->code = true;
  }
}

/* Returns the index of the source whose object the map calls `file`, or -1. */
static int find_source(const Relink *relink, const char *file) {
  void *index = nullptr;
  if (g_hash_table_lookup_extended(relink->staged->source_indexes, file, nullptr, &index))
    return GPOINTER_TO_INT(index);
  return g_str_equal(file, relink->staged->lto_object_path) ? relink->overrides->lto_source : -1;
}

static void attribute_sections(UserImage *image, const Relink *relink, const LinkReport *report) {
  g_autoptr(GHashTable) sections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  FOR_ELEMENTS (Placement, placement, report->placements) {
    int source = find_source(relink, placement->file);
    if (source >= 0)
      g_hash_table_insert(sections, format_symbol_key(source, placement->section), placement);
  }
  for (guint i = 0; i < relink->project->sources->len; i++)
    if (relink->objects[i])
      record_functions(image, relink->project, i, relink->objects[i], sections);
  if (relink->lto_object && relink->overrides->lto_source >= 0)
    record_functions(image, relink->project, relink->overrides->lto_source, relink->lto_object,
                     sections);
  FOR_ELEMENTS (Placement, placement, report->placements) {
    int source = find_source(relink, placement->file);
    if (source < 0 || g_str_has_prefix(placement->section, ".ARM.exidx")) continue;
    bool is_code = placement->code || g_str_has_prefix(placement->section, ".text");
    (is_code ? image->code
             : image->constants)[project_get_module_source(relink->project, source)] +=
        placement->size;
  }
}

/* Without any .rodata, it is unknown where a new table would lie. */
static bool is_all_in_ram(const LinkReport *report) {
  bool has_constants = false;
  FOR_ELEMENTS (Placement, placement, report->placements) {
    if (patterns_match(".text* .rodata*", placement->section) && !placement->in_ram) return false;
    has_constants |= g_str_has_prefix(placement->section, ".rodata");
  }
  return has_constants;
}

static json_t *make_map_record(const Relink *relink) {
  json_t *record = link_map_make_record(relink->map, relink->project);
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, relink->staged->source_indexes);
  for (void *file, *index; g_hash_table_iter_next(&iterator, &file, &index);) {
    const Source *source = relink->project->sources->pdata[GPOINTER_TO_UINT(index)];
    link_map_record_object(record, file, source->name);
  }
  return record;
}

UserImage *user_link_with(const Project *project, GBytes *const *objects,
                          const LinkOverrides *overrides, GError **error) {
  g_auto(Relink) relink = {project, objects, overrides};
  g_autoptr(LinkReport) report = link_image(&relink, error);
  if (!report) return nullptr;
  if (overrides->lto_object) {
    relink.lto_object = staged_link_read_lto_object(relink.staged, error);
    if (!relink.lto_object) return nullptr;
    *overrides->lto_object = g_bytes_ref(relink.lto_object);
    if (overrides->lto_assembly)
      *overrides->lto_assembly = lto_read_side_file(relink.staged->output_path, ".s");
    if (overrides->lto_call_graph)
      *overrides->lto_call_graph = lto_read_side_file(relink.staged->output_path, ".ci");
  }
  UserImage *image = g_atomic_rc_box_new(UserImage);
  *image = (UserImage){.elf = g_bytes_ref(relink.elf),
                       .map = make_map_record(&relink),
                       .flash = report->flash,
                       .capacity = report->capacity,
                       .code = g_new0(guint64, project->sources->len),
                       .constants = g_new0(guint64, project->sources->len),
                       .is_all_in_ram = is_all_in_ram(report),
                       .symbols = g_new(UserSymbols, 1)};
  image->symbols->live_functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  attribute_sections(image, &relink, report);
  return image;
}

UserImage *user_link(const Project *project, GBytes *const *objects, GError **error) {
  return user_link_with(project, objects, &(LinkOverrides){.lto_source = -1}, error);
}

StagedLink *user_link_stage(const Project *project, GBytes *const *objects,
                            const char *const *extra_flags, GError **error) {
  StagingOptions options = {.extra_flags = extra_flags, .merged_source = -1};
  return user_link_stage_with(project, objects, &options, error);
}

static void clear_image(void *data) {
  UserImage *image = data;
  g_bytes_unref(image->elf);
  json_decref(image->map);
  g_free(image->code);
  g_free(image->constants);
  g_hash_table_unref(image->symbols->live_functions);
  g_free(image->symbols);
}

UserImage *user_image_ref(UserImage *image) { return g_atomic_rc_box_acquire(image); }

void user_image_unref(UserImage *image) {
  if (image) g_atomic_rc_box_release_full(image, clear_image);
}

bool user_image_keeps(const UserImage *image, guint source, const char *function) {
  g_autofree char *key = format_symbol_key(source, function);
  return g_hash_table_contains(image->symbols->live_functions, key);
}

bool user_image_in_ram(const UserImage *image, guint source, const char *function) {
  g_autofree char *key = format_symbol_key(source, function);
  return g_hash_table_lookup(image->symbols->live_functions, key) != nullptr;
}

bool user_image_relink(UserImage *image, const Project *project, GBytes *const *objects,
                       GError **error) {
  g_autoptr(UserImage) plain = user_link(project, objects, error);
  if (!plain) return false;
  g_bytes_unref(image->elf);
  image->elf = g_bytes_ref(plain->elf);
  json_decref(image->map);
  image->map = json_incref(plain->map);
  image->flash = plain->flash;
  image->capacity = plain->capacity;
  return true;
}
