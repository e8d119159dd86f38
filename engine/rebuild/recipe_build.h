/* Today's sources, built with a recipe by the rules of `phaseview cc`. */
#pragma once

#include "engine/rebuild/workspace.h"

typedef struct {
  const RecipeFile *entry; /* null if the recipe does not list the module */
  char *rejection;         /* why `phaseview cc` would not apply the entry, or null */
  ModuleInput *input;      /* null unless the entry has a plan */
  SplitModule *split;      /* LLVM only */
  void *emit_cache;
} RecipeModule;

typedef struct {
  Workspace *workspace;
  const Recipe *recipe;
  RecipeModule *modules; /* for each module of the workspace */
  Program *program;      /* not measured yet */
} RecipeBuild;

/* Loads the project with the recipe's compiler and LTO sources, and builds it both without and with
 * the recipe, which must outlive the result. Its plans gain the exclusions of today's audit. */
[[nodiscard]] RecipeBuild *recipe_build_new(const Settings *settings, Recipe *recipe,
                                            GError **error);
void recipe_build_free(RecipeBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecipeBuild, recipe_build_free)
