/* Relinks with the user's own command and linker script, into scratch. Any thread may call it. */
#pragma once

#include "engine/machine/link/staged_link.h"
#include "engine/project/project.h"

/* Reference counted. All sources under LTO count as the first of them. */
typedef struct UserImage {
  GBytes *elf;
  json_t *map;                 /* from link_map_make_record */
  guint64 flash;               /* bytes that the image takes in flash */
  guint64 capacity;            /* bytes that the linker script gives it; 0 if it sets no limit */
  guint64 *code;               /* for each source: flash that its kept code takes */
  guint64 *constants;          /* and its kept constants, tables and initialized data */
  bool is_all_in_ram;          /* all of .text and .rodata is, so no call or table reaches flash */
  struct UserSymbols *symbols; /* private */
} UserImage;

/* Takes one object for each of the project's sources; nullptr for a source whose code is in the
 * object of its module's first source. That object is linked whole, even from an archive, at the
 * position of the module's earliest file. An image that overflows is no error. */
[[nodiscard]] UserImage *user_link(const Project *project, GBytes *const *objects, GError **error);

typedef struct {
  const char *const *extra_flags;     /* follow the command's own words; or nullptr */
  const LinkEnvironment *environment; /* or nullptr */
  /* The source that owns the code of an LTO link, or -1. Without `lto_object`, its object holds
   * that code already, and is linked as a module's is. */
  int lto_source;
  /* Unless nullptr, receives the object that lto1 writes under -flto -flto-partition=none. */
  GBytes **lto_object;
  GBytes **lto_assembly;   /* likewise, with `lto_object` */
  GBytes **lto_call_graph; /* likewise; null unless the flags ask for it */
} LinkOverrides;

/* As user_link. The objects may be GCC's LTO objects. */
[[nodiscard]] UserImage *user_link_with(const Project *project, GBytes *const *objects,
                                        const LinkOverrides *overrides, GError **error);

/* Returns the command that user_link_with would run first. `extra_flags` may be nullptr. */
[[nodiscard]] StagedLink *user_link_stage(const Project *project, GBytes *const *objects,
                                          const char *const *extra_flags, GError **error);

UserImage *user_image_ref(UserImage *image);
void user_image_unref(UserImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserImage, user_image_unref)

bool user_image_keeps(const UserImage *image, guint source, const char *function);

/* Whether the linker script runs the function from RAM. */
bool user_image_in_ram(const UserImage *image, guint source, const char *function);

/* Replaces the image's ELF file, map, flash and capacity with those of a link of `objects`. */
[[nodiscard]] bool user_image_relink(UserImage *image, const Project *project,
                                     GBytes *const *objects, GError **error);
