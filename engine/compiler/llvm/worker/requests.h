/* The worker's answers. Each takes a request's body and returns a floating reply, or nullptr. */
#pragma once

#include "engine/compiler/llvm/protocol.h"

GVariant *request_summary(GVariant *body, GError **error);
GVariant *request_audit(GVariant *body, GError **error);
GVariant *request_conform(GVariant *body, GError **error);
GVariant *request_count(GVariant *body, GError **error);
GVariant *request_plan(GVariant *body, GError **error);
GVariant *request_compile(GVariant *body, GError **error);
GVariant *request_loop_lines(GVariant *body, GError **error);
GVariant *request_obstacles(GVariant *body, GError **error);
GVariant *request_merge(GVariant *body, GError **error);
GVariant *request_data(GVariant *body, GError **error);
