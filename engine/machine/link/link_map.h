/* Parses the map files of GNU ld and lld. */
#pragma once

#include "engine/project/project.h"

#include <jansson.h>

/* An input section that the link kept, and that is not empty. */
typedef struct {
  const char *output_section;
  const char *file; /* a path, "archive(member)", or lld's "<internal>" */
  const char *section;
  guint32 address, size;
  guint32 alignment; /* 1 in GNU ld's map, which does not give it */
} MapSection;

typedef struct {
  guint64 origin, length;
} MapRegion;

/* Why the linker took a member out of an archive. */
typedef struct {
  const char *member;   /* "archive(member)" */
  const char *referrer; /* a file; empty for the command line */
  const char *symbol;
} MapInclusion;

typedef struct {
  GArray *inclusions; /* MapInclusion, which only GNU ld lists */
  GArray *sections;   /* MapSection, in the map's order */
  GArray *regions;    /* MapRegion: the script's MEMORY, which only GNU ld lists */
  char *strings;      /* private */
} LinkMap;

/* Lines that are not understood are skipped. */
LinkMap *link_map_parse(const char *text);
void link_map_free(LinkMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkMap, link_map_free)

/* A map in the form in which it is kept: {"text", "sources"}. "sources" maps a path to the name of
 * a source. It starts with the paths of the sources of `project`, which may be nullptr. */
json_t *link_map_make_record(const char *text, const Project *project);

/* Records that the map's `file` is the object of the source or module `name`. */
void link_map_record_object(json_t *record, const char *file, const char *name);
