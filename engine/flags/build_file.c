#include "engine/flags/build_file.h"

#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/project/command.h"

enum { LINE_COLUMNS = 100 };

#define FIRST_LINE "# GCC options that phaseview chose by measurement. They follow your own.\n"

bool plain_check_build_file_path(const char *path, GError **error) {
  if (!patterns_match("*.mk *.cmake", path))
    return error_set(error, ERROR_USAGE,
                     "--flags: the name must end in .mk or .cmake, and %s does not", path);
  g_autofree char *text = nullptr;
  return !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
         (g_file_get_contents(path, &text, nullptr, nullptr) &&
          (!*text || g_str_has_prefix(text, FIRST_LINE))) ||
         error_set(error, ERROR_USAGE,
                   "%s exists and is not from phaseview; remove it or give another path", path);
}

static void append_header(GString *text, const json_t *report) {
  const json_t *result = json_object_get(report, "result"), *own = json_object_get(report, "own");
  const char *kind = json_text_is(result, "measured", "objects") ? "unlinked objects" : "flash";
  g_string_append_printf(text, FIRST_LINE "# Measured: %s bytes of %s with them, and %s without.\n",
                         text_grouped(json_integer_at(result, "flash")), kind,
                         text_grouped(json_integer_at(own, "flash")));
}

/* Flags come from phaseview's tables and need no quoting. */
static void append_flags(GString *text, const json_t *flags, const char *line_break) {
  for (size_t i = 0; i < json_array_size(flags); i++) {
    const char *flag = json_text(json_array_get(flags, i));
    bool is_full = strlen(strrchr(text->str, '\n')) + strlen(flag) + 2 > LINE_COLUMNS;
    g_string_append_printf(text, "%s%s", is_full ? line_break : " ", flag);
  }
}

static void append_untuned_comment(GString *text, const json_t *source) {
  if (!*json_text_at(source, "untuned_reason")) return;
  g_autofree char *sentence = g_strdup_printf("%s is not tuned: %s", json_text_at(source, "name"),
                                              json_text_at(source, "untuned_reason"));
  g_autofree char *line = text_one_line(sentence);
  g_string_append_printf(text, "# %s.\n", line);
}

static bool append_make_assignment(GString *text, const char *target, const char *variable,
                                   const json_t *flags, GError **error) {
  if (!json_array_size(flags)) return true;
  if (strpbrk(target, "\n\t=;\\*?[("))
    return error_set(error, ERROR_FAILED, "make cannot name the target '%s'", target);
  for (const char *at = target; *at; at++)
    g_string_append_printf(text, *at == '$' ? "$%c" : strchr(" #:%", *at) ? "\\%c" : "%c", *at);
  g_string_append_printf(text, "%soverride $(PHASEVIEW_%s_NAME) +=", *target ? ": private " : "",
                         variable);
  append_flags(text, flags, " \\\n    ");
  g_string_append_c(text, '\n');
  return true;
}

static bool append_make(GString *text, const json_t *report, GError **error) {
  g_string_append(text, "# Include this file at the end of the Makefile. If its commands use other "
                        "variables, set these:\n"
                        "PHASEVIEW_CFLAGS_NAME ?= CFLAGS\n"
                        "PHASEVIEW_CXXFLAGS_NAME ?= CXXFLAGS\n"
                        "PHASEVIEW_LDFLAGS_NAME ?= LDFLAGS\n\n");
  const json_t *sources = json_object_get(report, "sources"),
               *link = json_object_get(report, "link");
  for (size_t i = 0; i < json_array_size(sources); i++) {
    const json_t *source = json_array_get(sources, i);
    append_untuned_comment(text, source);
    if (!append_make_assignment(text, json_text_at(source, "object"),
                                json_true_at(source, "is_cxx") ? "CXXFLAGS" : "CFLAGS",
                                json_object_get(source, "flags"), error))
      return false;
  }
  return append_make_assignment(text, json_text_at(link, "output"), "LDFLAGS",
                                json_object_get(link, "flags"), error);
}

static void append_cmake_source(GString *text, const json_t *source, const char *directory) {
  append_untuned_comment(text, source);
  const json_t *flags = json_object_get(source, "flags");
  if (!json_array_size(flags)) return;
  g_autofree char *path = path_relative(json_text_at(source, "path"), directory);
  g_string_append(text, "  set_property(SOURCE \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/");
  for (const char *at = path; *at; at++)
    g_string_append_printf(text, strchr("\"\\$;", *at) ? "\\%c" : "%c", *at);
  g_string_append(text, "\"\n    DIRECTORY ${directories} APPEND PROPERTY COMPILE_OPTIONS");
  append_flags(text, flags, "\n    ");
  g_string_append(text, ")\n");
}

/* A source's properties hold only in the directories that are named, so all are. */
static void append_cmake(GString *text, const json_t *report, const char *path) {
  g_string_append(text,
                  "# At the end of the top CMakeLists.txt, include this file and call "
                  "phaseview_add_flags(TARGET)\n"
                  "# with the executable. The sources' paths are relative to this file.\n"
                  "function(phaseview_add_flags target)\n"
                  "  set(directories \"\")\n"
                  "  set(pending \"${CMAKE_SOURCE_DIR}\")\n"
                  "  while(pending)\n"
                  "    list(POP_FRONT pending directory)\n"
                  "    get_property(children DIRECTORY \"${directory}\" PROPERTY SUBDIRECTORIES)\n"
                  "    list(APPEND directories \"${directory}\")\n"
                  "    list(APPEND pending ${children})\n"
                  "  endwhile()\n\n");
  g_autofree char *current_directory = g_get_current_dir();
  g_autofree char *absolute_path = path_resolve(path, current_directory);
  g_autofree char *directory = g_path_get_dirname(absolute_path);
  const json_t *sources = json_object_get(report, "sources");
  for (size_t i = 0; i < json_array_size(sources); i++)
    append_cmake_source(text, json_array_get(sources, i), directory);
  const json_t *link_flags = json_object_get(json_object_get(report, "link"), "flags");
  if (json_array_size(link_flags)) {
    g_string_append(text, "  target_link_options(${target} PRIVATE");
    append_flags(text, link_flags, "\n    ");
    g_string_append(text, ")\n");
  }
  g_string_append(text, "endfunction()\n");
}

char *plain_format_build_file(const json_t *report, const char *path, GError **error) {
  if (!plain_check_build_file_path(path, error)) return nullptr;
  g_autoptr(GString) text = g_string_new(nullptr);
  append_header(text, report);
  if (g_str_has_suffix(path, ".cmake"))
    append_cmake(text, report, path);
  else if (!append_make(text, report, error))
    return nullptr;
  return g_string_free(g_steal_pointer(&text), false);
}
