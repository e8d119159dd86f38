/* A source that the user's build compiles with -flto stays under LTO. --lto adds the others, except
 * where LTO would break the link: it renames objects and sections, which a linker script may name,
 * and it does not see inside inline assembly. */
#include "engine/project/audit/lto.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/elf/edit.h"
#include "engine/project/audit/gcc.h"
#include "engine/project/content_key.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"

#include <fnmatch.h>

/* Sets of interned identifiers. */
typedef struct {
  GHashTable *in_assembly; /* in the text of `asm` statements */
  GHashTable *in_code;
  GArray *symbols; /* ObjectSymbol, of the user's build; null unless they matter */
  bool has_toplevel_assembly, has_section_attribute;
} Identifiers;

static void free_identifiers(Identifiers *identifiers) {
  if (!identifiers) return;
  g_hash_table_unref(identifiers->in_assembly);
  g_hash_table_unref(identifiers->in_code);
  g_clear_pointer(&identifiers->symbols, g_array_unref);
  g_free(identifiers);
}

/* The first word of an instruction is its mnemonic, and `%[name]` is an operand. */
static void add_assembly_identifiers(const char *text, GHashTable *identifiers) {
  g_autoptr(GRegex) operand = g_regex_new(
      "^\\s*(?:\\w+:\\s*)*[\\w.]+(*SKIP)(*F)|%\\w*\\[\\w+\\](*SKIP)(*F)|\\b[A-Za-z_]\\w*",
      G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  for (g_regex_match(operand, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, nullptr)) {
    g_autofree char *name = g_match_info_fetch(match, 0);
    g_hash_table_add(identifiers, (char *)g_intern_string(name));
  }
}

/* `index` is that of the `asm` keyword. */
static void read_assembly(const TranslationUnit *unit, guint index, GHashTable *identifiers) {
  while (token_is_name(unit_token(unit, index))) index++;
  g_autoptr(GString) text = g_string_new(nullptr);
  for (const char *literal; *(literal = unit_token(unit, ++index)->text) == '"';) {
    g_autofree char *escaped = g_strndup(literal + 1, strlen(literal) - 2);
    g_autofree char *plain = g_strcompress(escaped);
    g_string_append(text, g_strdelimit(plain, ";", '\n'));
  }
  add_assembly_identifiers(text->str, identifiers);
}

static bool read_identifiers(Source *source, guint index, void *data, GError **error) {
  if (!source->details->gcc_version || !(source->details->is_c || source->details->is_cxx))
    return true;
  g_autoptr(Toolchain) toolchain = source_preprocess(source, error);
  if (!toolchain) return false;
  Identifiers *identifiers = ((GPtrArray *)data)->pdata[index] = g_new(Identifiers, 1);
  *identifiers =
      (Identifiers){g_hash_table_new(nullptr, nullptr), g_hash_table_new(nullptr, nullptr)};
  const TranslationUnit *unit = toolchain->unit;
  identifiers->has_section_attribute = unit_has_attribute(unit, "section");
  int depth = 0;
  for (guint i = 0; i < unit->tokens->len; i++) {
    const Token *token = unit_token(unit, i);
    depth += unit_is(unit, i, "{") - unit_is(unit, i, "}");
    bool starts_statement = i == 0 || strchr(";{}:", *unit_token(unit, i - 1)->text);
    if (token_is_asm(token) && (depth || starts_statement)) {
      identifiers->has_toplevel_assembly |= !depth;
      read_assembly(unit, i, identifiers->in_assembly);
    } else if (token_is_name(token)) {
      g_hash_table_add(identifiers->in_code, (char *)g_intern_string(token->text));
    }
  }
  return true;
}

typedef struct {
  const GPtrArray *identifiers; /* for each source: Identifiers or null */
  GHashTable *in_assembly;      /* of all sources */
  UserCompiler *compile;
  GStrv placed_symbols; /* patterns from the linker scripts */
} NameScan;

static bool mentions_any(GHashTable *identifiers, GHashTable *others) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, others);
  for (void *name; g_hash_table_iter_next(&iterator, &name, nullptr);)
    if (g_hash_table_contains(identifiers, name)) return true;
  return false;
}

static bool is_placed(const NameScan *scan, const char *name) {
  for (char **pattern = scan->placed_symbols; pattern && *pattern; pattern++)
    if (fnmatch(*pattern, name, 0) == 0) return true;
  return false;
}

static bool mentions_placed_symbol(const NameScan *scan, GHashTable *identifiers) {
  GHashTableIter iterator;
  g_hash_table_iter_init(&iterator, identifiers);
  for (void *name; g_hash_table_iter_next(&iterator, &name, nullptr);)
    if (is_placed(scan, name)) return true;
  return false;
}

static bool is_variable_in_named_section(const ObjectSymbol *symbol) {
  if (symbol->function || !symbol->section || strchr("$.", *symbol->name)) return false;
  g_autofree char *own_suffix = g_strconcat(".", symbol->name, nullptr);
  return !patterns_match(".text .data .bss .rodata .tdata .tbss .data.rel* .group",
                         symbol->section) &&
         !g_str_has_suffix(symbol->section, own_suffix);
}

/* Only a file's object tells what it defines, so it is compiled if its text gives cause. */
static bool read_symbols(Source *source, guint index, void *data, GError **error) {
  const NameScan *scan = data;
  Identifiers *own = scan->identifiers->pdata[index];
  if (!own || command_uses_lto(source->details->command) ||
      !(own->has_section_attribute || mentions_any(own->in_code, scan->in_assembly) ||
        mentions_placed_symbol(scan, own->in_code)))
    return true;
  g_autoptr(GBytes) object = scan->compile(source, error);
  if (object) own->symbols = object_symbols(object);
  return object != nullptr;
}

