#include "cli/verification.h"

#include "cli/print.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

const char *verification_get_verdict(const json_t *summary) {
  const json_t *verification = json_object_get(summary, "verification");
  if (json_object_get(summary, "test")) return "The image passed your --test.";
  if (!json_true_at(summary, "executed"))
    return "The code was not executed: test it before you ship it.";
  if (!verification) return "The program was executed.";
  return json_true_at(verification, "output_checked")
             ? "The program's output was checked."
             : "The workloads check nothing but the exit status: test the code before you ship it.";
}

static void print_workload_warnings(const json_t *workload) {
  const char *arguments = json_text_at(workload, "arguments");
  g_autofree char *name =
      *arguments ? g_strdup_printf("the workload '%s'", arguments) : g_strdup("the workload");
  int exit_status = (int)json_integer_at(workload, "exit_status");
  if (json_true_at(workload, "stderr_varies"))
    print_line("Warning: the baselines disagree on the standard error of %s, so it is not "
               "compared. Unless it is meant to vary, suspect undefined behaviour.",
               name);
  if (json_true_at(workload, "usage_error"))
    print_line("Warning: %s prints a usage message and exits with status %d, so it checks "
               "nothing else; give it valid --args.",
               name, exit_status);
  else if (!json_true_at(workload, "checks_output"))
    print_line("Warning: %s exits with status %d and has no output to compare, so it checks only "
               "that status; make it print its results.",
               name, exit_status);
  else if (exit_status)
    print_line("Warning: %s exits with status %d.", name, exit_status);
}

void verification_print(const json_t *summary) {
  const json_t *verification = json_object_get(summary, "verification");
  gint64 instruction_bytes = json_integer_at(verification, "instruction_bytes");
  gint64 executed_bytes = json_integer_at(verification, "executed_bytes");
  if (instruction_bytes)
    print_line("The workloads executed %d%% of the tuned code (%s of %s instruction bytes).",
               (int)(100 * executed_bytes / instruction_bytes), text_grouped(executed_bytes),
               text_grouped(instruction_bytes));
  const json_t *workloads = json_object_get(verification, "workloads");
  for (size_t i = 0; i < json_array_size(workloads); i++)
    print_workload_warnings(json_array_get(workloads, i));
}
