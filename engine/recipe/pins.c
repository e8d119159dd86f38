/* A pin is refused if any function could fall under both it and a pin that it contradicts. So the
 * pins that hold for one function can always be obeyed together, and enforcing never fails. */
#include "engine/recipe/pins.h"

#include "engine/base/error.h"

#include <string.h>

typedef enum { PIN_REQUIRE, PIN_HOLD, PIN_FORBID, PIN_FREEZE } PinKind;

typedef struct {
  char *spec;            /* canonical */
  char *file, *function; /* NULL: any */
  PinKind kind;
  guint phase;
  guint position;  /* from 0 */
  Sequence frozen; /* has the compiler for every kind of pin */
} Pin;

struct Pins {
  Compiler compiler;
  GPtrArray *list;
};

static void pin_free(Pin *pin) {
  g_free(pin->spec);
  g_free(pin->file);
  g_free(pin->function);
  g_free(pin);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pin, pin_free)

static bool parse_frozen(Pin *pin, char *text, GError **error) {
  char *options = strchr(text, '/');
  if (options) *options++ = '\0';
  pin->kind = PIN_FREEZE;
  return sequence_parse_phases(&pin->frozen, text, error) &&
         (!options || sequence_parse_options(&pin->frozen, options, error));
}

static bool parse_rule(Pin *pin, char *rule, GError **error) {
  if (*rule == '=') return parse_frozen(pin, rule + 1, error);
  char *at = strchr(rule, '@');
  if (*rule == '!') {
    if (at) return error_set(error, ERROR_USAGE, "a phase is forbidden at every position or none");
    pin->kind = PIN_FORBID;
    rule++;
  } else if (at) {
    guint64 position;
    *at = '\0';
    if (!g_ascii_string_to_unsigned(g_strstrip(at + 1), 10, 1, SEQUENCE_MAX, &position, nullptr))
      return error_set(error, ERROR_USAGE, "a position is a number from 1 to %d", SEQUENCE_MAX);
    pin->kind = PIN_HOLD;
    pin->position = position - 1;
  }
  if (!*g_strstrip(rule))
    return error_set(error, ERROR_USAGE, "no phase; write licm, licm@3, !licm or =sroa,licm");
  int phase = catalog_find_phase(pin->frozen.compiler, rule, error);
  pin->phase = phase;
  return phase >= 0;
}

static bool names_a_file(const char *scope) {
  return g_str_has_suffix(scope, ".c") || g_str_has_suffix(scope, ".i");
}

/* Cuts the text at its last colon before `end` and returns what follows, or NULL if it has none. */
static char *cut_last_part(char *text, const char *end) {
  char *colon = memrchr(text, ':', end - text);
  if (!colon) return nullptr;
  *colon = '\0';
  g_strchomp(text);
  return g_strstrip(colon + 1);
}

static void parse_scope(Pin *pin, char *scope) {
  const char *file = scope, *function = "";
  if (!names_a_file(scope) && !(function = cut_last_part(scope, strchr(scope, 0)))) {
    function = scope;
    file = "";
  }
  if (g_str_has_prefix(file, "./")) file += 2;
  if (*file) pin->file = g_strdup(file);
  if (*function) pin->function = g_strdup(function);
}

static const char *get_phase_name(const Pin *pin) {
  return catalog_get(pin->frozen.compiler)->phases[pin->phase].name;
}

static char *spell(const Pin *pin) {
  GString *spec = g_string_new(nullptr);
  if (pin->file) g_string_append_printf(spec, "%s:", pin->file);
  if (pin->function) g_string_append_printf(spec, "%s:", pin->function);
  if (pin->kind == PIN_FREEZE) {
    g_autofree char *phases = g_strdelimit(sequence_phases_text(&pin->frozen), " ", ',');
    g_autofree char *options = g_strdelimit(sequence_options_text(&pin->frozen), " ", ',');
    g_string_append_printf(spec, "=%s%s%s", phases, *options ? "/" : "", options);
  } else {
    g_string_append_printf(spec, "%s%s", pin->kind == PIN_FORBID ? "!" : "", get_phase_name(pin));
    if (pin->kind == PIN_HOLD) g_string_append_printf(spec, "@%u", pin->position + 1);
  }
  return g_string_free(spec, false);
}

