/* Objectives for parts of the program: FUNCTION=GOAL, FILE=GOAL or FILE:FUNCTION=GOAL, where the
 * names are glob patterns. A function's own beats its file's, and a later one an earlier. */
#include "engine/base/error.h"
#include "engine/project/load.h"

#include <fnmatch.h>

bool source_matches(const Source *source, const char *pattern) {
  while (g_str_has_prefix(pattern, "./")) pattern += 2;
  g_autofree char *base = g_path_get_basename(source->name);
  g_autofree char *below = g_build_filename(pattern, "*", nullptr);
  return g_str_equal(pattern, source->name) || fnmatch(pattern, source->name, 0) == 0 ||
         fnmatch(pattern, base, 0) == 0 || fnmatch(below, source->name, 0) == 0;
}

/* Returns the part before the `=`, or NULL. */
static char *split_objective(const char *text, double *weight, GError **error) {
  const char *equals = strrchr(text, '=');
  g_autofree char *goal = equals ? g_strstrip(g_strdup(equals + 1)) : nullptr;
  if (!equals)
    error_set(error, ERROR_USAGE, "write FUNCTION=speed or FILE=size, say");
  else if (objective_parse(goal, weight, error))
    return g_strstrip(g_strndup(text, equals - text));
  g_prefix_error(error, "--objective-for %s: ", text);
  return nullptr;
}

/* A NULL source stands for any. */
static bool names_function(const char *name, const Source *source, const char *function) {
  const char *colon = strrchr(name, ':');
  g_autofree char *file = colon ? g_strndup(name, colon - name) : nullptr;
  if (file && source && !source_matches(source, file)) return false;
  if (!function) return false;
  /* A clone, or a static under LTO, has a suffix behind a dot. */
  g_autofree char *original = g_strndup(function, strcspn(function, "."));
  const char *pattern = colon ? colon + 1 : name;
  return fnmatch(pattern, function, 0) == 0 || fnmatch(pattern, original, 0) == 0;
}

double project_weight(const Project *project, const Source *source, const char *function) {
  const GPtrArray *objectives = project->settings->objectives;
  double of_file = -1, of_function = -1, weight = 0;
  for (guint i = 0; i < objectives->len; i++) {
    g_autofree char *name = split_objective(objectives->pdata[i], &weight, nullptr);
    if (names_function(name, source, function))
      of_function = weight;
    else if (source_matches(source, name))
      of_file = weight;
  }
  return of_function >= 0 ? of_function : of_file;
}

static bool names_anything(const Project *project, const char *name, const char *const *functions) {
  const char *colon = strrchr(name, ':');
  g_autofree char *file = colon ? g_strndup(name, colon - name) : g_strdup(name);
  bool names_file = false, found = false;
  for (guint i = 0; i < project->sources->len; i++)
    names_file |= source_matches(project->sources->pdata[i], file);
  for (; *functions; functions++) found |= names_function(name, nullptr, *functions);
  return colon ? names_file && found : names_file || found;
}

bool project_check_objectives(const Project *project, const char *const *functions,
                              GError **error) {
  const GPtrArray *objectives = project->settings->objectives;
  for (guint i = 0; i < objectives->len; i++) {
    double weight = 0;
    g_autofree char *name = split_objective(objectives->pdata[i], &weight, error);
    if (!name) return false;
    if (functions && !names_anything(project, name, functions))
      return error_set(error, ERROR_USAGE, "--objective-for: no function or file is called %s",
                       name);
  }
  return true;
}