static bool is_named_outside(const NameScan *scan, const Identifiers *own) {
  if (!own->symbols) return false;
  FOR_ELEMENTS (ObjectSymbol, symbol, own->symbols) {
    GHashTable *users = symbol->global ? scan->in_assembly : own->in_assembly;
    const char *name = g_intern_string(symbol->name);
    if (symbol->defined && (g_hash_table_contains(users, name) || is_placed(scan, name)))
      return true;
  }
  return false;
}

/* LTO reorders the variables of a named section, which is often a table or a header at a fixed
 * address. `first_sources` maps each such section to the first source that has a variable in it. */
static void exclude_shared_sections(Source *source, const Identifiers *own,
                                    GHashTable *first_sources) {
  if (!own->symbols || !own->has_section_attribute) return;
  FOR_ELEMENTS (ObjectSymbol, symbol, own->symbols) {
    if (!is_variable_in_named_section(symbol)) continue;
    Source *first = g_hash_table_lookup(first_sources, symbol->section);
    if (first)
      first->in_lto_module = source->in_lto_module = false;
    else
      g_hash_table_insert(first_sources, (char *)symbol->section, source);
  }
}

bool project_exclude_named_sources(Project *project, UserCompiler *compile, GError **error) {
  bool adds_lto = false;
  FOR_EACH (Source, source, project->sources) adds_lto |= source_has_added_lto(source);
  if (!adds_lto) return true;
  g_autoptr(GPtrArray) all = OWNING_ARRAY(free_identifiers);
  g_ptr_array_set_size(all, (int)project->sources->len);
  if (!project_each(project, read_identifiers, all, error)) return false;
  g_autoptr(GHashTable) in_assembly = g_hash_table_new(nullptr, nullptr);
  FOR_EACH (Identifiers, identifiers, all) {
    g_autoptr(GList) names =
        identifiers ? g_hash_table_get_keys(identifiers->in_assembly) : nullptr;
    for (const GList *name = names; name; name = name->next)
      g_hash_table_add(in_assembly, name->data);
  }
  g_auto(GStrv) placed_symbols =
      project->link_line ? link_line_list_placed_symbols(project->link_line) : nullptr;
  NameScan scan = {all, in_assembly, compile, placed_symbols};
  if (!project_each(project, read_symbols, &scan, error)) return false;
  g_autoptr(GHashTable) first_sources = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < all->len; i++) {
    Source *source = project->sources->pdata[i];
    const Identifiers *own = all->pdata[i];
    if (!own) continue;
    exclude_shared_sections(source, own, first_sources);
    if (source_has_added_lto(source) &&
        (own->has_toplevel_assembly || is_named_outside(&scan, own)))
      source->in_lto_module = false;
  }
  return true;
}

static bool check_listed_names(const Project *project, GError **error) {
  g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, nullptr, true);
  FOR_EACH (Source, source, project->sources) g_ptr_array_add(names, source->name);
  const char *const *known = (const char *const *)names->pdata;
  FOR_EACH (char, name, project->settings->no_lto_sources) {
    if (!g_strv_contains(known, name))
      return error_set(error, ERROR_USAGE,
                       "--no-lto-for: there is no source '%s'; the nearest is '%s'", name,
                       text_nearest(name, known));
  }
  return true;
}

static bool may_add_lto(const Project *project, const Source *source) {
  return !g_ptr_array_find_with_equal_func(project->settings->no_lto_sources, source->name,
                                           g_str_equal, nullptr) &&
         !source->untuned_reason && !command_flag(source->details->command, "-fno-lto") &&
         !(project->link_line && link_line_names_object(project->link_line, source));
}

static bool can_join_module(const Project *project, const Source *source) {
  const Settings *settings = project->settings;
  const SourceDetails *details = source->details;
  if (!details->gcc_version || !(details->is_c || details->is_cxx)) return false;
  /* A module is linked into the workload whole or not at all, and a harness must be able to call
   * functions that LTO would inline or rename. */
  if (!settings->no_run && source->in_workload == (settings->harness->len > 0)) return false;
  if (command_uses_lto(details->command)) return true;
  return settings->lto && may_add_lto(project, source);
}

bool source_can_join_llvm_module(const Project *project, const Source *source) {
  return source->flags && !source->level_fixed &&
         (project->settings->no_run || source->in_workload) && may_add_lto(project, source);
}

/* Models are trained on single files, whatever the flags. */
static bool requests_llvm_lto(const Settings *settings, const Source *source) {
  return settings->lto || (command_uses_lto(source->details->command) && !settings->loops);
}

bool source_has_added_lto(const Source *source) {
  return source->in_lto_module && !command_uses_lto(source->details->command);
}

bool project_choose_lto_sources(Project *project, GError **error) {
  if (!check_listed_names(project, error)) return false;
  if (project->compiler == COMPILER_LLVM) {
    FOR_EACH (Source, source, project->sources) {
      source->in_lto_module = requests_llvm_lto(project->settings, source) &&
                              source_can_join_llvm_module(project, source);
    }
    return true;
  }
  const LinkLine *line = project->link_line;
  if (project->settings->lto && line && !link_line_supports_lto(line))
    return error_set(error, ERROR_USAGE,
                     "--lto needs a link through GCC and GNU ld, and --link runs %s",
                     link_line_is_bare(line) ? line->command->compiler : "lld");
  FOR_EACH (Source, source, project->sources) {
    source->in_lto_module = can_join_module(project, source);
  }
  return true;
}