/* Where a frozen sequence begins, else the end. The names of its loops may hold colons. */
static const char *find_frozen(const char *text) {
  for (const char *at = text;; at++) {
    at += strspn(at, " \t");
    if (*at == '=' || !*(at = strchrnul(at, ':'))) return at;
  }
}

static Pin *pin_parse(Compiler compiler, const char *spec, GError **error) {
  g_autoptr(Pin) pin = g_new0(Pin, 1);
  pin->frozen.compiler = compiler;
  g_autofree char *text = g_strstrip(g_strdup(spec));
  char *rule = cut_last_part(text, find_frozen(text));
  if (rule) parse_scope(pin, text);
  if (!parse_rule(pin, rule ? rule : text, error)) {
    g_prefix_error(error, "pin '%s': ", spec);
    return nullptr;
  }
  pin->spec = spell(pin);
  return g_steal_pointer(&pin);
}

bool pin_forbids_foreign_phase(Compiler compiler, const char *spec) {
  bool is_foreign = false;
  for (Compiler other = 0; other < COMPILER_COUNT; other++) {
    g_autoptr(Pin) pin = pin_parse(other, spec, nullptr);
    if (pin && other == compiler) return false;
    is_foreign |= pin && pin->kind == PIN_FORBID;
  }
  return is_foreign;
}

/* A pin may leave out a file's leading directories. */
static bool path_ends_in(const char *path, const char *end) {
  if (!g_str_has_suffix(path, end)) return false;
  gsize start = strlen(path) - strlen(end);
  return start == 0 || path[start - 1] == '/';
}

/* A clone, or a static under LTO, has a suffix behind a dot. */
static bool names_function(const char *name, const char *function) {
  return g_str_has_prefix(function, name) && strchr(".", function[strlen(name)]);
}

static bool pin_covers(const Pin *pin, const char *file, const char *function) {
  return (!pin->file || path_ends_in(file, pin->file)) &&
         (!pin->function || names_function(pin->function, function));
}

static bool scopes_overlap(const Pin *a, const Pin *b) {
  return (!a->file || !b->file || path_ends_in(a->file, b->file) ||
          path_ends_in(b->file, a->file)) &&
         (!a->function || !b->function || g_str_equal(a->function, b->function));
}

static bool contains(const Sequence *sequence, guint phase) {
  return memchr(sequence->phases, (int)phase, sequence->length) != nullptr;
}

static bool obeys(const Sequence *sequence, const Pin *pin) {
  if (pin->kind == PIN_FREEZE) return memcmp(sequence, &pin->frozen, sizeof *sequence) == 0;
  if (pin->kind == PIN_HOLD)
    return pin->position < sequence->length && sequence->phases[pin->position] == pin->phase;
  return contains(sequence, pin->phase) == (pin->kind == PIN_REQUIRE);
}

static bool rules_contradict(const Pin *a, const Pin *b) {
  if (a->kind == PIN_FREEZE) return !obeys(&a->frozen, b);
  if (b->kind == PIN_FREEZE) return !obeys(&b->frozen, a);
  if (a->phase == b->phase) return (a->kind == PIN_FORBID) != (b->kind == PIN_FORBID);
  return a->kind == PIN_HOLD && b->kind == PIN_HOLD && a->position == b->position;
}

static bool needs_a_place(const Pin *pin) {
  return pin->kind == PIN_REQUIRE || pin->kind == PIN_HOLD;
}

static bool check_against_others(const Pins *pins, const Pin *pin, GError **error) {
  guint places = 0;
  for (guint i = 0; i < pins->list->len; i++) {
    const Pin *other = pins->list->pdata[i];
    if (!scopes_overlap(pin, other)) continue;
    if (rules_contradict(pin, other))
      return error_set(error, ERROR_USAGE,
                       "pin '%s' contradicts pin '%s'; remove one or narrow their scopes",
                       pin->spec, other->spec);
    places += needs_a_place(other);
  }
  if (needs_a_place(pin) && places >= SEQUENCE_MAX)
    return error_set(error, ERROR_USAGE, "pin '%s': no more than %d phases can be pinned at once",
                     pin->spec, SEQUENCE_MAX);
  return true;
}

