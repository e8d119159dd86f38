#include "engine/flags/audit.h"

#include "engine/base/text.h"
#include "engine/compiler/gcc/compile.h"
#include "engine/compiler/gcc/plugin/script.h"
#include "engine/compiler/gcc/plugin_cache.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/elf/edit.h"

typedef struct {
  const Project *project;
  GPtrArray *sources; /* PlainSource */
} Audit;

bool plain_has_conditional_branch(GBytes *object, const char *function) {
  g_auto(GStrv) instructions = object_disassemble(object, function);
  for (char **instruction = instructions; *instruction; instruction++) {
    (*instruction)[strcspn(*instruction, ". ")] = '\0';
    if (patterns_match("cbz cbnz beq bne bhs blo bmi bpl bvs bvc bhi bls bge blt bgt ble",
                       *instruction))
      return true;
  }
  return false;
}

static bool calls_only(const ObjectFunction *function, GPtrArray *names) {
  FOR_ELEMENTS (ObjectCall, call, function->calls) {
    if (!g_ptr_array_find(names, call->symbol, nullptr)) return false;
  }
  return true;
}

/* At -O0, a function has the conditionals of its source. Its callees count, as they may be inlined.
 */
static void list_branchless_functions(PlainSource *plain) {
  const Emitted *unoptimized = plain_source_compile(
      plain, (const char *[]){"-fno-lto", "-O0", "-g0", "-w", nullptr}, nullptr);
  if (!unoptimized) return;
  g_autoptr(ObjectContents) contents = object_contents_new(unoptimized->output);
  for (guint previous_count = G_MAXUINT; previous_count != plain->branchless->len;) {
    previous_count = plain->branchless->len;
    FOR_ELEMENTS (ObjectFunction, function, contents->functions) {
      if (!g_ptr_array_find(plain->branchless, function->name, nullptr) &&
          calls_only(function, plain->branchless) &&
          !plain_has_conditional_branch(unoptimized->output, function->name))
        g_ptr_array_add(plain->branchless, (char *)function->name);
    }
  }
}

static bool find_hazard_with_plugin(const Settings *settings, PlainSource *plain, GError **error) {
  const Source *source = plain->source;
  g_autoptr(GccTuning) tuning = gcc_tuning_unchanged(source->details->command, error);
  if (!tuning) return false;
  FOR_EACH (char, name, settings->excluded) {
    if (!strpbrk(name, " \t\n")) g_string_append_printf(tuning->script, "exclude %s\n", name);
  }
  g_autofree char *report = gcc_report_source(source, tuning, error);
  if (!report) return false;
  g_auto(GStrv) groups = g_regex_split_simple("(?m)^untuned (\\S+) (.*)$", report, 0, 0);
  if (groups[0] && groups[1])
    plain->fixed_reason = g_strdup_printf("%s (%s)", groups[2], groups[1]);
  return true;
}

/* The audit of the LLVM backend finds the same hazards in the source text and in clang's IR. */
static bool find_hazard_with_clang(const Settings *settings, PlainSource *plain, GError **error) {
  g_autoptr(Source) copy =
      source_new(plain->source->details->command, plain->source->spelling, nullptr);
  if (!source_audit(copy, error)) return false;
  if (copy->level_fixed || copy->user_level_hazard)
    plain->fixed_reason = g_strdup(copy->user_level_hazard ?: copy->untuned_reason);
  FOR_EACH (char, name, settings->excluded) {
    if (!plain->fixed_reason &&
        g_ptr_array_find_with_equal_func(copy->details->functions, name, g_str_equal, nullptr))
      plain->fixed_reason = g_strdup_printf("it is excluded (%s)", name);
  }
  return true;
}

static bool has_own_objective(const Project *project, const PlainSource *plain) {
  g_autoptr(GList) names = g_hash_table_get_keys(plain->machine_code->frames);
  for (const GList *name = names; name; name = name->next) {
    g_autofree char *function = g_strndup(name->data, gcc_base_name_length(name->data));
    if (project_weight(project, plain->source, function) >= 0) return true;
  }
  return false;
}

static bool audit_source(guint index, void *data, GError **error) {
  const Audit *audit = data;
  PlainSource *plain = audit->sources->pdata[index];
  const Source *source = plain->source;
  const char *flags[] = {plain_source_has_user_lto(plain) ? "-fno-lto" : nullptr, nullptr};
  const Emitted *emitted = plain_source_compile(plain, flags, error);
  if (!emitted) return false;
  plain->machine_code =
      emitted_new(g_bytes_ref(emitted->output), g_hash_table_ref(emitted->frames));
  plain->warning_count = emitted->warnings->len;
  if (plain_source_is_gcc(plain) && (!source->untuned_reason || source->in_lto_module)) {
    bool has_plugin = gcc_plugin_get(source->command[0], source->directory, nullptr);
    if (!(has_plugin ? find_hazard_with_plugin : find_hazard_with_clang)(audit->project->settings,
                                                                         plain, error))
      return false;
    plain->has_hazard = plain->fixed_reason != nullptr;
  }
  if (!plain->fixed_reason) plain->fixed_reason = g_strdup(source->untuned_reason);
  if (!plain->fixed_reason && has_own_objective(audit->project, plain))
    plain->fixed_reason = g_strdup("--objective-for names it or one of its functions");
  if (!plain->fixed_reason) list_branchless_functions(plain);
  return true;
}

