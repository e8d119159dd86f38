#!/bin/bash
# What a search's summary and exit status claim: baselines, limits, tool failures, stored recipes.
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

TARGET="-mcpu=cortex-m4 -mthumb -Os -ffunction-sections"
LINK_FLAGS="$TARGET -nostdlib -Wl,-e,start,--gc-sections"
QUICK=(--jobs 1 --generations 1 --seed 1 --stack-slack 64)

# write_project [CFLAG]: two sources, their objects and compile_commands.json.
write_project() {
  cat >mode.c <<'END'
int get_mode(void) { return 0; }
unsigned count_digits(unsigned value) {
  unsigned count = 0;
  for (; value; value /= 10) {
    unsigned digit = value % 10;
    if (digit >= 3 && digit <= 6) count += digit * 300 + 1000;
    else if (digit == 9 || digit == 1) count ^= 0x12345;
    else for (unsigned i = 0; i < digit; i++) count = count * 5 + (i & 1 ? 4000 : value);
  }
  return count;
}
END
  cat >start.c <<'END'
int get_mode(void);
unsigned count_digits(unsigned value);
volatile unsigned port;
void start(void) {
  if (get_mode()) port = port * 77777 + port / 13 + (port ^ 0x12345) % 1001;
  port = count_digits(port);
}
END
  local name command
  for name in start mode; do
    command="arm-none-eabi-gcc $TARGET ${1-} -c $name.c -o $name.o"
    $command
    jq -n --arg command "$command" --arg file $name.c '{directory: env.PWD, $file, $command}'
  done | jq -s . >compile_commands.json
  LINK="arm-none-eabi-gcc $LINK_FLAGS ${1-} start.o mode.o -o firmware.elf"
  $LINK
}

search_project() { phaseview search -p . --no-run --link "$LINK" "${QUICK[@]}" "$@"; }
get_flash() { arm-none-eabi-size "$1" | awk 'NR == 2 { print $1 + $2 }'; }

# The linker driver fails from its invocation number $FIRST_FAILURE on.
install_unreliable_linker() {
  export PHASEVIEW_CACHE_MB=0 # so that equal searches have equally many links
  mkdir bin
  cat >bin/arm-none-eabi-gcc <<END
#!/bin/sh
case "\$*" in *-Map*)
  echo >>"$PWD/links"
  if [ \$(wc -l <"$PWD/links") -ge \${FIRST_FAILURE:-9999} ]; then echo "ld: disk quota" >&2; exit 1; fi
esac
exec $(command -v arm-none-eabi-gcc) "\$@"
END
  chmod +x bin/arm-none-eabi-gcc
  LINK=$PWD/bin/$LINK
}

check_link_outage() {
  write_project
  install_unreliable_linker
  search_project "$@" --store reference
  phaseview export --store reference --recipe expected.recipe
  local link_count
  link_count=$(wc -l <links)
  rm links
  FIRST_FAILURE=$link_count assert_fails 1 "ld: disk quota" search_project "$@"
  assert_lacks stdout.txt "No gain over"
  phaseview resume --jobs 1
  phaseview export --recipe resumed.recipe
  cmp expected.recipe resumed.recipe
}

# A pin makes the final result a tuned one, which has to be emitted and linked.
test_link_outage_llvm() { check_link_outage --compiler llvm --pin sroa; }
test_link_outage_gcc_lto() { check_link_outage --lto --pin cunroll; }

test_summary_compares_with_real_builds() {
  write_project
  local own_flash lto_flash
  own_flash=$(get_flash firmware.elf)
  # shellcheck disable=SC2086
  arm-none-eabi-gcc $LINK_FLAGS -flto start.c mode.c -o lto.elf
  lto_flash=$(get_flash lto.elf)
  assert_fails 1 "exceeds --max-bytes 8" search_project --max-bytes 8 --exclude start
  assert_contains stdout.txt "Your build: $own_flash bytes of flash."
  assert_contains stdout.txt "Best flags: -Os -flto gives $lto_flash bytes of flash."
  phaseview show --json >result.json
  assert_contains stdout.txt "alone wins by $(jq ".best.flash - $lto_flash" result.json) bytes"
  assert_json result.json '.tunable_share > 0.1 and .tunable_share < 0.9'
}

