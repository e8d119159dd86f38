#include "tui/exporting.h"

#include "engine/base/error.h"
#include "store/export.h"
#include "tui/live.h"

typedef struct {
  gunichar key;
  const char *name, *suggestion, *help;
  size_t offset; /* in ExportPaths */
} Part;

static const Part parts[] = {
    {'r', "recipe", "phaseview.recipe", "For `phaseview cc` in your build",
     offsetof(ExportPaths, recipe)},
    {'o', "objects", "tuned", "An object for each source", offsetof(ExportPaths, objects)},
    {'e', "ELF", "tuned.elf", "The linked program", offsetof(ExportPaths, elf)},
    {'a', "assembly", "tuned-asm", "Assembly for each source", offsetof(ExportPaths, assembly)},
    {'t', "report", "report.md", "The functions' table: .md, .csv or .json",
     offsetof(ExportPaths, report)},
};

static char *absolute_path(const Explorer *explorer, const char *typed) {
  if (g_str_has_prefix(typed, "~/")) return g_build_filename(g_get_home_dir(), typed + 2, nullptr);
  return settings_path(explorer->settings, typed);
}

static bool check_path(Explorer *explorer, Answer answer, GError **error) {
  if (!*answer.value) return error_set(error, ERROR_USAGE, "type a path");
  g_autofree char *path = absolute_path(explorer, answer.value);
  if (!g_file_test(path, G_FILE_TEST_EXISTS))
    return explorer->export.write(explorer, (Answer){path, answer.context}, error);
  Dialog *dialog =
      dialog_open(explorer, explorer->export.write, answer.context, "%s exists", answer.value);
  dialog_confirm(dialog, g_file_test(path, G_FILE_TEST_IS_DIR) ? "Write into it" : "Replace it",
                 path);
  return true;
}

void exporting_ask_path(Explorer *explorer, const char *what, const char *suggestion, Accept write,
                        const char *context) {
  explorer->export.write = write;
  dialog_ask(dialog_open(explorer, check_path, context, "Export the %s to", what), suggestion);
}

static bool write_part(Explorer *explorer, gint64 id, const Part *part, const char *path,
                       GError **error) {
  ExportPaths paths = {0};
  G_STRUCT_MEMBER(const char *, &paths, part->offset) = path;
  g_autoptr(Store) store = store_open(explorer->store, STORE_READ, error);
  g_autoptr(json_t) done = store ? export_search(store, id, &paths, error) : nullptr;
  if (!done) return false;
  const json_t *warnings = json_object_get(done, "warnings");
  g_autoptr(GString) text = g_string_new(nullptr);
  for (size_t i = 0; i < json_array_size(warnings); i++)
    g_string_append_printf(text, "; %s", json_text(json_array_get(warnings, i)));
  view_say(explorer, text->len ? STYLE_WARNING : STYLE_BETTER, "Exported the %s to %s%s",
           part->name, path, text->str);
  return true;
}

void exporting_forget(Explorer *explorer) {
  explorer->export.token = 0;
  g_clear_pointer(&explorer->export.path, g_free);
}

void exporting_save(Explorer *explorer) {
  if (!explorer->export.token) explorer->export.token = live_token();
  live_send(explorer, "save", json_pack("{sI}", "token", (json_int_t)explorer->export.token));
  view_say(explorer, STYLE_TEXT, "Building and checking the best program…");
}

void exporting_complete(Explorer *explorer, const json_t *result) {
  if (!explorer->export.token || json_integer_at(result, "token") != explorer->export.token) return;
  GError *error = nullptr;
  if (explorer->export.path)
    write_part(explorer, explorer->live.id, &parts[explorer->export.part], explorer->export.path,
               &error);
  else
    view_say(explorer, STYLE_BETTER, "Saved, with a measured gain of %s",
             figure_percent(json_number_at(result, "gain")).text);
  view_report(explorer, error);
  exporting_forget(explorer);
}

/* The context is "PART ID". */
static bool export_to(Explorer *explorer, Answer answer, GError **error) {
  char *rest = nullptr;
  int part = (int)g_ascii_strtoll(answer.context, &rest, 10);
  gint64 id = g_ascii_strtoll(rest, nullptr, 10);
  if (id != explorer->live.id ||
      json_text_is(model_ending(explorer->live.model), "state", "failed"))
    return write_part(explorer, id, &parts[part], answer.value, error);
  if (explorer->export.path)
    return error_set(error, ERROR_FAILED, "the last export is still being built");
  exporting_forget(explorer);
  explorer->export.part = part;
  explorer->export.path = g_strdup(answer.value);
  exporting_save(explorer);
  return true;
}

static bool ask_where(Explorer *explorer, Answer answer, GError **error [[maybe_unused]]) {
  const Part *part = &parts[g_ascii_strtoll(answer.value, nullptr, 10)];
  exporting_ask_path(explorer, part->name, part->suggestion, export_to, answer.value);
  return true;
}

void exporting_begin(Explorer *explorer, gint64 id) {
  Dialog *dialog = dialog_open(explorer, ask_where, nullptr, "Export search %" G_GINT64_FORMAT, id);
  for (guint i = 0; i < G_N_ELEMENTS(parts); i++) {
    g_autofree char *value = g_strdup_printf("%u %" G_GINT64_FORMAT, i, id);
    dialog_add(dialog, (Choice){parts[i].key, value, parts[i].name, parts[i].help, STYLE_TEXT});
  }
}
