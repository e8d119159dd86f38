#include "store/scope.h"

#include "engine/recipe/catalog.h"

Scope scope_from_json(const json_t *search) {
  bool is_gcc = json_text_is(search, "compiler", catalog_get(COMPILER_GCC)->name);
  return (Scope){is_gcc ? COMPILER_GCC : COMPILER_LLVM, json_true_at(search, "lto")};
}

char *scope_get_name(Scope scope) {
  return g_strconcat(catalog_get(scope.compiler)->name, scope.lto ? "-lto" : "", nullptr);
}

const char *scope_get_version(const json_t *search) {
  return json_text_at(search, catalog_get(scope_from_json(search).compiler)->name);
}

const char *baseline_get_name(const json_t *baseline) {
  return json_text_is(baseline, "level", "own flags") ? "your build"
                                                      : json_text_at(baseline, "level");
}
