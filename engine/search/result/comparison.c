#include "engine/search/result/comparison.h"

#include "engine/recipe/level.h"
#include "engine/search/context/objective.h"
#include "engine/search/result/rows.h"

/* Without an external compiler, phaseview's clang is the user's. */
static bool is_user_compiler_level(const Baselines *baselines, const Program *build) {
  bool has_external_compiler = false;
  FOR_EACH (Source, source, baselines->context->project->sources) {
    has_external_compiler |= source->external_compiler;
  }
  return *build->baseline.level && (build->baseline.user_compiler || !has_external_compiler);
}

static bool is_preferred(const Context *context, ProgramMetrics metrics, ProgramMetrics other) {
  return context->objective.weight == 1 ? metrics.flash < other.flash
                                        : objective_prefers(context, metrics, other);
}

/* Null if the program builds at no other level. */
static json_t *describe_best_flags(const Baselines *baselines) {
  const Context *context = baselines->context;
  const char *level = baselines->lto_metrics.flash ? baselines->lto_level : nullptr;
  ProgramMetrics best = baselines->lto_metrics;
  bool has_lto = true;
  FOR_EACH (Program, build, baselines->builds) {
    ProgramMetrics metrics = program_get_metrics(baselines, build);
    if (build->fails_test || !is_user_compiler_level(baselines, build) ||
        (level && !is_preferred(context, metrics, best)))
      continue;
    level = build->baseline.level;
    best = metrics;
    has_lto = project_uses_lto(context->project) && !build->baseline.omits_lto;
  }
  if (!level) return nullptr;
  g_autofree char *flags = g_strconcat(level, has_lto ? " -flto" : "", nullptr);
  return metrics_to_json(best, flags);
}

static json_t *describe_link(const Baselines *baselines, const UserImage *image) {
  guint64 small_flash = 0;
  FOR_EACH (Program, build, baselines->builds) {
    if (g_str_equal(build->baseline.level, LEVEL_SMALL)) small_flash = build->user_image->flash;
  }
  guint64 lto_flash =
      g_strcmp0(baselines->lto_level, LEVEL_SMALL) ? 0 : baselines->lto_metrics.flash;
  bool uses_lto = project_uses_lto(baselines->context->project);
  return json_pack("{sI sI sI sI sI}", "capacity", (json_int_t)image->capacity, "flash",
                   (json_int_t)image->flash, "own",
                   (json_int_t)baselines->user_build->user_image->flash, "own_os",
                   (json_int_t)(uses_lto ? 0 : small_flash), "own_os_lto",
                   (json_int_t)(uses_lto ? small_flash : lto_flash));
}

json_t *describe_comparisons(const Baselines *baselines, const Program *result) {
  bool is_linked =
      result->user_image || (result->image && !baselines->context->settings->harness->len);
  return json_pack("{so so* sb so*}", "own",
                   metrics_to_json(program_get_metrics(baselines, baselines->user_build), nullptr),
                   "best_flags", describe_best_flags(baselines), "is_linked", is_linked, "link",
                   result->user_image ? describe_link(baselines, result->user_image) : nullptr);
}
