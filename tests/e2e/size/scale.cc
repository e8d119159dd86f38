namespace sensor {
__attribute__((noinline)) int convert(int raw) { return raw * 1.1; }
} // namespace sensor

extern "C" int scale(int raw) { return sensor::convert(raw) + 1; }
