/* compile_commands.json, as CMake, Meson and bear write it. */
#pragma once

#include "engine/options/settings.h"
#include "engine/project/command.h"

/* An array of Command, each with one input and the settings' flags added. If any entry is for ARM,
 * those for the host are left out; if none is, all of them go to our clang. `only_paths`, unless
 * NULL, is the set of resolved source paths whose entries are read. */
GPtrArray *database_read(const Settings *settings, GHashTable *only_paths, GError **error);

/* The CPU of the first ARM entry that names one, or NULL. Later entries are not read, and faults
 * are left for database_read to report. The caller frees it. */
char *database_find_cpu(const Settings *settings);

/* Asks the command's compiler. False if it cannot be run. */
bool command_compiles_for_arm(const Command *command);

/* The absolute path of the settings' database. The caller frees it. */
char *database_get_path(const Settings *settings);
