/* The requests that an LLVM worker serves. */
#pragma once

#include "engine/compiler/llvm/emit.h"
#include "engine/compiler/llvm/protocol.h"

/* From a list of OUTLINE_TYPE. The result has only a name, flags and loops. */
FunctionModule *function_module_from_outline(GVariant *outlines, gsize index);

SplitModule *split_module_new(Worker *worker, GBytes *bitcode, const Plan *plan, bool debug_info,
                              GError **error);

/* The sequence that emission gives the function. */
Sequence emit_sequence(const RecipeFile *file, const FunctionModule *function_module);

/* The last step of emit_file, given each function's Compiled. */
Emitted *emit_join(Worker *worker, const SplitModule *planned, const GPtrArray *objects,
                   const EmitOptions *options, GError **error);

/* Generates the data that `references`, a list of symbols for each function, still refer to; if
 * that is null, all declared data. `live`, if given, receives the symbols in use. */
GBytes *split_module_generate_data(Worker *worker, const SplitModule *planned,
                                   const GStrv *references, guint flags, GStrv *live,
                                   GError **error);

/* `flags` is a set of OutputFlag. */
Compiled *function_module_compile(Worker *worker, const FunctionModule *function_module,
                                  const Sequence *sequence, guint flags, GError **error);

ModuleSummary *module_summary_new(Worker *worker, GBytes *bitcode, GError **error);

/* An array of LoopLocation, from bitcode with debug information. */
GArray *loop_locations_new(Worker *worker, GBytes *bitcode, GError **error);

Counting *counting_new(Worker *worker, const ModuleInput *input, GError **error);
