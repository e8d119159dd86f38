#!/usr/bin/env bash
# The predictor: training, predicting and explaining, on real programs.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

SHIPPED=$ROOT/models/portable.model

# write_program DIRECTORY FUNCTION
write_program() {
  mkdir -p "$1"
  printf 'cpu = cortex-m4\nsources = main.c\n' >"$1/phaseview.ini"
  cat >"$1/main.c" <<EOF
#include <stdio.h>
__attribute__((noinline)) unsigned $2(unsigned x, int n) {
  for (int i = 0; i < n; i++) x = x % 64 ? x * 31 + i : (x >> 3) ^ (x << 7);
  return x;
}
int main(int argc, char **argv) { printf("%u\n", $2(argc, argc * 3000)); }
EOF
}

predict() { phaseview predict --json "$@" 2>progress.txt; }
entries() { jq -c 'select(.sample)' "$1" | sort; }

# A model whose only program did best with these changes.
model_of() {
  head -2 "$SHIPPED"
  sed -n 3p "$SHIPPED" | jq -c --arg changes "$1" '.changes = $changes'
}

test_a_prediction_is_stored_like_a_search() {
  cp "$ROOT"/examples/sensor/* .
  predict --objective size >predicted.json
  assert_json predicted.json '.state == "finished" and .algorithm == "predict" and .gain > 0.01'
  assert_json predicted.json '.generations == 0'
  assert_json predicted.json '[.functions[] | select(.tuned) | .switches] | unique | length > 1'
  phaseview export --elf tuned.elf --recipe phaseview.recipe 2>/dev/null
  assert_contains phaseview.recipe minsize
  gcc -w ./*.c -o native
  cmp <(./native <commands.txt) <(qemu-arm tuned.elf <commands.txt)
}

test_objectives_controls_and_resuming() {
  write_program . mix
  predict --objective size --no-run >size.json
  assert_json size.json '.counts.simulations == 0 and .best.cycles == 0 and .best.bytes > 0'
  predict --objective speed --stack-slack 100 --pin mix:mem2reg >speed.json
  assert_json speed.json '.functions[] | select(.name == "mix") | .phases | index("mem2reg")'
  phaseview resume --json --generations 1 >resumed.json 2>/dev/null
  assert_json resumed.json ".id == 2 and .generations == 1 and .gain >= $(jq .gain speed.json)"
  phaseview explain --json >explained.json
  assert_json explained.json '.id == 2 and (.impact | any(.name == "mix"))'
}

test_gcc_training_and_prediction_with_lto() {
  write_program . mix
  phaseview train --json --compiler gcc --no-run --model own.model >trained.json 2>/dev/null
  assert_json trained.json '.tables | map([.compiler, .goal, .functions]) == [["gcc", "size", 2]]'
  predict --compiler gcc --lto --objective size >size.json
  assert_json size.json '.state == "finished" and .compiler == "gcc" and .lto and .counts.measured > 2'
  assert_fails 2 "own.model has no functions for LLVM" phaseview predict --model own.model
  sed '$s/ [0-9!]*$//' own.model >short.model
  assert_fails 1 "short.model:$(wc -l <own.model): expected a weight" \
    phaseview predict --compiler gcc --model short.model
}

# A model whose only sequence, for the table TABLE, saved its only function half of its cost.
write_shortlist_model() {
  local features outcome=500
  features=$(printf ' 0%.0s' {1..16})
  [[ $1 = *size ]] || outcome="$(printf '0 %.0s' {1..11})1000 500"
  printf 'phaseview-shortlist 1\ntable %s\nsequence %s\nprogram 0 one\nfunction 1%s %s\n' \
    "$1" "$2" "$features" "$outcome" >one.model
}

GCC=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -ffunction-sections -isystem /usr/lib/picolibc/arm-none-eabi/include)
get_size() { arm-none-eabi-size -A "$1" | awk -v name=".text${2:-}" 'index($1, name) == 1 {sum += $2} END {print sum}'; }

test_cc_follows_the_level_with_the_users_compiler() {
  local source=$ROOT/tests/cases/loops.c level
  for level in -O0 -Og -O1; do
    "${GCC[@]}" $level -c "$source" -o plain.o
    phaseview cc --predict "${GCC[@]}" $level -c "$source" -o predicted.o
    cmp plain.o predicted.o
  done
  "${GCC[@]}" -Os -fstack-usage -c "$source" -o plain.o
  phaseview cc --predict "${GCC[@]}" -Os -fstack-usage -MD -c "$source" -o predicted.o
  [ "$(get_size predicted.o)" -lt "$(get_size plain.o)" ] || fail "no smaller than -Os"
  assert_contains predicted.d "predicted.o:"
  assert_equal "$(join <(sort plain.su) <(sort predicted.su) | awk '$4 > $2')" ""
}

test_cc_retains_a_sequence_only_where_it_wins_and_is_safe() {
  cat >two.c <<'EOF'
int next(int);
int forward(int x) { return next(x + 1); }
int add_up(const int *p, int n) { int sum = 0; while (n--) sum += *p++ * 77; return sum; }
EOF
  "${GCC[@]}" -Os -c two.c -o plain.o
  write_shortlist_model "gcc size" "| level=O3 unroll=8"
  phaseview cc --predict --model one.model "${GCC[@]}" -Os -c two.c
  cmp plain.o two.o

  write_shortlist_model "gcc static-speed" "| level=O3 unroll=4"
  local linux=(arm-linux-gnueabihf-gcc -mcpu=cortex-a7 -O2 -ffunction-sections -c two.c)
  "${linux[@]}" -o linux.o
  phaseview cc --predict --model one.model "${linux[@]}"
  [ "$(get_size two.o .add_up)" -gt "$(get_size linux.o .add_up)" ] || fail "the loop is not unrolled"
  assert_equal "$(get_size two.o .forward)" "$(get_size linux.o .forward)"

  # Unrolling by 8 takes more registers, which the stack rule forbids on bare metal.
  write_shortlist_model "gcc static-speed" "| level=O3 unroll=8 rename-registers schedule-insns=on"
  "${GCC[@]}" -O2 -fstack-usage -c two.c -o plain.o
  phaseview cc --predict --model one.model "${GCC[@]}" -O2 -fstack-usage -c two.c
  assert_equal "$(join <(sort plain.su) <(sort two.su) | awk '$4 > $2')" ""
}

test_static_prediction_with_llvm() {
  cp "$ROOT/tests/cases/loops.c" .
  local clang=(clang-22 --target=arm-linux-gnueabihf -mcpu=cortex-a7 -mthumb)
  phaseview predict --static --json --cpu cortex-a7 loops.c -- -Os >static.json
  assert_json static.json '.method == "shortlist" and .bytes < .baseline_bytes'
  "${clang[@]}" -Os -c loops.c -o plain.o
  phaseview cc "${clang[@]}" -Os -c loops.c -o recipe.o
  phaseview cc --predict "${clang[@]}" -Os -c loops.c -o predicted.o
  "${clang[@]}" -static -fuse-ld=lld plain.o -o plain
  for name in recipe predicted; do
    [ "$(get_size $name.o)" -lt "$(get_size plain.o)" ] || fail "$name.o is no smaller than -Os"
    "${clang[@]}" -static -fuse-ld=lld $name.o -o $name
    cmp <(qemu-arm plain) <(qemu-arm $name)
  done
}

test_the_prediction_seeds_the_first_generation() {
  write_program . mix
  model_of "no-peephole spill=plain" >seed.model
  for model in seed.model none; do
    phaseview search --model $model --granularity program --generations 1 --fresh >/dev/null 2>&1
    phaseview replay --json >"$model.json"
  done
  assert_contains seed.model.json "no-peephole spill=plain"
  assert_lacks none.json "no-peephole spill=plain"
}

test_a_wrong_or_worse_prediction_gives_stock() {
  write_program . wrong
  model_of "size=minsize no-block-placement no-peephole no-machine-licm" >slow.model
  predict --model slow.model --granularity program --objective speed >slow.json
  assert_json slow.json '.is_stock and .gain == 0 and .counts.measured > 0'
  copy_with_planted_faults
  model_of "unswitching=unswitch-copy" >wrong.model
  PATH=$PWD/copy:$PATH PLANTED=$PWD/planted predict --model wrong.model --granularity program >wrong.json
  [ -e planted/wrong ] || fail "the fault did not strike"
  assert_json wrong.json '.state == "finished" and .is_stock'
}

test_training_stops_resumes_shards_and_validates() {
  write_program one mix
  local options=(--samples 4 --configurations 3 --jobs 1 one) status=0
  phaseview train --model whole.model "${options[@]}" 2>progress.txt &
  until grep -qs '"sample"' whole.model || ! kill -0 $!; do sleep 0.01; done
  kill $!
  wait $! || status=$?
  assert_equal $status 1
  assert_contains progress.txt "the same command goes on"
  phaseview train --json --model whole.model "${options[@]}" >trained.json 2>progress.txt
  assert_json trained.json '.programs == 1 and .pairs == 3 and .samples == 4 and .failed == 0'
  assert_lacks progress.txt "sampling (0 of 4)"
  assert_json <(sed -n 2p whole.model) '.pairs | unique | length == 3'

  phaseview train --model part --shard 1/2 "${options[@]}" >/dev/null 2>&1
  SLURM_PROCID=1 SLURM_NTASKS=2 phaseview train --model part --shard auto "${options[@]}" >/dev/null 2>&1
  cat part.1 part.2 >joined.model
  assert_equal "$(entries joined.model)" "$(entries whole.model)"

  # With its only program left out, the model knows nothing, and predicts the default.
  phaseview train --json --model joined.model --validate 2 one >validated.json 2>/dev/null
  assert_json validated.json '.programs[0].pairs | length == 2
                              and all((.per_program - .default | fabs) < 1e-3 and .stock >= 1)'
}

test_explaining_the_shipped_model() {
  phaseview explain --objective size --json >size.json
  assert_json size.json '.id == null and (.features | length == 22)'
  assert_json size.json '[.impact[].information | to_entries | max_by(.value).key]
                         | map(select(. == "size" or . == "inlining" or . == "unrolling")) | length > 7'
  phaseview explain >drawn.txt
  assert_contains drawn.txt "icache.size"
  assert_contains drawn.txt "██"
  for name in $(jq -r '.impact[].name' size.json); do
    assert_contains "$ROOT/tests/bench/programs/$name.ini" "set = training"
  done
}

# It knows a switch that is gone, lacks one that is new, and has a line for a single function.
test_a_model_of_another_switch_table() {
  write_program . mix
  sed 's/shrink-wrap=off/no-such-switch/g; $a{"function":"main.c:f","small":true}' "$SHIPPED" >older.model
  predict --model older.model --objective speed --stack-slack 100 >predicted.json
  assert_json predicted.json '.state == "finished" and .counts.measured > 0'
}

test_bad_input() {
  write_program one mix
  mkdir empty
  assert_fails 2 "--model FILE" phaseview train one
  assert_fails 2 "empty: no phaseview.ini" phaseview train --model new one empty
  assert_fails 2 "I from 1 to N" phaseview train --model new --shard 3/2 one
  assert_fails 2 "at most 500" phaseview train --model new --configurations 501 one
  assert_fails 2 "would overwrite the input" phaseview train --model one/main.c one
  assert_contains one/main.c printf
  sed '1s/:1,/:2,/' "$SHIPPED" >newer.model
  assert_fails 1 "newer.model:1: the model has format 2" phaseview predict --model newer.model one/main.c
  sed '3s/,[0-9]*]/]/' "$SHIPPED" >short.model
  assert_fails 1 "short.model:3: expected a list" phaseview explain --model short.model
  assert_fails 2 "--model none" phaseview predict --model none one/main.c
  { printf '\xef\xbb\xbf' && sed 's/$/\r\n/' "$SHIPPED"; } >saved.model
  cmp <(phaseview explain --json --model saved.model) <(phaseview explain --json --model shipped)
}

run_tests "$@"
