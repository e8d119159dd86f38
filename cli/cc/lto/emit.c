#include "cli/cc/lto/emit.h"

#include "cli/cc/frames.h"
#include "cli/print.h"
#include "engine/base/cache.h"
#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/paths.h"
#include "engine/compiler/llvm/lto/merge.h"
#include "engine/compiler/sizes.h"

/* The object, the warnings, and why the object must not be used, or "". */
#define RESULT_TYPE "(mayaayay)"
#define RESULT_FORMAT "(@may^aay^ay)"

typedef struct {
  const Wrapper *wrapper;
  const Project *project;
  RecipeFile entry; /* borrows all but its plan */
  GArray *units;    /* LtoUnit */
  const Source *model;
} ModuleBuild;

static void module_build_clear(ModuleBuild *build) {
  g_clear_pointer(&build->entry.plan, plan_free);
  g_array_unref(build->units);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModuleBuild, module_build_clear)

/* An edit may have given a source a function that must not be tuned. */
static void add_source(ModuleBuild *build, const Source *source) {
  if (!build->model) build->model = source;
  LtoUnit unit = {source->name, .bitcode = source->details->bitcode};
  g_array_append_val(build->units, unit);
  if (!build->entry.plan) return;
  FOR_EACH (char, function, source->excluded_functions)
    plan_choose(build->entry.plan, DIRECTIVE_EXCLUDE, function, nullptr);
}

static Emitted *emit_entry(const ModuleBuild *build, const RecipeFile *entry, GError **error) {
  return lto_emit(build->units, build->project->external_symbols, entry, build->model, error);
}

/* Growth is judged against LTO at the user's own level. */
static char *find_size_violation(const ModuleBuild *build, const Emitted *tuned) {
  g_autoptr(GTree) sizes = function_sizes_read(tuned->output, tuned->frames);
  char *violation = frames_find_over_limit(sizes, frames_get_limit(build->wrapper->command));
  if (violation || !wrapper_checks_growth(build->wrapper, &build->entry, nullptr) ||
      !function_sizes_exceed_record(sizes, &build->entry))
    return violation;
  RecipeFile comparison = {};
  const char *level = build->entry.user_level;
  g_strlcpy(comparison.baseline.level, patterns_match("-O[123sz]", level) ? level : "-O1",
            sizeof comparison.baseline.level);
  g_autoptr(Emitted) plain = emit_entry(build, &comparison, nullptr);
  g_autoptr(GTree) plain_sizes =
      function_sizes_read(plain ? plain->output : nullptr, plain ? plain->frames : nullptr);
  return function_sizes_find_excess(sizes, plain_sizes, &build->entry);
}

static GVariant *compile_module(const ModuleBuild *build, GError **error) {
  g_autoptr(Emitted) emitted = emit_entry(build, &build->entry, error);
  if (!emitted) return nullptr;
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  FOR_EACH (char, warning, emitted->warnings) g_strv_builder_add(builder, warning);
  g_auto(GStrv) warnings = g_strv_builder_end(builder);
  g_autofree char *violation = find_size_violation(build, emitted);
  return g_variant_ref_sink(
      g_variant_new(RESULT_FORMAT, cache_wrap_bytes(emitted->output), warnings, violation ?: ""));
}

static CacheKey make_cache_key(const ModuleBuild *build, const char *llvm_version) {
  CacheKey key = cache_key_new("cc lto");
  g_autofree char *worker = paths_libexec("phaseview-worker");
  g_autofree char *clang = paths_tool(TOOL_CLANG, nullptr);
  cache_key_add_file_status(&key, worker);
  cache_key_add_file_status(&key, clang ?: "");
  cache_key_add_text(&key, llvm_version);
  g_autofree char *entry_text = recipe_file_text(&build->entry);
  cache_key_add_text(&key, entry_text);
  cache_key_add_words(&key, (const char *const *)build->project->external_symbols);
  guint frame_limit = frames_get_limit(build->wrapper->command);
  cache_key_add(&key, &frame_limit, sizeof frame_limit);
  FOR_EACH (Source, source, build->project->sources) {
    if (source->in_lto_module) cache_key_add_bytes(&key, source->details->user_object);
  }
  return key;
}

static GBytes *unpack_result(GVariant *result, GError **error) {
  g_auto(GStrv) warnings = nullptr;
  g_autofree char *violation = nullptr;
  g_variant_get(result, RESULT_FORMAT, nullptr, &warnings, &violation);
  if (*violation) return error_set(error, ERROR_FAILED, "%s", violation), nullptr;
  for (char **warning = warnings; *warning; warning++)
    print_progress("phaseview: warning: %s", *warning);
  return cache_unwrap_bytes(result, 0);
}

GBytes *cc_emit_lto_module(Wrapper *wrapper, const Project *project, const RecipeFile *entry,
                           GError **error) {
  g_auto(ModuleBuild) build = {wrapper, project, *entry,
                               g_array_new(false, false, sizeof(LtoUnit))};
  build.entry.plan = entry->plan ? plan_copy(entry->plan) : nullptr;
  FOR_EACH (Source, source, project->sources) {
    if (source->in_lto_module) add_source(&build, source);
  }
  g_autofree char *version = worker_llvm_version(worker_get(), error);
  if (!version) return nullptr;
  wrapper_check_origin(wrapper, version);
  CacheKey key = make_cache_key(&build, version);
  g_autoptr(GVariant) result = cache_get(key, RESULT_TYPE);
  if (!result && (result = compile_module(&build, error))) cache_put(key, result);
  return result ? unpack_result(result, error) : nullptr;
}
