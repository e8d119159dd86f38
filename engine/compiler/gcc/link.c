/* LTO needs to know which symbols are used from outside the module. The user's link tells that if
 * there is one; else a link of the program that runs; and with neither, every global is kept. */
#include "engine/compiler/gcc/link.h"

#include "engine/base/each.h"
#include "engine/base/file.h"
#include "engine/base/scratch.h"
#include "engine/base/text.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/machine/link/link.h"
#include "engine/project/content_key.h"
#include "engine/project/link_line.h"

const Command *gcc_get_link_driver(const Module *module) {
  const LinkLine *line = module->project->link_line;
  return line ? line->command : module_first_source(module)->details->command;
}

static GStrvBuilder *start_driver_command(const Module *module) {
  const Command *command = module_first_source(module)->details->command;
  GStrvBuilder *words = g_strv_builder_new();
  g_strv_builder_add(words, command->compiler);
  FOR_ELEMENTS (Flag, flag, command->flags) {
    if (patterns_match("-m* -O* -g* -B* -f*-sections -f*pi[ce] -f*PI[CE]", flag->word))
      flag_append(flag, words);
  }
  return words;
}

/* --unique would keep each input's attributes section too, and leave the first one zeroed. The
 * attributes select the C library. */
static const char ATTRIBUTES_SCRIPT[] = "SECTIONS { .ARM.attributes 0 : { *(.ARM.attributes) } }\n";

/* Takes over `staged`. The output is partial.o in its directory. */
static GccCommand *make_partial_link(const Module *module, GBytes *const *objects,
                                     StagedTuning *staged, GError **error) {
  g_autoptr(GStrvBuilder) words = start_driver_command(module);
  g_autofree char *output = g_build_filename(staged->directory, "partial.o", nullptr);
  g_strv_builder_add_many(words, "-r", "-nostdlib", "-flinker-output=nolto-rel",
                          "-Wl,--allow-multiple-definition,--unique", "-o", output, nullptr);
  g_strv_builder_addv(words, (const char **)staged->flags);
  const GPtrArray *sources = module->project->sources;
  g_autofree char *script = g_build_filename(staged->directory, "attributes.ld", nullptr);
  bool is_written = g_file_set_contents_full(script, ATTRIBUTES_SCRIPT, -1,
                                             G_FILE_SET_CONTENTS_NONE, 0600, error);
  g_strv_builder_add(words, script);
  for (guint i = 0; is_written && i < sources->len; i++) {
    if (!((const Source *)sources->pdata[i])->in_lto_module || !objects[i]) continue;
    g_autofree char *path = g_strdup_printf("%s/%u.o", staged->directory, i);
    is_written = file_write(path, objects[i], 0600, error);
    g_strv_builder_add(words, path);
  }
  g_auto(GStrv) argv = g_strv_builder_end(words);
  g_autoptr(GccCommand) command =
      gcc_command_new(staged, (const char *const *)argv, module_first_source(module)->directory);
  return is_written ? g_steal_pointer(&command) : nullptr;
}

/* `call_graph` is null unless the link had GCC_FRAMES_FLAG. */
static GHashTable *read_frames(const StagedTuning *staged, GBytes *call_graph) {
  return call_graph ? gcc_parse_call_graph_frames(call_graph) : staged_tuning_read_frames(staged);
}

/* Takes over `staged`. */
static Emitted *run_partial_link(const Module *module, GBytes *const *objects, StagedTuning *staged,
                                 GError **error) {
  g_autoptr(GccCommand) command = make_partial_link(module, objects, staged, error);
  if (!command ||
      !source_run_compiler(module_first_source(module), (const char *const *)command->argv,
                           staged->directory, nullptr, nullptr, error))
    return nullptr;
  g_autofree char *path = g_build_filename(staged->directory, "partial.o", nullptr);
  GBytes *object = file_read(path, error);
  g_autoptr(GBytes) call_graph = lto_read_side_file(path, ".ci");
  return object ? emitted_new(object, read_frames(staged, call_graph)) : nullptr;
}

