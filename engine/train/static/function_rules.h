/* What must hold between two versions of a function when there is no whole program to check. */
#pragma once

#include "engine/compiler/products.h"
#include "engine/machine/model/function_code.h"

/* One compilation of a file. */
typedef struct {
  Emitted *emitted;
  ObjectContents *contents;
  CodeReader *reader;
} FileBuild;

/* Takes over `emitted`. A null one gives null. */
FileBuild *file_build_new(Emitted *emitted);
void file_build_free(FileBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileBuild, file_build_free)

/* A function together with the parts that LLVM has outlined from it. */
typedef struct {
  const ObjectFunction *symbol;
  FunctionCode *code; /* without those parts; null if it cannot be decoded */
  double bytes;       /* with its share of them */
  guint frame_bytes;
  GArray *calls;    /* ObjectCall; null if `symbol` is */
  GPtrArray *loads; /* as in ObjectFunction */
  bool reads_constants, has_outlined_part;
} FunctionVersion;

bool is_outlined_part(const ObjectFunction *function);

/* The result's `symbol` is null if the build lacks the function `name`. */
FunctionVersion file_build_read_function(const FileBuild *build, const char *name);
void function_version_clear(FunctionVersion *version);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionVersion, function_version_clear)

/* Whether a call chain through `candidate` may be deeper than one through `baseline`: its frame is
 * larger, or a call keeps the frame where the baseline has a tail call. */
bool function_deepens_stack(const FunctionVersion *candidate, const FunctionVersion *baseline);

/* Whether `candidate` has a callee, a table or, where `baseline` has no conditional branch at all,
 * such a branch. The linker script may put the function in RAM, and code without a conditional
 * branch may be written to take constant time. */
bool function_adds_dependency(const FunctionVersion *candidate, const FunctionVersion *baseline);
