#include "engine/search/result/attachments.h"

static const Program *get_program(const Result *result) {
  return result->tuned ? result->tuned : result->baseline;
}

static void attach_for_source(Event *event, const char *kind, const Source *source, GBytes *bytes) {
  g_autofree char *name = g_strjoin("/", kind, source->name, nullptr);
  event_attach(event, name, bytes);
}

void result_attach_objects(const Verifier *verifier, const Result *result, Event *event) {
  /* Every linker takes an empty archive in place of an object. */
  g_autoptr(GBytes) empty = g_bytes_new_static("!<arch>\n", strlen("!<arch>\n"));
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    const Backend *backend = verifier->context->backend;
    GBytes *object = get_program(result)->modules[module->index].object;
    g_autoptr(GPtrArray) parts =
        backend->divide_object ? backend->divide_object(module->definition, module->input, object)
                               : nullptr;
    for (guint i = 0; i < module->definition->sources->len; i++) {
      GBytes *whole = i == 0 ? object : empty;
      attach_for_source(event, "object", module->definition->sources->pdata[i],
                        parts ? parts->pdata[i] : whole);
    }
  }
}

typedef struct {
  const Backend *backend;
  const Module *module;
  Baseline baseline;
  bool is_tuned;
  GBytes *object, *assembly;
} Listing;

static void run_listing_task(void *data) {
  Listing *listing = data;
  listing->assembly = listing->backend->get_assembly(
      listing->module, listing->is_tuned ? nullptr : &listing->baseline, listing->object);
}

void result_attach_assembly(Verifier *verifier, const Result *result, Event *event) {
  if (verifier->context->settings->shard) return;
  Pool *pool = verifier->context->runtime->pool;
  g_autofree Listing *listings = g_new0(Listing, verifier->tuned->modules->len);
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    const Program *build = result->selection->baseline[module->index];
    listings[module->index] =
        (Listing){verifier->context->backend, module->definition,
                  build ? program_get_baseline(build, module->index) : (Baseline){}, !build,
                  get_program(result)->modules[module->index].object};
    pool_add(pool, (Task){run_listing_task, &listings[module->index], 0, module->index});
  }
  pool_run(pool);
  FOR_EACH (ModuleState, module, verifier->tuned->modules) {
    g_autoptr(GBytes) assembly = listings[module->index].assembly;
    if (assembly) attach_for_source(event, "assembly", module->first_source, assembly);
  }
}

void program_attach_image(const Program *program, const char *prefix, Event *event) {
  const UserImage *linked = program->user_image;
  if (!linked && !program->image) return;
  g_autofree char *elf_name = g_strconcat(prefix, "elf", nullptr);
  g_autofree char *map_name = g_strconcat(prefix, "map", nullptr);
  event_attach(event, elf_name, linked ? linked->elf : program->image->elf);
  char *text = json_dumps(linked ? linked->map : program->image->map, JSON_COMPACT);
  g_autoptr(GBytes) map = g_bytes_new_with_free_func(text, strlen(text), free, text);
  event_attach(event, map_name, map);
}