/* With -ffunction-sections or -fdata-sections, the symbol's name ends the section's. */
static bool has_default_section(const ObjectSymbol *symbol) {
  g_autofree char *section = g_strdup(symbol->section);
  g_autofree char *suffix = g_strconcat(".", symbol->name, nullptr);
  if (g_str_has_suffix(section, suffix)) section[strlen(section) - strlen(suffix)] = '\0';
  return patterns_match(
      ".text .text.startup .text.exit .text.hot .text.unlikely .rodata .rodata.*str* "
      ".data .data.rel* .bss .tdata .tbss .debug_* .group",
      section);
}

/* A plain -flto may drop or move a symbol in a named section, and one that only a library or a
 * generated call uses. It also loses the stack protector of functions with character arrays. */
static bool is_safe_under_lto(const PlainSource *plain) {
  if (plain->fixed_reason || command_flag(plain->source->details->command, "-fstack-protector"))
    return false;
  g_autoptr(GArray) symbols = object_symbols(plain->machine_code->output);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    if (!symbol->section || !*symbol->name || strchr("$.", *symbol->name)) continue;
    if (!has_default_section(symbol) ||
        (symbol->global && !g_str_has_prefix(symbol->name, "_Z") &&
         patterns_match(GCC_IMPLICIT_SYMBOLS " *printf", symbol->name)))
      return false;
  }
  return true;
}

static bool has_function_in(const UserImage *image, const Audit *audit, guint index, bool in_ram) {
  const PlainSource *plain = audit->sources->pdata[index];
  g_autoptr(GArray) symbols = object_symbols(plain->machine_code->output);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    if (symbol->function && user_image_keeps(image, index, symbol->name) &&
        user_image_in_ram(image, index, symbol->name) == in_ram)
      return true;
  }
  return false;
}

/* Clears `joins` for the sources with code in RAM, unless the others have none in flash. */
static bool exclude_ram_sources(const Audit *audit, bool *joins, GError **error) {
  guint count = audit->sources->len;
  g_autofree GBytes **objects = g_new(GBytes *, count);
  for (guint i = 0; i < count; i++)
    objects[i] = ((PlainSource *)audit->sources->pdata[i])->machine_code->output;
  g_autoptr(UserImage) image = user_link(audit->project, objects, error);
  if (!image) return false;
  bool has_flash_code = false;
  for (guint i = 0; i < count; i++)
    has_flash_code |= joins[i] && has_function_in(image, audit, i, false);
  for (guint i = 0; has_flash_code && i < count; i++)
    joins[i] &= !has_function_in(image, audit, i, true);
  return true;
}

static bool restrict_added_lto(const Audit *audit, GError **error) {
  g_autofree bool *joins = g_new0(bool, audit->sources->len);
  g_autofree bool *has_user_lto = g_new0(bool, audit->sources->len);
  bool adds_lto = false;
  for (guint i = 0; i < audit->sources->len; i++) {
    const PlainSource *plain = audit->sources->pdata[i];
    if (!plain->source->in_lto_module) continue;
    has_user_lto[i] = plain_source_has_user_lto(plain);
    adds_lto |= joins[i] = !has_user_lto[i] && is_safe_under_lto(plain);
    plain->source->in_lto_module = false;
  }
  if (adds_lto && audit->project->link_line && !exclude_ram_sources(audit, joins, error))
    return false;
  for (guint i = 0; i < audit->sources->len; i++)
    ((Source *)audit->project->sources->pdata[i])->in_lto_module = joins[i] || has_user_lto[i];
  return true;
}

GPtrArray *plain_audit_sources(Workspace *workspace, GError **error) {
  g_autoptr(GPtrArray) sources = OWNING_ARRAY(plain_source_free);
  Audit audit = {workspace->context->project, sources};
  FOR_EACH (Source, source, audit.project->sources) {
    g_ptr_array_add(sources, plain_source_new(source));
  }
  return workspace_run_jobs(workspace, sources->len, audit_source, &audit, error) &&
                 restrict_added_lto(&audit, error)
             ? g_steal_pointer(&sources)
             : nullptr;
}
