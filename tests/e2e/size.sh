#!/usr/bin/env bash
# `phaseview size` and the Size view, on a small firmware with newlib, one double and one C++ file.
. "$(dirname "$0")/lib.sh"
. "$(dirname "$0")/../screens/tmux.sh"

MACHINE=(-mcpu=cortex-m3 -mthumb)
CFLAGS=("${MACHINE[@]}" -Os -g -ffunction-sections -fno-exceptions)
FLOAT_FORMAT=('-DFORMAT="%.2f V"' -DVALUE=value/8.0)
INTEGER_FORMAT=('-DFORMAT="100%% of %d"' -DVALUE=value)
LINK="arm-none-eabi-gcc ${MACHINE[*]} -nostartfiles --specs=nosys.specs -T link.ld main.o scale.o"

compile_firmware() {
  cp "$ROOT"/tests/e2e/size/* .
  arm-none-eabi-gcc "${CFLAGS[@]}" "$@" -c main.c scale.cc
}

# count_flash_bytes ELF: the size of the file that would be written to flash.
count_flash_bytes() {
  arm-none-eabi-objcopy -O binary "$1" image.bin
  stat -c %s image.bin
}

# assert_rows_add_up REPORT KEY...
assert_rows_add_up() {
  local key
  for key in "${@:2}"; do
    assert_json "$1" "[.$key, (.kinds, .files, .symbols | map(.$key) | add)] | unique | length == 1"
    assert_json "$1" "[(.files | map(select(.is_library))), .library_calls, .library_members |
      map(.$key) | add] | unique | length == 1"
  done
}

# assert_row REPORT TABLE NAME CONDITION
assert_row() { assert_json "$1" "[.$2[] | select(.name == \"$3\") | $4] == [true]"; }

test_rows_add_up_and_chains_start_at_the_call() {
  compile_firmware "${FLOAT_FORMAT[@]}"
  phaseview size --link "$LINK -o firmware.elf" --json >size.json
  [ ! -e firmware.elf ] || fail "the link wrote into the project"
  $LINK -o firmware.elf
  assert_json size.json ".flash == $(count_flash_bytes firmware.elf)"
  # .init_array is writable, but lies in flash.
  assert_json size.json ".ram == $(arm-none-eabi-size -A firmware.elf |
    awk '$3 >= 536870912 { sum += $2 } END { print sum }')"
  assert_rows_add_up size.json flash ram
  assert_row size.json symbols table '[.kind, .file, .flash, .ram] == ["constant", "main.c", 200, 0]'
  assert_row size.json symbols counters '[.kind, .flash, .ram] == ["data", 40, 40]'
  assert_row size.json symbols buffer '[.kind, .flash, .ram] == ["bss", 0, 300]'
  assert_row size.json symbols count '.kind == "code" and .flash > 0 and .ram == .flash'
  assert_row size.json symbols "(reserved in .stack)" '[.flash, .ram] == [0, 1024]'
  assert_row size.json symbols "sensor::convert(int)" '.symbol == "_ZN6sensor7convertEi"'
  assert_json size.json '.library_members[] | select(.name | endswith("-dtoa.o")) |
    .chain == ["report at main.c:13", "snprintf", "_svfprintf_r", "_dtoa_r"]'
  assert_json size.json '.library_members | all(.chain | length > 1)'
  assert_row size.json library_calls __aeabi_d2iz '.callers == ["sensor::convert(int) at scale.cc:2"]'
  assert_row size.json library_calls snprintf '.float_formats == [{function: "report", text: "%.2f V"}]'

  local options saved
  assert_json size.json '.link_options | map(.options) == ["-Wl,--gc-sections",
    "--specs=nano.specs -u _printf_float", "-Wl,--gc-sections --specs=nano.specs -u _printf_float"]'
  while read -r saved options; do
    # shellcheck disable=SC2086 # several options
    $LINK $options -o smaller.elf
    assert_json size.json ".flash - $saved == $(count_flash_bytes smaller.elf)"
  done < <(jq -r '.link_options[] | "\(.flash_saved) \(.options)"' size.json)

  # In the text, the rows above each total add up to it.
  phaseview size --link "$LINK" >size.txt
  assert_contains size.txt 'report at main.c:13; floating point for "%.2f V" in report'
  tr -d , <size.txt | awk '$3 == "Total" { if (sum != $1) exit 1; sum = 0; count++; next }
    $2 ~ /%$/ { sum += $1 } END { exit count != 8 }'
}

test_a_word_of_a_shared_pool_counts_for_the_function_that_loads_it() {
  cat >pool.s <<'END'
.syntax unified; .thumb; .global _start
.type _start, %function; _start: bl first; b second; .size _start, .-_start
.type first, %function; first: ldr r0, .Lword; bx lr; .size first, .-first
.type second, %function; second: bx lr; .size second, .-second
.align 2; .type phaseview_literal_pool.1, %object
phaseview_literal_pool.1: .Lword: .word strlen; .size phaseview_literal_pool.1, 4
END
  arm-none-eabi-gcc "${MACHINE[@]}" -c pool.s
  phaseview size --link "arm-none-eabi-gcc ${MACHINE[*]} -nostartfiles pool.o" --json >size.json
  assert_row size.json library_calls strlen '.callers == ["first at pool.o"]'
}

test_an_option_that_drops_the_vector_table_is_not_offered() {
  compile_firmware "${INTEGER_FORMAT[@]}"
  sed -i 's/KEEP(\*(.vectors))/*(.vectors)/' link.ld
  phaseview size --link "$LINK" --json >size.json
  assert_json size.json '.link_options | map(.options) == ["--specs=nano.specs"]'
}

test_a_float_format_in_position_independent_code() {
  compile_firmware "${FLOAT_FORMAT[@]}" -fPIC
  phaseview size --link "$LINK -Wl,--gc-sections" --json >size.json
  assert_json size.json '.link_options | map(.options) == ["--specs=nano.specs -u _printf_float"]'
}

test_an_lto_image_with_and_without_its_map() {
  compile_firmware "${INTEGER_FORMAT[@]}" -flto
  $LINK -Wl,-Map=stale.map -o other.elf
  $LINK -Wl,--gc-sections,-Map=link.txt --specs=nano.specs -o firmware.elf
  phaseview size firmware.elf --json >bare.json
  mv link.txt any-name.map
  phaseview size firmware.elf --json >mapped.json
  assert_json bare.json '.has_map == false'
  assert_json mapped.json '.has_map'
  local report
  for report in bare.json mapped.json; do
    assert_json $report ".flash == $(count_flash_bytes firmware.elf)"
    assert_rows_add_up $report flash ram
    assert_row $report symbols "sensor::convert(int)" '.file == "scale.cc"'
    assert_row $report symbols buffer '.file == "main.c"'
    assert_row $report library_calls snprintf '.callers == ["report at main.c:13"]'
  done
}

test_bad_input_is_named() {
  compile_firmware "${INTEGER_FORMAT[@]}"
  assert_fails 2 "name an ELF file" phaseview size
  assert_fails 1 "missing.elf" phaseview size missing.elf
  assert_fails 1 "link.ld: " phaseview size link.ld
  assert_fails 1 "main.o: it is an object file" phaseview size main.o
  assert_fails 1 "no search 3" phaseview size 3
  assert_fails 1 "absent.o" phaseview size --link "$LINK absent.o"
}

test_a_search_of_store_format_1() {
  cp -r "$ROOT/tests/e2e/store/version1" .phaseview
  phaseview size 1 --json >size.json
  assert_json size.json "$(phaseview show 1 --json | jq .best.flash) == .flash and (has(\"user_flash\") | not)"
  assert_rows_add_up size.json flash ram
}

write_compile_database() {
  jq -n --arg directory "$PWD" '["main.c", "scale.cc"] | map({$directory, file: .,
    arguments: ($ARGS.positional + ["-c", .])})' --args -- arm-none-eabi-gcc "$@" >compile_commands.json
}

# Without -g, the user's build tells which file a symbol of the LTO image is from.
test_a_search_beside_the_user_build() {
  local flags=("${CFLAGS[@]}" "${FLOAT_FORMAT[@]}" -g0 -O2)
  compile_firmware "${flags[@]}"
  write_compile_database "${flags[@]}"
  phaseview search -p . --no-run --lto --link "$LINK" --generations 1 --jobs 1 --json \
    >search.json 2>progress.txt
  phaseview size --json >size.json
  $LINK -o user.elf
  assert_json size.json "[.flash, .user_flash] == [$(jq .link.flash search.json), $(count_flash_bytes user.elf)]"
  assert_rows_add_up size.json flash ram user_flash user_ram
  assert_row size.json symbols unused '.flash == 0 and .user_flash > 0'
  assert_row size.json symbols buffer '[.file, .ram, .user_ram] == ["main.c", 300, 300]'
  phaseview show >show.txt
  assert_contains show.txt "sensor::convert(int)"

  open_terminal 80 24
  launch "phaseview replay"
  await Overview
  keys 9
  await "▸ libc.a"
  keys Down Down Enter
  await "[Symbols of main.c]"
  keys r
  eventually matches '▸ buffer +300 .* 300 +='
  keys r Escape
  await "▸ main.c"
  keys Tab Tab
  await "snprintf: report at main.c; floating point"
  keys L
  await "-u _printf_float saves"
  keys Escape
  eventually lacks "Esc close"
  quit

  rm main.o
  phaseview size >size.txt
  assert_contains size.txt "Link options were not measured"
}

run_tests "$@"
