#!/usr/bin/env bash
# `phaseview cc` and `phaseview build` with LLVM's link-time optimization.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

CLANG=(clang-22 --target=arm-linux-gnueabihf -mcpu=cortex-a7 -O2)
WRAPPED=(phaseview cc "${CLANG[@]}")

# write_recipe SOURCE...
write_recipe() {
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-a7' "llvm $(llvm-config-22 --version)" \
    'lto added -O2' 'plan Oz' "${@/#/source }" >phaseview.recipe
}

# Only LTO can remove `scale`. `offset` is needed by caller.c, which the recipe does not list.
write_program() {
  cat >main.c <<'END'
int scale(int), call_offset(int);
int main(int count, char **arguments) { return call_offset(scale(count)); }
END
  cat >scale.c <<'END'
int scale(int value) { return 40 * value; }
int offset(int value) { return value + 2; }
END
  echo 'int offset(int); int call_offset(int value) { return offset(value); }' >caller.c
  echo 'void _exit(int); __attribute__((constructor)) void unused(void) { _exit(7); }' >unused.c
  write_recipe main.c scale.c unused.c
  "${WRAPPED[@]}" -fPIC -c main.c scale.c caller.c unused.c
}

list_symbols() { arm-none-eabi-nm --defined-only "$1" | cut -d' ' -f2-; }

# assert_exit_status STATUS PROGRAM
assert_exit_status() {
  local status=0
  qemu-arm -L /usr/arm-linux-gnueabihf -E LD_LIBRARY_PATH=. "$2" || status=$?
  assert_equal "$status" "$1"
}

# assert_optimized ARGUMENTS...: the link applies the recipe, silently.
assert_optimized() {
  "${WRAPPED[@]}" "$@" -o program 2>stderr.txt
  assert_equal "$(cat stderr.txt)" ""
  assert_equal "$(list_symbols program | grep -w 'scale\|offset')" "T offset"
  assert_exit_status 42 program
}

test_link_forms() {
  write_program
  "${CLANG[@]}" main.o scale.o caller.o -o plain
  assert_exit_status 42 plain
  assert_lacks plain .phaseview.lto

  ar rc libparts.a unused.o scale.o caller.o
  assert_optimized main.o -L. -lparts -Wl,-Map=program.map,--dependency-file=program.d
  assert_contains program.map './libparts.a(caller.o)'
  assert_contains program.map '(lto)'
  assert_contains program.d main.o
  assert_contains program.d phaseview.recipe
  assert_equal "$(grep -c staged- program.map program.d | cut -d: -f2 | xargs)" "0 0"

  ar rcT libthin.a unused.o scale.o
  echo '-Wl,--start-group libthin.a caller.o main.o -Wl,--end-group' >arguments.txt
  assert_optimized @arguments.txt -fuse-ld=lld
  assert_optimized main.c scale.c caller.c
  "${WRAPPED[@]}" main.o scale.o caller.o -Wl,-u,scale -o required
  assert_equal "$(list_symbols required | grep -w scale)" "T scale"

  "${WRAPPED[@]}" main.o -Wl,--whole-archive libparts.a -Wl,--no-whole-archive -o whole
  assert_exit_status 7 whole
  assert_fails 1 "undefined reference to \`call_offset'" "${WRAPPED[@]}" main.o scale.o
}

test_exporting_links_keep_symbols() {
  write_program
  echo 'global scale' >>phaseview.recipe
  "${WRAPPED[@]}" main.o scale.o caller.o -o program
  assert_equal "$(list_symbols program | grep -w scale)" "T scale"

  write_recipe main.c scale.c
  "${WRAPPED[@]}" -shared scale.o caller.o -o libparts.so
  "${WRAPPED[@]}" main.o -L. -lparts -o dynamic
  assert_exit_status 42 dynamic

  "${WRAPPED[@]}" -r -nostdlib main.o scale.o -o tuned.o
  assert_equal "$(list_symbols tuned.o | grep '^T' | xargs)" "T main T offset T scale"
  assert_equal "$(arm-none-eabi-objdump -r tuned.o | grep -cw scale)" 0
  "${WRAPPED[@]}" tuned.o caller.o -o partial
  assert_exit_status 42 partial
}

