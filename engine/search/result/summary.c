#include "engine/search/result/summary.h"

#include "engine/base/text.h"
#include "engine/compiler/sizes.h"
#include "engine/project/source.h"
#include "engine/search/baseline/footprint.h"
#include "engine/search/baseline/run.h"
#include "engine/search/baseline/stack_rule.h"
#include "engine/search/program/assemble.h"
#include "engine/search/program/candidate.h"
#include "engine/search/result/attachments.h"
#include "engine/search/result/comparison.h"
#include "engine/search/result/rows.h"
#include "engine/search/result/savings.h"
#include "engine/search/result/verification.h"
#include "engine/search/select/selection_recipe.h"

#include <math.h>

static void add_note(json_t *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void add_note(json_t *notes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  json_array_append_new(notes, json_vsprintf(format, arguments));
  va_end(arguments);
}

static void note_pins(const Verifier *verifier, const Result *result, double gain, json_t *notes) {
  if (result->drops_pins)
    add_note(notes, "The pins are not applied: with them, the image exceeds --max-bytes.");
  if (!result->selection->pinned) return;
  double cost = 0;
  FOR_EACH (FunctionState, state, verifier->tuned->states) {
    double chosen = candidate_get_cost(state->chosen, state->weights), least = chosen;
    FOR_EACH (Candidate, other, state->pinned_out) {
      least = fmin(least, candidate_get_cost(other, state->weights));
    }
    if (isfinite(chosen)) cost += chosen - least;
  }
  if (gain < 0)
    add_note(notes,
             "The pins hold, although they leave the program %.1f%% worse than the baseline.",
             -100 * gain);
  else if (cost > 0)
    add_note(
        notes,
        "The pins cost about %.1f points of gain against the best sequences found without them.",
        100 * cost);
}

static void note_stack(const Verifier *verifier, const Program *comparison_build, json_t *notes) {
  if (comparison_build == verifier->baselines->best) return;
  g_autoptr(GPtrArray) violations =
      stack_find_violations(verifier->baselines, (Program *)verifier->baselines->best);
  if (!violations->len) return;
  guint most = 0;
  FOR_EACH (StackViolation, violation, violations) {
    most = MAX(most, violation->excess);
  }
  add_note(
      notes,
      "%s does better still (%s bytes), but needs up to %u bytes more stack than your "
      "build, so the comparison is with %s. --stack-slack %" G_GUINT64_FORMAT " would allow it.",
      verifier->baselines->best->label,
      text_grouped(program_get_metrics(verifier->baselines, verifier->baselines->best).bytes), most,
      program_get_name(comparison_build), most + verifier->context->settings->stack_slack);
}

static void note_lto(const Verifier *verifier, json_t *notes) {
  const Baselines *baselines = verifier->baselines;
  ProgramMetrics with = baselines->lto_metrics,
                 without = program_get_metrics(baselines, baselines->best);
  if (!with.bytes) return;
  double gain = compute_gain(baselines, with, baselines->best);
  if (verifier->context->objective.weight == 1 && with.flash < without.flash)
    add_note(notes,
             "Link-time optimization is off. It would save %s bytes before any tuning (%s -flto "
             "against %s); --lto tunes with it.",
             text_grouped(without.flash - with.flash), baselines->lto_level,
             program_get_name(baselines->best));
  else if (verifier->context->objective.weight < 1 && gain >= 0.001)
    add_note(notes,
             "Link-time optimization is off. It would gain %.1f%% before any tuning (%s -flto "
             "against %s); --lto tunes with it.",
             100 * gain, baselines->lto_level, program_get_name(baselines->best));
}

static void note_missing_baselines(const Baselines *baselines, json_t *notes) {
  g_autoptr(GString) labels = g_string_new(nullptr);
  for (guint i = 0; i < G_N_ELEMENTS(baselines->deferred); i++)
    FOR_EACH (Program, build, baselines->deferred[i]) {
      g_string_append_printf(labels, "%s%s", labels->len ? ", " : "", build->label);
    }
  if (labels->len) add_note(notes, "The baseline was chosen without building %s.", labels->str);
}

static void note_test_failures(const Verifier *verifier, json_t *notes) {
  FOR_EACH (Program, build, verifier->baselines->builds) {
    if (build->fails_test) add_note(notes, "The build at %s fails --test.", build->label);
  }
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    if (module->verification_failed) continue;
    FOR_EACH (char, name, module->test_exclusions) {
      add_note(notes,
               "%s is not tuned: --test fails when it is. Check it for undefined behaviour, "
               "a missing volatile or a dependence on timing.",
               name);
    }
  }
}

static json_t *collect_notes(const Verifier *verifier, const Result *result, double gain) {
  json_t *notes = json_array();
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    if (module->verification_failed)
      add_note(notes, "%s is not tuned: its tuned object failed the final check.", module->name);
  }
  note_test_failures(verifier, notes);
  note_pins(verifier, result, gain, notes);
  note_stack(verifier, result->comparison_build, notes);
  note_lto(verifier, notes);
  note_missing_baselines(verifier->baselines, notes);
  return notes;
}

static void add_stored_sequence(json_t *row, const RecipeFile *entry, const char *name) {
  if (plan_has(entry->plan, DIRECTIVE_EXCLUDE, name, nullptr)) return;
  Sequence default_sequence = recipe_file_get_default_sequence(entry);
  add_sequence_fields(row, g_tree_lookup(entry->functions, name) ?: &default_sequence);
  json_object_set_new(row, "tuned", json_true());
}

