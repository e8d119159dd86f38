/* What another compiler makes of a file, and the flags that make our clang see it alike. */
#pragma once

#include "engine/project/audit/translation_unit.h"
#include "engine/project/command.h"

typedef struct {
  TranslationUnit *unit;
  char *text;        /* the preprocessed source */
  char *report;      /* of -v, or nullptr */
  char *machine;     /* "arm-none-eabi" */
  char *arch;        /* GCC's -march, or nullptr */
  GStrv includes;    /* the directories of <headers>, in order */
  char *own_headers; /* the one among them with the compiler's own <stddef.h>, or nullptr */
} Toolchain;

/* Preprocesses one file. `argv` is the compiler with its flags and the file. */
Toolchain *toolchain_ask(const char *const *argv, const char *directory, GError **error);

/* The same, but `unit` stays null. */
Toolchain *toolchain_preprocess(const char *const *argv, const char *directory, GError **error);
void toolchain_free(Toolchain *toolchain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Toolchain, toolchain_free)

/* "soft", "softfp" or "hard". */
const char *toolchain_float_abi(const Toolchain *toolchain);

/* Adds the target, ABI, types and defaults. They go before the user's flags. */
void toolchain_add_target(const Toolchain *toolchain, const Command *command, GStrvBuilder *flags);

/* Adds the system headers. They go after the user's flags. */
void toolchain_add_headers(const Toolchain *toolchain, const Command *command, GStrvBuilder *flags);
