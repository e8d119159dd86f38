/* The interface between phaseview and its GCC plugin, and the parser of its scripts.
 *
 * The plugin is loaded with -fplugin=DIRECTORY/phaseview.so. -fplugin-arg-phaseview-key=HASH is
 * for ccache and is ignored. Under LTO the plugin is loaded at compile time and at link time, with
 * -flto-partition=none. PHASEVIEW_GCC_SCRIPT names a text file: lines of space-separated words.
 * Functions are named by assembler name. Unknown functions, options and passes are ignored; an
 * unknown keyword is an error. Without a script, or with an empty one, the output is GCC's own.
 *
 * Module lines, before any `function` line. Their function names have no clone suffix, and apply
 * to clones too.
 *   user-options OPTION...     The level and optimization options of the user's own build, present
 *                              when the plan changes them or adds LTO. Aliasing, and the alignment,
 *                              section and presence of variables, stay as these options have them.
 *   added-lto                  The user's build has no -flto.
 *   exclude FUNCTION           The function is treated as a hazard.
 *   fast FUNCTION              The function is -O2 for early optimization and IPA.
 *   inline CALLEE [CALLER]     Requests. They are refused where GCC cannot inline, and for hazards,
 *   no-inline CALLEE [CALLER]  noinline, always_inline, weak callees and another section.
 *   branches FUNCTION WEIGHT...
 *                              A weight up to 10,000 for each outcome of each branch, in the order
 *                              of count-branches. A branch with a weight of 0 keeps GCC's guess.
 *                              Ignored for a hazard, for another number of outcomes, and in lto1.
 *   count-branches INDEX       Each outcome calls an empty function, phaseview.count.INDEX for the
 *                              first. The report gets a line for each function but the hazards:
 *                              `counters NAME INSTRUCTIONS FIRST_INDEX OUTCOME_COUNT...`.
 *   merge-variables            Under LTO: writable variables share a section, and so its anchors.
 *   share-pools                Under LTO: neighbouring functions share a literal pool in .text. Its
 * symbol is phaseview_literal_pool.NUMBER. placed PATTERN             Symbols that match keep their
 * own sections despite those two lines. report PATH                Appends `frame NAME BYTES
 * static|dynamic` for each function emitted (dynamic: BYTES is no upper bound), and `untuned NAME
 * REASON...` for each hazard. serve                      See below.
 *
 * `function NAME` opens a block; `function *` applies to the functions without one. A hazard
 * ignores its block.
 *   options OPTION...          A level first, if any, then -f options, --param=NAME=VALUE, and the
 *                              words of `tune`. They apply after IPA. A level changes neither a
 *                              semantic flag nor an option that the command line sets.
 *   skip PASS...               Pass instances, such as tree-dom3 or rtl-cse2.
 *   run early|late PASS...     GIMPLE pass instances to run before GCC's post-IPA pipeline or near
 *                              its end. `skip` does not apply to them; -f options do.
 *   profile guess|iterations   guess: GCC estimates all probabilities again, after inlining.
 *                              iterations: the probabilities give each loop's expected iterations.
 *   refine NAME...             The plugin's own RTL passes: registers, layout, bases, literals
 * (those that are loaded twice or more) and frequent-literals (three times). edit KIND INDEX INDEX
 * is taken modulo the number of sites. likely, unlikely, even: the probability of a conditional.
 * swap: commutative operands. early, late: a statement's position in its block. low: a permutation
 * of the allocation order of r0-r7, ip and lr; 1 to 23 permute the first four registers. tune
 * KEY=VALUE...          ARM costs: branch-cost, conditional-insns, constant-limit, anchor-bits
 * (section anchors are 2^VALUE bytes apart), address-bits (so are the bases of constant addresses),
 * and with 0 or 1: ldrd, constant-pool, narrow-flag-setting.
 *
 * With `serve`, the compiler stops after IPA and becomes a fork server on descriptor 3, a stream
 * socket. It exits with status 0 and empty output when that closes, which ends any open request.
 * (With -flto, only lto1 serves.) It first writes a summary, up to a line `end`:
 *
 * - `function NAME HASH INSTRUCTIONS local|global SOURCE|-` for each function to be emitted, in
 *   GCC's output order. HASH covers its GIMPLE, options and anchor offsets. SOURCE has %20 for a
 *   space and %25 for a percent sign. Lines about it follow: `alias NAME` (thunks too),
 *   `refers SYMBOL`, `untuned REASON...`, `section NAME`, `branchless`.
 * - `source-function NAME INSTRUCTIONS local|global` and `call CALLER CALLEE open|closed`: the call
 *   graph before inlining, with a line for each call site. Open: a request can be honored.
 *
 * A request is one byte with a stream socket attached (SCM_RIGHTS). A child process reads from that
 * socket, up to a line `end`, either the line `data` or one `function NAME` block, which may have
 * a line `dump`. It answers `error MESSAGE` and nothing more, or:
 *   ok
 *   frame BYTES static|dynamic
 *   warnings COUNT
 *   active BITS                One 0 or 1 per `run` pass, in script order: it changed the GIMPLE.
 *                              Without such passes the line is `active ` with no bits.
 *   dump-bytes COUNT           Always present. COUNT bytes follow; 0 without `dump`.
 *   assembly                   An assembler file follows, up to the end of the stream.
 * A crash or a timeout ends the stream without `ok`. A function's file holds its code, aliases,
 * thunks, unwind tables, constants and label tables. The file for `data` holds the variables with
 * their section anchors (local symbols phaseview.anchor.*), top-level asm and constructor tables.
 * An undefined symbol of one file may be a local symbol of another. */
