/* Decides whether one file is safe to tune. For an external compiler it also works out clang's
 * flags, from what that compiler says about itself while it preprocesses the file. */
#include "engine/base/file.h"
#include "engine/base/scratch.h"
#include "engine/project/audit/attributes.h"
#include "engine/project/audit/bitcode.h"
#include "engine/project/content_key.h"

/* The reason why `flag` prevents tuning, or nullptr. The caller frees it. */
static char *describe_flag_hazard(const Source *source, const Flag *flag) {
  if (flag->kind == FLAG_UNTUNABLE)
    return g_strconcat("tuning would lose the effect of ", flag->word, nullptr);
  if (!source->external_compiler) return nullptr;
  if (flag->kind == FLAG_GCC_BEHAVIOUR || g_str_has_prefix(flag->word, "-fcallgraph-info"))
    return g_strconcat("clang has no equivalent of ", flag->word, nullptr);
  if (flag->kind != FLAG_UNKNOWN) return nullptr;
  return g_strconcat("phaseview does not know the flag ", flag->word, nullptr);
}

static void audit_flags(Source *source) {
  const Command *command = source->details->command;
  for (guint i = 0; i < command->flags->len; i++) {
    const Flag *flag = command_flag_at(command, i);
    g_autofree char *cause = describe_flag_hazard(source, flag);
    if (cause) source_leave_untuned(source, cause, nullptr, flag->kind != FLAG_UNKNOWN);
  }
}

/* GCC's flags, and up to two of clang's that have their effect. */
static const struct {
  const char *patterns, *replacements[3];
} flag_translations[] = {
    {"-Ofast", {"-O3", "-ffast-math"}},
    {"-fno-hosted", {"-ffreestanding"}},
    /* This keeps the user's own memcpy from calling itself. */
    {"-fno-tree-loop-distribute-patterns", {"-fno-builtin"}},
    {"-fno-tree-switch-conversion", {"-fno-jump-tables"}},
    {"-fno-isolate-erroneous-paths-dereference", {"-fno-delete-null-pointer-checks"}},
    {"-mword-relocations", {"-mno-movt"}},
    {"-Werror* -pedantic-errors -fstack-usage -f*single-precision-constant -fno-inline-functions "
     "-mfp16-format=ieee"},
};

static void translate_flag(const Flag *flag, GStrvBuilder *flags) {
  for (guint i = 0; i < G_N_ELEMENTS(flag_translations); i++) {
    if (!patterns_match(flag_translations[i].patterns, flag->word)) continue;
    g_strv_builder_addv(flags, (const char **)flag_translations[i].replacements);
    return;
  }
  bool is_shared_parameter = g_str_has_prefix(flag->word, "--param") &&
                             strstr(flag->value ?: flag->word, "ssp-buffer-size=");
  if (is_shared_parameter || flag->kind == FLAG_SHARED || flag->kind == FLAG_LEVEL)
    flag_append(flag, flags);
}

static bool has_single_precision_constants(const Source *source) {
  return source->details->gcc_version &&
         command_enables(source->details->command, "single-precision-constant", false);
}

static GStrv translate_flags(const Source *source, const Toolchain *toolchain) {
  const Command *command = source->details->command;
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  source_add_defaults(command, nullptr, flags);
  g_strv_builder_add_many(flags, "-Wno-unknown-warning-option", "-fno-addrsig", nullptr);
  toolchain_add_target(toolchain, command, flags);
  for (guint i = 0; i < command->flags->len; i++)
    translate_flag(command_flag_at(command, i), flags);
  /* Under fast math GCC still keeps a guard that returns INFINITY; clang would delete it. */
  if (source->details->gcc_version && unit_macro(toolchain->unit, "__FINITE_MATH_ONLY__"))
    g_strv_builder_add_many(flags, "-fhonor-infinities", "-fhonor-nans", nullptr);
  if (has_single_precision_constants(source))
    g_strv_builder_add_many(flags, "-Xclang", "-cl-single-precision-constant", nullptr);
  if (source_may_alias(source)) g_strv_builder_add(flags, "-fno-strict-aliasing");
  /* GCC gives each variable its own section then, which a linker script may place by name. */
  if (source->details->gcc_version && source->data_sections)
    g_strv_builder_add(flags, "-mno-global-merge");
  const char *debug_level = command_flag(command, "-g[0-3] -ggdb[0-3]");
  if (source->details->gcc_version && debug_level && g_str_has_suffix(debug_level, "3"))
    g_strv_builder_add(flags, "-fdebug-macro");
  toolchain_add_headers(toolchain, command, flags);
  if (command->language) g_strv_builder_add_many(flags, "-x", command->language, nullptr);
  return g_strv_builder_end(flags);
}

#define OLD_CLOBBER "\"vfpcc\""