static int find(const Pins *pins, const Pin *pin) {
  for (guint i = 0; i < pins->list->len; i++)
    if (g_str_equal(((const Pin *)pins->list->pdata[i])->spec, pin->spec)) return (int)i;
  return -1;
}

bool pins_add(Pins *pins, const char *spec, GError **error) {
  g_autoptr(Pin) pin = pin_parse(pins->compiler, spec, error);
  if (!pin) return false;
  if (find(pins, pin) >= 0) return true;
  if (!check_against_others(pins, pin, error)) return false;
  g_ptr_array_add(pins->list, g_steal_pointer(&pin));
  return true;
}

bool pins_remove(Pins *pins, const char *spec, GError **error) {
  g_autoptr(Pin) pin = pin_parse(pins->compiler, spec, error);
  if (!pin) return false;
  int index = find(pins, pin);
  if (index < 0) return error_set(error, ERROR_USAGE, "there is no pin '%s'", pin->spec);
  g_ptr_array_remove_index(pins->list, index);
  return true;
}

/* --forbid takes a phase, with or without a scope in front. */
static bool add_forbidden(Pins *pins, const char *text, GError **error) {
  const char *colon = strrchr(text, ':');
  const char *phase = colon ? colon + 1 : text;
  g_autofree char *spec = g_strdup_printf("%.*s!%s", (int)(phase - text), text, phase);
  return pins_add(pins, spec, error);
}

Pins *pins_new(const Settings *settings, Compiler compiler, GError **error) {
  g_autoptr(Pins) pins = g_new(Pins, 1);
  pins->compiler = compiler;
  pins->list = g_ptr_array_new_with_free_func((GDestroyNotify)pin_free);
  for (guint i = 0; i < settings->pins->len; i++)
    if (!pins_add(pins, settings->pins->pdata[i], error)) return nullptr;
  for (guint i = 0; i < settings->forbidden->len; i++)
    if (!add_forbidden(pins, settings->forbidden->pdata[i], error)) return nullptr;
  return g_steal_pointer(&pins);
}

void pins_free(Pins *pins) {
  if (!pins) return;
  g_ptr_array_unref(pins->list);
  g_free(pins);
}

char *pins_format_frozen(const char *file, const char *function, const Sequence *sequence) {
  return spell(&(Pin){
      .file = (char *)file, .function = (char *)function, .kind = PIN_FREEZE, .frozen = *sequence});
}

char *pins_find_frozen(const Pins *pins, const char *file, const char *function) {
  for (guint i = 0; i < pins->list->len; i++) {
    const Pin *pin = pins->list->pdata[i];
    if (pin->kind == PIN_FREEZE && pin->function && pin_covers(pin, file, function))
      return g_strdup(pin->spec);
  }
  return nullptr;
}

GStrv pins_list(const Pins *pins) {
  GStrv specs = g_new0(char *, pins->list->len + 1);
  for (guint i = 0; i < pins->list->len; i++)
    specs[i] = g_strdup(((const Pin *)pins->list->pdata[i])->spec);
  return specs;
}

static char *explain_rule(const Pin *pin) {
  const char *phase = get_phase_name(pin);
  if (pin->kind == PIN_REQUIRE) return g_strdup_printf("%s is required", phase);
  if (pin->kind == PIN_FORBID) return g_strdup_printf("%s is forbidden", phase);
  if (pin->kind == PIN_HOLD) return g_strdup_printf("%s is held at %u", phase, pin->position + 1);
  return g_strdup_printf("frozen, %u phases", (guint)pin->frozen.length);
}

bool pins_explain(Compiler compiler, const char *spec, char **scope, char **rule) {
  g_autoptr(Pin) pin = pin_parse(compiler, spec, nullptr);
  if (!pin) return false;
  if (pin->file && pin->function)
    *scope = g_strdup_printf("%s in %s", pin->function, pin->file);
  else
    *scope = g_strdup(pin->file ? pin->file : pin->function ? pin->function : "the whole program");
  *rule = explain_rule(pin);
  return true;
}

bool pins_cover(const Pins *pins, const char *file, const char *function) {
  for (guint i = 0; i < pins->list->len; i++)
    if (pin_covers(pins->list->pdata[i], file, function)) return true;
  return false;
}

