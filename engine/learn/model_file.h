/* The values of --model, and the kinds of file that it may name. */
#pragma once

#include "engine/options/settings.h"
#include "engine/recipe/sequence.h"

typedef enum {
  MODEL_SHORTLIST,
  MODEL_PORTABLE, /* of Dubach et al. */
  MODEL_LOOPS,    /* of Wu et al., for LLVM */
} ModelKind;

/* Whether the value of --model stands for the shipped model, rather than for a file. */
static inline bool model_is_shipped(const char *model) {
  return !model || g_str_equal(model, MODEL_SHIPPED);
}

/* `kind` is not MODEL_LOOPS, whose files depend on the CPU. The caller frees the path. */
char *model_get_shipped_path(ModelKind kind, Compiler compiler);

/* The file that the settings name, or else the shipped one. The caller frees the path. */
char *model_get_path(const Settings *settings, ModelKind kind, Compiler compiler);

/* For a prediction with no run. A model of loops, or a granularity, implies the paper's method, so
 * this sets the algorithm. A model in phaseview.ini is for `predict`, so it is dropped if it is of
 * Dubach et al. */
[[nodiscard]] bool model_select_static_method(Settings *settings, GError **error);

/* The kind of the file that the settings name. `otherwise` if they name none, or if it is
 * unreadable or no model; the reader of that kind then reports the error. */
ModelKind model_detect_kind(const Settings *settings, ModelKind otherwise);