static StagedTuning *stage_link_tuning(const Module *module, const GccTuning *tuning, bool serves,
                                       GError **error) {
  g_autoptr(GccTuning) unchanged =
      tuning ? nullptr : gcc_tuning_for_link(gcc_get_link_driver(module), nullptr, error);
  return tuning || unchanged ? gcc_stage_tuning(tuning ?: unchanged, serves, error) : nullptr;
}

GBytes *gcc_merge_objects(const Module *module, GBytes *const *objects, GError **error) {
  g_autoptr(GStrvBuilder) no_flags = g_strv_builder_new();
  g_autoptr(GccTuning) tuning = gcc_tuning_without_plugin(no_flags);
  StagedTuning *staged = stage_link_tuning(module, tuning, false, error);
  g_autoptr(Emitted) merged = staged ? run_partial_link(module, objects, staged, error) : nullptr;
  return merged ? g_bytes_ref(merged->output) : nullptr;
}

static StagedLink *stage_link(const Module *module, GBytes *const *objects,
                              const StagedTuning *staged, GError **error) {
  const char *const *flags = (const char *const *)staged->flags;
  if (module->project->link_line) return user_link_stage(module->project, objects, flags, error);
  g_autoptr(GStrvBuilder) words = start_driver_command(module);
  g_auto(GStrv) driver = g_strv_builder_end(words);
  return link_stage_resolution(module->project, objects, (const char *const *)driver, flags, error);
}

bool gcc_link_is_partial(const Project *project) {
  return !project->link_line && (project->settings->no_run || project->settings->harness->len);
}

GccCommand *gcc_make_link_server_command(const Module *module, GBytes *const *objects,
                                         const GccTuning *tuning, GError **error) {
  g_autoptr(StagedTuning) staged = stage_link_tuning(module, tuning, true, error);
  if (!staged) return nullptr;
  if (gcc_link_is_partial(module->project))
    return make_partial_link(module, objects, g_steal_pointer(&staged), error);
  StagedLink *link = stage_link(module, objects, staged, error);
  if (!link) return nullptr;
  GccCommand *command =
      gcc_command_new(g_steal_pointer(&staged), (const char *const *)link->argv, link->directory);
  gcc_command_hold(command, link, (GDestroyNotify)staged_link_free);
  return command;
}

Emitted *gcc_link_lto(const Module *module, GBytes *const *objects, const GccTuning *tuning,
                      UserImage **image, GError **error) {
  const Project *project = module->project;
  g_autoptr(StagedTuning) staged = stage_link_tuning(module, tuning, false, error);
  if (!staged) return nullptr;
  if (gcc_link_is_partial(project))
    return run_partial_link(module, objects, g_steal_pointer(&staged), error);
  g_autoptr(GBytes) object = nullptr;
  g_autoptr(GBytes) assembly = nullptr;
  g_autoptr(GBytes) call_graph = nullptr;
  LinkEnvironment environment = {(const char *const *)staged->environment, staged->directory,
                                 source_get_content_key(module_first_source(module))};
  if (project->link_line) {
    LinkOverrides overrides = {(const char *const *)staged->flags,
                               &environment,
                               (int)module->source_index,
                               &object,
                               &assembly,
                               &call_graph};
    g_autoptr(UserImage) linked = user_link_with(project, objects, &overrides, error);
    /* The user's link may divide the program into partitions, which changes the code slightly. */
    if (!linked || (!tuning && !user_image_relink(linked, project, objects, error))) return nullptr;
    *image = g_steal_pointer(&linked);
  } else {
    g_autoptr(StagedLink) link = stage_link(module, objects, staged, error);
    object = link ? staged_link_compile_lto(link, &environment, error) : nullptr;
    if (!object) return nullptr;
    assembly = lto_read_side_file(link->output_path, ".s");
    call_graph = lto_read_side_file(link->output_path, ".ci");
  }
  Emitted *emitted = emitted_new(g_steal_pointer(&object), read_frames(staged, call_graph));
  emitted->assembly = g_steal_pointer(&assembly);
  return emitted;
}
