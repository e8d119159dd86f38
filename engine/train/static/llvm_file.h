#pragma once

#include "engine/train/static/file_prediction.h"

/* predict_file with LLVM, for an audited source. `entry` has no plan yet. Null also for a source
 * with a hazard. */
Emitted *predict_llvm_file(const StaticPredictor *predictor, const Source *source, const Cpu *cpu,
                           const Emitted *baseline, RecipeFile *entry);
