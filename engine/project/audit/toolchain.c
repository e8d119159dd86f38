/* One run of `-E -dD -v` gives the compiler's target, its header path, its macros and the code as
 * it sees it, with spec files and configured defaults applied. */
#include "engine/project/audit/toolchain.h"

#include "engine/base/file.h"
#include "engine/base/process.h"

/* Where arm-none-eabi-gcc and clang disagree: int32_t is long, and int_fast8_t is int. */
#define TYPE_MACROS                                                                                \
  "__*INT32_TYPE__ __*INT32_MAX__ __*INT32_C(c) __*INT_LEAST32_TYPE__ __*INT_LEAST32_MAX__ "       \
  "__*INT_FAST8_* __*INT_FAST16_* __WINT_* __USES_INITFINI__"

/* The first group of the first match, or nullptr. */
static char *capture(const char *pattern, const char *text) {
  g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static bool contains_file(const char *include_directory, const char *directory, const char *name) {
  g_autofree char *relative = g_build_filename(include_directory, name, nullptr);
  g_autofree char *path = path_resolve(relative, directory);
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void read_report(Toolchain *toolchain, const char *report, const char *directory) {
  toolchain->machine = capture("^Target: (.*)$", report);
  toolchain->arch = capture("^COLLECT_GCC_OPTIONS=.*'-march=([^+']+)", report);
  g_autofree char *list = capture("^#include <\\.\\.\\.>.*\n ((?s).*?)\nEnd of search", report);
  toolchain->includes = g_strsplit(list ? list : "", "\n ", -1);
  for (char **include_directory = toolchain->includes;
       *include_directory && !toolchain->own_headers; include_directory++)
    if (contains_file(*include_directory, directory, "varargs.h")) /* no C library has one */
      toolchain->own_headers = g_strdup(*include_directory);
}

/* The report is in English only under the C locale. */
static bool preprocess(const char *const *argv, const char *directory, const char *extra,
                       GBytes **output, char **report, GError **error) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, "env", "LC_ALL=C", nullptr);
  g_strv_builder_addv(builder, (const char **)argv);
  g_strv_builder_add_many(builder, "-E", "-dD", "-w", extra, nullptr);
  g_auto(GStrv) words = g_strv_builder_end(builder);
  return process_run((const char *const *)words, directory, output, report, error);
}

Toolchain *toolchain_preprocess(const char *const *argv, const char *directory, GError **error) {
  g_autoptr(GBytes) output = nullptr;
  g_autofree char *report = nullptr;
  /* After a failure, a run without -v gives the error alone. */
  if (!preprocess(argv, directory, "-v", &output, &report, nullptr) &&
      !preprocess(argv, directory, nullptr, &output, nullptr, error))
    return nullptr;
  Toolchain *toolchain = g_new0(Toolchain, 1);
  read_report(toolchain, report ? report : "", directory);
  toolchain->text = file_bytes_text(output);
  toolchain->report = g_steal_pointer(&report);
  return toolchain;
}

Toolchain *toolchain_ask(const char *const *argv, const char *directory, GError **error) {
  Toolchain *toolchain = toolchain_preprocess(argv, directory, error);
  if (toolchain) toolchain->unit = translation_unit_read(toolchain->text, toolchain->own_headers);
  return toolchain;
}

void toolchain_free(Toolchain *toolchain) {
  if (!toolchain) return;
  g_clear_pointer(&toolchain->unit, translation_unit_free);
  g_free(toolchain->report);
  g_free(toolchain->text);
  g_free(toolchain->machine);
  g_free(toolchain->arch);
  g_strfreev(toolchain->includes);
  g_free(toolchain->own_headers);
  g_free(toolchain);
}

const char *toolchain_float_abi(const Toolchain *toolchain) {
  if (unit_macro(toolchain->unit, "__ARM_PCS_VFP")) return "hard";
  return unit_macro(toolchain->unit, "__ARM_FP") ? "softfp" : "soft";
}

