/* Translates a recipe entry into what GCC needs to apply it: options to append to the user's
 * command, and a script for the plugin (plugin/script.h). The search and `phaseview cc` both use
 * this, so they give the same code. */
#pragma once

#include "engine/project/source.h"
#include "engine/recipe/recipe.h"

#define GCC_SCRIPT_VARIABLE "PHASEVIEW_GCC_SCRIPT"

typedef struct {
  GStrv flags; /* include the plugin, and a hash of the script for ccache */
  GString *script;
} GccTuning;

/* For the compilation of `source`. `entry` has a plan, and is the source's own entry or the LTO
 * entry that lists it. */
GccTuning *gcc_tuning_for_source(const Source *source, const RecipeFile *entry, GError **error);

/* For the link of the LTO entry. `link` gives the compiler driver. With a null `entry`, the link
 * only puts all code in one partition. */
GccTuning *gcc_tuning_for_link(const Command *link, const RecipeFile *entry, GError **error);

/* For a compilation of `source` that counts its branches, without LTO. */
GccTuning *gcc_tuning_for_counting(const Source *source, guint first_counter, GError **error);

/* Loads the plugin and changes no code. */
GccTuning *gcc_tuning_unchanged(const Command *command, GError **error);

/* Only appends `flags`. */
GccTuning *gcc_tuning_without_plugin(GStrvBuilder *flags);

/* Adds the flags which keep another level from adding or removing assumptions about the program. */
void gcc_add_semantic_flags(GStrvBuilder *flags, const Source *source);

void gcc_tuning_free(GccTuning *tuning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GccTuning, gcc_tuning_free)

/* Writes `prologue`, which holds further module lines, and the script into `directory`. Returns the
 * environment entry, NAME=VALUE, that makes the plugin read it. */
char *gcc_tuning_write_script(const GccTuning *tuning, const char *prologue, const char *directory,
                              GError **error);

/* Appends the script's block for one function. */
void gcc_script_append_function(GString *script, const char *name, const Sequence *sequence);
