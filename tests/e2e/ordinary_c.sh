#!/usr/bin/env bash
# Ordinary C survives being split into functions and joined again.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/machine/lib.sh
. "$ROOT/tests/machine/lib.sh"

copy_case() { cp "$ROOT"/tests/cases/ordinary-c/* .; }

# The defined global symbols, with binding, type and visibility; then the sections that users named.
interface_of() {
  llvm-readelf-22 -sW "$1" | awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" { print $4, $5, $6, $8 }' | sort
  llvm-readelf-22 -SW "$1" | grep -oE ' (\.text\.(fast|via_asm)|\.init_array[^ ]*|\.fini_array|\.noinit|settings) ' | sort -u
}

# A pin keeps the files tuned even where stock would do as well.
check() {
  local cpu=$1 granularity=$2 file
  shift 2
  phaseview search --json --seed 1 --generations 1 --cpu "$cpu" --granularity "$granularity" \
    --pin sroa --stack-slack 1000 ./*.c -- -O1 "$@" >search.json
  assert_json search.json '.functions | map(select(.tuned) | .file) | unique == ["main.c", "more.c", "other.c"]'
  rm -rf out
  phaseview export --objects out --asm assembly --elf tuned.elf --recipe recipe 2>/dev/null
  qemu-arm tuned.elf | diff - expected.txt
  head -n 3 recipe >stock.recipe
  for file in main more other; do
    phaseview cc --recipe stock.recipe -O1 -ffunction-sections -fdata-sections "$@" -c "$file.c" -o stock.o
    diff <(interface_of stock.o) <(interface_of "out/$file.o")
  done
}

test_bare_metal() {
  copy_case
  for granularity in function file program hybrid loop; do check cortex-m4 $granularity; done
  build cortex-m4 assembled.elf assembly/*.s
  qemu-arm assembled.elf | diff - expected.txt
}

test_linux() {
  copy_case
  for granularity in function file program hybrid loop; do check cortex-a7 $granularity; done
  arm-linux-gnueabihf-gcc -static out/*.o -o gnu-ld.elf 2>link.txt
  qemu-arm gnu-ld.elf | diff - expected.txt
}

test_other_flags() {
  copy_case
  check cortex-a7 hybrid -fPIC -g
  check cortex-a7 hybrid -marm -fno-function-sections -fno-data-sections -fcommon -funwind-tables
  check cortex-m0 hybrid -g
}

test_link_time_optimization() {
  copy_case
  phaseview search --json --seed 1 --generations 1 --jobs 1 --cpu cortex-m4 --objective size --lto \
    --pin sroa --stack-slack 1000 ./*.c -- -O1 -fcommon >search.json
  assert_json search.json '.lto and (.functions | any(.tuned))'
  phaseview export --objects out --asm assembly --elf tuned.elf 2>/dev/null
  qemu-arm tuned.elf | diff - expected.txt
  build cortex-m4 linked.elf out/*.o
  qemu-arm linked.elf | diff - expected.txt
  build cortex-m4 assembled.elf assembly/*.s
  qemu-arm assembled.elf | diff - expected.txt
}

# Each whole-module pipeline, with each optional step, through `cc`.
test_every_plan() {
  copy_case
  for steps in light 'light small merge-globals' O1 O2 'O3 merge-globals' Os Oz; do
    printf 'phaseview-recipe 1\ncpu cortex-m4\nllvm %s\n' "$(llvm-config-22 --version)" >recipe
    for file in main more other; do printf 'file %s.c\nstock clang -O2\nplan %s\n' $file "$steps" >>recipe; done
    for file in main more other; do phaseview cc --recipe recipe -O1 -c $file.c 2>>warnings.txt; done
    build cortex-m4 planned.elf main.o more.o other.o
    qemu-arm planned.elf | diff - expected.txt
  done
  assert_lacks warnings.txt phaseview
}

test_odd_paths() {
  copy_case
  mkdir -p 'src é/a b' 'src é/c'
  mv main.c more.c other.h 'src é/a b/'
  mv other.c 'src é/c/main.c'
  phaseview search --seed 1 --generations 1 --cpu cortex-m4 --pin sroa 'src é'/*/*.c -- -O1 '-Isrc é/a b' 2>/dev/null
  phaseview export --objects out 2>/dev/null
  mapfile -t objects < <(find out -name '*.o')
  assert_equal "${#objects[@]}" 3
  build cortex-m4 by-hand.elf "${objects[@]}"
  qemu-arm by-hand.elf | diff - expected.txt
}

run_tests "$@"
