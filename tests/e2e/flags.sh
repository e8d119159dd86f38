#!/usr/bin/env bash
# Plain GCC options: `export --flags`, and the search for a GCC that takes no plugin.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=gcc_search/common.sh
source "$ROOT/tests/e2e/gcc_search/common.sh"
# shellcheck source=../screens/tmux.sh
source "$ROOT/tests/screens/tmux.sh"

SOURCES=(main.c filter.c delay.c)

# write_project FLAG...: builds it, and leaves the exit status of its image in expected_status.
write_project() {
  COMPILE=("${COMPILER:-arm-none-eabi-gcc}" -mcpu=cortex-m4 -mthumb -O2 -Wall -Werror "$@")
  cat >filter.c <<'END'
int filter(const int *input, int count, int bias) {
  int total = 0;
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 6; k++) total += input[i + k] > bias ? input[i + k] * 5000 : bias - k;
  return total;
}
END
  echo 'void delay(int ticks) { while (ticks--) __asm volatile("nop"); }' >delay.c
  cat >main.c <<'END'
int filter(const int *, int, int);
void delay(int);
int samples[16] = {9, 2, 7, 1, 8};
volatile int count = 7;
int main(void) { delay(count); return (filter(samples, count, 3) + filter(samples, count + 1, count)) & 127; }
END
  write_firmware_runtime ''
  write_database "${SOURCES[@]}"
  cat >Makefile <<END
CC = ${COMPILE[0]}
CFLAGS = ${COMPILE[*]:1}
LDFLAGS = -mcpu=cortex-m4 -mthumb -Werror -nostdlib -T link.ld
image.elf: ${SOURCES[*]/%.c/.o}
	\$(CC) \$(LDFLAGS) start.o \$^ -o \$@
END
  local link
  link=$(make | tail -n 1)
  printf '%s\n' 'compile-commands = .' 'no-run = yes' 'jobs = 1' "link = $link" >phaseview.ini
  qemu-arm -cpu max image.elf || echo $? >expected_status
}

# assert_image_matches_report IMAGE: it has the flash of report.json, and still computes its result.
assert_image_matches_report() {
  local text data
  read -r text data _ < <(arm-none-eabi-size "$1" | tail -n 1)
  assert_json report.json ".flags | .result.flash == $text + $data and .result.flash < .own.flash"
  assert_exit_status "$(cat expected_status)" "$1"
}

# assert_builds_match_report FILE-WITHOUT-SUFFIX
assert_builds_match_report() {
  local PATH=${PATH#"$BUILD":} # without phaseview
  make -B -f Makefile -f "$1.mk" >make.txt
  assert_image_matches_report image.elf
  cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 4.4)
project(firmware C)
add_compile_options(${COMPILE[*]:1})
add_subdirectory(application)
include($1.cmake)
phaseview_add_flags(image)
END
  mkdir -p application
  printf '%s\n' "add_executable(image ${SOURCES[*]/#/../})" \
    "target_link_options(image PRIVATE -mcpu=cortex-m4 -mthumb -nostdlib -T$PWD/link.ld $PWD/start.o)" \
    >application/CMakeLists.txt
  cmake -B tree -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_C_COMPILER="${COMPILE[0]}" -DCMAKE_C_COMPILER_FORCED=ON >cmake.txt
  cmake --build tree >>cmake.txt
  assert_image_matches_report tree/application/image
}

# store_recipe LINE...: replaces the recipe of the stored search.
store_recipe() {
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-m4' 'gcc 12.2.1' "$@" >stored.recipe
  sqlite3 .phaseview/searches.db "UPDATE files SET size = length(readfile('stored.recipe')),
    data = sqlar_compress(readfile('stored.recipe')) WHERE name = 'recipe'"
}

write_compiler_without_plugin_support() {
  printf '%s\n' '#!/bin/sh' \
    'case "$*" in *-print-file-name=plugin*) echo plugin; exit ;; *-fplugin*) exit 1 ;; esac' \
    'exec arm-none-eabi-gcc "$@"' >arm-gcc
  chmod +x arm-gcc
  COMPILER=$PWD/arm-gcc
}

