/* The result of a search for plain options, as JSON. */
#pragma once

#include "engine/flags/build.h"

/* `program` is the build of `configuration`. */
json_t *plain_describe_result(const PlainBuilder *builder, const GPtrArray *configuration,
                              const Program *program);
