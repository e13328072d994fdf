/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Builds a result. Running out of memory is noted in the builder, so only builder_finish() is
 * checked. `parent` is an object with `key`, or a list with NULL. Keys must be literals.
 */
#pragma once

#include "util/error.h"

#include <json-c/json.h>

struct builder {
	json_object *root;
	bool failed;
};

/* Begins with an empty object, which it returns. */
json_object *builder_begin(struct builder *builder);
int builder_finish(struct builder *builder, json_object **ret, struct error *err);
void builder_done(struct builder *builder);

json_object *put_object(struct builder *builder, json_object *parent, const char *key);
json_object *put_list(struct builder *builder, json_object *parent, const char *key);
void put_null(struct builder *builder, json_object *parent, const char *key);
/* Made printable. NULL and "" give null. */
void put_text(struct builder *builder, json_object *parent, const char *key, const char *text);
/* Keeps "", and copies the key. */
void put_string(struct builder *builder, json_object *parent, const char *key, const char *text);
void put_bool(struct builder *builder, json_object *parent, const char *key, bool value);
void put_int(struct builder *builder, json_object *parent, const char *key, int64_t value);
/* To three decimals. */
void put_real(struct builder *builder, json_object *parent, const char *key, double value);
/* RFC 3339 for wall-clock milliseconds; null for 0. */
void put_time(struct builder *builder, json_object *parent, const char *key, int64_t at);