/* For the same CPU, clang would assume the largest FPU that it can have. */
static const char *fpu_name(const TranslationUnit *unit) {
  bool doubles = (unit_macro(unit, "__ARM_FP") & 8) != 0;
  bool fused = unit_macro(unit, "__ARM_FEATURE_FMA") != 0;
  guint version = unit_macro(unit, "__ARM_ARCH");
  if (!unit_macro(unit, "__ARM_FP")) return "none";
  if (unit_macro(unit, "__ARM_ARCH_PROFILE") == 'M') {
    if (doubles) return "fpv5-d16";
    return version >= 8 ? "fpv5-sp-d16" : "fpv4-sp-d16";
  }
  if (unit_macro(unit, "__ARM_NEON")) {
    if (version >= 8) return "neon-fp-armv8";
    return fused ? "neon-vfpv4" : "neon";
  }
  if (!doubles) return "vfpv3xd";
  if (fused) return "vfpv4-d16";
  return version >= 7 ? "vfpv3-d16" : "vfpv2";
}

static void G_GNUC_PRINTF(2, 3) add(GStrvBuilder *flags, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *flag = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_strv_builder_add(flags, flag);
}

/* Under `gnueabi`, LLVM calls memcpy and memset as GCC does, not the __aeabi_mem functions, which
 * a firmware without a C library lacks. */
static void add_machine(const Toolchain *toolchain, const Command *command, GStrvBuilder *flags) {
  const TranslationUnit *unit = toolchain->unit;

  const char *abi = toolchain_float_abi(toolchain);
  const char *arch = command_flag(command, "-march=*");
  if (unit_macro(unit, "__clang__")) {
    add(flags, "--target=%s", toolchain->machine);
    if (arch) g_strv_builder_add(flags, arch);
  } else {
    bool on_linux = unit_macro(unit, "__linux__") != 0;
    add(flags, "--target=arm-%s-gnueabi%s", on_linux ? "linux" : "none",
        g_str_equal(abi, "hard") ? "hf" : "");
    if (!on_linux) g_strv_builder_add(flags, "-mabi=aapcs");
    bool dsp = unit_macro(unit, "__ARM_FEATURE_DSP") && unit_macro(unit, "__ARM_ARCH_8M_MAIN__");
    if (toolchain->arch && !command_flag(command, "-mcpu=*"))
      add(flags, "-march=%s%s", toolchain->arch, dsp ? "+dsp" : "");
  }
  g_strv_builder_add(flags, unit_macro(unit, "__thumb__") ? "-mthumb" : "-marm");
  add(flags, "-mfloat-abi=%s", abi);
  add(flags, "-mfpu=%s", fpu_name(unit));
  add(flags, "-m%sunaligned-access", unit_macro(unit, "__ARM_FEATURE_UNALIGNED") ? "" : "no-");
  add(flags, "-f%sshort-enums", unit_macro(unit, "__ARM_SIZEOF_MINIMAL_ENUM") == 1 ? "" : "no-");
}

static void add_type_macros(const TranslationUnit *unit, GStrvBuilder *flags) {
  g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(unit->macros), (GCompareFunc)strcmp);
  for (const GList *link = names; link; link = link->next) {
    const char *name = link->data;
    if (!patterns_match(TYPE_MACROS, name)) continue;
    add(flags, "-U%.*s", (int)strcspn(name, "("), name);
    add(flags, "-D%s=%s", name, (const char *)g_hash_table_lookup(unit->macros, name));
  }
}

/* LLVM copies and clears memory through floating-point registers, which an interrupt handler does
 * not save. The option also disables vectorization, so it is omitted where GCC vectorizes. */
static bool forbids_implicit_float(const TranslationUnit *unit, const Command *command) {
  if (unit_macro(unit, "__linux__") || !unit_macro(unit, "__ARM_FP")) return false;
  const char *level = command_flag(command, "-O*");
  return unit_has_attribute(unit, "interrupt") ||
         !command_enables(command, "tree-vectorize", level && patterns_match("-O3 -Ofast", level));
}

