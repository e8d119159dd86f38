int for_library(void);
int from_library(void) { return for_library(); }