test_llvm_result_is_no_larger_than_own_lto_build() {
  write_project -flto
  search_project --compiler llvm --json >result.json
  assert_json result.json ".own.flash == $(get_flash firmware.elf) and .best.flash <= .own.flash"
}

test_report_rows_add_up() {
  echo 'static int scale(int x) { return x * 5 + 3; } int f(int x) { return scale(x) + 1; }' >f.c
  phaseview search --cpu cortex-m4 --no-run "${QUICK[@]}" --max-bytes 1K f.c >summary.txt
  assert_lacks summary.txt "fits"
  phaseview export --report report.csv --recipe f.recipe
  phaseview show --json >result.json
  assert_equal "$(awk -F, 'NR > 1 { stock += $3; best += $4 } END { print stock, best }' report.csv)" \
    "$(jq -r '"\(.stock.bytes) \(.best.bytes)"' result.json)"
}

test_aliases_count_once() {
  write_project
  echo 'int get_mode_alias(void) __attribute__((alias("get_mode")));' >>mode.c
  search_project --json >result.json
  assert_json result.json '([.functions[].bytes] | add) <= .best.bytes'
}

test_byte_limit_overrides_pins_and_function_objectives() {
  write_project
  cat >harness.c <<'END'
unsigned count_digits(unsigned value);
int main(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < 500; i++) sum += count_digits(i * 77777);
  return sum & 63;
}
END
  local limit
  limit=$(get_flash firmware.elf)
  phaseview search -p . --link "$LINK" --harness harness.c "${QUICK[@]}" --compiler llvm --json \
    --objective-for count_digits=speed --pin 'count_digits:=' --max-bytes "$limit" >result.json
  assert_json result.json ".best.flash <= $limit and any(.notes[]; test(\"pins are not applied\"))"
}

test_pin_on_phase_of_other_compiler_is_reported() {
  write_project
  search_project --pin '!unroll8' 2>progress.txt
  assert_contains progress.txt "The pin !unroll8 has no effect"
}

test_options_override_stored_recipe() {
  write_project
  cat >main.c <<'END'
unsigned count_digits(unsigned value);
int main(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < 50; i++) sum += count_digits(i * 77777);
  return sum & 63;
}
END
  local options=(--cpu cortex-m4 --jobs 1 --stack-slack 64 main.c mode.c)
  phaseview search "${options[@]}" --generations 4 --seed 1
  phaseview export --recipe first.recipe
  local phase
  phase=$(awk '$1 == "phases" { print $NF; exit }' first.recipe)
  phaseview search "${options[@]}" --generations 1 --forbid "$phase" --without switches \
    --without nudges --without hints --json >result.json 2>progress.txt
  phaseview export --recipe second.recipe
  assert_contains first.recipe " branches "
  assert_lacks second.recipe " branches "
  assert_contains progress.txt "Starting from the best recipe"
  assert_lacks progress.txt "is not tuned"
  assert_json result.json ".functions | all(.switches == [] and (.phases | index(\"$phase\") | not))"
}

test_vanished_source_is_a_tool_failure() {
  write_project
  install_unreliable_linker
  search_project --pin cunroll --store reference
  # The last links follow set-up, and precede the emission of the result.
  sed -i "s|echo \"ld: disk quota\" >&2; exit 1|rm -f '$PWD/mode.c'|" bin/arm-none-eabi-gcc
  local link_count
  link_count=$(wc -l <links)
  rm links
  FIRST_FAILURE=$((link_count - 1)) assert_fails 1 "mode.c no longer exists" search_project --pin cunroll
}

test_no_run_refuses_cycle_objectives() {
  echo 'int f(void) { return 1; }' >f.c
  assert_fails 2 "--objective needs cycles" phaseview search --no-run --objective balanced f.c
  assert_fails 2 "--objective-for needs cycles" phaseview search --no-run --objective-for f=speed f.c
}

test_lto_link_failure_is_explained() {
  write_project
  printf '#!/bin/sh\ncase "$*" in *-flto*) echo "ld: no LTO here" >&2; exit 1; esac\nexec %s "$@"\n' \
    "$(command -v arm-none-eabi-gcc)" >arm-none-eabi-gcc
  chmod +x arm-none-eabi-gcc
  LINK=$PWD/$LINK
  assert_fails 1 "ld: no LTO here" search_project --lto
  assert_contains stderr.txt "Search without --lto"
}

run_tests "$@"
