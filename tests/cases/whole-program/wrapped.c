int get_wrapped(void) { return 11; }
