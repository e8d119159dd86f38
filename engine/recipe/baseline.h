/* An untuned way to compile a module. */
#pragma once

typedef struct {
  bool user_compiler; /* the compiler that the user's build names; otherwise phaseview's clang */
  char level[8];      /* "-Oz"; empty for the user's flags unchanged */
  bool omits_lto;     /* the LTO that --lto adds is left out */
} Baseline;
