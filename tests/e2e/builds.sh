#!/usr/bin/env bash
# Real projects, from their compile databases through a search and back into their own builds.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

QUICK=(--generations 1 --seed 1 --jobs 2 --json)

flash_of() {
  arm-none-eabi-objcopy -O binary "$1" image.bin
  stat -c %s image.bin
}

# Leaves the firmware's output in expected.txt, and its flash $1 bytes too small.
build_overflowing_firmware() {
  cp -r "$ROOT/tests/projects/firmware/." .
  make -s
  qemu-arm -cpu max build/firmware.elf >expected.txt
  sed -i "s/LENGTH = 64K/LENGTH = $(($(flash_of build/firmware.elf) - $1))/" link.ld
  rm -r build
  assert_fails 2 "overflowed by $1 bytes" bear -- make -s
}

rebuild_firmware() {
  phaseview export --recipe phaseview.recipe --objects exported
  rm -r build
  make -s -j2 CC="phaseview cc --recipe $PWD/phaseview.recipe arm-none-eabi-gcc" 2>make.txt
  assert_equal "$(cat make.txt)" ""
  qemu-arm -cpu max build/firmware.elf | diff - expected.txt
  local object
  for object in build/*.o; do cmp "$object" "exported/${object#build/}"; done
}

test_overflowing_firmware() {
  build_overflowing_firmware 100
  local before
  before=$(ls -lR --full-time build src)
  phaseview search -p . --compiler llvm --objective size --no-run --link "$(make -s link-command)" \
    "${QUICK[@]}" >result.json 2>progress.txt
  assert_equal "$(ls -lR --full-time build src)" "$before"
  assert_contains progress.txt "clang lacks GCC's attribute noipa"
  assert_json result.json '.cpu == "cortex-m4" and .executed == false'
  assert_json result.json '.link | .own - .capacity == 100 and .own_os > 0 and .own_os_lto > 0'
  assert_json result.json 'all(.functions[]; .name != "packet_unused")'
  phaseview show >summary.txt
  assert_contains summary.txt "100 bytes over; now fits"

  rebuild_firmware
  assert_json result.json ".link.flash == $(flash_of build/firmware.elf)"
  grep -q '^  plan' phaseview.recipe
  phaseview export --asm asm
  assert_contains asm/board.s $'.ident\t"GCC'
  arm-none-eabi-objdump -d -j .fast build/firmware.elf >ram.txt
  assert_contains ram.txt "<page_write>:"
  assert_lacks ram.txt veneer
}

test_harness_for_one_routine() {
  build_overflowing_firmware 4
  phaseview init --link "$(make -s link-command)" --harness test/harness.c --objective size \
    --objective-for fir=speed
  phaseview search "${QUICK[@]}" >result.json
  assert_json result.json '.functions[] | select(.name == "fir") | .executed and .cycles > 0'
  assert_json result.json '.functions[] | select(.name == "packet_encode") | .executed | not'
  assert_json result.json 'all(.functions[]; .file != "test/harness.c")'
  sed -i 's/LENGTH = [0-9]*$/LENGTH = 64K/' link.ld
  rebuild_firmware
}

test_harness_beside_main() {
  echo 'int cube(int x) { return x * x * x; } void hardware(void); int main(void) { hardware(); }' >a.c
  echo 'void hardware(void) { __asm volatile("cpsid i"); }' >b.c
  phaseview init --harness test.c --cpu cortex-m4 a.c b.c
  assert_fails 1 "calls nothing in the project" phaseview search
  sed -i 's|/\* Call your routine.*|int cube(int); samples[0] = cube(round);|' test.c
  phaseview search "${QUICK[@]}" >result.json
  assert_json result.json '.functions[] | select(.name == "cube") | .executed'
}

configure() {
  cmake -S "$1" -B "$2" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:3}" >/dev/null
}

run_words() { qemu-arm -L /usr/arm-linux-gnueabihf "$1/words" <"$ROOT/LICENSE"; }

test_cmake_project() {
  cp -r "$ROOT/tests/projects/linux" "wörd count"
  cd "wörd count"
  CC=arm-linux-gnueabihf-gcc configure . build
  make -s -C build
  # A pin makes the result a tuned one, even if so short a search does not beat stock.
  phaseview search -p build --stdin "$ROOT/LICENSE" --link "$(cat build/CMakeFiles/words.dir/link.txt)" \
    --compiler llvm --pin sroa "${QUICK[@]}" >result.json
  assert_json result.json '.executed and .link.flash <= .link.own'
  phaseview export --recipe phaseview.recipe --objects exported
  grep -q '^  plan' phaseview.recipe
  cd ..

  mv "wörd count" moved
  CC=arm-linux-gnueabihf-gcc configure moved launched \
    -DCMAKE_C_COMPILER_LAUNCHER="phaseview;cc;--recipe;$PWD/moved/phaseview.recipe"
  CC="phaseview cc --recipe $PWD/moved/phaseview.recipe arm-linux-gnueabihf-gcc" configure moved named
  local tree
  for tree in launched named; do
    make -s -j2 -C $tree
    assert_equal "$(run_words $tree)" "$(run_words moved/build)"
    cmp $tree/CMakeFiles/parts.dir/hash/util.c.o moved/exported/hash_util.o
    cmp $tree/CMakeFiles/parts.dir/text/util.c.o moved/exported/text_util.o
    cmp $tree/CMakeFiles/words.dir/app/main.c.o moved/exported/main.o
  done
}

test_plain_sources() {
  cp -r "$ROOT/tests/projects/linux/." .
  phaseview search --cpu cortex-m4 --no-run --pin sroa hash/util.c "${QUICK[@]}" -- -I. >/dev/null
  phaseview export --recipe phaseview.recipe --objects exported
  phaseview cc -I. -c hash/util.c
  cmp util.o exported/util.o
}

test_init() {
  mkdir src
  touch src/a.c
  phaseview init --args "'two words' b" --args '' --time 2m -- '-DX=a b' -Iinclude
  assert_equal "$(grep '^[a-z]' phaseview.ini)" "sources = src/*.c
cflags = '-DX=a b' -Iinclude
args = ''\\''two words'\\'' b'
args = 
time = 120.0"
  assert_contains phaseview.ini "#objective = GOAL"
  cp phaseview.ini before.ini
  assert_fails 1 "exists already" phaseview init
  phaseview init --harness src/test.c
  cmp phaseview.ini before.ini
  assert_contains src/test.c "int main(void)"
}

test_doctor() {
  phaseview doctor --json >report.json
  assert_json report.json 'all(.ok) and any(.name == "cortex-m4")'
  PATH=$BUILD assert_fails_without_tools
}

assert_fails_without_tools() {
  local status=0 report
  report=$(phaseview doctor) || status=$?
  assert_equal $status 1
  [[ $report == *"apt-get install lld-22"* ]] || fail "no package in: $report"
}

test_first_baseline_may_overflow_ram() {
  cat >reset.c <<'END'
#ifdef __OPTIMIZE_SIZE__
volatile char buffer[16];
#else
volatile char buffer[32768];
#endif
void reset(void) { buffer[buffer[0]] = 1; }
END
  clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Os -c reset.c
  phaseview reset.c --cpu cortex-m4 --no-run --generations 1 --jobs 1 --json \
    --link "arm-none-eabi-ld -T $ROOT/tests/projects/firmware/link.ld reset.o" -- -Os >report.json
  assert_json report.json '.state == "finished" and all(.levels[]; .level != "-O2")'
}

run_tests "$@"
