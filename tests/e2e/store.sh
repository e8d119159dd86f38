#!/usr/bin/env bash
# Real searches, and all that can be done with them afterwards.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=store/common.sh
. "$ROOT/tests/e2e/store/common.sh"

check_summary() {
  assert_json "$1" '.id == 1 and .state == "finished" and .cpu == "cortex-m4" and
    .granularity == "hybrid" and .generations == 4 and .seconds > 0 and .gain > 0'
  assert_json "$1" '.stock.level != null and .best.bytes * .best.cycles < .stock.bytes * .stock.cycles'
  assert_json "$1" '.counts | .candidates > 0 and .candidates ==
    .same_attempted + .same_active + .same_code + .equivalent_code + .measured + .failed'
  assert_json "$1" '.functions[] | select(.name == "checksum") |
    .file == "a/util.c" and .executed and .bytes > 0 and (.phases + .switches | type) == "array"'
}

check_replay() {
  phaseview replay --json >events.json
  assert_json events.json '.[-1].kind == "ended" and ([.[].time] | . == sort)'
  assert_equal "$(jq '[.[] | select(.kind == "result")][-1].best' events.json)" "$(jq .best search.json)"
  phaseview replay >replayed.txt
  head -n "$(wc -l <progress.txt)" replayed.txt | diff - progress.txt
  assert_contains replayed.txt "Next: phaseview export 1"

  sed -n '/^SELECT/,/;$/p' "$ROOT/docs/store.md" | sqlite3 .phaseview/searches.db >curve.txt
  assert_equal "$(wc -l <curve.txt)" "$(jq '[.[] | select(.kind == "progress")] | length' events.json)"
}

check_exports() {
  phaseview export --recipe r --objects out --elf program --asm 'as m' --report report.csv
  assert_equal "$(echo out/*)" "out/a_util.o out/b_util.o out/main.o"
  git --git-dir .phaseview/history show HEAD:phaseview.recipe | cmp - r
  phaseview measure --cpu cortex-m4 --json program >measured.json
  assert_equal "$(jq -c '[.bytes, .cycles]' measured.json)" "$(jq -c '.best | [.bytes, .cycles]' search.json)"
  assert_equal "$(echo 'as m'/*)" "as m/a_util.s as m/b_util.s as m/main.s"
  clang-22 --target=thumbv7em-none-eabi -mcpu=cortex-m4 -c 'as m/a_util.s'
  assert_contains 'as m/a_util.s' "checksum:"
  assert_contains report.csv "a/util.c,checksum,"
  assert_fails 2 ".md, .csv or .json" phaseview export --recipe never --report report.xls
  [ ! -e never ]
}

test_a_search_outlives_its_sources() {
  copy_program
  git init -q .
  HOME=$PWD/no-home search --seed 1 --generations 4 --json >search.json 2>progress.txt
  check_summary search.json
  rm -r main.c a b
  phaseview show --json | cmp - search.json
  assert_equal "$(phaseview list --json | jq -S '.[0]')" "$(jq -S 'del(.functions)' search.json)"
  phaseview show | grep -q '^checksum  *a/util.c'
  check_replay
  check_exports
  assert_store_whole
  assert_equal "$(git status --porcelain -- .phaseview)$(git rev-list --all)" ""

  local size
  size=$(stat -c %s .phaseview/searches.db)
  phaseview delete 1
  [ "$(stat -c %s .phaseview/searches.db)" -lt "$size" ]
  assert_equal "$(sqlite3 .phaseview/searches.db 'SELECT count(*) FROM files; PRAGMA freelist_count')" $'0\n0'
  echo "# kept" >log.txt
  phaseview export HEAD --recipe - >>log.txt
  cmp log.txt <(echo "# kept" && cat r)
  { phaseview export HEAD --recipe - && echo "# after"; } >log.txt
  cmp log.txt <(cat r && echo "# after")
}

