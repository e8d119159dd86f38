/* The files of a `result` event that belong to single sources. */
#pragma once

#include "engine/search/result/verifier.h"

/* A module's object stands under its first source's name, and its other sources get empty ones. */
void result_attach_objects(const Verifier *verifier, const Result *result, Event *event);

/* The assembly that cannot be generated later from the store alone. */
void result_attach_assembly(Verifier *verifier, const Result *result, Event *event);

/* Attaches the program's linked image and its map, if it has one, as `prefix` + "elf" and "map". */
void program_attach_image(const Program *program, const char *prefix, Event *event);
