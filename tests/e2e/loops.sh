#!/usr/bin/env bash
# Loops: their options on a running program, the search, training, and prediction with no run.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

A7=(clang-22 --target=arm-linux-gnueabihf -mcpu=cortex-a7 -mthumb)

output_of() { "${A7[@]}" -static -fuse-ld=lld "$1" -o program && qemu-arm program; }
code_of() { arm-none-eabi-objdump -dr "$1" | tail -n +4; }

cycles_of() {
  "${A7[@]}" -static -fuse-ld=lld main.c "$1" -o program
  phaseview measure --json program | jq '.functions[] | select(.name == "mix").cycles'
}

# Two serial loops, which -O3 leaves rolled on a Cortex-A7, and one that never runs.
write_program() {
  cat >mix.c <<'EOF'
static unsigned fold(unsigned h, const unsigned char *p, int n) {
  for (int i = 0; i < n; i++) h = h * 33 ^ p[i];
  return h;
}
unsigned mix(unsigned h, unsigned char *p, int n) {
  for (int i = 0; i < n / 4; i++) p[i] = h = h * 5 + 1;
  if (n == 7)
    for (int i = 0; p[i]; i++) h = h * 9 ^ p[i];
  return fold(h, p, n);
}
EOF
  cat >main.c <<'EOF'
#include <stdio.h>
unsigned mix(unsigned h, unsigned char *p, int n);
unsigned char buffer[4000];
int main(void) { printf("%u\n", mix(mix(1, buffer, 4000), buffer, 3999)); }
EOF
  printf 'cpu = cortex-a7\nsources = main.c mix.c\ncflags = -O2\njobs = 1\n' >phaseview.ini
}

# The program prints hashes of a float sum and of denormals, and runs a nest that must not be jammed.
test_no_option_changes_a_result() {
  cp "$ROOT/tests/cases/loops.c" .
  "${A7[@]}" -O0 -c loops.c
  local expected options function
  expected=$(output_of loops.o)
  for options in vectorize4+interleave4+distribute vectorize16+unroll3+no-hoist interleave2+unroll-runtime+jam4; do
    {
      printf 'phaseview-recipe 1\ncpu cortex-a7\nllvm %s\n' "$(llvm-config-22 --version)"
      printf 'file loops.c\nstock clang -O1\nplan O2\n'
      for function in sum multiply skew recur spread shift add_up halve; do
        printf 'function %s\nphases speed loop-distribute vectorize instcombine unroll licm\n' $function
        printf 'switches loop1=%s\n' $options
      done
    } >phaseview.recipe
    phaseview cc "${A7[@]}" -O2 -c loops.c 2>warnings.txt
    assert_equal "$(cat warnings.txt)" ""
    assert_equal "$(output_of loops.o)" "$expected"
    sed -i 's/^plan .*/whole/; /^phases/d' phaseview.recipe
    phaseview cc "${A7[@]}" -O2 -c loops.c 2>warnings.txt
    assert_equal "$(cat warnings.txt)" ""
    assert_equal "$(output_of loops.o)" "$expected"
  done
}

# With one seed, loop granularity differs from hybrid only once it mutates loop options. The unit
# test /mutation/loops checks which loops it chooses.
test_loop_granularity_mutates_loops() {
  write_program
  local options=(--json --objective speed --model none --without inlining --generations 10 --seed 1)
  phaseview search --store hybrid "${options[@]}" >hybrid.json 2>/dev/null
  phaseview search --granularity loop "${options[@]}" >loop.json 2>/dev/null
  assert_json loop.json ".generations == 10 and .counts != $(jq .counts hybrid.json)"
  phaseview export --recipe phaseview.recipe --objects out >/dev/null 2>&1
  phaseview cc -O2 -c mix.c
  cmp mix.o out/mix*.o
}

test_an_inlined_loop_can_be_pinned() {
  write_program
  phaseview search --objective speed --generations 1 --pin 'mix.c:mix:=sroa,loop-rotate,unroll/fold:loop1=unroll3' >/dev/null 2>&1
  phaseview show --json >summary.json
  assert_json summary.json '.functions[] | select(.name == "mix").switches == ["fold:loop1=unroll3"]'
}

test_training_then_prediction() {
  write_program
  phaseview train --loops --model own.model --json >trained.json 2>/dev/null
  assert_json trained.json '.programs == 1 and .loops == 2 and .kept >= 1 and .clusters >= 1'
  # A loop's share is in millionths of the run. The inlined loop has four times the trips.
  awk '$1 == "loop" {print $2}' own.model | jq -s sort >shares.json
  assert_json shares.json '.[1] > 2 * .[0] and .[1] < 6 * .[0] and add > 700000 and add < 1000000'
  cp own.model first.model
  phaseview train --loops --model own.model >/dev/null 2>&1
  cmp own.model first.model
  assert_fails 2 "the model is for cortex-a7" phaseview train --loops --model own.model --cpu cortex-m4

  phaseview explain --loops --model own.model --algorithm paper --json >loops.json
  assert_json loops.json '.rows | map([.name, .line]) | sort == [["fold:loop1", 2], ["loop1", 6], ["loop2", 8]]'
  assert_json loops.json '.rows[] | select(.name == "loop1") | .cluster == 1 and (.options | test("unroll"))'
  phaseview explain --loops --model own.model mix.c >loops.txt
  grep -Eq '^mix +loop1 +mix.c:6( +[0-9]+){12} +unroll' loops.txt || fail "$(cat loops.txt)"

  "${A7[@]}" -O3 -c mix.c -o stock.o
  phaseview cc --predict --model own.model "${A7[@]}" -O2 -c mix.c
  [ "$(cycles_of mix.o)" -lt "$(cycles_of stock.o)" ] || fail "no faster than -O3"
}

