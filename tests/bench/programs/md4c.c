/* Parses Markdown with headings, lists, quotations, tables, links and emphasis. */
#include "bench.h"

#include <md4c.h>

static int on_block(MD_BLOCKTYPE type, void *detail, void *data) { return absorb(type), 0; }

static int on_span(MD_SPANTYPE type, void *detail, void *data) { return absorb(type), 0; }

static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data) {
  return absorb(type + 8 * size + (size ? (uint8_t)text[0] : 0)), 0;
}

static char *append_line(char *end) {
  static const char *const spans[][2] = {
      {"", " "},       {"", ", "},     {"*", "* "},      {"**", "** "}, {"`", "` "},
      {"[", "](/a) "}, {"[", "][r] "}, {"<b>", "</b> "}, {"~~", "~~ "}, {"", " &amp; "}};
  for (uint32_t count = 3 + draw(8); count > 0; count--) {
    const char *const *span = spans[draw(draw(COUNT(spans)) + 1)];
    end = append(append(append(end, span[0]), draw_word()), span[1]);
  }
  return end;
}

static void repeat(void) {
  static const char *const blocks[][2] = {{"", "\n"},
                                          {"\n## ", "\n"},
                                          {"- ", "\n"},
                                          {"  1. ", "\n"},
                                          {"> ", "\n\n"},
                                          {"```c\n", "\n```\n"},
                                          {"\n| a | b |\n|---|--:|\n| 1 | ", "|\n\n"}};
  static char text[16000];
  char *end = append(text, "[r]: /reference \"Title\"\n\n");
  for (int i = 0; i < 60; i++) {
    const char *const *block = blocks[draw(COUNT(blocks))];
    end = append(append_line(append(end, block[0])), block[1]);
  }
  MD_PARSER parser = {0, MD_DIALECT_GITHUB, on_block, on_block, on_span, on_span, on_text};
  require(md_parse(text, (MD_SIZE)(end - text), &parser, NULL) == 0);
}
