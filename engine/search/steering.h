/* The commands that change a running search. A refused command is an error. */
#pragma once

#include "engine/search/search.h"

/* Fails if a pin matches no tunable function. */
[[nodiscard]] bool steer_check_pins(const Search *search, GError **error);

[[nodiscard]] bool steer_pin(Search *search, const json_t *command, GError **error);
[[nodiscard]] bool steer_unpin(Search *search, const json_t *command, GError **error);
[[nodiscard]] bool steer_granularity(Search *search, const json_t *command, GError **error);
[[nodiscard]] bool steer_objective(Search *search, const json_t *command, GError **error);

/* The tuned function that `command` names. Sets `sequence` to the command's, or else to the chosen
 * one. */
FunctionState *steer_parse_subject(Search *search, const json_t *command, Sequence *sequence,
                                   GError **error);

/* Freezes the function at the command's sequence, in place of any pin that froze it before. */
[[nodiscard]] bool steer_pick(Search *search, const json_t *command, GError **error);

[[nodiscard]] bool steer_inject(Search *search, const json_t *command, GError **error);
[[nodiscard]] bool steer_save(Search *search, const json_t *command, GError **error);
