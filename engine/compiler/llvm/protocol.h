/* The requests that an LLVM worker serves, besides those of the audit. */
#pragma once

#include "engine/base/worker.h"
#include "engine/elf/symbol_names.h"
#include "engine/project/audit/requests.h"

#include "engine/compiler/products.h"
#include "engine/recipe/llvm_tables.h"
#include "engine/recipe/plan.h"

typedef enum {
  REQUEST_VERSION = AUDIT_REQUEST_COUNT,
  REQUEST_SURVEY,
  REQUEST_COUNT,
  REQUEST_PLAN,
  REQUEST_COMPILE,
  REQUEST_DATA,
  REQUEST_LOOP_LINES,
  REQUEST_OBSTACLES,
  REQUEST_MERGE,
  REQUEST_KINDS,
} RequestKind;

/* bitcode -> functions (name, instructions, local), calls (caller, callee, a plan may decide on
 * it), whether it has debug information, its instructions after the inlining that it demands */
#define SURVEY_REPLY "(a(subb)a(uub)bu)"

/* bitcode -> (an object that counts its branches, for each function the ways out of each branch) */
#define COUNT_REPLY "(@ay@aau)"

/* (bitcode, plan, keep debug information) -> (data module, locals that assembly names, pieces),
 * a piece being (symbol, bitcode, instructions, loops, flags, the symbols that it declares,
 * aliases, a count for each MixKind), and a loop (the function that it was inlined from or "",
 * LoopFacts) */
#define PLAN_REQUEST "(@ay@" PLAN_TYPE "b)"
#define PLAN_REPLY "(@ay@as@a(sayua(say)uasasau))"
#define FUNCTION_MODULE_TYPE "(s@ayu@a(say)u^as^as@au)"

/* (hash, bitcode or empty if the worker has it, symbol, sequence, flags)
 * -> (output, stack bytes, a byte for each phase that was active, IR) */
#define COMPILE_REQUEST "(t@ay&s@ayu)"
#define COMPILE_REPLY "(@ayu@ays)"

/* (data module, functions (symbol, what it refers to), flags) -> (output, live functions) */
#define DATA_REQUEST "(@ay@a(sas)u)"
#define DATA_REPLY "(@ay^as)"

/* bitcode with debug information -> loops (function, number, file, line) */
#define LOOP_LINES_REPLY "a(susu)"

/* A source of an LTO module: (name, bitcode). */
#define LTO_UNIT_TYPE "(ayay)"

/* (units, patterns of the symbols that the link places or wraps) -> for each unit, its obstacle */
#define OBSTACLES_REQUEST "(@a" LTO_UNIT_TYPE "^aay)"

/* (units, whether to internalize, the symbols that stay global, a level to optimize at or "")
 * -> (bitcode, definitions (symbol, the index of its unit)) */
#define MERGE_REQUEST "(@a" LTO_UNIT_TYPE "b^aay&s)"
#define MERGE_REPLY "(@ay@a(ayu))"

/* With the plugin in clang. It gets the two halves of the pipeline; sends the functions as they
 * were and then as they are halfway (name, PieceFlag, loops); and gets (whether lines are to tell
 * the loops, LOOPS_MAX genes for each of the latter). */
#define WHOLE_PASSES "(ss)"
#define WHOLE_OUTLINE "(aaya(ayua(say)))"
#define OUTLINE_TYPE "(^ayu@a(say))"
#define WHOLE_DIRECTIVES "(bay)"
