/* Encodes nested Protocol Buffers messages, and decodes them. */
#include "bench.h"

#include <pb_decode.h>
#include <pb_encode.h>

typedef struct {
  uint32_t id;
  char name[12];
  bool has_offset;
  int32_t offset;
  uint64_t timestamp;
  uint32_t checksum;
  pb_size_t values_count;
  int32_t values[8];
} Reading;

#define Reading_FIELDLIST(X, a)                                                                    \
  X(a, STATIC, REQUIRED, UINT32, id, 1)                                                            \
  X(a, STATIC, SINGULAR, STRING, name, 2)                                                          \
  X(a, STATIC, OPTIONAL, SINT32, offset, 3)                                                        \
  X(a, STATIC, SINGULAR, UINT64, timestamp, 4)                                                     \
  X(a, STATIC, REQUIRED, FIXED32, checksum, 5)                                                     \
  X(a, STATIC, REPEATED, INT32, values, 6)
#define Reading_CALLBACK NULL
#define Reading_DEFAULT NULL
PB_BIND(Reading, Reading, 2)

typedef struct {
  bool is_urgent;
  pb_size_t readings_count;
  Reading readings[12];
} Report;

#define Report_FIELDLIST(X, a)                                                                     \
  X(a, STATIC, SINGULAR, BOOL, is_urgent, 1)                                                       \
  X(a, STATIC, REPEATED, MESSAGE, readings, 2)
#define Report_CALLBACK NULL
#define Report_DEFAULT NULL
#define Report_readings_MSGTYPE Reading
PB_BIND(Report, Report, 2)

static void draw_reading(Reading *reading) {
  reading->id = draw(60000);
  append(reading->name, draw_word());
  reading->has_offset = draw(2);
  reading->offset = (int32_t)draw(4000) - 2000;
  reading->timestamp = (uint64_t)draw(1000) << 28;
  reading->checksum = digest;
  reading->values_count = (pb_size_t)draw(COUNT(reading->values) + 1);
  for (int i = 0; i < reading->values_count; i++) reading->values[i] = (int32_t)draw(900) - 50;
}

static void repeat(void) {
  static Report report, decoded;
  static uint8_t buffer[2048];
  report.is_urgent = draw(2);
  report.readings_count = COUNT(report.readings);
  for (int i = 0; i < report.readings_count; i++) draw_reading(&report.readings[i]);

  pb_ostream_t output = pb_ostream_from_buffer(buffer, sizeof buffer);
  require(pb_encode(&output, &Report_msg, &report));
  absorb_bytes(buffer, output.bytes_written);
  pb_istream_t input = pb_istream_from_buffer(buffer, output.bytes_written);
  require(pb_decode(&input, &Report_msg, &decoded));
  for (int i = 0; i < decoded.readings_count; i++) {
    const Reading *reading = &decoded.readings[i];
    absorb(reading->id + reading->offset + reading->checksum + (uint32_t)reading->timestamp);
    absorb_bytes(reading->values, reading->values_count * sizeof reading->values[0]);
  }
}
