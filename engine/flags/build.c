#include "engine/flags/build.h"

#include "engine/compiler/gcc/link.h"
#include "engine/compiler/gcc/replies.h"
#include "engine/search/baseline/ram.h"
#include "engine/search/baseline/run.h"

typedef struct {
  PlainBuilder *builder;
  const GPtrArray *configuration;
  const Emitted **objects; /* for each source; null if it is rejected */
  bool ignores_errors;
} Build;

static const Context *get_context(const PlainBuilder *builder) {
  return builder->workspace->context;
}

const GArray *plain_builder_get_options(const PlainBuilder *builder, const GPtrArray *configuration,
                                        guint source_index) {
  return configuration ? configuration->pdata[get_context(builder)->module_indexes[source_index]]
                       : nullptr;
}

static bool uses_lto(const PlainBuilder *builder, const GPtrArray *configuration, guint index) {
  return plain_source_uses_lto(builder->sources->pdata[index],
                               plain_builder_get_options(builder, configuration, index));
}

/* One partition makes the image that was analyzed, and keeps the names of static functions. */
GStrv plain_builder_list_link_flags(const PlainBuilder *builder, const GPtrArray *configuration) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  guint index = 0;
  while (index < builder->sources->len && !uses_lto(builder, configuration, index)) index++;
  if (index == builder->sources->len) return g_strv_builder_end(flags);
  g_strv_builder_add_many(flags, "-flto", "-flto-partition=none", nullptr);
  const GArray *options = plain_builder_get_options(builder, configuration, index);
  for (guint i = 0; options && i < options->len; i++) {
    const PlainOption *option = &g_array_index(options, PlainOption, i);
    bool is_early_pass =
        option->kind == PLAIN_MODULE && g_str_has_prefix(option->flags, "-fdisable-");
    g_auto(GStrv) words = g_strsplit(option->flags, " ", -1);
    if (option->kind != PLAIN_LTO && !is_early_pass)
      g_strv_builder_addv(flags, (const char **)words);
  }
  return g_strv_builder_end(flags);
}

static bool check_module_code(const PlainBuilder *builder, guint module_index, GBytes *object,
                              GError **error) {
  const Program *user_build = builder->workspace->baselines->user_build;
  if (!user_build) return true;
  GBytes *user_object = user_build->modules[module_index].object;
  if (g_bytes_equal(object, user_object)) return true;
  if (!ram_accepts_object(user_build, module_index, nullptr, object))
    return error_set(error, ERROR_FAILED, "a function in RAM would access flash");
  for (guint i = 0; i < builder->sources->len; i++) {
    if (get_context(builder)->module_indexes[i] != module_index) continue;
    const PlainSource *plain = builder->sources->pdata[i];
    FOR_EACH (char, name, plain->branchless) {
      if (plain_has_conditional_branch(object, name) &&
          !plain_has_conditional_branch(user_object, name))
        return error_set(error, ERROR_FAILED, "%s would gain a conditional branch", name);
    }
  }
  return true;
}

static bool compile_source(guint index, void *data, GError **error) {
  Build *build = data;
  PlainSource *plain = build->builder->sources->pdata[index];
  if (build->ignores_errors) error = nullptr;
  g_auto(GStrv) flags = plain_source_list_flags(
      plain, plain_builder_get_options(build->builder, build->configuration, index));
  const Emitted *emitted = plain_source_compile(plain, (const char *const *)flags, error);
  if (!emitted) return false;
  if (build->configuration && emitted->warnings->len > plain->warning_count)
    return error_set(error, ERROR_FAILED, "%s would give a new warning", plain->source->name);
  if (!plain->source->in_lto_module &&
      !check_module_code(build->builder, get_context(build->builder)->module_indexes[index],
                         emitted->output, error))
    return false;
  build->objects[index] = emitted;
  return true;
}

void plain_builder_find_rejected(PlainBuilder *builder, const GPtrArray *configuration,
                                 bool *is_rejected) {
  g_autofree const Emitted **objects = g_new0(const Emitted *, builder->sources->len);
  Build build = {builder, configuration, objects, .ignores_errors = true};
  (void)workspace_run_jobs(builder->workspace, builder->sources->len, compile_source, &build,
                           nullptr);
  for (guint i = 0; i < builder->sources->len; i++)
    is_rejected[get_context(builder)->module_indexes[i]] |= !objects[i];
}

