/* `phaseview measure`: runs a linked program on a CPU's model. The report is made as JSON, and the
 * text is a view of that. */
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/print.h"
#include "cli/table.h"
#include "engine/base/file.h"
#include "engine/elf/demangle.h"
#include "engine/machine/machine.h"

static const char *const stall_names[STALL_COUNT] = {
    [STALL_FETCH] = "fetch", [STALL_DATA] = "data", [STALL_BRANCH] = "branch"};

static int by_cost(gconstpointer a, gconstpointer b) {
  const char *keys[] = {"cycles", "bytes"};
  for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
    gint64 x = json_integer_at(*(json_t *const *)a, keys[i]);
    gint64 y = json_integer_at(*(json_t *const *)b, keys[i]);
    if (x != y) return x > y ? -1 : 1;
  }
  return 0;
}

static json_t *report_functions(const Image *image, const Profile *profile) {
  g_autoptr(GPtrArray) rows = g_ptr_array_new();
  for (guint i = 0; i < image->functions->len; i++) {
    const ImageFunction *function = &g_array_index(image->functions, ImageFunction, i);
    const FunctionCost *cost = &profile->functions[i];
    g_ptr_array_add(rows,
                    json_pack("{s:s, s:s, s:b, s:I, s:I, s:I}", "file",
                              image->sources[function->source], "name", function->name, "executed",
                              cost->cycles > 0, "bytes", (json_int_t)function->bytes, "cycles",
                              (json_int_t)cost->cycles, "calls", (json_int_t)cost->calls));
  }
  g_ptr_array_sort(rows, by_cost);
  json_t *functions = json_array();
  for (guint i = 0; i < rows->len; i++) json_array_append_new(functions, rows->pdata[i]);
  return functions;
}

static json_t *make_report(const Settings *settings, const Cpu *cpu, const Image *image,
                           const Profile *profile) {
  const CpuCost *price = &profile->price;
  json_t *stalls = json_object(), *counters = json_object(), *statuses = json_array();
  for (int i = 0; i < STALL_COUNT; i++)
    json_object_set_new(stalls, stall_names[i], json_integer((json_int_t)price->stalls[i]));
  for (int i = 0; i < COUNTER_COUNT; i++)
    json_object_set_new(counters, counter_names[i], json_real(price->counters[i]));
  for (guint i = 0; i < MAX(settings->arguments->len, 1); i++)
    json_array_append_new(statuses, json_integer(profile_exit_status(profile, i)));
  return json_pack("{s:s?, s:I, s:I, s:I, s:I, s:I, s:o, s:f, s:o, s:o, s:o}", "cpu",
                   cpu_target(cpu)->cpu, "bytes", (json_int_t)image->bytes, "flash",
                   (json_int_t)image->flash, "cycles", (json_int_t)profile->cycles, "instructions",
                   (json_int_t)profile->instructions, "pipeline_cycles",
                   (json_int_t)profile->pipeline_cycles, "stalls", stalls, "seconds",
                   price->seconds, "exit_statuses", statuses, "counters", counters, "functions",
                   report_functions(image, profile));
}

static void print_functions(const json_t *report) {
  const json_t *functions = json_object_get(report, "functions"), *row;
  bool has_files = *json_text_at(json_array_get(functions, 0), "file") != '\0';
  g_autoptr(Table) table = table_new(has_files ? "rrrrll" : "rrrrl");
  table_add_titles(table, has_files ? "Cycles|Share|Calls|Bytes|Function|File"
                                    : "Cycles|Share|Calls|Bytes|Function");
  size_t i;
  json_array_foreach(functions, i, row) {
    table_add(table, "%s", figure_number(row, "cycles").text);
    table_add(table, "%.1f%%",
              100 * json_number_at(row, "cycles") / json_number_at(report, "cycles"));
    table_add(table, "%s", figure_number(row, "calls").text);
    table_add(table, "%s", figure_number(row, "bytes").text);
    table_add(table, "%s", demangle_symbol(json_text_at(row, "name")));
    if (has_files) table_add(table, "%s", json_text_at(row, "file"));
  }
  table_print(table, "");
}

static void print_counters(const json_t *report) {
  g_autoptr(Table) table = table_new("lr");
  for (int i = 0; i < COUNTER_COUNT; i++) {
    g_autofree char *words = g_strdelimit(g_strdup(counter_names[i]), "_", ' ');
    table_add(table, "%s", words);
    table_add(table, "%.4f", json_number_at(json_object_get(report, "counters"), counter_names[i]));
  }
  print_line("\nCounters:");
  table_print(table, "  ");
}

static void print_totals(const json_t *report, const Cpu *cpu) {
  const json_t *stalls = json_object_get(report, "stalls"), *status;
  print_line("\nBytes:  %s (the whole image takes %s of flash)",
             figure_number(report, "bytes").text, figure_number(report, "flash").text);
  print_line("Cycles: %s for %s instructions on %s, %.3f ms at %u MHz",
             figure_number(report, "cycles").text, figure_number(report, "instructions").text,
             json_text_at(report, "cpu"), 1000 * json_number_at(report, "seconds"),
             cpu_number(cpu, "core.clock"));
  print_line("        %s in the pipeline; stalls: %s fetch, %s data, %s branch",
             figure_number(report, "pipeline_cycles").text, figure_number(stalls, "fetch").text,
             figure_number(stalls, "data").text, figure_number(stalls, "branch").text);
  size_t i;
  json_array_foreach(json_object_get(report, "exit_statuses"), i, status) {
    if (json_integer_value(status))
      print_line("Workload %zu ended with exit status %d.", i + 1, (int)json_integer_value(status));
  }
}

static Image *read_image(const char *path, GError **error) {
  g_autoptr(GBytes) elf = file_read(path, error);
  if (!elf) return nullptr;
  Image *image = image_read(elf, error);
  if (!image) g_prefix_error(error, "%s: ", path);
  return image;
}

bool command_measure(const Settings *settings, GError **error) {
  g_autoptr(Image) image = read_image(settings->operands->pdata[0], error);
  g_autoptr(Cpu) cpu =
      image ? cpu_load(settings->cpu ?: image->cpu, settings->cpu_fields, error) : nullptr;
  if (!cpu) return false;
  Project project = {.settings = settings, .target = cpu_target(cpu)};
  g_autoptr(Machine) machine = machine_new(cpu, &project, error);
  g_autoptr(Profile) profile =
      machine ? machine_run(machine, image, RUN_WHOLE, nullptr, error) : nullptr;
  if (!profile) return false;

  g_autoptr(json_t) report = make_report(settings, cpu, image, profile);
  if (settings->json) {
    print_json(report);
  } else {
    print_functions(report);
    print_counters(report);
    print_totals(report, cpu);
  }
  return true;
}
