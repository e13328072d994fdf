/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Builds JSON. Each put_ function adds one value to `parent`, which is an object if `key` is given
 * and a list if `key` is NULL. Keys are not copied, except by put_string(), so use literals.
 *
 * Running out of memory sets `failed`, and later calls are harmless, so one check at the end is
 * enough. A zeroed builder can add to a tree that already exists.
 */
#pragma once

#include "util/error.h"

#include <json-c/json.h>

#define AUTO_JSON CLEANUP(json_release_at)

static inline void json_release_at(struct json_object **object)
{
	json_object_put(*object);
}

struct builder {
	json_object *root;
	bool failed;
};

/* Makes an empty object the root, and returns it. */
json_object *builder_begin(struct builder *builder);
/* Replaces *ret with the root, or fails if memory ran out. */
int builder_finish(struct builder *builder, json_object **ret, struct error *err);
void builder_done(struct builder *builder);

json_object *put_object(struct builder *builder, json_object *parent, const char *key);
json_object *put_list(struct builder *builder, json_object *parent, const char *key);
void put_null(struct builder *builder, json_object *parent, const char *key);
/* Replaces control characters and invalid UTF-8. NULL and "" give null. */
void put_text(struct builder *builder, json_object *parent, const char *key, const char *text);
/* Keeps the text exactly as it is, even if it is empty. */
void put_string(struct builder *builder, json_object *parent, const char *key, const char *text);
void put_bool(struct builder *builder, json_object *parent, const char *key, bool value);
void put_int(struct builder *builder, json_object *parent, const char *key, int64_t value);
void put_decimal(struct builder *builder, json_object *parent, const char *key, double value,
		 int places);
/* With three decimal places. */
void put_real(struct builder *builder, json_object *parent, const char *key, double value);
/* RFC 3339 for wall-clock milliseconds; null for 0. */
void put_time(struct builder *builder, json_object *parent, const char *key, int64_t at);
