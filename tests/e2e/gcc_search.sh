#!/usr/bin/env bash
# Searches with the GCC backend, through a compile database.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/e2e/gcc_search/common.sh
. "$ROOT/tests/e2e/gcc_search/common.sh"

LINUX=(arm-linux-gnueabihf-gcc -mcpu=cortex-a7)
# The program exits with this checksum.
EXPECTED_STATUS=24

write_program() {
  cat >mix.c <<'END'
__attribute__((noinline)) unsigned mix(const unsigned char *bytes, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) sum = bytes[i] & 1 ? sum * 31 + bytes[i] : sum ^ i;
  return sum;
}
END
  cat >main.c <<'END'
unsigned mix(const unsigned char *bytes, int count);
volatile int count = 60;
int main(void) {
  static unsigned char bytes[64];
  for (int i = 0; i < 64; i++) bytes[i] = i * 7 + count;
  for (int i = 0; i < 20; i++) bytes[i] = mix(bytes, count);
  return mix(bytes, count) % 100;
}
END
  write_database main.c mix.c
}

# check_linked_search SEARCH-OPTION...: needs LINK.
check_linked_search() {
  write_program
  "${COMPILE[@]}" -c main.c mix.c
  run_search --objective speed --link "${LINK[*]}" "$@"
  assert_json search.json '.best.cycles < .own.cycles and (.functions | any(.tuned))'
  assert_wrapper_builds_exported_image main.c mix.c
  assert_exit_status $EXPECTED_STATUS image.elf
}

check_bare_metal() {
  write_firmware_runtime ""
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o main.o mix.o -o image.elf)
  check_linked_search "$@"
}

check_linux() {
  LINK=("${COMPILE[@]}" main.o mix.o -o image.elf)
  check_linked_search "$@"
}

assert_lto_scope() {
  assert_contains phaseview.recipe "lto $1 -Os"
  assert_json search.json '.files | map(.sources) == [["main.c", "mix.c"]]'
}

test_bare_metal() {
  check_bare_metal
  assert_json search.json '.files | map(.name) == ["main.c", "mix.c"]'
  assert_json search.json '.counts | .measured > 0 and .same_code > 0 and .candidates ==
    .same_attempted + .same_active + .same_code + .equivalent_code + .measured + .failed'
  phaseview export --objects objects --asm assembly
  cmp objects/mix.o mix.o
  "${COMPILE[@]}" -c assembly/mix.s -o assembled.o
  assert_equal "$(get_instructions assembled.o mix)" "$(get_instructions mix.o mix)"
}

