/* The `front` command: one function's Pareto front of bytes against cycles. */
#pragma once

#include "engine/search/search.h"

[[nodiscard]] bool steer_front(Search *search, const json_t *command, GError **error);
