/* Finds the functions that make a program fail the user's --test. */
#pragma once

#include "engine/search/result/verifier.h"

/* Bisects `failed`, and restricts one of its modules: by `test_exclusions`, `keeps_user_level` or
 * `verification_failed`. Every call that succeeds adds a restriction, so repeated calls end. */
[[nodiscard]] bool isolate_test_failure(Verifier *verifier, const Selection *failed,
                                        GError **error);
