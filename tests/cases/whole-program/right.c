static int counter = 20;
[[gnu::noinline]] static int step(void) { return counter += 2; }
int count_right(void) { return step(); }

/* LLVM turns a printf in main.c into a call of puts, which must be the library's. */
[[gnu::noinline]] static int puts(const char *text) { return text[counter & 1]; }
const char *get_text(void) { return puts("ab") == 'a' ? "text" : "odd"; }

int for_assembly(void) { return 1; }
int for_inline_assembly = 2;
int for_cxx(void) { return 3; }
int for_library(void) { return 4; }
int for_script(void) { return 5; }
[[gnu::used]] int marked_used(void) { return 6; }

int from_inline_assembly(void) {
  int *address;
  __asm__("movw %0, :lower16:for_inline_assembly\n movt %0, :upper16:for_inline_assembly"
          : "=r"(address));
  return *address;
}

int tentative;
int sum_tentative(void) { return tentative + 1; }
