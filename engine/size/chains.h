/* Why library code is in an image: the shortest chain of references from the user's code to it. */
#pragma once

#include "engine/size/layout.h"

typedef struct Chains Chains;

/* `layout` must outlive the result. */
Chains *chains_new(Layout *layout);
void chains_free(Chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chains, chains_free)

/* The first library extent on the chain to library extent `index`; -1 if nothing leads there. */
int chains_get_entry(const Chains *chains, guint index);

/* An array of the names on the chain to the member that holds extent `index`. It starts in the
 * user's code, with a source line if one is known. Empty if nothing leads to the member. */
json_t *chains_describe_member(const Chains *chains, guint index);

/* An array of the user's functions and variables that refer to extent `index`, in that form. */
json_t *chains_list_callers(const Chains *chains, guint index);

/* An array of {"function", "text"}: the strings in the user's code with a floating-point conversion
 * of printf or scanf. */
json_t *chains_list_float_formats(const Chains *chains);