#pragma once

#include <stddef.h>

/* Patterns for the symbols that a generated call, or a library member which it pulls in, may use.
 */
#define GCC_IMPLICIT_SYMBOLS                                                                       \
  "_* mem* str* stp* bcmp bcopy bzero abort exit raise malloc calloc realloc free puts putchar "   \
  "fputc fputs fwrite stdin stdout stderr read write open close lseek fstat isatty sbrk kill "     \
  "getpid"

/* The words of one line. words[0] is the keyword, and words[word_count] is null. */
typedef struct {
  char **words;
  size_t word_count;
} ScriptLine;

/* A range of lines. `name` is the function's name, or null for the module lines. */
typedef struct {
  const char *name;
  ScriptLine *lines;
  size_t line_count;
} ScriptBlock;

/* A script lives until the process exits. */
typedef struct {
  ScriptBlock module;
  ScriptBlock *functions;
  size_t function_count;
} Script;

// NOLINTBEGIN(bugprone-macro-parentheses): `line` is a declarator
#define FOR_SCRIPT_LINES(line, block, keyword)                                                     \
  for (const ScriptLine *line = script_find_line(block, keyword, nullptr); line;                   \
       line = script_find_line(block, keyword, line))
// NOLINTEND(bugprone-macro-parentheses)

/* Splits `text` in place and keeps pointers into it. Returns null, or an error message. */
[[nodiscard]] const char *script_parse(char *text, Script *script);

/* Returns null, or an error message. */
[[nodiscard]] const char *script_load(const char *path, Script *script);

/* The first line with `keyword` after `previous`, which is null to search the whole block. */
const ScriptLine *script_find_line(const ScriptBlock *block, const char *keyword,
                                   const ScriptLine *previous);

/* The block of the function `name`, else the default block, else null. */
const ScriptBlock *script_find_function(const Script *script, const char *name);

/* Whether a module line `keyword FUNCTION [CALLER]` matches. Clone suffixes are ignored. */
bool script_has_request(const Script *script, const char *keyword, const char *function,
                        const char *caller);

/* The length of `name` without clone suffixes such as .constprop.0. */
size_t script_get_base_length(const char *name);

bool script_has_same_base(const char *first_name, const char *second_name);

/* Whether `word` is in the space-separated list `patterns`. A trailing * matches any suffix. */
bool script_match_word(const char *patterns, const char *word);
