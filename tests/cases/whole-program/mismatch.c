/* main.c passes another argument, which the ABI allows. */
int get_narrow(int value) { return value + 1; }
