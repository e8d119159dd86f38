int get_archived(void) { return 8; }
