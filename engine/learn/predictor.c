/* The file holds one JSON object to a line: a header, then each program followed by its samples.
 * It names changes and holds numbers, and nothing in it becomes a command or a path. */
#include "engine/learn/predictor.h"

#include "engine/base/each.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/json.h"
#include "engine/recipe/catalog.h"

enum { FILE_BYTES_MAX = 256 << 20, PROGRAMS_MAX = 5000, ENTRIES_MAX = 20000 };

/* Figures are stored as whole numbers, in these parts of 1. */
static const double RATIO_PARTS = 10000;
static const double NUMBER_MAX = 1e9;

static void sampled_free(Sampled *sample) {
  g_free(sample->cycles);
  g_free(sample);
}

static void trained_free(Trained *program) {
  g_free(program->id);
  g_free(program->name);
  g_free(program->cpu);
  g_array_unref(program->pairs);
  g_ptr_array_unref(program->samples);
  g_free(program);
}

Predictor *predictor_new(Compiler compiler) {
  return g_memdup2(&(Predictor){space_get(compiler), OWNING_ARRAY(trained_free)},
                   sizeof(Predictor));
}

void predictor_free(Predictor *predictor) {
  if (predictor) g_ptr_array_unref(predictor->programs);
  g_free(predictor);
}

bool predictor_check_compiler(const Predictor *predictor, Compiler compiler, GError **error) {
  const Catalog *trained = catalog_get(predictor->space->compiler);
  return predictor->space->compiler == compiler ||
         error_set(error, ERROR_USAGE, "the model is for %s, not %s; give --compiler %s",
                   trained->title, catalog_get(compiler)->title, trained->name);
}

Trained *predictor_find(const Predictor *predictor, const char *id) {
  FOR_EACH (Trained, program, predictor->programs) {
    if (g_str_equal(program->id, id)) return program;
  }
  return nullptr;
}

Sampled *trained_sample(const Trained *program, guint number) {
  FOR_EACH (Sampled, sample, program->samples) {
    if (sample->number == number) return sample;
  }
  return nullptr;
}

Trained *predictor_add(Predictor *predictor, const char *id, const char *name, const char *cpu) {
  Trained *program = g_new(Trained, 1);
  *program = (Trained){.id = g_strdup(id),
                       .name = g_utf8_make_valid(name, -1),
                       .cpu = g_utf8_make_valid(cpu, -1),
                       .pairs = g_array_new(false, true, sizeof(PairFeatures)),
                       .samples = OWNING_ARRAY(sampled_free)};
  g_ptr_array_add(predictor->programs, program);
  return program;
}

Sampled *trained_add_sample(Trained *program, guint number) {
  Sampled *sample = g_new(Sampled, 1);
  *sample = (Sampled){.number = number, .cycles = g_new0(double, program->pairs->len)};
  g_ptr_array_add(program->samples, sample);
  return sample;
}

double sampled_score(const Sampled *sample, guint configuration, double weight) {
  if (sample->bytes <= 0 || sample->cycles[configuration] <= 0) return INFINITY;
  return (weight * log(sample->bytes)) + ((1 - weight) * log(sample->cycles[configuration]));
}

/* With `parts` of 0, the numbers stay as they are, and NAN is null. */
static json_t *numbers_new(const double *values, guint count, double parts) {
  json_t *array = json_array();
  for (guint i = 0; i < count; i++)
    json_array_append_new(array, isnan(values[i]) ? json_null()
                                 : parts          ? json_integer(llround(values[i] * parts))
                                                  : json_real(values[i]));
  return array;
}

static void append_line(GString *text, json_t *line) {
  char *dumped = json_dumps(line, JSON_COMPACT | JSON_REAL_PRECISION(4));
  g_string_append_printf(text, "%s\n", dumped);
  free(dumped);
  json_decref(line);
}

static void append_program(GString *text, const Space *space, const Trained *program) {
  json_t *pairs = json_array();
  FOR_ELEMENTS (PairFeatures, pair, program->pairs) {
    json_array_append_new(pairs, numbers_new(pair->values, PAIR_FEATURES, 0));
  }
  append_line(text, json_pack("{ss ss ss so}", "program", program->name, "id", program->id, "cpu",
                              program->cpu, "pairs", pairs));
  FOR_EACH (Sampled, sample, program->samples) {
    g_autofree char *changes = tuning_text(space, &sample->tuning);
    append_line(text, json_pack("{si ss sI so}", "sample", sample->number, "changes", changes,
                                "bytes", (json_int_t)llround(sample->bytes * RATIO_PARTS), "cycles",
                                numbers_new(sample->cycles, program->pairs->len, RATIO_PARTS)));
  }
}

bool predictor_save(const Predictor *predictor, const char *path, GError **error) {
  GString *text = g_string_new(nullptr);
  append_line(text, json_pack("{si ss}", PREDICTOR_MAGIC, PREDICTOR_FORMAT, "compiler",
                              catalog_get(predictor->space->compiler)->name));
  FOR_EACH (Trained, program, predictor->programs) {
    append_program(text, predictor->space, program);
  }
  g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
  return file_write(path, bytes, 0666, error);
}