test_bare_metal_with_added_lto() {
  check_bare_metal --lto
  assert_lto_scope added
  assert_contains phaseview.recipe "branches mix "
  phaseview export --objects objects
  "${BARE_METAL[@]}" -nostdlib -T link.ld start.o objects/*.o -o relinked.elf
  assert_exit_status $EXPECTED_STATUS relinked.elf
}

test_long_running_function_with_one_call_is_not_inlined() {
  cat >main.c <<'END'
volatile int count = 500, sink;
static void run_long(void) { for (int i = 0; i < count; i++) sink = i; }
static void run_short(void) { for (int i = 0; i < count / 100; i++) sink = i; }
int main(void) { run_long(); run_short(); return 0; }
END
  write_database main.c
  run_search --objective speed --generations 1
  assert_contains phaseview.recipe "no-inline run_long"
  assert_lacks phaseview.recipe "no-inline run_short"
}

# Only under LTO is `limit` a constant, which selects the slow path.
test_added_lto_is_dropped_if_a_level_is_faster_without_it() {
  echo 'const int limit = 300;' >mix.c
  cat >main.c <<'END'
extern const int limit;
volatile int sink;
int main(void) {
  for (int i = 0; i < (__builtin_constant_p(limit) ? 20 * limit : limit); i++)
    for (int j = 0; j < 4; j++) sink = i * j;
  return 24;
}
END
  write_database main.c mix.c
  write_firmware_runtime ""
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o main.o mix.o -o image.elf)
  "${COMPILE[@]}" -c main.c mix.c
  run_search --objective speed --lto --link "${LINK[*]}"
  assert_json search.json '.best.cycles == .best_flags.cycles and (.best_flags.level | test("^-O[23]$"))'
  assert_lacks phaseview.recipe "lto added"
  assert_wrapper_builds_exported_image main.c mix.c
  assert_exit_status $EXPECTED_STATUS image.elf
}

test_bare_metal_with_own_lto() {
  COMPILE+=(-flto)
  check_bare_metal
  assert_lto_scope own
}

test_linux() {
  COMPILE=("${LINUX[@]}" -Os)
  check_linux
}

test_linux_with_added_lto() {
  COMPILE=("${LINUX[@]}" -Os)
  check_linux --lto
  assert_lto_scope added
}

test_linux_with_added_lto_and_no_link_command() {
  COMPILE=("${LINUX[@]}" -Os)
  echo 'int get_square(int value) { return value * value; }' >square.c
  echo 'int get_square(int); int main(int count, char **words) { return get_square(count) - 1; }' >main.c
  write_database main.c square.c
  run_search --lto --pin fre
  assert_json search.json '.functions[] | select(.name == "main") | .tuned'
  phaseview export --elf exported.elf
  arm-linux-gnueabihf-readelf -A exported.elf >attributes.txt
  assert_contains attributes.txt "Tag_ABI_VFP_args: VFP registers"
}

test_linux_with_own_lto() {
  COMPILE=("${LINUX[@]}" -Os -flto)
  check_linux
  assert_lto_scope own
}

test_objectives() {
  write_program
  local objective
  for objective in size balanced speed; do
    run_search --objective $objective
    mv search.json $objective.json
  done
  jq -s 'map(.best)' size.json balanced.json speed.json >best.json
  assert_json best.json '.[0].bytes <= .[1].bytes and .[1].bytes <= .[2].bytes and
    .[0].cycles > .[2].cycles and .[1].cycles >= .[2].cycles'
}

test_function_file_and_program_granularities() {
  write_program
  cat mix.c >>main.c
  write_database main.c
  local granularity
  for granularity in function file program; do
    run_search --objective speed --granularity $granularity
    assert_json search.json ".granularity == \"$granularity\" and .best.cycles < .own.cycles"
    [ $granularity = function ] ||
      assert_json search.json '.functions | length > 1 and (map([.phases, .switches]) | unique | length == 1)'
  done
}

test_loop_granularity_and_job_count_do_not_change_the_recipe() {
  write_program
  run_search --objective speed
  mv phaseview.recipe expected.recipe
  assert_contains expected.recipe switches
  run_search --objective speed --jobs 2 --store parallel_store
  phaseview export --store parallel_store --recipe - | cmp - expected.recipe
  run_search --objective speed --granularity loop
  cmp phaseview.recipe expected.recipe
  phaseview replay --json >events.json
  assert_json events.json 'any(.kind == "notice" and (.text | contains("--granularity loop")))'
}

test_paper_algorithm() {
  write_program
  run_search --algorithm paper
  phaseview replay --json >events.json
  assert_json events.json '[.[] | select(.kind == "population").rows[].phases | split(" ") | length]
    | unique == [20]'
}

test_workload_with_arguments_and_input() {
  write_program
  cat >main.c <<'END'
#include <stdio.h>
#include <stdlib.h>
unsigned mix(const unsigned char *bytes, int count);
int main(int argc, char **argv) {
  unsigned char bytes[64];
  printf("%u\n", mix(bytes, fread(bytes, 1, atoi(argv[1]), stdin)));
}
END
  seq 100 >input.txt
  phaseview search --json --compiler gcc --cpu cortex-m0 --seed 1 --generations 2 --jobs 1 \
    --objective speed --args 50 --stdin input.txt main.c mix.c -- -Os >search.json
  assert_json search.json '.compiler == "gcc" and .verification.output_checked and .best.cycles < .own.cycles'
  phaseview export --elf tuned.elf
  gcc main.c mix.c -o native
  assert_equal "$(qemu-arm tuned.elf 50 <input.txt)" "$(./native 50 <input.txt)"
}

test_harness() {
  write_program
  write_database mix.c
  run_search --objective speed --harness main.c
  assert_json search.json '.best.cycles < .own.cycles and
    (.functions | map(select(.tuned and .executed).name) == ["mix"])'
}

check_cplusplus() {
  COMPILE=(arm-linux-gnueabihf-g++ -mcpu=cortex-a7 -Os)
  cat >main.cpp <<'END'
struct Shape {
  virtual int area() const = 0;
};
template <int Side> struct Square : Shape {
  int area() const override { return Side * Side; }
};
volatile int limit = 40;
struct Counter {
  int value;
  Counter() : value(limit / 10) {}
} counter;
struct Guard {
  ~Guard() { counter.value++; }
};
__attribute__((noinline)) int sum_areas(const Shape &shape) {
  Guard guard;
  for (int sum = 0;; sum += shape.area())
    if (sum > limit) throw sum;
}
int main() {
  try {
    return limit ? sum_areas(Square<3>()) : sum_areas(Square<5>());
  } catch (int sum) {
    return sum + counter.value;
  }
}
END
  write_database main.cpp
  "${COMPILE[@]}" -c main.cpp
  LINK=("${COMPILE[@]}" main.o -o image.elf)
  run_search --link "${LINK[*]}" --pin fre "$@"
  assert_json search.json '.counts.failed == 0 and
    (.functions | any(.tuned and .executed and (.name | contains("sum_areas"))))'
  assert_wrapper_builds_exported_image main.cpp
  assert_exit_status 50 image.elf
}

test_cplusplus() { check_cplusplus; }
test_cplusplus_with_added_lto() { check_cplusplus --lto; }

test_pin_forbid_and_exclude() {
  write_program
  run_search --objective speed --pin mix:sink@2 --forbid dce --exclude main
  assert_json search.json '.functions[] | select(.name == "mix") | .pinned and .phases[1] == "sink"'
  phaseview replay --json >events.json
  assert_json events.json '[.[] | select(.kind == "population").rows[].phases | split(" ")] |
    length > 0 and all(.[1] == "sink" and (index("dce") | not))'
  phaseview cc "${COMPILE[@]}" -c main.c
  "${COMPILE[@]}" -c main.c -o plain.o
  assert_equal "$(get_instructions main.o main)" "$(get_instructions plain.o main)"
}

check_shards() {
  write_program
  local shard
  for shard in 1/2 2/2; do
    phaseview search --json -p . --seed 1 --generations 2 --jobs 1 --objective speed \
      --stack-slack 4096 --shard $shard "$@"
  done | jq -s . >shards.json
  phaseview merge --json >merged.json
  assert_json merged.json ".compiler == \"gcc\" and .merged.missing == [] and
    .gain > 0 and .gain >= $(jq 'map(.gain) | max' shards.json)"
  phaseview export --elf merged.elf
  assert_exit_status $EXPECTED_STATUS merged.elf
}

# The user's build inlines the delay loop, which a plan must not do, so blink's frame grows.
test_source_that_breaks_the_stack_rule_leaves_added_lto() {
  COMPILE+=(-O2)
  write_program
  cat >blink.c <<'END'
volatile int led;
static void delay(void) { for (int i = 0; i < 100; i++) __asm__ volatile("nop"); }
void blink(void) { led = 1; delay(); led = 0; }
__attribute__((used)) void (*const handler)(void) = blink;
END
  write_database main.c mix.c blink.c
  write_firmware_runtime ""
  "${COMPILE[@]}" -c main.c mix.c blink.c
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o main.o mix.o blink.o -o image.elf)
  run_search --objective size --no-run --lto --stack-slack 0 --link "${LINK[*]}" 2>progress.txt
  assert_contains progress.txt "starts again with --no-lto-for blink.c: under LTO, blink needs"
  assert_lto_scope_is '["main.c", "mix.c"]'
  assert_json search.json '.stock.level == "-Os -flto" and .best.flash < .stock.flash'
  assert_wrapper_builds_exported_image main.c mix.c blink.c
  assert_exit_status $EXPECTED_STATUS image.elf
  phaseview resume --json --generations 3 >search.json 2>progress.txt
  assert_lacks progress.txt "new search"
  assert_lacks progress.txt "starts again"
  # Without the link, -Os ties with the tuned module, and only the latter's frames can be repaired.
  run_search --no-run --lto --no-lto-for blink.c --stack-slack 0 --generations 1
  assert_json search.json '.best.bytes < .own.bytes'
}

assert_lto_scope_is() { assert_json search.json "[.files[].sources // empty] == [$1]"; }

write_placed_program() {
  cat >main.c <<'END'
int first_count = 3, second_count = 4, placed_count = 5;
volatile int input = 2;
static __attribute__((noinline)) int add(int x) { return x + first_count++ + second_count++ + 0x12345678; }
static __attribute__((noinline)) int mul(int x) { return x * first_count-- + placed_count++ + 0x12345678; }
int main(void) { return (add(input) + mul(input) + add(input)) % 100; }
END
  echo 'int other(void) { return 1; }' >other.c
  write_database main.c other.c
  write_firmware_runtime ".placed 0x20003000 : { *(.data.placed_count) }"
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o main.o other.o -o image.elf)
  "${COMPILE[@]}" -c main.c other.c
  "${LINK[@]}"
}

assert_symbol_is_placed() {
  assert_wrapper_builds_exported_image main.c other.c
  arm-none-eabi-nm image.elf >symbols.txt
  grep -qE '^20003000 . placed_count' symbols.txt
  assert_exit_status 20 image.elf
}

test_link_shares_pools_and_anchors_except_for_placed_symbols() {
  COMPILE+=(-flto -ffunction-sections -fdata-sections)
  write_placed_program
  assert_exit_status 20 image.elf
  run_search --objective size --no-run --link "${LINK[*]}"
  assert_contains phaseview.recipe "share-pools merge-variables"
  assert_symbol_is_placed
  arm-none-eabi-objcopy -O binary -j .text image.elf text.bin
  assert_equal "$(od -An -v -tx4 -w4 text.bin | grep -c 12345678)" 1
  assert_contains symbols.txt phaseview_literal_pool
}

test_source_with_a_placed_symbol_stays_out_of_added_lto() {
  COMPILE+=(-ffunction-sections -fdata-sections)
  write_placed_program
  run_search --objective size --no-run --lto --link "${LINK[*]}"
  assert_lto_scope_is '["other.c"]'
  assert_symbol_is_placed
}

test_variables_of_a_named_section_keep_their_order_under_added_lto() {
  write_program
  printf '__attribute__((section(".header"))) const short %s = 1;\n' version check serial >header.c
  write_database main.c mix.c header.c
  write_firmware_runtime ".header : { KEEP(*(.header)) } > FLASH"
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o main.o mix.o header.o -o image.elf)
  "${COMPILE[@]}" -c main.c mix.c header.c
  "${LINK[@]}"
  arm-none-eabi-nm image.elf | grep -E 'version|check|serial' >expected.txt
  run_search --objective size --no-run --generations 1 --lto --link "${LINK[*]}"
  assert_lto_scope_is '["main.c", "mix.c"]'
  assert_wrapper_builds_exported_image main.c mix.c header.c
  arm-none-eabi-nm image.elf | grep -E 'version|check|serial' | cmp - expected.txt
}

test_firmware_that_is_wholly_in_ram_is_tuned() {
  cp "$ROOT/tests/e2e/gcc_plugin/thumb.c" .
  write_database thumb.c
  write_firmware_runtime ""
  sed -i 's/\*(.rodata\*) } > FLASH/*(.rodata*) } > RAM AT> FLASH/' link.ld
  LINK=("${COMPILE[@]}" -nostdlib -T link.ld start.o thumb.o -o image.elf)
  "${COMPILE[@]}" -c thumb.c
  run_search --objective size --no-run --generations 1 --link "${LINK[*]}"
  assert_json search.json '.best.flash < .own.flash'
  assert_lacks phaseview.recipe confine
}

test_shards_are_merged() { check_shards; }
test_shards_are_merged_with_added_lto() { check_shards --lto; }

run_tests "$@"
