/* Prints expected.txt. Each line depends on something that link-time optimization must preserve. */
#include <stdio.h>

int scale(int value), count_left(void), count_right(void), call_hooks(void), get_archived(void);
int from_assembly(void), from_inline_assembly(void), from_cxx(void), from_library(void);
int script_alias(void), get_wrapped(void), get_initialized(void);
int get_narrow(int value, int unused), sum_tentative(void);
const char *get_text(void);
void idle(void);
extern const int __start_entries[], __stop_entries[];
extern const int patchable;
int tentative;

int __real_get_wrapped(void);
int __wrap_get_wrapped(void) { return 100 + __real_get_wrapped(); }
int strong_hook(void) { return 20; }

int main(int argc, char **) {
  printf("constant argument %d\n", scale(7) + argc);
  count_left(), count_left(), count_right();
  printf("statics %d %d\n", count_left(), count_right());
  printf("weak %d\n", call_hooks());
  printf("outside %d %d %d %d %d\n", from_assembly(), from_inline_assembly(), from_cxx(),
         from_library(), script_alias());
  printf("archive %d\n", get_archived());
  printf("wrapped %d\n", get_wrapped());
  printf("constructor %d\n", get_initialized());
  for (const int *entry = __start_entries; entry < __stop_entries; entry++)
    printf("entry %d\n", *entry);
  printf("patchable %d\n", patchable);
  printf("mismatch %d\n", get_narrow(5, 0));
  tentative = 4;
  printf("common %d\n", sum_tentative());
  for (int i = 0; i < 1000; i++) idle();
  printf("%s\n", get_text());
}
