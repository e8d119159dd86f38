#include "engine/compiler/llvm/worker/llvm.h"

#include "engine/base/error.h"
#include "engine/compiler/llvm/protocol.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* llvm::cl::ResetAllOptionOccurrences(). Setting an option back to its default is not the same
 * as never having set it, and the C API has no way to unset one. */
void llvm_reset_options(void) __asm__("_ZN4llvm2cl25ResetAllOptionOccurrencesEv");

/* Loop hints never license reordering floating-point sums, and merging globals is the plan's. */
#define STANDING_OPTIONS "phaseview -hints-allow-reordering=false -arm-global-merge=false"
#define TARGET_NOTE "phaseview.target"
#define FRAME_REPORT "stack frame size ("

static char *first_error;
static guint largest_frame;

static void on_diagnostic(LLVMDiagnosticInfoRef info, void *data [[maybe_unused]]) {
  LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(info);
  if (severity != LLVMDSError && severity != LLVMDSWarning) return;
  char *text = LLVMGetDiagInfoDescription(info);
  const char *frame = strstr(text, FRAME_REPORT);
  if (severity == LLVMDSError && !first_error) first_error = g_strdup(text);
  if (frame) {
    guint bytes = g_ascii_strtoull(frame + strlen(FRAME_REPORT), nullptr, 10);
    largest_frame = MAX(largest_frame, bytes);
  }
  LLVMDisposeMessage(text);
}

/* Code generation returns success after dropping an asm statement that it could not compile, so
 * any error diagnostic is a failure. */
static bool check_diagnostics(GError **error) {
  g_autofree char *text = g_steal_pointer(&first_error);
  return !text || error_set(error, ERROR_FAILED, "%s", g_strchomp(text));
}

static void use_options(const char *options) {
  static char *current;
  if (!options) options = "";
  if (current && strcmp(current, options) == 0) return;
  g_free(current);
  current = g_strdup(options);
  g_autofree char *line = g_strjoin(" ", STANDING_OPTIONS, options, nullptr);
  g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);
  llvm_reset_options();
  LLVMParseCommandLineOptions((int)g_strv_length(words), (const char *const *)words, "");
}

void llvm_start(void) {
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
  LLVMInitializeARMAsmParser();
}

Context *llvm_context_new(void) {
  Context *context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, on_diagnostic, nullptr);
  LLVMContextSetDiscardValueNames(context, true);
  return context;
}

IrModule *llvm_read(Context *context, GVariant *bitcode, GError **error) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      g_variant_get_data(bitcode), g_variant_get_size(bitcode), "", false);
  IrModule *module = nullptr;
  bool failed = LLVMParseBitcodeInContext2(context, buffer, &module);
  LLVMDisposeMemoryBuffer(buffer);
  if (check_diagnostics(error) && failed) error_set(error, ERROR_FAILED, "unreadable bitcode");
  return failed ? nullptr : module;
}