test_rewritten_and_named_objects_stay_outside() {
  write_program
  arm-linux-gnueabihf-ld -r scale.o caller.o -o combined.o
  "${WRAPPED[@]}" main.o combined.o -o program 2>stderr.txt
  assert_contains stderr.txt 'combined.o is linked without the recipe'
  assert_exit_status 42 program

  echo 'SECTIONS { .fast : { scale.o(.text*) } } INSERT AFTER .text;' >fast.ld
  "${WRAPPED[@]}" main.o scale.o caller.o -T fast.ld -o program 2>stderr.txt
  assert_contains stderr.txt 'scale.c stays outside link-time optimization'
  assert_equal "$(arm-none-eabi-objdump -t program | awk '$NF == "scale" { print $4 }')" .fast
  assert_exit_status 42 program
}

test_cache_follows_content() {
  export XDG_CACHE_HOME=$PWD/cache
  write_program
  assert_optimized main.o scale.o caller.o
  local entries
  entries=$(find cache -type f | sort)
  [ -n "$entries" ] || fail "the link stored nothing"
  "${WRAPPED[@]}" -fPIC -c scale.c
  entries=$(find cache -type f | sort)
  assert_optimized main.o scale.o caller.o
  assert_equal "$(find cache -type f | sort)" "$entries"

  sed -i s/40/30/ scale.c
  "${WRAPPED[@]}" -fPIC -c scale.c
  "${WRAPPED[@]}" main.o scale.o caller.o -o program
  assert_exit_status 32 program
}

# The static library has two members named util.c.o.
test_cmake_launchers() {
  cp -r "$ROOT"/tests/projects/linux/. .
  sed -i /POSITION_INDEPENDENT/d CMakeLists.txt
  write_recipe app/main.c hash/util.c text/util.c
  local launcher="phaseview;cc;--recipe;$PWD/phaseview.recipe"
  cmake -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=clang-22 \
    -DCMAKE_C_COMPILER_TARGET=arm-linux-gnueabihf -DCMAKE_C_COMPILER_FORCED=ON \
    -DCMAKE_C_FLAGS='-mcpu=cortex-a7 -O2' \
    -DCMAKE_C_COMPILER_LAUNCHER="$launcher" -DCMAKE_C_LINKER_LAUNCHER="$launcher"
  cmake --build build 2>stderr.txt
  assert_equal "$(cat stderr.txt)" ""
  assert_equal "$(list_symbols build/words | grep -cw 'hash_word\|read_word')" 0
  "${CLANG[@]}" build/CMakeFiles/words.dir/app/main.c.o build/libparts.a -lm -o plain
  assert_equal "$(qemu-arm -L /usr/arm-linux-gnueabihf build/words <CMakeLists.txt)" \
    "$(qemu-arm -L /usr/arm-linux-gnueabihf plain <CMakeLists.txt)"
}

# A GCC project under Make, with a static library. Only the harness needs `scale` to stay global.
test_build_gives_the_measured_image() {
  cat >filter.c <<'END'
int scale(int value) { return value * value / 7 + (value & 5 ? 3 : value % 9); }
int filter(int value) { return scale(value) + 1; }
long long only_lto_removes(long long value) { return value / 12345; }
END
  echo 'int filter(int); volatile int port; void reset(void) { for (;;) port = filter(port); }' >reset.c
  echo 'int scale(int); int main(int count, char **words) { return scale(count) != 3; }' >harness.c
  cp "$ROOT/tests/projects/firmware/link.ld" .
  cat >Makefile <<'END'
CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m4 -mthumb -Os
image.elf: reset.o libfilter.a
	$(CC) $(CFLAGS) -nostartfiles -T link.ld -Wl,--gc-sections reset.o -L. -lfilter -o $@
libfilter.a: filter.o
	ar rc $@ $^
END
  phaseview init --build make --compiler llvm --harness harness.c --objective size
  phaseview --generations 1 --jobs 1 --seed 1
  phaseview build --json >report.json
  assert_contains phaseview.recipe 'global scale'
  assert_json report.json .image_matches
}

run_tests "$@"