static Emitted *link_with_lto(const Build *build, const Module *module, GBytes **objects,
                              UserImage **image, GError **error) {
  g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
  g_auto(GStrv) link_flags = plain_builder_list_link_flags(build->builder, build->configuration);
  if (!*link_flags) return emitted_new(nullptr, nullptr);
  g_strv_builder_addv(flags, (const char **)link_flags);
  g_strv_builder_add(flags, GCC_FRAMES_FLAG);
  g_autoptr(GccTuning) tuning = gcc_tuning_without_plugin(flags);
  g_autoptr(Emitted) emitted = gcc_link_lto(module, objects, tuning, image, error);
  if (!emitted) return nullptr;
  g_autoptr(ObjectContents) contents = object_contents_new(emitted->output);
  if (g_hash_table_size(emitted->frames) || !contents->functions->len)
    return g_steal_pointer(&emitted);
  error_set(error, ERROR_FAILED,
            "the link wrote no frame sizes for " GCC_FRAMES_FLAG
            ", so the stack cannot be checked");
  return nullptr;
}

/* The module's object joins the output of LTO with the code of its other sources. */
static bool add_machine_code(const Build *build, const Module *module, Emitted *emitted,
                             GError **error) {
  const PlainBuilder *builder = build->builder;
  g_autofree GBytes **parts = g_new0(GBytes *, builder->sources->len);
  bool has_machine_code = false;
  GBytes *lto_object = emitted->output;
  for (guint i = 0; i < builder->sources->len; i++) {
    const Source *source = module->project->sources->pdata[i];
    if (!source->in_lto_module) continue;
    if (uses_lto(builder, build->configuration, i)) {
      parts[i] = g_steal_pointer(&lto_object);
      continue;
    }
    parts[i] = build->objects[i]->output;
    gcc_merge_frames(emitted->frames, build->objects[i]->frames, source);
    has_machine_code = true;
  }
  if (!has_machine_code || (emitted->output && gcc_link_is_partial(module->project))) return true;
  g_autoptr(GBytes) unmerged = emitted->output;
  return (emitted->output = gcc_merge_objects(module, parts, error)) != nullptr;
}

static bool add_module(const Build *build, Program *program, guint index, GBytes **objects,
                       GError **error) {
  const Module *module = program->context->modules->pdata[index];
  if (!module_first_source(module)->in_lto_module) {
    const Emitted *object = build->objects[module->source_index];
    program_set_module(program, index, object->output, object->frames);
    return true;
  }
  g_autoptr(Emitted) emitted = link_with_lto(build, module, objects, &program->user_image, error);
  if (!emitted || !add_machine_code(build, module, emitted, error)) return false;
  program_set_module(program, index, emitted->output, emitted->frames);
  return check_module_code(build->builder, index, emitted->output, error);
}

static Program *link_program(PlainBuilder *builder, const GPtrArray *configuration,
                             GError **error) {
  const Context *context = get_context(builder);
  guint count = builder->sources->len;
  g_autofree const Emitted **compiled = g_new0(const Emitted *, count);
  Build build = {builder, configuration, compiled};
  if (!workspace_run_jobs(builder->workspace, count, compile_source, &build, error)) return nullptr;
  g_autofree GBytes **objects = g_new(GBytes *, count);
  for (guint i = 0; i < count; i++) objects[i] = compiled[i]->output;
  g_autoptr(Program) program = program_new(context);
  for (guint i = 0; i < program->module_count; i++)
    if (!add_module(&build, program, i, objects, error)) return nullptr;
  if (!context->settings->link) return g_steal_pointer(&program);
  /* The user's own link may divide the program into partitions. */
  bool is_linked =
      program->user_image
          ? configuration ||
                user_image_relink(program->user_image, context->project, objects, error)
          : (program->user_image = user_link(context->project, objects, error)) != nullptr;
  return is_linked ? g_steal_pointer(&program) : nullptr;
}

Program *plain_builder_build(PlainBuilder *builder, const GPtrArray *configuration,
                             GError **error) {
  g_autoptr(Program) program = link_program(builder, configuration, error);
  /* Without a user's build, a failure starts no control experiment, which would need the plugin. */
  Baselines baselines = *builder->workspace->baselines;
  baselines.user_build = nullptr;
  return program && program_measure(&baselines, program, RUN_WHOLE, error)
             ? g_steal_pointer(&program)
             : nullptr;
}

PlainBuilder *plain_builder_new(const Settings *settings, GError **error) {
  g_autoptr(PlainBuilder) builder = g_new0(PlainBuilder, 1);
  Workspace *workspace = builder->workspace = workspace_new(settings, error);
  if (!workspace || !(builder->sources = plain_audit_sources(workspace, error)) ||
      !workspace_open_modules(workspace, error))
    return nullptr;
  Program *program = link_program(builder, nullptr, error);
  return program && workspace_set_user_build(workspace, program, error) ? g_steal_pointer(&builder)
                                                                        : nullptr;
}

void plain_builder_free(PlainBuilder *builder) {
  if (!builder) return;
  g_clear_pointer(&builder->sources, g_ptr_array_unref);
  workspace_free(builder->workspace);
  g_free(builder);
}
