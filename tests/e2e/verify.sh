#!/usr/bin/env bash
# `phaseview verify`: its figures against real builds, its checks, and its reports.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=gcc_search/common.sh
source "$ROOT/tests/e2e/gcc_search/common.sh"

LINK=("${BARE_METAL[@]}" -nostdlib -T link.ld start.o main.o sum.o -o image.elf)

write_project() {
  COMPILE=("${BARE_METAL[@]}" -O2)
  cat >sum.c <<'END'
volatile int table[40];
__attribute__((noinline)) static int scale(int x) { volatile int copy[8]; copy[x & 7] = x; return copy[x & 7] * 3; }
int sum(int count) { int total = 0; for (int i = 0; i < count; i++) total += scale(table[i] + i); return total; }
END
  printf '%s\n' 'int sum(int); volatile int count = 5;' 'int main(void) { return sum(count); }' >main.c
  write_firmware_runtime ''
  write_database main.c sum.c
  "${COMPILE[@]}" -c main.c sum.c
  printf '%s\n' 'compile-commands = .' 'no-run = yes' 'jobs = 1' "link = ${LINK[*]}" >phaseview.ini
}

# The report's current flash and RAM are those of a build through `phaseview cc`.
assert_report_matches_wrapper() {
  phaseview cc "${COMPILE[@]}" -c main.c sum.c
  phaseview cc "${LINK[@]}"
  local text data
  read -r text data _ < <(arm-none-eabi-size image.elf | tail -n 1)
  assert_json report.json ".current.flash == $text + $data and .current.ram == $data"
}

# assert_failed_checks NAMES OPTION...
assert_failed_checks() {
  assert_fails 3 "failed checks: $1" phaseview verify --json "${@:2}"
  assert_equal "$(jq -r '[.checks[] | select(.passed | not).name] | join(", ")' stdout.txt)" "$1"
  assert_json stdout.txt '.passed == false'
}

test_searched_recipe_passes_until_the_sources_grow() {
  write_project
  phaseview search --lto --generations 1 --seed 1 >/dev/null
  phaseview export --recipe phaseview.recipe
  rm -r .phaseview
  local before
  before=$(find . -mindepth 1 ! -name report.json -printf '%p %T@\n')
  phaseview verify --json --max-growth 0 --max-stale 0 >report.json
  assert_equal "$(find . -mindepth 1 ! -name report.json -printf '%p %T@\n')" "$before"
  assert_json report.json '.passed and .current == .recorded and .current.flash < .own.flash and
    .current.stack >= 32 and .capacity >= 65536'
  assert_report_matches_wrapper

  sed -i 's/table\[40\];/table[50];/; s/copy\[8\]/copy[16]/; s/scale/weigh/g' sum.c
  assert_failed_checks "flash, ram, stack, flash_growth, ram_growth, stack_growth" --max-growth 8 \
    --max-bytes "$(jq .current.flash report.json)" --max-ram 170 --max-stack 60
  assert_json stdout.txt '.current.stack == .recorded.stack + 32'
}

test_stale_entries_and_markdown() {
  write_project
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-m4' 'gcc 1.0' 'file "<b>|@team.c"' 'plan Os' \
    'file sum.c' 'plan Os' 'no-inline scale in sum' 'inline removed in sum' \
    'function sum' 'switches no-tree-ch' 'function renamed' 'switches no-tree-ch' >phaseview.recipe
  phaseview verify --json >report.json
  assert_json report.json '.recorded == null and (.warnings | length) == 1 and
    [.stale[] | .keyword + " " + .name] == ["file <b>|@team.c", "inline removed in sum", "function renamed"]'
  assert_report_matches_wrapper
  assert_fails 3 "failed checks: growth, stale" phaseview verify --markdown --max-stale 2 --max-growth 0
  assert_contains stdout.txt '- file \<b\>\|\@&#8288;team.c'
  assert_contains stdout.txt "|RAM|164|-|-|164|0|"
  assert_contains stdout.txt '- **Failed:** Stale entries: 3'
}

test_stack_rule_and_rejected_entries() {
  write_project
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-m4' 'gcc 12.2.1' 'file main.c' 'plan Os' \
    'function main' 'switches no-optimize-sibling-calls' >phaseview.recipe
  assert_failed_checks stack_rule --objective-for main=size
  phaseview verify --objective-for main=size --stack-slack 8 >report.txt
  assert_contains report.txt "phaseview.recipe: passed"
  assert_failed_checks test --objective-for main=size --stack-slack 8 \
    --test 'arm-none-eabi-objdump --disassemble=main {} | grep -q "b.w.*sum"'
  COMPILE=("${BARE_METAL[@]}" -Og)
  write_database main.c sum.c
  assert_failed_checks rejected
  assert_json stdout.txt '.current == .own and .rejected[0].reason == "main.c is a debug build"'
}

test_entry_that_outgrows_its_record_is_rejected() {
  write_project
  printf '%s\n' 'int table[60];' \
    'int sum(int x) { int s = 0; for (int i = 0; i < 60; i++) s = s * x + table[i]; return s; }' >sum.c
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-m4' 'gcc 12.2.1' 'file sum.c' 'plan own' 'size sum 20 0' \
    'function sum' 'switches level=O3 complete-peel=large' >phaseview.recipe
  assert_failed_checks rejected
  assert_json stdout.txt '.rejected[0].reason | test("the code of sum would be")'
  mv stdout.txt report.json
  assert_report_matches_wrapper
}

test_llvm_recipe_in_format_1() {
  write_project
  printf '%s\n' 'phaseview-recipe 1' 'cpu cortex-m4' 'llvm 22' 'file main.c' 'stock clang -Oz' \
    'file sum.c' 'plan Oz' 'function sum' 'phases sroa instcombine' 'function renamed' >phaseview.recipe
  phaseview verify --json --stack-slack 64 --objective-for main=size >report.json
  assert_json report.json '.compiler == "llvm" and .recorded == null and .current != .own and
    [.stale[].name] == ["renamed"]'
  assert_report_matches_wrapper
}

test_errors_are_not_failed_checks() {
  assert_fails 2 "no project to verify" phaseview verify
  write_project
  assert_fails 1 phaseview.recipe phaseview verify
  printf '%s\n' 'phaseview-recipe 2' 'cpu cortex-m4' 'gcc 12.2.1' 'measured link flash 1 ram 2 heap 3' >phaseview.recipe
  assert_fails 1 "phaseview.recipe:4: expected 'measured" phaseview verify
  sed -i 's/heap/stack/' phaseview.recipe
  echo 'syntax error' >>sum.c
  assert_fails 1 "your build of sum.c fails" phaseview verify
}

run_tests "$@"
