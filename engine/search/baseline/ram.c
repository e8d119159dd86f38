/* A function runs from RAM because the flash cannot be read meanwhile. At another level, a helper
 * that the user's build inlines may become a call into flash, a switch statement may become a table
 * in flash, or the function may be inlined into a caller in flash. Such a level is refused for the
 * module. */
#include "engine/search/baseline/ram.h"

#include "engine/elf/edit.h"
#include "engine/elf/symbol_names.h"
#include "engine/project/flags.h"
#include "engine/search/baseline/run.h"

static const ObjectFunction *find_function(const ObjectContents *contents, const char *name) {
  FOR_ELEMENTS (ObjectFunction, function, contents->functions) {
    if (function->name == name) return function;
  }
  return nullptr;
}

static bool calls(const ObjectFunction *caller, const char *callee) {
  FOR_ELEMENTS (ObjectCall, call, caller->calls) {
    if (call->symbol == callee) return true;
  }
  return g_ptr_array_find(caller->loads, callee, nullptr);
}

static const SummaryFunction *find_summary(const ModuleInput *input, const char *symbol) {
  if (!input) return nullptr;
  g_autofree char *name = symbol_get_plain_name(symbol);
  FOR_ELEMENTS (SummaryFunction, function, input->summary->functions) {
    if (g_str_equal(function->name, name)) return function;
  }
  return nullptr;
}

/* A callee in the caller's own section is in the same memory. */
static bool is_new_reference(const ModuleInput *input, const ObjectFunction *before,
                             const char *symbol) {
  g_autofree char *plain = symbol_get_plain_name(symbol);
  const char *name = g_intern_string(plain);
  if (name == before->name || calls(before, name)) return false;
  const SummaryFunction *caller = find_summary(input, before->name);
  const SummaryFunction *callee = find_summary(input, name);
  return !caller || !callee || !caller->section || caller->section != callee->section;
}

/* Whether `symbol` is a function of the module or of the compiler's runtime, not a variable. */
static bool is_function(const ModuleInput *input, const char *symbol) {
  g_autofree char *name = symbol_get_plain_name(symbol);
  return !input || find_summary(input, symbol) ||
         patterns_match("mem* str* __aeabi_* OUTLINED_*", name);
}

static const char *find_new_callee(const ModuleInput *input, const ObjectFunction *before,
                                   const ObjectFunction *after) {
  FOR_ELEMENTS (ObjectCall, call, after->calls) {
    if (is_new_reference(input, before, call->symbol)) return call->symbol;
  }
  FOR_EACH (char, symbol, after->loads) {
    if (is_new_reference(input, before, symbol) && is_function(input, symbol)) return symbol;
  }
  return nullptr;
}

static guint count_callers(const ObjectContents *contents, const char *callee) {
  guint count = 0;
  FOR_ELEMENTS (ObjectFunction, caller, contents->functions) {
    count += calls(caller, callee);
  }
  return count;
}

static bool stays_in_ram(const ModuleInput *input, const ObjectContents *user,
                         const ObjectContents *other, const char *name) {
  const ObjectFunction *before = find_function(user, name), *after = find_function(other, name);
  if (!before) return true;
  if (!after || after->reads_constants > before->reads_constants) return false;
  return !find_new_callee(input, before, after) &&
         count_callers(other, name) >= count_callers(user, name);
}

static bool is_in_named_section(const ObjectSymbol *symbol) {
  return symbol->function && symbol->section && !g_str_has_prefix(symbol->section, ".text");
}

static bool is_in_ram(const UserImage *image, const Module *module, const char *function) {
  const GPtrArray *sources = module->project->sources;
  if (!module_first_source(module)->in_lto_module)
    return user_image_in_ram(image, module->source_index, function);
  for (guint i = 0; i < sources->len; i++)
    if (((const Source *)sources->pdata[i])->in_lto_module && user_image_in_ram(image, i, function))
      return true;
  return false;
}

/* Without the user's link, any section other than .text may be in RAM. */
static GPtrArray *list_ram_functions(const Program *user, const UserImage *image, guint index) {
  const Module *module = user->context->modules->pdata[index];
  GPtrArray *names = g_ptr_array_new();
  g_autoptr(GArray) symbols = object_symbols(user->modules[index].object);
  bool uses_image = image && !image->is_all_in_ram;
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    if (!symbol->function || !symbol->section) continue;
    if (uses_image ? is_in_ram(image, module, symbol->name) : is_in_named_section(symbol))
      g_ptr_array_add(names, (char *)g_intern_string(symbol->name));
  }
  return names;
}

const char *ram_check_callees(const ModuleInput *input, const ProgramModule *user, const char *name,
                              const ObjectFunction *compiled) {
  const ObjectFunction *before = find_function(user->contents, name);
  if (before) return find_new_callee(input, before, compiled);
  /* The user's build has inlined the function into one of its confined callers. */
  const char *new_callee = nullptr;
  g_autoptr(GArray) symbols = object_symbols(user->object);
  FOR_ELEMENTS (ObjectSymbol, symbol, symbols) {
    before = is_in_named_section(symbol)
                 ? find_function(user->contents, g_intern_string(symbol->name))
                 : nullptr;
    if (before && !(new_callee = find_new_callee(input, before, compiled))) break;
  }
  return new_callee;
}

static bool keeps_all_in_ram(const ModuleInput *input, const GPtrArray *names, GBytes *user_object,
                             GBytes *object) {
  if (!names->len) return true;
  g_autoptr(ObjectContents) before = object_contents_new(user_object);
  g_autoptr(ObjectContents) after = object_contents_new(object);
  FOR_EACH (char, name, names) {
    if (!stays_in_ram(input, before, after, name)) return false;
  }
  return true;
}

bool ram_accepts_object(const Program *user, guint module, const ModuleInput *input,
                        GBytes *object) {
  if (!user->context->project->bare_metal) return true;
  GBytes *user_object = user->modules[module].object;
  g_autoptr(GPtrArray) names = list_ram_functions(user, user->user_image, module);
  return keeps_all_in_ram(input, names, user_object, object);
}

static void refuse_unsafe_levels(Baselines *baselines, const GPtrArray *builds, guint module) {
  const Program *user = baselines->user_build;
  GBytes *object = user->modules[module].object;
  g_autoptr(GPtrArray) names = list_ram_functions(user, user->user_image, module);
  FOR_EACH (Program, build, builds) {
    ProgramModule *result = &build->modules[module];
    if (!result->object) continue;
    result->refused |= !keeps_all_in_ram(baselines->inputs[module], names, object, result->object);
    if (!result->refused) continue;
    g_clear_pointer(&result->object, g_bytes_unref);
    g_clear_pointer(&result->frames, g_hash_table_unref);
  }
}

bool ram_refuse_levels(Baselines *baselines, const GPtrArray *builds, GError **error) {
  if (!baselines->context->project->bare_metal) return true;
  Program *user = baselines->user_build;
  for (guint i = 0; i < user->module_count; i++)
    if (!user->modules[i].object) return true;
  if (baselines->context->settings->link && !user->user_image &&
      !(user->user_image = program_link_as_user(user, error)))
    return false;
  for (guint i = 0; i < user->module_count; i++) refuse_unsafe_levels(baselines, builds, i);
  return true;
}
