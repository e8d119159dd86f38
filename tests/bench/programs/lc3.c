/* Encodes sound with Bluetooth's LC3 in floating point, and decodes it with one frame lost. */
#include "bench.h"

#include <lc3.h>

enum { FRAME_MICROSECONDS = 10000, SAMPLE_RATE = 16000, SAMPLE_COUNT = 160 };

static void repeat(void) {
  static lc3_encoder_mem_16k_t encoder_memory;
  static lc3_decoder_mem_16k_t decoder_memory;
  lc3_encoder_t encoder = lc3_setup_encoder(FRAME_MICROSECONDS, SAMPLE_RATE, 0, &encoder_memory);
  lc3_decoder_t decoder = lc3_setup_decoder(FRAME_MICROSECONDS, SAMPLE_RATE, 0, &decoder_memory);
  for (int i = 0; i < 12; i++) {
    int16_t samples[SAMPLE_COUNT];
    uint8_t frame[60];
    int size = 30 + (int)draw(30), is_lost = i == 9;
    draw_sound(samples, SAMPLE_COUNT);
    require(lc3_encode(encoder, LC3_PCM_FORMAT_S16, samples, 1, size, frame) == 0);
    require(lc3_decode(decoder, is_lost ? NULL : frame, size, LC3_PCM_FORMAT_S16, samples, 1) ==
            is_lost);
    absorb_bytes(samples, sizeof samples);
  }
}
