/* A report of `phaseview verify` for people. */
#pragma once

#include <jansson.h>

/* Prints plain text or Markdown on standard output. */
void verify_print_report(const json_t *report, bool is_markdown);
