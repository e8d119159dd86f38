#include "engine/learn/model_file.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/paths.h"
#include "engine/learn/loop_model.h"
#include "engine/learn/predictor.h"
#include "engine/learn/shortlist/model.h"

char *model_get_shipped_path(ModelKind kind, Compiler compiler) {
  if (kind == MODEL_SHORTLIST) return paths_data("models/shortlist.model");
  return paths_data(compiler == COMPILER_GCC ? "models/portable-gcc.model"
                                             : "models/portable.model");
}

char *model_get_path(const Settings *settings, ModelKind kind, Compiler compiler) {
  return model_is_shipped(settings->model) ? model_get_shipped_path(kind, compiler)
                                           : settings_path(settings, settings->model);
}

ModelKind model_detect_kind(const Settings *settings, ModelKind otherwise) {
  enum { HEADER_BYTES_MAX = 64 };
  static const char *const magics[] = {SHORTLIST_MODEL_MAGIC, PREDICTOR_MAGIC, LOOP_MODEL_MAGIC};
  if (model_is_shipped(settings->model) || g_str_equal(settings->model, MODEL_NONE))
    return otherwise;
  g_autofree char *path = settings_path(settings, settings->model);
  g_autofree char *text = file_read_text(path, G_MAXINT, nullptr);
  for (ModelKind kind = 0; text && kind < G_N_ELEMENTS(magics); kind++)
    if (g_strstr_len(text, HEADER_BYTES_MAX, magics[kind])) return kind;
  return otherwise;
}

bool model_select_static_method(Settings *settings, GError **error) {
  if (!settings_uses_paper(settings) && settings_given(settings, "algorithm"))
    return error_set(error, ERROR_USAGE, "--algorithm: with no run there is only 'paper', not '%s'",
                     settings->algorithm);
  ModelKind kind = model_detect_kind(settings, MODEL_SHORTLIST);
  if (kind == MODEL_PORTABLE && !settings_given(settings, "model"))
    g_clear_pointer(&settings->model, g_free);
  if (kind == MODEL_LOOPS || settings_given(settings, "granularity")) {
    g_free(settings->algorithm);
    settings->algorithm = g_strdup("paper");
  }
  return true;
}
