/* What a link with the user's script did, from its ELF file and its map. */
#pragma once

#include <glib.h>

/* A gap up to this size is padding. A larger one is free space before a fixed address. */
enum { PADDING_MAX = 255 };

/* A section of an input file that the link kept, and that takes flash. */
typedef struct {
  char *file; /* a path, or "archive(member)" */
  char *section;
  guint64 size;
  bool in_ram; /* it runs at another address than it is stored at */
  bool code;   /* for the caller to set */
} Placement;

typedef struct {
  GArray *placements; /* Placement */
  guint64 flash, capacity;
} LinkReport;

/* `map_text` is GNU ld's or lld's; `usage` is what --print-memory-usage printed. */
LinkReport *link_report_new(GBytes *elf, const char *map_text, const char *usage);
void link_report_free(LinkReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkReport, link_report_free)