static GBytes *take_buffer(LLVMMemoryBufferRef buffer) {
  GBytes *bytes = g_bytes_new(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return bytes;
}

GVariant *llvm_write(IrModule *module) {
  g_autoptr(GBytes) bytes = take_buffer(LLVMWriteBitcodeToMemoryBuffer(module));
  return protocol_bytes(bytes);
}

static LLVMTargetMachineRef machine_new(const char *triple, const char *note, bool pic) {
  LLVMTargetRef target = nullptr;
  if (LLVMGetTargetFromTriple(triple, &target, nullptr)) return nullptr;
  g_auto(GStrv) parts = g_strsplit(note, " ", 2);
  return LLVMCreateTargetMachine(target, triple, parts[0], parts[1], LLVMCodeGenLevelDefault,
                                 pic ? LLVMRelocPIC : LLVMRelocStatic, LLVMCodeModelDefault);
}

/* A function's code follows its own features. The machine's only go into the object's build
 * attributes, for which LLVM parses them twice, and those that are switched off slowly: on a
 * Cortex-M4 that is a fifth of all code generation. */
static void drop_absent_features(char *note) {
  char *kept = note;
  for (const char *next = note; *next; next++) {
    while (g_str_has_prefix(next, ",-")) next += 1 + strcspn(next + 1, ",");
    if (!*next) break;
    *kept++ = *next;
  }
  *kept = '\0';
}

/* Making a target machine costs as much as compiling a small function, so they are kept. */
static LLVMTargetMachineRef machine_for(IrModule *module, const Generation *use, GError **error) {
  static GHashTable *machines;
  if (!machines) machines = g_hash_table_new(g_str_hash, g_str_equal);
  LLVMMetadataRef flag = LLVMGetModuleFlag(module, TARGET_NOTE, strlen(TARGET_NOTE));
  unsigned length = 0;
  const char *text =
      flag ? LLVMGetMDString(LLVMMetadataAsValue(LLVMGetModuleContext(module), flag), &length) : "";
  g_autofree char *note = g_strndup(text, length);
  if (use->flags & OUTPUT_REMEMBER) drop_absent_features(note);
  bool pic = LLVMGetModuleFlag(module, "PIC Level", strlen("PIC Level")) != nullptr;
  g_autofree char *key =
      g_strjoin("|", LLVMGetTarget(module), note, pic ? "pic" : "", use->latched, nullptr);
  LLVMTargetMachineRef machine = g_hash_table_lookup(machines, key);
  if (machine) return machine;
  machine = flag ? machine_new(LLVMGetTarget(module), note, pic) : nullptr;
  if (machine)
    g_hash_table_insert(machines, g_steal_pointer(&key), machine);
  else
    error_set(error, ERROR_FAILED, "the target %s is not 32-bit ARM", LLVMGetTarget(module));
  return machine;
}

/* The shortest feature list is the file's own, as a target attribute only adds to it. The exception
 * is the instruction set, which is left to the triple: file-level assembly starts in that one. */
static char *common_target(IrModule *module) {
  char *target = nullptr;
  FOR_FUNCTIONS (function, module) {
    if (LLVMIsDeclaration(function)) continue;
    g_autofree char *cpu = llvm_attribute_text(function, "target-cpu");
    g_autofree char *features = llvm_attribute_text(function, "target-features");
    g_autoptr(GString) text = g_string_new(cpu);
    g_string_append_printf(text, " %s", features);
    g_string_replace(text, "+thumb-mode", "", 0);
    g_string_replace(text, "-thumb-mode", "", 0);
    if (target && strlen(target) <= text->len) continue;
    g_free(target);
    target = g_strdup(text->str);
  }
  return target;
}

/* clang passes -mabi and -mfloat-abi to its code generator beside the IR. A target machine made
 * here knows only the triple, which tells the float ABI only if it is an EABI one. */
static bool check_abi(IrModule *module, GError **error) {
  LLVMTargetMachineRef machine = machine_for(module, &(Generation){0}, error);
  if (!machine) return false;
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  char *text = LLVMCopyStringRepOfTargetData(layout);
  bool usual =
      LLVMByteOrder(layout) == LLVMLittleEndian && strcmp(text, LLVMGetDataLayoutStr(module)) == 0;
  LLVMDisposeMessage(text);
  LLVMDisposeTargetData(layout);
  const char *triple = LLVMGetTarget(module);
  return (usual && (strstr(triple, "eabi") || strstr(triple, "android"))) ||
         error_set(error, ERROR_FAILED, "its ABI is not the little-endian EABI (%s)", triple);
}

bool llvm_note_target(IrModule *module, GError **error) {
  g_autofree char *target = common_target(module);
  if (!target) return error_set(error, ERROR_FAILED, "it defines no function");
  Context *context = LLVMGetModuleContext(module);
  LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, TARGET_NOTE, strlen(TARGET_NOTE),
                    LLVMMDStringInContext2(context, target, strlen(target)));
  return check_abi(module, error);
}

static bool run_passes(IrModule *module, LLVMValueRef function, const char *passes,
                       LLVMTargetMachineRef machine, GError **error) {
  static LLVMPassBuilderOptionsRef builder;
  if (!builder) builder = LLVMCreatePassBuilderOptions();
  LLVMErrorRef failure = function ? LLVMRunPassesOnFunction(function, passes, machine, builder)
                                  : LLVMRunPasses(module, passes, machine, builder);
  if (!failure) return check_diagnostics(error);
  char *text = LLVMGetErrorMessage(failure);
  error_set(error, ERROR_FAILED, "%s", text);
  LLVMDisposeErrorMessage(text);
  return false;
}

bool llvm_run(IrModule *module, LLVMValueRef function, const char *passes, const char *options,
              GError **error) {
  use_options(options);
  LLVMTargetMachineRef machine = machine_for(module, &(Generation){0}, error);
  return machine && run_passes(module, function, passes, machine, error);
}

bool llvm_run_without_target(IrModule *module, const char *passes, GError **error) {
  use_options(nullptr);
  return run_passes(module, nullptr, passes, nullptr, error);
}

GBytes *llvm_generate(IrModule *module, const Generation *generation, guint *stack,
                      GError **error) {
  use_options(generation->options);
  LLVMTargetMachineRef machine = machine_for(module, generation, error);
  if (!machine ||
      (generation->passes && !run_passes(module, nullptr, generation->passes, machine, error)))
    return nullptr;
  largest_frame = 0;
  FOR_FUNCTIONS (function, module) {
    if (LLVMIsDeclaration(function)) continue;
    llvm_set_attribute(function, "warn-stack-size", "0");
    g_autofree char *frame_size = llvm_attribute_text(function, FRAME_SIZE_ATTRIBUTE);
    largest_frame = MAX(largest_frame, g_ascii_strtoull(frame_size, nullptr, 10));
  }
  char *text = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  LLVMCodeGenFileType type =
      generation->flags & OUTPUT_ASSEMBLY ? LLVMAssemblyFile : LLVMObjectFile;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &text, &buffer)) {
    if (!first_error) first_error = g_strdup(text);
    LLVMDisposeMessage(text);
  }
  g_autoptr(GBytes) output = take_buffer(buffer);
  if (stack) *stack = largest_frame;
  return check_diagnostics(error) ? g_steal_pointer(&output) : nullptr;
}
