#include "cli/init/lto.h"

#include "cli/print.h"
#include "engine/rebuild/workspace.h"
#include "engine/recipe/level.h"

/* Compiles and links as the search's first baseline would. */
static bool link_with_lto(Workspace *workspace, GError **error) {
  if (!workspace_open_modules(workspace, error)) return false;
  const Context *context = workspace->context;
  FOR_EACH (Module, module, context->modules) {
    if (!module_first_source(module)->in_lto_module) continue;
    g_autoptr(Emitted) emitted =
        context->backend->compile_baseline(module, &(Baseline){true, LEVEL_SMALL}, error);
    if (!emitted) g_prefix_error(error, "the program does not link with it:\n");
    return emitted != nullptr;
  }
  return error_set(error, ERROR_FAILED, "no source can be compiled with it");
}

/* Whether the link of `other` would break if the objects that it shares with `image` held bytecode.
 */
static bool prevents_lto(const RecordedImage *other, const RecordedImage *image) {
  FOR_EACH (RecordedSource, recorded, image->sources) {
    const RecordedSource *shared = recorded_image_find_source(other, recorded);
    if (shared && !link_line_names_object(image->link, &recorded->source) &&
        (!link_line_supports_lto(other->link) ||
         link_line_names_object(other->link, &shared->source)))
      return true;
  }
  return false;
}

static char *find_conflicting_image(const RecordedBuild *build) {
  FOR_EACH (RecordedImage, other, build->images) {
    if (other == build->chosen || !prevents_lto(other, build->chosen)) continue;
    g_autofree char *path = path_shorten(other->path);
    return g_strdup_printf("%s shares objects with this image, and its linker or linker script "
                           "cannot take them as bytecode",
                           path);
  }
  return nullptr;
}

char *find_lto_obstacle(const Settings *settings, const RecordedBuild *build) {
  print_progress("Trying a link with link-time optimization");
  g_autoptr(Settings) with_lto = settings_copy(settings);
  with_lto->lto = with_lto->no_run = true;
  g_autoptr(GError) error = nullptr;
  g_autoptr(Workspace) workspace = workspace_new(with_lto, &error);
  if (!workspace) return g_strdup(error->message);
  /* Under LLVM's LTO the objects stay ordinary, so any other link can take them. */
  char *conflict =
      workspace->context->compiler == COMPILER_GCC ? find_conflicting_image(build) : nullptr;
  return conflict || link_with_lto(workspace, &error) ? conflict : g_strdup(error->message);
}
