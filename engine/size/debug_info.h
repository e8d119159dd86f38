/* The DWARF of a linked image: which source defines a symbol, and which line an address is from. */
#pragma once

#include <glib.h>

typedef struct DebugInfo DebugInfo;

/* An image without DWARF gives one that finds nothing. */
DebugInfo *debug_info_new(GBytes *elf);
void debug_info_free(DebugInfo *info);

/* The absolute path of the translation unit that defines the function or variable `symbol` at
 * `address`, also under LTO; or nullptr. */
const char *debug_info_find_source(const DebugInfo *info, const char *symbol, guint32 address);

/* "main.c:42" for the instruction at `address` in the function at `function_address`, or nullptr.
 * The caller frees it. */
char *debug_info_format_location(DebugInfo *info, guint32 function_address, guint32 address);