static bool patch_file(Source *source, const char *name, GStrvBuilder *flags, GError **error) {
  g_autofree char *path = path_resolve(name, source->directory);
  g_autofree char *data = nullptr;
  if (!g_file_get_contents(path, &data, nullptr, nullptr) || !strstr(data, OLD_CLOBBER))
    return true;
  g_autoptr(GString) text = g_string_new(data);
  g_string_replace(text, OLD_CLOBBER, "\"memory\"", 0);
  g_autofree char *copy = g_strdup_printf("%s/%08x", source->details->patches, g_str_hash(path));
  g_autofree char *pair = g_strconcat(name, ";", copy, nullptr);
  g_strv_builder_add_many(flags, "-Xclang", "-remap-file", "-Xclang", pair, nullptr);
  return g_file_set_contents_full(copy, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

/* CMSIS 4 names a clobber that clang refuses. clang reads copies with "memory" in its place. */
static bool patch_clobbers(Source *source, const TranslationUnit *unit, GError **error) {
  guint at = 0;
  while (at < unit->tokens->len && !unit_is(unit, at, OLD_CLOBBER)) at++;
  if (at == unit->tokens->len) return true;
  source->details->patches = scratch_new(error);
  if (!source->details->patches) return false;
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  g_strv_builder_addv(flags, (const char **)source->flags);
  g_autoptr(GList) names = g_hash_table_get_keys(unit->files);
  for (const GList *name = names; name; name = name->next)
    if (!patch_file(source, name->data, flags, error)) return false;
  g_strfreev(source->flags);
  source->flags = g_strv_builder_end(flags);
  return true;
}

void source_leave_rejected(Source *source, const char *diagnostics) {
  g_autoptr(GRegex) line = g_regex_new("^(?:(.+?:\\d+):\\d+: )?.*?error: (.*)$",
                                       G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  bool found = g_regex_match(line, diagnostics, 0, &match);
  g_autofree char *where = found ? g_match_info_fetch(match, 1) : nullptr;
  g_autofree char *text = found ? g_match_info_fetch(match, 2) : g_strdup(diagnostics);
  g_autofree char *cause = g_strconcat(found ? "clang refuses it: " : "", text, nullptr);
  source_leave_untuned(source, cause, where && *where ? where : nullptr, false);
}

static Hazard find_hazard_in_ir_text(const Source *source) {
  const char *const extra[] = {
      "-S",   "-g0", "-fno-discard-value-names", "-faapcs-bitfield-load", "-fno-color-diagnostics",
      nullptr};
  g_autoptr(GBytes) output = source_front_end_as(source, extra, nullptr, nullptr);
  if (!output) return (Hazard){}; /* bitcode_audit reports the error */
  g_autofree char *ir = file_bytes_text(output);
  return hazard_in_ir(ir, has_single_precision_constants(source));
}

static void learn_from(SourceDetails *details, const Toolchain *toolchain) {
  const TranslationUnit *unit = toolchain->unit;
  details->bare_metal = !unit_macro(unit, "__linux__");
  details->gcc_version = unit_macro(unit, "__clang__") ? 0 : unit_macro(unit, "__GNUC__");
  details->float_abi = toolchain_float_abi(toolchain);
  for (guint i = 0; i < unit->functions->len; i++)
    g_ptr_array_add(details->functions,
                    g_strdup(g_array_index(unit->functions, FunctionTokens, i).name));
}

static bool find_gcc_hazard(const Source *source, const Toolchain *toolchain, Hazard *hazard,
                            GError **error) {
  *hazard = hazard_in_source(toolchain->unit);
  if (!hazard->cause && !attributes_find_ignored(source, toolchain, hazard, error)) return false;
  if (!hazard->cause &&
      (has_single_precision_constants(source) || hazard_needs_ir(toolchain->unit)))
    *hazard = find_hazard_in_ir_text(source);
  return true;
}

/* The IR of a file that stays with its compiler is audited too, to decide whether its level may
 * change. So `flags` outlive a first hazard. */
static bool audit_code(Source *source, const Toolchain *toolchain, GError **error) {
  if (source->external_compiler) source->flags = translate_flags(source, toolchain);
  if (!patch_clobbers(source, toolchain->unit, error)) return false;
  g_auto(Hazard) hazard = {};
  if (source->details->gcc_version && !find_gcc_hazard(source, toolchain, &hazard, error))
    return false;
  g_auto(GStrv) flags = g_strdupv(source->flags);
  if (hazard.cause) source_leave_untuned(source, hazard.cause, hazard.where, hazard.fixes_level);
  if (!source->flags) source->flags = g_steal_pointer(&flags);
  bool audited = source->level_fixed || bitcode_audit(source, toolchain->unit, error);
  if (source->external_compiler && source->untuned_reason)
    g_clear_pointer(&source->flags, g_strfreev);
  return audited;
}

/* With our own clang the compiler does not change, and only firmware has delay loops. */
static bool needs_reading(const Source *source) {
  const SourceDetails *details = source->details;
  if (source->external_compiler) return true;
  if (details->target) return details->target->bare_metal;
  return !command_flag(details->command, "--target=*linux*");
}

bool source_audit(Source *source, GError **error) {
  SourceDetails *details = source->details;
  if (!details->is_c) {
    source_leave_untuned(source, "it is not C", nullptr, true);
    return true;
  }
  audit_flags(source);
  if (!needs_reading(source)) return true;
  g_autoptr(Toolchain) toolchain = source_preprocess(source, error);
  if (!toolchain) return false;
  const TranslationUnit *unit = toolchain->unit;
  learn_from(details, toolchain);
  if (!unit_macro(unit, "__ARMEL__"))
    source_leave_untuned(source, "its compiler is not for little-endian 32-bit ARM", nullptr, true);
  return source->level_fixed || audit_code(source, toolchain, error);
}

/* Inline assembly fails only once code is generated, so a file of an external compiler is compiled
 * to the end. */
bool source_try_clang(Source *source, GError **error) {
  if (source->untuned_reason) return true;
  const char *const plain[] = {"-fno-color-diagnostics", nullptr};
  g_autoptr(GError) refusal = nullptr;
  SourceDetails *details = source->details;
  if (!details->bitcode) details->bitcode = source_front_end_as(source, plain, nullptr, &refusal);
  bool may_fall_back = source->external_compiler || details->frozen_functions;
  if (!refusal && may_fall_back)
    g_bytes_unref(
        source_compile_as(source, &(Compilation){{.level = "-O1"}, .extra = plain}, &refusal));
  if (!refusal) return true;
  if (may_fall_back)
    source_leave_rejected(source, refusal->message);
  else
    g_propagate_error(error, g_steal_pointer(&refusal));
  return may_fall_back;
}
