/* Each candidate is tried by a real link. One that fails to link, or saves nothing, is dropped. */
#include "engine/size/link_options.h"

#include "engine/base/each.h"
#include "engine/base/process.h"
#include "engine/base/text.h"
#include "engine/machine/link/user_link.h"
#include "engine/project/link_line.h"
#include "engine/project/load.h"
#include "engine/size/chains.h"

/* What decides which options are worth a link. */
typedef enum : guint8 {
  LACKS_GC_SECTIONS = 1 << 0,
  HAS_DRIVER = 1 << 1,
  HAS_BARE_LINKER = 1 << 2,
  HAS_FULL_NEWLIB = 1 << 3,
  HAS_PICOLIBC = 1 << 4,
  HAS_FLOAT_FORMAT = 1 << 5,
  LACKS_FLOAT_FORMAT = 1 << 6,
} LinkProperty;

typedef struct {
  const char *options;
  guint required; /* a set of LinkProperty */
  const char *caveat;
} LinkOption;

#define GC_CAVEAT                                                                                  \
  "The linker script must KEEP whatever only the hardware or a loader reads. Compile with "        \
  "-ffunction-sections -fdata-sections for the full effect."
#define NANO_CAVEAT "Compile with it too. newlib-nano's printf has no long long or C99 formats"

static const LinkOption link_options[] = {
    {"-Wl,--gc-sections", LACKS_GC_SECTIONS | HAS_DRIVER, GC_CAVEAT},
    {"--gc-sections", LACKS_GC_SECTIONS | HAS_BARE_LINKER, GC_CAVEAT},
    {"--specs=nano.specs", HAS_DRIVER | HAS_FULL_NEWLIB | LACKS_FLOAT_FORMAT,
     NANO_CAVEAT ", and no floating point, which no string literal that was found asks for."},
    {"--specs=nano.specs -u _printf_float", HAS_DRIVER | HAS_FULL_NEWLIB | HAS_FLOAT_FORMAT,
     NANO_CAVEAT "; scanf needs -u _scanf_float for floating point."},
    {"-DPICOLIBC_INTEGER_PRINTF_SCANF", HAS_DRIVER | HAS_PICOLIBC | LACKS_FLOAT_FORMAT,
     "printf and scanf lose long long, and floating point, which no string literal that was found "
     "asks for."},
};

/* A project without sources, so that the link reads the user's own objects. */
static Project *load_link_command(const Settings *settings, GError **error) {
  g_autoptr(Project) project = project_new(settings, nullptr);
  g_autofree char *database = settings_path(settings, settings->compile_database ?: ".");
  g_autofree char *build_directory =
      g_file_test(database, G_FILE_TEST_IS_DIR) ? g_strdup(database) : g_path_get_dirname(database);
  project->link_line = link_line_read(settings, build_directory, error);
  return project->link_line ? g_steal_pointer(&project) : nullptr;
}

static bool link_with_options(const Project *project, const char *options, LinkedImage *image,
                              GError **error) {
  g_auto(GStrv) flags = g_strsplit(options, " ", -1);
  LinkOverrides overrides = {.extra_flags = (const char *const *)flags, .lto_source = -1};
  g_autoptr(UserImage) linked = user_link_with(project, nullptr, &overrides, error);
  if (linked) *image = (LinkedImage){g_bytes_ref(linked->elf), json_incref(linked->map)};
  return linked != nullptr;
}

bool link_existing_objects(const Settings *settings, LinkedImage *image, GError **error) {
  g_autoptr(Project) project = load_link_command(settings, error);
  return project && link_with_options(project, "", image, error);
}

static guint find_properties(const LinkLine *line, Layout *layout) {
  g_autoptr(Chains) chains = chains_new(layout);
  g_autoptr(json_t) formats = chains_list_float_formats(chains);
  guint properties = LACKS_GC_SECTIONS | (link_line_is_bare(line) ? HAS_BARE_LINKER : HAS_DRIVER) |
                     (json_array_size(formats) ? HAS_FLOAT_FORMAT : LACKS_FLOAT_FORMAT);
  FOR_ELEMENTS (LinkArgument, argument, line->arguments) {
    if (g_str_has_suffix(argument->word, "gc-sections")) properties &= ~LACKS_GC_SECTIONS;
  }
  FOR_ELEMENTS (Extent, extent, layout->extents) {
    if (extent->library && patterns_match("libc.a libg.a libstdc++.a", extent->library))
      properties |= strstr(extent->input, "picolibc") ? HAS_PICOLIBC : HAS_FULL_NEWLIB;
  }
  return properties;
}

/* The vector table usually comes first in flash, and no code refers to it. */
static bool keeps_first_constant(const Layout *before, const Layout *after) {
  const Extent *first = nullptr;
  FOR_ELEMENTS (Extent, extent, before->extents) {
    if (!first && extent->in_flash) first = extent;
  }
  if (!first || first->kind != EXTENT_CONSTANT || first->library) return true;
  FOR_ELEMENTS (Extent, extent, after->extents) {
    if (g_str_equal(extent->name, first->name)) return true;
  }
  return false;
}

/* Appends `option` to `offers` if it saves flash. */
static bool try_option(const Project *project, const Layout *before, const LinkOption *option,
                       json_t *offers) {
  g_auto(LinkedImage) image = {};
  g_autoptr(Layout) after = link_with_options(project, option->options, &image, nullptr)
                                ? layout_new(&image, nullptr, nullptr)
                                : nullptr;
  if (!after || !after->flash || after->flash >= before->flash ||
      !keeps_first_constant(before, after))
    return false;
  json_array_append_new(offers, json_pack("{ss sI sI ss}", "options", option->options,
                                          "flash_saved", (json_int_t)(before->flash - after->flash),
                                          "ram_saved", (json_int_t)(before->ram - after->ram),
                                          "caveat", option->caveat));
  return true;
}

json_t *link_options_measure(const Settings *settings, const LinkedImage *image, GError **error) {
  g_autoptr(Project) project = load_link_command(settings, error);
  g_autoptr(Layout) before = project ? layout_new(image, nullptr, error) : nullptr;
  if (!before) return nullptr;
  guint properties = find_properties(project->link_line, before);
  g_autoptr(json_t) offers = json_array();
  g_autoptr(GString) combined = g_string_new(nullptr);
  for (guint i = 0; i < G_N_ELEMENTS(link_options); i++) {
    const LinkOption *option = &link_options[i];
    if (!(option->required & ~properties) && try_option(project, before, option, offers))
      g_string_append_printf(combined, "%s%s", combined->len ? " " : "", option->options);
  }
  if (json_array_size(offers) > 1)
    try_option(project, before, &(LinkOption){combined->str, .caveat = ""}, offers);
  return process_check_cancellation(error) ? g_steal_pointer(&offers) : nullptr;
}

const char *link_options_get_heading(const json_t *options) {
  return json_array_size(options)
             ? "Link options, each measured by linking your objects (none is applied):"
             : "No link option that phaseview knows makes your link smaller.";
}

char *link_option_format(const json_t *option) {
  gint64 ram = json_integer_at(option, "ram_saved");
  g_autofree char *ram_text =
      g_strdup_printf(ram > 0 ? " and %s of RAM" : " and adds %s of RAM", text_grouped(ABS(ram)));
  return g_strchomp(g_strdup_printf("%s saves %s bytes of flash%s. %s",
                                    json_text_at(option, "options"),
                                    text_grouped(json_integer_at(option, "flash_saved")),
                                    ram ? ram_text : "", json_text_at(option, "caveat")));
}