static json_t *describe_functions(Verifier *verifier, const Result *result,
                                  const Program *program) {
  json_t *rows = json_array();
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    FOR_ELEMENTS (FunctionMetrics, metrics, program->modules[module->index].functions) {
      /* Results are triggered by the clock, so adding a function here would make ids
       * irreproducible. */
      Function unlisted = {.id = G_MAXINT, .module = module, .name = metrics->name};
      const Function *function = g_hash_table_lookup(module->functions, metrics->name);
      const Candidate *candidate =
          function && !result->selection->baseline[module->index] &&
                  !module_excludes_for_test(module, metrics->name)
              ? g_hash_table_lookup(result->selection->candidates,
                                    tuned_program_get_state(verifier->tuned, function))
              : nullptr;
      json_t *row = function_to_json(verifier->tuned, function ?: &unlisted, metrics, candidate);
      if (result->stored_recipe && !result->selection->baseline[module->index])
        add_stored_sequence(row, recipe_file(result->stored_recipe, module->name), metrics->name);
      add_baseline_fields(
          row, program_find_function(result->comparison_build, module->index, metrics->name));
      json_array_append_new(rows, row);
    }
  }
  return rows;
}

/* The functions of the comparison build that `program` has inlined or discarded. */
static json_t *describe_removed_functions(const Verifier *verifier, const Result *result,
                                          const Program *program) {
  json_t *rows = json_array();
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    FOR_ELEMENTS (FunctionMetrics, metrics,
                  result->comparison_build->modules[module->index].functions) {
      if (program_find_function(program, module->index, metrics->name)) continue;
      json_t *row = json_pack("{ss ss si si}", "file",
                              module_get_function_source(module, metrics->name)->name, "name",
                              metrics->name, "bytes", 0, "cycles", 0);
      add_baseline_fields(row, metrics);
      json_array_append_new(rows, row);
    }
  }
  return rows;
}

static void attach_text(Event *event, const char *name, char *text, GDestroyNotify free_text) {
  g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(text, strlen(text), free_text, text);
  event_attach(event, name, bytes);
}

/* A baseline build is linked again, because `user_constants` was unknown at its first link. */
static void attach_elf(Verifier *verifier, Event *event, const Result *result) {
  const Program *program = result->tuned ? result->tuned : result->baseline;
  g_autoptr(Program) again = nullptr;
  if (!result->tuned && !program->user_image && program->image) {
    again = assemble_program(verifier->tuned, nullptr, result->selection->baseline);
    if (program_measure_in_pool(verifier->baselines, again, RUN_PIPELINE, nullptr)) program = again;
  }
  program_attach_image(program, "", event);
}

/* What `phaseview cc` needs to recognize a debug build, and growth after a source edit. */
static void record_build_conditions(const Verifier *verifier, const Program *program,
                                    Recipe *recipe) {
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    RecipeFile *entry = g_tree_lookup(recipe->files, module->name);
    if (!entry || (!entry->plan && !*entry->baseline.level)) continue;
    const ProgramModule *built = &program->modules[module->index];
    function_sizes_record(entry, built->object, built->frames);
    FOR_EACH (Source, source, module->definition->sources) {
      if (source->untuned_reason && recipe_file_is_lto(entry)) continue;
      entry->debug_level = entry->debug_level ?: recipe_get_debug_level(source->details->level);
    }
  }
}

void result_describe(Verifier *verifier, Result *result) {
  const Program *program = result->tuned ? result->tuned : result->baseline;
  g_autoptr(Recipe) own_recipe =
      result->stored_recipe ? nullptr : selection_to_recipe(verifier->tuned, result->selection);
  Recipe *recipe = result->stored_recipe ?: own_recipe;
  record_build_conditions(verifier, program, recipe);
  recipe->footprint = program_measure_footprint(verifier->baselines, program);
  recipe_add_savings(recipe, verifier->tuned, result);
  result->recipe = recipe_text(recipe);
  result->rows = describe_functions(verifier, result, program);
  result->removed_rows = describe_removed_functions(verifier, result, program);
  result->notes = collect_notes(verifier, result,
                                compute_gain(verifier->baselines,
                                             program_get_metrics(verifier->baselines, program),
                                             result->comparison_build));
}

void result_report(Verifier *verifier, const Result *result, bool final, json_t *token) {
  const Program *program = result->tuned ? result->tuned : result->baseline;
  ProgramMetrics best = program_get_metrics(verifier->baselines, program);
  double gain = compute_gain(verifier->baselines, best, result->comparison_build);
  json_t *data = json_pack(
      "{sb sf sf sb sb so so sI sO sO*}", "final", final, "gain", gain, "weight",
      verifier->context->objective.weight, "executed", verifier->context->machine != nullptr,
      "is_stock", program == result->comparison_build, "stock",
      metrics_to_json(program_get_metrics(verifier->baselines, result->comparison_build),
                      result->comparison_build->label),
      "best", metrics_to_json(best, nullptr), "max_bytes",
      (json_int_t)verifier->context->objective.max_bytes, "notes", result->notes, "token", token);
  json_object_set_new(data, "verification", describe_verification(verifier->tuned, program));
  json_object_set_new(data, "test", image_test_to_json(verifier->test));
  if (final) json_object_set(data, "functions", result->rows);
  json_object_set(data, "removed_functions", result->removed_rows);
  json_object_update_new(data, describe_comparisons(verifier->baselines, program));

  Event *event = event_new(EVENT_RESULT, 0, data);
  attach_text(event, "recipe", g_strdup(result->recipe), g_free);
  attach_text(event, "functions", json_dumps(result->rows, JSON_COMPACT), free);
  attach_elf(verifier, event, result);
  if (final) result_attach_assembly(verifier, result, event);
  result_attach_objects(verifier, result, event);
  runtime_emit_event(verifier->context->runtime, event);
}
