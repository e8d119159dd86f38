/* The commands, one file each; main.c has their table. When one fails, main prints the error and
 * exits with 2 for ERROR_USAGE, 3 for ERROR_CHECK, else 1. */
#pragma once

#include "engine/options/settings.h"

/* Fails unless the settings name something to search. */
bool command_needs_program(const Settings *settings, GError **error);

bool command_explore(const Settings *settings, GError **error);
bool command_search(const Settings *settings, GError **error);
bool command_compare(const Settings *settings, GError **error);
bool command_predict(const Settings *settings, GError **error);
bool command_train(const Settings *settings, GError **error);
bool command_explain(const Settings *settings, GError **error);
bool command_merge(const Settings *settings, GError **error);
bool command_resume(const Settings *settings, GError **error);
bool command_replay(const Settings *settings, GError **error);
bool command_measure(const Settings *settings, GError **error);
bool command_size(const Settings *settings, GError **error);
bool command_list(const Settings *settings, GError **error);
bool command_show(const Settings *settings, GError **error);
bool command_delete(const Settings *settings, GError **error);
bool command_export(const Settings *settings, GError **error);
bool command_verify(const Settings *settings, GError **error);
bool command_log(const Settings *settings, GError **error);
bool command_diff(const Settings *settings, GError **error);
bool command_restore(const Settings *settings, GError **error);
bool command_tag(const Settings *settings, GError **error);
bool command_init(const Settings *settings, GError **error);
bool command_build(const Settings *settings, GError **error);
bool command_doctor(const Settings *settings, GError **error);

struct Prediction;
#define CC_USAGE                                                                                   \
  "[--recipe FILE | --predict [--granularity NAME] [--algorithm paper] [--model FILE]] "           \
  "[COMPILER] ARGUMENTS..."

/* `prediction` is null, or replaces the recipe. */
bool command_cc(char **arguments, struct Prediction *prediction, GError **error);
bool command_cc_or_predict(char **arguments, GError **error);