# The plugin runs -O3 in two halves, from its text. That must lose nothing.
test_with_no_options_the_object_is_clangs() {
  local m4=(clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -isystem /usr/lib/picolibc/arm-none-eabi/include)
  same_as_clang "${A7[@]}" -c "$ROOT/tests/cases/corpus.c"
  # On bare metal, a loop without effect is a delay loop, and its file is left to the compiler.
  sed '/dead += i/d' "$ROOT/tests/cases/corpus.c" >corpus.c
  same_as_clang "${m4[@]}" -ffunction-sections -c corpus.c
  same_as_clang "${m4[@]}" -S "$ROOT/tests/cases/loops.c"
}

same_as_clang() {
  "$@" -O3 -o stock.out
  phaseview cc --predict --algorithm paper --model none "$@" -O2 -o ours.out
  cmp stock.out ours.out
}

test_a_whole_file_in_a_recipe() {
  write_program
  local head=$'phaseview-recipe 1\ncpu cortex-a7\nllvm 22\nfile mix.c\n'
  printf '%swhole\nfunction mix\nswitches fold:loop1=unroll4 loop2=unroll-full\n' "$head" >phaseview.recipe
  phaseview cc "${A7[@]}" -Werror -fstack-usage -c mix.c 2>warnings.txt
  assert_equal "$(cat warnings.txt)" ""
  assert_contains mix.su ":mix"
  "${A7[@]}" -O3 -c mix.c -o stock.o
  # Four copies, beside the loop for the remainder.
  assert_equal "$(code_of mix.o | grep -c ldrb)" $(($(code_of stock.o | grep -c ldrb) + 4))
  phaseview cc "${A7[@]}" -fno-unroll-loops -c mix.c 2>warnings.txt
  assert_contains warnings.txt "without the recipe: -fno-unroll-loops"

  printf '%swhole code=small\n' "$head" >phaseview.recipe
  assert_fails 1 "recipe:5: the option code=small is for single functions" phaseview cc -c mix.c
  printf '%swhole\nfunction mix\nswitches no-lsr\n' "$head" >phaseview.recipe
  assert_fails 1 "recipe:7: in a whole file" phaseview cc -c mix.c
}

test_the_shipped_model_with_no_run() {
  cp "$ROOT/tests/cases/loops.c" .
  "${A7[@]}" -O0 -c loops.c
  phaseview cc --predict --algorithm paper "${A7[@]}" -O2 -MD -c loops.c -o predicted.o
  assert_contains predicted.d "predicted.o: loops.c"
  assert_equal "$(output_of predicted.o)" "$(output_of loops.o)"
  phaseview cc --predict --algorithm paper "${A7[@]}" -O2 -g -c loops.c -o debug.o
  assert_equal "$(code_of debug.o)" "$(code_of predicted.o)"

  local scope
  for scope in loop program; do
    phaseview predict --static --granularity $scope --recipe phaseview.recipe loops.c -- -O2
    assert_contains phaseview.recipe whole
    phaseview cc "${A7[@]}" -O2 -c loops.c -o by-recipe.o
    phaseview cc --predict --granularity=$scope "${A7[@]}" -O2 -c loops.c -o predicted.o
    cmp by-recipe.o predicted.o
  done
  phaseview predict --static --algorithm paper --exclude hash --recipe phaseview.recipe loops.c
  assert_lacks phaseview.recipe "file loops.c"
  assert_fails 2 "no function 'hush'" phaseview predict --static --algorithm paper --exclude hush --recipe r loops.c
  assert_fails 2 "phaseview.recipe exists" phaseview predict --static loops.c
  assert_fails 2 "--objective must be speed" phaseview predict --static --algorithm paper --objective size
}

test_files_that_are_not_ours_to_change() {
  echo 'const int table[] = {1, 2};' >data.c
  echo 'void wait(int n) { for (int i = 0; i < n; i++) __asm__ volatile("nop"); }' >delay.c
  echo '__attribute__((section(".ramfunc"))) void zero(char *p, int n) { while (n--) *p++ = 0; }' >ram.c
  local gcc=(arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O2) file
  for file in data delay ram; do
    phaseview cc --predict --model "$ROOT/models/loops-cortex-m4.model" "${gcc[@]}" -c $file.c -o ours.o
    "${gcc[@]}" -c $file.c
    cmp ours.o $file.o
  done
  echo 'int broken(void) { return undeclared; }' >broken.c
  assert_fails 1 "undeclared" phaseview cc --predict "${gcc[@]}" -c broken.c
  assert_fails 2 "--granularity needs a value" phaseview cc --predict --granularity
  assert_fails 1 "data.c:1: not a model of loops" phaseview cc --predict --algorithm paper --model data.c -O2 -c data.c
}

run_tests "$@"
