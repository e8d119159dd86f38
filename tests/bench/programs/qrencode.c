/* Encodes words and numbers as QR codes, and a number as a Micro QR code. */
#include "bench.h"

#include <qrencode.h>

static void consume_code(QRcode *code) {
  require(code != NULL);
  absorb_bytes(code->data, (size_t)(code->width * code->width));
  QRcode_free(code);
}

static void repeat(void) {
  char text[256], *end = text;
  for (int i = 0; i < 10; i++) end = append_number(append(append(end, draw_word()), " ID:"));
  consume_code(QRcode_encodeString(text, 0, (QRecLevel)draw(4), QR_MODE_8, 1));
  append_number(append_number(text));
  consume_code(QRcode_encodeStringMQR(text, 3, QR_ECLEVEL_M, QR_MODE_8, 1));
}
