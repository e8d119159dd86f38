/* The user's constraints on sequences. A pin is written `[FILE:][FUNCTION:]RULE`, and a rule is
 *
 *   licm        the phase stands somewhere      licm@3          it stands third
 *   !licm       the phase is forbidden          =sroa,licm      the whole sequence is frozen
 *
 * A frozen sequence may end in `/switch,switch`. With no scope, a pin holds for the program. */
#pragma once

#include "engine/options/settings.h"
#include "engine/recipe/catalog.h"

typedef struct Pins Pins;

/* The pins and forbidden phases of the settings. */
Pins *pins_new(const Settings *settings, Compiler compiler, GError **error);
void pins_free(Pins *pins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pins, pins_free)

/* Refuses a pin that contradicts another, naming both. */
bool pins_add(Pins *pins, const char *spec, GError **error);
bool pins_remove(Pins *pins, const char *spec, GError **error);

/* The pin that freezes one function's `sequence`. The caller frees it. */
char *pins_format_frozen(const char *file, const char *function, const Sequence *sequence);

/* The pin that freezes this function and no other, or null. The caller frees it. */
char *pins_find_frozen(const Pins *pins, const char *file, const char *function);

/* Every pin in its canonical spelling. The caller frees the list. */
GStrv pins_list(const Pins *pins);

/* A pin in words: where it holds, and what it asks. The caller frees both. */
bool pins_explain(Compiler compiler, const char *spec, char **scope, char **rule);

/* Whether any pin holds for the function. */
bool pins_cover(const Pins *pins, const char *file, const char *function);

/* The first pin whose scope takes in none of the `count` functions, or NULL. */
const char *pins_unmatched(const Pins *pins, const char *const *files, const char *const *functions,
                           guint count);

/* Changes the sequence as little as it takes to obey. Returns whether it changed. */
bool pins_enforce(const Pins *pins, const char *file, const char *function, Sequence *sequence);

/* Whether `spec` forbids a phase that only a compiler other than `compiler` has. */
bool pin_forbids_foreign_phase(Compiler compiler, const char *spec);
