/* Prints the counters of -fprofile-generate at exit, as a raw profile of format 10 in hexadecimal.
 * Debian's clang has no profile runtime for ARM. */
#include <stdint.h>
#include <stdio.h>

#define RAW_MAGIC_32 0xff6c70726f665281ULL
enum { DATA_RECORD_SIZE = 48, COUNTER_SIZE = 8, LAST_VALUE_KIND = 2 };

int __llvm_profile_runtime;
extern const uint64_t __llvm_profile_raw_version;
extern char __start___llvm_prf_data[], __stop___llvm_prf_data[];
extern char __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
extern char __start___llvm_prf_names[], __stop___llvm_prf_names[];

/* Pads to a multiple of 8 bytes. */
static void print_bytes(const void *start, size_t size) {
  for (size_t i = 0; i < size || i % 8; i++)
    printf("%02x", i < size ? ((const uint8_t *)start)[i] : 0);
}

__attribute__((destructor)) static void print_profile(void) {
  size_t data_size = __stop___llvm_prf_data - __start___llvm_prf_data;
  size_t counters_size = __stop___llvm_prf_cnts - __start___llvm_prf_cnts;
  size_t names_size = __stop___llvm_prf_names - __start___llvm_prf_names;
  struct {
    uint64_t magic, version, binary_ids_size, data_count, padding_before_counters, counter_count,
        padding_after_counters, bitmap_size, padding_after_bitmap, names_size, counters_delta,
        bitmap_delta, names_delta, vtable_count, vtable_names_size, last_value_kind;
  } header = {.magic = RAW_MAGIC_32,
              .version = __llvm_profile_raw_version,
              .data_count = data_size / DATA_RECORD_SIZE,
              .counter_count = counters_size / COUNTER_SIZE,
              .names_size = names_size,
              .counters_delta = (uint32_t)(__start___llvm_prf_cnts - __start___llvm_prf_data),
              .last_value_kind = LAST_VALUE_KIND};
  print_bytes(&header, sizeof header);
  print_bytes(__start___llvm_prf_data, data_size);
  print_bytes(__start___llvm_prf_cnts, counters_size);
  print_bytes(__start___llvm_prf_names, names_size);
}
