#!/usr/bin/env bash
# The cache of compilations and runs, the order of the baselines, and the limit of --time.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# bin/arm-none-eabi-gcc logs each compilation of a source, and hangs while the file `hang` exists
# and the command has a plan with sequences.
write_project() {
  export PHASEVIEW_CACHE_DIR=$PWD/cache
  mkdir bin first second
  cat >bin/arm-none-eabi-gcc <<END
#!/bin/sh
case " \$* " in *" -S "*) echo "\$*" >>"$PWD/compilations" ;; esac
if [ -e "$PWD/hang" ] && grep -qs '^function ' "\$PHASEVIEW_GCC_SCRIPT"; then sleep 1000; fi
exec $(command -v arm-none-eabi-gcc) "\$@"
END
  chmod +x bin/arm-none-eabi-gcc
  echo '#define COUNT 1' >second/count.h
  echo '#define EXTRA 1' >small.h
  cat >table.c <<'END'
#include <count.h>
#ifdef __OPTIMIZE_SIZE__
#include "small.h"
#else
#define EXTRA 0
#endif
const int table[COUNT + EXTRA] = {1};
int get_entry(int index) { return table[index]; }
END
  cat >mix.c <<'END'
struct device { char padding[300]; char a, b, c, d; };
void reset(struct device *device, int n) {
  for (int i = 0; i < n; i++) device[i].a = device[i].b + device[i].c * device[i].d;
}
END
  jq -n --arg directory "$PWD" '["table.c", "mix.c"] | map({directory: $directory, file: .,
    command: "bin/arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 -Ifirst -Isecond -c \(.)"})' \
    >compile_commands.json
}

search() { phaseview search -p . --no-run --json "$@" >search.json; }

# assert_flash_grows BYTES: against the last search, for the baseline at -Os.
assert_flash_grows() {
  local query='.levels[] | select(.level == "-Os") | .flash' before
  before=$(jq "$query" search.json)
  search --generations 1 --seed 1
  assert_equal "$(jq "$query" search.json)" $((before + $1))
}

test_only_changed_files_are_compiled_again() {
  write_project
  search --generations 2 --seed 1
  assert_json search.json '.gain > 0'
  : >compilations
  phaseview resume --generations 2 --json >resumed.json
  assert_equal "$(jq .best resumed.json)" "$(jq .best search.json)"
  # The only compilers are the servers for candidates.
  assert_equal "$(grep -vc -- ' -g0 ' compilations)" 0

  # The stored recipe gives the first result, before any candidate.
  echo '#define COUNT 3' >second/count.h
  : >compilations
  phaseview resume --generations 1 --json >edited.json
  phaseview replay --json >events.json
  assert_json events.json '(map(.kind) | index("result") < index("progress"))
    and (map(select(.kind == "result"))[0].gain > 0)'
  grep -v -- ' -Os ' compilations >own
  assert_contains own table.c
  assert_lacks own mix.c

  # A header's contents, a new header that hides it, and one that only -Os includes.
  assert_flash_grows 8
  echo '#define COUNT 7' >first/count.h
  assert_flash_grows 16
  echo '#define EXTRA 9' >small.h
  assert_flash_grows 32
}

# get_first_gain STORE SEARCH-OPTION...
get_first_gain() {
  search --generations 1 --store "$@"
  phaseview replay --json --store "$1" | jq 'map(select(.kind == "result"))[1].gain'
}

test_a_new_store_starts_from_cached_sequences() {
  write_project
  sed -i 's/-O2/-Os/' compile_commands.json
  cp "$ROOT/examples/sensor/"{codec.c,monitor.h} .
  mv codec.c mix.c
  search --generations 2 --seed 1
  local gain
  gain=$(jq .gain search.json)
  assert_equal "$(get_first_gain cached)" "$gain"
  [ "$(get_first_gain fresh --fresh)" != "$gain" ] || fail "--fresh starts at the gain $gain too"
}

test_a_hung_compiler_ends_with_the_last_result() {
  write_project
  touch hang
  search --time 1s
  assert_json search.json '.state == "finished" and .reason == "the time is up" and .is_stock
    and .notes == []'
  rm hang
  phaseview resume --generations 2 --json >resumed.json
  assert_json resumed.json '.gain > 0'
}

test_other_baselines_follow_the_first_gain() {
  cp -r "$ROOT/examples/sensor/." .
  phaseview search --objective speed --generations 1 --seed 1 --json >search.json
  assert_json search.json '.levels | map(.level) | contains(["-O1", "-O2", "-O3", "-Os", "-Oz"])'
  phaseview replay --json >events.json
  assert_json events.json 'map(select(.kind == "started"))[0].levels | map(.level) ==
    ["-O2", "own flags", "-O3"]'
}

run_tests "$@"
