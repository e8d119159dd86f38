/* Reports, before the search, which sources and functions are not tuned and why. */
#include "engine/search/audit.h"
#include "engine/elf/demangle.h"

enum { NAMED_MAX = 4 };

/* Returns a set of interned names. */
static GHashTable *collect_untuned_functions(const Search *search, const ModuleState *module) {
  GHashTable *names = g_hash_table_new(nullptr, nullptr);
  FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
    if (function->untuned_reason)
      g_hash_table_add(names, (char *)intern_original_name(function->name));
  }
  FOR_EACH (char, name, search->context->settings->excluded) {
    g_hash_table_add(names, (char *)g_intern_string(name));
  }
  FOR_EACH (Source, source, module->definition->sources) {
    FOR_EACH (char, name, source->excluded_functions) {
      g_hash_table_add(names, (char *)g_intern_string(name));
    }
  }
  return names;
}

double audit_compute_tunable_share(const Search *search) {
  double tunable_bytes = 0, total_bytes = 0;
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    g_autoptr(GHashTable) untuned =
        module->is_tunable ? collect_untuned_functions(search, module) : nullptr;
    FOR_ELEMENTS (FunctionMetrics, metrics,
                  search->baselines->user_build->modules[module->index].functions) {
      total_bytes += metrics->bytes;
      if (untuned && !g_hash_table_contains(untuned, intern_original_name(metrics->name)))
        tunable_bytes += metrics->bytes;
    }
  }
  return total_bytes > 0 ? tunable_bytes / total_bytes : 0;
}

/* The sources and functions that are not tuned for one reason. */
typedef struct {
  const char *reason;
  GString *names; /* of the first NAMED_MAX */
  guint count;
} UntunedGroup;

static void clear_group(void *data) { g_string_free(((UntunedGroup *)data)->names, true); }

static void add_untuned(GArray *groups, const char *reason, const char *name,
                        const char *location) {
  guint index = 0;
  while (index < groups->len &&
         !g_str_equal(g_array_index(groups, UntunedGroup, index).reason, reason))
    index++;
  if (index == groups->len)
    g_array_append_vals(groups, &(UntunedGroup){reason, g_string_new(nullptr)}, 1);
  UntunedGroup *group = &g_array_index(groups, UntunedGroup, index);
  if (++group->count > NAMED_MAX) return;
  g_string_append_printf(group->names, "%s%s", group->count > 1 ? ", " : "", demangle_symbol(name));
  if (location) g_string_append_printf(group->names, " (%s)", location);
}

static GArray *group_by_reason(const Search *search) {
  GArray *groups = g_array_new(false, false, sizeof(UntunedGroup));
  g_array_set_clear_func(groups, clear_group);
  FOR_EACH (Source, source, search->context->project->sources) {
    if (source->untuned_reason)
      add_untuned(groups, source->untuned_reason, source->name, source->untuned_location);
  }
  FOR_EACH (ModuleState, module, search->tuned->modules) {
    if (!module->is_tunable) continue;
    FOR_ELEMENTS (SummaryFunction, function, module->input->summary->functions) {
      const Source *source = function->source ?: module->first_source;
      if (function->untuned_reason && !source->untuned_reason)
        add_untuned(groups, function->untuned_reason, function->name, source->name);
    }
  }
  return groups;
}

void report_audit(Search *search) {
  Runtime *runtime = search->context->runtime;
  FOR_EACH (char, note, search->context->project->notes) {
    runtime_report_notice(runtime, "info", "%s", note);
  }
  if (search->context->constraints.granularity == GRANULARITY_LOOP &&
      !search->context->backend->locate_loops)
    runtime_report_notice(runtime, "info",
                          "%s has no options for single loops, so --granularity loop searches as "
                          "hybrid does.",
                          search->context->catalog->title);
  g_autoptr(GArray) groups = group_by_reason(search);
  FOR_ELEMENTS (UntunedGroup, group, groups) {
    if (group->count > NAMED_MAX)
      g_string_append_printf(group->names, " and %u more", group->count - NAMED_MAX);
    runtime_report_notice(runtime, "info", "Not tuned, because %s: %s", group->reason,
                          group->names->str);
  }
  const GPtrArray *sources = search->context->project->sources;
  guint tunable_count = 0;
  FOR_EACH (Source, source, sources) {
    tunable_count += !source->untuned_reason;
  }
  if (groups->len || search->context->settings->compile_database)
    runtime_report_notice(runtime, "info", "%u of %u files, %.0f%% of your own code, can be tuned.",
                          tunable_count, sources->len, 100 * audit_compute_tunable_share(search));
}