typedef struct {
  Predictor *predictor;
  Trained *program;
  bool has_header;
} Reading;

static bool read_numbers(const json_t *array, double *values, guint count, double parts,
                         GError **error) {
  bool sound = json_array_size(array) == count;
  for (guint i = 0; sound && i < count; i++) {
    const json_t *value = json_array_get(array, i);
    values[i] = json_is_null(value) ? NAN : json_number_value(value) / fmax(parts, 1);
    sound = json_is_null(value) ? !parts : json_is_number(value) && fabs(values[i]) < NUMBER_MAX;
  }
  return sound || error_set(error, ERROR_FAILED, "expected a list of %u numbers", count);
}

static bool read_header(Reading *reading, const json_t *line, GError **error) {
  if (json_integer_at(line, PREDICTOR_MAGIC) != PREDICTOR_FORMAT)
    return error_set(error, ERROR_FAILED,
                     "the model has format %" G_GINT64_FORMAT ", and this phaseview reads %d; "
                     "train it again",
                     json_integer_at(line, PREDICTOR_MAGIC), PREDICTOR_FORMAT);
  int compiler = json_object_get(line, "compiler")
                     ? catalog_find_compiler(json_text_at(line, "compiler"), error)
                     : (int)COMPILER_LLVM;
  if (compiler < 0) return false;
  if (reading->has_header && reading->predictor->space != space_get(compiler))
    return error_set(error, ERROR_FAILED, "the joined models are for different compilers");
  reading->predictor->space = space_get(compiler);
  reading->has_header = true;
  return true;
}

static bool read_program(Reading *reading, const json_t *line, GError **error) {
  const json_t *pairs = json_object_get(line, "pairs");
  if ((reading->program = predictor_find(reading->predictor, json_text_at(line, "id"))))
    return true;
  if (reading->predictor->programs->len == PROGRAMS_MAX)
    return error_set(error, ERROR_FAILED, "a model holds at most %d programs", PROGRAMS_MAX);
  if (json_array_size(pairs) < 1 || json_array_size(pairs) > MACHINE_CPUS_MAX)
    return error_set(error, ERROR_FAILED, "expected 1 to %d pairs", MACHINE_CPUS_MAX);
  reading->program = predictor_add(reading->predictor, json_text_at(line, "id"),
                                   json_text_at(line, "program"), json_text_at(line, "cpu"));
  GArray *read = g_array_set_size(reading->program->pairs, json_array_size(pairs));
  for (guint i = 0; i < read->len; i++)
    if (!read_numbers(json_array_get(pairs, i), g_array_index(read, PairFeatures, i).values,
                      PAIR_FEATURES, 0, error))
      return false;
  return true;
}

static bool read_sample(const Reading *reading, const json_t *line, GError **error) {
  Trained *program = reading->program;
  if (trained_sample(program, json_integer_at(line, "sample"))) return true;
  Sampled *sample = trained_add_sample(program, json_integer_at(line, "sample"));
  sample->tuning = tuning_parse(reading->predictor->space, json_text_at(line, "changes"));
  sample->bytes = (double)json_integer_at(line, "bytes") / RATIO_PARTS;
  return read_numbers(json_object_get(line, "cycles"), sample->cycles, program->pairs->len,
                      RATIO_PARTS, error);
}

static bool read_line(Reading *reading, const char *text, GError **error) {
  g_autoptr(json_t) line = json_loads(text, 0, nullptr);
  if (json_object_get(line, PREDICTOR_MAGIC)) return read_header(reading, line, error);
  if (!reading->has_header) return error_set(error, ERROR_FAILED, "not a model of phaseview's");
  if (json_object_get(line, "program")) return read_program(reading, line, error);
  const Trained *program = reading->program;
  if (program && program->samples->len == ENTRIES_MAX)
    return error_set(error, ERROR_FAILED, "a program has at most %d entries", ENTRIES_MAX);
  if (program && json_object_get(line, "sample")) return read_sample(reading, line, error);
  /* The format allows measurements of single functions, which the method does not use. */
  if (program && json_object_get(line, "function")) return true;
  return error_set(error, ERROR_FAILED, "expected a program, or one of its samples or functions");
}

Predictor *predictor_load(const char *path, GError **error) {
  g_auto(GStrv) lines = file_read_lines(path, FILE_BYTES_MAX, error);
  if (!lines) return nullptr;
  g_autoptr(Predictor) predictor = predictor_new(COMPILER_LLVM);
  Reading reading = {.predictor = predictor};
  for (guint i = 0; lines[i]; i++) {
    if (!*g_strstrip(lines[i]) || read_line(&reading, lines[i], error)) continue;
    g_prefix_error(error, "%s:%u: ", path, i + 1);
    return nullptr;
  }
  if (predictor->programs->len) return g_steal_pointer(&predictor);
  error_set(error, ERROR_FAILED, "%s: the model holds no program", path);
  return nullptr;
}
