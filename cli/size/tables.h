/* A size report as text. */
#pragma once

#include <jansson.h>

/* Unless `lists_all` is set, each table sums its smaller rows in one. */
void size_print_tables(const json_t *report, bool lists_all);
