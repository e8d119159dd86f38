/* Signs a message with ECDSA on P-256. */
#include "bench.h"

#include <bearssl.h>

static void repeat(void) {
  static char text[4096];
  uint8_t key_bytes[32], hash[br_sha256_SIZE], signature[64];
  draw_text(text, sizeof text);
  for (size_t i = 0; i < sizeof key_bytes; i++) key_bytes[i] = (uint8_t)(1 + draw(254));

  br_sha256_context context;
  br_sha256_init(&context);
  br_sha256_update(&context, text, sizeof text);
  br_sha256_out(&context, hash);
  br_ec_private_key key = {BR_EC_secp256r1, key_bytes, sizeof key_bytes};
  require(br_ecdsa_i31_sign_raw(&br_ec_prime_i31, &br_sha256_vtable, hash, &key, signature) ==
          sizeof signature);
  absorb_bytes(signature, sizeof signature);
}
