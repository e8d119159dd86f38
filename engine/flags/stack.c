#include "engine/flags/stack.h"

#include "engine/search/baseline/stack_rule.h"

static const PlainSource *find_lto_source(const PlainBuilder *builder, const GArray *options,
                                          const char *function) {
  FOR_EACH (PlainSource, plain, builder->sources) {
    if (!plain_source_has_user_lto(plain) && plain_source_uses_lto(plain, options) &&
        g_hash_table_contains(plain->machine_code->frames, function))
      return plain;
  }
  return nullptr;
}

/* The source of the frame that grew most. */
static const PlainSource *select_source(const PlainBuilder *builder, const GArray *options,
                                        const StackViolation *violation) {
  const PlainSource *selected = nullptr;
  gint64 largest_growth = G_MININT64;
  FOR_ELEMENTS (StackFrame, frame, violation->chain) {
    const PlainSource *plain = find_lto_source(builder, options, frame->base_name);
    gint64 growth = (gint64)frame->bytes - frame->user_bytes;
    if (!plain || growth <= largest_growth) continue;
    selected = plain;
    largest_growth = growth;
  }
  return selected;
}

bool plain_exclude_violating_sources(const PlainBuilder *builder, const Program *program,
                                     GArray *options) {
  g_autoptr(GPtrArray) violations = stack_find_violations(builder->workspace->baselines, program);
  g_autoptr(GArray) previous = g_array_copy(options);
  FOR_EACH (StackViolation, violation, violations) {
    const PlainSource *plain = select_source(builder, previous, violation);
    if (plain)
      plain_options_add(options,
                        (PlainOption){PLAIN_WITHOUT_LTO, "", g_intern_string(plain->source->path)});
  }
  return options->len > previous->len;
}
