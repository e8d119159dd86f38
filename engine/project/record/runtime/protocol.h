/* How a recorded build passes its compiler and linker calls to phaseview. The preload library
 * replaces each such process with the helper, which records the call and then runs it. */
#pragma once

/* The helper's path. It is unset for the intercepted process, so its children are not recorded. */
#define RECORD_HELPER_VARIABLE "PHASEVIEW_RECORD_HELPER"

/* Receives one JSON file for each call, whose name sorts by time. */
#define RECORD_DIRECTORY_VARIABLE "PHASEVIEW_RECORD_DIRECTORY"

/* Optional: the path of a JSON file with a `launcher`, and the `outputs` whose calls it prefixes.
 */
#define RECORD_REDIRECTION_VARIABLE "PHASEVIEW_RECORD_REDIRECTION"
