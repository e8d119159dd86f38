#include "cli/cc/lto/unit.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/protocol.h"
#include "engine/base/text.h"
#include "engine/elf/edit.h"
#include "engine/elf/view.h"

#include <xxhash.h>

/* The number changes with UNIT_TYPE. */
#define SECTION_NAME ".phaseview.lto.1"

/* The name, the user's flags, clang's flags, the excluded functions, the UnitTrait set, GCC's
 * version and the bitcode. */
#define UNIT_TYPE "(ayaayaayaayuuay)"
#define UNIT_FORMAT "(^ay^aay^aay^aayuu@ay)"

typedef enum : guint32 {
  UNIT_EXTERNAL_COMPILER = 1 << 0,
  UNIT_BARE_METAL = 1 << 1,
  UNIT_FUNCTION_SECTIONS = 1 << 2,
  UNIT_DATA_SECTIONS = 1 << 3,
} UnitTrait;

/* The section begins with this. `ld -r` and objcopy keep the section but change the code or the
 * symbols, so the bitcode counts only while the rest of the file is as the compiler wrote it. */
typedef struct {
  guint64 object_size, object_hash, unit_hash;
} UnitHeader;

/* Adding a section changes only the ELF header. */
static guint64 hash_object(const guint8 *data, gsize size) {
  return XXH3_64bits(data + sizeof(Elf32_Ehdr), size - sizeof(Elf32_Ehdr));
}

/* Paths are left out, so that an object does not depend on where it was built. */
static GStrv list_code_generation_flags(const Command *command) {
  g_autoptr(GStrvBuilder) words = g_strv_builder_new();
  FOR_ELEMENTS (Flag, flag, command->flags) {
    if (patterns_match("--target=* -target -[mfOgQ]* -w -W[n]o-*", flag->word) &&
        !patterns_match("-f*plugin* -f*-prefix-map=*", flag->word))
      flag_append(flag, words);
  }
  return g_strv_builder_end(words);
}

static GVariant *describe_source(const Source *source, const char *name, GBytes *bitcode,
                                 GError **error) {
  g_autoptr(Command) clang =
      command_new(nullptr, (const char *const *)source->flags, source->directory, error);
  if (!clang) return nullptr;
  g_auto(GStrv) user_flags = list_code_generation_flags(source->details->command);
  g_auto(GStrv) clang_flags = list_code_generation_flags(clang);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  FOR_EACH (char, function, source->excluded_functions) g_strv_builder_add(builder, function);
  g_auto(GStrv) excluded_functions = g_strv_builder_end(builder);
  guint32 traits = (source->external_compiler ? UNIT_EXTERNAL_COMPILER : 0) |
                   (source->details->bare_metal ? UNIT_BARE_METAL : 0) |
                   (source->function_sections ? UNIT_FUNCTION_SECTIONS : 0) |
                   (source->data_sections ? UNIT_DATA_SECTIONS : 0);
  return g_variant_ref_sink(g_variant_new(UNIT_FORMAT, name, user_flags, clang_flags,
                                          excluded_functions, traits, source->details->gcc_version,
                                          protocol_bytes(bitcode)));
}

GBytes *lto_unit_embed(GBytes *object, const Source *source, const char *name, GBytes *bitcode,
                       GError **error) {
  ElfView elf;
  if (!elf_read(&elf, object, error)) return nullptr;
  g_autoptr(GVariant) unit = describe_source(source, name, bitcode, error);
  if (!unit) return nullptr;
  gsize size = g_bytes_get_size(object);
  UnitHeader header = {size, hash_object(elf.data, size),
                       XXH3_64bits(g_variant_get_data(unit), g_variant_get_size(unit))};
  GByteArray *array = g_byte_array_append(g_byte_array_new(), (guint8 *)&header, sizeof header);
  g_byte_array_append(array, g_variant_get_data(unit), g_variant_get_size(unit));
  g_autoptr(GBytes) contents = g_byte_array_free_to_bytes(array);
  return object_with_excluded_section(object, SECTION_NAME, contents, error);
}

static GVariant *read_unit(const ElfView *elf, const Elf32_Shdr *section) {
  UnitHeader header;
  if (!elf_has_contents(section) || section->sh_size < sizeof header) return nullptr;
  memcpy(&header, elf->data + section->sh_offset, sizeof header);
  const guint8 *data = elf->data + section->sh_offset + sizeof header;
  gsize size = section->sh_size - sizeof header;
  if (header.object_size != section->sh_offset || header.object_size < sizeof(Elf32_Ehdr) ||
      header.object_hash != hash_object(elf->data, header.object_size) ||
      header.unit_hash != XXH3_64bits(data, size))
    return nullptr;
  g_autoptr(GBytes) aligned = g_bytes_new(data, size);
  return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(UNIT_TYPE), aligned, false));
}

static Source *restore_source(GVariant *unit, const char *directory) {
  g_autofree char *name = nullptr;
  g_auto(GStrv) user_flags = nullptr;
  g_auto(GStrv) clang_flags = nullptr;
  g_auto(GStrv) excluded_functions = nullptr;
  g_autoptr(GVariant) bitcode = nullptr;
  guint32 traits = 0, gcc_version = 0;
  g_variant_get(unit, UNIT_FORMAT, &name, &user_flags, &clang_flags, &excluded_functions, &traits,
                &gcc_version, &bitcode);
  g_autoptr(Command) command =
      command_new(nullptr, (const char *const *)user_flags, directory, nullptr);
  if (!command) return nullptr;
  Source *source = source_new(command, name, nullptr);
  source->name = g_steal_pointer(&name);
  g_strfreev(source->flags);
  source->flags = g_steal_pointer(&clang_flags);
  for (char **function = excluded_functions; *function; function++)
    g_ptr_array_add(source->excluded_functions, g_strdup(*function));
  source->external_compiler = traits & UNIT_EXTERNAL_COMPILER;
  source->function_sections = traits & UNIT_FUNCTION_SECTIONS;
  source->data_sections = traits & UNIT_DATA_SECTIONS;
  SourceDetails *details = source->details;
  details->is_c = true;
  details->bare_metal = traits & UNIT_BARE_METAL;
  details->gcc_version = gcc_version;
  details->bitcode = g_bytes_new(g_variant_get_data(bitcode), g_variant_get_size(bitcode));
  return source;
}

Source *lto_unit_read(GBytes *object, const char *directory, bool *is_stale) {
  ElfView elf = elf_view(object);
  const Elf32_Shdr *section = elf_find_section(&elf, SECTION_NAME);
  g_autoptr(GVariant) unit = section ? read_unit(&elf, section) : nullptr;
  *is_stale = section && !unit;
  Source *source = unit ? restore_source(unit, directory) : nullptr;
  if (source) source->details->user_object = g_bytes_ref(object);
  return source;
}
