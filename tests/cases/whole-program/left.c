static int counter = 10;
[[gnu::noinline]] static int step(void) { return ++counter; }
int count_left(void) { return step(); }

int scale(int value) { return value * 6; }
int never_called(void) { return 1; }
void idle(void) {}

[[gnu::weak]] int strong_hook(void) { return 1; }
[[gnu::weak]] int assembly_hook(void) { return 2; }
[[gnu::weak]] int default_hook(void) { return 3; }
int call_hooks(void) { return strong_hook() + assembly_hook() + default_hook(); }

[[gnu::section("configuration")]] const int patchable = 0x31323334;
