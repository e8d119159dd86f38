/* Runs the user's --test command on an image. Any thread may call these. */
#pragma once

#include "engine/options/settings.h"

#define TEST_PLACEHOLDER "{}"

/* An ERROR_USAGE if --test lacks a placeholder, or if the search links no image. */
[[nodiscard]] bool test_command_check_settings(const Settings *settings, GError **error);

/* Replaces each placeholder in the shell command with `path`, quoted for its context. */
char *test_command_expand(const char *command, const char *path);

/* Writes `elf` to a scratch file, and runs the command in the settings' directory. A nonzero exit
 * status or a timeout is an ERROR_MISMATCH, whose message ends with the command's last output. */
[[nodiscard]] bool test_command_run(const Settings *settings, GBytes *elf, double timeout_seconds,
                                    GError **error);
