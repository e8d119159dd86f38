/* What the two executables share: process set-up, and the exit status of a command. */
#pragma once

#include <glib.h>

/* Calls `dispatch` with the arguments after the program's name, and prints its error. Returns 0, or
 * 2 for ERROR_USAGE, 3 for ERROR_CHECK and 1 for any other error. */
int run_program(int argc, char **argv, bool (*dispatch)(char **words, GError **error));

/* Whether `word`, the first argument of a command that wraps another program, asks for help. */
bool is_help_option(const char *word);
