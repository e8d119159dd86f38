#include "engine/compiler/llvm/lto/merge.h"

#include "engine/base/each.h"
#include "engine/base/text.h"
#include "engine/compiler/llvm/protocol.h"
#include "engine/project/source.h"
#include "engine/recipe/level.h"

/* Flags that decide the ABI or the object's layout, and are not attributes of single functions. */
#define TARGET_FLAGS                                                                               \
  "--target=* -m* -f*pi[ce] -f*PI[CE] -f*short-enums -f*short-wchar -f*exceptions "                \
  "-f*unwind-tables -f*semantic-interposition -f*emulated-tls"

char *lto_format_target(const Source *source) {
  GString *text = g_string_new(nullptr);
  g_string_printf(text, "%d%d%d%d", source->function_sections, source->data_sections,
                  source->external_compiler, source->details->bare_metal);
  for (char **flag = source->flags; *flag; flag++)
    if (patterns_match(TARGET_FLAGS, *flag) && !patterns_match("-mno-implicit-float", *flag))
      g_string_append_printf(text, " %s", *flag);
  return g_string_free(text, false);
}

const char *lto_get_macro_level(const RecipeFile *entry) {
  if (entry->plan) return plan_source_level(entry->plan->options);
  return plan_source_level(level_is_for_size(entry->baseline.level) ? PLAN_SOURCE_SMALL
                                                                    : PLAN_SOURCE_FAST);
}

static GVariant *describe_units(const GArray *units) {
  GVariantBuilder builder = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" LTO_UNIT_TYPE));
  FOR_ELEMENTS (LtoUnit, unit, units) {
    g_variant_builder_add(&builder, "(^ay@ay)", unit->name, protocol_bytes(unit->bitcode));
  }
  return g_variant_builder_end(&builder);
}

/* CPU time, far above what sound passes need for an input of that size. */
static guint get_timeout_seconds(const GArray *units) {
  gsize bytes = 0;
  FOR_ELEMENTS (LtoUnit, unit, units) bytes += g_bytes_get_size(unit->bitcode);
  return 30 + (bytes / 5000);
}

/* The linker redirects only the references that come from another object. */
static void add_wrapped_symbols(const char *text, GStrvBuilder *symbols) {
  g_autoptr(GRegex) option =
      g_regex_new("-wrap(?:[=, ]|-Xlinker|-Wl)+([\\w.$]+)", G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  for (g_regex_match(option, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr)) {
    g_autofree char *symbol = g_match_info_fetch(match, 1);
    g_strv_builder_add(symbols, symbol);
  }
}

static GStrv list_placed_symbols(const LinkLine *line, const char *extra_arguments) {
  g_autoptr(GStrvBuilder) symbols = g_strv_builder_new();
  add_wrapped_symbols(extra_arguments, symbols);
  if (line) {
    g_auto(GStrv) patterns = link_line_list_placed_symbols(line);
    g_strv_builder_addv(symbols, (const char **)patterns);
    g_autofree char *arguments = link_line_format_arguments(line);
    add_wrapped_symbols(arguments, symbols);
  }
  return g_strv_builder_end(symbols);
}

static const char *find_commonest_target(const GArray *units) {
  const char *commonest = nullptr;
  guint highest_count = 0;
  FOR_ELEMENTS (LtoUnit, unit, units) {
    guint count = 0;
    FOR_ELEMENTS (LtoUnit, other, units) count += g_str_equal(unit->target, other->target);
    if (count > highest_count) commonest = unit->target, highest_count = count;
  }
  return commonest;
}

GStrv lto_find_obstacles(const GArray *units, const LinkLine *line, const char *extra_arguments,
                         GError **error) {
  g_auto(GStrv) placed_symbols = list_placed_symbols(line, extra_arguments);
  g_autoptr(GVariant) reply =
      worker_ask(worker_get(), REQUEST_OBSTACLES, get_timeout_seconds(units),
                 g_variant_new(OBSTACLES_REQUEST, describe_units(units), placed_symbols), error);
  if (!reply) return nullptr;
  GStrv obstacles = g_variant_dup_bytestring_array(reply, nullptr);
  const char *target = find_commonest_target(units);
  for (guint i = 0; i < units->len; i++) {
    if (g_str_equal(g_array_index(units, LtoUnit, i).target, target)) continue;
    g_free(obstacles[i]);
    obstacles[i] = g_strdup("its target or ABI flags differ from those of most files");
  }
  return obstacles;
}

MergedModule *lto_merge(const GArray *units, GStrv external_symbols, const char *level,
                        GError **error) {
  GVariant *request =
      g_variant_new(MERGE_REQUEST, describe_units(units), (gboolean)(external_symbols != nullptr),
                    external_symbols ?: (char *[]){nullptr}, level);
  g_autoptr(GVariant) reply =
      worker_ask(worker_get(), REQUEST_MERGE, get_timeout_seconds(units), request, error);
  if (!reply) return nullptr;
  g_autoptr(GVariant) bitcode = nullptr;
  g_autoptr(GVariant) owners = nullptr;
  g_variant_get(reply, MERGE_REPLY, &bitcode, &owners);
  MergedModule merged = {g_bytes_new(g_variant_get_data(bitcode), g_variant_get_size(bitcode)),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
  for (gsize i = 0; i < g_variant_n_children(owners); i++) {
    char *name = nullptr;
    guint index = 0;
    g_variant_get_child(owners, i, "(^ayu)", &name, &index);
    g_hash_table_insert(merged.owners, name, GUINT_TO_POINTER(index));
  }
  return g_memdup2(&merged, sizeof merged);
}

void merged_module_free(MergedModule *merged) {
  if (!merged) return;
  g_bytes_unref(merged->bitcode);
  g_hash_table_unref(merged->owners);
  g_free(merged);
}

static Emitted *emit_at_level(GBytes *bitcode, const char *level, const Source *model,
                              GError **error) {
  GHashTable *frames = nullptr;
  const char *const flags[] = {"-Xclang", "-disable-llvm-passes", nullptr};
  Compilation compilation = {.extra = flags, .frames = &frames, .bitcode = bitcode};
  g_strlcpy(compilation.baseline.level, level, sizeof compilation.baseline.level);
  GBytes *object = source_compile_as(model, &compilation, error);
  return object ? emitted_new(object, frames) : nullptr;
}

Emitted *lto_emit(const GArray *units, GStrv external_symbols, const RecipeFile *entry,
                  const Source *model, GError **error) {
  const char *level = entry->plan ? "" : entry->baseline.level;
  g_autoptr(MergedModule) merged = lto_merge(units, external_symbols, level, error);
  if (!merged) return nullptr;
  if (!entry->plan) return emit_at_level(merged->bitcode, level, model, error);
  EmitOptions options = {model->function_sections, model->data_sections};
  Emitted *emitted = emit_file(worker_get(), merged->bitcode, entry, &options, error);
  if (!emitted) return nullptr;
  g_autoptr(GBytes) joined = emitted->output;
  emitted->output = source_adapt(model, joined);
  return emitted;
}
