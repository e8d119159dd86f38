[[gnu::section("entries"), gnu::used]] static const int first = 1;
[[gnu::section("entries"), gnu::used]] static const int second = 2;
