static volatile int initialized;
[[gnu::constructor]] static void initialize(void) { initialized = 9; }
int get_initialized(void) { return initialized; }
