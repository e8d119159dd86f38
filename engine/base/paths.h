/* Where phaseview's own files and the outside tools are. Any thread may call these. */
#pragma once

#include <glib.h>

typedef enum { TOOL_CLANG, TOOL_LLD, TOOL_QEMU, TOOL_COUNT } Tool;

/* A data file, by its path in the checkout ("themes/mono.ini"). The caller frees the result. */
char *paths_data(const char *relative);

/* The `phaseview` executable. The caller frees the result. */
char *paths_command(void);

/* A helper program or plugin of ours. The caller frees the result. */
char *paths_libexec(const char *name);

/* The tool's full path, which the caller frees. The error names the package to install. */
char *paths_tool(Tool tool, GError **error);
