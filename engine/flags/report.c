#include "engine/flags/report.h"

#include "engine/base/text.h"
#include "engine/project/link_line.h"
#include "engine/search/baseline/footprint.h"

/* Takes over `words`. */
static json_t *make_word_array(GStrv words) {
  g_auto(GStrv) owned = words;
  json_t *array = json_array();
  for (char **word = owned; word && *word; word++) json_array_append_new(array, json_string(*word));
  return array;
}

/* The object as the user's command spells it, which is the name of its target in a Makefile. */
static char *get_object_name(const Source *source) {
  const Command *command = source->details->command;
  if (command->output && command->stage == STAGE_OBJECT) return g_strdup(command->output);
  g_autofree char *name = g_path_get_basename(source->spelling);
  char *dot = strrchr(name, '.');
  if (dot) *dot = '\0';
  return g_strconcat(name, ".o", nullptr);
}

static json_t *make_reason(const char *reason) {
  g_autofree char *printable = reason ? text_printable(reason) : nullptr;
  return json_string(printable);
}

static json_t *describe_source(PlainSource *plain, const GArray *options) {
  const Source *source = plain->source;
  g_autofree char *object = get_object_name(source);
  return json_pack("{ss ss ss sb so so? so?}", "name", source->name, "path", source->path, "object",
                   object, "is_cxx", source->details->is_cxx, "flags",
                   make_word_array(options ? plain_source_list_flags(plain, options) : nullptr),
                   "untuned_reason", make_reason(plain->fixed_reason), "level_reason",
                   make_reason(plain->level_reason));
}

static json_t *describe_program(const Baselines *baselines, const Program *program) {
  json_t *figures = footprint_to_json(program_measure_footprint(baselines, program));
  if (program->profile)
    json_object_set_new(figures, "cycles", json_integer((json_int_t)program->profile->cycles));
  return figures;
}

json_t *plain_describe_result(const PlainBuilder *builder, const GPtrArray *configuration,
                              const Program *program) {
  const Baselines *baselines = builder->workspace->baselines;
  json_t *sources = json_array();
  for (guint i = 0; i < builder->sources->len; i++)
    if (plain_source_is_gcc(builder->sources->pdata[i]))
      json_array_append_new(sources,
                            describe_source(builder->sources->pdata[i],
                                            plain_builder_get_options(builder, configuration, i)));
  const LinkLine *line = baselines->context->project->link_line;
  GStrv link_flags =
      configuration ? plain_builder_list_link_flags(builder, configuration) : nullptr;
  return json_pack(
      "{so so sb sb so s{ss? so}}", "result", describe_program(baselines, program), "own",
      describe_program(baselines, baselines->user_build), "executed", program->profile != nullptr,
      "tested", image_test_is_enabled(builder->workspace->test), "sources", sources, "link",
      "output", line ? line->command->output : nullptr, "flags", make_word_array(link_flags));
}
