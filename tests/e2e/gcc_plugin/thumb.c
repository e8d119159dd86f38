/* Each function gives one of the plugin's Thumb passes something to save. */
#define DEVICE(offset) (*(volatile unsigned *)(0x40021400 + (offset)))

volatile int flag = 1;
int table[64];

/* These two are never called. */
void copy_fields(volatile short *fields) {
  fields[200] = fields[203] + fields[207];
  fields[210] = fields[201] - fields[205];
}

void set_up_device(void) {
  DEVICE(0) = 1;
  DEVICE(4) |= 2;
  DEVICE(8) |= 4;
  DEVICE(12) = 8;
}

[[gnu::noinline]] static unsigned mix(const unsigned *words, unsigned count) {
  unsigned a = words[0], b = words[1], c = words[2], d = words[3], e = words[4], f = words[5];
  for (unsigned i = 0; i < count; i++) {
    a += (b ^ words[i]) >> 3, b ^= (c + 5) << 2, c -= (d & e) >> 1;
    d += (e | f) << 4, e ^= (f - 7) >> 5, f += (a * b) >> 6;
  }
  return a ^ b ^ c ^ d ^ e ^ f;
}

[[gnu::noinline]] static int classify(int value) {
  for (;; value--) {
    if (value & 1) {
      if (flag) return table[value & 63];
      if (value > 9) continue;
      table[1] = value;
    } else if (value & 2) {
      table[2] = flag;
      if (table[3]) break;
    }
    if (flag > 4) table[flag & 63]++;
    if (value < 0) return table[4] + flag;
  }
  return table[5];
}

int main(void) {
  static const unsigned words[] = {1, 2, 3, 4, 5, 6};
  table[7] = 35;
  return classify(8 * flag) + (int)mix(words, flag - 1);
}
