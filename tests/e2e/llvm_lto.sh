#!/usr/bin/env bash
# Link-time optimization with LLVM keeps what the rest of the link needs.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

FLAGS=(--target=arm-linux-gnueabihf -mcpu=cortex-a7 -mthumb -O2 -g -w -fno-pie -fcommon
  -ffunction-sections -fdata-sections)
SOURCES=(main.c left.c right.c entries.c constructor.c wrapped.c mismatch.c caller.cc extracted.c
  unextracted.c)
LINK='arm-linux-gnueabihf-gcc -static -Wl,--gc-sections,--wrap=get_wrapped main.o left.o right.o
  entries.o constructor.o wrapped.o mismatch.o caller.o assembly.o symbols.ld parts.a'

make_archive() { rm -f parts.a && llvm-ar-22 rcs parts.a extracted.o unextracted.o library.o; }

build_project() {
  local source
  cp "$ROOT"/tests/cases/whole-program/* .
  clang-22 "${FLAGS[@]}" -c "${SOURCES[@]}" library.c
  clang-22 "${FLAGS[@]}" -c caller.S -o assembly.o
  make_archive
  for source in "${SOURCES[@]}"; do
    jq -n --arg command "clang-22 ${FLAGS[*]} -c $source -o ${source%.*}.o" --arg file "$source" \
      --arg directory "$PWD" '{$directory, $file, $command}'
  done | jq -s . >compile_commands.json
}

test_whole_program() {
  build_project
  local options=(-p . --cpu cortex-a7 --no-run --link "${LINK//$'\n'/}")
  phaseview search "${options[@]}" --lto --json --seed 1 --generations 1 --jobs 1 --pin sroa \
    --exclude step >search.json 2>notes.txt
  assert_json search.json '.files[] | select(.name == "(lto)") |
    .sources | sort == ["extracted.c", "left.c", "main.c", "right.c"]'
  assert_json search.json '.levels | map(.level) | contains(["-Oz -flto", "-Os -flto"])'
  assert_json search.json '.functions | map(select(.name | startswith("step.")) | .file) |
    sort == ["left.c", "right.c"]'
  assert_contains notes.txt 'mismatch.c stays outside link-time optimization: get_narrow is called'

  phaseview export --elf tuned.elf --objects . --recipe phaseview.recipe
  assert_contains phaseview.recipe 'exclude step.right'
  qemu-arm tuned.elf | diff - expected.txt
  llvm-nm-22 tuned.elf >symbols.txt
  assert_lacks symbols.txt ' scale'
  llvm-objdump-22 -d --disassemble-symbols=main tuned.elf >main.txt
  assert_contains main.txt '<idle>'
  llvm-dwarfdump-22 --verify --quiet left.o main.o

  # A tool may patch a named section after the link.
  printf '\7\0\0\0' >configuration.bin
  arm-linux-gnueabihf-objcopy --update-section configuration=configuration.bin tuned.elf patched.elf
  qemu-arm patched.elf >patched.txt
  assert_contains patched.txt 'patchable 7'

  # Each source has an object of its own, with its own functions.
  llvm-nm-22 --defined-only right.o >right.txt
  assert_contains right.txt for_library
  assert_lacks right.txt main
  make_archive
  $LINK -o relinked.elf
  qemu-arm relinked.elf | diff - expected.txt

  phaseview verify "${options[@]}" --jobs 1
}

run_tests "$@"
