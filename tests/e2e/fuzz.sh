#!/usr/bin/env bash
# A seeded slice of `make fuzz`, and the proof that it would notice wrong code.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

fuzz() {
  COMPILER=${COMPILER:-llvm} FUZZ_DIR=fuzz PYTHONPATH=$ROOT/tests/bench python3 -B "$ROOT/tests/fuzz/wrong_code.py" >report.txt
}

test_random_recipes_change_no_output() {
  PROGRAMS=csmith SEED=15 COUNT=3 RECIPES=2 fuzz
  for set in Thumb-1 Thumb-2 ARM; do grep -qE "^\| $set +\| 1 +\| [1-3] " report.txt || fail "$(cat report.txt)"; done
}

test_random_lto_recipes_change_no_output() {
  COMPILER=llvm-lto PROGRAMS=split SEED=1 COUNT=1 RECIPES=2 fuzz
  grep -qE '^\| all +\| 1 +\| 2 +\| [1-9]' report.txt || fail "$(cat report.txt)"
}

test_a_run_goes_on_from_its_tally() {
  export PROGRAMS=nests SEED=4 RECIPES=1 TALLY=tally
  COUNT=1 fuzz
  COUNT=2 fuzz
  assert_equal "$(jq -sc 'map(.seed)' tally)" '[4,5]'
  grep -qE '^\| all +\| 2 +\| 2 ' report.txt || fail "$(cat report.txt)"
}

test_a_planted_fault_is_found_and_named() {
  copy_with_planted_faults
  mkdir program
  echo 'sources = main.c' >program/phaseview.ini
  echo 'volatile int zero; __attribute__((noinline)) int wrong(void) { return zero; }
    int main(void) { return wrong(); }' >program/main.c
  BUILD=$PWD/copy PLANTED=$PWD/planted PROGRAMS=program COUNT=1 RECIPES=50 fuzz && fail "it passed"
  assert_equal "$(grep guilty report.txt)" 'guilty: phases unswitch-copy in wrong'
}

test_random_gcc_recipes_change_no_output() {
  COMPILER=gcc PROGRAMS="nests csmith" SEED=7 COUNT=3 RECIPES=4 TALLY=tally fuzz
  jq -s . tally >tally.json
  assert_json tally.json 'map(.instruction_set) == ["Thumb-1", "Thumb-2", "ARM"] and
    all(.counts | .configurations > 0 and .sequences >= .configurations) and
    (map(.counts."with LTO") | add > 0)'
}

# The compiler is a wrapper around GCC that defines EXIT_STATUS wrongly if a script has an option.
test_planted_gcc_miscompilation_is_reduced() {
  mkdir bin
  cat >bin/arm-none-eabi-gcc <<END
#!/bin/sh
status=\$(grep -cx -m1 'options -fno-tree-pre' "\${PHASEVIEW_GCC_SCRIPT:-/dev/null}")
exec $(command -v arm-none-eabi-gcc) -DEXIT_STATUS=\$status "\$@"
END
  chmod +x bin/arm-none-eabi-gcc
  mkdir program
  echo 'int main(void) { return EXIT_STATUS; }' >program/main.c
  PATH=$PWD/bin:$PATH COMPILER=gcc PROGRAMS=program COUNT=1 RECIPES=1000 fuzz && fail "it passed"
  assert_equal "$(grep guilty report.txt)" 'guilty: switches no-tree-pre in main'
}

run_tests "$@"
