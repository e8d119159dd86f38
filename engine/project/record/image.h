/* The ARM programs that a recorded build links, and the commands that compile each one's objects.
 */
#pragma once

#include "engine/project/link_line.h"

typedef struct {
  char *path;         /* absolute: the link's output */
  char *link_text;    /* as --link takes it */
  LinkLine *link;     /* each object that the build compiles has its `source` */
  GPtrArray *sources; /* RecordedSource: those that the link uses, in the order of their objects */
} RecordedImage;

/* One input of a compile command. */
typedef struct {
  Source source; /* only `path`, `spelling` and `output` are set */
  Command *command;
} RecordedSource;

/* Matches the objects of `link` with `commands`, an array of Command. */
[[nodiscard]] RecordedImage *recorded_image_new(const Command *link, const GPtrArray *commands,
                                                GError **error);
void recorded_image_free(RecordedImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordedImage, recorded_image_free)

/* An array of RecordedImage, sorted by path: the links that use an object which `commands` compile
 * for ARM. Shared libraries, partial links and the probes of configure steps are left out. */
[[nodiscard]] GPtrArray *recorded_images_find(const GPtrArray *commands, GError **error);

/* The source of `image` that gives the same object as another image's `source`, or null. */
const RecordedSource *recorded_image_find_source(const RecordedImage *image,
                                                 const RecordedSource *source);

/* The image's entries of a compile database in the current directory. */
json_t *recorded_image_to_database(const RecordedImage *image);

/* Whether the link fails because the image does not fit its memory. It runs into scratch. */
bool recorded_image_overflows(const RecordedImage *image);

/* The path from the current directory, if `path` lies below it; else `path`. */
char *path_shorten(const char *path);

/* "cd DIRECTORY && WORDS", quoted for a shell. The current directory needs no `cd`. */
char *command_format(const Command *command);
