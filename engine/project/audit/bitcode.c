#include "engine/project/audit/bitcode.h"

#include "engine/base/worker.h"
#include "engine/project/audit/frozen.h"
#include "engine/project/audit/requests.h"
#include "engine/project/audit/variables.h"

/* CPU time for one request, which runs only a few linear passes. */
enum { TIMEOUT_SECONDS = 120 };

static BuildTrait get_traits(const Source *source, const TranslationUnit *unit) {
  const SourceDetails *details = source->details;
  bool is_thumb1 = unit_macro(unit, "__thumb__") && !unit_macro(unit, "__thumb2__");
  BuildTrait traits = details->bare_metal ? BUILD_BARE_METAL : 0;
  if (!details->gcc_version) return traits;
  if (g_str_equal(source_level(source), "-O0")) traits |= BUILD_UNOPTIMIZED;
  if (is_thumb1 && !command_flag(details->command, "-masm-syntax-unified"))
    traits |= BUILD_DIVIDED_SYNTAX;
  if (details->bare_metal && !unit_macro(unit, "__ARM_FEATURE_LDREX"))
    traits |= BUILD_NO_EXCLUSIVES;
  return traits | BUILD_BY_GCC;
}

static GVariant *send_request(const Source *source, AuditRequest kind, GBytes *bitcode,
                              GError **error) {
  const SourceDetails *details = source->details;
  GVariant *request = g_variant_new(
      AUDIT_REQUEST, protocol_bytes(bitcode), details->build_traits,
      details->variables ?: g_variant_new_array(G_VARIANT_TYPE(VARIABLE_TYPE), nullptr, 0),
      details->frozen_functions
          ?: g_variant_new_array(G_VARIANT_TYPE(FROZEN_FUNCTION_TYPE), nullptr, 0));
  return worker_ask(worker_get(), kind, TIMEOUT_SECONDS, request, error);
}

static void freeze_delay_functions(Source *source, GStrv functions, GStrv statics) {
  if (!*functions) return;
  SourceDetails *details = source->details;
  if (!source->untuned_reason)
    details->frozen_functions =
        frozen_extract(source, (const char *const *)functions, (const char *const *)statics);
  if (!details->frozen_functions) {
    source_leave_untuned(source, "a function with a delay loop cannot be separated from its file",
                         *functions, true);
    return;
  }
  source->user_level_hazard = "it has a delay loop";
  for (; *functions; functions++) g_ptr_array_add(source->excluded_functions, g_strdup(*functions));
}

/* Code that clang cannot read may hold a delay loop. */
static void reject_source(Source *source, const GError *refusal) {
  if (!source->external_compiler) return;
  source_leave_rejected(source, refusal->message);
  source->level_fixed |= source->details->bare_metal;
}

bool bitcode_audit(Source *source, const TranslationUnit *unit, GError **error) {
  SourceDetails *details = source->details;
  BuildTrait traits = get_traits(source, unit);
  if (!traits) return true;
  if (traits & BUILD_BY_GCC && !(details->variables = variables_read(source, "", error)))
    return false;
  g_autoptr(GError) refusal = nullptr;
  g_autoptr(GBytes) bitcode = source_front_end_as(
      source, (const char *[]){"-fno-color-diagnostics", nullptr}, nullptr, &refusal);
  if (!bitcode) {
    reject_source(source, refusal);
    return true;
  }
  details->build_traits = traits;
  g_autoptr(GVariant) reply = send_request(source, REQUEST_AUDIT, bitcode, error);
  if (!reply) return false;
  g_autofree char *cause = nullptr;
  g_autofree char *symbol = nullptr;
  g_auto(GStrv) delay_functions = nullptr;
  g_auto(GStrv) statics = nullptr;
  g_variant_get(reply, AUDIT_REPLY, &cause, &symbol, &delay_functions, &statics);
  if (cause) source_leave_untuned(source, cause, symbol, true);
  freeze_delay_functions(source, delay_functions, statics);
  if (!bitcode_needs_conforming(source)) details->bitcode = g_steal_pointer(&bitcode);
  return true;
}

bool bitcode_needs_conforming(const Source *source) {
  return source->details->build_traits & BUILD_BY_GCC || source->details->frozen_functions;
}

GBytes *bitcode_conform(const Source *source, GBytes *bitcode, GError **error) {
  if (!bitcode_needs_conforming(source)) return g_bytes_ref(bitcode);
  g_autoptr(GVariant) reply = send_request(source, REQUEST_CONFORM, bitcode, error);
  return reply ? g_bytes_new(g_variant_get_data(reply), g_variant_get_size(reply)) : nullptr;
}

void bitcode_add_frozen_frames(const Source *source, GHashTable *frames) {
  GVariant *functions = source->details->frozen_functions;
  for (gsize i = 0; functions && i < g_variant_n_children(functions); i++) {
    char *name = nullptr;
    guint frame_size = 0;
    g_variant_get_child(functions, i, FROZEN_FUNCTION_TYPE, &name, nullptr, &frame_size);
    g_hash_table_insert(frames, name, GUINT_TO_POINTER(frame_size));
  }
}

void source_audit_user_levels(Source *source) {
  GVariant *expected = source->details->variables;
  if (source->level_fixed || source->user_level_hazard || !expected ||
      !g_variant_n_children(expected))
    return;
  /* GCC lays variables out alike at -O1 to -O3, so one level of the other kind decides. */
  const char *level = patterns_match("-O[sz]", source_level(source)) ? "-O2" : "-Os";
  g_autoptr(GVariant) actual = variables_read(source, level, nullptr);
  bool requires_all = source->details->build_traits & BUILD_UNOPTIMIZED;
  if (!actual || variables_find_changed(expected, actual, requires_all))
    source->user_level_hazard = "another level would move, misalign or omit a variable";
}
