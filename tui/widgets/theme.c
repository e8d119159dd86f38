/* A theme is read over the default one. It names colours of the 256-colour palette, which are
 * reduced by hue for a terminal that has fewer. */
#include "tui/widgets/theme.h"
#include "engine/recipe/catalog.h"

#include "engine/base/error.h"
#include "engine/base/ini.h"
#include "engine/base/paths.h"
#include "engine/base/text.h"
#include "engine/recipe/sequence.h"

#include <string.h>

enum { THEME_BYTES_MAX = 1 << 20, BLACK = 0, WHITE = 7, BRIGHT = 8 };

const MeaningInfo meaning_table[STYLE_COUNT] = {
    [STYLE_TEXT] = {"text", "Plain text; the others inherit its colours"},
    [STYLE_DIM] = {"dim", "Labels, hints and dormant phases"},
    [STYLE_TITLE] = {"title", "Titles and main figures"},
    [STYLE_BORDER] = {"border", "Boxes and axes"},
    [STYLE_FOCUS] = {"focus", "The box that has the keys, and scroll bars"},
    [STYLE_HEADING] = {"heading", "Column headings"},
    [STYLE_SELECTION] = {"selection", "The selected row or cell"},
    [STYLE_TAB] = {"tab", "The current view's tab"},
    [STYLE_KEY] = {"key", "Keys in the footer, menus and help"},
    [STYLE_BETTER] = {"better", "A figure that has improved"},
    [STYLE_WORSE] = {"worse", "A figure that has got worse"},
    [STYLE_WARNING] = {"warning", "Warnings, and a paused search"},
    [STYLE_ERROR] = {"error", "Errors and failed candidates"},
    [STYLE_CURVE] = {"curve", "The gain, the fitness and the front"},
    [STYLE_BASELINE] = {"stock", "Baselines, and an overlaid curve"},
    [STYLE_PIN] = {"pin", "Pins and other marks of steering"},
    [STYLE_METER] = {"meter", "Progress and redundancy bars"},
    [STYLE_ADDED] = {"added", "Added lines of a diff"},
    [STYLE_REMOVED] = {"removed", "Removed lines of a diff"},
    [STYLE_SCALAR] = {"scalar", "Scalar phases"},
    [STYLE_MEMORY] = {"memory", "Memory phases"},
    [STYLE_CONTROL] = {"control", "Control-flow phases"},
    [STYLE_LOOP] = {"loop", "Loop phases"},
    [STYLE_UNROLL] = {"unroll", "Unrolling phases"},
    [STYLE_VECTOR] = {"vector", "Vectorizing phases"},
    [STYLE_SIZE] = {"size", "Phases that set a size attribute"},
};

