#!/usr/bin/env bash
# --test runs the user's command on each result, and bisects a failure to a function.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

BOOT='qemu-system-arm -machine mps2-an385 -display none -semihosting -kernel'
QUICK=(--objective size --no-run --generations 1 --seed 1 --jobs 1)

# The image exits with status 0 only if is_folded is not inlined into call_probe.
write_firmware() {
  cat >start.c <<'END'
int main(void);
static void reset(void) {
  register int operation __asm__("r0"), reason __asm__("r1");
  reason = main() ? 0x20023 : 0x20026;
  operation = 0x18;
  __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason));
}
__attribute__((used, section(".vectors"))) static void *const vectors[] = {(void *)0x20001000, reset};
END
  cat >main.c <<'END'
static inline __attribute__((always_inline)) int square(int x) { return x * x; }
int sum_squares(int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += square(i);
  return sum;
}
int is_folded(int value) { return __builtin_constant_p(value); }
int call_probe(void) { return is_folded(1); }
int main(void) { return call_probe() || sum_squares(5) != 30; }
END
  echo 'SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text* .rodata*) } }' >link.ld
  local compiler='arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb'
  LINK="$compiler -nostdlib -T link.ld start.o main.o -o firmware.elf"
  bear -- sh -c "$compiler -O0 -c start.c && $compiler -O0 -c main.c && $LINK"
}

# assert_failure_is_bisected TEMPORARY-DIRECTORY-NAME SEARCH-OPTIONS...
assert_failure_is_bisected() {
  local name=$1 excluded
  shift
  write_firmware
  mkdir "$name"
  TMPDIR="$PWD/$name" phaseview search -p . --link "$LINK" "${QUICK[@]}" "$@" \
    --test "test -f '{}' && test -f \"{}\" && $BOOT {}" >summary.txt
  assert_contains summary.txt "passed your --test"
  phaseview show --json >result.json
  assert_json result.json '.test.failed_images > 0 and .link.flash < .link.own'
  assert_json result.json '.functions[] | select(.name == "main") | .tuned'
  phaseview export --recipe phaseview.recipe --elf tuned.elf
  excluded=$(sed -n 's/^ *exclude //p' phaseview.recipe)
  [[ $excluded = @(is_folded|call_probe) ]] || fail "the recipe excludes '$excluded'"
  assert_contains summary.txt "$excluded is not tuned: --test fails"
  assert_json result.json ".functions[] | select(.name == \"$excluded\") | .tuned | not"
  $BOOT tuned.elf
}

test_failure_is_bisected_with_gcc() { assert_failure_is_bisected "it's"; }
test_failure_is_bisected_with_lto() { assert_failure_is_bisected "a \$b" --lto; }
test_failure_is_bisected_with_llvm() { assert_failure_is_bisected 'a;"b' --compiler llvm; }

test_unusable_command_is_an_error() {
  write_firmware
  local search=(phaseview search -p . "${QUICK[@]}")
  assert_fails 2 "--test needs {}" "${search[@]}" --link "$LINK" --test true
  assert_fails 2 "give --link" "${search[@]}" --test 'true {}'
  assert_fails 1 "fails on your build: the command timed out after 0.2 s" \
    "${search[@]}" --link "$LINK" --test-timeout 0.2 --test 'echo no probe {}; sleep 600 & echo $! >pid; wait'
  assert_contains stderr.txt "no probe"
  [[ $(ps -o state= -p "$(cat pid)") != [RS] ]] || fail "the command's child is still running"
  # A board that disconnects after the first test is not a fault of any function.
  assert_fails 1 "fails on your build: the command exited with status 1" \
    "${search[@]}" --link "$LINK" --test 'mkdir connected && test -f {}'
}

test_command_of_a_copied_store_is_not_run() {
  mkdir original
  cd original
  write_firmware
  phaseview search -p . --link "$LINK" "${QUICK[@]}" main.c --test "echo {} >>'$PWD/../runs.txt'"
  cp -r . ../copy
  cd ../copy
  rm ../runs.txt
  assert_fails 1 "commands stored with it are not run" phaseview resume --generations 2
  phaseview export --elf tuned.elf
  phaseview show
  [ ! -e ../runs.txt ] || fail "the stored --test command was run"
  cd ../original
  phaseview resume --generations 2
  assert_contains ../runs.txt image.elf
}

run_tests "$@"
