extern "C" int for_cxx();
extern "C" int from_cxx() { return for_cxx(); }