/* Where clang optimizes further than GCC, or less. */
static void add_gcc_code_generation(const TranslationUnit *unit, const Command *command,
                                    GStrvBuilder *flags) {
  /* Under a gnueabi triple, clang keeps a frame pointer by default. */
  g_strv_builder_add_many(flags, "-fomit-frame-pointer", "-fno-finite-loops", nullptr);
  /* An allocation whose result is only tested can still fail. */
  g_strv_builder_add_many(flags, "-fno-builtin-malloc", "-fno-builtin-calloc",
                          "-fno-builtin-realloc", "-fno-builtin-aligned_alloc",
                          "-fno-builtin-memalign", "-fno-builtin-strdup", "-fno-builtin-strndup",
                          "-fno-builtin-free", nullptr);
  /* Flash may start at address 0. */
  if (!unit_macro(unit, "__linux__")) g_strv_builder_add(flags, "-fno-delete-null-pointer-checks");
  if (forbids_implicit_float(unit, command)) g_strv_builder_add(flags, "-mno-implicit-float");
}

/* What GCC does by default, and what the user's code may therefore count on. */
static void add_defaults(const TranslationUnit *unit, GStrvBuilder *flags) {
  guint pie = unit_macro(unit, "__PIE__"), pic = unit_macro(unit, "__PIC__");
  if (pie) g_strv_builder_add(flags, pie == 2 ? "-fPIE" : "-fpie");
  if (!pic) g_strv_builder_add(flags, "-fno-pic");
  if (unit_macro(unit, "__SSP_STRONG__")) g_strv_builder_add(flags, "-fstack-protector-strong");
  if (unit_macro(unit, "_FORTIFY_SOURCE"))
    add(flags, "-D_FORTIFY_SOURCE=%u", unit_macro(unit, "_FORTIFY_SOURCE"));
  if (unit_macro(unit, "__clang__")) return;
  if (unit_macro(unit, "__STRICT_ANSI__")) g_strv_builder_add(flags, "-ffp-contract=off");
  if (unit_macro(unit, "__STDC_VERSION__") > 201710) g_strv_builder_add(flags, "-std=gnu23");
  if (unit_macro(unit, "__GNUC__") < 10) g_strv_builder_add(flags, "-fcommon");
  if (pic && !pie) g_strv_builder_add(flags, "-fsemantic-interposition");
  /* Code that asks for GCC's version takes the same branch. glibc's would use types that clang
   * lacks. */
  if (!unit_macro(unit, "__linux__"))
    add(flags, "-fgnuc-version=%u.%u.%u", unit_macro(unit, "__GNUC__"),
        unit_macro(unit, "__GNUC_MINOR__"), unit_macro(unit, "__GNUC_PATCHLEVEL__"));
}

void toolchain_add_target(const Toolchain *toolchain, const Command *command, GStrvBuilder *flags) {
  add_machine(toolchain, command, flags);
  add_type_macros(toolchain->unit, flags);
  add_defaults(toolchain->unit, flags);
  if (!unit_macro(toolchain->unit, "__clang__"))
    add_gcc_code_generation(toolchain->unit, command, flags);
}

static bool is_user_include_directory(const Command *command, const char *include_directory) {
  g_autofree char *expected = g_canonicalize_filename(include_directory, command->directory);
  for (guint i = 0; i < command->flags->len; i++) {
    const Flag *flag = command_flag_at(command, i);
    if (!g_str_has_prefix(flag->word, "-I")) continue;
    g_autofree char *path =
        g_canonicalize_filename(flag->value ? flag->value : flag->word + 2, command->directory);
    if (g_str_equal(path, expected)) return true;
  }
  return false;
}

/* clang's own headers take the place of the other compiler's. */
void toolchain_add_headers(const Toolchain *toolchain, const Command *command,
                           GStrvBuilder *flags) {
  g_strv_builder_add(flags, toolchain->own_headers ? "-nostdlibinc" : "-nostdinc");
  const char *how = "-isystem";
  for (char **include_directory = toolchain->includes; *include_directory; include_directory++) {
    if (g_strcmp0(*include_directory, toolchain->own_headers) == 0)
      how = "-idirafter";
    else if (!g_str_has_suffix(*include_directory, "/include-fixed") &&
             !is_user_include_directory(command, *include_directory))
      g_strv_builder_add_many(flags, how, *include_directory, nullptr);
  }
}
