/* No link extracts this member, so its definition overrides nothing. */
int default_hook(void) { return 7000; }