test_history_keeps_the_best() {
  copy_program
  search --seed 1 --generations 1 >first.txt
  phaseview tag first
  search --generations 8 --json >better.json 2>progress.txt
  assert_contains progress.txt "Starting from the best recipe of search 1"
  search --seed 1 --generations 1 >worse.txt 2>progress.txt
  assert_lacks progress.txt "Starting from"
  assert_contains worse.txt "The history keeps commit $(jq -r .commit better.json)"
  phaseview log --json >log.json
  assert_json log.json '[.[].search] == [2, 1] and .[1].tags == ["first"] and .[0].gain > .[1].gain'
  git --git-dir .phaseview/history log -1 cortex-m4-balanced >message.txt
  assert_contains message.txt "Bytes: $(jq .best.bytes better.json)"

  phaseview diff first >diff.txt
  phaseview diff 1 2 | cmp - diff.txt
  assert_fails 1 "no revision '3'" phaseview diff 3
  grep -qE '^[a-z/]+\.c: .*bytes [0-9]+ -> [0-9]+ \([-+][0-9]+\)' diff.txt
  phaseview restore first
  phaseview diff first | grep -q "The recipes are the same"
  search --generations 1 2>progress.txt
  assert_contains progress.txt "Starting from the restored recipe"
  assert_store_whole
}

test_resume_after_an_edit_is_a_new_search() {
  mkdir project && cd project
  copy_program
  search --seed 1 --generations 2 --json >before.json
  cp -r ../project ../copy
  (cd ../copy && assert_fails 1 "was not made by you in this directory" phaseview resume)

  mv ../project ../renamed
  sed -i 's/seventh/7th/' main.c
  phaseview resume --generations 1 --json >after.json 2>progress.txt
  assert_contains progress.txt "changed"
  assert_json after.json ".id == 2 and .gain > 0.9 * $(jq .gain before.json)"
  phaseview show 1 --json | cmp - before.json
}

test_a_file_that_stays_stock_has_assembly() {
  echo 'const char name[] = "data alone";' >data.c
  echo 'extern const char name[]; int main(void) { return name[0] != 100; }' >main.c
  phaseview search --cpu cortex-m4 --jobs 1 --generations 1 main.c data.c -- -g >summary.txt
  assert_contains summary.txt "No gain over the baseline"
  rm main.c data.c
  phaseview export --asm out
  assert_contains out/data.s '"data alone"'
  assert_contains out/main.s "main:"
  assert_lacks out/main.s ".debug_info"
}

test_no_run_says_so() {
  copy_program
  search --no-run --generations 1 --store 'my store' >summary.txt
  assert_contains summary.txt "not executed"
  assert_contains summary.txt "--store 'my store'"
  assert_fails 1 "linked no program" phaseview export --store 'my store' --elf program
}

# The fixtures were written by the first version. Never write them anew: users have such files.
test_the_first_formats_still_open() {
  local recipe=$ROOT/tests/e2e/store/version1.recipe
  cp -r "$ROOT/tests/e2e/store/version1" .phaseview
  phaseview list --json >list.json
  assert_json list.json '[.[].best.cycles] == [44389, 23365]'
  assert_equal "$(phaseview replay --json | jq length)" 42
  phaseview export --recipe r --objects out --asm out
  cmp r "$recipe"
  assert_equal "$(sha256sum out/a_util.o | cut -c1-16)" bc7fe329576386e6
  phaseview diff first >diff.txt
  assert_contains diff.txt "cycles 44,389 -> 23,365 (-21,024)"

  copy_program
  phaseview cc --recipe "$recipe" --target=thumbv7em-none-eabi -mcpu=cortex-m4 -c a/util.c 2>cc.txt
  assert_lacks cc.txt "version1.recipe:"
  assert_fails 1 "was not made by you" phaseview resume
  search --generations 1 --json >search.json
  assert_json search.json '.id == 3 and .gain > 0.15'
}

run_tests "$@"