guint theme_rgb(int colour) {
  static const guint basic[] = {0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
                                0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
                                0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
  static const guint levels[] = {0, 95, 135, 175, 215, 255};
  if (colour < 16) return basic[colour];
  if (colour >= 232) return (8 + 10 * (colour - 232)) * 0x010101;
  colour -= 16;
  return levels[colour / 36] << 16 | levels[colour / 6 % 6] << 8 | levels[colour % 6];
}

/* 0 is red, 1 green and 2 blue, as in the bits of the first eight colours' numbers. */
static int channel(guint rgb, int which) { return (int)(rgb >> (16 - 8 * which) & 0xff); }

/* The first sixteen are left out, because users redefine them. */
static int nearest_colour(guint rgb) {
  int nearest = 0, least = G_MAXINT;
  for (int colour = 16; colour < 256; colour++) {
    int distance = 0;
    for (int i = 0; i < 3; i++) {
      int difference = channel(rgb, i) - channel(theme_rgb(colour), i);
      distance += difference * difference;
    }
    if (distance < least) nearest = colour;
    least = MIN(least, distance);
  }
  return nearest;
}

/* The nearest colour would turn most middle tones grey. This keeps the hue. */
static int basic_colour(int colour) {
  guint rgb = theme_rgb(colour);
  int red = channel(rgb, 0), green = channel(rgb, 1), blue = channel(rgb, 2);
  int high = MAX(red, MAX(green, blue)), low = MIN(red, MIN(green, blue));
  if (high - low <= 48)
    return high < 80 ? BLACK : high < 140 ? BLACK + BRIGHT : high < 235 ? WHITE : WHITE + BRIGHT;
  int threshold = low + (high - low) * 2 / 3;
  return (red > threshold) | (green > threshold) << 1 | (blue > threshold) << 2;
}

static int reduce(int colour, int colours) {
  if (colours < 8) return COLOUR_DEFAULT;
  if (colour >= colours && colour >= 16) colour = basic_colour(colour);
  return colour >= colours ? colour - BRIGHT : colour;
}

static Look reduced_look(const Theme *theme, Meaning meaning, int colours) {
  Look look = theme->looks[meaning], text = theme->looks[STYLE_TEXT];
  if (look.foreground == COLOUR_DEFAULT) look.foreground = text.foreground;
  if (look.background == COLOUR_DEFAULT) look.background = text.background;
  return (Look){reduce(look.foreground, colours), reduce(look.background, colours), look.flags};
}

/* What stood out by a background that is lost is reversed instead. Text that would vanish into
 * its background takes the plain colour; the terminal's own background may be black. */
Look theme_look(const Theme *theme, Meaning meaning, int colours) {
  Look look = reduced_look(theme, meaning, colours);
  Look text = reduced_look(theme, STYLE_TEXT, colours);
  int background = theme->looks[meaning].background;
  bool own = background != COLOUR_DEFAULT && background != theme->looks[STYLE_TEXT].background;
  if (own && (look.background == text.background || look.background == look.foreground))
    return (Look){text.foreground, text.background, look.flags | LOOK_REVERSE};
  if (look.foreground != theme->looks[meaning].foreground &&
      look.foreground == MAX(look.background, BLACK))
    return (Look){text.foreground, look.background, look.flags | LOOK_DIM};
  return look;
}

static int find_name(const char *word, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (g_str_equal(word, names[i])) return i;
  return -1;
}

static bool parse_colour(const char *word, int *colour, GError **error) {
  static const char *const names[] = {"default", "black",   "red",  "green", "yellow",
                                      "blue",    "magenta", "cyan", "white", nullptr};
  bool bright = g_str_has_prefix(word, "bright-");
  int named = find_name(bright ? word + strlen("bright-") : word, names);
  guint64 number;
  if (named >= bright)
    *colour = named - 1 + (bright ? BRIGHT : 0);
  else if (g_ascii_string_to_unsigned(word, 10, 0, 255, &number, nullptr))
    *colour = (int)number;
  else if (*word == '#' && strlen(word) == strlen("#rrggbb") &&
           g_ascii_string_to_unsigned(word + 1, 16, 0, 0xffffff, &number, nullptr))
    *colour = nearest_colour(number);
  else
    return error_set(error, ERROR_USAGE,
                     "'%s' is no colour (a name, 0 to 255 or #rrggbb), nor bold, dim, underline "
                     "or reverse",
                     word);
  return true;
}

static bool parse_look(char *text, Look *look, GError **error) {
  static const char *const flags[] = {"bold", "dim", "underline", "reverse", nullptr};
  *look = (Look){COLOUR_DEFAULT, COLOUR_DEFAULT, 0};
  int *next = &look->foreground;
  char *rest = nullptr;
  for (char *word = strtok_r(text, " \t,\"", &rest); word;
       word = strtok_r(nullptr, " \t,\"", &rest)) {
    int flag = find_name(word, flags);
    if (*word == ';' || g_str_equal(word, "#")) break;
    if (flag >= 0)
      look->flags |= LOOK_BOLD << flag;
    else if (g_str_equal(word, "on"))
      next = &look->background;
    else if (!next)
      return error_set(error, ERROR_USAGE, "'%s' is one colour too many; write red on white", word);
    else if (!parse_colour(word, g_steal_pointer(&next), error))
      return false;
  }
  return next != &look->background || error_set(error, ERROR_USAGE, "no colour after 'on'");
}

/* Sections only group the keys. */
static bool apply_entry(const IniEntry *entry, void *data, GError **error) {
  if (!entry->key) return true;
  if (!entry->value) return error_set(error, ERROR_USAGE, "expected KEY = COLOUR");
  g_autofree char *key = g_ascii_strdown(entry->key, -1);
  g_autofree char *value = g_ascii_strdown(entry->value, -1);
  const char *names[STYLE_COUNT + 1] = {0};
  for (int i = 0; i < STYLE_COUNT; i++) names[i] = meaning_table[i].name;
  int meaning = find_name(key, names);
  if (meaning < 0)
    return error_set(error, ERROR_USAGE, "unknown key '%s'; did you mean '%s'?", key,
                     text_nearest(key, names));
  return parse_look(value, &((Theme *)data)->looks[meaning], error);
}

static char *theme_directory(bool users) {
  return users ? g_build_filename(g_get_user_config_dir(), "phaseview", "themes", nullptr)
               : paths_data("themes");
}

static char *theme_path(bool users, const char *name) {
  g_autofree char *directory = theme_directory(users);
  return g_strdup_printf("%s/%s.ini", directory, name);
}

static char *find_theme(const char *name, GError **error) {
  if (strchr(name, '/') || g_str_has_suffix(name, ".ini")) return g_strdup(name);
  for (int users = true; users >= false; users--) {
    g_autofree char *path = theme_path(users, name);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return g_steal_pointer(&path);
  }
  g_auto(GStrv) names = theme_names();
  g_autofree char *list = g_strjoinv(", ", names);
  error_set(error, ERROR_USAGE, "unknown theme '%s'; the themes are %s", name, list);
  return nullptr;
}

bool theme_load(Theme *theme, const char *name, GError **error) {
  g_autofree char *base = theme_path(false, "default"), *path = find_theme(name, error);
  *theme = (Theme){0};
  return path && ini_read(base, THEME_BYTES_MAX, apply_entry, theme, error) &&
         ini_read(path, THEME_BYTES_MAX, apply_entry, theme, error);
}

static int compare_names(const void *a, const void *b) {
  const char *first = *(const char *const *)a, *second = *(const char *const *)b;
  int order = g_str_equal(second, "default") - g_str_equal(first, "default");
  return order ? order : strcmp(first, second);
}

GStrv theme_names(void) {
  GPtrArray *names = g_ptr_array_new();
  for (int users = false; users <= true; users++) {
    g_autofree char *path = theme_directory(users);
    g_autoptr(GDir) directory = g_dir_open(path, 0, nullptr);
    for (const char *file; directory && (file = g_dir_read_name(directory));) {
      if (!g_str_has_suffix(file, ".ini")) continue;
      g_autofree char *name = g_strndup(file, strlen(file) - strlen(".ini"));
      if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, nullptr))
        g_ptr_array_add(names, g_steal_pointer(&name));
    }
  }
  g_ptr_array_sort(names, compare_names);
  g_ptr_array_add(names, nullptr);
  return (GStrv)g_ptr_array_free(names, false);
}

Style theme_phase_style(Compiler compiler, const char *phase) {
  int index = catalog_find_phase(compiler, phase, nullptr);
  for (Style style = STYLE_SCALAR; index >= 0 && style < STYLE_COUNT; style++)
    if (g_str_equal(meaning_table[style].name, catalog_get(compiler)->phases[index].family))
      return style;
  return STYLE_TEXT;
}