test_exported_flags_give_the_stated_size() {
  write_project
  phaseview search --lto --generations 1 --seed 1 >/dev/null
  assert_fails 2 "must end in .mk or .cmake" phaseview export --flags Makefile
  echo 'own: rules' >own.mk
  assert_fails 2 "own.mk exists and is not from phaseview" phaseview export --flags own.mk
  phaseview export --json --flags tuned.mk --flags tuned.cmake >report.json
  assert_json report.json '.flags | .complete and (.link.flags | index("-flto")) and
    (.sources[] | select(.name == "delay.c") | .flags == [] and (.untuned_reason | test("delay loop")))'
  assert_contains tuned.mk "Measured: $(jq .flags.result.flash report.json) bytes"
  assert_builds_match_report tuned
}

# Disabling tree-ch2 shrinks encode_rice, and disabling tree-dom3 does not.
test_disabled_pass_builds_with_werror() {
  cp "$ROOT"/examples/sensor/{codec.c,monitor.h} .
  COMPILE+=(-Wall -Werror -ffunction-sections)
  write_database codec.c
  run_search --no-run --generations 1
  store_recipe 'file codec.c' 'plan Os' 'function encode_rice' 'phases skip-dom3 skip-ch2'
  phaseview export --json --flags tuned.mk >report.json
  assert_json report.json '.flags.sources[0].flags == ["-fdisable-tree-ch2=encode_rice"]'
  make -f tuned.mk CC="${COMPILE[0]}" CFLAGS="${COMPILE[*]:1}" codec.o
  assert_json report.json ".flags.result.flash == $(arm-none-eabi-size codec.o | awk 'END { print $1 + $2 }')"
}

test_search_without_plugin_headers() {
  write_compiler_without_plugin_support
  write_project
  echo 'char buffer[6];' >>main.c
  phaseview search --json --generations 3 >report.json 2>progress.txt
  assert_contains progress.txt "has no plugin headers"
  assert_json report.json '.flags | (.complete | not) and .link.flags == [] and
    [.sources[] | select(.untuned_reason) | [.name, .flags]] == [["delay.c", []]]'
  assert_json report.json '.flags.sources[0] | (.level_reason | test("buffer")) and (.flags | index("-Os") | not)'
  assert_builds_match_report .phaseview/flags
}

test_explorer_hands_over_without_plugin_headers() {
  write_compiler_without_plugin_support
  write_project
  open_terminal 100 30
  launch 'phaseview --generations 1'
  await_status 0
  shows "make -f Makefile -f .phaseview/flags.mk"
  assert_contains .phaseview/flags.mk "filter.o: "
}

# The user's own LTO would inline the delay loop into tuned code.
test_hazard_leaves_the_users_lto() {
  write_compiler_without_plugin_support
  write_project -flto
  phaseview search --json --generations 1 --stack-slack 64 >report.json
  assert_json report.json '.flags.sources[] | select(.name == "delay.c") | .flags == ["-fno-lto"]'
  make -B -f Makefile -f .phaseview/flags.mk >make.txt
  assert_image_matches_report image.elf
}

# LTO inlines `prepare` into main, whose frame then lies under the call of `finish`.
test_options_keep_the_stack_rule() {
  write_compiler_without_plugin_support
  write_project -Os
  echo 'int prepare(int x) { volatile char bytes[96]; bytes[x] = 1; return bytes[2]; }' >filter.c
  printf '%s\n' 'int prepare(int); volatile int offset = 2;' \
    '__attribute__((noinline)) int finish(int x) { volatile char bytes[96]; bytes[x] = 3; return bytes[1]; }' \
    'int main(void) { return finish(prepare(offset)) + 1; }' >main.c
  phaseview search --json --lto --generations 2 --stack-slack 200 >report.json
  assert_json report.json '.flags | .result.stack > .own.stack'
  phaseview search --json --lto --generations 2 >report.json
  assert_json report.json '.flags | .result.stack <= .own.stack and
    (.lto_reason != null or (.sources[0].flags | index("-flto") | not))'
}

test_search_without_cxx_compiler_obeys_the_users_test() {
  write_project
  mkdir bin
  ln -s /bin/false bin/g++
  PATH=$PWD/bin:$PATH XDG_CACHE_HOME=$PWD/cache phaseview --generations 1 \
    --test 'arm-none-eabi-objcopy -O binary {} tested.bin && arm-none-eabi-objcopy -O binary image.elf own.bin && cmp own.bin tested.bin' \
    >summary.txt 2>progress.txt
  assert_contains progress.txt "needs the packages g++"
  assert_contains summary.txt "The image passes --test"
  assert_lacks .phaseview/flags.mk +=
}

run_tests "$@"
