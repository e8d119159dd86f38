#include "engine/train/static/function_rules.h"

#include "engine/base/each.h"
#include "engine/machine/link/image.h"

FileBuild *file_build_new(Emitted *emitted) {
  if (!emitted) return nullptr;
  FileBuild build = {emitted, object_contents_new(emitted->output),
                     code_reader_new(emitted->output)};
  return g_memdup2(&build, sizeof build);
}

void file_build_free(FileBuild *build) {
  if (!build) return;
  code_reader_free(build->reader);
  object_contents_free(build->contents);
  emitted_free(build->emitted);
  g_free(build);
}

bool is_outlined_part(const ObjectFunction *function) {
  return function && g_str_has_prefix(function->name, OUTLINED_PREFIX);
}

static guint count_calls(const FileBuild *build, const ObjectFunction *callee) {
  guint count = 0;
  FOR_ELEMENTS (ObjectFunction, function, build->contents->functions) {
    FOR_ELEMENTS (ObjectCall, call, function->calls) count += call->function == callee;
  }
  return count;
}

/* Returns the stack bytes that the part takes: it saves its return address if it makes a call. */
static guint add_outlined_part(FunctionVersion *version, const FileBuild *build,
                               const ObjectCall *entry) {
  enum { SAVED_BYTES = 8 };
  const ObjectFunction *part = entry->function;
  guint frame_bytes = 0;
  version->has_outlined_part = true;
  version->bytes += (double)part->bytes / count_calls(build, part);
  version->reads_constants |= part->reads_constants;
  g_ptr_array_extend(version->loads, part->loads, nullptr, nullptr);
  FOR_ELEMENTS (ObjectCall, call, part->calls) {
    g_array_append_vals(version->calls, &(ObjectCall){call->symbol, call->tail && entry->tail}, 1);
    if (!call->tail) frame_bytes = SAVED_BYTES;
  }
  return frame_bytes;
}

static FunctionVersion read_version(const FileBuild *build, const ObjectFunction *function,
                                    const char *name) {
  FunctionVersion version = {function,
                             code_reader_read_function(build->reader, name),
                             function->bytes,
                             GPOINTER_TO_UINT(g_hash_table_lookup(build->emitted->frames, name)),
                             g_array_new(false, false, sizeof(ObjectCall)),
                             g_ptr_array_copy(function->loads, nullptr, nullptr),
                             function->reads_constants};
  guint part_frame_bytes = 0;
  FOR_ELEMENTS (ObjectCall, call, function->calls) {
    guint frame_bytes = 0;
    if (is_outlined_part(call->function))
      frame_bytes = add_outlined_part(&version, build, call);
    else
      g_array_append_val(version.calls, *call);
    part_frame_bytes = MAX(part_frame_bytes, frame_bytes);
  }
  version.frame_bytes += part_frame_bytes;
  return version;
}

FunctionVersion file_build_read_function(const FileBuild *build, const char *name) {
  name = g_intern_string(name);
  FOR_ELEMENTS (ObjectFunction, function, build->contents->functions) {
    if (function->name == name)
      return read_version(build, function->alias_target ?: function, name);
  }
  return (FunctionVersion){};
}

void function_version_clear(FunctionVersion *version) {
  function_code_free(version->code);
  g_clear_pointer(&version->calls, g_array_unref);
  g_clear_pointer(&version->loads, g_ptr_array_unref);
}

/* A function may call a symbol whose address it loads. */
static bool has_callee(const FunctionVersion *version, const char *symbol, bool may_be_tail) {
  FOR_ELEMENTS (ObjectCall, call, version->calls) {
    if (call->symbol == symbol && (may_be_tail || !call->tail)) return true;
  }
  return (may_be_tail || version->symbol->calls_indirectly) &&
         g_ptr_array_find(version->loads, symbol, nullptr);
}

bool function_deepens_stack(const FunctionVersion *candidate, const FunctionVersion *baseline) {
  const ObjectFunction *after = candidate->symbol, *before = baseline->symbol;
  if (candidate->frame_bytes > baseline->frame_bytes ||
      (after->has_dynamic_frame && !before->has_dynamic_frame) ||
      (after->calls_indirectly && !before->calls_indirectly && before->jumps_indirectly))
    return true;
  FOR_ELEMENTS (ObjectCall, call, candidate->calls) {
    if (!call->tail && !has_callee(baseline, call->symbol, false)) return true;
  }
  FOR_EACH (char, symbol, candidate->loads) {
    if (after->calls_indirectly && !has_callee(baseline, symbol, false) &&
        !g_ptr_array_find(baseline->loads, symbol, nullptr))
      return true;
  }
  return false;
}

static bool has_conditional_branch(const FunctionCode *code) {
  FOR_ELEMENTS (Instruction, instruction, code->instructions) {
    if (instruction->branches && instruction->condition) return true;
  }
  return false;
}

bool function_adds_dependency(const FunctionVersion *candidate, const FunctionVersion *baseline) {
  FOR_ELEMENTS (ObjectCall, call, candidate->calls) {
    if (!has_callee(baseline, call->symbol, true)) return true;
  }
  FOR_EACH (char, symbol, candidate->loads) {
    if (!has_callee(baseline, symbol, true)) return true;
  }
  return (candidate->reads_constants && !baseline->reads_constants) ||
         (candidate->has_outlined_part && !baseline->has_outlined_part) ||
         (candidate->code && baseline->code && has_conditional_branch(candidate->code) &&
          !has_conditional_branch(baseline->code));
}
