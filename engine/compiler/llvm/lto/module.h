/* The operations of the LLVM backend that differ for the LTO module. See backend.h. */
#pragma once

#include "engine/compiler/backend.h"

void lto_open_module(Module *module);
Emitted *lto_compile_baseline(const Module *module, const Baseline *baseline, GError **error);
ModuleInput *lto_read_module(const Module *module, const char *macro_level, GError **error);

/* The merged bitcode with source lines. */
GBytes *lto_read_with_lines(const Module *module, GError **error);

/* Sets the `source` of each function. */
void lto_assign_sources(const ModuleInput *input, SplitModule *split);

RecipeFile *lto_add_recipe_entry(Recipe *recipe, const Module *module, const Plan *plan,
                                 const Baseline *baseline);

/* Null for any other module. */
GPtrArray *lto_divide_object(const Module *module, const ModuleInput *input, GBytes *object);

/* For a project with or without an LTO module. */
UserImage *lto_link_image(const GPtrArray *modules, GBytes *const *objects, GError **error);

/* Whether the source can be compiled alone at the level of `baseline`. */
bool source_accepts_baseline(const Source *source, const Baseline *baseline);
