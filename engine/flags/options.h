/* The plain GCC options that are tried on a module, and the order in which they are tried. */
#pragma once

#include "engine/recipe/recipe.h"

typedef enum {
  PLAIN_LEVEL,
  PLAIN_LTO,
  PLAIN_WITHOUT_LTO, /* exempts from PLAIN_LTO the source whose path is its `group` */
  PLAIN_MODULE,
  PLAIN_FUNCTION,
} PlainKind;

/* Its strings are interned. */
typedef struct {
  PlainKind kind;
  const char *flags;    /* separated by spaces */
  const char *group;    /* an option replaces any other of its group */
  const char *function; /* only for PLAIN_FUNCTION */
  double rank;          /* the bytes that it is expected to save */
} PlainOption;

GArray *plain_options_new(void);

/* Appends `option`, in place of any other of its group. */
void plain_options_add(GArray *options, PlainOption option);

/* An option of that kind, or null. */
const PlainOption *plain_options_find(const GArray *options, PlainKind kind);

PlainOption plain_option_make(PlainKind kind, const char *flags);

/* What is known about the options that are likely to help. */
typedef struct {
  const Recipe *recipe; /* if null, every option of the tables is tried */
  GHashTable *savings;  /* function name -> the bytes that it saves in the recipe; or null */
  double weight;        /* of bytes in the objective */
} PlainHints;

/* The options for the whole module of that name, best first. `has_speed_level` tells that the
 * user's level is one for speed. */
GArray *plain_list_module_options(const PlainHints *hints, const char *module_name, bool adds_lto,
                                  bool has_speed_level);

/* Appends to `options` the pass instances to disable in one function of the module. */
void plain_list_function_options(const PlainHints *hints, const char *module_name,
                                 const char *function, GArray *options);