const char *pins_unmatched(const Pins *pins, const char *const *files, const char *const *functions,
                           guint count) {
  for (guint i = 0; i < pins->list->len; i++) {
    const Pin *pin = pins->list->pdata[i];
    guint next = 0;
    while (next < count && !pin_covers(pin, files[next], functions[next])) next++;
    if (next == count) return pin->spec;
  }
  return nullptr;
}

/* What the pins of one function ask, by phase and by position. */
typedef struct {
  bool forbidden[G_MAXUINT8 + 1], required[G_MAXUINT8 + 1];
  const Pin *held[SEQUENCE_MAX];
  guint held_length; /* up to the last held position */
} Demands;

static void demand(Demands *demands, const Pin *pin) {
  if (pin->kind == PIN_FORBID) demands->forbidden[pin->phase] = true;
  if (pin->kind == PIN_REQUIRE) demands->required[pin->phase] = true;
  if (pin->kind != PIN_HOLD) return;
  demands->held[pin->position] = pin;
  demands->held_length = MAX(demands->held_length, pin->position + 1);
}

/* Breeding shifts a held phase by a place or two. It is then moved back and not added again, or
 * the sequence would grow with every generation. */
static void mark_held(const Demands *demands, const Sequence *sequence, bool *marked) {
  static const int shifts[] = {0, 1, -1, 2, -2};
  bool found[SEQUENCE_MAX] = {0};
  for (guint s = 0; s < G_N_ELEMENTS(shifts); s++)
    for (guint position = 0; position < demands->held_length; position++) {
      guint at = position + shifts[s];
      if (!demands->held[position] || found[position] || at >= sequence->length || marked[at])
        continue;
      found[position] = marked[at] = sequence->phases[at] == demands->held[position]->phase;
    }
}

/* Fills the gap before a held position with a phase that does next to nothing. */
static guint find_filler(const Demands *demands, Compiler compiler) {
  int dce = catalog_find_phase(compiler, catalog_get(compiler)->filler_phase, nullptr);
  if (dce >= 0 && !demands->forbidden[dce]) return dce;
  return demands->held[demands->held_length - 1]->phase;
}

/* The held phases in their places, and the other allowed ones in order around them. */
static void place_held(const Demands *demands, Sequence *sequence) {
  Sequence old = *sequence;
  bool marked[SEQUENCE_MAX] = {0};
  mark_held(demands, &old, marked);
  memset(sequence->phases, 0, sizeof sequence->phases);
  sequence->length = 0;
  for (guint next = 0, position = 0; position < SEQUENCE_MAX; position++) {
    while (next < old.length && (marked[next] || demands->forbidden[old.phases[next]])) next++;
    if (demands->held[position])
      sequence_insert(sequence, position, demands->held[position]->phase);
    else if (next < old.length)
      sequence_insert(sequence, position, old.phases[next++]);
    else if (position < demands->held_length)
      sequence_insert(sequence, position, find_filler(demands, sequence->compiler));
    else
      break;
  }
}

/* In a full sequence, the phase takes the last place that no pin needs. */
static void place_required(const Demands *demands, Sequence *sequence, guint phase) {
  if (sequence_insert(sequence, sequence->length, phase)) return;
  for (guint position = SEQUENCE_MAX; position-- > 0;) {
    guint8 old = sequence->phases[position];
    if (demands->held[position]) continue;
    sequence->phases[position] = phase;
    if (!demands->required[old] || contains(sequence, old)) return;
    sequence->phases[position] = old;
  }
}

bool pins_enforce(const Pins *pins, const char *file, const char *function, Sequence *sequence) {
  Demands demands = {0};
  bool obeyed = true;
  for (guint i = 0; i < pins->list->len; i++) {
    const Pin *pin = pins->list->pdata[i];
    if (!pin_covers(pin, file, function)) continue;
    obeyed = obeyed && obeys(sequence, pin);
    demand(&demands, pin);
    if (pin->kind != PIN_FREEZE) continue;
    *sequence = pin->frozen;
    return !obeyed;
  }
  if (obeyed) return false;
  place_held(&demands, sequence);
  for (guint phase = 0; phase < catalog_get(pins->compiler)->phase_count; phase++)
    if (demands.required[phase] && !contains(sequence, phase))
      place_required(&demands, sequence, phase);
  return true;
}
