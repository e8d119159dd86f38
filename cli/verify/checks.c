#include "cli/verify/checks.h"

#include "engine/base/json.h"
#include "engine/base/text.h"

const Resource resources[RESOURCE_COUNT] = {{"flash", "Flash"}, {"ram", "RAM"}, {"stack", "Stack"}};

G_GNUC_PRINTF(4, 5)
static void add_check(json_t *report, const char *name, bool passed, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  json_array_append_new(json_object_get(report, "checks"),
                        json_pack("{ss sb so}", "name", name, "passed", passed, "text",
                                  json_vsprintf(format, arguments)));
  va_end(arguments);
  if (!passed) json_object_set_new(report, "passed", json_false());
}

static gint64 get_bytes(const json_t *report, const char *build, const Resource *resource) {
  return json_integer_at(json_object_get(report, build), resource->key);
}

static void check_limit(json_t *report, const char *name, const Resource *resource, guint64 limit,
                        const char *limit_origin) {
  gint64 bytes = get_bytes(report, "current", resource);
  if (limit)
    add_check(report, name, (guint64)bytes <= limit, "%s is %s bytes; %s %s.", resource->title,
              text_grouped(bytes), limit_origin, text_grouped(limit));
}

bool verify_has_comparable_record(const json_t *report) {
  return json_text_is(json_object_get(report, "recorded"), "measured",
                      json_text_at(json_object_get(report, "own"), "measured"));
}

static void check_growth(json_t *report, guint64 limit) {
  if (limit == SETTINGS_NO_LIMIT) return;
  if (!verify_has_comparable_record(report)) {
    add_check(report, "growth", false,
              "--max-growth needs recorded figures of this kind of build; search again.");
    return;
  }
  for (const Resource *resource = resources; resource < resources + RESOURCE_COUNT; resource++) {
    gint64 growth =
        get_bytes(report, "current", resource) - get_bytes(report, "recorded", resource);
    g_autofree char *name = g_strconcat(resource->key, "_growth", nullptr);
    add_check(report, name, growth <= (gint64)limit,
              "%s has grown by %s bytes since the search; --max-growth allows %s.", resource->title,
              text_grouped(MAX(growth, 0)), text_grouped(limit));
  }
}

static void check_stack_rule(json_t *report, guint64 slack) {
  json_t *excesses = json_object_get(report, "stack_excess"), *excess;
  if (!json_is_object(excesses)) return;
  const char *root, *worst_root = nullptr;
  json_object_foreach(excesses, root, excess) {
    if (!worst_root || json_integer_value(excess) > json_integer_at(excesses, worst_root))
      worst_root = root;
  }
  if (worst_root)
    add_check(report, "stack_rule", false,
              "A call chain from %s needs %s bytes more stack than in your build; "
              "--stack-slack allows %s.",
              worst_root, text_grouped(json_integer_at(excesses, worst_root) + slack),
              text_grouped(slack));
  else
    add_check(report, "stack_rule", true,
              "No call chain exceeds your build's stack by more than %s bytes.",
              text_grouped(slack));
}

static void check_footprint(json_t *report, const Settings *settings) {
  const Resource *flash = &resources[0], *ram = &resources[1], *stack = &resources[2];
  check_limit(report, "capacity", flash, json_integer_at(report, "capacity"),
              "the linker script allows");
  if ((settings->no_run || settings->weight == 1) && !settings->objectives->len)
    check_limit(report, "own_build", flash, get_bytes(report, "own", flash), "your build has");
  check_limit(report, "flash", flash, settings->max_bytes, "--max-bytes allows");
  check_limit(report, "ram", ram, settings->max_ram, "--max-ram allows");
  check_limit(report, "stack", stack, settings->max_stack, "--max-stack allows");
  check_growth(report, settings->max_growth);
  check_stack_rule(report, settings->stack_slack);
}

void verify_add_checks(json_t *report, const Settings *settings) {
  json_object_update_new(report, json_pack("{sb s[]}", "passed", true, "checks"));
  const char *mismatch = json_text_at(report, "mismatch");
  if (*mismatch)
    add_check(report, "output", false, "The program differs from your build: %s", mismatch);
  else if (json_true_at(report, "executed"))
    add_check(report, "output", true, "The workloads give the results of your build.");
  const json_t *test_passed = json_object_get(report, "test_passed");
  if (json_is_boolean(test_passed))
    add_check(report, "test", json_is_true(test_passed), "The image %s --test.",
              json_is_true(test_passed) ? "passes" : "fails");
  if (!*mismatch) check_footprint(report, settings);
  size_t rejected_count = json_array_size(json_object_get(report, "rejected"));
  add_check(report, "rejected", rejected_count == 0, "Entries that phaseview cc rejects: %zu.",
            rejected_count);
  size_t stale_count = json_array_size(json_object_get(report, "stale"));
  if (settings->max_stale != SETTINGS_NO_LIMIT)
    add_check(report, "stale", stale_count <= settings->max_stale,
              "Stale entries: %zu; --max-stale allows %s.", stale_count,
              text_grouped(settings->max_stale));
}
