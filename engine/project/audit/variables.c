/* With -fdata-sections, a section's alignment is that of its one variable, and a section that is
 * not named after its variable was named by the source. */
#include "engine/project/audit/variables.h"

#include "engine/elf/view.h"
#include "engine/project/audit/requests.h"

enum { WORD_BYTES = 4 };

#define COMPILER_GENERATED                                                                         \
  "CSWTCH.* C.[0-9]* __func__.* __FUNCTION__.* __PRETTY_FUNCTION__.* __compound_literal.* .* "     \
  "*.*.* $*"

static bool is_default_section(const char *section, const char *symbol) {
  g_autofree char *suffix = g_strconcat(".", symbol, nullptr);
  return patterns_match(".data.* .bss.* .rodata.* .tdata.* .tbss.*", section) &&
         strstr(section + 1, suffix);
}

/* GCC names a static `x` inside a function "x.0". */
static char *get_key(const char *symbol) {
  const char *dot = strchr(symbol, '.');
  return dot ? g_strdup_printf(".%.*s", (int)(dot - symbol), symbol) : g_strdup(symbol);
}

static void add_variable(GVariantBuilder *variables, const ElfView *elf, guint index) {
  const Elf32_Sym *symbol = &elf->symbols[index];
  g_autofree char *name = g_utf8_make_valid(elf_symbol_name(elf, index), -1);
  g_autofree char *key = get_key(name);
  if (patterns_match(COMPILER_GENERATED, name)) return;
  /* The value of a common symbol is its alignment. */
  if (symbol->st_shndx == SHN_COMMON)
    g_variant_builder_add(variables, VARIABLE_TYPE, key, "", 0, MIN(symbol->st_value, WORD_BYTES),
                          true);
  if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= elf->section_count) return;
  const Elf32_Shdr *header = &elf->sections[symbol->st_shndx];
  g_autofree char *section = g_utf8_make_valid(elf_section_name(elf, symbol->st_shndx), -1);
  guint multiple = MAX(header->sh_addralign, 1) | symbol->st_value | WORD_BYTES;
  bool writable = header->sh_flags & SHF_WRITE && !g_str_has_prefix(section, ".data.rel.ro");
  g_variant_builder_add(variables, VARIABLE_TYPE, key,
                        is_default_section(section, name) ? "" : section, symbol->st_value,
                        multiple & -multiple, writable);
}

GVariant *variables_read(const Source *source, const char *level, GError **error) {
  /* A baseline's level applies only to C. */
  const char *cxx_level = *level && source->details->is_cxx ? level : nullptr;
  Compilation compilation = {
      .baseline.user_compiler = true,
      .extra = (const char *[]){"-fdata-sections", "-g0", "-w", cxx_level, nullptr}};
  g_strlcpy(compilation.baseline.level, level, sizeof compilation.baseline.level);
  g_autoptr(GBytes) object = source_compile_as(source, &compilation, error);
  if (!object) return nullptr;
  ElfView elf = elf_view(object);
  GVariantBuilder variables = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" VARIABLE_TYPE));
  for (guint i = 1; i < elf.symbol_count; i++)
    if (ELF32_ST_TYPE(elf.symbols[i].st_info) == STT_OBJECT) add_variable(&variables, &elf, i);
  return g_variant_ref_sink(g_variant_builder_end(&variables));
}

typedef struct {
  const char *key, *section;
  guint offset, alignment;
  gboolean writable;
} Variable;

static Variable get_variable(GVariant *variables, gsize index) {
  Variable variable = {};
  g_variant_get_child(variables, index, "(&s&suub)", &variable.key, &variable.section,
                      &variable.offset, &variable.alignment, &variable.writable);
  return variable;
}

static bool is_preserved(const Variable *expected, GVariant *variables, bool required) {
  bool present = false;
  for (gsize i = 0; i < g_variant_n_children(variables); i++) {
    Variable actual = get_variable(variables, i);
    if (!g_str_equal(actual.key, expected->key)) continue;
    present = true;
    if (g_str_equal(actual.section, expected->section) && actual.offset == expected->offset &&
        actual.alignment >= expected->alignment && actual.writable == expected->writable)
      return true;
  }
  return !present && !required;
}

const char *variables_find_changed(GVariant *expected, GVariant *actual, bool requires_all) {
  for (gsize i = 0; i < g_variant_n_children(expected); i++) {
    Variable variable = get_variable(expected, i);
    if (!is_preserved(&variable, actual, requires_all || *variable.section)) return variable.key;
  }
  return nullptr;
}
