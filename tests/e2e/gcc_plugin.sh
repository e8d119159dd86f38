#!/usr/bin/env bash
# The GCC plugin alone, in each compiler that PLUGIN_COMPILERS lists. script.h has its interface.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

INPUTS=$ROOT/tests/e2e/gcc_plugin
if [ -z "${PLUGIN_COMPILERS:-}" ]; then
  PLUGIN_COMPILERS="arm-none-eabi-gcc arm-linux-gnueabihf-gcc"
  [ ! -d "$(gcc -print-file-name=plugin)/include" ] || PLUGIN_COMPILERS+=" gcc"
fi
PLUGIN_DIRECTORY=$(mktemp -d)
trap 'rm -r "$PLUGIN_DIRECTORY"' EXIT

SEQUENCE='options -O3 -fno-tree-pre -funroll-loops --param=max-unroll-times=2 -fno-such-option
skip tree-dom3 rtl-cse2 tree-no-such-pass
run early tree-fre3 tree-ivopts
run late tree-dce3
edit unlikely 1
edit swap 0
edit early 5
edit late 2
edit low 7
refine registers layout literals bases
tune branch-cost=4 ldrd=1 address-bits=7'

# Sets GCC, PLUGIN, TARGET, BINUTILS, LINK_ARGUMENTS and EMULATOR, and builds the plugin once.
select_compiler() {
  GCC=("$1") TARGET=$("$1" -dumpmachine) BINUTILS='' LINK_ARGUMENTS=() EMULATOR=()
  case $TARGET in
  arm-none-eabi)
    GCC+=(-mcpu=cortex-m4 -mthumb) BINUTILS=$TARGET- EMULATOR=(qemu-arm)
    "${GCC[@]}" -O1 -c "$INPUTS/start.c"
    LINK_ARGUMENTS=(-nostartfiles start.o)
    ;;
  arm-*) BINUTILS=$TARGET- EMULATOR=(qemu-arm -L "/usr/$TARGET") ;;
  esac
  local plugin=$PLUGIN_DIRECTORY/${1//\//_}/phaseview.so
  PLUGIN=("-fplugin=$plugin" -fplugin-arg-phaseview-key=1)
  mkdir -p "${plugin%/*}"
  [ -e "$plugin" ] || g++ -w -shared -fPIC -fno-rtti -I"$("$1" -print-file-name=plugin)/include" \
    -xc++ "$ROOT"/engine/compiler/gcc/plugin/*.{cc,c} -o "$plugin"
}

# for_each_compiler TARGET_PATTERN FUNCTION
for_each_compiler() {
  local compiler
  for compiler in $PLUGIN_COMPILERS; do
    # shellcheck disable=SC2053 # $1 is a pattern
    [[ $("$compiler" -dumpmachine) == $1 ]] || continue
    echo "compiler: $compiler"
    cd "$(mktemp -d -p .)"
    select_compiler "$compiler"
    "$2"
    cd ..
  done
}

# compile SCRIPT_TEXT ARGUMENT...
compile() {
  printf '%s\n' "$1" >script
  PHASEVIEW_GCC_SCRIPT=$PWD/script "${GCC[@]}" "${PLUGIN[@]}" "${@:2}"
}

# serve OUTPUT_DIRECTORY MODULE_LINES BLOCK ARGUMENT...
serve() {
  printf '%s\nserve\n' "$2" >script
  printf '%s\n' "$3" >block
  PHASEVIEW_GCC_SCRIPT=$PWD/script python3 -B "$INPUTS/client.py" "$1" block \
    "${GCC[@]}" "${PLUGIN[@]}" "${@:4}"
}

assert_exits_with_42() {
  local status=0
  "${EMULATOR[@]}" "./$1" || status=$?
  assert_equal "$status" 42
}

# Links the assembler files of serve mode into `joined`, resolving references to local symbols.
link_parts() {
  local file
  for file; do "${GCC[@]}" -c "$file" -o "$file.o"; done
  "${BINUTILS}ld" -r "${@/%/.o}" -o parts.o
  nm -u parts.o | awk '$1 == "U" { print $2 } END { print "main" }' >undefined
  "${BINUTILS}objcopy" --globalize-symbols=undefined parts.o
  "${GCC[@]}" parts.o "${LINK_ARGUMENTS[@]}" -o joined
}

# get_code FILE FUNCTION: the instructions, without addresses.
get_code() {
  "${BINUTILS}objdump" --no-addresses --no-show-raw-insn -r --disassemble="$2" "$1" |
    sed -n "/^<$2>:/,/^\$/p" | grep . || fail "no function $2 in $1"
}

count_calls() { get_code "$1" "$2" | grep -c "<$3[>.]" || true; }

check_empty_script() {
  local source sources=("$INPUTS/program.c")
  [[ $TARGET != arm-* ]] || sources+=("$INPUTS/hazards.c")
  for source in "${sources[@]}"; do
    "${GCC[@]}" -O2 -g -c "$source" -o expected.o
    compile "report report.txt" -O2 -g -c "$source" -o actual.o
    cmp expected.o actual.o
  done
  [ ! -e actual.su ] || fail "the plugin wrote actual.su"
  "${GCC[@]}" -O2 -fstack-usage -c "$INPUTS/program.c"
  assert_contains report.txt "frame look_up $(awk '/:look_up/ { print $2 }' program.su) static"
}
test_empty_script_changes_nothing() { for_each_compiler '*' check_empty_script; }

check_sequences() {
  local line flags=(-O2 -ffunction-sections -c "$INPUTS/program.c")
  compile "function sum_products" "${flags[@]}" -o baseline.o
  for line in "options -Os" "options -fno-ivopts" "skip tree-ivopts"; do
    compile $'function sum_products\n'"$line" "${flags[@]}" -o tuned.o
    [ "$(get_code tuned.o sum_products)" != "$(get_code baseline.o sum_products)" ] ||
      fail "'$line' has no effect"
    assert_equal "$(get_code tuned.o look_up)" "$(get_code baseline.o look_up)"
  done
  compile $'function *\nedit likely 1' "${flags[@]}" -o likely.o
  compile $'function *\nedit unlikely 1' "${flags[@]}" -o unlikely.o
  ! cmp -s likely.o unlikely.o || fail "the branch probability has no effect"
  compile $'function *\nskip tree-ivopts' "${flags[@]}" -o skipped.o
  compile $'function *\nskip tree-ivopts\nrun late tree-ivopts' "${flags[@]}" -o moved.o
  ! cmp -s skipped.o moved.o || fail "'run late tree-ivopts' has no effect"
  compile $'function *\n'"$SEQUENCE" "${flags[@]}" -o tuned.o
  compile $'function *\n'"$SEQUENCE" "${flags[@]}" -g -o debug.o
  assert_equal "$(get_code debug.o sum_products)" "$(get_code tuned.o sum_products)"
  "${GCC[@]}" tuned.o "${LINK_ARGUMENTS[@]}" -o tuned
  assert_exits_with_42 tuned
}
test_sequence_changes_one_function() { for_each_compiler '*' check_sequences; }

check_target_edits() {
  local line
  echo 'int f(int *p, int a) { int x = p[0], y = p[1]; p[2] = x * y; return a > x ? y + 70000 : x; }' >a.c
  compile "function f" -O2 -c a.c -o baseline.o
  for line in "edit low 1" "edit swap 0" "options -fno-if-conversion -fno-if-conversion2"; do
    compile $'function f\n'"$line" -O2 -c a.c
    ! cmp -s a.o baseline.o || fail "'$line' has no effect"
  done
}
test_register_and_operand_edits() { for_each_compiler 'arm-*' check_target_edits; }

get_text_size() { "${BINUTILS}size" -A "$1" | awk '/^\.text/ { sum += $2 } END { print sum }'; }

check_thumb_passes() {
  local line
  compile "function *" -Os -mthumb -c "$INPUTS/thumb.c" -o baseline.o
  for line in "refine registers" "refine layout" "refine literals" "refine bases" \
    "tune address-bits=7"; do
    compile $'function *\n'"$line" -Os -mthumb -c "$INPUTS/thumb.c"
    (($(get_text_size thumb.o) < $(get_text_size baseline.o))) || fail "'$line' saves no bytes"
    "${GCC[@]}" thumb.o "${LINK_ARGUMENTS[@]}" -o thumb
    assert_exits_with_42 thumb
  done
}
test_thumb_passes_save_bytes() { for_each_compiler 'arm-none-*' check_thumb_passes; }

check_semantic_flags() {
  echo 'int f(int *i, float *x) { *i = 1; *x = 0; return *i; }' >a.c
  local expected
  "${GCC[@]}" -O2 -fno-strict-aliasing -c a.c
  expected=$(get_code a.o f)
  compile $'function f\noptions -O2' -O1 -c a.c
  assert_equal "$(get_code a.o f)" "$expected"
  compile "user-options -O1" -O1 -O2 -c a.c
  assert_equal "$(get_code a.o f)" "$expected"
}
test_level_keeps_aliasing_rules() { for_each_compiler '*' check_semantic_flags; }

check_fused_operations() {
  local flags=(-mfpu=vfpv4-d16 -mfloat-abi=hard -S a.c)
  [ "$TARGET" != arm-none-eabi ] || flags[0]=-mfpu=fpv4-sp-d16
  echo 'float f(float a, float b, float c) { return a * b + c; }' >a.c
  compile $'function f\noptions -O1\nskip tree-widening_mul' -O2 "${flags[@]}"
  assert_contains a.s vfma
  compile $'function f\noptions -O2' -O1 "${flags[@]}"
  assert_lacks a.s vfma
}
test_sequence_keeps_rounding() { for_each_compiler 'arm-*' check_fused_operations; }

check_serve_mode() {
  serve baseline "" "" -O2 -S "$INPUTS/program.c"
  serve tuned "" "$SEQUENCE"$'\ndump' -O2 -S "$INPUTS/program.c"
  serve repeated "" "$SEQUENCE"$'\ndump' -O2 -S "$INPUTS/program.c"
  diff -r tuned repeated
  assert_contains baseline/summary "alias sum_products_alias"
  assert_contains baseline/summary "refers first_counter"
  assert_contains baseline/summary "call dispatch look_up closed"
  assert_contains tuned/look_up.header "primes["
  grep -qx 'active [01][01][01]' tuned/look_up.header
  link_parts baseline/*.s
  assert_exits_with_42 joined
  cp baseline/{dispatch,update_counters}.s tuned/
  link_parts tuned/*.s
  assert_exits_with_42 joined
}
test_served_parts_link_and_run() { for_each_compiler '*' check_serve_mode; }

# The server fills tables of the register allocator in advance, and moves to huge pages after its
# first requests.
check_served_code() {
  local index types=(int 'long long' float double short)
  for index in {0..9}; do
    echo "${types[index % 5]} f$index(const ${types[index % 5]} *p, int n) {
      ${types[index % 5]} a = 1, b = 2, c = $index;
      while (n--) { a += *p * b; b -= p[n] * c; c = a > b ? a + p[2] : b * p[3]; p++; }
      return a + b + c; }"
  done >mixed.c
  serve parts "" "" -O2 -ffunction-sections -S mixed.c
  "${GCC[@]}" -O2 -ffunction-sections -c mixed.c -o complete.o
  for index in {0..9}; do
    "${GCC[@]}" -c "parts/f$index.s" -o part.o
    assert_equal "$(get_code part.o "f$index")" "$(get_code complete.o "f$index")"
  done
}
test_served_code_equals_the_complete_compilation() { for_each_compiler 'arm-*' check_served_code; }

check_serve_mode_under_lto() {
  local flags=(-Os -flto -flto-partition=none)
  cp "$INPUTS/program.c" "my program.c"
  compile "" "${flags[@]}" -c "my program.c" -o program.o
  serve parts "" "$SEQUENCE" "${flags[@]}" program.o "${LINK_ARGUMENTS[@]}" -o unused
  grep -q '^function look_up[^ ]* [0-9a-f]\{16\} [0-9]* local my%20program.c$' parts/summary
  link_parts parts/*.s
  assert_exits_with_42 joined
}
test_serve_mode_under_lto() { for_each_compiler '*' check_serve_mode_under_lto; }

check_cplusplus() {
  [ -x "$("${GCC[@]}" -print-prog-name=cc1plus)" ] || return 0
  cat >a.cc <<'END'
struct Left { virtual int get_left() { return 1; } virtual ~Left() {} };
struct Right { virtual int get_right() { return 2; } };
struct Both : Left, virtual Right { int value; Both(); int get_right() override { return value; } };
volatile int input = 42;
Both::Both() : value(input) {}
void *operator new(decltype(sizeof 0)) { static long storage[16]; return storage; }
void operator delete(void *, decltype(sizeof 0)) {}
Right *volatile pointer = new Both;
extern "C" int main() { return pointer->get_right(); }
END
  serve parts "" "$SEQUENCE" -Os -fno-inline -fno-rtti -fno-exceptions -S a.cc
  assert_contains parts/summary "_ZTv"
  link_parts parts/*.s
  assert_exits_with_42 joined
}
test_serve_mode_in_cplusplus() { for_each_compiler '*' check_cplusplus; }

check_errors() {
  echo 'void f(void) { int n = 3; __asm__("" : : "i"(n)); }' >a.c
  assert_fails 1 "'optoins' is no keyword" compile $'function f\noptoins -O2' -c a.c
  serve parts "" "edit swap" -O2 -S a.c
  assert_contains parts/f.header "error 'edit' lacks an argument"
  echo 'void g(void) __attribute__((error("call remains"))); void f(void) { g(); }' >a.c
  serve parts "" "" -O2 -S a.c
  grep -q '^error .*call remains' parts/f.header
  sed -i 's/error/warning/' a.c
  serve parts "" "" -O2 -S a.c
  assert_contains parts/f.header "warnings 1"
}
test_errors_name_their_cause() { for_each_compiler '*' check_errors; }

write_inlining_program() {
  cat >a.c <<'END'
volatile int port;
#define WRITE_FOUR(x) port = x, port = x + 1, port = x * 3, port = x ^ 5
static int add_one(int x) { return x + port; }
static void write_many(int x) { WRITE_FOUR(x), WRITE_FOUR(x * x), WRITE_FOUR(-x), WRITE_FOUR(~x); }
__attribute__((weak)) void write_weak(int x) { port = x; }
#define CALLER __attribute__((noipa, used))
CALLER int first(int x) { write_many(x); write_weak(x); return add_one(x) + 1; }
CALLER int second(int x) { write_many(x); return add_one(x) + 2; }
CALLER int third(int x) { write_many(x); write_many(port); return 3; }
int main(void) { return first(0) + second(0) + third(0) + 42; }
END
}

check_inlining() {
  local lto requests=$'inline write_many first\nno-inline add_one second\ninline write_weak'
  write_inlining_program
  for lto in -fno-lto -flto; do
    compile "$requests" -Os $lto -flto-partition=none a.c "${LINK_ARGUMENTS[@]}" -o program
    assert_equal "$(count_calls program first write_many) $(count_calls program second write_many)" "0 1"
    assert_equal "$(count_calls program first add_one) $(count_calls program second add_one)" "0 1"
    [ $lto = -flto ] || assert_equal "$(count_calls program first write_weak)" 1
    assert_exits_with_42 program
  done
  serve baseline "" "" -Os -S a.c
  serve requested "$requests" "" -Os --param=max-inline-insns-single=99 -S a.c
  assert_contains baseline/summary "call first write_many open"
  assert_contains baseline/summary "call first write_weak closed"
  assert_contains requested/summary "$(grep '^function third' baseline/summary)"
  assert_lacks requested/summary "$(grep '^function first' baseline/summary)"
}
test_inlining_requests() { for_each_compiler '*' check_inlining; }

check_fast_functions() {
  "${GCC[@]}" -O2 -ffunction-sections -c "$INPUTS/program.c" -o expected.o
  compile $'fast sum_products\nfast update_counters' -Os -ffunction-sections -c "$INPUTS/program.c"
  "${GCC[@]}" -Os -ffunction-sections -c "$INPUTS/program.c" -o small.o
  [ "$(get_code program.o sum_products)" != "$(get_code small.o sum_products)" ] || fail "no effect"
  assert_equal "$(get_code program.o sum_products | wc -l)" "$(get_code expected.o sum_products | wc -l)"
}
test_fast_function_is_optimized_for_speed() { for_each_compiler 'arm-*' check_fast_functions; }

write_branching_program() {
  cat >branches.c <<'END'
__attribute__((noipa)) int get_first(void) { return 40; }
__attribute__((noipa)) int get_second(void) { return 50; }
static inline int select_value(int key) { return key == 7 ? get_first() + 2 : get_second() * 3; }
__attribute__((noipa)) int dispatch(int key) { return select_value(key); }
int main(void) { return dispatch(7); }
END
}

# get_first_callee SCRIPT_TEXT: the function that dispatch calls on its fall-through path.
get_first_callee() {
  compile "$1" -O2 -S branches.c
  sed -n '/^dispatch:/,$p' branches.s | grep -o -m 1 'get_[a-z]*'
}

check_branch_weights() {
  write_branching_program
  assert_equal "$(get_first_callee '')" get_second
  assert_equal "$(get_first_callee 'branches select_value 9999 1')" get_first
  assert_equal "$(get_first_callee 'branches select_value 1 9999')" get_second
  assert_equal "$(get_first_callee 'branches select_value 9999 0')" get_second
  assert_equal "$(get_first_callee 'branches select_value 9999 1 9999 1')" get_second
  assert_equal "$(get_first_callee $'branches select_value 9999 1\nfunction *\nprofile guess')" get_second
  compile $'report report.txt\ncount-branches 5' -O2 branches.c "${LINK_ARGUMENTS[@]}" -o counting
  grep -qx 'counters select_value [0-9]* 5 2' report.txt || fail "no counters: $(cat report.txt)"
  nm counting >symbols
  assert_contains symbols phaseview.count.6
  assert_exits_with_42 counting
}
test_branch_weights_order_blocks() { for_each_compiler '*' check_branch_weights; }

check_hazards() {
  local level name flags=(-ffunction-sections -fno-section-anchors -c "$INPUTS/hazards.c")
  for level in -O0 -O2; do
    rm -f report.txt
    "${GCC[@]}" $level "${flags[@]}" -o expected.o
    compile "user-options $level -fno-section-anchors"$'\nreport report.txt\nfunction *\noptions -O3' \
      $level -Os -fno-tree-ter "${flags[@]}" -o actual.o
    nm expected.o | grep -o 'unsafe_.*' | sort >expected.txt
    awk '$1 == "untuned" { print $2 }' report.txt | sort | diff expected.txt -
    while read -r name; do
      assert_equal "$(get_code actual.o "$name")" "$(get_code expected.o "$name")"
    done <expected.txt
  done
}
test_hazards_keep_user_options() { for_each_compiler 'arm-*' check_hazards; }

check_inlined_hazards() {
  echo 'void wait_briefly(void) { for (volatile int i = 0; i < 9; i++); }' >a.c
  echo 'void wait_briefly(void); int main(void) { wait_briefly(); return 42; }' >b.c
  local flags=(-O2 -flto -flto-partition=none a.c b.c "${LINK_ARGUMENTS[@]}" -o program)
  compile "report inlined.txt" "${flags[@]}"
  assert_contains inlined.txt "untuned main delay loop (in wait_briefly)"
  compile $'report isolated.txt\nuser-options -O2\nadded-lto\ninline wait_briefly' "${flags[@]}"
  assert_equal "$(grep untuned isolated.txt)" "untuned wait_briefly delay loop"
}
test_hazard_under_lto() { for_each_compiler arm-none-eabi check_inlined_hazards; }

get_data_layout() { readelf -SW "$1" | sed -n 's/.*\] \(\.\(data\|bss\|rodata\|vectors\)[^ ]*\) .* \([0-9]*\)$/\1 \3/p' | sort; }

check_variables() {
  cat >a.c <<'END'
char buffer[17] = {3};
static char private_buffer[5];
static int never_written = 7;
static void (*const vectors[])(void) __attribute__((section(".vectors"))) = {0, 0};
char *get_buffer(int index) { return index ? buffer : private_buffer + never_written; }
END
  local levels
  for levels in "-O2 -Os" "-Os -O2" "-O0 -Os"; do
    "${GCC[@]}" "${levels% *}" -fdata-sections -c a.c -o expected.o
    # shellcheck disable=SC2086 # two options
    compile "user-options ${levels% *}" $levels -fdata-sections -c a.c
    assert_equal "$(get_data_layout a.o)" "$(get_data_layout expected.o)"
  done
}
test_variables_keep_user_layout() { for_each_compiler 'arm-*' check_variables; }

check_added_lto() {
  cat >a.c <<'END'
volatile int debugger_flag;
const int version __attribute__((section(".version"))) = 3;
__attribute__((section(".ramfunc"))) int get_answer(void) { return 42 + *(volatile char *)""; }
__attribute__((noipa)) void fill(char *text) { text[0] = 0; }
void *__stack_chk_guard;
void __stack_chk_fail(void) { for (;;); }
END
  cat >b.c <<'END'
int get_answer(void);
void fill(char *);
int main(void) { char text[16]; fill(text); return get_answer() + text[0]; }
END
  compile $'user-options -O2\nadded-lto' -O2 -fstack-protector -flto -flto-partition=none a.c b.c \
    "${LINK_ARGUMENTS[@]}" -o program
  nm program >symbols.txt
  assert_contains symbols.txt debugger_flag
  assert_contains symbols.txt version
  assert_equal "$(count_calls program main get_answer) $(count_calls program main __stack_chk_fail)" "1 1"
  assert_exits_with_42 program
}
test_added_lto_keeps_symbols() { for_each_compiler arm-none-eabi check_added_lto; }

run_tests "$@"
