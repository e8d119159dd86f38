#include <stdio.h>

int scale(int);
void reset(void);

const short table[100] = {1, 2, 3};
int counters[10] = {1};
char buffer[300];
volatile int input;

__attribute__((section(".vectors"), used)) void (*const vectors[])(void) = {0, reset};

__attribute__((noinline)) void report(int value) { snprintf(buffer, sizeof buffer, FORMAT, VALUE); }

__attribute__((section(".fast"), noinline)) void count(void) { counters[input]++; }

void unused(void) { puts("never called"); }

void reset(void) {
  for (;; count()) report(scale(table[input]));
}
