/* Only a `result` moves the gain and the best figures: those of `progress` are sums that no
 * linked program has confirmed. */
#include "store/summary.h"

#include "engine/base/json.h"
#include "engine/options/settings.h"

/* The fields that each kind of event hands on as they are. */
static const char *const copied[EVENT_KINDS][24] = {
    [EVENT_STARTED] = {"cpu", "algorithm", "seed", "compiler", "lto", "gcc", "llvm", "qemu",
                       "executed", "fingerprint", "granularity", "pins", "levels", "tunable_share",
                       "common_constants", "files"},
    [EVENT_PROGRESS] = {"counts"},
    [EVENT_RESULT] = {"gain", "weight", "max_bytes", "executed", "is_stock", "stock", "best",
                      "notes", "own", "best_flags", "is_linked", "removed_functions", "link",
                      "commit", "better_commit", "verification", "test"},
    [EVENT_CONTROL] = {"granularity", "pins", "levels"},
    [EVENT_ENDED] = {"state", "reason"},
};

json_t *summary_new(const char *program) {
  static const char *const counts[] = {"candidates", "same_attempted",  "same_active",
                                       "same_code",  "equivalent_code", "measured",
                                       "failed",     "simulations",     "phases_applied"};
  json_t *zeros = json_object();
  for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
    json_object_set_new(zeros, counts[i], json_integer(0));
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *created = g_date_time_format(now, "%FT%TZ");
  g_autofree char *name = g_utf8_make_valid(program, -1);
  return json_pack("{si ss ss ss si sf sf so}", "id", 0, "state", "running", "created", created,
                   "program", name, "generations", 0, "seconds", 0.0, "gain", 0.0, "counts", zeros);
}

static void copy_field(json_t *summary, const char *key, const json_t *from, const char *from_key) {
  const json_t *value = json_object_get(from, from_key);
  if (value)
    json_object_set_new(summary, key, json_deep_copy(value));
  else
    json_object_del(summary, key);
}

/* Until the first result, stock is the best there is. */
static void add_start(json_t *summary, const json_t *started) {
  json_object_set_new(summary, "state", json_string("running"));
  json_object_del(summary, "reason");
  if (json_object_get(summary, "best")) return;
  copy_field(summary, "weight", started, "weight");
  copy_field(summary, "max_bytes", started, "max_bytes");
  copy_field(summary, "stock", started, "stock");
  copy_field(summary, "best", started, "stock");
  json_object_del(json_object_get(summary, "best"), "level");
}

void summary_add(json_t *summary, const Event *event) {
  for (const char *const *key = copied[event->kind]; *key; key++)
    copy_field(summary, *key, event->data, *key);
  if (event->kind == EVENT_STARTED) add_start(summary, event->data);
  if (event->kind == EVENT_PROGRESS) copy_field(summary, "generations", event->data, "generation");
  if (event->kind == EVENT_STARTED || event->kind == EVENT_RESULT) {
    g_autofree char *objective = objective_name(json_number_at(summary, "weight"));
    json_object_set_new(summary, "objective", json_string(objective));
  }
  if (event->time > 0) json_object_set_new(summary, "seconds", json_real(event->time));
}
