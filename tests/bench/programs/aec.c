/* Compresses samples with the adaptive Rice code of CCSDS 121, and decompresses them. */
#include "bench.h"

#include <libaec.h>

static int16_t samples[2048], restored[COUNT(samples)];

static void round_trip(unsigned bits_per_sample, unsigned flags) {
  static uint8_t compressed[2 * sizeof samples];
  struct aec_stream encoder = {.next_in = (uint8_t *)samples,
                               .avail_in = sizeof samples,
                               .next_out = compressed,
                               .avail_out = sizeof compressed,
                               .bits_per_sample = bits_per_sample,
                               .block_size = 8U << draw(3),
                               .rsi = 16,
                               .flags = flags | AEC_DATA_PREPROCESS};
  struct aec_stream decoder = encoder;
  require(aec_buffer_encode(&encoder) == AEC_OK);
  decoder.next_in = compressed;
  decoder.avail_in = encoder.total_out;
  decoder.next_out = (uint8_t *)restored;
  decoder.avail_out = sizeof restored;
  require(aec_buffer_decode(&decoder) == AEC_OK);
  absorb(encoder.total_out);
  absorb_bytes(restored, sizeof restored);
}

static void repeat(void) {
  draw_sound(samples, COUNT(samples));
  round_trip(16, AEC_DATA_SIGNED);
  draw_picture((uint8_t *)samples, 64, 1);
  round_trip(8, 0);
}
