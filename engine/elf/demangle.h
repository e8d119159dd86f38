/* C++ symbol names as the source spells them. */
#pragma once

/* Returns `symbol` itself unless it is a mangled name; then an interned string. Any thread may call
 * it. */
const char *demangle_symbol(const char *symbol);
