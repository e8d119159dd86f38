/* The user's --test, applied to linked programs. Each distinct image is tested once. */
#pragma once

#include "engine/search/baseline/baselines.h"

typedef struct ImageTest ImageTest;

ImageTest *image_test_new(const Baselines *baselines);
void image_test_free(ImageTest *test);

/* Whether results are tested: --test is given, and the search is not a shard. */
bool image_test_is_enabled(const ImageTest *test);

/* Fails unless the user's build passes. Its run sets the timeout. */
[[nodiscard]] bool image_test_set_up(ImageTest *test, GError **error);

/* Whether `program` passes; true if the test is disabled. After a failure the user's build is
 * tested again. If that fails too, or the command cannot run, the runtime records a tool failure.
 */
bool image_test_check_program(ImageTest *test, const Program *program);

/* Fails after a tool failure or a signal, when a failed test says nothing about its program. */
[[nodiscard]] bool image_test_check_environment(const ImageTest *test, GError **error);

/* The result event's `test`: see docs/events.md. Null if the test is disabled. */
json_t *image_test_to_json(const ImageTest *test);
